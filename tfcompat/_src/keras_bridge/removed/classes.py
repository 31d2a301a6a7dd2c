"""A recurrent cell, two schedules and a view of an HDF5 dataset."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import h5py
import numpy as np
from tf_keras.api._v1.keras import layers, optimizers

from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import split
from tfcompat._src.ops.math.arithmetic import cos, minimum
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.matmul import matmul
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.v1.train.schedules import noisy_linear_cosine_decay


class PeepholeLSTMCell(layers.LSTMCell):
    """An LSTM cell whose gates also see the carry."""

    def build(self, input_shape: ShapeLike) -> None:
        """Adds a vector for each gate to the LSTM's weights."""
        super().build(input_shape)
        for gate in ("input", "forget", "output"):
            name = f"{gate}_gate_peephole_weights"
            setattr(self, name, self.add_weight(name, (self.units,), initializer=self.kernel_initializer))

    def _compute_carry_and_output(self, x: Sequence[Tensor], h: Sequence[Tensor], c: Tensor) -> tuple[Tensor, Tensor]:
        kernels = split(self.recurrent_kernel, 4, axis=1)
        sums = [driven + matmul(state, kernel) for driven, state, kernel in zip(x, h, kernels)]
        return self._compute_carry_and_output_fused(sums, c)

    def _compute_carry_and_output_fused(self, z: Sequence[Tensor], c: Tensor) -> tuple[Tensor, Tensor]:
        gate = self.recurrent_activation
        kept = gate(z[1] + self.forget_gate_peephole_weights * c) * c
        carry = kept + gate(z[0] + self.input_gate_peephole_weights * c) * self.activation(z[2])
        return carry, gate(z[3] + self.output_gate_peephole_weights * carry)


class LinearCosineDecay(optimizers.schedules.LearningRateSchedule):
    """The product of a line that falls to `alpha` and a cosine, plus `beta`, as a fraction of the first rate."""

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: int,
        num_periods: float = 0.5,
        alpha: float = 0.0,
        beta: float = 0.001,
        name: str | None = None,
    ) -> None:
        self.initial_learning_rate, self.decay_steps, self.num_periods = initial_learning_rate, decay_steps, num_periods
        self.alpha, self.beta, self.name = alpha, beta, name

    def __call__(self, step: TensorLike) -> Tensor:
        done = minimum(cast(step, dtypes.float32) / self.decay_steps, 1.0)
        wave = (1 + cos(2 * math.pi * self.num_periods * done)) / 2
        return self.initial_learning_rate * ((self.alpha + 1 - done) * wave + self.beta)

    def get_config(self) -> dict[str, object]:
        """The arguments that make it again."""
        return dict(vars(self))


class NoisyLinearCosineDecay(LinearCosineDecay):
    """`LinearCosineDecay` with noise on its line, of variance `initial_variance / (1 + step) ** variance_decay`."""

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: int,
        initial_variance: float = 1.0,
        variance_decay: float = 0.55,
        num_periods: float = 0.5,
        alpha: float = 0.0,
        beta: float = 0.001,
        name: str | None = None,
    ) -> None:
        super().__init__(initial_learning_rate, decay_steps, num_periods, alpha, beta, name)
        self.initial_variance, self.variance_decay = initial_variance, variance_decay

    def __call__(self, step: TensorLike) -> Tensor:
        settings = self.get_config()
        rate = noisy_linear_cosine_decay(settings.pop("initial_learning_rate"), step, **settings)  # type: ignore[arg-type]
        return rate() if callable(rate) else rate


class HDF5Matrix:
    """Rows `start` to `end` of a dataset in an HDF5 file, read when indexed and passed through `normalizer`."""

    def __init__(
        self,
        datapath: str,
        dataset: str,
        start: int = 0,
        end: int | None = None,
        normalizer: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self.data = h5py.File(datapath, "r")[dataset]
        self.start, self.end, self.normalizer = start, len(self.data) if end is None else end, normalizer
        first = self[:1]
        self.shape, self.dtype, self.ndim = (len(self), *first.shape[1:]), first.dtype, first.ndim
        self.size = math.prod(self.shape)

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, key: int | slice | Sequence[int] | np.ndarray) -> np.ndarray:
        if isinstance(key, slice):
            start, stop, step = key.indices(len(self))
            rows = self.data[self.start + start : self.start + stop : step]
        else:
            wanted = np.asarray(key)
            if wanted.size and not 0 <= wanted.min() <= wanted.max() < len(self):
                raise IndexError(f"The matrix has {len(self)} rows, but {key} was asked for.")
            ascending, order = np.unique(wanted, return_inverse=True)  # HDF5 reads in no other order
            rows = self.data[ascending + self.start][order]
        return self.normalizer(rows) if self.normalizer else rows

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)
