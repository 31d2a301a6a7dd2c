"""What h5py, NumPy and scikit-learn did in the day of standalone Keras, which cannot do without it."""

import functools
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from tfcompat._src.process.import_hooks import when_imported
from tfcompat._src.process.keras_patches import add

if TYPE_CHECKING:
    from h5py import AttributeManager


class _Empty(np.ndarray):
    """It is false, as every empty array was before NumPy 2.2. Keras asks so whether a layer has weights."""

    def __bool__(self) -> bool:
        return False


def _as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")  # h5py 3 decodes so, whatever the bytes are


def _h5py(h5py: ModuleType) -> None:
    if h5py.version.version_tuple[0] < 3:
        return
    read, write = h5py.AttributeManager.__getitem__, h5py.AttributeManager.__setitem__

    @functools.wraps(read)
    def read_bytes_as_bytes(self: "AttributeManager", name: str) -> object:
        value = read(self, name)
        if isinstance(value, np.ndarray) and not value.size:
            return value.view(_Empty)
        text = h5py.check_string_dtype(self.get_id(name).dtype)
        if text is None or text.encoding != "ascii" or text.length is not None or isinstance(value, h5py.Empty):
            return value
        return _as_bytes(value) if isinstance(value, str) else np.frompyfunc(_as_bytes, 1, 1)(value).astype(value.dtype)

    @functools.wraps(write)
    def write_lists_at_fixed_length(self: "AttributeManager", name: str, value: object) -> None:
        is_texts = isinstance(value, (list, tuple)) and value and all(type(each) is bytes for each in value)
        write(self, name, np.array(value) if is_texts else value)

    h5py.AttributeManager.__setitem__ = write_lists_at_fixed_length
    h5py.AttributeManager.__getitem__ = read_bytes_as_bytes
    h5py.Dataset.value = property(lambda self: self[()])


def scikit_learn_tags(estimator: object) -> object:
    """Since 1.6, scikit-learn asks every estimator for its tags."""
    from sklearn.utils import Tags, TargetTags

    return Tags(estimator_type=None, target_tags=TargetTags(required=True))


def convert_kernel(kernel: np.ndarray) -> np.ndarray:
    """The kernel mirrored in space, which turns Theano's convolution into TensorFlow's, and back."""
    if not 3 <= np.ndim(kernel) <= 5:
        raise ValueError(f"Invalid kernel shape: {np.shape(kernel)}")
    return np.flip(kernel, tuple(range(np.ndim(kernel) - 2))).copy()


def _index_with_tuples(user: ModuleType) -> None:
    vars(user)["convert_kernel"] = convert_kernel  # Keras's own indexes with a list of slices


@functools.cache
def restore() -> None:
    """HDF5 attributes that were written as bytes are read as bytes, and the wrappers for scikit-learn have tags."""
    when_imported("h5py", _h5py)
    for user in ("keras.utils.conv_utils", "keras.utils.layer_utils"):
        when_imported(user, _index_with_tuples)
    when_imported("keras.wrappers.scikit_learn", lambda old: add(old.BaseWrapper, __sklearn_tags__=scikit_learn_tags))
