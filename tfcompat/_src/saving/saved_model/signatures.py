"""Signatures: functions from named tensors to named tensors, which is what servers call."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from tfcompat._src.composites.composite import is_composite
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.function import Function
from tfcompat._src.functions.signature import FunctionType
from tfcompat._src.functions.trace import FunctionGraph, trace
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.saving.saved_model.copies import on_one_copy
from tfcompat._src.saving.saved_model_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from tfcompat._src.types import dtypes, nest
from tfcompat._src.variables.trackable import SaveType, Trackable

ATTRIBUTE = "signatures"


class SignatureMap(Mapping[str, Any], Trackable):
    """A model's signatures by name. It cannot be changed."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, signatures: Mapping[str, Any] | None = None) -> None:
        self._signatures = dict(signatures or {})

    def __getitem__(self, key: str) -> ConcreteFunction:
        return self._signatures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._signatures)

    def __len__(self) -> int:
        return len(self._signatures)

    def __repr__(self) -> str:
        return f"_SignatureMap({self._signatures})"

    @property
    def _object_identifier(self) -> str:
        return "signature_map"

    def _trackable_children(self, save_type: str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:
        return dict(self._signatures) if save_type == SaveType.SAVEDMODEL else {}

    def _add_trackable_child(self, name: str, value: object) -> None:
        self._signatures[name] = value


class Signature(NamedTuple):
    function: ConcreteFunction
    defaults: dict[str, Any]


def traced(name: str, body: Callable[..., object], /, *args: object, **kwargs: object) -> ConcreteFunction:
    """`body` as a concrete function of arguments with these specs."""
    graph, function_type = FunctionGraph(name), FunctionType.of_structure(args, kwargs)
    return ConcreteFunction(graph, function_type, trace(graph, body, function_type))


def _concrete(function: Any) -> ConcreteFunction | None:
    if isinstance(function, Function) and function.input_signature is not None:
        return on_one_copy(function, function.get_concrete_function())
    return function if isinstance(function, ConcreteFunction) else None


def default_function(children: Mapping[str, Any]) -> Any:
    """What is served when no signature is given: the root's one function with fixed inputs, if it has just one."""
    if "_default_save_signature" in children:
        return children["_default_save_signature"]
    found = [each for each in children.values() if (concrete := _concrete(each)) and not _takes_variables(concrete)]
    return found[0] if len(found) == 1 and _has_flat_outputs(_concrete(found[0])) else None


def _takes_variables(concrete: ConcreteFunction) -> bool:
    return any(spec.dtype is dtypes.resource for spec in concrete.function_type.flat_inputs)


def _named(outputs: Any) -> dict[Any, Any]:
    if isinstance(outputs, Mapping):
        return dict(outputs)
    if hasattr(outputs, "_asdict"):
        return dict(outputs._asdict())
    listed = outputs if isinstance(outputs, list | tuple) else [outputs]
    return {f"output_{index}": value for index, value in enumerate(listed)}


def _has_flat_outputs(concrete: Any) -> bool:
    outputs = _named(concrete.structured_outputs)
    return all(
        isinstance(key, str) and (isinstance(each, Tensor) or is_composite(each)) for key, each in outputs.items()
    )


def _defaults(function: Any, concrete: ConcreteFunction) -> dict[str, Any]:
    """The inputs that have a default in the Python function, by keyword."""
    if not isinstance(function, Function):
        return {}
    defaults, start = {}, 0
    for (name, _), part in zip(concrete.function_type.slots, concrete.function_type.inputs.parts):
        specs, parameter = part.flatten(), function._signature.parameters.get(name)
        if parameter is not None and parameter.default is not parameter.empty and parameter.default is not None:
            values = nest.flatten(parameter.default, expand_composites=True)
            values = [parameter.default] if isinstance(part, TensorSpec) else values
            for keyword, spec, value in zip(concrete._arg_keywords[start:], specs, values):
                defaults[keyword] = convert(value, spec.dtype)
        start += len(specs)
    return defaults


def _signature(key: str, function: Any) -> Signature:
    if (concrete := _concrete(function)) is None:
        raise ValueError(
            f"Expected a TensorFlow function for which to generate a signature, but got {function}. Only "
            "tf.functions with an input signature, and concrete functions, can be used as a signature."
        )
    if _takes_variables(concrete):
        raise ValueError(f"Functions that expect tf.Variable inputs cannot be exported as signatures: {key!r} does.")
    if not _has_flat_outputs(concrete):
        raise ValueError(
            f"Got a non-Tensor value in the output of the signature {key!r}: {concrete.structured_outputs}. It must "
            "be a tensor, a sequence of tensors, or a dictionary from strings to tensors."
        )
    keywords = concrete._arg_keywords
    specs = {
        keyword: TensorSpec(spec.shape, spec.dtype, keyword)
        for keyword, spec in zip(keywords, concrete.function_type.flat_inputs)
    }

    def serve(**inputs: Tensor) -> Any:
        return _named(concrete._call_flat([inputs[keyword] for keyword in specs]))

    wrapper = traced("signature_wrapper", serve, **specs)
    wrapper._num_positional_args = int(len(specs) == 1)
    return Signature(wrapper, _defaults(function, concrete))


def canonical(signatures: Any) -> dict[str, Signature]:
    if signatures is None:
        return {}
    given = signatures if isinstance(signatures, Mapping) else {DEFAULT_SERVING_SIGNATURE_DEF_KEY: signatures}
    return {key: _signature(key, function) for key, function in given.items()}
