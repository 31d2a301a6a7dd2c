"""Turns an optimizer's update rule into its Apply, ResourceApply, SparseApply and ResourceSparseApply ops."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, merge_dim, merge_dims, with_rank, with_rank_at_least
from tfcompat._src.graph.signature import SUM_DUPLICATES
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.row_updates import group_rows, in_turn, merged
from tfcompat._src.types.arrays import Array, ArrayModule, Dims
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid, require_indices
from tfcompat._src.variables.kernels.assign import cell_dims

Rule = Callable[..., Sequence[Array]]


def _typed(name: str, is_state: bool, resource: bool) -> str:
    if is_state:
        return f"{name}: {'resource' if resource else 'Ref(T)'}"
    return f"{name}: { {'indices': 'Tindices', 'global_step': 'int64'}.get(name, 'T') }"


class _Update:
    """One of a rule's four ops."""

    def __init__(self, rule: Rule, states: int, resource: bool, sparse: bool) -> None:
        parameters = list(inspect.signature(rule).parameters.values())
        self.rule, self.states, self.resource, self.sparse = rule, states, resource, sparse
        self.names = [each.name for each in parameters[1:] if each.kind is not each.KEYWORD_ONLY]
        self.grad_at = self.names.index("grad" if "grad" in self.names else "delta")
        keywords = [each for each in parameters if each.kind is each.KEYWORD_ONLY]
        if sparse:
            self.names[self.grad_at : self.grad_at + 1] = ["grad", "indices"]
            keywords.append(
                inspect.Parameter(SUM_DUPLICATES, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=bool)
            )
        inputs = inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)
        self.__signature__ = inspect.Signature([parameters[0], inputs, *keywords])

    def register(self) -> None:
        op(
            name=f"{'Resource' * self.resource}{'Sparse' * self.sparse}Apply{self.rule.__name__}",
            inputs=", ".join(_typed(name, i < self.states, self.resource) for i, name in enumerate(self.names)),
            outputs="" if self.resource else "out: Ref(T)",
            attrs=f"T: numeric; {'Tindices: index; ' * self.sparse}use_locking: bool = False",
            writes=" ".join(self.names[: self.states]),
            shape=self.shape,
            weight=4,
        )(self).no_gradient()

    def shape(self, *inputs: Tensor) -> Dims:
        dims, grad = None, inputs[self.grad_at].dims
        for position, (name, tensor) in enumerate(zip(self.names, inputs)):
            if position < self.states:
                dims = merge_dims(dims, cell_dims(tensor), f"var and {name} do not have the same shape")
            elif tensor.dims and position != self.grad_at and name != "indices":
                with_rank(tensor.dims, 0, f"{name} is not a scalar: {bracketed(tensor.dims)}")
        if self.sparse:
            (count,) = with_rank(inputs[self.grad_at + 1].dims, 1, "indices must be one-dimensional")
            if with_rank_at_least(grad, 1, "var must be at least 1 dimensional") is not None and grad is not None:
                merge_dim(grad[0], count, "grad must be the same size as indices in the first dimension.")
                grad = (None, *grad[1:])
        if dims != grad:
            dims = merge_dims(dims, grad, f"var and grad do not have the same shape{bracketed(dims)} {bracketed(grad)}")
        return None if self.resource else dims

    def __call__(self, xp: ArrayModule, *inputs: Any, **attrs: object) -> Cell | None:
        cells, rest = inputs[: self.states], list(inputs[self.states :])
        values, at = [cell.peek() for cell in cells], self.grad_at - self.states
        shape = (*values[0].shape[: self.sparse], *rest[at].shape[self.sparse :])
        if any(value.shape != shape for value in values):
            shapes = " ".join(bracketed(each.shape) for each in (*values, rest[at]))
            raise invalid(f"var, its slots and grad do not have the same shape: {shapes}")
        if self.sparse:
            self._update_rows(xp, cells, values, rest, at, attrs)
        else:
            for cell, old, new in zip(cells, values, self.rule(xp, *values, *rest, **attrs)):
                if new is not old:
                    cell.write(new.astype(old.dtype) if new.dtype != old.dtype else new)
        return None if self.resource else cells[0]

    def _update_rows(
        self,
        xp: ArrayModule,
        cells: Sequence[Cell],
        tables: Sequence[Array],
        rest: list[Array],
        at: int,
        attrs: dict[str, object],
    ) -> None:
        grad, indices, sums = rest[at], rest[at + 1], attrs.pop(SUM_DUPLICATES)
        if not grad.size:
            return
        require_indices(xp, indices, len(tables[0]))
        groups = group_rows(xp, indices, len(tables[0]))
        rows: Sequence[Array] = [groups.rows_of(xp, table) for table in tables]

        def step(states: Sequence[Array], grad: Array) -> Sequence[Array]:
            return self.rule(xp, *states, *rest[:at], grad, *rest[at + 2 :], **attrs)

        if sums:
            rows = step(rows, merged(xp, xp.zeros(rows[0].shape, grad.dtype), groups.slots, grad, "add"))
        else:
            rows = in_turn(xp, rows, groups.slots, grad, step)
        for cell, table, new in zip(cells, tables, rows):
            cell.write_rows(groups.targets, new if new.dtype == table.dtype else new.astype(table.dtype))


def update_rule(states: int, ref: bool = True, sparse: bool = True) -> Callable[[Rule], Rule]:
    """Decorator. The rule takes `xp` and the op's inputs, and returns the first `states` of them, updated."""

    def register(rule: Rule) -> Rule:
        for resource in (True, False)[: 1 + ref]:
            for by_rows in (False, True)[: 1 + sparse]:
                _Update(rule, states, resource, by_rows).register()
        return rule

    return register
