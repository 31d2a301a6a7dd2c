"""Cuts long element-wise chains, which XLA would compute again from their start for everything that reads them.

An unrolled LSTM's cell state is such a chain, and its compile time would grow with the square of its length. Once it is
cut, like pieces are also the same kernel, which XLA compiles once.
"""

import collections

import jax
from jax.extend.core import Jaxpr, JaxprEqn, Var, no_effects

_MOST_FORKS = 6
# XLA copies none of these into a reader, so a chain starts anew.
_COMPUTED_ONCE = frozenset(
    "dot_general conv_general_dilated scan while cond sort scatter scatter-add fft custom_call ffi_call "
    "reduce_sum reduce_max reduce_min reduce_prod reduce_and reduce_or argmax argmin".split()
)


def with_cuts(jaxpr: Jaxpr) -> Jaxpr:
    """Far along a chain, each value with several readers is stored. A program with no such chain stays itself."""
    readers = collections.Counter(x for each in jaxpr.eqns for x in {x for x in each.invars if isinstance(x, Var)})
    forks: dict[Var, int] = {}  # how many values with several readers lead up to this one
    equations: list[JaxprEqn] = []
    for equation in jaxpr.eqns:
        cuts = {}
        if equation.primitive.name not in _COMPUTED_ONCE:
            before = max((forks.get(x, 0) for x in equation.invars if isinstance(x, Var)), default=0)
            forks |= {x: before + (readers[x] > 1) for x in equation.outvars}
            cuts = {x: Var(x.aval) for x in equation.outvars if before >= _MOST_FORKS and readers[x] > 1}
        equations.append(equation.replace(outvars=[cuts.get(x, x) for x in equation.outvars]) if cuts else equation)
        for after, inner in cuts.items():
            barrier = jax.lax.optimization_barrier_p
            equations.append(
                equation.replace(primitive=barrier, params={}, effects=no_effects, invars=[inner], outvars=[after])
            )
    return jaxpr if len(equations) == len(jaxpr.eqns) else jaxpr.replace(eqns=equations)
