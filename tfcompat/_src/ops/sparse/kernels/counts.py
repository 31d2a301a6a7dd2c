"""Counts of each row's integers as a sparse tensor, which the first Keras preprocessing layers stored."""

import functools

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.ops.shared.sparse_tools import require_inside, sparse_dims
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid

Sparse = tuple[Array, Array, Array]

_counting_op = functools.partial(
    op,
    outputs="output_indices: int64, output_values: output_type, output_dense_shape: int64",
    attrs="T: index; minlength: int = -1; maxlength: int = -1; binary_output: bool; "
    "output_type: int32|int64|float32|float64",
    shape=lambda *_: sparse_dims(None),
    host=True,
)


def _counted(
    rows: Array | None, batch: int, values: Array, weights: Array, minlength: int, maxlength: int, binary_output: bool
) -> Sparse:
    """`rows` has the row of each value, and is None for a vector."""
    if weights.size and weights.shape != values.shape:
        raise invalid(f"Weights and values must have the same shape, not {weights.shape} and {values.shape}")
    if (values < 0).any():
        raise invalid("Input values must all be non-negative")
    values = values.reshape(-1)
    kept = values < maxlength if maxlength >= 0 else np.full(len(values), True)
    places = np.stack([values] if rows is None else [rows, values], axis=1)[kept]
    indices, groups = np.unique(places, axis=0, return_inverse=True)
    totals = np.zeros(len(indices), weights.dtype)
    np.add.at(totals, groups.reshape(-1), weights.reshape(-1)[kept] if weights.size else 1)
    width = maxlength if maxlength >= 0 else max(int(values.max(initial=0)) + 1, minlength)
    return (
        indices,
        np.ones_like(totals) if binary_output else totals,
        np.array([width] if rows is None else [batch, width]),
    )


@_counting_op(inputs="values: T, weights: output_type")
def DenseCountSparseOutput(
    values: Array, weights: Array, *, minlength: int, maxlength: int, binary_output: bool
) -> Sparse:
    if values.ndim not in (1, 2):
        raise invalid(f"Input must be a 1 or 2-dimensional tensor. Got: {list(values.shape)}")
    rows = np.repeat(np.arange(len(values)), values.shape[1]) if values.ndim == 2 else None
    return _counted(rows, len(values), values, weights, minlength, maxlength, binary_output)


@_counting_op(inputs="indices: int64, values: T, dense_shape: int64, weights: output_type")
def SparseCountSparseOutput(
    indices: Array, values: Array, shape: Array, weights: Array, *, minlength: int, maxlength: int, binary_output: bool
) -> Sparse:
    if values.ndim != 1 or shape.ndim != 1 or not len(shape) or indices.shape != (len(values), len(shape)):
        raise invalid("The indices, values and shape of the sparse tensor do not fit together.")
    require_inside(np, indices, shape)
    rows = indices[:, 0] if len(shape) > 1 else None
    return _counted(rows, shape[0], values, weights, minlength, maxlength, binary_output)


@_counting_op(inputs="splits: int64, values: T, weights: output_type")
def RaggedCountSparseOutput(
    splits: Array, values: Array, weights: Array, *, minlength: int, maxlength: int, binary_output: bool
) -> Sparse:
    if splits.ndim != 1 or len(splits) < 2 or splits[0] or splits[-1] != values.size or (np.diff(splits) < 0).any():
        raise invalid("Splits must rise from 0 to the number of values, in at least 2 elements")
    rows = np.repeat(np.arange(len(splits) - 1), np.diff(splits))
    return _counted(rows, len(splits) - 1, values, weights, minlength, maxlength, binary_output)
