"""TensorFlow 2's initializers: the dtype comes with the call, and a seed gives the same numbers every time."""

from __future__ import annotations

import types
from collections.abc import Sequence
from typing import Any, Self

from tfcompat._src.graph.conversion import constant
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.random import random, random_stateless
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.initializers.initializers import Draws, checked_constant, checked_scaling, float_dtype

_STATELESS = types.SimpleNamespace(
    uniform=random_stateless.stateless_uniform,
    normal=random_stateless.stateless_normal,
    truncated_normal=random_stateless.stateless_truncated_normal,
)


class Initializer(initializers.Configurable):
    """A callable that gives a variable's initial value, or the part of it that `partition_shape` asks for."""

    seed: int | None = None
    _partitions = True

    def __call__(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike = dtypes.float32, **kwargs: Sequence[int]
    ) -> Tensor:
        if unknown := kwargs.keys() - {"partition_shape", "partition_offset"}:
            raise TypeError(f"Keyword argument should be partition_shape or partition_offset. Received: {unknown}")
        if kwargs and not self._partitions:
            raise ValueError(f"{type(self).__name__} initializer doesn't support partition-related arguments")
        return self._generate(kwargs.get("partition_shape", shape), dtypes.as_dtype(dtype), shape)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        raise NotImplementedError

    def _source(self) -> tuple[Draws, list[int] | None]:
        """The module to draw from, and the seed to give it."""
        if self.seed is None:
            return random, None
        return _STATELESS, [self.seed, 0]

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{name: value for name, value in config.items() if name != "dtype"})


def _numeric(dtype: DType) -> DType:
    if dtype is dtypes.string:
        raise ValueError(f"Argument `dtype` expected to be numeric or boolean. Received {dtype}.")
    return dtype


class Zeros(Initializer):
    """An initializer: called with a shape and a numeric or boolean dtype (float32 by default), it gives zeros.

    >>> tf.zeros_initializer()([2], tf.int32).numpy().tolist()
    [0, 0]
    """

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return creation.zeros(shape, _numeric(dtype))


class Ones(Initializer):
    """An initializer: called with a shape and a numeric or boolean dtype (float32 by default), it gives ones."""

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return creation.ones(shape, _numeric(dtype))


class Constant(Initializer):
    """An initializer that gives `value`: a Python scalar, a list or a NumPy array, but not a tensor.

    A scalar fills the shape; anything else must have as many elements as the shape, and is reshaped.

    >>> tf.constant_initializer([1, 2, 3, 4])([2, 2], tf.float32).numpy().tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """

    def __init__(self, value: TensorLike = 0, support_partition: bool = False) -> None:
        self.value, self._partitions = checked_constant(value), support_partition

    def __call__(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike | None = None, **kwargs: Sequence[int]
    ) -> Tensor:
        return constant(self.value, None, shape) if dtype is None else super().__call__(shape, dtype, **kwargs)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return constant(self.value, dtype, shape)


class RandomUniform(Initializer):
    """An initializer that draws evenly from [minval, maxval). With a `seed`, every call gives the same numbers."""

    def __init__(self, minval: TensorLike = -0.05, maxval: TensorLike = 0.05, seed: int | None = None) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        if not dtype.is_floating and not dtype.is_integer:
            raise ValueError(f"Argument `dtype` expected to be numeric. Received {dtype}.")
        draws, seed = self._source()
        return draws.uniform(shape, minval=self.minval, maxval=self.maxval, dtype=dtype, seed=seed)


class _Bell(Initializer):
    _draw: str

    def __init__(self, mean: TensorLike = 0.0, stddev: TensorLike = 0.05, seed: int | None = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        draws, seed = self._source()
        draw = getattr(draws, self._draw)
        return draw(shape, mean=self.mean, stddev=self.stddev, dtype=float_dtype(dtype), seed=seed)


class RandomNormal(_Bell):
    """An initializer that draws from a normal distribution. With a `seed`, every call gives the same numbers."""

    _draw = "normal"


class TruncatedNormal(_Bell):
    _draw = "truncated_normal"


class VarianceScaling(Initializer):
    def __init__(
        self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal", seed: int | None = None
    ) -> None:
        self.scale, self.mode, distribution = checked_scaling(scale, mode, distribution)
        self.distribution, self.seed = "truncated_normal" if distribution == "normal" else distribution, seed

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        draws, seed = self._source()
        return initializers.variance_scaled(self, draws, shape, full_shape, float_dtype(dtype), seed)


class GlorotUniform(VarianceScaling):
    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed)


class GlorotNormal(VarianceScaling):
    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed)


class Orthogonal(Initializer):
    _partitions = False

    def __init__(self, gain: float | Tensor = 1.0, seed: int | None = None) -> None:
        self.gain, self.seed = gain, seed

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        draws, seed = self._source()
        return initializers.orthogonal(self.gain, draws, shape, float_dtype(dtype), seed)


class Identity(Initializer):
    _partitions = False

    def __init__(self, gain: float | Tensor = 1.0) -> None:
        self.gain = gain

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DType, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return initializers.identity(self.gain, shape, shape, (0, 0), float_dtype(dtype))
