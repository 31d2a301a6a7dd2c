"""`contrib.layers`, `contrib.framework`, `slim`, `contrib.metrics`, `contrib.losses` and the distributions."""

from tfcompat._src.names.table import export

_SLIM, _FRAMEWORK = "tf1.contrib.slim", "tf1.contrib.framework"
_INNER = "tf1.contrib.layers.python.layers"
_LAYERS = f"tf1.contrib.layers {_SLIM} {_INNER}"
_VARIABLES = f"{_FRAMEWORK} {_FRAMEWORK}.python.ops {_FRAMEWORK}.python.ops.variables {_SLIM}"

export(
    "v1.contrib.arg_scope",
    "add_arg_scope arg_scope arg_scoped_arguments current_arg_scope has_arg_scope",
    to=f"{_FRAMEWORK} {_FRAMEWORK}.python.ops {_SLIM}",
)
export("v1.contrib.arg_scope", "arg_scope_func_key", to=_SLIM)
export(
    "v1.contrib.model_variables",
    "add_model_variable assign_from_checkpoint assign_from_checkpoint_fn assign_from_values assign_from_values_fn "
    "filter_variables get_local_variables get_model_variables get_trainable_variables get_unique_variable "
    "get_variable_full_name get_variables get_variables_by_name get_variables_by_suffix get_variables_to_restore "
    "global_variable local_variable model_variable variable",
    to=_VARIABLES,
)
export(
    "variables.global_step",
    "assert_global_step create_global_step get_global_step get_or_create_global_step",
    to=_VARIABLES,
)
export(
    "v1.contrib.model_variables",
    "init_from_checkpoint list_variables load_checkpoint load_variable",
    to=f"{_FRAMEWORK} {_FRAMEWORK}.python.framework.checkpoint_utils",
)
export("v1.contrib.model_variables", "analyze_vars", to=f"{_SLIM}.model_analyzer")
export("ops.control_flow.cond", "smart_case smart_cond smart_constant_value", to=_FRAMEWORK)
export("graph.conversion", "is_tensor", to=_FRAMEWORK)
export("composites.tensor_spec", "TensorSpec", to=_FRAMEWORK)
export("graph.scopes", "get_name_scope=get_current_name_scope prepend_name_scope strip_name_scope", to=_FRAMEWORK)
export("ops.debugging.asserts", "assert_same_float_dtype assert_scalar", to=_FRAMEWORK)

export(
    "v1.contrib.layers.initializers",
    "variance_scaling_initializer xavier_initializer xavier_initializer_conv2d=xavier_initializer",
    to=f"{_LAYERS} {_INNER}.initializers {_SLIM}.initializers",
)
export(
    "v1.contrib.layers.regularizers",
    "apply_regularization l1_l2_regularizer l1_regularizer l2_regularizer sum_regularizer",
    to=f"{_LAYERS} {_INNER}.regularizers {_SLIM}.regularizers",
)
_ALL = f"{_LAYERS} {_INNER}.layers {_SLIM}.layers"
export(
    "v1.contrib.layers.dense_and_conv",
    "bias_add convolution convolution1d convolution2d convolution3d convolution2d_transpose convolution3d_transpose "
    "conv1d=convolution1d conv2d=convolution2d conv3d=convolution3d conv2d_transpose=convolution2d_transpose "
    "conv3d_transpose=convolution3d_transpose separable_convolution2d separable_conv2d=separable_convolution2d "
    "elu fully_connected linear relu relu6",
    to=_ALL,
)
export("v1.contrib.layers.dense_and_conv", "embed_sequence", to=f"{_LAYERS} {_INNER}.layers")
export("v1.contrib.layers.normalization", "batch_norm layer_norm", to=_ALL)
export("v1.contrib.layers.normalization", "group_norm instance_norm", to=f"{_LAYERS} {_INNER}.layers")
export(
    "v1.contrib.layers.stateless",
    "avg_pool2d avg_pool3d dense_to_sparse dropout flatten max_pool2d max_pool3d maxout one_hot_encoding repeat "
    "softmax stack unit_norm",
    to=_ALL,
)
_UTILS = f"{_INNER}.utils {_SLIM}.utils"
export(
    "v1.contrib.layers.layer_scopes",
    "collect_named_outputs convert_collection_to_dict get_tensor_aliases get_variable_collections "
    "last_dimension two_element_tuple",
    to=_UTILS,
)
export("ops.control_flow.cond", "smart_cond constant_value=smart_constant_value", to=_UTILS)

_LEARNING = f"{_SLIM}.learning {_SLIM}.python.slim.learning"
export(
    "v1.contrib.learning", "OPTIMIZER_CLS_NAMES OPTIMIZER_SUMMARIES optimize_loss", to=f"{_LAYERS} {_INNER}.optimizers"
)
export(
    "v1.contrib.learning",
    "add_gradients_summaries clip_gradient_norms multiply_gradients",
    to=f"{_LEARNING} tf1.contrib.training",
)
export("v1.contrib.learning", "create_train_op", to="tf1.contrib.training")
export("v1.contrib.learning", "create_train_op=create_slim_train_op", to=_LEARNING)

_METRICS = f"tf1.contrib.metrics {_SLIM}.metrics"
export(
    "v1.contrib.metrics",
    "accuracy aggregate_metric_map aggregate_metrics f1_score streaming_accuracy streaming_auc streaming_covariance "
    "streaming_false_negatives streaming_false_positives streaming_mean_absolute_error streaming_mean_iou "
    "streaming_mean_squared_error streaming_pearson_correlation streaming_precision streaming_recall "
    "streaming_recall_at_k streaming_root_mean_squared_error streaming_sparse_precision_at_k "
    "streaming_sparse_recall_at_k streaming_true_negatives streaming_true_positives",
    to=_METRICS,
)
export("v1.metrics.means", "streaming_mean=mean streaming_mean_tensor=mean_tensor", to=_METRICS)

_LOSSES = f"tf1.contrib.losses {_SLIM}.losses"
export(
    "v1.contrib.losses",
    "absolute_difference log_loss mean_squared_error sigmoid_cross_entropy softmax_cross_entropy "
    "sparse_softmax_cross_entropy",
    to=_LOSSES,
)
export("v1.losses.collection", "add_loss get_losses get_regularization_losses get_total_loss", to=_LOSSES)

_OWN = "python.ops.distributions"
_DISTRIBUTIONS = f"v1.distributions tf1.contrib.distributions {_OWN}.distributions"
export(
    "v1.distributions.base",
    "Distribution FULLY_REPARAMETERIZED NOT_REPARAMETERIZED ReparameterizationType",
    to=f"{_DISTRIBUTIONS} {_OWN}.distribution",
)
export("v1.distributions.base", "RegisterKL kl_divergence", to=f"{_DISTRIBUTIONS} {_OWN}.kullback_leibler")
for _module, _names in (
    ("continuous", "Beta Dirichlet Exponential Gamma Laplace Normal Uniform"),
    ("discrete", "Bernoulli Categorical Multinomial"),
):
    for _name in _names.split():
        export(f"v1.distributions.{_module}", _name, to=f"{_DISTRIBUTIONS} {_OWN}.{_name.lower()}")
export("v1.distributions.continuous", "StudentT", to=f"{_DISTRIBUTIONS} {_OWN}.student_t")
export("v1.distributions.discrete", "DirichletMultinomial", to=f"{_DISTRIBUTIONS} {_OWN}.dirichlet_multinomial")
export("v1.distributions.continuous", "MultivariateNormalDiag", to="tf1.contrib.distributions")
export("v1.distributions.discrete", "OneHotCategorical", to="tf1.contrib.distributions")

export("v1.contrib.slim_loops", "train train_step", to=_LEARNING)
export("v1.contrib.slim_loops", "train=train_monitored", to="tf1.contrib.training")
export("v1.contrib.slim_loops", "evaluate_once evaluation_loop", to=f"{_SLIM}.evaluation")
export("saving.saver.checkpoint_reader", "checkpoints_iterator wait_for_new_checkpoint", to=f"{_SLIM}.evaluation")
