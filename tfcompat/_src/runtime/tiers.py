"""Chooses between NumPy and XLA from sizes and counts, never from a clock, so that runs repeat.

Work is counted in element operations, each about a nanosecond. Work moves to XLA once NumPy has spent
about what a compile costs, and sooner for a step whose shapes hold still.
"""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

SMALL_OP = 2**18  # below this, NumPy finishes before an XLA call would start
SMALL_STEP = 2**16
PRODUCT_DISCOUNT = 32  # a multiply-add inside BLAS is this much cheaper than an element operation
STEP_OVERHEAD = 4000
LARGEST_EMBEDDED_CONSTANT = 4096
REMEMBERED_SIGNATURES = 256  # for each op or segment

_ARRAYS_OF_ANY_CALL, _PER_ARRAY, _PER_BARE_STEP = 8, 10000, 2000

COMPILE = 2**26
_COMPILE_PER_STEP = 2**21
STEADY_SIGNATURES = 4
_RUNS_BEFORE_COMPILING_SMALL = 4

# A long step mostly repeats itself: each op is traced, but XLA compiles like ones once.
_TRACING_PER_STEP = 2**19
_COMPILE_PER_KIND = 2**24
_SHORT_COMPILE = 2**31  # about what TensorFlow takes to start
_RUNS_TO_COME = 8  # for each one so far, of a step whose shapes hold still

LEAST_OPEN_SIZE = 2  # 1 would broadcast
_PADDED_CALL = 2**19
_FUSING_GAIN = 4
_SLOW_CONVOLUTION = 2  # NumPy takes that many times longer again, to copy the patches
_STEP_AMONG_LARGE = 4 * STEP_OVERHEAD  # on large arrays, an element operation is a quarter of a nanosecond


def _from_environment() -> bool:
    setting = os.environ.get("TFCOMPAT_XLA", "") or "auto"
    if setting not in ("auto", "always"):
        raise ValueError(f"TFCOMPAT_XLA must be 'auto' or 'always', but it is {setting!r}.")
    return setting == "always"


always_xla = _from_environment()


@contextlib.contextmanager
def xla_always(enabled: bool = True) -> Iterator[None]:
    """Turns the NumPy tier off for a block, as TFCOMPAT_XLA=always does for a process."""
    global always_xla
    before, always_xla = always_xla, enabled
    try:
        yield
    finally:
        always_xla = before


def op_is_worth_compiling(work: int, runs: int) -> bool:
    return work * (runs + 1) >= COMPILE


def passing_costs_more(arrays: int, work: int, steps: int) -> bool:
    """Whether handing this many arrays into and out of a program takes longer than NumPy does for its steps."""
    return (arrays - _ARRAYS_OF_ANY_CALL) * _PER_ARRAY > max(work, 0) + steps * _PER_BARE_STEP


def excess_compile(steps: int, kinds: int) -> int:
    """How much longer than a short compile that of `steps` ops will take, if `kinds` of them differ."""
    return max(0, steps * _TRACING_PER_STEP + kinds * _COMPILE_PER_KIND - _SHORT_COMPILE)


def segment_is_worth_compiling(work: int, runs: int, steps: int, excess: int) -> bool:
    """For a step whose shapes hold still. `work` is that of one run, measured by the first.

    A long compile waits until the runs that can be expected would pay for its `excess`.
    """
    can_pay = runs * _RUNS_TO_COME * (work + steps * STEP_OVERHEAD) >= excess
    return can_pay and runs >= (_RUNS_BEFORE_COMPILING_SMALL if work < SMALL_STEP else 1)


def are_rare(runs: int, calls: int) -> bool:
    """Whether shapes are an exception among a step's `calls` since they first came, as an epoch's last batch is."""
    return calls > 2 * STEADY_SIGNATURES * runs


class StepCost(NamedTuple):
    """Of one run of some steps. `products` is the part of their `work` that a library does on either tier."""

    work: int
    products: int
    convolutions: int  # among the products
    steps: int
    traced: int  # the steps, and those in their bodies

    @property
    def op_by_op(self) -> int:
        return self.work + self.convolutions * _SLOW_CONVOLUTION + self.steps * _STEP_AMONG_LARGE

    @property
    def gains_from_fusing(self) -> bool:
        """Then padded programs will soon take over, and those of single ops would be compiled in vain."""
        return 3 * self.padded(1) < 2 * self.op_by_op

    def padded(self, growth: float) -> int:
        """As one program, whose padding makes `growth` times the work."""
        return _PADDED_CALL + int(growth * (self.products + (self.work - self.products) // _FUSING_GAIN))


def is_too_small_to_pad(work: int, steps: int) -> bool:
    """Even finding its program would take a good part of its time."""
    return work + steps * _STEP_AMONG_LARGE < 8 * _PADDED_CALL


def bucket_for(size: int) -> int:
    """What a step's size is padded to: one of four sizes between two powers of two."""
    step = max(8, 1 << max(size.bit_length() - 3, 0))
    return -(-size // step) * step


def least_in_bucket(size: int, most: int) -> int:
    """Smaller sizes may use a program until they have their own. The higher this is, the more a trace can prove."""
    return min(size, max(most // 3, LEAST_OPEN_SIZE))


def bucket_is_worth_compiling(lost: int, cost: StepCost) -> bool:
    """`lost` is what its program would have saved so far. At least as many runs are likely to follow."""
    return 2 * lost >= COMPILE + cost.traced * _COMPILE_PER_STEP


def loop_is_worth_compiling(work: int, trips: int, steps: int) -> bool:
    """Sooner than its body alone would be, which would only waste a compile."""
    return always_xla or has_cost_a_compile(work, 2 * trips + 2, steps)


def has_cost_a_compile(work: int, runs: int, steps: int) -> bool:
    return runs * (work + steps * STEP_OVERHEAD) >= COMPILE + steps * _COMPILE_PER_STEP
