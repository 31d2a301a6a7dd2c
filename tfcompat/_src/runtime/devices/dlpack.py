"""Hands tensors to other array libraries, and takes theirs, through DLPack capsules."""

import ctypes

import jax

from tfcompat._src.graph.tensor import EagerTensor, Tensor
from tfcompat._src.runtime.devices import backend
from tfcompat._src.types import dtypes
from tfcompat._src.types.checks import invalid

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Header(ctypes.Structure):
    """The first fields of a DLTensor."""

    _fields_ = [("data", ctypes.c_void_p), ("device_type", ctypes.c_int32), ("device_id", ctypes.c_int32)]


class _Producer:
    """A bare capsule as the object that array libraries now expect."""

    def __init__(self, capsule: object) -> None:
        try:
            header = _Header.from_address(_capsule_pointer(capsule, b"dltensor"))
        except ValueError:
            raise invalid(
                f'DLPack tensor must be a capsule with name "dltensor", got {capsule!r}. '
                "A DLPack tensor may be consumed at most once."
            ) from None
        self._capsule, self._device = capsule, (header.device_type, header.device_id)

    def __dlpack__(self, **_: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device


def to_dlpack(tf_tensor: Tensor) -> object:
    """A DLPack capsule of an eager tensor, which another array library can take once. Strings and resources are
    refused.
    """
    if not isinstance(tf_tensor, EagerTensor):
        raise invalid(f"The argument to `to_dlpack` must be a TF tensor, not Python object: {tf_tensor!r}")
    try:
        return tf_tensor.__dlpack__()
    except BufferError as error:
        raise invalid(str(error)) from None


def from_dlpack(dlcapsule: object) -> EagerTensor:
    """A tensor on the capsule's memory, which its producer must not change afterwards."""
    producer = _Producer(dlcapsule)
    backend.default_device()  # starts JAX with the devices that were asked for
    with jax.enable_x64(True):
        array = jax.dlpack.from_dlpack(producer)
    return EagerTensor(array, dtypes.as_dtype(array.dtype))
