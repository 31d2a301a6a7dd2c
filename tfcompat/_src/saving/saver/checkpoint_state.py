"""The `checkpoint` file that lists a folder's checkpoints, and finding or removing them by prefix."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints, write_threads
from tfcompat._src.formats.files import gfile, paths, remote
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs import proto_files
from tfcompat._src.util import logs

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path

_V2 = 2


def state_path(save_dir: Path, latest_filename: Path | None = None) -> str:
    return gfile.join(save_dir, latest_filename or "checkpoint")


def _is_relative(path: str) -> bool:
    return not (os.path.isabs(path) or paths.has_scheme(path))


def _relative_to(folder: str, path: str) -> str:
    if _is_relative(path) or remote.bucket_of(path) != remote.bucket_of(folder):
        return path
    return os.path.relpath(paths.located(path), folder)


def generate_checkpoint_state_proto(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Sequence[Any] | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> messages.CheckpointState:
    """A `CheckpointState`. In a relative `save_dir`, relative paths are made relative to it."""
    save_dir, latest = paths.as_text(save_dir), paths.as_text(model_checkpoint_path)
    listed = [paths.as_text(path) for path in all_model_checkpoint_paths or ()]
    if listed[-1:] != [latest]:
        listed.append(latest)
        if isinstance(all_model_checkpoint_paths, list):
            all_model_checkpoint_paths.append(latest)  # callers see this in TensorFlow too
    if all_model_checkpoint_timestamps and len(all_model_checkpoint_timestamps) != len(listed):
        raise ValueError(f"Checkpoint timestamps, if provided, must match checkpoint paths ({listed}).")
    if _is_relative(save_dir):
        listed = [os.path.relpath(path, save_dir or ".") if _is_relative(path) else path for path in listed]
    return messages.CheckpointState(
        model_checkpoint_path=listed[-1],
        all_model_checkpoint_paths=listed,
        all_model_checkpoint_timestamps=all_model_checkpoint_timestamps,
        last_preserved_timestamp=last_preserved_timestamp,
    )


def update_checkpoint_state_internal(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Sequence[Any] | None = None,
    latest_filename: Path | None = None,
    save_relative_paths: bool = False,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    """Replaces the state file in one step."""
    path = state_path(save_dir, latest_filename)
    state = generate_checkpoint_state_proto(
        save_dir,
        model_checkpoint_path,
        all_model_checkpoint_paths,
        all_model_checkpoint_timestamps,
        last_preserved_timestamp,
    )
    if path == state.model_checkpoint_path:
        raise RuntimeError(f"Save path '{path}' conflicts with path used for checkpoint state. Use a different one.")
    if save_relative_paths:
        listed = state.all_model_checkpoint_paths
        listed[:] = [_relative_to(paths.located(save_dir) or ".", each) for each in listed]
        state.model_checkpoint_path = listed[-1]
    proto_files.write(path, state, as_text=True)


def update_checkpoint_state(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Sequence[Any] | None = None,
    latest_filename: Path | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    """Replaces the folder's state file, in one step, by one that names `model_checkpoint_path` as the latest.

    It neither writes nor deletes a checkpoint.
    """
    update_checkpoint_state_internal(
        save_dir, model_checkpoint_path, all_model_checkpoint_paths, latest_filename, False,
        all_model_checkpoint_timestamps, last_preserved_timestamp,
    )  # fmt: skip


def get_checkpoint_state(checkpoint_dir: Path, latest_filename: Path | None = None) -> messages.CheckpointState | None:
    """The folder's `CheckpointState` with usable paths, or None if it has no readable state file."""
    folder = paths.as_text(checkpoint_dir)
    path = state_path(folder, latest_filename)
    write_threads.wait_beside(paths.located(path))
    if not gfile.exists(path):
        return None
    try:
        state = proto_files.read(path, messages.CheckpointState, as_text=True)
    except OSError as error:
        logs.warning("%s Checkpoint ignored.", error)
        return None
    if not state.model_checkpoint_path:
        raise ValueError(f"Invalid checkpoint state loaded from {folder}: {path} names no checkpoint.")
    state.model_checkpoint_path = _located(folder, state.model_checkpoint_path)
    state.all_model_checkpoint_paths[:] = [_located(folder, each) for each in state.all_model_checkpoint_paths]
    return state


def _located(folder: str, written: str) -> str:
    """Where a listed checkpoint is now. One that is gone may have come here with the folder, from any system."""
    path = gfile.join(folder, written) if _is_relative(written) else written
    is_reachable = not paths.has_scheme(path) or path.partition("://")[0] in paths.SCHEMES
    # Looking for a downloaded folder's checkpoints must not need the bucket in which they were written.
    if is_reachable and remote.bucket_of(path) in (None, remote.bucket_of(folder)) and checkpoints.exists(path):
        return path
    moved = gfile.join(folder, written.replace("\\", "/").rpartition("/")[2])
    return moved if checkpoints.exists(moved) else path


def latest_checkpoint(checkpoint_dir: Path, latest_filename: Path | None = None) -> str | None:
    """The prefix of the checkpoint that the folder's state file names, or None.

    Unlike TensorFlow, it also finds one that has moved here with its folder from the path in that file.

    >>> _ = tf.train.Checkpoint(step=tf.Variable(0)).save("run/ckpt")
    >>> tf.train.latest_checkpoint("run"), tf.train.latest_checkpoint("elsewhere")
    ('run/ckpt-1', None)
    """
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    if state is None:
        return None
    if checkpoints.exists(state.model_checkpoint_path):
        return state.model_checkpoint_path
    logs.error("Couldn't match files for checkpoint %s", state.model_checkpoint_path)
    return None


def checkpoint_exists(checkpoint_prefix: Path) -> bool:
    """Whether a checkpoint in any format has this prefix. Its values are not read."""
    return checkpoints.exists(checkpoint_prefix)


def get_checkpoint_mtimes(checkpoint_prefixes: Sequence[Any]) -> list[float]:
    """When each of the checkpoints that exist was written."""
    times = []
    for prefix in checkpoint_prefixes:
        files = checkpoints.v1_files(f"{paths.as_text(prefix)}.index") or checkpoints.v1_files(prefix)
        times += [gfile.stat(path).mtime_nsec / 1e9 for path in files[:1]]
    return times


def meta_graph_filename(checkpoint_filename: Path, meta_graph_suffix: str = "meta") -> str:
    return f"{paths.as_text(checkpoint_filename).split('-?????-of-')[0]}.{meta_graph_suffix}"


def remove_checkpoint(
    checkpoint_prefix: Path, checkpoint_format_version: int = _V2, meta_graph_suffix: str = "meta"
) -> None:
    """Deletes a checkpoint and its meta graph."""
    if checkpoint_format_version == _V2:
        checkpoints.delete(checkpoint_prefix)
    else:
        for path in checkpoints.v1_files(checkpoint_prefix):
            gfile.remove(path)
    paths.remove(paths.located(meta_graph_filename(checkpoint_prefix, meta_graph_suffix)))
