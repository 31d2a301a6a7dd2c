"""`contrib.nccl`: reductions over the towers of a multi-device graph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from tfcompat._src.graph import raw
from tfcompat._src.graph.scopes import device_v1
from tfcompat._src.graph.tensor import Tensor


def _on_each_device(
    combine: Callable[[Tensor, Tensor], Tensor], meaning: str
) -> Callable[[Sequence[Tensor]], list[Tensor]]:
    def all_reduce(tensors: Sequence[Tensor]) -> list[Tensor]:
        if not tensors:
            raise ValueError("Must pass >0 tensors to all reduce operations")
        total, copies = functools.reduce(combine, tensors), []
        for tensor in tensors:
            with device_v1(tensor.device):
                copies.append(raw.Identity(total))
        return copies

    all_reduce.__doc__ = f"The element-wise {meaning} of the tensors, as a list with one copy on each tensor's device."
    return all_reduce


all_sum, all_prod = _on_each_device(raw.Add, "sum"), _on_each_device(raw.Mul, "product")
all_min, all_max = _on_each_device(raw.Minimum, "minimum"), _on_each_device(raw.Maximum, "maximum")
