"""Optimizers, metrics' names and callbacks as they were in 1.15."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from tf_keras.src import callbacks, losses, metrics
from tf_keras.src.engine import compile_utils, training, training_utils_v1
from tf_keras.src.optimizers.legacy.adagrad import Adagrad
from tf_keras.src.optimizers.legacy.optimizer_v2 import OptimizerV2

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original, replaces, tf
from tfcompat._src.types.nest import Nest
from tfcompat._src.variables.base import Variable

Logs = dict[str, float] | None
Pairs = Sequence[tuple[Tensor | None, Variable]]

_OLD_NAMES = {
    "cosine_similarity": "cosine_proximity",
    "huber": "huber_loss",
    "kl_divergence": "kullback_leibler_divergence",
    "log_cosh": "logcosh",
}
_BINARY = {"accuracy": "binary_accuracy", "acc": "binary_accuracy", "crossentropy": "bce", "ce": "bce"}


def _clipped(optimizer: OptimizerV2, gradient: Tensor | None) -> Tensor | None:
    if gradient is not None and optimizer.clipnorm is not None:
        gradient = tf.clip_by_norm(gradient, optimizer.clipnorm)
    if gradient is not None and optimizer.clipvalue is not None:
        gradient = tf.clip_by_value(gradient, -optimizer.clipvalue, optimizer.clipvalue)
    return gradient


@replaces(OptimizerV2, "get_gradients")
def _clipping_here(get: Original, self: OptimizerV2, loss: Tensor, params: Sequence[Variable]) -> list[Tensor | None]:
    """Gradients are clipped where they are computed, which a subclass with its own `get_updates` counts on."""
    return [_clipped(self, gradient) for gradient in get(self, loss, params)]


@replaces(OptimizerV2, "_compute_gradients")
def _clipping_in_minimize(compute: Original, self: OptimizerV2, *args: object, **kwargs: object) -> Pairs:
    return [(_clipped(self, gradient), variable) for gradient, variable in compute(self, *args, **kwargs)]


@replaces(OptimizerV2, "_transform_gradients")
def _not_clipping_again(transform: Original, self: OptimizerV2, pairs: Pairs) -> Pairs:
    return pairs if self.clipnorm is not None or self.clipvalue is not None else transform(self, pairs)


@replaces(Adagrad, "from_config")
def _starting_at_zero(build: Original, config: dict[str, object], custom_objects: object = None) -> Adagrad:
    """So does `compile("adagrad")`, though `Adagrad()` starts its sums at 0.1."""
    return build({"initial_accumulator_value": 0.0} | config, custom_objects)


@replaces(training_utils_v1, "get_metric_name")
def _old_metric_name(name_of: Original, metric: object, weighted: bool = False) -> str:
    name = name_of(metric, weighted)
    if isinstance(metric, metrics.Metric) or (isinstance(metric, str) and tf.__internal__.tf2.enabled()):
        return name
    bare = name.removeprefix("weighted_")
    return name.removesuffix(bare) + _OLD_NAMES.get(bare, bare)


@replaces(training.Model, "compile")
def _telling_metrics_the_loss(compile: Original, self: training.Model, *args: object, **kwargs: object) -> None:
    compile(self, *args, **kwargs)
    self.compiled_metrics.loss_container = self.compiled_loss


@replaces(compile_utils.MetricsContainer, "build")
def _noting_binary_outputs(
    build: Original, self: compile_utils.MetricsContainer, y_pred: Nest[Tensor], y_true: Nest[Tensor]
) -> None:
    container = getattr(self, "loss_container", None)
    chosen = container._losses if container is not None and container.built else ()
    pairs = zip(tf.nest.flatten(y_pred), chosen)
    self.binary_outputs = {id(y) for y, loss in pairs if getattr(loss, "fn", None) is losses.binary_crossentropy}
    build(self, y_pred, y_true)


@replaces(compile_utils.MetricsContainer, "_get_metric_object")
def _as_in_a_graph(
    get: Original, self: compile_utils.MetricsContainer, metric: object, y_t: Tensor, y_p: Tensor
) -> metrics.Metric | None:
    """Eagerly too, the loss decides what "accuracy" means, and the history calls it "acc"."""
    if metric is None or isinstance(metric, metrics.Metric):
        return get(self, metric, y_t, y_p)
    is_binary = isinstance(metric, str) and id(y_p) in self.binary_outputs
    made = get(self, _BINARY.get(str(metric), metric) if is_binary else metric, y_t, y_p)
    made._name = training_utils_v1.get_metric_name(metric)
    return made


@replaces(compile_utils.MetricsContainer, "_set_metric_names")
def _marking_weighted_metrics(name_all: Original, self: compile_utils.MetricsContainer) -> None:
    for metric in filter(None, () if tf.__internal__.tf2.enabled() else tf.nest.flatten(self._weighted_metrics)):
        metric._name = f"weighted_{metric._name.removeprefix('weighted_')}"
    name_all(self)


@replaces(training.Model, "fit")
def _noting_the_batch_size(fit: Original, self: training.Model, *args: object, **kwargs: object) -> object:
    """Eager callbacks are no longer told it. 1.15 knew it only for arrays."""
    given = dict(zip(("x", "y", "batch_size"), args)) | kwargs
    is_arrays = all(hasattr(each, "shape") for each in tf.nest.flatten(given.get("x")))
    vars(self)["_samples_in_a_batch"] = given.get("batch_size") or (32 if is_arrays else 1)
    return fit(self, *args, **kwargs)


@replaces(training.Model, "predict")
def _predicting_quietly(predict: Original, self: training.Model, *args: object, **kwargs: object) -> object:
    return predict(self, *args, **({"verbose": 0} if len(args) < 3 else {}) | kwargs)


@replaces(callbacks.EarlyStopping, "on_train_begin")
def _starting_at_the_baseline(begin: Original, self: callbacks.EarlyStopping, logs: Logs = None) -> None:
    begin(self, logs)
    if self.baseline is not None:
        self.best = self.baseline


@replaces(callbacks.EarlyStopping, "__init__")
def _maximizing_any_accuracy(init: Original, self: callbacks.EarlyStopping, *args: object, **kwargs: object) -> None:
    init(self, *args, **kwargs)
    if kwargs.get("mode", args[4] if len(args) > 4 else None) not in ("min", "max"):
        rises = "acc" in self.monitor
        self.monitor_op, self.min_delta = np.greater if rises else np.less, abs(self.min_delta) * (1 if rises else -1)


@replaces(callbacks.EarlyStopping, "on_epoch_end")
def _stopping(_: Original, self: callbacks.EarlyStopping, epoch: int, logs: Logs = None) -> None:
    """It may stop after the first epoch, and it brings the best weights back only if it stops."""
    if (value := self.get_monitor_value(logs)) is None:
        return
    improved = self._is_improvement(value, self.best)
    self.wait = 0 if improved else self.wait + 1
    if improved:
        self.best, self.best_epoch = value, epoch
        self.best_weights = self.model.get_weights() if self.restore_best_weights else None
    elif self.wait >= self.patience:
        self.stopped_epoch, self.model.stop_training = epoch, True
        if self.best_weights is not None:
            self.model.set_weights(self.best_weights)


@replaces(callbacks.EarlyStopping, "on_train_end")
def _keeping_the_last_weights(end: Original, self: callbacks.EarlyStopping, logs: Logs = None) -> None:
    best, self.best_weights = self.best_weights, None
    end(self, logs)
    self.best_weights = best


@replaces(callbacks.CSVLogger, "on_epoch_end")
def _only_logged_columns(end: Original, self: callbacks.CSVLogger, epoch: int, logs: Logs = None) -> None:
    """tf-keras adds a `val_` column of NA for each, if the first epoch has none."""
    if self.keys is None:
        self.keys = sorted(logs or {})
    end(self, epoch, logs)


@replaces(callbacks.ModelCheckpoint, "on_train_batch_end")
def _counting_samples(end: Original, self: callbacks.ModelCheckpoint, batch: int, logs: Logs = None) -> None:
    """`save_freq` is a number of samples, not of batches."""
    size = (logs or {}).get("size", getattr(self.model, "_samples_in_a_batch", 1))
    self._batches_seen_since_last_saving += int(size) - 1
    end(self, batch, logs)
