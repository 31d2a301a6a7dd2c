"""Resource variables: a handle to a cell, read and written by ops."""

from __future__ import annotations

import contextlib
import copy
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from tfcompat._src.composites.tensor_spec import DenseSpec, TensorSpec
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph, inside_function, state
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import colocate_with, device_v1, init_scope, name_scope_v1, op_scope
from tfcompat._src.graph.shape_rules import compatible, is_full
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.cell import Cell, Handle
from tfcompat._src.types.checks import unread
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.variables.arguments import (
    Aggregation,
    CachingDevice,
    CollectionKeys,
    Constraint,
    InitializerLike,
    Synchronization,
    Updated,
)
from tfcompat._src.variables.sparse_updates import SparseUpdates
from tfcompat._src.variables.stored import (
    StoredVariable,
    colocate_initializer,
    declared_dims,
    field,
    guarded,
    outside_functions,
)
from tfcompat._src.variables.trackable import VARIABLE_VALUE_KEY

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.runtime.session.session import Session
    from tfcompat._src.variables.base import SaveSliceInfo, Variable

_serial_numbers = itertools.count()


def _refuse_in_place(symbol: str, method: str) -> Callable[[Variable, object], NoReturn]:
    def refuse(self: Variable, other: object) -> NoReturn:
        raise RuntimeError(
            f"`variable {symbol}= value` with `tf.Variable`s is not supported. Use `variable.{method}` to modify "
            f"the variable, or `out = variable {symbol} value` if you need a new tensor."
        )

    return refuse


class BaseResourceVariable(SparseUpdates, StoredVariable):
    """A variable around an existing handle."""

    _graph_element: Tensor | None = None
    _cached_value: Tensor | None = None
    _is_initialized_op: Tensor | None = None
    _validate_shape = True
    _unique_id: str

    def __init__(
        self,
        trainable: bool | None = None,
        shape: ShapeLike = None,
        dtype: DTypeLike | None = None,
        handle: Tensor | None = None,
        constraint: Constraint | None = None,
        synchronization: Synchronization = None,
        aggregation: Aggregation = None,
        distribute_strategy: object = None,
        name: str | None = None,
        unique_id: str | None = None,
        handle_name: str | None = None,
        graph_element: Tensor | None = None,
        initial_value: Tensor | None = None,
        initializer_op: Operation | None = None,
        is_initialized_op: Tensor | None = None,
        cached_value: Tensor | None = None,
        save_slice_info: SaveSliceInfo | None = None,
        caching_device: CachingDevice | None = None,
        in_graph_mode: bool | None = None,
        validate_shape: bool = True,
        **unused_kwargs: object,
    ) -> None:
        self._configure(name, trainable, constraint, synchronization, aggregation)
        self._adopt(handle, dtypes.as_dtype(dtype), TensorShape(shape).static, handle_name or "Variable")  # type: ignore[arg-type]
        self._unique_id = unique_id or self._unique_id
        self._graph_element, self._cached_value, self._caching_device = graph_element, cached_value, caching_device
        self._initial_value, self._initializer_op = initial_value, initializer_op
        self._is_initialized_op, self._save_slice_info = is_initialized_op, save_slice_info
        self._distribute_strategy, self._validate_shape = distribute_strategy, validate_shape

    def _adopt(self, handle: Tensor, dtype: DType, dims: Dims, name: str) -> None:
        self._handle, self._dtype, self._dims, self._handle_name = handle, dtype, dims, f"{name}:0"
        self._in_graph_mode = type(handle) is not EagerTensor
        self.creation_index = next(_serial_numbers)
        self._unique_id = name if self._in_graph_mode else f"{name}_{self.creation_index}"
        self._graph_key = handle.graph if self._in_graph_mode else None
        if handle.owner is None or handle.owner() is None:
            handle.owner = weakref.ref(self)

    def _make_handle(self, scope: str, dtype: DType, dims: Dims) -> None:
        name = scope.removesuffix("/")
        if executing_eagerly():
            handle = EagerTensor(Cell(dtype, dims, name), dtypes.resource)
            if state.device:
                handle.device = handle.array.device = state.device
            self._adopt(handle, dtype, dims, name)
        else:
            output = raw.VarHandleOp(dtype=dtype, shape=dims, shared_name=name, debug_name=scope, name=scope)
            self._adopt(output, dtype, dims, name)

    def _make_snapshot(self) -> None:
        with name_scope_v1("Read"):
            with device_v1(self._handle.device):
                self._graph_element = raw.ReadVariableOp(self._handle, dtype=self._dtype)
            if self._caching_device is not None:
                with colocate_with(None, ignore_existing=True), device_v1(self._caching_device):
                    self._cached_value = raw.Identity(self._graph_element)

    handle, dtype, dims, name = field("_handle"), field("_dtype"), field("_dims"), field("_handle_name")
    device, op, graph = field("handle.device"), field("handle.op"), field("handle.graph")

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self._dims)

    def _shape_tuple(self) -> Dims:
        return self._dims

    def set_shape(self, shape: ShapeLike) -> None:
        self._dims = self.shape.merge_with(shape).static

    @property
    def create(self) -> Operation | None:
        if not self._in_graph_mode:
            raise RuntimeError("This operation is not supported when eager execution is enabled.")
        return self._initializer_op

    @property
    def initial_value(self) -> Tensor | None:
        if executing_eagerly():
            raise RuntimeError("This property is not supported when eager execution is enabled.")
        return self._initial_value

    def initialized_value(self) -> Tensor:
        return super().initialized_value() if self._in_graph_mode else self.read_value()

    def _as_graph_element(self) -> Tensor | None:
        return self._graph_element

    def _should_act_as_resource_variable(self) -> None:
        """Programs and libraries look for this method to recognise a resource variable."""

    def _read_variable_op(self) -> Tensor:
        handle = self.handle
        if type(handle) is EagerTensor and not state.recorders and not state.device and executing_eagerly():
            return EagerTensor(handle.array.read(), self._dtype)
        value = raw.ReadVariableOp(handle, dtype=self._dtype)
        if type(value) is not EagerTensor and value.dims != self._dims and compatible(value.dims, self._dims):
            value.set_shape(self._dims)
        return value

    def value(self) -> Tensor:
        return self._read_variable_op() if self._cached_value is None else self._cached_value

    def read_value(self) -> Tensor:
        if executing_eagerly():
            return self._read_variable_op()
        with name_scope_v1("Read", values=[self.handle]):
            value = self._read_variable_op()
        return raw.Identity(value)

    read_value_no_copy = read_value

    def _dense_var_to_tensor(self, dtype: DType | None = None, name: str | None = None, as_ref: bool = False) -> Tensor:
        if dtype is not None and dtype is not self._dtype and not dtype.is_compatible_with(self.dtype):
            raise self._conversion_refused(dtype)
        return self.value()

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
        return self._dense_var_to_tensor(None if dtype is None else dtypes.as_dtype(dtype), name)

    def numpy(self) -> np.ndarray | np.generic:
        """A copy of the value, as a NumPy array or scalar. Only under eager execution."""
        if not executing_eagerly():
            raise NotImplementedError("numpy() is only available when eager execution is enabled.")
        return self.read_value().numpy()

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def eval(self, session: Session | None = None) -> np.ndarray | np.generic:
        if executing_eagerly():
            raise RuntimeError("This operation is not supported when eager execution is enabled.")
        return self._graph_element.eval(session=session)  # type: ignore[union-attr]

    def is_initialized(self, name: str | None = None) -> Tensor:
        """A boolean scalar: whether the variable has been given a value."""
        return raw.VarIsInitializedOp(self.handle, name=name)

    def count_up_to(self, limit: int) -> Tensor:
        return raw.ResourceCountUpTo(self.handle, limit=limit, T=self._dtype)

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The rows at `indices`, without reading the rest. The gradient is an IndexedSlices."""
        with op_scope(name, "Gather") as scope:
            op_count.add(1)
            return raw.ResourceGather(self.handle, indices, dtype=self._dtype, name=scope)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The elements or slices at the coordinates in the last axis of `indices`."""
        with op_scope(name, "GatherNd") as scope:
            picked = raw.ResourceGatherNd(self.handle, indices, dtype=self._dtype, name=scope)
        return picked if scope is None else raw.Identity(picked)

    def _own_graph(self) -> contextlib.AbstractContextManager[Any]:
        foreign = self._in_graph_mode and not inside_function() and not executing_eagerly()
        return self.handle.graph.as_default() if foreign else _NOWHERE

    def assign(
        self, value: TensorLike, use_locking: bool | None = None, name: str | None = None, read_value: bool = True
    ) -> Updated:
        with self._own_graph():
            tensor, handle, dims = convert(value, self._dtype), self.handle, self._dims
            if tensor.dims != dims and not compatible(tensor.dims, dims):
                raise ValueError(
                    f"Cannot assign value to variable ' {self.name}': Shape mismatch.The variable shape "
                    f"{self.shape}, and the assigned value shape {tensor.shape} are incompatible."
                )
            if type(tensor) is type(handle) is EagerTensor and not (state.recorders or unread) and executing_eagerly():
                done = handle.array.write(tensor.array, shared=True)
            else:
                validate = self._validate_shape and is_full(dims)
                done = raw.AssignVariableOp(handle, tensor, validate_shape=validate, name=name)
            return self._lazy_read(done) if read_value else done

    def assign_add(
        self, delta: TensorLike, use_locking: bool | None = None, name: str | None = None, read_value: bool = True
    ) -> Updated:
        with self._own_graph():
            done = raw.AssignAddVariableOp(self.handle, convert(delta, self._dtype), name=name)
            return self._lazy_read(done) if read_value else done

    def assign_sub(
        self, delta: TensorLike, use_locking: bool | None = None, name: str | None = None, read_value: bool = True
    ) -> Updated:
        with self._own_graph():
            done = raw.AssignSubVariableOp(self.handle, convert(delta, self._dtype), name=name)
            return self._lazy_read(done) if read_value else done

    def _update(
        self, op_name: str, *inputs: TensorLike, use_locking: bool, name: str | None, **attrs: object
    ) -> _UnreadVariable:
        with self._own_graph():
            *where, values = inputs
            op = getattr(raw, f"Resource{op_name}")
            return self._lazy_read(op(self.handle, *where, convert(values, self._dtype), name=name, **attrs))

    def _lazy_read(self, op: Operation | None) -> _UnreadVariable:
        unread = object.__new__(_UnreadVariable)
        unread._handle, unread._dtype, unread._dims = self.handle, self._dtype, self._dims
        unread._in_graph_mode, unread._parent_op, unread._variable = self._in_graph_mode, op, self
        if op is not None and not op.graph.building_function:
            unread._graph_element = unread.value()
        return unread

    def to_proto(self, export_scope: str | None = None) -> Message | None:
        if executing_eagerly():
            raise RuntimeError("This operation is not supported when eager execution is enabled.")
        snapshot = self._graph_element if self._cached_value is None else self._cached_value
        return self._to_proto(export_scope, self.handle, snapshot, is_resource=True)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {VARIABLE_VALUE_KEY: self.read_value()}

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> Updated:
        value = restored_tensors[VARIABLE_VALUE_KEY]
        if not compatible(value.dims, self._dims):
            raise ValueError(
                f"Received incompatible tensor with shape {value.shape} when attempting to restore variable "
                f"with shape {self.shape} and name {self.name}."
            )
        return self.assign(value, read_value=False)

    def _copy_arguments(self) -> dict[str, Any]:
        names = ("trainable", "constraint", "dtype", "shape", "synchronization", "aggregation")
        return {name: getattr(self, name) for name in names} | {"name": self._shared_name}

    def __copy__(self) -> Self:
        return self

    def _spec_as_field(self) -> VariableSpec:
        """Its spec in an extension type. Elsewhere a variable is no composite tensor."""
        return VariableSpec.from_value(self)

    def __deepcopy__(self, memo: dict[int, object]) -> BaseResourceVariable:
        if not executing_eagerly():
            raise NotImplementedError("__deepcopy__() is only available when eager execution is enabled.")
        with name_scope_v1(""):
            twin = ResourceVariable(self.read_value(), **self._copy_arguments())
        twin._save_slice_info = copy.deepcopy(self._save_slice_info, memo)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.numpy(), self._copy_arguments())

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __complex__(self) -> complex:
        return complex(self.numpy())

    __iadd__, __isub__ = _refuse_in_place("+", "assign_add(value)"), _refuse_in_place("-", "assign_sub(value)")
    __imul__ = _refuse_in_place("*", "assign(variable * value)")
    __itruediv__ = _refuse_in_place("/", "assign(variable / value)")
    __ipow__ = _refuse_in_place("**", "assign(variable ** value)")

    def __repr__(self) -> str:
        text = f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}"
        if self._in_graph_mode or not executing_eagerly():
            return f"{text}>"
        try:
            value = self.numpy()
            shown = str(value) if isinstance(value, np.generic) else repr(value)
        except errors.OpError:
            shown = "<unavailable>"
        separator = "\n" if "\n" in shown else ""
        return f"{text}, numpy={separator}{shown}>"


_NOWHERE = contextlib.nullcontext()
_assign = BaseResourceVariable.assign  # creating a variable is no call of `assign` to a subclass or a mock


def _unpickled(value: np.ndarray | np.generic, arguments: dict[str, Any]) -> ResourceVariable:
    return ResourceVariable(value, **arguments)


class ResourceVariable(BaseResourceVariable):
    """The variable of TensorFlow 2. It is made outside any function that is being traced."""

    def __init__(
        self,
        initial_value: InitializerLike | None = None,
        trainable: bool | None = None,
        collections: CollectionKeys | None = None,
        validate_shape: bool = True,
        caching_device: CachingDevice | None = None,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        variable_def: Message | None = None,
        import_scope: str | None = None,
        constraint: Constraint | None = None,
        distribute_strategy: object = None,
        synchronization: Synchronization = None,
        aggregation: Aggregation = None,
        shape: ShapeLike = None,
        handle: Tensor | None = None,
        experimental_enable_variable_lifting: bool | None = None,
    ) -> None:
        if variable_def:
            if initial_value is not None:
                raise ValueError("The variable_def and initial_value args to `tf.Variable` are mutually exclusive.")
            self._init_from_proto(variable_def, import_scope)
            return
        if handle is not None:
            super().__init__(trainable=trainable, shape=shape, dtype=dtype, handle=handle)
            return
        self._configure(name, trainable, constraint, synchronization, aggregation)
        self._distribute_strategy, self._caching_device = distribute_strategy, caching_device
        self._validate_shape = validate_shape
        keys = self._collection_keys(collections)
        initial_value = outside_functions(initial_value, name)
        with init_scope(), name_scope_v1(name, "Variable", [initial_value]) as scope:
            with op_scope("Initializer"), _NOWHERE if executing_eagerly() else device_v1(None):
                initial = self._initial_tensor(initial_value, dtype)
            dims = declared_dims(initial, shape, scope[:-1])
            self._make_handle(scope, initial.dtype.base_dtype, dims)
            if self._in_graph_mode:
                self._make_initializer(initial)
                get_default_graph().add_to_collections(keys, self)
            else:
                _assign(self, initial, read_value=False)
                if GraphKeys.GLOBAL_STEP in keys:
                    get_default_graph().add_to_collection(GraphKeys.GLOBAL_STEP, self)

    def _make_initializer(self, initial: Tensor) -> None:
        colocate_initializer(self._handle)
        with name_scope_v1("IsInitialized"):
            self._is_initialized_op = self.is_initialized()
        with name_scope_v1("Assign") as scope, colocate_with(None, True), device_v1(self._handle.device):
            self._initializer_op = raw.AssignVariableOp(self._handle, guarded(initial, self._shared_name), name=scope)
        self._initial_value = initial
        self._make_snapshot()

    def _init_from_proto(self, proto: Message, import_scope: str | None) -> None:
        if executing_eagerly():
            raise ValueError("Creating a `tf.Variable` with a `variable_def` is not supported in eager execution.")
        if not proto.is_resource:
            raise ValueError("The `variable_def` describes a reference variable, not a resource variable.")
        handle, snapshot = self._from_proto(proto, import_scope)
        self._adopt(handle, handle.op.attrs["dtype"], handle.op.attrs["shape"], handle.op.name)
        if snapshot is not None and snapshot.op.type != "ReadVariableOp":
            self._cached_value = snapshot
            while snapshot.op.type != "ReadVariableOp":
                snapshot = snapshot.op.inputs[0]
        self._graph_element = snapshot


class UninitializedVariable(BaseResourceVariable):
    """A variable with no value and no initializer, in no collection: its maker assigns it."""

    def __init__(
        self,
        trainable: bool | None = None,
        caching_device: CachingDevice | None = None,
        name: str | None = None,
        shape: ShapeLike = None,
        dtype: DTypeLike | None = None,
        constraint: Constraint | None = None,
        synchronization: Synchronization = None,
        aggregation: Aggregation = None,
        extra_handle_data: object = None,
        distribute_strategy: object = None,
        **unused_kwargs: object,
    ) -> None:
        self._configure(name, trainable, constraint, synchronization, aggregation)
        self._distribute_strategy, self._caching_device = distribute_strategy, caching_device
        with init_scope(), name_scope_v1(name, "Variable") as scope:
            self._make_handle(scope, dtypes.as_dtype(dtype).base_dtype, TensorShape(shape).static)  # type: ignore[arg-type]
            if self._in_graph_mode:
                self._make_snapshot()


class _UnreadVariable(BaseResourceVariable):
    """What an update returns: the variable, read only when it is used, and then after the update."""

    _parent_op: Any  # an Operation, or None after an eager update
    _variable: BaseResourceVariable
    creation_index = field("_variable.creation_index")
    op, _unique_id, _trainable = field("_parent_op"), field("_variable._unique_id"), field("_variable.trainable")

    @property
    def name(self) -> str:
        return self._parent_op.name if self._in_graph_mode else "UnreadVariable"  # type: ignore[no-any-return]

    def _own_graph(self) -> contextlib.AbstractContextManager[Any]:
        if self._parent_op is None or executing_eagerly():
            return _NOWHERE
        after_update = contextlib.ExitStack()
        after_update.enter_context(super()._own_graph())
        graph = get_default_graph()
        if self._in_graph_mode or graph is self._parent_op.graph:
            after_update.enter_context(graph.control_dependencies([self._parent_op]))
        return after_update

    def value(self) -> Tensor:
        with self._own_graph():
            return self._read_variable_op()

    read_value = value


class VariableSpec(DenseSpec):
    """Describes a resource variable, whose one component is its handle."""

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike = dtypes.float32, trainable: bool = True, alias_id: int | None = None
    ) -> None:
        super().__init__(shape, dtype)
        self.trainable, self.alias_id = trainable, alias_id

    @classmethod
    def from_value(cls, value: Variable) -> VariableSpec:
        return cls(value.shape, value.dtype, value.trainable)

    @property
    def value_type(self) -> type:
        return ResourceVariable

    @property
    def _component_specs(self) -> list[TensorSpec]:
        return [TensorSpec([], dtypes.resource)]

    def _serialize(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.trainable, self.alias_id

    def _to_components(self, value: BaseResourceVariable) -> list[Tensor]:
        return [value.handle]

    def _from_components(self, components: Sequence[Tensor]) -> ResourceVariable:
        if not isinstance(components, (list, tuple)):
            raise TypeError(f"Components of a ResourceVariable must be a list or tuple, got {components} instead.")
        if len(components) != 1:
            raise ValueError(f"Components of a ResourceVariable must only contain its resource handle: {components}")
        (handle,) = components
        if getattr(handle, "dtype", None) is not dtypes.resource:
            raise ValueError(f"The handle of a ResourceVariable must be a resource tensor, got {handle} instead.")
        if type(handle) is not EagerTensor:
            handle.handle_data = Handle(self.dtype, self.shape.static)  # type: ignore[union-attr]
        return ResourceVariable(trainable=self.trainable, shape=self.shape, dtype=self.dtype, handle=handle)

    def placeholder_value(self, placeholder_context: object) -> ResourceVariable:
        """It passes for the variable of the call that is traced, since optimizers look their slots up by its name."""
        variable: ResourceVariable = super().placeholder_value(placeholder_context)
        handle = getattr(placeholder_context, "last_example", None)
        if handle is not None and handle.owner is not None and (given := handle.owner()) is not None:
            for name in ("_handle_name", "_unique_id", "_in_graph_mode", "_constraint", "_distributed_container"):
                if hasattr(given, name):
                    setattr(variable, name, getattr(given, name))
            variable.handle.traced_for = weakref.ref(given)
        return variable

    def is_compatible_with(self, spec_or_value: object) -> bool:
        other = spec_or_value
        return (
            isinstance(other, (VariableSpec, BaseResourceVariable))
            and self.shape.is_compatible_with(other.shape)
            and (self.dtype, self.trainable) == (other.dtype, other.trainable)
            and self.alias_id == getattr(other, "alias_id", self.alias_id)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VariableSpec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        return self.shape.static, self.dtype, self.trainable, self.alias_id

    def __repr__(self) -> str:
        options = f"trainable={self.trainable}, alias_id={self.alias_id}"
        return f"VariableSpec(shape={self.shape}, dtype={self.dtype!r}, {options})"


def is_resource_variable(var: object) -> bool:
    """Whether `var` is a resource variable, or a wrapper that asks to be treated as one."""
    return hasattr(var, "_should_act_as_resource_variable")
