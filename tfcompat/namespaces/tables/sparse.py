"""The names of `tf.sparse` and `tf.sets`."""

from tfcompat.namespaces.table import export

_TYPES = "python.framework.sparse_tensor"
export("core.sparse_tensor", "SparseTensor", to=f"tf tf.sparse {_TYPES}")
export("core.sparse_tensor", "SparseTensorSpec", to=f"tf {_TYPES}")
export("core.sparse_tensor", "SparseTensorValue convert_to_tensor_or_sparse_tensor", to=f"v1 {_TYPES}")
export("core.sparse_tensor", "is_sparse", to=_TYPES)
