"""`tf.ragged_fill_empty_rows` and its gradient."""

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike


def ragged_fill_empty_rows(
    value_rowids: TensorLike, values: TensorLike, nrows: TensorLike, default_value: TensorLike, name: str | None = None
) -> tuple[Tensor, ...]:
    """Puts `default_value` in each of `nrows` rows that `value_rowids` does not name.

    Gives the new row ids (sorted), the new values, which rows were empty, and where each of `values` went.
    The row ids may come in any order; values of one row keep theirs.

    >>> tf.ragged_fill_empty_rows([2, 0], [5, 6], 3, -1).output_values.numpy().tolist()
    [6, -1, 5]
    """
    return raw.RaggedFillEmptyRows(value_rowids, values, nrows, default_value, name=name)


def ragged_fill_empty_rows_grad(
    reverse_index_map: TensorLike, grad_values: TensorLike, name: str | None = None
) -> tuple[Tensor, ...]:
    """Splits a gradient of the filled values: the entries at `reverse_index_map`, and the sum of all others.

    These are the gradients by `values` and by `default_value` of `ragged_fill_empty_rows`.
    """
    return raw.RaggedFillEmptyRowsGrad(reverse_index_map, grad_values, name=name)
