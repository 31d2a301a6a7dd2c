"""TensorFlow 1's optimizers, slots, schedules, moving averages, global step and losses."""

from tfcompat._src.names.table import export

_TRAIN = "v1.train python.training.training"

for _module, _name, _old_module in (
    ("base", "Optimizer", "optimizer"),
    ("descent", "GradientDescentOptimizer", "gradient_descent"),
    ("descent", "ProximalGradientDescentOptimizer", "proximal_gradient_descent"),
    ("descent", "MomentumOptimizer", "momentum"),
    ("adagrad", "AdagradOptimizer", "adagrad"),
    ("adagrad", "ProximalAdagradOptimizer", "proximal_adagrad"),
    ("adagrad", "AdagradDAOptimizer", "adagrad_da"),
    ("adagrad", "FtrlOptimizer", "ftrl"),
    ("adaptive", "AdamOptimizer", "adam"),
    ("adaptive", "RMSPropOptimizer", "rmsprop"),
    ("adaptive", "AdadeltaOptimizer", "adadelta"),
    ("sync_replicas", "SyncReplicasOptimizer", "sync_replicas_optimizer"),
):
    export(f"v1.train.optimizers.{_module}", _name, to=f"{_TRAIN} python.training.{_old_module}")
export(
    "v1.train.optimizers.base", "_deduplicate_indexed_slices=deduplicate_indexed_slices", to="python.training.optimizer"
)
export("v1.train.optimizers.state", "_var_key=var_key", to="python.training.optimizer")
export(
    "v1.train.slots", "create_slot create_slot_with_initializer create_zeros_slot", to="python.training.slot_creator"
)
export("v1.train.moving_averages", "ExponentialMovingAverage", to="tf.train python.training.training")
export(
    "v1.train.moving_averages",
    "ExponentialMovingAverage assign_moving_average weighted_moving_average",
    to="python.training.moving_averages",
)
export(
    "variables.global_step",
    "global_step get_global_step create_global_step get_or_create_global_step assert_global_step",
    to=f"{_TRAIN} python.training.training_util",
)
export(
    "variables.global_step",
    """GLOBAL_STEP_READ_KEY _get_global_step_read=get_global_step_read _increment_global_step=increment_global_step
    _get_or_create_global_step_read=get_or_create_global_step_read""",
    to="python.training.training_util",
)
export(
    "v1.train.schedules",
    """exponential_decay natural_exp_decay inverse_time_decay piecewise_constant polynomial_decay cosine_decay
    piecewise_constant_decay=piecewise_constant cosine_decay_restarts linear_cosine_decay noisy_linear_cosine_decay""",
    to=f"{_TRAIN} python.training.learning_rate_decay",
)
export(
    "v1.losses.losses",
    """Reduction compute_weighted_loss absolute_difference mean_squared_error cosine_distance hinge_loss huber_loss
    log_loss sigmoid_cross_entropy softmax_cross_entropy sparse_softmax_cross_entropy mean_pairwise_squared_error""",
    to="v1.losses python.ops.losses.losses python.ops.losses.losses_impl",
)
export(
    "v1.losses.collection",
    "add_loss get_losses get_regularization_losses get_regularization_loss get_total_loss",
    to="v1.losses python.ops.losses.losses python.ops.losses.util",
)
export("v1.losses.weights", "assert_broadcastable broadcast_weights", to="python.ops.weights_broadcast_ops")
export("v1.losses.weights", "broadcast_weights", to="v2.__internal__.ops")

_SCALING = "v1.mixed_precision v1.train.experimental"
export(
    "v1.train.optimizers.loss_scaling",
    "LossScale FixedLossScale DynamicLossScale",
    to=f"{_SCALING} v1.mixed_precision.experimental python.training.experimental.loss_scale",
)
export("v1.train.optimizers.loss_scaling", "get", to="python.training.experimental.loss_scale")
export(
    "v1.train.optimizers.loss_scaling",
    "MixedPrecisionLossScaleOptimizer",
    to=f"{_SCALING} python.training.experimental.loss_scale_optimizer",
)
export(
    "v1.train.optimizers.loss_scaling",
    "enable_mixed_precision_graph_rewrite disable_mixed_precision_graph_rewrite",
    to=f"{_SCALING} python.training.experimental.mixed_precision",
)
export(
    "v1.contrib.mixed_precision",
    "LossScaleManager FixedLossScaleManager ExponentialUpdateLossScaleManager LossScaleOptimizer",
    to="tf1.contrib.mixed_precision",
)
