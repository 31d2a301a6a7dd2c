"""RaggedTensorValue: a ragged tensor as NumPy arrays, which is what a Session fetches and feeds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph.overloads import OwnOperators
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    from tfcompat._src.ops.ragged.ragged_tensor import Methods

ragged_methods: Slot[Callable[[], Methods]] = Slot("ragged_methods")


class Ragged(OwnOperators):
    """Base of both kinds of ragged value. The first one made, or unpickled, brings in the overloads."""

    def __init__(self) -> None:
        ragged_methods.call()

    def __setstate__(self, state: dict[str, object]) -> None:
        Ragged.__init__(self)
        vars(self).update(state)


class RaggedTensorValue(Ragged):
    """A ragged tensor as NumPy arrays: `values`, which may be ragged too, cut at `row_splits`.

    `Session.run` returns one for a RaggedTensor, and takes one as its feed.
    """

    def __init__(self, values: np.ndarray | RaggedTensorValue, row_splits: np.ndarray) -> None:
        if not (
            isinstance(row_splits, np.ndarray) and row_splits.dtype in (np.int32, np.int64) and row_splits.ndim == 1
        ):
            raise TypeError("row_splits must be a 1D int32 or int64 numpy array")
        if not isinstance(values, (np.ndarray, np.generic, RaggedTensorValue)):
            raise TypeError("values must be a numpy array or a RaggedTensorValue")
        super().__init__()
        self.values: Any = values
        self.row_splits = row_splits

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def flat_values(self) -> np.ndarray:
        return getattr(self.values, "flat_values", self.values)

    @property
    def nested_row_splits(self) -> tuple[np.ndarray, ...]:
        return self.row_splits, *getattr(self.values, "nested_row_splits", ())

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)

    @property
    def shape(self) -> tuple[int | None, ...]:
        return len(self.row_splits) - 1, None, *self.values.shape[1:]

    def to_list(self) -> list[Any]:
        items = self.values.to_list() if isinstance(self.values, RaggedTensorValue) else self.values.tolist()
        return [items[start:end] for start, end in zip(self.row_splits, self.row_splits[1:])]

    def as_text(self) -> str:
        """Nested lists, with each float as short as its own precision allows."""
        flat = self.flat_values
        shortest = flat.astype(str).astype(np.float64) if flat.dtype.kind == "f" else flat
        return str(value_of(shortest, self.nested_row_splits).to_list())

    def __str__(self) -> str:
        return f"<tf.RaggedTensorValue {self.to_list()}>"

    def __repr__(self) -> str:
        return f"tf.RaggedTensorValue(values={self.values!r}, row_splits={self.row_splits!r})"


def value_of(flat_values: np.ndarray | RaggedTensorValue, nested_row_splits: Sequence[np.ndarray]) -> Any:
    for splits in reversed(nested_row_splits):
        flat_values = RaggedTensorValue(flat_values, splits)
    return flat_values
