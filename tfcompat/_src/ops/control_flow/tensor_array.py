"""`TensorArray`: a TensorList in graphs, and a Python list of tensors in eager execution."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.flow_nodes import builds_v1_flow
from tfcompat._src.graph.gradient_tools import dims_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import compatible, is_full, known_int, known_value, merge_dims
from tfcompat._src.graph.tensor import EagerTensor, SymbolicTensor, Tensor, TensorLike
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.cell import Handle
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape


class TensorArray(CompositeTensor):
    """A sequence of tensors that a loop can read and write. Use the array that each write returns.

    It has `size` elements of one dtype, and grows only with `dynamic_size`. Eagerly, and under TensorFlow 1's control
    flow, a read clears its element unless `clear_after_read` is False. Unlike in TensorFlow 1, it has no `handle` or
    `grad`.

    >>> tf.TensorArray(tf.int32, size=2).write(0, 5).write(1, 6).stack().numpy().tolist()
    [5, 6]
    """

    def __new__(cls, *args: object, **kwargs: object) -> TensorArray:
        if cls is not TensorArray:
            return super().__new__(cls)
        flow = kwargs.get("flow", args[6] if len(args) > 6 else None)
        return super().__new__(_EagerArray if executing_eagerly() and flow is None else _graph_array_class())

    def __init__(
        self,
        dtype: DTypeLike,
        size: int | Tensor | None = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: None = None,
        flow: Tensor | None = None,
        infer_shape: bool = True,
        element_shape: ShapeLike | None = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if handle is not None:
            raise ValueError("A TensorArray has no handle here; pass its `flow` alone.")
        if (flow is None) == (size is None):
            raise ValueError("Exactly one of the arguments `size` and `flow` must be provided.")
        if flow is not None and not (isinstance(flow, Tensor) and flow.dtype is dtypes.variant):
            raise TypeError(f"Expected `flow` to be a variant tensor, but received `{flow}` instead.")
        self._dtype, self._dynamic_size = dtypes.as_dtype(dtype).base_dtype, bool(dynamic_size)
        self._infer_shape, self._clear_after_read = infer_shape, clear_after_read in (None, True)
        self._learnt = [TensorShape(element_shape).static]  # shared with the arrays that are made from this one
        self._start(size, flow, name)

    def _start(self, size: int | Tensor | None, flow: Tensor | None, name: str | None) -> None:
        raise NotImplementedError

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @property
    def _dims(self) -> Dims:
        return self._learnt[0]

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def dynamic_size(self) -> bool:
        return self._dynamic_size

    @property
    def element_shape(self) -> TensorShape:
        return TensorShape.of(self._dims)

    @property
    def handle(self) -> None:
        return None

    @property
    def _type_spec(self) -> TensorArraySpec:
        return TensorArraySpec.from_value(self)

    def _shape_invariant_to_type_spec(self, shape: ShapeLike) -> TensorArraySpec:
        return continuing_spec([self])

    def _accept(self, value: TensorLike, rows: bool = False) -> Tensor:
        """Converts a value, or with `rows` a stack of them, and checks and learns its shape."""
        tensor = convert(value, name="value", hint=self._dtype)
        if tensor.dtype.base_dtype is not self._dtype:
            message = f"TensorArray dtype is {self._dtype.name} but Op is trying to write dtype {tensor.dtype.name}"
            raise errors.InvalidArgumentError(None, None, message)
        self._learn((tensor.dims[1:] if tensor.dims else None) if rows else tensor.dims)
        return tensor

    def _learn(self, dims: Dims) -> None:
        if not compatible(self._dims, dims):
            raise ValueError(f"Inconsistent shapes: saw {TensorShape.of(dims)} but expected {self.element_shape}")
        if self._infer_shape:
            self._learnt[0] = merge_dims(self._dims, dims)

    def close(self, name: str | None = None) -> Operation | None:
        """An op that does nothing: an array is freed when it is no longer used."""
        return raw.NoOp(name=name)

    def mark_used(self) -> None:
        """TensorFlow warns of an unused write unless this is called; there is no such warning here."""

    def grad(self, source: str, flow: Tensor | None = None, name: str | None = None) -> NoReturn:
        """Not supported: raises NotImplementedError. Gradients flow through an array without it."""
        raise NotImplementedError("TensorArray.grad is not supported; differentiate with a tape or tf.gradients.")


def _by_form(method: str, summary: str) -> Callable[..., Any]:
    def call(self: TensorArray, *args: object, **kwargs: object) -> Any:
        return getattr(self, method)(*args, **kwargs)

    call.__name__, call.__doc__ = method, summary
    return call


# Programs also call these through the class, as in `nest.map_structure(tf.TensorArray.stack, arrays)`.
for _method, _summary in {
    "identity": "An array of the same elements, which waits for the open control dependencies.",
    "read": "The element at `index`. One that was never written is zeros, if the elements' shape is known.",
    "write": "The array with `value` at `index`.",
    "stack": "All the elements, stacked along a new first axis.",
    "gather": "The elements at `indices`, stacked along a new first axis.",
    "concat": "All the elements, joined along their first axis.",
    "unstack": "The array with the rows of `value` as its elements.",
    "scatter": "The array with the rows of `value` at `indices`.",
    "split": "The array whose elements are runs of `lengths` rows of `value`.",
    "size": "The number of elements, as an int32 scalar.",
}.items():
    setattr(TensorArray, _method, _by_form(_method, _summary))


class _ListArray(TensorArray):
    def _start(self, size: int | Tensor | None, flow: Tensor | None, name: str | None) -> None:
        self._size = None
        if flow is None:
            with op_scope(name, "TensorArrayV2", [size]) as scope:
                size = convert(size, hint=dtypes.int32)
                size = size if size.dtype is dtypes.int32 else raw.Cast(size, DstT=dtypes.int32)
                flow = raw.TensorListReserve(dims_tensor(self._dims), size, element_dtype=self._dtype, name=scope)
            self._size = None if self._dynamic_size else known_int(size)
        elif flow.handle_data is not None and self._infer_shape:
            self._learnt[0] = merge_dims(self._dims, flow.handle_data.dims)
        self.flow = flow

    def _with_flow(self, flow: Tensor, size: int | None) -> TensorArray:
        if not executing_eagerly():
            cast(SymbolicTensor, flow).handle_data = Handle(self._dtype, self._dims)
        other = object.__new__(type(self))
        vars(other).update(vars(self), flow=flow, _size=size)
        return other

    def identity(self) -> TensorArray:
        return self._with_flow(raw.Identity(self.flow), self._size)

    def read(self, index: int | Tensor, name: str | None = None) -> Tensor:
        with op_scope(name, "TensorArrayV2Read", [self.flow]):
            return raw.TensorListGetItem(self.flow, index, dims_tensor(self._dims), element_dtype=self._dtype)

    def write(self, index: int | Tensor, value: TensorLike, name: str | None = None) -> TensorArray:
        with op_scope(name, "TensorArrayV2Write", [self.flow]):
            flow = raw.TensorListSetItem(
                self.flow, index, self._accept(value), resize_if_index_out_of_bounds=self._dynamic_size
            )
            return self._with_flow(flow, self._size)

    def stack(self, name: str | None = None) -> Tensor:
        with op_scope(name, "TensorArrayV2Stack", [self.flow]):
            count = -1 if self._size is None else self._size
            return raw.TensorListStack(
                self.flow, dims_tensor(self._dims), element_dtype=self._dtype, num_elements=count
            )

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        return raw.TensorListGather(self.flow, indices, dims_tensor(self._dims), element_dtype=self._dtype, name=name)

    def concat(self, name: str | None = None) -> Tensor:
        dims = dims_tensor(self._dims and (None, *self._dims[1:]))
        return raw.TensorListConcatV2(
            self.flow, dims, convert([], dtypes.int64), element_dtype=self._dtype, name=name
        ).tensor

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        with op_scope(name, "TensorArrayUnstack", [self.flow, value]):
            value = self._accept(value, rows=True)
            flow = raw.TensorListFromTensor(value, dims_tensor(self._dims))
            return self._with_flow(flow, None if self._dynamic_size or not value.dims else value.dims[0])

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        with op_scope(name, "TensorArrayScatter", [self.flow, value]):
            return self._with_flow(
                raw.TensorListScatterIntoExistingList(self.flow, self._accept(value, True), indices), self._size
            )

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> TensorArray:
        with op_scope(name, "TensorArraySplit", [self.flow, value]):
            value, lengths = convert(value, self._dtype, "value"), raw.Cast(lengths, DstT=dtypes.int64)
            known = known_value(lengths)
            if value.dims and known is not None and known.ndim == 1 and len(set(known.tolist())) == 1:
                self._learn((int(known[0]), *value.dims[1:]))
            return self._with_flow(raw.TensorListSplit(value, dims_tensor(self._dims), lengths), None)

    def size(self, name: str | None = None) -> Tensor:
        return raw.TensorListLength(self.flow, name=name) if self._size is None else convert(self._size, name=name)


class _V1Array(_ListArray):
    """TensorFlow 1's array is one mutable resource, whose elements are written once and by default read once.

    Those two limits are checked for the indices that are known as the graph is built.
    """

    def _start(self, size: int | Tensor | None, flow: Tensor | None, name: str | None) -> None:
        self._handle = object(), get_default_graph()  # in 1.15 a tensor, which branches and loops have to take in
        with op_count.counted_as(0 if size is None else 1 + (not is_tensor(size))):
            super()._start(size, flow, name)
        self._written: tuple[int, ...] = ()
        self._later: list[_V1Array] = []  # the arrays that writes to this one returned
        self._reads: dict[int, list[Operation]] = {}

    def _counted(self, ops: int, *operands: object) -> AbstractContextManager[None]:
        op_count.enter(*self._handle)
        return op_count.counted_as(ops + sum(not is_tensor(each) for each in operands))

    def _with_flow(self, flow: Tensor, size: int | None) -> _V1Array:
        other = cast(_V1Array, super()._with_flow(flow, size))
        other._later = []
        self._later.append(other)
        return other

    def _current(self) -> _V1Array:
        """This array, with the writes to it that the open control dependencies name."""
        awaited = get_default_graph().scopes.control_inputs
        pending = list(self._later) if awaited else []
        found = [self]
        while pending:
            array = pending.pop()
            pending += array._later
            found += [array] * (array.flow.op in awaited)
        return max(found[1:], key=lambda array: array.flow.op.index, default=self)

    def read(self, index: int | Tensor, name: str | None = None) -> Tensor:
        with self._counted(1, index):
            item = _ListArray.read(self._current(), index, name)
        if self._clear_after_read and (position := known_int(item.op.inputs[1])) is not None:
            earlier = self._reads.setdefault(position, [])
            message = f"Could not read index {position} twice because it was cleared after a previous read "
            item.op.excludes = tuple(earlier), f"{message}(perhaps try setting clear_after_read = false?)."
            earlier.append(item.op)
        return item

    def write(self, index: int | Tensor, value: TensorLike, name: str | None = None) -> TensorArray:
        array = self._current()
        with self._counted(1, index, value):
            result = cast(_V1Array, _ListArray.write(array, index, value, name))
        if (position := known_int(result.flow.op.inputs[1])) is not None:
            if position in array._written:
                message = f"Could not write to TensorArray index {position} because it has already been written to."
                result.flow.op.excludes = (array.flow.op,), message
            result._written = (*array._written, position)
        return result

    def stack(self, name: str | None = None) -> Tensor:
        with self._counted(5):
            return _ListArray.stack(self._current(), name)

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        with self._counted(1, indices):
            return _ListArray.gather(self._current(), indices, name)

    def concat(self, name: str | None = None) -> Tensor:
        with self._counted(1):
            return _ListArray.concat(self._current(), name)

    def size(self, name: str | None = None) -> Tensor:
        with self._counted(1):
            return _ListArray.size(self._current(), name)

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        """Writes the first elements; the array keeps any others."""
        value = self._accept(value, rows=True)
        with self._counted(9):
            if self._size is not None and value.dims and value.dims[0] == self._size:
                return super().unstack(value, name)
            with op_scope(name, "TensorArrayUnstack", [self.flow, value]):
                return self._current().scatter(raw.Range(0, raw.Shape(value)[0], 1), value)


def _graph_array_class() -> type[_ListArray]:
    return _V1Array if not executing_eagerly() and builds_v1_flow() else _ListArray


class _EagerArray(TensorArray):
    def _start(self, size: int | Tensor | None, flow: Tensor | None, name: str | None) -> None:
        self._items: list[Any] = [None] * int(cast(int, size))  # an eager tensor is as good as an int
        self._cleared: set[int] = set()

    @property
    def flow(self) -> Tensor:
        items = raw.TensorListReserve(dims_tensor(self._dims), len(self._items), element_dtype=self._dtype)
        for index, item in enumerate(self._items):
            items = items if item is None else raw.TensorListSetItem(items, index, item)
        return items

    def identity(self) -> TensorArray:
        return self

    def _position(self, index: int | Tensor, verb: str) -> int:
        if (position := int(index)) < 0:
            raise errors.OutOfRangeError(None, None, f"{verb} negative indices (index {position}) is not allowed.")
        return position

    def _or_zeros(self, position: int) -> Tensor:
        if self._items[position] is None:
            if not is_full(self._dims):
                raise ValueError(f"Element {position} of the TensorArray was never written, and its shape is unknown.")
            self._items[position] = raw.Fill(dims_tensor(self._dims), convert(self._blank(), self._dtype))
        return self._items[position]

    def _blank(self) -> bytes | np.generic:
        return b"" if self._dtype is dtypes.string else self._dtype.numpy.type(0)

    def read(self, index: int | Tensor, name: str | None = None) -> Tensor:
        position = self._position(index, "Reading from")
        if position >= len(self._items):
            message = f"Tried to read from index {position} but array size is: {len(self._items)}"
            raise errors.OutOfRangeError(None, None, message)
        if position in self._cleared:
            message = f"Could not read index {position} twice because it was cleared after a previous read "
            raise errors.InvalidArgumentError(None, None, f"{message}(perhaps try setting clear_after_read = false?)")
        item = self._or_zeros(position)
        if self._clear_after_read:
            self._items[position] = None
            self._cleared.add(position)
        return item

    def write(self, index: int | Tensor, value: TensorLike, name: str | None = None) -> TensorArray:
        position = self._position(index, "Writing to")
        if position >= len(self._items):
            if not self._dynamic_size:
                message = (
                    f"Tried to write to index {position} but array is not resizeable and size is: {len(self._items)}"
                )
                raise errors.OutOfRangeError(None, None, message)
            self._items += [None] * (position + 1 - len(self._items))
        self._items[position] = self._accept(value)
        self._cleared.discard(position)
        return self

    def stack(self, name: str | None = None) -> Tensor:
        return self.gather(range(len(self._items)))

    def gather(self, indices: Sequence[int] | EagerTensor, name: str | None = None) -> Tensor:
        if len(indices):
            return raw.Pack([self._or_zeros(int(index)) for index in indices])
        return raw.Fill([0, *((is_full(self._dims) and self._dims) or ())], convert(self._blank(), self._dtype))

    def concat(self, name: str | None = None) -> Tensor:
        items = [self._or_zeros(index) for index in range(len(self._items))]
        if any(item.dims == () for item in items):
            raise errors.InvalidArgumentError(
                None, None, "Concat saw a scalar shape at index 0 but requires at least vectors."
            )
        return raw.ConcatV2(items, 0) if len(items) > 1 else items[0]

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        value = self._accept(value, rows=True)
        if len(value) > len(self._items) and not self._dynamic_size:
            raise ValueError(
                f"Cannot unstack {len(value)} tensors into a TensorArray of static size {len(self._items)}"
            )
        self._items, self._cleared = raw.Unpack(value, num=len(value)), set()
        return self

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        for index, row in zip(convert(indices).numpy().tolist(), self._accept(value, rows=True)):
            self.write(index, row)
        return self

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> TensorArray:
        value, sizes = convert(value, hint=self._dtype), convert(lengths).numpy()
        problem = None
        if sizes.ndim != 1:
            problem = f"Expected lengths to be a vector, received shape: {list(sizes.shape)}"
        elif value.dims == ():
            problem = "Expected value to be at least a vector, but received shape: []"
        elif sizes.sum() != len(value):
            problem = "Expected sum of lengths to be equal to values.shape[0], but sum of lengths is "
            problem += f"{sizes.sum()} and value's shape is: {value.shape.as_list()}"
        elif not self._dynamic_size and len(sizes) != len(self._items):
            problem = f"TensorArray's size is not equal to the size of lengths ({len(self._items)} vs. {len(sizes)}), "
            problem += "and the TensorArray is not marked as dynamically resizeable."
        if problem:
            raise errors.InvalidArgumentError(None, None, problem)
        self._items, self._cleared = raw.SplitV(value, sizes.astype("int64"), 0, num_split=len(sizes)), set()
        return self

    def size(self, name: str | None = None) -> Tensor:
        return convert(len(self._items))


@type_spec.register("tf.TensorArraySpec")
class TensorArraySpec(type_spec.TypeSpec):
    """The type of a `TensorArray`: its dtype, its elements' shape and whether it grows, but not its size."""

    def __init__(
        self,
        element_shape: ShapeLike | None = None,
        dtype: DTypeLike = dtypes.float32,
        dynamic_size: bool = False,
        infer_shape: bool = True,
    ) -> None:
        self._element_shape, self._dtype = TensorShape(element_shape), dtypes.as_dtype(dtype)
        self._dynamic_size, self._infer_shape = dynamic_size, infer_shape
        self._size: int | None = None  # known to hold still in a loop, but no part of the type
        self._source: TensorArray | None = None  # the array that a branch or a loop carries on

    @staticmethod
    def from_value(value: TensorArray) -> TensorArraySpec:
        """The type of the given array."""
        if not isinstance(value, TensorArray):
            raise TypeError(f"Expected value to be a TensorArray, but got: `{type(value)}`")
        spec = TensorArraySpec(value.element_shape, value.dtype, value.dynamic_size, value._infer_shape)
        spec._size = getattr(value, "_size", None)
        return spec

    @property
    def value_type(self) -> type[TensorArray]:
        return TensorArray

    def _serialize(self) -> tuple[TensorShape, DType, bool, bool]:
        return self._element_shape, self._dtype, self._dynamic_size, self._infer_shape

    @property
    def _component_specs(self) -> list[TensorSpec]:
        return [TensorSpec([], dtypes.variant)]

    def _to_components(self, value: TensorArray) -> list[Tensor]:
        return [value.flow]

    def _from_components(self, tensor_list: Sequence[Tensor]) -> TensorArray:
        array = TensorArray(
            self._dtype,
            dynamic_size=self._dynamic_size,
            flow=tensor_list[0],
            infer_shape=self._infer_shape,
            element_shape=self._element_shape,
        )
        array._size = self._size  # type: ignore[attr-defined]
        if self._source is not None:
            self._source._learn(array._dims)
            array._learnt = self._source._learnt
            if isinstance(array, _V1Array) and isinstance(self._source, _V1Array):
                array._handle = self._source._handle
        return array


def continuing_spec(arrays: Sequence[TensorArray]) -> TensorArraySpec:
    """The type of what a loop or a branch makes of `arrays`. If they are one array, any write tells its shape."""
    first, *others = arrays
    spec = first._type_spec
    if any(other._learnt is not first._learnt for other in others):
        return spec.most_specific_common_supertype([each._type_spec for each in others]) or spec
    if any(other._type_spec._size != spec._size for other in others):
        spec._size = None
    spec._source = first
    return spec


def build_ta_with_new_flow(old_ta: TensorArray, flow: Tensor) -> TensorArray:
    return continuing_spec([old_ta])._from_components([flow])
