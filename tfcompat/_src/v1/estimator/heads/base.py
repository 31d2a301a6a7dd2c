"""What every head does, and what those with one loss share."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tfcompat._src.distribute.default_strategy import get_strategy
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import concat, creation, reshape
from tfcompat._src.ops.control_flow.group import group
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import arithmetic, reductions
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.summary import v1 as summary
from tfcompat._src.types import dtypes
from tfcompat._src.v1.estimator import export
from tfcompat._src.v1.estimator.heads.measures import MEAN_LOSS, Batch, KerasMetric, Kind, Measure, keras_metric
from tfcompat._src.v1.estimator.spec import EstimatorSpec, ModeKeys, call_with_some, parameter_names
from tfcompat._src.v1.feature_column.dense import NumericColumn, numeric_column
from tfcompat._src.v1.feature_column.protocol import FeatureTransformationCache
from tfcompat._src.v1.feature_column.state import StateManager
from tfcompat._src.v1.losses.losses import Reduction, compute_weighted_loss
from tfcompat._src.v1.metrics import means
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.variables.global_step import get_global_step

if TYPE_CHECKING:
    from tfcompat._src.v1.feature_column.protocol import Features
    from tfcompat._src.variables.arguments import Updated
    from tfcompat._src.variables.base import Variable

Labels: TypeAlias = Any  # a dense or sparse tensor, or for several heads a dictionary of them
Logits: TypeAlias = TensorLike | Mapping[str, TensorLike]
Metrics: TypeAlias = dict[str, tuple[Tensor, ...]]
KerasMetrics: TypeAlias = dict[str, KerasMetric]
Signatures: TypeAlias = dict[str, export.ExportOutput]
WeightColumn: TypeAlias = str | NumericColumn | None
LossFn: TypeAlias = Callable[..., Tensor]

BATCH_MEAN = "sum_over_batch_size"
_KERAS_REDUCTIONS = {"sum": Reduction.SUM, **dict.fromkeys((BATCH_MEAN, "auto"), Reduction.SUM_OVER_BATCH_SIZE)}


class Head(abc.ABC):
    """The top of a model: from its logits, the predictions, the loss, and the `EstimatorSpec` of each mode."""

    name: str | None
    logits_dimension: int
    loss_reduction: str

    @abc.abstractmethod
    def predictions(self, logits: Logits, keys: Sequence[str] | None = None) -> dict[Any, Tensor]:
        """The predictions by name: all of them, or those in `keys`."""

    @abc.abstractmethod
    def loss(
        self,
        labels: Labels,
        logits: Logits,
        features: Features | None = None,
        mode: str | None = None,
        regularization_losses: Sequence[Tensor] | None = None,
    ) -> Tensor:
        """The weighted and reduced loss of a batch, plus the regularization losses."""

    def metrics(self, regularization_losses: Sequence[Tensor] | None = None) -> KerasMetrics:
        """New Keras metrics by name, for `update_metrics` to fill."""
        kinds = self._metric_kinds()
        if regularization_losses is not None:
            kinds[self._summary_key("regularization_loss")] = "mean"
        return {key: keras_metric.call(kind, key) for key, kind in kinds.items()}

    def update_metrics(
        self,
        eval_metrics: KerasMetrics,
        features: Features,
        logits: Logits,
        labels: Labels,
        regularization_losses: Sequence[Tensor] | None = None,
    ) -> KerasMetrics:
        """Adds a batch to the metrics that `metrics` gave, and returns them."""
        self._add_batch(eval_metrics, labels, logits, features)
        if regularization_losses is not None:
            eval_metrics[self._summary_key("regularization_loss")].update_state(arithmetic.add_n(regularization_losses))
        return eval_metrics

    def _metric_kinds(self) -> dict[str, Kind]:
        raise NotImplementedError(f"{type(self).__name__} must define `metrics`.")

    def _add_batch(self, metrics: KerasMetrics, labels: Labels, logits: Logits, features: Features) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define `update_metrics`.")

    def _signatures(self, logits: Logits) -> Signatures:
        raise NotImplementedError(f"{type(self).__name__} must define `create_estimator_spec`.")

    def _evaluation(self, labels: Labels, logits: Logits, features: Features) -> Metrics:
        raise NotImplementedError(f"{type(self).__name__} must define `create_estimator_spec`.")

    def _summary_key(self, key: str) -> str:
        return f"{key}/{self.name}" if self.name else key

    def create_estimator_spec(
        self,
        features: Features,
        mode: str,
        logits: Logits,
        labels: Labels = None,
        optimizer: Any = None,
        trainable_variables: Sequence[Variable] | None = None,
        train_op_fn: Callable[[Tensor], Updated] | None = None,
        update_ops: Sequence[Updated] | None = None,
        regularization_losses: Sequence[Tensor] | None = None,
    ) -> EstimatorSpec:
        """What a model function returns. Training takes either `train_op_fn(loss)` or an optimizer.

        A Keras optimizer needs `trainable_variables`, and counts steps in its `iterations`.
        """
        predictions = self.predictions(logits)
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, predictions, export_outputs=self._signatures(logits))
        loss = self.loss(labels, logits, features, mode, regularization_losses)
        penalty = {"regularization_loss": arithmetic.add_n(regularization_losses)} if regularization_losses else {}
        if mode == ModeKeys.EVAL:
            metrics = {self._summary_key(key): means.mean(value) for key, value in penalty.items()}
            return EstimatorSpec(mode, predictions, loss, None, self._evaluation(labels, logits, features) | metrics)
        if (optimizer is None) == (train_op_fn is None):
            raise ValueError("Exactly one of train_op_fn and optimizer must be set.")
        train_op = train_op_fn(loss) if train_op_fn else self._step(optimizer, loss, trainable_variables)
        for key, value in ({"loss": loss} | penalty).items():
            summary.scalar(self._summary_key(key), value)
        return EstimatorSpec(mode, predictions, loss, group(train_op, *update_ops) if update_ops else train_op)

    def _step(self, optimizer: Any, loss: Tensor, variables: Sequence[Variable] | None) -> Updated:
        if isinstance(optimizer, Optimizer):
            return optimizer.minimize(loss, get_global_step(), variables)  # type: ignore[arg-type]
        if variables is None:
            raise ValueError("trainable_variables cannot be None with a Keras optimizer.")
        replicas = get_strategy().num_replicas_in_sync if self.loss_reduction == BATCH_MEAN else 1
        return optimizer.get_updates(loss * (1 / replicas), variables)[0]


def within(labels: Tensor, largest: int) -> Tensor:
    """`labels`, after a check that they lie between 0 and `largest`."""
    is_known = reductions.reduce_all((labels >= 0) & (labels <= largest))
    with control_dependencies([asserts.Assert(is_known, ["Labels must be >= 0 and <= n_classes - 1", labels])]):
        return creation.identity(labels)


def for_each_example(values: TensorLike, logits: Tensor, width: int, what: str) -> Tensor:
    """`values` with the leading axes of `logits`, and a last one of `width`."""
    values, wanted = convert(values), logits.shape[:-1].concatenate([width])
    if values.dims and logits.dims and len(values.dims) == len(logits.dims):
        if not values.shape.is_compatible_with(wanted):
            raise ValueError(f"Mismatched {what} shape. Expected {wanted}, but received {values.shape}.")
    shaped = reshape.reshape(values, concat.concat([reshape.shape(logits)[:-1], [width]], 0))
    shaped.set_shape(wanted)
    return shaped


class SingleHead(Head):
    """A head with one loss for each example. Subclasses say what the targets, losses and metrics are."""

    is_first_era = False  # of contrib and the ready-made models: other areas under curves, and a collected loss
    _loss_width = 1

    def __init__(
        self, dimension: int, weight_column: WeightColumn, reduction: str, loss_fn: LossFn | None, name: str | None
    ) -> None:
        if reduction not in (*_KERAS_REDUCTIONS, *Reduction.all()) or reduction == Reduction.NONE:
            raise ValueError(f"Invalid loss_reduction: {reduction}")
        if loss_fn and not {"labels", "logits"} <= set(parameter_names(loss_fn)):
            raise ValueError(f"loss_fn must have the arguments `labels` and `logits`: {parameter_names(loss_fn)}")
        self.logits_dimension, self.loss_reduction, self.name, self._loss_fn = dimension, reduction, name, loss_fn
        self._weight_column = numeric_column(weight_column) if isinstance(weight_column, str) else weight_column

    @abc.abstractmethod
    def _predictions(self, logits: Tensor) -> dict[str, Tensor]: ...

    @abc.abstractmethod
    def _own_signatures(self, predictions: dict[str, Tensor]) -> Signatures: ...

    @abc.abstractmethod
    def _targets(self, labels: Labels, logits: Tensor) -> Tensor: ...

    @abc.abstractmethod
    def _losses(self, targets: Tensor, logits: Tensor) -> Tensor: ...

    @abc.abstractmethod
    def _own_measures(self) -> dict[str, Measure]: ...

    def _checked(self, logits: Logits) -> Tensor:
        checked = cast(convert(logits), dtypes.float32)
        if checked.dims is None:
            return checked
        if len(checked.dims) < 2 or checked.dims[-1] not in (None, self.logits_dimension):
            raise ValueError(f"logits shape must be [D0, D1, ... DN, {self.logits_dimension}], got {checked.shape}.")
        return (
            checked if checked.dims[-1] else raw.EnsureShape(checked, shape=(*checked.dims[:-1], self.logits_dimension))
        )

    def predictions(self, logits: Logits, keys: Sequence[str] | None = None) -> dict[Any, Tensor]:
        found = self._predictions(self._checked(logits))
        if unknown := set(keys or ()) - found.keys():
            raise ValueError(f"Prediction key must be one of {sorted(found)}, given: {sorted(unknown)}.")
        return {key: found[key] for key in keys or found}

    def _signatures(self, logits: Logits) -> Signatures:
        predictions = self.predictions(logits)
        return self._own_signatures(predictions) | {"predict": export.PredictOutput(predictions)}

    def _weights(self, features: Features | None, logits: Tensor) -> Tensor | float:
        if (column := self._weight_column) is None:
            return 1.0
        weights = FeatureTransformationCache(features or {}).get(column, StateManager(None, False))
        is_per_logit = self._loss_width > 1 and weights.shape.rank == logits.shape.rank and weights.dims[-1] != 1
        width = self._loss_width if is_per_logit else 1
        return for_each_example(cast(weights, dtypes.float32), logits, width, "weight")

    def _unreduced(
        self, labels: Labels, logits: Logits, features: Features | None
    ) -> tuple[Tensor, Tensor, Tensor | float]:
        """The targets, each one's loss, and its weight."""
        if labels is None:
            raise ValueError("You must provide a labels Tensor. Check that your input_fn returns it.")
        checked = self._checked(logits)
        targets = self._targets(labels, checked)
        if self._loss_fn is None:
            losses = self._losses(targets, checked)
        else:
            own = call_with_some(self._loss_fn, labels=targets, logits=checked, features=features)
            losses = for_each_example(own, checked, self._loss_width, "loss")
        return targets, losses, self._weights(features, checked)

    def loss(
        self,
        labels: Labels,
        logits: Logits,
        features: Features | None = None,
        mode: str | None = None,
        regularization_losses: Sequence[Tensor] | None = None,
    ) -> Tensor:
        _, losses, weights = self._unreduced(labels, logits, features)
        collection = GraphKeys.LOSSES if self.is_first_era else None
        reduction = _KERAS_REDUCTIONS.get(self.loss_reduction, self.loss_reduction)
        return regularized(compute_weighted_loss(losses, weights, None, collection, reduction), regularization_losses)

    def _measures(self) -> dict[str, Measure]:
        found = self._own_measures() | {"average_loss": MEAN_LOSS}
        return {self._summary_key(key): measure for key, measure in found.items()}

    def _batch(self, labels: Labels, logits: Logits, features: Features) -> Batch:
        return Batch(*self._unreduced(labels, logits, features), self.predictions(logits))

    def _evaluation(self, labels: Labels, logits: Logits, features: Features) -> Metrics:
        batch = self._batch(labels, logits, features)
        summation = "trapezoidal" if self.is_first_era else "careful_interpolation"
        return {key: measure.in_graph(batch, summation) for key, measure in self._measures().items()}

    def _metric_kinds(self) -> dict[str, Kind]:
        return {key: measure.kind for key, measure in self._measures().items()}

    def _add_batch(self, metrics: KerasMetrics, labels: Labels, logits: Logits, features: Features) -> None:
        batch = self._batch(labels, logits, features)
        for key, measure in self._measures().items():
            measure.update(metrics[key], batch)


def regularized(loss: Tensor, regularization_losses: Sequence[Tensor] | None) -> Tensor:
    return loss + arithmetic.add_n(regularization_losses) if regularization_losses else loss
