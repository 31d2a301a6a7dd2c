"""`tf.train.CheckpointOptions`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.saving.checkpoint.sharding import checked_callback

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.saving.checkpoint.sharding import ShardingCallback


class CheckpointOptions:
    """How to write a checkpoint. With `enable_async`, an eager save returns before its files are written."""

    def __init__(
        self,
        experimental_io_device: str | None = None,
        experimental_enable_async_checkpoint: bool = False,
        experimental_write_callbacks: Sequence[Callable[..., Any]] | None = None,
        enable_async: bool = False,
        experimental_skip_slot_variables: bool = False,
        experimental_sharding_callback: ShardingCallback | None = None,
    ) -> None:
        for callback in experimental_write_callbacks or ():
            if len(inspect.signature(callback).parameters) > 1:
                raise AssertionError(f"A write callback takes the checkpoint's path or nothing, but got {callback}.")
        self.experimental_io_device = experimental_io_device
        self.enable_async = experimental_enable_async_checkpoint or enable_async
        self.experimental_enable_async_checkpoint = self.enable_async
        self.experimental_write_callbacks = experimental_write_callbacks
        self.experimental_skip_slot_variables = experimental_skip_slot_variables
        self.experimental_sharding_callback = checked_callback(experimental_sharding_callback)

    def __copy__(self) -> CheckpointOptions:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        if self.experimental_write_callbacks is not None:
            twin.experimental_write_callbacks = list(self.experimental_write_callbacks)
        return twin


def run_write_callbacks(options: CheckpointOptions | None, path: str | Tensor) -> None:
    for callback in (options and options.experimental_write_callbacks) or ():
        callback(*[path][: len(inspect.signature(callback).parameters)])
