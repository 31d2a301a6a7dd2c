"""The hook that saves checkpoints."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tfcompat._src.formats.files import gfile
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs.meta_graph import create_meta_graph_def
from tfcompat._src.saving.graphs.proto_files import write_graph
from tfcompat._src.summary.file_writer import FileWriterCache
from tfcompat._src.util import logs
from tfcompat._src.v1.train.hooks.base import GlobalStepHook, SecondOrStepTimer

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.saving.saver.saver import Saver
    from tfcompat._src.v1.train.coordinator import Coordinator
    from tfcompat._src.v1.train.hooks.base import ScaffoldLike, SessionRunContext, SessionRunValues


class CheckpointSaverListener:
    """Is told of each save. A true result from `after_save` stops the training."""

    def begin(self) -> None:
        """Before the graph is finalized."""

    def before_save(self, session: BaseSession, global_step_value: int) -> None:
        """Before each checkpoint is written."""

    def after_save(self, session: BaseSession, global_step_value: int) -> bool | None:
        """After each checkpoint is written."""

    def end(self, session: BaseSession, global_step_value: int) -> None:
        """When the session ends, after the last save."""


class CheckpointSaverHook(GlobalStepHook):
    """Saves at the start, at intervals and at the end."""

    def __init__(
        self,
        checkpoint_dir: Path,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Saver | None = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: ScaffoldLike | None = None,
        listeners: Iterable[CheckpointSaverListener] | None = None,
        save_graph_def: bool = True,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("You cannot provide both saver and scaffold.")
        self._saver, self._scaffold, self._save_graph_def = saver, scaffold, save_graph_def
        self._checkpoint_dir, self._save_path = checkpoint_dir, gfile.join(checkpoint_dir, checkpoint_basename)
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._listeners = list(listeners or ())
        # One run may advance the step by any amount, so the true step decides.
        self._steps_per_run = 1_000_000

    def begin(self) -> None:
        self._summary_writer = FileWriterCache.get(self._checkpoint_dir)
        super().begin()
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: BaseSession, coord: Coordinator) -> None:
        graph_def = get_default_graph().as_graph_def(add_shapes=True)
        if self._save_graph_def:
            write_graph(graph_def, self._checkpoint_dir, "graph.pbtxt")
        self._summary_writer.add_graph(get_default_graph())
        saver_def = self._get_saver().saver_def
        self._summary_writer.add_meta_graph(create_meta_graph_def(graph_def=graph_def, saver_def=saver_def))
        step = session.run(self._global_step_tensor)
        self._save(session, step)
        self._timer.update_last_triggered_step(step)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if (step := self._step_if_due(self._timer, run_context, run_values.results)) is not None:
            self._timer.update_last_triggered_step(step)
            if self._save(run_context.session, step):
                run_context.request_stop()

    def end(self, session: BaseSession) -> None:
        step = session.run(self._global_step_tensor)
        if step != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: BaseSession, step: int) -> bool:
        """Whether a listener asks to stop."""
        for listener in self._listeners:
            listener.before_save(session, step)
        logs.info("Saving checkpoints for %d into %s.", step, self._save_path)
        self._get_saver().save(session, self._save_path, global_step=step, write_meta_graph=self._save_graph_def)
        saved = messages.SessionLog(status="CHECKPOINT", checkpoint_path=self._save_path)
        self._summary_writer.add_session_log(saved, step)
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)

    def _get_saver(self) -> Saver:
        if self._scaffold is not None:
            return self._scaffold.saver  # type: ignore[return-value]  # finalized by now
        if self._saver is None:
            savers = get_collection(GraphKeys.SAVERS)
            if len(savers) != 1:
                count = "More than one item" if savers else "No items"
                raise RuntimeError(f"{count} in the collection {GraphKeys.SAVERS}. Give the hook a saver or scaffold.")
            self._saver = savers[0]
        return self._saver
