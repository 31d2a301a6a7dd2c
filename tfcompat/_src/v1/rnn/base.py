"""What every recurrent cell has: sizes, a zero state and a way to be called."""

from __future__ import annotations

import collections
from typing import Any, Protocol, TypeAlias

import numpy as np

from tfcompat._src.graph import op_count
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import stack, unstack
from tfcompat._src.ops.array.creation import zeros
from tfcompat._src.ops.array.reshape import sizes_of
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.variables.arguments import CustomGetter, ScopeLike
from tfcompat._src.variables.scope import get_variable_scope, variable_scope
from tfcompat._src.variables.variable import Variable

State: TypeAlias = Nest[Tensor | TensorArray]
CellSize: TypeAlias = Nest[int | TensorShape | Tensor]  # of one row


class Cell(Protocol):
    """An RNNCell, or any object that works like one. Each cell has its own structures of sizes, outputs and states."""

    @property
    def state_size(self) -> Any: ...
    @property
    def output_size(self) -> Any: ...
    def zero_state(self, batch_size: int | Tensor, dtype: DTypeLike) -> State: ...
    def __call__(self, inputs: Any, state: Any, scope: ScopeLike | None = None) -> tuple[Any, Any]: ...


class LSTMStateTuple(collections.namedtuple("LSTMStateTuple", ("c", "h"))):
    """An LSTM's memory and its last output."""

    __slots__ = ()

    @property
    def dtype(self) -> DType:
        if self.c.dtype != self.h.dtype:
            raise TypeError(f"Inconsistent internal state: {self.c.dtype} vs {self.h.dtype}")
        return self.c.dtype


def assert_like_rnncell(cell_name: str, cell: object) -> None:
    def has(name: str) -> bool:
        return hasattr(type(cell), name) or hasattr(cell, name)

    lacks = [name for name in ("output_size", "state_size") if not has(name)]
    lacks += ["zero_state"] * (not has("zero_state") and not has("get_initial_state")) + ["__call__"] * (
        not callable(cell)
    )
    if lacks:
        raise TypeError(f"The argument {cell_name!r} ({cell}) is not an RNNCell: it lacks {', '.join(lacks)}.")


def _as_sizes(value: Any, static: bool) -> list[Any]:
    if not is_tensor(value):
        sizes = TensorShape(value).as_list()
        if not static and None in sizes:
            raise ValueError(f"Provided a prefix or suffix of None: {value}")
        return sizes
    if value.dims is None or len(value.dims) > 1:
        raise ValueError(f"A size tensor must be either a scalar or vector, but saw tensor: {value}")
    if static:
        known = constant_value(value)
        return [None] * (value.dims or (1,))[0] if known is None else np.ravel(known).tolist()
    return unstack(value) if value.dims else [value]


def joined_shape(prefix: Any, suffix: Any, static: bool = False) -> Any:
    """Two sizes or shapes end to end, as a tensor, or if `static` as a list with None for the unknown."""
    sizes = _as_sizes(prefix, static) + _as_sizes(suffix, static)
    return sizes if static else stack([cast(size, dtypes.int32) for size in sizes])


def zero_tensors(sizes: CellSize, batch_size: int | Tensor, dtype: DTypeLike) -> State:
    def zero(size: Any) -> Tensor:
        known = joined_shape(batch_size, size, static=True)
        with op_count.counted_as(8 + 2 * is_tensor(batch_size) + 2 * is_tensor(size)):
            if None not in known:
                return zeros(known, dtype)
            tensor = zeros(joined_shape(batch_size, size), dtype)
        tensor.set_shape(known)
        return tensor

    return nest.map_structure(zero, sizes)


class RNNCell(Layer):
    """One step of a recurrence: `cell(inputs, state)` gives `(output, new_state)`.

    A subclass defines `call`, `state_size` and `output_size`, and may make variables with `get_variable` in `call`.
    """

    @property
    def state_size(self) -> CellSize:
        """The size or shape of one row of the state, or a nest of them."""
        raise NotImplementedError("Abstract method")

    @property
    def output_size(self) -> CellSize:
        """The size or shape of one row of the output, or a nest of them."""
        raise NotImplementedError("Abstract method")

    def _tracking_getter(self, getter: CustomGetter, *args: Any, **kwargs: Any) -> Variable | Tensor:
        variable = getter(*args, **kwargs)
        for part in variable if hasattr(variable, "_get_partitions") else [variable]:
            if isinstance(part, Variable):
                self._own(part, part.trainable)
        return variable

    def __call__(self, inputs: Any, state: Any, scope: ScopeLike | None = None) -> tuple[Any, Any]:
        with variable_scope(
            get_variable_scope() if scope is None else scope, custom_getter=self._tracking_getter
        ) as opened:
            return super().__call__(inputs, state, scope=None if scope is None else opened)

    def zero_state(self, batch_size: int | Tensor, dtype: DTypeLike) -> State:
        """Zeros in the structure of `state_size`, each with `batch_size` rows."""
        with op_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            return zero_tensors(self.state_size, batch_size, dtype)

    def get_initial_state(
        self, inputs: TensorLike | None = None, batch_size: int | Tensor | None = None, dtype: DTypeLike | None = None
    ) -> State:
        """`zero_state`, with the batch size and the dtype taken from `inputs` if it is given."""
        if inputs is not None:
            inputs = convert(inputs)
            size = constant_value(batch_size, partial=True) if is_tensor(batch_size) else batch_size
            if batch_size is not None and size != (rows := inputs.shape.as_list()[0]):
                raise ValueError(f"batch size from input tensor is different from the input param: {rows} and {size}.")
            if dtype is not None and inputs.dtype != dtype:
                raise ValueError(
                    f"dtype from input tensor is different from the input param: {inputs.dtype} and {dtype}."
                )
            batch_size, dtype = sizes_of(inputs)[0], inputs.dtype
        if batch_size is None or dtype is None:
            raise ValueError(
                f"batch_size and dtype cannot be None while constructing initial state: {batch_size}, {dtype}"
            )
        return self.zero_state(batch_size, dtype)


class LayerRNNCell(RNNCell):
    """A cell that makes its variables in `build`."""

    def __call__(
        self, inputs: Any, state: Any, scope: ScopeLike | None = None, *args: Any, **kwargs: Any
    ) -> tuple[Any, Any]:
        return Layer.__call__(self, inputs, state, *args, scope=scope, **kwargs)
