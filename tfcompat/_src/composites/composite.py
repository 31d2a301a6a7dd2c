"""Values made of several tensors: sparse and ragged tensors, indexed slices, datasets."""

import abc
from typing import Any

from tfcompat._src.graph.tensor import SymbolicTensor, TensorOperators
from tfcompat._src.types import nest, nest_containers


class CompositeTensor(metaclass=abc.ABCMeta):
    """A value that its `_type_spec` can take apart into tensors and put together again."""

    __slots__ = ()

    @property
    @abc.abstractmethod
    def _type_spec(self) -> Any: ...

    def _shape_invariant_to_type_spec(self, shape: Any) -> Any:
        """The spec that a TensorShape stands for, when given as this value's shape invariant in a loop."""
        raise NotImplementedError(f"{type(self).__name__}._shape_invariant_to_type_spec")

    def _consumers(self) -> list[Any]:
        parts = [part for part in nest.flatten(self, expand_composites=True) if isinstance(part, SymbolicTensor)]
        return list(dict.fromkeys(node for part in parts for node in part.consumers()))

    def __tf_tracing_type__(self, context: Any) -> Any:
        return self._type_spec

    def _convert_variables_to_tensors(self) -> Any:
        return self


def replace_composites_with_components(structure: Any) -> Any:
    """The structure with each composite tensor replaced, at every depth, by its parts."""

    def expand(leaf: Any) -> Any:
        if not isinstance(leaf, CompositeTensor):
            return leaf
        return replace_composites_with_components(leaf._type_spec._to_components(leaf))

    return nest.map_structure(expand, structure)


def convert_variables_to_tensors(composite_tensor: CompositeTensor) -> Any:
    return composite_tensor._convert_variables_to_tensors()


def is_composite(value: Any) -> bool:
    """Whether `value` is made of tensors, and is not itself a tensor or a variable."""
    return not isinstance(value, TensorOperators) and nest_containers.kind_of(value, True) == nest_containers.COMPOSITE
