"""The methods and indexers that pandas's tables had."""

from __future__ import annotations

import datetime
import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np


def _labels(axis: Any, key: Any) -> object:
    """`ix` took integers for positions only where they could not be labels."""
    parts = [each for each in (key.start, key.stop) if each is not None] if isinstance(key, slice) else key
    if axis.inferred_type == "integer" or np.asarray(parts).dtype.kind not in "iu":
        return key
    if axis.inferred_type not in ("string", "datetime64") or not axis.is_unique:
        raise TypeError("pandas no longer has `ix`, and these integers may be labels or positions. Use loc or iloc.")
    return axis[key]


class _Ix:
    def __init__(self, table: Any) -> None:
        self._table = table

    def _key(self, key: object) -> object:
        if any(axis.nlevels > 1 for axis in self._table.axes):
            raise TypeError("pandas no longer has `ix`. With a MultiIndex, use loc or iloc.")
        if isinstance(key, tuple):
            return tuple(_labels(axis, each) for axis, each in zip(self._table.axes, key, strict=True))
        return _labels(self._table.index, key)

    def __getitem__(self, key: object) -> object:
        return self._table.loc[self._key(key)]

    def __setitem__(self, key: object, value: object) -> None:
        if self._table.ndim == 1:
            raise TypeError(
                "pandas no longer has `ix`, and a column no longer writes to its table. Use the table's loc."
            )
        self._table.loc[self._key(key)] = value


def _set_value(frame: Any, index: object, col: object, value: object) -> object:
    frame.at[index, col] = value
    return frame


# From a table to its old attribute.
Attributes = dict[str, Callable[[Any], object]]
_OF_BOTH: Attributes = {"ix": _Ix, "get_values": lambda table: lambda: table.to_numpy(copy=True)}
_OF_FRAMES: Attributes = {
    "applymap": lambda frame: frame.map,
    "get_value": lambda frame: lambda index, col: frame.at[index, col],
    "set_value": lambda frame: functools.partial(_set_value, frame),
}
_OF_SERIES: Attributes = {
    name: lambda series, name=name: getattr(series.to_numpy(copy=True), name)  # type: ignore[misc]
    for name in ("nonzero", "ravel")
}


def _answer_missing(table: Any, attributes: Attributes) -> None:
    """A column of the same name comes first, as it does today."""
    own = table.__getattr__

    def missing(self: object, name: str) -> object:
        try:
            return own(self, name)
        except AttributeError:
            if name not in attributes:
                raise
        return attributes[name](self)

    table.__getattr__ = missing


def restore(pandas: ModuleType) -> None:
    def as_matrix(self: Any, columns: list[str] | None = None) -> object:
        return (self if columns is None else self[columns]).to_numpy(copy=True)

    def append(
        self: Any, other: Any, ignore_index: bool = False, verify_integrity: bool = False, sort: bool = False
    ) -> object:
        if self.ndim == 2 and isinstance(other, (dict, pandas.Series)):
            other = pandas.Series(other).to_frame().T.infer_objects()
        elif self.ndim == 2 and isinstance(other, list) and not all(isinstance(row, type(self)) for row in other):
            other = pandas.DataFrame(other)
        parts = other if isinstance(other, list) else [other]
        return pandas.concat([self, *parts], ignore_index=ignore_index, verify_integrity=verify_integrity, sort=sort)

    for table, attributes in ((pandas.DataFrame, _OF_FRAMES), (pandas.Series, _OF_SERIES)):
        _answer_missing(table, _OF_BOTH | attributes)
        for name, method in (("as_matrix", as_matrix), ("append", append), ("iteritems", table.items)):
            if not hasattr(table, name):
                setattr(table, name, method)

    fillna = pandas.DataFrame.fillna
    fills = {"ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}

    # Not a Series's: filled in place, a column no longer changes its table, and pandas can only warn of that unwrapped.
    @functools.wraps(fillna)
    def fillna_by_method(self: object, *args: object, **kwargs: Any) -> object:
        if not args and kwargs.get("method") in fills:
            return getattr(self, fills[kwargs.pop("method")])(**kwargs)
        return fillna(self, *args, **kwargs)

    pandas.DataFrame.fillna = fillna_by_method
    for name, value in (("np", np), ("datetime", datetime.datetime)):
        vars(pandas).setdefault(name, value)
