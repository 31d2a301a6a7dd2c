"""The inputs of the sweep of ops, by name. A recipe gets `n`, the side of a matrix, a generator and other inputs."""

import inspect
import io
import tempfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

folder = tempfile.TemporaryDirectory()


def normal(rng: Any, *shape: int) -> Any:
    return tf.constant(rng.randn(*shape).astype(np.float32))


def uniform(rng: Any, *shape: int) -> Any:
    return tf.constant(rng.uniform(0.05, 0.95, shape).astype(np.float32))


def integers(rng: Any, limit: int, *shape: int) -> Any:
    return tf.constant(rng.randint(limit, size=shape).astype(np.int32))


def sparse(rng: Any, n: int) -> Any:
    places = np.argwhere(rng.rand(n, n) < 0.1)
    return tf.SparseTensor(places, normal(rng, len(places)), [n, n])


def definite(rng: Any, count: int, size: int) -> Any:
    roots = rng.randn(count, size, size)
    return tf.constant((roots @ roots.mT / size + np.eye(size)).astype(np.float32))


def encoded(photo: Any, kind: str) -> Any:
    stream = io.BytesIO()
    Image.fromarray(photo.numpy()).save(stream, kind)
    return tf.constant(stream.getvalue())


def feature(values: np.ndarray) -> Any:
    if values.dtype.kind == "S":
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=values.tolist()))
    if values.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=values.tolist()))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values.tolist()))


def example(rng: Any) -> Any:
    tags = rng.randint(999, size=rng.randint(1, 6)).astype("S")
    values = {"id": rng.randint(10**6, size=1), "dense": rng.randn(32), "ids": rng.randint(10**5, size=rng.randint(40))}
    features = {name: feature(each) for name, each in (values | {"tags": tags}).items()}
    return tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString(deterministic=True)


def sequence_example(rng: Any) -> Any:
    frames = tf.train.FeatureList(feature=[feature(row) for row in rng.randn(rng.randint(5, 40), 16)])
    return tf.train.SequenceExample(feature_lists={"feature_list": {"frames": frames}}).SerializeToString()


def static_table(keys: Any) -> Any:
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys))), -1)


def filled(table: Any, keys: Any, values: Any) -> Any:
    table.insert(keys, values)
    return table


def written(name: str, contents: bytes) -> str:
    with open(path := f"{folder.name}/{name}", "wb") as file:
        file.write(contents)
    return path


RECIPES: dict[str, Callable[..., Any]] = {
    # Matrices of n by n, and as many elements in other shapes.
    "x": lambda rng, n: normal(rng, n, n),
    "y": lambda rng, n: normal(rng, n, n),
    "p": lambda rng, n: uniform(rng, n, n),
    "q": lambda rng, n: uniform(rng, n, n),
    "i": lambda rng, n: integers(rng, n, n, n),
    "j": lambda rng, n: integers(rng, n, n, n) + 1,
    "mask": lambda rng, n: tf.constant(rng.rand(n, n) < 0.5),
    "half": lambda x: tf.cast(x, tf.float16),
    "double": lambda x: tf.cast(x, tf.float64),
    "z": lambda x, y: tf.complex(x, y),
    "huge": lambda rng, n: normal(rng, 5 * n, n),
    "row": lambda rng, n: normal(rng, n),
    "flat": lambda rng, n: normal(rng, n * n),
    "narrow": lambda rng, n: normal(rng, n * n // 4, 4),
    "ascending": lambda x: tf.sort(x),
    "labels": lambda rng, n: integers(rng, n, n),
    "flat_ids": lambda rng, n: integers(rng, 16 * n, n * n),
    "permutation": lambda rng, n: tf.constant(rng.permutation(n * n).astype(np.int32)),
    # Rows of 64, as in an embedding.
    "rows": lambda rng, n: normal(rng, 16 * n, 64),
    "ids": lambda rng, n: integers(rng, 16 * n, 16 * n),
    "long_ids": lambda ids: tf.cast(ids, tf.int64),
    "groups": lambda rng, n: integers(rng, n, 16 * n),
    "segments": lambda groups: tf.sort(groups),
    "places": lambda rng, n: integers(rng, n, n * n // 4, 2),
    "updates": lambda rng, n: normal(rng, n * n // 4),
    "variable": lambda rows: tf.Variable(rows),
    "slots": lambda rows: [tf.Variable(tf.abs(rows)) for _ in range(3)],
    # Images and sound.
    "maps": lambda rng, n: normal(rng, 8, n // 16 + 3, n // 16 + 3, 32),
    "photo": lambda rng, n: tf.constant(
        Image.fromarray(rng.randint(0, 256, (30, 40, 3), np.uint8)).resize((n, n // 2))
    ),
    "image": lambda photo: tf.cast(photo[None], tf.float32) / 255,
    **{kind: lambda photo, kind=kind: encoded(photo, kind) for kind in ("jpeg", "png", "bmp", "gif", "webp")},
    "boxes": lambda rng, n: (corners := uniform(rng, 16 * n, 2), tf.concat([corners, corners + 0.1], 1))[1],
    "scores": lambda rng, n: tf.constant(rng.permutation(16 * n).astype(np.float32) / (16 * n)),
    "sound": lambda rng, n: uniform(rng, 256 * n, 1),
    "wav": lambda sound: tf.audio.encode_wav(sound, 16000),
    "spectrogram": lambda sound: tf.raw_ops.AudioSpectrogram(input=sound, window_size=400, stride=160),
    "frames": lambda rng, n: normal(rng, n // 8 + 8, 16, 30),
    "transcripts": lambda rng, n: tf.sparse.from_dense(integers(rng, 28, 16, n // 64 + 2) + 1),
    "bytes_": lambda maps: tf.quantization.quantize(maps, -5, 5, tf.quint8)[0],
    "sums": lambda x: tf.quantization.quantize(x, -5, 5, tf.qint32)[0],
    # Linear algebra: one matrix, and a batch of small ones.
    "a": lambda rng, n: definite(rng, 1, n // 4)[0],
    "many": lambda rng, n: definite(rng, 2 * n, 8),
    "diagonals": lambda rng, n: uniform(rng, n // 4, 3, n // 4) + [[0.0], [3.0], [0.0]],
    # Sparse and ragged.
    "s": sparse,
    "t": sparse,
    "shuffled": lambda rng, s: tf.SparseTensor(rng.permutation(s.indices.numpy()), s.values, s.dense_shape),
    "sparse_ids": lambda rng, n, s: s.with_values(tf.cast(integers(rng, n, len(s.values)), tf.int64)),
    "serialized_rows": lambda s: tf.io.serialize_many_sparse(s),
    "lengths": lambda rng, n: integers(rng, 32, 16 * n),
    "r": lambda rng, lengths: tf.RaggedTensor.from_row_lengths(normal(rng, int(np.sum(lengths))), lengths),
    "ragged_ids": lambda rng, n, r: r.with_values(integers(rng, n, len(r.values))),
    "tokens": lambda lines: tf.strings.split(lines),
    "tags": lambda tokens: tokens[:, :3],
    "sparse_tags": lambda tags: tags.to_sparse(),
    # Strings and records.
    "words": lambda rng, n: tf.constant([f"Word{each}" for each in rng.zipf(1.3, 64 * n) % 20000]),
    "lines": lambda rng, n: tf.constant(
        [" ".join(f"Wörd{each}," for each in rng.randint(9999, size=rng.randint(5, 20))) for _ in range(4 * n)]
    ),
    "numerals": lambda rng, n: tf.constant([f"{each:.4f}" for each in rng.randn(64 * n)]),
    "blobs": lambda rng, n: tf.constant([rng.bytes(1024) for _ in range(4 * n)]),
    "base64": lambda lines: tf.io.encode_base64(lines),
    "code_points": lambda lines: tf.strings.unicode_decode(lines, "UTF-8"),
    "csv": lambda rng, n: tf.constant([",".join(f"{v:.3f}" for v in rng.randn(8)) + ",7,kind" for _ in range(4 * n)]),
    "examples": lambda rng, n: tf.constant([example(rng) for _ in range(2 * n)]),
    "json": lambda rng, n: tf.constant(['{"features": {"feature": {"a": {"int64List": {"value": [1, 2]}}}}}'] * n),
    "sequences": lambda rng, n: tf.constant([sequence_example(rng) for _ in range(n // 4)]),
    "serialized": lambda x: tf.io.serialize_tensor(x),
    "compressed": lambda i: tf.constant(zlib.compress(i.numpy().tobytes(), 1)),
    "path": lambda n, serialized: written(f"tensor{n}", serialized.numpy()),
    "vocabulary": lambda n: tf.constant([f"Word{each}" for each in range(16 * n)]),
    "vocabulary_file": lambda n, vocabulary: written(f"words{n}", b"\n".join(vocabulary.numpy())),
    "word_table": lambda vocabulary: static_table(vocabulary),
    "id_table": lambda n: static_table(np.arange(16 * n) * 3),
    "mutable_table": lambda long_ids: filled(
        tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, -1), long_ids, long_ids
    ),
    "dense_table": lambda long_ids: filled(
        tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, -1, -2, -3), long_ids, long_ids
    ),
}


class Inputs(dict):
    """Makes each input on first use, from a seed of its own, so that it is the same whichever cases run."""

    def __init__(self, n: int) -> None:
        super().__init__(n=n)

    def __missing__(self, name: str) -> Any:
        rng, parameters = np.random.RandomState(zlib.crc32(name.encode())), inspect.signature(RECIPES[name]).parameters
        needed = (key for key, parameter in parameters.items() if parameter.default is parameter.empty)
        return self.setdefault(name, RECIPES[name](*(rng if key == "rng" else self[key] for key in needed)))
