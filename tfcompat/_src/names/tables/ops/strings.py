"""The names of `tf.strings`, and of the decoders of bytes."""

from tfcompat._src.names.table import export

_OPS = "python.ops.string_ops"
_CHANGED = "length substr reduce_join to_number to_hash_bucket"

export(
    "ops.strings.strings",
    "as_string join lower upper strip regex_full_match regex_replace to_hash_bucket_fast to_hash_bucket_strong "
    "unicode_transcode unsorted_segment_join",
    to="tf.strings",
)
export("ops.strings.strings", _CHANGED, to="v2.strings")
export("ops.strings.strings", " ".join(f"{name}={name}_v1" for name in _CHANGED.split()), to="v1.strings")
export("ops.strings.strings", "as_string", to=f"tf v1.dtypes {_OPS}")
export("ops.strings.strings", "fingerprint", to="tf python.ops.array_ops")
export("ops.strings.strings", "encode_base64 decode_base64", to=f"tf.io v1 {_OPS}")
export("ops.strings.strings", "decode_raw", to="v2.io python.ops.parsing_ops")
export("ops.strings.strings", "decode_raw=decode_raw_v1", to="v1 v1.io")
export("ops.strings.strings", "decode_raw_v1 string_to_number=to_number_v1", to="python.ops.parsing_ops")
export(
    "ops.strings.strings",
    "string_join=join string_strip=strip regex_replace reduce_join=reduce_join_v1 substr=substr_v1 "
    "string_to_number=to_number_v1 string_to_hash_bucket=to_hash_bucket_v1 "
    "string_to_hash_bucket_fast=to_hash_bucket_fast string_to_hash_bucket_strong=to_hash_bucket_strong",
    to=f"v1 {_OPS}",
)
export(
    "ops.strings.strings",
    "string_length=length_v1 string_length_v2=length substr_v2=substr reduce_join_v2=reduce_join string_lower=lower "
    "string_upper=upper regex_full_match unicode_transcode unsorted_segment_join",
    to=_OPS,
)

_UNICODE = "unicode_decode unicode_decode_with_offsets unicode_encode unicode_split unicode_split_with_offsets ngrams"
export("ops.ragged.strings", f"{_UNICODE} bytes_split", to="tf.strings")
export("ops.ragged.strings", "split", to="v2.strings")
export("ops.ragged.strings", "split=split_v1", to="v1.strings")
export("ops.ragged.strings", "string_split", to=f"v1 {_OPS}")
export("ops.ragged.strings", "string_split_v2=split_to_sparse", to=_OPS)
export(
    "ops.ragged.strings",
    f"{_UNICODE} string_bytes_split=bytes_split string_split string_split_v2=split strings_split_v1=split_v1",
    to="python.ops.ragged.ragged_string_ops",
)
export("ops.strings.strings", "reduce_join", to="python.ops.ragged.ragged_string_ops")
export("ops.strings.strings", "unicode_script", to="tf.strings")
