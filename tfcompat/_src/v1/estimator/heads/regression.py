"""Heads that predict numbers."""

from __future__ import annotations

from collections.abc import Callable

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.nn import cross_entropy
from tfcompat._src.types import dtypes
from tfcompat._src.v1.estimator import export
from tfcompat._src.v1.estimator.heads.base import (
    BATCH_MEAN,
    Labels,
    LossFn,
    Signatures,
    SingleHead,
    WeightColumn,
    for_each_example,
    within,
)
from tfcompat._src.v1.estimator.heads.measures import MEAN_LABEL, Measure, mean_prediction


class RegressionHead(SingleHead):
    """A head with squared error, or `loss_fn(labels, logits)`. It predicts the logits, or `inverse_link_fn` of them.

    >>> float(tf.estimator.RegressionHead().loss([[1.0], [4.0]], [[2.0], [1.0]]))
    5.0
    """

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: WeightColumn = None,
        loss_reduction: str = BATCH_MEAN,
        loss_fn: LossFn | None = None,
        inverse_link_fn: Callable[[Tensor], Tensor] | None = None,
        name: str | None = None,
    ) -> None:
        if label_dimension < 1:
            raise ValueError(f"Invalid label_dimension {label_dimension}.")
        super().__init__(label_dimension, weight_column, loss_reduction, loss_fn, name)
        self._loss_width, self._inverse_link = label_dimension, inverse_link_fn

    def _predictions(self, logits: Tensor) -> dict[str, Tensor]:
        if self._inverse_link is None:
            return {"predictions": logits}
        return {"predictions": self._inverse_link(logits), "logits": logits}

    def _own_signatures(self, predictions: dict[str, Tensor]) -> Signatures:
        return dict.fromkeys((export.DEFAULT_KEY, "regression"), export.RegressionOutput(predictions["predictions"]))

    def _targets(self, labels: Labels, logits: Tensor) -> Tensor:
        return cast(for_each_example(labels, logits, self.logits_dimension, "label"), dtypes.float32)

    def _losses(self, targets: Tensor, logits: Tensor) -> Tensor:
        return raw.SquaredDifference(targets, logits)

    def _own_measures(self) -> dict[str, Measure]:
        return {"label/mean": MEAN_LABEL, "prediction/mean": mean_prediction("predictions")}


class PoissonRegressionHead(RegressionHead):
    """A head for counts, with the loss `log_poisson_loss`. It predicts the exponential of the logits."""

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: WeightColumn = None,
        loss_reduction: str = BATCH_MEAN,
        compute_full_loss: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(label_dimension, weight_column, loss_reduction, None, raw.Exp, name)
        self._is_full = compute_full_loss

    def _losses(self, targets: Tensor, logits: Tensor) -> Tensor:
        return cross_entropy.log_poisson_loss(targets, logits, self._is_full)


class LogisticRegressionHead(RegressionHead):
    """A head for labels between 0 and 1, with sigmoid cross-entropy. It predicts the sigmoid of the logits."""

    def __init__(
        self, weight_column: WeightColumn = None, loss_reduction: str = BATCH_MEAN, name: str | None = None
    ) -> None:
        super().__init__(1, weight_column, loss_reduction, None, raw.Sigmoid, name)

    def _losses(self, targets: Tensor, logits: Tensor) -> Tensor:
        return cross_entropy.sigmoid_cross_entropy_with_logits(within(targets, 1), logits)
