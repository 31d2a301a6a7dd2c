"""Public names of the array, segment, sorting and embedding functions."""

from tfcompat.namespaces.table import export

_ARRAY_OPS = "python.ops.array_ops"
_MATH_OPS = "python.ops.math_ops"
_NN = "tf.nn python.ops.nn_ops python.ops.nn"


def _versioned(module: str, names: str, to: str = "", internal: str = _ARRAY_OPS) -> None:
    """For functions whose TensorFlow 1 signature differs. Internal paths call them `name` and `name_v2`."""
    for name in names.split():
        export(module, name, to=f"v2{to}")
        export(module, f"{name}={name}_v1", to=f"v1{to} {internal}")
        export(module, f"{name}_v2={name}", to=internal)


export("core.indexed_slices", "IndexedSlices IndexedSlicesSpec", to="tf")
export("core.indexed_slices", "convert_to_tensor_or_indexed_slices", to="v1")
export(
    "core.indexed_slices",
    "IndexedSlices IndexedSlicesSpec IndexedSlicesValue convert_to_tensor_or_indexed_slices "
    "convert_n_to_tensor_or_indexed_slices",
    to="python.framework.indexed_slices python.framework.ops",
)

export("ops.slicing", "slice strided_slice newaxis", to=f"tf {_ARRAY_OPS}")
export(
    "ops.slicing",
    "_slice_helper=getitem _SLICE_TYPE_ERROR=VALID_INDICES",
    to=f"python.ops.tensor_getitem_override {_ARRAY_OPS}",
)

export(
    "ops.creation",
    "zeros ones fill one_hot identity identity_n stop_gradient guarantee_const meshgrid",
    to=f"tf {_ARRAY_OPS}",
)
export("ops.creation", "placeholder placeholder_with_default", to=f"v1 {_ARRAY_OPS}")
export(
    "ops.creation",
    "eye",
    to="tf tf.linalg python.ops.linalg_ops python.ops.linalg.linalg python.ops.linalg.linalg_impl",
)
_versioned("ops.creation", "zeros_like ones_like")

_versioned("ops.shaping", "shape size expand_dims squeeze transpose")
export(
    "ops.shaping",
    "shape_n rank reshape broadcast_to broadcast_dynamic_shape broadcast_static_shape bitcast",
    to=f"tf {_ARRAY_OPS}",
)
export("ops.shaping", "shape_internal size_internal rank_internal get_positive_axis", to=_ARRAY_OPS)
export("ops.shaping", "reshape", to="v1.manip")
export("ops.shaping", "ensure_shape", to="tf python.ops.check_ops")
export("ops.shaping", "invert_permutation", to=f"tf.math v1 {_ARRAY_OPS}")
export("ops.shaping", "matrix_transpose", to=f"tf.linalg v1 {_ARRAY_OPS}")
export(
    "ops.shaping", "transpose=matrix_transpose", to="v1.linalg python.ops.linalg.linalg python.ops.linalg.linalg_impl"
)

export("ops.joining", "concat stack unstack parallel_stack split tile repeat reverse", to=f"tf {_ARRAY_OPS}")
export("ops.joining", "stack unstack", to="python.ops.array_ops_stack")
export("ops.joining", "repeat_with_axis", to=_ARRAY_OPS)
export("ops.joining", "reverse_v2=reverse", to=f"v1 {_ARRAY_OPS}")
export("ops.joining", "reverse tile roll", to="v1.manip")
export("ops.joining", "roll", to="tf python.ops.manip_ops")
_versioned("ops.joining", "pad reverse_sequence")

_versioned("ops.gathering", "gather gather_nd boolean_mask where")
export("ops.gathering", "where_v2=where", to="v1")
export("ops.gathering", "gather_nd=gather_nd_v1", to="v1.manip")
export("ops.gathering", "sequence_mask unique unique_with_counts unravel_index", to=f"tf {_ARRAY_OPS}")
export("ops.gathering", "batch_gather setdiff1d sparse_mask", to=f"v1 {_ARRAY_OPS}")
export("ops.gathering", "batch_gather_nd listdiff=setdiff1d", to=_ARRAY_OPS)
export("ops.gathering", "mask=sparse_mask", to="tf.sparse")
export("ops.gathering", "dynamic_partition dynamic_stitch", to="tf python.ops.data_flow_ops")

export("ops.scattering", "scatter_nd", to=f"tf v1.manip {_ARRAY_OPS}")
for _how in ("update", "add", "sub", "min", "max"):
    export("ops.scattering", f"tensor_scatter_nd_{_how}", to=f"tf {_ARRAY_OPS}")
    _old = _ARRAY_OPS if _how in ("min", "max") else f"v1 {_ARRAY_OPS}"
    export("ops.scattering", f"tensor_scatter_{_how}=tensor_scatter_nd_{_how}", to=_old)

export(
    "ops.segments",
    "segment_sum segment_mean segment_prod segment_min segment_max unsorted_segment_sum unsorted_segment_mean "
    "unsorted_segment_sqrt_n unsorted_segment_prod unsorted_segment_min unsorted_segment_max",
    to=f"tf.math v1 {_MATH_OPS}",
)
for _how in ("sum", "mean", "sqrt_n"):
    _name = f"sparse_segment_{_how}"
    export("ops.segments", f"segment_{_how}={_name}", to="v2.sparse")
    export("ops.segments", f"segment_{_how}={_name}_v1", to="v1.sparse")
    export("ops.segments", f"{_name}={_name}_v1", to=f"v1 {_MATH_OPS}")
    export("ops.segments", f"{_name}_v2={_name}", to=_MATH_OPS)

export("ops.sorting", "top_k", to=f"tf.math {_NN}")
export("ops.sorting", "nth_element", to="python.ops.nn_ops python.ops.nn tf1.contrib.nn")
export("ops.sorting", "sort argsort", to="tf python.ops.sort_ops tf1.contrib.framework")
export("ops.sorting", "searchsorted", to=f"tf {_ARRAY_OPS}")

_LINALG = "tf.linalg python.ops.linalg.linalg python.ops.linalg.linalg_impl"
export("ops.diagonals", "diag diag_part set_diag band_part tensor_diag tensor_diag_part", to=_LINALG)
export(
    "ops.diagonals",
    "matrix_diag=diag matrix_diag_part=diag_part matrix_set_diag=set_diag matrix_band_part=band_part "
    "diag=tensor_diag diag_part=tensor_diag_part",
    to=f"v1 {_ARRAY_OPS}",
)
export("ops.diagonals", "tensor_diag_part", to=_ARRAY_OPS)

_versioned("ops.blocks", "space_to_batch batch_to_space")
export("ops.blocks", "space_to_batch space_to_depth depth_to_space", to="v2.nn")
export("ops.blocks", "space_to_batch=space_to_batch_v1", to="v1.nn")
export("ops.blocks", "space_to_depth=space_to_depth_v1 depth_to_space=depth_to_space_v1", to=f"v1 v1.nn {_ARRAY_OPS}")
export("ops.blocks", "space_to_depth_v2=space_to_depth depth_to_space_v2=depth_to_space", to=_ARRAY_OPS)
export("ops.blocks", "space_to_batch_nd=space_to_batch", to=f"tf v1.manip {_ARRAY_OPS}")
export("ops.blocks", "batch_to_space_nd=batch_to_space", to=f"v1 v1.manip {_ARRAY_OPS}")
export("ops.blocks", "required_space_to_batch_paddings", to=f"tf {_ARRAY_OPS}")

export("ops.counting", "bincount", to="v2.math python.ops.bincount_ops")
export("ops.counting", "bincount=bincount_v1", to="v1 v1.math")
export("ops.counting", "bincount_v1", to="python.ops.bincount_ops")

_EMBEDDING_OPS = "python.ops.embedding_ops python.ops.nn"
_versioned(
    "ops.embedding", "embedding_lookup embedding_lookup_sparse safe_embedding_lookup_sparse", ".nn", _EMBEDDING_OPS
)
export("ops.embedding", "_embedding_lookup_and_transform=lookup_and_transform", to="python.ops.embedding_ops")

export("ops.quantization", "quantize dequantize", to=f"tf.quantization v1 {_ARRAY_OPS}")
export("ops.quantization", "quantize_and_dequantize quantize_and_dequantize_v2", to=f"tf.quantization {_ARRAY_OPS}")
export("ops.quantization", "quantize_v2", to=f"v1 {_ARRAY_OPS}")
for _public, _ours in (("args", "Args"), ("vars", "Vars"), ("vars_per_channel", "VarsPerChannel")):
    _public, _ours = f"fake_quant_with_min_max_{_public}", f"FakeQuantWithMinMax{_ours}"
    export("core.raw", f"{_public}={_ours} {_public}_gradient={_ours}Gradient", to="tf.quantization v1")
