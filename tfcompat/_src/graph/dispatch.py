"""The one dispatch point: converts an op's inputs, then runs it or adds it to the graph, and tells the tapes."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph.binding import AttrValueError, Binding, DTypeMismatch, Layout, regroup
from tfcompat._src.graph.context import get_default_graph, state
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import graph_of
from tfcompat._src.graph.signature import REQUIRED, Arg
from tfcompat._src.graph.tensor import EagerTensor, Tensor, out_of_scope
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.types import dtypes, errors, switches
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    from tfcompat._src.graph.registry import Op

_BINDINGS_PER_OP = 512
execute: Slot[Callable[[Binding, Sequence[EagerTensor]], Sequence[Tensor]]] = Slot("execute")
# Under `enable_check_numerics`: gives a new node's outputs, each behind a check.
check_outputs: Callable[[Operation], Sequence[Tensor]] | None = None


def apply(op: Op, inputs: Sequence[Any], attrs: dict[str, Any], name: str | None = None) -> Any:
    """Applies `op`, and returns a tensor, a list, a named tuple, or for no outputs the Operation (eagerly None)."""
    eager = state.eager
    if not (switches.eager if eager is None else eager):
        return _add_to_graph(op, inputs, attrs, name)
    tensors, layout = inputs, None
    for value in inputs:
        if type(value) is not EagerTensor or op.has_lists:
            tensors, layout = _convert_inputs(op, inputs, attrs, None)
            for tensor in tensors:
                if type(tensor) is not EagerTensor:
                    raise out_of_scope(tensor)
            break
    try:
        binding = bind(op, tensors, layout, attrs)
    except (DTypeMismatch, AttrValueError) as refusal:
        message = f"{getattr(refusal, 'at_run', refusal)} [Op:{op.name}]"
        raise errors.InvalidArgumentError(None, None, message) from None
    outputs = execute.call(binding, tensors)
    if state.recorders:
        for recorder in state.recorders:
            recorder.record_op(binding, None, tensors, outputs)
    return outputs[0] if op.single else _structure(binding, outputs, None)


def _add_to_graph(op: Op, inputs: Sequence[Any], attrs: dict[str, Any], name: str | None) -> object:
    graph = graph_of(inputs)
    if graph is not get_default_graph():
        with graph.as_default():
            return _add_to_graph(op, inputs, attrs, name)
    node_name = graph.claim_name(name or op.name)
    tensors, layout = _convert_inputs(op, inputs, attrs, node_name)
    try:
        binding = bind(op, tensors, layout, attrs)
    except (DTypeMismatch, AttrValueError) as refusal:
        raise (TypeError if isinstance(refusal, TypeError) else ValueError)(str(refusal)) from None
    node = graph.add_node(binding, tensors, node_name)
    for recorder in state.recorders:
        recorder.record_op(node.binding, node, tensors, node.outputs)
    outputs = node.outputs if check_outputs is None else check_outputs(node)
    return outputs[0] if op.single else _structure(node.binding, outputs, node)


def bind(op: Op, tensors: Sequence[Tensor], layout: Layout, attrs: dict[str, Any]) -> Binding:
    if op.cacheable:
        key = (layout, *[tensor.dtype.name for tensor in tensors], *attrs.items())
        try:
            return op.bindings[key]
        except KeyError:
            pass
        except (TypeError, ValueError):  # a list or an array among the attributes
            known = {name: value for name, value in attrs.items() if value is not None and name in op.attrs}
            frozen = attrs | {name: op.attrs[name].normalise(value) for name, value in known.items()}
            if all(name in op.attrs for name in attrs):
                return bind(op, tensors, layout, frozen)
    binding = Binding(op, [tensor.dtype for tensor in tensors], layout, attrs)
    if op.cacheable and not any(isinstance(value, Tensor) for value in attrs.values()):
        if len(op.bindings) >= _BINDINGS_PER_OP:
            op.bindings.clear()
        op.bindings[key] = binding
    return binding


def _as_list(op: Op, arg: Arg, value: object) -> Sequence[object]:
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"Expected list for '{arg.name}' argument to '{op.name}' Op, not {value!r}.")
    return value


def _convert_inputs(
    op: Op, inputs: Sequence[Any], attrs: dict[str, Any], scope: str | None
) -> tuple[list[Any], Layout]:
    """Plain values take the dtype of the tensors that share their type attribute."""
    layout = None
    if op.has_lists:
        layout = tuple(len(_as_list(op, a, value)) if a.is_list else None for a, value in zip(op.inputs, inputs))
    tensors: list[Any] = []
    plain = []
    settled: dict[str | None, Any] = {}
    for arg, given in zip(op.inputs, inputs):
        for index, value in enumerate(given) if layout and arg.is_list else ((None, given),):
            if isinstance(value, Tensor):
                if arg.is_ref and not value.dtype.is_ref:
                    raise _not_mutable(op, arg)
                settled.setdefault(arg.type_attr, value.dtype)
            else:
                if type(value) not in (int, float, list, tuple):
                    value = underlying(value)
                typed = isinstance(getattr(value, "dtype", None), dtypes.DType)
                plain.append((len(tensors), arg, index, typed))
                if typed:
                    settled.setdefault(arg.type_attr, value.dtype)
            tensors.append(value)
    for position, arg, index, typed in plain:
        value, dtype, hint, type_attr = tensors[position], None, None, arg.type_attr or ""
        if arg.is_type_list:
            hint = attrs[type_attr][index] if attrs.get(type_attr) else None
        elif not typed and (dtype := arg.dtype or settled.get(type_attr) or attrs.get(type_attr)) is None:
            default = op.attrs[type_attr].default
            hint = None if default is REQUIRED or isinstance(value, (np.ndarray, np.generic)) else default
        name = arg.name if index is None else f"{arg.name}_{index}"
        tensor = tensors[position] = _convert_input(op, arg, value, dtype, hint, scope, name)
        settled.setdefault(type_attr, tensor.dtype)
    return tensors, layout


def _convert_input(
    op: Op,
    arg: Arg,
    value: object,
    dtype: DTypeLike | None,
    hint: DTypeLike | None,
    scope: str | None,
    name: str | None,
) -> Tensor:
    dtype = None if dtype is None else dtypes.as_dtype(dtype).base_dtype
    if scope is None:
        return convert(value, dtype, None, hint, arg.is_ref)
    scopes = get_default_graph().scopes
    before, scopes.name = scopes.name, scope
    try:
        tensor = convert(value, dtype, name, hint, arg.is_ref)
    except TypeError as error:
        if dtype is None:
            raise
        raise TypeError(
            f"Expected {dtype.name} passed to parameter '{arg.name}' of op '{op.name}', "
            f"got {value!r} of type '{type(value).__name__}' instead. Error: {error}"
        ) from None
    except ValueError as error:
        raise ValueError(f"Tried to convert '{arg.name}' to a tensor and failed. Error: {error}") from None
    finally:
        scopes.name = before
    if arg.is_ref and not tensor.dtype.is_ref:
        raise _not_mutable(op, arg)
    return tensor


def _not_mutable(op: Op, arg: Arg) -> TypeError:
    return TypeError(f"'{op.name}' Op requires that input '{arg.name}' be a mutable tensor (e.g.: a tf.Variable)")


@functools.cache
def _result_type(op: Op) -> Callable[..., tuple[object, ...]]:
    return collections.namedtuple(op.name, [arg.name for arg in op.outputs], rename=True)  # type: ignore[misc]


def _structure(binding: Binding, outputs: Sequence[Tensor], node: Operation | None) -> object:
    op = binding.op
    if not op.outputs:
        return node
    if len(op.outputs) == 1:
        return list(outputs) if outputs or node is None or not node.has_effects else node
    return _result_type(op)(*regroup(outputs, binding.out_layout))
