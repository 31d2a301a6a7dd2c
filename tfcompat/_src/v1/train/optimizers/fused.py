"""The base of the built-in optimizers, each of whose updates is one Apply op."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.signature import SUM_DUPLICATES
from tfcompat._src.ops.array import creation
from tfcompat._src.v1.train import slots
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.resource import is_resource_variable

if TYPE_CHECKING:
    from tfcompat._src.composites.indexed_slices import IndexedSlices
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.variables.arguments import InitializerLike, Updated
    from tfcompat._src.variables.base import Variable


def like(value: TensorLike, var: Variable) -> Tensor:
    """A hyperparameter in a variable's dtype."""
    value, dtype = convert(value), var.dtype.base_dtype
    return value if value.dtype.base_dtype is dtype else raw.Cast(value, DstT=dtype)


class FusedOptimizer(Optimizer):
    """A subclass names its op in `_rule`, and gives the op's other inputs and attributes by name in `_arguments`."""

    _rule: str
    _slot_inputs: dict[str, str] = {}
    _hyperparameters: dict[str, str] = {}
    _tensor_suffix = "_tensor"
    _sparse_ops = 8  # how many ops 1.15 makes for a sparse update
    _resource_sparse_ops = 8  # and for that of a resource variable

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            for slot_name in self._slot_inputs.values():
                self._zeros_slot(var, slot_name, self._name)

    def _filled_slot(self, var: Variable, value: TensorLike, slot_name: str, op_name: str) -> None:
        if self.get_slot(var, slot_name) is not None:
            return
        dtype = var.dtype.base_dtype
        initializer: InitializerLike
        if is_full(var.dims):
            initializer = initializers.Constant(value, dtype)
        else:
            initializer = creation.fill(slots.shape_at_initialization(var), convert(value, dtype))
        self._get_or_make_slot_with_initializer(var, initializer, var.shape, dtype, slot_name, op_name)

    def _prepare(self) -> None:
        for attribute in self._hyperparameters.values():
            value = self._call_if_callable(getattr(self, attribute))
            name = {"_lr": "learning_rate"}.get(attribute, attribute[1:])
            setattr(self, attribute + self._tensor_suffix, convert(value, name=name))

    def _arguments(self, var: Variable) -> dict[str, Any]:
        suffix = self._tensor_suffix
        return {name: like(getattr(self, attribute + suffix), var) for name, attribute in self._hyperparameters.items()}

    def _run(self, var: Variable, grad: Tensor, **sparse: TensorLike) -> Updated:
        resource = is_resource_variable(var)
        op = getattr(raw, f"{'Resource' * resource}{'Sparse' * bool(sparse)}Apply{self._rule}")
        states = {"var": var} | {name: self.get_slot(var, slot) for name, slot in self._slot_inputs.items()}
        given = {name: state.handle if resource else state for name, state in states.items()}
        given |= self._arguments(var) | sparse
        inputs = [given.pop(arg.name, grad) for arg in op.inputs]
        done = op(*inputs, use_locking=self._use_locking, **given)
        return done if resource else done.op

    def _apply_dense(self, grad: Tensor, var: Variable) -> Updated:
        return self._run(var, grad)

    def _resource_apply_dense(self, grad: Tensor, var: Variable) -> Updated:
        return self._run(var, grad)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Updated:
        return self._run_sparse(var, grad.values, grad.indices)

    def _resource_apply_sparse(self, grad: Tensor, var: Variable, indices: Tensor) -> Updated:
        return self._run_sparse(var, grad, indices)

    def _run_sparse(self, var: Variable, values: Tensor, indices: Tensor) -> Updated:
        """Sums the repeated rows itself, with no Unique before it, so that a whole step compiles."""
        return self._run(var, values, indices=indices, **{SUM_DUPLICATES: True})

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Updated:
        if self._overrides("_apply_sparse"):
            return super()._apply_sparse_duplicate_indices(grad, var)
        with op_count.counted_as(self._sparse_ops):
            return self._apply_sparse(grad, var)

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Variable, indices: Tensor) -> Updated:
        if self._overrides("_resource_apply_sparse"):
            return super()._resource_apply_sparse_duplicate_indices(grad, handle, indices)
        with op_count.counted_as(self._resource_sparse_ops):
            return self._resource_apply_sparse(grad, handle, indices)

    def _overrides(self, method: str) -> bool:
        """A program's own sparse update is promised distinct indices."""
        return getattr(getattr(self, method), "__func__", None) is not getattr(FusedOptimizer, method)
