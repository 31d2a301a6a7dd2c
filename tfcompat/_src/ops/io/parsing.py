"""Parsing Example and SequenceExample records, CSV rows and serialized tensors."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.io.parsing_features import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
    assemble_ragged,
    assemble_sparse,
)
from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import TensorShape

Feature: TypeAlias = VarLenFeature | SparseFeature | FixedLenFeature | FixedLenSequenceFeature | RaggedFeature
Types = TypeVar("Types")

_ANY_FEATURE = (VarLenFeature, SparseFeature, FixedLenFeature, FixedLenSequenceFeature, RaggedFeature)
_CONTEXT_FEATURE = (VarLenFeature, FixedLenFeature, RaggedFeature)
_LIST_FEATURE = (VarLenFeature, FixedLenSequenceFeature, RaggedFeature)


def _strings(texts: TensorLike | None) -> Tensor:
    return convert([] if texts is None else texts, dtypes.string)


class _Request:
    """The stored features that a dictionary of descriptions needs, by kind, and how to make its values of them."""

    def __init__(self, features: Any, allowed: tuple[type, ...]) -> None:
        self.features = dict(sorted((features or {}).items()))
        self.sparse: dict[str, DType] = {}
        self.dense: dict[str, DType] = {}
        self.ragged: dict[str, tuple[DType, DType]] = {}
        self.shapes: list[Any] = []
        for key, feature in self.features.items():
            if not isinstance(feature, _ANY_FEATURE):
                raise ValueError(f"Invalid feature {key}:{feature}.")
            if not isinstance(feature, allowed):
                raise ValueError(f"Unsupported {type(feature).__name__} {feature} for key '{key}'.")
            if not feature.dtype:
                raise ValueError(f"Missing type for feature {key}. Received feature={feature}.")
            self._add(key, feature, dtypes.as_dtype(feature.dtype))
        for first, second in itertools.combinations((set(self.dense), set(self.sparse), set(self.ragged)), 2):
            if shared := first & second:
                raise ValueError(f"Dense, sparse and ragged keys must not intersect; intersection: {shared}")

    def _add(self, key: str, feature: Feature, dtype: DType) -> None:
        if dtype not in (dtypes.float32, dtypes.int64, dtypes.string):
            raise TypeError(
                f"Feature {key} has DataType {dtype.name} not in list of allowed values: float32, int64, string"
            )
        if isinstance(feature, VarLenFeature):
            _need(self.sparse, key, dtype)
        elif isinstance(feature, SparseFeature):
            if not (feature.index_key and feature.value_key):
                raise ValueError(f"Missing index_key or value_key for SparseFeature {feature}.")
            for index_key in [feature.index_key] if isinstance(feature.index_key, str) else sorted(feature.index_key):
                _need(self.sparse, index_key, dtypes.int64)
            _need(self.sparse, feature.value_key, dtype)
        elif isinstance(feature, RaggedFeature):
            for name, stored in _ragged_parts(key, feature).items():
                _need(self.ragged, name, (stored, feature.row_splits_dtype))
        else:
            if feature.shape is None:
                raise ValueError(f"Missing shape for feature {key}. Received feature={feature}.")
            dims = TensorShape(feature.shape).static
            if dims and dims[0] is None and isinstance(feature, FixedLenFeature):
                raise ValueError(
                    f"First dimension of shape for feature {key} unknown. Consider using FixedLenSequenceFeature."
                )
            if not is_full(dims):
                raise ValueError(
                    f"All dimensions of shape for feature {key} need to be known but received {feature.shape}."
                )
            self.dense[key] = dtype
            self.shapes.append(dims)

    def dense_inputs(self) -> tuple[list[Dims], list[Tensor]]:
        """The shapes and defaults of the dense features, when they are not feature lists."""
        shapes, defaults = [], []
        for (key, dtype), dims in zip(self.dense.items(), self.shapes):
            feature = self.features[key]
            default, is_padded = feature.default_value, isinstance(feature, FixedLenSequenceFeature)
            if is_padded and not feature.allow_missing:
                raise ValueError("Unsupported: FixedLenSequenceFeature requires allow_missing to be True.")
            if default is None:
                zero = b"" if dtype is dtypes.string else 0
                defaults.append(convert(np.array(zero if is_padded else [], dtype.numpy), dtype))
            else:
                defaults.append(raw.Reshape(convert(default, dtype), np.array(() if is_padded else dims, np.int32)))
            shapes.append((None, *dims) if is_padded else dims)
        return shapes, defaults

    def keys(self) -> list[Tensor]:
        return [_strings(list(keys)) for keys in (self.sparse, self.dense, self.ragged)]

    def types(self, prefix: str = "") -> dict[str, Any]:
        return {
            f"{prefix}sparse_types": list(self.sparse.values()),
            f"{prefix}ragged_value_types": [types[0] for types in self.ragged.values()],
            f"{prefix}ragged_split_types": [types[1] for types in self.ragged.values()],
        }

    def results(
        self,
        sparse: Sequence[Sequence[Tensor]],
        dense: Sequence[Tensor],
        ragged: Sequence[Tensor] = (),
        *splits: Sequence[Tensor],
    ) -> dict[str, Any]:
        """`splits` has a list for each ragged dimension, outermost first."""
        parts: dict[str, Any] = dict(zip(self.sparse, map(SparseTensor, *sparse))) | dict(zip(self.dense, dense))
        for key, values, *levels in zip(self.ragged, ragged, *splits):
            parts[key] = RaggedTensor.from_nested_row_splits(values, levels, validate=False) if levels else values
        results = {key: part for key, part in parts.items() if key in self.features}
        for key, feature in self.features.items():
            if isinstance(feature, SparseFeature):
                results[key] = assemble_sparse(feature, parts)
            elif isinstance(feature, RaggedFeature):
                results[key] = assemble_ragged(
                    key, feature, {name: parts[name] for name in _ragged_parts(key, feature)}
                )
        return results


def _need(table: dict[str, Types], key: str, types: Types) -> None:
    if table.setdefault(key, types) != types:
        raise ValueError(f"Conflicting type {table[key]} vs {types} for feature {key}.")


def _ragged_parts(key: str, feature: RaggedFeature) -> dict[str, DType]:
    cuts = {partition.key: dtypes.int64 for partition in feature.partitions if hasattr(partition, "key")}
    return {feature.value_key or key: feature.dtype} | cuts


def _scalar(serialized: TensorLike) -> Tensor:
    serialized = convert(serialized, name="serialized")
    if serialized.dims:
        raise ValueError("Input serialized must be a scalar")
    return raw.Reshape(serialized, np.zeros(0, np.int32)) if serialized.dims is None else serialized


def _is_batch(serialized: Tensor, *requests: _Request) -> bool:
    if serialized.dims is None and any(request.ragged for request in requests):
        raise ValueError("serialized must have statically-known rank to parse ragged features.")
    return bool(serialized.dims)


def parse_example(
    serialized: TensorLike,
    features: Mapping[str, Feature],
    example_names: TensorLike | None = None,
    name: str | None = None,
) -> dict[str, Any]:
    """A dictionary of values with the keys of `features`, from one serialized Example or a vector of them.

    `features` maps names to a `FixedLenFeature`, `VarLenFeature` or the like, of float32, int64 or string. A required
    feature that is missing, or one of the wrong type or size, raises InvalidArgumentError.
    """
    if not features:
        raise ValueError(f"Missing: features was {features}")
    request = _Request(features, _ANY_FEATURE)
    with op_scope(name, "ParseExample", [serialized, example_names]):
        serialized = convert(serialized, dtypes.string, "serialized")
        shapes, defaults = request.dense_inputs()
        parsed: Sequence[Any]
        attrs: dict[str, Any] = {"num_sparse": len(request.sparse), "dense_shapes": shapes, "name": name}
        if serialized.dims == () and not request.ragged and example_names is None:
            keys: dict[str, Any] = {"sparse_keys": list(request.sparse), "dense_keys": list(request.dense)}
            types = list(request.sparse.values())
            parsed = raw.ParseSingleExample(serialized, defaults, sparse_types=types, **keys, **attrs)
            return request.results(parsed[:3], parsed[3])
        if serialized.dims and not request.ragged:  # TensorFlow 1.15 has this op, and not the next
            del attrs["num_sparse"]
            listed = [[_strings(key) for key in kind] for kind in (request.sparse, request.dense)]
            types = list(request.sparse.values())
            parsed = raw.ParseExample(serialized, _strings(example_names), *listed, defaults, types, **attrs)
            return request.results(parsed[:3], parsed[3])
        splits_kept = _is_batch(serialized, request)
        names, sparse, dense, ragged = _strings(example_names), *request.keys()
        parsed = raw.ParseExampleV2(serialized, names, sparse, dense, ragged, defaults, **request.types(), **attrs)
        return request.results(parsed[:3], *parsed[3 : 5 + splits_kept])


def parse_example_v1(
    serialized: TensorLike,
    features: Mapping[str, Feature],
    name: str | None = None,
    example_names: TensorLike | None = None,
) -> dict[str, Any]:
    """A dictionary of values with the keys of `features`, from a vector of serialized Examples.

    `features` maps names to a `FixedLenFeature`, `VarLenFeature` or the like, of float32, int64 or string. A required
    feature that is missing, or one of the wrong type or size, raises InvalidArgumentError.
    """
    return parse_example(serialized, features, example_names, name)


def parse_single_example(
    serialized: TensorLike,
    features: Mapping[str, Feature],
    example_names: TensorLike | None = None,
    name: str | None = None,
) -> dict[str, Any]:
    """`parse_example` for one record, a scalar string. The values have no batch axis.

    >>> record = tf.train.Example()
    >>> record.features.feature["label"].int64_list.value.append(7)
    >>> features = {"label": tf.io.FixedLenFeature([], tf.int64)}
    >>> int(tf.io.parse_single_example(record.SerializeToString(), features)["label"])
    7
    """
    with op_scope(name, "ParseSingleExample", [serialized, example_names]):
        return parse_example(_scalar(serialized), features, example_names, name)


def parse_single_example_v1(
    serialized: TensorLike,
    features: Mapping[str, Feature],
    name: str | None = None,
    example_names: TensorLike | None = None,
) -> dict[str, Any]:
    """`parse_example` for one record, a scalar string. The values have no batch axis."""
    return parse_single_example(serialized, features, example_names, name)


def parse_sequence_example(
    serialized: TensorLike,
    context_features: Mapping[str, Feature] | None = None,
    sequence_features: Mapping[str, Feature] | None = None,
    example_names: TensorLike | None = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The context features, the feature lists, and the lengths of the dense feature lists."""
    if not (context_features or sequence_features):
        raise ValueError("Both context_features and sequence_features are None, but at least one should have values.")
    context, lists = _Request(context_features, _CONTEXT_FEATURE), _Request(sequence_features, _LIST_FEATURE)
    for key in lists.dense:
        if lists.features[key].default_value is not None:
            raise ValueError(f"Value feature_list_dense_defaults[{key}] must be None")
    with op_scope(name, "ParseSequenceExample", [serialized, example_names]):
        serialized = convert(serialized, dtypes.string, "serialized")
        is_batch = _is_batch(serialized, context, lists)
        shapes, defaults = context.dense_inputs()
        optional = np.array([lists.features[key].allow_missing for key in lists.dense], bool)
        inputs: list[Any] = [serialized, _strings(example_names), *context.keys(), *lists.keys(), optional, defaults]
        parsed: Sequence[Any] = raw.ParseSequenceExampleV2(  # type: ignore[misc]
            *inputs,
            Ncontext_sparse=len(context.sparse),
            Nfeature_list_sparse=len(lists.sparse),
            Nfeature_list_dense=len(lists.dense),
            context_dense_shapes=shapes,
            feature_list_dense_types=list(lists.dense.values()),
            feature_list_dense_shapes=lists.shapes,
            name=name,
            **context.types("context_"),
            **lists.types("feature_list_"),
        )
        return (
            context.results(parsed[:3], *parsed[3 : 5 + is_batch]),
            lists.results(parsed[6:9], parsed[9], parsed[11], *parsed[13 - is_batch :]),
            dict(zip(lists.dense, parsed[10])),
        )


def parse_single_sequence_example(
    serialized: TensorLike,
    context_features: Mapping[str, Feature] | None = None,
    sequence_features: Mapping[str, Feature] | None = None,
    example_name: TensorLike | None = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The context features and the feature lists of one SequenceExample, as two dictionaries.

    A feature list has its steps in the first axis. A missing `FixedLenSequenceFeature` is an error unless it has
    `allow_missing`.
    """
    ops = 3 + 2 * len(context_features or ()) + len(sequence_features or ())
    with op_scope(name, "ParseSingleSequenceExample", [serialized, example_name]), op_count.counted_as(ops):
        return parse_sequence_example(_scalar(serialized), context_features, sequence_features, example_name, name)[:2]


def decode_csv(
    records: TensorLike,
    record_defaults: Sequence[TensorLike] | np.ndarray,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """One tensor for each column. A default gives its column's dtype; an empty one makes the column required.

    Each has the shape of `records`. A field that is empty or equals `na_value` gets the default. `select_cols` must
    rise.

    >>> [column.numpy().tolist() for column in tf.io.decode_csv(["1,a", ",b"], [[0], [""]])]
    [[1, 0], [b'a', b'b']]
    """
    if not isinstance(record_defaults, (list, tuple, np.ndarray)):
        raise TypeError(f"Expected list for 'record_defaults' argument to 'decode_csv' Op, not {record_defaults!r}.")
    if select_cols is not None:
        if any(first >= second for first, second in itertools.pairwise(select_cols)):
            raise ValueError("select_cols is not strictly increasing.")
        if len(select_cols) and select_cols[0] < 0:
            raise ValueError("select_cols contains negative values.")
        if len(select_cols) != len(record_defaults):
            raise ValueError("Length of select_cols and record_defaults do not match.")
    options = {"field_delim": field_delim, "use_quote_delim": use_quote_delim, "na_value": na_value}
    return list(raw.DecodeCSV(records, list(record_defaults), select_cols=select_cols, name=name, **options))


def decode_csv_v1(
    records: TensorLike,
    record_defaults: Sequence[TensorLike] | np.ndarray,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """One tensor for each column. A default gives its column's dtype; an empty one makes the column required.

    Each has the shape of `records`. A field that is empty or equals `na_value` gets the default. `select_cols` must
    rise.
    """
    return decode_csv(records, record_defaults, field_delim, use_quote_delim, na_value, select_cols, name)


def decode_json_example(json_examples: TensorLike, name: str | None = None) -> Tensor:
    """Turns each Example in protobuf's JSON form into the binary form that `parse_example` reads."""
    return raw.DecodeJSONExample(json_examples, name=name)


def serialize_tensor(tensor: TensorLike, name: str | None = None) -> Tensor:
    """A tensor's dtype, shape and values as one scalar string: a TensorProto, which `parse_tensor` reads."""
    return raw.SerializeTensor(tensor, name=name)


def parse_tensor(serialized: TensorLike, out_type: DTypeLike, name: str | None = None) -> Tensor:
    """The tensor that `serialize_tensor` wrote. A dtype other than `out_type` raises InvalidArgumentError."""
    return raw.ParseTensor(serialized, out_type=out_type, name=name)


def decode_compressed(bytes: TensorLike, compression_type: str = "", name: str | None = None) -> Tensor:
    """Each string inflated. `compression_type` is "ZLIB", "GZIP", or "" to leave them as they are."""
    return raw.DecodeCompressed(bytes, compression_type=compression_type, name=name)
