"""New tensors with updates placed at index vectors."""

from typing import Any

from tfcompat._src.graph import raw


def scatter_nd(indices: Any, updates: Any, shape: Any, bad_indices_policy: str = "", name: str | None = None) -> Any:
    """Zeros of `shape` with `updates` added at `indices`."""
    return raw.ScatterNd(indices, updates, shape, bad_indices_policy=bad_indices_policy, name=name)


def tensor_scatter_nd_update(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Any:
    """A copy of `tensor` with `updates` at `indices`. Of repeated indices, the last counts."""
    return raw.TensorScatterUpdate(tensor, indices, updates, name=name)


def tensor_scatter_nd_add(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Any:
    """A copy of `tensor` with `updates` added at the index vectors in `indices`. Repeated indices all count.

    An index out of range raises, unless `bad_indices_policy` is "IGNORE".
    """
    return raw.TensorScatterAdd(tensor, indices, updates, bad_indices_policy=bad_indices_policy, name=name)


def tensor_scatter_nd_sub(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Any:
    """A copy of `tensor` with `updates` subtracted at the index vectors in `indices`. Repeated indices all count.

    An index out of range raises, unless `bad_indices_policy` is "IGNORE".
    """
    return raw.TensorScatterSub(tensor, indices, updates, bad_indices_policy=bad_indices_policy, name=name)


def tensor_scatter_nd_min(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Any:
    """A copy of `tensor` that holds, at each index vector in `indices`, the least of its value and its `updates`.

    An index out of range raises, unless `bad_indices_policy` is "IGNORE".
    """
    return raw.TensorScatterMin(tensor, indices, updates, bad_indices_policy=bad_indices_policy, name=name)


def tensor_scatter_nd_max(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Any:
    """A copy of `tensor` that holds, at each index vector in `indices`, the largest of its value and its `updates`.

    An index out of range raises, unless `bad_indices_policy` is "IGNORE".
    """
    return raw.TensorScatterMax(tensor, indices, updates, bad_indices_policy=bad_indices_policy, name=name)
