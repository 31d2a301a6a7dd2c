"""XLA's own ops, which TensorFlow offers beside its usual ones."""

from typing import Any

from tfcompat._src.graph import raw


def dynamic_update_slice(input: Any, update: Any, indices: Any, name: str | None = None) -> Any:
    """`input` with `update` written at the corner `indices`, which is moved so that the update fits."""
    return raw.XlaDynamicUpdateSlice(input, update, indices, name=name)
