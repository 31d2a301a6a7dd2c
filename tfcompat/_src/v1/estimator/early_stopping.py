"""Hooks that end an estimator's training when its recorded evaluations say so."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from tfcompat._src.formats.events import summary_iterator
from tfcompat._src.formats.files import gfile
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.types import dtypes
from tfcompat._src.util import logs
from tfcompat._src.v1.estimator.estimator import Estimator
from tfcompat._src.v1.train.hooks.base import SecondOrStepTimer, SessionRunArgs, SessionRunHook
from tfcompat._src.variables.assignment import assign
from tfcompat._src.variables.global_step import get_global_step
from tfcompat._src.variables.scope import AUTO_REUSE, get_variable, variable_scope

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.v1.train.hooks.base import SessionRunContext, SessionRunValues


def read_eval_metrics(eval_dir: Path) -> dict[int, dict[str, float]]:
    """The numbers that evaluations wrote to a folder, by global step, oldest first."""
    found: dict[int, dict[str, float]] = {}
    for path in sorted(gfile.glob(gfile.join(eval_dir, "events.out.tfevents.*"))):
        for event in summary_iterator(path):
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    found.setdefault(event.step, {})[value.tag] = value.simple_value
    return dict(sorted(found.items()))


class _EarlyStoppingHook(SessionRunHook):
    def __init__(self, should_stop: Callable[[], object], timer: SecondOrStepTimer) -> None:
        self._should_stop, self._timer = should_stop, timer

    def begin(self) -> None:
        self._step = get_global_step()
        # TensorFlow needs this flag in a checkpoint to go on training from it.
        with variable_scope("signal_early_stopping", reuse=AUTO_REUSE):
            flag = get_variable(
                "STOP", None, dtypes.bool, False, trainable=False, collections=[GraphKeys.GLOBAL_VARIABLES]
            )
        self._raise_flag = assign(flag, True)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._step)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = run_values.results
        if not self._timer.should_trigger_for_step(step):
            return
        self._timer.update_last_triggered_step(step)
        if self._should_stop():
            logs.info("Stopping early at global step %d.", step)
            run_context.session.run(self._raise_flag)
            run_context.request_stop()


def make_early_stopping_hook(
    estimator: Estimator,
    should_stop_fn: Callable[[], object],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """Asks `should_stop_fn` now and then, and ends the training when it says yes."""
    if not isinstance(estimator, Estimator):
        raise TypeError(f"`estimator` must be a tf.estimator.Estimator, not {type(estimator).__name__}.")
    if not callable(should_stop_fn):
        raise TypeError("`should_stop_fn` must be callable.")
    if run_every_secs is not None and run_every_steps is not None:
        raise ValueError("To check by `run_every_steps`, pass `run_every_secs=None` too.")
    return _EarlyStoppingHook(should_stop_fn, SecondOrStepTimer(run_every_secs, run_every_steps))


def _history(estimator: Estimator, metric: str, eval_dir: Path | None, min_steps: int) -> list[tuple[int, float]]:
    recorded = read_eval_metrics(eval_dir or estimator.eval_dir())
    return [(step, values[metric]) for step, values in recorded.items() if step >= min_steps]


def _has_stalled(history: list[tuple[int, float]], beats: Callable[..., bool], patience: int) -> bool:
    best = None
    for step, value in history:
        if best is None or beats(value, best[1]):
            best = step, value
        if step - best[0] >= patience:
            return True
    return False


def stop_if_higher_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: Path | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """A hook that ends training once an evaluation at step `min_steps` or later has a metric above `threshold`.

    It reads the events in `eval_dir`, by default the estimator's, so something must evaluate meanwhile, as
    `train_and_evaluate` does. To check by `run_every_steps`, pass `run_every_secs=None`.
    """

    def should_stop() -> bool:
        return any(value > threshold for _, value in _history(estimator, metric_name, eval_dir, min_steps))

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_lower_hook(
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: Path | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """Like `stop_if_higher_hook`, for a metric that falls below `threshold`."""

    def should_stop() -> bool:
        return any(value < threshold for _, value in _history(estimator, metric_name, eval_dir, min_steps))

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_no_increase_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: Path | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """A hook that ends training once the metric's highest value has stood for `max_steps_without_increase` steps.

    An equal value is no increase. Evaluations before `min_steps` do not count; they are read as in
    `stop_if_higher_hook`.
    """

    def should_stop() -> bool:
        history = _history(estimator, metric_name, eval_dir, min_steps)
        return _has_stalled(history, operator.gt, max_steps_without_increase)

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_no_decrease_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: Path | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """Like `stop_if_no_increase_hook`, for a metric that should fall, such as the loss."""

    def should_stop() -> bool:
        history = _history(estimator, metric_name, eval_dir, min_steps)
        return _has_stalled(history, operator.lt, max_steps_without_decrease)

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)
