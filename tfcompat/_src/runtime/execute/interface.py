"""What a run of steps takes and gives, and what of that an XLA program is compiled for."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from tfcompat._src.graph.tensor_lists import TensorList
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.lowering import may_hold_cell
from tfcompat._src.runtime.compile.padded_calls import Function
from tfcompat._src.runtime.compile.steps import Routine, Slots, Step
from tfcompat._src.runtime.devices import backend
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import to_host
from tfcompat._src.types.cell import Cell


class Interface:
    """The slots that some steps take and fill, whatever the shapes.

    Attributes:
      arrays, variants: inputs that are the program's arguments, which together are `dynamic`. A variant is a list.
      static: inputs that are compiled in by value, because a shape depends on them.
      cells: inputs that hold a variable, which may be another one at each call.
      constants: values that lowering knew. They are compiled in, but for cells, which join `own_cells`.
      own_cells: the variables and op states that are the same at every call, those of nested bodies included.
      outputs: what later steps or the caller read.
      on_one_core: whether their program is to keep to the thread that calls it.
      around: for a program that serves a range of sizes, makes its function from that of the steps.
      checked_calls: how often a program of these steps has made checks on an accelerator.
    """

    checked_calls = 0
    on_one_core = False
    around: Callable[[Function], Function] | None = None

    def __init__(
        self,
        steps: Sequence[Step],
        arrays: Sequence[int],
        variants: Sequence[int],
        static: Sequence[int],
        cells: Sequence[int],
        constants: dict[int, Value],
        outputs: Sequence[int],
    ) -> None:
        self.steps, self.arrays, self.variants, self.static, self.cells = steps, arrays, variants, static, cells
        self.dynamic = [*arrays, *variants]
        self.constants, self.outputs = constants, outputs
        own = [value for value in constants.values() if type(value) is Cell]
        self.own_cells = list({id(cell): cell for cell in own + [c for s in steps for c in s.own_cells()]}.values())

    def cells_in(self, values: Slots) -> list[Cell]:
        """The cells of one call. Programs name a cell by its position here, and so hold on to none that is passed."""
        return self.own_cells + [values[slot] for slot in self.cells] if self.cells else self.own_cells  # type: ignore[misc]

    def writes_variables(self) -> bool:
        """Whether a step may change a variable, apart from the streams of random ops outside branches and loops."""
        return any(set(step.writes) - {step.state_slot} or step.own_written_cells() for step in self.steps)

    def signature(self, values: Slots) -> Hashable | None:
        """Everything that a program depends on, or None if some input cannot enter one.

        Dtypes are fixed by the graph, so arrays count by shape alone. This also brings `values` into the form that a
        program takes: lists stacked, and static inputs on the host.
        """
        key: list[Hashable] = [values[slot].shape for slot in self.arrays]
        for slot in self.variants:
            packed = given.for_program() if isinstance(given := values[slot], TensorList) else None
            if packed is None:
                return None
            values[slot] = packed
            key.append(packed.signature())
        for slot in self.static:
            value = values[slot] = to_host.call(values[slot])
            key += (value.shape, value.tobytes())
        cells = self.cells_in(values)
        try:
            key += [None if cell.value is None else cell.value.shape for cell in cells]
        except AttributeError:
            return None  # a queue, a table, or a fed reference
        if self.cells:  # one variable passed twice is one buffer, and so needs another program than two do
            first: dict[int, int] = {}
            key += [(first.setdefault(id(cell), i), cell.dtype.name) for i, cell in enumerate(cells)]
        return tuple(key)

    def compiled_in(self, values: Slots) -> dict[int, Value]:
        """The constants, and copies of this call's static inputs, by slot."""
        return self.constants | {slot: np.array(values[slot]) for slot in self.static}


def program_settings() -> tuple[Hashable, ...]:
    """With accelerators, a program is compiled for one device, and for the settings that only they heed."""
    return backend.current_device(), backend.tensor_float_32, backend.deterministic


class _DeviceInterface(Interface):
    def signature(self, values: Slots) -> Hashable | None:
        key = super().signature(values)
        return None if key is None else (key, program_settings())


new_interface: type[Interface] = _DeviceInterface if backend.may_accelerate else Interface


def interface_of(routine: Routine, steps: list[Step], needed_after: set[int]) -> Interface:
    """Sorts the slots that `steps` take from outside by how they enter a program."""
    made: dict[int, None] = {}
    taken: dict[int, None] = {}
    static: set[int] = set()
    for step in steps:
        taken.update((slot, None) for slot in step.operands if slot not in made)
        made.update((slot, None) for slot in step.outputs if slot not in taken)
        static.update(step.inputs if step.must_fold else step.static)
    kinds: dict[str, list[int]] = {"arrays": [], "variants": [], "static": [], "cells": []}
    constants = {}
    for slot in taken:
        value = routine.initial[slot]
        # A large constant would slow the compile and swell the cache, unless it is one value broadcast.
        is_bulky = type(value) is np.ndarray and value.size > tiers.LARGEST_EMBEDDED_CONSTANT and any(value.strides)
        if slot == 0 or (value is not None and (slot in static or not is_bulky)):
            constants[slot] = value
            continue
        tensor = routine.tensors[slot]
        if tensor.dtype is dtypes.resource or (may_hold_cell(tensor) and _is_reference(routine, slot)):
            kinds["cells"].append(slot)
        else:
            kinds["static" if slot in static else "variants" if tensor.dtype is dtypes.variant else "arrays"].append(
                slot
            )
    outputs = [slot for slot in made if slot in needed_after]
    return new_interface(steps, constants=constants, outputs=outputs, **kinds)


def _is_reference(routine: Routine, slot: int) -> bool:
    """Whether a slot really holds a cell: a Session's feed in a reference's place is a plain array."""
    return slot in routine.inputs and routine.tensors[slot].graph.building_function
