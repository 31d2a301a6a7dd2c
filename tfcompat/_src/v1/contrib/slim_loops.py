"""The training and evaluation loops of slim and `contrib.training`."""

import contextlib
import time
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.summary.v1 import merge_all
from tfcompat._src.types import errors
from tfcompat._src.util import logs
from tfcompat._src.v1.train import evaluation
from tfcompat._src.v1.train.hooks.control import StopAfterNEvalsHook
from tfcompat._src.v1.train.sessions.monitored import MonitoredTrainingSession
from tfcompat._src.v1.train.sessions.scaffold import Scaffold
from tfcompat._src.v1.train.sessions.supervisor import Supervisor
from tfcompat._src.variables.global_step import get_or_create_global_step

_DEFAULT = 0


def train_step(sess: Any, train_op: Any, global_step: Any, train_step_kwargs: Any) -> Any:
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
    train_op: Any,
    logdir: Any,
    train_step_fn: Any = train_step,
    train_step_kwargs: Any = _DEFAULT,
    log_every_n_steps: Any = 1,
    graph: Any = None,
    master: str = "",
    is_chief: bool = True,
    global_step: Any = None,
    number_of_steps: Any = None,
    init_op: Any = _DEFAULT,
    init_feed_dict: Any = None,
    local_init_op: Any = _DEFAULT,
    init_fn: Any = None,
    ready_op: Any = _DEFAULT,
    summary_op: Any = _DEFAULT,
    save_summaries_secs: Any = 600,
    summary_writer: Any = _DEFAULT,
    startup_delay_steps: Any = 0,
    saver: Any = None,
    save_interval_secs: Any = 600,
    sync_optimizer: Any = None,
    session_config: Any = None,
    session_wrapper: Any = None,
    trace_every_n_steps: Any = None,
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
    train_op: Any,
    logdir: Any,
    master: str = "",
    is_chief: bool = True,
    scaffold: Any = None,
    hooks: Any = None,
    chief_only_hooks: Any = None,
    save_checkpoint_secs: Any = 600,
    save_summaries_steps: Any = 100,
    config: Any = None,
    max_wait_secs: Any = 7200,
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


def _evaluation_options(given: Any) -> Any:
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
    master: Any,
    checkpoint_path: Any,
    logdir: Any,
    num_evals: Any = 1,
    initial_op: Any = None,
    initial_op_feed_dict: Any = None,
    eval_op: Any = None,
    eval_op_feed_dict: Any = None,
    final_op: Any = None,
    final_op_feed_dict: Any = None,
    summary_op: Any = _DEFAULT,
    summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None,
    session_config: Any = None,
    hooks: Any = None,
) -> Any:
    """Restores a checkpoint, runs `eval_op` `num_evals` times, and gives the value of `final_op`."""
    return evaluation.evaluate_once(checkpoint_path, **_evaluation_options(locals()))


def evaluation_loop(
    master: Any,
    checkpoint_dir: Any,
    logdir: Any,
    num_evals: Any = 1,
    initial_op: Any = None,
    initial_op_feed_dict: Any = None,
    init_fn: Any = None,
    eval_op: Any = None,
    eval_op_feed_dict: Any = None,
    final_op: Any = None,
    final_op_feed_dict: Any = None,
    summary_op: Any = _DEFAULT,
    summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None,
    eval_interval_secs: Any = 60,
    max_number_of_evaluations: Any = None,
    session_config: Any = None,
    timeout: Any = None,
    timeout_fn: Any = None,
    hooks: Any = None,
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
