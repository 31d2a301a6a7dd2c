"""`TensorInfo` and `SignatureDef`: the named inputs and outputs of a SavedModel."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.scopes import prepend_name_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.protos import messages
from tfcompat._src.saving import saved_model_constants as names
from tfcompat._src.saving.saved_model import structure_coding
from tfcompat._src.types import dtypes, errors, nest, tensor_proto

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph, Operation
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.variables.variable import Variable

_SPARSE_FIELDS = {
    "indices": "indices_tensor_name",
    "values": "values_tensor_name",
    "dense_shape": "dense_shape_tensor_name",
}


def build_tensor_info(tensor: Tensor | Variable | CompositeTensor) -> messages.TensorInfo:
    """A `TensorInfo` with the name, dtype and shape of a graph's tensor. RuntimeError under eager execution."""
    if executing_eagerly():
        raise RuntimeError("`build_tensor_info` is not supported in eager execution.")
    return tensor_info(tensor)


def tensor_info(tensor: Any) -> messages.TensorInfo:
    """Like `build_tensor_info`, in either mode."""
    if isinstance(tensor, CompositeTensor) and not isinstance(tensor, SparseTensor) and not hasattr(tensor, "handle"):
        components = [tensor_info(each) for each in nest.flatten(tensor, expand_composites=True)]
        spec = structure_coding.encode_structure(tensor._type_spec).type_spec_value
        return messages.TensorInfo(composite_tensor={"type_spec": spec, "components": components})
    info = messages.TensorInfo(dtype=tensor.dtype.as_datatype_enum, tensor_shape=tensor.shape.as_proto())
    if isinstance(tensor, SparseTensor):
        for part, field in _SPARSE_FIELDS.items():
            setattr(info.coo_sparse, field, getattr(tensor, part).name)
    else:
        info.name = tensor.name
    return info


def build_tensor_info_from_op(op: Operation | Tensor) -> messages.TensorInfo:
    return messages.TensorInfo(name=op.name, tensor_shape={"unknown_rank": True})


def get_element_from_tensor_info(
    tensor_info: messages.TensorInfo, graph: Graph | None = None, import_scope: str | None = None
) -> Operation | Tensor:
    return (graph or get_default_graph()).as_graph_element(prepend_name_scope(tensor_info.name, import_scope))


def get_tensor_from_tensor_info(
    tensor_info: messages.TensorInfo, graph: Graph | None = None, import_scope: str | None = None
) -> Tensor | CompositeTensor:
    """The tensor or composite tensor that a `TensorInfo` names. KeyError if the graph lacks it."""

    def find(name: str) -> Tensor:
        return (graph or get_default_graph()).get_tensor_by_name(prepend_name_scope(name, import_scope))

    encoding = tensor_info.WhichOneof("encoding")
    if encoding == "name":
        return find(tensor_info.name)
    if encoding == "coo_sparse":
        return SparseTensor(*(find(getattr(tensor_info.coo_sparse, field)) for field in _SPARSE_FIELDS.values()))
    if encoding is None:
        raise ValueError("Invalid TensorInfo.encoding: it has no name, coo_sparse or composite_tensor.")
    spec = structure_coding.decode_proto(
        messages.StructuredValue(type_spec_value=tensor_info.composite_tensor.type_spec)
    )
    components = [find(each.name) for each in tensor_info.composite_tensor.components]
    return nest.pack_sequence_as(spec, components, expand_composites=True)


def build_signature_def(
    inputs: Mapping[str, messages.TensorInfo] | None = None,
    outputs: Mapping[str, messages.TensorInfo] | None = None,
    method_name: str | None = None,
    defaults: dict[str, Tensor] | None = None,
) -> messages.SignatureDef:
    """A signature from `TensorInfo` messages. `defaults` holds constant tensors."""
    signature = messages.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)
    for name, tensor in (defaults or {}).items():
        if (value := constant_value(tensor)) is None:
            raise ValueError(
                f"Unable to convert the default of {name!r}, {tensor}, to a TensorProto: it is not constant."
            )
        signature.defaults[name].CopyFrom(tensor_proto.to_proto(value, tensor.dtype))
    return signature


def _of_tensors(inputs: dict[str, Any], outputs: dict[str, Any], method_name: str) -> messages.SignatureDef:
    infos = [
        {key: build_tensor_info(each) for key, each in group.items() if each is not None} for group in (inputs, outputs)
    ]
    return build_signature_def(infos[0], infos[1], method_name)


def _require(role: str, tensor: object, dtype: dtypes.DType) -> None:
    if getattr(tensor, "dtype", None) != dtype:
        raise ValueError(f"{role} must be a {dtype.name} Tensor, but is {tensor!r}.")


def regression_signature_def(examples: Tensor, predictions: Tensor) -> messages.SignatureDef:
    """A signature for serving regressions, from string `examples` to float32 `predictions`."""
    _require("Regression `examples`", examples, dtypes.string)
    _require("Regression `predictions`", predictions, dtypes.float32)
    return _of_tensors(
        {names.REGRESS_INPUTS: examples}, {names.REGRESS_OUTPUTS: predictions}, names.REGRESS_METHOD_NAME
    )


def classification_signature_def(
    examples: Tensor, classes: Tensor | None, scores: Tensor | None
) -> messages.SignatureDef:
    """A signature from string `examples` to string `classes` and float32 `scores`, one of which may be None."""
    _require("Classification `examples`", examples, dtypes.string)
    if classes is not None or scores is None:
        _require("Classification `classes`", classes, dtypes.string)
    if scores is not None:
        _require("Classification `scores`", scores, dtypes.float32)
    outputs = {names.CLASSIFY_OUTPUT_CLASSES: classes, names.CLASSIFY_OUTPUT_SCORES: scores}
    return _of_tensors({names.CLASSIFY_INPUTS: examples}, outputs, names.CLASSIFY_METHOD_NAME)


def predict_signature_def(inputs: dict[str, Tensor], outputs: dict[str, Tensor]) -> messages.SignatureDef:
    """A signature from one dict of tensors to another, of any dtypes. Neither may be empty."""
    if not inputs or not outputs:
        raise ValueError("Prediction `inputs` and `outputs` cannot be None or empty.")
    return _of_tensors(inputs, outputs, names.PREDICT_METHOD_NAME)


def _supervised(
    method_name: str, inputs: dict[str, Tensor], *outputs: dict[str, Tensor] | None
) -> messages.SignatureDef:
    if not inputs:
        raise ValueError(f"{method_name} `inputs` cannot be None or empty.")
    return _of_tensors(inputs, {key: each for group in outputs for key, each in (group or {}).items()}, method_name)


def supervised_train_signature_def(
    inputs: dict[str, Tensor],
    loss: dict[str, Tensor] | None,
    predictions: dict[str, Tensor] | None = None,
    metrics: dict[str, Tensor] | None = None,
) -> messages.SignatureDef:
    return _supervised(names.SUPERVISED_TRAIN_METHOD_NAME, inputs, loss, predictions, metrics)


def supervised_eval_signature_def(
    inputs: dict[str, Tensor],
    loss: dict[str, Tensor] | None,
    predictions: dict[str, Tensor] | None = None,
    metrics: dict[str, Tensor] | None = None,
) -> messages.SignatureDef:
    return _supervised(names.SUPERVISED_EVAL_METHOD_NAME, inputs, loss, predictions, metrics)


def is_valid_signature(signature_def: messages.SignatureDef | None) -> bool:
    """Whether TensorFlow Serving could use it to classify, regress or predict."""
    if signature_def is None:
        return False
    inputs, outputs = (
        {(key, dtypes.BY_ENUM.get(info.dtype)) for key, info in group.items()}
        for group in (signature_def.inputs, signature_def.outputs)
    )
    if signature_def.method_name == names.PREDICT_METHOD_NAME:
        return bool(inputs and outputs)
    allowed = {
        names.REGRESS_METHOD_NAME: {(names.REGRESS_OUTPUTS, dtypes.float32)},
        names.CLASSIFY_METHOD_NAME: {
            (names.CLASSIFY_OUTPUT_CLASSES, dtypes.string),
            (names.CLASSIFY_OUTPUT_SCORES, dtypes.float32),
        },
    }.get(signature_def.method_name, set())
    return inputs == {(names.CLASSIFY_INPUTS, dtypes.string)} and bool(outputs) and outputs <= allowed


def op_signature_def(op: Operation | Tensor, key: str) -> messages.SignatureDef:
    return build_signature_def(outputs={key: build_tensor_info_from_op(op)})


def load_op_from_signature_def(
    signature_def: messages.SignatureDef, key: str, import_scope: str | None = None
) -> Operation | Tensor:
    try:
        return get_element_from_tensor_info(signature_def.outputs[key], import_scope=import_scope)
    except KeyError:
        raise errors.NotFoundError(
            None, None, f"The op that the signature calls {key!r} is not in the graph."
        ) from None
