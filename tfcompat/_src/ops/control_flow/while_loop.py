"""`while_loop`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.flow_nodes import COUNTING_VARIABLES, add_loop, inner_graph
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import common_dims, compatible
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.control_flow.cond import as_result
from tfcompat._src.ops.control_flow.tensor_array import TensorArray, continuing_spec
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import ShapeLike, TensorShape

Function = Callable[..., Any]
LIMIT_OPS = 9  # that 1.15 makes before the body, to count up to `maximum_iterations`


def _is_composite(value: object) -> bool:
    return isinstance(value, CompositeTensor) and not isinstance(value, TensorOperators)


def _model(value: Any, invariant: Any) -> tuple[Tensor | TypeSpec, list[Dims]]:
    """What a loop variable is rebuilt from, and the dims that each of its tensors keeps."""
    if isinstance(invariant, TypeSpec) and not invariant.is_compatible_with(value):
        raise TypeError(f"The shape invariant {invariant!r} is not compatible with the loop variable {value!r}.")
    if not _is_composite(value):
        if invariant is None:
            return value, [value.dims]
        dims = (invariant.shape if isinstance(invariant, TensorSpec) else TensorShape(invariant)).static
        if common_dims(value.dims, dims) != dims:
            raise ValueError(
                f"The shape invariant specified for {value.name} is not compatible with the initial shape of the loop "
                f"variable. It enters the loop with shape {value.shape}, "
                f"but the specified shape invariant is {TensorShape(dims)}."
            )
        return value, [dims]
    spec = continuing_spec([value]) if isinstance(value, TensorArray) else value._type_spec
    if invariant is not None:
        spec = (
            invariant
            if isinstance(invariant, TypeSpec)
            else value._shape_invariant_to_type_spec(TensorShape(invariant))
        )
    return spec, [part.shape.static for part in nest.flatten(spec, expand_composites=True)]


def _body_results(results: object, variables: Sequence[object], was_single: bool) -> Sequence[object]:
    """The body's results in the structure of the loop variables; lists and tuples may stand for each other."""
    if not isinstance(results, (list, tuple)) or (was_single and len(results) != 1):
        results = [results]
    nest.assert_same_structure(list(variables), list(results), check_types=False)
    return results


def _eager_loop(
    cond: Function, body: Function, variables: Sequence[object], limit: Tensor | None, was_single: bool
) -> Sequence[object]:
    rounds, model = 0, variables
    while (limit is None or rounds < int(limit)) and cond(*variables):
        variables = _body_results(body(*variables), model, was_single)
        rounds += 1
    return nest.map_structure(
        lambda value: value if isinstance(value, TensorOperators) else as_result(value), variables
    )


def _checked(result: Tensor, argument: Tensor, first: Tensor) -> Tensor:
    if result.dtype.base_dtype is not argument.dtype:
        raise TypeError(
            f"The loop variable {first.name} has dtype {first.dtype.name} before the loop, "
            f"but {result.dtype.name} after one iteration."
        )
    if not compatible(result.dims, argument.dims) or common_dims(result.dims, argument.dims) != argument.dims:
        raise ValueError(
            f"Input tensor `{first.name}` enters the loop with shape {argument.shape}, "
            f"but has shape {result.shape} after one iteration. To allow the shape to vary across iterations, "
            "use the `shape_invariants` argument of tf.while_loop to specify a less-specific shape."
        )
    return result


def _graph_loop(
    cond: Function,
    body: Function,
    variables: Sequence[object],
    invariants: Nest[ShapeLike | TypeSpec],
    limit: Tensor | None,
    was_single: bool,
    scope: str,
    **attrs: int,
) -> Sequence[object]:
    outer = get_default_graph()
    leaves = [as_result(value) for value in nest.flatten(variables)]
    if any(leaf is None for leaf in leaves):
        raise ValueError("None values not supported as loop variables.")
    declared = (
        [None] * len(leaves) if invariants is None else nest.flatten_up_to(variables, invariants, check_types=False)
    )
    models, dims = zip(*map(_model, leaves, declared))
    initial = [outer.capture(convert(part)) for part in nest.flatten(leaves, expand_composites=True)]
    shapes = [each for group in dims for each in group]

    def rebuilt(tensors: Sequence[Tensor]) -> Sequence[object]:
        return nest.pack_sequence_as(variables, nest.pack_sequence_as(list(models), tensors, expand_composites=True))

    cond_graph, body_graph = inner_graph(f"{scope}cond"), inner_graph(f"{scope}body")
    start = op_count.now()
    body_graph.entered = cond_graph.entered
    op_count.use(limit, cond_graph)
    op_count.add(LIMIT_OPS * (limit is not None))
    for graph in (cond_graph, body_graph):
        for tensor, shape in zip(initial, shapes):
            graph.add_argument(tensor.dtype, shape, f"{scope}Placeholder", like=tensor)
    with cond_graph.as_default():
        go = as_result(cond(*rebuilt(cond_graph.arguments)))
        go = go if go.dims == () else raw.Squeeze(go)
        cond_graph.outputs = [cond_graph.capture(go)]
    op_count.add(1 + 2 * len(initial))  # LoopCond, and a Switch and an Identity for each variable
    with body_graph.as_default():
        results = nest.flatten(_body_results(body(*rebuilt(body_graph.arguments)), variables, was_single))
        results = [as_result(_like(result, leaf)) for result, leaf in zip(results, leaves)]
        flat = nest.flatten(results, expand_composites=True)
        if len(flat) != len(initial):
            raise ValueError(f"The loop body must return the kinds of value that it gets: {leaves}, not {results}.")
        body_graph.outputs = [
            _checked(body_graph.capture(convert(result)), argument, first)
            for result, argument, first in zip(flat, body_graph.arguments, initial)
        ]
    op_count.add(2 * (len(initial) + (limit is not None)))  # a NextIteration and an Exit
    with op_count.hidden():
        node = add_loop(cond_graph, body_graph, initial, scope, limit, **attrs)
        finals = [raw.Identity(tensor) for tensor in node.outputs[: COUNTING_VARIABLES + len(initial)]]
    if op_count.is_in_function():  # the While, its two counting constants, and an Identity for each result
        op_count.move_to(start + 3 + len(node.outputs))
    return rebuilt(finals[COUNTING_VARIABLES:])


def _like(result: object, first: Tensor) -> object:
    if isinstance(result, (TensorOperators, CompositeTensor)) or _is_composite(first) or hasattr(result, "outputs"):
        return result
    return convert(result, hint=first.dtype)


def while_loop_v1(
    cond: Function,
    body: Function,
    loop_vars: Nest[TensorLike | CompositeTensor],
    shape_invariants: Nest[ShapeLike | TypeSpec] | None = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: TensorLike | None = None,
    return_same_structure: bool = False,
) -> Any:
    """Repeats `body` while `cond` holds. Iterations run one after another, and values stay on their device.

    Both get `loop_vars` as arguments. In a graph a variable must keep its dtype, and its shape unless
    `shape_invariants` allows more. A single variable comes back without its list, unless `return_same_structure`. The
    graph gets a `While` op, so a tensor made inside cannot be fetched.
    """
    for label, function in (("cond", cond), ("body", body)):
        if not callable(function):
            raise TypeError(f"'{label}' must be callable.")
    if parallel_iterations < 1:
        raise TypeError("'parallel_iterations' must be a positive integer.")
    is_bare = not isinstance(loop_vars, (list, tuple))
    if not is_bare and not loop_vars:
        raise ValueError("'loop_vars' must be provided.")
    variables: Any = [loop_vars] if is_bare else loop_vars
    if shape_invariants is not None and is_bare:
        shape_invariants = [shape_invariants]
    with op_scope(name, "while", nest.flatten(variables)) as scope:
        limit = None if maximum_iterations is None else convert(maximum_iterations, name="maximum_iterations")
        if limit is not None and limit.dims != ():
            raise ValueError(f"'maximum_iterations' must be a scalar. Received shape: {limit.shape}")
        if executing_eagerly():
            results = _eager_loop(cond, body, variables, limit, len(variables) == 1)
            if len(variables) > 1 and hasattr(variables, "_fields"):
                results = type(variables)(*results)
        else:
            results = _graph_loop(
                cond,
                body,
                variables,
                shape_invariants,
                limit,
                len(variables) == 1,
                cast(str, scope),
                parallel_iterations=parallel_iterations,
            )
        if not back_prop:
            results = nest.map_structure(_without_gradient, results, expand_composites=not executing_eagerly())
    if is_bare or (len(variables) == 1 and not return_same_structure and not nest.is_nested(results[0])):
        return results[0]
    return results


def _without_gradient(value: object) -> object:
    if isinstance(value, TensorOperators) and (value.dtype.is_floating or value.dtype is dtypes.variant):
        with op_count.hidden():
            return raw.StopGradient(value)
    return value


def while_loop(
    cond: Function,
    body: Function,
    loop_vars: Nest[TensorLike | CompositeTensor],
    shape_invariants: Nest[ShapeLike | TypeSpec] | None = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: TensorLike | None = None,
    name: str | None = None,
) -> Any:
    """Repeats `loop_vars = body(*loop_vars)` while `cond(*loop_vars)` holds, and returns the last values.

    In a graph each function is traced once, and a variable must keep its dtype, and its shape unless `shape_invariants`
    allows more. Iterations run one after another, so `parallel_iterations` and `swap_memory` have no effect. If values
    decide the number of rounds, `maximum_iterations` lets the gradient compile as one program.

    >>> [int(x) for x in tf.while_loop(lambda i, total: i < 4, lambda i, total: (i + 1, total + i), (0, 0))]
    [4, 6]
    """
    return while_loop_v1(
        cond,
        body,
        loop_vars,
        shape_invariants,
        parallel_iterations,
        back_prop,
        swap_memory,
        name,
        maximum_iterations,
        True,
    )


structured_while_loop = functools.partial(while_loop_v1, return_same_structure=True)
