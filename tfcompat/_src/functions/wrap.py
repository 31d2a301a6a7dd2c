"""`wrap_function`: TensorFlow 1 code as a callable, with a Session's rules for what runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.first_call import FirstCallVariables, creating_with
from tfcompat._src.functions.signature import FunctionType
from tfcompat._src.functions.trace import FunctionGraph, call_on_placeholders, set_outputs, trace
from tfcompat._src.graph.context import executing_eagerly_outside_functions, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import name_scope_v1
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.runtime.execute.lifting import copy_subgraph
from tfcompat._src.types import nest
from tfcompat._src.variables.creators import variable_creator_scope
from tfcompat._src.variables.resource import BaseResourceVariable, UninitializedVariable

if TYPE_CHECKING:
    from tfcompat._src.variables.variable import Variable


class VariableHolder:
    """Keeps alive, by name, the variables that functions make. With `share_variables`, a name is made once."""

    def __init__(self, fn: Callable[..., Any] | None = None, share_variables: bool = False) -> None:
        self._fn, self._share_variables = fn, share_variables
        self.variables: dict[str, Any] = {}

    def variable_creator_scope(self, next_creator: Callable[..., Any], **kwargs: Any) -> Variable:
        with name_scope_v1(kwargs.get("name"), "Variable") as scope:
            name = scope.removesuffix("/")
        variable = self.variables.get(name) if self._share_variables else None
        if variable is None:
            variable = self.variables[name] = next_creator(**kwargs | {"name": scope})
        keys = kwargs.get("collections")
        keys = [GraphKeys.GLOBAL_VARIABLES] if keys is None else list(keys)
        get_default_graph().add_to_collections(keys + [GraphKeys.TRAINABLE_VARIABLES] * variable.trainable, variable)
        return variable

    def call_with_variable_creator_scope(self, fn: Callable[..., object]) -> Callable[..., Any]:
        def holding_variables(*args: object, **kwargs: object) -> object:
            with (
                creating_with(FirstCallVariables(can_defer=False)),
                variable_creator_scope(self.variable_creator_scope),
            ):
                return fn(*args, **kwargs)

        return holding_variables

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self.call_with_variable_creator_scope(self._fn)(*args, **kwargs)  # type: ignore[arg-type]


def _lift_imported_variables(graph: FuncGraph, holder: VariableHolder) -> None:
    """Gives each resource variable of an imported graph a real variable outside it, which the graph captures."""
    if not executing_eagerly_outside_functions():
        return
    lifted: dict[int, Any] = {}
    for key in (GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES):
        members = graph.get_collection_ref(key)
        for index, old in enumerate(members):
            if not isinstance(old, BaseResourceVariable) or getattr(old.handle, "graph", None) is not graph:
                continue
            if id(old.handle) not in lifted and old.handle.captured is None:
                name = old.handle.op.name
                new = UninitializedVariable(shape=old.shape, dtype=old.dtype, name=f"{name}/", trainable=old.trainable)
                new._initializer_op = old.initializer
                graph.add_capture(new.handle, old.handle)
                lifted[id(old.handle)] = holder.variables[name] = new
            members[index] = lifted.get(id(old.handle), old)


def _element(graph: FuncGraph, item: Any) -> Any:
    """A feed or a fetch as a tensor, a composite tensor or an operation of `graph`."""
    if hasattr(item, "WhichOneof"):  # a TensorInfo message
        if item.WhichOneof("encoding") == "name":
            return graph.as_graph_element(item.name)
        parts = item.coo_sparse
        names = parts.indices_tensor_name, parts.values_tensor_name, parts.dense_shape_tensor_name
        return SparseTensor(*map(graph.get_tensor_by_name, names))
    if item is None or isinstance(item, BaseResourceVariable):
        return item
    return graph.as_graph_element(item)


class WrappedFunction(ConcreteFunction):
    """A ConcreteFunction that owns variables and from whose graph other functions can be cut."""

    def __init__(
        self,
        fn_graph: FuncGraph,
        variable_holder: VariableHolder,
        function_type: FunctionType | None = None,
        keywords: Sequence[str] | None = None,
    ) -> None:
        self._variable_holder = variable_holder
        _lift_imported_variables(fn_graph, variable_holder)
        super().__init__(fn_graph, function_type, keywords)

    def prune(
        self,
        feeds: object,
        fetches: object,
        name: str | None = None,
        input_signature: tuple[Sequence[object], dict[str, object]] | None = None,
        are_keyword_args_also_positional: bool = False,
    ) -> WrappedFunction:
        """The function from `feeds` to `fetches`: tensors or names in this graph. A fetched op gives None."""
        function_type = None if input_signature is None else FunctionType.of_structure(*input_signature)
        return prune(self.graph, self._variable_holder, feeds, fetches, name, function_type)


def prune(
    source: FuncGraph,
    holder: VariableHolder,
    feeds: object,
    fetches: object,
    name: str | None = None,
    function_type: FunctionType | None = None,
) -> WrappedFunction:
    def resolved(structure: object) -> Any:
        return nest.map_structure(lambda item: _element(source, item), structure, expand_composites=True)

    fed = nest.flatten(resolved(feeds), expand_composites=True)
    if bad := [item for item in fed if not isinstance(item, SymbolicTensor)]:
        raise ValueError(f"All members of argument `feeds` must be tensors. Got {bad[0]!r}.")
    fetches = resolved(fetches)
    flat = nest.flatten(fetches, expand_composites=True)
    sinks = [item for item in flat if isinstance(item, (SymbolicTensor, Operation))]
    with source.as_default():
        graph = FunctionGraph(name or "pruned", source._collections, ordered=False)
    graph.outer_graph, graph.made_eagerly = source.outer_graph, source.made_eagerly
    mapping = {}
    with graph.as_default():
        for outer, inner in source.captures:
            mapping[id(inner)] = graph.add_capture(
                outer, graph.placeholder(inner.dtype, inner.dims, inner.op.name, inner)
            )
        for tensor in fed:
            if tensor.captured is None:
                mapping[id(tensor)] = graph.add_argument(tensor.dtype.base_dtype, tensor.dims, tensor.op.name, tensor)
        copies = dict(zip(map(id, sinks), copy_subgraph(sinks, mapping)))
        results = [copies.get(id(item), item) for item in flat]
        set_outputs(graph, nest.pack_sequence_as(fetches, results, expand_composites=True))
    return WrappedFunction(graph, holder, function_type)


class WrappedGraph:
    """One graph that several TensorFlow 1 functions are added to, sharing its variables and collections."""

    def __init__(self, variable_holder: VariableHolder | None = None, **kwargs: Any) -> None:
        self._variable_holder = variable_holder or VariableHolder(share_variables=True)
        self.graph = FunctionGraph(kwargs.pop("name", "wrapped_function_graph"), kwargs.pop("collections", {}), False)
        if kwargs:
            raise TypeError(f"WrappedGraph got unexpected keyword arguments {sorted(kwargs)}")
        self.functions: dict[str, WrappedFunction] = {}

    @property
    def variables(self) -> dict[str, Any]:
        return self._variable_holder.variables

    def wrap_function(
        self, fn: Callable[..., object], signature: Sequence[Any], name: str | None = None
    ) -> WrappedFunction:
        """Adds what `fn` does to the graph, and returns it as a function of the tensors in `signature`."""
        graph, holder, name = self.graph, self._variable_holder, name or fn.__name__
        function_type, known = FunctionType.of_structure(signature, {}), len(graph.arguments)
        with graph.as_default():
            result, _ = call_on_placeholders(graph, holder.call_with_variable_creator_scope(fn), function_type)
            fetches = nest.map_structure(_fetchable, result, expand_composites=True)
        _lift_imported_variables(graph, holder)
        self.functions[name] = prune(graph, holder, graph.arguments[known:], fetches, name, function_type)
        return self.functions[name]


def _fetchable(value: object) -> Tensor | Operation | None:
    if value is None or isinstance(value, Operation):
        return value
    return get_default_graph().capture(convert(value))


def wrap_function(fn: Callable[..., Any], signature: Sequence[Any], name: str | None = None) -> WrappedFunction:
    """Traces `fn` once. Its variables belong to the result, and only what its results need is run."""
    holder, function_type = VariableHolder(fn), FunctionType.of_structure(signature, {})
    graph = FunctionGraph("wrapped_function" + (f"_{name}" if name else ""), {}, ordered=False)
    return WrappedFunction(graph, holder, function_type, trace(graph, holder, function_type))
