"""The names of `tf.random`."""

from tfcompat._src.names.table import export

export("ops.random.random_seed", "set_seed", to="v2.random python.framework.random_seed")
export("ops.random.random_seed", "set_random_seed=set_seed get_seed", to="v1 v1.random python.framework.random_seed")
export("ops.random.random_seed", "DEFAULT_GRAPH_SEED", to="python.framework.random_seed")
export("ops.random.random_seed", "global_seed set_global_seed=set_seed", to="python.eager.context")

export("ops.random.random", "uniform normal truncated_normal shuffle categorical gamma", to="tf.random")
export("ops.random.random", "poisson", to="v2.random")
export("ops.random.random", "poisson=poisson_v1 multinomial", to="v1.random")
export(
    "ops.random.random",
    "random_uniform=uniform random_normal=normal truncated_normal random_shuffle=shuffle multinomial "
    "random_gamma=gamma random_poisson=poisson_v1",
    to="v1 python.ops.random_ops",
)
export(
    "ops.random.random",
    "categorical parameterized_truncated_normal random_poisson_v2=poisson",
    to="python.ops.random_ops",
)
export("ops.random.random_seed", "enable_op_determinism", to="v2.config.experimental python.framework.config")
export("ops.random.random_seed", "disable_op_determinism is_op_determinism_enabled", to="python.framework.config")

_STATELESS = "python.ops.stateless_random_ops"
export(
    "ops.random.random_stateless",
    "stateless_uniform stateless_normal stateless_truncated_normal stateless_categorical stateless_gamma "
    "stateless_poisson stateless_binomial stateless_parameterized_truncated_normal split fold_in Algorithm",
    to="tf.random",
)
export("ops.random.random_stateless", "stateless_multinomial", to=f"v1.random {_STATELESS}")
export(
    "ops.random.random_stateless",
    "stateless_split=split stateless_fold_in=fold_in stateless_shuffle Algorithm",
    to="tf.random.experimental",
)
export(
    "ops.random.random_stateless",
    "stateless_random_uniform=stateless_uniform stateless_random_normal=stateless_normal stateless_truncated_normal",
    to=f"{_STATELESS} tf1.contrib.stateless",
)
export(
    "ops.random.random_stateless",
    "stateless_random_gamma=stateless_gamma stateless_random_poisson=stateless_poisson stateless_categorical "
    "stateless_random_binomial=stateless_binomial stateless_parameterized_truncated_normal stateless_shuffle "
    "split fold_in",
    to=_STATELESS,
)
export("ops.random.random_stateless", "Algorithm convert_alg_to_int", to=f"python.ops.random_ops_util {_STATELESS}")

export(
    "variables.random_generator",
    "Generator create_rng_state get_global_generator set_global_generator",
    to="tf.random tf.random.experimental python.ops.stateful_random_ops",
)
export(
    "variables.random_generator",
    "Algorithm RNG_ALG_PHILOX RNG_ALG_THREEFRY DEFAULT_ALGORITHM=RNG_ALG_PHILOX PHILOX_STATE_SIZE STATE_TYPE "
    "non_deterministic_ints",
    to="python.ops.stateful_random_ops",
)
export("ops.random.random_seed", "gen_new_seed=salted_seed", to="python.ops.distributions.util")
export("ops.random.random_stateless", "index_shuffle", to="tf.random.experimental python.ops.stateless_random_ops")
export("ops.random.random_stateless", "random_index_shuffle", to="tf")
