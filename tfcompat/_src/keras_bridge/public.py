"""What `tf.keras`, and its aliases in `tf`, answer with. Nothing here imports Keras until a name is asked for."""

import functools
from typing import Any

from tfcompat._src.keras_bridge import loading

_keras = functools.cache(loading.load)


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name != "__version__":
        raise AttributeError(name)
    return getattr(_keras(), name)


def __dir__() -> list[str]:
    return dir(_keras())


def _in_module(module: str, name: str) -> object:
    return getattr(getattr(_keras(), module), name)


_in_optimizers, _in_losses, _in_metrics, _in_initializers = (
    functools.partial(_in_module, module) for module in ("optimizers", "losses", "metrics", "initializers")
)
