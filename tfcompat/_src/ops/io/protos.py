"""`tf.io.decode_proto` and `encode_proto`."""

from collections.abc import Sequence

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types.dtypes import DTypeLike


def decode_proto(
    bytes: TensorLike,
    message_type: str,
    field_names: Sequence[str],
    output_types: Sequence[DTypeLike],
    descriptor_source: str = "local://",
    message_format: str = "binary",
    sanitize: bool = False,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Reads fields of serialized messages: the number of values that each has, and the values, padded with defaults.

    A field that is a message comes as its bytes. `descriptor_source` is "local://" for the types that the process has
    imported, the path of a FileDescriptorSet, or "bytes://" followed by one.

    >>> record = tf.train.Int64List(value=[4, 5]).SerializeToString()
    >>> sizes, [values] = tf.io.decode_proto([record, b""], "tensorflow.Int64List", ["value"], [tf.int64])
    >>> sizes.numpy().tolist(), values.numpy().tolist()
    ([[2], [0]], [[4, 5], [0, 0]])
    """
    return raw.DecodeProtoV2(
        bytes,
        message_type=message_type,
        field_names=field_names,
        output_types=output_types,
        descriptor_source=descriptor_source,
        message_format=message_format,
        sanitize=sanitize,
        name=name,
    )


def encode_proto(
    sizes: TensorLike,
    values: Sequence[TensorLike],
    field_names: Sequence[str],
    message_type: str,
    descriptor_source: str = "local://",
    name: str | None = None,
) -> Tensor:
    """The inverse of `decode_proto`: serializes messages from the first `sizes` values of each field."""
    return raw.EncodeProto(
        sizes,
        values,
        field_names=field_names,
        message_type=message_type,
        descriptor_source=descriptor_source,
        name=name,
    )
