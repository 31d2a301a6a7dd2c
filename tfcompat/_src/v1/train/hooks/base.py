"""The protocol between a monitored session and its hooks, and what the standard hooks share."""

from __future__ import annotations

import collections
import time
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.variables.global_step import get_or_create_global_step_read

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.saving.saver.saver import Saver
    from tfcompat._src.v1.train.arguments import Fetch, Fetches
    from tfcompat._src.v1.train.coordinator import Coordinator


class ScaffoldLike(Protocol):
    """What hooks read from a `Scaffold`, once the session has finalized it."""

    saver: Saver | None
    summary_op: Fetches


class SessionRunHook:
    """Override any of these; they are listed in the order in which they are called."""

    def begin(self) -> None:
        """Before the graph is finalized: the last chance to add ops."""

    def after_create_session(self, session: BaseSession, coord: Coordinator) -> None:
        """For each new session, including one made to recover from a failure."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """May return `SessionRunArgs` to add to the coming step."""

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """After a step that raised nothing, with what `before_run` asked for."""

    def end(self, session: BaseSession) -> None:
        """Before the session closes, unless an error other than the end of the input is closing it."""


class SessionRunArgs(collections.namedtuple("SessionRunArgs", "fetches feed_dict options", defaults=(None, None))):
    """Arguments for `Session.run`."""


class SessionRunValues(NamedTuple):
    """What `after_run` gets: the `results` of the hook's own fetches (or None), and the run's options and metadata."""

    results: Any
    options: Message
    run_metadata: Message


class SessionRunContext:
    """The step that is being run, as a hook sees it."""

    def __init__(self, original_args: SessionRunArgs, session: BaseSession) -> None:
        self.original_args, self.session, self.stop_requested = original_args, session, False

    def request_stop(self) -> None:
        """Makes the session's `should_stop()` true once this step is over."""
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
        self._step: int | None = None
        self._time = 0.0

    def should_trigger_for_step(self, step: int) -> bool:
        """True the first time, and then once the interval has passed; never twice for one step."""
        if self._step is None or step == self._step:
            return self._step is None
        if self._every_secs is not None:
            return time.time() >= self._time + self._every_secs
        return bool(step >= self._step + (self._every_steps or 0))

    def update_last_triggered_step(self, step: int) -> tuple[float | None, int | None]:
        """Gives the seconds and the steps since the last trigger; both are None the first time."""
        now = time.time()
        elapsed = (None, None) if self._step is None else (now - self._time, step - self._step)
        self._time, self._step = now, step
        return elapsed

    def last_triggered_step(self) -> int | None:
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

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(self._global_step_tensor)

    def _step_if_due(self, timer: SecondOrStepTimer, run_context: SessionRunContext, fetched: int) -> int | None:
        if not timer.should_trigger_for_step(fetched + self._steps_per_run):
            return None
        step = run_context.session.run(self._global_step_tensor)
        return step if timer.should_trigger_for_step(step) else None


def as_graph_element(value: Fetch) -> Fetch:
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
