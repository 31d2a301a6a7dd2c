"""The names of `tf.ragged`."""

from tfcompat._src.names.table import export

_IN = "python.ops.ragged"

export("ops.ragged.ragged_tensor", "RaggedTensor", to=f"tf {_IN}.ragged_tensor")
export(
    "ops.ragged.ragged_tensor",
    "is_ragged convert_to_tensor_or_ragged_tensor=as_dense_or_ragged",
    to=f"{_IN}.ragged_tensor",
)
export("ops.ragged.spec", "RaggedTensorSpec", to=f"tf {_IN}.ragged_tensor")
export("ops.ragged.value", "RaggedTensorValue", to=f"v1.ragged {_IN}.ragged_tensor_value")
export("ops.ragged.row_partition", "RowPartition", to=f"tf.experimental {_IN}.row_partition")
export(
    "ops.ragged.row_partition",
    "row_splits_to_segment_ids segment_ids_to_row_splits",
    to=f"tf.ragged {_IN}.segment_id_ops",
)

export("ops.ragged.factories", "constant", to=f"tf.ragged {_IN}.ragged_factory_ops")
export("ops.ragged.factories", "constant_value placeholder", to=f"v1.ragged {_IN}.ragged_factory_ops")
export("ops.ragged.factories", "range", to=f"tf.ragged {_IN}.ragged_math_ops")
export("ops.ragged.factories", "cross cross_hashed", to=f"tf.ragged {_IN}.ragged_array_ops")
export("ops.ragged.fill_empty_rows", "ragged_fill_empty_rows ragged_fill_empty_rows_grad", to="tf")
export("ops.ragged.elementwise", "map_flat_values", to=f"tf.ragged {_IN}.ragged_functional_ops")
export("ops.ragged.indexing", "boolean_mask", to=f"tf.ragged {_IN}.ragged_array_ops")
export("ops.ragged.indexing", "gather gather_nd", to=f"{_IN}.ragged_gather_ops")
export("ops.ragged.shaping", "stack", to=f"tf.ragged {_IN}.ragged_concat_ops")
export("ops.ragged.shaping", "concat", to=f"{_IN}.ragged_concat_ops")
export("ops.ragged.shaping", "stack_dynamic_partitions", to=f"tf.ragged {_IN}.ragged_array_ops")
export("ops.ragged.shaping", "tile expand_dims reverse", to=f"{_IN}.ragged_array_ops")
export("ops.ragged.shaping", "squeeze", to=f"{_IN}.ragged_squeeze_op")
export(
    "ops.ragged.reductions",
    "reduce_sum reduce_prod reduce_min reduce_max reduce_mean reduce_variance reduce_std reduce_all reduce_any",
    to=f"{_IN}.ragged_math_ops",
)

export(
    "ops.shared.dispatch",
    """dispatch_for_api dispatch_for_unary_elementwise_apis dispatch_for_binary_elementwise_apis
    dispatch_for_binary_elementwise_assert_apis unregister_dispatch_for""",
    to="tf.experimental python.util.dispatch",
)
export(
    "ops.shared.dispatch",
    "GlobalOpDispatcher OpDispatcher add_dispatch_support",
    to="v2.__internal__.dispatch python.util.dispatch",
)
export("ops.shared.dispatch", "dispatch_for_types", to="python.util.dispatch")

# The ordinary functions take ragged tensors too.
export("ops.array.reshape", "size rank", to=f"{_IN}.ragged_array_ops")
export("ops.array.concat", "split", to=f"{_IN}.ragged_array_ops")
export("ops.array.creation", "ragged_one_hot=one_hot", to=f"{_IN}.ragged_array_ops")
export("ops.array.gather", "where=where_v1 where_v2=where", to=f"{_IN}.ragged_where_op")
export("ops.array.gather", "batch_gather", to=f"{_IN}.ragged_batch_gather_ops")
export("ops.ragged.padded", "matmul ragged_cumsum=cumsum", to=f"{_IN}.ragged_math_ops")
for _kind in ("sum", "prod", "min", "max", "mean", "sqrt_n"):
    export("ops.math.segments", f"segment_{_kind}=unsorted_segment_{_kind}", to=f"{_IN}.ragged_math_ops")
export("ops.array.reshape", "bitcast", to=f"{_IN}.ragged_array_ops")
export("ops.ragged.dynamic_shape", "DynamicRaggedShape", to="tf.experimental python.ops.ragged.dynamic_ragged_shape")
