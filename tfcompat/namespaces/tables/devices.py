"""tf.config: devices and numeric settings."""

from tfcompat.namespaces.table import export

_CONFIG = "python.framework.config"

export(
    "runtime.devices", "list_physical_devices list_logical_devices", to=f"tf.config tf.config.experimental {_CONFIG}"
)
export(
    "runtime.devices", "set_logical_device_configuration get_logical_device_configuration", to=f"tf.config {_CONFIG}"
)
export(
    "runtime.devices", "PhysicalDevice LogicalDevice LogicalDeviceConfiguration", to="tf.config python.eager.context"
)
export(
    "runtime.devices",
    """set_virtual_device_configuration=set_logical_device_configuration
    VirtualDeviceConfiguration=LogicalDeviceConfiguration
    get_virtual_device_configuration=get_logical_device_configuration""",
    to="tf.config.experimental",
)
export(
    "runtime.config",
    "enable_tensor_float_32_execution tensor_float_32_execution_enabled",
    to=f"tf.config.experimental {_CONFIG}",
)
