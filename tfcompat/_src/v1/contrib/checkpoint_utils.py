"""`contrib.framework`'s checkpoint functions, which differ from `tf.train`'s in their parameters' names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tfcompat._src.saving.saver import checkpoint_initializers, checkpoint_reader
from tfcompat._src.variables.variable import Variable


def load_checkpoint(filepattern: str) -> checkpoint_reader.CheckpointReader:
    """A reader for the checkpoint with this prefix, or for the latest one in this folder."""
    return checkpoint_reader.load_checkpoint(filepattern)


def load_variable(checkpoint_dir: str, name: str) -> Any:
    """The value stored under `name` in a checkpoint, given by its prefix or its folder."""
    return checkpoint_reader.load_variable(checkpoint_dir, name)


def list_variables(checkpoint_dir: str) -> list[tuple[str, list[int]]]:
    """The sorted `(name, shape)` pairs of a checkpoint, given by its prefix or its folder."""
    return checkpoint_reader.list_variables(checkpoint_dir)


def init_from_checkpoint(
    checkpoint_dir: str, assignment_map: Mapping[str, str | Variable | Sequence[Variable]]
) -> None:
    """`tf.train.init_from_checkpoint`: has the mapped variables' initializers read a checkpoint."""
    checkpoint_initializers.init_from_checkpoint(checkpoint_dir, assignment_map)
