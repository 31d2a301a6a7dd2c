"""`tf.config`'s settings."""

from typing import Any

from tfcompat._src.runtime.devices import backend
from tfcompat._src.util import logs

_settings: dict[str, Any] = {"soft": True, "log": False, "intra": 0, "inter": 0, "jit": "", "synchronous": True}
_settings["policy"] = "silent"
_optimizer_options: dict[str, Any] = {"disable_model_pruning": False, "disable_meta_optimizer": False}
_POLICIES = ("silent", "silent_for_int32", "warn", "explicit")


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Whether a GPU may multiply float32 matrices at reduced precision. It applies from the next op or step on."""
    backend.tensor_float_32 = bool(enabled)


def tensor_float_32_execution_enabled() -> bool:
    """Whether a GPU may multiply float32 matrices at reduced precision; at first True."""
    return backend.tensor_float_32


# The rest tune TensorFlow's own runtime and change no result, so they are only remembered.


def get_soft_device_placement() -> bool:
    """What `set_soft_device_placement` was last given; at first True."""
    return _settings["soft"]


def get_log_device_placement() -> bool:
    """What `set_log_device_placement` was last given; at first False."""
    return _settings["log"]


def get_intra_op_parallelism_threads() -> int:
    """What `set_intra_op_parallelism_threads` was last given; at first 0."""
    return _settings["intra"]


def get_inter_op_parallelism_threads() -> int:
    """What `set_inter_op_parallelism_threads` was last given; at first 0."""
    return _settings["inter"]


def get_optimizer_jit() -> str:
    """Gives "autoclustering" if that was turned on, and otherwise the empty string."""
    return _settings["jit"]


def get_synchronous_execution() -> bool:
    """What `set_synchronous_execution` was last given; at first True."""
    return _settings["synchronous"]


def get_device_policy() -> str:
    """What `set_device_policy` was last given; at first "silent"."""
    return _settings["policy"]


def set_soft_device_placement(enabled: bool) -> None:
    """Only remembered. Placement is always soft: work for an absent device runs on the default one."""
    _settings["soft"] = bool(enabled)


def set_log_device_placement(enabled: bool) -> None:
    """Only remembered; nothing is logged. `TFCOMPAT_LOG=plan` prints how each step is run."""
    _settings["log"] = bool(enabled)


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Only remembered. XLA and NumPy choose how many threads an op uses."""
    _settings["intra"] = num_threads


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Only remembered. XLA chooses which ops of a program run side by side."""
    _settings["inter"] = num_threads


def set_optimizer_jit(enabled: bool | str) -> None:
    """Only remembered. Steps are compiled with XLA whenever that pays."""
    _settings["jit"] = "autoclustering" if enabled in (True, "autoclustering") else ""


def set_synchronous_execution(enable: bool | None) -> None:
    """Only remembered; None means True. A result that is still being computed is waited for when it is read."""
    _settings["synchronous"] = enable is None or bool(enable)


def set_device_policy(device_policy: str | None) -> None:
    """Only remembered: inputs are always copied to the device that needs them. It must be None, "silent",
    "silent_for_int32", "warn" or "explicit".
    """
    if device_policy not in (None, *_POLICIES):
        raise ValueError(f"Invalid argument `device_policy`: {device_policy!r}. It must be one of {_POLICIES}.")
    _settings["policy"] = device_policy or "silent"


def get_optimizer_experimental_options() -> dict[str, Any]:
    """A copy of the graph optimizer options that have been set, with two defaults."""
    return dict(_optimizer_options)


def set_optimizer_experimental_options(options: dict[str, Any]) -> None:
    """Only remembered. Under `auto_mixed_precision` graphs keep their dtypes, as they do on TensorFlow's CPU."""
    if options.get("auto_mixed_precision"):
        logs.warning("auto_mixed_precision moves no op to float16 here. For that, cast, or use a Keras policy.")
    _optimizer_options.update(options)
