"""The values that kernels work on: NumPy or JAX arrays, and opaque host objects."""

import contextlib
import ctypes
import math
import threading
import types
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, Union

import numpy as np

from tfcompat._src.types.dtypes import DType
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    import jax

# The marks give the kind of an op's attribute that is annotated so.
Array: TypeAlias = Annotated[Union[np.ndarray, "jax.Array"], "tensor"]  # a JAX tracer too
ArrayModule: TypeAlias = types.ModuleType  # numpy or jax.numpy
Shape: TypeAlias = tuple[int, ...]  # of a value
Sizes: TypeAlias = tuple[int | None, ...]  # of a tensor whose rank is known
Dims: TypeAlias = Annotated[Sizes | None, "shape"]  # None for an unknown rank

_NARROWED = {np.dtype(np.int64): np.dtype(np.int32), np.dtype(np.uint64): np.dtype(np.uint32)}

XLA_ALIGNMENT = 64
_FEWEST_PUT_WHOLE = 2**13

# A value that may be on a device, as a NumPy array. Where there can be an accelerator, the runtime counts the wait.
to_host: Slot[Callable[[Array], np.ndarray]] = Slot("to_host", np.asarray)


class Opaque:
    """The value of a scalar resource or variant tensor: a variable, a queue, a list, a dataset."""

    __slots__ = ("__weakref__",)
    shape: tuple[int, ...] = ()
    ndim = 0
    size = 1
    handle_data: Any = None


def boxed(value: Array | Opaque) -> Array:
    """An array as it is; an opaque scalar inside an array of objects, which is how several variants are held."""
    return np.array(value, object) if isinstance(value, Opaque) else value


class NotCompilable(Exception):
    """Raised while tracing by work that XLA cannot express; the executor then drives it from the host."""


class _Width(threading.local):
    narrow = False


_width = _Width()


def array_dtype(dtype: DType) -> np.dtype[Any]:
    """The dtype that a kernel gives an array of `dtype`. It is narrower only for a JAX caller with x64 off."""
    if not _width.narrow:
        return dtype.numpy
    if dtype.name in ("float64", "complex128"):
        raise TypeError(f"This computation uses {dtype.name}. Turn on jax_enable_x64 to run it under JAX.")
    return _NARROWED.get(dtype.numpy, dtype.numpy)


@contextlib.contextmanager
def narrowed(narrow: bool) -> Iterator[None]:
    """Makes `array_dtype` follow a caller whose JAX has 64-bit types off."""
    before, _width.narrow = _width.narrow, narrow
    try:
        yield
    finally:
        _width.narrow = before


def is_concrete(value: object) -> bool:
    """Whether a kernel's input is on the host, so that Python may look at it."""
    return isinstance(value, (np.ndarray, np.generic, bool, int, float))


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
    """An array of numbers at an address where XLA reads it in place. It copies any other."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + XLA_ALIGNMENT, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % XLA_ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


def set_at(array: Array, index: Any, values: Array) -> Array:
    """A copy of `array` with `array[index] = values`, for either array module."""
    if not isinstance(array, (np.ndarray, np.generic)):
        return array.at[index].set(values)
    result = np.array(array)
    result[index] = values
    return result


def put_rows(array: np.ndarray, indices: np.ndarray, rows: np.ndarray) -> None:
    """`array[indices] = rows`, in place. NumPy copies rows several times quicker if it sees each as one element."""
    if rows.size < _FEWEST_PUT_WHOLE or array.dtype.hasobject or not array.flags.c_contiguous:
        array[indices] = rows
        return
    whole_row = np.dtype((np.void, array[:1].nbytes))
    array.reshape(-1).view(whole_row).put(indices, np.ascontiguousarray(rows, array.dtype).reshape(-1).view(whole_row))


_UFUNCS: dict[str, np.ufunc] = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


def combine_at(array: Array, index: Any, values: Array, how: str = "add") -> Array:
    """A copy of `array` with `values` merged in by add, multiply, min or max; repeated indices all count."""
    if not isinstance(array, (np.ndarray, np.generic)):
        return getattr(array.at[index], how)(values)
    result = np.array(array)
    _UFUNCS[how].at(result, index, values)
    return result
