"""`Estimator`: builds a fresh graph from a model function for each call, with checkpoints between the calls."""

from __future__ import annotations

import collections
import contextlib
import copy
import os
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tfcompat._src.data.dataset import DatasetV2
from tfcompat._src.data.iterators import make_initializable_iterator
from tfcompat._src.formats.files import gfile
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection
from tfcompat._src.graph.scopes import device_v1
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.random.random_seed import set_seed
from tfcompat._src.protos import messages
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.saving import saved_model_constants as constants
from tfcompat._src.saving.saved_model.builder import SavedModelBuilder
from tfcompat._src.saving.saver import checkpoint_reader
from tfcompat._src.saving.saver.checkpoint_initializers import warm_start
from tfcompat._src.saving.saver.checkpoint_state import latest_checkpoint
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.summary import v1 as summary
from tfcompat._src.summary.file_writer import FileWriterCache
from tfcompat._src.summary.kernels.summaries import parsed_summary
from tfcompat._src.types import nest
from tfcompat._src.util import logs
from tfcompat._src.v1.estimator import export, replicas
from tfcompat._src.v1.estimator.config import RunConfig
from tfcompat._src.v1.estimator.spec import (
    EstimatorSpec,
    ModeKeys,
    call_with_some,
    checked_hooks,
    parameter_names,
)
from tfcompat._src.v1.train.evaluation import evaluate_once
from tfcompat._src.v1.train.hooks import control
from tfcompat._src.v1.train.hooks.base import SessionRunHook
from tfcompat._src.v1.train.hooks.checkpoints import CheckpointSaverHook
from tfcompat._src.v1.train.hooks.reporting import LoggingTensorHook
from tfcompat._src.v1.train.sessions import monitored
from tfcompat._src.v1.train.sessions.scaffold import default_local_init_op
from tfcompat._src.variables import global_step

if TYPE_CHECKING:
    from tfcompat._src.distribute.inputs import InputContext
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.v1.train.coordinator import Coordinator
    from tfcompat._src.v1.train.hooks.checkpoints import CheckpointSaverListener
    from tfcompat._src.variables.base import Variable

_MODEL_ARGUMENTS = {"features", "labels", "mode", "params", "config"}

WarmStartSettings = collections.namedtuple(
    "WarmStartSettings",
    "ckpt_to_initialize_from vars_to_warm_start var_name_to_vocab_info var_name_to_prev_var_name",
    defaults=(".*", None, None),
)
WarmStartSettings.__doc__ = """Which variables a new estimator takes from another checkpoint, and under which old names.

`vars_to_warm_start` is a pattern for the names of trainable variables. A checkpoint in the estimator's own folder wins.
Unlike in TensorFlow, `var_name_to_vocab_info` is refused.
"""


def verify_model_fn_args(model_fn: Callable[..., EstimatorSpec], params: object) -> None:
    names = set(parameter_names(model_fn))
    if "features" not in names:
        raise ValueError(f"model_fn ({model_fn}) must include features argument.")
    if params is not None and "params" not in names:
        raise ValueError(f"model_fn ({model_fn}) does not include params argument, but params is passed to Estimator.")
    if unknown := names - _MODEL_ARGUMENTS:
        raise ValueError(f"model_fn ({model_fn}) has following not expected args: {sorted(unknown)}")


class _IteratorStarter(SessionRunHook):
    def __init__(self, iterator: Any) -> None:
        self._initializer = iterator.initializer

    def after_create_session(self, session: BaseSession, coord: Coordinator) -> None:
        session.run(self._initializer)


def _require_positive(name: str, value: int | None) -> None:
    if value is not None and value <= 0:
        raise ValueError(f"Must specify {name} > 0, given: {value}")


def _single_examples(batch: Any) -> Iterator[Any]:
    if not isinstance(batch, dict):
        return iter(batch)
    if len({len(value) for value in batch.values()}) > 1:
        raise ValueError("Batch length of predictions should be same. Pass yield_single_examples=False.")
    return (dict(zip(batch, example)) for example in zip(*batch.values()))


def _write_results(results: dict[str, Any], folder: str) -> None:
    """Numbers, and metrics that are serialized summaries, for TensorBoard."""
    written = messages.Summary()
    for key, value in results.items():
        if isinstance(value, bytes) and (parsed := parsed_summary(value)) is not None:
            for index, item in enumerate(parsed.value):
                item.tag = f"{key}/{index}"
            written.MergeFrom(parsed)
        elif key != GraphKeys.GLOBAL_STEP and isinstance(value, (np.floating, np.integer)):
            written.value.add(tag=key, simple_value=float(value))
    writer = FileWriterCache.get(folder)
    writer.add_summary(written, results[GraphKeys.GLOBAL_STEP])
    writer.flush()


class Estimator:
    """`model_fn` takes `features`, and any of `labels`, `mode`, `params` and `config`; it gives an `EstimatorSpec`.

    Each call builds a new graph and starts from the latest checkpoint in `model_dir`, by default a temporary folder.
    Unlike TensorFlow's, it runs in one process, and exports only its prediction graph.
    """

    def __init__(
        self,
        model_fn: Callable[..., EstimatorSpec],
        model_dir: Path | None = None,
        config: RunConfig | None = None,
        params: object = None,
        warm_start_from: Path | WarmStartSettings | None = None,
    ) -> None:
        config = RunConfig() if config is None else config
        if not isinstance(config, RunConfig):
            raise ValueError(f"config must be an instance of `RunConfig`, but provided {config}.")
        folders = {os.fsdecode(folder) for folder in (model_dir, config.model_dir) if folder is not None}
        if len(folders) > 1:
            raise ValueError(f"`model_dir` are set both in constructor and `RunConfig`, but differ: {sorted(folders)}")
        if model_fn is None:
            raise ValueError("model_fn must be provided to Estimator.")
        verify_model_fn_args(model_fn, params)
        self._model_dir = next(iter(folders), None) or tempfile.mkdtemp()
        if not folders:
            logs.warning("Using temporary folder as model directory: %s", self._model_dir)
        self._config = config.replace(model_dir=self._model_dir)
        self._model_fn, self._params = model_fn, copy.deepcopy(params or {})
        if warm_start_from is not None and not isinstance(warm_start_from, WarmStartSettings):
            saved = gfile.join(warm_start_from, "variables", "variables")
            warm_start_from = WarmStartSettings(saved if gfile.exists(f"{saved}.index") else warm_start_from)
        self._warm_start_settings = warm_start_from

    @property
    def model_dir(self) -> str:
        return self._model_dir

    @property
    def config(self) -> RunConfig:
        return copy.copy(self._config)

    @property
    def params(self) -> Any:
        return copy.deepcopy(self._params)

    @property
    def model_fn(self) -> Callable[..., EstimatorSpec]:
        return lambda features, labels, mode, config: self._call_model_fn(features, labels, mode, config)

    def latest_checkpoint(self) -> str | None:
        """The prefix of the newest checkpoint in `model_dir`, or None."""
        return latest_checkpoint(self._model_dir)

    def _trained(self) -> str:
        if not (path := self.latest_checkpoint()):
            raise ValueError(f"Could not find trained model in model_dir: {self._model_dir}.")
        return path

    def get_variable_value(self, name: str) -> Any:
        """A variable's value in the latest checkpoint. Raises ValueError if there is no checkpoint."""
        return checkpoint_reader.load_variable(self._trained(), name)

    def get_variable_names(self) -> list[str]:
        """The names in the latest checkpoint. Raises ValueError if there is no checkpoint."""
        return [name for name, _ in checkpoint_reader.list_variables(self._trained())]

    def eval_dir(self, name: str | None = None) -> str:
        """The folder to which `evaluate(name=name)` writes its events."""
        return gfile.join(self._model_dir, f"eval_{name}" if name else "eval")

    def _params_for(self, mode: str) -> Any:
        return self.params

    def _strategy_for(self, mode: str) -> Strategy | None:
        """The strategy of a mode, if it has several replicas."""
        strategy = {ModeKeys.TRAIN: self._config.train_distribute, ModeKeys.EVAL: self._config.eval_distribute}.get(
            mode
        )
        return strategy if strategy is not None and strategy.num_replicas_in_sync > 1 else None

    @contextlib.contextmanager
    def _new_graph(self, mode: str = ModeKeys.PREDICT) -> Iterator[Graph]:
        device_fn = self._config.device_fn
        with Graph().as_default() as graph, device_v1(device_fn) if device_fn else contextlib.nullcontext():
            set_seed(self._config.tf_random_seed)
            with replicas.scope_of(self._strategy_for(mode), mode == ModeKeys.TRAIN):
                self._create_global_step(graph)
                yield graph

    def _create_global_step(self, graph: Graph) -> Variable:
        return global_step.create_global_step(graph)

    def _call_model_fn(self, features: object, labels: object, mode: str, config: RunConfig) -> EstimatorSpec:
        if labels is not None and "labels" not in parameter_names(self._model_fn):
            raise ValueError("model_fn does not take labels, but input_fn returns labels.")
        params = self._params_for(mode)
        spec = call_with_some(self._model_fn, features=features, labels=labels, mode=mode, params=params, config=config)
        spec = spec.as_estimator_spec() if hasattr(spec, "as_estimator_spec") else spec
        if not isinstance(spec, EstimatorSpec):
            raise ValueError("model_fn should return an EstimatorSpec.")
        return spec

    def _build(self, input_fn: Callable[..., object], mode: str) -> tuple[EstimatorSpec, list[SessionRunHook]]:
        """The model on the input, and the hooks that start the input."""

        def read(context: InputContext | None = None) -> Any:
            offered = {"input_context": context} if context else {}
            with device_v1("/cpu:0"):
                return call_with_some(input_fn, mode=mode, params=self._params_for(mode), config=self.config, **offered)

        def model(batch: object) -> EstimatorSpec:
            pair = batch if isinstance(batch, (list, tuple)) else (batch, None)
            if len(pair) != 2:
                raise ValueError("input_fn should return (features, labels) as a len 2 tuple.")
            spec = self._call_model_fn(pair[0], None if mode == ModeKeys.PREDICT else pair[1], mode, self.config)
            return replicas.with_loss_metric(spec) if mode == ModeKeys.EVAL else spec

        def read_dataset(context: InputContext) -> DatasetV2:
            if not isinstance(dataset := read(context), DatasetV2):
                raise ValueError("With a strategy of several replicas, input_fn must return a tf.data.Dataset.")
            return dataset

        if (strategy := self._strategy_for(mode)) is not None:
            batches = strategy.make_input_fn_iterator(read_dataset)
            return replicas.joined_spec(strategy, model, batches.get_next()), [_IteratorStarter(batches)]
        if not isinstance(batch := read(), DatasetV2):
            return model(batch), []
        with device_v1("/cpu:0"):
            batch = (iterator := make_initializable_iterator(batch)).get_next()
        return model(batch), [_IteratorStarter(iterator)]

    def _warm_start(self) -> None:
        if self._warm_start_settings:
            warm_start(*self._warm_start_settings)

    def train(
        self,
        input_fn: Callable[..., object],
        hooks: Iterable[SessionRunHook] | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[CheckpointSaverListener] | None = None,
    ) -> Self:
        """Trains for `steps` more, until the global step is `max_steps`, or until the input ends."""
        if steps is not None and max_steps is not None:
            raise ValueError("Can not provide both steps and max_steps.")
        _require_positive("steps", steps)
        _require_positive("max_steps", max_steps)
        if max_steps and self.latest_checkpoint() and self.get_variable_value(GraphKeys.GLOBAL_STEP) >= max_steps:
            logs.info("Skipping training since max_steps has already saved.")
            return self
        hooks, config, loss = checked_hooks(hooks), self._config, None
        if steps or max_steps:
            hooks.append(control.StopAtStepHook(steps, max_steps))
        with self._new_graph(ModeKeys.TRAIN):
            global_step.get_or_create_global_step_read()
            spec, input_hooks = self._build(input_fn, ModeKeys.TRAIN)
            self._warm_start()
            hooks = [*input_hooks, *hooks, *self._loss_hooks(spec.loss), *spec.training_hooks]
            chief_hooks = [*self._saving_hooks(spec, hooks, saving_listeners), *spec.training_chief_hooks]
            with monitored.MonitoredTrainingSession(
                checkpoint_dir=self._model_dir,
                scaffold=spec.scaffold,
                hooks=hooks,
                chief_only_hooks=chief_hooks,
                save_checkpoint_secs=0,
                save_summaries_steps=config.save_summary_steps,
                config=config.session_config,
                log_step_count_steps=config.log_step_count_steps,
            ) as session:
                while not session.should_stop():
                    _, loss = session.run([spec.train_op, spec.loss])
        if loss is None:
            logs.warning("Training with estimator made no steps. Perhaps input is empty or misspecified.")
        logs.info("Loss for final step: %s.", loss)
        return self

    def _loss_hooks(self, loss: Tensor) -> list[SessionRunHook]:
        if not any(each.op.name == "loss" for each in get_collection(GraphKeys.SUMMARIES)):
            summary.scalar("loss", loss)
        add_to_collection(GraphKeys.LOSSES, loss)
        hooks: list[SessionRunHook] = [control.NanTensorHook(loss)]
        if period := self._config.log_step_count_steps:
            hooks.append(LoggingTensorHook({"loss": loss, "step": global_step.get_global_step()}, period))
        return hooks

    def _saving_hooks(
        self, spec: EstimatorSpec, hooks: list[SessionRunHook], listeners: Iterable[CheckpointSaverListener] | None
    ) -> Sequence[SessionRunHook]:
        """The hook that saves checkpoints, unless the program has its own. Whichever it is gets the listeners."""
        config = self._config
        if not (spec.scaffold.saver or get_collection(GraphKeys.SAVERS)):
            kept: dict[str, Any] = {
                "max_to_keep": config.keep_checkpoint_max,
                "keep_checkpoint_every_n_hours": config.keep_checkpoint_every_n_hours,
            }
            add_to_collection(GraphKeys.SAVERS, Saver(sharded=True, defer_build=True, save_relative_paths=True, **kept))
        existing = [hook for hook in (*hooks, *spec.training_chief_hooks) if isinstance(hook, CheckpointSaverHook)]
        period = config.save_checkpoints_secs, config.save_checkpoints_steps
        wanted = any(period) and not existing
        added = [CheckpointSaverHook(self._model_dir, *period, scaffold=spec.scaffold)] if wanted else []
        if listeners:
            if not (existing or added):
                raise ValueError("saving_listeners need checkpoints: set RunConfig's save_checkpoints_steps or _secs.")
            known = (existing or added)[0]._listeners
            known += [listener for listener in listeners if listener not in known]
        return added

    def _checkpoint_or_start(self, checkpoint_path: Path | None) -> Path | None:
        if not (path := checkpoint_path or self.latest_checkpoint()):
            logs.warning("Could not find trained model in model_dir: %s, running initialization.", self._model_dir)
            self._warm_start()
        return path

    def evaluate(
        self,
        input_fn: Callable[..., object],
        steps: int | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        checkpoint_path: Path | None = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        """The model's metrics, its mean loss over the batches, and the checkpoint's global step."""
        _require_positive("steps", steps)
        hooks = [*checked_hooks(hooks), control.StopAfterNEvalsHook(steps)]
        with self._new_graph(ModeKeys.EVAL):
            spec, input_hooks = self._build(input_fn, ModeKeys.EVAL)
            for key in spec.eval_metric_ops.keys() & {GraphKeys.GLOBAL_STEP}:
                raise ValueError(f'Metric with name "{key}" is not allowed, because Estimator already defines it.')
            metrics = sorted(spec.eval_metric_ops.items())
            values = {key: value for key, (value, _) in metrics}
            results = evaluate_once(
                self._checkpoint_or_start(checkpoint_path),
                scaffold=spec.scaffold,
                eval_ops=group.group(*nest.flatten([update for _, (_, update) in metrics])),
                final_ops=values | {GraphKeys.GLOBAL_STEP: global_step.get_global_step()},
                hooks=[*input_hooks, *hooks, *spec.evaluation_hooks],
                config=self._config.session_config,
            )
            shown = ", ".join(f"{k} = {v!s}" for k, v in sorted(results.items()) if not isinstance(v, bytes))
            logs.info("Saving dict for global step %d: %s", results[GraphKeys.GLOBAL_STEP], shown)
            _write_results(results, self.eval_dir(name))
        return dict(results)

    def predict(
        self,
        input_fn: Callable[..., object],
        predict_keys: Collection[str] | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        checkpoint_path: Path | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        """Yields predictions until the input ends."""
        with self._new_graph() as graph:
            spec, input_hooks = self._build(input_fn, ModeKeys.PREDICT)
            wanted = spec.predictions
            if predict_keys:
                if not isinstance(wanted, dict):
                    raise ValueError("predict_keys argument is not valid in case of non-dict predictions.")
                if not (wanted := {key: value for key, value in wanted.items() if key in predict_keys}):
                    raise ValueError(f"Expected to run at least one output from {list(spec.predictions)}.")
            path = self._checkpoint_or_start(checkpoint_path)
            creator = monitored.ChiefSessionCreator(spec.scaffold, "", self._config.session_config, None, path)
            session = monitored.MonitoredSession(creator, [*checked_hooks(hooks), *input_hooks, *spec.prediction_hooks])
        # The graph is the default one only while a batch runs, never in the caller's code between two results.
        with session:
            while not session.should_stop():
                with graph.as_default():
                    batch = session.run(wanted)
                yield from _single_examples(batch) if yield_single_examples else [batch]

    def export_saved_model(
        self,
        export_dir_base: Path,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: Mapping[str, Path] | None = None,
        as_text: bool = False,
        checkpoint_path: Path | None = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        """Writes a SavedModel for serving to a new folder, named after the time, and gives its path."""
        if experimental_mode != ModeKeys.PREDICT:
            raise NotImplementedError("Only the prediction graph of an estimator can be exported.")
        return self.export_savedmodel(
            export_dir_base, serving_input_receiver_fn, assets_extra, as_text, checkpoint_path, True
        )

    def export_savedmodel(
        self,
        export_dir_base: Path,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: Mapping[str, Path] | None = None,
        as_text: bool = False,
        checkpoint_path: Path | None = None,
        strip_default_attrs: bool = False,
    ) -> bytes:
        """The older name of `export_saved_model`, which keeps default attributes unless told to strip them."""
        if not callable(serving_input_receiver_fn):
            raise ValueError("An input_receiver_fn must be defined.")
        if not (checkpoint_path or self.latest_checkpoint()) and self._warm_start_settings:
            checkpoint_path = checkpoint_reader.resolve_prefix(self._warm_start_settings.ckpt_to_initialize_from)
        checkpoint_path, stamp = checkpoint_path or self._trained(), int(time.time())
        while any(gfile.exists(gfile.join(export_dir_base, name)) for name in (str(stamp), f"temp-{stamp}")):
            stamp += 1
        draft, folder = (os.path.join(os.fsdecode(export_dir_base), name) for name in (f"temp-{stamp}", str(stamp)))
        with self._new_graph(), Session(config=self._config.session_config) as session:
            receiver = serving_input_receiver_fn()
            spec = self._call_model_fn(receiver.features, None, ModeKeys.PREDICT, self.config)
            saver, start = spec.scaffold.saver or Saver(sharded=True), spec.scaffold.local_init_op
            saver.restore(session, checkpoint_path)
            builder = SavedModelBuilder(draft)
            builder.add_meta_graph_and_variables(
                session,
                [constants.SERVING],
                export.signatures(receiver, spec.export_outputs),
                get_collection(GraphKeys.ASSET_FILEPATHS),
                main_op=default_local_init_op() if start is None else start,
                strip_default_attrs=strip_default_attrs,
                saver=saver,
            )
            builder.save(as_text)
        for name, source in (assets_extra or {}).items():
            target = gfile.join(draft, constants.EXTRA_ASSETS_DIRECTORY, name)
            gfile.makedirs(os.path.dirname(target))
            gfile.copy(source, target)
        gfile.rename(draft, folder)
        return os.fsencode(folder)
