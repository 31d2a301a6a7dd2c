"""Checks of the arguments that layers share, and the sizes that follow from them."""

from __future__ import annotations

import hashlib
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.math.arithmetic import sigmoid, tanh
from tfcompat._src.ops.math.reductions import reduce_sum
from tfcompat._src.ops.nn import activations
from tfcompat._src.types import nest
from tfcompat._src.types.arrays import Sizes
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.arguments import InitializerFn, InitializerLike, Regularizer
from tfcompat._src.variables.initializers import initializers

if TYPE_CHECKING:

    class RankedTensor(Tensor):
        """A tensor whose rank is known, because `with_rank` or a layer's `input_spec` has checked it."""

        dims: Sizes
else:
    RankedTensor = Tensor

Activation: TypeAlias = Callable[[Tensor], Tensor]
ActivationLike: TypeAlias = Activation | str
Ints: TypeAlias = int | Sequence[int]  # one for all axes, or one for each
_Entry = TypeVar("_Entry")

_INITIALIZERS: dict[str, Callable[[], InitializerFn]] = {
    "zeros": initializers.Zeros,
    "ones": initializers.Ones,
    "glorot_uniform": initializers.GlorotUniform,
    "glorot_normal": initializers.GlorotNormal,
    "orthogonal": initializers.Orthogonal,
    "identity": initializers.Identity,
    "he_normal": initializers.he_normal,
    "he_uniform": initializers.he_uniform,
    "lecun_normal": initializers.lecun_normal,
    "lecun_uniform": initializers.lecun_uniform,
    "variance_scaling": initializers.VarianceScaling,
    **dict.fromkeys(("uniform", "random_uniform"), lambda: initializers.RandomUniform(-0.05, 0.05)),
    **dict.fromkeys(("normal", "random_normal"), lambda: initializers.RandomNormal(0.0, 0.05)),
    "truncated_normal": lambda: initializers.TruncatedNormal(0.0, 0.05),
}
_ACTIVATIONS = {
    "linear": None,
    "tanh": tanh,
    "sigmoid": sigmoid,
    "exponential": arithmetic.exp,
    **{name: getattr(activations, name) for name in ("relu", "elu", "selu", "softmax", "softplus", "softsign")},
}
_REGULARIZERS = {"l1": lambda x: 0.01 * reduce_sum(abs(x)), "l2": lambda x: 0.01 * reduce_sum(raw.Square(x))}


def _named(table: Mapping[str, _Entry], kind: str, value: _Entry | str) -> _Entry:
    if not isinstance(value, str):
        return value
    if value not in table:
        raise ValueError(f"Unknown {kind}: {value}. The known names are {', '.join(table)}.")
    return table[value]


def as_activation(value: ActivationLike | None) -> Activation | None:
    return _named(_ACTIVATIONS, "activation function", value)


@typing.overload
def as_regularizer(value: Regularizer | str) -> Regularizer: ...
@typing.overload
def as_regularizer(value: None) -> None: ...
def as_regularizer(value: Regularizer | str | None) -> Regularizer | None:
    return _named(_REGULARIZERS, "regularizer", value)


def as_initializer(value: InitializerLike | None) -> InitializerLike | None:
    return _named(_INITIALIZERS, "initializer", value)() if isinstance(value, str) else value


def normalize_tuple(value: Any, n: int, name: str) -> tuple[int, ...]:
    """`n` ints, from one or from a sequence of that many."""
    try:
        sizes = tuple(map(int, value)) if np.iterable(value) else (int(value),) * n
    except (TypeError, ValueError):
        sizes = ()
    if len(sizes) != n:
        raise ValueError(f"The `{name}` argument must be a tuple of {n} integers. Received: {value}")
    return sizes


def _one_of(name: str, value: object, *choices: str) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"The `{name}` argument must be one of {choices}. Received: {value}")
    return value.lower()


def normalize_data_format(value: str | None) -> str:
    return _one_of("data_format", value or "channels_last", "channels_first", "channels_last")


def normalize_padding(value: str) -> str:
    return _one_of("padding", value, "valid", "same", "causal")


def convert_data_format(data_format: str, ndim: int) -> str:
    """The layout as ops spell it, such as NHWC."""
    if ndim not in (3, 4, 5):
        raise ValueError(f"Input rank not supported: {ndim}")
    space = "DHW"[5 - ndim :]
    return f"NC{space}" if normalize_data_format(data_format) == "channels_first" else f"N{space}C"


def conv_output_length(
    input_length: int | None, filter_size: int, padding: str, stride: int, dilation: int = 1
) -> int | None:
    if input_length is None:
        return None
    reach = (filter_size - 1) * dilation
    return -(-(input_length + {"same": 0, "causal": 0, "valid": -reach, "full": reach}[padding]) // stride)


def deconv_output_length(
    input_length: int | Tensor | None, filter_size: int, padding: str, stride: int
) -> int | Tensor | None:
    if input_length is None:
        return None
    extra = {"same": 0, "valid": max(filter_size - stride, 0), "full": 2 - stride - filter_size}[padding]
    return input_length * stride + extra


def with_rank(x: TensorLike, rank: int, message: str) -> RankedTensor:
    x = convert(x)
    if x.dims is None or len(x.dims) < rank:
        raise ValueError(f"{message} It must have a known rank of at least {rank}, but its shape is {x.shape}.")
    return typing.cast(RankedTensor, x)


def shapes_of(structure: Nest[object]) -> Nest[TensorShape | None]:
    return nest.map_structure(lambda x: getattr(x, "shape", None), structure)


def salted_seed(seed: int | None, salt: str) -> int | None:
    """The seed that TensorFlow derives for a second random op."""
    if seed is None:
        return None
    return int(hashlib.md5(f"{seed}{salt}".encode(), usedforsecurity=False).hexdigest()[:8], 16) % 2**31
