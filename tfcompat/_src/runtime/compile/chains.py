"""Cuts long element-wise chains, which XLA would compute again from their start for everything that reads them.

An unrolled LSTM's cell state is such a chain, and its compile time would grow with the square of its length. Once it is
cut, like pieces are also the same kernel, which XLA compiles once.
"""

import functools
import itertools
import math
import operator

import jax
from jax.extend.core import Jaxpr, JaxprEqn, Var, no_effects

from tfcompat._src.process import xla_options

_MOST_FORKS = 6
_FEWEST_FOR_ONEDNN = 2**19  # operations of a product
# What is fused into a pad runs under a branch, and LLVM then vectorizes only a short chain.
_LONGEST_PADDED, _FEWEST_PADDED = 12, 2**14
# XLA copies none of these into a reader, so a chain starts anew.
_COMPUTED_ONCE = frozenset(
    "dot_general conv_general_dilated scan while cond sort scatter scatter-add fft custom_call ffi_call "
    "reduce_sum reduce_max reduce_min reduce_prod reduce_and reduce_or argmax argmin".split()
)


def with_cuts(jaxpr: Jaxpr) -> Jaxpr:
    """Far along a chain, each fork's value is stored. A program with no such chain stays itself."""
    forks = _forks(jaxpr)
    passed: dict[Var, int] = {}  # how many forks lead up to a value, itself included
    lengths: dict[Var, int] = {}
    padded = {each.invars[0] for each in jaxpr.eqns if each.primitive.name == "pad" and isinstance(each.invars[0], Var)}
    equations: list[JaxprEqn] = []
    for equation in jaxpr.eqns:
        cuts = {}
        if equation.primitive.name not in _COMPUTED_ONCE:
            before = max((passed.get(x, 0) for x in equation.invars if isinstance(x, Var)), default=0)
            passed |= {x: before + (x in forks) for x in equation.outvars}
            cuts = {x: Var(x.aval) for x in equation.outvars if before >= _MOST_FORKS and x in forks}
            length = 1 + max((lengths.get(x, 0) for x in equation.invars if isinstance(x, Var)), default=0)
            for x in padded.intersection(equation.outvars) if length > _LONGEST_PADDED else ():
                cuts |= {x: Var(x.aval)} if x.aval.size >= _FEWEST_PADDED else {}
            lengths |= {x: length for x in equation.outvars if x not in cuts}
        elif _may_go_to_onednn(equation):
            cuts = {x: Var(x.aval) for x in equation.outvars}
        equations.append(equation.replace(outvars=[cuts.get(x, x) for x in equation.outvars]) if cuts else equation)
        for after, inner in cuts.items():
            barrier = jax.lax.optimization_barrier_p
            equations.append(
                equation.replace(primitive=barrier, params={}, effects=no_effects, invars=[inner], outvars=[after])
            )
    return jaxpr if len(equations) == len(jaxpr.eqns) else jaxpr.replace(eqns=equations)


def _may_go_to_onednn(equation: JaxprEqn) -> bool:
    """It would take in what follows, where its `relu` drops NaN and some additions abort the process."""
    if equation.primitive.name not in ("dot_general", "conv_general_dilated") or not xla_options.uses_onednn():
        return False
    if equation.primitive.name == "conv_general_dilated":
        return True
    (contracted, _), _ = equation.params["dimension_numbers"]
    length = math.prod(equation.invars[0].aval.shape[axis] for axis in contracted)
    return 2 * length * equation.outvars[0].aval.size >= _FEWEST_FOR_ONEDNN


def _forks(jaxpr: Jaxpr) -> set[Var]:
    """The values whose readers end in different places. Where all meet again, as in Philox, one pass is best."""
    places = (1 << number for number in itertools.count())  # a set of them is the bits of an integer
    ends = {x: next(places) for x in jaxpr.outvars if isinstance(x, Var)}
    forks = set()
    for equation in reversed(jaxpr.eqns):
        own = functools.reduce(operator.or_, (ends.pop(x, 0) for x in equation.outvars), 0)
        if equation.primitive.name in _COMPUTED_ONCE:
            own = next(places)
        for x in (x for x in equation.invars if isinstance(x, Var)):
            if equation.primitive.name in ("concatenate", "stack"):  # each part is computed by itself
                own = next(places)
            others = ends.get(x, 0)
            ends[x] = others | own
            if ends[x] == own:
                forks.discard(x)
            elif ends[x] != others:
                forks.add(x)
    return forks
