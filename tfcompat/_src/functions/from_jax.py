"""`from_jax`: a JAX function as a differentiable op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from tfcompat._src.functions.trace_types import TracingContext
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorOperators
from tfcompat._src.ops.control_flow.kernels import py_func
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.arrays import Array

_Results = tuple["jax.tree_util.PyTreeDef", list[tuple[Any, np.dtype]]]
_STAND_IN_SIZE = 12  # for an unknown dimension, while finding the results' dtypes and ranks
_WIDE = (dtypes.float64, dtypes.int64, dtypes.uint64, dtypes.complex128)


def _is_inexact(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


class _JaxOp:
    """A JAX function of flat arrays. It sees 64-bit types only if its author or its inputs asked for them."""

    def __init__(self, function: Callable[..., Any], x64: bool, shaped_like: Sequence[int] | None = None) -> None:
        self._shaped_like = shaped_like  # for a gradient, the inputs whose shapes its results have
        self._function, self._x64 = jax.jit(function), x64
        self._token = py_func.register(self)
        self._results: dict[Any, Any] = {}
        self._backward: dict[Any, _JaxOp] = {}

    def _abstract_results(self, tensors: Sequence[Tensor]) -> _Results:
        """The structure of the results, and the dims and dtype of each."""
        if self._shaped_like is not None:
            like = [(tensors[i].dims, tensors[i].dtype.numpy) for i in self._shaped_like]
            return jax.tree.structure([0] * len(like)), like
        key = tuple((tensor.dims, tensor.dtype.numpy) for tensor in tensors)
        if key not in self._results:
            if any(dims is None for dims, _ in key):
                raise ValueError("A JAX function needs the rank of each argument. Give it with tf.ensure_shape.")
            try:
                self._results[key] = self._evaluated(key, jax.export.symbolic_shape("n")[0])
            except Exception:  # not every function can be traced with a symbolic size
                if all(is_full(dims) for dims, _ in key):
                    raise
                structure, found = self._evaluated(key, _STAND_IN_SIZE)
                self._results[key] = structure, [((None,) * len(dims), dtype) for dims, dtype in found]
        return self._results[key]

    def _evaluated(self, inputs: Sequence[Any], unknown: object) -> _Results:
        shapes = [([unknown if size is None else size for size in dims], dtype) for dims, dtype in inputs]
        with jax.enable_x64(self._x64):
            results = jax.eval_shape(self._function, *[jax.ShapeDtypeStruct(*each) for each in shapes])
        leaves, structure = jax.tree.flatten(results)
        return structure, [(tuple(n if isinstance(n, int) else None for n in x.shape), x.dtype) for x in leaves]

    def result_dims(self, tensors: Sequence[Tensor]) -> list[Any]:
        try:
            return [dims for dims, _ in self._abstract_results(tensors)[1]]
        except Exception as error:  # the user's function refuses these shapes
            raise ValueError(f"{type(error).__name__}: {error}") from error

    def run(self, arrays: Sequence[Any]) -> list[Any]:
        with jax.enable_x64(self._x64):
            return jax.tree.leaves(self._function(*arrays))  # type: ignore[no-any-return]

    def apply(self, tensors: Sequence[Tensor]) -> Any:
        structure, results = self._abstract_results(tensors)
        if not results:
            return structure.unflatten([])
        outputs = raw.JaxFunction(list(tensors), token=self._token, Tout=[dtype for _, dtype in results])
        if isinstance(outputs[0], SymbolicTensor):
            outputs[0].op.graph.add_to_collection(("__jax_functions",), self)  # the graph keeps it alive
        else:
            vars(outputs[0])["_made_by"] = self  # and so does a tape, through the result
        return structure.unflatten(outputs)

    def gradient(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], grads: Sequence[Any]) -> list[Any]:
        sources = tuple(i for i, tensor in enumerate(inputs) if _is_inexact(tensor))
        targets = tuple(i for i, tensor in enumerate(outputs) if _is_inexact(tensor) and grads[i] is not None)
        if (sources, targets) not in self._backward:
            backward = functools.partial(_pull_back, self._function, len(inputs), sources, targets)
            self._backward[sources, targets] = _JaxOp(backward, self._x64, sources)
        found = dict(zip(sources, self._backward[sources, targets].apply([*inputs, *(grads[i] for i in targets)])))
        return [found.get(index) for index in range(len(inputs))]


def _pull_back(
    function: Callable[..., object], count: int, sources: Sequence[int], targets: Sequence[int], *arrays: Array
) -> list[Any]:
    def differentiable_part(*moving: Array) -> list[Any]:
        replaced = dict(zip(sources, moving))
        results = jax.tree.leaves(function(*[replaced.get(i, array) for i, array in enumerate(arrays[:count])]))
        return [results[i] for i in targets]

    # JAX's complex gradients are the conjugates of TensorFlow's.
    _, pull = jax.vjp(differentiable_part, *[arrays[i] for i in sources])
    return [grad.conj() for grad in pull([grad.conj() for grad in arrays[count:]])]


def from_jax(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, which takes and returns nests of JAX arrays, as a function of tensors.

    It works eagerly, in a `tf.function` and in a Session, and has gradients of every order. Tensors, variables
    and arrays among the arguments are passed as arrays; other values are static, as in `jax.jit`.
    """
    ops: dict[Any, _JaxOp] = {}

    @functools.wraps(function)
    def on_tensors(*args: object, **kwargs: object) -> Any:
        context = TracingContext()
        values = nest.map_structure(lambda x: convert(x) if isinstance(x, TensorOperators) else x, (args, kwargs))
        call_type = context.type_of(values)
        x64 = bool(jax.config.jax_enable_x64) or any(tensor.dtype.base_dtype in _WIDE for tensor in context.tensors)

        def on_arrays(*arrays: Array) -> Any:
            flat_args, flat_kwargs = call_type.from_tensors(iter(arrays))
            return function(*flat_args, **flat_kwargs)

        # Equal numbers of different types share a trace type, but mean different things to JAX.
        key = call_type, x64, *(type(x) for x in nest.flatten(values) if isinstance(x, (int, float)))
        if key not in ops:
            ops[key] = _JaxOp(on_arrays, x64)
        return ops[key].apply(context.tensors)

    return on_tensors
