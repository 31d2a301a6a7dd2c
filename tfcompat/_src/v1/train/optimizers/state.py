"""The variables that an optimizer owns: slots for each trained variable, and a few of its own."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.context import executing_eagerly, executing_eagerly_outside_functions, get_default_graph
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.v1.train import slots
from tfcompat._src.variables.resource import is_resource_variable
from tfcompat._src.variables.trackable import CheckpointInitialValueCallable, SaveType, Trackable
from tfcompat._src.variables.variable import VariableV1

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.saving.checkpoint.restoring import Position
    from tfcompat._src.types.dtypes import DType
    from tfcompat._src.types.shapes import ShapeLike
    from tfcompat._src.variables.arguments import InitializerLike
    from tfcompat._src.variables.base import Variable


def var_key(var: Variable) -> Hashable:
    """A hashable name for a variable, the same for all the copies of a distributed one."""
    var = var._distributed_container() if hasattr(var, "_distributed_container") else var
    if is_resource_variable(var) and not var._in_graph_mode:
        return var._unique_id
    return var.op.graph, var.op.name


def _current_graph() -> Graph | None:
    """The graph outside any function; None for eager execution."""
    if executing_eagerly_outside_functions():
        return None
    graph: Any = get_default_graph()
    while graph.building_function:
        graph = graph.outer_graph
    return graph


def _graph_of(variable: Variable) -> Graph | None:
    return variable.graph if getattr(variable, "_in_graph_mode", True) else None


class OptimizerState(Trackable):
    def __init__(self) -> None:
        self._slots: dict[str, dict[Hashable, Variable]] = {}
        self._non_slot_dict: dict[tuple[str, Graph | None], Variable] = {}
        self._deferred_slot_restorations: dict[str, dict[Hashable, list[Position]]] = {}

    def get_slot(self, var: Variable, name: str) -> Any:
        """The slot called `name` that goes with `var`, or None if it has not been made."""
        named = self._slots.get(name)
        return named.get(var_key(var)) if named else None

    def get_slot_names(self) -> list[str]:
        """The sorted names of the slots made so far."""
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """The optimizer's variables in the current graph, by name."""
        owned = [*self._non_slot_variables(), *(slot for named in self._slots.values() for slot in named.values())]
        graph = _current_graph()
        return sorted((each for each in owned if _graph_of(each) is graph), key=lambda each: each.name)

    def _create_non_slot_variable(self, initial_value: InitializerLike, name: str, colocate_with: Variable) -> Variable:
        key = name, _graph_of(colocate_with)
        if key not in self._non_slot_dict:
            restored = self._preload_simple_restoration(name) if executing_eagerly() else None
            with slots.beside(colocate_with):
                variable = VariableV1(
                    restored or initial_value,
                    name=name,
                    trainable=False,
                    use_resource=is_resource_variable(colocate_with),
                )
            self._handle_deferred_dependencies(name=name, trackable=variable)
            self._non_slot_dict[key] = variable
        return self._non_slot_dict[key]

    def _get_non_slot_variable(self, name: str, graph: Graph | None = None) -> Variable | None:
        return self._non_slot_dict.get((name, graph))

    def _non_slot_variables(self) -> Iterable[Variable]:
        return self._non_slot_dict.values()

    def _current_non_slot_variable(self, name: str) -> Any:
        return self._get_non_slot_variable(name, _current_graph())

    def _trackable_children(
        self, save_type: SaveType | str = SaveType.CHECKPOINT, **kwargs: object
    ) -> dict[str, Trackable]:
        graph = _current_graph()
        names = sorted(name for name, owner in self._non_slot_dict if owner is graph)
        return {name: self._non_slot_dict[name, graph] for name in names} | super()._trackable_children(
            save_type, **kwargs
        )

    def _lookup_dependency(self, name: str, cached_dependencies: object = None) -> Trackable | None:
        found = super()._lookup_dependency(name)
        return self._current_non_slot_variable(name) if found is None else found

    def _slot_dict(self, slot_name: str) -> dict[Hashable, Variable]:
        return self._slots.setdefault(slot_name, {})

    def _slot(self, var: Variable, slot_name: str, create: Callable[[], Variable]) -> Variable:
        named, key = self._slot_dict(slot_name), var_key(var)
        if key not in named:
            slot = create()
            self._restore_slot_variable(slot_name, var, slot)
            named[key] = slot
        return named[key]

    def _get_or_make_slot(self, var: Variable, val: Tensor, slot_name: str, op_name: str) -> Variable:
        return self._slot(var, slot_name, lambda: slots.create_slot(var, val, op_name))

    def _get_or_make_slot_with_initializer(
        self, var: Variable, initializer: InitializerLike, shape: ShapeLike, dtype: DType, slot_name: str, op_name: str
    ) -> Variable:
        return self._slot(
            var, slot_name, lambda: slots.create_slot_with_initializer(var, initializer, shape, dtype, op_name)
        )

    def _zeros_slot(self, var: Variable, slot_name: str, op_name: str) -> Variable:
        return self._slot(var, slot_name, lambda: slots.create_zeros_slot(var, op_name))

    def _restore_slot_variable(self, slot_name: str, variable: Variable, slot_variable: Variable) -> None:
        waiting = self._deferred_slot_restorations.get(slot_name, {}).pop(var_key(variable), [])
        for position in sorted(waiting, key=lambda each: each.restore_uid, reverse=True):
            position.restore(slot_variable)

    def _create_or_restore_slot_variable(
        self, slot_variable_position: Position, slot_name: str, variable: Variable
    ) -> None:
        """Restores a slot from a checkpoint: eagerly it is made at once, and in a graph the restore waits for it."""
        slot = self.get_slot(variable, slot_name)
        if slot is None and executing_eagerly() and slot_variable_position.is_simple_variable():
            with init_scope():
                initializer = CheckpointInitialValueCallable(slot_variable_position)
                slot = self._get_or_make_slot_with_initializer(
                    variable,
                    initializer,
                    variable.shape,
                    variable.dtype,
                    slot_name,
                    self._name,  # type: ignore[attr-defined]
                )
        if slot is not None:
            slot_variable_position.restore(slot)
        else:
            waiting = self._deferred_slot_restorations.setdefault(slot_name, {})
            waiting.setdefault(var_key(variable), []).append(slot_variable_position)
