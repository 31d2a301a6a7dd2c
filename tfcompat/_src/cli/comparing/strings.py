"""Values for a model's string input, in the format that the op which reads it expects."""

import io
import math
import wave
from collections.abc import Iterator

import numpy as np

from tfcompat._src.cli.comparing.readers import Reader, node_name
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.types.tensor_proto import from_proto

_WORDS = "the of and to in is that it was for a with".split()
_IMAGE_FORMATS = {"DecodeJpeg": "JPEG", "DecodeImage": "JPEG", "DecodePng": "PNG", "DecodeBmp": "BMP"}
_PARSERS = ("ParseExample", "ParseExampleV2", "ParseSingleExample")
DECODERS = (*_IMAGE_FORMATS, *_PARSERS, "DecodeWav", "StringToNumber")
_SAMPLE_RATE, _IMAGE_SIDE = 16_000, 64
_MOST_VALUES_IN_A_FEATURE = 1 << 20


def _constant_texts(reader: Reader, names: list[str]) -> list[bytes]:
    nodes = [reader.neighbours.get(node_name(name)) for name in names]
    values = [from_proto(node.attr["value"].tensor) for node in nodes if node is not None and node.op == "Const"]
    return [text for value in values for text in value.ravel().tolist()]


def _features(reader: Reader) -> Iterator[tuple[bytes, int, int]]:
    """The key, type and number of values of each feature that a parser asks for."""
    attr, inputs = reader.node.attr, list(reader.node.input)
    sparse, dense = list(attr["sparse_types"].list.type), list(attr["Tdense"].list.type)
    types = [*sparse, *dense]
    if reader.node.op == "ParseSingleExample":
        keys = [*attr["sparse_keys"].list.s, *attr["dense_keys"].list.s]
    elif reader.node.op == "ParseExample":
        keys = _constant_texts(reader, inputs[2 : 2 + len(types)])
    else:
        keys, types = _constant_texts(reader, inputs[2:5]), [*types, *attr["ragged_value_types"].list.type]
    sizes = [math.prod(size or 1 for size in TensorShape(each).as_list()) for each in attr["dense_shapes"].list.shape]
    counts = [1] * len(sparse) + [min(size, _MOST_VALUES_IN_A_FEATURE) for size in sizes] + [1] * len(types)
    return zip(keys, types, counts)


def _example(reader: Reader, random: np.random.Generator) -> bytes:
    example = messages.Example()
    for key, kind, count in _features(reader):
        feature = example.features.feature[key.decode(errors="replace")]
        if kind == dtypes.string.as_datatype_enum:
            feature.bytes_list.value[:] = [word.encode() for word in random.choice(_WORDS, count)]
        elif kind == dtypes.int64.as_datatype_enum:
            feature.int64_list.value[:] = random.integers(2, size=count).tolist()
        else:
            feature.float_list.value[:] = random.random(count).tolist()
    return bytes(example.SerializeToString())


def generate(reader: Reader | None, random: np.random.Generator) -> bytes:
    """An `Example`, an image, a second of sound, a number, or else a few words."""
    if reader is None:
        return " ".join(random.choice(_WORDS, 8)).encode()
    if reader.node.op in _PARSERS:
        return _example(reader, random)
    if reader.node.op == "StringToNumber":
        return b"%d" % random.integers(2)
    file = io.BytesIO()
    if reader.node.op == "DecodeWav":
        with wave.open(file, "wb") as sound:
            sound.setparams((1, 2, _SAMPLE_RATE, 0, "NONE", ""))
            sound.writeframes(random.integers(-8000, 8000, _SAMPLE_RATE).astype("<i2").tobytes())
    else:
        from PIL import Image

        pixels = random.integers(256, size=(_IMAGE_SIDE, _IMAGE_SIDE, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(file, _IMAGE_FORMATS[reader.node.op])
    return file.getvalue()
