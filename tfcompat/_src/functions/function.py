"""`tf.function`: traces a Python function once for each kind of arguments, and calls the trace."""

from __future__ import annotations

import collections
import functools
import inspect
import re
import threading
import types
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.functions import signature, trace_types
from tfcompat._src.functions.autograph import conversion
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.first_call import FirstCallVariables, creating_with, refuse_variables
from tfcompat._src.functions.signature import FunctionType
from tfcompat._src.functions.trace import FunctionGraph, trace
from tfcompat._src.functions.trace_types import TracingContext
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, executing_eagerly_outside_functions, get_default_graph
from tfcompat._src.graph.func_graph import in_xla_context
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.graph.tensor import EagerTensor, Tensor
from tfcompat._src.runtime.execute import lifting
from tfcompat._src.types.nest import Nest
from tfcompat._src.util import decorators, logs

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.functions.autograph.options import Features
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.variables.creators import Creator

# Each gives something about the caller that a trace depends on, such as its distribution strategy, or None.
trace_contexts: list[Callable[[], Hashable]] = []

_run_eagerly = False
_MOST_QUICK_KEYS = 4096
_QUICK_LITERALS = frozenset({bool, int, float, str, type(None)})


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Makes every `tf.function` call its Python function, for debugging."""
    global _run_eagerly
    _run_eagerly = bool(run_eagerly)


def functions_run_eagerly() -> bool:
    """Whether `run_functions_eagerly(True)` is in force."""
    return _run_eagerly


def _quick_key(values: Iterable[Any], key: list[Any], tensors: list[Any]) -> bool:
    """Describes the commonest arguments cheaply, or returns False."""
    for value in values:
        kind = type(value)
        if kind is EagerTensor:
            key += value.dtype.name, value.dims
            tensors.append(value)
        elif kind in _QUICK_LITERALS:
            key += kind, value
        elif kind is tuple or kind is list or kind is dict:
            key += kind, tuple(value) if kind is dict else len(value)
            if not _quick_key(value.values() if kind is dict else value, key, tensors):
                return False
        else:
            return False
    return True


class _Pace:
    """Warns when a function is traced on many of its recent calls. Functions with the same code share one."""

    def __init__(self) -> None:
        self.calls, self._warnings = 0, 0
        self._traced_at: collections.deque[int] = collections.deque(maxlen=5)

    def note_trace(self, name: str) -> None:
        self._traced_at.append(self.calls)
        span = self.calls - self._traced_at[0] + 1
        if len(self._traced_at) == 5 and span <= 10 and self._warnings < 2:
            self._warnings += 1
            logs.get_logger().warning(
                f"5 out of the last {span} calls to {name} triggered tf.function retracing. Tracing is expensive: "
                "define the function once, pass tensors in place of Python numbers, or set reduce_retracing=True."
            )


_paces: weakref.WeakKeyDictionary[Any, _Pace] = weakref.WeakKeyDictionary()


class Function:
    """What `tf.function` returns: it keeps a trace for each kind of arguments, and a call runs the one that fits.

    As a method, it keeps separate traces for each instance.
    """

    # The views that `__get__` returns share one __dict__; each keeps its instance alive.
    __slots__ = ("__dict__", "__weakref__", "_instance")
    _instance: object
    _attributes: Mapping[str, object] = types.MappingProxyType({})  # for a pickle that has none

    def __init__(
        self,
        python_function: Callable[..., Any],
        name: str,
        input_signature: Sequence[Nest[TypeSpec]] | None = None,
        autograph: conversion.Options | bool = True,
        jit_compile: bool | None = None,
        reduce_retracing: bool = False,
        attributes: Mapping[str, object] | None = None,
    ) -> None:
        self._python_function, self._name = python_function, name
        self._signature = signature.python_signature(python_function)
        self._input_signature = None if input_signature is None else signature.checked_input_signature(input_signature)
        self._autograph, self._jit_compile = autograph, jit_compile
        self._reduce_retracing, self._attributes = reduce_retracing, dict(attributes or {})
        self._ordered = not self._attributes.get("_disable_acd")
        self._owner: Callable[[], Any] | None = None  # gives the instance, if this is a method
        code = getattr(python_function, "__code__", None)
        self._pace = _paces.setdefault(code, _Pace()) if isinstance(code, types.CodeType) else _Pace()
        self._forget_traces()

    def _forget_traces(self) -> None:
        self._lock = threading.RLock()
        # By context, slots and types. An OrderedDict, because a plain one cannot be weakly referenced.
        self._traces: dict[Any, ConcreteFunction] = collections.OrderedDict()
        self._dispatched: dict[Any, ConcreteFunction] = {}  # the same, for types that a wider trace serves
        self._quick: dict[Any, tuple[ConcreteFunction, list[int] | None]] = {}
        self._methods: dict[int, list[Any]] = {}
        self._trace_count = 0
        self._has_traced = False
        self._initializing: tuple[ConcreteFunction, list[Any]] | None = None

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if _run_eagerly:
            return self.python_function(*args, **kwargs)
        key: list[Any] = [context() for context in trace_contexts] if trace_contexts else []
        given: list[Any] = []
        if not executing_eagerly():
            return self._bind_and_call(args, kwargs, None, given)
        self._pace.calls += 1
        if not _quick_key((*args, kwargs) if kwargs else args, key, given):
            return self._bind_and_call(args, kwargs, None, given)
        quick_key = (len(kwargs), *key)
        known = self._quick.get(quick_key)
        if known is None:
            return self._bind_and_call(args, kwargs, quick_key, given)
        concrete, order = known
        return concrete._call_flat(given if order is None else [given[index] for index in order])

    def _bind_and_call(
        self, args: Sequence[object], kwargs: dict[str, Any], quick_key: Hashable, given: list[Any]
    ) -> Any:
        count = self._trace_count
        concrete, tensors = self._find_trace(args, kwargs)
        if self._trace_count != count and executing_eagerly():
            self._pace.note_trace(self._name)
        if not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError(f"{self._name} was called with a TypeSpec. Only get_concrete_function takes those.")
        if self._initializing is not None:
            return self._call_initializing(concrete, tensors)
        if quick_key is not None:
            self._remember(quick_key, concrete, given, tensors)
        return concrete._call_flat(tensors)

    def _remember(self, quick_key: Hashable, concrete: ConcreteFunction, given: list[Any], tensors: list[Any]) -> None:
        positions = {id(tensor): index for index, tensor in enumerate(given)}
        if len(positions) == len(given) == len(tensors) and all(id(tensor) in positions for tensor in tensors):
            if len(self._quick) >= _MOST_QUICK_KEYS:
                self._quick.clear()
            order = [positions[id(tensor)] for tensor in tensors]
            self._quick[quick_key] = concrete, None if order == sorted(order) else order

    def _call_initializing(self, concrete: ConcreteFunction, tensors: list[Any]) -> Any:
        """Runs the first trace, which assigns the variables that need its arguments, if it has not run yet."""
        from tfcompat._src.ops.control_flow.cond import cond

        assert self._initializing is not None
        first, variables = self._initializing
        if not concrete.function_type.inputs.is_subtype_of(first.function_type.inputs):
            return concrete._call_flat(tensors)
        ready = functools.reduce(raw.LogicalAnd, [variable.is_initialized() for variable in variables])
        result = cond(ready, lambda: concrete._call_flat(tensors), lambda: first._call_flat(tensors))
        if executing_eagerly():
            self._initializing = None
        return result

    def _bind_input_signature(self) -> tuple[list[signature.Slot], list[Any]]:
        try:
            return signature.bind(self._signature, self._input_signature or (), {})
        except TypeError as error:
            raise TypeError(
                f"input_signature missing type constraint for a parameter of {self._name}{self._signature}, "
                f"or it has too many: {error}"
            ) from None

    def _typed_call(self, args: Sequence[object], kwargs: dict[str, Any], context: TracingContext) -> FunctionType:
        specs = self._input_signature
        if specs is not None:
            slots, declared = self._bind_input_signature()
        try:
            found_slots, values = signature.bind(self._signature, args, kwargs)
            if specs is None:
                slots = found_slots
            else:
                wanted = trace_types.from_value(tuple(declared))
                context.tensors += wanted.to_tensors(trace_types.cast(wanted, tuple(values)))
                if found_slots != slots:
                    raise TypeError("these arguments are not those of the input_signature")
                return FunctionType(slots, wanted)
        except (TypeError, ValueError) as error:
            raise signature.binding_failed(error, args, kwargs, specs or self._signature) from None
        return FunctionType.of_call(slots, values, context)

    def _find_trace(self, args: Sequence[object], kwargs: dict[str, Any]) -> tuple[ConcreteFunction, list[Any]]:
        context = TracingContext()
        function_type = self._typed_call(args, kwargs, context)
        place = (
            outer := _outer_graph(),
            # In a Session's graph, optimizers rely on a trace for each variable that they colocate with.
            *(() if outer is None else get_default_graph().scopes.colocated_with),
            *(() if self._jit_compile else _jit_context()),
            *filter(None, (each() for each in trace_contexts)),
            function_type.slots,
        )
        key = place, function_type.inputs
        concrete = self._traces.get(key) or self._dispatched.get(key)
        if concrete is None:
            with self._lock:
                concrete = self._widened_or_new(place, function_type, context)
        return concrete, context.tensors

    def _widened_or_new(
        self, place: Hashable, function_type: FunctionType, context: TracingContext
    ) -> ConcreteFunction:
        wanted = function_type.inputs
        known = {inputs: concrete for (other, inputs), concrete in list(self._traces.items()) if other == place}
        narrowest = None
        for inputs in known:
            if wanted.is_subtype_of(inputs) and (narrowest is None or inputs.is_subtype_of(narrowest)):
                narrowest = inputs
        if narrowest is not None:
            if len(self._dispatched) >= _MOST_QUICK_KEYS:
                self._dispatched.clear()
            self._dispatched[place, wanted] = known[narrowest]
            return known[narrowest]
        for inputs in known if self._reduce_retracing else ():
            wanted = wanted.most_specific_common_supertype([inputs]) or wanted
        concrete = self._new_trace(FunctionType(function_type.slots, wanted), context.tensors)
        self._dispatched.clear()
        self._quick.clear()
        self._traces[place, wanted] = concrete
        for value in context.weak_objects:
            weakref.finalize(value, _drop_trace, weakref.ref(self._traces), (place, wanted)).atexit = False
        return concrete

    def _new_trace(self, function_type: FunctionType, examples: Sequence[Any]) -> ConcreteFunction:
        if self._has_traced:
            return self._trace(function_type, examples, refuse_variables)
        variables = FirstCallVariables()
        first = self._trace(function_type, examples, variables)
        self._has_traced = True
        if not variables.made_any:
            return first
        if variables.deferred:
            self._initializing = first, [variable for variable, _ in variables.deferred]
        # What the function does only while it makes its variables must not happen on every call.
        return self._trace(function_type, examples, refuse_variables)

    def _trace(self, function_type: FunctionType, examples: Sequence[Any], creator: Creator) -> ConcreteFunction:
        graph = FunctionGraph(re.sub(r"\W", "", self._name, flags=re.ASCII) or "function", ordered=self._ordered)
        graph.jit_compiled, graph.function_attributes = self._jit_compile or None, self._attributes
        self._trace_count += 1
        with creating_with(creator), conversion.status(self._autograph):
            keywords = trace(graph, conversion.converted(self.python_function, requested=True), function_type, examples)
        return ConcreteFunction(graph, function_type, keywords)

    def get_concrete_function(self, /, *args: object, **kwargs: object) -> ConcreteFunction:
        """The trace for such arguments, which may be TensorSpecs. With an input signature they may be left out."""
        if self._input_signature is not None and not args and not kwargs:
            args = self._input_signature
        concrete, _ = self._find_trace(args, kwargs)
        if self._initializing is not None:
            with init_scope():
                if not all(variable.is_initialized() for variable in self._initializing[1]):
                    raise ValueError(
                        f"Unable to lift the initial value of a variable out of {self._name}: it depends on the "
                        "function's arguments. Call the function once before asking for a concrete function."
                    )
        return concrete

    def get_initialization_function(self, /, *args: object, **kwargs: object) -> ConcreteFunction:
        """Traces for the first time, and returns a function that initialises the variables which that made."""
        if self._has_traced:
            raise RuntimeError("get_initialization_function cannot be called after the function has been used")
        context, variables = TracingContext(), FirstCallVariables(defer_all=True)
        self._trace(self._typed_call(args, kwargs, context), context.tensors, variables)
        self._has_traced = True

        def initialize() -> None:
            for variable, value in variables.deferred:
                outer = {id(inner): tensor for tensor, inner in value.graph.captures}
                variable.assign(lifting.copy_subgraph([value], outer)[0])

        return Function(initialize, "initialize_variables", autograph=False).get_concrete_function()

    @property
    def python_function(self) -> Callable[..., Any]:
        """The function that was decorated; for a method, bound to its instance."""
        return self._python_function if self._owner is None else _bound(self._python_function, self._owner())

    @property
    def input_signature(self) -> tuple[Any, ...] | None:
        return self._input_signature

    @property
    def function_spec(self) -> signature.FunctionSpec:
        """The Python parameters, with the input signature."""
        return signature.FunctionSpec(decorators.argspec_of(self._signature), self._input_signature, self._jit_compile)

    @property
    def _concrete_variable_creation_fn(self) -> ConcreteFunction | None:
        """The first trace, which Keras 2 shows in TensorBoard."""
        return next(iter(self._traces.values()), None)

    @property
    def name(self) -> str:
        return self._name

    def experimental_get_tracing_count(self) -> int:
        """How often the Python function has been traced."""
        return self._trace_count

    def _decorate(self, decorator: Callable[[Any], Any]) -> None:
        """Wraps the Python function in place. Sonnet gives a module's compiled methods their name scope this way."""
        if self._has_traced:
            raise ValueError("Functions cannot be decorated after they have been traced.")
        self._python_function = decorator(self._python_function)
        self._signature = vars(self)["__signature__"] = signature.python_signature(self._python_function)
        self._forget_traces()

    def _list_all_concrete_functions(self) -> list[ConcreteFunction]:
        if self._input_signature is not None:
            self.get_concrete_function()
        return sorted(self._traces.values(), key=lambda each: in_xla_context(each.graph))  # a loader takes the first

    def _list_all_concrete_functions_for_serialization(self) -> list[ConcreteFunction]:
        return self._list_all_concrete_functions()

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: object) -> dict[str, ConcreteFunction]:
        """Keras's export reads a function's traces this way."""
        return {f"trace_{number}": each for number, each in enumerate(self._list_all_concrete_functions())}

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        """The arguments and results of each trace, as text."""
        traces = self._list_all_concrete_functions()
        return ("\n\n" if verbose else "\n").join(concrete.pretty_printed_signature(verbose) for concrete in traces)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        """Each instance has its own traces, which live as long as it does."""
        if instance is None or self._owner is not None:
            return self
        entry = self._methods.get(id(instance)) or self._methods.setdefault(id(instance), self._new_method(instance))
        view = entry[1]()
        if view is None:
            view = object.__new__(type(self))
            view.__dict__, view._instance = entry[0], instance
            entry[1] = weakref.ref(view)
        return view  # type: ignore[no-any-return]

    def _new_method(self, instance: object) -> list[Any]:
        method = object.__new__(type(self))
        vars(method).update(vars(self))
        method._forget_traces()
        method._signature = signature.python_signature(_bound(self._python_function, instance))
        vars(method)["__signature__"] = method._signature
        try:
            method._owner = weakref.ref(instance, functools.partial(self._methods.pop, id(instance)))
        except TypeError:
            method._owner = lambda: instance
        return [vars(method), weakref.ref(method)]

    def __getstate__(self) -> dict[str, Any]:
        dropped = ("_lock", "_traces", "_dispatched", "_quick", "_methods", "_initializing", "_owner")
        kept = {name: value for name, value in vars(self).items() if name not in dropped}
        return kept | {"_python_function": self.python_function}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _owner=None)
        self._forget_traces()


def _bound(function: Callable[..., Any], instance: object) -> Callable[..., Any]:
    return (
        function.__get__(instance, type(instance))
        if isinstance(function, Function)
        else types.MethodType(function, instance)
    )


def _may_become_a_method(function: Callable[..., Any], parameters: inspect.Signature) -> bool:
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    return "self" in parameters.parameters or not (owner == "" or owner.endswith("<locals>"))


def _jit_context() -> tuple[str, ...]:
    """Random ops and libraries build other graphs under a caller's `jit_compile`, so that needs its own trace."""
    return ("jit",) if not executing_eagerly() and in_xla_context(get_default_graph()) else ()


def _outer_graph() -> Graph | None:
    """The Session's graph that a trace captures from; None if execution is eager outside functions."""
    if executing_eagerly_outside_functions():
        return None
    with init_scope():
        return get_default_graph()


def _drop_trace(reference: weakref.ref[dict[Hashable, ConcreteFunction]], key: Hashable) -> None:
    if (traces := reference()) is not None:
        traces.pop(key, None)


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Nest[TypeSpec]] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_implements: object = None,
    experimental_autograph_options: Features = None,
    experimental_attributes: Mapping[str, object] | None = None,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_follow_type_hints: bool | None = None,
) -> Any:
    """Makes a Python function run as a compiled graph. Use it as a decorator, with or without arguments.

    The Python code runs only to be traced: once for each new set of dtypes and shapes of tensor arguments, and of
    values of other arguments. `input_signature` fixes one trace for all calls, and `reduce_retracing` makes shapes
    vaguer when they vary. With `autograph`, `if`, `for` and `while` on tensors become the graph's control flow.
    Variables may be made on the first call only.

    XLA compiles every function that is worth it, so `jit_compile` only selects the numbers that TensorFlow's stateless
    random ops give under it. An error raised while tracing keeps its own message, where TensorFlow rewrites it.

    >>> @tf.function
    ... def double(x):
    ...     print("tracing")
    ...     return 2 * x
    >>> int(double(tf.constant(1)))
    tracing
    2
    >>> int(double(tf.constant(5)))
    10
    """
    features = conversion.Feature.as_set(experimental_autograph_options)

    def decorate(python_function: Callable[..., Any]) -> Function:
        if not callable(python_function):
            raise TypeError(f"{python_function} is not a callable object.")
        made = Function(
            python_function,
            getattr(python_function, "__name__", "function"),
            input_signature,
            autograph and conversion.Options(features=features),
            experimental_compile if jit_compile is None else jit_compile,
            reduce_retracing or bool(experimental_relax_shapes),
            experimental_attributes,
        )
        functools.update_wrapper(made, python_function, updated=())
        vars(made)["__signature__"] = made._signature
        for name, value in getattr(python_function, "__dict__", {}).items():
            if not name.startswith("_") and not hasattr(made, name):
                setattr(made, name, value)
        if input_signature is not None and not _may_become_a_method(python_function, made._signature):
            made._bind_input_signature()
        return made

    return decorate if func is None else decorate(func)
