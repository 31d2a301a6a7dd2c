"""Gives a program that shows itself older than TensorFlow 2.11 the optimizers that it was written for.

They are `optimizers.legacy` now. The new ones ignore `lr=`, refuse `decay=`, and do not work in a Session's graph.
"""

from __future__ import annotations

import numpy as np
from tf_keras import mixed_precision, optimizers

from tfcompat._src.graph.context import executing_eagerly_outside_functions
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.process.keras_patches import (
    Arguments,
    Named,
    Positional,
    add,
    divert_construction,
    rewrite_arguments,
)
from tfcompat._src.types.dtypes import DTypeLike

_NAMES = ("Optimizer", "Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD")
_OLDER = {getattr(optimizers, name): getattr(optimizers.legacy, name) for name in _NAMES}
_NEW_ARGUMENTS = {"weight_decay", "use_ema", "ema_momentum", "ema_overwrite_frequency", "jit_compile", "mesh"}
_OLD_METHODS = {"_resource_apply_dense", "_create_slots", "_prepare_local", "_decayed_lr", "get_updates"}


def _is_for_old_optimizer(kwargs: Named) -> bool:
    spells_it = "lr" in kwargs or "decay" in kwargs or kwargs.get("epsilon", 0) is None
    return (spells_it or not executing_eagerly_outside_functions()) and not _NEW_ARGUMENTS & kwargs.keys()


def _with_learning_rate(optimizer: optimizers.Optimizer, args: Positional, kwargs: Named) -> Arguments:
    """For a call that must make one of the new optimizers."""
    return args, {"learning_rate" if name == "lr" else name: value for name, value in kwargs.items()}


def _rebase_old_subclass(cls: type) -> None:
    """A subclass that fills in the old base's methods gets that base: the new one would never call them."""
    if _OLD_METHODS & vars(cls).keys() and "update_step" not in vars(cls):
        cls.__bases__ = tuple(_OLDER.get(base, base) for base in cls.__bases__)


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
        divert_construction(new, old, _is_for_old_optimizer)
        rewrite_arguments(new, "__init__", _with_learning_rate)
    optimizers.Optimizer.__init_subclass__ = classmethod(_rebase_old_subclass)
    add(optimizers.Optimizer, get_weights=get_weights, _decayed_lr=_decayed_lr)
    rewrite_arguments(type(mixed_precision.LossScaleOptimizer), "__call__", _with_loss_scale)
