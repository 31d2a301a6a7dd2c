"""`contrib.slim`, `layers`, `framework`, `training`, `metrics` and `losses`, most of which tf_slim serves."""

from tfcompat._src.names.table import export, export_module

_SLIM, _FRAMEWORK, _LAYERS = "tf1.contrib.slim", "tf1.contrib.framework", "tf1.contrib.layers"
_OPS, _INNER = f"{_FRAMEWORK}.python.ops", f"{_LAYERS}.python.layers"
_ALL_LAYERS = f"{_LAYERS} {_INNER} {_SLIM}"


def _slim(module: str, names: str = "", to: str = "", whole: str = "") -> None:
    """Publishes some names of a module of tf_slim in `to`, and has it answer for the namespaces in `whole`."""
    export(f"tfcompat._slim.{module}", names, to, foreign=True)
    export_module(f"tfcompat._slim.{module}", whole, foreign=True)


_slim(
    "ops.arg_scope",
    "add_arg_scope arg_scope arg_scoped_arguments current_arg_scope has_arg_scope",
    to=f"{_FRAMEWORK} {_OPS} {_SLIM}",
    whole=f"{_OPS}.arg_scope",
)
_slim("ops.arg_scope", "arg_scope_func_key", to=f"{_OPS} {_SLIM}")
_slim(
    "ops.variables",
    "VariableDeviceChooser add_model_variable assert_global_step assert_or_get_global_step assign_from_checkpoint "
    "assign_from_checkpoint_fn assign_from_values assign_from_values_fn create_global_step filter_variables "
    "get_global_step get_local_variables get_model_variables get_or_create_global_step get_trainable_variables "
    "get_unique_variable get_variable_full_name get_variables get_variables_by_name get_variables_by_suffix "
    "get_variables_to_restore global_variable local_variable model_variable variable",
    to=f"{_FRAMEWORK} {_OPS} {_SLIM}",
    whole=f"{_OPS}.variables {_SLIM}.variables",
)
for _module, _names in {
    "bucketization_op": "",
    "initializers": "variance_scaling_initializer xavier_initializer xavier_initializer_conv2d",
    "layers": "GDN avg_pool2d avg_pool3d batch_norm bias_add conv1d conv2d conv2d_in_plane conv2d_transpose conv3d "
    "conv3d_transpose convolution convolution1d convolution2d convolution2d_in_plane convolution2d_transpose "
    "convolution3d convolution3d_transpose dense_to_sparse dropout elu flatten fully_connected gdn images_to_sequence "
    "layer_norm legacy_fully_connected legacy_linear legacy_relu linear max_pool2d max_pool3d maxout one_hot_encoding "
    "relu relu6 repeat scale_gradient separable_conv2d separable_convolution2d sequence_to_images softmax "
    "spatial_softmax stack unit_norm",
    "normalization": "group_norm instance_norm",
    "optimizers": "OPTIMIZER_CLS_NAMES OPTIMIZER_SUMMARIES optimize_loss",
    "regularizers": "apply_regularization l1_l2_regularizer l1_regularizer l2_regularizer sum_regularizer",
    "rev_block_lib": "RevBlock recompute_grad rev_block",
    "utils": "",
}.items():
    _slim(f"layers.{_module}", _names, to=_ALL_LAYERS, whole=f"{_INNER}.{_module} {_SLIM}.{_module}")
_slim(
    "layers.summaries",
    "summarize_activation summarize_activations summarize_collection summarize_tensor summarize_tensors",
    to=_ALL_LAYERS,
    whole=f"{_INNER}.summaries {_LAYERS}.summaries",
)
for _module, _names in {
    "bucketization_op": "bucketize",
    "layers": "pool",
    "optimizers": "adaptive_clipping_fn",
    "summaries": "summarize_biases summarize_variables summarize_weights",
}.items():
    _slim(f"layers.{_module}", _names, to=f"{_INNER} {_SLIM}")
_slim("layers.normalization", "group_norm instance_norm", to=f"{_INNER}.layers")
export("v1.contrib.embeddings", "bow_encoder embed_sequence", to=f"{_ALL_LAYERS} {_INNER}.layers {_INNER}.encoders")
export("v1.contrib.embeddings", "embedding_lookup_unique", to=f"{_ALL_LAYERS} {_INNER}.embedding_ops")

for _module in ("evaluation", "learning", "model_analyzer", "queues", "summaries"):
    _slim(_module, whole=f"{_SLIM}.{_module} {_SLIM}.python.slim.{_module}")
for _module in (
    "data_decoder data_provider dataset dataset_data_provider parallel_reader prefetch_queue tfexample_decoder".split()
):
    _slim(f"data.{_module}", whole=f"{_SLIM}.{_module} {_SLIM}.python.slim.data.{_module}")
for (
    _module
) in "alexnet inception inception_v1 inception_v2 inception_v3 overfeat resnet_utils resnet_v1 resnet_v2 vgg".split():
    _slim(f"nets.{_module}", whole=f"{_SLIM}.nets.{_module} {_SLIM}.python.slim.nets.{_module}")

_TRAINING = "tf1.contrib.training"
_slim(
    "training.training",
    "add_gradients_summaries clip_gradient_norms clip_gradient_norms_fn create_train_op multiply_gradients train",
    to=_TRAINING,
    whole=f"{_TRAINING}.python.training.training",
)
_slim(
    "training.evaluation",
    "SummaryAtEndHook evaluate_repeatedly",
    to=_TRAINING,
    whole=f"{_TRAINING}.python.training.evaluation",
)

_METRICS = f"tf1.contrib.metrics {_SLIM}.metrics"
_slim("metrics", whole=_METRICS)
export("ops.nn.confusion_matrix", "confusion_matrix=confusion_matrix_v1", to=_METRICS)
export(
    "ops.sparse.sets",
    "set_difference=difference set_intersection=intersection set_size=size set_union=union",
    to=_METRICS,
)
_slim("metrics.metric_ops", whole=f"tf1.contrib.metrics.python.ops.metric_ops {_SLIM}.metric_ops")
_slim("metrics.classification", whole="tf1.contrib.metrics.python.metrics.classification")
_LOSSES = f"tf1.contrib.losses {_SLIM}.losses"
_slim("losses", whole=_LOSSES)
_slim("losses.loss_ops", whole=f"tf1.contrib.losses.python.losses.loss_ops {_SLIM}.loss_ops")
_slim(
    "losses.metric_learning",
    whole=f"tf1.contrib.losses.metric_learning {_SLIM}.losses.metric_learning "
    "tf1.contrib.losses.python.metric_learning.metric_loss_ops",
)

export(
    "v1.contrib.checkpoint_utils",
    "init_from_checkpoint list_variables load_checkpoint load_variable",
    to=f"{_FRAMEWORK} {_FRAMEWORK}.python.framework.checkpoint_utils",
)
export("ops.control_flow.cond", "smart_case smart_cond smart_constant_value", to=_FRAMEWORK)
export("graph.conversion", "is_tensor", to=_FRAMEWORK)
export("composites.tensor_spec", "TensorSpec", to=_FRAMEWORK)
export("graph.scopes", "get_name_scope=get_current_name_scope prepend_name_scope strip_name_scope", to=_FRAMEWORK)
export("ops.debugging.asserts", "assert_same_float_dtype assert_scalar", to=_FRAMEWORK)
