"""`tf.sets` and `tf.edit_distance`: each row of a tensor's last axis is one set or sequence."""

from typing import Any

from tfcompat._src.composites.sparse_tensor import (
    SparseTensor,
    as_sparse,
    convert_to_tensor_or_sparse_tensor,
    is_sparse,
)
from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.sparse.layout import SparseLike
from tfcompat._src.types import dtypes

_ELEMENT_TYPES = ("int8", "int16", "int32", "int64", "uint8", "uint16", "string")


def _as_sets(value: TensorLike | SparseLike, name: str) -> Tensor | SparseTensor:
    value = convert_to_tensor_or_sparse_tensor(value, name=name)
    if value.dtype.base_dtype not in map(dtypes.as_dtype, _ELEMENT_TYPES):
        raise TypeError(f"'{name}' has invalid dtype `{value.dtype}`, not in supported dtypes: {_ELEMENT_TYPES}.")
    return value


def size(a: SparseLike, validate_indices: bool = True) -> Tensor:
    """The number of distinct elements in each set."""
    sets = _as_sets(a, "a")
    if not is_sparse(sets):
        raise TypeError(f"Expected `SparseTensor`, got {sets}.")
    return raw.SetSize(*sets.parts, validate_indices=validate_indices)


def _operate(
    a: TensorLike | SparseLike, b: TensorLike | SparseLike, operation: str, validate_indices: bool
) -> SparseTensor:
    a, b = _as_sets(a, "a"), _as_sets(b, "b")
    if a.dtype.base_dtype is not b.dtype.base_dtype:
        raise TypeError(f"Types don't match, {a.dtype} vs {b.dtype}.")
    options: dict[str, Any] = {"set_operation": operation, "validate_indices": validate_indices}
    if is_sparse(a) and is_sparse(b):
        return SparseTensor(*raw.SparseToSparseSetOperation(*a.parts, *b.parts, **options))
    if is_sparse(a):
        return _operate(b, a, {"a-b": "b-a", "b-a": "a-b"}.get(operation, operation), validate_indices)
    if is_sparse(b):
        return SparseTensor(*raw.DenseToSparseSetOperation(a, *b.parts, **options))
    return SparseTensor(*raw.DenseToDenseSetOperation(a, b, **options))


def intersection(a: TensorLike | SparseLike, b: TensorLike | SparseLike, validate_indices: bool = True) -> SparseTensor:
    """The elements that are in both sets.

    Each row of the last axis is a set of integers or strings, dense or sparse. The result is sparse, with each set
    sorted.
    """
    return _operate(a, b, "intersection", validate_indices)


def difference(
    a: TensorLike | SparseLike, b: TensorLike | SparseLike, aminusb: bool = True, validate_indices: bool = True
) -> SparseTensor:
    """The elements of `a` that are not in `b`, or with `aminusb=False` the other way round.

    Each row of the last axis is a set of integers or strings, dense or sparse. The result is sparse, with each set
    sorted.
    """
    return _operate(a, b, "a-b" if aminusb else "b-a", validate_indices)


def union(a: TensorLike | SparseLike, b: TensorLike | SparseLike, validate_indices: bool = True) -> SparseTensor:
    """The elements that are in either set.

    Each row of the last axis is a set of integers or strings, dense or sparse. The result is sparse, with each set
    sorted.
    """
    return _operate(a, b, "union", validate_indices)


def edit_distance(
    hypothesis: SparseLike, truth: SparseLike, normalize: bool = True, name: str | None = "edit_distance"
) -> Tensor:
    """The Levenshtein distance between sequences, by default over the length of `truth`."""
    for argument, value in (("Hypothesis", hypothesis), ("Truth", truth)):
        if not is_sparse(value):
            raise TypeError(f"{argument} must be a SparseTensor.")
    return raw.EditDistance(*as_sparse(hypothesis).parts, *as_sparse(truth).parts, normalize=normalize, name=name)
