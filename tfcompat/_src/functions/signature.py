"""Binding a call's arguments to parameters, and the typed signature of one trace."""

from __future__ import annotations

import functools
import inspect
import keyword
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tfcompat._src.composites.type_spec import TraceType, TypeSpec
from tfcompat._src.functions import trace_types
from tfcompat._src.functions.trace_types import Structure, TracingContext
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest
from tfcompat._src.util import decorators

Parameter = inspect.Parameter
Slot = tuple[str, Any]  # an argument's name and its inspect kind; *args and **kwargs give one slot for each item
_ANYTHING = inspect.Signature([Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)])


def python_signature(function: Callable[..., object]) -> inspect.Signature:
    """The parameters that a call is bound to. Only TensorFlow's own decorators are looked through."""
    if not hasattr(function, "__signature__") and (inner := decorators.unwrap(function)[1]) is not function:
        if inspect.ismethod(function) and not inspect.ismethod(inner):
            inner = functools.partial(inner, None)
        return python_signature(inner)
    try:
        return inspect.signature(function, follow_wrapped=False)
    except ValueError:
        return _ANYTHING


class FunctionSpec(NamedTuple):
    """The parameters of a `tf.function`, as its `function_spec` shows them."""

    fullargspec: inspect.FullArgSpec
    input_signature: tuple[Nest[TypeSpec], ...] | None
    jit_compile: bool | None

    @property
    def arg_names(self) -> list[str]:
        return self.fullargspec.args


def identifier(name: str) -> str:
    """A keyword as a valid parameter name."""
    if name.isidentifier() and not keyword.iskeyword(name):
        return name
    cleaned = "".join(letter if letter.isalnum() else "_" for letter in name)
    return cleaned if cleaned.isidentifier() and not keyword.iskeyword(cleaned) else f"arg_{cleaned}"


def binding_failed(
    error: Exception, args: Sequence[object], kwargs: Mapping[str, object], signature: object
) -> TypeError:
    return TypeError(
        f"Binding inputs to tf.function failed due to `{error}`. Received args: {args} and kwargs: {kwargs} "
        f"for signature: {signature}."
    )


def bind(signature: inspect.Signature, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Slot], list[Any]]:
    """The slots that a call fills, defaults included, and their values."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    slots: list[Slot] = []
    values: list[Any] = []
    keywords: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        kind = signature.parameters[name].kind
        if kind is Parameter.VAR_POSITIONAL:
            if value:
                names = [earlier for earlier, _ in slots] + [f"{name}_{index}" for index in range(len(value))]
                slots = [(each, Parameter.POSITIONAL_ONLY) for each in names]
            values += value
        elif kind is Parameter.VAR_KEYWORD:
            keywords.update(value)
        elif kind is Parameter.KEYWORD_ONLY:
            keywords[name] = value
        else:
            slots.append((name, kind))
            values.append(value)
    # By name, not as declared: that is the order in which a SavedModel's functions take them.
    for name in sorted(keywords):
        slots.append((name, Parameter.KEYWORD_ONLY))
        values.append(keywords[name])
    return slots, values


def as_call(slots: Sequence[Slot], values: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The inverse of `bind`."""
    kwargs = {name: value for (name, kind), value in zip(slots, values) if kind is Parameter.KEYWORD_ONLY}
    return tuple(values[: len(values) - len(kwargs)]), kwargs


def checked_input_signature(specs: Sequence[Nest[TypeSpec]]) -> tuple[Any, ...]:
    if not isinstance(specs, (list, tuple)):
        raise TypeError(f"input_signature must be either a tuple or a list, got {type(specs)}.")
    leaves = nest.flatten(specs)
    if any(type(leaf).__name__ == "VariableSpec" for leaf in leaves):
        raise TypeError(f"input_signature doesn't support VariableSpec, got {specs}")
    if bad := [leaf for leaf in leaves if not isinstance(leaf, TypeSpec)]:
        raise TypeError(
            f"input_signature must be a possibly nested sequence of TensorSpec objects, got invalid args {bad}."
        )
    return tuple(specs)


class TypedParameter(Parameter):
    """A parameter of one trace. It is optional if it can have only the value that was traced."""

    __slots__ = ()

    @property
    def type_constraint(self) -> TraceType:
        return self.annotation

    @property
    def optional(self) -> bool:
        return trace_types.is_constant(self.annotation)


class FunctionType:
    """The slots of one trace, their types, and the type of its result."""

    def __init__(self, slots: Sequence[Slot], inputs: Structure, output: TraceType | None = None) -> None:
        self.slots, self.inputs = tuple(slots), inputs
        self.output: Any = output  # None until the function has been traced

    @classmethod
    def of_call(cls, slots: Sequence[Slot], values: Sequence[Any], context: TracingContext) -> FunctionType:
        return cls(slots, context.type_of(tuple(values)))

    @classmethod
    def of_structure(cls, args: Sequence[Any], kwargs: dict[str, Any]) -> FunctionType:
        """From nests of specs and Python values, when the names of the positional parameters are unknown."""
        return cls.of_call(*bind(_ANYTHING, args, kwargs), TracingContext())

    @functools.cached_property
    def parameters(self) -> dict[str, TypedParameter]:
        names = [identifier(name) for name, _ in self.slots]
        if len(set(names)) < len(names):
            raise ValueError(f"Name collision after sanitization. Please rename the parameters {self.slots}.")
        return {
            name: TypedParameter(name, kind, annotation=part)
            for name, (_, kind), part in zip(names, self.slots, self.inputs.parts)
        }

    @functools.cached_property
    def flat_inputs(self) -> list[Any]:
        return self.inputs.flatten()

    @property
    def flat_outputs(self) -> list[Any]:
        return self.output.flatten()  # type: ignore[no-any-return]

    @property
    def return_annotation(self) -> TraceType | None:
        return self.output

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.Signature(list(self.parameters.values()), return_annotation=self.output)

    def structured(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and keyword arguments, with specs in place of tensors."""
        parts = zip(self.slots, self.inputs.parts)
        return as_call(self.slots, [trace_types.described(part, name) for (name, _), part in parts])

    def tensors_of_call(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Tensor]:
        """Binds and casts a call of the trace. Arguments that hold no tensor may be left out."""
        given = self.signature.bind_partial(*args, **{identifier(key): value for key, value in kwargs.items()})
        tensors = []
        for name, parameter in self.parameters.items():
            wanted = parameter.type_constraint
            if name in given.arguments:
                tensors += wanted.to_tensors(trace_types.cast(wanted, given.arguments[name]))
            elif not parameter.optional:
                raise TypeError(f"missing a required argument: '{name}'")
        return tensors

    def details(self, captures: Sequence[Any] = ()) -> str:
        lines = [f"  {name} ({p.kind.name}): {p.annotation!r}" for name, p in self.parameters.items()]
        captured = [f"  {index}: {spec!r}" for index, spec in enumerate(captures)] or ["  None"]
        return "\n".join(["Input Parameters:", *lines, "Output Type:", f"  {self.output!r}", "Captures:", *captured])

    def __repr__(self) -> str:
        return str(self.signature)
