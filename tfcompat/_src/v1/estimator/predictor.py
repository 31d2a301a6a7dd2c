"""`tf.contrib.predictor`: a trained model as a function from a dict of arrays to a dict of arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.graph import Graph
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.saving import saved_model_constants as constants
from tfcompat._src.saving.saved_model import loader
from tfcompat._src.v1.estimator import export
from tfcompat._src.v1.estimator.estimator import Estimator
from tfcompat._src.v1.estimator.spec import ModeKeys
from tfcompat._src.v1.train.sessions import monitored

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.v1.estimator.export import ReceiverFn


class Predictor:
    """Runs the named outputs of a graph on its named inputs, in a session of its own."""

    def __init__(
        self,
        graph: Graph,
        session: Session | monitored.MonitoredSession,
        input_names: Mapping[str, str],
        output_names: Mapping[str, str],
    ) -> None:
        self.graph, self.session = graph, session
        self.feed_tensors = {key: graph.get_tensor_by_name(name) for key, name in input_names.items()}
        self.fetch_tensors = {key: graph.get_tensor_by_name(name) for key, name in output_names.items()}

    def __call__(self, input_dict: dict[str, object]) -> dict[str, Any]:
        if unknown := input_dict.keys() - self.feed_tensors.keys():
            raise ValueError(f"Got unexpected keys in input_dict: {unknown}; it takes {list(self.feed_tensors)}.")
        feeds = {self.feed_tensors[key]: value for key, value in input_dict.items() if value is not None}
        return self.session.run(self.fetch_tensors, feeds)

    def __repr__(self) -> str:
        return f"<Predictor from {self.feed_tensors} to {self.fetch_tensors}>"


def _tensor_names(signature: Message) -> list[dict[str, str]]:
    return [{key: info.name for key, info in side.items()} for side in (signature.inputs, signature.outputs)]


def _chosen(signatures: Mapping[str, Message], key: str | None) -> Message:
    key = key or constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    # Some exporters put the name of the default input before each key.
    for spelling in (key, f"default_input_alternative:{key}"):
        if spelling in signatures:
            return signatures[spelling]
    raise ValueError(f"The model has no signature {key!r}. It has {sorted(signatures)}.")


def from_saved_model(
    export_dir: Path,
    signature_def_key: str | None = None,
    signature_def: Message | None = None,
    input_names: Mapping[str, str] | None = None,
    output_names: Mapping[str, str] | None = None,
    tags: str | None = None,
    graph: Graph | None = None,
    config: Message | None = None,
) -> Predictor:
    """Serves a signature of a SavedModel, or any tensors of it by name. `tags` are separated by commas."""
    if (input_names is None) != (output_names is None):
        raise ValueError("Give both `input_names` and `output_names`, or neither.")
    if sum(choice is not None for choice in (signature_def_key, signature_def, input_names)) > 1:
        raise ValueError("Give only one of `signature_def_key`, `signature_def` and `input_names`.")
    graph = graph or Graph()
    with graph.as_default():
        session = Session(config=config)
        loaded = loader.load(session, (tags or constants.SERVING).split(","), export_dir)
    if input_names is None or output_names is None:
        input_names, output_names = _tensor_names(signature_def or _chosen(loaded.signature_def, signature_def_key))
    return Predictor(graph, session, input_names, output_names)


def from_estimator(
    estimator: Estimator,
    serving_input_receiver_fn: ReceiverFn,
    output_key: str | None = None,
    graph: Graph | None = None,
    config: Message | None = None,
) -> Predictor:
    """Serves an estimator's latest checkpoint without exporting it."""
    graph = graph or Graph()
    with graph.as_default():
        receiver = serving_input_receiver_fn()
        spec = estimator.model_fn(receiver.features, None, ModeKeys.PREDICT, estimator.config)
        signature = _chosen(export.signatures(receiver, spec.export_outputs), output_key)
        creator = monitored.ChiefSessionCreator(config=config, checkpoint_dir=estimator.model_dir)
        return Predictor(graph, monitored.MonitoredSession(creator), *_tensor_names(signature))
