"""A graph lowered for running: numbered slots for values, and steps that read and fill them."""

from __future__ import annotations

import dataclasses
from typing import Any

from tfcompat._src.runtime.compile.kernel_calls import KernelCalls, Value
from tfcompat._src.types.cell import Cell

Slots = list[Value]


@dataclasses.dataclass(eq=False, slots=True)
class Step:
    """One op. A step with no `calls` does nothing, and is there only to carry dependencies."""

    node: Any
    calls: KernelCalls | None = None
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()
    after: list[Step] = dataclasses.field(default_factory=list)
    derefs: tuple[int, ...] = ()  # positions that hold a reference variable whose value is meant
    state_slot: int | None = None
    writes: tuple[int, ...] = ()  # slots of the cells that it writes
    static: tuple[int, ...] = ()  # slots whose values decide shapes
    bodies: tuple[Routine, ...] = ()
    host: str = ""  # why it runs between programs, if it does
    must_fold: bool = False  # a shape depends on it, so it runs on NumPy while tracing
    device: str = ""  # its own `tf.device`, or else that of the call, branch or loop around it
    plans: Any = None  # the bodies' plans, when it is driven from the host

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
    """Steps in an order that they can run in. Slot 0 always holds None, for values that nobody needs."""

    steps: list[Step] = dataclasses.field(default_factory=list)
    initial: list[Any] = dataclasses.field(default_factory=lambda: [None])  # each slot's constant, or None
    tensors: list[Any] = dataclasses.field(default_factory=lambda: [None])  # a graph tensor for each slot
    inputs: list[int] = dataclasses.field(default_factory=list)
    outputs: list[int] = dataclasses.field(default_factory=list)
    output_derefs: list[int] = dataclasses.field(default_factory=list)
    static_inputs: set[int] = dataclasses.field(default_factory=set)

    def new_slot(self, tensor: Any = None, constant: Any = None) -> int:
        self.initial.append(constant)
        self.tensors.append(tensor)
        return len(self.initial) - 1

    def written_slots(self) -> set[int]:
        return {slot for step in self.steps for slot in step.writes}

    def own_cells(self) -> list[Cell]:
        held = [value for value in self.initial if type(value) is Cell]
        return held + [cell for step in self.steps for cell in step.own_cells()]

    def own_written_cells(self) -> list[Cell]:
        held = [self.initial[slot] for slot in sorted(self.written_slots()) if type(self.initial[slot]) is Cell]
        return held + [cell for step in self.steps for cell in step.own_written_cells()]

    def start(self, arguments: Any) -> list[Any]:
        values = self.initial.copy()
        for slot, value in zip(self.inputs, arguments):
            values[slot] = value
        return values

    def results(self, values: list[Any]) -> list[Any]:
        return dereferenced([values[slot] for slot in self.outputs], self.output_derefs)


def dereferenced(values: list[Any], positions: Any) -> list[Any]:
    for position in positions:
        if isinstance(values[position], Cell):
            values[position] = values[position].read()
    return values
