"""`fingerprint.pb`: hashes that identify a SavedModel's program, signatures, objects and variables."""

from __future__ import annotations

import dataclasses
import re
import uuid
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.ops.shared import hashing
from tfcompat._src.protos import messages
from tfcompat._src.saving import metrics
from tfcompat._src.saving import saved_model_constants as names
from tfcompat._src.saving.graphs import proto_files

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path

_HASHES = (
    "saved_model_checksum",
    "graph_def_program_hash",
    "signature_def_hash",
    "saved_object_graph_hash",
    "checkpoint_hash",
)
# Functions and shared resources are numbered in the order that a process happened to make them.
_SERIAL_NUMBERS = re.compile(r"(_(load_)?\d+)+$")


@dataclasses.dataclass(eq=False, repr=False)
class Fingerprint:
    """The hashes that identify a SavedModel's file, program, signatures, objects and variables.

    They cover the same parts as TensorFlow's, but are other numbers.
    """

    saved_model_checksum: int | None = None
    graph_def_program_hash: int | None = None
    signature_def_hash: int | None = None
    saved_object_graph_hash: int | None = None
    checkpoint_hash: int | None = None
    version: Any = None

    @classmethod
    def from_proto(cls, proto: messages.FingerprintDef | bytes) -> Fingerprint:
        proto = messages.FingerprintDef.FromString(proto) if isinstance(proto, bytes) else proto
        try:
            return cls(*(getattr(proto, name) for name in (*_HASHES, "version")))
        except AttributeError as error:
            raise ValueError(f"Given proto could not be deserialized as fingerprint: {error}") from None

    def singleprint(self) -> str:
        """One string that identifies the model: every hash but the file's checksum."""
        hashes = [getattr(self, name) for name in _HASHES[1:]]
        if None in hashes:
            raise ValueError(f"Encounted invalid fingerprint values when constructing singleprint: {self!r}")
        return "/".join(map(str, hashes))

    def __eq__(self, other: object) -> bool:
        return all(hasattr(other, name) and getattr(self, name) == getattr(other, name) for name in _HASHES)

    def __str__(self) -> str:
        return "\n  ".join(["SavedModel Fingerprint", *(f"{name}: {getattr(self, name)}" for name in _HASHES)])

    def __repr__(self) -> str:
        return f"Fingerprint({', '.join(str(getattr(self, name)) for name in _HASHES)})"


def _hash(parts: Iterable[Any]) -> int:
    """Of bytes or messages; 0 if there are none."""
    data = b"".join(part if isinstance(part, bytes) else part.SerializeToString(deterministic=True) for part in parts)
    return int(hashing.farm_fingerprints([data])[0]) if data else 0


def _unnumbered(nodes: Iterable[Any]) -> Iterator[Any]:
    for node in nodes:
        copy = messages.NodeDef()
        copy.CopyFrom(node)
        for name, value in copy.attr.items():
            for function in [value.func] if value.HasField("func") else value.list.func:
                function.name = _SERIAL_NUMBERS.sub("", function.name)
            if name in ("shared_name", "_gradient_op_type"):
                value.s = _SERIAL_NUMBERS.sub("", value.s.decode(errors="replace")).encode()
        yield copy


def _compute(export_dir: Path, model: messages.SavedModel) -> messages.FingerprintDef:
    meta_graph = model.meta_graphs[0]
    graph, functions = meta_graph.graph_def, meta_graph.object_graph_def.concrete_functions
    bodies = sorted(_hash(_unnumbered(function.node_def)) for function in graph.library.function)
    traces = sorted(_hash([_SERIAL_NUMBERS.sub("", name).encode(), each]) for name, each in functions.items())
    signatures = sorted(meta_graph.signature_def.items())
    index = gfile.join(export_dir, names.VARIABLES_DIRECTORY, f"{names.VARIABLES_FILENAME}.index")
    return messages.FingerprintDef(
        saved_model_checksum=_hash([model]),
        graph_def_program_hash=_hash([*_unnumbered(graph.node), repr(bodies).encode()]),
        signature_def_hash=_hash(part for key, each in signatures for part in (key.encode(), each)),
        saved_object_graph_hash=_hash(b"%d," % each for each in traces),
        # The index holds a checksum of every tensor.
        checkpoint_hash=_hash([paths.read_bytes(index)] if gfile.exists(index) else []),
        uuid=str(uuid.uuid4().int),
        version={"producer": 1},
    )


def _as_json(proto: messages.FingerprintDef) -> str:
    from google.protobuf import json_format

    return str(json_format.MessageToJson(proto))


def write_fingerprint(export_dir: Path, model: messages.SavedModel, exported_as: str | None = None) -> None:
    """Call it once the model and its variables are written. `exported_as` is where they will be moved."""
    proto = _compute(export_dir, model)
    proto_files.write(gfile.join(export_dir, names.FINGERPRINT_FILENAME), proto, as_text=False)
    metrics.SetWriteFingerprint(_as_json(proto))
    metrics.SetWritePathAndSingleprint(
        paths.as_text(exported_as or export_dir), Fingerprint.from_proto(proto).singleprint()
    )


def _read(export_dir: Path) -> messages.FingerprintDef:
    path = gfile.join(export_dir, names.FINGERPRINT_FILENAME)
    if not gfile.exists(path):
        raise FileNotFoundError(f"SavedModel Fingerprint Error: {path} does not exist.")
    return proto_files.read(path, messages.FingerprintDef, as_text=False)


def read_fingerprint(export_dir: Path) -> Fingerprint:
    """The `Fingerprint` stored with a SavedModel. FileNotFoundError if it has no fingerprint.pb."""
    return Fingerprint.from_proto(_read(export_dir))


def record_read(export_dir: Path) -> None:
    """Sets the metrics about a model that was loaded. It needs no fingerprint."""
    metrics.SetReadPath(paths.as_text(export_dir))
    try:
        proto = _read(export_dir)
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        metrics.SetFoundFingerprintOnLoad(metrics.kFingerprintNotFound if is_missing else metrics.kFingerprintError)
        return
    metrics.SetFoundFingerprintOnLoad(metrics.kFingerprintFound)
    metrics.SetReadFingerprint(_as_json(proto))
    metrics.SetReadPathAndSingleprint(paths.as_text(export_dir), Fingerprint.from_proto(proto).singleprint())
