"""Runs steps one by one: with every check at first, and then straight on their NumPy kernels."""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfcompat._src.process import denormals
from tfcompat._src.runtime import failures, tiers
from tfcompat._src.runtime.compile.kernel_calls import KernelCalls, Value
from tfcompat._src.runtime.compile.steps import EMPTY, Slots, Step, dereferenced
from tfcompat._src.runtime.execute.single_op import OpRunner, runner_of
from tfcompat._src.runtime.stats import counts

Drive = Callable[[Step, list[Value]], tuple[list[Value], int]]  # gives a branch's or a loop's results, and its work


class _Shortcut(NamedTuple):
    """What `repeat` needs of a step, laid out so that it looks nothing up."""

    step: Step
    calls: KernelCalls
    kernel: Callable[..., object]
    gather: Callable[[Slots], Sequence[Value]]
    dtype: np.dtype | None  # of its only result
    freed: tuple[int, ...]


class Interpreter:
    """Values are dropped after their last use, but for those in the slots `needed_after`."""

    compiles_ops = True  # large ones, each by itself

    def __init__(self, steps: list[Step], needed_after: set[int], drive: Drive) -> None:
        self._steps, self._drive = steps, drive
        self.runners = [None if step.bodies else runner_of(step.calls.binding) for step in steps if step.calls]
        self.products = self.convolutions = 0  # parts of the last measured work; the first includes the second
        self._freed = _last_uses(steps, needed_after)
        self._large: set[Step] = set()  # in some run, and so may move to XLA by themselves
        self._runs: list[tuple[list[_Shortcut], Sequence[int]]] | None = None

    def measure(self, values: Slots, sizes_change: bool) -> int:
        """Runs each step's shape rule and then the step, and returns their work."""
        self.products = self.convolutions = 0
        return self._run(range(len(self._steps)), values, sizes_change, validate=True)

    def _run(self, positions: Sequence[int], values: Slots, sizes_change: bool, validate: bool) -> int:
        total = 0
        try:
            for position in positions:
                step, runner = self._steps[position], self.runners[position]
                arguments = [values[slot] for slot in step.inputs]
                if step.derefs:
                    dereferenced(arguments, step.derefs)
                if runner is None:
                    results, work = self._drive(step, arguments)
                else:
                    work = runner.work_for(arguments) if validate or step in self._large else 0
                    if sizes_change and runner.calls.op.cost is None:
                        work = 0
                    if work >= tiers.SMALL_OP and step not in self._large:
                        self._large.add(step)
                        self._runs = None
                    state = None if step.state_slot is None else values[step.state_slot]
                    results = runner.run(arguments, work * self.compiles_ops, state)
                total += work
                if validate and runner is not None and runner.calls.op.cost is not None:
                    self.products += work
                    self.convolutions += work * runner.calls.op.convolves
                for slot, value in zip(step.outputs, results):
                    values[slot] = value
                for slot in self._freed[position]:
                    values[slot] = EMPTY
        except Exception as error:
            raise failures.located(error, step.node.type, step.node)  # noqa: B904 - it sets the cause
        return total

    def repeat(self, values: Slots, sizes_change: bool) -> None:
        """For shapes that `measure` has accepted."""
        runs = self._runs = self._runs or self._cut_into_runs()
        for shortcuts, others in runs:
            if shortcuts:
                with np.errstate(all="ignore"):
                    _run_shortcuts(shortcuts, values)
            if others:
                self._run(others, values, sizes_change, validate=False)

    def _cut_into_runs(self) -> list[tuple[list[_Shortcut], Sequence[int]]]:
        """Steps with a shortcut, each followed by the positions of some that have none."""
        runs: list[tuple[list[_Shortcut], list[int]]] = [([], [])]
        for position, (step, runner, freed) in enumerate(zip(self._steps, self.runners, self._freed)):
            if runner is None or step in self._large or (shortcut := _shortcut(step, runner, freed)) is None:
                runs[-1][1].append(position)
            elif runs[-1][1]:
                runs.append(([shortcut], []))
            else:
                runs[-1][0].append(shortcut)
        return list(runs)


def _shortcut(step: Step, runner: OpRunner, freed: tuple[int, ...]) -> _Shortcut | None:
    calls, inputs = runner.calls, step.inputs
    if not inputs or (kernel := runner.bare_kernel()) is None:
        return None
    gather = operator.itemgetter(*inputs) if len(inputs) > 1 else operator.itemgetter(slice(inputs[0], inputs[0] + 1))
    return _Shortcut(step, calls, kernel, gather, calls.binding.out_dtypes[0].numpy if calls.op.single else None, freed)


def _run_shortcuts(shortcuts: list[_Shortcut], values: Slots) -> None:
    ndarray = np.ndarray
    counts["numpy_ops"] += len(shortcuts)
    try:
        denormals.flush()
        for step, calls, kernel, gather, dtype, freed in shortcuts:
            arguments = gather(values)
            for value in arguments:
                if type(value) is not ndarray:
                    arguments = calls.on_host(dereferenced(list(arguments), step.derefs))
                    break
            result = kernel(*arguments)
            if type(result) is ndarray and result.dtype is dtype and result.base is None:
                values[step.outputs[0]] = result
            else:
                for slot, value in zip(step.outputs, calls.host_results(result)):
                    values[slot] = value
            for slot in freed:
                values[slot] = EMPTY
    except Exception as error:
        raise failures.located(error, step.node.type, step.node)  # noqa: B904 - it sets the cause
    finally:
        denormals.restore()


def _last_uses(steps: list[Step], needed_after: set[int]) -> list[tuple[int, ...]]:
    freed, seen = [], set(needed_after)
    for step in reversed(steps):
        freed.append(tuple([slot for slot in dict.fromkeys(step.inputs) if slot not in seen]))
        seen.update(step.inputs)
    return freed[::-1]
