"""The optimizers that divide by a growing sum of squared gradients: Adagrad, its proximal and dual forms, and FTRL."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.types import dtypes
from tfcompat._src.v1.train.optimizers.fused import FusedOptimizer, like

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.v1.train.arguments import Hyperparameter
    from tfcompat._src.variables.base import Variable

_PENALTIES = {"l1": "_l1_regularization_strength", "l2": "_l2_regularization_strength"}


def _positive(name: str, value: float) -> float:
    if value <= 0.0:
        raise ValueError(f"{name} must be positive: {value}")
    return value


class AdagradOptimizer(FusedOptimizer):
    """Steps by `learning_rate * grad / sqrt(accumulator)`, where the accumulator sums the squared gradients.

    There is no epsilon, so `initial_accumulator_value` must be positive. A sparse gradient moves only its rows.
    """

    _rule = "Adagrad"
    _slot_inputs = {"accum": "accumulator"}
    _hyperparameters = {"lr": "_learning_rate"}

    def __init__(
        self,
        learning_rate: Hyperparameter,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._initial_accumulator_value = _positive("initial_accumulator_value", initial_accumulator_value)

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, self._initial_accumulator_value, "accumulator", self._name)


class ProximalAdagradOptimizer(AdagradOptimizer):
    """Adagrad, with each step followed by L1 and L2 shrinkage. The L1 part can set weights to exactly zero."""

    _rule = "ProximalAdagrad"
    _hyperparameters = {"lr": "_learning_rate"} | _PENALTIES

    def __init__(
        self,
        learning_rate: Hyperparameter,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Hyperparameter = 0.0,
        l2_regularization_strength: Hyperparameter = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        super().__init__(learning_rate, initial_accumulator_value, use_locking, name)
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength


class AdagradDAOptimizer(FusedOptimizer):
    """Adagrad by dual averaging: each step computes the weights afresh from the sums of gradients and their squares.

    So a variable's initial value counts only through its gradients. The penalties grow with `global_step`.
    """

    _rule = "AdagradDA"
    _slot_inputs = {name: name for name in ("gradient_accumulator", "gradient_squared_accumulator")}
    _hyperparameters = {"lr": "_learning_rate"} | _PENALTIES

    def __init__(
        self,
        learning_rate: Hyperparameter,
        global_step: Variable,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Hyperparameter = 0.0,
        l2_regularization_strength: Hyperparameter = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._global_step = learning_rate, global_step
        self._initial_gradient_squared_accumulator_value = _positive(
            "initial_gradient_squared_accumulator_value", initial_gradient_squared_accumulator_value
        )
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            for slot_name, value in zip(self._slot_inputs, (0.0, self._initial_gradient_squared_accumulator_value)):
                self._filled_slot(var, value, slot_name, self._name)

    def _prepare(self) -> None:
        super()._prepare()
        self._global_step_on_worker = raw.Cast(convert(self._global_step) + 1, DstT=dtypes.int64)

    def _arguments(self, var: Variable) -> dict[str, Any]:
        return super()._arguments(var) | {"global_step": self._global_step_on_worker}


class FtrlOptimizer(FusedOptimizer):
    """Follow-the-regularized-leader, which with an L1 penalty gives sparse linear models. Its slots are `accum` and
    `linear`.

    `learning_rate_power` must not be positive, and 0 keeps the rate fixed. The accumulator's start and the penalties
    must not be negative.
    """

    _slot_inputs = {"accum": "accum", "linear": "linear"}
    _hyperparameters = {"lr": "_learning_rate", "lr_power": "_learning_rate_power"} | _PENALTIES

    def __init__(
        self,
        learning_rate: Hyperparameter,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
        beta: float | None = None,
    ) -> None:
        super().__init__(use_locking, name)
        if learning_rate_power > 0.0:
            raise ValueError(f"learning_rate_power {learning_rate_power:f} needs to be negative or zero")
        for argument, value in (
            ("initial_accumulator_value", initial_accumulator_value),
            ("l1_regularization_strength", l1_regularization_strength),
            ("l2_regularization_strength", l2_regularization_strength),
            ("l2_shrinkage_regularization_strength", l2_shrinkage_regularization_strength),
        ):
            if value < 0.0:
                raise ValueError(f"{argument} {value:f} needs to be positive or zero")
            setattr(self, f"_{argument}", value)
        self._learning_rate, self._learning_rate_power, self._beta = learning_rate, learning_rate_power, beta or 0.0
        self._accum_name, self._linear_name = accum_name, linear_name
        self._rule = "FtrlV2" if l2_shrinkage_regularization_strength > 0.0 else "Ftrl"

    _learning_rate_tensor: Tensor
    _l2_regularization_strength_tensor: Tensor
    _initial_accumulator_value: float
    _l2_shrinkage_regularization_strength: float

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, self._initial_accumulator_value, "accum", self._accum_name or self._name)
            self._zeros_slot(var, "linear", self._linear_name or self._name)

    def _prepare(self) -> None:
        op_count.add(self._rule != "FtrlV2")  # 1.15 makes a constant of the shrinkage even if there is none
        super()._prepare()

    def _arguments(self, var: Variable) -> dict[str, Any]:
        arguments = super()._arguments(var)
        if self._beta:
            rate = raw.Maximum(self._learning_rate_tensor, 1e-36)
            arguments["l2"] = like(self._l2_regularization_strength_tensor + self._beta / (2.0 * rate), var)
        if self._rule == "FtrlV2":
            arguments["l2_shrinkage"] = like(self._l2_shrinkage_regularization_strength, var)
        return arguments
