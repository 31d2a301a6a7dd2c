"""Clipping by value and by norm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.math import casting, reductions
from tfcompat._src.types import dtypes, switches


def _values(t: TensorLike, name: str = "t") -> Tensor:
    return convert(t.values if isinstance(t, IndexedSlices) else t, name=name)


def _in_form_of(t: TensorLike, values: Tensor) -> Any:
    return IndexedSlices(values, t.indices, t.dense_shape) if isinstance(t, IndexedSlices) else values


@overloadable
def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Any:
    """Moves each element of `t` into [clip_value_min, clip_value_max]. NaN stays NaN.

    The bounds broadcast to `t`, and may not make it larger. A clipped element passes no gradient to `t`.

    >>> tf.clip_by_value([-2, 1, 5], 0, 3).numpy()
    array([0, 1, 3], dtype=int32)
    """
    with op_scope(name, "clip_by_value", [t, clip_value_min, clip_value_max]) as name:
        values = _values(t)
        clipped = raw.Maximum(raw.Minimum(values, clip_value_max), clip_value_min, name=name)
        if clipped.dims != values.dims:  # the bounds may not make it larger
            values.shape.assert_is_compatible_with(clipped.shape)
        return _in_form_of(t, clipped)


def clip_by_norm(t: TensorLike, clip_norm: TensorLike, axes: TensorLike | None = None, name: str | None = None) -> Any:
    """Scales `t` down so that its Euclidean norm is at most `clip_norm`; a smaller one is left as it is.

    With `axes`, the norm is taken over those axes alone and each slice is scaled on its own. IndexedSlices stay sparse.
    """
    with op_scope(name, "clip_by_norm", [t, clip_norm]) as name:
        values = _values(t)
        squares = reductions.reduce_sum(values * values, axes, keepdims=True)
        is_positive = squares > 0  # the root has no gradient at zero
        with op_count.counted_as(6, op_count.Backward(7, gates=6, parts=2)):
            norm = raw.SelectV2(is_positive, raw.Sqrt(raw.SelectV2(is_positive, squares, 1)), squares)
        with op_count.counted_as(0 if isinstance(clip_norm, TensorOperators) else 2):
            limit = convert(clip_norm, hint=values.dtype)
            limit = limit if switches.tf1_dialect else raw.Maximum(limit, 0)
        scaled = values * limit
        values.shape.assert_is_compatible_with(scaled.shape)
        return _in_form_of(t, raw.Identity(scaled / raw.Maximum(norm, limit), name=name))


def _as_list(t_list: Sequence[TensorLike | None]) -> list[TensorLike | None]:
    if not isinstance(t_list, Sequence) or isinstance(t_list, str):
        raise TypeError(f"`t_list` should be a sequence of tensors. Received {type(t_list)}.")
    return list(t_list)


def global_norm(t_list: Sequence[TensorLike | None], name: str | None = None) -> Tensor:
    """The norm of all the tensors together; None entries are skipped."""
    tensors = _as_list(t_list)
    with op_scope(name, "global_norm", tensors):
        halves = [raw.L2Loss(_values(t, f"t_{i}")) for i, t in enumerate(tensors) if t is not None]
        total = reductions.reduce_sum(raw.Pack(halves, name="stack") if halves else [])
        return raw.Sqrt(total * 2, name="global_norm")


def clip_by_global_norm(
    t_list: Sequence[TensorLike | None],
    clip_norm: TensorLike,
    use_norm: TensorLike | None = None,
    name: str | None = None,
) -> tuple[list[Any], Any]:
    """Scales a list of tensors by one factor, so that their joint norm is at most `clip_norm`.

    Returns the new list and the norm before, which `use_norm` can supply. None stays None, and IndexedSlices stay
    sparse. A norm that is not finite makes every element NaN.

    >>> clipped, norm = tf.clip_by_global_norm([tf.constant([3.0, 4.0]), None], 2.5)
    >>> clipped[0].numpy(), clipped[1], float(norm)
    (array([1.5, 2. ], dtype=float32), None, 5.0)
    """
    tensors = _as_list(t_list)
    norm = global_norm(tensors, name) if use_norm is None else use_norm
    with op_scope(name, "clip_by_global_norm", [*tensors, clip_norm]):
        size = convert(norm)
        identities = sum(t is not None for t in tensors)
        with op_count.counted_as(identities + (9 if isinstance(clip_norm, TensorOperators) else 11)):
            limit = convert(clip_norm, size.dtype.base_dtype)
            scale = limit * raw.Minimum(1.0 / size, 1.0 / limit) + (size - size)
        clipped = []
        for index, t in enumerate(tensors):
            values = None if t is None else _values(t, f"t_{index}")
            clipped.append(
                None if t is None or values is None else _in_form_of(t, values * casting.cast(scale, values.dtype))
            )
        return clipped, norm


def clip_by_average_norm(t: TensorLike, clip_norm: TensorLike, name: str | None = None) -> Tensor:
    """Scales a float32 `t` down so that its Euclidean norm over its number of elements is at most `clip_norm`."""
    with op_scope(name, "clip_by_average_norm", [t, clip_norm]) as name:
        t = convert(t, name="t")
        inverse = raw.Rsqrt(reductions.reduce_sum(t * t)) * casting.cast(raw.Size(t), dtypes.float32)
        return raw.Identity(t * clip_norm * raw.Minimum(inverse, convert(1.0) / clip_norm), name=name)


add_to_family(Family.UNARY, clip_by_value)
