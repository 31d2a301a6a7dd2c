"""Layers without variables, and ways to chain layers."""

from typing import Any

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import add_to_collections
from tfcompat._src.graph.scopes import name_scope_v1
from tfcompat._src.ops.array.creation import one_hot
from tfcompat._src.ops.array.gather import gather_nd, where
from tfcompat._src.ops.array.reshape import reshape, sizes_of
from tfcompat._src.ops.math.reductions import reduce_max, reduce_sum
from tfcompat._src.types import dtypes
from tfcompat._src.v1.contrib.arg_scope import add_arg_scope
from tfcompat._src.v1.contrib.layers.layer_scopes import channel_order, collect_named_outputs
from tfcompat._src.v1.layers import dense, pooling
from tfcompat._src.variables.scope import variable_scope


def _pool(name: Any, layer_class: Any, default_scope: Any, layout: Any) -> Any:
    def pool(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: Any = layout,
        outputs_collections: Any = None,
        scope: Any = None,
    ) -> Any:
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
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: Any = None,
) -> Any:
    """Keeps each input with probability `keep_prob`, and divides it by that. On unless `is_training` is false."""
    with variable_scope(scope, "Dropout", [inputs]) as opened:
        layer = dense.Dropout(1 - keep_prob, noise_shape, seed, opened.name, _scope=opened)
        return collect_named_outputs(outputs_collections, opened.name, layer(convert(inputs), training=is_training))


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: Any = None) -> Any:
    """Keeps the first axis and joins all the others into one.

    >>> print(tf.contrib.layers.flatten(tf.ones([2, 3, 4])).shape)
    (2, 12)
    """
    with name_scope_v1(scope, "Flatten", [inputs]) as full:
        return collect_named_outputs(outputs_collections, full, dense.flatten(convert(inputs)))


@add_arg_scope
def one_hot_encoding(
    labels: Any,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: Any = None,
) -> Any:
    """Adds a last axis of `num_classes` that holds `on_value` at each label. A label out of range has none."""
    with name_scope_v1(scope, "OneHotEncoding", [labels]) as full:
        return collect_named_outputs(outputs_collections, full, one_hot(labels, num_classes, on_value, off_value))


@add_arg_scope
def softmax(logits: Any, scope: Any = None) -> Any:
    """The softmax over the last axis, in a scope of its own."""
    with variable_scope(scope, "softmax", [logits]):
        logits = convert(logits)
        return reshape(raw.Softmax(reshape(logits, [-1, sizes_of(logits)[-1]])), sizes_of(logits))


@add_arg_scope
def unit_norm(inputs: Any, dim: Any, epsilon: Any = 1e-7, scope: Any = None) -> Any:
    """Divides by `sqrt(epsilon + sum of squares)` along `dim`, so that vectors have about length 1 and zeros stay 0."""
    with variable_scope(scope, "UnitNorm", [inputs]):
        return inputs / raw.Sqrt(epsilon + reduce_sum(raw.Square(inputs), dim, True))


@add_arg_scope
def maxout(inputs: Any, num_units: int, axis: Any = -1, scope: Any = None) -> Any:
    """The maximum of each of `num_units` runs of channels."""
    with variable_scope(scope, "MaxOut", [inputs]):
        inputs = convert(inputs)
        sizes, channels = sizes_of(inputs), inputs.dims[axis]
        if channels % num_units:
            raise ValueError(f"number of features({channels}) is not a multiple of num_units({num_units})")
        sizes[axis] = num_units
        return reduce_max(reshape(inputs, [*sizes, channels // num_units]), -1)


def dense_to_sparse(tensor: Any, eos_token: Any = 0, outputs_collections: Any = None, scope: Any = None) -> Any:
    """The entries that are not `eos_token`."""
    with variable_scope(scope, "dense_to_sparse", [tensor]):
        indices = where(raw.NotEqual(tensor := convert(tensor), eos_token))
        sparse = SparseTensor(indices, gather_nd(tensor, indices), raw.Shape(tensor, out_type=dtypes.int64))
    add_to_collections(outputs_collections or (), sparse)
    return sparse


def _chained(inputs: Any, layer: Any, calls: Any, default_name: Any, kwargs: Any) -> Any:
    scope = kwargs.pop("scope", None)
    stem = scope or getattr(getattr(layer, "func", layer), "__name__", default_name.lower())
    with variable_scope(scope, default_name, [inputs]):
        outputs = convert(inputs)
        for number, args in enumerate(calls, 1):
            outputs = layer(outputs, *args, **kwargs, scope=f"{stem}_{number}")
        return outputs


def repeat(inputs: Any, repetitions: Any, layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Applies `layer` several times, in scopes numbered from 1."""
    return _chained(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def stack(inputs: Any, layer: Any, stack_args: Any, **kwargs: Any) -> Any:
    """Applies `layer` once for each entry of `stack_args`, in scopes numbered from 1."""
    if not isinstance(stack_args, (list, tuple)):
        raise ValueError("stack_args need to be a list or tuple")
    return _chained(
        inputs, layer, [args if isinstance(args, (list, tuple)) else [args] for args in stack_args], "Stack", kwargs
    )
