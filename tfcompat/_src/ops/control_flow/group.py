"""Ops that only order other ops."""

from __future__ import annotations

import builtins
import contextlib
from collections.abc import Sequence
from typing import Any

from tfcompat._src.composites.indexed_slices import IndexedSlices, convert_to_tensor_or_indexed_slices
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import colocate_with, control_dependencies, device_v1, graph_of, op_scope
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import nest


def no_op(name: str | None = None) -> Any:
    """An op that does nothing, but for waiting on its control dependencies. Eagerly it gives None."""
    return raw.NoOp(name=name)


def group(*inputs: object, **kwargs: str | None) -> Any:
    """An op that finishes when all `inputs` have; None eagerly.

    The inputs are ops or tensors, in any nest, and run in no particular order. The only keyword is `name`.
    """
    name = kwargs.pop("name", None)
    if kwargs:
        raise ValueError("Unknown keyword arguments: " + ", ".join(kwargs))
    if executing_eagerly():
        return None
    flat = nest.flatten(inputs, expand_composites=True)
    for item in flat:
        if not hasattr(item, "device") and not (item is None and graph_of(()).building_function):
            raise TypeError(
                f"'inputs' should be zero or more (nested) Tensors. Received '{item}' with type '{type(item)}'."
            )
    with op_scope(name, "group_deps", flat) as scope, control_dependencies(flat):
        devices = {getattr(item, "device", "") for item in flat}
        count_devices(flat)
        with device_v1(devices.pop()) if len(devices) == 1 and "" not in devices else contextlib.nullcontext():
            return raw.NoOp(name=scope)


def count_devices(items: Sequence[object]) -> None:
    """Before 1.15 groups ops that are on several devices, it groups those of each."""
    if op_count.is_on() and len(devices := {getattr(item, "device", "") for item in items}) > 1:
        op_count.add(len(devices))


def with_dependencies(dependencies: Sequence[Any], output_tensor: Any, name: str | None = None) -> Any:
    """`output_tensor`, once `dependencies` have run."""
    if executing_eagerly():
        return output_tensor
    with op_scope(name, "control_dependency", [*dependencies, output_tensor]) as scope:
        is_placed = isinstance(getattr(output_tensor, "op", None), Operation)
        with (
            colocate_with(output_tensor) if is_placed else contextlib.nullcontext(),
            control_dependencies(dependencies),
        ):
            value = convert_to_tensor_or_indexed_slices(output_tensor)
            if isinstance(value, IndexedSlices):
                return IndexedSlices(raw.Identity(value.values, name=scope), value.indices, value.dense_shape)
            return raw.Identity(value, name=scope)


def tuple_v1(tensors: Sequence[Any], name: str | None = None, control_inputs: Sequence[Any] | None = None) -> Any:
    """The same tensors, none of which is available before all are."""
    if executing_eagerly():
        return tensors
    with op_scope(name, "tuple", tensors):
        items = [t if t is None or isinstance(t, (Operation, IndexedSlices)) else convert(t) for t in tensors]
        for item in control_inputs or ():
            if not isinstance(getattr(item, "op", item), Operation):
                raise TypeError(f"'control_inputs' must only contain Operation or Tensor. Received: {type(item)}")
        waits = [getattr(item, "op", item) for item in (*items, *(control_inputs or ())) if item is not None]
        if not waits:
            raise ValueError(f"'tensors' must have at least one Tensor. Received: {tensors}.")
        gate = group(*waits)
        return [_after(gate, item) for item in items]


def _after(
    gate: Operation, item: Operation | Tensor | IndexedSlices | None
) -> Operation | Tensor | IndexedSlices | None:
    if item is None:
        return None
    return group(gate, item) if isinstance(item, Operation) else with_dependencies([gate], item)


def tuple(tensors: Sequence[Any], control_inputs: Sequence[Any] | None = None, name: str | None = None) -> Any:
    """A list of the same tensors, none of which is available before all are and `control_inputs` have run.

    An entry of None stays None. Eagerly there is nothing to wait for.
    """
    return tuple_v1(builtins.list(tensors), name, control_inputs)
