"""Statistics of a node, such as its floating-point operations, from functions that programs register."""

from collections.abc import Callable
from typing import Protocol

Calculator = Callable[..., "OpStats"]

_calculators: dict[tuple[str, str], Calculator] = {}


class _Node(Protocol):
    op: str


class OpStats:
    """One statistic of a node. Its value is None if unknown; `+=` adds those that are known."""

    def __init__(self, statistic_type: str, value: float | None = None) -> None:
        self.statistic_type, self.value = statistic_type, value

    def __iadd__(self, other: "OpStats") -> "OpStats":
        if other.statistic_type != self.statistic_type:
            raise ValueError(f"Can't add an OpStat of type {other.statistic_type} to one of {self.statistic_type}.")
        if other.value is not None:
            self.value = other.value if self.value is None else self.value + other.value
        return self


class RegisterStatistics:
    """Decorator for a function `(graph, node_def) -> OpStats`."""

    def __init__(self, op_type: str, statistic_type: str) -> None:
        if not (isinstance(op_type, str) and isinstance(statistic_type, str)):
            raise TypeError("op_type and statistic_type must be strings.")
        self._key = op_type, statistic_type

    def __call__(self, f: Calculator) -> Calculator:
        _calculators[self._key] = f
        return f


def get_stats_for_node_def(graph: object, node: _Node, statistic_type: str) -> OpStats:
    """What the function registered for this op and statistic gives. tfcompat registers none itself."""
    calculator = _calculators.get((node.op, statistic_type))
    return calculator(graph, node) if calculator else OpStats(statistic_type)
