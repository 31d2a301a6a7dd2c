"""The private names that tf-keras, which is Keras 2, asks of TensorFlow."""

from tfcompat._src.names.table import export

_INTERNAL = "v2.__internal__"

export("ops.math.operators", "add eq=tensor_equals ne=tensor_not_equals", to="v2.__operators__")
export("ops.array.slicing", "getitem=getitem_function", to="v2.__operators__")
export("ops.ragged.ragged_tensor", "ragged_getitem", to="v2.__operators__")

export(
    "util.keras_hooks",
    """register_call_context_function register_clear_session_function register_get_session_function
    register_load_model_function""",
    to=f"{_INTERNAL} python.util.keras_deps",
)
export("util.keras_hooks", "register_loss_scale_wrapper", to=f"{_INTERNAL}.mixed_precision")
export("util.keras_hooks", "KerasModeKeys", to="python.saved_model.model_utils.mode_keys")

export("data.dataset", "_GeneratorDataset", to="python.data.ops.from_generator_op")
export("data.dataset", "_RangeDataset", to="python.data.ops.range_op")
export("data.dataset", "_SparseTensorSliceDataset", to="python.data.ops.from_sparse_tensor_slices_op")
export("data.dataset", "_TensorDataset", to="python.data.ops.from_tensors_op")
export("data.dataset", "_TensorSliceDataset", to="python.data.ops.from_tensor_slices_op")
export("distribute.file_shards", "auto_shard_dataset", to="python.distribute.input_ops")

export("graph.scopes", "get_name_scope=get_current_name_scope", to=_INTERNAL)
export("contextlib", "NullContextmanager=nullcontext", to="python.framework.ops", foreign=True)
export("runtime.devices.eager_context", "get_config get_device_name", to="python.eager.context")
export("runtime.devices.eager_context", "TF_ListPluggablePhysicalDevices=pluggable_devices", to="python.pywrap_tfe")
export("runtime.devices.eager_context", "get_enclosing_xla_context", to="python.ops.control_flow_ops")
export("v1.train.moving_averages", "assign_moving_average", to=f"{_INTERNAL}.train")
export("ops.control_flow.map_fn", "map_fn", to="python.ops.ragged.ragged_map_ops")
export("ops.ragged.row_partition", "assert_splits_match", to="python.ops.ragged.ragged_util")
export(
    "util.tracebacks",
    "is_traceback_filtering_enabled enable_traceback_filtering disable_traceback_filtering",
    to="tf.debugging python.util.traceback_utils",
)
export("distribute.absent", "ParameterServerStrategy", to="v2.distribute tf.distribute.experimental")
export(
    "distribute.absent",
    "ClusterCoordinator RemoteValue",
    to="v2.distribute.coordinator v2.distribute.experimental.coordinator",
)
export("distribute.absent", "ShardedVariable", to=f"{_INTERNAL}.distribute")
export("distribute.absent", "DVariable DTensorDataset Layout Mesh UNSHARDED", to="v2.experimental.dtensor")
export(
    "util.keras_hooks",
    "set_using_mixed_precision_policy is_mixed_precision_graph_rewrite_enabled",
    to=f"{_INTERNAL}.train",
)
export(
    "distribute.context", "variable_sync_on_read_context", to=f"{_INTERNAL}.distribute python.distribute.distribute_lib"
)
export("queues.critical_section", "CriticalSection", to="tf python.ops.critical_section_ops")
export("autodiff.hand_built_ops", "create_c_op record_gradient", to=_INTERNAL)
