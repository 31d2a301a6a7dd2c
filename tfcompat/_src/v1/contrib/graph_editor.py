"""`contrib.graph_editor`: walks, selects, copies and rewires parts of a graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypeVar

from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest

Selection: TypeAlias = "Graph | SubGraphView | Operation | Tensor | Iterable[Operation | Tensor]"
Pattern: TypeAlias = str | re.Pattern[str]
_Item = TypeVar("_Item")


def _unique(items: Iterable[_Item]) -> list[_Item]:
    return list({id(item): item for item in items}.values())


def _listed(items: Selection) -> list[Any]:
    if isinstance(items, Graph):
        return items.get_operations()
    if isinstance(items, SubGraphView):
        return list(items.ops)
    return [items] if isinstance(items, (Operation, Tensor)) else list(items)


def _ops(items: Selection) -> list[Operation]:
    ops = _listed(items)
    if strays := [each for each in ops if not isinstance(each, Operation)]:
        raise TypeError(f"Expected operations, but got {strays[0]!r}.")
    return ops


class SubGraphView:
    """Some ops of a graph. Its inputs are the tensors that they take from outside, and its outputs all of theirs."""

    def __init__(self, inside_ops: Selection = ()) -> None:
        self.ops = _unique(_ops(inside_ops))
        inside = set(self.ops)
        self.graph = self.ops[0].graph if self.ops else None
        self.inputs = _unique(tensor for op in self.ops for tensor in op.inputs if tensor.op not in inside)
        self.outputs = [tensor for op in self.ops for tensor in op.outputs]


def select_ops(
    *args: Selection | Pattern,
    graph: Graph | None = None,
    positive_filter: Callable[[Operation], object] | Literal[True] | None = None,
) -> list[Operation]:
    """The ops among `args`, and those of `graph` whose names match a regular expression among them."""
    found: list[Operation] = []
    for arg in args:
        if not isinstance(arg, (str, re.Pattern)):
            found += [each for each in _listed(arg) if isinstance(each, Operation)]
        elif graph is None:
            raise ValueError("Use the keyword argument 'graph' to use regex.")
        else:
            found += filter_ops_from_regex(graph, arg)
    return filter_ops(_unique(found), positive_filter or True)


def sgv(*args: Selection | Pattern, graph: Graph | None = None) -> SubGraphView:
    """A `SubGraphView` of the ops that `select_ops` finds in `args`. A single view is returned as it is."""
    return (
        args[0]
        if len(args) == 1 and isinstance(args[0], SubGraphView)
        else SubGraphView(select_ops(*args, graph=graph))
    )


def filter_ops(ops: Selection, positive_filter: Callable[[Operation], object] | Literal[True]) -> list[Operation]:
    """The ops that a function accepts, in their order; all of them if the filter is True."""
    return [op for op in _ops(ops) if positive_filter is True or positive_filter(op)]


def filter_ops_from_regex(ops: Selection, regex: Pattern) -> list[Operation]:
    """The ops in whose names the regular expression is found, at any position."""
    return filter_ops(ops, lambda op: re.search(regex, op.name))


def filter_ts(ops: Selection, positive_filter: Callable[[Tensor], object] | Literal[True]) -> list[Tensor]:
    """The inputs and outputs of `ops` that the filter accepts."""
    tensors = _unique(tensor for op in _ops(ops) for tensor in (*op.inputs, *op.outputs))
    return [tensor for tensor in tensors if positive_filter is True or positive_filter(tensor)]


def filter_ts_from_regex(ops: Selection, regex: Pattern) -> list[Tensor]:
    """The inputs and outputs of `ops` in whose names the regular expression is found, at any position."""
    return filter_ts(ops, lambda tensor: re.search(regex, tensor.name))


def _walk(
    seeds: list[Operation],
    neighbours: Callable[[Operation], list[Operation]],
    inclusive: bool,
    within_ops: Selection | None,
    within_fn: Callable[[Operation], object] | None,
) -> list[Operation]:
    allowed = set(_ops(within_ops or ()))
    found = _unique(op for op in seeds if not allowed or op in allowed)
    seen, seed_count = set(found), len(found)
    for op in found:
        for other in neighbours(op):
            if other not in seen and (not allowed or other in allowed) and (within_fn is None or within_fn(other)):
                seen.add(other)
                found.append(other)
    return found if inclusive else found[seed_count:]


def get_forward_walk_ops(
    seed_ops: Selection,
    inclusive: bool = True,
    within_ops: Selection | None = None,
    within_ops_fn: Callable[[Operation], object] | None = None,
    stop_at_ts: Selection = (),
) -> list[Operation]:
    """The ops that use the results of `seed_ops`. A tensor among the seeds stands for its consumers."""
    stops = set(map(id, _listed(stop_at_ts)))

    def consumers(op: Operation) -> list[Operation]:
        return [user for tensor in op.outputs if id(tensor) not in stops for user in tensor.consumers()]

    seeds = [op for seed in _listed(seed_ops) for op in ([seed] if isinstance(seed, Operation) else seed.consumers())]
    return _walk(seeds, consumers, inclusive, within_ops, within_ops_fn)


def get_backward_walk_ops(
    seed_ops: Selection,
    inclusive: bool = True,
    within_ops: Selection | None = None,
    within_ops_fn: Callable[[Operation], object] | None = None,
    stop_at_ts: Selection = (),
    control_inputs: bool = False,
) -> list[Operation]:
    """The ops that `seed_ops` take their inputs from. A tensor among the seeds stands for its op."""
    stops = set(map(id, _listed(stop_at_ts)))

    def producers(op: Operation) -> list[Operation]:
        return [each.op for each in op.inputs if id(each) not in stops] + (op.control_inputs if control_inputs else [])

    seeds = [seed if isinstance(seed, Operation) else seed.op for seed in _listed(seed_ops)]
    return _walk(seeds, producers, inclusive, within_ops, within_ops_fn)


def add_control_inputs(op: Operation, cops: Selection) -> None:
    """Makes `op` wait for the ops in `cops`. ValueError if one of them is a control input already."""
    added = _ops(cops)
    if known := [each.name for each in added if each in op.control_inputs]:
        raise ValueError(f"{known[0]} is already a control_input of {op.name}")
    op._add_control_inputs(added)


def reroute_ts(
    ts0: Selection, ts1: Selection, can_modify: Selection | None = None, cannot_modify: Selection | None = None
) -> int:
    """Has the consumers of each of `ts1` use its partner in `ts0` instead. Returns how many inputs changed."""
    news, olds = _listed(ts0), _listed(ts1)
    if len(news) != len(olds):
        raise ValueError(f"ts0 and ts1 have different sizes: {len(news)} != {len(olds)}")
    for new, old in zip(news, olds):
        if new.dtype.base_dtype is not old.dtype.base_dtype or not new.shape.is_compatible_with(old.shape):
            raise ValueError(f"{new!r} and {old!r} are not compatible.")
    allowed, barred = None if can_modify is None else set(_ops(can_modify)), set(_ops(cannot_modify or ()))
    edits = [
        (user, index, new)
        for new, old in zip(news, olds)
        for user in _unique(old.consumers())
        for index, tensor in enumerate(user.inputs)
        if tensor is old and new is not old and user not in barred and (allowed is None or user in allowed)
    ]
    for user, index, new in edits:
        user._update_input(index, new)
    return len(edits)


class TransformerInfo:
    """What became of each op and tensor in a copy."""

    def __init__(self, copies: dict[Operation, Operation]) -> None:
        self._transformed_ops = copies

    def transformed(
        self, original: Nest[Operation | Tensor], missing_fn: Callable[[Operation | Tensor], object] | None = None
    ) -> Any:
        """The copies of a nest of ops and tensors. One that has no copy gives `missing_fn(it)`, or None."""

        def copy_of(each: Operation | Tensor) -> object:
            copy = self._transformed_ops.get(each if isinstance(each, Operation) else each.op)
            if copy is None:
                return None if missing_fn is None else missing_fn(each)
            return copy if isinstance(each, Operation) else copy.outputs[each.value_index]

        return nest.map_structure(copy_of, original)


def _copy_node(op: Operation, inputs: list[Tensor], name: str) -> Operation:
    with op.graph.name_scope(None):
        copy: Operation = op.graph.add_node(op.binding, inputs, op.graph.claim_name(name))
    copy.device, copy.gradient_name, copy.custom_gradient = op.device, op.gradient_name, op.custom_gradient
    if copy.attrs.get("shared_name") == op.name:  # a copied variable is a new one
        copy.rebind({"shared_name": copy.name})
    if all(new.dims == old.dims for new, old in zip(inputs, op.inputs)):
        for new, old in zip(copy.outputs, op.outputs):
            new.dims, new.handle_data = old.dims, old.handle_data
    return copy


def copy_with_input_replacements(
    sgv: Selection, replacement_ts: Mapping[Tensor, Tensor], dst_graph: Graph | None = None, dst_scope: str = ""
) -> tuple[SubGraphView, TransformerInfo]:
    """Copies ops within their graph. The copies take the same inputs from outside, but for `replacement_ts`."""
    view = SubGraphView(sgv)
    if dst_graph not in (None, view.graph):
        raise NotImplementedError("Ops can be copied only within their own graph; use import_graph_def for another.")
    replacements = {id(old): new for old, new in replacement_ts.items()}
    prefix = f"{view.ops[0].graph.unique_name(dst_scope.rstrip('/'))}/" if dst_scope and view.ops else ""
    inside = set(view.ops)
    copies: dict[Operation, Operation] = {}
    pending = sorted(view.ops, key=lambda op: -op.index)
    expanded: set[Operation] = set()
    while pending:
        op = pending[-1]
        waiting = [each.op for each in op.inputs if each.op in inside and each.op not in copies]
        if waiting and op in expanded:
            raise ValueError(f"Cannot copy {op.name}, which is part of a cycle.")
        expanded.add(op)
        if waiting:
            pending += waiting
        elif pending.pop() not in copies:
            inputs = [
                copies[each.op].outputs[each.value_index] if each.op in inside else replacements.get(id(each), each)
                for each in op.inputs
            ]
            copies[op] = _copy_node(op, inputs, prefix + op.name)
    for op, copy in copies.items():
        copy._add_control_inputs([copies.get(each, each) for each in op.control_inputs])
    return SubGraphView([copies[op] for op in view.ops]), TransformerInfo(copies)


def graph_replace(
    target_ts: Nest[Tensor], replacement_ts: Mapping[Tensor, Tensor], dst_scope: str = ""
) -> Nest[Tensor]:
    """`target_ts` as they would be if the keys of `replacement_ts` had been their values."""
    upstream = get_backward_walk_ops(nest.flatten(target_ts), stop_at_ts=replacement_ts, control_inputs=True)
    between = get_forward_walk_ops(replacement_ts, within_ops=upstream)
    if not between:
        raise ValueError("Targets and replacements are not connected!")
    _, info = copy_with_input_replacements(between, replacement_ts, dst_scope=dst_scope)
    return info.transformed(target_ts, lambda tensor: tensor)
