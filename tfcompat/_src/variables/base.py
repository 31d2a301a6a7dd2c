"""The abstract class of all variables, for its subclasses. Code that calls it imports it from `variable`."""

from __future__ import annotations

import abc
import enum
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph.context import (
    executing_eagerly,
    executing_eagerly_outside_functions,
    get_default_session,
    inside_function,
)
from tfcompat._src.graph.conversion import register_tensor_conversion_function
from tfcompat._src.graph.scopes import init_scope, prepend_name_scope, strip_name_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.types import errors, switches
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.variables import creators
from tfcompat._src.variables.arguments import (
    Aggregation,
    CachingDevice,
    CollectionKeys,
    Constraint,
    InitializerLike,
    Synchronization,
)
from tfcompat._src.variables.assignment import is_variable_initialized
from tfcompat._src.variables.trackable import VARIABLE_VALUE_KEY, Trackable

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.runtime.session.session import Session


class VariableSynchronization(enum.Enum):
    """When the copies of a distributed variable are brought together.

    ON_WRITE, and AUTO, keep them equal at every update. ON_READ lets each replica write its own and combines them when
    they are read; such a variable is not trainable unless it says so. A mirrored strategy refuses NONE.
    """

    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


class VariableAggregation(enum.Enum):
    """How the replicas' values of a distributed variable are combined: by SUM, MEAN or ONLY_FIRST_REPLICA.

    With NONE each replica writes its own copy, and an ON_READ variable cannot be read across the replicas. MEAN needs a
    floating dtype.
    """

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3
    ONLY_FIRST_TOWER = 3


def validate_synchronization_aggregation_trainable(
    synchronization: Synchronization, aggregation: Aggregation, trainable: bool | None, name: str | None
) -> tuple[VariableSynchronization, VariableAggregation, bool]:
    """Fills in the defaults: a variable that is synchronised on read is not trainable unless it says so."""
    modes: list[Any] = []
    for kind, given in ((VariableSynchronization, synchronization), (VariableAggregation, aggregation)):
        try:
            modes.append(kind(0 if given is None else given))
        except ValueError:
            what = kind.__name__.removeprefix("Variable").lower()
            raise ValueError(f"Invalid variable {what} mode: {given} for variable: {name}") from None
    return modes[0], modes[1], modes[0] is not VariableSynchronization.ON_READ if trainable is None else trainable


class SaveSliceInfo:
    """Says which part of a larger variable this one is saved as."""

    def __init__(
        self,
        full_name: Any = None,
        full_shape: Any = None,
        var_offset: Any = None,
        var_shape: Any = None,
        save_slice_info_def: Message | None = None,
        import_scope: str | None = None,
    ) -> None:
        if (stored := save_slice_info_def) is not None:
            full_name = prepend_name_scope(stored.full_name, import_scope)
            full_shape, var_offset, var_shape = list(stored.full_shape), list(stored.var_offset), list(stored.var_shape)
        self.full_name, self.full_shape, self.var_offset, self.var_shape = full_name, full_shape, var_offset, var_shape

    @classmethod
    def from_spec(cls, spec: str) -> SaveSliceInfo:
        """The inverse of `spec`: "4 6 0,2:0,6" is the first two rows of a 4 by 6 variable."""
        *sizes, extents = spec.split()
        if not sizes:
            raise ValueError(f"Spec string must contain space-separated full_shape info. Spec: {spec}")
        if not all(size.isdecimal() for size in sizes):
            raise ValueError(f"Spec string full_shape must be a sequence of integers. Spec: {spec}")
        offset, shape = [], []
        for extent in extents.split(":"):
            start, comma, size = extent.partition(",")
            if not comma:
                raise ValueError(f"Spec string must have comma-separated pairs of offsets and shapes. Spec: {spec}")
            for what, text in (("var_offset", start), ("var_shape", size)):
                if not text.isdecimal():
                    raise ValueError(f"Spec string {what} must be an integer. Spec: {spec}")
            offset.append(int(start))
            shape.append(int(size))
        return cls(None, [int(size) for size in sizes], offset, shape)

    @property
    def spec(self) -> str:
        extents = ":".join(f"{int(start)},{int(size)}" for start, size in zip(self.var_offset, self.var_shape))
        return f"{' '.join(str(int(size)) for size in self.full_shape)} {extents}"

    def to_proto(self, export_scope: str | None = None) -> Message | None:
        from tfcompat._src.protos import messages

        if export_scope is not None and not self.full_name.startswith(export_scope):
            return None
        sizes = {name: map(int, getattr(self, name)) for name in ("full_shape", "var_offset", "var_shape")}
        return messages.SaveSliceInfoDef(full_name=strip_name_scope(self.full_name, export_scope), **sizes)


_SliceInfo = SaveSliceInfo  # in `Variable`, the name is an attribute


class Makers:
    """What the abstract classes hand their work to. `variable`, which knows the subclasses, fills it in."""

    creator: creators.Creator
    creator_v1: creators.Creator
    resource: type[Variable]
    reference: type[Variable]


class VariableMetaclass(abc.ABCMeta):
    """An ABCMeta, so that a variable class may have abstract bases too; but `isinstance` stays the quick one."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__

    def __call__(cls, *args: object, **kwargs: object) -> Any:
        factory = cls.__dict__.get("_variable_call")
        made = None if factory is None else factory.__func__(cls, *args, **kwargs)
        return super().__call__(*args, **kwargs) if made is None else made


def _abstract(self: object, *args: Any, **kwargs: Any) -> Any:
    raise NotImplementedError


class Variable(TensorOperators, Trackable, metaclass=VariableMetaclass):
    """A value that can be changed, and that ops take as a tensor.

    `Variable(initial_value, trainable=, name=, dtype=, shape=, ...)` takes its dtype and shape from the initial value,
    which may be a function of no arguments. A `shape` with unknown sizes lets later values differ there. Gradient tapes
    watch trainable variables unasked. A tensor that was read from a variable keeps its value through later updates.

    A `tf.function` may make variables only on its first call. Unlike in TensorFlow 2.21, a variable is no composite
    tensor, and is also an instance of `tf.compat.v1.Variable`.

    >>> v = tf.Variable([1.0, 2.0])
    >>> before = v.read_value()
    >>> _ = v.assign_add([10.0, 10.0])
    >>> v.numpy().tolist(), before.numpy().tolist()
    ([11.0, 12.0], [1.0, 2.0])
    """

    SaveSliceInfo = SaveSliceInfo
    _save_slice_info: _SliceInfo | None = None

    @classmethod
    def _variable_call(
        cls,
        initial_value: InitializerLike | None = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: CachingDevice | None = None,
        name: str | None = None,
        variable_def: Message | None = None,
        dtype: DTypeLike | None = None,
        import_scope: str | None = None,
        constraint: Constraint | None = None,
        synchronization: Synchronization = VariableSynchronization.AUTO,
        aggregation: Aggregation = VariableAggregation.NONE,
        shape: ShapeLike = None,
        experimental_enable_variable_lifting: bool | None = None,
        **kwargs: object,
    ) -> Variable:
        aggregation = VariableAggregation.NONE if aggregation is None else aggregation
        return creators.create_variable(Makers.creator, **_call_arguments(locals()))

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError("tf.Variable is abstract: a subclass must not call its __init__.")

    def value(self) -> Tensor:
        """The tensor that ops read in place of this variable."""
        raise NotImplementedError

    def read_value(self) -> Tensor:
        """The value at this point, under the control dependencies in force. Later writes do not change it."""
        raise NotImplementedError

    def set_shape(self, shape: ShapeLike) -> None:
        """Adds to what is known of the static shape; a ValueError if the two conflict."""
        raise NotImplementedError

    def eval(self, session: Session | None = None) -> np.ndarray | np.generic:
        """The value in the given or default Session."""
        raise NotImplementedError

    def assign(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Replaces the value with one that fits the shape. Every update is atomic, whatever `use_locking` says.

        The result reads as the new value. Without `read_value` it is the op, or None in eager execution.
        """
        raise NotImplementedError

    def assign_add(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Adds `delta`, of the variable's own shape. The result is as for `assign`."""
        raise NotImplementedError

    def assign_sub(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Subtracts `delta`, of the variable's own shape. The result is as for `assign`."""
        raise NotImplementedError

    def count_up_to(self, limit: int) -> Tensor:
        """Adds one to an integer scalar and gives the value before; an OutOfRangeError once it is `limit`."""
        raise NotImplementedError

    def to_proto(self, export_scope: str | None = None) -> Message | None:
        """The VariableDef of a graph's variable, or None if its name is outside `export_scope`."""
        raise NotImplementedError

    scatter_add = scatter_sub = scatter_mul = scatter_div = scatter_min = scatter_max = scatter_update = _abstract
    scatter_nd_add = scatter_nd_sub = scatter_nd_update = _abstract
    batch_scatter_update: Callable[..., Any] = _abstract
    name: Any = property(_abstract)
    dtype: Any = property(_abstract)
    shape: Any = property(_abstract)
    device: Any = property(_abstract)
    op: Any = property(_abstract)
    graph: Any = property(_abstract)
    initializer: Any = property(_abstract)
    initial_value: Any = property(_abstract)
    trainable: Any = property(_abstract)
    constraint: Any = property(_abstract)
    synchronization: Any = property(_abstract)
    aggregation: Any = property(_abstract)

    @property
    def dims(self) -> Dims:
        return self.shape.static

    def get_shape(self) -> TensorShape:
        """The static shape, as `shape` gives it."""
        return self.shape

    @property
    def _shared_name(self) -> str:
        return self.name.partition(":")[0]  # type: ignore[no-any-return]

    def initialized_value(self) -> Tensor:
        """The value if the variable has one, else its initial value: safe in another variable's initializer."""
        from tfcompat._src.ops.control_flow.cond import cond

        with init_scope():
            return cond(is_variable_initialized(self), self.read_value, lambda: self.initial_value)

    def load(self, value: TensorLike, session: Session | None = None) -> None:
        """Writes a value in a Session without adding an op to the graph."""
        if executing_eagerly():
            self.assign(value)
            return
        runner = session or get_default_session()
        if runner is None:
            raise ValueError("Either session argument should be provided or default session should be established")
        runner.run(self.initializer, {self.initializer.inputs[1]: value})

    @staticmethod
    def from_proto(variable_def: Message, import_scope: str | None = None) -> Variable:
        """The variable that a VariableDef describes, around nodes that the default graph already has."""
        kind = Makers.resource if variable_def.is_resource else Makers.reference
        return kind(variable_def=variable_def, import_scope=import_scope)

    def _set_save_slice_info(self, save_slice_info: _SliceInfo) -> None:
        self._save_slice_info = save_slice_info

    def _get_save_slice_info(self) -> _SliceInfo | None:
        return self._save_slice_info

    def _gather_saveables_for_checkpoint(self) -> dict[str, Any]:
        return {VARIABLE_VALUE_KEY: self}

    def _dense_var_to_tensor(self, dtype: DType | None = None, name: str | None = None, as_ref: bool = False) -> Tensor:
        """What ops take in place of this variable."""
        value = self.value()
        if dtype is not None and not dtype.is_compatible_with(value.dtype):
            raise self._conversion_refused(dtype)
        return value

    @classmethod
    def _OverloadAllOperators(cls) -> None:
        """Makes a subclass's operators work on its `value()`, whatever those of its bases do."""

        def on_value(name: str) -> Callable[..., object]:
            return lambda self, *operands: getattr(self.value(), name)(*operands)

        for name in Tensor.OVERLOADABLE_OPERATORS - {"__eq__", "__ne__", "__getitem__"}:
            setattr(cls, name, on_value(name))

    def _conversion_refused(self, dtype: DType) -> ValueError:
        return ValueError(
            f"Incompatible type conversion requested to type '{dtype.name}' for `tf.Variable` of type "
            f"'{self.dtype.name}'. (Variable: {self.name})"
        )

    def __hash__(self) -> int:
        if switches.tensor_equality and executing_eagerly_outside_functions():
            raise TypeError("Variable is unhashable. Instead, use variable.ref() as the key.")
        return id(self)

    def __iter__(self) -> Iterator[Tensor]:
        if not executing_eagerly() and not inside_function():
            raise errors.OperatorNotAllowedInGraphError("Iterating over a `tf.Variable` is not allowed in Graph mode.")
        return iter(self.read_value())


def _call_arguments(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name not in ("cls", "kwargs")} | given["kwargs"]


class VariableV1(Variable):
    """TensorFlow 1's variable, which in a graph joins `collections` (by default GLOBAL_VARIABLES).

    There it has no value until a Session runs its `initializer`. It is a reference variable if `use_resource` is false,
    or by default if resource variables are off; under eager execution it is always a resource variable.
    """

    @classmethod
    def _variable_call(  # type: ignore[override]
        cls,
        initial_value: InitializerLike | None = None,
        trainable: bool | None = None,
        collections: CollectionKeys | None = None,
        validate_shape: bool = True,
        caching_device: CachingDevice | None = None,
        name: str | None = None,
        variable_def: Message | None = None,
        dtype: DTypeLike | None = None,
        expected_shape: ShapeLike = None,
        import_scope: str | None = None,
        constraint: Constraint | None = None,
        use_resource: bool | None = None,
        synchronization: Synchronization = VariableSynchronization.AUTO,
        aggregation: Aggregation = VariableAggregation.NONE,
        shape: ShapeLike = None,
        **kwargs: object,
    ) -> Variable:
        aggregation = VariableAggregation.NONE if aggregation is None else aggregation
        return creators.create_variable(Makers.creator_v1, **_call_arguments(locals()))


def _to_tensor(value: Variable, dtype: DType | None = None, name: str | None = None, as_ref: bool = False) -> Tensor:
    return value._dense_var_to_tensor(dtype, name, as_ref)


# Behind the default priority, so that a conversion registered for a subclass wins.
register_tensor_conversion_function(Variable, _to_tensor, priority=101)
