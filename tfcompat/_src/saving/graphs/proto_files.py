"""Graphs and other messages in files, binary or text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.formats.files import gfile, paths

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Graph


def write(path: Path, message: Message, as_text: bool) -> None:
    from google.protobuf import text_format

    data = text_format.MessageToString(message).encode() if as_text else message.SerializeToString(deterministic=True)
    paths.write_atomically(path, data)


def read(path: Path, message_type: type[Message], as_text: bool | None = None) -> Message:
    """The message in a file. Unless told which, it tries binary and then text."""
    from google.protobuf import message, text_format

    if not gfile.exists(path):
        raise OSError(f"File does not exist. Received: {paths.as_text(path)}.")
    if gfile.isdir(path):
        raise OSError(f"{paths.as_text(path)} is a folder: pass the file that holds the {message_type.__name__}.")
    data = paths.read_bytes(path)
    fault: Exception | None = None
    if not as_text:
        try:
            return message_type.FromString(data)
        except message.DecodeError as error:
            fault = error
    if as_text is not False:
        try:
            return text_format.Merge(data.decode("utf-8-sig"), message_type())
        except UnicodeDecodeError as error:
            fault = fault or error
        except (text_format.ParseError, RecursionError) as error:
            fault = error
    raise OSError(f"Cannot parse file {paths.as_text(path)} as a {message_type.__name__}: {str(fault)[:300]}.")


def write_graph(graph_or_graph_def: Graph | Message, logdir: Path, name: Path, as_text: bool = True) -> str:
    """Writes a graph or a message to `name` in `logdir`, which it makes if need be. Returns the path."""
    is_graph = hasattr(graph_or_graph_def, "as_graph_def")
    gfile.makedirs(logdir)
    path = gfile.join(logdir, name)
    write(path, graph_or_graph_def.as_graph_def() if is_graph else graph_or_graph_def, as_text)
    return path
