"""Makes compiled code round each product before it is added, as NumPy and TensorFlow do.

LLVM fuses `a * b + c` into one rounding, which makes `a*a + b*b - 2*a*b` negative for equal points. No XLA option or
barrier stops that, but a choice between the product and NaN does.
"""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Primitive, Var, jaxpr_as_fun
from jax.interpreters import mlir

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_PRODUCTS = frozenset(("mul", "square", "integer_pow"))
# A product that only these take meets no addition, or only one whose last bits are free anyway.
_NEVER_ADDING = _PRODUCTS | frozenset(
    "div sqrt rsqrt exp log tanh logistic floor ceil round eq ne lt le gt ge dot_general conv_general_dilated".split()
)


def _itself(product: jax.Array) -> jax.Array:
    return lax.select(lax.eq(product, product), product, lax.full_like(product, jnp.nan))


_rounded = Primitive("rounded")
_rounded.def_impl(_itself)
_rounded.def_abstract_eval(lambda product: product)
mlir.register_lowering(_rounded, mlir.lower_fun(_itself, multiple_results=False))


def unfused(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`function`, to be compiled, with every floating-point product kept apart from the sum that takes it."""

    @functools.wraps(function)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        traced, shapes = jax.make_jaxpr(function, return_shape=True)(*args, **kwargs)
        results = jaxpr_as_fun(_guarded(traced, {}))(*jax.tree.leaves((args, kwargs)))
        return jax.tree.unflatten(jax.tree.structure(shapes), results)  # type: ignore[no-any-return]

    return guarded


def _is_product(equation: JaxprEqn) -> bool:
    name = equation.primitive.name
    may_become_one = name == "div" and isinstance(equation.invars[1], Literal)  # by a power of two
    return (name in _PRODUCTS or may_become_one) and jnp.issubdtype(equation.outvars[0].aval.dtype, jnp.floating)


def _guarded(value: object, done: dict[int, object]) -> object:
    """A jaxpr, or a parameter that may hold some. What needs no change stays itself, for JAX's caches."""
    if type(value) is tuple:
        items = tuple(_guarded(item, done) for item in value)
        return value if all(new is old for new, old in zip(items, value)) else items
    if isinstance(value, (Jaxpr, ClosedJaxpr)) and id(value) not in done:
        inner = value if isinstance(value, Jaxpr) else value.jaxpr
        changed = _with_guards(inner, done)
        done[id(value)] = value if changed is inner else changed if value is inner else value.replace(jaxpr=changed)
    return done.get(id(value), value)


def _with_guards(jaxpr: Jaxpr, done: dict[int, object]) -> Jaxpr:
    may_be_added = {id(x) for each in jaxpr.eqns if each.primitive.name not in _NEVER_ADDING for x in each.invars}
    may_be_added.update(map(id, jaxpr.outvars))
    equations = []
    for equation in jaxpr.eqns:
        params = {name: _guarded(value, done) for name, value in equation.params.items()}
        if any(params[name] is not value for name, value in equation.params.items()):
            equations.append(equation.replace(params=params))
        elif _is_product(equation) and id(equation.outvars[0]) in may_be_added:
            product = Var(equation.outvars[0].aval)
            equations.append(equation.replace(outvars=[product]))
            equations.append(equation.replace(primitive=_rounded, invars=[product], params={}))
        else:
            equations.append(equation)
    is_same = all(new is old for new, old in zip(equations, jaxpr.eqns))
    return jaxpr if is_same else jaxpr.replace(eqns=equations)
