"""`tfcompat inspect`: shows what a checkpoint, a model or a record file holds."""

import argparse
import collections
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tfcompat._src.cli import keras_files, model_files
from tfcompat._src.formats import records
from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import paths
from tfcompat._src.graph import attributes
from tfcompat._src.protos import messages
from tfcompat._src.saving import saved_model_paths
from tfcompat._src.saving.graphs import meta_graph
from tfcompat._src.saving.saver import checkpoint_reader
from tfcompat._src.types import dtypes, errors

_FORMAT_NAMES = {"orbax": "Orbax", "tensorflow": "TensorFlow V2", "v1": "TensorFlow V1"}


def _printable(name: str) -> str:
    """A name from a file, which must not be able to drive the terminal."""
    return name if name.isprintable() else ascii(name)


def _table(rows: Sequence[tuple[str, ...]], indent: str = "  ") -> Iterator[str]:
    cells = [[_printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for row in cells:
        yield indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip()


def _checkpoint(prefix: str, tensor: str | None) -> Iterator[str]:
    reader = checkpoints.open_reader(prefix)
    if tensor is not None:
        yield str(reader.read(tensor))
        return
    count = sum(math.prod(entry.shape) for entry in reader.entries.values())
    yield f"{reader.prefix}: {_FORMAT_NAMES[reader.format]} checkpoint, {len(reader.entries)} tensors, {count:,} values"
    yield from _table(
        [(name, entry.dtype.name, str(list(entry.shape))) for name, entry in sorted(reader.entries.items())]
    )


def _shape(proto: Any) -> str:
    dims = attributes.dims_of(proto)
    return "any shape" if dims is None else str(list(dims))


def _type_name(enum: int) -> str:
    return dtypes.BY_ENUM[enum].base_dtype.name if enum in dtypes.BY_ENUM else "-"


def _graph(proto: Any) -> Iterator[str]:
    nodes, tags = list(meta_graph.all_nodes(proto.graph_def)), _printable(", ".join(proto.meta_info_def.tags))
    version = _printable(proto.meta_info_def.tensorflow_version)
    yield f"graph{tags and f' with tags {tags}'}: {len(nodes)} nodes{version and f', from TensorFlow {version}'}"
    signatures = {name: each for name, each in proto.signature_def.items() if not name.startswith("__")}
    for name, signature in sorted(signatures.items()):
        yield f"  signature {_printable(name)}"
        rows = [
            (
                role,
                key,
                _type_name(info.dtype),
                _shape(info.tensor_shape),
                info.name or str(info.WhichOneof("encoding")),
            )
            for role, group in (("input", signature.inputs), ("output", signature.outputs))
            for key, info in sorted(group.items())
        ]
        yield from _table(rows, "    ")
    if not signatures:
        inputs = [node for node in proto.graph_def.node if node.op == "Placeholder"]
        yield from _table(
            [("input", n.name, _type_name(n.attr["dtype"].type), _shape(n.attr["shape"].shape)) for n in inputs]
        )
        counts = collections.Counter(node.op for node in nodes)
        yield "  ops: " + _printable(", ".join(f"{op} {count}" for op, count in counts.most_common()))


def _record_compression(path: str) -> str | None:
    for compression in ("", "GZIP", "ZLIB"):
        try:
            if next(records.RecordReader(path, compression), None) is not None:
                return compression
        except errors.DataLossError:
            continue
    return None


def _records(path: str, compression: str) -> Iterator[str]:
    from google.protobuf.message import DecodeError

    reader = records.RecordReader(path, compression)
    first = next(reader)
    yield f"{path}: {1 + sum(1 for _ in reader):,} records{compression and f', {compression}'}"
    try:
        features = messages.Example.FromString(first).features.feature
    except DecodeError:
        return
    kinds = {name: kind for name, feature in sorted(features.items()) if (kind := feature.WhichOneof("kind"))}
    yield from _table(
        [(name, kind, f"{len(getattr(features[name], kind).value)} in the first") for name, kind in kinds.items()]
    )


def _keras(path: Path, kind: str, tensor: str | None) -> Iterator[str]:
    contents = keras_files.read(path, tensor)
    if contents.value is not None:
        yield contents.value
        return
    yield f"{path}: {kind}{contents.version and f', from Keras {_printable(contents.version)}'}"
    if contents.layers:
        yield f"  {len(contents.layers)} layers"
        yield from _table(contents.layers, "    ")
    if contents.weights is None:
        yield "  Install h5py to see what else it holds."
    elif contents.weights:
        count = sum(math.prod(shape) for _, shape in contents.weights.values())
        yield f"  {len(contents.weights)} arrays, {count:,} values"
        yield from _table([(name, dtype, str(shape)) for name, (dtype, shape) in contents.weights.items()], "    ")


def describe(path: str, tensor: str | None = None) -> Iterator[str]:
    """The lines that the command prints."""
    if kind := keras_files.kind_of(Path(path)):
        yield from _keras(Path(path), kind, tensor)
    elif paths.is_folder(path) and saved_model_paths.contains_saved_model(path):
        for proto in model_files.read(path) if tensor is None else ():
            yield from _graph(proto)
        if checkpoints.exists(variables := saved_model_paths.get_variables_path(path)) or tensor is not None:
            yield from _checkpoint(variables, tensor)
    elif paths.is_file(path) and path.endswith(model_files.SUFFIXES):
        for proto in model_files.read(path):
            yield from _graph(proto)
    elif paths.is_file(path) and (compression := _record_compression(path)) is not None:
        yield from _records(path, compression)
    else:
        yield from _checkpoint(checkpoint_reader.resolve_prefix(path), tensor)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "tfcompat inspect", description="Shows what a checkpoint, model or record file holds."
    )
    parser.add_argument(
        "path",
        help="a checkpoint or its folder, a SavedModel, a .pb, .pbtxt or .meta graph, a Keras file, or a TFRecord file",
    )
    parser.add_argument(
        "--tensor", metavar="NAME", help="print the value of one tensor of a checkpoint or a Keras file"
    )
    arguments = parser.parse_args(argv)
    try:
        for line in describe(paths.located(arguments.path), arguments.tensor):
            print(line)
    except (errors.OpError, ValueError) as error:
        print(f"tfcompat: {error}", file=sys.stderr)
        return 1
    return 0
