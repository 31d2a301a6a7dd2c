"""Variables that are stored in parts along one axis, and the partitioners that choose the parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, name_scope_v1, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.variables.arguments import Partitioner, Updated

if TYPE_CHECKING:
    from tfcompat._src.variables.base import Variable


def partitions_of(partitioner: Partitioner, shape: TensorShape, dtype: DType) -> list[int]:
    """How many parts the partitioner wants along each axis."""
    if not shape.is_fully_defined():
        raise ValueError(f"Shape of a new partitioned variable must be fully defined, but instead was {shape}.")
    if not shape.rank:
        raise ValueError(f"A partitioned Variable must have rank at least 1, shape: {shape}")
    counts = partitioner(shape=shape, dtype=dtype)
    if not isinstance(counts, Sequence):
        raise ValueError(f"Partitioner must return a sequence, but saw: {counts}")
    if len(counts) != shape.rank:
        raise ValueError(f"Partitioner returned a partition list that does not match the Variable's rank: {counts}")
    if any(count < 1 for count in counts):
        raise ValueError(f"Partitioner returned zero partitions for some axes: {counts}")
    if sum(count > 1 for count in counts) > 1:
        raise ValueError(f"Can only slice a variable along one dimension: shape: {shape}, partitioning: {counts}")
    return [int(count) for count in counts]


def slices(full: list[int], partitions: list[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Each part's offset and shape. The first parts take the remainder."""
    count = max(partitions)
    axis = partitions.index(count)
    size, longer = divmod(full[axis], count)
    for index in range(count):
        offset, shape = [0] * len(full), list(full)
        offset[axis], shape[axis] = index * size + min(index, longer), size + (index < longer)
        yield offset, shape


class PartitionedVariable:
    """A list of variables that ops take as their concatenation."""

    def __init__(
        self,
        name: str,
        shape: TensorShape | Sequence[int],
        dtype: DType,
        variable_list: Sequence[Variable],
        partitions: Sequence[int],
    ) -> None:
        if not isinstance(variable_list, (list, tuple)):
            raise TypeError(f"variable_list is not a list or tuple: {variable_list}")
        if not isinstance(partitions, (list, tuple)):
            raise TypeError(f"partitions is not a list or tuple: {partitions}")
        if any(count < 1 for count in partitions):
            raise ValueError(f"partition values must be positive: {partitions}")
        if not variable_list:
            raise ValueError("variable_list may not be empty")
        for part in variable_list:
            if (info := part._get_save_slice_info()) is None:
                raise ValueError(f"All variables must have a save_slice_info available: {part.name}")
            if len(shape) != len(partitions):
                raise ValueError(f"len(shape) != len(partitions): {shape} vs. {partitions}")
            if TensorShape(info.full_shape) != shape:
                raise ValueError(f"All variables' full shapes must match shape: {shape}; but one is {info.full_shape}")
        self._variable_list = sorted(variable_list, key=lambda part: part._get_save_slice_info().var_offset)
        self.name, self.shape, self.dtype, self._partitions = name, TensorShape(shape), dtype, partitions
        self.dims = self.shape.static

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._variable_list)

    def __len__(self) -> int:
        self._axis()
        return len(self._variable_list)

    def _axis(self) -> int:
        cut = [axis for axis, count in enumerate(self._partitions) if count > 1]
        if len(cut) > 1:
            raise ValueError(f"Only one axis may be partitioned, but the partitions are {self._partitions}.")
        return cut[0] if cut else 0

    def get_shape(self) -> TensorShape:
        return self.shape

    def _get_variable_list(self) -> list[Variable]:
        return self._variable_list

    def _get_partitions(self) -> Sequence[int]:
        return self._partitions

    def _concat(self) -> Tensor:
        whole = self._variable_list[0]
        if len(self._variable_list) > 1:
            with op_scope(f"{self.name}/ConcatPartitions/"):
                whole = raw.ConcatV2(self._variable_list, self._axis(), name="concat")
        with name_scope_v1(None):
            return raw.Identity(whole, name=self.name)

    def as_tensor(self) -> Tensor:
        """The parts' values, concatenated."""
        with control_dependencies(None):
            return self._concat()

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return convert(self.as_tensor(), dtype)

    def _update(
        self,
        method: str,
        value: TensorLike | PartitionedVariable,
        use_locking: bool,
        name: str | None,
        read_value: bool,
    ) -> list[Updated]:
        axis = self._axis()
        if isinstance(value, (list, PartitionedVariable)):
            pieces: Sequence[TensorLike] = list(value)
            if len(pieces) != len(self):
                raise ValueError(f"Expected a value for each of the {len(self)} parts, but got {len(pieces)}.")
        else:
            pieces = raw.SplitV(value, [part.shape.as_list()[axis] for part in self], axis, num_split=len(self))
        return [
            getattr(part, method)(piece, use_locking=use_locking, name=name and f"{name}_{i}", read_value=read_value)
            for i, (part, piece) in enumerate(zip(self, pieces))
        ]

    def assign(
        self,
        value: TensorLike | PartitionedVariable,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> list[Updated]:
        return self._update("assign", value, use_locking, name, read_value)

    def assign_add(
        self,
        value: TensorLike | PartitionedVariable,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> list[Updated]:
        return self._update("assign_add", value, use_locking, name, read_value)

    def assign_sub(
        self,
        value: TensorLike | PartitionedVariable,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> list[Updated]:
        return self._update("assign_sub", value, use_locking, name, read_value)


def _along(axis: int, count: Callable[[list[int], Any], int]) -> Partitioner:
    def partitioner(shape: ShapeLike, dtype: DType | None = None, **unused: object) -> list[int]:
        sizes = TensorShape(shape).as_list()
        if axis >= len(sizes):
            raise ValueError(f"Cannot partition variable along axis {axis} when shape is only {shape}.")
        partitions = [1] * len(sizes)
        partitions[axis] = count(sizes, dtype)
        return partitions

    return partitioner


def _element_bytes(dtype: DType, bytes_per_string_element: int) -> int:
    return bytes_per_string_element if dtype.base_dtype is dtypes.string else dtype.size  # type: ignore[no-any-return]


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """A partitioner that cuts `axis` into `num_shards` parts, or into single slices if it is shorter."""
    return _along(axis, lambda sizes, dtype: min(num_shards, sizes[axis]))


def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: int | None = None
) -> Partitioner:
    """As few parts as keep each under `max_shard_bytes`."""
    if max_shard_bytes < 1 or (max_shards and max_shards < 1):
        raise ValueError(f"max_shard_bytes ({max_shard_bytes}) and max_shards ({max_shards}) must be positive.")

    def count(sizes: list[int], dtype: DType) -> int:
        slice_bytes = math.prod(sizes) / sizes[axis] * _element_bytes(dtype, bytes_per_string_element)
        needed = math.ceil(sizes[axis] / max(1, math.floor(max_shard_bytes / slice_bytes)))
        return min(needed, max_shards or needed)

    return _along(axis, count)


def min_max_variable_partitioner(
    max_partitions: int = 1, axis: int = 0, min_slice_size: int = 256 << 10, bytes_per_string_element: int = 16
) -> Partitioner:
    """Parts of about `min_slice_size` bytes or more, and at most `max_partitions` of them."""

    def count(sizes: list[int], dtype: DType) -> int:
        wanted = math.ceil(math.prod(sizes) * _element_bytes(dtype, bytes_per_string_element) / min_slice_size)
        return max(1, min(sizes[axis], max_partitions, wanted))

    return _along(axis, count)
