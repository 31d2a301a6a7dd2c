"""Loss scaling for TensorFlow 1's optimizers, which keeps small gradients from vanishing in float16."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.distribute.context import here
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.control_flow.cond import cond
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes, nest
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.variables.trackable import Trackable
from tfcompat._src.variables.variable import Variable, VariableV1

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.v1.train.arguments import Gradient
    from tfcompat._src.variables.arguments import Updated


class LossScale(Trackable, metaclass=abc.ABCMeta):
    """The base of the rules for the factor by which a loss is multiplied. Calling one gives the factor."""

    @abc.abstractmethod
    def __call__(self) -> Tensor: ...

    @abc.abstractmethod
    def update(self, grads: Nest[Gradient | None]) -> tuple[Operation | None, Tensor | bool]:
        """The op that adjusts the factor after a step, and whether these gradients may be applied."""

    @abc.abstractmethod
    def get_config(self) -> dict[str, float]:
        """The arguments that make an equal rule."""

    @classmethod
    def from_config(cls, config: Mapping[str, float]) -> Self:
        """The rule that `get_config` described."""
        return cls(**config)


class FixedLossScale(LossScale):
    """A factor that never changes. Gradients are applied even if they are not finite."""

    def __init__(self, loss_scale_value: float) -> None:
        if not isinstance(loss_scale_value, (int, float)) or loss_scale_value < 1:
            raise ValueError(f"loss_scale_value must be a Python int or float, and at least 1: {loss_scale_value!r}")
        self._loss_scale_value = float(loss_scale_value)

    def __call__(self) -> Tensor:
        return convert(self._loss_scale_value)

    def update(self, grads: Nest[Gradient | None]) -> tuple[Operation | None, bool]:
        return group.no_op(), True

    def get_config(self) -> dict[str, float]:
        return {"loss_scale_value": self._loss_scale_value}


class DynamicLossScale(LossScale):
    """A factor that grows after `increment_period` steps of finite gradients, and shrinks at any other step."""

    def __init__(
        self, initial_loss_scale: float = 2**15, increment_period: int = 2000, multiplier: float = 2.0
    ) -> None:
        self.initial_loss_scale, self.multiplier = float(initial_loss_scale), float(multiplier)
        self.increment_period = int(increment_period)
        self._current_loss_scale = self._state("current_loss_scale", self.initial_loss_scale, dtypes.float32)
        self._num_good_steps = self._state("good_steps", 0, dtypes.int64)

    def _state(self, name: str, value: float, dtype: dtypes.DType) -> Variable:
        with init_scope():
            variable = VariableV1(value, trainable=False, name=name, dtype=dtype, use_resource=True)
        return self._track_trackable(variable, name)

    def __call__(self) -> Tensor:
        return convert(self._current_loss_scale)

    def update(self, grads: Nest[Gradient | None]) -> tuple[Operation | None, Tensor]:
        values = [each.values if isinstance(each, IndexedSlices) else each for each in nest.flatten(grads)]
        flags = [raw.All(raw.Reshape(raw.IsFinite(each), [-1]), 0) for each in values if each is not None]
        finite = raw.All(raw.Pack(flags), 0)
        scale, steps = self(), self._num_good_steps + 1
        is_due, grown = steps >= self.increment_period, scale * self.multiplier
        if_finite = raw.SelectV2(is_due & raw.IsFinite(grown), grown, scale)
        return group.group(
            self._current_loss_scale.assign(raw.SelectV2(finite, if_finite, raw.Maximum(scale / self.multiplier, 1.0))),
            self._num_good_steps.assign(steps * cast(finite & ~is_due, dtypes.int64)),
        ), finite

    def get_config(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("initial_loss_scale", "increment_period", "multiplier")}


def get(identifier: LossScale | float | str | None) -> LossScale | None:
    """The rule that a number or the word "dynamic" stands for."""
    if isinstance(identifier, (int, float)):
        return FixedLossScale(identifier)
    if identifier == "dynamic":
        return DynamicLossScale()
    if identifier is None or isinstance(identifier, LossScale):
        return identifier
    raise ValueError(f"Could not interpret loss scale identifier: {identifier}")


def _times(value: Gradient, factor: Tensor) -> Gradient:
    if isinstance(value, IndexedSlices):
        return IndexedSlices(value.values * cast(factor, value.dtype), value.indices, value.dense_shape)
    return value * cast(factor, value.dtype)


class MixedPrecisionLossScaleOptimizer(Optimizer):
    """Runs `opt` on a scaled loss, and skips the steps that `loss_scale` rejects. Not for use under a strategy."""

    def __init__(self, opt: Optimizer, loss_scale: LossScale | float | str) -> None:
        if not isinstance(opt, Optimizer):
            raise ValueError(f'"opt" must be an instance of Optimizer, but got: {type(opt)}')
        super().__init__(opt._use_locking, opt.get_name())
        if (rule := get(loss_scale)) is None:
            raise ValueError("loss_scale cannot be None")
        self._optimizer = self._track_trackable(opt, "base_optimizer")
        self._loss_scale = self._track_trackable(rule, "loss_scale")

    def compute_gradients(
        self, loss: Tensor | Callable[[], Tensor], *args: Any, **kwargs: Any
    ) -> list[tuple[Gradient | None, Variable]]:
        """The inner optimizer's gradients of the scaled loss, scaled back."""
        scale = self._loss_scale()
        scaled: Any = (lambda: _times(loss(), scale)) if callable(loss) else _times(loss, scale)
        pairs, inverse = self._optimizer.compute_gradients(scaled, *args, **kwargs), 1 / scale
        return [(None if grad is None else _times(grad, inverse), var) for grad, var in pairs]

    def apply_gradients(  # type: ignore[override]
        self,
        grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Updated:
        """The op that adjusts the scale and, unless it rejects the gradients, applies them."""
        if here.strategy is not None:
            raise NotImplementedError("MixedPrecisionLossScaleOptimizer does not support tf.distribute; Keras's does.")
        pairs: Sequence[Any] = list(grads_and_vars)
        adjusted, accepted = self._loss_scale.update([grad for grad, _ in pairs])

        def apply() -> Operation | None:
            return group.group(self._optimizer.apply_gradients(pairs, global_step, name))

        return group.group(adjusted, apply() if accepted is True else cond(accepted, apply, group.no_op))

    def variables(self) -> list[Variable]:
        """The inner optimizer's variables, and the scale's."""
        return [*self._optimizer.variables(), *self._loss_scale._trackable_children().values()]
