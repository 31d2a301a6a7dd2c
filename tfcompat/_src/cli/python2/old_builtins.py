"""Python 2's built-in functions, which translated modules get in place of today's."""

import decimal
import functools
import itertools
import math
import sys
from collections.abc import Callable, Iterable
from typing import SupportsFloat

from tfcompat._src.cli.python2 import files, modules, ordering, sets


def _round(number: SupportsFloat, ndigits: int = 0) -> float:
    """A half goes away from zero, and the result is a float."""
    if not math.isfinite(number):
        return float(number)
    exactly = decimal.Context(prec=decimal.MAX_PREC, rounding=decimal.ROUND_HALF_UP)
    return float(exactly.quantize(decimal.Decimal(float(number)), decimal.Decimal(1).scaleb(-int(ndigits))))


def _map(function: Callable[..., object] | None, *sequences: Iterable[object]) -> list[object]:
    """The shorter sequences are filled up with None."""
    if len(sequences) == 1:
        return list(map(function, *sequences) if function else sequences[0])
    rows = itertools.zip_longest(*sequences)
    return list(itertools.starmap(function, rows) if function else rows)


def _filter(function: Callable[[object], object] | None, sequence: Iterable[object]) -> object:
    kept = list(filter(function, sequence))
    return (
        "".join(map(str, kept)) if isinstance(sequence, str) else tuple(kept) if isinstance(sequence, tuple) else kept
    )


CHANGED = {
    "__import__": modules.old_import,
    "apply": lambda function, args=(), kwargs=None: function(*args, **(kwargs or {})),
    "basestring": (str, bytes),
    "buffer": memoryview,
    "cmp": ordering.cmp,
    "file": files.open_file,
    "filter": _filter,
    "input": lambda prompt="": eval(input(prompt), sys._getframe(1).f_globals, sys._getframe(1).f_locals),
    "intern": sys.intern,
    "long": int,
    "map": _map,
    "max": functools.partial(ordering.extreme, max),
    "min": functools.partial(ordering.extreme, min),
    "open": files.open_file,
    "range": lambda *limits: list(range(*limits)),
    "raw_input": input,
    "reduce": functools.reduce,
    "reload": modules.reload,
    "round": _round,
    "set": sets.OldSet,
    "sorted": ordering.old_sorted,
    "StandardError": Exception,
    "xrange": range,
    "zip": lambda *sequences: list(zip(*sequences)),
}
