"""tf.config: devices and numeric settings."""

from tfcompat._src.names.table import export

_CONFIG = "python.framework.config"

export(
    "runtime.devices.devices",
    "list_physical_devices list_logical_devices",
    to=f"tf.config tf.config.experimental {_CONFIG}",
)
export(
    "runtime.devices.devices",
    "set_logical_device_configuration get_logical_device_configuration",
    to=f"tf.config {_CONFIG}",
)
export(
    "runtime.devices.devices",
    "PhysicalDevice LogicalDevice LogicalDeviceConfiguration",
    to="tf.config python.eager.context",
)
export(
    "runtime.devices.devices",
    """set_virtual_device_configuration=set_logical_device_configuration
    VirtualDeviceConfiguration=LogicalDeviceConfiguration
    get_virtual_device_configuration=get_logical_device_configuration""",
    to="tf.config.experimental",
)
export(
    "runtime.devices.config",
    "enable_tensor_float_32_execution tensor_float_32_execution_enabled",
    to=f"tf.config.experimental {_CONFIG}",
)
export(
    "runtime.devices.devices",
    "get_visible_devices set_visible_devices",
    to=f"tf.config tf.config.experimental {_CONFIG}",
)
export(
    "runtime.devices.devices",
    "get_memory_growth set_memory_growth get_device_details get_memory_info get_memory_usage",
    to=f"tf.config.experimental {_CONFIG}",
)
export("runtime.devices.devices", "list_local_devices", to="python.client.device_lib")
export("runtime.devices.eager_context", "_reset_context=reset_context async_wait", to="python.eager.context")

export("runtime.devices.config", "get_soft_device_placement set_soft_device_placement", to=f"tf.config {_CONFIG}")
export(
    "runtime.devices.config",
    "get_log_device_placement set_log_device_placement",
    to="tf.debugging python.eager.context",
)
export(
    "runtime.devices.config",
    "get_device_policy set_device_policy get_synchronous_execution set_synchronous_execution",
    to=f"tf.config.experimental {_CONFIG}",
)
export(
    "runtime.devices.config",
    """get_intra_op_parallelism_threads set_intra_op_parallelism_threads get_inter_op_parallelism_threads
    set_inter_op_parallelism_threads""",
    to=f"tf.config.threading {_CONFIG}",
)
export(
    "runtime.devices.config",
    """get_jit=get_optimizer_jit set_jit=set_optimizer_jit get_experimental_options=get_optimizer_experimental_options
    set_experimental_options=set_optimizer_experimental_options""",
    to="tf.config.optimizer",
)
export(
    "runtime.devices.config",
    "get_optimizer_jit set_optimizer_jit get_optimizer_experimental_options set_optimizer_experimental_options",
    to=_CONFIG,
)
export("runtime.op_libraries", "load_op_library load_library", to="tf python.framework.load_library")
