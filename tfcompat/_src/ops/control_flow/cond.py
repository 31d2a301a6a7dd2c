"""`cond`, `case` and `switch_case`."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, cast

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.flow_nodes import add_branches, inner_graph
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.control_flow.tensor_array import TensorArray, continuing_spec
from tfcompat._src.types import dtypes, errors, nest

Branch: TypeAlias = Callable[..., Any]  # called without arguments
Cases: TypeAlias = Sequence[tuple[Tensor | bool, Branch]] | dict[Tensor, Branch]


def as_result(value: object) -> Any:
    """A branch's or a loop body's result as a tensor or composite; an op becomes a tensor that waits for it."""
    if isinstance(value, Operation):
        with control_dependencies([value]), op_count.counted_as(1):
            return raw.Identity(True)
    if value is None or (isinstance(value, CompositeTensor) and not isinstance(value, TensorOperators)):
        return value
    tensor = convert(value)
    op_count.add(-tensor.dtype.is_ref)
    return raw.Identity(tensor) if tensor.dtype.is_ref else tensor


def _unwrapped(result: Any, strict: bool) -> Any:
    return result[0] if not strict and type(result) in (list, tuple) and len(result) == 1 else result


def _aligned(graphs: Sequence[FuncGraph], results: list[Any]) -> list[Any]:
    """Where only some branches give IndexedSlices, or with other index types, all give the same kind."""
    flats = [nest.flatten(result) for result in results]
    for position, options in enumerate(zip(*flats)):
        sliced = [each for each in options if isinstance(each, IndexedSlices)]
        all_sliced = len(sliced) == len(options)
        if not sliced or (all_sliced and len({each.indices.dtype.name for each in sliced}) == 1):
            continue
        for graph, flat in zip(graphs, flats):
            with graph.as_default():
                each = flat[position]
                if all_sliced:
                    flat[position] = IndexedSlices(
                        each.values, raw.Cast(each.indices, DstT=dtypes.int64), each.dense_shape
                    )
                else:
                    flat[position] = convert(each)
    return [nest.pack_sequence_as(result, flat) for result, flat in zip(results, flats)]


def _require_same(results: Sequence[Any], names: str) -> None:
    for other in results[1:]:
        try:
            nest.assert_same_structure(results[0], other, expand_composites=True)
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"{names} must have the same number, type, and overall structure of return values.\n{error}"
            ) from None
        for a, b in zip(nest.flatten(results[0], True), nest.flatten(other, True)):
            if (a is None) != (b is None):
                raise ValueError(f"{names} must return None in the same places, but gave {a} and {b}.")
            if a is not None and a.dtype.base_dtype is not b.dtype.base_dtype:
                raise TypeError(
                    f"{names} must have the same number, type, and overall structure of return values. "
                    f"Tensors {a} and {b} have different types."
                )


def _require_apart(graphs: Sequence[FuncGraph], is_case: bool) -> None:
    labels = {id(graph): f"branch {i}" if is_case else ("true_fn", "false_fn")[i] for i, graph in enumerate(graphs)}
    for graph in graphs:
        for tensor in graph.external_captures:
            if isinstance(tensor, SymbolicTensor) and (owner := labels.get(id(tensor.graph))):
                raise errors.InaccessibleTensorError(
                    f"Tensor {tensor.name} in {owner} is accessed from {labels[id(graph)]}. It was made at "
                    f"{tensor.op.origin}; make it before the branches."
                )


def _branch_on(
    selector: Tensor, functions: Sequence[Callable[[], Any]], is_case: bool, scope: str, strict: bool
) -> Any:
    graphs, results = [], []
    op_count.use(selector)
    # A Switch and three views of it, or one If; later, a Merge or an Identity for each result.
    op_count.add(1 if op_count.is_in_function() else 4)
    for index, function in enumerate(functions):
        graphs.append(inner_graph(scope + (f"branch{index}" if is_case else ("true", "false")[index])))
        graphs[-1].is_v1_flow &= not is_case
        with graphs[-1].as_default():
            results.append(nest.map_structure(as_result, _unwrapped(function(), strict)))
    names = "The branches of tf.switch_case" if is_case else "true_fn and false_fn arguments to tf.cond"
    if len({len(nest.flatten(result)) for result in results}) == 1:
        results = _aligned(graphs, results)
    for graph, index in zip(graphs, range(len(results))):
        with graph.as_default():
            flat = nest.flatten(results[index], expand_composites=True)
            graph.outputs = [graph.capture(convert(tensor)) for tensor in flat if tensor is not None]
    _require_apart(graphs, is_case)
    _require_same(results, names)
    with op_count.hidden():
        node = add_branches(selector, graphs, is_case, scope)
    if not node.outputs and not graphs[0].ordered:
        return results[0]
    outputs = iter([raw.Identity(tensor) for tensor in node.outputs])
    model = nest.map_structure(_widest, *results)
    flat = [None if each is None else next(outputs) for each in nest.flatten(results[0], expand_composites=True)]
    return nest.pack_sequence_as(model, flat, expand_composites=True)


def _widest(first: object, *others: Any) -> object:
    """What to rebuild a result as: for a composite, a type that fits every branch's."""
    if not isinstance(first, CompositeTensor):
        return first
    if isinstance(first, TensorArray):
        return continuing_spec([first, *others])
    spec = first._type_spec
    return spec.most_specific_common_supertype([other._type_spec for other in others]) or spec


def cond_v1(
    pred: TensorLike,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Branch | None = None,
    fn2: Branch | None = None,
) -> Any:
    """`true_fn()` or `false_fn()`. In a graph both are traced, and only the ops of the one taken run.

    They must return the same structure and dtypes. Unless `strict`, a list or tuple of one result is unpacked. `fn1`
    and `fn2` are the functions' old names. The graph gets an `If` op, not Switch and Merge, so a tensor made inside a
    branch cannot be fetched.
    """
    for label, function, old in (("true_fn", true_fn, fn1), ("false_fn", false_fn, fn2)):
        if function is not None and old is not None:
            raise TypeError(f"cond(): '{label}' and its old name may not be set simultaneously.")
        if function is None and old is None:
            raise TypeError(f"cond(): '{label}' argument required")
        if not callable(old if function is None else function):
            raise TypeError(f"'{label}' must be callable.")
    true_fn, false_fn = cast(
        "tuple[Branch, Branch]", (fn1 if true_fn is None else true_fn, fn2 if false_fn is None else false_fn)
    )
    if executing_eagerly():
        return _unwrapped(true_fn() if pred else false_fn(), strict)
    if isinstance(pred, bool):
        raise TypeError("pred must not be a Python bool")
    with op_scope(name, "cond", [pred]) as scope:
        pred = convert(pred)
        op_count.add(-(pred.dims != ()))
        return _branch_on(
            pred if pred.dims == () else raw.Squeeze(pred), [true_fn, false_fn], False, cast(str, scope), strict
        )


def cond(
    pred: TensorLike, true_fn: Branch | None = None, false_fn: Branch | None = None, name: str | None = None
) -> Any:
    """`true_fn()` if the scalar `pred` is true, else `false_fn()`.

    In a graph both are traced, and must return the same structure and dtypes. Only the ops made inside the one taken
    run; ops made outside run either way. A tensor made inside a branch cannot be fetched.

    >>> x = tf.constant(3)
    >>> int(tf.cond(x > 0, lambda: x * 2, lambda: -x))
    6
    """
    return cond_v1(pred, true_fn, false_fn, strict=True, name=name)


def smart_constant_value(pred: TensorLike) -> Any:
    """The predicate's value if it is known now, else None."""
    if isinstance(pred, Tensor):
        value = known_value(pred)
        return None if value is None else value[()]
    if pred in (0, 1):
        return bool(pred)
    raise TypeError(f"Argument `pred` must be a Tensor, or a Python bool, or 1 or 0. Received: {pred!r}")


def smart_cond(
    pred: TensorLike, true_fn: Branch | None = None, false_fn: Branch | None = None, name: str | None = None
) -> Any:
    """Like `cond`, but builds just one branch when the predicate is known."""
    for label, function in (("true_fn", true_fn), ("false_fn", false_fn)):
        if not callable(function):
            raise TypeError(f"Argument `{label}` must be callable. Received {function}")
    value = None if isinstance(pred, TensorOperators) and not isinstance(pred, Tensor) else smart_constant_value(pred)
    return (
        cond_v1(pred, true_fn, false_fn, name=name) if value is None else cast(Branch, true_fn if value else false_fn)()
    )


def _pairs(pred_fn_pairs: Cases, exclusive: bool, allow_python: bool) -> list[tuple[Tensor | bool, Branch]]:
    if not isinstance(pred_fn_pairs, (list, tuple, dict)):
        raise TypeError(f"'pred_fn_pairs' must be a list, tuple, or dict. Received: {type(pred_fn_pairs)}")
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, dict) else pred_fn_pairs)
    if isinstance(pred_fn_pairs, dict) and not isinstance(pred_fn_pairs, collections.OrderedDict):
        if not executing_eagerly():
            pairs.sort(key=lambda pair: pair[0].name)
        elif not exclusive:
            raise ValueError(
                "Unordered dictionaries are not supported for 'pred_fn_pairs' when `exclusive=False` and eager."
            )
    for pair in pairs:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(f"Each entry in 'pred_fn_pairs' must be a 2-tuple. Received {pair}.")
        if not (
            pair[0].dtype is dtypes.bool_ if isinstance(pair[0], Tensor) else allow_python and isinstance(pair[0], bool)
        ):
            raise TypeError(f"pred must be Tensor of type bool, got: {pair[0]}")
        if not callable(pair[1]):
            raise TypeError(f"fn for pred {pair[0]} must be callable.")
    return pairs


def _case(
    choose: Callable[..., Any],
    pairs: list[tuple[Tensor | bool, Branch]],
    default: Branch | None,
    exclusive: bool,
    name: str | None,
) -> Any:
    if default is not None and not callable(default):
        raise TypeError("default must be callable.")
    predicates = [pred for pred, _ in pairs]
    with op_scope(name, "case", predicates):
        checks = []
        if exclusive and len(pairs) > 1:
            checks.append(
                _require_true_count(
                    predicates,
                    19,
                    lambda count: count <= 1,
                    "Input error: exclusive=True: more than 1 conditions evaluated as True:",
                )
            )
        if default is None:
            pairs, last = pairs[:-1], pairs[-1]

            def default() -> Any:
                with control_dependencies(
                    [
                        _require_true_count(
                            predicates,
                            33,
                            lambda count: count > 0,
                            "Input error: None of conditions evaluated as True:",
                        )
                    ]
                ):
                    return last[1]()

        for pred, function in reversed(pairs):
            default = functools.partial(choose, pred, function, default)
        with control_dependencies(checks):
            return default()


def _require_true_count(
    predicates: Sequence[Tensor | bool], ops_in_1_15: int, accept: Callable[[Tensor], Tensor], message: str
) -> Operation | None:
    with op_count.counted_as(ops_in_1_15):
        flags = raw.Pack([convert(pred) for pred in predicates])
        count = raw.Sum(raw.Cast(raw.Reshape(flags, [-1]), DstT=dtypes.int32), 0)
        return raw.Assert(accept(count), [message, flags], summarize=len(predicates))


def case_v1(
    pred_fn_pairs: Cases,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """The function of the first true predicate, or `default`."""
    return _case(
        functools.partial(cond_v1, strict=strict), _pairs(pred_fn_pairs, exclusive, False), default, exclusive, name
    )


def case(
    pred_fn_pairs: Cases,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """Calls the function of the first true predicate among the (predicate, function) pairs, or else `default`.

    It raises InvalidArgumentError if none is true and there is no default, or if several are and `exclusive` is set.
    Unless `strict`, a list or tuple of one result is unpacked.
    """
    return case_v1(pred_fn_pairs, default, exclusive, strict, name)


def smart_case(
    pred_fn_pairs: Cases, default: Branch | None = None, exclusive: bool = False, name: str = "smart_case"
) -> Any:
    """Like `case`, but takes Python bools too, and builds no branch whose predicate is known to be false."""
    return _case(smart_cond, _pairs(pred_fn_pairs, exclusive, True), default, exclusive, name)


def case_with(
    cond_fn: Callable[..., object],
    pred_fn_pairs: Cases,
    default: Branch | None,
    exclusive: bool,
    name: str | None,
    allow_python_preds: bool = False,
    **cond_kwargs: object,
) -> object:
    """`case`, built from the caller's own version of `cond`."""
    pairs = _pairs(pred_fn_pairs, exclusive, allow_python_preds)
    return _case(functools.partial(cond_fn, **cond_kwargs), pairs, default, exclusive, name)


def switch_case(
    branch_index: Tensor,
    branch_fns: Sequence[Branch] | Sequence[tuple[int, Branch]] | dict[int, Branch],
    default: Branch | None = None,
    name: str | None = "switch_case",
) -> Any:
    """The function at `branch_index`; out of range, `default` or else the last one."""
    if not isinstance(branch_index, Tensor):
        raise TypeError(f"'branch_index' must be a Tensor, got {type(branch_index)}")
    if not branch_index.dtype.is_integer:
        raise TypeError(f"'branch_index' must be an integer Tensor, got {branch_index.dtype}")
    if not isinstance(branch_fns, (list, tuple, dict)):
        raise TypeError("'branch_fns' must be a list, tuple, or dict")
    if not branch_fns:
        raise ValueError("Must provide at least one item in 'branch_fns'")
    entries = list(branch_fns.items() if isinstance(branch_fns, dict) else branch_fns)
    entries = list(enumerate(entries)) if all(map(callable, entries)) else entries
    for entry in entries:
        if not isinstance(entry, tuple) or len(entry) != 2:
            raise TypeError(f"Each entry in 'branch_fns' must be a 2-tuple. Received {entry}.")
        if not isinstance(entry[0], int):
            raise TypeError(f"key must be a Python `int`, got {type(entry[0])}")
        if not callable(entry[1]):
            raise TypeError(f"fn for key {entry[0]} must be callable.")
    keys = sorted(key for key, _ in entries)
    if keys != list(range(len(keys))):
        raise ValueError(f"branch indices (keys) must form contiguous range of [0 to {len(keys)}) but found {keys}")
    functions = [function for _, function in sorted(entries, key=lambda entry: entry[0])] + [default] * (
        default is not None
    )
    if executing_eagerly():
        return functions[index if 0 <= (index := int(branch_index)) < len(functions) else -1]()
    with op_scope(name, "case", [branch_index]) as scope:
        return _branch_on(branch_index, functions, True, cast(str, scope), strict=True)


def execute_fn_for_device(device_branch_fns: Mapping[str, Branch], default_fn: Branch, name: str = "execute_fn") -> Any:
    """Calls the "CPU" function, or else `default_fn`. XLA compiles it for any device, so no other is ever chosen."""
    with op_scope(name, "execute_fn", []):
        return {kind.upper(): function for kind, function in device_branch_fns.items()}.get("CPU", default_fn)()
