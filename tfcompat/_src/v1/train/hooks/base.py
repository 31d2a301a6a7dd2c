"""The protocol between a monitored session and its hooks, and what the standard hooks share."""

import collections
import time
from typing import Any, NamedTuple

from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.variables.global_step import get_or_create_global_step_read


class SessionRunHook:
    """Override any of these; they are listed in the order in which they are called."""

    def begin(self) -> None:
        """Before the graph is finalized: the last chance to add ops."""

    def after_create_session(self, session: Any, coord: Any) -> None:
        """For each new session, including one made to recover from a failure."""

    def before_run(self, run_context: Any) -> Any:
        """May return `SessionRunArgs` to add to the coming step."""

    def after_run(self, run_context: Any, run_values: Any) -> None:
        """After a step that raised nothing, with what `before_run` asked for."""

    def end(self, session: Any) -> None:
        """Before the session closes, unless an error other than the end of the input is closing it."""


class SessionRunArgs(collections.namedtuple("SessionRunArgs", "fetches feed_dict options", defaults=(None, None))):
    """Arguments for `Session.run`."""


class SessionRunValues(NamedTuple):
    results: Any
    options: Any
    run_metadata: Any


class SessionRunContext:
    """The step that is being run, as a hook sees it."""

    def __init__(self, original_args: Any, session: Any) -> None:
        self.original_args, self.session, self.stop_requested = original_args, session, False

    def request_stop(self) -> None:
        self.stop_requested = True


class SecondOrStepTimer:
    """Triggers at most once in so many seconds, or so many steps."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if every_secs is None and every_steps is None:
            raise ValueError("Either every_secs or every_steps should be provided.")
        if every_secs is not None and every_steps is not None:
            raise ValueError("Can not provide both every_secs and every_steps.")
        self._every_secs, self._every_steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._step: Any = None
        self._time = 0.0

    def should_trigger_for_step(self, step: Any) -> bool:
        if self._step is None or step == self._step:
            return self._step is None
        if self._every_secs is not None:
            return time.time() >= self._time + self._every_secs
        return bool(step >= self._step + self._every_steps)

    def update_last_triggered_step(self, step: Any) -> tuple[Any, Any]:
        """Gives the seconds and the steps since the last trigger; both are None the first time."""
        now = time.time()
        elapsed = (None, None) if self._step is None else (now - self._time, step - self._step)
        self._time, self._step = now, step
        return elapsed

    def last_triggered_step(self) -> Any:
        return self._step


class GlobalStepHook(SessionRunHook):
    """A hook that fetches the global step with every run.

    The fetched value may be from before or after the run's increment, so a hook reads it again before acting.
    """

    _steps_per_run = 1

    def _set_steps_per_run(self, steps_per_run: int) -> None:
        self._steps_per_run = steps_per_run

    def begin(self) -> None:
        self._global_step_tensor = get_or_create_global_step_read()
        if self._global_step_tensor is None:
            raise RuntimeError(f"Global step should be created to use {type(self).__name__}.")

    def before_run(self, run_context: Any) -> Any:
        return SessionRunArgs(self._global_step_tensor)

    def _step_if_due(self, timer: SecondOrStepTimer, run_context: Any, fetched: Any) -> Any:
        if not timer.should_trigger_for_step(fetched + self._steps_per_run):
            return None
        step = run_context.session.run(self._global_step_tensor)
        return step if timer.should_trigger_for_step(step) else None


def as_graph_element(value: Any) -> Any:
    """The tensor itself, or the one that a tensor's or an op's name stands for in the default graph."""
    graph = get_default_graph()
    if not isinstance(value, str):
        if getattr(value, "graph", None) is not graph:
            raise ValueError(f"Passed {value} should have graph attribute that is equal to current graph {graph}.")
        return value
    if ":" in value:
        return graph.as_graph_element(value)
    outputs = graph.get_operation_by_name(value).outputs
    if len(outputs) != 1:
        raise ValueError(f"Name {value} is ambiguous: the op has {len(outputs)} outputs. Add ':0' or the like.")
    return outputs[0]
