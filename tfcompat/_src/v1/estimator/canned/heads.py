"""Heads: from a model's logits to its loss, predictions, metrics and serving signatures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.lookup import static_tables
from tfcompat._src.ops.array import concat, creation, reshape
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import arithmetic, reductions
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.nn import activations, cross_entropy
from tfcompat._src.summary import v1 as summary
from tfcompat._src.types import dtypes
from tfcompat._src.v1.estimator import export
from tfcompat._src.v1.estimator.spec import EstimatorSpec, ModeKeys
from tfcompat._src.v1.feature_column.dense import numeric_column
from tfcompat._src.v1.feature_column.protocol import FeatureTransformationCache
from tfcompat._src.v1.feature_column.state import StateManager
from tfcompat._src.v1.losses.losses import compute_weighted_loss
from tfcompat._src.v1.metrics import means, precision_recall

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.v1.feature_column.dense import NumericColumn
    from tfcompat._src.v1.feature_column.protocol import Features
    from tfcompat._src.variables.arguments import Updated


class Head:
    def __init__(self, logits_dimension: int, weight_column: str | NumericColumn | None, loss_reduction: str) -> None:
        self.logits_dimension, self._reduction = logits_dimension, loss_reduction
        self._weight_column = numeric_column(weight_column) if isinstance(weight_column, str) else weight_column

    def _predictions(self, logits: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def _signatures(self, predictions: dict[str, Tensor]) -> dict[str, export.ExportOutput]:
        raise NotImplementedError

    def _targets_and_losses(self, labels: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def _metrics(
        self, targets: Tensor, predictions: dict[str, Tensor], weights: Tensor | float
    ) -> dict[str, tuple[Tensor, ...]]:
        raise NotImplementedError

    def spec(
        self,
        features: Features,
        labels: TensorLike | None,
        mode: str,
        logits: Tensor,
        train: Callable[[Tensor], Updated],
    ) -> EstimatorSpec:
        predictions = self._predictions(logits)
        if mode == ModeKeys.PREDICT:
            signatures = self._signatures(predictions) | {"predict": export.PredictOutput(predictions)}
            return EstimatorSpec(mode, predictions, export_outputs=signatures)
        if labels is None:
            raise ValueError("You must provide a labels Tensor. Check that your input_fn returns it.")
        targets, losses = self._targets_and_losses(convert(labels), logits)
        column = self._weight_column
        weights = 1.0 if column is None else FeatureTransformationCache(features).get(column, StateManager(None, False))
        loss = compute_weighted_loss(losses, weights, reduction=self._reduction)
        if mode == ModeKeys.TRAIN:
            summary.scalar("loss", loss)
            return EstimatorSpec(mode, predictions, loss, train(loss))
        metrics = self._metrics(targets, predictions, weights) | {"average_loss": means.mean(losses, weights)}
        return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)


def _one_row_each(labels: Tensor, logits: Tensor, width: int) -> Tensor:
    return reshape.reshape(labels, [reshape.shape(logits)[0], width])


class RegressionHead(Head):
    def _predictions(self, logits: Tensor) -> dict[str, Tensor]:
        return {"predictions": logits}

    def _signatures(self, predictions: dict[str, Tensor]) -> dict[str, export.ExportOutput]:
        return dict.fromkeys((export.DEFAULT_KEY, "regression"), export.RegressionOutput(predictions["predictions"]))

    def _targets_and_losses(self, labels: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        targets = cast(_one_row_each(labels, logits, self.logits_dimension), dtypes.float32)
        return targets, raw.SquaredDifference(targets, logits)

    def _metrics(
        self, targets: Tensor, predictions: dict[str, Tensor], weights: Tensor | float
    ) -> dict[str, tuple[Tensor, ...]]:
        values = predictions["predictions"]
        return {"label/mean": means.mean(targets, weights), "prediction/mean": means.mean(values, weights)}


class ClassificationHead(Head):
    """Two classes share one logit."""

    def __init__(
        self,
        n_classes: int,
        weight_column: str | NumericColumn | None,
        label_vocabulary: Sequence[str] | None,
        loss_reduction: str,
    ) -> None:
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes must be > 1: {n_classes}.")
        super().__init__(1 if n_classes == 2 else n_classes, weight_column, loss_reduction)
        self._count, self._binary, self._vocabulary = n_classes, n_classes == 2, label_vocabulary

    def _predictions(self, logits: Tensor) -> dict[str, Tensor]:
        scores = concat.concat([creation.zeros_like(logits), logits], 1) if self._binary else logits
        chosen = reductions.argmax(scores, 1)[:, None]
        names = convert(list(self._vocabulary or map(str, range(self._count))))
        rows: list[Tensor | int] = [reshape.shape(logits)[0], 1]
        return {
            "logits": logits,
            "probabilities": activations.softmax(scores),
            "class_ids": chosen,
            "classes": raw.GatherV2(names, chosen, 0),
            "all_class_ids": concat.tile([list(range(self._count))], rows),
            "all_classes": concat.tile(names[None], rows),
        } | ({"logistic": arithmetic.sigmoid(logits)} if self._binary else {})

    def _signatures(self, predictions: dict[str, Tensor]) -> dict[str, export.ExportOutput]:
        classes = export.ClassificationOutput(predictions["probabilities"], predictions["all_classes"])
        found: dict[str, export.ExportOutput] = dict.fromkeys((export.DEFAULT_KEY, "classification"), classes)
        return found | ({"regression": export.RegressionOutput(predictions["logistic"])} if self._binary else {})

    def _targets_and_losses(self, labels: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        labels = _one_row_each(labels, logits, 1)
        if self._vocabulary is not None:
            labels = static_tables.index_table_from_tensor(list(self._vocabulary), name="class_id_lookup").lookup(
                labels
            )
        if not (labels.dtype.is_integer or (self._binary and labels.dtype is not dtypes.string)):
            raise ValueError(f"Labels dtype should be integer, or there should be a vocabulary. Got {labels.dtype}.")
        labels = cast(labels, dtypes.float32 if self._binary else dtypes.int64)
        known = reductions.reduce_all((labels >= 0) & (labels <= self._count - 1))
        with control_dependencies([asserts.Assert(known, ["Labels must be >= 0 and <= n_classes - 1", labels])]):
            labels = creation.identity(labels)
        if self._binary:
            return labels, cross_entropy.sigmoid_cross_entropy_with_logits(labels, logits)
        return labels, cross_entropy.sparse_softmax_cross_entropy_with_logits(labels[:, 0], logits)[:, None]

    def _metrics(
        self, targets: Tensor, predictions: dict[str, Tensor], weights: Tensor | float
    ) -> dict[str, tuple[Tensor, ...]]:
        chosen = predictions["class_ids"]
        metrics: dict[str, tuple[Tensor, ...]] = {"accuracy": means.accuracy(targets, chosen, weights)}
        if not self._binary:
            return metrics
        share, chance = means.mean(targets, weights), predictions["logistic"]
        return metrics | {
            "precision": precision_recall.precision(targets, chosen, weights),
            "recall": precision_recall.recall(targets, chosen, weights),
            "label/mean": share,
            "prediction/mean": means.mean(chance, weights),
            "accuracy_baseline": tuple(arithmetic.maximum(part, 1 - part) for part in share),
            "auc": precision_recall.auc(targets, chance, weights),
            "auc_precision_recall": precision_recall.auc(targets, chance, weights, curve="PR"),
        }
