"""tf.distribute, and the private modules that programs and TensorFlow's own tests import."""

from tfcompat._src.names.table import export

_P = "python.distribute"
_LIB = f"{_P}.distribute_lib"
_CONTEXT = f"{_LIB} {_P}.distribution_strategy_context"
_EXPERIMENTAL = "tf.distribute.experimental"

export(
    "distribute.context",
    "has_strategy in_cross_replica_context experimental_set_strategy",
    to=f"tf.distribute {_CONTEXT}",
)
export("distribute.context", "get_update_replica_id", to=_CONTEXT)
export("distribute.default_strategy", "get_strategy get_replica_context", to=f"tf.distribute {_CONTEXT}")
export(
    "distribute.default_strategy",
    "get_cross_replica_context get_strategy_and_replica_context _get_default_strategy=default_strategy",
    to=_CONTEXT,
)
export("distribute.context", "canonicalize resolve current=current_device", to=f"{_P}.device_util")
export("distribute.replicas", "ReplicaContext", to=f"tf.distribute {_LIB}")
export(
    "distribute.default_strategy", "maybe_merge_call", to=f"v2.__internal__.distribute.interim {_P}.merge_call_interim"
)
export("distribute.replicas", "strategy_supports_no_merge_call", to="v2.__internal__.distribute")
export("distribute.strategy", "Strategy RunOptions", to=f"tf.distribute {_LIB}")
export("distribute.strategy", "StrategyBase=Strategy StrategyV1=Strategy", to=_LIB)
export("distribute.strategy", "ValueContext", to=f"v2.distribute.experimental {_LIB}")
export("distribute.extended", "StrategyExtended", to="tf.distribute")
export("distribute.extended", "StrategyExtendedV1=StrategyExtended StrategyExtendedV2=StrategyExtended", to=_LIB)
export("distribute.strategies", "OneDeviceStrategy", to="tf.distribute tf1.contrib.distribute")
export("distribute.strategies", "MirroredStrategy", to="tf.distribute")
export("distribute.strategies", "MultiWorkerMirroredStrategy TPUStrategy", to="v2.distribute")
export(
    "distribute.strategies",
    "MultiWorkerMirroredStrategy=ExperimentalMultiWorkerMirroredStrategy TPUStrategy",
    to=_EXPERIMENTAL,
)
export(
    "distribute.strategies", "OneDeviceStrategy OneDeviceStrategyV1=OneDeviceStrategy", to=f"{_P}.one_device_strategy"
)
export("distribute.strategies", "MirroredStrategy MirroredStrategyV1=MirroredStrategy", to=f"{_P}.mirrored_strategy")
export(
    "distribute.strategies", "TPUStrategy TPUStrategyV1=TPUStrategy TPUStrategyV2=TPUStrategy", to=f"{_P}.tpu_strategy"
)
export(
    "distribute.strategies",
    """CollectiveAllReduceStrategy=MultiWorkerMirroredStrategy
    CollectiveAllReduceStrategyV1=ExperimentalMultiWorkerMirroredStrategy""",
    to=f"{_P}.collective_all_reduce_strategy",
)

export("distribute.strategies", "CentralStorageStrategy", to=f"{_EXPERIMENTAL} {_P}.central_storage_strategy")
export("distribute.reductions", "ReduceOp", to=f"tf.distribute {_P}.reduce_util")
export(
    "distribute.reductions",
    "CrossDeviceOps ReductionToOneDevice NcclAllReduce HierarchicalCopyAllReduce",
    to=f"tf.distribute {_P}.cross_device_ops",
)
export(
    "distribute.reductions",
    "CommunicationOptions CommunicationImplementation CollectiveCommunication=CommunicationImplementation",
    to=_EXPERIMENTAL,
)
export("distribute.reductions", "Options=CommunicationOptions CommunicationImplementation", to=f"{_P}.collective_util")

export("distribute.values", "DistributedValues", to="v2.distribute")
export("distribute.values", "PerReplica Mirrored", to="v2.types.experimental.distributed")
export("distribute.values", "DistributedValues PerReplica PerReplicaSpec Mirrored", to=f"{_P}.values")
export("distribute.variables", "DistributedVariable MirroredVariable SyncOnReadVariable", to=f"{_P}.values")
export("distribute.device_variable", "DistributedVariable", to=f"{_P}.values_v2")
export(
    "distribute.values", "regroup select_replica value_container is_distributed_variable", to=f"{_P}.distribute_utils"
)
export("distribute.variables", "is_mirrored is_sync_on_read", to=f"{_P}.distribute_utils")

export("distribute.inputs", "InputContext InputReplicationMode", to=f"tf.distribute {_LIB}")
export("distribute.inputs", "InputOptions", to=f"v2.distribute {_LIB}")
export("distribute.inputs", "DistributedDataset DistributedIterator", to=f"v2.distribute {_P}.input_lib")
export("distribute.inputs", "DistributedDatasetV1=DistributedDataset DistributedIteratorV1", to=f"{_P}.v1.input_lib")

export(
    "distribute.cluster",
    "ClusterResolver SimpleClusterResolver TFConfigClusterResolver TPUClusterResolver",
    to=f"tf.distribute.cluster_resolver {_P}.cluster_resolver",
)
for _module, _names in {
    "cluster_resolver": "ClusterResolver SimpleClusterResolver",
    "tfconfig_cluster_resolver": "TFConfigClusterResolver",
}.items():
    export("distribute.cluster", _names, to=f"{_P}.cluster_resolver.{_module}")
export("distribute.cluster", "UnionResolver=UnionClusterResolver", to="tf.distribute.cluster_resolver")
export("distribute.cluster", "UnionClusterResolver", to=f"{_P}.cluster_resolver {_P}.cluster_resolver.cluster_resolver")
export("distribute.slurm", "SlurmClusterResolver", to=f"tf.distribute.cluster_resolver {_P}.cluster_resolver")
export(
    "distribute.slurm",
    "SlurmClusterResolver expand_hostlist expand_tasks_per_node get_num_gpus",
    to=f"{_P}.cluster_resolver.slurm_cluster_resolver",
)
export(
    "distribute.preemption",
    "PreemptionCheckpointHandler TerminationConfig",
    to=f"v2.distribute.experimental {_P}.failure_handling.failure_handling",
)
export("distribute.reductions", "CollectiveHints", to=_EXPERIMENTAL)
export("distribute.cluster", "initialize_tpu_system", to="tf.tpu.experimental")
export("distribute.cluster", "experimental_connect_to_cluster=connect_to_cluster", to="tf.config")
export(
    "distribute.losses",
    "compute_average_loss scale_regularization_loss",
    to="tf.nn python.ops.nn_impl_distribute python.ops.nn",
)

export("testing.strategies", "is_tpu_strategy", to=f"{_P}.strategy_test_lib")
export("testing.combinations", "combine times NamedObject", to=f"{_P}.combinations")
export("testing.strategies", "generate NamedDistribution tf_function no_tf_function", to=f"{_P}.combinations")
export("testing.strategies", "ClusterCombination", to=f"{_P}.combinations")
export("testing.worker_processes", "in_main_process", to=f"{_P}.combinations v2.__internal__.distribute.combinations")
export(
    "testing.strategies",
    "main gather create_per_replica is_tpu_strategy set_logical_devices_to_at_least",
    to=f"{_P}.test_util",
)
export(
    "testing.strategies",
    """default_strategy one_device_strategy one_device_strategy_gpu one_device_strategy_on_worker_1
    one_device_strategy_gpu_on_worker_1 tpu_strategy tpu_strategy_packed_var mirrored_strategy_with_one_cpu
    mirrored_strategy_with_one_gpu mirrored_strategy_with_gpu_and_cpu mirrored_strategy_with_two_cpus
    mirrored_strategy_with_cpu_1_and_2 mirrored_strategy_with_two_gpus mirrored_strategy_with_two_gpus_no_merge_call
    multi_worker_mirrored_2x1_cpu multi_worker_mirrored_4x1_cpu multi_worker_mirrored_2x1_gpu
    multi_worker_mirrored_2x2_gpu multi_worker_mirrored_2x2_gpu_no_merge_call tpu_strategies two_replica_strategies
    multidevice_strategies multiworker_strategies strategies_minus_default_and_tpu strategies_minus_tpu
    all_strategies all_strategies_minus_default set_virtual_cpus_to_at_least
    central_storage_strategy_with_gpu_and_cpu central_storage_strategy_with_two_gpus tpu_strategy_one_step
    cloud_tpu_strategy tpu_strategy_spmd parameter_server_strategy_1worker_2ps_cpu
    parameter_server_strategy_3worker_2ps_cpu parameter_server_strategy_1worker_2ps_1gpu
    parameter_server_strategy_3worker_2ps_1gpu""",
    to=f"{_P}.strategy_combinations",
)
export(
    "testing.strategies",
    """central_storage_strategy_with_gpu_and_cpu central_storage_strategy_with_two_gpus cloud_tpu_strategy
    default_strategy generate mirrored_strategy_with_cpu_1_and_2 mirrored_strategy_with_gpu_and_cpu
    mirrored_strategy_with_one_cpu mirrored_strategy_with_one_gpu mirrored_strategy_with_two_cpus
    mirrored_strategy_with_two_gpus mirrored_strategy_with_two_gpus_no_merge_call multi_worker_mirrored_2x1_cpu
    multi_worker_mirrored_2x1_gpu multi_worker_mirrored_2x2_gpu multi_worker_mirrored_2x2_gpu_no_merge_call
    one_device_strategy one_device_strategy_gpu parameter_server_strategy_1worker_2ps_1gpu
    parameter_server_strategy_1worker_2ps_cpu parameter_server_strategy_3worker_2ps_1gpu
    parameter_server_strategy_3worker_2ps_cpu tpu_strategy tpu_strategy_packed_var""",
    to="v2.__internal__.distribute.combinations",
)
export("testing.benchmark", "test_main=main", to="v2.__internal__.distribute.multi_process_runner")
export("v1.train.optimizers.base", "get_filtered_grad_fn", to="python.training.optimizer")
export("distribute.absent", "ShardingPolicy distribute", to="tf.data.experimental.service")
export(
    "distribute.partitioners",
    "FixedShardsPartitioner MaxSizePartitioner MinSizePartitioner Partitioner",
    to="v2.distribute.experimental.partitioners python.distribute.sharded_variable",
)
export("distribute.absent", "AggregatingVariable", to=f"{_P}.ps_values")
export(
    "distribute.absent",
    """Adagrad Adam FTRL SGD FeatureConfig TableConfig TPUEmbedding TPUEmbeddingV0=TPUEmbedding TPUEmbeddingForServing
    SparseCoreEmbeddingConfig""",
    to="tf.tpu.experimental.embedding",
)
export("distribute.absent", "HardwareFeature", to="tf.tpu.experimental")
export("distribute.losses", "get_loss_reduction", to="v1.distribute")
