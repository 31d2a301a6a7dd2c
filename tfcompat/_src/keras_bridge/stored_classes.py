"""What release 2a08c69 added to Keras 3, as far as the model files and pickles that it wrote name it."""

from __future__ import annotations

import keras
from keras import ops, optimizers
from keras._tf_keras.keras import backend

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.names import public_names
from tfcompat._src.types.dtypes import DTypeLike

_SAME_RULES = ("Adadelta", "Adam", "Adamax", "Ftrl", "Nadam", "SGD")


class RMSprop(optimizers.RMSprop):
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


class Adagrad(optimizers.Adagrad):
    """Keras 2 added epsilon outside the square root."""

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: TensorLike) -> None:
        gradient = ops.cast(convert(gradient), variable.dtype)
        total = self._accumulators[self._get_variable_index(variable)]
        self.assign_add(total, ops.square(gradient))
        self.assign_sub(variable, ops.cast(learning_rate, variable.dtype) * gradient / (ops.sqrt(total) + self.epsilon))


class AbstractRNNCell(keras.layers.Layer):
    """The base of a cell for `RNN`: a subclass gives `state_size` and `call(inputs, states)`."""

    def get_initial_state(
        self, inputs: Tensor | None = None, batch_size: int | Tensor | None = None, dtype: DTypeLike | None = None
    ) -> list[Tensor]:
        if inputs is not None:
            batch_size, dtype = keras.ops.shape(inputs)[0], inputs.dtype
        sizes = self.state_size if isinstance(self.state_size, (list, tuple)) else [self.state_size]
        shapes = [(size,) if isinstance(size, int) else tuple(size) for size in sizes]
        return [keras.ops.zeros((batch_size, *shape), dtype or self.compute_dtype) for shape in shapes]


@keras.saving.register_keras_serializable("tfcompat")
def hard_sigmoid_v1(x: Tensor) -> Tensor:
    """Keras 2's hard sigmoid, whose slope is 0.2 where Keras 3's is 1/6."""
    return backend.hard_sigmoid(x)


_OPTIMIZERS = [RMSprop, Adagrad, *(type(name, (getattr(optimizers, name),), {}) for name in _SAME_RULES)]
BY_NAME = {each.__name__: each for each in (*_OPTIMIZERS, AbstractRNNCell, hard_sigmoid_v1)}


def register() -> None:
    """Keras's files find these by their registered names, and pickles in `tfcompat.pickled.keras`."""
    for optimizer in _OPTIMIZERS:
        keras.saving.register_keras_serializable("tfcompat.legacy")(optimizer)
    for name, value in BY_NAME.items():
        public_names.give(value, "pickled.keras", name)
