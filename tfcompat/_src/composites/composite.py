"""Values made of several tensors: sparse and ragged tensors, indexed slices, datasets."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.types import nest, nest_containers
from tfcompat._src.types.dtypes import DTypeLike, as_dtype
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec


class CompositeTensor(metaclass=abc.ABCMeta):
    """A value that its `_type_spec` can take apart into tensors and put together again."""

    __slots__ = ()

    @property
    @abc.abstractmethod
    def _type_spec(self) -> TypeSpec: ...

    def _shape_invariant_to_type_spec(self, shape: TensorShape) -> TypeSpec:
        """The spec that a TensorShape stands for, when given as this value's shape invariant in a loop."""
        raise NotImplementedError(f"{type(self).__name__}._shape_invariant_to_type_spec")

    def _consumers(self) -> list[Operation]:
        parts = [part for part in nest.flatten(self, expand_composites=True) if isinstance(part, SymbolicTensor)]
        return list(dict.fromkeys(node for part in parts for node in part.consumers()))

    def __tf_tracing_type__(self, context: object) -> TypeSpec:
        return self._type_spec

    def _convert_variables_to_tensors(self) -> CompositeTensor:
        return self


def replace_composites_with_components(structure: object) -> Any:
    """The structure with each composite tensor replaced, at every depth, by its parts."""

    def expand(leaf: object) -> object:
        if not isinstance(leaf, CompositeTensor):
            return leaf
        return replace_composites_with_components(leaf._type_spec._to_components(leaf))

    return nest.map_structure(expand, structure)


def convert_to_tensor_or_composite(
    value: TensorLike | CompositeTensor, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor | CompositeTensor:
    """A composite tensor as it is, and anything else as a tensor."""
    if not isinstance(value, CompositeTensor):
        return convert(value, None if dtype is None else as_dtype(dtype), name)
    own = getattr(value, "dtype", None)
    if dtype is not None and (own is None or not as_dtype(dtype).is_compatible_with(own)):
        raise ValueError(f"Tensor conversion dtype mismatch. Requested dtype is {dtype!r}, Tensor has dtype {own!r}.")
    return value


def convert_variables_to_tensors(composite_tensor: CompositeTensor) -> CompositeTensor:
    return composite_tensor._convert_variables_to_tensors()


def is_composite(value: object) -> bool:
    """Whether `value` is made of tensors, and is not itself a tensor or a variable."""
    return not isinstance(value, TensorOperators) and nest_containers.kind_of(value, True) == nest_containers.COMPOSITE
