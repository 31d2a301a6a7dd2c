"""A convolution and its two transposes as XLA's own operation, which is what an accelerator gets."""

from collections.abc import Callable

import jax
from jax import lax

from tfcompat._src.ops.nn.kernels.windows import Ints, Window
from tfcompat._src.types.arrays import Array


def forward(window: Window, x: Array, filters: Array) -> Array:
    space = "DHW"[-len(window.shape) :]
    return lax.conv_general_dilated(
        x,
        filters,
        window.strides,
        window.pads,
        rhs_dilation=window.dilations,
        dimension_numbers=(f"N{space}C", f"{space}IO", f"N{space}C"),
        feature_group_count=x.shape[-1] // filters.shape[-2],
    )


def _transposed(function: Callable[[Array], Array], shape: Ints, grad: Array) -> Array:
    return jax.linear_transpose(function, jax.ShapeDtypeStruct(shape, grad.dtype))(grad)[0]


def input_gradient(shape: Ints, window: Window, filters: Array, grad: Array) -> Array:
    return _transposed(lambda x: forward(window, x, filters), shape, grad)


def filter_gradient(shape: Ints, window: Window, x: Array, grad: Array) -> Array:
    return _transposed(lambda filters: forward(window, x, filters), shape, grad)
