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


_by_folded_name: dict[str, _Found] = {}


def by_snake_name(name: str) -> _Found:
    """The op behind a generated function's name, such as `mat_mul` or `_abs`."""
    if not _by_folded_name:
        _by_folded_name.update({key.lower().replace("_", ""): value for key, value in _op_table.all_ops().items()})
    found = _by_folded_name.get(name.replace("_", "")) or _by_folded_name.get(name.lower() if name[0].isupper() else "")
    if found is None or name.startswith("__"):
        raise AttributeError(f"tfcompat has no op named '{name}'")
    return found
