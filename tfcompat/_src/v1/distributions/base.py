"""What all distributions share, and the table of KL divergences."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import control_dependencies, name_scope_v1, op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import zeros
from tfcompat._src.ops.array.gather import where
from tfcompat._src.ops.array.reshape import reshape
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import arithmetic, reductions
from tfcompat._src.ops.math.reductions import reduce_all
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import TensorShape

_Divergence: TypeAlias = Callable[..., Tensor]  # (a, b, name=)


class ReparameterizationType:
    """Whether gradients flow through samples."""

    def __init__(self, rep_type: str) -> None:
        self._rep_type = rep_type

    def __repr__(self) -> str:
        return f"<Reparameterization Type: {self._rep_type}>"


FULLY_REPARAMETERIZED = ReparameterizationType("FULLY_REPARAMETERIZED")
NOT_REPARAMETERIZED = ReparameterizationType("NOT_REPARAMETERIZED")
_DIVERGENCES: dict[tuple[type, type], _Divergence] = {}


class RegisterKL:
    """A decorator for the function `(a, b, name)` that gives the divergence between two classes."""

    def __init__(self, dist_cls_a: type, dist_cls_b: type) -> None:
        self._key = (dist_cls_a, dist_cls_b)

    def __call__(self, kl_fn: _Divergence) -> _Divergence:
        if not callable(kl_fn):
            raise TypeError(f"kl_fn must be callable, received: {kl_fn}")
        if self._key in _DIVERGENCES:
            raise ValueError(f"KL({self._key[0].__name__} || {self._key[1].__name__}) has already been registered.")
        _DIVERGENCES[self._key] = kl_fn
        return kl_fn


def registered_kl(type_a: type, type_b: type) -> _Divergence | None:
    pairs = itertools.product(enumerate(type_a.__mro__), enumerate(type_b.__mro__))
    found = [(i + j, _DIVERGENCES[a, b]) for (i, a), (j, b) in pairs if (a, b) in _DIVERGENCES]
    return min(found, key=lambda entry: entry[0])[1] if found else None


def checked(value: Tensor, condition: Tensor, message: str) -> Tensor:
    with control_dependencies([asserts.Assert(reduce_all(condition), [message])]):
        return raw.Identity(value)


def kl_divergence(
    distribution_a: Distribution, distribution_b: Distribution, allow_nan_stats: bool = True, name: str | None = None
) -> Tensor:
    """KL(a || b), by the function that `RegisterKL` holds for the two classes or their nearest bases.

    NotImplementedError if there is none. With `allow_nan_stats=False` a NaN is an error.
    """
    kinds = type(distribution_a), type(distribution_b)
    if (function := registered_kl(*kinds)) is None:
        raise NotImplementedError(
            f"No KL(distribution_a || distribution_b) registered for {kinds[0].__name__} and {kinds[1].__name__}"
        )
    with op_scope("KullbackLeibler"):
        value = function(distribution_a, distribution_b, name=name)
        return value if allow_nan_stats else checked(value, ~raw.IsNan(value), "KL calculation returned NaN values")


def _method(name: str, **derived: Callable[[Any], Tensor]) -> Callable[..., Tensor]:
    """The public form of a subclass's `_name`. `derived` says how to get it from other private methods."""

    def method(self: Distribution, *args: Any, name: str = name, _own: str = name, **kwargs: Any) -> Tensor:
        if "value" in kwargs:
            args = (kwargs.pop("value"), *args)
        with op_scope(self._name), op_scope(name):
            args = tuple(convert(value, hint=self.dtype) for value in args[: _own in _OF_VALUES])
            for source, change in {_own: convert, **derived}.items():
                if hasattr(self, f"_{source}"):
                    return change(getattr(self, f"_{source}")(*args, **kwargs))
        raise NotImplementedError(f"{_own} is not implemented: {type(self).__name__}")

    method.__name__, method.__doc__ = name, _HELP[name]
    return method


_OF_VALUES = ("prob", "log_prob", "cdf", "log_cdf", "survival_function", "log_survival_function", "quantile")
_HELP = {
    "prob": "The density, or the probability, at `value`.",
    "log_prob": "The logarithm of the density, or of the probability, at `value`.",
    "cdf": "The probability of a draw up to `value`.",
    "log_cdf": "The logarithm of `cdf(value)`.",
    "survival_function": "The probability of a draw above `value`.",
    "log_survival_function": "The logarithm of `survival_function(value)`.",
    "quantile": "The point at which `cdf` equals `value`.",
    "entropy": "The entropy, in nats.",
    "mean": "The expected value of a draw.",
    "mode": "The likeliest value.",
    "variance": "The variance of each element of a draw.",
    "stddev": "The standard deviation of each element of a draw.",
    "covariance": "The covariance matrix of a draw that is a vector.",
    "batch_shape_tensor": "`batch_shape` as an int32 vector.",
    "event_shape_tensor": "`event_shape` as an int32 vector.",
}


class Distribution:
    """A batch of distributions. Subclasses define `_log_prob`, `_sample_n`, `_mean` and so on.

    Parameters broadcast to `batch_shape`, and one draw has `event_shape`. A statistic that the subclass lacks is
    derived from another where it can be, and otherwise raises NotImplementedError.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        reparameterization_type: ReparameterizationType,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: Mapping[str, object] | None = None,
        graph_parents: Sequence[Tensor] | None = None,
        name: str | None = None,
    ) -> None:
        self._dtype, self._reparameterization_type, self._validate_args = dtype, reparameterization_type, validate_args
        self._allow_nan_stats, self._parameters = (
            allow_nan_stats,
            {key: value for key, value in (parameters or {}).items() if key != "self" and not key.startswith("__")},
        )
        with name_scope_v1(name or type(self).__name__) as self._name:
            pass

    name, dtype = property(lambda self: self._name), property(lambda self: self._dtype)
    reparameterization_type = property(lambda self: self._reparameterization_type)
    validate_args, allow_nan_stats = (
        property(lambda self: self._validate_args),
        property(lambda self: self._allow_nan_stats),
    )
    batch_shape = property(lambda self: TensorShape(self._batch_shape()))
    event_shape = property(lambda self: TensorShape(self._event_shape()))

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that the distribution was made with."""
        return dict(self._parameters)

    def copy(self, **override_parameters_kwargs: Any) -> Self:
        """A distribution of the same class, with some arguments replaced."""
        return type(self)(**self.parameters | override_parameters_kwargs)

    def _batch_shape(self) -> TensorShape | None:
        return None

    _event_shape = _batch_shape
    prob, log_prob = _method("prob", log_prob=arithmetic.exp), _method("log_prob", prob=arithmetic.log)
    cdf, log_cdf = _method("cdf", log_cdf=arithmetic.exp), _method("log_cdf", cdf=arithmetic.log)
    survival_function = _method("survival_function", cdf=lambda p: 1 - p)
    log_survival_function = _method("log_survival_function", cdf=lambda p: raw.Log1p(-p))
    variance, stddev = _method("variance", stddev=arithmetic.square), _method("stddev", variance=arithmetic.sqrt)
    entropy, mean, mode, quantile, covariance = map(_method, ("entropy", "mean", "mode", "quantile", "covariance"))
    batch_shape_tensor = _method("batch_shape_tensor", batch_shape=lambda shape: convert(shape.as_list(), dtypes.int32))
    event_shape_tensor = _method("event_shape_tensor", event_shape=lambda shape: convert(shape.as_list(), dtypes.int32))

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Tensor:
        """A bool tensor: whether `batch_shape` is []."""
        return raw.Equal(raw.Size(self.batch_shape_tensor()), 0, name=name)

    def is_scalar_event(self, name: str = "is_scalar_event") -> Tensor:
        """A bool tensor: whether `event_shape` is []."""
        return raw.Equal(raw.Size(self.event_shape_tensor()), 0, name=name)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        raise NotImplementedError(f"sample_n is not implemented: {type(self).__name__}")

    def sample(self, sample_shape: TensorLike = (), seed: int | None = None, name: str = "sample") -> Tensor:
        """Random draws, of shape `sample_shape + batch_shape + event_shape`."""
        with op_scope(self._name), op_scope(name):
            lead = convert(sample_shape, dtypes.int32)
            known = constant_value(lead)
            with op_count.counted_as(0 if lead.ndim == 1 else 2 if known is None else 1):
                lead = reshape(lead, [-1])
            flat = self._sample_n(reductions.reduce_prod(lead) if known is None else int(np.prod(known)), seed)
            samples = reshape(flat, concat([lead, raw.Shape(flat)[1:]], 0))
            if known is not None:
                samples.set_shape(
                    TensorShape(np.ravel(known).tolist()).concatenate(self.batch_shape).concatenate(self.event_shape)
                )
            return samples

    def kl_divergence(self, other: Distribution, name: str = "kl_divergence") -> Tensor:
        """KL(self || other), for the pairs of classes that have one registered."""
        return kl_divergence(self, other, self.allow_nan_stats, name)

    def cross_entropy(self, other: Distribution, name: str = "cross_entropy") -> Tensor:
        """The entropy plus `kl_divergence(other)`, in nats."""
        return self.entropy() + self.kl_divergence(other, name)


class Parametric(Distribution):
    """A distribution whose parameters are tensors of one dtype; each becomes an attribute."""

    _event_rank = 0

    def _take(
        self,
        given: dict[str, Any],
        names: str,
        positive: str = "",
        kind: ReparameterizationType = FULLY_REPARAMETERIZED,
        **values: Any,
    ) -> None:
        values = {name: given[name] for name in names.split()} | values
        dtype = next((value.dtype.base_dtype for value in values.values() if is_tensor(value)), None)
        for name, value in values.items():
            values[name] = value = convert(value, dtype, name, None if hasattr(value, "dtype") else dtypes.float32)
            dtype = value.dtype.base_dtype
            if given["validate_args"] and name in positive.split():
                values[name] = checked(value, value > 0, f"Condition x > 0 did not hold for {name}.")
        if not dtype or not dtype.is_floating:
            raise ValueError(f"Expected floating point type, got {dtype}.")
        vars(self).update(values)
        with op_count.counted_as(0 if kind is NOT_REPARAMETERIZED else len(values)):  # 1.15 copies the parameters
            self._zero = functools.reduce(arithmetic.add, map(raw.ZerosLike, values.values()))
        Distribution.__init__(
            self,
            given.get("dtype", dtype),
            kind,
            given["validate_args"],
            given["allow_nan_stats"],
            dict(given),
            name=given["name"],
        )

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _batch_shape(self) -> TensorShape:
        return self._zero.shape[:-1] if self._event_rank else self._zero.shape

    def _event_shape(self) -> TensorShape:
        return self._zero.shape[-1:] if self._event_rank else TensorShape([])

    def _batch_shape_tensor(self) -> Tensor:
        return raw.Shape(self._zero)[: -self._event_rank or None]

    def _event_shape_tensor(self) -> Tensor:
        return raw.Shape(self._zero)[-1:] if self._event_rank else zeros([0], dtypes.int32)

    def _draws(self, n: int | Tensor) -> Tensor:
        is_broadcast = self.reparameterization_type is FULLY_REPARAMETERIZED and not self._event_rank
        op_count.add(2 * (is_broadcast and not self._zero.shape.is_fully_defined()))
        return concat([[n], raw.Shape(self._zero)], 0)

    def _where_defined(self, condition: Tensor, value: Tensor) -> Tensor:
        if self.allow_nan_stats:
            return where(condition, value + self._zero, convert(np.nan, value.dtype))
        return checked(
            value + self._zero, condition, "The statistic is not defined for these parameters: x < y did not hold."
        )
