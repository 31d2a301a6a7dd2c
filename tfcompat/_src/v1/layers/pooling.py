"""Pooling layers."""

from __future__ import annotations

from typing import Any

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn import pooling
from tfcompat._src.v1.layers import arguments
from tfcompat._src.v1.layers.arguments import Ints, RankedTensor
from tfcompat._src.v1.layers.base import Layer, functional
from tfcompat._src.v1.layers.input_spec import InputSpec


class _Pooling(Layer):
    rank: int
    kind: str

    def __init__(
        self,
        pool_size: Ints,
        strides: Ints,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        if strides is None:
            raise ValueError("Argument `strides` must not be None.")
        self.pool_size = arguments.normalize_tuple(pool_size, self.rank, "pool_size")
        self.strides = arguments.normalize_tuple(strides, self.rank, "strides")
        self.padding, self.data_format = (
            arguments.normalize_padding(padding),
            arguments.normalize_data_format(data_format),
        )
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def call(self, inputs: RankedTensor) -> Tensor:
        layout = arguments.convert_data_format(self.data_format, self.rank + 2)
        pool = getattr(pooling, f"{self.kind}_pool" + ("_v1" if self.rank == 2 else f"{self.rank}d"))
        return pool(inputs, list(self.pool_size), list(self.strides), self.padding.upper(), layout)


class AveragePooling1D(_Pooling):
    """The mean of each window along one axis."""

    rank, kind = 1, "avg"


class AveragePooling2D(_Pooling):
    """The mean of each window of an image."""

    rank, kind = 2, "avg"


class AveragePooling3D(_Pooling):
    """The mean of each window of a volume."""

    rank, kind = 3, "avg"


class MaxPooling1D(_Pooling):
    """The maximum of each window along one axis."""

    rank, kind = 1, "max"


class MaxPooling2D(_Pooling):
    """The maximum of each window of an image."""

    rank, kind = 2, "max"


class MaxPooling3D(_Pooling):
    """The maximum of each window of a volume."""

    rank, kind = 3, "max"


_PARAMETERS = "pool_size strides padding data_format name"
average_pooling1d = functional(AveragePooling1D, "average_pooling1d", _PARAMETERS)
average_pooling2d = functional(AveragePooling2D, "average_pooling2d", _PARAMETERS)
average_pooling3d = functional(AveragePooling3D, "average_pooling3d", _PARAMETERS)
max_pooling1d = functional(MaxPooling1D, "max_pooling1d", _PARAMETERS)
max_pooling2d = functional(MaxPooling2D, "max_pooling2d", _PARAMETERS)
max_pooling3d = functional(MaxPooling3D, "max_pooling3d", _PARAMETERS)
