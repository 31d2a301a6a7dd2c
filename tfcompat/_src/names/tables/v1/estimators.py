"""`tf.estimator` and `contrib.tpu`. TensorFlow 2 had estimators until 2.15, and its libraries import them."""

from tfcompat._src.names.table import export, include

_OLD_E = "tf1.estimator"
_E = f"{_OLD_E} v2.estimator"
_EXPORT = f"{_OLD_E}.export v2.estimator.export"
_P = "python.estimator"
_CONTRIB = "tf1.contrib.estimator"
_TPU = "tf1.contrib.tpu.python.tpu"

include(_OLD_E, to="v1.estimator")
export("v1.estimator.config", "RunConfig", to=f"{_E} {_P}.run_config tf1.contrib.learn")
export("v1.estimator.spec", "ModeKeys EstimatorSpec", to=f"{_E} {_P}.model_fn")
export("v1.estimator.spec", "LOSS_METRIC_KEY", to=f"{_P}.model_fn")
export("v1.estimator.spec", "ModeKeys=LearnModeKeys", to="tf1.contrib.learn tf1.contrib.learn.python.learn")
export("v1.estimator.estimator", "Estimator WarmStartSettings", to=f"{_E} {_P}.estimator")
export("v1.estimator.estimator", "_verify_model_fn_args=verify_model_fn_args", to=f"{_P}.estimator")
export("v1.estimator.inputs", "numpy_input_fn pandas_input_fn", to=f"{_OLD_E}.inputs")
export("v1.estimator.schedule", "TrainSpec EvalSpec train_and_evaluate", to=f"{_E} {_P}.training")
export("v1.estimator.schedule", "Exporter LatestExporter FinalExporter BestExporter", to=f"{_E} {_P}.exporter")
export(
    "v1.estimator.export",
    "ServingInputReceiver TensorServingInputReceiver build_parsing_serving_input_receiver_fn "
    "build_raw_serving_input_receiver_fn",
    to=f"{_EXPORT} {_P}.export.export",
)
export(
    "v1.estimator.export",
    "ExportOutput ClassificationOutput RegressionOutput PredictOutput",
    to=f"{_EXPORT} {_P}.export.export_output",
)
export(
    "v1.estimator.early_stopping",
    "make_early_stopping_hook stop_if_higher_hook stop_if_lower_hook stop_if_no_decrease_hook stop_if_no_increase_hook",
    to=f"{_OLD_E}.experimental v2.estimator.experimental",
)
export("v1.estimator.predictor", "from_estimator from_saved_model", to="tf1.contrib.predictor")

export("v1.estimator.tpu", "TPUEstimator TPUEstimatorSpec", to=f"{_OLD_E}.tpu tf1.contrib.tpu {_TPU}.tpu_estimator")
export("v1.estimator.tpu", "_TPUEstimatorSpec=TPUEstimatorSpec", to=f"{_P}.model_fn")
export(
    "v1.estimator.tpu",
    "RunConfig=TPURunConfig TPUConfig InputPipelineConfig",
    to=f"{_OLD_E}.tpu tf1.contrib.tpu {_TPU}.tpu_config",
)
export(
    "v1.estimator.tpu",
    "CrossShardOptimizer",
    to=f"v1.tpu tf1.contrib.tpu {_TPU}.tpu_optimizer python.tpu.tpu_optimizer",
)
export("v1.estimator.tpu", "cross_replica_sum bfloat16_scope", to="v1.tpu tf1.contrib.tpu")
export("v1.estimator.tpu", "get_tpu_context", to=f"python.tpu.tpu_function {_TPU}.tpu_function")
export("distribute.cluster", "TPUClusterResolver", to="tf1.contrib.cluster_resolver")

export(
    "v1.estimator.canned.models",
    "LinearClassifier LinearRegressor DNNClassifier DNNRegressor DNNLinearCombinedClassifier "
    "DNNLinearCombinedRegressor LinearEstimator DNNEstimator DNNLinearCombinedEstimator",
    to=_OLD_E,  # TensorFlow 2's have other losses and optimizers
)
export("v1.estimator.canned.baseline", "BaselineClassifier BaselineEstimator BaselineRegressor", to=_OLD_E)
export("v1.estimator.heads.base", "Head", to=_E)
export("v1.estimator.heads.regression", "RegressionHead PoissonRegressionHead LogisticRegressionHead", to=_E)
export("v1.estimator.heads.classification", "BinaryClassHead MultiClassHead MultiLabelHead", to=_E)
export("v1.estimator.heads.combined", "MultiHead", to=_E)
export(
    "v1.estimator.heads.first_era",
    "binary_classification_head logistic_regression_head multi_class_head multi_head multi_label_head "
    "poisson_regression_head regression_head",
    to=_CONTRIB,
)
export("v1.estimator.extending", "add_metrics", to=f"{_E} {_CONTRIB}")
export("v1.estimator.extending", "clip_gradients_by_norm forward_features", to=_CONTRIB)
export("v1.estimator.canned.models", "get_optimizer_instance", to=f"{_P}.canned.optimizers")

_OLD, _NEW = "python.feature_column.feature_column", "python.feature_column.feature_column_v2"
export(
    "v1.feature_column.categorical",
    "categorical_column_with_identity categorical_column_with_hash_bucket categorical_column_with_vocabulary_list "
    "weighted_categorical_column=WeightedCategoricalColumn crossed_column",
    to=f"tf.feature_column {_NEW}",
)
export("v1.feature_column.categorical", "categorical_column_with_vocabulary_file", to="v2.feature_column")
export(
    "v1.feature_column.categorical",
    "categorical_column_with_vocabulary_file=categorical_column_with_vocabulary_file_v1",
    to=f"v1.feature_column {_NEW}",
)
export(
    "v1.feature_column.dense",
    "numeric_column bucketized_column indicator_column=IndicatorColumn embedding_column=EmbeddingColumn",
    to=f"tf.feature_column {_NEW}",
)
export("v1.feature_column.models", "make_parse_example_spec", to=f"tf.feature_column {_NEW}")
export("v1.feature_column.models", "input_layer linear_model", to=f"v1.feature_column {_OLD}")
export("v1.feature_column.dense", "shared_embedding_columns", to=f"v1.feature_column {_OLD}")
export("v1.feature_column.dense", "shared_embeddings", to="v2.feature_column")
export("v1.feature_column.dense", "shared_embedding_columns_v2=shared_embeddings", to=_NEW)
export(
    "v1.feature_column.categorical",
    "IdentityCategoricalColumn HashedCategoricalColumn VocabularyListCategoricalColumn VocabularyFileCategoricalColumn "
    "WeightedCategoricalColumn CrossedColumn SequenceCategoricalColumn",
    to=_NEW,
)
_SEQUENCE = "python.feature_column.sequence_feature_column"
export(
    "v1.feature_column.sequence",
    "sequence_categorical_column_with_identity sequence_categorical_column_with_hash_bucket sequence_numeric_column "
    "sequence_categorical_column_with_vocabulary_list sequence_categorical_column_with_vocabulary_file",
    to=f"tf.feature_column {_SEQUENCE} tf1.contrib.feature_column",
)
export("v1.feature_column.models", "sequence_input_layer", to="tf1.contrib.feature_column")
export("v1.feature_column.sequence", "SequenceNumericColumn concatenate_context_input", to=_SEQUENCE)
_INTERNAL = "v2.__internal__.feature_column"
export(
    "v1.feature_column.protocol",
    "FeatureColumn DenseColumn SequenceDenseColumn FeatureTransformationCache",
    to=f"{_INTERNAL} {_NEW}",
)
export("v1.feature_column.protocol", "CategoricalColumn", to=_NEW)
export(
    "v1.feature_column.serialization",
    "serialize_feature_column deserialize_feature_column",
    to=f"{_INTERNAL} python.feature_column.serialization",
)
export("v1.feature_column.dense", "NumericColumn BucketizedColumn IndicatorColumn EmbeddingColumn", to=_NEW)
export("v1.feature_column.dense", "_EmbeddingColumn=EmbeddingColumn", to=_OLD)
export("v1.feature_column.state", "StateManager", to=f"{_INTERNAL} {_NEW}")
export("v1.feature_column.protocol", "is_feature_column_v2", to=_NEW)
export(
    "v1.feature_column.serialization",
    "serialize_feature_columns deserialize_feature_columns",
    to="python.feature_column.serialization",
)
for _module in (_SEQUENCE, _NEW, _OLD, "python.feature_column.serialization"):
    include(_module, to="python.feature_column.feature_column_lib")
