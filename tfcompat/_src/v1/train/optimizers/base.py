"""`tf.compat.v1.train.Optimizer`: computes gradients and applies them through methods that subclasses supply."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.autodiff.gradients import gradients_v1
from tfcompat._src.autodiff.tape import GradientTape
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.distribute.context import here
from tfcompat._src.distribute.losses import get_loss_reduction
from tfcompat._src.distribute.reductions import ReduceOp
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection, get_collection_ref
from tfcompat._src.graph.scopes import (
    colocate_with,
    control_dependencies,
    init_scope,
    internal_name_scope,
    name_scope_v1,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow import group
from tfcompat._src.types import dtypes, nest
from tfcompat._src.v1.train.optimizers.distributed import apply_on_replicas
from tfcompat._src.v1.train.optimizers.state import OptimizerState
from tfcompat._src.variables.assignment import assign_add
from tfcompat._src.variables.resource import is_resource_variable
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import TensorLike
    from tfcompat._src.types.dtypes import DType
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.v1.train.arguments import Gradient, Hyperparameter
    from tfcompat._src.variables.arguments import Updated


def deduplicate_indexed_slices(values: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    """The sum of the values of each distinct index, and those indices."""
    distinct, positions = raw.Unique(indices)
    return raw.UnsortedSegmentSum(values, positions, raw.Size(distinct)), distinct


def _require_optimizable(target: object) -> None:
    if executing_eagerly() and isinstance(target, Tensor):
        raise NotImplementedError("Trying to update a Tensor ", target)
    if not isinstance(target, (Variable, Tensor)) and not is_resource_variable(target):
        raise NotImplementedError("Trying to optimize unsupported type ", target)


def _as_gradient(grad: TensorLike | None) -> Gradient | None:
    if grad is None or isinstance(grad, (Tensor, IndexedSlices)):
        return grad
    try:
        return convert(grad)
    except TypeError:
        raise TypeError(f"Gradient must be convertible to a Tensor or IndexedSlices, or None: {grad!s}") from None


def _abstract(self: object, *args: object, **kwargs: object) -> Any:
    raise NotImplementedError


class Optimizer(OptimizerState):
    """A subclass makes its slots in `_create_slots`, its constants in `_prepare`, and has the `_apply_*` methods."""

    GATE_NONE, GATE_OP, GATE_GRAPH = 0, 1, 2

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError("Must specify the optimizer name")
        OptimizerState.__init__(self)
        self._use_locking, self._name = use_locking, name

    def get_name(self) -> str:
        """The name that its ops and slots are named after."""
        return self._name

    def minimize(
        self,
        loss: Tensor | Callable[[], Tensor],
        global_step: Variable | None = None,
        var_list: Nest[Variable] | None = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Tensor | None = None,
    ) -> Updated:
        """`compute_gradients` and then `apply_gradients`. Raises ValueError if no variable has a gradient."""
        grads_and_vars = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        if all(grad is None for grad, _ in grads_and_vars):
            raise ValueError(
                "No gradients provided for any variable, check your graph for ops that do not support gradients, "
                f"between variables {[str(var) for _, var in grads_and_vars]} and loss {loss}."
            )
        return self.apply_gradients(grads_and_vars, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Tensor | Callable[[], Tensor],
        var_list: Nest[Variable] | None = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Tensor | None = None,
    ) -> list[tuple[Gradient | None, Variable]]:
        """(gradient, variable) pairs. `loss` is a tensor, or a function of no arguments (eagerly it must be)."""
        if callable(loss):
            return self._taped_gradients(loss, var_list, grad_loss)
        if executing_eagerly():
            raise RuntimeError(
                "`loss` passed to Optimizer.compute_gradients should be a function when eager execution is enabled."
            )
        if gate_gradients not in (self.GATE_NONE, self.GATE_OP, self.GATE_GRAPH):
            raise ValueError(f"gate_gradients must be GATE_NONE, GATE_OP or GATE_GRAPH. Not {gate_gradients}")
        self._assert_valid_dtypes([loss] if grad_loss is None else [loss, grad_loss])
        if var_list is None:
            var_list = [*map(get_collection, (GraphKeys.TRAINABLE_VARIABLES, GraphKeys.TRAINABLE_RESOURCE_VARIABLES))]
        var_list = nest.flatten(var_list)
        if not var_list:
            raise ValueError("No variables to optimize.")
        for var in var_list:
            _require_optimizable(var)
        grads = gradients_v1(
            self._scale_loss(loss),
            [var._ref() if hasattr(type(var), "_ref") else var for var in var_list],
            grad_ys=grad_loss,
            gate_gradients=gate_gradients == self.GATE_OP,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
        )
        if gate_gradients == self.GATE_GRAPH:
            grads = group.tuple(grads)
        pairs = list(zip(grads, var_list))
        self._assert_valid_dtypes([var for grad, var in pairs if grad is not None and var.dtype is not dtypes.resource])
        return pairs

    def _taped_gradients(
        self, loss: Callable[[], Tensor], var_list: Any, grad_loss: Tensor | None
    ) -> list[tuple[Gradient | None, Variable]]:
        with GradientTape() as tape:
            if var_list is not None:
                tape.watch(var_list)
            value = self._scale_loss(loss())
        var_list = tape.watched_variables() if var_list is None else var_list
        with control_dependencies([value]):
            return list(zip(tape.gradient(value, var_list, grad_loss), var_list))

    @staticmethod
    def _scale_loss(loss_value: Tensor) -> Tensor:
        """The replicas' gradients are summed, so under an estimator a mean loss is divided among them."""
        if here.strategy is None:
            return loss_value
        is_scaled = get_default_graph()._is_loss_scaled_by_optimizer = get_loss_reduction() is ReduceOp.MEAN
        return loss_value * (1 / here.strategy.num_replicas_in_sync) if is_scaled else loss_value

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
        skip_gradients_aggregation: bool = False,
    ) -> Updated:
        """The op that updates each variable, and then adds one to `global_step`."""
        given = [(_as_gradient(grad), var) for grad, var in grads_and_vars]
        if not given:
            raise ValueError("No variables provided.")
        for _, var in given:
            _require_optimizable(var)
        pairs = [(grad, var) for grad, var in given if grad is not None]
        if not pairs:
            raise ValueError(f"No gradients provided for any variable: {[str(var) for _, var in given]}.")
        if here.strategy is not None or any(getattr(var, "_distribute_strategy", None) for _, var in pairs):
            return apply_on_replicas(self, pairs, global_step, name, skip_gradients_aggregation)
        return self._apply(pairs, global_step, name)

    def _apply(
        self, pairs: Sequence[tuple[Gradient, Variable]], global_step: Variable | None, name: str | None
    ) -> Updated:
        with init_scope():
            self._create_slots([var for _, var in pairs])
        with name_scope_v1(name, self._name) as name:
            self._prepare()
            return self._conclude([self._update_in_scope(grad, var) for grad, var in pairs], global_step, name)

    def _conclude(
        self,
        updates: list[Updated],
        global_step: Variable | None,
        name: str,
        finish: Callable[[list[Updated], str], Updated] | None = None,
    ) -> Updated:
        finish = finish or self._finish
        if global_step is None:
            done = finish(updates, name)
        else:
            with control_dependencies([finish(updates, "update")]), colocate_with(global_step):
                if is_resource_variable(global_step):
                    done = global_step.assign_add(1, name=name, read_value=False)
                else:
                    done = assign_add(global_step, 1, name=name)
        if not executing_eagerly():
            done = done.op if isinstance(done, Tensor) else done
            if not any(done is other for other in get_collection_ref(GraphKeys.TRAIN_OP)):
                get_collection_ref(GraphKeys.TRAIN_OP).append(done)
        return done

    def _update_in_scope(self, grad: Gradient, var: Variable) -> Updated:
        if executing_eagerly():
            return self._update(grad, var)
        label = var.op.name if getattr(var, "_in_graph_mode", True) else ""
        with internal_name_scope(f"update_{label}"), colocate_with(var):
            return self._update(grad, var)

    def _update(self, grad: Gradient, var: Variable) -> Updated:
        """Updates one variable, and then applies its constraint."""
        if isinstance(var, Tensor):
            raise NotImplementedError("Trying to update a Tensor ", var)
        resource = is_resource_variable(var)
        if isinstance(grad, IndexedSlices):
            if var.constraint is not None:
                raise RuntimeError("Cannot use a constraint function on a sparse variable.")
            if resource:
                return self._resource_apply_sparse_duplicate_indices(grad.values, var, grad.indices)
            return self._apply_sparse_duplicate_indices(grad, var)
        update = self._resource_apply_dense(grad, var) if resource else self._apply_dense(grad, var)
        if var.constraint is None:
            return update
        with contextlib.nullcontext() if update is None else control_dependencies([update]):
            return var.assign(var.constraint(var))

    def _assert_valid_dtypes(self, tensors: Iterable[Tensor | Variable]) -> None:
        valid = self._valid_dtypes()
        for tensor in tensors:
            if tensor.dtype.base_dtype not in valid:
                raise ValueError(
                    f"Invalid type {tensor.dtype.base_dtype!r} for {tensor.name}, expected: {list(valid)}."
                )

    def _valid_dtypes(self) -> set[DType]:
        return {dtypes.float16, dtypes.bfloat16, dtypes.float32, dtypes.float64}

    def _create_slots(self, var_list: list[Variable]) -> None:
        """Makes the slots that the updates need."""

    def _prepare(self) -> None:
        """Makes the tensors that all the updates share."""

    _apply_dense: Callable[..., Updated] = _abstract
    _resource_apply_dense: Callable[..., Updated] = _abstract
    _apply_sparse: Callable[..., Updated] = _abstract
    _resource_apply_sparse: Callable[..., Updated] = _abstract

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Variable, indices: Tensor) -> Updated:
        summed, distinct = deduplicate_indexed_slices(grad, indices)
        return self._resource_apply_sparse(summed, handle, distinct)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Updated:
        summed, distinct = deduplicate_indexed_slices(grad.values, grad.indices)
        return self._apply_sparse(IndexedSlices(summed, distinct, grad.dense_shape), var)

    def _finish(self, update_ops: list[Updated], name_scope: str) -> Updated:
        return group.group(*update_ops, name=name_scope)

    def _call_if_callable(self, param: Hyperparameter) -> TensorLike:
        return param() if callable(param) else param


def get_filtered_grad_fn(
    grad_fn: Callable[..., Iterable[tuple[Gradient | None, Variable]]],
) -> Callable[..., Iterable[tuple[Gradient | None, Variable]]]:
    """`grad_fn` without the pairs whose gradient is None."""
    return lambda *args, **kwargs: [(grad, var) for grad, var in grad_fn(*args, **kwargs) if grad is not None]
