"""`tfcompat convert`: writes a checkpoint in the other format."""

import argparse
import contextlib
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcompat._src.cli import keras_files, progress
from tfcompat._src.formats.checkpoint import checkpoint_writer, checkpoints
from tfcompat._src.formats.checkpoint.contents import Item, Reader
from tfcompat._src.formats.encoding import raw_bytes
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.saving import saved_model_paths
from tfcompat._src.saving.saver import checkpoint_reader, checkpoint_state
from tfcompat._src.types import errors


class _Counted:
    """A value that moves the bar when it is read."""

    def __init__(self, value: Any, task: progress.Task) -> None:
        self._value, self._task, self.shape = value, task, value.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = np.asarray(self._value)
        self._task.advance(array.size)
        return array


def _compare(items: Sequence[Item], written: Reader) -> None:
    for item in items:
        ours, theirs = written.read(item.name, item.slice_spec, item.dtype), np.asarray(item.value)
        if ours.shape != theirs.shape or not np.array_equal(_comparable(ours), _comparable(theirs)):
            raise errors.DataLossError(None, None, f"{item.name} did not read back as written. Nothing was replaced.")


def _comparable(array: np.ndarray) -> np.ndarray:
    return array if array.dtype == object else raw_bytes(array)  # NaN equals itself


def convert(source: str, target: str, format: str, overwrite: bool = False) -> str:
    """Converts a checkpoint, and brings its meta graph along. Returns the new prefix."""
    keras_files.refuse(Path(source), "a checkpoint", "`tf.train.Checkpoint(model).write(PREFIX)` then makes one.")
    if paths.is_folder(source) and saved_model_paths.contains_saved_model(source):
        source = saved_model_paths.get_variables_path(source)
    reader = checkpoints.open_reader(checkpoint_reader.resolve_prefix(source))
    is_folder = paths.is_folder(target) or target.endswith(os.sep)
    meta_graph = checkpoint_state.meta_graph_filename(reader.prefix)
    prefix = os.path.join(target, os.path.basename(meta_graph).removesuffix(".meta")) if is_folder else target
    if checkpoints.exists(prefix) and not overwrite:
        raise ValueError(f"There is a checkpoint at {prefix} already. Pass --overwrite to replace it.")
    items = reader.items()
    total = 2 * sum(math.prod(item.value.shape) for item in items)  # each is written, then compared
    gfile.makedirs(os.path.dirname(prefix))
    with progress.shown("Converting", total) as task, contextlib.ExitStack() as last:
        items = [item._replace(value=_Counted(item.value, task)) for item in items]
        if gfile.exists(meta_graph):  # it goes first, under another name, in case the disk is full
            copy = last.enter_context(paths.replacing(f"{prefix}.meta"))
            copy.write(paths.read_bytes(meta_graph))
            copy.flush()
        checkpoint_writer.write_checked(prefix, items, format, lambda written: _compare(items, written))
    if is_folder and not gfile.exists(checkpoint_state.state_path(target)):
        checkpoint_state.update_checkpoint_state_internal(target, prefix, save_relative_paths=True)
    return prefix


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("tfcompat convert", description="Writes a checkpoint in another format.")
    parser.add_argument("source", metavar="SRC", help="a checkpoint's prefix, its folder, or a SavedModel")
    parser.add_argument("target", metavar="DST", help="the new prefix, or a folder for it")
    parser.add_argument("--to", required=True, choices=checkpoints.FORMATS)
    parser.add_argument("--overwrite", action="store_true", help="replace a checkpoint that is at DST")
    arguments = parser.parse_args(argv)
    try:
        print(
            convert(paths.located(arguments.source), paths.located(arguments.target), arguments.to, arguments.overwrite)
        )
    except (errors.OpError, ValueError) as error:
        print(f"tfcompat: {error}", file=sys.stderr)
        return 1
    return 0
