"""Tables that are filled once, with or without hash buckets for the keys they lack."""

from __future__ import annotations

import collections
import contextlib
import os
import uuid
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import init_scope, op_scope
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.lookup import initializers
from tfcompat._src.lookup.initializers import TableInitializerBase, TextFileIndex, is_in_function, lifted
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.util.text import as_text
from tfcompat._src.variables.trackable import Trackable
from tfcompat._src.variables.tracked_resources import TrackableResource

Keys: TypeAlias = TensorLike | SparseTensor | RaggedTensor


class LookupInterface(TrackableResource):
    """What all lookup tables share: two dtypes, `lookup`, which `table[keys]` calls, and `size`."""

    _table_name = "table"

    def __init__(self, key_dtype: DTypeLike, value_dtype: DTypeLike) -> None:
        self._key_dtype, self._value_dtype = dtypes.as_dtype(key_dtype), dtypes.as_dtype(value_dtype)
        super().__init__()

    key_dtype = property(lambda self: self._key_dtype)
    value_dtype = property(lambda self: self._value_dtype)
    name = property(lambda self: self._table_name)

    def lookup(self, keys: Keys, name: str | None = None) -> Any:
        """The value for each key. Every kind of table defines it."""
        raise NotImplementedError

    def __getitem__(self, keys: Keys) -> Any:
        return self.lookup(keys)

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries, as an int64 scalar."""
        with op_scope(name, f"{self.name}_Size"):
            return raw.LookupTableSizeV2(self.resource_handle)

    def _name_after(self, handle: Tensor) -> None:
        name = getattr(self, "_name", None) or "table"
        self._table_name = (name if executing_eagerly() else handle.op.name).rstrip("/").rpartition("/")[2]

    def _map_keys(self, keys: Keys, find: Callable[[Tensor], object]) -> Any:
        """Applies `find` to dense keys, or to the values of sparse or ragged ones."""
        if isinstance(keys, RaggedTensor):
            return keys.with_flat_values(self._map_keys(keys.flat_values, find))
        if isinstance(keys, SparseTensor):
            return SparseTensor(keys.indices, self._map_keys(keys.values, find), keys.dense_shape)
        keys = convert(keys, None, "keys", self._key_dtype)
        if keys.dtype.base_dtype is not self._key_dtype:
            raise TypeError(f"Dtype of argument `keys` must be {self._key_dtype}, received: {keys.dtype}")
        return find(keys)


def unique_name(prefix: str) -> str:
    """A shared name that nothing shares. An eager table has none, so it is freed with its Python object."""
    return "" if executing_eagerly() else f"{prefix}_{uuid.uuid4()}"


def with_dims(tensor: Tensor, dims: ShapeLike) -> Tensor:
    if not executing_eagerly():
        tensor.set_shape(dims)
    return tensor


class InitializableLookupTableBase(LookupInterface):
    """A table that an initializer fills once, with a scalar default for the keys that it lacks."""

    def __init__(self, default_value: TensorLike, initializer: TableInitializerBase) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype)
        self._default_value = lifted(default_value, self._value_dtype, "default_value")
        self._default_value.shape.assert_is_compatible_with(())
        self._initializer = initializer
        if isinstance(initializer, Trackable):
            self._track_trackable(initializer, "_initializer")
        with init_scope():
            self._made_eagerly = executing_eagerly()
            self._resource_handle = self._create_resource()
            self._name_after(self._resource_handle)
        in_place = any(map(is_in_function, getattr(initializer, "_sources", ())))
        with contextlib.nullcontext() if in_place else init_scope():
            self._init_op = self._initialize()

    default_value = property(lambda self: self._default_value)

    def _initialize(self) -> Operation | None:
        return self._initializer.initialize(self)

    def lookup(self, keys: Keys, name: str | None = None) -> Any:
        """The value for each key, or the default. Sparse and ragged keys give values laid out alike."""

        def find(dense: Tensor) -> Tensor:
            with op_scope(name, f"{self.name}_Lookup"):
                return with_dims(raw.LookupTableFindV2(self.resource_handle, dense, self._default_value), dense.dims)

        return self._map_keys(keys, find)


class StaticHashTable(InitializableLookupTableBase):
    """A table that `initializer` fills once, and that gives `default_value` for any other key.

    Eagerly it is filled at once; in a Session, run `tables_initializer()` first. Keys must have exactly the table's
    dtype. Lookups run on the host.

    >>> table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), default_value=-1)
    >>> table.lookup(tf.constant(["b", "z"])).numpy().tolist()
    [2, -1]
    """

    def __init__(
        self,
        initializer: TableInitializerBase,
        default_value: TensorLike,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        self._name, self._is_anonymous = name or "hash_table", experimental_is_anonymous
        super().__init__(default_value, initializer)

    def _create_resource(self) -> Tensor:
        attrs: dict[str, Any] = {"key_dtype": self._key_dtype, "value_dtype": self._value_dtype, "name": self._name}
        if self._is_anonymous and self._made_eagerly:
            return raw.AnonymousHashTable(**attrs)
        shared = "" if self._made_eagerly else getattr(self._initializer, "_shared_name", "")
        return raw.HashTableV2(shared_name=shared or unique_name("hash_table"), **attrs)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All the keys and all the values, as two vectors."""
        with op_scope(name, f"{self.name}_Export"):
            keys, values = raw.LookupTableExportV2(self.resource_handle, self._key_dtype, self._value_dtype)
        return with_dims(keys, [None]), with_dims(values, [None])


class StaticHashTableV1(StaticHashTable):
    """A table that is filled once, and gives `default_value` for any other key.

    In a Session, run its `initializer` op or `tables_initializer()` before a lookup.
    """

    initializer = property(lambda self: self._init_op)


class HashTable(StaticHashTableV1):
    """TensorFlow 1's `StaticHashTable` under its earlier name, where the `initializer` op is also called `init`."""

    init = property(lambda self: self._init_op)


class HasherSpec(collections.namedtuple("HasherSpec", "hasher key")):
    """Which hash picks a bucket: "fasthash", "stronghash" with a key, or "legacy"."""


FastHashSpec = HasherSpec("fasthash", None)


class StrongHashSpec(HasherSpec):
    """Picks buckets with a keyed hash. `key` is two unsigned integers."""

    def __new__(cls, key: Sequence[int]) -> Self:
        if len(key) != 2:
            raise ValueError(f"`key` must have size 2, received {len(key)}")
        if not all(hasattr(part, "__index__") for part in key):
            raise TypeError(f"Invalid key {key}. Must be unsigned integer values.")
        return super().__new__(cls, "stronghash", key)


def _bucket_of(spec: HasherSpec, strings: Tensor, count: int) -> Tensor:
    if spec.hasher == "stronghash":
        return raw.StringToHashBucketStrong(strings, num_buckets=count, key=spec.key, name="hash_bucket")
    if spec.hasher not in ("fasthash", "legacy"):
        raise ValueError(f"Found unknown hasher {spec.hasher} in `hasher_spec`")
    hash_op = raw.StringToHashBucket if spec.hasher == "legacy" else raw.StringToHashBucketFast
    return hash_op(strings, num_buckets=count, name="hash_bucket")


class _BucketedTable(LookupInterface):
    """Ids from an inner table. A key that it lacks is hashed to one of the ids after the table's own."""

    def __init__(
        self,
        table: InitializableLookupTableBase | None,
        num_oov_buckets: int,
        hasher_spec: HasherSpec,
        name: str | None,
        key_dtype: DTypeLike,
    ) -> None:
        super().__init__(key_dtype, dtypes.int64)
        if not (self._key_dtype.is_integer or self._key_dtype is dtypes.string):
            raise TypeError(f"Invalid `key_dtype`, expected integer or string, got {key_dtype}.")
        if table is not None:
            if table.key_dtype not in (dtypes.int64, dtypes.string):
                raise TypeError(f"Invalid `key_dtype`, expected int64 or string, received {table.key_dtype}.")
            if table.key_dtype.is_integer != self._key_dtype.is_integer:
                raise TypeError(f"Invalid `key dtype`: the table has {table.key_dtype}, not {key_dtype}.")
            if table.value_dtype is not dtypes.int64:
                raise TypeError(f"Invalid `value_dtype`: expected int64 but got {table.value_dtype}.")
        elif num_oov_buckets <= 0:
            raise ValueError("`oov_buckets` must be > 0 if no `table` is supplied.")
        if not isinstance(hasher_spec, HasherSpec):
            raise TypeError(f"`hasher_spec` must be of type HasherSpec, got {type(hasher_spec)}.")
        self._table: Any = table if table is None else self._track_trackable(table, "_table")
        self._num_oov_buckets, self._hasher_spec = num_oov_buckets, hasher_spec
        self._table_name = (name or ("hash_bucket" if table is None else table.name)).rstrip("/").rpartition("/")[2]

    @property
    def resource_handle(self) -> Tensor | None:  # type: ignore[override]
        return None if self._table is None else self._table.resource_handle

    def _create_resource(self) -> Tensor | None:  # type: ignore[override]
        return None if self._table is None else self._table._create_resource()

    def _initialize(self) -> Operation | None:
        return group.no_op() if self._table is None else self._table._initialize()

    def _initializer_op(self) -> Operation | None:
        return group.no_op() if self._table is None else self._table._init_op

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries and buckets together, as an int64 scalar."""
        with op_scope(name, f"{self.name}_Size"):
            return (convert(0, dtypes.int64) if self._table is None else self._table.size()) + self._num_oov_buckets

    def _ids(self, keys: Tensor) -> Tensor:
        keys = casting.cast(keys, dtypes.int64) if self._key_dtype.is_integer else keys
        if not self._num_oov_buckets:
            return self._table.lookup(keys)
        strings = keys if self._key_dtype is dtypes.string else raw.AsString(keys)
        buckets = _bucket_of(self._hasher_spec, strings, self._num_oov_buckets)
        if self._table is None:
            return buckets
        ids = self._table.lookup(keys)
        return raw.SelectV2(raw.NotEqual(ids, self._table.default_value), ids, buckets + self._table.size())

    def lookup(self, keys: Keys, name: str | None = None) -> Any:
        """The int64 id of each key. Sparse and ragged keys give ids laid out alike."""
        with op_scope(name, f"{self.name}_Lookup"):
            return self._map_keys(keys, self._ids)


class IdTableWithHashBuckets(_BucketedTable):
    """Ids from `table`, with the keys that it lacks hashed to `num_oov_buckets` ids after its own.

    A key counts as lacking if `table` gives its default for it. With a `table` of None, every key is hashed.
    """

    def __init__(
        self,
        table: InitializableLookupTableBase | None,
        num_oov_buckets: int,
        hasher_spec: HasherSpec = FastHashSpec,
        name: str | None = None,
        key_dtype: DTypeLike | None = None,
    ) -> None:
        key_dtype = key_dtype or (dtypes.string if table is None else table.key_dtype)
        super().__init__(table, num_oov_buckets, hasher_spec, name, key_dtype)

    initializer = init = property(_BucketedTable._initializer_op)


class StaticVocabularyTable(_BucketedTable):
    """int64 ids from `initializer`, with any other key hashed to `num_oov_buckets` further ids.

    Those start at the number of entries, so the vocabulary's own ids should count from 0. There must be at least one
    bucket. With an `initializer` of None, every key is hashed.
    """

    def __init__(
        self,
        initializer: TableInitializerBase,
        num_oov_buckets: int,
        lookup_key_dtype: DTypeLike | None = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError("`num_oov_buckets` must be > 0; use tf.lookup.StaticHashTable for none.")
        table = None if initializer is None else HashTable(initializer, -1, None, experimental_is_anonymous)
        key_dtype = lookup_key_dtype or (dtypes.string if table is None else table.key_dtype)
        super().__init__(table, num_oov_buckets, FastHashSpec, name, key_dtype)


class StaticVocabularyTableV1(StaticVocabularyTable):
    """int64 ids from a vocabulary, with any other key hashed to `num_oov_buckets` further ids.

    In a Session, run its `initializer` op or `tables_initializer()` before a lookup.
    """

    initializer = property(_BucketedTable._initializer_op)


def check_index_arguments(num_oov_buckets: int, key_dtype: DType) -> DType:
    """Returns the dtype of the inner table's keys."""
    if num_oov_buckets < 0:
        raise ValueError(f"`num_oov_buckets` must be greater or equal than 0, got {num_oov_buckets}.")
    if not (key_dtype.is_integer or key_dtype.base_dtype is dtypes.string):
        raise TypeError("Dtype for `keys` should be either integer or string.")
    return dtypes.int64 if key_dtype.is_integer else dtypes.string


def _check_file(vocabulary_file: str | os.PathLike[str] | Tensor | None, vocab_size: int | None) -> None:
    if vocabulary_file is None or (isinstance(vocabulary_file, str) and not vocabulary_file):
        raise ValueError("`vocabulary_file` must be specified and must not be empty.")
    if vocab_size is not None and vocab_size < 1:
        if isinstance(vocabulary_file, Tensor):
            known = known_value(vocabulary_file)
            vocabulary_file = "?" if known is None else as_text(known.item())
        raise ValueError(
            f"`vocab_size` must be greater than 0, got {vocab_size} for vocabulary_file: {vocabulary_file}."
        )


def id_table(
    initializer: TableInitializerBase,
    default_value: TensorLike,
    buckets: int,
    hasher_spec: HasherSpec,
    key_dtype: DType,
) -> HashTable | IdTableWithHashBuckets:
    with op_scope(None, "hash_table"):
        table = HashTable(initializer, default_value)
    return IdTableWithHashBuckets(table, buckets, hasher_spec, key_dtype=key_dtype) if buckets else table


def index_table_from_file(
    vocabulary_file: str | os.PathLike[str] | Tensor | None = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: TensorLike = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    key_dtype: DType = dtypes.string,
    name: str | None = None,
    key_column_index: int = TextFileIndex.WHOLE_LINE,
    value_column_index: int = TextFileIndex.LINE_NUMBER,
    delimiter: str = "\t",
) -> HashTable | IdTableWithHashBuckets:
    """A table from each line of a file to its number."""
    _check_file(vocabulary_file, vocab_size)
    stored = check_index_arguments(num_oov_buckets, key_dtype)
    with op_scope(name, "string_to_index"):
        source = initializers.TextFileIdTableInitializer(
            vocabulary_file, key_column_index, value_column_index, vocab_size, delimiter, "table_init", stored
        )
        return id_table(source, default_value, num_oov_buckets, hasher_spec, key_dtype)


def _vocabulary(vocabulary_list: TensorLike | None, dtype: DType | None) -> tuple[Tensor, Tensor]:
    if vocabulary_list is None:
        raise ValueError("`vocabulary_list` must be specified.")
    words = convert(vocabulary_list, dtype)
    return words, casting.cast(raw.Range(0, raw.Size(words), 1), dtypes.int64)


def index_table_from_tensor(
    vocabulary_list: TensorLike,
    num_oov_buckets: int = 0,
    default_value: TensorLike = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    dtype: DType = dtypes.string,
    name: str | None = None,
) -> HashTable | IdTableWithHashBuckets:
    """A table from each element of a vector to its position."""
    stored = check_index_arguments(num_oov_buckets, dtype)
    with op_scope(name, "string_to_index"):
        keys, ids = _vocabulary(vocabulary_list, None)
        if keys.dtype.is_integer != dtype.is_integer or not (dtype.is_integer or keys.dtype.base_dtype is stored):
            raise ValueError(f"Invalid `dtype`: Expected {dtype}, got {keys.dtype}.")
        keys = casting.cast(keys, stored) if dtype.is_integer else keys
        source = initializers.KeyValueTensorInitializer(keys, ids, name="table_init")
        return id_table(source, default_value, num_oov_buckets, hasher_spec, dtype)


def index_to_string_table_from_file(
    vocabulary_file: str | os.PathLike[str] | Tensor | None,
    vocab_size: int | None = None,
    default_value: TensorLike = "UNK",
    name: str | None = None,
    key_column_index: int = TextFileIndex.LINE_NUMBER,
    value_column_index: int = TextFileIndex.WHOLE_LINE,
    delimiter: str = "\t",
) -> HashTable:
    """A table from each line's number to its text."""
    _check_file(vocabulary_file, vocab_size)
    with op_scope(name, "index_to_string"):
        source = initializers.TextFileStringTableInitializer(
            vocabulary_file, key_column_index, value_column_index, vocab_size, delimiter, "table_init"
        )
        return HashTable(source, default_value)


def index_to_string_table_from_tensor(
    vocabulary_list: TensorLike, default_value: TensorLike = "UNK", name: str | None = None
) -> HashTable:
    """A table from each position in a vector to its string."""
    with op_scope(name, "index_to_string"):
        words, ids = _vocabulary(vocabulary_list, dtypes.string)
        return HashTable(initializers.KeyValueTensorInitializer(ids, words, name="table_init"), default_value)
