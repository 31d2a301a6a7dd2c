"""Hooks that log values, and write summaries and profiles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tfcompat._src.formats.files import gfile
from tfcompat._src.formats.files.file_object import GFile
from tfcompat._src.protos import messages
from tfcompat._src.summary.file_writer import FileWriterCache
from tfcompat._src.util import logs
from tfcompat._src.v1.train.hooks.base import (
    GlobalStepHook,
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunHook,
    as_graph_element,
)
from tfcompat._src.v1.train.timeline import Timeline
from tfcompat._src.variables.global_step import get_global_step

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.summary.file_writer import FileWriter
    from tfcompat._src.v1.train.arguments import Fetch, Fetches
    from tfcompat._src.v1.train.hooks.base import ScaffoldLike, SessionRunContext, SessionRunValues


def scalar_message(tag: str, value: float) -> Message:
    return messages.Summary(value=[{"tag": tag, "simple_value": value}])


class LoggingTensorHook(SessionRunHook):
    """Logs tensors, given as a list or by label, at the INFO level."""

    def __init__(
        self,
        tensors: Iterable[Fetch] | Mapping[str, Fetch],
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[Any], str] | None = None,
    ) -> None:
        periods = (every_n_iter is not None) + (every_n_secs is not None)
        if periods == 2 or not (periods or at_end):
            raise ValueError("either at_end and/or exactly one of every_n_iter and every_n_secs must be provided.")
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"invalid every_n_iter={every_n_iter}.")
        self._tensors: dict[Fetch, Fetch] = (
            {tag: tensors[tag] for tag in sorted(tensors)} if isinstance(tensors, dict) else {t: t for t in tensors}
        )
        self._timer = SecondOrStepTimer(every_n_secs, every_n_iter) if periods else None
        self._at_end, self._formatter = at_end, formatter

    def begin(self) -> None:
        if self._timer:
            self._timer.reset()
        self._runs = 0
        self._fetches = {tag: as_graph_element(tensor) for tag, tensor in self._tensors.items()}

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._due = self._timer is not None and self._timer.should_trigger_for_step(self._runs)
        return SessionRunArgs(self._fetches) if self._due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._due:
            self._log(run_values.results)
        self._runs += 1

    def end(self, session: BaseSession) -> None:
        if self._at_end:
            self._log(session.run(self._fetches))

    def _log(self, values: dict[Any, Any]) -> None:
        seconds = self._timer.update_last_triggered_step(self._runs)[0] if self._timer else None
        with np.printoptions(suppress=True):
            if self._formatter:
                logs.info(self._formatter(values))
                return
            line = ", ".join(f"{tag!s} = {values[tag]!s}" for tag in self._tensors)
        logs.info("%s", line if seconds is None else f"{line} ({seconds:.3f} sec)")


class _WritingHook(GlobalStepHook):
    _summary_writer: Any
    _output_dir: Path | None

    def begin(self) -> None:
        if self._summary_writer is None and self._output_dir:
            self._summary_writer = FileWriterCache.get(self._output_dir)
        super().begin()


class StepCounterHook(_WritingHook):
    """Reports steps per second."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: Path | None = None,
        summary_writer: FileWriter | None = None,
    ) -> None:
        if (every_n_steps is None) == (every_n_secs is None):
            raise ValueError("exactly one of every_n_steps and every_n_secs should be provided.")
        self._timer = SecondOrStepTimer(every_n_secs, every_n_steps)
        self._summary_writer, self._output_dir = summary_writer, output_dir
        self._last_fetched = None

    def begin(self) -> None:
        super().begin()
        self._summary_tag = f"{get_global_step().op.name}/sec"  # type: ignore[union-attr]  # `begin` checked

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if (step := self._step_if_due(self._timer, run_context, run_values.results)) is not None:
            seconds, steps = self._timer.update_last_triggered_step(step)
            if seconds and steps is not None:
                self._log_and_record(steps, seconds, step)
        if run_values.results == self._last_fetched:
            message = "The global step (%s) has not been increased. Pass it to the optimizer's minimize()."
            logs.log_first_n(logs.WARN, message, 5, run_values.results)
        self._last_fetched = run_values.results

    def _log_and_record(self, elapsed_steps: int, elapsed_time: float, global_step: int) -> None:
        rate = elapsed_steps / elapsed_time
        if self._summary_writer is not None:
            self._summary_writer.add_summary(scalar_message(self._summary_tag, rate), global_step)
        logs.info("%s: %g", self._summary_tag, rate)


class _PeriodicHook(_WritingHook):
    """Asks for more than the step in the first run, and then whenever its timer is due."""

    _timer: SecondOrStepTimer

    def begin(self) -> None:
        super().begin()
        self._next_step: int | None = None

    def _decide(self) -> bool:
        self._due = self._next_step is None or self._timer.should_trigger_for_step(self._next_step)
        return self._due

    def _advance(self, run_context: SessionRunContext, fetched: int) -> int:
        step = run_context.session.run(self._global_step_tensor) if self._due else fetched + 1
        if self._due:
            self._timer.update_last_triggered_step(step)
        self._next_step = step + 1
        return step


class SummarySaverHook(_PeriodicHook):
    """Writes `summary_op`, or the scaffold's, at intervals."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Path | None = None,
        summary_writer: FileWriter | None = None,
        scaffold: ScaffoldLike | None = None,
        summary_op: Fetches | None = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Exactly one of scaffold or summary_op must be provided.")
        self._summary_op, self._scaffold = summary_op, scaffold
        self._summary_writer, self._output_dir = summary_writer, output_dir
        self._timer = SecondOrStepTimer(save_secs, save_steps)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        ops = self._summary_op if self._scaffold is None else self._scaffold.summary_op
        ops = [] if not self._decide() or ops is None else ops if isinstance(ops, list) else [ops]
        return SessionRunArgs({"global_step": self._global_step_tensor, "summary": ops})

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if not self._summary_writer:
            return
        first = self._next_step is None
        step = self._advance(run_context, run_values.results["global_step"])
        if first:
            self._summary_writer.add_session_log(messages.SessionLog(status="START"), step)
        for summary in run_values.results["summary"]:
            self._summary_writer.add_summary(summary, step)

    def end(self, session: BaseSession | None = None) -> None:
        if self._summary_writer:
            self._summary_writer.flush()


class ProfilerHook(_PeriodicHook):
    """Traces a step at intervals, into `timeline-STEP.json`. The first step, which compiles, is left out."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Path = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        self._summary_writer, self._output_dir = FileWriterCache.get(output_dir or "."), output_dir
        self._timer = SecondOrStepTimer(save_secs, save_steps)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._tracing = self._decide() and self._next_step is not None
        options = messages.RunOptions(trace_level="FULL_TRACE") if self._tracing else None
        return SessionRunArgs(self._global_step_tensor, options=options)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._next_step is None:
            self._timer.update_last_triggered_step(run_values.results)
            self._due = False
        step = self._advance(run_context, run_values.results)
        if self._tracing:
            with GFile(gfile.join(cast("Path", self._output_dir), f"timeline-{step}.json"), "w") as file:
                file.write(Timeline(run_values.run_metadata.step_stats).generate_chrome_trace_format())
            self._summary_writer.add_run_metadata(run_values.run_metadata, f"step_{step}")
