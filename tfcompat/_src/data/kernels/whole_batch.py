"""Runs a dataset's function on many elements at once, op by op, where that gives what it gives element by element."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence

from tfcompat._src.data.kernels.column_rules import Call, NoRule, rule_for
from tfcompat._src.data.kernels.columns import Column, Operand, as_rows, as_stack, by_component
from tfcompat._src.data.kernels.cursors import Element
from tfcompat._src.data.kernels.source import routine_of
from tfcompat._src.graph.control_flow_ops import BRANCH_OPS, chosen_branch
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.lookup.kernels.table_state import StaticTable
from tfcompat._src.ops.shared import philox
from tfcompat._src.runtime import failures, placement
from tfcompat._src.runtime.compile.steps import Routine, Step
from tfcompat._src.runtime.execute.single_op import runner_of
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Dims, Opaque, to_host
from tfcompat._src.types.checks import ShapeError
from tfcompat._src.types.errors import OpError

_ONLY_READ = frozenset({"Assert", "LookupTableFindV2", "LookupTableSizeV2", "ReadFile"})
_PACKING = frozenset({"RaggedTensorToVariant", "RaggedTensorFromVariant", "SerializeSparse", "DeserializeSparse"})
_FIRST_SIZE, _LARGEST_SIZE = 4, 1024
_GROWTH = 8  # a few elements say little about the size of the others
_CACHED_BYTES = 2**20  # the most that one op's results should take
_MOST_LOOPED_STEPS = 16  # beyond these, a compiled program for each element is quicker
_verdicts: weakref.WeakKeyDictionary[Routine, bool] = weakref.WeakKeyDictionary()


def _all_steps(routine: Routine) -> Iterator[tuple[Routine, Step]]:
    for step in routine.steps:
        if step.calls:
            yield routine, step
        for body in step.bodies:
            yield from _all_steps(body)


def _may_be_regrouped(step: Step) -> bool:
    """Whether nobody can tell if this step runs for all the elements before the next runs for the first."""
    assert step.calls is not None
    op = step.calls.op
    if step.derefs or op.name in BRANCH_OPS:
        return not step.derefs
    if op.numpy_kernel is None or op.calls_python or (step.calls.has_lists and op.name not in _PACKING):
        return False
    is_random = op.state is philox.stream_cell and not (op.has_cells or op.has_effects)
    return op.is_pure or is_random or op.name in _ONLY_READ


def _keeps_to_itself(routine: Routine) -> bool:
    steps = list(_all_steps(routine))
    streams = [id(owner.initial[step.state_slot]) for owner, step in steps if step.state_slot is not None]
    return (
        all(_may_be_regrouped(step) for _, step in steps)
        and len(set(streams)) == len(streams)
        and _are_constant(owner.initial[slot] for owner, step in steps for slot in step.inputs)
    )


def _are_constant(values: Iterable[object]) -> bool:
    return all(isinstance(value, StaticTable) for value in values if isinstance(value, Opaque))


def reads_files(graph: FuncGraph) -> bool:
    return any(step.node.type == "ReadFile" for _, step in _all_steps(routine_of(graph)))


def is_self_contained(graph: FuncGraph, captured: Element) -> bool:
    """Whether a function touches nothing but files to read, constant tables, and a random stream for each such op."""
    if (routine := routine_of(graph)) not in _verdicts:
        _verdicts[routine] = _keeps_to_itself(routine)
    arguments = graph.inputs[: len(graph.inputs) - len(captured)]
    return _verdicts[routine] and _are_constant(captured) and all(x.dtype is not dtypes.resource for x in arguments)


class WholeBatch:
    """A self-contained function. `size` says how many elements are best given at once, going by the last ones."""

    def __init__(self, graph: FuncGraph, captured: Element) -> None:
        self._routine, self.size = routine_of(graph), _FIRST_SIZE
        self._captured = [value if isinstance(value, Opaque) else to_host.call(value) for value in captured]

    @placement.in_pipeline
    def columns(self, arguments: Sequence[Operand], count: int) -> list[Operand]:
        run = _Evaluation(max((each.nbytes for each in arguments), default=0))
        results = run.routine(self._routine, [*arguments, *self._captured], count)  # type: ignore[list-item]
        fitting = _CACHED_BYTES * count // max(run.largest, 1)
        self.size = (
            0 if run.looped > _MOST_LOOPED_STEPS else min(fitting, _GROWTH * max(count, self.size), _LARGEST_SIZE)
        )
        return results

    def __call__(self, elements: list[Element]) -> list[Element]:
        """If any element fails, so does the call, and it does not say which."""
        results = self.columns(list(map(Column, by_component(elements))), len(elements))
        return list(map(list, zip(*(as_rows(each, len(elements)) for each in results)))) or [[] for _ in elements]


class _Evaluation:
    """One call. It notes the bytes of its largest value, and how many numeric steps had no rule."""

    def __init__(self, largest: int) -> None:
        self.largest, self.looped = largest, 0

    def routine(self, routine: Routine, arguments: Sequence[Operand], count: int) -> list[Operand]:
        values: list[Operand] = routine.start(arguments)  # type: ignore[arg-type, assignment]
        steps = [step for step in routine.steps if step.calls]
        last_use = {slot: step for step in steps for slot in step.inputs} | dict.fromkeys(routine.outputs)
        for step in steps:
            operands = [values[slot] for slot in step.inputs]
            results: Sequence[Operand]
            try:
                if step.bodies:
                    results = self._branches(step, operands, count)
                else:
                    results = self._step(step, operands, count, values[step.state_slot or 0])
            except Exception as error:
                raise failures.located(error, step.node.type, step.node)  # noqa: B904 - it sets the cause
            for slot, result in zip(step.outputs, results):
                if slot:
                    values[slot] = result
                    self.largest = max(self.largest, result.nbytes if isinstance(result, Column) else 0)
            for slot in step.inputs:
                if last_use[slot] is step:
                    values[slot] = values[0]
        return [values[slot] for slot in routine.outputs]

    def _step(self, step: Step, operands: list[Operand], count: int, state: Operand | None) -> Sequence[Operand]:
        assert step.calls is not None
        calls, runner = step.calls, runner_of(step.calls.binding)

        def alone(arguments: Element) -> Element:
            work = runner.work_for(arguments)
            results = runner.run(arguments, work if calls.op.cost else 0, state)  # type: ignore[arg-type]
            return [each if isinstance(each, Opaque) else to_host.call(each) for each in results]

        firsts: Element = [each.first() if isinstance(each, Column) else each for each in operands]
        if state is None and not any(isinstance(each, Column) for each in operands):
            return alone(firsts)
        if not calls.has_lists and (rule := rule_for(calls)):
            runner.work_for(firsts)
            try:
                results = rule(Call(calls, operands, firsts, count, state))  # type: ignore[arg-type]
            except (NoRule, OpError, ShapeError, ValueError, IndexError):
                pass
            else:
                counts[runner.counter] += 1
                return results
        self.looped += not runner.host_only
        rows = map(alone, map(list, zip(*(as_rows(each, count) for each in operands))))
        return [Column(list(parts)) for parts in zip(*rows)]

    def _branches(self, step: Step, operands: list[Operand], count: int) -> list[Operand]:
        """Each branch runs on the elements that take it."""
        chosen = [chosen_branch(step.node.type, each, len(step.bodies)) for each in as_rows(operands[0], count)]
        if len(set(chosen)) == 1:
            return self.routine(step.bodies[chosen[0]], operands[1:], count)
        outputs = {}
        for branch in set(chosen):
            own = [place for place, each in enumerate(chosen) if each == branch]
            inputs = [Column([x.rows()[i] for i in own]) if isinstance(x, Column) else x for x in operands[1:]]
            results = self.routine(step.bodies[branch], inputs, len(own))
            outputs[branch] = zip(*(as_rows(each, len(own)) for each in results), own)
        merged = list(zip(*(next(outputs[branch]) for branch in chosen)))[:-1]
        return [None if parts[0] is None else Column(list(parts)) for parts in merged]  # type: ignore[misc]


def _never_fails(node: Operation) -> bool:
    if node.type in ("Const", "Placeholder"):
        return True
    if not all(is_full(tensor.dims) for tensor in (*node.inputs, *node.outputs)):
        return False
    op = node.binding.op
    if op.elementwise:
        return not op.fails_on_integers or node.outputs[0].dtype.is_floating
    if not all(tensor.op.type == "Const" or tensor.op.type == "Pack" for tensor in node.inputs[1:]):
        return False
    if node.type == "StridedSlice":  # like `x[..., tf.newaxis]`
        return bool(node.attrs["ellipsis_mask"] | node.attrs["new_axis_mask"] == 2 ** node.inputs[1].shape[0] - 1)
    return op.reshapes or (node.type == "OneHot" and node.attrs["axis"] == -1)


def on_stacks(
    graph: FuncGraph, captured: Element, shapes: Sequence[Dims] | None
) -> Callable[[Element], Element] | None:
    """`graph` as a function of stacked elements of these `shapes`, if it is cheap and no value can make it fail."""
    arguments = graph.inputs[: len(graph.inputs) - len(captured)]
    if graph.is_stateful or any(tensor.dtype is dtypes.variant for tensor in (*graph.inputs, *graph.outputs)):
        return None
    if not arguments or shapes is None or [tensor.dims for tensor in arguments] != list(shapes):
        return None
    if not all(map(_never_fails, graph.nodes)):
        return None
    whole = WholeBatch(graph, captured)

    def call(stacks: Element) -> Element:
        count = len(stacks[0])
        return [as_stack(each, count) for each in whole.columns(list(map(Column, stacks)), count)]

    return call
