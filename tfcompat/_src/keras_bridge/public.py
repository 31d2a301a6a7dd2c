"""What `tf.keras`, and its aliases in `tf`, answer with. Nothing here imports Keras until a name is asked for."""

import functools
import importlib.util
from typing import Any

from tfcompat._src.keras_bridge import installed, loading, selection


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name not in ("__version__", "__internal__"):
        raise AttributeError(name)
    return getattr(loading.load(2), name)


def __dir__() -> list[str]:
    return dir(loading.load(2))


def _in_private(name: str) -> object:
    """TensorFlow's private Keras is Keras 2 even beside Keras 3, so what that lacks comes from tf-keras."""
    keras = loading.load()
    return getattr(keras if hasattr(keras, name) or not installed.has(2) else loading.keras_2(2), name)


def _in_engine(name: str) -> object:
    engine: Any = _in_private("engine")
    own_name = f"{engine.__name__}.{name}"
    is_unloaded = not hasattr(engine, name) and hasattr(engine, "__path__") and importlib.util.find_spec(own_name)
    return importlib.import_module(own_name) if is_unloaded else getattr(engine, name)


def _in_saving(name: str) -> object:
    return getattr(_in_private("saving"), name)


def _in_saving_utils(name: str) -> object:
    return getattr(_in_saving("saving_utils"), name)


def _in_input_spec(name: str) -> object:
    """Keras's layers take only their own InputSpec. Those of `tf.layers` take any, and need no Keras."""
    if not installed.has(2):
        from tfcompat._src.v1.layers import input_spec

        return getattr(input_spec, name)
    return getattr(_in_engine("input_spec"), name)


def _stored(name: str) -> object:
    if selection.current().keras == 2:
        raise ImportError(f"This file holds Keras 3's {name}, but the program has Keras 2. Open it with `--keras 3`.")
    loading.load()
    from tfcompat._src.keras_bridge import stored_classes

    if name not in stored_classes.BY_NAME:
        raise AttributeError(name)
    return stored_classes.BY_NAME[name]


def _in_module(module: str, name: str) -> object:
    return getattr(getattr(loading.load(2), module), name)


_in_optimizers, _in_losses, _in_metrics, _in_initializers = (
    functools.partial(_in_module, module) for module in ("optimizers", "losses", "metrics", "initializers")
)
