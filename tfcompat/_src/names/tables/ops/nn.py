"""The names of `tf.nn`."""

from tfcompat._src.names.table import export

_INNER = "python.ops.nn python.ops.nn_ops python.ops.nn_impl"
_BOTH = f"tf.nn {_INNER}"


def _versioned(module: str, names: str) -> None:
    """`name` is TensorFlow 2's signature and `name_v1` TensorFlow 1's. Inner modules say `name_v2` and `name`."""
    for name in names.split():
        export(module, name, to="v2.nn")
        export(module, f"{name}={name}_v1", to=f"v1.nn {_INNER}")
        export(module, f"{name}_v2={name}", to=_INNER)


export("ops.nn.activations", "relu relu6 elu selu softplus softsign leaky_relu bias_add swish silu=swish", to=_BOTH)
export("ops.nn.activations", "xw_plus_b relu_layer", to=f"v1.nn {_INNER}")
export("ops.nn.activations", "gelu", to=f"v2.nn {_INNER}")
export("ops.nn.activations", "bias_add_v1", to=_INNER)
export("ops.nn.activations", "softplus softsign", to="tf.math python.ops.math_ops")
export("ops.nn.activations", "softmax log_softmax in_top_k", to="v2.math")
export("ops.nn.activations", "softmax=softmax_v1 log_softmax=log_softmax_v1 in_top_k=in_top_k_v1", to="v1.math")
export("ops.math.arithmetic", "sigmoid tanh", to="tf.nn python.ops.nn")
_versioned("ops.nn.activations", "softmax log_softmax crelu in_top_k")

_versioned("ops.nn.dropout", "dropout")
export("ops.nn.dropout", "stateless_dropout general_dropout", to=f"tf.nn.experimental {_INNER}")

export("ops.nn.cross_entropy", "sigmoid_cross_entropy_with_logits log_poisson_loss", to=_BOTH)
export("ops.nn.cross_entropy", "sigmoid_cross_entropy_with_logits_v2=sigmoid_cross_entropy_with_logits", to=_INNER)
_versioned("ops.nn.cross_entropy", "sparse_softmax_cross_entropy_with_logits weighted_cross_entropy_with_logits")
export("ops.nn.cross_entropy", "softmax_cross_entropy_with_logits", to="v2.nn")
export(
    "ops.nn.cross_entropy",
    "softmax_cross_entropy_with_logits=softmax_cross_entropy_with_logits_v1 softmax_cross_entropy_with_logits_v2",
    to=f"v1.nn {_INNER}",
)
export(
    "ops.nn.cross_entropy",
    "softmax_cross_entropy_with_logits_v2_helper=softmax_cross_entropy_with_logits_v2",
    to=_INNER,
)

export(
    "ops.nn.normalization",
    "l2_loss l2_normalize zero_fraction normalize_moments batch_normalization local_response_normalization "
    "lrn=local_response_normalization",
    to=_BOTH,
)
export("ops.nn.normalization", "l2_normalize zero_fraction", to="tf.math")
export("ops.nn.normalization", "l2_normalize", to="tf.linalg")
export("ops.nn.normalization", "l2_normalize_v2=l2_normalize", to=_INNER)
export("ops.nn.normalization", "_BatchNormGrad=batch_norm_gradients", to="python.ops.nn_fused_batch_norm_grad")
export("ops.nn.normalization", "fused_batch_norm", to=f"v1.nn {_INNER}")
_versioned(
    "ops.nn.normalization", "moments weighted_moments sufficient_statistics batch_norm_with_global_normalization"
)

_CONVOLUTIONS = "conv1d conv2d conv3d convolution conv2d_transpose conv3d_transpose depthwise_conv2d separable_conv2d"
export("ops.nn.convolution", _CONVOLUTIONS, to="v2.nn")
export("ops.nn.convolution", " ".join(f"{name}_v2={name}" for name in _CONVOLUTIONS.split()), to=_INNER)
export("ops.nn.convolution", "convolution_internal=convolution", to=_INNER)
export(
    "ops.nn.convolution",
    "atrous_conv2d atrous_conv2d_transpose conv1d_transpose conv_transpose depthwise_conv2d_backprop_input "
    "depthwise_conv2d_backprop_filter",
    to=_BOTH,
)
export(
    "ops.nn.convolution",
    "depthwise_conv2d_native depthwise_conv2d_native_backprop_input=depthwise_conv2d_backprop_input "
    "depthwise_conv2d_native_backprop_filter=depthwise_conv2d_backprop_filter",
    to=f"v1.nn {_INNER}",
)
export(
    "ops.nn.convolution_v1",
    f"{_CONVOLUTIONS} conv2d_backprop_input conv2d_backprop_filter conv3d_backprop_filter "
    "conv3d_backprop_filter_v2=conv3d_backprop_filter",
    to=f"v1.nn {_INNER}",
)
export("ops.nn.convolution_v1", "Convolution conv3d_v1=conv3d", to=_INNER)
export("ops.nn.arguments", "convert_padding", to=_INNER)
export("ops.nn.atrous", "with_space_to_batch", to=_BOTH)

export("ops.nn.pooling", "max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool3d", to=_BOTH)
export("ops.nn.pooling", "avg_pool2d", to=f"v2.nn {_INNER}")
export("ops.nn.pooling", "avg_pool2d=avg_pool_v1 max_pool_v2=max_pool avg_pool_v2=avg_pool", to="v1.nn")
export("ops.nn.pooling", "max_pool_with_argmax_v1 dilation2d_v1", to=_INNER)
_versioned(
    "ops.nn.pooling",
    "max_pool avg_pool pool max_pool_with_argmax fractional_max_pool fractional_avg_pool dilation2d erosion2d",
)

_SAMPLERS = " ".join(f"{kind}_candidate_sampler" for kind in ("all", "fixed_unigram", "learned_unigram"))
_OWN_SAMPLING = "python.ops.nn python.ops.candidate_sampling_ops"
export("ops.nn.candidate_sampling", _SAMPLERS, to=f"tf.nn tf.random {_OWN_SAMPLING}")
export(
    "ops.nn.candidate_sampling",
    "uniform_candidate_sampler log_uniform_candidate_sampler",
    to=f"v1.nn tf.random {_OWN_SAMPLING}",
)
export("ops.nn.candidate_sampling", "compute_accidental_hits", to=f"tf.nn {_OWN_SAMPLING}")
export("ops.nn.candidate_sampling", "_compute_sampled_logits=sampled_logits", to=_INNER)
_versioned("ops.nn.candidate_sampling", "nce_loss sampled_softmax_loss")

_OWN_CTC = "python.ops.nn python.ops.ctc_ops"
export("ops.nn.ctc", "ctc_greedy_decoder collapse_repeated ctc_unique_labels", to=f"tf.nn {_OWN_CTC}")
export("ops.nn.ctc", "ctc_loss ctc_beam_search_decoder", to="v2.nn")
export(
    "ops.nn.ctc",
    "ctc_loss=ctc_loss_v1 ctc_loss_v2=ctc_loss ctc_beam_search_decoder=ctc_beam_search_decoder_v1 "
    "ctc_beam_search_decoder_v2=ctc_beam_search_decoder",
    to=f"v1.nn {_OWN_CTC}",
)
export("ops.nn.ctc", "ctc_loss_v3=ctc_loss ctc_loss_dense dense_labels_to_sparse", to=_OWN_CTC)

export("ops.nn.isotonic", "isotonic_regression", to=f"v2.nn {_INNER}")
export("graph.raw", "kmeans_plus_plus_initialization=KmeansPlusPlusInitialization", to="python.ops.clustering_ops")
export("ops.nn.convolution", "conv", to="tf")
