"""TensorFlow 1's tests for a tensor, by which standalone Keras tells tensors from arrays."""

import abc

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph.tensor import Tensor, TensorOperators


class AnyTensor(abc.ABC):  # noqa: B024 - a marker
    """Dense tensors, sparse tensors and slices count as its instances. Variables do not."""


class _Dense(abc.ABC):  # noqa: B024 - a marker
    pass


for _kind in (Tensor, SparseTensor, IndexedSlices):
    AnyTensor.register(_kind)
_Dense.register(TensorOperators)


def is_dense_tensor_like(t: object) -> bool:
    """Whether `t` is a dense tensor, a variable, or of a type given to `register_dense_tensor_like_type`."""
    return isinstance(t, _Dense)


def register_dense_tensor_like_type(tensor_type: type) -> None:
    """Makes `is_dense_tensor_like` true for a class, which must have the properties `name` and `dtype`."""
    for name in ("name", "dtype"):
        if not isinstance(getattr(tensor_type, name, None), property):
            raise TypeError(f"Type {tensor_type.__name__} does not define a `{name}` property")
    _Dense.register(tensor_type)


def graph_element_of(obj: object) -> object:
    """The tensor that a variable, or another object with `_as_graph_element`, stands for; else None."""
    convert = getattr(obj, "_as_graph_element", None)
    return convert() if callable(convert) else None
