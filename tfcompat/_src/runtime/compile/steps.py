"""A graph lowered for running: numbered slots for values, and steps that read and fill them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, cast

from tfcompat._src.runtime.compile.kernel_calls import KernelCalls, Value
from tfcompat._src.types.cell import Cell

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor

Slots: TypeAlias = list[Value]  # the values of one run
EMPTY = cast(Value, None)  # a slot before its step has run, or after its last use; no kernel gets to see it


class Driver(Protocol):
    """Runs a branch or a loop from Python, and gives its results and its work."""

    def __call__(self, arguments: list[Value]) -> tuple[list[Value], int]: ...


@dataclasses.dataclass(eq=False, slots=True)
class Step:
    """One op. A step with no `calls` does nothing, and is there only to carry dependencies."""

    node: Operation  # for errors and logs; an op that runs eagerly has none, see `single_op`
    calls: KernelCalls | None = None
    inputs: tuple[int, ...] = ()  # slots
    outputs: tuple[int, ...] = ()
    after: list[Step] = dataclasses.field(default_factory=list)  # by data, by control, or by order on a variable
    derefs: tuple[int, ...] = ()  # positions that hold a reference variable whose value is meant
    state_slot: int | None = None  # of the cell with a random op's key and counter
    writes: tuple[int, ...] = ()  # slots of the cells that it writes
    static: tuple[int, ...] = ()  # slots whose values decide shapes
    bodies: tuple[Routine, ...] = ()  # its branches, or a loop's condition and body
    host: str = ""  # why it runs between programs, if it does
    must_fold: bool = False  # a shape depends on it, so it runs on NumPy while tracing
    device: str = ""  # its own `tf.device`, or else that of the call, branch or loop around it
    is_stretch: bool = False  # a loop that also ends when a list is full, for Python to carry on
    is_one_trip: bool = False  # a stretch's next trip, which gives one more result: whether to go on
    driver: Driver | None = None  # once it has been driven from the host

    @property
    def operands(self) -> tuple[int, ...]:
        """Every slot that it reads: its inputs, and its state."""
        return self.inputs if self.state_slot is None else (*self.inputs, self.state_slot)

    @property
    def is_foldable(self) -> bool:
        """Whether it can be computed ahead of the run. A reference variable among its inputs must be read in turn."""
        return self.calls is not None and self.calls.op.is_foldable and not self.derefs

    def own_cells(self) -> list[Cell]:
        """The cells that its bodies hold, apart from those passed in."""
        return [cell for body in self.bodies for cell in body.own_cells()]

    def own_written_cells(self) -> list[Cell]:
        return [cell for body in self.bodies for cell in body.own_written_cells()]


@dataclasses.dataclass(eq=False)
class Routine:
    """Steps in an order that they can run in. Slot 0 is always empty, for values that nobody needs."""

    steps: list[Step] = dataclasses.field(default_factory=list)
    initial: Slots = dataclasses.field(default_factory=lambda: [EMPTY])  # each slot's constant or resource, if any
    tensors: dict[int, Tensor] = dataclasses.field(default_factory=dict)  # by slot, for its dtype and static shape
    inputs: list[int] = dataclasses.field(default_factory=list)
    outputs: list[int] = dataclasses.field(default_factory=list)
    output_derefs: list[int] = dataclasses.field(default_factory=list)  # positions of results to read from their cell
    static_inputs: set[int] = dataclasses.field(default_factory=set)  # slots from outside that decide shapes

    def new_slot(self, tensor: Tensor | None = None, constant: Value = EMPTY) -> int:
        slot = len(self.initial)
        self.initial.append(constant)
        if tensor is not None:
            self.tensors[slot] = tensor
        return slot

    def written_slots(self) -> set[int]:
        return {slot for step in self.steps for slot in step.writes}

    def own_cells(self) -> list[Cell]:
        held = [value for value in self.initial if type(value) is Cell]
        return held + [cell for step in self.steps for cell in step.own_cells()]

    def own_written_cells(self) -> list[Cell]:
        held = [value for slot in sorted(self.written_slots()) if type(value := self.initial[slot]) is Cell]
        return held + [cell for step in self.steps for cell in step.own_written_cells()]

    def start(self, arguments: Sequence[Value]) -> Slots:
        values = self.initial.copy()
        for slot, value in zip(self.inputs, arguments):
            values[slot] = value
        return values

    def results(self, values: Slots) -> list[Value]:
        return dereferenced([values[slot] for slot in self.outputs], self.output_derefs)


def with_bodies(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        for body in step.bodies:
            yield from with_bodies(body.steps)


def dereferenced(values: list[Value], positions: Sequence[int]) -> list[Value]:
    """`values`, with the reference variables at `positions` read now."""
    for position in positions:
        if isinstance(value := values[position], Cell):
            values[position] = value.read()
    return values
