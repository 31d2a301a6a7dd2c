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
    "engine": _ENGINE,
    "engine.base_layer": "src.engine.input_spec src.engine.node",
    "engine.network": "src.engine.functional",
    "engine.saving": "src.saving.legacy.hdf5_format",
    "engine.topology": f"{_ENGINE} engine.network src.saving.legacy.hdf5_format",
    "layers.merge": "layers src.layers.merging.base_merge",
    "layers.recurrent": "layers src.layers.rnn.dropout_rnn_cell_mixin src.layers.rnn.rnn_utils",
    "mixed_precision.experimental": "mixed_precision src.mixed_precision",
    "preprocessing.image": "src.utils.image_utils",
    "utils.all_utils": "utils",
    "utils.generic_utils": "src.saving.legacy.serialization src.saving.object_registration",
    "utils.layer_utils": "src.utils.vis_utils",
    "wrappers": "",
    "wrappers.scikit_learn": "",
}

# What `removed/` supplies.
REMOVED = {
    "estimator": "model_to_estimator",
    "experimental": "LinearCosineDecay PeepholeLSTMCell",
    "utils": "HDF5Matrix",
    "wrappers.scikit_learn": "BaseWrapper KerasClassifier KerasRegressor",
}

RENAMED = {
    "engine.network.Network": "Functional",
    "engine.topology.Container": "Network",
    "mixed_precision.experimental.set_policy": "set_global_policy",
}
