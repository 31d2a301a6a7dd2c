"""Runs evaluation ops on one checkpoint, or on each new one."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.saving.saver.checkpoint_reader import checkpoints_iterator
from tfcompat._src.summary.file_writer import FileWriterCache
from tfcompat._src.summary.v1 import merge_all
from tfcompat._src.v1.train.hooks.base import SessionRunHook
from tfcompat._src.v1.train.hooks.control import FinalOpsHook, get_or_create_eval_step
from tfcompat._src.v1.train.sessions.monitored import ChiefSessionCreator, MonitoredSession
from tfcompat._src.variables.global_step import get_or_create_global_step

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Feeds
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.summary.file_writer import FileWriter
    from tfcompat._src.v1.train.arguments import Fetches
    from tfcompat._src.v1.train.sessions.scaffold import Scaffold


class SummaryAtEndHook(SessionRunHook):
    """Writes `summary_op`, by default all summaries, when the evaluation ends."""

    def __init__(
        self,
        log_dir: Path | None = None,
        summary_writer: FileWriter | None = None,
        summary_op: Fetches | None = None,
        feed_dict: Feeds | None = None,
    ) -> None:
        if log_dir is None and summary_writer is None:
            raise ValueError("One of log_dir or summary_writer should be used.")
        self._log_dir, self._given, self._feed_dict = log_dir, summary_op, feed_dict
        self._writer: Any = summary_writer  # made in `begin` if None

    def begin(self) -> None:
        self._summary_op = merge_all() if self._given is None else self._given
        self._step = get_or_create_global_step()
        self._writer = self._writer or FileWriterCache.get(self._log_dir)  # type: ignore[arg-type]

    def end(self, session: BaseSession) -> None:
        if self._summary_op is not None:
            self._writer.add_summary(session.run(self._summary_op, self._feed_dict), session.run(self._step))
        self._writer.flush()


def evaluate_once(
    checkpoint_path: Path | None,
    master: str = "",
    scaffold: Scaffold | None = None,
    eval_ops: Fetches | None = None,
    feed_dict: Feeds | None = None,
    final_ops: Fetches | None = None,
    final_ops_feed_dict: Feeds | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    config: Message | None = None,
) -> Any:
    """Runs `eval_ops` until a hook or the end of the input stops it, and gives the values of `final_ops`."""
    counted = get_or_create_eval_step().assign_add(1)
    final = FinalOpsHook(final_ops, final_ops_feed_dict)
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_filename_with_path=checkpoint_path)
    with MonitoredSession(creator, [*(hooks or ()), final]) as session:
        while eval_ops is not None and not session.should_stop():
            session.run([eval_ops, counted], feed_dict)
    return final.final_ops_values


def evaluate_repeatedly(
    checkpoint_dir: Path,
    master: str = "",
    scaffold: Scaffold | None = None,
    eval_ops: Fetches | None = None,
    feed_dict: Feeds | None = None,
    final_ops: Fetches | None = None,
    final_ops_feed_dict: Feeds | None = None,
    eval_interval_secs: float = 60,
    hooks: Iterable[SessionRunHook] | None = None,
    config: Message | None = None,
    max_number_of_evaluations: int | None = None,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Any:
    """`evaluate_once` for each new checkpoint in a folder; gives the last result."""
    values = None
    paths = checkpoints_iterator(checkpoint_dir, eval_interval_secs, timeout, timeout_fn)
    for path in itertools.islice(paths, max_number_of_evaluations):
        values = evaluate_once(
            path, master, scaffold, eval_ops, feed_dict, final_ops, final_ops_feed_dict, hooks, config
        )
    return values
