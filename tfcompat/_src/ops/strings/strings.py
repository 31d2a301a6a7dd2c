"""`tf.strings`' functions that keep or reduce the shape, and the decoders of bytes in `tf.io`."""

import functools
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.ops.ragged import reductions as ragged_reductions
from tfcompat._src.ops.ragged.elementwise import broadcast_apply
from tfcompat._src.ops.ragged.ragged_tensor import is_ragged
from tfcompat._src.types import dtypes
from tfcompat._src.util.decorators import deprecated_argument_lookup


@overloadable
def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Any:
    options = {"precision": precision, "scientific": scientific, "shortest": shortest, "width": width, "fill": fill}
    return raw.AsString(input, name=name, **options)


@overloadable
def to_number(input: Any, out_type: Any = dtypes.float32, name: str | None = None) -> Any:
    return raw.StringToNumber(input, out_type=out_type, name=name)


def to_number_v1(
    string_tensor: Any = None, out_type: Any = dtypes.float32, name: str | None = None, input: Any = None
) -> Any:
    return to_number(deprecated_argument_lookup("input", input, "string_tensor", string_tensor), out_type, name)


@overloadable
def length(input: Any, unit: str = "BYTE", name: str | None = None) -> Any:
    return raw.StringLength(input, unit=unit, name=name)


def length_v1(input: Any, name: str | None = None, unit: str = "BYTE") -> Any:
    return length(input, unit, name)


@overloadable
def substr(input: Any, pos: Any, len: Any, unit: str = "BYTE", name: str | None = None) -> Any:
    return raw.Substr(input, pos, len, unit=unit, name=name)


def substr_v1(input: Any, pos: Any, len: Any, name: str | None = None, unit: str = "BYTE") -> Any:
    return substr(input, pos, len, unit, name)


@overloadable
def strip(input: Any, name: str | None = None) -> Any:
    return raw.StringStrip(input, name=name)


@overloadable
def lower(input: Any, encoding: str = "", name: str | None = None) -> Any:
    return raw.StringLower(input, encoding=encoding, name=name)


@overloadable
def upper(input: Any, encoding: str = "", name: str | None = None) -> Any:
    return raw.StringUpper(input, encoding=encoding, name=name)


def join(inputs: Any, separator: str = "", name: str | None = None) -> Any:
    """Joins a list of tensors element by element."""
    inputs = inputs if isinstance(inputs, (list, tuple)) else list(inputs)
    if any(map(is_ragged, inputs)):
        return broadcast_apply(lambda *parts: join(parts, separator, name), *inputs)
    return raw.StringJoin(inputs, separator=separator, name=name)


def unsorted_segment_join(
    inputs: Any, segment_ids: Any, num_segments: Any, separator: str = "", name: str | None = None
) -> Any:
    return raw.UnsortedSegmentJoin(inputs, segment_ids, num_segments, separator=separator, name=name)


def reduce_join(
    inputs: Any, axis: Any = None, keepdims: bool = False, separator: str = "", name: str | None = None
) -> Any:
    """Joins along axes, by default along all of them in row-major order."""
    if is_ragged(inputs):
        dense, by_segments = (functools.partial(f, separator=separator) for f in (reduce_join, unsorted_segment_join))
        return ragged_reductions.reduce(dense, by_segments, inputs, axis, keepdims)
    inputs = convert(inputs, dtypes.string)
    if axis is None:
        axis = raw.Range(raw.Rank(inputs) - 1, -1, -1) if inputs.dims is None else list(range(inputs.ndim))[::-1]
    return raw.ReduceJoin(inputs, axis, keep_dims=bool(keepdims), separator=separator, name=name)


def reduce_join_v1(
    inputs: Any,
    axis: Any = None,
    keep_dims: Any = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: Any = None,
) -> Any:
    axis = deprecated_argument_lookup("axis", axis, "reduction_indices", reduction_indices)
    return reduce_join(
        inputs, axis, deprecated_argument_lookup("keepdims", keepdims, "keep_dims", keep_dims), separator, name
    )


@overloadable
def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Any:
    if isinstance(pattern, (str, bytes)):
        return raw.StaticRegexFullMatch(input, pattern=pattern, name=name)
    return raw.RegexFullMatch(input, pattern, name=name)


@overloadable
def regex_replace(input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None) -> Any:
    if isinstance(pattern, (str, bytes)) and isinstance(rewrite, (str, bytes)):
        return raw.StaticRegexReplace(input, pattern=pattern, rewrite=rewrite, replace_global=replace_global, name=name)
    return raw.RegexReplace(input, pattern, rewrite, replace_global=replace_global, name=name)


@overloadable
def to_hash_bucket(input: Any, num_buckets: int, name: str | None = None) -> Any:
    return raw.StringToHashBucket(input, num_buckets=num_buckets, name=name)


def to_hash_bucket_v1(
    string_tensor: Any = None, num_buckets: Any = None, name: str | None = None, input: Any = None
) -> Any:
    return to_hash_bucket(deprecated_argument_lookup("input", input, "string_tensor", string_tensor), num_buckets, name)


@overloadable
def to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Any:
    return raw.StringToHashBucketFast(input, num_buckets=num_buckets, name=name)


@overloadable
def to_hash_bucket_strong(input: Any, num_buckets: int, key: Any, name: str | None = None) -> Any:
    return raw.StringToHashBucketStrong(input, num_buckets=num_buckets, key=key, name=name)


def fingerprint(data: Any, method: Any = "farmhash64", name: str | None = None) -> Any:
    return raw.Fingerprint(data, method, name=name)


@overloadable
def unicode_transcode(
    input: Any,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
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
def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Any:
    """With the web-safe alphabet."""
    return raw.EncodeBase64(input, pad=pad, name=name)


@overloadable
def decode_base64(input: Any, name: str | None = None) -> Any:
    return raw.DecodeBase64(input, name=name)


def decode_raw(
    input_bytes: Any, out_type: Any, little_endian: bool = True, fixed_length: Any = None, name: str | None = None
) -> Any:
    """Reads each string as a vector of numbers; with `fixed_length`, cut or padded to so many bytes."""
    if fixed_length is None:
        return raw.DecodeRaw(input_bytes, out_type=out_type, little_endian=little_endian, name=name)
    return raw.DecodePaddedRaw(input_bytes, fixed_length, out_type=out_type, little_endian=little_endian, name=name)


def decode_raw_v1(
    input_bytes: Any = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: Any = None,
) -> Any:
    if out_type is None:
        raise ValueError("decode_raw_v1() missing 1 positional argument: 'out_type'")
    return decode_raw(
        deprecated_argument_lookup("input_bytes", input_bytes, "bytes", bytes), out_type, little_endian, None, name
    )


add_to_family(Family.UNARY, as_string, to_number, length, substr, strip, lower, upper, regex_full_match, regex_replace)
add_to_family(Family.UNARY, to_hash_bucket, to_hash_bucket_fast, to_hash_bucket_strong)
add_to_family(Family.UNARY, unicode_transcode, encode_base64, decode_base64)
