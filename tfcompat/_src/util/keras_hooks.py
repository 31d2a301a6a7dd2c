"""Functions that Keras 2 hands to TensorFlow when it is imported, for the parts that cannot import Keras."""

from collections.abc import Callable

Hook = Callable[..., object]

hooks: dict[str, Hook] = {}
loss_scale_wrappers: dict[type, tuple[Hook, type]] = {}


def register_call_context_function(func: Hook) -> None:
    """Keeps the function that tells whether a Keras layer is being called."""
    hooks["call_context"] = func


def register_clear_session_function(func: Hook) -> None:
    """Keeps Keras's `clear_session`."""
    hooks["clear_session"] = func


def register_get_session_function(func: Hook) -> None:
    """Keeps Keras's `get_session`."""
    hooks["get_session"] = func


def register_load_model_function(func: Hook) -> None:
    """Keeps Keras's `load_model`."""
    hooks["load_model"] = func


def register_loss_scale_wrapper(optimizer_cls: type, wrapper_fn: Hook, wrapper_cls: type | None = None) -> None:
    """Keeps the function that adds loss scaling to optimizers of a class."""
    loss_scale_wrappers[optimizer_cls] = wrapper_fn, wrapper_cls or optimizer_cls


class KerasModeKeys:
    """The modes in which a Keras model runs."""

    TRAIN, TEST, PREDICT = "train", "test", "predict"


def is_mixed_precision_graph_rewrite_enabled() -> bool:
    """False: graphs are never rewritten to half precision."""
    return False


def set_using_mixed_precision_policy(is_using: bool) -> None:
    """Does nothing, since a Keras policy can clash only with the graph rewrite."""
