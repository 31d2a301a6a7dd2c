"""Applying dense functions to the values of ragged tensors, with broadcasting."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.ops.ragged.factories import as_rows
from tfcompat._src.ops.ragged.indexing import splits_dtype, take_rows
from tfcompat._src.ops.ragged.ragged_tensor import (
    RaggedLike,
    RaggedOrDense,
    RaggedTensor,
    as_dense_or_ragged,
    is_ragged,
    nested_in,
    rank_of,
    row_count,
)
from tfcompat._src.ops.ragged.row_partition import RowPartition, checked, count_up
from tfcompat._src.ops.ragged.shaping import expand_dims
from tfcompat._src.types import errors, nest, switches
from tfcompat._src.types.dtypes import DType
from tfcompat._src.util.narrowing import not_none

_MISMATCH = "Unable to broadcast: dimension size mismatch"


def _agreed(partitions: Sequence[RowPartition], message: str) -> RowPartition:
    first = partitions[0]
    others = [each.row_splits() for each in partitions[1:] if each.row_splits() is not first.row_splits()]
    same = [(raw.Equal(first.row_splits(), other, incompatible_shape_error=False), message) for other in others]
    return RowPartition(checked(first.row_splits(), same), first.uniform_row_length()) if same else first


def map_flat_values(op: Callable[..., Any], *args: object, **kwargs: object) -> RaggedOrDense:
    """Calls `op` with each ragged argument replaced by its flat values, and cuts the result into the same rows."""
    found: list[RaggedTensor] = []

    def flat(leaf: object) -> object:
        if not is_ragged(leaf):
            return leaf
        found.append(cast("RaggedTensor", as_dense_or_ragged(leaf)))
        return found[-1].flat_values

    flat_args, flat_kwargs = nest.map_structure(flat, (args, kwargs))
    if not found:
        return op(*args, **kwargs)
    if len({x.ragged_rank for x in found}) > 1:
        raise ValueError("All ragged inputs must have the same ragged_rank.")
    splits_dtype(*found)
    partitions = [
        _agreed(level, "Inputs must have identical ragged splits") for level in zip(*(x.partitions for x in found))
    ]
    result = as_dense_or_ragged(op(*flat_args, **flat_kwargs))
    if not result.shape[:1].is_compatible_with(found[0].flat_values.shape[:1]):
        raise ValueError(
            "tf.ragged.map_flat_values requires that the output of `op` have the same outer-dimension size"
        )
    return nested_in(result, partitions)


def _stretched_rows(x: RaggedTensor, target: RowPartition) -> RaggedOrDense:
    """The values of `x`, whose uniform rows have either one value or as many as those of `target`."""
    length = x.uniform_row_length
    assert length is not None
    if x.partition.static_uniform_row_length == 1:
        return take_rows(x.values, target.value_rowids())
    length = checked(length, [(raw.Equal(length, 1) | raw.Equal(target.row_lengths(), length), _MISMATCH)])
    return take_rows(x.values, target.value_rowids() * length + target.offsets_in_rows() % raw.Maximum(length, 1))


def _by_rows(function: Callable[..., Any], operands: list[RaggedOrDense], dtype: DType) -> RaggedOrDense:
    """The operands of full rank have the same number of rows; the others broadcast against each row."""
    rank = max(rank_of(x) for x in operands)
    if not any(isinstance(x, RaggedTensor) for x in operands):
        return function(*operands)
    count = next(row_count(x, dtype) for x in operands if rank_of(x) == rank)

    def as_rows_if_needed(x: RaggedOrDense) -> RaggedOrDense:
        if rank_of(x) == rank - 1:
            x = take_rows(expand_dims(x, 0), raw.Fill([count], 0))
        return as_rows(x, dtype) if rank_of(x) == rank else x

    operands = [*map(as_rows_if_needed, operands)]
    full = [x.partition for x in operands if rank_of(x) == rank]
    if ragged := [each for each in full if not each.is_uniform()]:
        target = _agreed(ragged, _MISMATCH)
    else:
        length = not_none(full[0].uniform_row_length())
        for each in full[1:]:
            length = raw.SelectV2(raw.Equal(length, 1), not_none(each.uniform_row_length()), length)
        target = RowPartition.from_uniform_row_length(length, None, count, False)

    def values(x: RaggedOrDense) -> RaggedOrDense:
        if not isinstance(x, RaggedTensor) or rank_of(x) < rank:
            return x
        return _stretched_rows(x, target) if x.partition.is_uniform() else x.values

    inner = [*map(values, operands)]
    return nested_in(_by_rows(function, inner, dtype), [target])


def broadcast_apply(function: Callable[..., Any], *operands: RaggedLike) -> RaggedOrDense:
    """`function` of dense and ragged operands that are broadcast against each other."""
    hint = [as_dense_or_ragged(x).dtype for x in operands if is_ragged(x)][-1]
    tensors = [as_dense_or_ragged(x, None, hint) for x in operands]
    ragged = [x for x in tensors if isinstance(x, RaggedTensor)]
    if len(ragged) == 1 and all(x is ragged[0] or x.dims == () for x in tensors):
        return ragged[0].with_flat_values(function(*(getattr(x, "flat_values", x) for x in tensors)))
    if any(x.dims is None for x in tensors):
        raise ValueError("Unable to broadcast: the rank of every operand must be known")
    dtype, rank = splits_dtype(*tensors), max(rank_of(x) for x in tensors)
    sizes = {x.dims[0] for x in tensors if x.dims and len(x.dims) == rank}
    if sum(rank_of(x) == rank for x in tensors) > 1 and (len(sizes) > 1 or None in sizes):
        tensors = _with_equal_row_counts(tensors, rank, dtype)
    return _by_rows(function, tensors, dtype)


def _with_equal_row_counts(tensors: list[RaggedOrDense], rank: int, dtype: DType) -> list[RaggedOrDense]:
    count = convert(1, dtype)
    for x in tensors:
        count = raw.SelectV2(raw.Equal(count, 1), row_count(x, dtype), count) if rank_of(x) == rank else count

    def stretched(x: RaggedOrDense) -> RaggedOrDense:
        own = row_count(x, dtype)
        own = checked(own, [(raw.Equal(own, 1) | raw.Equal(own, count), _MISMATCH)])
        return take_rows(x, count_up(count) % raw.Maximum(own, 1))

    return [stretched(x) if rank_of(x) == rank else x for x in tensors]


def compare(x: RaggedTensor, y: RaggedLike | None, equal: bool) -> RaggedOrDense | bool:
    """`==` and `!=`. Shapes that do not broadcast are simply unequal."""
    if y is None or not switches.tensor_equality:
        return (x is y) == equal
    try:
        return broadcast_apply(raw.Equal if equal else raw.NotEqual, x, y)
    except (errors.InvalidArgumentError, ValueError):
        return not equal
