"""The versions that programs see."""

import contextlib
import datetime
from collections.abc import Iterator

VERSION = "2.21.0"
TF1_VERSION = "1.15.5"
TFCOMPAT_VERSION = "0.1.0"
GIT_VERSION = f"tfcompat-{TFCOMPAT_VERSION}"
COMPILER_VERSION = "none"
GRAPH_DEF_VERSION = 2474
TF1_GRAPH_DEF_VERSION = 134
GRAPH_DEF_VERSION_MIN_CONSUMER = 0
GRAPH_DEF_VERSION_MIN_PRODUCER = 0

_horizon = [datetime.date(2026, 1, 16)]  # 2.21's own, then those of open `forward_compatibility_horizon` blocks


def forward_compatible(year: int, month: int, day: int) -> bool:
    """Whether the given date is behind the forward compatibility horizon."""
    return _horizon[-1].timetuple()[:3] > (year, month, day)


@contextlib.contextmanager
def forward_compatibility_horizon(year: int, month: int, day: int) -> Iterator[None]:
    """A block in which `forward_compatible` compares with this date. No op of tfcompat's depends on it."""
    _horizon.append(datetime.date(year, month, day))
    try:
        yield
    finally:
        _horizon.pop()
