"""The MNIST reader of TensorFlow 1's tutorials, for files that are on disk already."""

from __future__ import annotations

import collections
import gzip
import io
import math
import os
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np

from tfcompat._src.formats.files import gfile
from tfcompat._src.formats.files.file_object import GFile
from tfcompat._src.ops.random.random_seed import get_seed
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.dtypes import DTypeLike

Datasets = collections.namedtuple("Datasets", "train validation test")
Datasets.__doc__ = "The three `DataSet`s that `read_data_sets` gives."

_GZIP = b"\x1f\x8b"
_BYTES = 0x800  # an IDX file's first number is this plus its rank


def _read_idx(file: BinaryIO | GFile, rank: int) -> np.ndarray:
    name, data = getattr(file, "name", "the file"), file.read()
    stream = gzip.GzipFile(fileobj=io.BytesIO(data)) if data.startswith(_GZIP) else io.BytesIO(data)
    try:
        magic, *shape = struct.unpack(f">{rank + 1}I", stream.read(4 * rank + 4))
        if magic != _BYTES + rank:
            raise ValueError(f"Invalid magic number {magic} in MNIST file: {name}")
        values = np.frombuffer(stream.read(), np.uint8)
    except (struct.error, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"The MNIST file {name} is damaged: {error}") from None
    if values.size < math.prod(shape):
        raise ValueError(f"The MNIST file {name} is cut short: it has {values.size} values for the shape {shape}.")
    return values[: math.prod(shape)].reshape(shape)


def extract_images(f: BinaryIO | GFile) -> np.ndarray:
    """The uint8 [count, rows, columns, 1] images in an open IDX file, gzipped or not. ValueError if it is damaged."""
    print("Extracting", f.name)
    return _read_idx(f, 3)[..., None]


def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int) -> np.ndarray:
    """A float64 matrix with one row for each label, which is 1 in the label's column."""
    return np.eye(num_classes)[labels_dense.ravel()]


def extract_labels(f: BinaryIO | GFile, one_hot: bool = False, num_classes: int = 10) -> np.ndarray:
    """The uint8 labels in an open IDX file, gzipped or not; with `one_hot`, as rows of `num_classes` floats."""
    print("Extracting", f.name)
    labels = _read_idx(f, 1)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


class DataSet:
    """Images and labels, served in batches. As in TensorFlow, making one seeds NumPy's global generator."""

    def __init__(
        self,
        images: Any,  # arrays, or with `fake_data` anything
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: DTypeLike = dtypes.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        np.random.seed(get_seed(seed)[seed is not None])
        if (dtype := dtypes.as_dtype(dtype).base_dtype) not in (dtypes.uint8, dtypes.float32):
            raise TypeError(f"Invalid image dtype {dtype!r}, expected uint8 or float32")
        if not fake_data:
            if len(images) != len(labels):
                raise ValueError(f"There are {len(images)} images but {len(labels)} labels.")
            if reshape:
                images = images.reshape(len(images), math.prod(images.shape[1:]))
            if dtype is dtypes.float32:
                images = images.astype(np.float32) * np.float32(1 / 255)
        self._images, self._labels, self.one_hot = images, labels, one_hot
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    @property
    def images(self) -> np.ndarray:
        return self._images

    @property
    def labels(self) -> np.ndarray:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        return self._epochs_completed

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]

    def _take(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(self._index_in_epoch, self._index_in_epoch + count)
        self._index_in_epoch = rows.stop
        return self._images[rows], self._labels[rows]

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        """The next examples. A batch that passes the end of an epoch is filled from the next one."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and not self._epochs_completed and not self._index_in_epoch:
            self._shuffle()
        left = self._num_examples - self._index_in_epoch
        if batch_size <= left:
            return self._take(batch_size)
        last = self._take(left)
        self._epochs_completed, self._index_in_epoch = self._epochs_completed + 1, 0
        if shuffle:
            self._shuffle()
        images, labels = map(np.concatenate, zip(last, self._take(batch_size - left)))
        return images, labels


def _open(folder: str | os.PathLike[str], stem: str) -> GFile:
    for name in (f"{stem}.gz", stem):
        if gfile.exists(gfile.join(folder, name)):
            return GFile(gfile.join(folder, name), "rb")
    message = f"{gfile.join(folder, stem)}.gz does not exist. tfcompat downloads nothing: put MNIST's four files there."
    raise errors.NotFoundError(None, None, message)


def read_data_sets(
    train_dir: str | os.PathLike[str],
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: DTypeLike = dtypes.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    """The training, validation and test sets, from the four IDX files in `train_dir`.

    Unlike TensorFlow it downloads nothing: a missing file is a NotFoundError, and `source_url` is not used. The first
    `validation_size` training examples become the validation set. float32 pixels are scaled into [0, 1].
    """
    if fake_data:
        return Datasets(*[DataSet([], [], True, one_hot, dtype, seed=seed) for _ in Datasets._fields])
    parts = []
    for prefix in ("train", "t10k"):
        with _open(train_dir, f"{prefix}-images-idx3-ubyte") as x, _open(train_dir, f"{prefix}-labels-idx1-ubyte") as y:
            parts.append((extract_images(x), extract_labels(y, one_hot)))
    (images, labels), test = parts
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"Validation size should be between 0 and {len(images)}. Received: {validation_size}.")
    train = images[validation_size:], labels[validation_size:]
    validation = images[:validation_size], labels[:validation_size]
    return Datasets(*[DataSet(*part, dtype=dtype, reshape=reshape, seed=seed) for part in (train, validation, test)])


def load_mnist(train_dir: str | os.PathLike[str] = "MNIST-data") -> Datasets:
    """`read_data_sets` with its defaults. The four files must be in `train_dir` already."""
    return read_data_sets(train_dir)
