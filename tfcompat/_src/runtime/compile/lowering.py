"""Lowers part of a graph to a Routine: prunes, inlines calls, makes resources, folds constants and shares repeats."""

import dataclasses
import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from tfcompat._src.graph import dispatch, raw
from tfcompat._src.graph.control_flow_ops import BRANCH_OPS, CALL_OPS, LOOP_OPS
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Element, Links, Needed, live_loop_variables
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.runtime import failures
from tfcompat._src.runtime.compile import folding
from tfcompat._src.runtime.compile.kernel_calls import Value, calls_of
from tfcompat._src.runtime.compile.rewrites import rewrite
from tfcompat._src.runtime.compile.shape_inputs import mark_shape_inputs
from tfcompat._src.runtime.compile.steps import Routine, Step
from tfcompat._src.runtime.compile.views import viewed_inputs
from tfcompat._src.types import dtypes
from tfcompat._src.types.cell import Cell, ResourceStore

Source = tuple[int, Step | None]  # where a value is, and the step to wait for
_LARGEST_COMPARED = 16


class _View(NamedTuple):
    """A step's output that shares a reference variable's buffer in TensorFlow, and the last write that it saw."""

    step: Step
    position: int
    cell: int
    seen: Step | None


def may_hold_cell(tensor: Tensor) -> bool:
    """A reference, or identities of one: in TensorFlow they share its buffer, so their readers see later writes."""
    while tensor.captured is not None and hasattr(tensor.captured, "op"):
        tensor = tensor.captured
    while not tensor.dtype.is_ref and tensor.op.binding.op.aliases:
        tensor = tensor.op.inputs[0]
    return bool(tensor.dtype.is_ref)


def lower(
    feeds: Sequence[Tensor],
    fetches: Sequence[Tensor | None],
    targets: Sequence[Operation],
    store: ResourceStore,
    is_loop: bool = False,
    links: Links | None = None,
) -> Routine:
    """A routine from `feeds` to `fetches`, where a fetch of None gives None."""
    if links:
        fetches = [links.get(id(tensor), tensor) for tensor in fetches]
    routine = Routine()
    routine.inputs = [routine.new_slot(tensor) for tensor in feeds]
    sources: dict[int, Source] = {id(tensor): (slot, None) for tensor, slot in zip(feeds, routine.inputs)}
    lowering = _Lowering(routine, store)
    lowering.add_graph(sources, [*(f for f in fetches if f is not None), *targets], [], links)
    routine.outputs = [0 if tensor is None else lowering.current(sources[id(tensor)])[0] for tensor in fetches]
    routine.output_derefs = [
        i
        for i, tensor in enumerate(fetches)
        if tensor is not None and may_hold_cell(tensor) and not (is_loop and tensor is feeds[i])
    ]
    rewrite(routine, fetches)
    mark_shape_inputs(routine)
    return routine


def _lower_body(graph: FuncGraph, wanted: Sequence[bool], store: ResourceStore, is_loop: bool = False) -> Routine:
    fetches = [tensor if keep else None for tensor, keep in zip(graph.outputs, wanted)]
    return lower(graph.inputs, fetches, graph.control_outputs, store, is_loop)


def _place(steps: Sequence[Step], device: str) -> None:
    for step in steps:
        if not step.device:
            step.device = device
            for body in step.bodies:
                _place(body.steps, device)


def _constant_key(value: Value) -> Hashable | None:
    is_small = type(value) is np.ndarray and value.size <= _LARGEST_COMPARED and value.dtype != object
    return (value.shape, value.tobytes()) if is_small else None  # type: ignore[union-attr]


class _Lowering:
    """Builds one routine. Tensors go by `id`, since `==` on them makes an op."""

    def __init__(self, routine: Routine, store: ResourceStore) -> None:
        self.routine, self.store = routine, store
        self._calls: list[Operation] = []  # being inlined
        self._cell_slots: dict[int, int] = {}  # one slot for a resource, however many nodes name it
        self._applied: dict[Hashable, Step] = {}
        self._held_back: set[Step] = set()  # empty steps that wait for more than their inputs
        self._last_write: dict[int, Step] = {}
        self._reads: dict[int, list[Step]] = {}
        self._views: dict[int, _View] = {}  # by slot

    def add_graph(
        self, sources: dict[int, Source], sinks: Sequence[Element], entry: list[Step], links: Links | None = None
    ) -> list[Step]:
        """Adds what `sinks` need, after `entry`, and extends `sources` with every tensor that it computes."""
        needed = Needed(set(sources), links=links).add(sinks)
        done: dict[Operation, Step] = {}
        for node in needed.in_order():
            found = [sources[id(tensor)] for tensor in needed.inputs_of(node)]
            found, first = list(map(self.current, found)) if self._views else found, len(self.routine.steps)
            step = Step(node, inputs=tuple(slot for slot, _ in found))
            step.after = [before for _, before in found if before is not None]
            step.after += [done[other] for other in node.control_inputs if other in done] + entry
            wanted = [id(tensor) in needed.tensors for tensor in node.outputs]
            if node.type in CALL_OPS:
                self._inline(step, found, wanted)
            else:
                self._fill(step, wanted)
                self._share(step, entry)
                if step.calls and (step.derefs or self._views):
                    self._note_views(step)
            self.routine.steps.append(step)
            if node.device:
                _place(self.routine.steps[first:], node.device)
            done[node] = step
            for tensor, slot in zip(node.outputs, step.outputs):
                sources.setdefault(id(tensor), (slot, step))
        return list(done.values())

    def _note_views(self, step: Step) -> None:
        if step.derefs or not self._views.keys().isdisjoint(step.inputs):
            for position in viewed_inputs(step.node):
                slot = step.inputs[position]
                if position in step.derefs or slot in self._views:
                    cell = slot if position in step.derefs else self._views[slot].cell
                    self._views[step.outputs[position]] = _View(step, position, cell, self._last_write.get(cell))

    def current(self, source: Source) -> Source:
        """A view of a reference variable is taken again if the variable has been written in place since."""
        slot, before = source
        view = self._views.get(slot)
        write = view and self._last_write.get(view.cell)
        if not view or not write or write is view.seen or not write.node.attrs.get("validate_shape", True):
            return source
        inputs = list(view.step.inputs)
        inputs[view.position], made = self.current((inputs[view.position], view.step))
        outputs = tuple(map(self.routine.new_slot, view.step.node.outputs))
        after = [each for each in (before, made) if each]
        again = dataclasses.replace(view.step, inputs=tuple(inputs), outputs=outputs, after=after)
        if again.node.binding.op.has_effects:  # its check was of the earlier value
            again.calls = calls_of(dispatch.bind(raw.Snapshot, again.node.outputs[:1], None, {}))
        self._order_accesses(again, [inputs[i] for i in again.derefs])
        self._note_views(again)
        self.routine.steps.append(again)
        return outputs[view.position], again

    def _inline(self, call: Step, arguments: list[Source], wanted: list[bool]) -> None:
        """Puts the called graph's steps between two empty ones, so that what orders the call orders all of them."""
        graph = call.node.attrs["f"]
        entry = Step(call.node, after=call.after)
        self.routine.steps.append(entry)
        sources: dict[int, Source] = {}
        for inner, outer, (slot, _) in zip(graph.inputs, call.node.inputs, arguments):
            # A reference variable that is passed as a plain tensor is read as the call starts.
            reads_now = may_hold_cell(outer) and not may_hold_cell(inner)
            sources[id(inner)] = self._read(outer, slot, entry) if reads_now else (slot, entry)
        outputs = [tensor for tensor, keep in zip(graph.outputs, wanted) if keep]
        self._calls.append(call.node)
        call.after = [entry, *self.add_graph(sources, [*outputs, *graph.control_outputs], [entry])]
        self._calls.pop()
        results = []
        for tensor, keep in zip(graph.outputs, wanted):
            slot, before = sources[id(tensor)] if keep else (0, None)
            if keep and may_hold_cell(tensor):
                slot, before = self._read(tensor, slot, before or entry)
                call.after.append(before)
            results.append(slot)
        call.outputs = tuple(results)

    def _read(self, tensor: Tensor, slot: int, after: Step) -> tuple[int, Step]:
        calls = calls_of(dispatch.bind(raw.Snapshot, [tensor], None, {}))
        step = Step(tensor.op, calls, (slot,), (self.routine.new_slot(tensor),), [after], derefs=(0,))
        step.host = "it reads strings" if calls.binding.has_strings else ""
        self._order_accesses(step, [slot])
        self.routine.steps.append(step)
        return step.outputs[0], step

    def _fill(self, step: Step, wanted: list[bool]) -> None:
        """Gives a step its slots and its kernel. It gets none if its results are known, or are its inputs."""
        node, routine = step.node, self.routine
        binding, op = node.binding, node.binding.op
        if node.type == "Const":
            step.outputs = (routine.new_slot(node.outputs[0], node.attrs["value"]),)
            return
        if op.creates:
            step.outputs = (self._resource_slot(node),)
            return
        step.derefs = tuple(
            i for i, tensor in enumerate(node.inputs) if i not in binding.refs and may_hold_cell(tensor)
        )
        if op.forwards and (not step.derefs or may_hold_cell(node.outputs[0])):
            step.outputs = step.inputs
            return
        step.calls = calls_of(binding)
        step.outputs = tuple(routine.new_slot(tensor) for tensor in node.outputs)
        step.writes = tuple(step.inputs[i] for i in binding.writes)
        step.static = tuple(step.inputs[i] for i in binding.static)
        if binding.refs and node.outputs and node.outputs[0].dtype.is_ref:  # `Assign` gives the variable itself
            step.outputs = (step.inputs[binding.refs[0]], *step.outputs[1:])
        if op.state is not None:
            create = functools.partial(op.state, **{name: node.attrs[name] for name in op.state_attr_names})
            step.state_slot = routine.new_slot(None, self.store.op_state([*self._calls, node], create))
            step.writes += (step.state_slot,)
        if node.type in BRANCH_OPS or node.type in LOOP_OPS:
            self._lower_bodies(step, wanted)
        elif self._fold(step):
            return
        step.host = step.host or self._host_reason(step)
        touched = [
            i for i, tensor in enumerate(node.inputs) if tensor.dtype is dtypes.resource or may_hold_cell(tensor)
        ]
        self._order_accesses(step, [step.inputs[i] for i in touched])

    def _share(self, step: Step, entry: list[Step]) -> None:
        """A pure op that an earlier step has applied to the same values waits for that step, and takes its results."""
        node, initial = step.node, self.routine.initial
        if step.calls is None:
            if node.control_inputs or not self._held_back.isdisjoint(step.after):
                self._held_back.add(step)
            return
        if not step.is_foldable or step.calls.op.only_moves:
            return
        inputs = [_constant_key(initial[slot]) or slot for slot in step.inputs]
        key = (step.calls, node.device, *entry, *inputs)
        if (first := self._applied.get(key)) is not None:
            step.calls, step.outputs, step.host = None, first.outputs, ""
            step.after.append(first)
            self._share(step, entry)
        elif not node.control_inputs and self._held_back.isdisjoint(step.after):
            self._applied[key] = step

    def _resource_slot(self, node: Operation) -> int:
        try:
            resource = node.binding.op.kernel(self.store, node.name, **node.binding.kernel_attrs)
        except Exception as error:
            raise failures.located(error, node.type, node)  # noqa: B904 - it sets the cause
        if node.device and type(resource) is Cell:
            resource.device = node.device
        if id(resource) not in self._cell_slots:
            self._cell_slots[id(resource)] = self.routine.new_slot(node.outputs[0], resource)
        return self._cell_slots[id(resource)]

    def _lower_bodies(self, step: Step, wanted: list[bool]) -> None:
        """Lowers a branch's or a loop's graphs, and lifts to the step what they write and what decides their shapes."""
        node = step.node
        if node.type in LOOP_OPS:
            cond, body = node.attrs["cond"], node.attrs["body"]
            live = live_loop_variables(cond, body, wanted)
            step.bodies = (_lower_body(cond, [True], self.store), _lower_body(body, live, self.store, is_loop=True))
            inner = step.bodies[1]
            # A loop variable that never changes keeps its slot, so a constant or a cell is still known after the loop.
            fixed = [out == given or not keep for out, given, keep in zip(inner.outputs, inner.inputs, live)]
            skipped, graph = 0, body
            step.outputs = tuple(
                given if same and not may_hold_cell(tensor) else made
                for given, made, same, tensor in zip(step.inputs, step.outputs, fixed, node.inputs)
            )
        else:
            step.bodies = tuple(_lower_body(branch, wanted, self.store) for branch in node.bodies)
            skipped, graph, fixed = 1, node.bodies[0], [True] * len(node.inputs)
        passed = graph.inputs  # `skipped` inputs, a branch's selector, come before these
        step.derefs = tuple(i for i in step.derefs if i < skipped or not may_hold_cell(passed[i - skipped]))
        for routine in step.bodies:
            written = routine.written_slots()
            for slot, outer, same in zip(routine.inputs, step.inputs[skipped:], fixed):
                step.writes += (outer,) * (slot in written)
                if slot in routine.static_inputs:
                    step.static += (outer,) * same
                    step.host = step.host if same else "a shape inside it depends on a loop variable"
            if blocker := next((inner_step for inner_step in routine.steps if inner_step.host), None):
                step.host = f"it holds {blocker.node.type} '{blocker.node.name}' ({blocker.host})"

    def _fold(self, step: Step) -> bool:
        binding, initial = step.node.binding, self.routine.initial
        results = folding.try_fold(
            binding, [initial[slot] for slot in step.inputs], folding.work_allowed_in_program(binding)
        )
        if results is None:
            return False
        for slot, value in zip(step.outputs, results):
            initial[slot] = value
        step.calls = None
        return True

    def _host_reason(self, step: Step) -> str:
        binding = step.node.binding
        if binding.op.host:
            return "it has no XLA kernel"
        if not binding.has_strings:
            return ""
        # An assertion's constant message is the one text that a program can carry.
        texts = [i for i, dtype in enumerate(binding.in_dtypes) if dtype is dtypes.string]
        constant = all(i in binding.known and self.routine.initial[step.inputs[i]] is not None for i in texts)
        return "" if texts and constant and not binding.out_dtypes else "it works on strings"

    def _order_accesses(self, step: Step, slots: list[int]) -> None:
        """Keeps each variable's reads and writes in this order, however the steps are cut into programs."""
        for slot in dict.fromkeys(slots):
            if slot in self._last_write:
                step.after.append(self._last_write[slot])
            if slot in step.writes:
                step.after += self._reads.pop(slot, [])
                self._last_write[slot] = step
            elif type(self.routine.initial[slot]) in (Cell, type(None)):
                self._reads.setdefault(slot, []).append(step)
