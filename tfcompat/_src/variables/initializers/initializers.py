"""TensorFlow 1's initializers: each has a default dtype, and a seed is an op seed."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, cast

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import constant_v1, convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.variables.initializers.partition_info import PartitionInfo

# The standard deviation of a unit normal that is cut off at two standard deviations.
_TRUNCATED_STDDEV = 0.87962566103423978


class Draws(Protocol):
    """Stateful or stateless random functions."""

    @property
    def uniform(self) -> Callable[..., Tensor]: ...
    @property
    def normal(self) -> Callable[..., Tensor]: ...
    @property
    def truncated_normal(self) -> Callable[..., Tensor]: ...


class _Scaling(Protocol):
    scale: float
    mode: str
    distribution: str


def float_dtype(dtype: DTypeLike) -> DType:
    dtype = dtypes.as_dtype(dtype)
    if not dtype.is_floating:
        raise ValueError(f"Argument `dtype` is expected to be floating point. Received: {dtype}.")
    return dtype


def sizes_of(shape: TensorShape | Sequence[int]) -> list[int]:
    return TensorShape(shape).as_list()  # type: ignore[no-any-return]


def compute_fans(shape: TensorShape | Sequence[int]) -> tuple[int, int]:
    """How many inputs and outputs each unit of a weight of this shape has."""
    sizes = sizes_of(shape)
    if len(sizes) < 2:
        return math.prod(sizes), math.prod(sizes)
    field = math.prod(sizes[:-2])
    return sizes[-2] * field, sizes[-1] * field


def checked_constant(value: object) -> TensorLike:
    if not (np.isscalar(value) or isinstance(value, (list, tuple, np.ndarray))):
        raise TypeError(
            f"Invalid type for initial value={value} of type: {type(value).__name__}. "
            "Give a Python scalar, a list or tuple of values, or a NumPy array."
        )
    return cast(TensorLike, value)


def checked_scaling(scale: float, mode: str, distribution: str) -> tuple[float, str, str]:
    if scale <= 0.0:
        raise ValueError(f"Argument `scale` must be a positive float. Received: {scale}")
    if mode not in ("fan_in", "fan_out", "fan_avg"):
        raise ValueError(f"Argument `mode` should be one of ('fan_in', 'fan_out', 'fan_avg'). Received: {mode}")
    if distribution.lower() not in ("normal", "uniform", "truncated_normal", "untruncated_normal"):
        raise ValueError(f"Argument `distribution` should be uniform or a kind of normal. Received: {distribution}")
    return scale, mode, distribution.lower()


def variance_scaled(
    initializer: _Scaling,
    draws: Draws,
    shape: TensorShape | Sequence[int],
    full_shape: TensorShape | Sequence[int],
    dtype: DTypeLike,
    seed: int | Sequence[int] | None,
) -> Tensor:
    """Numbers whose variance is the initializer's scale over its fan."""
    fan_in, fan_out = compute_fans(full_shape)
    fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[initializer.mode]
    variance = initializer.scale / max(1.0, fan)
    if initializer.distribution == "uniform":
        limit = math.sqrt(3.0 * variance)
        return draws.uniform(shape, minval=-limit, maxval=limit, dtype=dtype, seed=seed)
    if initializer.distribution == "untruncated_normal":
        return draws.normal(shape, stddev=math.sqrt(variance), dtype=dtype, seed=seed)
    return draws.truncated_normal(shape, stddev=math.sqrt(variance) / _TRUNCATED_STDDEV, dtype=dtype, seed=seed)


def orthonormal_columns(matrix: Tensor) -> Tensor:
    """Q of the QR decomposition whose R has a positive diagonal: uniformly distributed for a normal `matrix`."""
    q, r = raw.Qr(matrix, full_matrices=False)
    return q * raw.Sign(raw.DiagPart(r))


def orthogonal(
    gain: float | Tensor,
    draws: Draws,
    shape: TensorShape | Sequence[int],
    dtype: DTypeLike,
    seed: int | Sequence[int] | None,
) -> Tensor:
    sizes = sizes_of(shape)
    if len(sizes) < 2:
        raise ValueError(f"The tensor to initialize must be at least two-dimensional. Received shape={shape}")
    rows, columns = math.prod(sizes[:-1]), sizes[-1]
    q = orthonormal_columns(draws.normal((max(rows, columns), min(rows, columns)), dtype=dtype, seed=seed))
    return gain * raw.Reshape(raw.Transpose(q, [1, 0]) if rows < columns else q, sizes)


def identity(
    gain: float | Tensor,
    shape: TensorShape | Sequence[int],
    full_shape: TensorShape | Sequence[int],
    offset: Sequence[int],
    dtype: DTypeLike,
) -> Tensor:
    if len(full_shape) != 2:
        raise ValueError(f"Identity matrix initializer can only be used for 2D matrices. Received shape={shape}")
    rows, columns = sizes_of(shape)
    ones = np.eye(rows, columns, k=offset[0] - offset[1], dtype=dtypes.as_dtype(dtype).base_dtype.numpy)
    op_count.add(1 if rows == columns else 2)
    return gain * convert(ones)


class Configurable:
    """An initializer's configuration is its constructor's arguments, which it keeps as attributes."""

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, with a dtype by its name."""
        names = [name for name in inspect.signature(type(self)).parameters if name in vars(self)]
        return {name: self.dtype.name if name == "dtype" else getattr(self, name) for name in names}  # type: ignore[attr-defined]

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The initializer that a result of `get_config` describes."""
        return cls(**config)


class Initializer(Configurable):
    """A callable that gives a variable's initial value from its shape and dtype."""

    dtype: DType

    def __call__(
        self,
        shape: TensorShape | Sequence[int],
        dtype: DTypeLike | None = None,
        partition_info: PartitionInfo | None = None,
    ) -> Tensor:
        full_shape = shape if partition_info is None else partition_info.full_shape
        return self._generate(shape, cast(DTypeLike, dtype or getattr(self, "dtype", None)), full_shape)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        raise NotImplementedError


class Zeros(Initializer):
    """An initializer that fills a variable with zeros. A dtype given in the call overrides its own."""

    def __init__(self, dtype: DTypeLike = dtypes.float32) -> None:
        self.dtype = dtypes.as_dtype(dtype)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return creation.zeros(shape, dtype)


class Ones(Initializer):
    """An initializer that fills a variable with ones. A dtype given in the call overrides its own."""

    def __init__(self, dtype: DTypeLike = dtypes.float32) -> None:
        self.dtype = dtypes.as_dtype(dtype)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return creation.ones(shape, dtype)


class Constant(Initializer):
    """An initializer that gives `value`: a Python scalar, a list or a NumPy array, but not a tensor.

    A scalar fills the shape, and other values are reshaped to it. In a graph, too few elements are padded with the
    last; eagerly that is an error. With `verify_shape` the value must have the very shape.

    >>> tf.compat.v1.constant_initializer(0.5)([3]).numpy().tolist()
    [0.5, 0.5, 0.5]
    """

    def __init__(self, value: TensorLike = 0, dtype: DTypeLike = dtypes.float32, verify_shape: bool = False) -> None:
        self.value, self.dtype, self._verify_shape = checked_constant(value), dtypes.as_dtype(dtype), verify_shape

    def __call__(
        self,
        shape: TensorShape | Sequence[int],
        dtype: DTypeLike | None = None,
        partition_info: PartitionInfo | None = None,
        verify_shape: bool | None = None,
    ) -> Tensor:
        verify_shape = self._verify_shape if verify_shape is None else verify_shape
        return constant_v1(self.value, dtype or self.dtype, shape, verify_shape=verify_shape)


class RandomUniform(Initializer):
    """An initializer that draws evenly from [minval, maxval). Floats go up to 1 by default; integers need `maxval`."""

    def __init__(
        self,
        minval: TensorLike = 0.0,
        maxval: TensorLike | None = None,
        seed: int | None = None,
        dtype: DTypeLike = dtypes.float32,
    ) -> None:
        self.minval, self.maxval, self.seed, self.dtype = minval, maxval, seed, dtypes.as_dtype(dtype)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return random.uniform(shape, self.minval, self.maxval, dtype, seed=self.seed)


class RandomNormal(Initializer):
    """An initializer that draws from a normal distribution. `seed` is an op seed; the dtype must be floating."""

    def __init__(
        self,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        seed: int | None = None,
        dtype: DTypeLike = dtypes.float32,
    ) -> None:
        self.mean, self.stddev, self.seed, self.dtype = mean, stddev, seed, float_dtype(dtype)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return random.normal(shape, self.mean, self.stddev, dtype, seed=self.seed)


class TruncatedNormal(Initializer):
    """An initializer that draws from a normal distribution, within two `stddev` of the mean.

    The result's standard deviation is therefore about 0.88 `stddev`.

    >>> drawn = tf.compat.v1.truncated_normal_initializer(stddev=0.5, seed=1)([1000])
    >>> bool(np.abs(drawn).max() <= 1)
    True
    """

    def __init__(
        self,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        seed: int | None = None,
        dtype: DTypeLike = dtypes.float32,
    ) -> None:
        self.mean, self.stddev, self.seed, self.dtype = mean, stddev, seed, float_dtype(dtype)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, seed=self.seed)


class UniformUnitScaling(Initializer):
    """An initializer that draws evenly within `factor * sqrt(3 / n)` of zero.

    `n` is the product of all the variable's sizes but the last.
    """

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: DTypeLike = dtypes.float32) -> None:
        self.factor, self.seed, self.dtype = factor, seed, float_dtype(dtype)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        limit = math.sqrt(3 / max(math.prod(sizes_of(full_shape)[:-1]), 1.0)) * self.factor
        return random.uniform(shape, -limit, limit, dtype, seed=self.seed)


class VarianceScaling(Initializer):
    """An initializer whose numbers have mean zero and variance `scale / fan`.

    `mode` chooses the fan: "fan_in", "fan_out" or their mean "fan_avg". The last two axes count as inputs and outputs,
    and the others multiply both. `distribution` is "truncated_normal" (or "normal", which means the same),
    "untruncated_normal" or "uniform".
    """

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: DTypeLike = dtypes.float32,
    ) -> None:
        self.scale, self.mode, self.distribution = checked_scaling(scale, mode, distribution)
        self.seed, self.dtype = seed, float_dtype(dtype)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return variance_scaled(self, random, shape, full_shape, dtype, self.seed)


class GlorotUniform(VarianceScaling):
    """An initializer that draws evenly within `sqrt(6 / (fan_in + fan_out))` of zero.

    It is what `get_variable` uses for a floating dtype when it is given no other.
    """

    def __init__(self, seed: int | None = None, dtype: DTypeLike = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class GlorotNormal(VarianceScaling):
    """An initializer that draws from a truncated normal, scaled to a variance of `2 / (fan_in + fan_out)`."""

    def __init__(self, seed: int | None = None, dtype: DTypeLike = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


class Orthogonal(Initializer):
    """An initializer that gives `gain` times a random matrix with orthonormal rows or columns, whichever are fewer.

    All axes but the last count as rows, and there must be at least two axes.
    """

    def __init__(self, gain: float | Tensor = 1.0, seed: int | None = None, dtype: DTypeLike = dtypes.float32) -> None:
        self.gain, self.seed, self.dtype = gain, seed, float_dtype(dtype)

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        return orthogonal(self.gain, random, shape, dtype, self.seed)


class Identity(Initializer):
    """An initializer that gives a matrix with `gain` on its diagonal and zeros elsewhere. It need not be square."""

    def __init__(self, gain: float | Tensor = 1.0, dtype: DTypeLike = dtypes.float32) -> None:
        self.gain, self.dtype = gain, float_dtype(dtype)

    def __call__(
        self,
        shape: TensorShape | Sequence[int],
        dtype: DTypeLike | None = None,
        partition_info: PartitionInfo | None = None,
    ) -> Tensor:
        part = partition_info
        full_shape, offset = (shape, (0, 0)) if part is None else (part.full_shape, part.var_offset)
        return identity(self.gain, shape, full_shape, offset, dtype or self.dtype)


def lecun_normal(seed: int | None = None) -> VarianceScaling:
    """An initializer that draws from a truncated normal, scaled to a variance of `1 / fan_in`."""
    return VarianceScaling(1.0, "fan_in", "truncated_normal", seed)


def lecun_uniform(seed: int | None = None) -> VarianceScaling:
    """An initializer that draws evenly within `sqrt(3 / fan_in)` of zero."""
    return VarianceScaling(1.0, "fan_in", "uniform", seed)


def he_normal(seed: int | None = None) -> VarianceScaling:
    """An initializer that draws from a truncated normal, scaled to a variance of `2 / fan_in`."""
    return VarianceScaling(2.0, "fan_in", "truncated_normal", seed)


def he_uniform(seed: int | None = None) -> VarianceScaling:
    """An initializer that draws evenly within `sqrt(6 / fan_in)` of zero."""
    return VarianceScaling(2.0, "fan_in", "uniform", seed)
