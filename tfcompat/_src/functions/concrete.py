"""ConcreteFunction: one trace, ready to call."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions import implementations, trace_types
from tfcompat._src.functions.signature import FunctionType, binding_failed
from tfcompat._src.functions.trace import FunctionGraph, call_time_tensors
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.shape_rules import compatible, is_full, known_value
from tfcompat._src.graph.tensor import Tensor, TensorOperators
from tfcompat._src.runtime.execute import lifting
from tfcompat._src.runtime.execute.functions import call_graph
from tfcompat._src.types import errors, nest, switches
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph

_serial_numbers = itertools.count(1)


class ConcreteFunction:
    """A graph with a signature. Call it as the Python function was called, or with its flat tensors.

    Args:
      graph: its `structured_outputs` give the structure of the result.
      function_type: the structured signature; without one, only flat calls work.
      keywords: a name for each of the graph's arguments, for flat calls. By default, the placeholders' names.
    """

    called_graphs: dict[Any, None] | None = None  # collects them while `tf.summary.trace_on` is in force

    def __init__(
        self, graph: FuncGraph, function_type: FunctionType | None = None, keywords: Sequence[str] | None = None
    ) -> None:
        self.graph = self._func_graph = graph
        self._name = f"__inference_{graph.name}_{next(_serial_numbers)}"
        self._arg_keywords = [tensor.op.name for tensor in graph.arguments] if keywords is None else list(keywords)
        self._num_positional_args = len(self._arg_keywords)
        self._output_type = trace_types.from_value(graph.structured_outputs)
        self._returns_tensor = isinstance(self._output_type, TensorSpec)
        self._has_call_time_values = bool(getattr(graph, "call_time_values", None))
        self._has_structure = function_type is not None
        if function_type is None:
            specs = [TensorSpec(tensor.shape, tensor.dtype) for tensor in graph.arguments]
            function_type = FunctionType.of_structure(specs, {})
        self.function_type = FunctionType(function_type.slots, function_type.inputs, self._output_type)
        if self._has_structure and isinstance(graph, FunctionGraph):
            graph.function_type = function_type

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if not self._has_structure:
            return self._call_flat(self._flat_arguments(args, kwargs))
        try:
            tensors = self.function_type.tensors_of_call(args, kwargs)
        except (TypeError, ValueError) as error:
            try:
                tensors = self._flat_arguments(args, kwargs)
            except (TypeError, ValueError):
                raise binding_failed(error, args, kwargs, self.function_type) from None
        return self._call_flat(tensors)

    def _flat_arguments(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Tensor]:
        keywords = self._arg_keywords
        summary = f"{self.graph.name}({', '.join(keywords)})"
        if len(args) > self._num_positional_args:
            raise TypeError(f"{summary} takes {self._num_positional_args} positional arguments, got {len(args)}.")
        if twice := [key for key in keywords[: len(args)] if key in kwargs]:
            raise TypeError(f"{summary} got two values for '{twice[0]}'.")
        if missing := sorted(set(keywords[len(args) :]) - set(kwargs)):
            raise TypeError(f"{summary} missing required arguments: {', '.join(missing)}.")
        if unknown := sorted(set(kwargs) - set(keywords)):
            raise TypeError(f"{summary} got unexpected keyword arguments: {', '.join(unknown)}.")
        tensors = []
        for value, wanted in zip([*args, *(kwargs[key] for key in keywords[len(args) :])], self.graph.arguments):
            if wanted.dtype.name == "resource":
                value = getattr(value, "handle", value)
            if self._has_structure and not isinstance(value, TensorOperators):
                raise TypeError(f"{summary}: expected a Tensor for {wanted.op.name}; got {type(value).__name__}.")
            tensor = value if isinstance(value, Tensor) else convert(value, wanted.dtype.base_dtype)
            self._require_fit(tensor, wanted)
            tensors.append(tensor)
        return tensors

    def _require_fit(self, tensor: Tensor, wanted: Tensor) -> None:
        same_dtype = tensor.dtype.base_dtype is wanted.dtype.base_dtype
        if same_dtype and (executing_eagerly() or compatible(tensor.dims, wanted.dims)):
            return
        message = f"Can not cast {TensorSpec(tensor.shape, tensor.dtype)} to {TensorSpec(wanted.shape, wanted.dtype)}"
        if executing_eagerly() and not self._has_structure:
            raise errors.InvalidArgumentError(None, None, f"cannot compute {self._name}: {message}")
        raise TypeError(message)

    def _call_flat(self, tensors: Sequence[Tensor]) -> Any:
        if self._has_call_time_values:
            tensors = [*tensors, *call_time_tensors(self.graph)]
        if ConcreteFunction.called_graphs is not None and executing_eagerly():
            ConcreteFunction.called_graphs[self.graph] = None
        outputs = call_graph(self.graph, tensors)
        if not executing_eagerly():
            caller = get_default_graph()
            if self.graph.structured_outputs is None and not caller.building_function and not switches.tf2_enabled():
                return caller.nodes[-1]  # TensorFlow 1 gives the call itself, for a Session to run
            self._refine_shapes(tensors, outputs)
        return outputs[0] if self._returns_tensor else self._output_type.from_tensors(iter(outputs))

    def _refine_shapes(self, tensors: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        """Infers the body's shapes again, when this call's arguments say more than the trace's."""
        vague = [(inner, outer) for inner, outer in zip(self.graph.outputs, outputs) if not is_full(outer.dims)]
        if not vague:
            return
        pairs = list(zip(self.graph.arguments, tensors))
        values = [known_value(given) if given.dtype.is_integer else None for _, given in pairs]
        if all(value is None for value in values) and all(own.dims == given.dims for own, given in pairs):
            return
        with FuncGraph("shapes", {}, ordered=False).as_default() as scratch:
            mapping = {id(own): scratch.placeholder(own.dtype, own.dims, like=own) for own in self.graph.inputs}
            try:
                for (own, given), value in zip(pairs, values):
                    mapping[id(own)].set_shape(given.shape)
                    if value is not None:
                        mapping[id(own)] = scratch.add_constant(value, given.dtype, "Const")
                copies = lifting.copy_subgraph([inner for inner, _ in vague], mapping)
            except ValueError:
                return  # the call will report it when it runs
        for (_, outer), copy in zip(vague, copies):
            outer.set_shape(copy.shape)

    @property
    def name(self) -> bytes:
        return self._name.encode()

    @property
    def inputs(self) -> list[Any]:
        return self.graph.inputs

    @property
    def outputs(self) -> list[Any]:
        return self.graph.outputs

    @property
    def captured_inputs(self) -> list[Tensor]:
        """The outer tensors and variable handles that the graph uses beside its arguments."""
        return self.graph.external_captures

    @functools.cached_property
    def _captured_inputs(self) -> list[Tensor]:
        """A list that converters edit, together with the graph's captures, and then put back."""
        return self.captured_inputs

    @property
    def variables(self) -> tuple[Any, ...]:
        return self.graph.variables

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        return self.graph.trainable_variables

    @property
    def structured_input_signature(self) -> Any:
        """The positional and keyword arguments of the trace, with specs for tensors."""
        given = self.graph.structured_input_signature
        return self.function_type.structured() if given is None and self._has_structure else given

    @property
    def structured_outputs(self) -> Any:
        return self.graph.structured_outputs

    @property
    def output_shapes(self) -> Nest[TensorShape | None]:
        return nest.map_structure(lambda x: getattr(x, "shape", None), self.structured_outputs, expand_composites=False)

    @property
    def output_dtypes(self) -> Nest[DType | None]:
        return nest.map_structure(lambda x: getattr(x, "dtype", None), self.structured_outputs, expand_composites=False)

    def add_to_graph(self, g: Graph | None = None, overwrite: bool = False) -> None:
        """Offers this function to the graph's calls of the same `api_implements`. Other calls need no registering."""
        if g is not None or not executing_eagerly():
            implementations.offer(self.graph, get_default_graph() if g is None else g)

    def add_gradient_functions_to_graph(self, g: Graph | None = None) -> None:
        """Gradient functions are made when a gradient is first taken."""

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        """The arguments and result as text; with `verbose`, the captures too."""
        captures = [TensorSpec(tensor.shape, tensor.dtype) for tensor in self.captured_inputs]
        return self.function_type.details(captures) if verbose else repr(self.function_type)

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.function_type} at 0x{id(self):X}>"

    def __str__(self) -> str:
        return f"ConcreteFunction {self.pretty_printed_signature()}"
