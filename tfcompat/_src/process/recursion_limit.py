"""Makes room on Python's stack for deep nests of branches and loops. The limit is only ever raised."""

import sys

_PLAIN_NESTING = 12  # fits in Python's default limit
_FRAMES_PER_LEVEL = 40


def make_room_for(depth: int) -> None:
    """Building, differentiating and running such a nest all recurse."""
    if depth > _PLAIN_NESTING:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + _FRAMES_PER_LEVEL * depth))
