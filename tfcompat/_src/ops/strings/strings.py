"""`tf.strings`' functions that keep or reduce the shape, and the decoders of bytes in `tf.io`."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, cast

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.ragged import reductions as ragged_reductions
from tfcompat._src.ops.ragged.elementwise import broadcast_apply
from tfcompat._src.ops.ragged.ragged_tensor import RaggedLike, RaggedOrDense, is_ragged
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none


@overloadable
def as_string(
    input: TensorLike,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    """Each number or boolean as text, as C's printf writes it.

    `precision` counts the digits after the point, 6 by default. `scientific` and `shortest` choose %e and %g. `fill`
    pads to `width`.
    """
    options = {"precision": precision, "scientific": scientific, "shortest": shortest, "width": width, "fill": fill}
    return raw.AsString(input, name=name, **options)


@overloadable
def to_number(input: TensorLike, out_type: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """Parses each string as `out_type`. A string that is no such number raises InvalidArgumentError."""
    return raw.StringToNumber(input, out_type=out_type, name=name)


def to_number_v1(
    string_tensor: TensorLike | None = None,
    out_type: DTypeLike = dtypes.float32,
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """Parses each string as `out_type`; one that is no such number is an error. `input` is `string_tensor`."""
    return to_number(
        not_none(deprecated_argument_lookup("input", input, "string_tensor", string_tensor)), out_type, name
    )


@overloadable
def length(input: TensorLike, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """The length of each string, in bytes or with `unit="UTF8_CHAR"` in characters."""
    return raw.StringLength(input, unit=unit, name=name)


def length_v1(input: TensorLike, name: str | None = None, unit: str = "BYTE") -> Tensor:
    """The length of each string, in bytes or with `unit="UTF8_CHAR"` in characters."""
    return length(input, unit, name)


@overloadable
def substr(input: TensorLike, pos: TensorLike, len: TensorLike, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """Up to `len` bytes of each string from `pos`, or characters with `unit="UTF8_CHAR"`.

    A negative `pos` counts from the end, and one outside the string is an error. `pos` and `len` broadcast at any
    rank.
    """
    return raw.Substr(input, pos, len, unit=unit, name=name)


def substr_v1(
    input: TensorLike, pos: TensorLike, len: TensorLike, name: str | None = None, unit: str = "BYTE"
) -> Tensor:
    """Up to `len` bytes of each string from `pos`: `tf.strings.substr`, with `name` before `unit`."""
    return substr(input, pos, len, unit, name)


@overloadable
def strip(input: TensorLike, name: str | None = None) -> Tensor:
    """Removes ASCII whitespace from both ends of each string."""
    return raw.StringStrip(input, name=name)


@overloadable
def lower(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """Each string in lower case. Only ASCII letters change, unless `encoding` is "utf-8"."""
    return raw.StringLower(input, encoding=encoding, name=name)


@overloadable
def upper(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """Each string in upper case. Only ASCII letters change, unless `encoding` is "utf-8"."""
    return raw.StringUpper(input, encoding=encoding, name=name)


def join(inputs: Iterable[RaggedLike], separator: str = "", name: str | None = None) -> RaggedOrDense:
    """Joins a list of tensors element by element."""
    inputs = inputs if isinstance(inputs, (list, tuple)) else list(inputs)
    if any(map(is_ragged, inputs)):
        return broadcast_apply(lambda *parts: join(parts, separator, name), *inputs)
    return raw.StringJoin(cast("list[TensorLike]", inputs), separator=separator, name=name)


def unsorted_segment_join(
    inputs: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, separator: str = "", name: str | None = None
) -> Tensor:
    """Joins the slices that have the same segment id, in their order. An empty segment gives ""."""
    return raw.UnsortedSegmentJoin(inputs, segment_ids, num_segments, separator=separator, name=name)


def reduce_join(
    inputs: RaggedLike,
    axis: TensorLike | None = None,
    keepdims: bool = False,
    separator: str = "",
    name: str | None = None,
) -> RaggedOrDense:
    """Joins along axes, by default along all of them in row-major order."""
    if is_ragged(inputs):
        dense, by_segments = (functools.partial(f, separator=separator) for f in (reduce_join, unsorted_segment_join))
        return ragged_reductions.reduce(dense, by_segments, inputs, axis, keepdims)
    inputs = convert(inputs, dtypes.string)
    if axis is None:
        axis = raw.Range(raw.Rank(inputs) - 1, -1, -1) if inputs.dims is None else list(range(len(inputs.dims)))[::-1]
    return raw.ReduceJoin(inputs, axis, keep_dims=bool(keepdims), separator=separator, name=name)


def reduce_join_v1(
    inputs: RaggedLike,
    axis: TensorLike | None = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keepdims: bool | None = None,
) -> RaggedOrDense:
    """Joins strings along `axis`, by default along all axes in row-major order.

    `reduction_indices` and `keep_dims` are older names of `axis` and `keepdims`.
    """
    axis = deprecated_argument_lookup("axis", axis, "reduction_indices", reduction_indices)
    return reduce_join(
        inputs, axis, bool(deprecated_argument_lookup("keepdims", keepdims, "keep_dims", keep_dims)), separator, name
    )


@overloadable
def regex_full_match(input: TensorLike, pattern: TensorLike, name: str | None = None) -> Tensor:
    """Whether the whole of each string matches `pattern`, in RE2's syntax."""
    if isinstance(pattern, (str, bytes)):
        return raw.StaticRegexFullMatch(input, pattern=pattern, name=name)
    return raw.RegexFullMatch(input, pattern, name=name)


@overloadable
def regex_replace(
    input: TensorLike, pattern: TensorLike, rewrite: TensorLike, replace_global: bool = True, name: str | None = None
) -> Tensor:
    """Replaces each match of the RE2 `pattern`, or without `replace_global` the first.

    In `rewrite`, a backslash and a digit stand for that group.
    """
    if isinstance(pattern, (str, bytes)) and isinstance(rewrite, (str, bytes)):
        return raw.StaticRegexReplace(input, pattern=pattern, rewrite=rewrite, replace_global=replace_global, name=name)
    return raw.RegexReplace(input, pattern, rewrite, replace_global=replace_global, name=name)


@overloadable
def to_hash_bucket(input: TensorLike, num_buckets: int, name: str | None = None) -> Tensor:
    """Each string's bucket below `num_buckets`, by an older hash than that of `to_hash_bucket_fast`."""
    return raw.StringToHashBucket(input, num_buckets=num_buckets, name=name)


def to_hash_bucket_v1(
    string_tensor: TensorLike | None = None,
    num_buckets: Any = None,
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """Each string's bucket below `num_buckets`, by an older hash than that of `to_hash_bucket_fast`.

    `input` is another name of `string_tensor`.
    """
    return to_hash_bucket(
        not_none(deprecated_argument_lookup("input", input, "string_tensor", string_tensor)), num_buckets, name
    )


@overloadable
def to_hash_bucket_fast(input: TensorLike, num_buckets: int, name: str | None = None) -> Tensor:
    """Each string's bucket below `num_buckets`, as int64. The buckets are TensorFlow's, in every process.

    >>> tf.strings.to_hash_bucket_fast(["a", "b"], 1000).shape.as_list()
    [2]
    """
    return raw.StringToHashBucketFast(input, num_buckets=num_buckets, name=name)


@overloadable
def to_hash_bucket_strong(input: TensorLike, num_buckets: int, key: Sequence[int], name: str | None = None) -> Tensor:
    """Each string's bucket below `num_buckets`, by SipHash with a `key` of two integers."""
    return raw.StringToHashBucketStrong(input, num_buckets=num_buckets, key=key, name=name)


def fingerprint(data: TensorLike, method: TensorLike = "farmhash64", name: str | None = None) -> Tensor:
    """A stable 64-bit hash of each slice along the first axis, as uint8 of shape [N, 8]. It is not cryptographic."""
    return raw.Fingerprint(data, method, name=name)


@overloadable
def unicode_script(input: TensorLike, name: str | None = None) -> Tensor:
    """ICU's number for the script of each code point: 103 if it has none, and -1 if it is no code point.

    >>> tf.strings.unicode_script([ord("1"), ord("a"), ord("я")]).numpy().tolist()
    [0, 25, 8]
    """
    return raw.UnicodeScript(input, name=name)


@overloadable
def unicode_transcode(
    input: TensorLike,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Tensor:
    """Converts each string from `input_encoding` to "UTF-8", "UTF-16-BE" or "UTF-32-BE".

    For a malformed sequence `errors` is "replace" (by `replacement_char`), "ignore" or "strict" (an error). The
    encodings are Python's codecs, where TensorFlow has ICU's.
    """
    return raw.UnicodeTranscode(
        input,
        input_encoding=input_encoding,
        output_encoding=output_encoding,
        errors=errors,
        replacement_char=replacement_char,
        replace_control_characters=replace_control_characters,
        name=name,
    )


@overloadable
def encode_base64(input: TensorLike, pad: bool = False, name: str | None = None) -> Tensor:
    """Encodes each string with the web-safe alphabet, which has `-` and `_`. `pad` adds the trailing `=`."""
    return raw.EncodeBase64(input, pad=pad, name=name)


@overloadable
def decode_base64(input: TensorLike, name: str | None = None) -> Tensor:
    """Decodes the web-safe alphabet, with `-` and `_`. Padding is optional; any other character is an error."""
    return raw.DecodeBase64(input, name=name)


def decode_raw(
    input_bytes: TensorLike,
    out_type: DTypeLike,
    little_endian: bool = True,
    fixed_length: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Reads each string as a vector of numbers; with `fixed_length`, cut or padded to so many bytes."""
    if fixed_length is None:
        return raw.DecodeRaw(input_bytes, out_type=out_type, little_endian=little_endian, name=name)
    return raw.DecodePaddedRaw(input_bytes, fixed_length, out_type=out_type, little_endian=little_endian, name=name)


def decode_raw_v1(
    input_bytes: TensorLike | None = None,
    out_type: DTypeLike | None = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: TensorLike | None = None,
) -> Tensor:
    """Reads each string as a vector of `out_type`. All must be equally long. `bytes` is an older name of
    `input_bytes`.
    """
    if out_type is None:
        raise ValueError("decode_raw_v1() missing 1 positional argument: 'out_type'")
    return decode_raw(
        not_none(deprecated_argument_lookup("input_bytes", input_bytes, "bytes", bytes)),
        out_type,
        little_endian,
        None,
        name,
    )


add_to_family(Family.UNARY, as_string, to_number, length, substr, strip, lower, upper, regex_full_match, regex_replace)
add_to_family(Family.UNARY, to_hash_bucket, to_hash_bucket_fast, to_hash_bucket_strong)
add_to_family(Family.UNARY, unicode_script, unicode_transcode, encode_base64, decode_base64)
