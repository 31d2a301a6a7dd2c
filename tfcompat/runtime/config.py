"""`tf.config`'s numeric settings."""

from tfcompat.runtime import backend


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Whether a GPU may multiply float32 matrices at reduced precision. It applies to programs compiled from now on."""
    backend.tensor_float_32 = bool(enabled)


def tensor_float_32_execution_enabled() -> bool:
    return backend.tensor_float_32
