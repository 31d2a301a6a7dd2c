"""Runs evaluation ops on one checkpoint, or on each new one."""

import itertools
from typing import Any

from tfcompat._src.saving.saver.checkpoint_reader import checkpoints_iterator
from tfcompat._src.summary.file_writer import FileWriterCache
from tfcompat._src.summary.v1 import merge_all
from tfcompat._src.v1.train.hooks.base import SessionRunHook
from tfcompat._src.v1.train.hooks.control import FinalOpsHook, get_or_create_eval_step
from tfcompat._src.v1.train.sessions.monitored import ChiefSessionCreator, MonitoredSession
from tfcompat._src.variables.global_step import get_or_create_global_step


class SummaryAtEndHook(SessionRunHook):
    """Writes `summary_op`, by default all summaries, when the evaluation ends."""

    def __init__(
        self, log_dir: Any = None, summary_writer: Any = None, summary_op: Any = None, feed_dict: Any = None
    ) -> None:
        if log_dir is None and summary_writer is None:
            raise ValueError("One of log_dir or summary_writer should be used.")
        self._log_dir, self._writer, self._given, self._feed_dict = log_dir, summary_writer, summary_op, feed_dict

    def begin(self) -> None:
        self._summary_op = merge_all() if self._given is None else self._given
        self._step = get_or_create_global_step()
        self._writer = self._writer or FileWriterCache.get(self._log_dir)

    def end(self, session: Any) -> None:
        if self._summary_op is not None:
            self._writer.add_summary(session.run(self._summary_op, self._feed_dict), session.run(self._step))
        self._writer.flush()


def evaluate_once(
    checkpoint_path: Any,
    master: str = "",
    scaffold: Any = None,
    eval_ops: Any = None,
    feed_dict: Any = None,
    final_ops: Any = None,
    final_ops_feed_dict: Any = None,
    hooks: Any = None,
    config: Any = None,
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
    checkpoint_dir: Any,
    master: str = "",
    scaffold: Any = None,
    eval_ops: Any = None,
    feed_dict: Any = None,
    final_ops: Any = None,
    final_ops_feed_dict: Any = None,
    eval_interval_secs: float = 60,
    hooks: Any = None,
    config: Any = None,
    max_number_of_evaluations: int | None = None,
    timeout: float | None = None,
    timeout_fn: Any = None,
) -> Any:
    """`evaluate_once` for each new checkpoint in a folder; gives the last result."""
    values = None
    paths = checkpoints_iterator(checkpoint_dir, eval_interval_secs, timeout, timeout_fn)
    for path in itertools.islice(paths, max_number_of_evaluations):
        values = evaluate_once(
            path, master, scaffold, eval_ops, feed_dict, final_ops, final_ops_feed_dict, hooks, config
        )
    return values
