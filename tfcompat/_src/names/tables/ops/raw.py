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

# Programs import these only so that TensorFlow registers its gradients. Here each comes with its op.
_GRADIENTS = """array control_flow cudnn_rnn data_flow image linalg lookup manip math nn optional parsing random rnn
sparse state tensor_array"""
make_namespaces(" ".join(f"python.ops.{family}_grad" for family in _GRADIENTS.split()))
