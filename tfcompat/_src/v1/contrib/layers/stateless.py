"""Layers without variables, and ways to chain layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import add_to_collections
from tfcompat._src.graph.scopes import name_scope_v1
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.creation import one_hot
from tfcompat._src.ops.array.gather import gather_nd, where
from tfcompat._src.ops.array.reshape import reshape, sizes_of
from tfcompat._src.ops.math.reductions import reduce_max, reduce_sum
from tfcompat._src.types import dtypes
from tfcompat._src.v1.contrib.arg_scope import add_arg_scope
from tfcompat._src.v1.contrib.layers.layer_scopes import channel_order, collect_named_outputs
from tfcompat._src.v1.layers import dense, pooling
from tfcompat._src.v1.layers.arguments import Ints
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.variables.arguments import CollectionKeys, ScopeLike
from tfcompat._src.variables.scope import variable_scope


def _pool(name: str, layer_class: Callable[..., Layer], default_scope: str, layout: str) -> Callable[..., Tensor]:
    def pool(
        inputs: TensorLike,
        kernel_size: Ints,
        stride: Ints = 2,
        padding: str = "VALID",
        data_format: str = layout,
        outputs_collections: CollectionKeys | str | None = None,
        scope: str | None = None,
    ) -> Tensor:
        with name_scope_v1(scope, default_scope, [inputs]) as full:
            layer = layer_class(kernel_size, stride, padding, channel_order(data_format), _scope=full)
            return collect_named_outputs(outputs_collections, full, layer(inputs))

    pool.__name__ = pool.__qualname__ = name
    pool.__doc__ = f'{layer_class.__doc__}\n\nBy default the stride is 2 and the padding "VALID".'
    return add_arg_scope(pool)


avg_pool2d = _pool("avg_pool2d", pooling.AveragePooling2D, "AvgPool2D", "NHWC")
avg_pool3d = _pool("avg_pool3d", pooling.AveragePooling3D, "AvgPool3D", "NDHWC")
max_pool2d = _pool("max_pool2d", pooling.MaxPooling2D, "MaxPool2D", "NHWC")
max_pool3d = _pool("max_pool3d", pooling.MaxPooling3D, "MaxPool3D", "NDHWC")


@add_arg_scope
def dropout(
    inputs: TensorLike,
    keep_prob: float | Tensor = 0.5,
    noise_shape: Tensor | Sequence[int | Tensor | None] | None = None,
    is_training: TensorLike = True,
    outputs_collections: CollectionKeys | str | None = None,
    scope: ScopeLike | None = None,
    seed: int | None = None,
) -> Tensor:
    """Keeps each input with probability `keep_prob`, and divides it by that. On unless `is_training` is false."""
    with variable_scope(scope, "Dropout", [inputs]) as opened:
        layer = dense.Dropout(1 - keep_prob, noise_shape, seed, opened.name, _scope=opened)
        return collect_named_outputs(outputs_collections, opened.name, layer(convert(inputs), training=is_training))


@add_arg_scope
def flatten(
    inputs: TensorLike, outputs_collections: CollectionKeys | str | None = None, scope: str | None = None
) -> Tensor:
    """Keeps the first axis and joins all the others into one.

    >>> print(tf.contrib.layers.flatten(tf.ones([2, 3, 4])).shape)
    (2, 12)
    """
    with name_scope_v1(scope, "Flatten", [inputs]) as full:
        return collect_named_outputs(outputs_collections, full, dense.flatten(convert(inputs)))


@add_arg_scope
def one_hot_encoding(
    labels: TensorLike,
    num_classes: TensorLike,
    on_value: TensorLike = 1.0,
    off_value: TensorLike = 0.0,
    outputs_collections: CollectionKeys | str | None = None,
    scope: str | None = None,
) -> Tensor:
    """Adds a last axis of `num_classes` that holds `on_value` at each label. A label out of range has none."""
    with name_scope_v1(scope, "OneHotEncoding", [labels]) as full:
        return collect_named_outputs(outputs_collections, full, one_hot(labels, num_classes, on_value, off_value))


@add_arg_scope
def softmax(logits: TensorLike, scope: ScopeLike | None = None) -> Tensor:
    """The softmax over the last axis, in a scope of its own."""
    with variable_scope(scope, "softmax", [logits]):
        logits = convert(logits)
        return reshape(raw.Softmax(reshape(logits, [-1, sizes_of(logits)[-1]])), sizes_of(logits))


@add_arg_scope
def unit_norm(inputs: Tensor, dim: Ints, epsilon: TensorLike = 1e-7, scope: ScopeLike | None = None) -> Tensor:
    """Divides by `sqrt(epsilon + sum of squares)` along `dim`, so that vectors have about length 1 and zeros stay 0."""
    with variable_scope(scope, "UnitNorm", [inputs]):
        return inputs / raw.Sqrt(epsilon + reduce_sum(raw.Square(inputs), dim, True))


@add_arg_scope
def maxout(inputs: TensorLike, num_units: int, axis: int = -1, scope: ScopeLike | None = None) -> Tensor:
    """The maximum of each of `num_units` runs of channels."""
    with variable_scope(scope, "MaxOut", [inputs]):
        inputs = convert(inputs)
        sizes, channels = sizes_of(inputs), inputs.shape.as_list()[axis]
        if channels % num_units:
            raise ValueError(f"number of features({channels}) is not a multiple of num_units({num_units})")
        sizes[axis] = num_units
        return reduce_max(reshape(inputs, [*sizes, channels // num_units]), -1)


def dense_to_sparse(
    tensor: TensorLike,
    eos_token: TensorLike = 0,
    outputs_collections: CollectionKeys | str | None = None,
    scope: ScopeLike | None = None,
) -> SparseTensor:
    """The entries that are not `eos_token`."""
    with variable_scope(scope, "dense_to_sparse", [tensor]):
        indices = where(raw.NotEqual(tensor := convert(tensor), eos_token))
        sparse = SparseTensor(indices, gather_nd(tensor, indices), raw.Shape(tensor, out_type=dtypes.int64))
    add_to_collections(outputs_collections or (), sparse)
    return sparse


def _chained(
    inputs: TensorLike,
    layer: Callable[..., Tensor],
    calls: Sequence[Sequence[object]],
    default_name: str,
    kwargs: dict[str, Any],
) -> Tensor:
    scope = kwargs.pop("scope", None)
    stem = scope or getattr(getattr(layer, "func", layer), "__name__", default_name.lower())
    with variable_scope(scope, default_name, [inputs]):
        outputs = convert(inputs)
        for number, args in enumerate(calls, 1):
            outputs = layer(outputs, *args, **kwargs, scope=f"{stem}_{number}")
        return outputs


def repeat(inputs: TensorLike, repetitions: int, layer: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """Applies `layer` several times, in scopes numbered from 1."""
    return _chained(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def stack(inputs: TensorLike, layer: Callable[..., Tensor], stack_args: Sequence[object], **kwargs: Any) -> Tensor:
    """Applies `layer` once for each entry of `stack_args`, in scopes numbered from 1."""
    if not isinstance(stack_args, (list, tuple)):
        raise ValueError("stack_args need to be a list or tuple")
    return _chained(
        inputs, layer, [args if isinstance(args, (list, tuple)) else [args] for args in stack_args], "Stack", kwargs
    )
