"""Moments, batch normalization and norms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, cast

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.array import reshape
from tfcompat._src.ops.math import casting, reductions
from tfcompat._src.types import dtypes, switches
from tfcompat._src.types.arrays import Array
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none

Operand: TypeAlias = TensorOperators | Array | float  # what Python's operators work on

LEAST_FUSED_EPSILON = 1.001e-5  # cuDNN's limit, which 1.15 and `tf.layers` keep on every device


def l2_loss(t: TensorLike, name: str | None = None) -> Tensor:
    """Half the sum of the squares of all elements, as a scalar. No root is taken.

    >>> float(tf.nn.l2_loss([3.0, 4.0]))
    12.5
    """
    return raw.L2Loss(t, name=name)


def l2_normalize(
    x: TensorLike,
    axis: TensorLike | None = None,
    epsilon: TensorLike = 1e-12,
    name: str | None = None,
    dim: TensorLike | None = None,
) -> Tensor:
    """`x` divided by its Euclidean norm along `axis`, or by the norm of all of it.

    The sum of squares is raised to at least `epsilon`, so zeros stay zeros. `dim` is the old name of `axis`.

    >>> tf.nn.l2_normalize([[0.0, 4.0], [0.0, 0.0]], axis=1).numpy().round(3).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    axis = deprecated_argument_lookup("axis", axis, "dim", dim)
    with op_scope(name, "l2_normalize", [x]) as name:
        x = convert(x, name="x")
        if not x.dtype.is_complex:
            total = reductions.reduce_sum(raw.Square(x), axis, keepdims=True)
            return raw.Mul(x, raw.Rsqrt(raw.Maximum(total, epsilon)), name=name)
        real, imag = raw.Real(x, Tout=x.dtype.real_dtype), raw.Imag(x, Tout=x.dtype.real_dtype)
        total = reductions.reduce_sum(raw.Square(real) + raw.Square(imag), axis, keepdims=True)
        scale = raw.Rsqrt(raw.Maximum(total, epsilon))
        return raw.Complex(real * scale, imag * scale, Tout=x.dtype, name=name)


def zero_fraction(value: TensorLike, name: str | None = None) -> Tensor:
    """The share of the elements that are 0, as a float32 scalar. It is NaN if there are no elements."""
    with op_scope(name, "zero_fraction", [value]):
        value = convert(value, name="value")
        with op_count.counted_as(26):
            zeros = reductions.reduce_sum(raw.Cast(raw.Equal(value, raw.ZerosLike(value)), DstT=dtypes.int64))
            size = raw.Cast(raw.Size(value, out_type=dtypes.int64), DstT=dtypes.float32)
            return raw.Identity(raw.Cast(zeros, DstT=dtypes.float32) / size, name="fraction")


def moments(
    x: TensorLike,
    axes: int | Sequence[int] | None,
    shift: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`. The variance divides by the count, not by one less.

    float16 is computed in float32. `shift` cannot change the results, and is unused.

    >>> [float(each) for each in tf.nn.moments(tf.constant([1.0, 5.0]), axes=[0])]
    [3.0, 4.0]
    """
    with op_scope(name, "moments", [x, axes]):
        half = getattr(x, "dtype", None) == dtypes.float16
        y = casting.cast(x, dtypes.float32) if half else convert(x)
        mean = reductions.reduce_mean(y, axes, keepdims=True, name="mean")
        deviations = raw.SquaredDifference(y, raw.StopGradient(mean))
        variance = reductions.reduce_mean(deviations, axes, keepdims=True, name="variance")
        if not keepdims:
            mean, variance = reshape.squeeze(mean, axes), reshape.squeeze(variance, axes)
        return (
            (casting.cast(mean, dtypes.float16), casting.cast(variance, dtypes.float16)) if half else (mean, variance)
        )


def _keep(keepdims: bool | None, keep_dims: bool | None) -> bool:
    return bool(deprecated_argument_lookup("keepdims", keepdims, "keep_dims", keep_dims))


def moments_v1(
    x: TensorLike,
    axes: int | Sequence[int] | None,
    shift: TensorLike | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`. The variance divides by the count, not by one less.

    `keep_dims` is the old name of `keepdims`, and `shift` is unused.
    """
    return moments(x, axes, shift, _keep(keepdims, keep_dims), name)


def weighted_moments(
    x: TensorLike,
    axes: int | Sequence[int] | None,
    frequency_weights: TensorLike,
    keepdims: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`, with `frequency_weights` that broadcast to `x`.

    Where the weights sum to 0, both are 0.
    """
    with op_scope(name, "weighted_moments", [x, frequency_weights, axes]):
        x = convert(x, name="x")
        dtype = x.dtype.base_dtype
        x = casting.cast(x, dtypes.float32) if dtype is dtypes.float16 else x
        weights = casting.cast(convert(frequency_weights, name="frequency_weights"), x.dtype)
        total = reductions.reduce_sum(weights + raw.ZerosLike(x), axes, keepdims=True, name="sum_of_weights")

        def average(values: Tensor) -> Tensor:
            return raw.DivNoNan(reductions.reduce_sum(weights * values, axes, keepdims=True), total)

        mean = average(x)
        results = mean, average(raw.SquaredDifference(x, mean))
        mean, variance = (casting.cast(each if keepdims else reshape.squeeze(each, axes), dtype) for each in results)
        return mean, variance


def weighted_moments_v1(
    x: TensorLike,
    axes: int | Sequence[int] | None,
    frequency_weights: TensorLike,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`, with `frequency_weights` that broadcast to `x`.

    Where the weights sum to 0, both are 0; TensorFlow 1.15 gives NaN. `keep_dims` is the old name of `keepdims`.
    """
    return weighted_moments(x, axes, frequency_weights, _keep(keepdims, keep_dims), name)


def sufficient_statistics(
    x: TensorLike, axes: Iterable[int], shift: TensorLike | None = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The count, the sum and the sum of squares (of `x - shift`), and the shift."""
    axes = sorted(set(axes))
    with op_scope(name, "sufficient_statistics", [x, shift]):
        x = convert(x, name="x")
        sizes = raw.GatherV2(raw.Shape(x), raw.FloorMod(convert(axes, dtypes.int32), raw.Rank(x)), 0)
        count = reductions.reduce_prod(casting.cast(sizes, x.dtype), name="count")
        if shift is not None:
            shift = convert(shift, name="shift")
            x = x - shift
        sums = reductions.reduce_sum(x, axes, keepdims=keepdims, name="mean_ss")
        return count, sums, reductions.reduce_sum(raw.Square(x), axes, keepdims=keepdims, name="var_ss"), shift


def sufficient_statistics_v1(
    x: TensorLike,
    axes: Iterable[int],
    shift: TensorLike | None = None,
    keep_dims: bool | None = None,
    name: str | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The count, the sum and the sum of squares of `x - shift` over `axes`, and the shift.

    `normalize_moments` turns them into a mean and a variance. `keep_dims` is the old name of `keepdims`.
    """
    return sufficient_statistics(x, axes, shift, _keep(keepdims, keep_dims), name)


def normalize_moments(
    counts: TensorLike, mean_ss: TensorLike, variance_ss: TensorLike, shift: TensorLike | None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance from the four results of `sufficient_statistics`. `shift` may be None."""
    with op_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        share = raw.Reciprocal(counts, name="divisor")
        centre = raw.Mul(mean_ss, share, name="mean" if shift is None else "shifted_mean")
        mean = centre if shift is None else raw.AddV2(centre, shift, name="mean")
        return mean, raw.Sub(raw.Mul(variance_ss, share), raw.Square(centre), name="variance")


def batch_normalization(
    x: TensorLike,
    mean: Operand,
    variance: Operand,
    offset: Operand | None,
    scale: Operand | None,
    variance_epsilon: Operand,
    name: str | None = None,
) -> Tensor:
    """`(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`, with broadcasting.

    `scale` and `offset` may be None. It computes and updates no statistics; `moments` gives those of a batch.

    >>> tf.nn.batch_normalization([1.0, 5.0], 3.0, 4.0, None, None, 0.0).numpy().round(3).tolist()
    [-1.0, 1.0]
    """
    with op_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        factor = raw.Rsqrt(variance + variance_epsilon)
        if scale is not None:
            factor = factor * scale
        x = cast(TensorOperators, x) if is_tensor(x) else convert(x)
        scaled = x * casting.cast(factor, x.dtype)
        return scaled + casting.cast(-mean * factor if offset is None else offset - mean * factor, x.dtype)


def batch_norm_with_global_normalization(
    input: TensorLike,
    mean: Operand,
    variance: Operand,
    beta: Operand | None,
    gamma: Operand | None,
    variance_epsilon: Operand,
    scale_after_normalization: bool | None,
    name: str | None = None,
) -> Tensor:
    """`batch_normalization` with the offset `beta`, and `gamma` as the scale if that is asked for."""
    scale = gamma if scale_after_normalization else None
    return batch_normalization(input, mean, variance, beta, scale, variance_epsilon, name)


def batch_norm_with_global_normalization_v1(
    t: TensorLike | None = None,
    m: TensorLike | None = None,
    v: TensorLike | None = None,
    beta: TensorLike | None = None,
    gamma: TensorLike | None = None,
    variance_epsilon: TensorLike | None = None,
    scale_after_normalization: bool | None = None,
    name: str | None = None,
    input: TensorLike | None = None,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
) -> Tensor:
    """`batch_normalization` with the offset `beta`, and `gamma` as the scale if that is asked for.

    `input`, `mean` and `variance` are other names for `t`, `m` and `v`.
    """
    t = deprecated_argument_lookup("input", input, "t", t)
    m = deprecated_argument_lookup("mean", mean, "m", m)
    v = deprecated_argument_lookup("variance", variance, "v", v)
    return batch_norm_with_global_normalization(
        not_none(t), not_none(m), not_none(v), beta, gamma, variance_epsilon, scale_after_normalization, name
    )


def fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: float = 1.0,
) -> tuple[Tensor, ...]:
    """The normalized `x`, and the running mean and variance."""
    if (not is_training or exponential_avg_factor != 1.0) and (mean is None or variance is None):
        raise ValueError(
            "Both `mean` and `variance` must be a 1D tensor when `is_training` is False or `exponential_avg_factor` "
            f"!= 1.0. Received: `mean` {mean!r} and `variance` {variance!r}"
        )
    if switches.tf1_dialect:
        epsilon = max(epsilon, LEAST_FUSED_EPSILON)
    tensors: list[TensorLike] = [convert(x, name="input"), convert(scale, name="scale"), convert(offset, name="offset")]
    tensors += [convert([]) if each is None else each for each in (mean, variance)]
    options: dict[str, Any] = {
        "exponential_avg_factor": exponential_avg_factor,
        "data_format": data_format,
        "is_training": is_training,
    }
    return tuple(raw.FusedBatchNormV3(*tensors, epsilon=epsilon, name=name, **options)[:3])


def batch_norm_gradients(
    grad_y: TensorLike,
    x: TensorLike,
    scale: TensorLike,
    pop_mean: TensorLike,
    pop_var: TensorLike,
    epsilon: float,
    data_format: str | bytes,
    is_training: bool = True,
) -> tuple[Tensor, ...]:
    """The gradients of `fused_batch_norm` in `x`, `scale` and the offset, without its saved statistics."""
    if is_training:
        axes = [axis for axis in range(len(data_format)) if data_format[axis : axis + 1] not in ("C", b"C")]
        pop_mean, pop_var = moments(casting.cast(x, dtypes.float32), axes)
    return tuple(
        raw.FusedBatchNormGradV3(grad_y, x, scale, pop_mean, pop_var, 0.0, epsilon, data_format, is_training)[:3]
    )


def local_response_normalization(
    input: TensorLike,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Divides each value of NHWC images by `(bias + alpha * total) ** beta`.

    `total` is the sum of squares over that pixel's channels up to `depth_radius` away. `alpha` is not divided by the
    number of those channels.
    """
    return raw.LRN(input, depth_radius=depth_radius, bias=bias, alpha=alpha, beta=beta, name=name)
