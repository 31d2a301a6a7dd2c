"""Every top-level message, enum and enum constant by name (`messages.GraphDef`), built on first use."""

from typing import Any


def __getattr__(name: str) -> Any:
    if not name.startswith("_"):
        from tfcompat._src.protos.pool import NAMES

        if name in NAMES:
            globals()[name] = NAMES[name]
            return NAMES[name]
    raise AttributeError(f"there is no TensorFlow message or constant called {name!r}")
