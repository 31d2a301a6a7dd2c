"""The one evaluator of constants: computes an op on NumPy ahead of a run, from inputs that are known.

Shape inference, lowering, tracing and the counting of a loop's trips all come here. Which ops qualify is
`Op.is_foldable`; the callers differ only in how much work is worth doing early, and in what an error means.
"""

import math
from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph import static_values
from tfcompat._src.graph.binding import Binding
from tfcompat._src.runtime import failures, tiers
from tfcompat._src.runtime.compile.kernel_calls import Value, calls_of
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Opaque


def fold(
    binding: Binding, values: Sequence[Value], most_work: float = math.inf, validate: bool = True
) -> list[Value] | None:
    """The op's results, or None if they cannot be had now, or within `most_work`. Raises what the op raises.

    An input that is not a NumPy array is unknown, though a traced one has its shape. Without `validate` the shape
    rule is skipped, and with it the limit.
    """
    op = binding.op
    if op.shape_only:
        is_known = not any(value is None or isinstance(value, Opaque) for value in values)
    else:
        is_known = all(type(value) is np.ndarray for value in values)
    if not (is_known and op.is_foldable and most_work >= 0):
        return None
    calls = calls_of(binding)
    if validate and calls.measure(calls.operands(values)) > most_work:
        return None
    return calls.on_numpy(list(values))


def try_fold(binding: Binding, values: Sequence[Value], most_work: float = math.inf) -> list[Value] | None:
    """`fold` for an op that may never run: if it fails, it does so when its turn comes, and only then."""
    try:
        return fold(binding, values, most_work)
    except Exception as error:
        if failures.is_from_signal_handler(error):
            raise
        return None


def work_allowed_in_program(binding: Binding) -> int:
    """The most work that a step may take for its results to become a program's constants; negative for none."""
    if binding.op.host or calls_of(binding).has_lists:
        return -1
    is_exact = all(dtype.is_integer or dtype.is_bool or dtype is dtypes.string for dtype in binding.out_dtypes)
    # With the NumPy tier off, what is left is the arithmetic that shapes and branches need.
    return tiers.LARGEST_EMBEDDED_CONSTANT if is_exact or not tiers.always_xla else -1


static_values.try_fold.fill(try_fold)
