"""Max, average and fractional pooling, and morphological filters."""

from __future__ import annotations

from collections.abc import Sequence

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn.arguments import Padding, PerAxis, is_channels_first, padding_attrs, per_axis
from tfcompat._src.ops.nn.atrous import spatial_steps, with_space_to_batch
from tfcompat._src.ops.random import random_seed
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.util.decorators import deprecated_argument_lookup as either
from tfcompat._src.util.narrowing import not_none


def _pool(
    kind: str,
    spatial: int,
    x: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding | None,
    data_format: str | None,
    name: str | None,
) -> Tensor:
    """`kind` is MaxPool or AvgPool."""
    first, attrs = is_channels_first(data_format), {"padding": padding}
    ksize, strides = per_axis(ksize, spatial, first, "ksize"), per_axis(strides, spatial, first, "strides")
    if isinstance(padding, (list, tuple)):
        if data_format == "NCHW_VECT_C":
            raise ValueError(
                f"`data_format='NCHW_VECT_C'` is not supported with explicit padding. Received: padding={padding}"
            )
        if spatial == 3 or kind == "AvgPool":
            raise ValueError("Explicit padding is not supported with an input tensor of rank 5, or by an average.")
        if spatial == 1 and len(padding) == 3:
            padding = [*padding[: 1 + first], (0, 0), *padding[1 + first :]]
        attrs = padding_attrs(padding)
    if any(size == 0 for size in ksize):
        raise ValueError(f"`ksize` cannot be zero. Received: ksize={ksize}")
    if spatial == 3:
        return getattr(raw, f"{kind}3D")(x, ksize=ksize, strides=strides, data_format=data_format, name=name, **attrs)
    planar = getattr(raw, kind)
    if spatial == 2:
        return planar(x, ksize=ksize, strides=strides, data_format=data_format, name=name, **attrs)
    height = 2 if first else 1
    ksize, strides = ((*each[:height], 1, *each[height:]) for each in (ksize, strides))
    with op_scope(name, None, [x]) as name:
        images = raw.ExpandDims(x, height)
        pooled = planar(
            images, ksize=ksize, strides=strides, data_format="NCHW" if first else "NHWC", name=name, **attrs
        )
        return raw.Squeeze(pooled, squeeze_dims=(height,))


def _pool_by_rank(
    kind: str,
    x: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding | None,
    data_format: str | None,
    name: str | None,
) -> Tensor:
    x = convert(x)
    if x.dims is None and data_format is None:
        raise ValueError(
            f"`input` must have a static shape or `data_format` must be given. Received: input.shape={x.shape}"
        )
    rank = len(data_format or "") if x.dims is None else len(x.dims)
    if rank not in (3, 4, 5):
        raise ValueError(f"`input.shape.rank` must be 3, 4 or 5. Received: input.shape={x.shape} of rank {rank}.")
    name = name or kind + (("1d", "2d", "3D") if kind == "MaxPool" else ("1D", "", "3D"))[rank - 3]
    return _pool(kind, rank - 2, x, ksize, strides, padding, data_format, name)


def max_pool(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The largest value in each window, for a batch of sequences, images or volumes.

    `ksize` and `strides` are an int, or one for each spatial axis, or one for every axis. `padding` is "VALID", "SAME"
    or, but for volumes, a [before, after] for each axis; padded cells never win. At a tie the gradient goes to the
    first.

    >>> tf.nn.max_pool([[[1.0], [3.0], [2.0]]], ksize=2, strides=2, padding="SAME").numpy().tolist()
    [[[3.0], [2.0]]]
    """
    return _pool_by_rank("MaxPool", input, ksize, strides, padding, data_format, name)


def avg_pool(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The mean of each window, for a batch of sequences, images or volumes.

    `ksize` and `strides` are as in `max_pool`. `padding` is "VALID" or "SAME"; padded cells do not count in the mean.

    >>> tf.nn.avg_pool([[[1.0], [3.0], [8.0]]], ksize=2, strides=2, padding="SAME").numpy().tolist()
    [[[2.0], [8.0]]]
    """
    return _pool_by_rank("AvgPool", input, ksize, strides, padding, data_format, name)


def max_pool_v1(
    value: TensorLike | None = None,
    ksize: PerAxis = None,
    strides: PerAxis = None,
    padding: Padding | None = None,
    data_format: str = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """The largest value in each window of a batch of images, `value` (or `input`).

    `ksize` and `strides` are an int, or 1, 2 or 4 of them. `padding` is "VALID", "SAME" or a [before, after] for each
    axis; padded cells never win.
    """
    return _pool(
        "MaxPool", 2, not_none(either("input", input, "value", value)), ksize, strides, padding, data_format, name
    )


def avg_pool_v1(
    value: TensorLike | None = None,
    ksize: PerAxis = None,
    strides: PerAxis = None,
    padding: Padding | None = None,
    data_format: str = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """The mean of each window of a batch of images, `value` (or `input`).

    `ksize` and `strides` are an int, or 1, 2 or 4 of them. With "SAME", padded cells do not count in the mean.
    """
    return _pool(
        "AvgPool", 2, not_none(either("input", input, "value", value)), ksize, strides, padding, data_format, name
    )


def max_pool1d(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str = "NWC",
    name: str | None = None,
) -> Tensor:
    """`max_pool` for sequences: [batch, width, channels], or channels before width with "NCW"."""
    return _pool("MaxPool", 1, input, ksize, strides, padding, data_format, name or "MaxPool1d")


def max_pool2d(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Tensor:
    """`max_pool` for images: [batch, height, width, channels], or channels second with "NCHW"."""
    return _pool("MaxPool", 2, input, ksize, strides, padding, data_format, name or "MaxPool2d")


def max_pool3d(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """`max_pool` for volumes, in "NDHWC" or "NCDHW". `padding` is "SAME" or "VALID"."""
    return _pool("MaxPool", 3, input, ksize, strides, padding, data_format, name)


def avg_pool1d(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str = "NWC",
    name: str | None = None,
) -> Tensor:
    """`avg_pool` for sequences: [batch, width, channels], or channels before width with "NCW"."""
    return _pool("AvgPool", 1, input, ksize, strides, padding, data_format, name or "AvgPool1D")


def avg_pool2d(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Tensor:
    """`avg_pool` for images: [batch, height, width, channels], or channels second with "NCHW"."""
    return _pool("AvgPool", 2, input, ksize, strides, padding, data_format, name or "AvgPool2D")


def avg_pool3d(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: Padding,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """`avg_pool` for volumes, in "NDHWC" or "NCDHW"."""
    return _pool("AvgPool", 3, input, ksize, strides, padding, data_format, name)


def pool(
    input: TensorLike,
    window_shape: Sequence[int],
    pooling_type: str,
    strides: PerAxis = None,
    padding: Padding = "VALID",
    data_format: str | None = None,
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """ "MAX" or "AVG" pooling in as many dimensions as `window_shape` has entries, from one to three.

    A stride cannot exceed the window. Dilations above 1 need strides of 1 and "VALID" padding.
    """
    with op_scope(name, f"{pooling_type.lower()}_pool", [input]) as name:
        input, count = convert(input, name="input"), len(window_shape)
        if count not in (1, 2, 3):
            raise ValueError(f"`len(window_shape)` must be 1, 2, or 3. Received: window_shape={window_shape}")
        if pooling_type not in ("MAX", "AVG"):
            raise ValueError(f"{count}-D {pooling_type} pooling is not supported.")
        input.shape.with_rank(count + 2)
        strides, dilations = spatial_steps(count, strides, dilations)
        if padding == "SAME" and max(dilations) > 1:
            raise ValueError(
                f"pooling with 'SAME' padding is not implemented for `dilation_rate` > 1. Received: {dilations}"
            )
        if any(stride > size for stride, size in zip(strides, window_shape)):
            raise ValueError(
                f"`strides` > `window_shape` not supported. Received: strides={strides} and window_shape={window_shape}"
            )

        def dense(x: Tensor, _: int, padding: Padding) -> Tensor:
            return _pool(f"{pooling_type.title()}Pool", count, x, window_shape, strides, padding, data_format, name)

        if max(dilations) == 1:
            op_count.add(1)
            return dense(input, count, padding)
        return with_space_to_batch(input, dilations, padding, dense, window_shape, None, data_format)


def pool_v1(
    input: TensorLike,
    window_shape: Sequence[int],
    pooling_type: str,
    padding: Padding,
    dilation_rate: PerAxis = None,
    strides: PerAxis = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """ "MAX" or "AVG" pooling in as many dimensions as `window_shape` has entries, from one to three.

    A stride cannot exceed the window. A `dilation_rate` (or `dilations`) above 1 needs strides of 1 and "VALID"
    padding.
    """
    dilations = either("dilations", dilations, "dilation_rate", dilation_rate)
    return pool(input, window_shape, pooling_type, strides, padding, data_format, dilations, name)


def _require_nhwc(data_format: str) -> None:
    if data_format != "NHWC":
        raise ValueError(
            f"`data_format` values other than 'NHWC' are not supported. Received: data_format={data_format}"
        )


def max_pool_with_argmax(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: str,
    data_format: str = "NHWC",
    output_dtype: DTypeLike = dtypes.int64,
    include_batch_in_index: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Max pooling of NHWC images, and the flat index of each maximum.

    An index counts within its image, or within the whole batch with `include_batch_in_index`. A window across channels
    is refused.
    """
    _require_nhwc(data_format)
    attrs = {"ksize": per_axis(ksize, 2, False, "ksize"), "strides": per_axis(strides, 2, False, "strides")}
    return raw.MaxPoolWithArgmax(
        input, padding=padding, Targmax=output_dtype, include_batch_in_index=include_batch_in_index, name=name, **attrs
    )


def max_pool_with_argmax_v1(
    input: TensorLike,
    ksize: PerAxis,
    strides: PerAxis,
    padding: str,
    data_format: str = "NHWC",
    Targmax: DTypeLike | None = None,
    name: str | None = None,
    output_dtype: DTypeLike | None = None,
    include_batch_in_index: bool = False,
) -> tuple[Tensor, Tensor]:
    """Max pooling of NHWC images, and the flat index of each maximum.

    An index counts within its image, or within the whole batch with `include_batch_in_index`. Its dtype is `Targmax`
    (or `output_dtype`), int64 by default.
    """
    dtype = either("output_dtype", output_dtype, "Targmax", Targmax)
    return max_pool_with_argmax(
        input, ksize, strides, padding, data_format, not_none(dtype), include_batch_in_index, name
    )


def _fractional(
    target: Op,
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool,
    overlapping: bool,
    seed: int,
    name: str | None,
) -> tuple[Tensor, Tensor, Tensor]:
    if not isinstance(pooling_ratio, (list, tuple, int, float)):
        raise ValueError(f"`pooling_ratio` should be an int or a list of ints. Received: pooling_ratio={pooling_ratio}")
    ratios = per_axis(pooling_ratio, 2, False, "pooling_ratio")
    if ratios[0] != 1 or ratios[-1] != 1:
        raise ValueError(
            f"`pooling_ratio` should have first and last elements with value 1.0. Received: {pooling_ratio}"
        )
    if seed == 0 and random_seed.is_op_determinism_enabled():
        raise ValueError("Fractional pooling requires a non-zero seed to be passed in when determinism is enabled.")
    seeds = (0, 0) if seed == 0 else random_seed.get_seed(seed)
    return target(value, ratios, pseudo_random, overlapping, seed != 0, *seeds, name=name)


def fractional_max_pool(
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    seed: int = 0,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Max pooling of NHWC images over random cuts, which shrinks them by a ratio that need not be whole.

    Returns the result, and where the rows and the columns were cut. With `overlapping`, neighbouring cells share their
    edge. A `seed` other than 0 gives the same cuts on each run.
    """
    return _fractional(raw.FractionalMaxPool, value, pooling_ratio, pseudo_random, overlapping, seed, name)


def fractional_avg_pool(
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    seed: int = 0,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Like `fractional_max_pool`, with the mean of each cell."""
    return _fractional(raw.FractionalAvgPool, value, pooling_ratio, pseudo_random, overlapping, seed, name)


def fractional_max_pool_v1(
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    deterministic: bool = False,
    seed: int = 0,
    seed2: int = 0,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Max pooling of NHWC images over random cuts, which shrinks them by `pooling_ratio`, four floats.

    Returns the result, and where the rows and the columns were cut. With `overlapping`, neighbouring cells share their
    edge. `deterministic` keeps the same cuts on each run.
    """
    if random_seed.is_op_determinism_enabled() and not (deterministic and seed and seed2):
        raise ValueError(
            'With determinism enabled, this requires "seed" and "seed2" to be non-zero, and deterministic.'
        )
    return raw.FractionalMaxPool(
        value, pooling_ratio, pseudo_random, overlapping, deterministic, seed, seed2, name=name
    )


def fractional_avg_pool_v1(
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    deterministic: bool = False,
    seed: int = 0,
    seed2: int = 0,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Like `fractional_max_pool`, with the mean of each cell."""
    return raw.FractionalAvgPool(
        value, pooling_ratio, pseudo_random, overlapping, deterministic, seed, seed2, name=name
    )


def dilation2d(
    input: TensorLike,
    filters: TensorLike,
    strides: PerAxis,
    padding: str | None,
    data_format: str,
    dilations: PerAxis,
    name: str | None = None,
) -> Tensor:
    """Morphological dilation: for each window and channel, the largest sum of a pixel and its filter value.

    `filters` is [height, width, channels], and `strides` and `dilations` have four entries. Only "NHWC" is accepted.
    """
    _require_nhwc(data_format)
    return raw.Dilation2D(input, filters, strides=strides, rates=dilations, padding=padding, name=name)


def dilation2d_v1(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: PerAxis = None,
    rates: PerAxis = None,
    padding: str | None = None,
    name: str | None = None,
    filters: TensorLike | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """Morphological dilation: for each window and channel, the largest sum of a pixel and its filter value.

    `filter` (or `filters`) is [height, width, channels]. `strides` and `rates` (or `dilations`) have four entries.
    """
    filters, dilations = either("filters", filters, "filter", filter), either("dilations", dilations, "rates", rates)
    return dilation2d(input, not_none(filters), strides, padding, "NHWC", dilations, name)


def erosion2d(
    value: TensorLike,
    filters: TensorLike,
    strides: PerAxis,
    padding: str,
    data_format: str,
    dilations: PerAxis,
    name: str | None = None,
) -> Tensor:
    """Morphological erosion: for each window and channel, the least of a pixel minus the mirrored filter's value.

    The arguments are as in `dilation2d`.
    """
    with op_scope(name, "erosion2d", [value, filters]) as name:
        mirrored = raw.ReverseV2(filters, [0, 1])
        return raw.Neg(dilation2d(raw.Neg(value), mirrored, strides, padding, data_format, dilations, name))


def erosion2d_v1(
    value: TensorLike, kernel: TensorLike, strides: PerAxis, rates: PerAxis, padding: str, name: str | None = None
) -> Tensor:
    """Morphological erosion: for each window and channel, the least of a pixel minus the mirrored kernel's value.

    `kernel` is [height, width, channels], and `strides` and `rates` have four entries.
    """
    return erosion2d(value, kernel, strides, padding, "NHWC", rates, name)
