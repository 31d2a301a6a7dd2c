"""`tf.config`'s settings."""

from typing import Any

from tfcompat._src.runtime.devices import backend

_settings: dict[str, Any] = {"soft": True, "log": False, "intra": 0, "inter": 0, "jit": "", "synchronous": True}
_settings["policy"] = "silent"
_optimizer_options: dict[str, Any] = {"disable_model_pruning": False, "disable_meta_optimizer": False}
_POLICIES = ("silent", "silent_for_int32", "warn", "explicit")


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Whether a GPU may multiply float32 matrices at reduced precision. It applies to programs compiled from now on."""
    backend.tensor_float_32 = bool(enabled)


def tensor_float_32_execution_enabled() -> bool:
    return backend.tensor_float_32


# The rest tune TensorFlow's own runtime and change no result, so they are only remembered.


def _getter(key: str) -> Any:
    return lambda: _settings[key]


get_soft_device_placement, get_log_device_placement = _getter("soft"), _getter("log")
get_intra_op_parallelism_threads, get_inter_op_parallelism_threads = _getter("intra"), _getter("inter")
get_optimizer_jit, get_synchronous_execution, get_device_policy = map(_getter, ("jit", "synchronous", "policy"))


def set_soft_device_placement(enabled: bool) -> None:
    _settings["soft"] = bool(enabled)


def set_log_device_placement(enabled: bool) -> None:
    _settings["log"] = bool(enabled)


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    _settings["intra"] = num_threads


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    _settings["inter"] = num_threads


def set_optimizer_jit(enabled: bool | str) -> None:
    _settings["jit"] = "autoclustering" if enabled in (True, "autoclustering") else ""


def set_synchronous_execution(enable: bool | None) -> None:
    _settings["synchronous"] = enable is None or bool(enable)


def set_device_policy(device_policy: str | None) -> None:
    if device_policy not in (None, *_POLICIES):
        raise ValueError(f"Invalid argument `device_policy`: {device_policy!r}. It must be one of {_POLICIES}.")
    _settings["policy"] = device_policy or "silent"


def get_optimizer_experimental_options() -> dict[str, Any]:
    return dict(_optimizer_options)


def set_optimizer_experimental_options(options: dict[str, Any]) -> None:
    if options.get("auto_mixed_precision"):
        raise NotImplementedError("auto_mixed_precision is not supported: cast to float16 or bfloat16 yourself.")
    _optimizer_options.update(options)
