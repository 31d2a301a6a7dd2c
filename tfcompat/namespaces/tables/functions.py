"""Type specs, tf.function, AutoGraph, Python callbacks and the rest of differentiation."""

from tfcompat.namespaces.table import export, export_module

export("core.composite", "CompositeTensor", to="v2.__internal__")
export_module("core.composite", to="python.framework.composite_tensor")
export("core.type_spec", "TypeSpec type_spec_from_value", to="tf")
export("core.type_spec", "TraceType", to="v2.types.experimental python.types.trace")
export("core.type_spec", "register get_name lookup", to="python.framework.type_spec_registry")
export_module("core.type_spec", to="python.framework.type_spec")
export("core.tensor_spec", "TensorSpec", to="tf tf1.contrib.eager")
export(
    "core.tensor_spec",
    "TensorSpec BoundedTensorSpec DenseSpec",
    to="python.framework.tensor_spec python.framework.tensor",
)
