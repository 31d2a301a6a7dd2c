"""Names that Keras 2 had in other places, or spelled in other ways."""

from types import ModuleType
from typing import Any

import keras
from keras._tf_keras import keras as tf_keras

from tfcompat._src.process.keras_patches import add, add_module, add_names, both, refusal

_LONG_NAMES = {
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "mean_squared_logarithmic_error": "msle",
    "kl_divergence": "kld",
    "log_cosh": "logcosh",
}


def public_names(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("_")}


def _model_from_config(config: dict[str, object], custom_objects: dict[str, object] | None = None) -> keras.Model:
    return keras.layers.deserialize(config, custom_objects=custom_objects)


def _add_mixed_precision() -> None:
    policies = keras.mixed_precision
    add_module(
        "mixed_precision.experimental",
        Policy=policies.Policy,
        global_policy=policies.global_policy,
        set_policy=policies.set_global_policy,
        LossScaleOptimizer=refusal(
            "mixed_precision.experimental.LossScaleOptimizer",
            "Write `mixed_precision.LossScaleOptimizer(optimizer)`, and differentiate `optimizer.scale_loss(loss)`; "
            "`apply_gradients` unscales the gradients itself.",
        ),
    )
    add(policies.Policy, should_cast_variables=property(lambda self: self.compute_dtype != self.variable_dtype))


def install() -> None:
    for name in ("backend", "layers", "losses", "metrics", "preprocessing.image", "preprocessing.sequence"):
        add_names(name, **public_names(both(name)[1]))
    add_module("preprocessing.text", **public_names(tf_keras.preprocessing.text))
    for name in ("losses", "metrics"):
        add_names(name, **{long: getattr(tf_keras.losses, short) for long, short in _LONG_NAMES.items()})
    add(tf_keras.losses.Reduction, AUTO=tf_keras.losses.Reduction.SUM_OVER_BATCH_SIZE)
    add(keras.metrics.Metric, reset_states=lambda self: self.reset_state())
    add_names("initializers", normal=keras.initializers.RandomNormal, uniform=keras.initializers.RandomUniform)
    add_names("models", model_from_config=_model_from_config)
    add_names("", saving=keras.saving)
    schedules = keras.optimizers.schedules
    add_module("experimental", CosineDecay=schedules.CosineDecay, CosineDecayRestarts=schedules.CosineDecayRestarts)
    add_module("utils.np_utils", to_categorical=keras.utils.to_categorical, normalize=keras.utils.normalize)
    add_module("utils.vis_utils", plot_model=keras.utils.plot_model, model_to_dot=keras.utils.model_to_dot)
    advice = "Build and compile the model inside `with tf.distribute.MirroredStrategy().scope():`."
    add_names("utils", multi_gpu_model=refusal("multi_gpu_model", advice))
    _add_mixed_precision()
