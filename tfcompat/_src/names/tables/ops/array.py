"""Public names of the array, segment, sorting and embedding functions."""

from tfcompat._src.names.table import export

_ARRAY_OPS = "python.ops.array_ops"
_MATH_OPS = "python.ops.math_ops"
_NN = "tf.nn python.ops.nn_ops python.ops.nn"


def _versioned(module: str, names: str, to: str = "", internal: str = _ARRAY_OPS) -> None:
    """For functions whose TensorFlow 1 signature differs. Internal paths call them `name` and `name_v2`."""
    for name in names.split():
        export(module, name, to=f"v2{to}")
        export(module, f"{name}={name}_v1", to=f"v1{to} {internal}")
        export(module, f"{name}_v2={name}", to=internal)


export("composites.indexed_slices", "IndexedSlices IndexedSlicesSpec", to="tf")
export("composites.indexed_slices", "convert_to_tensor_or_indexed_slices", to="v1")
export(
    "composites.indexed_slices",
    "IndexedSlices IndexedSlicesSpec IndexedSlicesValue convert_to_tensor_or_indexed_slices "
    "convert_n_to_tensor_or_indexed_slices",
    to="python.framework.indexed_slices python.framework.ops",
)

export("ops.array.slicing", "slice strided_slice newaxis", to=f"tf {_ARRAY_OPS}")
export(
    "ops.array.slicing",
    "_slice_helper=getitem _SLICE_TYPE_ERROR=VALID_INDICES",
    to=f"python.ops.tensor_getitem_override {_ARRAY_OPS}",
)

export(
    "ops.array.creation",
    "zeros ones fill one_hot identity identity_n stop_gradient guarantee_const meshgrid",
    to=f"tf {_ARRAY_OPS}",
)
export("ops.array.creation", "placeholder placeholder_with_default", to=f"v1 {_ARRAY_OPS}")
export(
    "ops.array.creation",
    "eye",
    to="tf tf.linalg python.ops.linalg_ops python.ops.linalg.linalg python.ops.linalg.linalg_impl",
)
_versioned("ops.array.creation", "zeros_like ones_like")

_versioned("ops.array.reshape", "shape size expand_dims squeeze transpose")
export(
    "ops.array.reshape",
    "shape_n rank reshape broadcast_to broadcast_dynamic_shape broadcast_static_shape bitcast",
    to=f"tf {_ARRAY_OPS}",
)
export("ops.array.reshape", "shape_internal size_internal rank_internal get_positive_axis", to=_ARRAY_OPS)
export("ops.array.reshape", "reshape", to="v1.manip")
export("ops.array.reshape", "ensure_shape", to="tf python.ops.check_ops")
export("ops.array.reshape", "invert_permutation", to=f"tf.math v1 {_ARRAY_OPS}")
export("ops.array.reshape", "matrix_transpose", to=f"tf.linalg v1 {_ARRAY_OPS}")
export(
    "ops.array.reshape",
    "transpose=matrix_transpose",
    to="v1.linalg python.ops.linalg.linalg python.ops.linalg.linalg_impl",
)

export("ops.array.concat", "concat stack unstack parallel_stack split tile repeat reverse", to=f"tf {_ARRAY_OPS}")
export("ops.array.concat", "stack unstack", to="python.ops.array_ops_stack")
export("ops.array.concat", "repeat_with_axis", to=_ARRAY_OPS)
export("ops.array.concat", "reverse_v2=reverse", to=f"v1 {_ARRAY_OPS}")
export("ops.array.concat", "reverse tile roll", to="v1.manip")
export("ops.array.concat", "roll", to="tf python.ops.manip_ops")
_versioned("ops.array.concat", "pad reverse_sequence")

_versioned("ops.array.gather", "gather gather_nd boolean_mask where")
export("ops.array.gather", "where_v2=where", to="v1")
export("ops.array.gather", "gather_nd=gather_nd_v1", to="v1.manip")
export("ops.array.gather", "sequence_mask unique unique_with_counts unravel_index", to=f"tf {_ARRAY_OPS}")
export("ops.array.gather", "batch_gather setdiff1d sparse_mask", to=f"v1 {_ARRAY_OPS}")
export("ops.array.gather", "batch_gather_nd listdiff=setdiff1d", to=_ARRAY_OPS)
export("ops.array.gather", "mask=sparse_mask", to="tf.sparse")
export("ops.array.gather", "dynamic_partition dynamic_stitch", to="tf python.ops.data_flow_ops")

export("ops.array.scatter", "scatter_nd", to=f"tf v1.manip {_ARRAY_OPS}")
for _how in ("update", "add", "sub", "min", "max"):
    export("ops.array.scatter", f"tensor_scatter_nd_{_how}", to=f"tf {_ARRAY_OPS}")
    _old = _ARRAY_OPS if _how in ("min", "max") else f"v1 {_ARRAY_OPS}"
    export("ops.array.scatter", f"tensor_scatter_{_how}=tensor_scatter_nd_{_how}", to=_old)

export(
    "ops.math.segments",
    "segment_sum segment_mean segment_prod segment_min segment_max unsorted_segment_sum unsorted_segment_mean "
    "unsorted_segment_sqrt_n unsorted_segment_prod unsorted_segment_min unsorted_segment_max",
    to=f"tf.math v1 {_MATH_OPS}",
)
for _how in ("sum", "mean", "sqrt_n"):
    _name = f"sparse_segment_{_how}"
    export("ops.math.segments", f"segment_{_how}={_name}", to="v2.sparse")
    export("ops.math.segments", f"segment_{_how}={_name}_v1", to="v1.sparse")
    export("ops.math.segments", f"{_name}={_name}_v1", to=f"v1 {_MATH_OPS}")
    export("ops.math.segments", f"{_name}_v2={_name}", to=_MATH_OPS)

export("ops.array.sorting", "top_k", to=f"tf.math {_NN}")
export("ops.array.sorting", "nth_element", to="python.ops.nn_ops python.ops.nn tf1.contrib.nn")
export("ops.array.sorting", "sort argsort", to="tf python.ops.sort_ops tf1.contrib.framework")
export("ops.array.sorting", "searchsorted", to=f"tf {_ARRAY_OPS}")

_LINALG = "tf.linalg python.ops.linalg.linalg python.ops.linalg.linalg_impl"
export("ops.array.diagonals", "diag diag_part set_diag band_part tensor_diag tensor_diag_part", to=_LINALG)
export(
    "ops.array.diagonals",
    "matrix_diag=diag matrix_diag_part=diag_part matrix_set_diag=set_diag matrix_band_part=band_part "
    "diag=tensor_diag diag_part=tensor_diag_part",
    to=f"v1 {_ARRAY_OPS}",
)
export("ops.array.diagonals", "tensor_diag_part", to=_ARRAY_OPS)

_versioned("ops.array.space_to_batch", "space_to_batch batch_to_space")
export("ops.array.space_to_batch", "space_to_batch space_to_depth depth_to_space", to="v2.nn")
export("ops.array.space_to_batch", "space_to_batch=space_to_batch_v1", to="v1.nn")
export(
    "ops.array.space_to_batch",
    "space_to_depth=space_to_depth_v1 depth_to_space=depth_to_space_v1",
    to=f"v1 v1.nn {_ARRAY_OPS}",
)
export("ops.array.space_to_batch", "space_to_depth_v2=space_to_depth depth_to_space_v2=depth_to_space", to=_ARRAY_OPS)
export("ops.array.space_to_batch", "space_to_batch_nd=space_to_batch", to=f"tf v1.manip {_ARRAY_OPS}")
export("ops.array.space_to_batch", "batch_to_space_nd=batch_to_space", to=f"v1 v1.manip {_ARRAY_OPS}")
export("ops.array.space_to_batch", "required_space_to_batch_paddings", to=f"tf {_ARRAY_OPS}")

export("ops.math.bincount", "bincount", to="v2.math python.ops.bincount_ops")
export("ops.math.bincount", "bincount=bincount_v1", to="v1 v1.math")
export("ops.math.bincount", "bincount_v1", to="python.ops.bincount_ops")

_EMBEDDING_OPS = "python.ops.embedding_ops python.ops.nn"
_versioned(
    "ops.nn.embedding", "embedding_lookup embedding_lookup_sparse safe_embedding_lookup_sparse", ".nn", _EMBEDDING_OPS
)
export("ops.nn.embedding", "_embedding_lookup_and_transform=lookup_and_transform", to="python.ops.embedding_ops")

export("ops.array.quantization", "quantize dequantize", to=f"tf.quantization v1 {_ARRAY_OPS}")
export(
    "ops.array.quantization", "quantize_and_dequantize quantize_and_dequantize_v2", to=f"tf.quantization {_ARRAY_OPS}"
)
export("ops.array.quantization", "quantize_v2", to=f"v1 {_ARRAY_OPS}")
export("graph.raw", "quantized_concat=QuantizedConcat", to="tf.quantization v1")
export(
    "graph.raw",
    "quantized_avg_pool=QuantizedAvgPool quantized_conv2d=QuantizedConv2D quantized_max_pool=QuantizedMaxPool "
    "quantized_relu_x=QuantizedReluX",
    to="v1.nn",
)
for _public, _ours in (("args", "Args"), ("vars", "Vars"), ("vars_per_channel", "VarsPerChannel")):
    _public, _ours = f"fake_quant_with_min_max_{_public}", f"FakeQuantWithMinMax{_ours}"
    export("graph.raw", f"{_public}={_ours} {_public}_gradient={_ours}Gradient", to="tf.quantization v1")
