"""Models that ignore the features and learn the average label, to compare other models with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.ops.array import concat, reshape
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.v1.estimator.canned.models import OptimizerLike, get_optimizer_instance
from tfcompat._src.v1.estimator.estimator import Estimator
from tfcompat._src.v1.estimator.heads.first_era import head_of_classifier, regression_head
from tfcompat._src.v1.losses.losses import Reduction
from tfcompat._src.variables.global_step import get_global_step
from tfcompat._src.variables.initializers.initializers import Zeros
from tfcompat._src.variables.scope import get_variable, variable_scope

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.v1.estimator.config import RunConfig
    from tfcompat._src.v1.estimator.heads.base import Head, Labels, WeightColumn
    from tfcompat._src.v1.estimator.spec import EstimatorSpec
    from tfcompat._src.v1.feature_column.protocol import Features
    from tfcompat._src.variables.arguments import Updated

_LEARNING_RATE = 0.3


class BaselineEstimator(Estimator):
    """An estimator whose logits are one learned bias, with the loss and the predictions of `head`."""

    def __init__(
        self,
        head: Head,
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
    ) -> None:
        def train(loss: Tensor) -> Updated:
            return get_optimizer_instance(optimizer, _LEARNING_RATE).minimize(loss, get_global_step())  # type: ignore[arg-type]

        def model_fn(features: Features, labels: Labels, mode: str) -> EstimatorSpec:
            first = next(iter(features.values()))
            shape = first.dense_shape if isinstance(first, SparseTensor) else reshape.shape(first)
            with variable_scope("baseline"):
                bias = get_variable("bias", [head.logits_dimension], initializer=Zeros())
            rows: list[Tensor | int] = [cast(shape[0], dtypes.int32), 1]
            logits = concat.tile(reshape.expand_dims(bias, 0), rows)
            return head.create_estimator_spec(features, mode, logits, labels, train_op_fn=train)

        super().__init__(model_fn, model_dir, config)


class BaselineClassifier(BaselineEstimator):
    """An estimator that predicts how often each class comes in the labels, whatever the features."""

    def __init__(
        self,
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: WeightColumn = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = Reduction.SUM,
    ) -> None:
        head = head_of_classifier(n_classes, weight_column, label_vocabulary, loss_reduction)
        super().__init__(head, model_dir, optimizer, config)


class BaselineRegressor(BaselineEstimator):
    """An estimator that predicts the mean label, whatever the features."""

    def __init__(
        self,
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: WeightColumn = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        loss_reduction: str = Reduction.SUM,
    ) -> None:
        super().__init__(regression_head(weight_column, label_dimension, loss_reduction), model_dir, optimizer, config)
