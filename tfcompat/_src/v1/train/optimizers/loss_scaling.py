"""Loss scaling for TensorFlow 1's optimizers, which keeps small gradients from vanishing in float16."""

from __future__ import annotations

import abc
import sys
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
from tfcompat._src.runtime.devices import config
from tfcompat._src.types import dtypes, nest
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.variables.trackable import Trackable
from tfcompat._src.variables.variable import Variable, VariableV1

if TYPE_CHECKING:
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.v1.train.arguments import Gradient
    from tfcompat._src.variables.arguments import Updated


def all_finite(grads: Nest[Gradient | None]) -> Tensor:
    values = [each.values if isinstance(each, IndexedSlices) else each for each in nest.flatten(grads)]
    flags = [raw.All(raw.Reshape(raw.IsFinite(each), [-1]), 0) for each in values if each is not None]
    return raw.All(raw.Pack(flags), 0)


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
        finite = all_finite(grads)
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


def scaled_gradients(
    optimizer: Optimizer, scale: Tensor, loss: Tensor | Callable[[], Tensor], *args: Any, **kwargs: Any
) -> list[tuple[Gradient | None, Variable]]:
    scaled: Any = (lambda: _times(loss(), scale)) if callable(loss) else _times(loss, scale)
    pairs, inverse = optimizer.compute_gradients(scaled, *args, **kwargs), 1 / scale
    return [(None if grad is None else _times(grad, inverse), var) for grad, var in pairs]


def apply_if_accepted(
    optimizer: Optimizer,
    judge: Callable[[list[Gradient]], tuple[Operation | None, Tensor | bool]],
    grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
    global_step: Variable | None,
    name: str | None,
) -> Updated:
    """`judge` gives the op that adjusts the scale, and whether to apply. Replicas share one verdict, on their sums."""
    given: Sequence[Any] = list(grads_and_vars)
    grads, variables = ([pair[part] for pair in given if pair[0] is not None] for part in (0, 1))
    if not grads:
        raise ValueError(f"No gradients provided for any variable: {[str(var) for _, var in given]}.")

    def decide(strategy: Strategy | None, grads: list[Gradient]) -> Updated:
        def step(own: list[Gradient]) -> Updated:
            return optimizer.apply_gradients(list(zip(own, variables)), global_step, name)

        def apply() -> Operation | None:
            if strategy is None:
                return group.group(step(grads))
            return strategy.group(strategy.extended.call_for_each_replica(step, (grads,)))

        adjusted, accepted = judge(grads if strategy is None else strategy.extended._reduced("SUM", grads))
        return group.group(adjusted, apply() if accepted is True else cond(accepted, apply, group.no_op))

    if here.strategy is None or here.replica is None:
        return decide(None, grads)
    return here.replica.merge_call(decide, (grads,))


class MixedPrecisionLossScaleOptimizer(Optimizer):
    """Runs `opt` on a scaled loss, and skips the steps that `loss_scale` rejects."""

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
        return scaled_gradients(self._optimizer, self._loss_scale(), loss, *args, **kwargs)

    def apply_gradients(  # type: ignore[override]
        self,
        grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Updated:
        """The op that adjusts the scale and, unless it rejects the gradients, applies them."""
        return apply_if_accepted(self._optimizer, self._loss_scale.update, grads_and_vars, global_step, name)

    def variables(self) -> list[Variable]:
        """The inner optimizer's variables, and the scale's."""
        return [*self._optimizer.variables(), *self._loss_scale._trackable_children().values()]


def _as_keras_takes_it(rule: LossScale | None) -> tuple[bool, float, int | None]:
    if isinstance(rule, FixedLossScale):
        return False, rule._loss_scale_value, None
    if isinstance(rule, DynamicLossScale) and rule.multiplier == 2:
        return True, rule.initial_loss_scale, rule.increment_period
    raise ValueError(f"A Keras optimizer takes a fixed loss scale, or a dynamic one with a multiplier of 2: {rule}")


def enable_mixed_precision_graph_rewrite(opt: Any, loss_scale: LossScale | float | str = "dynamic") -> Any:
    """`opt`, of TensorFlow 1 or of Keras 2, with loss scaling.

    The graph keeps its dtypes. That is what TensorFlow does on a CPU; on a recent GPU it moves some ops to float16.
    """
    if isinstance(opt, MixedPrecisionLossScaleOptimizer) or "LossScaleOptimizer" in type(opt).__name__:
        raise ValueError(f'"opt" must not already be an instance of a {type(opt).__name__}.')
    if isinstance(opt, Optimizer):
        wrapped = MixedPrecisionLossScaleOptimizer(opt, loss_scale)
    elif keras := next((each for each in type(opt).__mro__ if each.__name__ == "OptimizerV2"), None):
        wrap = sys.modules[keras.__module__.partition(".")[0]].mixed_precision.LossScaleOptimizer
        wrapped = wrap(opt) if loss_scale == "dynamic" else wrap(opt, *_as_keras_takes_it(get(loss_scale)))
    else:
        raise ValueError(f'"opt" must be an instance of a tf.train.Optimizer or a Keras 2 optimizer, but got: {opt}')
    config.set_optimizer_experimental_options({"auto_mixed_precision": True})
    return wrapped


def disable_mixed_precision_graph_rewrite() -> None:
    """Clears the option `auto_mixed_precision`. Optimizers that scale their loss go on doing so."""
    config.set_optimizer_experimental_options({"auto_mixed_precision": False})
