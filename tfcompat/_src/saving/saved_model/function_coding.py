"""The Python side of saved functions: parameters, defaults, and the structures of arguments and results."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions import trace_types
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.function import Function
from tfcompat._src.functions.signature import identifier
from tfcompat._src.saving.saved_model.structure_coding import can_encode, decode_proto, encode_structure
from tfcompat._src.util import decorators

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.protos import messages
    from tfcompat._src.types.nest import Nest

Parameter = inspect.Parameter
# No trace matches this, so a call that relies on such a default fails and does not run a different trace.
_LOST_DEFAULT = "<a default that could not be saved>"


def input_structure(concrete: ConcreteFunction) -> Any:
    if concrete._has_structure:
        return concrete.function_type.structured()
    pairs = zip(concrete._arg_keywords, concrete.graph.arguments)
    return tuple(TensorSpec(tensor.shape, tensor.dtype, keyword) for keyword, tensor in pairs), {}


def is_storable(concrete: ConcreteFunction) -> bool:
    return can_encode(input_structure(concrete))


def fill_trace(proto: messages.SavedConcreteFunction, concrete: ConcreteFunction, bound_inputs: Sequence[int]) -> None:
    proto.bound_inputs.extend(bound_inputs)
    proto.canonicalized_input_signature.CopyFrom(encode_structure(input_structure(concrete)))
    proto.output_signature.CopyFrom(encode_structure(_plain(concrete.function_type.output)))


def _plain(output_type: Any) -> object:
    if isinstance(output_type, trace_types.Structure):
        return output_type.build([_plain(part) for part in output_type.parts])
    return output_type.value if isinstance(output_type, trace_types.Literal) else output_type


def _fill_spec(
    proto: messages.FunctionSpec, parameters: Sequence[Parameter], input_signature: Nest[TypeSpec] | None
) -> None:
    storable = [
        each if each.default is Parameter.empty or can_encode(each.default) else each.replace(default=_LOST_DEFAULT)
        for each in parameters
    ]
    spec = decorators.argspec_of(inspect.Signature(storable))
    proto.fullargspec.CopyFrom(encode_structure(spec))
    proto.input_signature.CopyFrom(encode_structure(input_signature))


def fill_function(proto: messages.SavedFunction, function: Function, trace_names: Sequence[str]) -> None:
    proto.concrete_functions.extend(trace_names)
    _fill_spec(proto.function_spec, list(function._signature.parameters.values()), function.input_signature)
    proto.function_spec.jit_compile = {None: 0, True: 1, False: 2}[function._jit_compile]


def fill_bare_function(proto: messages.SavedBareConcreteFunction, concrete: ConcreteFunction, name: str) -> None:
    proto.concrete_function_name = name
    proto.argument_keywords.extend(concrete._arg_keywords)
    proto.allowed_positional_arguments = concrete._num_positional_args
    slots = concrete.function_type.slots
    if concrete._has_structure and all(identifier(name) == name for name, _ in slots):
        _fill_spec(proto.function_spec, [Parameter(name, kind) for name, kind in slots], None)


def python_signature(function_spec: messages.FunctionSpec) -> inspect.Signature:
    """The parameters of a stored function, without `self`."""
    spec = decode_proto(function_spec.fullargspec)
    return decorators.signature_of(
        inspect.FullArgSpec(
            [identifier(name) for name in spec.args[function_spec.is_method :]],
            spec.varargs,
            spec.varkw,
            spec.defaults,
            [identifier(name) for name in spec.kwonlyargs or ()],
            {identifier(name): value for name, value in (spec.kwonlydefaults or {}).items()},
            {},
        )
    )
