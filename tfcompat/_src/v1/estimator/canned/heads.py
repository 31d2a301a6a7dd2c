"""The heads inside ready-made estimators that release 2a08c69 pickled. Only unpickling makes one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tfcompat._src.v1.estimator.heads.first_era import head_of_classifier, regression_head

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.v1.estimator.heads.base import Head, Labels, WeightColumn
    from tfcompat._src.v1.estimator.spec import EstimatorSpec
    from tfcompat._src.v1.feature_column.protocol import Features
    from tfcompat._src.variables.arguments import Updated


class RegressionHead:
    logits_dimension: int
    _reduction: str
    _weight_column: WeightColumn

    def _successor(self) -> Head:
        return regression_head(self._weight_column, self.logits_dimension, self._reduction)

    def spec(
        self, features: Features, labels: Labels, mode: str, logits: Tensor, train: Callable[[Tensor], Updated]
    ) -> EstimatorSpec:
        return self._successor().create_estimator_spec(features, mode, logits, labels, train_op_fn=train)


class ClassificationHead(RegressionHead):
    _count: int
    _vocabulary: Sequence[str] | None

    def _successor(self) -> Head:
        return head_of_classifier(self._count, self._weight_column, self._vocabulary, self._reduction)
