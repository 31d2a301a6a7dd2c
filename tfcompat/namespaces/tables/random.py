"""The names of `tf.random`."""

from tfcompat.namespaces.table import export

export("ops.random_seed", "set_seed", to="v2.random python.framework.random_seed")
export("ops.random_seed", "set_random_seed=set_seed get_seed", to="v1 v1.random python.framework.random_seed")
export("ops.random_seed", "DEFAULT_GRAPH_SEED", to="python.framework.random_seed")
export("ops.random_seed", "global_seed set_global_seed=set_seed", to="python.eager.context")

export("ops.random", "uniform normal truncated_normal shuffle categorical gamma", to="tf.random")
export("ops.random", "poisson", to="v2.random")
export("ops.random", "poisson=poisson_v1 multinomial", to="v1.random")
export(
    "ops.random",
    "random_uniform=uniform random_normal=normal truncated_normal random_shuffle=shuffle multinomial "
    "random_gamma=gamma random_poisson=poisson_v1",
    to="v1 python.ops.random_ops",
)
export("ops.random", "categorical parameterized_truncated_normal random_poisson_v2=poisson", to="python.ops.random_ops")
export("ops.random_seed", "enable_op_determinism", to="tf.config.experimental python.framework.config")
export("ops.random_seed", "disable_op_determinism is_op_determinism_enabled", to="python.framework.config")
