"""The base by which another library's class, such as Keras's variable, says that ops take it as a tensor."""

import abc
from typing import Any

import numpy as np

from tfcompat._src.graph.tensor import TensorOperators


class Tensor(abc.ABC):  # noqa: B024 - a marker; its subclasses convert through `__tf_tensor__`
    """A base that marks another library's class as a tensor. Our tensors and variables count as instances."""

    is_tensor_like = True
    _is_nest_leaf = True


Tensor.register(TensorOperators)

TensorLike = Tensor | int | float | bool | str | bytes | complex | tuple | list | np.ndarray | np.generic


def underlying(value: object) -> Any:
    """The variable of ours inside another library's variable; anything else as it is."""
    if isinstance(value, TensorOperators) or not hasattr(type(value), "_should_act_as_resource_variable"):
        return value
    return inner if isinstance(inner := getattr(value, "value", None), TensorOperators) else value
