"""Python functions as ops: `py_func` and `numpy_function` on arrays, `py_function` on eager tensors."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat.autodiff.tape import GradientTape
from tfcompat.core import context, dtypes, nest, raw
from tfcompat.core.arrays import Array, Opaque
from tfcompat.core.cell import eager_store
from tfcompat.core.checks import invalid
from tfcompat.core.composite import is_composite
from tfcompat.core.conversion import convert
from tfcompat.core.dtypes import DType
from tfcompat.core.operation import Operation
from tfcompat.core.tensor import EagerTensor
from tfcompat.core.tensor_spec import TensorSpec
from tfcompat.core.type_spec import TypeSpec, type_spec_from_value
from tfcompat.kernels import callbacks


def _as_in_eager_code() -> contextlib.AbstractContextManager[None]:
    return context.setting(eager=True, graphs=(), recorders=(), store=eager_store)


def _add_op(op: Any, callback: Any, inputs: Sequence[Any], out_dtypes: Sequence[DType], name: str | None) -> Any:
    result = op(list(inputs), token=callbacks.register(callback), Tout=out_dtypes, name=name)
    node = result if isinstance(result, Operation) else result[0].op if result else None
    if node is not None:
        vars(node.binding)["callback"] = callback
    return result


def _require_callable(func: Any) -> None:
    if not callable(func):
        raise ValueError(f"Expected func to be callable. Received func={func} of type {type(func)}.")


def _as_results(returned: Any, count: int) -> Sequence[Any]:
    results = returned if isinstance(returned, (list, tuple)) else [] if returned is None else [returned]
    if len(results) != count:
        raise invalid(f"The Python function returns {len(results)} values, but expects to see {count} values.")
    return results


def _checked_array(index: int, value: Any, dtype: DType) -> Array:
    array = np.array(value, object if isinstance(value, bytes) else None)
    if array.dtype.kind in "OSU":
        return convert(array, dtypes.string).array if dtype is dtypes.string else _wrong_dtype(index, "string", dtype)
    return array if array.dtype == dtype.numpy else _wrong_dtype(index, array.dtype.name, dtype)


def _wrong_dtype(index: int, found: str, wanted: DType) -> Any:
    names = {"float32": "float", "float64": "double", "float16": "half"}
    found, name = names.get(found, found), names.get(wanted.name, wanted.name)
    raise invalid(f"{index}-th value returned by pyfunc is {found}, but expects {name}")


def py_func(func: Any, inp: Any, Tout: Any, stateful: bool = True, name: str | None = None) -> Any:
    """An op that calls `func` on NumPy arrays. It has no gradient, and is not saved with the graph."""
    _require_callable(func)
    if context.executing_eagerly():
        results = [None if x is None else convert(x) for x in nest.flatten(func(*[np.array(x) for x in inp]))]
        return results[0] if len(results) == 1 else results
    many = isinstance(Tout, (list, tuple))
    out_dtypes = [dtypes.as_dtype(each) for each in (Tout if many else [Tout])]

    def callback(arrays: list[Array]) -> list[Array]:
        with _as_in_eager_code():
            results = _as_results(func(*[np.array(array)[()] for array in arrays]), len(out_dtypes))
            return [_checked_array(index, *pair) for index, pair in enumerate(zip(results, out_dtypes))]

    result = _add_op(raw.PyFunc if stateful else raw.PyFuncStateless, callback, inp, out_dtypes, name)
    return result if many else result[0]


def _or_decorator(wrap: Callable[..., Any], func: Any, inp: Any, Tout: Any, **options: Any) -> Any:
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
    func: Any = None, inp: Any = None, Tout: Any = None, stateful: bool = True, name: str | None = None
) -> Any:
    return _or_decorator(py_func, func, inp, Tout, stateful=stateful, name=name)


def eager_py_func(func: Any = None, inp: Any = None, Tout: Any = None, name: str | None = None) -> Any:
    """An op that calls `func` on eager tensors, and is differentiable in its inputs."""
    return _or_decorator(_py_function, func, inp, Tout, name=name)


def _py_function(func: Any, inp: Any, Tout: Any, name: str | None) -> Any:
    _require_callable(func)
    many = isinstance(Tout, (list, tuple))
    wanted = [each if isinstance(each, TypeSpec) else TensorSpec(None, each) for each in (Tout if many else [Tout])]
    values = [value if is_composite(value) else convert(value) for value in inp]
    in_specs = [type_spec_from_value(value) for value in values]

    def on_tensors(*tensors: Any) -> list[Any]:
        remaining = iter(tensors)
        returned = func(*[spec.from_tensors(remaining) for spec in in_specs])
        results = _as_results(returned, len(wanted)) if wanted else []
        return [tensor for pair in zip(wanted, results) for tensor in _result_tensors(func, *pair)]

    inputs = [tensor for spec, value in zip(in_specs, values) for tensor in spec.to_tensors(value)]
    if context.executing_eagerly():
        try:
            outputs = on_tensors(*inputs)
        except Exception as error:
            raise callbacks.as_op_error(error)  # noqa: B904 - it sets the cause
    else:
        out_dtypes = [part.dtype for spec in wanted for part in spec.flatten()]
        outputs = _add_op(
            raw.EagerPyFunc, _EagerCallback(on_tensors, [x.dtype for x in inputs]), inputs, out_dtypes, name
        )
        if isinstance(outputs, Operation):
            return outputs
    remaining = iter(outputs)
    results = [spec.from_tensors(remaining) for spec in wanted]
    return results if many else results[0]


def _result_tensors(func: Any, spec: Any, value: Any) -> list[Any]:
    dense = isinstance(spec, TensorSpec)
    if dense == is_composite(value) or not (dense or spec.is_compatible_with(value)):
        raise ValueError(f"py_function: func={func} returned {value!r}, which did not match Tout={spec!r}.")
    return [convert(value, spec.dtype)] if dense else spec.to_tensors(value)


def _is_differentiable(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


class _EagerCallback:
    """Runs a function on eager tensors under a tape, which it keeps for the gradient of the last call."""

    def __init__(self, function: Callable[..., list[Any]], in_dtypes: Sequence[DType]) -> None:
        self._function, self._in_dtypes = function, [dtype.base_dtype for dtype in in_dtypes]
        self._last: tuple[Any, Sequence[Any], list[Any]] | None = None

    def _record(self, inputs: Sequence[Any]) -> tuple[Any, Sequence[Any], list[Any]]:
        with GradientTape(watch_accessed_variables=False) as tape:
            tape.watch([tensor for tensor in inputs if _is_differentiable(tensor)])
            return tape, inputs, self._function(*inputs)

    def __call__(self, arrays: list[Array]) -> list[Array]:
        # The executor may use an input's buffer again, and the function may keep what it is given.
        arrays = [array if isinstance(array, Opaque) else np.array(array) for array in arrays]
        with _as_in_eager_code():
            self._last = record = self._record([EagerTensor(*pair) for pair in zip(arrays, self._in_dtypes)])
            return [x.array if isinstance(x.array, Opaque) else x.host_array() for x in record[2]]

    def gradient(self, node: Any, grads: Sequence[Any]) -> list[Any]:
        count = len(node.inputs)
        sources = [index for index, tensor in enumerate(node.inputs) if _is_differentiable(tensor)]
        targets = [i for i, grad in enumerate(grads) if grad is not None and _is_differentiable(node.outputs[i])]

        def backward(*tensors: Any) -> list[Any]:
            record, self._last = self._last, None
            if record is None or not all(np.array_equal(a.array, b.array) for a, b in zip(record[1], tensors)):
                record = self._record(tensors[:count])
            tape, inputs, outputs = record
            found = tape.gradient(
                [outputs[i] for i in targets],
                [inputs[i] for i in sources],
                list(tensors[count : count + len(targets)]),
                "zero",
            )
            return [convert(grad) for grad in found]

        # The outputs are inputs only so that this runs after the forward call.
        inputs = [*node.inputs, *(grads[i] for i in targets), *node.outputs]
        found = _py_function(backward, inputs, [node.inputs[i].dtype for i in sources], None) if sources else []
        by_index = dict(zip(sources, found))
        for index, grad in by_index.items():
            grad.set_shape(node.inputs[index].shape)
        return [by_index.get(index) for index in range(count)]
