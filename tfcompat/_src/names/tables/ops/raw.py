"""The namespaces that are made from the op registry."""

from tfcompat._src.names import generated_ops
from tfcompat._src.names.table import export, export_module, make_namespaces

export_module("graph.raw", to="tf.raw_ops")
make_namespaces(" ".join(generated_ops.modules()))

# TensorFlow writes these by hand, under the name of an op.
export("graph.raw", "tensor_list_set_item=TensorListSetItem", to="python.ops.list_ops")
export("graph.raw", "_Identity=Identity", to="python.ops.control_flow_ops")
export("graph.raw", "_bucketize=Bucketize", to="python.ops.math_ops")
export("ops.math.bincount", "bincount=bincount_v1", to="python.ops.math_ops")
