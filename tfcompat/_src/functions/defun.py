"""TensorFlow 1's `Defun`: a function that is traced once for each list of dtypes, with unknown shapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.autodiff.custom_gradient import custom_gradient
from tfcompat._src.functions.trace import FunctionGraph, node_name
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_graph, inside_function
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.runtime.execute.functions import call_graph
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph


class DefinedFunction:
    """What `Defun` makes of a Python function."""

    def __init__(self, function: Callable[..., Any], decorator: Defun) -> None:
        self._function, self._decorator = function, decorator
        self.name = self.__name__ = decorator.func_name or getattr(function, "__name__", "function")
        self._graphs: dict[Any, FunctionGraph] = {}

    def graph_for(self, in_dtypes: Sequence[Any] = ()) -> FunctionGraph:
        """The function's graph, for the dtypes that were declared or else for these."""
        in_dtypes = self._decorator.input_types or tuple(in_dtypes)
        with init_scope():
            key = get_default_graph(), in_dtypes
        if key not in self._graphs:
            graph = FunctionGraph(node_name(self.name), ordered=False)
            with graph.as_default():
                result = self._function(*[graph.add_argument(dtype, None) for dtype in in_dtypes])
                results = [] if result is None else result if isinstance(result, (list, tuple)) else [result]
                if any(value is None for value in results):
                    raise ValueError(f"Function {self.name} can not return None.")
                graph.control_outputs += [value for value in results if isinstance(value, Operation)]
                graph.outputs = [raw.Identity(value) for value in results if not isinstance(value, Operation)]
            self._graphs[key] = graph
        return self._graphs[key]

    @property
    def graph(self) -> FunctionGraph:
        return self.graph_for()

    @property
    def captured_inputs(self) -> list[Any]:
        return self.graph.external_captures

    def add_to_graph(self, g: Graph) -> None:
        with g.as_default():
            self.graph_for()

    def __call__(
        self, *args: TensorLike, name: str | None = None, **hints: object
    ) -> Tensor | tuple[Tensor, ...] | Operation | None:
        declared, options = self._decorator.input_types, self._decorator
        if declared and len(args) != len(declared):
            raise ValueError(f"Expected {len(declared):d} arguments, got {len(args):d}.")
        tensors = [convert(value, dtype) for value, dtype in zip(args, declared or [None] * len(args))]
        graph = self.graph_for([tensor.dtype.base_dtype for tensor in tensors])
        outputs = call_graph(graph, tensors, name or graph.name)
        if not outputs:
            return None if graph.made_eagerly else get_default_graph().nodes[-1]
        if options.shape_func is not None:
            for tensor, shape in zip(outputs, options.shape_func(outputs[0].op), strict=True):
                tensor.set_shape(shape)
        if options.grad_func is not None or options.python_grad_func is not None:
            outputs = self._with_own_gradient(outputs, [*tensors, *graph.external_captures], len(tensors))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _with_own_gradient(self, outputs: list[Any], inputs: list[Any], given: int) -> list[Tensor]:
        options = self._decorator

        def backward(*grads: Tensor | None) -> list[Any]:
            if options.grad_func is not None:
                found = nest.flatten(options.grad_func(*inputs[:given], *grads))
            else:
                assert options.python_grad_func is not None
                found = nest.flatten(options.python_grad_func(outputs[0].op, *grads))
            return found + [None] * (len(inputs) - len(found))

        return custom_gradient(lambda *_: (outputs, backward))(*inputs)


class Defun:
    """Decorator. Other keywords, such as `noinline` and `compiled`, are hints that do not change results."""

    def __init__(
        self,
        *input_types: DTypeLike,
        func_name: str | None = None,
        grad_func: Callable[..., object] | None = None,
        python_grad_func: Callable[..., object] | None = None,
        shape_func: Callable[[Operation], Sequence[ShapeLike]] | None = None,
        **hints: object,
    ) -> None:
        self.input_types = tuple(map(dtypes.as_dtype, input_types))
        self.func_name, self.shape_func = func_name, shape_func
        self.grad_func, self.python_grad_func = grad_func, python_grad_func

    def __call__(self, func: Callable[..., Any]) -> DefinedFunction:
        if not callable(func):
            raise ValueError(f"Function {func} must be a callable.")
        return DefinedFunction(func, self)


def _of_current_function(attribute: str) -> list[Any]:
    return list(getattr(get_default_graph(), attribute)) if inside_function() else []


def get_extra_inputs() -> list[Any]:
    """The outer tensors that the function being defined has captured."""
    return _of_current_function("external_captures")


def get_extra_args() -> list[Any]:
    return _of_current_function("internal_captures")


def get_extra_vars() -> list[Any]:
    return _of_current_function("variables")
