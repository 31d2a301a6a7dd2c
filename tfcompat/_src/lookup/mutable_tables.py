"""Tables that a program fills as it runs, and that checkpoints save."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import init_scope, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.lookup.initializers import lifted
from tfcompat._src.lookup.static_tables import LookupInterface, unique_name, with_dims
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike


class _Spec(NamedTuple):
    tensor: Any
    slice_spec: str
    name: str
    dtype: Any
    device: str


class _Saveable:
    """What a Saver asks of the things it saves."""

    def __init__(self, table: _ChangingTable, name: str) -> None:
        self.op, self.name = table, name
        tensors = table._serialize_to_tensors()
        self.specs = [_Spec(tensor, "", name + key, tensor.dtype, tensor.device) for key, tensor in tensors.items()]
        self.device = self.specs[0].device

    def restore(
        self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[ShapeLike] | None
    ) -> Operation | None:
        return self.op._restore_from_tensors(dict(zip(("-keys", "-values"), restored_tensors)))


class _ChangingTable(LookupInterface):
    _LEGACY_SAVEABLE_NAME = "table"
    _key_dims: Any = ()

    def __init__(
        self, key_dtype: DTypeLike, value_dtype: DTypeLike, default_value: TensorLike, name: str | None, anonymous: bool
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        self._default_value = lifted(default_value, self._value_dtype, "default_value")
        self._name, self._is_anonymous = name, anonymous

    def _start(self, checkpoint: bool) -> None:
        with init_scope():
            self._made_eagerly = executing_eagerly()
            self._resource_handle = self._create_resource()
            self._name_after(self._resource_handle)
            if checkpoint and not self._made_eagerly:
                self.saveable = _Saveable(self, self._resource_handle.op.name)
                add_to_collection(GraphKeys.SAVEABLE_OBJECTS, self.saveable)

    def _new_handle(self, kind: str, *inputs: Tensor, **attrs: Any) -> Tensor:
        attrs |= {"key_dtype": self._key_dtype, "value_dtype": self._value_dtype, "name": self._name}
        if executing_eagerly() or (self._is_anonymous and self._made_eagerly):
            return getattr(raw, f"Anonymous{kind}")(*inputs, **attrs)
        shared = unique_name("table") if self._made_eagerly else ""
        return getattr(raw, f"{kind}V2")(*inputs, shared_name=shared, use_node_name_sharing=not shared, **attrs)

    def _find(self, keys: TensorLike, default: TensorLike, name: str | None) -> Tensor:
        with op_scope(name, f"{self.name}_lookup_table_find"):
            keys, value_dims = convert(keys, self._key_dtype, "keys"), self._default_value.dims
            values = raw.LookupTableFindV2(self.resource_handle, keys, convert(default, self._value_dtype))
        if keys.dims is None or value_dims is None or self._key_dims is None:
            return values
        return with_dims(values, keys.dims[: len(keys.dims) - len(self._key_dims)] + value_dims)

    def insert(self, keys: TensorLike, values: TensorLike, name: str | None = None) -> Operation | None:
        """Sets the value of each key, replacing any that it has."""
        with op_scope(name, f"{self.name}_lookup_table_insert"):
            keys, values = convert(keys, self._key_dtype, "keys"), convert(values, self._value_dtype, "values")
            return raw.LookupTableInsertV2(self.resource_handle, keys, values)

    def remove(self, keys: TensorLike, name: str | None = None) -> Operation | None:
        """Deletes the keys. Those that the table lacks are passed over."""

        def remove_dense(dense: Tensor) -> Operation | None:
            with op_scope(name, f"{self.name}_lookup_table_remove"):
                return raw.LookupTableRemoveV2(self.resource_handle, dense)

        return self._map_keys(keys, remove_dense)

    def export(self, name: str | None = None) -> tuple[Tensor, ...]:
        """The keys and the values, in no particular order. A `DenseHashTable` gives its unused buckets too."""
        with op_scope(name, f"{self.name}_lookup_table_export_values"):
            return tuple(raw.LookupTableExportV2(self.resource_handle, self._key_dtype, self._value_dtype))

    def _serialize_to_tensors(self) -> dict[str, Tensor]:
        return dict(zip(("-keys", "-values"), self.export()))

    def _restore_from_tensors(self, restored_tensors: dict[str, Tensor]) -> Operation | None:
        with op_scope(f"{self.name}_table_restore"):
            return raw.LookupTableImportV2(self.resource_handle, restored_tensors["-keys"], restored_tensors["-values"])


class MutableHashTable(_ChangingTable):
    """A table that a program changes as it runs. Its values are scalars or vectors, shaped like the default.

    It needs no initializer. Checkpoints hold its entries; `checkpoint=False` keeps it from a `Saver`'s default list.
    """

    def __init__(
        self,
        key_dtype: DTypeLike,
        value_dtype: DTypeLike,
        default_value: TensorLike,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(key_dtype, value_dtype, default_value, name, experimental_is_anonymous)
        self._start(checkpoint)

    def _create_resource(self) -> Tensor:
        if self._default_value.dims == ():
            return self._new_handle("MutableHashTable")
        return self._new_handle("MutableHashTableOfTensors", value_shape=self._default_value.dims)

    def lookup(  # type: ignore[override]
        self, keys: TensorLike, dynamic_default_values: TensorLike | None = None, name: str | None = None
    ) -> Tensor:
        """`dynamic_default_values` is one default for this call, or one for each key."""
        return self._find(keys, self._default_value if dynamic_default_values is None else dynamic_default_values, name)


class DenseHashTable(_ChangingTable):
    """A table that a program changes as it runs, whose keys may be vectors too.

    `empty_key` and `deleted_key` mark free and deleted buckets, so they must differ and cannot be used as keys.
    """

    def __init__(
        self,
        key_dtype: DTypeLike,
        value_dtype: DTypeLike,
        default_value: TensorLike,
        empty_key: TensorLike,
        deleted_key: TensorLike,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(key_dtype, value_dtype, default_value, name, experimental_is_anonymous)
        self._reserved = (
            lifted(empty_key, self._key_dtype, "empty_key"),
            lifted(deleted_key, self._key_dtype, "deleted_key"),
        )
        self._key_dims, self._initial_num_buckets = self._reserved[0].dims, initial_num_buckets
        self._start(checkpoint)

    def _create_resource(self) -> Tensor:
        sizes = {"value_shape": self._default_value.dims, "initial_num_buckets": self._initial_num_buckets}
        return self._new_handle("MutableDenseHashTable", *self._reserved, **sizes)

    def lookup(self, keys: TensorLike, name: str | None = None) -> Tensor:  # type: ignore[override]
        """The value for each key, or the default."""
        return self._find(keys, self._default_value, name)

    insert_or_assign = _ChangingTable.insert
    erase = _ChangingTable.remove
