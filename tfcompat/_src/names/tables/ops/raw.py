"""The namespaces that are made from the op registry."""

from tfcompat._src.names.table import export_module

export_module("graph.raw", to="tf.raw_ops")
export_module(
    "graph.raw",
    lookup="by_snake_name",
    to="""python.ops.gen_* python.training.gen_training_ops python.training.training_ops python.ops.math_ops
    python.ops.array_ops python.ops.nn_ops python.ops.nn python.ops.state_ops python.ops.data_flow_ops
    python.ops.linalg_ops python.ops.image_ops python.ops.sparse_ops python.ops.string_ops python.ops.random_ops
    python.ops.io_ops python.ops.parsing_ops python.ops.logging_ops python.ops.lookup_ops python.ops.bitwise_ops
    python.ops.resource_variable_ops python.ops.control_flow_ops python.ops.list_ops""",
)
