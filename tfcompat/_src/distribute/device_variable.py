"""`values_v2.DistributedVariable`: several variables, of which the current device picks one."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from tfcompat._src.distribute.context import canonicalize, current_device, has_strategy
from tfcompat._src.distribute.variables import VariableWithCopies
from tfcompat._src.functions.function import trace_contexts

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.variables.resource import BaseResourceVariable

_serial_numbers = itertools.count()
_alive: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def _device_of_trace() -> str | None:
    return (current_device() or None) if _alive else None


trace_contexts.append(_device_of_trace)


class DistributedVariable(VariableWithCopies):
    """Reads and writes go to the copy on the current device, or else to the first. Nothing keeps them equal.

    With `enable_packed_handle`, the device that a `tf.function` is called on counts too.
    """

    def __init__(self, variables: Sequence[Any], *, enable_packed_handle: bool = False) -> None:
        super().__init__(variables)
        self._variables, self._is_packed = list(variables), enable_packed_handle
        self._by_device = {canonicalize(each.device): each for each in variables}
        self._unique_id = f"{self._shared_name}_distributed_{next(_serial_numbers)}"
        _alive[id(self)] = self

    def _copy(self) -> BaseResourceVariable:
        device = current_device(of_caller=self._is_packed or has_strategy())
        return self._by_device.get(device and canonicalize(device), self._values[0])

    def to_proto(self, export_scope: str | None = None) -> NoReturn:
        raise TypeError("DistributedVariable doesn't support to_proto")

    @staticmethod
    def from_proto(variable_def: Message, import_scope: str | None = None) -> NoReturn:
        raise TypeError("DistributedVariable doesn't support from_proto")
