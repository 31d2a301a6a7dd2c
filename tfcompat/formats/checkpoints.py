"""Writing, opening and deleting a checkpoint under a prefix, in whichever format."""

import contextlib
import contextvars
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tfcompat.core import errors
from tfcompat.formats import bundle, gfile, orbax_store, paths, slice_table
from tfcompat.formats.contents import Item, Reader

FORMATS = ("orbax", "tensorflow")
_OWN_FILE = r"\.(index|data-\d{5}-of-\d{5}|orbax)"
_LEFTOVER = r"(\.tempstate[0-9a-f]{16}(\.orbax-checkpoint-tmp)?)?"

_chosen: str | None = None
_scoped: contextvars.ContextVar[str | None] = contextvars.ContextVar("checkpoint_format", default=None)


def _checked(name: str, source: str) -> str:
    if name not in FORMATS:
        raise ValueError(f"{source} must be 'orbax' or 'tensorflow', not {name!r}.")
    return name


def checkpoint_format() -> str:
    """The format of new checkpoints: "orbax" or "tensorflow"."""
    variable = "TFCOMPAT_CHECKPOINT_FORMAT"
    return _scoped.get() or _chosen or _checked(os.environ.get(variable) or "orbax", variable)


def set_checkpoint_format(name: str | None) -> None:
    """Chooses the format of new checkpoints for the process. None leaves it to TFCOMPAT_CHECKPOINT_FORMAT."""
    global _chosen
    _chosen = None if name is None else _checked(name, "The checkpoint format")


@contextlib.contextmanager
def using_format(name: str) -> Iterator[None]:
    """Chooses the format for this thread, within the block."""
    token = _scoped.set(_checked(name, "The checkpoint format"))
    try:
        yield
    finally:
        _scoped.reset(token)


def write(prefix: Any, items: Sequence[Item], format: str | None = None) -> None:
    """Replaces the checkpoint at `prefix`. If that fails or is killed, the old one or the new one is whole."""
    write_shards(prefix, [items], format)


def write_shards(prefix: Any, shards: Sequence[Sequence[Item]], format: str | None = None) -> None:
    """Like `write`, with a data file for each list of items where the format has data files."""
    path = paths.local(prefix)
    format = _checked(format or checkpoint_format(), "The checkpoint format")
    gfile.makedirs(os.path.dirname(path))
    with paths.os_errors(prefix):
        if format == "orbax" and orbax_store.can_write():
            kept = orbax_store.write(path, [item for shard in shards for item in shard])
        else:
            kept = bundle.write(path, shards or [[]])
        _remove_all_but(path, kept)


def write_v1(path: Any, items: Sequence[Item]) -> None:
    """Writes one file in TensorFlow's V1 format."""
    slice_table.write(paths.local(path), items)
    # Readers prefer an index, so one left by an earlier save would hide this file.
    delete(path)


def merge(prefixes: Sequence[Any], prefix: Any) -> None:
    """Makes one checkpoint of several that hold different tensors or slices, and deletes them."""
    path = paths.local(prefix)
    readers = [open_reader(each) for each in prefixes]
    bundles = [reader for reader in readers if isinstance(reader, bundle.BundleReader)]
    if len(bundles) == len(readers):
        gfile.makedirs(os.path.dirname(path))
        with paths.os_errors(prefix):
            _remove_all_but(path, bundle.merge(bundles, path))
    else:
        write(path, [item for reader in readers for item in reader.items()], "orbax")
    for reader in readers:
        if os.path.abspath(reader.prefix) != os.path.abspath(path):
            delete(reader.prefix)


def files(prefix: Any) -> list[str]:
    """The index, then the data files or folder, with whatever an interrupted save left."""
    folder, name = os.path.split(paths.local(prefix))
    own = re.compile(re.escape(name) + _OWN_FILE + _LEFTOVER)
    names = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    ordered = sorted(filter(own.fullmatch, names), key=lambda each: (not each.endswith(".index"), each))
    return [os.path.join(folder, each) for each in ordered]


def _remove_all_but(prefix: str, kept: list[str]) -> None:
    names = {os.path.basename(path) for path in (*kept, f"{prefix}.index")}
    for path in files(prefix):
        if os.path.basename(path) not in names:
            paths.remove(path)


def delete(prefix: Any) -> None:
    """Deletes an Orbax or V2 checkpoint, index first. Its meta graph stays."""
    for path in files(prefix):
        with paths.os_errors(path):
            paths.remove(path)


def v1_files(pattern: Any) -> list[str]:
    path = paths.local(pattern)
    return [path] if os.path.isfile(path) else [each for each in gfile.glob(path) if os.path.isfile(each)]


def exists(prefix: Any) -> bool:
    return os.path.isfile(f"{paths.local(prefix)}.index") or bool(v1_files(prefix))


def prefix_of(path: Any) -> str:
    """The prefix, when given the path of a checkpoint's index, data or meta graph; otherwise the path itself."""
    text = paths.as_text(path)
    stem = re.sub(rf"({_OWN_FILE}/?|\.meta)$", "", text)
    if stem != text and not gfile.exists(f"{text}.index") and gfile.exists(f"{stem}.index"):
        return stem
    return text


def open_reader(prefix: Any) -> Reader:
    """Opens a checkpoint of any format, which it tells by content."""
    path = paths.local(prefix_of(prefix))
    if os.path.isfile(f"{path}.index"):
        with paths.os_errors(f"{path}.index"), open(f"{path}.index", "rb") as index:
            is_orbax = index.read(len(orbax_store.MAGIC)) == orbax_store.MAGIC
        return orbax_store.OrbaxReader(path) if is_orbax else bundle.BundleReader(path)
    if shards := v1_files(path):
        return slice_table.SliceTableReader(path, shards)
    message = f"Unsuccessful TensorSliceReader constructor: Failed to find any matching files for {path}."
    raise errors.NotFoundError(None, None, message + what_to_pass(path))


def what_to_pass(path: Any) -> str:
    """A sentence of advice for a path that is no checkpoint, if there is one in or beside it."""
    text = paths.local(path)
    folder = text if os.path.isdir(text) else os.path.dirname(text) or "."
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = sorted(name.removesuffix(".index") for name in names if name.endswith(".index"))
    if not found:
        return ""
    example = os.path.join(folder, found[-1])
    return f" Pass a checkpoint's prefix, such as {example!r}, or tf.train.latest_checkpoint({folder!r})."
