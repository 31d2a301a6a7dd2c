"""The names of `tf.sparse` and `tf.sets`."""

from tfcompat._src.names.table import export

_TYPES = "python.framework.sparse_tensor"
export("composites.sparse_tensor", "SparseTensor", to=f"tf tf.sparse {_TYPES}")
export("composites.sparse_tensor", "SparseTensorSpec", to=f"tf {_TYPES}")
export("composites.sparse_tensor", "SparseTensorValue convert_to_tensor_or_sparse_tensor", to=f"v1 {_TYPES}")
export("composites.sparse_tensor", "is_sparse", to=_TYPES)

_OPS = "python.ops.sparse_ops"


def _prefixed(names: str) -> str:
    """`a b=c` as `sparse_a=a sparse_b=c`."""
    return " ".join(f"sparse_{name}" if "=" in name else f"sparse_{name}={name}" for name in names.split())


def _in_each_version(module: str, both: str, changed: str, only_v1: str) -> None:
    old = " ".join(f"{name}={name}_v1" for name in changed.split())
    export(module, f"{both} {changed}", to="v2.sparse")
    export(module, f"{both} {old} {only_v1}", to="v1.sparse")
    export(module, _prefixed(f"{both} {old} {only_v1}"), to=f"v1 {_OPS}")
    export(module, " ".join(f"sparse_{name}_v2={name}" for name in changed.split()), to=_OPS)


_in_each_version(
    "ops.sparse.layout",
    both="fill_empty_rows reorder reset_shape reshape retain slice to_indicator transpose",
    changed="concat split",
    only_v1="merge placeholder",
)
_in_each_version(
    "ops.sparse.arithmetic",
    both="maximum minimum softmax",
    changed="add reduce_max reduce_sum",
    only_v1="reduce_max_sparse reduce_sum_sparse",
)
export("ops.sparse.layout", "expand_dims eye from_dense to_dense", to="tf.sparse")
export("ops.sparse.layout", "sparse_tensor_to_dense=to_dense sparse_to_dense", to=f"v1 {_OPS}")
export("ops.sparse.layout", "sparse_placeholder=placeholder", to="python.ops.array_ops")
export("ops.sparse.layout", f"{_prefixed('expand_dims eye')} from_dense deserialize_sparse", to=_OPS)
export("ops.sparse.layout", "serialize_sparse serialize_many_sparse deserialize_many_sparse", to="v2.io")
export(
    "ops.sparse.layout",
    "serialize_sparse=serialize_sparse_v1 serialize_many_sparse=serialize_many_sparse_v1 deserialize_many_sparse",
    to=f"v1 v1.io {_OPS}",
)
export("ops.sparse.arithmetic", "sparse_dense_matmul cross cross_hashed", to="tf.sparse")
export("ops.sparse.arithmetic", "map_values sampled_addmm", to=f"v2.sparse {_OPS}")
export("ops.sparse.arithmetic", "matmul=sparse_dense_matmul", to="v1.sparse")
export("ops.sparse.arithmetic", "sparse_tensor_dense_matmul=sparse_dense_matmul", to=f"v1 {_OPS}")
export(
    "ops.sparse.arithmetic",
    f"{_prefixed('cross cross_hashed dense_cwise_add')} _DEFAULT_HASH_KEY=DEFAULT_HASH_KEY",
    to=_OPS,
)

export("ops.sparse.sets", "size intersection difference union", to="tf.sets")
export(
    "ops.sparse.sets",
    "set_size=size set_intersection=intersection set_difference=difference set_union=union",
    to="v1.sets python.ops.sets python.ops.sets_impl",
)
export("ops.sparse.sets", "edit_distance", to="tf python.ops.array_ops")

export(
    "ops.sparse.matrices",
    """CSRSparseMatrix SparseMatrix=CSRSparseMatrix matmul sparse_tensor_to_csr_sparse_matrix=from_parts
    csr_sparse_matrix_to_sparse_tensor=to_parts sparse_matrix_sparse_mat_mul=sparse_product""",
    to="python.ops.linalg.sparse.sparse python.ops.linalg.sparse.sparse_csr_matrix_ops",
)
