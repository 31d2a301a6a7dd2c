"""Special functions."""

from __future__ import annotations

import math

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.shared.wrappers import of_x

erf = of_x(
    "erf",
    "Erf",
    doc="The error function, which rises from -1 to 1. The normal distribution's CDF is `(1 + erf(x / sqrt(2))) / 2`.",
)
erfc = of_x("erfc", "Erfc", doc="`1 - erf(x)`, without the loss of digits that this has for a large `x`.")
erfinv = of_x("erfinv", "Erfinv", doc="The inverse of `erf`: infinite at -1 and 1, and NaN beyond them.")
ndtri = of_x(
    "ndtri", "Ndtri", doc="The standard normal distribution's quantile at the probability `x`: infinite at 0 and 1."
)
lgamma = of_x(
    "lgamma",
    "Lgamma",
    doc="""The logarithm of the gamma function's magnitude, so `lgamma(n + 1)` is log(n!).

    It is infinite at 0, -1, -2...
    """,
)
digamma = of_x("digamma", "Digamma", doc="The derivative of `lgamma`. It has poles at 0 and the negative integers.")
bessel_i0 = of_x(
    "bessel_i0",
    "BesselI0",
    doc="The modified Bessel function I of order 0. It grows like `exp(abs(x))`; `bessel_i0e` does not overflow.",
)
bessel_i0e = of_x("bessel_i0e", "BesselI0e", doc="`exp(-abs(x)) * bessel_i0(x)`, which stays finite for a large `x`.")
bessel_i1 = of_x(
    "bessel_i1",
    "BesselI1",
    doc="The modified Bessel function I of order 1. It grows like `exp(abs(x))`; `bessel_i1e` does not overflow.",
)
bessel_i1e = of_x("bessel_i1e", "BesselI1e", doc="`exp(-abs(x)) * bessel_i1(x)`, which stays finite for a large `x`.")
bessel_j0 = of_x(
    "bessel_j0", "BesselJ0", doc="The Bessel function J of order 0. It runs on the host, between XLA programs."
)
bessel_j1 = of_x(
    "bessel_j1", "BesselJ1", doc="The Bessel function J of order 1. It runs on the host, between XLA programs."
)
bessel_k0 = of_x(
    "bessel_k0",
    "BesselK0",
    doc="The modified Bessel function K of order 0, for a positive `x`. It runs on the host, between XLA programs.",
)
bessel_k0e = of_x(
    "bessel_k0e",
    "BesselK0e",
    doc="`exp(x) * bessel_k0(x)`, which does not underflow. It runs on the host, between XLA programs.",
)
bessel_k1 = of_x(
    "bessel_k1",
    "BesselK1",
    doc="The modified Bessel function K of order 1, for a positive `x`. It runs on the host, between XLA programs.",
)
bessel_k1e = of_x(
    "bessel_k1e",
    "BesselK1e",
    doc="`exp(x) * bessel_k1(x)`, which does not underflow. It runs on the host, between XLA programs.",
)
bessel_y0 = of_x(
    "bessel_y0",
    "BesselY0",
    doc="The Bessel function Y of order 0, for a positive `x`. It runs on the host, between XLA programs.",
)
bessel_y1 = of_x(
    "bessel_y1",
    "BesselY1",
    doc="The Bessel function Y of order 1, for a positive `x`. It runs on the host, between XLA programs.",
)
dawsn = of_x(
    "dawsn",
    "Dawsn",
    doc="`exp(-x**2)` times the integral of `exp(t**2)` from 0 to `x`. It runs on the host, between XLA programs.",
)
expint = of_x(
    "expint",
    "Expint",
    doc="The exponential integral Ei, for a positive `x`. It runs on the host, between XLA programs.",
)
fresnel_cos = of_x(
    "fresnel_cos",
    "FresnelCos",
    doc="The integral of `cos(pi * t**2 / 2)` from 0 to `x`. It runs on the host, between XLA programs.",
)
fresnel_sin = of_x(
    "fresnel_sin",
    "FresnelSin",
    doc="The integral of `sin(pi * t**2 / 2)` from 0 to `x`. It runs on the host, between XLA programs.",
)
spence = of_x(
    "spence",
    "Spence",
    doc="The dilogarithm of `1 - x`, as in SciPy; NaN for a negative `x`. It runs on the host, between XLA programs.",
)


@overloadable
def erfcinv(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `erfc`, for `x` in [0, 2]; infinite at both ends."""
    with op_scope(name, "erfcinv", [x]):
        return -raw.Ndtri(0.5 * convert(x, name="x")) * math.sqrt(0.5)


def igamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularized lower incomplete gamma function: the CDF at `x` of a gamma distribution of concentration `a`."""
    return raw.Igamma(a, x, name=name)


def igammac(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """`1 - igamma(a, x)`, without the loss of digits that this has for a large `x`."""
    return raw.Igammac(a, x, name=name)


def polygamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The `a`-th derivative of `digamma` at `x`. `a` holds whole numbers from 0 up, in the float dtype of `x`."""
    return raw.Polygamma(a, x, name=name)


def zeta(x: TensorLike, q: TensorLike, name: str | None = None) -> Tensor:
    """Hurwitz's zeta function: the sum of `(q + n) ** -x` over n from 0 up. It needs `x > 1`."""
    return raw.Zeta(x, q, name=name)


def betainc(a: TensorLike, b: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularized incomplete beta function: the CDF at `x` of the beta distribution with parameters `a` and `b`."""
    return raw.Betainc(a, b, x, name=name)


def lbeta(x: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate beta function, over the last axis."""
    with op_scope(name, "lbeta", [x]):
        x = convert(x, name="x")
        return raw.Sum(raw.Lgamma(x), [-1]) - raw.Lgamma(raw.Sum(x, [-1]))


add_to_family(Family.UNARY, erfcinv)
add_to_family(Family.KEEPS_ZERO, erf)
