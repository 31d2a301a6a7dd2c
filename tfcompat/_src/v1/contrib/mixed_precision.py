"""`contrib.mixed_precision`: the earlier form of loss scaling, in which a manager holds the factor."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.v1.train.optimizers import loss_scaling
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.variables.variable import VariableV1

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.v1.train.arguments import Gradient
    from tfcompat._src.variables.arguments import Updated
    from tfcompat._src.variables.base import Variable


class LossScaleManager(abc.ABC):
    """The base of the rules for the factor by which a `LossScaleOptimizer` multiplies the loss."""

    @abc.abstractmethod
    def get_loss_scale(self) -> Tensor | Variable:
        """The present factor, a float32 scalar."""

    @abc.abstractmethod
    def update_loss_scale(self, finite_grads: TensorLike) -> Operation | None:
        """The op that adjusts the factor after a step."""


class FixedLossScaleManager(LossScaleManager):
    """A factor of at least 1 that never changes."""

    def __init__(self, loss_scale: float) -> None:
        if loss_scale < 1:
            raise ValueError("loss scale must be at least 1.")
        self._loss_scale = convert(loss_scale, dtypes.float32)

    def get_loss_scale(self) -> Tensor:
        return self._loss_scale

    def update_loss_scale(self, finite_grads: TensorLike) -> Operation | None:
        return group.no_op()


class ExponentialUpdateLossScaleManager(LossScaleManager):
    """A factor that grows after `incr_every_n_steps` finite steps in a row, and shrinks after a number of others."""

    def __init__(
        self,
        init_loss_scale: float,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int = 2,
        incr_ratio: float = 2,
        decr_ratio: float = 0.8,
    ) -> None:
        self._periods, self._ratios = (incr_every_n_steps, decr_every_n_nan_or_inf), (incr_ratio, decr_ratio)
        self._loss_scale = VariableV1(convert(init_loss_scale, dtypes.float32), trainable=False, name="loss_scale")
        self._num_good_steps = VariableV1(0, trainable=False, name="good_steps")
        self._num_bad_steps = VariableV1(0, trainable=False, name="bad_steps")

    def get_loss_scale(self) -> Variable:
        return self._loss_scale

    def update_loss_scale(self, finite_grads: TensorLike) -> Operation | None:
        finite, scale = convert(finite_grads), convert(self._loss_scale)
        good = (self._num_good_steps + 1) * cast(finite, dtypes.int32)
        bad = self._num_bad_steps + cast(~finite, dtypes.int32)
        is_due = raw.SelectV2(finite, good >= self._periods[0], bad >= self._periods[1])
        grown, shrunk = scale * self._ratios[0], raw.Maximum(scale * self._ratios[1], 1.0)
        changed = raw.SelectV2(finite, raw.SelectV2(raw.IsFinite(grown), grown, scale), shrunk)
        goes_on = cast(~is_due, dtypes.int32)
        return group.group(
            self._loss_scale.assign(raw.SelectV2(is_due, changed, scale)),
            self._num_good_steps.assign(good * goes_on),
            self._num_bad_steps.assign(bad * goes_on),
        )


class LossScaleOptimizer(Optimizer):
    """Runs `opt` on a loss times the manager's factor, and skips each step whose gradients are not finite."""

    def __init__(self, opt: Optimizer, loss_scale_manager: LossScaleManager) -> None:
        super().__init__(False, opt.get_name())
        self._opt, self._loss_scale_manager = opt, loss_scale_manager

    def compute_gradients(
        self, loss: Tensor | Callable[[], Tensor], *args: Any, **kwargs: Any
    ) -> list[tuple[Gradient | None, Variable]]:
        """The inner optimizer's gradients of the scaled loss, scaled back."""
        scale = convert(self._loss_scale_manager.get_loss_scale())
        return loss_scaling.scaled_gradients(self._opt, scale, loss, *args, **kwargs)

    def apply_gradients(  # type: ignore[override]
        self,
        grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Updated:
        """The op that adjusts the factor and, if all gradients are finite, applies them."""

        def judge(grads: list[Gradient]) -> tuple[Operation | None, Tensor]:
            finite = loss_scaling.all_finite(grads)
            return self._loss_scale_manager.update_loss_scale(finite), finite

        return loss_scaling.apply_if_accepted(self._opt, judge, grads_and_vars, global_step, name)
