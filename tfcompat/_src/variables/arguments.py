"""The types of the arguments that variables, variable scopes and layers share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from tfcompat._src.graph.tensor import Tensor, TensorLike

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.variables.base import Variable, VariableAggregation, VariableSynchronization
    from tfcompat._src.variables.scope_state import VariableScope
    from tfcompat._src.variables.store import _ReuseMode

# (shape, dtype=, and perhaps partition_info=) -> a value. A class of initializer is one too.
InitializerFn: TypeAlias = Callable[..., TensorLike]
# What `get_variable` takes as `initializer`, and `Variable` as `initial_value`.
InitializerLike: TypeAlias = InitializerFn | TensorLike
# (weights) -> a loss, or None for no loss.
Regularizer: TypeAlias = Callable[[Any], Tensor | None]
# (weights after an optimizer's update) -> the weights to keep.
Constraint: TypeAlias = Callable[[Any], TensorLike]
# (shape=, dtype=) -> the number of parts along each axis.
Partitioner: TypeAlias = Callable[..., Sequence[int]]
# (getter, name, **options of `get_variable`) -> a variable, or a tensor to use in its place.
CustomGetter: TypeAlias = Callable[..., Union["Variable", Tensor]]
ScopeLike: TypeAlias = Union[str, "VariableScope"]
Reuse: TypeAlias = Union[bool, "_ReuseMode", None]
CachingDevice: TypeAlias = str | Callable[["Operation"], str]
CollectionKeys: TypeAlias = Sequence[str] | set[str]
Synchronization: TypeAlias = Union["VariableSynchronization", int, None]
Aggregation: TypeAlias = Union["VariableAggregation", int, None]
# What `assign` gives: the variable or its new value; without `read_value`, the op, or eagerly None.
Updated: TypeAlias = Union["Variable", Tensor, "Operation", None]
