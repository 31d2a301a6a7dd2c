"""Keras 2's optimizer arguments and methods, and `optimizers.legacy`."""

from __future__ import annotations

from collections.abc import Callable

import keras
import numpy as np
from keras import ops, optimizers

from tfcompat._src.autodiff.tape import GradientTape
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.process.keras_patches import (
    Arguments,
    Named,
    Positional,
    Rewrite,
    add,
    name_after,
    refusal,
    rewrite_arguments,
)
from tfcompat._src.types import switches
from tfcompat._src.types.nest import Nest

_OF_KERAS_2 = ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD")


class _Legacy:
    """Marks the optimizers of `optimizers.legacy`."""


def _as_rate(rate: object) -> object:
    """Keras 2 took any number, tensor or variable, where Keras 3 takes a float or a function."""
    if isinstance(rate, (int, np.number, EagerTensor)):
        return float(rate)
    return (lambda: convert(rate)) if isinstance(rate, (TensorOperators, keras.Variable)) else rate


def _old_arguments(default_rate: float) -> Rewrite:
    def rewrite(optimizer: optimizers.Optimizer, args: Positional, kwargs: Named) -> Arguments:
        # Keras 3 itself takes `decay` and ignores it, so only a call that is plainly Keras 2's gets its old meaning.
        is_old = "lr" in kwargs or isinstance(optimizer, _Legacy) or switches.tf1_dialect
        if "epsilon" in kwargs and kwargs["epsilon"] is None:
            kwargs["epsilon"] = keras.backend.epsilon()
        kwargs |= {name: float(kwargs[name]) for name in ("momentum", "decay") if type(kwargs.get(name)) is int}
        rate = kwargs.pop("learning_rate") if "learning_rate" in kwargs and not args else (*args, default_rate)[0]
        rate = _as_rate(kwargs.pop("lr", rate))
        if is_old and (decay := kwargs.pop("decay", None)):
            if callable(rate):
                raise ValueError("`decay` cannot be combined with a schedule. Make the decay part of the schedule.")
            rate = optimizers.schedules.InverseTimeDecay(rate, decay_steps=1, decay_rate=decay)
        return ((rate, *args[1:]), kwargs) if args else (args, kwargs | {"learning_rate": rate})

    return rewrite


def minimize(
    self: optimizers.Optimizer,
    loss: Tensor | Callable[[], Tensor],
    var_list: Nest[keras.Variable] | Callable[[], Nest[keras.Variable]],
    tape: GradientTape | None = None,
) -> object:
    """Takes one step. `loss` is a function, or a tensor that `tape` recorded."""
    if tape is None and not callable(loss):
        raise ValueError("`tape` is required when `loss` is a tensor. Pass the tape, or a function for `loss`.")
    tape = tape or GradientTape()
    if callable(loss):
        with tape:
            if not callable(var_list):
                tape.watch(var_list)
            loss = loss()
    variables = keras.tree.flatten(var_list() if callable(var_list) else var_list)
    return self.apply_gradients(zip(tape.gradient(loss, variables), variables))


class RMSprop(_Legacy, optimizers.RMSprop):
    """Without momentum, Keras 2 added epsilon outside the square root."""

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: TensorLike) -> None:
        if self.momentum:
            super().update_step(gradient, variable, learning_rate)
            return
        index, gradient = self._get_variable_index(variable), ops.cast(convert(gradient), variable.dtype)
        square = self._velocities[index]
        self.assign(square, self.rho * square + (1 - self.rho) * ops.square(gradient))
        spread = ops.convert_to_tensor(square)
        if self.centered:
            mean = self._average_gradients[index]
            self.assign(mean, self.rho * mean + (1 - self.rho) * gradient)
            spread = spread - ops.square(mean)
        self.assign_sub(
            variable, ops.cast(learning_rate, variable.dtype) * gradient / (ops.sqrt(spread) + self.epsilon)
        )


class Adagrad(_Legacy, optimizers.Adagrad):
    """Keras 2 added epsilon outside the square root."""

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: TensorLike) -> None:
        gradient = ops.cast(convert(gradient), variable.dtype)
        total = self._accumulators[self._get_variable_index(variable)]
        self.assign_add(total, ops.square(gradient))
        self.assign_sub(variable, ops.cast(learning_rate, variable.dtype) * gradient / (ops.sqrt(total) + self.epsilon))


class Optimizer:
    """Keras 2's base class: programs may test for it, but its protocol for subclasses is gone."""

    __init__ = refusal(
        "optimizers.legacy.Optimizer", "Subclass `keras.optimizers.Optimizer`, with `build` and `update_step`."
    )


def _set_rate(optimizer: optimizers.Optimizer, rate: object) -> None:
    optimizer.learning_rate = rate


def install() -> None:
    own_rules = {"RMSprop": RMSprop, "Adagrad": Adagrad}
    for name in _OF_KERAS_2:
        current = getattr(optimizers, name)
        rewrite_arguments(current, "__init__", _old_arguments(0.01 if name == "SGD" else 0.001))
        legacy = own_rules.get(name) or type(name, (_Legacy, current), {"__module__": __name__})
        setattr(optimizers.legacy, name, keras.saving.register_keras_serializable("tfcompat.legacy")(legacy))
        name_after("optimizers.legacy", **{name: legacy})
    optimizers.legacy.Optimizer = Optimizer
    name_after("optimizers.legacy", Optimizer=Optimizer)
    add(
        optimizers.Optimizer,
        lr=property(lambda self: self.learning_rate, _set_rate),
        minimize=minimize,
        get_updates=refusal("Optimizer.get_updates", "Take gradients with `tf.GradientTape`; call `apply_gradients`."),
    )
