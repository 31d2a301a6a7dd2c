"""Counters and gauges that libraries keep of their own use. They live in this process and are sent nowhere."""

from typing import ClassVar


class Cell:
    """One value of a metric."""

    def __init__(self, value: int | str) -> None:
        self._value = value

    def value(self) -> int | str:
        return self._value

    def set(self, value: int | str) -> None:
        self._value = value

    def increase_by(self, value: int) -> None:
        self._value = int(self._value) + value


class _Metric:
    _start: ClassVar[int | str] = 0

    def __init__(self, name: str, description: str, *labels: str) -> None:
        self._name, self._label_count = name, len(labels)
        self._cells: dict[tuple[str, ...], Cell] = {}

    def get_cell(self, *labels: str) -> Cell:
        """The cell for these values of the labels."""
        if len(labels) != self._label_count:
            raise ValueError(f"The {self._name} expects taking {self._label_count} labels")
        return self._cells.setdefault(labels, Cell(self._start))


class Counter(_Metric):
    """A count for each combination of labels."""


class IntGauge(_Metric):
    """An integer for each combination of labels, at first 0."""


class BoolGauge(_Metric):
    """A flag for each combination of labels, at first False."""

    _start = False


class StringGauge(_Metric):
    """A text for each combination of labels, at first empty."""

    _start = ""
