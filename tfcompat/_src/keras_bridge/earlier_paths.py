"""Where tf-keras keeps what earlier Keras 2 releases, and `tensorflow.python.keras`, had in other modules.

Paths start below `keras`. One that starts with `src.` is in `tf_keras.src`.
"""

_LAYERS = """advanced_activations convolutional convolutional_recurrent core cudnn_recurrent dense_attention embeddings
    local multi_head_attention noise normalization normalization_v2 pooling recurrent_v2 wrappers""".split()
_SAVING = "hdf5_format model_config save saved_model saving_utils".split()
_ENGINE = "src.engine.base_layer src.engine.input_layer src.engine.training src.utils.layer_utils"

# The same module at another path.
MOVED = {
    "backend.common": "src.backend",
    "backend.tensorflow_backend": "src.backend",
    "applications.mobilenetv2": "applications.mobilenet_v2",
    "callbacks.callbacks": "callbacks",
    "engine.training_arrays": "src.engine.training_arrays_v1",
    "engine.training_generator": "src.engine.training_generator_v1",
    "objectives": "src.losses",
    "optimizer_v1": "src.optimizers.optimizer_v1",
    "optimizer_v2": "src.optimizers.legacy",
    "optimizers.legacy.learning_rate_schedule": "src.optimizers.schedules.learning_rate_schedule",
    "optimizers.optimizer_v2": "src.optimizers.legacy",
    **{f"saving.{name}": f"src.saving.legacy.{name}" for name in _SAVING},
}

# The modules that answer for the names which a module lacks, best first. If tf-keras has no such module, one is made.
SOURCES = {
    **{f"layers.{name}": "layers" for name in _LAYERS},
    "backend": "src.backend_config",
    "engine": _ENGINE,
    "engine.base_layer": "src.engine.input_spec src.engine.node",
    "engine.network": "src.engine.functional",
    "engine.saving": "src.saving.legacy.hdf5_format models",
    "engine.training_utils": "src.engine.training_utils_v1 src.utils.generic_utils",
    "engine.topology": f"{_ENGINE} engine.network src.saving.legacy.hdf5_format",
    "layers.merge": "layers src.layers.merging.base_merge",
    "layers.recurrent": "layers src.layers.rnn.dropout_rnn_cell_mixin src.layers.rnn.rnn_utils",
    "legacy": "",
    "legacy.interfaces": "",
    "mixed_precision.experimental": "mixed_precision src.mixed_precision",
    "preprocessing.image": "src.utils.image_utils",
    "utils.all_utils": "utils",
    "utils.conv_utils": "",
    "utils.generic_utils": "src.saving.legacy.serialization src.saving.object_registration",
    "utils.io_utils": "",
    "utils.layer_utils": "src.utils.vis_utils",
    "utils.multi_gpu_utils": "",
    "utils.training_utils": "",
    "wrappers": "",
    "wrappers.scikit_learn": "",
}

# What `removed/` supplies.
REMOVED = {
    "applications.mobilenet": "relu6",
    "backend": "image_dim_ordering is_tensor is_variable set_image_dim_ordering size slice transpose_shape",
    "estimator": "model_to_estimator",
    "experimental": """LinearCosineDecay NoisyLinearCosineDecay PeepholeLSTMCell export_saved_model
        load_from_saved_model""",
    "layers": "AtrousConvolution1D AtrousConvolution2D",
    "legacy.interfaces": "legacy_get_updates_support",
    "preprocessing.image": "list_pictures",
    "utils": "HDF5Matrix convert_all_kernels_in_model multi_gpu_model",
    "utils.conv_utils": "convert_kernel deconv_length",
    "utils.generic_utils": "transpose_shape unpack_singleton",
    "utils.io_utils": "HDF5Matrix",
    "utils.layer_utils": "convert_all_kernels_in_model",
    "utils.multi_gpu_utils": "multi_gpu_model",
    "utils.training_utils": "multi_gpu_model",
    "wrappers.scikit_learn": "BaseWrapper KerasClassifier KerasRegressor",
}

# The same object at another path.
RENAMED = {
    "backend.get_variable_shape": "backend.int_shape",
    "backend.normalize_data_format": "utils.conv_utils.normalize_data_format",
    "engine.network.Network": "engine.network.Functional",
    "engine.topology.Container": "engine.network.Functional",
    "layers.AtrousConv1D": "layers.AtrousConvolution1D",
    "layers.AtrousConv2D": "layers.AtrousConvolution2D",
    "layers.Deconv2D": "layers.Conv2DTranspose",
    "layers.Deconv3D": "layers.Conv3DTranspose",
    "layers.Deconvolution2D": "layers.Conv2DTranspose",
    "layers.Deconvolution3D": "layers.Conv3DTranspose",
    "mixed_precision.experimental.set_policy": "mixed_precision.set_global_policy",
    "utils.print_summary": "utils.layer_utils.print_summary",
}
