"""The optimizers of `tf.contrib.opt`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import colocate_with, control_dependencies
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import gather
from tfcompat._src.ops.control_flow import group
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.v1.train.moving_averages import ExponentialMovingAverage
from tfcompat._src.v1.train.optimizers.adaptive import AdamOptimizer
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.v1.train.optimizers.descent import MomentumOptimizer
from tfcompat._src.v1.train.optimizers.fused import FusedOptimizer, like
from tfcompat._src.variables.collection import global_variables
from tfcompat._src.variables.variable import Variable


def _rows(var: Variable) -> int | Tensor:
    return var.dims[0] if var.dims and var.dims[0] is not None else raw.Shape(var)[0]


def _summed(var: Variable, values: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    """The gradient of the whole variable, and a mask of the rows that `indices` name."""
    named = raw.UnsortedSegmentSum(raw.OnesLike(indices), indices, _rows(var)) > 0
    return raw.UnsortedSegmentSum(values, indices, _rows(var)), raw.Reshape(named, [-1] + [1] * (len(var.shape) - 1))


def _assign_together(*pairs: tuple[Variable, Tensor]) -> Operation | None:
    with control_dependencies([value for _, value in pairs]):
        return group.group(*[var.assign(value, read_value=False) for var, value in pairs])


def _corrected_rate(given: dict[str, Any]) -> Tensor:
    return given["lr"] * raw.Sqrt(1 - given["beta2_power"]) / (1 - given["beta1_power"])


class LazyAdamOptimizer(AdamOptimizer):
    """Adam whose sparse step leaves the other rows, and their averages, as they are."""

    def _run_sparse(self, var: Variable, values: Tensor, indices: Tensor) -> Operation | None:
        given, m, v = self._arguments(var), self.get_slot(var, "m"), self.get_slot(var, "v")
        distinct, places = raw.Unique(indices)
        grad = raw.UnsortedSegmentSum(values, places, raw.Size(distinct))
        mean = given["beta1"] * gather.gather(m, distinct) + (1 - given["beta1"]) * grad
        square = given["beta2"] * gather.gather(v, distinct) + (1 - given["beta2"]) * raw.Square(grad)
        step = _corrected_rate(given) * mean / (raw.Sqrt(square) + given["epsilon"])
        return group.group(
            m.scatter_update(IndexedSlices(mean, distinct)),
            v.scatter_update(IndexedSlices(square, distinct)),
            var.scatter_sub(IndexedSlices(step, distinct)),
        )


class NadamOptimizer(AdamOptimizer):
    """Adam with Nesterov's momentum. A sparse step decays every average but moves only the rows named."""

    def _arguments(self, var: Variable) -> dict[str, Any]:
        return super()._arguments(var) | {"use_nesterov": True}

    def _run_sparse(self, var: Variable, values: Tensor, indices: Tensor) -> Operation | None:
        given, m, v = self._arguments(var), self.get_slot(var, "m"), self.get_slot(var, "v")
        grad, named = _summed(var, values, indices)
        mean = given["beta1"] * m + (1 - given["beta1"]) * grad
        square = given["beta2"] * v + (1 - given["beta2"]) * raw.Square(grad)
        ahead = given["beta1"] * mean + (1 - given["beta1"]) * grad
        moved = var - _corrected_rate(given) * ahead / (raw.Sqrt(square) + given["epsilon"])
        return _assign_together((m, mean), (v, square), (var, gather.where(named, moved, var)))


class AdaMaxOptimizer(AdamOptimizer):
    """Adam that divides by the largest recent gradient."""

    _rule = "AdaMax"

    def __init__(
        self,
        learning_rate: TensorLike | Callable[[], TensorLike] = 0.001,
        beta1: TensorLike | Callable[[], TensorLike] = 0.9,
        beta2: TensorLike | Callable[[], TensorLike] = 0.999,
        epsilon: TensorLike | Callable[[], TensorLike] = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)

    def _get_beta_accumulators(self) -> Any:
        return self._current_non_slot_variable("beta1_power")

    def _create_slots(self, var_list: list[Any]) -> None:
        self._create_non_slot_variable(self._beta1, "beta1_power", min(var_list, key=lambda var: var.name))
        FusedOptimizer._create_slots(self, var_list)

    def _arguments(self, var: Variable) -> dict[str, Any]:
        return FusedOptimizer._arguments(self, var) | {"beta1_power": like(self._get_beta_accumulators(), var)}

    def _run_sparse(self, var: Variable, values: Tensor, indices: Tensor) -> Operation | None:
        given, m, v = self._arguments(var), self.get_slot(var, "m"), self.get_slot(var, "v")
        grad, named = _summed(var, values, indices)
        mean = given["beta1"] * m + (1 - given["beta1"]) * grad
        peak = raw.Maximum(given["beta2"] * v, raw.Abs(grad))
        moved = var - given["lr"] / (1 - given["beta1_power"]) * mean / (peak + given["epsilon"])
        changes = (m, mean), (v, peak), (var, moved)
        return _assign_together(*[(old, gather.where(named, new, old)) for old, new in changes])

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        power = self._get_beta_accumulators()
        with control_dependencies(update_ops), colocate_with(power):
            return group.group(power.assign(power * self._beta1_t, read_value=False), name=name_scope)


class DecoupledWeightDecayExtension(Optimizer):
    """A mixin that shrinks each variable by `weight_decay` of itself before the optimizer's own step."""

    def __init__(self, weight_decay: TensorLike | Callable[[], TensorLike], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._weight_decay = weight_decay
        self._decayed: set[int] | None = None

    def minimize(  # type: ignore[override]
        self, loss: Tensor, *args: Any, decay_var_list: Sequence[Variable] | None = None, **kwargs: Any
    ) -> Any:
        self._decayed = set(map(id, decay_var_list)) if decay_var_list else None
        return super().minimize(loss, *args, **kwargs)

    def apply_gradients(  # type: ignore[override]
        self,
        grads_and_vars: Iterable[tuple[Tensor | IndexedSlices | None, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
        decay_var_list: Sequence[Variable] | None = None,
    ) -> Any:
        if decay_var_list:
            self._decayed = set(map(id, decay_var_list))
        try:
            return super().apply_gradients(grads_and_vars, global_step, name)
        finally:
            self._decayed = None

    def _update(self, grad: Tensor | IndexedSlices, var: Variable) -> Any:
        if self._decayed is not None and id(var) not in self._decayed:
            return super()._update(grad, var)
        rate = like(convert(self._call_if_callable(self._weight_decay), name="weight_decay"), var)
        with control_dependencies([grad.values if isinstance(grad, IndexedSlices) else grad]):
            if isinstance(grad, IndexedSlices):
                rows = gather.gather(var, grad.indices)
                decay = var.scatter_update(IndexedSlices(rows - rate * rows, grad.indices))
            else:
                decay = var.assign_sub(rate * var, read_value=False)
        with control_dependencies([] if decay is None else [getattr(decay, "op", decay)]):
            return super()._update(grad, var)


def extend_with_decoupled_weight_decay(base_optimizer: type) -> type:
    """A subclass of an optimizer class whose first argument is `weight_decay`."""
    return type("OptimizerWithDecoupledWeightDecay", (DecoupledWeightDecayExtension, base_optimizer), {})


class AdamWOptimizer(DecoupledWeightDecayExtension, AdamOptimizer):  # type: ignore[misc]
    """Adam that first shrinks each variable by `weight_decay` of itself.

    The decay is not multiplied by the learning rate. A sparse gradient decays only its rows, and `decay_var_list` in
    `minimize` limits it to some variables.
    """

    def __init__(
        self,
        weight_decay: TensorLike | Callable[[], TensorLike],
        learning_rate: TensorLike | Callable[[], TensorLike] = 0.001,
        beta1: TensorLike | Callable[[], TensorLike] = 0.9,
        beta2: TensorLike | Callable[[], TensorLike] = 0.999,
        epsilon: TensorLike | Callable[[], TensorLike] = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        super().__init__(weight_decay, learning_rate, beta1, beta2, epsilon, use_locking, name)


class MomentumWOptimizer(DecoupledWeightDecayExtension, MomentumOptimizer):  # type: ignore[misc]
    """Momentum that first shrinks each variable by `weight_decay` of itself.

    The decay is not multiplied by the learning rate. A sparse gradient decays only its rows, and `decay_var_list` in
    `minimize` limits it to some variables.
    """

    def __init__(
        self,
        weight_decay: TensorLike | Callable[[], TensorLike],
        learning_rate: TensorLike | Callable[[], TensorLike],
        momentum: TensorLike | Callable[[], TensorLike],
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(weight_decay, learning_rate, momentum, use_locking, name, use_nesterov)


class WrappingOptimizer(Optimizer):
    """Leaves the gradients, the updates and the slots to another optimizer."""

    def __init__(self, opt: Optimizer, name: str) -> None:
        super().__init__(False, name)
        self._opt = opt

    def compute_gradients(self, *args: Any, **kwargs: Any) -> Any:
        return self._opt.compute_gradients(*args, **kwargs)

    def apply_gradients(self, *args: Any, **kwargs: Any) -> Any:
        return self._opt.apply_gradients(*args, **kwargs)

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        return self._opt.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._opt.get_slot_names()

    def variables(self) -> list[Variable]:
        return self._opt.variables()


class MovingAverageOptimizer(WrappingOptimizer):
    """Keeps a moving average of each trained variable, which `swapping_saver` saves in its place."""

    def __init__(
        self,
        opt: Optimizer,
        average_decay: TensorLike = 0.9999,
        num_updates: TensorLike | None = None,
        sequential_update: bool = True,
    ) -> None:
        super().__init__(opt, "MovingAverageOptimizer")
        self._averages = ExponentialMovingAverage(average_decay, num_updates)
        self._sequential, self._trained = sequential_update, list[Any]()

    def apply_gradients(  # type: ignore[override]
        self, grads_and_vars: Iterable[tuple[Tensor | IndexedSlices | None, Variable]], *args: Any, **kwargs: Any
    ) -> Any:
        pairs = list(grads_and_vars)
        step = self._opt.apply_gradients(pairs, *args, **kwargs)
        self._trained = [var for grad, var in pairs if grad is not None]
        with control_dependencies([step] if self._sequential else []):
            return group.group(step, self._averages.apply(self._trained), name="train_with_avg")

    def swapping_saver(
        self,
        var_list: Sequence[Variable] | dict[str, Variable] | None = None,
        name: str = "swapping_saver",
        **kwargs: Any,
    ) -> Saver:
        """A Saver that stores each average under its variable's name, and the reverse. Call it after `minimize`."""
        if not self._trained:
            raise RuntimeError("Must call apply_gradients or minimize before creating the swapping_saver")
        var_list = global_variables() if var_list is None else var_list
        named = var_list if isinstance(var_list, dict) else {var.op.name: var for var in var_list}
        partners: dict[int, Any] = {}
        for var in self._trained:
            average = self._averages.average(var)
            partners |= {id(var): average, id(average): var}
        swapped = {key: partners.get(id(var), var) for key, var in named.items()}
        if set(map(id, swapped.values())) != set(map(id, named.values())):
            raise ValueError("var_list must hold both a variable and its moving average, or neither.")
        return Saver(swapped, name=name, **kwargs)
