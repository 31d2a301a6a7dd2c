"""Runs evaluation ops on one checkpoint."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.v1.train.hooks.base import SessionRunHook
from tfcompat._src.v1.train.hooks.control import FinalOpsHook, get_or_create_eval_step
from tfcompat._src.v1.train.sessions.monitored import ChiefSessionCreator, MonitoredSession

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Feeds
    from tfcompat._src.v1.train.arguments import Fetches
    from tfcompat._src.v1.train.sessions.scaffold import Scaffold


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
