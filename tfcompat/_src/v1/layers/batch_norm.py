"""The BatchNormalization layer."""

from __future__ import annotations

import functools
import math
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.array.creation import ones_like, zeros_like
from tfcompat._src.ops.array.reshape import reshape, sizes_of
from tfcompat._src.ops.control_flow.cond import smart_constant_value
from tfcompat._src.ops.math import clipping
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_mean
from tfcompat._src.ops.nn import normalization
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.arrays import Sizes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.v1.layers.arguments import Ints, RankedTensor
from tfcompat._src.v1.layers.base import Layer, functional
from tfcompat._src.v1.layers.dense import ONES, ZEROS
from tfcompat._src.v1.layers.input_spec import InputSpec
from tfcompat._src.variables.arguments import Constraint, InitializerFn, InitializerLike, Regularizer
from tfcompat._src.variables.assignment import assign, assign_sub
from tfcompat._src.variables.resource import is_resource_variable
from tfcompat._src.variables.variable import Variable

_Choice = TypeVar("_Choice", bound=TensorLike)


def when(training: bool | Tensor, during: _Choice, otherwise: _Choice) -> _Choice | Tensor:
    """Chooses by a bool or a tensor. A selection compiles faster than two branches, and fuses with its neighbours."""
    if is_tensor(training):
        with op_count.counted_as(7, op_count.Backward(1, gates=3, per_input=6)):
            return raw.SelectV2(training, during, otherwise)
    return during if training else otherwise


class BatchNormalization(Layer):
    """Normalizes by the batch's statistics in training, and by their moving averages otherwise.

    In a graph the averages move only when the ops in the UPDATE_OPS collection run.
    """

    _fused_ranks: tuple[int, ...] = (4,)
    _affine_order = ("gamma", "beta")
    gamma: Variable | None
    beta: Variable | None

    def __init__(
        self,
        axis: Ints = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike | None = ZEROS,
        gamma_initializer: InitializerLike | None = ONES,
        moving_mean_initializer: InitializerLike | None = ZEROS,
        moving_variance_initializer: InitializerFn = ONES,
        beta_regularizer: Regularizer | str | None = None,
        gamma_regularizer: Regularizer | str | None = None,
        beta_constraint: Constraint | None = None,
        gamma_constraint: Constraint | None = None,
        renorm: bool = False,
        renorm_clipping: Mapping[str, float | Tensor] | None = None,
        renorm_momentum: float = 0.99,
        fused: bool | None = None,
        trainable: bool = True,
        virtual_batch_size: int | None = None,
        adjustment: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, **kwargs)
        self.axis, self.momentum, self.epsilon, self.center, self.scale = axis, momentum, epsilon, center, scale
        self.beta_initializer, self.gamma_initializer = beta_initializer, gamma_initializer
        self.moving_mean_initializer = moving_mean_initializer
        self.moving_variance_initializer = moving_variance_initializer
        self.beta_regularizer, self.gamma_regularizer = beta_regularizer, gamma_regularizer
        self.beta_constraint, self.gamma_constraint = beta_constraint, gamma_constraint
        self.renorm, self.renorm_clipping, self.renorm_momentum = renorm, renorm_clipping or {}, renorm_momentum
        self.fused, self.virtual_batch_size, self.adjustment = fused, virtual_batch_size, adjustment
        if renorm and set(self.renorm_clipping) - {"rmax", "rmin", "dmax"}:
            raise ValueError(f"renorm_clipping {renorm_clipping} contains keys not in ['rmax', 'rmin', 'dmax']")

    def _checked_axes(self, dims: Sizes) -> list[int]:
        axes = [axis + len(dims) if axis < 0 else axis for axis in nest.flatten(self.axis)]
        if len(set(axes)) != len(axes) or not all(0 <= axis < len(dims) for axis in axes):
            raise ValueError(f"Invalid axis: {self.axis}, for an input of shape {dims}.")
        if any(dims[axis] is None for axis in axes):
            raise ValueError(f"Input has undefined `axis` dimension. Input shape: {dims}")
        if self.virtual_batch_size is not None and (self.virtual_batch_size <= 0 or 0 in axes or self.adjustment):
            raise ValueError("virtual_batch_size must be positive, and goes with neither axis 0 nor an adjustment.")
        return axes

    def build(self, input_shape: ShapeLike) -> None:
        dims = TensorShape(input_shape).static
        if not dims:
            raise ValueError(f"Input has undefined rank: {input_shape}")
        self.axis = axes = self._checked_axes(dims)
        self.input_spec = InputSpec(ndim=len(dims), axes={axis: dims[axis] for axis in axes})
        plain = not self.renorm and self.virtual_batch_size is None and self.adjustment is None
        self.fused = self.fused in (None, True) and plain and len(dims) in self._fused_ranks and axes in ([1], [3])
        spread: list[Any] = [size if axis in axes else 1 for axis, size in enumerate(dims)]
        if self.virtual_batch_size is not None:
            spread, axes = [1, *spread], [axis + 1 for axis in axes]
        self._spread, self._reduced = spread, [axis for axis in range(len(spread)) if axis not in axes]
        shape = [spread[axes[0]]] if len(axes) == 1 and self.virtual_batch_size is None else spread
        dtype = dtypes.float32 if self.dtype in ("float16", "bfloat16") else self.dtype
        for role in self._affine_order:
            options = {key: getattr(self, f"{role}_{key}") for key in ("initializer", "regularizer", "constraint")}
            wanted = self.scale if role == "gamma" else self.center
            setattr(self, role, self.add_weight(role, shape, dtype, trainable=True, **options) if wanted else None)
        self._build_statistics(functools.partial(self.add_weight, shape=shape, dtype=dtype, trainable=False))
        self.built = True
        op_count.add(self.fused * ((not self.scale) + (not self.center)))  # 1.15 makes constants in their place

    def _build_statistics(self, statistic: Callable[..., Variable]) -> None:
        def deviation(shape: ShapeLike, dtype: DTypeLike) -> Tensor:
            return raw.Sqrt(self.moving_variance_initializer(shape, dtype=dtype))

        partitioner = self._scope.partitioner
        self._scope.set_partitioner(None)
        self.moving_mean = statistic("moving_mean", initializer=self.moving_mean_initializer)
        self.moving_variance = statistic("moving_variance", initializer=self.moving_variance_initializer)
        if self.renorm:
            self.moving_stddev = statistic("moving_stddev", initializer=deviation)
            self.renorm_mean = statistic("renorm_mean", initializer=self.moving_mean_initializer)
            self.renorm_stddev = statistic("renorm_stddev", initializer=deviation)
        self._scope.set_partitioner(partitioner)

    def _move(self, variable: Variable, value: Tensor, momentum: float, training: bool | Tensor) -> Tensor:
        with op_scope("AssignMovingAvg") as scope, op_count.counted_as(13 if is_tensor(training) else 4):
            step = (variable - reshape(value, typing.cast("tuple[int, ...]", variable.dims))) * cast(
                1.0 - momentum, value.dtype
            )
            return assign_sub(variable, when(training, step, zeros_like(step)), name=scope)  # type: ignore[return-value]

    def _update(self, mean: Tensor, variance: Tensor, training: bool | Tensor) -> None:
        updates = [self._move(self.moving_mean, mean, self.momentum, training)]
        if self.renorm:
            stddev = self._move(self.moving_stddev, raw.Sqrt(variance + self.epsilon), self.momentum, training)
            moved = raw.Relu(stddev * stddev - self.epsilon)
            updates.append(assign(self.moving_variance, when(training, moved, self.moving_variance)))  # type: ignore[arg-type]
        else:
            updates.append(self._move(self.moving_variance, variance, self.momentum, training))
        self.add_update(updates)

    def _moments(self, x: Tensor, axes: list[int]) -> tuple[Tensor, Tensor]:
        return normalization.moments(x, axes, keepdims=not self._is_over_last_axis)

    @property
    def _is_over_last_axis(self) -> bool:
        """Then vectors broadcast as they are."""
        return self.virtual_batch_size is None and self._reduced == list(range(len(self._spread) - 1))

    def _fused_ops(self, known: bool | None) -> int:
        """How many ops 1.15 makes for a fused call, where `known` is the mode or None."""
        return 36 if known is None else 14 if known else 2

    def _fused(self, x: Tensor, training: bool) -> Tensor:
        """The same result from TensorFlow's single op, when the mode is known."""
        gamma = ones_like(self.moving_mean) if self.gamma is None else self.gamma
        beta = zeros_like(self.moving_mean) if self.beta is None else self.beta
        moving = (None, None) if training else (self.moving_mean, self.moving_variance)
        layout = "NCHW" if 3 in self._reduced else "NHWC"
        outputs, mean, variance = normalization.fused_batch_norm(
            x, gamma, beta, moving[0], moving[1], max(self.epsilon, normalization.LEAST_FUSED_EPSILON), layout, training
        )
        if training:
            self._update(mean, variance, True)
        return outputs

    def _renormalized(
        self, mean: Tensor, variance: Tensor, training: bool | Tensor
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The scale and shift that correct the batch's statistics towards the slowly moving ones."""
        op_count.add(3 * (training is True))
        stddev, limits = raw.Sqrt(variance + self.epsilon), self.renorm_clipping
        slow = raw.Maximum(reshape(self.renorm_stddev, self._spread), math.sqrt(self.epsilon))
        r, d = stddev / slow, (mean - reshape(self.renorm_mean, self._spread)) / slow
        r = r if limits.get("rmin") is None else raw.Maximum(r, limits["rmin"])
        r = r if limits.get("rmax") is None else raw.Minimum(r, limits["rmax"])
        d = d if limits.get("dmax") is None else clipping.clip_by_value(d, -limits["dmax"], limits["dmax"])
        with control_dependencies([r, d]):
            moved = [
                self._move(variable, value, self.renorm_momentum, training)
                for variable, value in ((self.renorm_mean, mean), (self.renorm_stddev, stddev))
            ]
        return raw.StopGradient(when(training, r, 1.0)), raw.StopGradient(when(training, d, 0.0)), moved

    def call(self, inputs: RankedTensor, training: TensorLike | None = False) -> Tensor:
        training = convert(training) if isinstance(training, TensorOperators) else training  # it may be a variable
        known = False if training is None else smart_constant_value(training)
        training = cast(not_none(training), dtypes.bool) if known is None else bool(known)
        if (
            not isinstance(training, bool) and training.dims != ()
        ):  # a flag without a shape would take the result's away
            with op_count.counted_as(0):
                training = raw.Reshape(training, convert([], dtypes.int32))
        if is_resource_variable(self.moving_mean):  # 1.15 reads each at every use
            op_count.add((8 if known is None else 4 * bool(known)) + bool(self.fused) * (4 if known is False else 2))
        if not self.fused:
            return self._composed(inputs, training)
        reshapes = 4 * (len(inputs.dims) == 2)
        if known is None:
            backward = op_count.Backward(13 + reshapes, gates=13, per_input=12, parts=2)
        else:
            backward = op_count.Backward(6 + reshapes, gates=6 if known else 4)
        with op_count.counted_as(self._fused_ops(known), backward):
            is_one_op = known is not None and len(inputs.dims) == 4 and self.dtype != "float64"
            return self._fused(inputs, bool(known)) if is_one_op else self._composed(inputs, training)

    def _composed(self, inputs: Tensor, training: bool | Tensor) -> Tensor:
        x, axes = cast(inputs, self.moving_mean.dtype.base_dtype), list(self._reduced)
        if self.virtual_batch_size is not None:
            x = reshape(x, [self.virtual_batch_size, -1, *sizes_of(inputs)[1:]])
            axes.remove(1)
        mean, variance, gamma, beta = (
            each if each is None or self._is_over_last_axis else reshape(each, list(self._spread))
            for each in (self.moving_mean, self.moving_variance, self.gamma, self.beta)
        )
        mean, variance = not_none(mean), not_none(variance)
        if self.fused:  # the fused op has no gradient in its statistics, even if a program trains them
            mean, variance = raw.StopGradient(mean), raw.StopGradient(variance)
        if training is not False:
            op_count.add(2 * (not self._is_over_last_axis and not self.fused))
            batch_mean, batch_variance = self._moments(x, axes)
            mean, variance = when(training, batch_mean, mean), when(training, batch_variance, variance)
            corrections, moved = [], list[Tensor]()
            if self.adjustment:
                scale, shift = self.adjustment(raw.Shape(x))
                corrections.append((when(training, scale, ones_like(scale)), when(training, shift, zeros_like(shift))))
            if self.virtual_batch_size is not None:
                batch_mean, batch_variance = (
                    reduce_mean(each, 1, keepdims=True) for each in (batch_mean, batch_variance)
                )
            if self.renorm:
                scale, shift, moved = self._renormalized(batch_mean, batch_variance, training)
                corrections.append((scale, shift))
            for scale, shift in corrections:
                if gamma is not None:
                    scale, shift = scale * gamma, shift * gamma
                gamma, beta = scale, shift if beta is None else shift + beta
            if self.fused:  # the fused op averages the unbiased variance
                count = cast(raw.Size(x) // math.prod(self._spread), x.dtype)
                batch_variance *= count / raw.Maximum(count - 1, 1)
            with control_dependencies(moved):
                self._update(batch_mean, batch_variance, training)
        epsilon = max(self.epsilon, normalization.LEAST_FUSED_EPSILON) if self.fused else self.epsilon
        outputs = cast(
            normalization.batch_normalization(x, mean, variance, beta, gamma, epsilon), inputs.dtype.base_dtype
        )
        return outputs if self.virtual_batch_size is None else reshape(outputs, sizes_of(inputs))


batch_normalization = functional(
    BatchNormalization,
    "batch_normalization",
    "axis momentum epsilon center scale beta_initializer gamma_initializer moving_mean_initializer "
    "moving_variance_initializer beta_regularizer gamma_regularizer beta_constraint gamma_constraint training "
    "trainable name reuse renorm renorm_clipping renorm_momentum fused virtual_batch_size adjustment",
    ["training"],
)
