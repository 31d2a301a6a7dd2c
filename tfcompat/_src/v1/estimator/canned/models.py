"""Linear, deep, and combined classifiers and regressors, with TensorFlow 1.15's variable names and defaults."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tfcompat._src.graph.graph_collections import GraphKeys, get_collection
from tfcompat._src.graph.scopes import control_dependencies, name_scope_v1
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.nn.activations import relu
from tfcompat._src.v1.estimator.estimator import Estimator
from tfcompat._src.v1.estimator.heads.base import Head
from tfcompat._src.v1.estimator.heads.first_era import head_of_classifier, regression_head
from tfcompat._src.v1.estimator.spec import ModeKeys
from tfcompat._src.v1.feature_column.models import input_layer, linear_model
from tfcompat._src.v1.layers.batch_norm import batch_normalization
from tfcompat._src.v1.layers.dense import dense, dropout
from tfcompat._src.v1.train.optimizers.adagrad import AdagradOptimizer, FtrlOptimizer
from tfcompat._src.v1.train.optimizers.adaptive import AdamOptimizer, RMSPropOptimizer
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.v1.train.optimizers.descent import GradientDescentOptimizer
from tfcompat._src.variables.collection import trainable_variables
from tfcompat._src.variables.global_step import get_global_step
from tfcompat._src.variables.partitioned import fixed_size_partitioner
from tfcompat._src.variables.scope import variable_scope

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.v1.estimator.config import RunConfig
    from tfcompat._src.v1.estimator.estimator import WarmStartSettings
    from tfcompat._src.v1.estimator.spec import EstimatorSpec
    from tfcompat._src.v1.feature_column.dense import NumericColumn
    from tfcompat._src.v1.feature_column.protocol import FeatureColumn, Features
    from tfcompat._src.v1.layers.arguments import Activation
    from tfcompat._src.variables.arguments import Partitioner, Updated

OptimizerLike: TypeAlias = str | Optimizer | Callable[[], Optimizer]

_SUM = "weighted_sum"
_OPTIMIZERS: dict[str, Callable[[float], Optimizer]] = {
    "Adagrad": AdagradOptimizer,
    "Adam": AdamOptimizer,
    "Ftrl": FtrlOptimizer,
    "RMSProp": RMSPropOptimizer,
    "SGD": GradientDescentOptimizer,
}


def get_optimizer_instance(opt: OptimizerLike, learning_rate: float | None = None) -> Optimizer:
    """An optimizer, from itself, its name or a function that makes it."""
    if isinstance(opt, str):
        if opt not in _OPTIMIZERS:
            raise ValueError(f"Unsupported optimizer name: {opt}. Supported names are: {tuple(_OPTIMIZERS)}")
        if not learning_rate:
            raise ValueError("learning_rate must be specified when opt is string.")
        opt = _OPTIMIZERS[opt](learning_rate)
    opt = opt() if callable(opt) else opt
    if not isinstance(opt, Optimizer):
        raise ValueError(f"The given object is not an Optimizer instance. Given: {opt}")
    return opt


@dataclasses.dataclass
class _Linear:
    columns: Any
    optimizer: OptimizerLike
    combiner: str
    scope = "linear"

    def learning_rate(self, combined: bool) -> float:
        return min(0.005 if combined else 0.2, len(self.columns) ** -0.5)  # type: ignore[no-any-return]

    def logits(self, features: Features, units: int, training: bool) -> Tensor:
        return linear_model(features, self.columns, units, self.combiner)


@dataclasses.dataclass
class _Deep:
    columns: Any
    optimizer: OptimizerLike
    hidden_units: Any
    activation: Activation | None
    dropout: float | None
    batch_norm: bool
    scope = "dnn"

    def learning_rate(self, combined: bool) -> float:
        return 0.001 if combined else 0.05

    def logits(self, features: Features, units: int, training: bool) -> Tensor:
        with variable_scope("input_from_feature_columns"):
            values = input_layer(features, self.columns)
        for depth, width in enumerate(self.hidden_units):
            values = dense(values, width, self.activation, name=f"hiddenlayer_{depth}")
            if self.dropout is not None and training:
                values = dropout(values, self.dropout, training=True)
            if self.batch_norm:
                name = f"hiddenlayer_{depth}/batchnorm_{depth}"
                values = batch_normalization(values, momentum=0.999, training=training, name=name)
        return dense(values, units, name="logits")


@contextlib.contextmanager
def _optimizer_scope(scope: str) -> Iterator[None]:
    """With one partition for each variable, this gives an optimizer's state its keys in 1.15's checkpoints."""
    with variable_scope(scope, auxiliary_name_scope=False), name_scope_v1(f"{scope}/head/"):
        yield


class _Canned(Estimator):
    """Adds the logits of its parts, and trains each part with its own optimizer."""

    def __init__(
        self,
        head: Head,
        parts: list[_Linear | _Deep],
        partitioner: Partitioner | None,
        model_dir: Path | None,
        config: RunConfig | None,
        warm_start_from: Path | WarmStartSettings | None,
    ) -> None:
        combined, parts = len(parts) > 1, [part for part in parts if part.columns]
        if not parts:
            raise ValueError("feature_columns must not be empty.")
        for part in parts:
            part.columns = tuple(part.columns)

        partitioner = partitioner or fixed_size_partitioner(1)

        def train(loss: Tensor) -> Updated:
            steps = get_collection(GraphKeys.UPDATE_OPS)
            for part in parts:
                optimizer = get_optimizer_instance(part.optimizer, part.learning_rate(combined))
                with contextlib.nullcontext() if combined else _optimizer_scope(part.scope):
                    steps.append(optimizer.minimize(loss, var_list=trainable_variables(f"{part.scope}/")))
            with control_dependencies(steps):
                return get_global_step().assign_add(1)  # type: ignore[union-attr]  # the estimator made it

        def model_fn(features: Features, labels: TensorLike | None, mode: str) -> EstimatorSpec:
            if not isinstance(features, dict):
                raise ValueError(f"features should be a dictionary of `Tensor`s. Given type: {type(features)}")
            terms = []
            for part in parts:
                with variable_scope(part.scope, partitioner=partitioner):
                    terms.append(part.logits(features, head.logits_dimension, mode == ModeKeys.TRAIN))
            return head.create_estimator_spec(features, mode, arithmetic.add_n(terms), labels, train_op_fn=train)

        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearClassifier(_Canned):
    """An estimator that classifies by a weighted sum of dense and categorical feature columns.

    Labels are integers below `n_classes`, or words of `label_vocabulary`. Predictions include `logits`,
    `probabilities`, `class_ids` and `classes`. As in 1.15, the loss is summed over the batch by default.
    """

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: str | NumericColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
        loss_reduction: str = _SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = head_of_classifier(n_classes, weight_column, label_vocabulary, loss_reduction)
        linear = _Linear(feature_columns, optimizer, sparse_combiner)
        super().__init__(head, [linear], partitioner, model_dir, config, warm_start_from)


class LinearRegressor(_Canned):
    """An estimator that fits a weighted sum of dense and categorical feature columns by squared error.

    Its results are under the key `predictions`. As in 1.15, the loss is summed over the batch by default.
    """

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: str | NumericColumn | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
        loss_reduction: str = _SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = regression_head(weight_column, label_dimension, loss_reduction)
        linear = _Linear(feature_columns, optimizer, sparse_combiner)
        super().__init__(head, [linear], partitioner, model_dir, config, warm_start_from)


class DNNClassifier(_Canned):
    """An estimator that classifies with one dense layer for each size in `hidden_units`.

    The columns must be dense: wrap a categorical one in `embedding_column` or `indicator_column`. Labels,
    predictions and loss are as for `LinearClassifier`. "Adagrad" and other names of optimizers get a learning rate
    of 0.05.
    """

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        n_classes: int = 2,
        weight_column: str | NumericColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | None = relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
    ) -> None:
        head = head_of_classifier(n_classes, weight_column, label_vocabulary, loss_reduction)
        deep = _Deep(feature_columns, optimizer, hidden_units, activation_fn, dropout, batch_norm)
        super().__init__(head, [deep], input_layer_partitioner, model_dir, config, warm_start_from)


class DNNRegressor(_Canned):
    """An estimator that fits one dense layer for each size in `hidden_units` by squared error.

    The columns must be dense, and `dropout` is the share of units to drop. Its results are under the key
    `predictions`.
    """

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        label_dimension: int = 1,
        weight_column: str | NumericColumn | None = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | None = relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
    ) -> None:
        head = regression_head(weight_column, label_dimension, loss_reduction)
        deep = _Deep(feature_columns, optimizer, hidden_units, activation_fn, dropout, batch_norm)
        super().__init__(head, [deep], input_layer_partitioner, model_dir, config, warm_start_from)


class DNNLinearCombinedClassifier(_Canned):
    """A classifier that adds the logits of a linear model and a dense network, each with its own optimizer.

    Either list of columns may be empty, but not both. Labels and predictions are as for `LinearClassifier`.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | None = relu,
        dnn_dropout: float | None = None,
        n_classes: int = 2,
        weight_column: str | NumericColumn | None = None,
        label_vocabulary: Sequence[str] | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = head_of_classifier(n_classes, weight_column, label_vocabulary, loss_reduction)
        deep = _Deep(dnn_feature_columns, dnn_optimizer, dnn_hidden_units, dnn_activation_fn, dnn_dropout, batch_norm)
        linear = _Linear(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        super().__init__(head, [deep, linear], input_layer_partitioner, model_dir, config, warm_start_from)


class DNNLinearCombinedRegressor(_Canned):
    """A regressor that adds the outputs of a linear model and a dense network, each with its own optimizer.

    Either list of columns may be empty, but not both.
    """

    def __init__(
        self,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | None = relu,
        dnn_dropout: float | None = None,
        label_dimension: int = 1,
        weight_column: str | NumericColumn | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = regression_head(weight_column, label_dimension, loss_reduction)
        deep = _Deep(dnn_feature_columns, dnn_optimizer, dnn_hidden_units, dnn_activation_fn, dnn_dropout, batch_norm)
        linear = _Linear(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        super().__init__(head, [deep, linear], input_layer_partitioner, model_dir, config, warm_start_from)


class LinearEstimator(_Canned):
    """A weighted sum of feature columns, with the loss and the predictions of `head`."""

    def __init__(
        self,
        head: Head,
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Partitioner | None = None,
        sparse_combiner: str = "sum",
    ) -> None:
        linear = _Linear(feature_columns, optimizer, sparse_combiner)
        super().__init__(head, [linear], partitioner, model_dir, config, None)


class DNNEstimator(_Canned):
    """Dense layers on feature columns, with the loss and the predictions of `head`."""

    def __init__(
        self,
        head: Head,
        hidden_units: Iterable[int],
        feature_columns: Iterable[FeatureColumn],
        model_dir: Path | None = None,
        optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | None = relu,
        dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
        batch_norm: bool = False,
    ) -> None:
        deep = _Deep(feature_columns, optimizer, hidden_units, activation_fn, dropout, batch_norm)
        super().__init__(head, [deep], input_layer_partitioner, model_dir, config, warm_start_from)


class DNNLinearCombinedEstimator(_Canned):
    """The sum of a linear and a deep model, with the loss and the predictions of `head`."""

    def __init__(
        self,
        head: Head,
        model_dir: Path | None = None,
        linear_feature_columns: Iterable[FeatureColumn] | None = None,
        linear_optimizer: OptimizerLike = "Ftrl",
        dnn_feature_columns: Iterable[FeatureColumn] | None = None,
        dnn_optimizer: OptimizerLike = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Activation | None = relu,
        dnn_dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None,
        config: RunConfig | None = None,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        deep = _Deep(dnn_feature_columns, dnn_optimizer, dnn_hidden_units, dnn_activation_fn, dnn_dropout, False)
        linear = _Linear(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        super().__init__(head, [deep, linear], input_layer_partitioner, model_dir, config, None)
