"""What is done to a traced program before XLA gets it."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax
from jax.extend.core import ClosedJaxpr, Jaxpr, jaxpr_as_fun

from tfcompat._src.runtime.compile import chains, rolling, unfusing

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def prepared(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`function`, to be compiled, with its repeats rolled up, its long chains cut and its roundings guarded."""

    @functools.wraps(function)
    def rewritten(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        traced, shapes = jax.make_jaxpr(function, return_shape=True)(*args, **kwargs)
        traced = rolling.rolled(traced)
        traced = traced.replace(jaxpr=_rewritten(traced.jaxpr, {}, is_nested=False))
        results = jaxpr_as_fun(traced)(*jax.tree.leaves((args, kwargs)))
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    return rewritten


def _rewritten(jaxpr: Jaxpr, done: dict[int, object], is_nested: bool) -> Jaxpr:
    equations = []
    for equation in jaxpr.eqns:
        params = {name: _within(value, done) for name, value in equation.params.items()}
        is_same = all(params[name] is value for name, value in equation.params.items())
        equations.append(equation if is_same else equation.replace(params=params))
    if any(new is not old for new, old in zip(equations, jaxpr.eqns)):
        jaxpr = jaxpr.replace(eqns=equations)
    return chains.with_cuts(unfusing.with_guards(jaxpr, is_nested))


def _within(value: object, done: dict[int, object]) -> object:
    """A parameter, which may hold programs. What needs no change stays itself, for JAX's caches."""
    if type(value) is tuple:
        items = tuple(_within(item, done) for item in value)
        return value if all(new is old for new, old in zip(items, value)) else items
    if isinstance(value, (Jaxpr, ClosedJaxpr)) and id(value) not in done:
        inner = value if isinstance(value, Jaxpr) else value.jaxpr
        changed = _rewritten(inner, done, is_nested=True)
        done[id(value)] = value if changed is inner else changed if value is inner else value.replace(jaxpr=changed)
    return done.get(id(value), value)
