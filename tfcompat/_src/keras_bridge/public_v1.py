"""What `tf.compat.v1.keras`, and `tf.keras` in the 1.15 dialect, answer with."""

from typing import Any

from tfcompat._src.keras_bridge import loading


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name != "__version__":
        raise AttributeError(name)
    return getattr(loading.load(1), name)


def __dir__() -> list[str]:
    return dir(loading.load(1))
