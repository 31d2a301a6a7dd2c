"""The optimizers that divide by a moving average of squared gradients: Adam, RMSProp and Adadelta."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.scopes import colocate_with, control_dependencies
from tfcompat._src.ops.control_flow import group
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.v1.train.optimizers.fused import FusedOptimizer, like
from tfcompat._src.variables.resource import is_resource_variable

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.v1.train.arguments import Hyperparameter
    from tfcompat._src.variables.arguments import Updated
    from tfcompat._src.variables.base import Variable


class AdamOptimizer(FusedOptimizer):
    """Adam: steps by `rate * m / (sqrt(v) + epsilon)`, for moving averages `m` of the gradient and `v` of its
    square.

    At step t, `rate` is `learning_rate * sqrt(1 - beta2**t) / (1 - beta1**t)`. A sparse gradient counts as zero in
    the other rows, which therefore keep moving. In a graph, initialize the variables after `minimize`, which makes
    the slots.

    >>> x = tf.Variable(1.0)
    >>> _ = tf.compat.v1.train.AdamOptimizer(0.1).minimize(lambda: x * x, var_list=[x])
    >>> round(float(x), 4)
    0.9
    """

    _rule = "Adam"
    _sparse_ops, _resource_sparse_ops = 33, 42
    _slot_inputs = {"m": "m", "v": "v"}
    _hyperparameters = {"lr": "_lr", "beta1": "_beta1", "beta2": "_beta2", "epsilon": "_epsilon"}
    _tensor_suffix = "_t"
    _lr_t: Tensor | None = None
    _beta1_t: Tensor | None = None
    _beta2_t: Tensor | None = None
    _epsilon_t: Tensor | None = None

    def __init__(
        self,
        learning_rate: Hyperparameter = 0.001,
        beta1: Hyperparameter = 0.9,
        beta2: Hyperparameter = 0.999,
        epsilon: Hyperparameter = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._beta1, self._beta2, self._epsilon = learning_rate, beta1, beta2, epsilon

    def _get_beta_accumulators(self) -> tuple[Variable, Variable]:
        return self._current_non_slot_variable("beta1_power"), self._current_non_slot_variable("beta2_power")

    def _create_slots(self, var_list: list[Variable]) -> None:
        first = min(var_list, key=lambda var: var.name)
        self._create_non_slot_variable(self._beta1, "beta1_power", first)
        self._create_non_slot_variable(self._beta2, "beta2_power", first)
        super()._create_slots(var_list)

    def _arguments(self, var: Variable) -> dict[str, Any]:
        first, second = self._get_beta_accumulators()
        return super()._arguments(var) | {"beta1_power": like(first, var), "beta2_power": like(second, var)}

    def _run_sparse(self, var: Variable, values: Tensor, indices: Tensor) -> Updated:
        """Every row's averages decay and every row moves, so this is the dense step with zeros in the other rows."""
        rows = var.dims[0] if var.dims and var.dims[0] is not None else raw.Shape(var)[0]
        return self._run(var, raw.UnsortedSegmentSum(values, indices, rows))

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Updated:
        return self._apply_sparse_shared(grad.values, var, grad.indices, lambda x, i, v: raw.ScatterAdd(x, i, v))

    def _resource_apply_sparse(self, grad: Tensor, var: Variable, indices: Tensor) -> Updated:
        return self._apply_sparse_shared(grad, var, indices, self._resource_scatter_add)

    def _apply_sparse_shared(self, grad: Tensor, var: Variable, indices: Tensor, scatter_add: object) -> Updated:
        """Variants of Adam override this one method for both kinds of variable."""
        return self._run_sparse(var, grad, indices)

    def _resource_scatter_add(self, x: Variable, i: Tensor, v: Tensor) -> Tensor:
        with control_dependencies([raw.ResourceScatterAdd(x.handle, i, v)]):
            return x.value()

    def _overrides(self, method: str) -> bool:
        kind = type(self)
        return any(getattr(kind, each) is not getattr(AdamOptimizer, each) for each in (method, "_apply_sparse_shared"))

    def _finish(self, update_ops: list[Updated], name_scope: str) -> Updated:
        first, second = self._get_beta_accumulators()
        with control_dependencies(update_ops), colocate_with(first):
            op_count.add(2 * is_resource_variable(first))  # 1.15 reads them back
            advanced = [
                power.assign(power * not_none(beta), use_locking=self._use_locking, read_value=False)
                for power, beta in ((first, self._beta1_t), (second, self._beta2_t))
            ]
        return group.group(*update_ops, *advanced, name=name_scope)


class RMSPropOptimizer(FusedOptimizer):
    """Steps by `learning_rate * grad / sqrt(rms + epsilon)`, with momentum; `rms` is a moving average of `grad**2`.

    `rms` starts at one, not at zero as in Keras, so the first steps are small. `centered` takes the square of the
    mean gradient off it. A sparse gradient moves only its rows.
    """

    _hyperparameters = {
        "lr": "_learning_rate",
        "rho": "_decay",
        "momentum": "_momentum",
        "epsilon": "_epsilon",
    }

    def __init__(
        self,
        learning_rate: Hyperparameter,
        decay: Hyperparameter = 0.9,
        momentum: Hyperparameter = 0.0,
        epsilon: Hyperparameter = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._decay, self._momentum, self._epsilon = learning_rate, decay, momentum, epsilon
        self._centered, self._rule = centered, "CenteredRMSProp" if centered else "RMSProp"
        self._slot_inputs = {"ms": "rms", **({"mg": "mg"} if centered else {}), "mom": "momentum"}

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            is_new = self.get_slot(var, "rms") is None
            op_count.add(2 * (is_new and (var.shape.num_elements() or 0) >= 1000))  # 1.15 fills so many ones
            self._filled_slot(var, 1.0, "rms", self._name)
            super()._create_slots([var])


class AdadeltaOptimizer(FusedOptimizer):
    """Scales the gradient by the root mean square of recent updates over that of recent gradients.

    Both averages decay by `rho`. The result is still multiplied by `learning_rate`, so pass 1.0 for the plain
    method.
    """

    _rule = "Adadelta"
    _slot_inputs = {"accum": "accum", "accum_update": "accum_update"}
    _hyperparameters = {"lr": "_lr", "rho": "_rho", "epsilon": "_epsilon"}
    _tensor_suffix = "_t"

    def __init__(
        self,
        learning_rate: Hyperparameter = 0.001,
        rho: Hyperparameter = 0.95,
        epsilon: Hyperparameter = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._rho, self._epsilon = learning_rate, rho, epsilon
