"""Batch, layer, instance and group normalization."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collections
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.reshape import reshape, sizes_of
from tfcompat._src.ops.control_flow.cond import smart_cond
from tfcompat._src.ops.nn import normalization
from tfcompat._src.types import dtypes
from tfcompat._src.v1.contrib.arg_scope import add_arg_scope
from tfcompat._src.v1.contrib.layers.layer_scopes import (
    VariablesCollections,
    channel_order,
    finished,
    layer_scope,
    parameter,
)
from tfcompat._src.v1.layers.arguments import Activation, with_rank
from tfcompat._src.v1.layers.batch_norm import BatchNormalization
from tfcompat._src.v1.layers.dense import ONES, ZEROS
from tfcompat._src.v1.train.moving_averages import assign_moving_average
from tfcompat._src.variables.arguments import (
    CollectionKeys,
    CustomGetter,
    InitializerLike,
    Regularizer,
    Reuse,
    ScopeLike,
)
from tfcompat._src.variables.scope import get_variable_scope, variable_scope
from tfcompat._src.variables.variable import Variable


class _SlimBatchNorm(BatchNormalization):
    """The cases that TensorFlow does not hand to `tf.layers`: beta is made first, and matrices count as fused."""

    _fused_ranks, _affine_order = (2, 4), ("beta", "gamma")
    batch_weights: TensorLike | None = None
    zero_debias = False
    outer_getter: CustomGetter | None = None
    moves: Any = ()

    def add_update(self, updates: Any, inputs: object = None) -> None:
        self.moves = updates

    def _fused_ops(self, known: bool | None) -> int:
        return (41 if known is None else 11 if known else 1) + 2 * (len(self._spread) == 2)

    def _moments(self, x: Tensor, axes: list[int]) -> tuple[Tensor, Tensor]:
        if self.batch_weights is None:
            return super()._moments(x, axes)
        return normalization.weighted_moments(
            x, axes, reshape(self.batch_weights, [-1, *[1] * (len(x.shape) - 1)]), True
        )

    def _move(self, variable: Variable, value: Tensor, momentum: float, training: bool | Tensor) -> Tensor:
        if not (self.zero_debias and variable is self.moving_mean):
            return super()._move(variable, value, momentum, training)
        if self.fused:  # there, the variables that undo the bias are not model variables
            get_variable_scope().set_custom_getter(self.outer_getter)
        return smart_cond(
            training,
            lambda: assign_moving_average(variable, reshape(value, cast("tuple[int, ...]", variable.dims)), momentum),
            lambda: convert(variable),
        )


@add_arg_scope
def batch_norm(
    inputs: TensorLike,
    decay: float = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Activation | None = None,
    param_initializers: Mapping[str, InitializerLike] | None = None,
    param_regularizers: Mapping[str, Regularizer] | None = None,
    updates_collections: CollectionKeys | str | None = GraphKeys.UPDATE_OPS,
    is_training: TensorLike = True,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: CollectionKeys | str | None = None,
    trainable: bool = True,
    batch_weights: TensorLike | None = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: ScopeLike | None = None,
    renorm: bool = False,
    renorm_clipping: Mapping[str, float | Tensor] | None = None,
    renorm_decay: float = 0.99,
    adjustment: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None,
) -> Tensor:
    """Batch normalization. With `updates_collections=None` the averages move whenever the output is computed.

    Otherwise they move only when the ops in that collection run. Unlike in `tf.layers`, training is the default mode,
    and there is no `gamma` unless `scale=True`.

    >>> _ = tf.contrib.layers.batch_norm(tf.ones([4, 2, 2, 3]), scope="bn")
    >>> [v.op.name for v in tf.global_variables()], len(tf.get_collection(tf.GraphKeys.UPDATE_OPS))
    (['bn/beta', 'bn/moving_mean', 'bn/moving_variance'], 2)
    """
    inputs = with_rank(inputs, 2, "This input cannot be batch normalized.")
    fused = fused in (None, True) and batch_weights is None and not renorm and adjustment is None
    ordinary = batch_weights is None and updates_collections == GraphKeys.UPDATE_OPS and not zero_debias_moving_mean
    if renorm and not ordinary:
        raise ValueError("renorm is not supported with batch_weights, updates_collections or zero_debias_moving_mean")
    options: dict[str, Any] = {
        f"{key}_initializer": value
        for key, value in (param_initializers or {}).items()
        if key in ("beta", "gamma", "moving_mean", "moving_variance")
    }
    options |= {f"{key}_regularizer": (param_regularizers or {}).get(key) for key in ("beta", "gamma")}
    outer_getter = get_variable_scope().custom_getter
    with layer_scope(scope, "BatchNorm", reuse, variables_collections) as opened:
        kind = BatchNormalization if ordinary and not (fused and len(inputs.dims) == 2) else _SlimBatchNorm
        layer = kind(
            1 if channel_order(data_format) == "channels_first" else -1,
            decay,
            epsilon,
            center,
            scale,
            renorm=renorm,
            renorm_clipping=renorm_clipping,
            renorm_momentum=renorm_decay,
            fused=fused,
            trainable=trainable,
            adjustment=adjustment,
            name=opened.name,
            _scope=opened,
            _reuse=reuse,
            **options,
        )
        op_count.add(2 * (fused and len(inputs.dims) == 2))  # 1.15 makes images of the rows first
        vars(layer).update(batch_weights=batch_weights, zero_debias=zero_debias_moving_mean, outer_getter=outer_getter)
        outputs, moves = layer(inputs, training=is_training), getattr(layer, "moves", ())
        if updates_collections is None:
            with control_dependencies(moves), op_count.counted_as(int(is_training is True)):
                outputs = raw.Identity(outputs)
        elif not executing_eagerly():
            for move in moves:
                add_to_collections(updates_collections, move)
        return finished(outputs, activation_fn, outputs_collections, opened)


def _affine(given: dict[str, Any], shape: Sequence[int | None]) -> list[Variable | None]:
    """Beta and gamma, or None for one that is not wanted."""
    if None in shape:
        raise ValueError(f"Inputs of shape {given['inputs'].shape} have an undefined size along their parameters.")
    starts = {"beta": ZEROS, "gamma": ONES, **(given.get("param_initializers") or {})}
    return [
        parameter(
            name, list(shape), given["inputs"].dtype, starts[name], given["variables_collections"], given["trainable"]
        )
        if given[switch]
        else None
        for name, switch in (("beta", "center"), ("gamma", "scale"))
    ]


def _standardized(
    x: Tensor, axes: Iterable[int], affine: list[Variable | None], epsilon: float, spread: list[int] | None = None
) -> Tensor:
    beta, gamma = (each if each is None or spread is None else reshape(each, spread) for each in affine)
    mean, variance = normalization.moments(x, list(axes), keepdims=True)
    return normalization.batch_normalization(x, mean, variance, beta, gamma, epsilon)


@add_arg_scope
def layer_norm(
    inputs: TensorLike,
    center: bool = True,
    scale: bool = True,
    activation_fn: Activation | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: CollectionKeys | str | None = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: ScopeLike | None = None,
) -> Tensor:
    """Normalizes over the axes from `begin_norm_axis` on.

    `beta` and `gamma` have the shape of the axes from `begin_params_axis` on. The epsilon is fixed: 1e-12, or 1e-3 for
    float16.

    >>> y = tf.contrib.layers.layer_norm(tf.constant([[1.0, 3.0]]))
    >>> with tf.Session() as session:
    ...     session.run(tf.global_variables_initializer())
    ...     print(session.run(y).round(3))
    [[-1. 1.]]
    """
    with variable_scope(scope, "LayerNorm", [inputs], reuse=reuse) as opened:
        inputs = with_rank(inputs, max(begin_norm_axis, begin_params_axis) + 1, "The axes do not fit this input.")
        affine, epsilon = (
            _affine(locals(), inputs.dims[begin_params_axis:]),
            1e-3 if inputs.dtype is dtypes.float16 else 1e-12,
        )
        outputs = _standardized(inputs, range(len(inputs.dims))[begin_norm_axis:], affine, epsilon)
        return finished(outputs, activation_fn, outputs_collections, opened)


@add_arg_scope
def instance_norm(
    inputs: TensorLike,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Activation | None = None,
    param_initializers: Mapping[str, InitializerLike] | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: CollectionKeys | str | None = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: ScopeLike | None = None,
) -> Tensor:
    """Normalizes each channel of each example."""
    with variable_scope(scope, "InstanceNorm", [inputs], reuse=reuse) as opened:
        inputs = with_rank(inputs, 2, "This input cannot be instance normalized.")
        rank = len(inputs.dims)
        axis = 1 if channel_order(data_format) == "channels_first" else rank - 1
        affine, others = _affine(locals(), [inputs.dims[axis]]), [each for each in range(1, rank) if each != axis]
        outputs = _standardized(inputs, others, affine, epsilon, [-1, *[1] * (rank - 1 - axis)])
        return finished(outputs, activation_fn, outputs_collections, opened)


@add_arg_scope
def group_norm(
    inputs: TensorLike,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Sequence[int] = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Activation | None = None,
    param_initializers: Mapping[str, InitializerLike] | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: CollectionKeys | str | None = None,
    trainable: bool = True,
    scope: ScopeLike | None = None,
    mean_close_to_zero: bool = False,
) -> Tensor:
    """Normalizes each group of channels of each example.

    `groups` must divide the number of channels. The variance is always computed around the mean, whatever
    `mean_close_to_zero` says, so it rounds less than TensorFlow's.
    """
    inputs = with_rank(inputs, channels_axis + 1, "Axis is out of bounds.")
    rank, channels = len(inputs.dims), inputs.dims[channels_axis]
    axis, reduced = channels_axis % rank, [range(rank)[each] for each in reduction_axes]
    if channels is None or channels % groups or axis in reduced:
        raise ValueError(f"Cannot make {groups} groups of {channels} channels on axis {axis}, reducing {reduced}.")
    with variable_scope(scope, "GroupNorm", [inputs], reuse=reuse) as opened:
        affine, sizes, pair = _affine(locals(), [channels]), sizes_of(inputs), [groups, channels // groups]
        grouped = reshape(inputs, [*sizes[:axis], *pair, *sizes[axis + 1 :]])
        axes = [axis + 1, *(each + (each > axis) for each in reduced)]
        outputs = _standardized(grouped, axes, affine, epsilon, pair + [1] * (rank - 1 - axis))
        return finished(reshape(outputs, sizes), activation_fn, outputs_collections, opened)
