"""The heads of `contrib.estimator` and of 1.15's ready-made models, which differ a little from the later classes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.graph_collections import GraphKeys, get_collection
from tfcompat._src.v1.estimator.heads import classification, regression
from tfcompat._src.v1.estimator.heads.base import Head, Labels, Logits, LossFn, SingleHead, WeightColumn
from tfcompat._src.v1.estimator.heads.combined import MultiHead
from tfcompat._src.v1.losses.losses import Reduction

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.v1.estimator.spec import EstimatorSpec
    from tfcompat._src.v1.feature_column.protocol import Features
    from tfcompat._src.v1.train.optimizers.base import Optimizer
    from tfcompat._src.variables.arguments import Updated

_MEAN = Reduction.SUM_OVER_BATCH_SIZE


def _spec(
    head: Head,
    features: Features,
    mode: str,
    logits: Logits,
    labels: Labels = None,
    optimizer: Optimizer | None = None,
    train_op_fn: Callable[[Tensor], Updated] | None = None,
    regularization_losses: Sequence[Tensor] | None = None,
) -> EstimatorSpec:
    """These heads run the graph's update ops by themselves."""
    updates = get_collection(GraphKeys.UPDATE_OPS)
    return Head.create_estimator_spec(
        head, features, mode, logits, labels, optimizer, None, train_op_fn, updates, regularization_losses
    )


def _older(head: Any) -> Head:
    if isinstance(head, SingleHead):
        head.is_first_era = True
    head.create_estimator_spec = functools.partial(_spec, head)
    return head  # type: ignore[no-any-return]


def binary_classification_head(
    weight_column: WeightColumn = None,
    thresholds: Sequence[float] | None = None,
    label_vocabulary: Sequence[str] | None = None,
    loss_reduction: str = _MEAN,
    loss_fn: LossFn | None = None,
    name: str | None = None,
) -> Head:
    """A head for two classes. See `tf.estimator.BinaryClassHead`."""
    arguments = weight_column, thresholds, label_vocabulary, loss_reduction, loss_fn, name
    return _older(classification.BinaryClassHead(*arguments))


def multi_class_head(
    n_classes: int,
    weight_column: WeightColumn = None,
    label_vocabulary: Sequence[str] | None = None,
    loss_reduction: str = _MEAN,
    loss_fn: LossFn | None = None,
    name: str | None = None,
) -> Head:
    """A head for one of three or more classes. See `tf.estimator.MultiClassHead`."""
    arguments = n_classes, weight_column, label_vocabulary, loss_reduction, loss_fn, name
    return _older(classification.MultiClassHead(*arguments))


def multi_label_head(
    n_classes: int,
    weight_column: WeightColumn = None,
    thresholds: Sequence[float] | None = None,
    label_vocabulary: Sequence[str] | None = None,
    loss_reduction: str = _MEAN,
    loss_fn: LossFn | None = None,
    classes_for_class_based_metrics: Sequence[int | str] | None = None,
    name: str | None = None,
) -> Head:
    """A head for any number of classes at once. See `tf.estimator.MultiLabelHead`."""
    arguments = n_classes, weight_column, thresholds, label_vocabulary, loss_reduction, loss_fn
    return _older(classification.MultiLabelHead(*arguments, classes_for_class_based_metrics, name))


def regression_head(
    weight_column: WeightColumn = None,
    label_dimension: int = 1,
    loss_reduction: str = _MEAN,
    loss_fn: LossFn | None = None,
    inverse_link_fn: Callable[[Tensor], Tensor] | None = None,
    name: str | None = None,
) -> Head:
    """A head with squared error. See `tf.estimator.RegressionHead`."""
    arguments = label_dimension, weight_column, loss_reduction, loss_fn, inverse_link_fn, name
    return _older(regression.RegressionHead(*arguments))


def poisson_regression_head(
    weight_column: WeightColumn = None,
    label_dimension: int = 1,
    loss_reduction: str = _MEAN,
    compute_full_loss: bool = True,
    name: str | None = None,
) -> Head:
    """A head for counts. See `tf.estimator.PoissonRegressionHead`."""
    arguments = label_dimension, weight_column, loss_reduction, compute_full_loss, name
    return _older(regression.PoissonRegressionHead(*arguments))


def logistic_regression_head(
    weight_column: WeightColumn = None, loss_reduction: str = _MEAN, name: str | None = None
) -> Head:
    """A head for labels between 0 and 1. See `tf.estimator.LogisticRegressionHead`."""
    return _older(regression.LogisticRegressionHead(weight_column, loss_reduction, name))


def multi_head(heads: Sequence[Head], head_weights: Sequence[float] | None = None) -> Head:
    """A head made of several named ones. See `tf.estimator.MultiHead`."""
    return _older(MultiHead(heads, head_weights))


def head_of_classifier(
    n_classes: int, weight_column: WeightColumn, label_vocabulary: Sequence[str] | None, loss_reduction: str
) -> Head:
    """Two classes share one logit."""
    if n_classes == 2:
        return binary_classification_head(weight_column, None, label_vocabulary, loss_reduction)
    return multi_class_head(n_classes, weight_column, label_vocabulary, loss_reduction)
