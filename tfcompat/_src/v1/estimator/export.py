"""The inputs and outputs of an estimator's SavedModel."""

from __future__ import annotations

import abc
import collections
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from tfcompat._src.graph.conversion import is_tensor
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.io.parsing import parse_example
from tfcompat._src.saving.saved_model import signature_defs
from tfcompat._src.saving.saved_model_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY as DEFAULT_KEY
from tfcompat._src.types import dtypes
from tfcompat._src.util import logs

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.composites.sparse_tensor import SparseTensor
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.types.nest import Nest

ReceiverFn: TypeAlias = Callable[[], "TensorServingInputReceiver"]

_RECEIVER = collections.namedtuple("_RECEIVER", "features receiver_tensors receiver_tensors_alternatives")


def _named(tensors: Any, default_key: str, role: str) -> dict[str, Tensor]:
    if tensors is None:
        raise ValueError(f"{role}s must be defined.")
    named = tensors if isinstance(tensors, dict) else {default_key: tensors}
    for key, tensor in named.items():
        if not isinstance(key, str):
            raise ValueError(f"{role} keys must be strings: {key}.")
        if not is_tensor(tensor):
            raise ValueError(f"{role} {key} must be a Tensor or SparseTensor; got {tensor!r}.")
    return named


class TensorServingInputReceiver(_RECEIVER):
    """`receiver_tensors` are what a request feeds; `features` is the one tensor that the model gets."""

    def __new__(
        cls,
        features: Nest[Tensor | SparseTensor],
        receiver_tensors: Tensor | dict[str, Tensor],
        receiver_tensors_alternatives: Mapping[str, Tensor | dict[str, Tensor]] | None = None,
    ) -> Self:
        others = receiver_tensors_alternatives
        others = others and {name: _named(each, "input", "receiver_tensor") for name, each in others.items()}
        return super().__new__(cls, features, _named(receiver_tensors, "input", "receiver_tensor"), others)


class ServingInputReceiver(TensorServingInputReceiver):
    """The model gets its features as a dictionary; a lone tensor has the key `feature`."""

    def __new__(
        cls,
        features: Nest[Tensor | SparseTensor],
        receiver_tensors: Tensor | dict[str, Tensor],
        receiver_tensors_alternatives: Mapping[str, Tensor | dict[str, Tensor]] | None = None,
    ) -> Self:
        features = _named(features, "feature", "feature")
        return super().__new__(cls, features, receiver_tensors, receiver_tensors_alternatives)


def build_parsing_serving_input_receiver_fn(
    feature_spec: dict[str, Any], default_batch_size: int | None = None
) -> ReceiverFn:
    """Requests hold serialized `Example` messages."""

    def receiver() -> ServingInputReceiver:
        examples = creation.placeholder(dtypes.string, [default_batch_size], "input_example_tensor")
        return ServingInputReceiver(parse_example(examples, feature_spec), {"examples": examples})

    return receiver


def build_raw_serving_input_receiver_fn(
    features: Mapping[str, Tensor], default_batch_size: int | None = None
) -> ReceiverFn:
    """Requests hold tensors like `features`, with any batch size."""

    def like(tensor: Tensor) -> Tensor:
        dims = None if tensor.dims is None else [default_batch_size, *tensor.dims[1:]]
        return creation.placeholder(tensor.dtype, dims, getattr(getattr(tensor, "op", None), "name", None))

    def receiver() -> ServingInputReceiver:
        fed = {key: like(tensor) for key, tensor in features.items()}
        return ServingInputReceiver(fed, dict(fed))

    return receiver


class ExportOutput(abc.ABC):
    """One signature of an exported model: a value of `EstimatorSpec.export_outputs`."""

    @abc.abstractmethod
    def as_signature_def(self, receiver_tensors: dict[str, Tensor]) -> Message:
        """The `SignatureDef` for these inputs. A ValueError leaves the signature out of the export."""


def _examples(receiver_tensors: dict[str, Tensor], kind: str) -> Tensor:
    tensors = list(receiver_tensors.values())
    if len(tensors) != 1 or tensors[0].dtype is not dtypes.string:
        raise ValueError(f"{kind} input must be a single string Tensor; got {receiver_tensors}")
    return tensors[0]


class ClassificationOutput(ExportOutput):
    """A classification signature of float `scores`, string `classes`, or both.

    It is left out of an export whose input is not one string tensor.
    """

    def __init__(self, scores: Tensor | None = None, classes: Tensor | None = None) -> None:
        if scores is not None and not (is_tensor(scores) and scores.dtype.is_floating):
            raise ValueError(f"Classification scores must be a float32 Tensor; got {scores}")
        if classes is not None and not (is_tensor(classes) and classes.dtype is dtypes.string):
            raise ValueError(f"Classification classes must be a string Tensor; got {classes}")
        if scores is None and classes is None:
            raise ValueError("At least one of scores and classes must be set.")
        self.scores, self.classes = scores, classes

    def as_signature_def(self, receiver_tensors: dict[str, Tensor]) -> Message:
        examples = _examples(receiver_tensors, "Classification")
        return signature_defs.classification_signature_def(examples, self.classes, self.scores)


class RegressionOutput(ExportOutput):
    """A regression signature of one float tensor. It is left out of an export whose input is not one string tensor."""

    def __init__(self, value: Tensor) -> None:
        if not (is_tensor(value) and value.dtype.is_floating):
            raise ValueError(f"Regression output value must be a float32 Tensor; got {value}")
        self.value = value

    def as_signature_def(self, receiver_tensors: dict[str, Tensor]) -> Message:
        return signature_defs.regression_signature_def(_examples(receiver_tensors, "Regression"), self.value)


class PredictOutput(ExportOutput):
    """A signature for any inputs, with a dictionary of tensors as its outputs. A lone tensor has the key `output`."""

    def __init__(self, outputs: Tensor | dict[str, Tensor]) -> None:
        self.outputs = _named(outputs, "output", "Prediction output")

    def as_signature_def(self, receiver_tensors: dict[str, Tensor]) -> Message:
        return signature_defs.predict_signature_def(receiver_tensors, self.outputs)


def outputs_for_serving(
    export_outputs: dict[str, ExportOutput] | None, predictions: Tensor | dict[str, Tensor]
) -> dict[str, ExportOutput]:
    """A model's outputs by signature name, one of them the default."""
    if export_outputs is None:
        return {DEFAULT_KEY: PredictOutput(predictions)}
    if not isinstance(export_outputs, dict) or not all(isinstance(v, ExportOutput) for v in export_outputs.values()):
        raise TypeError(f"export_outputs must be a dict of ExportOutput objects. Given: {export_outputs}")
    if len(export_outputs) > 1 and DEFAULT_KEY not in export_outputs:
        raise ValueError(f"Multiple export_outputs were provided, but none of them is the default, {DEFAULT_KEY!r}.")
    return dict.fromkeys([DEFAULT_KEY] if export_outputs else [], *list(export_outputs.values())[:1]) | export_outputs


def signatures(receiver: TensorServingInputReceiver, export_outputs: dict[str, ExportOutput]) -> dict[str, Message]:
    """A signature for each pair of inputs and outputs that can be served."""
    found = {}
    alternatives = {f"{name}:": each for name, each in (receiver.receiver_tensors_alternatives or {}).items()}
    for prefix, inputs in ({"": receiver.receiver_tensors} | alternatives).items():
        for key, output in export_outputs.items():
            try:
                found[prefix + key] = output.as_signature_def(inputs)
            except ValueError as error:
                logs.info("The signature %s is left out of the export: %s", prefix + key, error)
    return {key: signature for key, signature in found.items() if signature_defs.is_valid_signature(signature)}
