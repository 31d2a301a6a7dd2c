"""Segments whose steps `tf.device` has placed: one SPMD program if they are alike, else programs by device."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import jax

from tfcompat._src.graph import context
from tfcompat._src.runtime.compile.lanes import Mismatch
from tfcompat._src.runtime.compile.steps import Routine, Slots, Step
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute.notices import log
from tfcompat._src.runtime.execute.segment import Planner, Segment, Signature, with_links
from tfcompat._src.runtime.execute.spmd import ReplicatedProgram


def _devices(steps: Sequence[Step]) -> Iterator[jax.Device]:
    for step in steps:
        if step.calls is not None and (device := backend.device_named(step.device)) is not None:
            yield device
        for body in step.bodies:
            yield from _devices(body.steps)


def spanning_steps(steps: Sequence[Step]) -> set[Step]:
    """The branches and loops that use several devices. Python drives them, and their bodies are placed."""
    return {step for step in steps if step.bodies and _spans_devices(step)}


def _spans_devices(step: Step) -> bool:
    devices = set(_devices([step]))
    # A lookup on the CPU must not draw the rest of its loop off the accelerator.
    if any(map(_is_beside_accelerator, devices)) and _has_unplaced(step):
        return True
    return len(devices) > 1


def _has_unplaced(step: Step) -> bool:
    inner = [each for body in step.bodies for each in body.steps if each.calls is not None]
    return any(map(_has_unplaced, inner)) if step.bodies else backend.device_named(step.device) is None


def _is_beside_accelerator(device: jax.Device) -> bool:
    return not backend.is_accelerator(device) and backend.is_accelerator(backend.default_device())


def is_on_default_device(steps: Sequence[Step]) -> bool:
    return all(device is backend.default_device() for device in _devices(steps))


def segment(
    routine: Routine, steps: list[Step], needed_after: set[int], is_host: bool, is_alone: bool, planner: Planner
) -> Segment:
    is_placed = not is_host and not is_on_default_device(steps)
    return (_Placed if is_placed else Segment)(routine, steps, needed_after, is_host, is_alone, planner)


def _device_of(step: Step) -> jax.Device | None:
    return next(_devices([step]), None)


class _OnOneDevice(Segment):
    device = ""

    def run(self, values: Slots) -> None:
        with context.setting(device=self.device or context.state.device):
            super().run(values)


class _Placed(Segment):
    """Goes op by op on each step's device, until it is compiled: as one program if it can be, else part by part."""

    may_pad = False

    def __init__(
        self,
        routine: Routine,
        steps: list[Step],
        needed_after: set[int],
        is_host: bool,
        is_alone: bool,
        planner: Planner,
    ) -> None:
        super().__init__(routine, steps, needed_after, is_host, is_alone, planner)
        self._parts: list[Segment] = []
        needed = self.needed_after
        for device, steps in reversed(self._by_device()):
            part = _OnOneDevice(self.routine, steps, needed, False, self.is_alone, self.planner)
            part.device = "" if device is None else backend.name_of(device)
            self._parts.insert(0, part)
            needed = needed | {slot for step in steps for slot in step.inputs}

    def _by_device(self) -> list[tuple[jax.Device | None, list[Step]]]:
        """Runs of steps on one device, in an order that they can run in."""
        reached: dict[
            Step, dict[jax.Device, int]
        ] = {}  # the last round on each device that a step's followers wait for
        groups: dict[tuple[int, jax.Device | None], list[Step]] = {}
        for step in with_links(self.routine, self.steps):
            rounds: dict[jax.Device, int] = {}
            for before in step.after:
                for device, number in reached.get(before, {}).items():
                    rounds[device] = max(number, rounds.get(device, 0))
            if step.calls is not None:
                own = _device_of(step)
                rounds = {own: max((number + (device is not own) for device, number in rounds.items()), default=0)}
                groups.setdefault((rounds[own], own), []).append(step)
            reached[step] = rounds
        return [(key[1], groups[key]) for key in sorted(groups, key=lambda key: key[0])]

    def _interpret(self, values: Slots, validate: bool) -> int:
        work = 0
        for part in self._parts:
            with context.setting(device=getattr(part, "device", "") or context.state.device):
                work += part._interpret(values, validate)
        return work

    def _compile(self, seen: Signature, values: Slots, is_timed: bool) -> None:
        assert self._interface is not None
        kind = backend.kind_of(backend.default_device())
        devices = sorted({d for d in _devices(self.steps) if backend.kind_of(d) == kind}, key=lambda device: device.id)
        try:
            if len(devices) < 2:
                raise Mismatch("there are no replicas")
            if any(map(_is_beside_accelerator, _devices(self.steps))):
                raise Mismatch("a part of it is placed on the CPU")
            if is_timed:
                raise Mismatch("replicas that time out apart would wait for each other")
            lane_of = {step: devices.index(_device_of(step)) for step in self.steps if _device_of(step) in devices}
            seen.program = ReplicatedProgram(self._interface, lane_of, devices, values)
            log(f"compiled one program of {len(self.steps)} ops for {len(devices)} devices")
        except Mismatch as mismatch:
            log(f"cut into {len(self._parts)} parts by device: {mismatch}")
            seen.split = self._parts
