"""`to_jax`: a function, or part of a Session's graph, as a pure JAX function and its parameters."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.function import Function, function
from tfcompat._src.functions.pure import PureGraph
from tfcompat._src.functions.trace_types import Literal, Structure
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.types import nest
from tfcompat._src.types.arrays import Array, array_dtype, narrowed
from tfcompat._src.types.cell import Cell, ResourceStore, eager_store

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TraceType

# The graph to run, its flat arguments, and how to arrange its results.
Call = tuple[PureGraph, list[Any], Callable[[list[Any]], Any]]
Dispatch = Callable[[Sequence[Any], Mapping[str, Any]], Call]


def _arrays_of(wanted: TraceType, value: object) -> list[Any]:
    if isinstance(wanted, Structure):
        return [array for part, item in zip(wanted.parts, wanted.parts_of(value)) for array in _arrays_of(part, item)]
    if isinstance(wanted, Literal):
        wanted.cast(value, None)
        return []
    if not isinstance(wanted, TensorSpec):
        raise TypeError(f"to_jax takes only dense tensors as arguments, but one is a {wanted}.")
    return [value]


def _as_spec(value: object) -> object:
    if isinstance(value, (jax.Array, np.ndarray, np.generic, EagerTensor)):
        dtype = value.dtype.numpy if isinstance(value, EagerTensor) else value.dtype
        return TensorSpec(value.shape, jax.dtypes.canonicalize_dtype(dtype))
    return value


def _concrete_for(
    source: Function | ConcreteFunction, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> ConcreteFunction:
    if isinstance(source, ConcreteFunction):
        return source
    if source.input_signature is not None:
        return source.get_concrete_function()  # type: ignore[no-any-return]
    args, kwargs = nest.map_structure(_as_spec, (args, kwargs))
    return source.get_concrete_function(*args, **kwargs)  # type: ignore[no-any-return]


def _of_function(
    source: Function | ConcreteFunction, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[PureGraph, set[int], Dispatch]:
    graphs: dict[ConcreteFunction, PureGraph] = {}

    def pure(concrete: ConcreteFunction) -> PureGraph:
        if concrete not in graphs:
            graph = concrete.graph
            graphs[concrete] = PureGraph(
                graph.arguments, graph.captures, graph.outputs, graph.control_outputs, eager_store
            )
        return graphs[concrete]

    def dispatch(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        concrete = _concrete_for(source, args, kwargs)
        if concrete._has_structure:
            given = concrete.function_type.signature.bind_partial(*args, **kwargs).arguments
            wanted = concrete.function_type.parameters
            arrays = [array for name, value in given.items() for array in _arrays_of(wanted[name].annotation, value)]
        else:
            arrays = [*args, *(kwargs[key] for key in concrete._arg_keywords[len(args) :] if key in kwargs)]
        return pure(concrete), arrays, lambda results: concrete.function_type.output.from_tensors(iter(results))

    first = _concrete_for(source, args, kwargs)
    trainable = {id(variable.handle.array) for variable in first.trainable_variables}
    # A TensorFlow 1 model's reference variables live in its graph, and are not captured.
    listed = first.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
    references = [variable for variable in listed if variable.dtype.is_ref]
    return pure(first), trainable | _cells_of(references, pure(first)), dispatch


def _cells_of(variables: Sequence[Any], graph: PureGraph) -> set[int]:
    names = {
        name for variable in variables for name in (variable.op.name, variable.op.attrs.get("shared_name")) if name
    }
    return {id(cell) for cell in graph.cells if cell.name in names}


def _of_session(session: Session, fetches: object, feeds: object = ()) -> tuple[PureGraph, set[int], Dispatch]:
    graph = session.graph
    flat = [graph.as_graph_element(each) for each in nest.flatten(fetches)]
    fed = [graph.as_graph_element(each, allow_operation=False) for each in nest.flatten(feeds)]
    nodes = [each for each in flat if isinstance(each, Operation)]
    store = ResourceStore()  # with the Session's variables, which closing it would take away
    store._named.update(session._store._named)
    pure = PureGraph(fed, [], [each for each in flat if not isinstance(each, Operation)], nodes, store)

    def arranged(results: list[Any]) -> object:
        remaining = iter(results)
        return nest.pack_sequence_as(fetches, [None if isinstance(x, Operation) else next(remaining) for x in flat])

    def dispatch(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        if kwargs:
            raise TypeError(f"Pass the feeds by position, not by keyword: {sorted(kwargs)}")
        return (
            pure,
            nest.flatten_up_to(list(feeds) if isinstance(feeds, (list, tuple)) else [feeds], list(args)),
            arranged,
        )

    return pure, _cells_of(graph.get_collection(GraphKeys.TRAINABLE_VARIABLES), pure), dispatch


def _unique_names(cells: Sequence[Cell]) -> dict[int, str]:
    taken: dict[str, int] = {}
    for cell in cells:
        name = re.sub(r"_load_\d+$", "", cell.name) or "random_state"  # loading a model adds that suffix
        candidates = itertools.chain([name], (f"{name}_{count}" for count in itertools.count(1)))
        taken[next(each for each in candidates if each not in taken)] = id(cell)
    return {key: name for name, key in taken.items()}


def _value_of(cell: Cell) -> Array:
    with narrowed(not jax.config.jax_enable_x64):
        return jnp.array(cell.read(), array_dtype(cell.dtype))  # a copy, which the caller may donate


def to_jax(
    source: Callable[..., object] | Session, /, *args: object, with_state: bool = False, **kwargs: object
) -> tuple[Any, ...]:
    """A pure function `apply(params, *args)`, and `params`: a dictionary of the trainable variables by name.

    `source` is a function or a `tf.function` followed by example arguments, a concrete function or a loaded
    signature, or a Session followed by `fetches` and `feeds`. Other variables keep the values that they have now.

    If `source` updates those or draws random numbers, pass `with_state=True`. The result is then `apply`,
    `params` and `state`, and `apply(params, state, *args)` returns its result and the new state.
    """
    if isinstance(source, Session):
        first, trainable, dispatch = _of_session(source, *args, **kwargs)
    else:
        source = source if isinstance(source, (Function, ConcreteFunction)) else function(source)
        first, trainable, dispatch = _of_function(source, args, kwargs)
    names = _unique_names(first.cells)
    params = {names[id(cell)]: _value_of(cell) for cell in first.cells if id(cell) in trainable}
    others = {names[id(cell)]: _value_of(cell) for cell in first.cells if id(cell) not in trainable}

    def check(graph: PureGraph) -> None:
        if unknown := [cell.name or "a random stream" for cell in graph.cells if id(cell) not in names]:
            raise ValueError(f"These arguments use state that the examples did not: {unknown}. Call to_jax for them.")
        written = [names[id(cell)] for cell in graph.written]
        if updated := [name for name in written if name in params]:
            raise ValueError(f"to_jax cannot convert updates of trainable variables, such as {updated[0]}.")
        if written and not with_state:
            raise ValueError(f"This computation changes {written}. Pass with_state=True to to_jax.")

    def apply_with_state(
        params: Mapping[str, Array], state: Mapping[str, Array], /, *args: object, **kwargs: object
    ) -> tuple[Any, dict[str, Array]]:
        graph, arrays, arranged = dispatch(args, kwargs)
        check(graph)
        values = {**jax.lax.stop_gradient(state), **params}
        results, written = graph(arrays, [values[names[id(cell)]] for cell in graph.cells])
        changes = zip((names[id(cell)] for cell in graph.written), jax.lax.stop_gradient(written))
        return arranged(results), {**state, **dict(changes)}

    def apply(params: Mapping[str, Array], /, *args: object, **kwargs: object) -> Any:
        return apply_with_state(params, others, *args, **kwargs)[0]

    check(first)
    return (apply_with_state, params, others) if with_state else (apply, params)
