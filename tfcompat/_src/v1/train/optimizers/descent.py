"""Gradient descent: plain, proximal and with momentum."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.v1.train.optimizers.fused import FusedOptimizer, like

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.v1.train.arguments import Hyperparameter
    from tfcompat._src.variables.arguments import Updated
    from tfcompat._src.variables.base import Variable


class GradientDescentOptimizer(FusedOptimizer):
    """Subtracts `learning_rate * grad` from each variable. It has no slots; repeated rows of a sparse gradient add
    up.

    >>> x = tf.Variable(1.0)
    >>> _ = tf.compat.v1.train.GradientDescentOptimizer(0.25).minimize(lambda: x * x, var_list=[x])
    >>> float(x)
    0.5
    """

    _rule = "GradientDescent"
    _sparse_ops, _resource_sparse_ops = 2, 4
    _hyperparameters = {"alpha": "_learning_rate"}
    _learning_rate_tensor: Tensor | None = None

    def __init__(self, learning_rate: Hyperparameter, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _run_sparse(self, var: Variable, values: Tensor, indices: Tensor) -> Updated:
        step = IndexedSlices(values * like(not_none(self._learning_rate_tensor), var), indices)
        return getattr(var.scatter_sub(step, use_locking=self._use_locking), "op", None)


class ProximalGradientDescentOptimizer(FusedOptimizer):
    """Gradient descent, with each step followed by L1 and L2 shrinkage. The L1 part can set weights to exactly zero."""

    _rule = "ProximalGradientDescent"
    _hyperparameters = {
        "alpha": "_learning_rate",
        "l1": "_l1_regularization_strength",
        "l2": "_l2_regularization_strength",
    }

    def __init__(
        self,
        learning_rate: Hyperparameter,
        l1_regularization_strength: Hyperparameter = 0.0,
        l2_regularization_strength: Hyperparameter = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength


class MomentumOptimizer(FusedOptimizer):
    """Keeps `total = momentum * total + grad`, and subtracts `learning_rate * total` from the variable.

    With `use_nesterov` it subtracts `learning_rate * (grad + momentum * total)`. A sparse gradient moves only its
    rows, and the totals of the other rows do not decay.

    >>> x, optimizer = tf.Variable(0.0), tf.compat.v1.train.MomentumOptimizer(1.0, 0.5)
    >>> for _ in range(2):
    ...     _ = optimizer.apply_gradients([(1.0, x)])
    >>> float(x)
    -2.5
    """

    _rule = "Momentum"
    _slot_inputs = {"accum": "momentum"}
    _hyperparameters = {"lr": "_learning_rate", "momentum": "_momentum"}

    def __init__(
        self,
        learning_rate: Hyperparameter,
        momentum: Hyperparameter,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._momentum, self._use_nesterov = learning_rate, momentum, use_nesterov

    def _arguments(self, var: Variable) -> dict[str, Any]:
        return super()._arguments(var) | {"use_nesterov": self._use_nesterov}
