"""Special functions: SciPy's on the host, and JAX's, where it has them, in XLA."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import merge_dims
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.math.kernels import series
from tfcompat._src.ops.shared.all_cores import by_rows
from tfcompat._src.ops.shared.double_precision import in_double
from tfcompat._src.ops.shared.elementwise import binary, derivative, flushed, operand_grads, scalar_like, unary, widened
from tfcompat._src.types.arrays import Array, ArrayModule, Dims

_TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)
_WIDE = "float32|float64"
_LARGEST_SERIES_ORDER = 1e5
_FEWEST_FOR_A_THREAD = 2**15
_SCIPY, _TWO_SERIES, _SERIES = 8, 16, 128  # weights: SciPy takes one element at a time
_GOOD_IN_FLOAT32 = ("erf", "erfc")


def _special(xp: ArrayModule) -> Any:
    return importlib.import_module("scipy.special" if xp is np else "jax.scipy.special")


def _on_all_cores(function: Callable[..., Array], *arrays: Array) -> Array:
    if max(each.size for each in arrays) < _FEWEST_FOR_A_THREAD:
        return function(*arrays)
    stretched = np.broadcast_arrays(*arrays)
    flat = [each.reshape(-1) for each in stretched]
    return by_rows(function, *flat, fewest=_FEWEST_FOR_A_THREAD).reshape(stretched[0].shape)


def _call(xp: ArrayModule, name: str, *arrays: Array) -> Array:
    function = getattr(_special(xp), name)
    if name in _GOOD_IN_FLOAT32:
        return function(*arrays)
    if xp is np:
        return _on_all_cores(function, *(each.astype(np.float64) for each in arrays)).astype(arrays[0].dtype)
    return in_double(xp, function, *arrays)


def _in_both(name: str, function: str, slope: Callable[[Any, Any], Any], monotonic: bool = False) -> None:
    derivative(
        unary("floating", name=name, monotonic=monotonic, weight=_SCIPY, elementwise=True)(
            lambda xp, x: _call(xp, function, x)
        ),
        slope,
    )


def _unscaled(name: str, scaled: str, slope: Callable[[Tensor, Tensor], Tensor]) -> None:
    """As in TensorFlow, it overflows where the exponential does, a little before the true value would."""
    derivative(
        unary("floating", name=name, weight=_SCIPY, elementwise=True)(
            lambda xp, x: xp.exp(xp.abs(x)) * _call(xp, scaled, x)
        ),
        slope,
    )


def _by_scipy(function: Callable[[Any, Array], Array], x: Array) -> Array:
    return _on_all_cores(functools.partial(function, _special(np)), widened(x))


def _on_host(name: str, function: Callable[[Any, Array], Array], slope: Callable[[Any, Any], Any]) -> None:
    derivative(unary("floating", name=name, host=True)(lambda x: _by_scipy(function, x)), slope)


def _by_series(
    name: str, function: Callable[[Any, Array], Array], compiled: Callable[[Array], Array], slope: Callable[..., Any]
) -> None:
    def kernel(xp: ArrayModule, x: Array) -> Array:
        return _by_scipy(function, x) if xp is np else compiled(flushed(xp, x))

    derivative(unary("floating", name=name, weight=_TWO_SERIES, elementwise=True)(kernel), slope)


def _bessel_k(order: int, suffix: str, slope: Callable[[Tensor, Tensor], Tensor]) -> None:
    compiled = functools.partial(series.bessel_k, order=order, scaled=bool(suffix))
    _by_series(
        f"BesselK{order}{suffix}", lambda special, x: getattr(special, f"k{order}{suffix}")(x.clip(0)), compiled, slope
    )


def _expint(special: Any, x: Array) -> Array:
    """As in TensorFlow, it overflows where the exponential does."""
    return np.where(x < 0, np.nan, np.where(np.isinf(np.exp(x)), np.inf / x, special.expi(x)))


def _over(y: Tensor, x: Tensor, at_zero: float) -> Tensor:
    """`y / x`, and its limit where `x` is zero."""
    is_zero = raw.Equal(x, 0)
    return raw.SelectV2(is_zero, scalar_like(at_zero, x), y / raw.SelectV2(is_zero, scalar_like(1, x), x))


_in_both("Erf", "erf", lambda x, y: _TWO_OVER_ROOT_PI * raw.Exp(-raw.Square(x)), monotonic=True)
_in_both("Erfc", "erfc", lambda x, y: -_TWO_OVER_ROOT_PI * raw.Exp(-raw.Square(x)))
_in_both("Erfinv", "erfinv", lambda x, y: raw.Exp(raw.Square(y)) / _TWO_OVER_ROOT_PI)
_in_both("Ndtri", "ndtri", lambda x, y: math.sqrt(2 * math.pi) * raw.Exp(raw.Square(y) / 2))
_unscaled("BesselI0", "i0e", lambda x, y: raw.BesselI1(x))
_unscaled("BesselI1", "i1e", lambda x, y: raw.BesselI0(x) - _over(y, x, 0.5))
_in_both("BesselI0e", "i0e", lambda x, y: raw.BesselI1e(x) - raw.Sign(x) * y)
_in_both("BesselI1e", "i1e", lambda x, y: raw.BesselI0e(x) - raw.Sign(x) * y - _over(y, x, 0.5))
_on_host("BesselJ0", lambda special, x: special.j0(x), lambda x, y: -raw.BesselJ1(x))
_on_host("BesselJ1", lambda special, x: special.j1(x), lambda x, y: raw.BesselJ0(x) - _over(y, x, 0.5))
_on_host("BesselY0", lambda special, x: special.y0(x.clip(0)), lambda x, y: -raw.BesselY1(x))
_on_host("BesselY1", lambda special, x: special.y1(x.clip(0)), lambda x, y: raw.BesselY0(x) - y / x)
_bessel_k(0, "", lambda x, y: -raw.BesselK1(x))
_bessel_k(1, "", lambda x, y: -raw.BesselK0(x) - y / x)
_bessel_k(0, "e", lambda x, y: y - raw.BesselK1e(x))
_bessel_k(1, "e", lambda x, y: y - y / x - raw.BesselK0e(x))
_on_host("Dawsn", lambda special, x: special.dawsn(x), lambda x, y: 1 - 2 * x * y)
_by_series("Expint", _expint, series.expint, lambda x, y: raw.Exp(x) / x)
_on_host("FresnelSin", lambda special, x: special.fresnel(x)[0], lambda x, y: raw.Sin(math.pi / 2 * raw.Square(x)))
_on_host("FresnelCos", lambda special, x: special.fresnel(x)[1], lambda x, y: raw.Cos(math.pi / 2 * raw.Square(x)))
_on_host("Spence", lambda special, x: special.spence(x), lambda x, y: _over(raw.Log(x), 1 - x, -1))


def _is_pole(xp: ArrayModule, x: Array) -> Array:
    return (x <= 0) & (x == xp.floor(x))


@unary("floating")
def Lgamma(xp: ArrayModule, x: Array) -> Array:
    return xp.where(_is_pole(xp, x), np.inf, _call(xp, "gammaln", x))


@unary("floating", one_pass=True)
def Digamma(xp: ArrayModule, x: Array) -> Array:
    return xp.where(_is_pole(xp, x), np.nan, _call(xp, "digamma", x))


derivative(Lgamma, lambda x, y: Digamma(x))
derivative(Digamma, lambda x, y: raw.Polygamma(scalar_like(1, x), x))


def _reflected_hurwitz(xp: ArrayModule, x: Array, q: Array) -> Array:
    """The terms below zero are summed by reflection: SciPy would take them one by one, and XLA only the first nine."""
    if xp is np:
        zeta, x, q = functools.partial(_on_all_cores, _special(np).zeta), x.astype(np.float64), q.astype(np.float64)
    else:
        from jax.lax import zeta
    x, q = xp.broadcast_arrays(x, q)
    if xp is np and (q >= 0).all():
        return np.where(np.isnan(sums := zeta(x, q)), q**-x, sums)
    starts = xp.stack([xp.where(q < 0, q - xp.floor(q), q), xp.ceil(q) - q, 1 + xp.abs(q)])
    sums = zeta(xp.stack([x] * 3), starts)
    ahead, behind, beyond = xp.where(xp.isnan(sums), starts**-x, sums)  # where the corrections overflow
    sign = xp.where(x % 2 == 1, -1, 1)
    reflected = xp.where(x == xp.floor(x), ahead + sign * behind - sign * beyond, np.nan)
    return xp.where(q < 0, reflected, ahead)


def _hurwitz(xp: ArrayModule, x: Array, q: Array) -> Array:
    value = in_double(xp, functools.partial(_reflected_hurwitz, xp), x, q)
    value = xp.where(_is_pole(xp, q), xp.where(xp.fmod(x, 2) == 0, np.inf, np.nan), value)
    return xp.where(x > 1, value, xp.where(x == 1, np.inf, np.nan))


Zeta = binary(_WIDE, name="Zeta", inputs="x: T, q: T", one_pass=True)(_hurwitz)


@binary(_WIDE, inputs="a: T, x: T", one_pass=True)
def Polygamma(xp: ArrayModule, a: Array, x: Array) -> Array:
    factor = (2 * xp.fmod(a, 2) - 1) * xp.exp(_call(xp, "gammaln", a + 1))
    value = xp.where(a == 0, Digamma.kernel(xp, x), factor * _hurwitz(xp, a + 1, x))
    return xp.where((a < 0) | (a != xp.floor(a)), np.nan, value)


@Zeta.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, q = node.inputs
    return operand_grads(node, None, lambda: -x * Zeta(x + 1, q) * grad)


@Polygamma.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    order, x = node.inputs
    return operand_grads(node, None, lambda: Polygamma(order + 1, x) * grad)


def _compiled_incomplete_gamma(a: Array, x: Array, upper: bool) -> Array:
    """XLA's series loses digits as `a` grows, and in the end never stops. Temme's expansion takes over from it."""
    from jax import lax
    from jax import numpy as jnp

    a, x = jnp.broadcast_arrays(a, x)
    is_large = a > _LARGEST_SERIES_ORDER
    summed = (lax.igammac if upper else lax.igamma)(jnp.where(is_large, 1, a), x)
    excess = jnp.where(jnp.isinf(a), x / a - 1, jnp.minimum((x - a) / a, 1))
    eta = jnp.sign(excess) * jnp.sqrt(2 * jnp.maximum(excess - jnp.log1p(excess), 0))
    is_near = jnp.abs(excess) < 1e-3
    eta = jnp.where(is_near, excess * (1 - excess * (1 / 3 - excess * (7 / 36 - excess * 73 / 540))), eta)
    term = jnp.where(is_near, eta * (1 / 12 - eta * 2 / 135) - 1 / 3, 1 / excess - 1 / eta) - 1 / 540 / a
    scaled, sign = eta * jnp.sqrt(a / 2), 1 if upper else -1
    expansion = lax.erfc(sign * scaled) / 2 + sign * term * jnp.exp(-scaled * scaled) / jnp.sqrt(2 * np.pi * a)
    return jnp.where(is_large, expansion, summed)


def _incomplete_gamma(xp: ArrayModule, a: Array, x: Array, upper: bool) -> Array:
    is_valid, a = (a > 0) & (x >= 0), xp.maximum(a, 1e-280)  # below that, the series underflow
    if xp is np:
        value = _call(np, "gammaincc" if upper else "gammainc", a, x)
    else:
        value = in_double(xp, functools.partial(_compiled_incomplete_gamma, upper=upper), a, x)
    value = xp.where((a > _LARGEST_SERIES_ORDER) & (x < a / 2), float(upper), value)  # SciPy overflows on the way
    return xp.where(is_valid, value, np.nan)


@binary("floating", inputs="a: T, x: T", one_pass=True)
def Igamma(xp: ArrayModule, a: Array, x: Array) -> Array:
    return xp.where(x == 0, 0, _incomplete_gamma(xp, a, x, upper=False))


@binary("floating", inputs="a: T, x: T", weight=_SERIES)
def Igammac(xp: ArrayModule, a: Array, x: Array) -> Array:
    return _incomplete_gamma(xp, a, x, upper=True)


@binary(_WIDE, inputs="a: T, x: T")
def IgammaGradA(a: Array, x: Array) -> Array:
    from jax import lax
    from jax import numpy as jnp

    return jnp.where(x == 0, 0, lax.igamma_grad_a(*jnp.broadcast_arrays(a, x)))


def _incomplete_gamma_gradient(defined: Op, sign: int) -> None:
    @defined.gradient
    def _(node: Operation, grad: Tensor) -> Grads:
        (a, x), signed = node.inputs, sign * grad
        return operand_grads(
            node, lambda: IgammaGradA(a, x) * signed, lambda: raw.Exp((a - 1) * raw.Log(x) - x - Lgamma(a)) * signed
        )


_incomplete_gamma_gradient(Igamma, 1)
_incomplete_gamma_gradient(Igammac, -1)


def _betainc_shape(*inputs: Tensor) -> Dims:
    """Each input is a scalar, or has the one shape of the others."""
    shaped = [x.dims for x in inputs if x.dims]
    if not shaped:
        return None if any(x.dims is None for x in inputs) else ()
    dims = shaped[0]
    for other in shaped[1:]:
        dims = merge_dims(dims, other, "Shapes of a, b and x must be equal, or scalar: they are inconsistent")
    return dims


@op(inputs="a: T, b: T, x: T", outputs="z: T", attrs=f"T: {_WIDE}", shape=_betainc_shape, one_pass=True)
def Betainc(xp: ArrayModule, a: Array, b: Array, x: Array) -> Array:
    return _call(xp, "betainc", a, b, x)


@Betainc.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    a, b, x = node.inputs
    log_density = raw.Xlog1py(b - 1, -x) + raw.Xlogy(a - 1, x) - (Lgamma(a) + Lgamma(b) - Lgamma(a + b))
    return operand_grads(node, None, None, lambda: raw.Exp(log_density) * grad)
