"""The geometry of a window sliding over an image, shared by convolutions, pooling and patches."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from jax import lax

from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, ArrayModule
from tfcompat._src.types.checks import ShapeError

Item = TypeVar("Item")
Pairs: TypeAlias = tuple[tuple[int, int], ...]  # the padding before and after each spatial axis

Ints = tuple[int, ...]


def channels_first(data_format: str) -> bool:
    return data_format.startswith("NC") or data_format == "CHANNELS_FIRST"


def to_last(items: Sequence[Item], data_format: str) -> tuple[Item, ...]:
    """Per-axis values (dims, strides) reordered as batch, space, channels."""
    return (items[0], *items[2:], items[1]) if channels_first(data_format) else tuple(items)


def from_last(items: Sequence[Item], data_format: str) -> tuple[Item, ...]:
    return (items[0], items[-1], *items[1:-1]) if channels_first(data_format) else tuple(items)


def array_to_last(x: Array, data_format: str) -> Array:
    return x.transpose(to_last(range(x.ndim), data_format)) if channels_first(data_format) else x


def array_from_last(x: Array, data_format: str) -> Array:
    return x.transpose(from_last(range(x.ndim), data_format)) if channels_first(data_format) else x


def unimplemented(message: str) -> errors.OpError:
    return errors.UnimplementedError(None, None, message)


def explicit_pairs(padding: str, explicit_paddings: Sequence[int], rank: int, data_format: str) -> str | Pairs:
    """The (before, after) of each spatial axis for EXPLICIT padding; otherwise the padding's name."""
    if padding != "EXPLICIT":
        if explicit_paddings:
            raise ShapeError("explicit_paddings attribute must be empty if the padding attribute is not EXPLICIT")
        return padding
    if len(explicit_paddings) != 2 * rank:
        count = len(explicit_paddings)
        raise ShapeError(f"explicit_paddings attribute must contain {2 * rank} values, but got: {count}")
    if min(explicit_paddings) < 0:
        raise ShapeError("All elements of explicit_paddings must be nonnegative for every dimension")
    pairs = to_last(list(zip(explicit_paddings[::2], explicit_paddings[1::2])), data_format)
    if any(pairs[0] + pairs[-1]):
        raise ShapeError("Nonzero explicit padding in the batch or depth dimensions is not supported")
    return pairs[1:-1]


def output_size(
    size: int | None, window: int | None, stride: int, dilation: int, padding: str | tuple[int, int]
) -> int | None:
    """How many positions fit along one axis. `padding` is SAME, VALID or a pair."""
    if stride <= 0:
        raise ShapeError(f"Stride must be > 0, but got {stride}")
    if dilation <= 0:
        raise ShapeError(f"Dilation rate must be >= 1, but got {dilation}")
    if padding == "SAME":
        return None if size is None else -(-size // stride)
    if size is None or window is None:
        return None
    size += 0 if isinstance(padding, str) else sum(padding)
    reach = (window - 1) * dilation + 1
    if size - reach + stride < 0:
        at_run = f"Computed output size would be negative: {(size - reach) // stride + 1} [input_size: {size}, "
        at_run += f"effective_filter_size: {reach}, stride: {stride}]"
        raise ShapeError(f"Negative dimension size caused by subtracting {reach} from {size}", at_run)
    return (size - reach + stride) // stride


def output_sizes(
    sizes: Sequence[int | None], window: Sequence[int | None], strides: Ints, dilations: Ints, padding: str | Pairs
) -> Any:
    paddings = [padding] * len(sizes) if isinstance(padding, str) else padding
    return tuple(map(output_size, sizes, window, strides, dilations, paddings))


class Window(NamedTuple):
    """A window's path over the middle axes of an array laid out as batch, space, channels."""

    sizes: Ints
    shape: Ints
    strides: Ints
    dilations: Ints
    pads: tuple[tuple[int, int], ...]
    out: Ints

    @property
    def tap_count(self) -> int:
        return math.prod(self.shape)

    @property
    def reaches(self) -> Ints:
        """How many cells it spans along each axis."""
        return tuple((size - 1) * dilation + 1 for size, dilation in zip(self.shape, self.dilations))

    @property
    def padded_sizes(self) -> Ints:
        return tuple(size + sum(pad) for size, pad in zip(self.sizes, self.pads))

    @property
    def tiles(self) -> bool:
        """Whether the positions lie edge to edge, so that a reshape separates them."""
        apart = zip(self.shape, self.strides, self.dilations, self.out)
        return all((size == stride or count == 1) and dilation == 1 for size, stride, dilation, count in apart)

    @property
    def covers(self) -> bool:
        """Whether it sees each cell once and no padding, as a 1x1 filter or an upsampling by 2x2 does."""
        covered = tuple(count * size for count, size in zip(self.out, self.shape))
        return self.tiles and covered == self.sizes == self.padded_sizes

    def split_first_axis(self) -> tuple["Window", "Window"]:
        """A window that moves along the first axis only, and one over its output that moves along the others."""
        moving = [*zip(self.shape, self.strides, self.dilations, self.pads)]
        still = (1, 1, 1, (0, 0))
        first = window_over(self.sizes, *zip(moving[0], *[still] * (len(moving) - 1)))
        return first, window_over(first.out, *zip(still, *moving[1:]))

    def pad(self, xp: ArrayModule, x: Array, value: Array | float = 0) -> Array:
        if not any(map(any, self.pads)):
            return x
        if xp is not np:
            return xp.pad(x, ((0, 0), *self.pads, (0, 0)), constant_values=value)
        padded = np.full((len(x), *self.padded_sizes, x.shape[-1]), value, x.dtype)
        padded[self.interior] = x
        return padded

    @property
    def interior(self) -> tuple[slice, ...]:
        """The index that undoes `pad`."""
        return (slice(None), *(slice(before, before + size) for (before, _), size in zip(self.pads, self.sizes)))

    def taps(self) -> Iterator[tuple[slice, ...]]:
        """For each cell of the window, in row-major order, the index of what it sees in the padded array."""
        per_axis = [
            [slice(i * dilation, i * dilation + max((count - 1) * stride + 1, 0), stride) for i in range(size)]
            for size, stride, dilation, count in zip(self.shape, self.strides, self.dilations, self.out)
        ]
        return itertools.product([slice(None)], *per_axis)

    def views(self, xp: ArrayModule, x: Array, value: Array | float = 0) -> list[Array]:
        """What each cell of the window sees, as arrays of the output's spatial size."""
        padded = self.pad(xp, x, value)
        if xp is np:
            return [padded[tap] for tap in self.taps()]
        batch, channels = (0, x.shape[0], 1), (0, x.shape[-1], 1)
        bounds = ([(part.start, part.stop, part.step) for part in tap[1:]] for tap in self.taps())
        return [lax.slice(padded, *zip(batch, *bound, channels)) for bound in bounds]

    def patches(self, xp: ArrayModule, x: Array, value: Array | float = 0) -> Array:
        """An array of batch, positions..., taps, channels."""
        shape = (x.shape[0], *self.out, self.tap_count, x.shape[-1])
        if 0 in shape:
            return xp.zeros(shape, x.dtype)
        if xp is not np:
            return xp.stack(self.views(xp, x, value), -2)
        padded = self.pad(np, x, value)
        batch, *space, channel = padded.strides
        steps = (batch, *np.multiply(space, self.strides), *np.multiply(space, self.dilations), channel)
        view = np.lib.stride_tricks.as_strided(padded, (*shape[:-2], *self.shape, shape[-1]), steps, writeable=False)
        return view.reshape(shape)

    def spread(self, xp: ArrayModule, parts: Iterable[Array]) -> Array:
        """The transpose of `views`: adds what each tap holds back onto the cells that it saw."""
        first = next(rest := iter(parts))
        shape = (len(first), *self.padded_sizes, first.shape[-1])
        total = xp.zeros(shape, first.dtype)
        for tap, part in zip(self.taps(), itertools.chain([first], rest)) if first.size else ():
            if xp is np:
                total[tap] += part
            else:
                gaps = [(each.start, size - each.stop, each.step - 1) for each, size in zip(tap[1:], shape[1:])]
                total += lax.pad(part, np.zeros((), first.dtype), [(0, 0, 0), *gaps, (0, 0, 0)])
        return total[self.interior]

    def starts(self, axis: int) -> Array:
        """Where each position begins along one axis of the unpadded array."""
        return np.arange(self.out[axis]) * self.strides[axis] - self.pads[axis][0]


@functools.lru_cache(maxsize=1024)
def window_over(sizes: Ints, shape: Ints, strides: Ints, dilations: Ints, padding: str | Pairs) -> Window:
    out = output_sizes(sizes, shape, strides, dilations, padding)
    if padding == "SAME":
        needed = zip(sizes, shape, strides, dilations, out)
        totals = [max((n - 1) * stride + (k - 1) * dilation + 1 - size, 0) for size, k, stride, dilation, n in needed]
        padding = tuple((total // 2, total - total // 2) for total in totals)
    return Window(
        sizes, shape, strides, dilations, ((0, 0),) * len(sizes) if isinstance(padding, str) else padding, out
    )
