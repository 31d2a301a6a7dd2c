"""`tfcompat convert`: writes a checkpoint in the other format."""

import argparse
import contextlib
import math
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcompat._src.cli import keras_files
from tfcompat._src.formats.checkpoint import checkpoint_writer, checkpoints
from tfcompat._src.formats.checkpoint.contents import Item, Reader
from tfcompat._src.formats.encoding import raw_bytes
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.saving import saved_model_paths
from tfcompat._src.saving.saver import checkpoint_reader, checkpoint_state
from tfcompat._src.types import errors

_SECONDS_BEFORE_THE_BAR = 0.5
_BAR_WIDTH = 30


class _Progress:
    """A bar on a terminal's stderr, once the work has proved long."""

    def __init__(self, total: int) -> None:
        self._total, self._done, self._started, self._is_shown = max(total, 1), 0, time.monotonic(), False

    def advance(self, amount: int) -> None:
        self._done += amount
        if sys.stderr.isatty() and time.monotonic() - self._started >= _SECONDS_BEFORE_THE_BAR:
            share, self._is_shown = self._done / self._total, True
            print(f"\r[{'#' * int(share * _BAR_WIDTH):{_BAR_WIDTH}}] {share:4.0%}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._is_shown:
            print(file=sys.stderr)


class _Counted:
    """A value that moves the bar when it is read."""

    def __init__(self, value: Any, progress: _Progress) -> None:
        self._value, self._progress, self.shape = value, progress, value.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = np.asarray(self._value)
        self._progress.advance(array.size)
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
    progress = _Progress(2 * sum(math.prod(item.value.shape) for item in items))  # each is written, then compared
    items = [item._replace(value=_Counted(item.value, progress)) for item in items]
    gfile.makedirs(os.path.dirname(prefix))
    with contextlib.closing(progress), contextlib.ExitStack() as last:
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
