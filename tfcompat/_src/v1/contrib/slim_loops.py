"""The training and evaluation loops of slim and `contrib.training`."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Feeds, Tensor
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.summary.v1 import merge_all
from tfcompat._src.types import errors
from tfcompat._src.types.nest import Nest
from tfcompat._src.util import logs
from tfcompat._src.v1.train import evaluation
from tfcompat._src.v1.train.hooks.base import SessionRunHook
from tfcompat._src.v1.train.hooks.control import StopAfterNEvalsHook
from tfcompat._src.v1.train.sessions.monitored import MonitoredTrainingSession
from tfcompat._src.v1.train.sessions.scaffold import Scaffold
from tfcompat._src.v1.train.sessions.supervisor import Supervisor
from tfcompat._src.variables.global_step import get_or_create_global_step
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.v1.contrib.model_variables import VarList

_DEFAULT = 0


def train_step(
    sess: BaseSession, train_op: Tensor, global_step: Variable, train_step_kwargs: Mapping[str, Tensor]
) -> tuple[Any, bool]:
    """Takes one step. Gives the loss, and whether to stop."""
    started = time.monotonic()
    loss = sess.run(train_op)
    step, flags = sess.run(
        [global_step, {key: value for key, value in train_step_kwargs.items() if key in ("should_log", "should_stop")}]
    )
    if flags.get("should_log"):
        logs.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, time.monotonic() - started)
    return loss, flags.get("should_stop", False)


def train(
    train_op: Tensor,
    logdir: str | None,
    train_step_fn: Callable[..., tuple[Any, bool]] = train_step,
    train_step_kwargs: dict[str, Any] | int = _DEFAULT,
    log_every_n_steps: int = 1,
    graph: Graph | None = None,
    master: str = "",
    is_chief: bool = True,
    global_step: Variable | Tensor | None = None,
    number_of_steps: int | None = None,
    init_op: Operation | int | None = _DEFAULT,
    init_feed_dict: Feeds | None = None,
    local_init_op: Operation | int | None = _DEFAULT,
    init_fn: Callable[[BaseSession], object] | None = None,
    ready_op: Tensor | int | None = _DEFAULT,
    summary_op: Tensor | int | None = _DEFAULT,
    save_summaries_secs: float = 600,
    summary_writer: Any = _DEFAULT,
    startup_delay_steps: int = 0,
    saver: Saver | None = None,
    save_interval_secs: float = 600,
    sync_optimizer: object = None,
    session_config: Any = None,
    session_wrapper: Callable[[BaseSession], BaseSession] | None = None,
    trace_every_n_steps: int | None = None,
    ignore_live_threads: bool = False,
) -> Any:
    """Runs `train_op` under a Supervisor until the step limit or the end of the input, and gives the last loss."""
    if train_op is None:
        raise ValueError("train_op cannot be None.")
    if number_of_steps is not None and number_of_steps <= 0:
        raise ValueError("`number_of_steps` must be either None or a positive number.")
    if sync_optimizer is not None or trace_every_n_steps is not None or startup_delay_steps:
        raise NotImplementedError(
            "slim.learning.train has no sync_optimizer, trace_every_n_steps or startup_delay_steps."
        )
    graph = graph or get_default_graph()
    with graph.as_default():
        global_step = get_or_create_global_step() if global_step is None else global_step
        if train_step_kwargs is _DEFAULT:
            train_step_kwargs = {"should_stop": global_step >= number_of_steps if number_of_steps else convert(False)}
            if log_every_n_steps > 0:
                train_step_kwargs["should_log"] = raw.Equal(global_step % log_every_n_steps, 0)
        supervisor = Supervisor(
            graph,
            ready_op,
            is_chief=is_chief,
            init_op=init_op,
            init_feed_dict=init_feed_dict,
            local_init_op=local_init_op,
            logdir=logdir,
            summary_op=summary_op,
            saver=saver or Saver(),
            global_step=global_step,
            save_summaries_secs=save_summaries_secs,
            save_model_secs=save_interval_secs,
            summary_writer=summary_writer,
            init_fn=init_fn,
        )
    loss, done = None, False
    with supervisor.managed_session(master, session_config, start_standard_services=False) as session:
        session = session_wrapper(session) if session_wrapper else session
        if logdir and is_chief:
            supervisor.start_standard_services(session)
        supervisor.start_queue_runners(session)
        with contextlib.suppress(errors.OutOfRangeError):
            while not (done or supervisor.should_stop()):
                loss, done = train_step_fn(session, train_op, global_step, train_step_kwargs)
        if logdir and is_chief:
            supervisor.stop(close_summary_writer=False, ignore_live_threads=ignore_live_threads)
            supervisor.saver.save(session, supervisor.save_path, global_step)
    return loss


def train_monitored(
    train_op: Tensor,
    logdir: str | None,
    master: str = "",
    is_chief: bool = True,
    scaffold: Scaffold | None = None,
    hooks: Sequence[SessionRunHook] | None = None,
    chief_only_hooks: Sequence[SessionRunHook] | None = None,
    save_checkpoint_secs: float | None = 600,
    save_summaries_steps: int | None = 100,
    config: Any = None,
    max_wait_secs: float = 7200,
    run_metadata: Any = None,
) -> Any:
    """Runs `train_op` in a MonitoredTrainingSession until a hook stops it, and gives the last loss."""
    if logdir is None and is_chief and (save_summaries_steps or save_checkpoint_secs):
        raise ValueError("logdir cannot be None when summaries or checkpoints are saved")
    loss = None
    with MonitoredTrainingSession(
        master,
        is_chief,
        logdir,
        scaffold,
        hooks,
        chief_only_hooks,
        save_checkpoint_secs,
        save_summaries_steps,
        config=config,
        max_wait_secs=max_wait_secs,
    ) as session:
        while not session.should_stop():
            loss = session.run(train_op, run_metadata=run_metadata)
    return loss


def _evaluation_options(given: dict[str, Any]) -> dict[str, Any]:
    summary_op = merge_all() if given["summary_op"] is _DEFAULT else given["summary_op"]
    hooks: list[Any] = [StopAfterNEvalsHook(given["num_evals"])]
    if summary_op is not None:
        hooks.append(
            evaluation.SummaryAtEndHook(
                log_dir=given["logdir"], summary_op=summary_op, feed_dict=given["summary_op_feed_dict"]
            )
        )
    saver = None if given["variables_to_restore"] is None else Saver(given["variables_to_restore"])
    scaffold = Scaffold(
        init_op=given["initial_op"],
        init_feed_dict=given["initial_op_feed_dict"],
        init_fn=given.get("init_fn"),
        saver=saver,
    )
    return {
        "master": given["master"],
        "scaffold": scaffold,
        "eval_ops": given["eval_op"],
        "feed_dict": given["eval_op_feed_dict"],
        "final_ops": given["final_op"],
        "final_ops_feed_dict": given["final_op_feed_dict"],
        "hooks": [*hooks, *(given["hooks"] or ())],
        "config": given["session_config"],
    }


def evaluate_once(
    master: str,
    checkpoint_path: str,
    logdir: str | None,
    num_evals: int = 1,
    initial_op: Operation | None = None,
    initial_op_feed_dict: Feeds | None = None,
    eval_op: Nest[Tensor | Operation] | None = None,
    eval_op_feed_dict: Feeds | None = None,
    final_op: Nest[Tensor | Operation] | None = None,
    final_op_feed_dict: Feeds | None = None,
    summary_op: Tensor | int | None = _DEFAULT,
    summary_op_feed_dict: Feeds | None = None,
    variables_to_restore: VarList | None = None,
    session_config: Any = None,
    hooks: Sequence[SessionRunHook] | None = None,
) -> Any:
    """Restores a checkpoint, runs `eval_op` `num_evals` times, and gives the value of `final_op`."""
    return evaluation.evaluate_once(checkpoint_path, **_evaluation_options(locals()))


def evaluation_loop(
    master: str,
    checkpoint_dir: str,
    logdir: str | None,
    num_evals: int = 1,
    initial_op: Operation | None = None,
    initial_op_feed_dict: Feeds | None = None,
    init_fn: Callable[[Scaffold, BaseSession], object] | None = None,
    eval_op: Nest[Tensor | Operation] | None = None,
    eval_op_feed_dict: Feeds | None = None,
    final_op: Nest[Tensor | Operation] | None = None,
    final_op_feed_dict: Feeds | None = None,
    summary_op: Tensor | int | None = _DEFAULT,
    summary_op_feed_dict: Feeds | None = None,
    variables_to_restore: VarList | None = None,
    eval_interval_secs: float = 60,
    max_number_of_evaluations: int | None = None,
    session_config: Any = None,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
    hooks: Sequence[SessionRunHook] | None = None,
) -> Any:
    """`evaluate_once` for each new checkpoint in a folder."""
    return evaluation.evaluate_repeatedly(
        checkpoint_dir,
        eval_interval_secs=eval_interval_secs,
        max_number_of_evaluations=max_number_of_evaluations,
        timeout=timeout,
        timeout_fn=timeout_fn,
        **_evaluation_options(locals()),
    )
