"""Keeps the compiler from fusing operations where that changes a result.

LLVM turns `a * b + c` into one rounding, which makes `a*a + b*b - 2*a*b` negative for equal points. And XLA hands the
operations around a reduction to its library, whose `maximum` drops NaN and which crashes on some broadcasts. No option
or barrier stops either, but a choice between the value and NaN does.
"""

import functools
from collections.abc import Iterable, Sequence

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Jaxpr, JaxprEqn, Literal, Primitive, Var, no_effects
from jax.interpreters import mlir

_PRODUCTS = frozenset(("mul", "square", "integer_pow"))
# A product that only these take meets no addition, or only one whose last bits are free anyway.
_NEVER_ADDING = _PRODUCTS | frozenset(
    "div sqrt rsqrt exp log tanh logistic floor ceil round eq ne lt le gt ge dot_general conv_general_dilated".split()
)
# These add nothing themselves, so a product needs its guard only if their result would.
_PASSING_ON = frozenset("reshape squeeze transpose broadcast_in_dim concatenate stack slice split rev neg".split())
_REDUCTIONS = frozenset(f"reduce_{kind}" for kind in "sum max min prod window_sum window_max window_min".split())
_NEVER_IN_A_REDUCTION = frozenset(("select_n", "dot_general", "conv_general_dilated", "scan", "while"))


def _itself(value: jax.Array) -> jax.Array:
    """Swaps one NaN for another. LLVM would remove a plain test for NaN where it can prove that there is none."""
    if value.dtype.kind in "iu":
        return lax.select(lax.eq(value, value), value, lax.full_like(value, 0))
    if value.dtype.kind == "c":
        return lax.complex(_itself(lax.real(value)), _itself(lax.imag(value)))
    bits = lax.bitcast_convert_type(value, jnp.dtype(f"i{value.dtype.itemsize}"))
    unsigned = lax.bitwise_or(bits, lax.full_like(bits, jnp.iinfo(bits.dtype).min))  # it may know the sign, too
    return lax.select(lax.eq(unsigned, lax.full_like(bits, -1)), lax.full_like(value, jnp.nan), value)


_settled = Primitive("settled")
_settled.def_impl(_itself)
_settled.def_abstract_eval(lambda value: value)
mlir.register_lowering(_settled, mlir.lower_fun(_itself, multiple_results=False))


def _is_product(equation: JaxprEqn) -> bool:
    name = equation.primitive.name
    may_become_one = name == "div" and isinstance(equation.invars[1], Literal)  # by a power of two
    return (name in _PRODUCTS or may_become_one) and jnp.issubdtype(equation.outvars[0].aval.dtype, jnp.inexact)


def _widens_bfloat16(equation: JaxprEqn) -> bool:
    is_cast = equation.primitive.name == "convert_element_type"
    return is_cast and (equation.invars[0].aval.dtype, equation.params["new_dtype"]) == (jnp.bfloat16, jnp.float32)


def _to_settle(jaxpr: Jaxpr, is_nested: bool) -> set[Var]:
    def inputs(equations: Iterable[JaxprEqn]) -> set[Var]:
        return {x for each in equations for x in each.invars if isinstance(x, Var)}

    may_be_added = {x for x in jaxpr.outvars if is_nested and isinstance(x, Var)}
    for each in reversed(jaxpr.eqns):
        name = each.primitive.name
        if name not in _NEVER_ADDING and not (name in _PASSING_ON and may_be_added.isdisjoint(each.outvars)):
            may_be_added |= inputs([each])
    products = {each.outvars[0] for each in jaxpr.eqns if _is_product(each)}
    reduced = inputs(each for each in jaxpr.eqns if each.primitive.name in _REDUCTIONS)
    reduced -= {x for each in jaxpr.eqns if each.primitive.name in _NEVER_IN_A_REDUCTION for x in each.outvars}
    reduced -= {*jaxpr.constvars, *(() if is_nested else jaxpr.invars)}
    reduced |= {each.outvars[0] for each in jaxpr.eqns if each.primitive.name in _REDUCTIONS}
    # LLVM would compare the bits from before the widening, and so tell a denormal from zero.
    compared = inputs(each for each in jaxpr.eqns if each.primitive.name in ("eq", "ne"))
    widened = {each.outvars[0] for each in jaxpr.eqns if _widens_bfloat16(each)}
    return (products & may_be_added) | (widened & compared) | {x for x in reduced if x.aval.dtype.kind not in "bc"}


def with_guards(jaxpr: Jaxpr, is_nested: bool) -> Jaxpr:
    """Each value to settle gets a new name where it is made, and its old one after the guard."""
    before = {x: Var(x.aval) for x in _to_settle(jaxpr, is_nested)}
    if not before:
        return jaxpr

    def guards(made: Sequence[Var], near: JaxprEqn) -> list[JaxprEqn]:
        like = functools.partial(near.replace, primitive=_settled, params={}, effects=no_effects)
        return [like(invars=[before[x]], outvars=[x]) for x in made if x in before]

    equations = guards(jaxpr.invars, jaxpr.eqns[0])
    for equation in jaxpr.eqns:
        after = guards(equation.outvars, equation)
        equations += [equation.replace(outvars=[before.get(x, x) for x in equation.outvars]) if after else equation]
        equations += after
    return jaxpr.replace(eqns=equations, invars=[before.get(x, x) for x in jaxpr.invars])
