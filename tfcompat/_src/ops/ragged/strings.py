"""The string functions whose results are ragged: splitting, Unicode and n-grams."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.ragged.factories import as_rows
from tfcompat._src.ops.ragged.ragged_tensor import (
    RaggedLike,
    RaggedOrDense,
    RaggedTensor,
    as_dense_or_ragged,
    known_dense,
    nested_in,
    rank_of,
    row_count,
)
from tfcompat._src.ops.ragged.row_partition import RowPartition, count_up
from tfcompat._src.types import dtypes
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.util.text import as_bytes


def _for_each_string(function: Callable[[Tensor], list[RaggedTensor]], input: RaggedLike) -> list[RaggedOrDense]:
    """`function` turns a vector of strings into ragged matrices; this does the same for any shape."""
    x = as_dense_or_ragged(input, dtypes.string, name="input")
    if x.dims is None and not isinstance(x, RaggedTensor):
        raise ValueError("Rank of `input` must be statically known.")
    if x.dims == ():
        return [rows.values for rows in function(raw.ExpandDims(known_dense(x), 0))]
    if not isinstance(x, RaggedTensor) and rank_of(x) == 1:
        return [*function(x)]
    rows = x if isinstance(x, RaggedTensor) else as_rows(x, dtypes.int64)
    inner = _for_each_string(function, rows.values)
    return [rows.with_values(each.with_row_splits_dtype(rows.partition.dtype)) for each in inner]


def _rows_of(tokens: Sequence[Tensor], strings: Tensor) -> RaggedTensor:
    """The sparse result of a split op as a ragged tensor."""
    return RaggedTensor.from_value_rowids(tokens[1], tokens[0][:, 0], row_count(strings), validate=False)


def _sparse_tokens(source: TensorLike, sep: TensorLike | None, maxsplit: int) -> tuple[Tensor, Tensor, Tensor]:
    return raw.StringSplitV2(source, convert("" if sep is None else sep, dtypes.string), maxsplit=maxsplit)


def split(
    input: RaggedLike, sep: TensorLike | None = None, maxsplit: int = -1, name: str | None = None
) -> RaggedOrDense:
    """Like Python's `split`, on each string.

    With no `sep` it splits at runs of whitespace and gives no empty strings. The result has one more axis, which is
    ragged.

    >>> tf.strings.split(["a b", "c"]).to_list()
    [[b'a', b'b'], [b'c']]
    """
    with op_scope(name, "StringSplit", [input]):
        x = as_dense_or_ragged(input, dtypes.string, name="input")
        x = raw.EnsureShape(x, shape=[None]) if x.dims is None and not isinstance(x, RaggedTensor) else x
        return _for_each_string(lambda strings: [_rows_of(_sparse_tokens(strings, sep, maxsplit), strings)], x)[0]


def _check_result_type(result_type: str) -> None:
    if result_type not in ("SparseTensor", "RaggedTensor"):
        raise ValueError("result_type must be 'RaggedTensor' or 'SparseTensor'.")


def split_v1(
    input: RaggedLike | None = None,
    sep: TensorLike | None = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: TensorLike | None = None,
    name: str | None = None,
) -> RaggedOrDense | SparseTensor:
    """Like Python's `split`, on each string. The result is a SparseTensor unless `result_type` is "RaggedTensor".

    A scalar counts as a vector of one string. `source` is an older name of `input`.
    """
    _check_result_type(result_type)
    with op_scope(name, "StringSplit", [input]):
        x = as_dense_or_ragged(not_none(deprecated_argument_lookup("input", input, "source", source)), dtypes.string)
        x = raw.ExpandDims(known_dense(x), 0) if x.dims == () else x
        if result_type == "RaggedTensor":
            return split(x, sep, maxsplit)
        return (
            split_to_sparse(known_dense(x), sep, maxsplit)
            if x.shape.rank in (1, None)
            else split(x, sep, maxsplit).to_sparse()
        )


def split_to_sparse(source: TensorLike, sep: TensorLike | None = None, maxsplit: int = -1) -> SparseTensor:
    return SparseTensor(*_sparse_tokens(convert(source, dtypes.string), sep, maxsplit))


def string_split(
    source: TensorLike,
    sep: TensorLike | None = None,
    skip_empty: bool = True,
    delimiter: TensorLike | None = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> RaggedOrDense | SparseTensor:
    """Splits a vector of strings at each of the bytes in `sep`, by default at spaces.

    `delimiter` is an older name of `sep`. An empty `sep` splits into single bytes.

    >>> tf.compat.v1.string_split(["a,b;c"], ",;").values.numpy().tolist()
    [b'a', b'b', b'c']
    """
    _check_result_type(result_type)
    sep = deprecated_argument_lookup("sep", sep, "delimiter", delimiter)
    with op_scope(name, "StringSplit", [source]):
        source = convert(source, dtypes.string)
        tokens = raw.StringSplit(source, convert(" " if sep is None else sep, dtypes.string), skip_empty=skip_empty)
        return SparseTensor(*tokens) if result_type == "SparseTensor" else _rows_of(tokens, source)


def bytes_split(input: RaggedLike, name: str | None = None) -> RaggedOrDense:
    """Each string's single bytes, along a new ragged axis. For characters, see `unicode_split`."""
    with op_scope(name, "StringsByteSplit", [input]):
        return _for_each_string(lambda x: [_rows_of(raw.StringSplit(x, "", skip_empty=False), x)], input)[0]


def _decode(
    input: RaggedLike, encoding: str, errors: str, replacement_char: int, replace_controls: bool
) -> list[RaggedOrDense]:
    def decode_vector(strings: Tensor) -> list[RaggedTensor]:
        splits, *columns = raw.UnicodeDecodeWithOffsets(
            strings,
            input_encoding=encoding,
            errors=errors,
            replacement_char=replacement_char,
            replace_control_characters=replace_controls,
        )
        return [nested_in(column, [RowPartition(splits)]) for column in columns]

    return _for_each_string(decode_vector, input)


def unicode_decode_with_offsets(
    input: RaggedLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> tuple[RaggedOrDense, ...]:
    """Each string's code points, and the byte at which each one starts."""
    with op_scope(name, "UnicodeDecodeWithOffsets", [input]):
        return tuple(_decode(input, input_encoding, errors, replacement_char, replace_control_characters))


def unicode_decode(
    input: RaggedLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> RaggedOrDense:
    """Each string's code points, as int32 along a new ragged axis.

    For a malformed sequence `errors` is "replace" (by `replacement_char`), "ignore" or "strict" (an error). The
    encodings are Python's codecs, where TensorFlow has ICU's.
    """
    with op_scope(name, "UnicodeDecode", [input]):
        return _decode(input, input_encoding, errors, replacement_char, replace_control_characters)[0]


def unicode_split_with_offsets(
    input: RaggedLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> tuple[RaggedOrDense, RaggedOrDense]:
    """The result of `unicode_split`, and the byte at which each character starts."""
    with op_scope(name, "UnicodeSplitWithOffsets", [input]):
        codes, offsets = _decode(input, input_encoding, errors, replacement_char, False)
        flat = codes.flat_values if isinstance(codes, RaggedTensor) else codes
        options: dict[str, Any] = {
            "output_encoding": input_encoding,
            "errors": errors,
            "replacement_char": replacement_char,
        }
        characters = raw.UnicodeEncode(flat, count_up(row_count(flat) + 1), **options)
        return codes.with_flat_values(characters) if isinstance(codes, RaggedTensor) else characters, offsets


def unicode_split(
    input: RaggedLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> RaggedOrDense:
    """Each string's characters, still encoded, along a new ragged axis. `errors` is as in `unicode_decode`."""
    return unicode_split_with_offsets(input, input_encoding, errors, replacement_char, name)[0]


def _for_each_row(function: Callable[[RaggedTensor], RaggedOrDense], x: RaggedOrDense) -> RaggedOrDense:
    """`function` takes a ragged matrix; this applies it to the last axis of any shape."""
    if rank_of(x) == 1:
        return function(as_rows(raw.ExpandDims(known_dense(x), 0), dtypes.int64))[0]
    rows = x if isinstance(x, RaggedTensor) else as_rows(x, dtypes.int64)
    if rank_of(x) == 2:
        return function(rows)
    inner = _for_each_row(function, rows.values)
    if isinstance(x, RaggedTensor) or isinstance(inner, RaggedTensor):
        return rows.with_values(inner)
    return raw.Reshape(inner, raw.Shape(x)[:-1])


def unicode_encode(
    input: RaggedLike,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> RaggedOrDense:
    """One string for each row of code points."""
    options: dict[str, Any] = {
        "output_encoding": output_encoding,
        "errors": errors,
        "replacement_char": replacement_char,
    }
    with op_scope(name, "UnicodeEncode", [input]):
        x = as_dense_or_ragged(input, None, dtypes.int32)
        if not x.dims:
            raise ValueError(
                "Rank of input_tensor must be statically known."
                if x.dims is None
                else "input_tensor's rank must be at least 1."
            )
        return _for_each_row(lambda rows: raw.UnicodeEncode(known_dense(rows.values), rows.row_splits, **options), x)


def ngrams(
    data: RaggedLike,
    ngram_width: int | Sequence[int],
    separator: str = " ",
    pad_values: str | bytes | Sequence[str | bytes] | None = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> RaggedOrDense:
    """Joins each run of `ngram_width` neighbours along the last axis."""
    pads = pad_values if isinstance(pad_values, (list, tuple)) else [pad_values or ""] * 2
    if not all(isinstance(pad, (str, bytes)) for pad in pads):
        raise TypeError("pad_values must be a string, tuple of strings, or None.")
    if padding_width is not None and (padding_width < 1 or pad_values is None):
        raise ValueError(
            "padding_width must be greater than 0."
            if padding_width < 1
            else "pad_values must be provided if padding_width is set."
        )
    widths = list(ngram_width) if isinstance(ngram_width, Sequence) else [ngram_width]
    if min(widths, default=1) < 1:
        raise ValueError(f"All ngram_widths must be greater than 0. Got {widths}")

    def of_rows(rows: RaggedTensor) -> RaggedTensor:
        values, splits = raw.StringNGrams(
            known_dense(rows.values),
            rows.row_splits,
            separator=as_bytes(separator),
            ngram_widths=widths,
            left_pad=pads[0],
            right_pad=pads[1],
            pad_width=0 if pad_values is None else padding_width or -1,
            preserve_short_sequences=preserve_short_sequences,
        )
        return nested_in(values, [RowPartition(splits)])

    with op_scope(name, "StringNGrams", [data]):
        x = as_dense_or_ragged(data, dtypes.string, name="data")
        if not x.dims:
            raise ValueError("Rank of data must be known." if x.dims is None else "Data must have rank>0")
        result = _for_each_row(of_rows, x)
        return result if isinstance(x, RaggedTensor) or rank_of(x) == 1 else result.to_tensor()
