"""The ops that parse Example and SequenceExample records. The older forms differ only in where the keys are given."""

from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import same_shape, with_rank, with_rank_at_most
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.io.kernels.features import Records
from tfcompat._src.protos import messages
from tfcompat._src.types.arrays import Array, Dims, Sizes
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

Columns = tuple[Sequence[Array], ...]


def _texts(keys: Array | Sequence[Array]) -> list[str]:
    """From a string tensor, or a list of scalar ones."""
    return [key.decode() for key in (keys.ravel().tolist() if type(keys) is np.ndarray else (k.item() for k in keys))]


def _by_feature(settings: Sequence[Sequence[object]]) -> list[tuple[Any, ...]]:
    if len(counts := set(map(len, settings))) > 1:
        raise invalid(f"Expected as many keys as types, shapes and defaults, but got counts of {sorted(counts)}.")
    return list(zip(*settings))


def _columns(width: int, read: Callable[..., Any], *settings: Sequence[Any]) -> Columns:
    """Calls `read` for each feature, and regroups its `width` results by output."""
    return tuple(zip(*(read(*each) for each in _by_feature(settings)))) or ((),) * width


def _plain(records: Records, sparse: Sequence[str], sparse_types: Sequence[DType], *dense: Sequence[Any]) -> Columns:
    """`dense` is the keys, dtypes, shapes and defaults."""
    records.expect([*sparse, *dense[0]], [*sparse_types, *dense[1]])
    values = [records.dense(*each) for each in _by_feature(dense)]
    return *_columns(3, records.sparse, sparse, sparse_types), values


def _sparse_shapes(batch: Dims, count: int, inner_rank: int) -> list[Dims]:
    rank = None if batch is None else len(batch) + inner_rank
    return [(None, rank)] * count + [(None,)] * count + [(rank,)] * count


def _batched(batch: Dims, shapes: Sequence[Sizes], *steps: None) -> list[Dims]:
    for dims in shapes:
        if dims is None or None in dims[0 if steps else 1 :]:
            raise ValueError(f"The shape of a dense feature is not known well enough: {dims}")
    return [None if batch is None else (*batch, *steps, *dims) for dims in shapes]


def _splits_dims(batch: Dims) -> Dims:
    return (batch[0] + 1 if batch and batch[0] is not None else None,)


def _plain_shapes(batch: Dims, sparse: Sequence[Any], dense: Sequence[Sizes], ragged: Sequence[Any]) -> list[Dims]:
    ragged_shapes = [(None,)] * len(ragged) + [_splits_dims(batch)] * len(ragged)
    return _sparse_shapes(batch, len(sparse), 1) + _batched(batch, dense) + ragged_shapes


def _example_rule(rank: int | None) -> Callable[..., list[Dims]]:
    def rule(
        serialized: Tensor,
        *_: Tensor | list[Tensor],
        sparse_types: Sequence[DType],
        dense_shapes: Sequence[Sizes],
        ragged_value_types: Sequence[DType] = (),
    ) -> list[Dims]:
        batch = with_rank_at_most(serialized.dims, 1) if rank is None else with_rank(serialized.dims, rank)
        return _plain_shapes(batch, sparse_types, dense_shapes, ragged_value_types)

    return rule


def _sparse_outputs(prefix: str, count: str) -> str:
    name = f"{prefix}sparse"
    return f"{name}_indices: {count} * int64, {name}_values: {name}_types, {name}_shapes: {count} * int64"


_TYPES = "sparse_types: list(type); Tdense: list(type); dense_shapes: list(shape)"


@op(
    inputs="serialized: string, names: string, sparse_keys: Nsparse * string, dense_keys: Ndense * string, "
    "dense_defaults: Tdense",
    outputs=f"{_sparse_outputs('', 'Nsparse')}, dense_values: Tdense",
    attrs=_TYPES,
    shape=_example_rule(1),
    host=True,
)
def ParseExample(
    *inputs: Any, sparse_types: Sequence[DType], Tdense: Sequence[DType], dense_shapes: Sequence[Dims]
) -> Columns:
    serialized, names, sparse, dense, defaults = inputs
    records = Records(serialized, names)
    return _plain(records, _texts(sparse), sparse_types, _texts(dense), Tdense, dense_shapes, defaults)


@op(
    inputs="serialized: string, dense_defaults: Tdense",
    outputs=f"{_sparse_outputs('', 'num_sparse')}, dense_values: Tdense",
    attrs=f"num_sparse: int; sparse_keys: list(string); dense_keys: list(string); {_TYPES}",
    shape=_example_rule(0),
    host=True,
)
def ParseSingleExample(
    *inputs: Any,
    sparse_keys: Sequence[str],
    dense_keys: Sequence[str],
    sparse_types: Sequence[DType],
    Tdense: Sequence[DType],
    dense_shapes: Sequence[Dims],
) -> Columns:
    return _plain(Records(inputs[0]), sparse_keys, sparse_types, dense_keys, Tdense, dense_shapes, inputs[1])


@op(
    inputs="serialized: string, names: string, sparse_keys: string, dense_keys: string, ragged_keys: string, "
    "dense_defaults: Tdense",
    outputs=f"{_sparse_outputs('', 'num_sparse')}, dense_values: Tdense, ragged_values: ragged_value_types, "
    "ragged_row_splits: ragged_split_types",
    attrs="Tdense: list(type); num_sparse: int; sparse_types: list(type); ragged_value_types: list(type); "
    "ragged_split_types: list(type); dense_shapes: list(shape)",
    shape=_example_rule(None),
    host=True,
)
def ParseExampleV2(
    *inputs: Any,
    sparse_types: Sequence[DType],
    Tdense: Sequence[DType],
    dense_shapes: Sequence[Dims],
    ragged_value_types: Sequence[DType],
    ragged_split_types: Sequence[DType],
) -> Columns:
    serialized, names, sparse, dense, ragged, defaults = inputs
    records = Records(serialized, names)
    plain = _plain(records, _texts(sparse), sparse_types, _texts(dense), Tdense, dense_shapes, defaults)
    records.expect(_texts(ragged), ragged_value_types)
    return plain + _columns(2, records.ragged, _texts(ragged), ragged_value_types, ragged_split_types)


def _sequence_rule(rank: int | None) -> Callable[..., list[Dims]]:
    def rule(serialized: Tensor, *_: Tensor | list[Tensor], **attrs: Any) -> list[Dims]:
        batch = with_rank_at_most(serialized.dims, 1) if rank is None else with_rank(serialized.dims, rank)
        context = attrs["context_sparse_types"], attrs["context_dense_shapes"]
        shapes = _plain_shapes(batch, *context, attrs.get("context_ragged_value_types", ()))
        shapes += _sparse_shapes(batch, len(attrs["feature_list_sparse_types"]), 2)
        shapes += _batched(batch, attrs["feature_list_dense_shapes"], None)
        shapes += [] if rank == 0 else [batch] * len(attrs["feature_list_dense_shapes"])
        ragged = len(attrs.get("feature_list_ragged_value_types", ()))
        return shapes + [(None,)] * ragged + [_splits_dims(batch)] * ragged + [(None,)] * ragged

    return rule


def _sequence_op(name: str, inputs: str, rank: int | None, extra_attrs: str = "") -> Callable[..., Any]:
    """The three forms take any rank (and have ragged features), a vector, or a scalar (and give no lengths)."""
    outputs = f"{_sparse_outputs('context_', 'Ncontext_sparse')}, context_dense_values: Tcontext_dense, "
    types = "context_sparse_types Tcontext_dense feature_list_dense_types feature_list_sparse_types".split()
    counts = ["Ncontext_sparse", "Nfeature_list_sparse", "Nfeature_list_dense"]
    if rank is None:
        outputs += "context_ragged_values: context_ragged_value_types, "
        outputs += "context_ragged_row_splits: context_ragged_split_types, "
        types += [f"{part}_ragged_{kind}_types" for part in ("context", "feature_list") for kind in ("value", "split")]
    else:
        counts.append("Ncontext_dense")
    outputs += _sparse_outputs("feature_list_", "Nfeature_list_sparse")
    outputs += ", feature_list_dense_values: feature_list_dense_types"
    if rank != 0:
        outputs += ", feature_list_dense_lengths: Nfeature_list_dense * int64"
    if rank is None:
        outputs += ", feature_list_ragged_values: feature_list_ragged_value_types"
        for level in ("outer", "inner"):
            outputs += f", feature_list_ragged_{level}_splits: feature_list_ragged_split_types"
    attrs = [extra_attrs, *(f"{n}: int = 0" for n in counts), *(f"{t}: list(type) = []" for t in types)]
    attrs += [f"{part}_dense_shapes: list(shape) = []" for part in ("context", "feature_list")]

    def register(kernel: Callable[..., Columns]) -> Op:
        signature = {"inputs": inputs, "outputs": outputs, "attrs": "; ".join(attrs)}
        defined = op(name=name, shape=_sequence_rule(rank), host=True, **signature)(kernel)
        defined.kernel_attr_names = defined.attrs_taken_by(kernel)
        return defined

    return register


def _context(
    records: Records, sparse: Sequence[str], dense: Sequence[str], defaults: Sequence[Array], attrs: dict[str, Any]
) -> Columns:
    types, shapes = attrs["Tcontext_dense"], attrs["context_dense_shapes"]
    return _plain(records, sparse, attrs["context_sparse_types"], dense, types, shapes, defaults)


def _lists(
    records: Records, sparse: Sequence[str], dense: Sequence[str], optional: Sequence[bool], attrs: dict[str, Any]
) -> Columns:
    types, shapes = attrs["feature_list_dense_types"], attrs["feature_list_dense_shapes"]
    return (
        *_columns(3, records.sparse_list, sparse, attrs["feature_list_sparse_types"]),
        *_columns(2, records.dense_list, dense, types, shapes, optional),
    )


_OPTIONAL = "feature_list_dense_missing_assumed_empty"
_KEYS = ("context_sparse", "context_dense", "feature_list_sparse", "feature_list_dense")


@_sequence_op(
    "ParseSequenceExampleV2",
    "serialized: string, debug_name: string, context_sparse_keys: string, context_dense_keys: string, "
    "context_ragged_keys: string, feature_list_sparse_keys: string, feature_list_dense_keys: string, "
    f"feature_list_ragged_keys: string, {_OPTIONAL}: bool, context_dense_defaults: Tcontext_dense",
    None,
)
def _parse_sequences(serialized: Array, names: Array, *inputs: Any, **attrs: Any) -> Columns:
    sparse, dense, ragged, sparse_lists, dense_lists, ragged_lists = map(_texts, inputs[:6])
    records = Records(serialized, names, sequences=True)

    def ragged_types(part: str) -> tuple[Any, Any]:
        return attrs[f"{part}_ragged_value_types"], attrs[f"{part}_ragged_split_types"]

    records.expect(ragged, attrs["context_ragged_value_types"])
    return (
        *_context(records, sparse, dense, inputs[7], attrs),
        *_columns(2, records.ragged, ragged, *ragged_types("context")),
        *_lists(records, sparse_lists, dense_lists, inputs[6].tolist(), attrs),
        *_columns(3, records.ragged_list, ragged_lists, *ragged_types("feature_list")),
    )


def _older_sequences(
    records: Records,
    keys: Sequence[Sequence[str]],
    optional: Container[str],
    defaults: Sequence[Array],
    attrs: dict[str, Any],
) -> Columns:
    flags = [key in optional for key in keys[3]]
    return _context(records, keys[0], keys[1], defaults, attrs) + _lists(records, keys[2], keys[3], flags, attrs)


@_sequence_op(
    "ParseSequenceExample",
    "serialized: string, debug_name: string, context_dense_defaults: Tcontext_dense",
    1,
    "; ".join([f"{_OPTIONAL}: list(string)", *(f"{kind}_keys: list(string)" for kind in _KEYS)]),
)
def _parse_sequence_batch(serialized: Array, names: Array, defaults: Sequence[Array], **attrs: Any) -> Columns:
    keys = [attrs[f"{kind}_keys"] for kind in _KEYS]
    return _older_sequences(Records(serialized, names, sequences=True), keys, attrs[_OPTIONAL], defaults, attrs)


@_sequence_op(
    "ParseSingleSequenceExample",
    f"serialized: string, {_OPTIONAL}: string, {', '.join(f'{kind}_keys: N{kind} * string' for kind in _KEYS)}, "
    "context_dense_defaults: Tcontext_dense, debug_name: string",
    0,
)
def _parse_one_sequence(serialized: Array, optional: Array, *inputs: Any, **attrs: Any) -> Columns:
    records, keys = Records(serialized, inputs[5], sequences=True), [_texts(each) for each in inputs[:4]]
    return _older_sequences(records, keys, _texts(optional), inputs[4], attrs)[:-1]


@op(inputs="json_examples: string", outputs="binary_examples: string", shape=same_shape, host=True)
def DecodeJSONExample(json_examples: Array) -> Array:
    from google.protobuf import json_format

    try:
        parsed = [json_format.Parse(text, messages.Example()) for text in json_examples.flat]
    except (json_format.ParseError, UnicodeDecodeError) as error:
        raise invalid(f"Error while parsing JSON: {error}") from None
    return np.array([example.SerializeToString() for example in parsed], object).reshape(json_examples.shape)
