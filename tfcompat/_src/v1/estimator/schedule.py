"""`train_and_evaluate`, and the exporters that it runs after each evaluation."""

from __future__ import annotations

import abc
import collections
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.formats.events import summary_iterator
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.v1.estimator.estimator import Estimator
from tfcompat._src.v1.estimator.spec import LOSS_METRIC_KEY, checked_hooks
from tfcompat._src.v1.train.hooks.base import SecondOrStepTimer
from tfcompat._src.v1.train.hooks.checkpoints import CheckpointSaverListener

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.v1.estimator.export import ReceiverFn
    from tfcompat._src.v1.train.hooks.base import SessionRunHook


class Exporter(abc.ABC):
    """The base of what `train_and_evaluate` calls after each evaluation to save a model for serving."""

    @property
    @abc.abstractmethod
    def name(self) -> str:
        """The folder under `export/` that it writes to."""

    @abc.abstractmethod
    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: Mapping[str, float],
        is_the_final_export: bool,
    ) -> bytes | None:
        """Exports the checkpoint under `export_path` if it is wanted; gives the new folder, or None."""


class LatestExporter(Exporter):
    """Exports after each evaluation, and keeps the newest few."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: ReceiverFn,
        assets_extra: Mapping[str, Path] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError("`exports_to_keep`, if provided, must be positive number")
        self._name, self._kept = name, exports_to_keep
        self._arguments = serving_input_receiver_fn, assets_extra, as_text

    @property
    def name(self) -> str:
        return self._name

    def _is_wanted(self, estimator: Estimator, result: Mapping[str, float], is_final: bool) -> bool:
        return True

    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: Mapping[str, float],
        is_the_final_export: bool,
    ) -> bytes | None:
        if not self._is_wanted(estimator, eval_result, is_the_final_export):
            return None
        folder = estimator.export_saved_model(export_path, *self._arguments, checkpoint_path)
        stamps = sorted(name for name in gfile.listdir(export_path) if len(name) == 10 and name.isdigit())
        for stamp in stamps[: -self._kept] if self._kept else ():
            paths.flush_all(paths.located(folder))
            # Renamed first, so that a server never finds half an export.
            gfile.rename(gfile.join(export_path, stamp), doomed := gfile.join(export_path, f"temp-{stamp}"))
            paths.flush(paths.located(export_path))
            gfile.rmtree(doomed)
        return folder


class FinalExporter(LatestExporter):
    """Exports once, when the training ends."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: ReceiverFn,
        assets_extra: Mapping[str, Path] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, None)

    def _is_wanted(self, estimator: Estimator, result: Mapping[str, float], is_final: bool) -> bool:
        return is_final


def _has_smaller_loss(best_eval_result: Mapping[str, float], current_eval_result: Mapping[str, float]) -> bool:
    return bool(current_eval_result[LOSS_METRIC_KEY] < best_eval_result[LOSS_METRIC_KEY])


class BestExporter(LatestExporter):
    """Exports when an evaluation beats all before it, those of earlier runs included."""

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: ReceiverFn | None = None,
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: Callable[..., bool] = _has_smaller_loss,
        assets_extra: Mapping[str, Path] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)  # type: ignore[arg-type]
        self._pattern, self._compare_fn = event_file_pattern, compare_fn
        self._best: Mapping[str, float] | None = None

    def _improves(self, result: Mapping[str, float]) -> bool:
        better = self._best is None or self._compare_fn(best_eval_result=self._best, current_eval_result=result)
        self._best = result if better else self._best
        return better

    def _is_wanted(self, estimator: Estimator, result: Mapping[str, float], is_final: bool) -> bool:
        files = gfile.glob(gfile.join(estimator.model_dir, self._pattern)) if self._pattern and not self._best else ()
        for event in (event for path in sorted(files) for event in summary_iterator(path)):
            earlier = {value.tag: value.simple_value for value in event.summary.value if value.HasField("simple_value")}
            if earlier and event.step != result["global_step"]:
                self._improves(earlier)
        return self._improves(result)


def _check(input_fn: object, name: str, count: int | None) -> None:
    if not callable(input_fn):
        raise TypeError(f"`input_fn` must be callable, given: {input_fn}")
    if count is not None and count <= 0:
        raise ValueError(f"Must specify {name} > 0, given: {count}")


class TrainSpec(collections.namedtuple("TrainSpec", "input_fn max_steps hooks")):
    """The training half of `train_and_evaluate`. With `max_steps=None` it trains until the input ends."""

    def __new__(
        cls,
        input_fn: Callable[..., object],
        max_steps: int | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
    ) -> Self:
        _check(input_fn, "max_steps", max_steps)
        return super().__new__(cls, input_fn, max_steps, tuple(checked_hooks(hooks)))


class EvalSpec(
    collections.namedtuple("EvalSpec", "input_fn steps name hooks exporters start_delay_secs throttle_secs")
):
    """The evaluating half of `train_and_evaluate`: `steps` batches, or with None the whole input.

    A new checkpoint is evaluated at most once in `throttle_secs`, and the last one always. Training and evaluation
    take turns in one process, so `start_delay_secs` has no effect.
    """

    def __new__(
        cls,
        input_fn: Callable[..., object],
        steps: int | None = 100,
        name: str | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        exporters: Exporter | Iterable[Exporter] | None = None,
        start_delay_secs: float = 120,
        throttle_secs: float = 600,
    ) -> Self:
        _check(input_fn, "steps", steps)
        exporters = (exporters,) if isinstance(exporters, Exporter) else tuple(exporters or ())
        if len({exporter.name for exporter in exporters}) < len(exporters):
            raise ValueError("`exporters` must have unique names.")
        hooks = tuple(checked_hooks(hooks))
        return super().__new__(cls, input_fn, steps, name, hooks, exporters, start_delay_secs, throttle_secs)


class _Evaluator(CheckpointSaverListener):
    """Evaluates new checkpoints, at most once in `throttle_secs`, and always the last one."""

    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: int | None) -> None:
        self._estimator, self._spec, self._max_steps = estimator, spec, max_steps
        self._timer, self._trained = SecondOrStepTimer(every_secs=spec.throttle_secs), False
        self.outcome: tuple[dict[str, Any] | None, list[bytes | None] | None] = None, None

    def after_save(self, session: BaseSession, global_step_value: int) -> None:
        if self._trained and self._timer.should_trigger_for_step(global_step_value):
            self._evaluate(global_step_value)
        self._trained = True  # the first save is of the state before any step

    def end(self, session: BaseSession, global_step_value: int) -> None:
        if global_step_value != self._timer.last_triggered_step():
            self._evaluate(global_step_value)

    def _evaluate(self, step: int) -> None:
        self._timer.update_last_triggered_step(step)
        estimator, spec, path = self._estimator, self._spec, self._estimator.latest_checkpoint()
        result = estimator.evaluate(spec.input_fn, spec.steps, spec.hooks, path, spec.name)
        is_final = bool(self._max_steps and step >= self._max_steps)
        exports = [
            exporter.export(estimator, gfile.join(estimator.model_dir, "export", exporter.name), path, result, is_final)
            for exporter in spec.exporters
        ]
        self.outcome = result, exports


def train_and_evaluate(
    estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec
) -> tuple[dict[str, Any] | None, list[bytes | None] | None]:
    """Trains, and evaluates checkpoints on the way. Gives the last evaluation and its exports."""
    expected = {
        "estimator": (estimator, Estimator),
        "train_spec": (train_spec, TrainSpec),
        "eval_spec": (eval_spec, EvalSpec),
    }
    for name, (value, kind) in expected.items():
        if not isinstance(value, kind):
            raise TypeError(f"`{name}` must have type `tf.estimator.{kind.__name__}`. Got: {type(value)}")
    evaluator = _Evaluator(estimator, eval_spec, train_spec.max_steps)
    estimator.train(train_spec.input_fn, train_spec.hooks, max_steps=train_spec.max_steps, saving_listeners=[evaluator])
    return evaluator.outcome
