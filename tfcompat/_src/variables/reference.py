"""Reference variables: TensorFlow 1's, whose storage is a tensor of a `_ref` dtype."""

from __future__ import annotations

import contextlib
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.scopes import colocate_with, device_v1, init_scope, name_scope_v1
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.variables.arguments import (
    Aggregation,
    CachingDevice,
    CollectionKeys,
    Constraint,
    InitializerLike,
    Synchronization,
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


class RefVariable(SparseUpdates, StoredVariable):
    """A variable that exists only in a graph. Ops read it through its `read` snapshot."""

    def __init__(
        self,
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
        synchronization: Synchronization = None,
        aggregation: Aggregation = None,
        shape: ShapeLike = None,
    ) -> None:
        if variable_def:
            if initial_value is not None:
                raise ValueError("variable_def and initial_value are mutually exclusive.")
            self._variable, self._snapshot = self._from_proto(variable_def, import_scope)
            self._variable.owner = weakref.ref(self)
            return
        self._configure(name, trainable, constraint, synchronization, aggregation)
        self._caching_device = caching_device
        keys = self._collection_keys(collections)
        initial_value = outside_functions(initial_value, name)
        with init_scope():
            if executing_eagerly():
                raise RuntimeError("Reference variables are not supported when eager execution is enabled.")
            with name_scope_v1(name, "Variable", [initial_value]) as scope:
                self._build(scope, initial_value, dtype, shape, validate_shape)
                get_default_graph().add_to_collections(keys, self)

    def _build(
        self,
        scope: str,
        initial_value: InitializerLike,
        dtype: DTypeLike | None,
        shape: ShapeLike,
        validate_shape: bool,
    ) -> None:
        with contextlib.ExitStack() as stack:
            if callable(initial_value):
                stack.enter_context(name_scope_v1("Initializer"))
                stack.enter_context(device_v1(None))
            initial = self._initial_value = self._initial_tensor(initial_value, dtype)
        if validate_shape and shape is None and not is_full(initial.dims):
            raise ValueError(f"initial_value must have a shape specified: {initial}")
        dims = declared_dims(initial, shape, scope[:-1]) if validate_shape or shape is not None else None
        self._variable = raw.VariableV2(shape=dims, dtype=initial.dtype.base_dtype, name=scope)
        self._variable.owner, self._graph_key = weakref.ref(self), self._variable.graph
        colocate_initializer(self._variable)
        with colocate_with(self._variable.op):
            value = guarded(initial, scope[:-1])
            self._initializer_op = raw.Assign(self._variable, value, validate_shape=validate_shape).op
        with colocate_with(self._variable.op) if self._caching_device is None else device_v1(self._caching_device):
            self._snapshot = raw.Identity(self._variable, name="read")

    name, dtype, shape, dims = (field(f"_variable.{name}") for name in ("name", "dtype", "shape", "dims"))
    device, op, graph = field("_variable.device"), field("_variable.op"), field("_variable.graph")
    initial_value = field("_initial_value")

    def _as_graph_element(self) -> Tensor:
        return self._variable

    _ref = _as_graph_element

    def value(self) -> Tensor:
        return self._snapshot

    def read_value(self) -> Tensor:
        return raw.Identity(self._variable, name="read")

    def _dense_var_to_tensor(self, dtype: DType | None = None, name: str | None = None, as_ref: bool = False) -> Tensor:
        if dtype is not None and not dtype.is_compatible_with(self.dtype):
            raise self._conversion_refused(dtype)
        return self._variable if as_ref else self._snapshot

    def set_shape(self, shape: ShapeLike) -> None:
        self._variable.set_shape(shape)
        self._snapshot.set_shape(shape)

    def eval(self, session: Session | None = None) -> np.ndarray | np.generic:
        return self._variable.eval(session=session)

    def _update(
        self, op_name: str, *inputs: TensorLike, use_locking: bool | None, name: str | None, **attrs: object
    ) -> Tensor:
        if use_locking is not None:
            attrs["use_locking"] = use_locking
        return getattr(raw, op_name)(self._variable, *inputs, name=name, **attrs)

    def assign(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Tensor | Operation:
        updated = self._update("Assign", value, use_locking=use_locking, name=name)
        return updated if read_value else updated.op

    def assign_add(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Tensor | Operation:
        updated = self._update("AssignAdd", delta, use_locking=use_locking, name=name)
        return updated if read_value else updated.op

    def assign_sub(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Tensor | Operation:
        updated = self._update("AssignSub", delta, use_locking=use_locking, name=name)
        return updated if read_value else updated.op

    def count_up_to(self, limit: int) -> Tensor:
        return raw.CountUpTo(self._variable, limit=limit)

    def to_proto(self, export_scope: str | None = None) -> Message | None:
        return self._to_proto(export_scope, self._variable, self._snapshot, is_resource=False)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {VARIABLE_VALUE_KEY: self}

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> Tensor:
        return raw.Assign(self._variable, restored_tensors[VARIABLE_VALUE_KEY], validate_shape=is_full(self.dims))

    def __repr__(self) -> str:
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}>"
