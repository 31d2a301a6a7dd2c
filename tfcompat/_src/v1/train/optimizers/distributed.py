"""`Optimizer.apply_gradients` under a strategy: the replicas' gradients are summed, and each copy is updated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.distribute.context import here, standing
from tfcompat._src.distribute.values import PerReplica, select_replica
from tfcompat._src.graph.scopes import device_v1, init_scope, name_scope_v1
from tfcompat._src.ops.control_flow import group

if TYPE_CHECKING:
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.v1.train.arguments import Gradient
    from tfcompat._src.variables.arguments import Updated
    from tfcompat._src.variables.base import Variable


def apply_on_replicas(
    optimizer: Any,
    pairs: Sequence[tuple[Gradient, Variable]],
    global_step: Variable | None,
    name: str | None,
    skip_aggregation: bool,
) -> Updated:
    grads, variables = (list(column) for column in zip(*pairs))
    owners = [getattr(var, "_distribute_strategy", None) for var in variables]
    strategy = here.strategy or next(filter(None, owners))
    if not strategy.extended._mirrors:
        return optimizer._apply(pairs, global_step, name)
    for var, owner in zip(variables, owners):
        if owner is not strategy:
            raise ValueError(f"The variable {var.name} was not created in the scope of {strategy}. Create it there.")
    if here.strategy is not None and here.replica is None:
        raise RuntimeError("`apply_gradients()` cannot be called in cross-replica context. Use `strategy.run`.")

    def merge(
        strategy: Strategy, grads: list[object], variables: list[Variable], global_step: Variable | None
    ) -> Updated:
        if any(isinstance(var, PerReplica) for var in variables):
            raise ValueError("Every replica must apply gradients to the same variables, in the same order.")
        totals = grads if skip_aggregation else strategy.extended._reduced("SUM", grads)
        return _apply_to_copies(optimizer, strategy, totals, variables, global_step, name)

    if here.strategy is None:  # outside the scope there is one gradient, which every copy takes as it is
        with strategy.scope():
            return _apply_to_copies(optimizer, strategy, grads, variables, global_step, name)
    return here.replica.merge_call(merge, (grads, variables, global_step))


def _apply_to_copies(
    optimizer: Any,
    strategy: Strategy,
    grads: list[object],
    variables: list[Variable],
    global_step: Variable | None,
    name: str | None,
) -> Updated:
    with init_scope(), strategy.extended._creating_variables():
        optimizer._create_slots(variables)
    with name_scope_v1(name, optimizer.get_name()) as name:
        optimizer._prepare()
        finished = []
        for index, place in enumerate(strategy.extended._places):
            with device_v1(place), standing(strategy, updating=index):
                updates = [optimizer._update(grad, var) for grad, var in zip(select_replica(index, grads), variables)]
                finished.append(optimizer._finish(updates, f"update_{index}"))
        return optimizer._conclude(finished, global_step, name, lambda done, name: group.group(done, name=name))
