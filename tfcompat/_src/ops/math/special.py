"""Special functions."""

import math
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.ops.shared.wrappers import of_x

erf = of_x("erf", "Erf")
erfc = of_x("erfc", "Erfc")
erfinv = of_x("erfinv", "Erfinv")
ndtri = of_x("ndtri", "Ndtri")
lgamma = of_x("lgamma", "Lgamma")
digamma = of_x("digamma", "Digamma")
bessel_i0 = of_x("bessel_i0", "BesselI0")
bessel_i0e = of_x("bessel_i0e", "BesselI0e")
bessel_i1 = of_x("bessel_i1", "BesselI1")
bessel_i1e = of_x("bessel_i1e", "BesselI1e")
bessel_j0 = of_x("bessel_j0", "BesselJ0")
bessel_j1 = of_x("bessel_j1", "BesselJ1")
bessel_k0 = of_x("bessel_k0", "BesselK0")
bessel_k0e = of_x("bessel_k0e", "BesselK0e")
bessel_k1 = of_x("bessel_k1", "BesselK1")
bessel_k1e = of_x("bessel_k1e", "BesselK1e")
bessel_y0 = of_x("bessel_y0", "BesselY0")
bessel_y1 = of_x("bessel_y1", "BesselY1")
dawsn = of_x("dawsn", "Dawsn")
expint = of_x("expint", "Expint")
fresnel_cos = of_x("fresnel_cos", "FresnelCos")
fresnel_sin = of_x("fresnel_sin", "FresnelSin")
spence = of_x("spence", "Spence")


@overloadable
def erfcinv(x: Any, name: str | None = None) -> Any:
    with op_scope(name, "erfcinv", [x]):
        return -raw.Ndtri(0.5 * convert(x, name="x")) * math.sqrt(0.5)


def igamma(a: Any, x: Any, name: str | None = None) -> Any:
    return raw.Igamma(a, x, name=name)


def igammac(a: Any, x: Any, name: str | None = None) -> Any:
    return raw.Igammac(a, x, name=name)


def polygamma(a: Any, x: Any, name: str | None = None) -> Any:
    return raw.Polygamma(a, x, name=name)


def zeta(x: Any, q: Any, name: str | None = None) -> Any:
    return raw.Zeta(x, q, name=name)


def betainc(a: Any, b: Any, x: Any, name: str | None = None) -> Any:
    return raw.Betainc(a, b, x, name=name)


def lbeta(x: Any, name: str | None = None) -> Any:
    """The logarithm of the multivariate beta function, over the last axis."""
    with op_scope(name, "lbeta", [x]):
        x = convert(x, name="x")
        return raw.Sum(raw.Lgamma(x), [-1]) - raw.Lgamma(raw.Sum(x, [-1]))
