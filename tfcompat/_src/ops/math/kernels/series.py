"""Special functions that JAX lacks or is slow at, as polynomials that XLA can evaluate in vectors."""

import functools
import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np

from tfcompat._src.types.arrays import Array

# By the size of a float: the terms of the power series, and the degree of the fit beyond it.
_BESSEL_TERMS = {4: (8, 10), 8: (14, 24)}
# The same: where the asymptotic series takes over, and the terms of the power series.
_EXPINT_TERMS = {4: (20, 52), 8: (40, 105)}


def _polynomial(coefficients: Sequence[float | Array], x: Array) -> Array:
    """The constant comes first. In Estrin's scheme few products wait for each other; Horner's is far slower."""
    terms = list(coefficients)
    while len(terms) > 1:
        pairs = [low + high * x for low, high in zip(terms[::2], terms[1::2])]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return jnp.asarray(terms[0])


@functools.cache
def _bessel_k_tail(order: int, degree: int) -> list[float]:
    """From 2 on, `sqrt(x) exp(x) K(x)` as a polynomial in `4 / x - 1`."""
    from numpy.polynomial import chebyshev
    from scipy import special

    def smooth(t: Array) -> Array:
        x = 4 / (t + 1)
        return np.sqrt(x) * (special.k1e if order else special.k0e)(x)

    fit = chebyshev.chebinterpolate(smooth, degree)  # type: ignore[type-var, arg-type]
    return list(map(float, chebyshev.cheb2poly(fit)))  # type: ignore[arg-type]


def bessel_k(x: Array, order: int, scaled: bool) -> Array:
    """The modified Bessel function of the second kind, of order 0 or 1, and times `exp(x)` if `scaled`."""
    terms, degree = _BESSEL_TERMS[x.dtype.itemsize]
    digamma = np.cumsum([-np.euler_gamma, *1 / np.arange(1, terms + 1)]).tolist()  # of 1, 2, 3...
    plain = [1 / math.factorial(k) / math.factorial(k + order) for k in range(terms)]
    weighted = [each * (digamma[k] + digamma[k + order]) / 2 for k, each in enumerate(plain)]
    square = x * x / 4
    # Half of the smallest floats is zero. For SciPy, which works in 64 bits, only of those.
    logarithm = jnp.log(x / 2) if x.dtype == np.float64 else jnp.log(x) - math.log(2)
    series = _polynomial(weighted, square) - logarithm * _polynomial(plain, square)
    near = 1 / x - x / 2 * series if order else series
    far = _polynomial(_bessel_k_tail(order, degree), 4 / x - 1) / jnp.sqrt(x)
    value = jnp.where(x <= 2, near * jnp.exp(x), far) if scaled else jnp.where(x <= 2, near, far * jnp.exp(-x))
    return jnp.where(x <= 0, np.inf, value)


def expint(x: Array) -> Array:
    """The exponential integral of numbers that are not negative: its power series, and then its asymptotic one."""
    split, terms = _EXPINT_TERMS[x.dtype.itemsize]
    rising = [0.0] + [split**k / (k * math.factorial(k)) for k in range(1, terms)]
    falling = [math.factorial(k) / split**k for k in range(split)]
    near = np.euler_gamma + jnp.log(x) + _polynomial(rising, x / split)
    return jnp.where(x <= split, near, jnp.exp(x) / x * _polynomial(falling, split / x))
