"""Looking into a checkpoint without a model: `load_checkpoint`, `list_variables`, `NewCheckpointReader`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.protos import messages
from tfcompat._src.saving.saver import checkpoint_state
from tfcompat._src.types import errors
from tfcompat._src.types.dtypes import DType
from tfcompat._src.util import logs
from tfcompat._src.util.text import as_str

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path


class CheckpointReader:
    """The tensors of a checkpoint in any format."""

    def __init__(self, filepattern: Path) -> None:
        try:
            self._reader = checkpoints.open_reader(filepattern)
        except errors.NotFoundError:
            if not gfile.isdir(filepattern):
                raise
            # Keras tells a SavedModel from a checkpoint by this error.
            message = f"Unable to open table file {paths.as_text(filepattern)}: it is a directory."
            raise errors.DataLossError(None, None, message + checkpoints.what_to_pass(filepattern)) from None

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        """Whether a tensor is stored under this key."""
        return as_str(tensor_str) in self._reader.entries

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        """The value under this key, from NumPy. NotFoundError if there is none."""
        value = self._reader.read(as_str(tensor_str))
        dtype = self._reader.entries[as_str(tensor_str)].dtype
        return (value.view(dtype.as_numpy_dtype) if dtype.is_quantized else value)[()]

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        """The shape of each stored tensor, by key."""
        return {name: list(entry.shape) for name, entry in self._reader.entries.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        """The dtype of each stored tensor, by key."""
        return {name: entry.dtype for name, entry in self._reader.entries.items()}

    def debug_string(self) -> bytes:
        """A line for each tensor, with its key, dtype and shape."""
        return "".join(
            f"{name} ({messages.DataType.Name(entry.dtype.as_datatype_enum)}) [{','.join(map(str, entry.shape))}]\n"
            for name, entry in sorted(self._reader.entries.items())
        ).encode(errors="surrogateescape")


def NewCheckpointReader(filepattern: Path) -> CheckpointReader:
    """A reader of the tensors in the checkpoint with this prefix, in TensorFlow's formats or Orbax's."""
    return CheckpointReader(filepattern)


def resolve_prefix(ckpt_dir_or_file: Path) -> str:
    """The prefix itself, or that of a folder's latest checkpoint."""
    path = checkpoints.prefix_of(ckpt_dir_or_file)
    prefix = checkpoint_state.latest_checkpoint(path) if gfile.isdir(path) else path
    if prefix is None and not checkpoints.exists(path):
        message = f"Couldn't find 'checkpoint' file or checkpoints in given directory {path}."
        raise ValueError(message + checkpoints.what_to_pass(path))
    return prefix or path


def load_checkpoint(ckpt_dir_or_file: Path) -> CheckpointReader:
    """A reader of the checkpoint with this prefix, or of a folder's latest. ValueError if a folder has none."""
    return CheckpointReader(resolve_prefix(ckpt_dir_or_file))


def load_variable(ckpt_dir_or_file: Path, name: str) -> Any:
    """The NumPy value stored under `name`, in a checkpoint or a folder's latest. A final ":0" is ignored."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def list_variables(ckpt_dir_or_file: Path) -> list[tuple[str, list[int]]]:
    """The key and shape of each tensor in a checkpoint or a folder's latest, sorted by key.

    >>> path = tf.train.Checkpoint(w=tf.Variable([1, 2])).write("ckpt")
    >>> tf.train.list_variables(path)
    [('_CHECKPOINTABLE_OBJECT_GRAPH', []), ('w/.ATTRIBUTES/VARIABLE_VALUE', [2])]
    """
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def print_tensors_in_checkpoint_file(
    file_name: Path, tensor_name: str | None, all_tensors: bool, all_tensor_names: bool = False
) -> None:
    """Prints every tensor, every name, one tensor, or a summary."""
    reader = CheckpointReader(file_name)
    shapes, types = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
    names = sorted(shapes) if all_tensors or all_tensor_names else [tensor_name] if tensor_name else []
    if not names:
        print(reader.debug_string().decode(errors="replace"))
    for name in names:
        value = None if all_tensor_names and not all_tensors else reader.get_tensor(name)
        print(f"tensor: {name} ({types[name].name}) {shapes[name]}", *([] if value is None else [value]), sep="\n")


def wait_for_new_checkpoint(
    checkpoint_dir: Path, last_checkpoint: str | None = None, seconds_to_sleep: float = 1, timeout: float | None = None
) -> str | None:
    """The latest checkpoint once it is not `last_checkpoint`, or None if the time runs out first."""
    logs.info("Waiting for new checkpoint at %s", paths.as_text(checkpoint_dir))
    started = time.time()
    while (found := checkpoint_state.latest_checkpoint(checkpoint_dir)) in (None, last_checkpoint):
        if timeout is not None and time.time() + seconds_to_sleep > started + timeout:
            return None
        time.sleep(seconds_to_sleep)
    return found


def checkpoints_iterator(
    checkpoint_dir: Path,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """Yields checkpoints as they appear. After a time-out it ends, unless `timeout_fn` returns false."""
    last = None
    while True:
        found = wait_for_new_checkpoint(checkpoint_dir, last, timeout=timeout)
        if found is None:
            if timeout_fn is None or timeout_fn():
                return
            continue
        started, last = time.time(), found
        yield found
        time.sleep(max(started + min_interval_secs - time.time(), 0))
