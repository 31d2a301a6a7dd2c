"""`tf.distribute.experimental.partitioners`: into how many shards to cut a variable."""

from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables import partitioned


def _require_positive(**arguments: int | None) -> None:
    for name, value in arguments.items():
        if value is not None and value < 1:
            raise ValueError(f"Argument `{name}` must be positive. Received: {value}")


class Partitioner:
    """Base of the rules that give, for a shape and a dtype, the number of shards along each axis."""

    def __call__(self, shape: TensorShape, dtype: DType, axis: int = 0) -> list[int]:
        raise NotImplementedError


class FixedShardsPartitioner(Partitioner):
    """`num_shards` shards, or single slices if the axis is shorter."""

    def __init__(self, num_shards: int) -> None:
        self._num_shards = num_shards

    def __call__(self, shape: TensorShape, dtype: DType, axis: int = 0) -> list[int]:
        return list(partitioned.fixed_size_partitioner(self._num_shards, axis)(shape, dtype))


class MinSizePartitioner(Partitioner):
    """Shards of about `min_shard_bytes` or more, and at most `max_shards` of them."""

    def __init__(self, min_shard_bytes: int = 256 << 10, max_shards: int = 1, bytes_per_string: int = 16) -> None:
        _require_positive(min_shard_bytes=min_shard_bytes, max_shards=max_shards, bytes_per_string=bytes_per_string)
        self._limits = min_shard_bytes, max_shards, bytes_per_string

    def __call__(self, shape: TensorShape, dtype: DType, axis: int = 0) -> list[int]:
        least, most, string = self._limits
        return list(partitioned.min_max_variable_partitioner(most, axis, least, string)(shape, dtype))


class MaxSizePartitioner(Partitioner):
    """As few shards as keep each under `max_shard_bytes`, but at most `max_shards`."""

    def __init__(self, max_shard_bytes: int, max_shards: int | None = None, bytes_per_string: int = 16) -> None:
        _require_positive(max_shard_bytes=max_shard_bytes, max_shards=max_shards, bytes_per_string=bytes_per_string)
        self._limits = max_shard_bytes, max_shards, bytes_per_string

    def __call__(self, shape: TensorShape, dtype: DType, axis: int = 0) -> list[int]:
        size, most, string = self._limits
        return list(partitioned.variable_axis_size_partitioner(size, axis, string, most)(shape, dtype))
