"""Parts of the convolutions that a CPU computes tap by tap."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax

from tfcompat._src.ops.nn.kernels.windows import Window
from tfcompat._src.types.arrays import Array, ArrayModule


def stored(x: Array) -> Array:
    """Otherwise XLA computes `x` anew for each tap that reads it, or in the order of a transposition."""
    return x if isinstance(x, np.ndarray) else lax.optimization_barrier(x)


def padded(xp: ArrayModule, window: Window, x: Array) -> tuple[Window, Array]:
    return window._replace(sizes=window.padded_sizes, pads=((0, 0),) * len(window.pads)), window.pad(xp, x)


def by_tap(window: Window, x: Array, function: Callable[[Array], Array]) -> Array:
    """Stacks `function` of what each tap sees. It is a loop, so that it compiles once."""
    whole = stored(window.pad(jnp, x))
    spans = (x.shape[0], *((count - 1) * stride + 1 for count, stride in zip(window.out, window.strides)), x.shape[-1])

    def at(start: Array) -> Array:
        return function(
            lax.slice(lax.dynamic_slice(whole, start, spans), (0,) * x.ndim, spans, (1, *window.strides, 1))
        )

    return lax.map(at, np.array([[part.start or 0 for part in tap] + [0] for tap in window.taps()], np.uint32))
