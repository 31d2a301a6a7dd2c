"""Python functions as ops: `py_func` and `numpy_function` on arrays, `py_function` on eager tensors."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from tfcompat._src.autodiff.tape import GradientTape, record_custom
from tfcompat._src.composites.composite import is_composite
from tfcompat._src.composites.tensor_spec import TensorSpec, type_spec_from_value
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.tensor import EagerTensor, Tensor
from tfcompat._src.ops.control_flow.kernels import py_func as callbacks
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.arrays import Array, Opaque
from tfcompat._src.types.cell import eager_store
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType, DTypeLike


def _as_in_eager_code() -> contextlib.AbstractContextManager[None]:
    return context.setting(eager=True, graphs=(), recorders=(), store=eager_store)


def _add_op(
    op: Op,
    callback: Callable[[list[Array]], list[Array]],
    inputs: Sequence[object],
    out_dtypes: Sequence[DType],
    name: str | None,
) -> Any:
    result = op(list(inputs), token=callbacks.register(callback), Tout=out_dtypes, name=name)
    node = result if isinstance(result, Operation) else result[0].op if result else None
    if node is not None:
        vars(node.binding)["callback"] = callback
    return result


def _require_callable(func: object) -> None:
    if not callable(func):
        raise ValueError(f"Expected func to be callable. Received func={func} of type {type(func)}.")


def _listed(types: object) -> Sequence[Any]:
    return types if isinstance(types, (list, tuple)) else [types]


def _as_results(returned: object, count: int) -> Sequence[object]:
    results = returned if isinstance(returned, (list, tuple)) else [] if returned is None else [returned]
    if len(results) != count:
        raise invalid(f"The Python function returns {len(results)} values, but expects to see {count} values.")
    return results


def _checked_array(index: int, value: object, dtype: DType) -> Array:
    array = np.array(value, object if isinstance(value, bytes) else None)
    if array.dtype.kind in "OSU":
        return convert(array, dtypes.string).array if dtype is dtypes.string else _wrong_dtype(index, "string", dtype)
    return array if array.dtype == dtype.numpy else _wrong_dtype(index, array.dtype.name, dtype)


def _wrong_dtype(index: int, found: str, wanted: DType) -> NoReturn:
    names = {"float32": "float", "float64": "double", "float16": "half"}
    found, name = names.get(found, found), names.get(wanted.name, wanted.name)
    raise invalid(f"{index}-th value returned by pyfunc is {found}, but expects {name}")


def py_func(
    func: Callable[..., object],
    inp: Sequence[object],
    Tout: DTypeLike | Sequence[DTypeLike],
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """An op that calls `func` on NumPy arrays. It has no gradient, and is not saved with the graph."""
    _require_callable(func)
    if context.executing_eagerly():
        results = [None if x is None else convert(x) for x in nest.flatten(func(*[np.array(x) for x in inp]))]
        return results[0] if len(results) == 1 else results
    many = isinstance(Tout, (list, tuple))
    out_dtypes = [dtypes.as_dtype(each) for each in _listed(Tout)]

    def callback(arrays: list[Array]) -> list[Array]:
        with _as_in_eager_code():
            results = _as_results(func(*[np.array(array)[()] for array in arrays]), len(out_dtypes))
            return [_checked_array(index, *pair) for index, pair in enumerate(zip(results, out_dtypes))]

    result = _add_op(raw.PyFunc if stateful else raw.PyFuncStateless, callback, inp, out_dtypes, name)
    return result if many else result[0]


def _or_decorator(
    wrap: Callable[..., Any],
    func: Callable[..., object] | None,
    inp: Sequence[object] | None,
    Tout: object,
    **options: object,
) -> Any:
    if Tout is None:
        raise TypeError("Missing required argument: 'Tout'")
    if func is None:
        return lambda f: functools.wraps(f)(lambda *args: wrap(f, args, Tout, **options))
    if inp is None:
        raise TypeError(
            "Missing argument `inp`: pass a list of the function's inputs, or leave out `func` to decorate."
        )
    return wrap(func, inp, Tout, **options)


def numpy_function(
    func: Callable[..., object] | None = None,
    inp: Sequence[object] | None = None,
    Tout: DTypeLike | Sequence[DTypeLike] | None = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """An op that calls `func` on the values of `inp` as NumPy arrays, for results of the dtypes `Tout`.

    It has no gradient, and is not saved with the graph, where its results have unknown shapes. It runs on the host, so
    it cuts a compiled step in two. Without `func` it gives a decorator.

    >>> float(tf.numpy_function(np.median, [tf.constant([1.0, 2.0, 9.0])], tf.float32))
    2.0
    """
    return _or_decorator(py_func, func, inp, Tout, stateful=stateful, name=name)


def eager_py_func(
    func: Callable[..., object] | None = None,
    inp: Sequence[object] | None = None,
    Tout: DTypeLike | TypeSpec | Sequence[DTypeLike | TypeSpec] | None = None,
    name: str | None = None,
) -> Any:
    """An op that calls `func` on eager tensors, and is differentiable in its inputs."""
    return _or_decorator(_py_function, func, inp, Tout, name=name)


def _py_function(
    func: Callable[..., object],
    inp: Sequence[object],
    Tout: DTypeLike | TypeSpec | Sequence[DTypeLike | TypeSpec],
    name: str | None,
) -> Any:
    _require_callable(func)
    many = isinstance(Tout, (list, tuple))
    wanted = [each if isinstance(each, TypeSpec) else TensorSpec(None, each) for each in _listed(Tout)]
    values = [value if is_composite(value) else convert(value) for value in inp]
    in_specs = [type_spec_from_value(value) for value in values]

    def on_tensors(*tensors: Tensor) -> list[Tensor]:
        remaining = iter(tensors)
        returned = func(*[spec.from_tensors(remaining) for spec in in_specs])
        if isinstance(returned, (list, tuple)):
            returned = returned[: len(wanted)]  # TensorFlow drops the rest too
        results = _as_results(returned, len(wanted)) if wanted else []
        return [tensor for pair in zip(wanted, results) for tensor in _result_tensors(func, *pair)]

    inputs = [tensor for spec, value in zip(in_specs, values) for tensor in spec.to_tensors(value)]
    if context.executing_eagerly():
        outputs = _call_eagerly(on_tensors, inputs)
    else:
        out_dtypes = [part.dtype for spec in wanted for part in spec.flatten()]
        callback = _EagerCallback(on_tensors, [tensor.dtype for tensor in inputs])
        outputs = _add_op(raw.EagerPyFunc, callback, inputs, out_dtypes, name)
        if isinstance(outputs, Operation):
            return outputs
    remaining = iter(outputs)
    results = [spec.from_tensors(remaining) for spec in wanted]
    return results if many else results[0]


def _result_tensors(func: Callable[..., object], spec: Any, value: object) -> list[Tensor]:
    dense = isinstance(spec, TensorSpec)
    if dense == is_composite(value) or not (dense or spec.is_compatible_with(value)):
        raise ValueError(f"py_function: func={func} returned {value!r}, which did not match Tout={spec!r}.")
    return [convert(value, spec.dtype)] if dense else spec.to_tensors(value)


def _is_differentiable(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


class _Recording:
    """One call of a function, on a tape of its own: its gradient reaches its inputs, and not variables."""

    def __init__(self, function: Callable[..., list[Any]], inputs: Sequence[Any]) -> None:
        self.inputs = [EagerTensor(tensor.array, tensor.dtype) for tensor in inputs]  # one may be passed twice
        with context.stop_recording(), GradientTape(persistent=True, watch_accessed_variables=False) as self._tape:
            self._tape.watch([tensor for tensor in self.inputs if _is_differentiable(tensor)])
            self.outputs = function(*self.inputs)

    def backward(self, *grads: Tensor | None) -> list[Any]:
        seeded = [(y, grad) for y, grad in zip(self.outputs, grads) if grad is not None and _is_differentiable(y)]
        sources = list(filter(_is_differentiable, self.inputs))
        found = iter(self._tape.gradient([y for y, _ in seeded], sources, [grad for _, grad in seeded], "zero"))
        return [convert(next(found)) if _is_differentiable(tensor) else None for tensor in self.inputs]


def _call_eagerly(function: Callable[..., list[Any]], inputs: Sequence[Any]) -> list[Any]:
    try:
        if not context.state.recorders:
            return function(*inputs)
        recording = _Recording(function, inputs)
    except Exception as error:
        raise callbacks.as_op_error(error)  # noqa: B904 - it sets the cause
    outputs = [EagerTensor(tensor.array, tensor.dtype) for tensor in recording.outputs]
    record_custom(inputs, outputs, recording.backward)
    return outputs


class _EagerCallback:
    """What a node calls. It keeps the recording of its last call, for the gradient."""

    def __init__(self, function: Callable[..., list[Any]], in_dtypes: Sequence[DType]) -> None:
        self._function, self._in_dtypes = function, [dtype.base_dtype for dtype in in_dtypes]
        self._last: _Recording | None = None

    def __call__(self, arrays: list[Array]) -> list[Array]:
        # The executor may use an input's buffer again, and the function may keep what it is given.
        arrays = [array if isinstance(array, Opaque) else np.array(array) for array in arrays]
        with _as_in_eager_code():
            self._last = made = _Recording(self._function, [EagerTensor(*x) for x in zip(arrays, self._in_dtypes)])
            return [x.array if isinstance(x.array, Opaque) else x.host_array() for x in made.outputs]

    def gradient(self, node: Operation, grads: Sequence[Tensor | None]) -> list[Tensor | None]:
        count, results = len(node.inputs), len(grads)
        sources = [index for index, tensor in enumerate(node.inputs) if _is_differentiable(tensor)]
        targets = [index for index, grad in enumerate(grads) if grad is not None]

        def backward(*tensors: EagerTensor) -> list[Any]:
            made = self._last
            if made is None or not all(np.array_equal(a.array, b.array) for a, b in zip(made.inputs, tensors)):
                made = _Recording(self._function, tensors[:count])  # an earlier iteration of a loop
            given = dict(zip(targets, tensors[count:]))
            found = made.backward(*[given.get(index) for index in range(results)])
            return [found[index] for index in sources]

        # The outputs are inputs only so that this runs after the forward call.
        inputs = [*node.inputs, *(grads[i] for i in targets), *node.outputs]
        found = _py_function(backward, inputs, [node.inputs[i].dtype for i in sources], None) if sources else []
        by_index = dict(zip(sources, found))
        for index, grad in by_index.items():
            grad.set_shape(node.inputs[index].shape)
        return [by_index.get(index) for index in range(count)]
