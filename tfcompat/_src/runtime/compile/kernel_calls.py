"""Calls one binding's shape rule and kernels, and brings their results into one flat form."""

import contextlib
import contextvars
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.graph.binding import Binding, regroup
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.process import denormals
from tfcompat._src.runtime import tiers
from tfcompat._src.types import claims, dtypes
from tfcompat._src.types.arrays import Array, NotCompilable, Opaque, array_dtype, is_concrete, to_host
from tfcompat._src.types.cell import Cell, Handle
from tfcompat._src.types.checks import ShapeError
from tfcompat._src.types.claims import cell_lock

Value: TypeAlias = Array | Opaque  # what a tensor holds at run time; the tensor's dtype says which

_MOST_ELEMENTS = 2**40  # XLA aborts the process on sizes far beyond any memory
_MOST_HELD_PER_BYTE = 4
_NO_WAIT = contextlib.nullcontext()
_HALVES = (dtypes.float16, dtypes.bfloat16)

# NumPy keeps its error state in a context variable; entering a copy is far cheaper than np.errstate.
_quiet = contextvars.Context()
_quiet.run(np.seterr, all="ignore")


class KernelCalls:
    """The ways to run one binding. An op's state, if it has one, is passed apart from its inputs."""

    def __init__(self, binding: Binding) -> None:
        op = binding.op
        self.op, self.layout = op, binding.layout
        self.binding = binding
        self.only_moves = op.only_moves
        self.has_lists = any(dtype is dtypes.variant for dtype in (*binding.in_dtypes, *binding.out_dtypes))
        self._locks = (bool(binding.cells) or op.state is not None) and not op.host
        self._numpy_prefix = (np,) if op.takes_xp and op.numpy_kernel is op.kernel else ()
        # TensorFlow takes denormals for zero. `tuple` is the cheapest call that does nothing.
        computes = not self.only_moves and any(dtype.is_floating or dtype.is_complex for dtype in binding.in_dtypes)
        self._before: Callable[[], object] = denormals.flush if computes else tuple
        self._after: Callable[[], object] = denormals.restore if computes else tuple
        widens = not (op.exact or op.host)
        self._widened = [i for i, dtype in enumerate(binding.in_dtypes) if widens and dtype in _HALVES]
        self._out_numpy = [dtype.numpy for dtype in binding.out_dtypes]
        self._cost_attrs = {name: binding.attrs[name] for name in op.attrs_taken_by(op.cost)} if op.cost else {}

    def operands(self, values: Sequence[Value]) -> list[EagerTensor]:
        return [EagerTensor(value, dtype) for value, dtype in zip(values, self.binding.in_dtypes)]

    def check_shapes(self, operands: Sequence[EagerTensor]) -> Any:
        """Runs the shape rule, which validates the inputs."""
        op, binding = self.op, self.binding
        for position in binding.refs:
            cell = operands[position].array
            operands[position].dims = cell.value.shape if cell.initialized else None  # type: ignore[assignment]
        grouped = operands if self.layout is None else binding.group(operands)
        try:
            return op.shape(*grouped, **binding.rule_attrs) if op.shape else None
        except ValueError as error:  # deliberate in a shape rule, and only there
            raise error if isinstance(error, ShapeError) else ShapeError(str(error)) from None

    def measure(self, operands: Sequence[EagerTensor]) -> int:
        """Checks the shapes, and returns the work that the op will do."""
        op, result = self.op, self.check_shapes(operands)
        if self.only_moves:
            return 0
        work = 0
        for dims in (result,) if op.single else result or ():
            if dims and type(dims) is not Handle and None not in dims:
                work += math.prod(dims)
        if work >= 2**60:
            raise ShapeError("Encountered overflow when multiplying the sizes: too many elements")
        if work >= _MOST_ELEMENTS:
            raise MemoryError(f"OOM when allocating a tensor of {work} elements")
        for operand in operands:
            work += operand.array.size
        work *= op.weight
        if op.cost is not None:
            work += int(op.cost(*self.binding.group(operands), **self._cost_attrs)) // tiers.PRODUCT_DISCOUNT
        return work

    def on_numpy(self, values: list[Value], state: Value | None = None) -> list[Value]:
        """Runs the NumPy kernel. It may change the list `values`, but never the arrays."""
        op = self.op
        for value in values:
            if type(value) is not np.ndarray:
                self.on_host(values)
                break
        if self._widened and not self.only_moves:
            self._widen(values)
        grouped = values if self.layout is None else self.binding.group(values)
        arguments = (*self._numpy_prefix, *grouped) if state is None else (*self._numpy_prefix, state, *grouped)
        kernel: Any = op.numpy_kernel
        if op.host and op.has_effects:
            result = kernel(*arguments, **self.binding.kernel_attrs)  # a callback keeps its caller's context
        else:
            try:
                self._before()
                if self._locks:
                    with cell_lock, self._turn(values, state) if claims.held else _NO_WAIT:
                        result = _quiet.copy().run(kernel, *arguments, **self.binding.kernel_attrs)
                else:
                    result = _quiet.copy().run(kernel, *arguments, **self.binding.kernel_attrs)
            finally:
                self._after()
        return self.host_results(result)

    def bare_kernel(self) -> Callable[..., object] | None:
        """The NumPy kernel as a function of its flat inputs, unless it needs a lock, a state or wider inputs.

        The caller turns denormals and NumPy's warnings off, and sees to `on_host` and `host_results`.
        """
        op = self.op
        needs_lock = self._locks and (op.has_effects or not self.only_moves)
        if op.numpy_kernel is None or op.state is not None or needs_lock or self._widened or self.has_lists:
            return None
        kernel = functools.partial(op.numpy_kernel, *self._numpy_prefix, **self.binding.kernel_attrs)
        layout = self.layout
        return kernel if layout is None else lambda *values: kernel(*regroup(values, layout))

    def on_host(self, values: list[Value]) -> list[Value]:
        """Makes NumPy arrays of the inputs that the kernel will compute with, in place."""
        for position, value in enumerate(() if self.only_moves else values):
            if type(value) is not np.ndarray and not isinstance(value, Opaque):
                values[position] = to_host.call(value)
        return values

    def host_results(self, result: Any) -> list[Value]:
        if self.op.single:
            if type(result) is np.ndarray and result.dtype is self._out_numpy[0] and not self.has_lists:
                return [result if result.base is None or self.only_moves else _detached(result)]
            return [_as_host_result(result, self._out_numpy[0])]
        return [
            _detached(value)
            if type(value) is np.ndarray and value.ndim and value.dtype is dtype
            else _as_host_result(value, dtype)
            for value, dtype in zip(self.flat(result), self._out_numpy)
        ]

    def _widen(self, values: list[Value]) -> None:
        for position in self._widened:
            if not isinstance(value := values[position], Opaque):
                values[position] = value.astype(np.float32)

    def _turn(self, values: list[Value], state: Value | None) -> contextlib.AbstractContextManager[None]:
        cells = [value for value in (*values, state) if isinstance(value, Cell)]
        return claims.turn(cells, writing=bool(self.binding.writes) or state is not None)

    def on_jax(self, values: Sequence[Value], state: Value | None = None) -> list[Value]:
        """Traces the kernel. Static inputs must be on the host."""
        op, binding = self.op, self.binding
        if any(isinstance(values[position], jax.Array) for position in binding.static):
            raise NotCompilable(f"{op.name} needs the value of a computed input to know its shape")
        if not self.only_moves:
            as_given = binding.static + binding.known
            values = [value if i in as_given else as_traced(value) for i, value in enumerate(values)]
            if op.cost is None:  # accelerators are far quicker at products in half precision
                self._widen(values)
        arguments = [jnp] * op.takes_xp + [state] * (state is not None) + list(binding.group(values))
        result = op.kernel(*arguments, **binding.kernel_attrs)
        return [_as_traced_result(value, dtype) for value, dtype in zip(self.flat(result), binding.out_dtypes)]

    def flat(self, result: Any) -> list[Value]:
        layout = self.binding.out_layout
        if len(layout) == 1:
            flat = [result] if layout[0] is None else list(result)
        else:
            flat = [
                item for group, length in zip(result or (), layout) for item in ([group] if length is None else group)
            ]
        if len(flat) != len(self._out_numpy):
            raise ValueError(f"{self.op.name} gave {len(flat)} results, but {len(self._out_numpy)} were expected")
        return flat


def as_traced(value: Value) -> Value:
    if not isinstance(value, np.ndarray):
        return value
    if value.size > 1 and not any(value.strides):  # a broadcast stays one, not a large constant in the program
        return jnp.broadcast_to(value.flat[0], value.shape)
    return jnp.asarray(value)


def _detached(array: np.ndarray) -> np.ndarray:
    """A small view would keep the whole of its array alive."""
    whole: object = array.base
    while type(whole) is not np.ndarray and hasattr(whole, "base"):  # as_strided puts an object between them
        whole = whole.base
    return array.copy() if type(whole) is np.ndarray and whole.nbytes > _MOST_HELD_PER_BYTE * array.nbytes else array


def _as_host_result(value: Value | np.generic | complex | bytes, dtype: np.dtype[Any]) -> Value:
    if not isinstance(value, (np.generic, np.ndarray)):
        if isinstance(value, (Opaque, jax.Array)):
            return value
    elif value.dtype == dtype:
        if isinstance(value, np.generic):
            return np.asarray(value)
        if dtype.kind == "O" and not value.ndim and isinstance(value.item(), Opaque):
            return value.item()  # one variant, out of a tensor of several
        return _detached(np.asarray(value))
    elif value.dtype.kind == "c" and dtype.kind != "c":
        value = value.real
    return _quiet.copy().run(np.asarray, value, dtype)


def _as_traced_result(value: Value, dtype: dtypes.DType) -> Value:
    if isinstance(value, Opaque):
        return value
    wanted = array_dtype(dtype)
    if is_concrete(value):
        return _as_host_result(value, wanted)
    traced: jax.Array = value
    return traced if traced.dtype == wanted and not traced.weak_type else jax.lax.convert_element_type(traced, wanted)


def calls_of(binding: Binding) -> KernelCalls:
    if binding.calls is None:
        binding.calls = KernelCalls(binding)
    return binding.calls
