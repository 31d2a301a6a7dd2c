"""Hooks that start, feed and stop a training loop."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph.graph_collections import GraphKeys, get_collection
from tfcompat._src.types import dtypes, errors
from tfcompat._src.util import logs
from tfcompat._src.v1.train.hooks.base import GlobalStepHook, SessionRunArgs, SessionRunHook
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Feeds, Tensor
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.v1.train.arguments import Fetches
    from tfcompat._src.v1.train.coordinator import Coordinator
    from tfcompat._src.v1.train.hooks.base import SessionRunContext, SessionRunValues
    from tfcompat._src.variables.base import Variable


class StopAtStepHook(GlobalStepHook):
    """Stops after `num_steps` more steps, or once the global step is `last_step`."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError(f"Give exactly one of num_steps and last_step; got {num_steps} and {last_step}.")
        self._num_steps, self._last_step = num_steps, last_step

    def after_create_session(self, session: BaseSession, coord: Coordinator) -> None:
        if self._last_step is None:
            self._last_step = session.run(self._global_step_tensor) + self._num_steps

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        last = self._last_step
        if run_values.results + 1 >= last and run_context.session.run(self._global_step_tensor) >= last:
            run_context.request_stop()


class GlobalStepWaiterHook(GlobalStepHook):
    """Holds the first run back until someone else has brought the global step to `wait_until_step`."""

    def __init__(self, wait_until_step: int) -> None:
        self._wait_until_step = wait_until_step

    def begin(self) -> None:
        super().begin()
        self._waiting = self._wait_until_step > 0

    def before_run(self, run_context: SessionRunContext) -> None:
        while self._waiting and run_context.session.run(self._global_step_tensor) < self._wait_until_step:
            time.sleep(0.5)
        self._waiting = False


class NanLossDuringTrainingError(RuntimeError):
    """Raised by `NanTensorHook`, and so by `Estimator.train`, after a step whose loss is NaN."""

    def __str__(self) -> str:
        return "NaN loss during training."


class NanTensorHook(SessionRunHook):
    """Raises, or only stops, when the loss is NaN."""

    def __init__(self, loss_tensor: Tensor, fail_on_nan_loss: bool = True) -> None:
        self._loss_tensor, self._fail_on_nan_loss = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(self._loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            logs.log(logs.ERROR if self._fail_on_nan_loss else logs.WARN, "Model diverged with loss = NaN.")
            if self._fail_on_nan_loss:
                raise NanLossDuringTrainingError
            run_context.request_stop()


class FeedFnHook(SessionRunHook):
    """Feeds each run what `feed_fn()` gives."""

    def __init__(self, feed_fn: Callable[[], Feeds]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(None, self.feed_fn())


class FinalOpsHook(SessionRunHook):
    """Runs `final_ops` as the session ends, and keeps the result in `final_ops_values`."""

    def __init__(self, final_ops: Fetches, final_ops_feed_dict: Feeds | None = None) -> None:
        self._final_ops, self._feed_dict = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: BaseSession) -> None:
        if self._final_ops is None:
            return
        try:
            self.final_ops_values = session.run(self._final_ops, feed_dict=self._feed_dict)
        except (errors.OutOfRangeError, StopIteration):
            logs.warning("The final ops have a dependency back to some input source, and that input has ended.")
            raise


def get_or_create_eval_step() -> Variable:
    """The local variable that counts the steps of an evaluation."""
    found = get_collection(GraphKeys.EVAL_STEP)
    if len(found) > 1:
        raise ValueError("Multiple tensors added to tf.GraphKeys.EVAL_STEP")
    keys = [GraphKeys.LOCAL_VARIABLES, GraphKeys.EVAL_STEP]
    zeros = initializers.Zeros()
    return found[0] if found else get_variable("eval_step", [], dtypes.int64, zeros, trainable=False, collections=keys)


class StopAfterNEvalsHook(SessionRunHook):
    """Stops after `num_evals` runs; never, if that is None."""

    def __init__(self, num_evals: int | None, log_progress: bool = True) -> None:
        self._num_evals, self._log_progress, self._done = num_evals, log_progress, 0

    def _set_evals_completed_tensor(self, updated_eval_step: object) -> None:
        """Evaluation loops offer their counter, which goes up by one a run, as the hook's own does."""

    def after_create_session(self, session: BaseSession, coord: Coordinator) -> None:
        self._done = 0

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._done += 1
        if self._num_evals is None:
            return
        if self._log_progress and self._done % max(self._num_evals // 10, 1) == 0:
            logs.info("Evaluation [%d/%d]", self._done, self._num_evals)
        if self._done >= self._num_evals:
            run_context.request_stop()
