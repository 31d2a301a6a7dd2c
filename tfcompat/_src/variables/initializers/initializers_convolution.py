"""Convolution kernels that keep the norm of their input (Xiao et al., 2018, arXiv:1806.05393)."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.random import random
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.initializers.initializers import Orthogonal, orthonormal_columns, sizes_of

Taps = dict[tuple[int, ...], Any]  # a matrix for each position in a kernel


def _kernel_sizes(shape: TensorShape | Sequence[int], ranks: tuple[int, ...]) -> tuple[list[int], int, int]:
    sizes = sizes_of(shape)
    if len(sizes) not in ranks:
        raise ValueError(f"The tensor to initialize must have a rank in {ranks}. Received shape={shape}")
    if sizes[-2] > sizes[-1]:
        raise ValueError(f"In_filters cannot be greater than out_filters. Received shape={shape}")
    return sizes[:-2], sizes[-2], sizes[-1]


class ConvolutionDeltaOrthogonal(Orthogonal):
    """An orthogonal matrix at the centre of the kernel, and zeros around it."""

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        window, inputs, outputs = _kernel_sizes(shape, (3, 4, 5))
        q = orthonormal_columns(random.normal([outputs, outputs], dtype=dtype, seed=self.seed))[:inputs] * self.gain
        return raw.ScatterNd([[(size - 1) // 2 for size in window]], raw.ExpandDims(q, 0), sizes_of(shape))


def _convolved(first: Taps, second: Taps) -> Taps:
    result: Taps = {}
    for (a, left), (b, right) in itertools.product(first.items(), second.items()):
        position, product = tuple(i + j for i, j in zip(a, b)), raw.MatMul(left, right)
        result[position] = result[position] + product if position in result else product
    return result


class ConvolutionOrthogonal(Orthogonal):
    """A convolution of size-2 kernels, each made of one random projection for each spatial axis."""

    _spatial_rank: int

    def _normal(self, shape: list[int], dtype: DTypeLike) -> Tensor:
        drawn = random.normal(shape, dtype=dtype, seed=self.seed)
        if self.seed:
            self.seed += 1
        return drawn

    def _projection_pair(self, size: int, dtype: DTypeLike) -> tuple[Tensor, Tensor]:
        basis = orthonormal_columns(self._normal([size, size], dtype))
        kept = basis * raw.Cast(self._normal([size], dtype) > 0, DstT=dtype)
        projection = raw.MatMul(kept, kept, transpose_b=True)
        pair = projection, convert(np.eye(size), basis.dtype) - projection
        # Either order is orthogonal; this one gives TensorFlow's numbers for a seed.
        return pair[::-1] if self._spatial_rank == 3 else pair

    def _generate(
        self, shape: TensorShape | Sequence[int], dtype: DTypeLike, full_shape: TensorShape | Sequence[int]
    ) -> Tensor:
        rank = self._spatial_rank
        window, inputs, outputs = _kernel_sizes(shape, (rank + 2,))
        if len(set(window)) > 1:
            raise ValueError(f"Kernel sizes must be equal. Received shape={shape}")
        taps: Taps = {(0,) * rank: orthonormal_columns(self._normal([outputs, outputs], dtype))[:inputs]}
        for _ in range(window[0] - 1):
            pairs = [self._projection_pair(outputs, dtype) for _ in range(rank)]
            block = {
                corner: functools.reduce(raw.MatMul, [pair[side] for pair, side in zip(pairs, corner)])
                for corner in itertools.product((0, 1), repeat=rank)
            }
            taps = _convolved(taps, block)
        return raw.Reshape(raw.Pack([taps[position] for position in sorted(taps)]), sizes_of(shape)) * self.gain


class ConvolutionOrthogonal1D(ConvolutionOrthogonal):
    """An initializer of a [width, in, out] kernel whose circular convolution scales norms by `gain`.

    There may be no more input channels than output channels.
    """

    _spatial_rank = 1


class ConvolutionOrthogonal2D(ConvolutionOrthogonal):
    """An initializer of a [k, k, in, out] kernel whose circular convolution scales norms by `gain`.

    There may be no more input channels than output channels.
    """

    _spatial_rank = 2


class ConvolutionOrthogonal3D(ConvolutionOrthogonal):
    """An initializer of a [k, k, k, in, out] kernel whose circular convolution scales norms by `gain`.

    There may be no more input channels than output channels.
    """

    _spatial_rank = 3
