"""Gives a program that shows itself older than TensorFlow 2.11 the optimizers that it was written for.

They are `optimizers.legacy` now. The new ones ignore `lr=`, refuse `decay=`, and do not work in a Session's graph.
"""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Collection

import numpy as np
from tf_keras import Model, mixed_precision, optimizers
from tf_keras.optimizers.schedules import LearningRateSchedule
from tf_keras.src.utils import losses_utils

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions.function import function
from tfcompat._src.graph.context import executing_eagerly_outside_functions
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge import selection
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.process.keras_patches import (
    Arguments,
    Named,
    Positional,
    add,
    around,
    divert_construction,
    rewrite_arguments,
)
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.variables.base import Variable

_NAMES = ("Optimizer", "Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD")
_OLDER = {getattr(optimizers, name): getattr(optimizers.legacy, name) for name in _NAMES}
_NEWER = {old: new for new, old in _OLDER.items()}
_NEW_ARGUMENTS = {"weight_decay", "use_ema", "ema_momentum", "ema_overwrite_frequency", "jit_compile", "mesh"}
_NOT_IN_BOTH_CONFIGS = {*_NEW_ARGUMENTS, "is_legacy_optimizer", "decay"}
_OLD_METHODS = {"_resource_apply_dense", "_create_slots", "_prepare_local", "_decayed_lr", "get_updates"}
_counts_masked_steps = contextvars.ContextVar("counts_masked_steps", default=False)


def _takes_step(schedule: LearningRateSchedule, dtype: DTypeLike) -> bool:
    try:
        function(lambda step: schedule(step)).get_concrete_function(TensorSpec([], dtype))
    except Exception:  # the optimizer's own call reports it
        return False
    return True


def _needs_float_step(rate: object) -> bool:
    """The old optimizers gave a schedule the step as a float, and the new ones give it as an integer."""
    if not isinstance(rate, LearningRateSchedule) or type(rate).__module__ == LearningRateSchedule.__module__:
        return False
    return not _takes_step(rate, "int64") and _takes_step(rate, "float32")


def _is_for_old_optimizer(args: Positional, kwargs: Named) -> bool:
    if _NEW_ARGUMENTS & kwargs.keys():
        return False
    if "lr" in kwargs or "decay" in kwargs or kwargs.get("epsilon", 0) is None:
        return True
    if selection.is_pinned_before.call("2.11"):
        return True
    return not executing_eagerly_outside_functions() or _needs_float_step(
        args[0] if args else kwargs.get("learning_rate")
    )


def _make_old(old: type, *args: object, **kwargs: object) -> object:
    """No later release runs a program with such arguments, unlike one that only says `lr=`."""
    optimizer = old(*args, **kwargs)
    rate = args[0] if args else kwargs.get("learning_rate")
    if executing_eagerly_outside_functions() and ("decay" in kwargs or _needs_float_step(rate)):
        optimizer._is_before_2_11 = True
    return optimizer


def _loss_of_its_release(compute_loss: Callable[..., object], model: Model, *args: object, **kwargs: object) -> object:
    is_old = getattr(model.optimizer, "_is_before_2_11", False) or selection.is_pinned_before.call("2.11")
    token = _counts_masked_steps.set(is_old)
    try:
        return compute_loss(model, *args, **kwargs)
    finally:
        _counts_masked_steps.reset(token)


def _over_all_steps(_: object, values: Tensor, sw: Tensor | None, mask: Tensor | None, reduction: str) -> Tensor:
    """Until 2.10 masked steps added nothing to a loss's sum, but its mean was still over all steps."""
    return losses_utils.apply_mask(values, sw, mask)


def _prepare_to_restore(self: optimizers.Optimizer, stored_names: Collection[str]) -> None:
    """An unused optimizer becomes the old one that wrote the checkpoint, since the new one refuses its slots."""
    if "iter" not in stored_names or "_iterations" in stored_names or type(self) not in _OLDER:
        return
    if getattr(self, "_built", False) or self.weight_decay or self.use_ema:
        return
    _become(self, _OLDER[type(self)], self._learning_rate)


def _prepare_old_to_restore(self: optimizers.legacy.Optimizer, stored_names: Collection[str]) -> None:
    """The reverse, for a pin that is older than the release which wrote the checkpoint."""
    if "iter" in stored_names or "_iterations" not in stored_names or type(self) not in _NEWER:
        return
    if selection.is_pinned_before.call("2.11") and not self.weights and not self._initial_decay:
        _become(self, _NEWER[type(self)], self._hyper["learning_rate"])


def _become(self: optimizers.Optimizer, kind: type, rate: object) -> None:
    config = {name: value for name, value in self.get_config().items() if name not in _NOT_IN_BOTH_CONFIGS}
    config["learning_rate"] = float(rate) if isinstance(rate, Variable) else rate
    self.__class__ = kind
    vars(self).clear()
    type(self).__init__(self, **config)


def _with_learning_rate(optimizer: optimizers.Optimizer, args: Positional, kwargs: Named) -> Arguments:
    """For a call that must make one of the new optimizers."""
    return args, {"learning_rate" if name == "lr" else name: value for name, value in kwargs.items()}


def _rebase_old_subclass(cls: type) -> None:
    """A subclass that fills in the old base's methods gets that base: the new one would never call them."""
    if _OLD_METHODS & vars(cls).keys() and "update_step" not in vars(cls):
        bases = cls.__bases__
        cls.__bases__ = tuple(_OLDER.get(base, base) for base in bases)
        if cls.__bases__ != bases:
            cls._is_before_2_11 = True  # type: ignore[attr-defined]


def _with_loss_scale(wrapper: object, args: Positional, kwargs: Named) -> Arguments:
    """`mixed_precision.experimental` took "dynamic" or a number as its second argument, `loss_scale`."""
    scale = kwargs.pop("loss_scale", args[1] if len(args) == 2 else None)
    if scale is None or isinstance(scale, bool):
        return args, kwargs
    return args[:1], kwargs if scale == "dynamic" else kwargs | {"dynamic": False, "initial_scale": scale}


def get_weights(self: optimizers.Optimizer) -> list[np.ndarray]:
    """The optimizer's state, as `set_weights` takes it."""
    return [variable.numpy() for variable in self.variables]


def _decayed_lr(self: optimizers.Optimizer, var_dtype: DTypeLike) -> Tensor:
    rate = self._learning_rate
    return cast(rate(self.iterations) if callable(rate) else rate, var_dtype)


def restore() -> None:
    for new, old in list(_OLDER.items())[1:]:
        divert_construction(new, functools.partial(_make_old, old), _is_for_old_optimizer)
        rewrite_arguments(new, "__init__", _with_learning_rate)
    around([Model], "compute_loss", _loss_of_its_release, lambda: True)
    around([losses_utils], "apply_valid_mask", _over_all_steps, _counts_masked_steps.get)
    optimizers.Optimizer.__init_subclass__ = classmethod(_rebase_old_subclass)
    add(optimizers.Optimizer, get_weights=get_weights, _decayed_lr=_decayed_lr, _prepare_to_restore=_prepare_to_restore)
    add(optimizers.legacy.Optimizer, _prepare_to_restore=_prepare_old_to_restore)
    rewrite_arguments(type(mixed_precision.LossScaleOptimizer), "__call__", _with_loss_scale)
