"""The choice of a format, and finding, opening and deleting the checkpoint under a prefix."""

import contextlib
import contextvars
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tfcompat._src.formats.checkpoint import bundle, orbax_store, v1_checkpoint, write_threads
from tfcompat._src.formats.checkpoint.contents import Item, Reader
from tfcompat._src.formats.files import gfile, paths, staging
from tfcompat._src.formats.files.held_files import hold
from tfcompat._src.process import garbage_collector
from tfcompat._src.protos import messages
from tfcompat._src.types import errors

FORMATS = ("orbax", "tensorflow")
_OWN_FILE = r"\.(index|data-\d{5}-of-\d{5}|orbax)"
_LEFTOVER = r"(\.tempstate[0-9a-f]{16}(\.orbax-checkpoint-tmp)?)?"

_chosen: str | None = None
_scoped: contextvars.ContextVar[str | None] = contextvars.ContextVar("checkpoint_format", default=None)
_opened: contextvars.ContextVar[Reader | None] = contextvars.ContextVar("opened_checkpoint", default=None)


def checked_format(name: str, source: str = "The checkpoint format") -> str:
    if name not in FORMATS:
        raise ValueError(f"{source} must be 'orbax' or 'tensorflow', not {name!r}.")
    return name


def checkpoint_format() -> str:
    """The format of new checkpoints: "tensorflow" for its plain files, or "orbax" for a tree."""
    variable = "TFCOMPAT_CHECKPOINT_FORMAT"
    return _scoped.get() or _chosen or checked_format(os.environ.get(variable) or "tensorflow", variable)


def set_checkpoint_format(name: str | None) -> None:
    """Chooses the format of new checkpoints for the process. None leaves it to TFCOMPAT_CHECKPOINT_FORMAT."""
    global _chosen
    _chosen = None if name is None else checked_format(name)


@contextlib.contextmanager
def using_format(name: str) -> Iterator[None]:
    """Chooses the format for this thread, within the block."""
    token = _scoped.set(checked_format(name))
    try:
        yield
    finally:
        _scoped.reset(token)


def write_v1(path: Any, items: Sequence[Item]) -> None:
    """Writes one file in TensorFlow's V1 format."""
    v1_checkpoint.write(paths.located(path), items)
    # Readers prefer an index, so one left by an earlier save would hide this file.
    if files(path):
        flush(path)
        delete(path)


def files(prefix: Any) -> list[str]:
    """The index, then the data files or folder, with whatever an interrupted save left."""
    folder, name = os.path.split(paths.located(prefix))
    own = re.compile(re.escape(name) + _OWN_FILE + _LEFTOVER)
    ordered = sorted(
        filter(own.fullmatch, paths.names_in(folder)), key=lambda each: (not each.endswith(".index"), each)
    )
    return [os.path.join(folder, each) for each in ordered]


def remove_all_but(prefix: str, kept: list[str]) -> None:
    """Removes what earlier checkpoints left beside the index and the data files or folder `kept`."""
    names = {os.path.basename(path) for path in (*kept, f"{prefix}.index")}
    for path in files(prefix):
        if os.path.basename(path) not in names:
            paths.remove(path)


def flush(prefix: Any, *beside: str) -> None:
    """Waits until a checkpoint of any format is on the disk, with those of the files `beside` it that exist."""
    if paths.is_remote(path := paths.located(prefix)):
        return
    with paths.os_errors(prefix):
        for each in (*files(path), *v1_files(path), *map(paths.located, beside)):
            with contextlib.suppress(FileNotFoundError):
                paths.flush_all(each)
        paths.flush(os.path.dirname(path))


def delete(prefix: Any) -> None:
    """Deletes an Orbax or V2 checkpoint, index first. Its meta graph stays."""
    write_threads.wait_beside(path := paths.located(prefix))
    with staging.locked(path):
        for each in files(path) + staging.folders_beside(path):
            with paths.os_errors(each):
                paths.remove(each)


def v1_files(pattern: Any) -> list[str]:
    path = paths.located(pattern)
    return [path] if paths.is_file(path) else [each for each in gfile.glob(path) if paths.is_file(each)]


def exists(prefix: Any) -> bool:
    write_threads.wait_beside(path := paths.located(prefix))
    return paths.is_file(f"{path}.index") or bool(v1_files(prefix))


def prefix_of(path: Any) -> str:
    """The prefix, when given the path of a checkpoint's index, data or meta graph; otherwise the path itself."""
    text = paths.as_text(path)
    stem = re.sub(rf"({_OWN_FILE}/?|\.meta)$", "", text)
    if stem != text and not gfile.exists(f"{text}.index") and gfile.exists(f"{stem}.index"):
        return stem
    return text


def prefix_in(folder: str) -> str:
    """The checkpoint of a SavedModel, the one that the folder's state file names, or its only one."""
    from google.protobuf import text_format

    if paths.is_file(state_path := os.path.join(folder, "checkpoint")):
        state = text_format.Merge(paths.read_bytes(state_path).decode("utf-8-sig"), messages.CheckpointState())
        if exists(latest := os.path.join(folder, re.split(r"[\\/]", state.model_checkpoint_path)[-1])):
            return latest
    found = [name.removesuffix(".index") for name in gfile.listdir(folder) if name.endswith(".index")]
    if not found and exists(variables := os.path.join(folder, "variables", "variables")):
        return variables
    if len(found) != 1:
        raise ValueError(f"{folder} holds {len(found)} checkpoints and names none as the latest: {sorted(found)}")
    return os.path.join(folder, found[0])


@contextlib.contextmanager
def opened(prefix: Any) -> Iterator[Reader]:
    """Opens a checkpoint once for all that this thread reads of it in the block."""
    token = _opened.set(reader := open_reader(prefix))
    try:
        yield reader
    finally:
        _opened.reset(token)


def open_reader(prefix: Any) -> Reader:
    """Opens a checkpoint of any format, which it tells by content. The reader outlasts a later save or deletion."""
    write_threads.wait_beside(paths.located(prefix))
    path = paths.located(prefix_of(prefix))
    if (shared := _opened.get()) is not None and shared.prefix == path:
        return shared
    while paths.is_file(f"{path}.index"):
        index = hold(f"{path}.index")
        is_tree = index.read(0, len(orbax_store.MAGIC)) == orbax_store.MAGIC
        if is_tree and paths.is_remote(path):
            message = f"{path} is an Orbax tree, which is read only from a local disk. Copy {path}.* there."
            raise errors.UnimplementedError(None, None, message)
        with garbage_collector.paused():
            reader = orbax_store.OrbaxReader(path, index) if is_tree else bundle.BundleReader(path, index)
        if index.is_at(index.path):  # otherwise the values that it holds may be a later save's
            return reader
    if shards := v1_files(path):
        return v1_checkpoint.SliceTableReader(path, shards)
    message = f"Unsuccessful TensorSliceReader constructor: Failed to find any matching files for {path}."
    raise errors.NotFoundError(None, None, message + what_to_pass(path))


def what_to_pass(path: Any) -> str:
    """A sentence of advice for a path that is no checkpoint, if there is one in or beside it."""
    text = paths.located(path)
    folder = text if paths.is_folder(text) else os.path.dirname(text) or "."
    names = paths.names_in(folder)
    found = sorted(name.removesuffix(".index") for name in names if name.endswith(".index"))
    if not found:
        return ""
    example = os.path.join(folder, found[-1])
    return f" Pass a checkpoint's prefix, such as {example!r}, or tf.train.latest_checkpoint({folder!r})."
