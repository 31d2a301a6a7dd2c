"""What a layer demands of its inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import SizeLike


class InputSpec:
    """The dtype, rank and sizes that one input must have; None leaves a property free."""

    def __init__(
        self,
        dtype: DTypeLike | None = None,
        shape: Sequence[int | None] | None = None,
        ndim: int | None = None,
        max_ndim: int | None = None,
        min_ndim: int | None = None,
        axes: Mapping[int, SizeLike] | None = None,
    ) -> None:
        self.dtype = None if dtype is None else dtypes.as_dtype(dtype).name
        self.shape, self.ndim = shape, ndim if shape is None else len(shape)
        self.max_ndim, self.min_ndim, self.axes = max_ndim, min_ndim, {int(k): v for k, v in (axes or {}).items()}

    def __repr__(self) -> str:
        return f"InputSpec({', '.join(f'{key}={value}' for key, value in vars(self).items() if value)})"


def _mismatch(spec: InputSpec, x: Tensor) -> str | None:
    if spec.dtype is not None and x.dtype.base_dtype.name != spec.dtype:
        return f"expected dtype={spec.dtype}, found dtype={x.dtype.name}"
    if x.dims is None:
        ranked = (spec.ndim, spec.min_ndim, spec.max_ndim) != (None, None, None)
        return "its rank is undefined, but the layer requires a defined rank" if ranked else None
    rank = len(x.dims)
    for label, fits in (("ndim", int.__eq__), ("min_ndim", int.__ge__), ("max_ndim", int.__le__)):
        if (limit := getattr(spec, label)) is not None and not fits(rank, limit):
            return f"expected {label}={limit}, found ndim={rank}"
    for axis, size in spec.axes.items():
        size = getattr(size, "value", size)
        if size is not None and x.dims[axis] not in (None, size):
            return f"expected axis {axis} of input shape to have value {size}"
    if spec.shape is not None and not x.shape.is_compatible_with(spec.shape):
        return f"expected shape={spec.shape}"
    return None


def assert_input_compatibility(input_spec: Nest[InputSpec | None], inputs: Nest[Tensor], layer_name: str) -> None:
    if not input_spec:
        return
    specs, inputs = nest.flatten(input_spec), nest.flatten(inputs)
    if len(specs) != len(inputs):
        raise ValueError(
            f"Layer {layer_name} expects {len(specs)} inputs, but it received {len(inputs)} input tensors."
        )
    for index, (spec, x) in enumerate(zip(specs, inputs)):
        if spec is not None and (problem := _mismatch(spec, x)):
            raise ValueError(
                f"Input {index} of layer {layer_name} is incompatible with the layer: {problem}. "
                f"Full shape received: {x.shape}"
            )
