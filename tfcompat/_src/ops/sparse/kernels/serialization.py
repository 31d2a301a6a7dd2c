"""Packs a sparse tensor into three strings or variants, and unpacks and stacks such triples."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from tfcompat._src.formats import packed_tensors
from tfcompat._src.graph import context
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, merge_dim, shape_value, with_rank, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.ordering import stable_order
from tfcompat._src.ops.shared.sparse_tools import count_and_rank, objects, require_inside, sparse_dims, triple
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims, Opaque
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType


class Packed(Opaque):
    """An element of a variant tensor that holds arrays."""

    __slots__ = ("arrays", "dtype")

    def __init__(self, dtype: DType, *arrays: Array) -> None:
        self.dtype, self.arrays = dtype, arrays


def _pack(array: Array, dtype: DType, out_type: DType) -> Packed | bytes:
    return Packed(dtype, array) if out_type is dtypes.variant else packed_tensors.encode(array, dtype)


def _unpack_all(items: Array) -> list[tuple[Array, DType]]:
    from google.protobuf.message import DecodeError

    decode = packed_tensors.Decoder().decode
    try:
        return [(item.arrays[0], item.dtype) if isinstance(item, Packed) else decode(item) for item in items.tolist()]
    except (DecodeError, TypeError, ValueError):
        raise invalid("Could not parse serialized proto of a sparse tensor") from None


def _packed_shape(*parts: Tensor) -> Dims:
    count_and_rank(*parts)
    return (3,)


_PACKS: dict[str, Any] = {
    "inputs": triple("sparse_"),
    "outputs": "serialized_sparse: out_type",
    "attrs": "out_type: string|variant = string",
    "host": True,
    "exact": True,
}


@op(shape=_packed_shape, **_PACKS)
def SerializeSparse(*parts: Array, T: DType, out_type: DType) -> Array:
    return objects([_pack(part, own, out_type) for part, own in zip(parts, (dtypes.int64, T, dtypes.int64))])


@op(shape=lambda *parts: ((shape_value(parts[2]) or (None,))[0], *(_packed_shape(*parts) or ())), **_PACKS)
def SerializeManySparse(indices: Array, values: Array, shape: Array, *, T: DType, out_type: DType) -> Array:
    if len(shape) < 2:
        raise invalid(f"Rank of input SparseTensor should be > 1, but saw rank: {len(shape)}")
    require_inside(np, indices, shape)
    order = stable_order(indices[:, 0])
    indices, values = indices.take(order, 0), values.take(order)
    rows = list(
        itertools.starmap(slice, itertools.pairwise(indices[:, 0].searchsorted(np.arange(shape[0] + 1)).tolist()))
    )
    packed = np.empty((len(rows), 3), object)
    for column, (part, dtype) in enumerate(((indices[:, 1:].copy(), dtypes.int64), (values, T))):
        packed[:, column] = objects([_pack(part[row], dtype, out_type) for row in rows])
    packed[:, 2].fill(_pack(shape[1:], dtypes.int64, out_type))
    return packed


def _unpacked_shapes(packed: Tensor) -> list[Dims]:
    if dims := with_rank_at_least(packed.dims, 1):
        merge_dim(dims[-1], 3, f"Serialized sparse should have 3 as the last dimension {bracketed(packed.dims)}")
    return sparse_dims(None)


def _checked(number: int, parts: Sequence[tuple[Array, DType]], dtype: DType) -> tuple[Array, Array, Array]:
    (indices, index_type), (values, value_type), (shape, _) = parts
    if (
        index_type is not dtypes.int64
        or values.ndim != 1
        or shape.ndim != 1
        or indices.shape != (len(values), len(shape))
    ):
        raise invalid(f"The indices, values and shape of SparseTensor[{number}] do not fit together.")
    if value_type is not dtype:
        found = f"SparseTensor[{number}].values.dtype() == {value_type.name}"
        raise invalid(f"Requested SparseTensor of type {dtype.name} but {found}")
    return indices, values, shape


def _deserialize(packed: Array, *, dtype: DType) -> tuple[Array, ...]:
    if not packed.size:
        raise invalid(f"Serialized sparse should have at least 1 serialized tensor, not {bracketed(packed.shape)}")
    triples = zip(*map(_unpack_all, packed.reshape(-1, 3).T))
    indices, values, shapes = zip(*(_checked(number, parts, dtype) for number, parts in enumerate(triples)))
    for number, shape in enumerate(shapes):
        if len(shape) != len(shapes[0]):
            raise invalid(
                f"Inconsistent shape across SparseTensors: rank prior to SparseTensor[{number}] was: {len(shapes[0])} "
                f"but rank of SparseTensor[{number}] is: {len(shape)}"
            )
    batch = packed.shape[:-1]
    places = np.indices(batch, np.int64).reshape(len(batch), len(values)).repeat(list(map(len, values)), axis=1)
    shape = np.concatenate([np.array(batch, np.int64), np.array(shapes).max(axis=0)])
    return np.concatenate([places.T, np.concatenate(indices)], axis=1), np.concatenate(values), shape


def _unpacked_batch_shapes(packed: Tensor) -> list[Dims]:
    if packed.dims is not None and len(packed.dims) != 2:
        raise ShapeError(f"Shape must be rank 2 but is rank {len(packed.dims)}")
    return _unpacked_shapes(packed)


_UNPACKS: dict[str, Any] = {"outputs": triple("sparse_", "dtype"), "host": True, "exact": True}
op(
    name="DeserializeSparse",
    inputs="serialized_sparse: Tserialized",
    attrs="Tserialized: string|variant = string",
    shape=_unpacked_shapes,
    **_UNPACKS,
)(_deserialize)
op(name="DeserializeManySparse", inputs="serialized_sparse: string", shape=_unpacked_batch_shapes, **_UNPACKS)(
    _deserialize
)


class _HeldTensors:
    """Sparse tensors on their way through a queue, which carries only their numbers."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._packed: dict[int, Array] = {}

    @staticmethod
    def of_session() -> "_HeldTensors":
        """All of a session's maps are one, since no two tensors get the same number."""
        return cast(_HeldTensors, context.state.store.named("", "sparse tensors map", _HeldTensors))

    def add(self, packed: Array) -> int:
        self._packed[number := next(self._numbers)] = packed
        return number

    def take(self, number: int) -> Array:
        if (packed := self._packed.pop(number, None)) is None:
            raise invalid(f"Unable to find SparseTensor: {number} in map")
        return packed


def _handle_shape(*parts: Tensor) -> Dims:
    count_and_rank(*parts)
    return ()


_map_op = functools.partial(
    op, attrs="container: string = ''; shared_name: string = ''", host=True, exact=True, stateful=True
)


@_map_op(inputs=triple("sparse_"), outputs="sparse_handle: int64", shape=_handle_shape)
def AddSparseToTensorsMap(*parts: Array, T: DType) -> Array:
    return np.array(_HeldTensors.of_session().add(SerializeSparse.kernel(*parts, T=T, out_type=dtypes.variant)))


@_map_op(
    inputs=triple("sparse_"), outputs="sparse_handles: int64", shape=lambda *parts: _handle_shape(*parts) or (None,)
)
def AddManySparseToTensorsMap(*parts: Array, T: DType) -> Array:
    rows = SerializeManySparse.kernel(*parts, T=T, out_type=dtypes.variant)
    return np.array(list(map(_HeldTensors.of_session().add, rows)), np.int64)


def _taken_shapes(handles: Tensor) -> list[Dims]:
    with_rank(handles.dims, 1, "sparse_handles should be a vector")
    return sparse_dims(None)


@_map_op(inputs="sparse_handles: int64", outputs=triple("sparse_", "dtype"), shape=_taken_shapes)
def TakeManySparseFromTensorsMap(handles: Array, *, dtype: DType) -> tuple[Array, ...]:
    taken = [part for number in handles.tolist() for part in _HeldTensors.of_session().take(number)]
    return _deserialize(objects(taken, (len(handles), 3)), dtype=dtype)


TakeManySparseFromTensorsMap.no_gradient()
