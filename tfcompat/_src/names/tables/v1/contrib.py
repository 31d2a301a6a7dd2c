"""The smaller parts of `contrib`, and its second names for what the core has."""

from tfcompat._src.names.table import export, include

_C = "tf1.contrib"
_EAGER, _FRAMEWORK = f"{_C}.eager", f"{_C}.framework"

export("v1.contrib.memory_stats", "BytesInUse BytesLimit MaxBytesInUse", to=f"{_C}.memory_stats")
export(
    "v1.contrib.image",
    "angles_to_projective_transforms compose_transforms flat_transforms_to_matrices matrices_to_flat_transforms "
    "rotate transform translate translations_to_projective_transforms",
    to=f"{_C}.image {_C}.image.python.ops.image_ops",
)
export("v1.contrib.image", "dense_image_warp", to=f"{_C}.image")
export("v1.contrib.image", "resampler", to=f"{_C}.resampler")
export("v1.contrib.bucketing", "bucket bucket_by_sequence_length", to=f"{_C}.training")
export("v1.contrib.eager", "Saver get_optimizer_variables list_devices num_gpus", to=_EAGER)
export("v1.contrib.eager", "Accuracy CategoricalAccuracy Mean Metric SparseAccuracy", to=f"{_EAGER}.metrics")
export("v1.contrib.functions", "reduce_sum_n with_same_shape with_shape", to=_FRAMEWORK)
export("v1.contrib.functions", "alpha_dropout scaled_softplus", to=f"{_C}.nn")
export("v1.contrib.functions", "sparsemax", to=f"{_C}.sparsemax")
include(_EAGER, to=f"{_EAGER}.python.tfe")

export("functions.function", "function", to=f"{_C}.eager")
export("variables.template", "make_template", to=f"{_C}.eager")
export("util.flags", "run", to=f"{_C}.eager")
export("variables.module", "Checkpointable=AutoTrackable", to=f"{_C}.eager")
export("variables.module", "Checkpointable=AutoTrackable", to=f"{_C}.checkpoint")
export("variables.trackable", "CheckpointableBase=Trackable", to=f"{_C}.checkpoint")
export("variables.containers", "NoDependency", to=f"{_C}.checkpoint")
export("testing.modes", "run_test_in_graph_and_eager_modes=run_in_graph_and_eager_modes", to=f"{_C}.eager")
export("graph.static_values", "constant_value", to=f"{_C}.util")
export("composites.sparse_tensor", "convert_to_tensor_or_sparse_tensor", to=f"{_C}.framework")
export("graph.scopes", "get_graph_from_inputs=graph_of", to=f"{_C}.framework")
export("composites.tensor_spec", "BoundedTensorSpec", to=f"{_C}.framework")
export("ops.nn.confusion_matrix", "remove_squeezable_dimensions", to=f"{_C}.framework")
export("ops.nn.convolution", "conv1d_transpose", to=f"{_C}.nn")
export("ops.nn.embedding", "safe_embedding_lookup_sparse=safe_embedding_lookup_sparse_v1", to=f"{_C}.layers")
export("ops.random.random_stateless", "stateless_multinomial", to=f"{_C}.stateless")
export(
    "distribute.default_strategy",
    "get_replica_context get_strategy get_distribution_strategy=get_strategy",
    to=f"{_C}.distribute",
)
export(
    "distribute.context",
    "has_strategy has_distribution_strategy=has_strategy in_cross_replica_context",
    to=f"{_C}.distribute",
)
export("v1.contrib.distribute", "MirroredStrategy", to=f"{_C}.distribute")
export("distribute.replicas", "ReplicaContext", to=f"{_C}.distribute")
export("distribute.strategy", "DistributionStrategy=Strategy", to=f"{_C}.distribute")
export("distribute.reductions", "CrossDeviceOps", to=f"{_C}.distribute")
export(
    "distribute.strategies",
    "CollectiveAllReduceStrategy=ExperimentalMultiWorkerMirroredStrategy",
    to=f"{_C}.distribute",
)
