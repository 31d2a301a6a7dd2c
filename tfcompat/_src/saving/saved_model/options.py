"""`tf.saved_model.SaveOptions` and `LoadOptions`."""

from __future__ import annotations

import contextlib
import contextvars
import enum
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from tfcompat._src.saving.checkpoint.sharding import checked_callback

if TYPE_CHECKING:
    from tfcompat._src.saving.checkpoint.sharding import ShardingCallback


class VariablePolicy(enum.Enum):
    """What a SavedModel keeps of where variables were."""

    NONE = None
    SAVE_VARIABLE_DEVICES = "save_variable_devices"
    EXPAND_DISTRIBUTED_VARIABLES = "expand_distributed_variables"

    @staticmethod
    def from_obj(obj: object) -> VariablePolicy:
        try:
            return VariablePolicy(obj.lower() if isinstance(obj, str) else obj)
        except ValueError:
            raise ValueError(f"Received invalid VariablePolicy value: {obj}.") from None


class SaveOptions:
    """Settings for `tf.saved_model.save`.

    Unlike in TensorFlow, `save_debug_info` writes no debug file. `experimental_image_format` is refused.
    """

    def __init__(
        self,
        namespace_whitelist: list[str] | None = None,
        save_debug_info: bool = False,
        function_aliases: dict[str, Callable[..., object]] | None = None,
        experimental_debug_stripper: bool = False,
        experimental_io_device: str | None = None,
        experimental_variable_policy: VariablePolicy | str | None = None,
        experimental_custom_gradients: bool | None = True,
        experimental_image_format: bool = False,
        experimental_skip_saver: bool = False,
        experimental_sharding_callback: ShardingCallback | None = None,
        extra_tags: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(namespace_whitelist, list | None):
            raise TypeError(f"`namespace_whitelist` must be a list of strings. Got: {namespace_whitelist}.")
        if experimental_image_format:
            raise ValueError("The option `experimental_image_format` is disabled in OSS, and tfcompat lacks it too.")
        self.namespace_whitelist, self.save_debug_info = namespace_whitelist, save_debug_info
        self.function_aliases = function_aliases or {}
        self.experimental_debug_stripper = experimental_debug_stripper
        self.experimental_io_device = experimental_io_device
        self.experimental_variable_policy = VariablePolicy.from_obj(experimental_variable_policy)
        self.experimental_custom_gradients = experimental_custom_gradients
        self.experimental_image_format = experimental_image_format
        self.experimental_skip_saver = experimental_skip_saver
        self.experimental_sharding_callback = checked_callback(experimental_sharding_callback)
        self.extra_tags = extra_tags


class LoadOptions:
    """Settings for `tf.saved_model.load`.

    `allow_partial_checkpoint` accepts variables without a stored value; `experimental_skip_checkpoint` restores none.
    """

    def __init__(
        self,
        allow_partial_checkpoint: bool = False,
        experimental_io_device: str | None = None,
        experimental_skip_checkpoint: bool = False,
        experimental_variable_policy: VariablePolicy | str | None = None,
        experimental_load_function_aliases: bool = False,
    ) -> None:
        self.allow_partial_checkpoint = allow_partial_checkpoint
        self.experimental_io_device = experimental_io_device
        self.experimental_skip_checkpoint = experimental_skip_checkpoint
        self.experimental_variable_policy = VariablePolicy.from_obj(experimental_variable_policy)
        self.experimental_load_function_aliases = experimental_load_function_aliases


_loading: contextvars.ContextVar[tuple[LoadOptions | None, ...]] = contextvars.ContextVar("loading", default=())


@contextlib.contextmanager
def load_context(load_options: LoadOptions | None) -> Iterator[None]:
    """A block in which `get_load_options` gives these. Keras loads a model in one, for layers that load others."""
    token = _loading.set((load_options,))
    try:
        yield
    finally:
        _loading.reset(token)


def get_load_options() -> LoadOptions | None:
    """The options of the innermost `load_context`, if there is one."""
    return next(iter(_loading.get()), None)


def in_load_context() -> bool:
    """Whether this thread is inside a `load_context`."""
    return bool(_loading.get())
