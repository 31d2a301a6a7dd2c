"""Cuts a routine's steps into the fewest runs of XLA steps, with host steps between them."""

from collections.abc import Callable, Sequence

from tfcompat._src.runtime.compile.steps import Step


def cut(steps: Sequence[Step], on_host: Callable[[Step], bool]) -> list[tuple[bool, list[Step]]]:
    """Groups of steps in running order, each with whether it is a host group.

    Even stages are XLA's and odd ones the host's. Host steps go as early as they can, and XLA steps as
    late, so that work which could go anywhere joins the last program instead of making one of its own.
    """
    stage: dict[Step, int] = {}  # first, going forwards, the earliest stage of the right kind
    last_program = 0
    for step in steps:
        earliest = max([stage.get(before, 0) for before in step.after], default=0)
        if step.calls is not None:
            earliest += (earliest + on_host(step)) % 2
            last_program = last_program if on_host(step) else max(last_program, earliest)
        stage[step] = earliest
    limit: dict[Step, int] = {}  # then, going backwards, the earliest stage of what waits for each step
    for step in reversed(steps):
        latest = limit.get(step, len(steps) * 2 + 2)
        if step.calls is None:
            stage[step] = latest
        elif not on_host(step):
            stage[step] = min(latest - latest % 2, last_program)
        for before in step.after:
            limit[before] = min(limit.get(before, stage[step]), stage[step])
    groups: dict[int, list[Step]] = {}
    for step in steps:
        if step.calls is not None:
            groups.setdefault(stage[step], []).append(step)
    return [(number % 2 == 1, groups[number]) for number in sorted(groups)]
