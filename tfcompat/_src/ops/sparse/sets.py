"""`tf.sets` and `tf.edit_distance`: each row of a tensor's last axis is one set or sequence."""

from typing import Any

from tfcompat._src.composites.sparse_tensor import (
    SparseTensor,
    as_sparse,
    convert_to_tensor_or_sparse_tensor,
    is_sparse,
)
from tfcompat._src.graph import raw
from tfcompat._src.types import dtypes

_ELEMENT_TYPES = ("int8", "int16", "int32", "int64", "uint8", "uint16", "string")


def _as_sets(value: Any, name: str) -> Any:
    value = convert_to_tensor_or_sparse_tensor(value, name=name)
    if value.dtype.base_dtype not in map(dtypes.as_dtype, _ELEMENT_TYPES):
        raise TypeError(f"'{name}' has invalid dtype `{value.dtype}`, not in supported dtypes: {_ELEMENT_TYPES}.")
    return value


def size(a: Any, validate_indices: bool = True) -> Any:
    """The number of distinct elements in each set."""
    a = _as_sets(a, "a")
    if not is_sparse(a):
        raise TypeError(f"Expected `SparseTensor`, got {a}.")
    return raw.SetSize(*a.parts, validate_indices=validate_indices)


def _operate(a: Any, b: Any, operation: str, validate_indices: bool) -> SparseTensor:
    a, b = _as_sets(a, "a"), _as_sets(b, "b")
    if a.dtype.base_dtype is not b.dtype.base_dtype:
        raise TypeError(f"Types don't match, {a.dtype} vs {b.dtype}.")
    options = {"set_operation": operation, "validate_indices": validate_indices}
    if is_sparse(a) and is_sparse(b):
        return SparseTensor(*raw.SparseToSparseSetOperation(*a.parts, *b.parts, **options))
    if is_sparse(a):
        return _operate(b, a, {"a-b": "b-a", "b-a": "a-b"}.get(operation, operation), validate_indices)
    if is_sparse(b):
        return SparseTensor(*raw.DenseToSparseSetOperation(a, *b.parts, **options))
    return SparseTensor(*raw.DenseToDenseSetOperation(a, b, **options))


def intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    return _operate(a, b, "intersection", validate_indices)


def difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    return _operate(a, b, "a-b" if aminusb else "b-a", validate_indices)


def union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    return _operate(a, b, "union", validate_indices)


def edit_distance(hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance") -> Any:
    """The Levenshtein distance between sequences, by default over the length of `truth`."""
    for argument, value in (("Hypothesis", hypothesis), ("Truth", truth)):
        if not is_sparse(value):
            raise TypeError(f"{argument} must be a SparseTensor.")
    return raw.EditDistance(*as_sparse(hypothesis).parts, *as_sparse(truth).parts, normalize=normalize, name=name)
