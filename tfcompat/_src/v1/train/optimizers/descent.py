"""Gradient descent: plain, proximal and with momentum."""

from typing import Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.v1.train.optimizers.fused import FusedOptimizer, like


class GradientDescentOptimizer(FusedOptimizer):
    _rule = "GradientDescent"
    _sparse_ops = 2
    _hyperparameters = {"alpha": "_learning_rate"}
    _learning_rate_tensor: Any = None

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _run_sparse(self, var: Any, values: Any, indices: Any) -> Any:
        step = IndexedSlices(values * like(self._learning_rate_tensor, var), indices)
        return getattr(var.scatter_sub(step, use_locking=self._use_locking), "op", None)


class ProximalGradientDescentOptimizer(FusedOptimizer):
    _rule = "ProximalGradientDescent"
    _hyperparameters = {
        "alpha": "_learning_rate",
        "l1": "_l1_regularization_strength",
        "l2": "_l2_regularization_strength",
    }

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength


class MomentumOptimizer(FusedOptimizer):
    _rule = "Momentum"
    _slot_inputs = {"accum": "momentum"}
    _hyperparameters = {"lr": "_learning_rate", "momentum": "_momentum"}

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._momentum, self._use_nesterov = learning_rate, momentum, use_nesterov

    def _arguments(self, var: Any) -> dict[str, Any]:
        return super()._arguments(var) | {"use_nesterov": self._use_nesterov}
