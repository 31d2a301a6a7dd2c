"""`tf.layers` and `tf.metrics`."""

from tfcompat._src.names.table import export


def _layers(module: str) -> str:
    return f"v1.layers python.layers.layers python.layers.{module}"


export("v1.layers.base", "Layer", to=_layers("base"))
export("v1.layers.input_spec", "InputSpec", to=_layers("base"))
export("v1.layers.dense", "Dense Dropout Flatten dense dropout flatten", to=_layers("core"))
export("v1.layers.dense", "FullyConnected=Dense fully_connected=dense", to="python.layers.core")
export(
    "v1.layers.convolutional",
    "Conv1D Conv2D Conv3D Conv2DTranspose Conv3DTranspose SeparableConv1D SeparableConv2D "
    "conv1d conv2d conv3d conv2d_transpose conv3d_transpose separable_conv1d separable_conv2d",
    to=_layers("convolutional"),
)
export(
    "v1.layers.convolutional",
    "Convolution1D=Conv1D Convolution2D=Conv2D Convolution3D=Conv3D Convolution2DTranspose=Conv2DTranspose "
    "Convolution3DTranspose=Conv3DTranspose SeparableConvolution2D=SeparableConv2D convolution2d=conv2d",
    to="python.layers.convolutional",
)
export(
    "v1.layers.pooling",
    "AveragePooling1D AveragePooling2D AveragePooling3D MaxPooling1D MaxPooling2D MaxPooling3D "
    "average_pooling1d average_pooling2d average_pooling3d max_pooling1d max_pooling2d max_pooling3d",
    to=_layers("pooling"),
)
export("v1.layers.batch_norm", "BatchNormalization batch_normalization", to=_layers("normalization"))
export(
    "v1.layers.batch_norm",
    "BatchNorm=BatchNormalization batch_norm=batch_normalization",
    to="python.layers.normalization",
)
export(
    "v1.layers.arguments",
    "conv_output_length convert_data_format deconv_output_length "
    "normalize_data_format normalize_padding normalize_tuple",
    to="python.layers.utils",
)
export("ops.control_flow.cond", "smart_cond constant_value=smart_constant_value", to="python.layers.utils")

_INTERNAL = "python.ops.metrics_impl"
_METRICS = f"v1.metrics python.ops.metrics {_INTERNAL}"

export(
    "v1.metrics.means",
    "accuracy mean mean_absolute_error mean_cosine_distance mean_iou mean_per_class_accuracy mean_relative_error "
    "mean_squared_error mean_tensor percentage_below root_mean_squared_error",
    to=_METRICS,
)
export(
    "v1.metrics.precision_recall",
    "auc false_negatives false_negatives_at_thresholds false_positives false_positives_at_thresholds precision "
    "precision_at_thresholds recall recall_at_thresholds sensitivity_at_specificity specificity_at_sensitivity "
    "true_negatives true_negatives_at_thresholds true_positives true_positives_at_thresholds",
    to=_METRICS,
)
export(
    "v1.metrics.top_k",
    "average_precision_at_k precision_at_k precision_at_top_k recall_at_k recall_at_top_k "
    "sparse_average_precision_at_k=average_precision_at_k sparse_precision_at_k=precision_at_k",
    to=_METRICS,
)
export(
    "v1.metrics.metric_variables",
    "metric_variable _remove_squeezable_dimensions=aligned _aggregate_variable=aggregate_variable "
    "_safe_scalar_div=safe_scalar_div",
    to=_INTERNAL,
)
export("v1.metrics.means", "_streaming_confusion_matrix=streaming_confusion_matrix", to=_INTERNAL)
export("v1.metrics.precision_recall", "_confusion_matrix_at_thresholds=confusion_matrix_at_thresholds", to=_INTERNAL)
export("v1.metrics.top_k", "_streaming_sparse_average_precision_at_top_k=average_precision_at_top_k", to=_INTERNAL)
