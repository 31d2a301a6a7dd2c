"""`tf.raw_ops`: every registered op by its TensorFlow name, as `raw.MatMul(a, b, transpose_a=True)`."""

import typing

from tfcompat._src.graph import op_table as _op_table

_Found: typing.TypeAlias = typing.Any  # imported by name, Any would hide the op Any


def __getattr__(name: str) -> _Found:
    found = _op_table.find(name) if name[0].isupper() else None
    if found is None:
        raise AttributeError(f"tfcompat has no op named '{name}'")
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return sorted(_op_table.all_ops())
