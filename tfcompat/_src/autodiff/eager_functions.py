"""TensorFlow 1's eager differentiation of functions, which came before GradientTape."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

from tfcompat._src.autodiff.accumulate import Gradient
from tfcompat._src.autodiff.tape import GradientTape
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest
from tfcompat._src.util import decorators

Function = Callable[..., Any]
Result: TypeAlias = Nest[Tensor]


def _not_none(result: Result | None, f: Function) -> Result:
    if result is None:
        name = getattr(f, "__name__", f)
        raise ValueError(
            f"Cannot differentiate a function that returns None; did you forget to return a value from {name}?"
        )
    return result


def implicit_val_and_grad(f: Function) -> Function:
    """A function that returns `f`'s result, and a (gradient, variable) pair for each trainable variable it used."""

    def value_and_gradients(*args: object, **kwargs: object) -> tuple[Result, list[tuple[Gradient, TensorOperators]]]:
        with GradientTape() as tape:
            result = _not_none(f(*args, **kwargs), f)
        variables = list(tape.watched_variables())
        if not variables:
            raise ValueError("No trainable variables were accessed while the function was being computed.")
        return result, list(zip(tape.gradient(nest.flatten(result), variables), variables))

    return value_and_gradients


def implicit_grad(f: Function) -> Function:
    """A function that calls `f`, and returns a (gradient, variable) pair for each trainable variable that it used."""
    with_value = implicit_val_and_grad(f)
    return lambda *args, **kwargs: with_value(*args, **kwargs)[1]


def _positions(f: Function, params: Sequence[int | str] | None, count: int) -> Sequence[int]:
    if params is None:
        return range(count)
    if all(isinstance(each, int) for each in params):
        return cast(Sequence[int], params)
    if not all(isinstance(each, str) for each in params):
        raise ValueError(f"params must be all strings or all integers; got {params}.")
    return [decorators.fn_args(f).index(str(name)) for name in params]


def make_vjp(f: Function, params: Sequence[int | str] | None = None, persistent: bool = True) -> Function:
    """A function that returns `f`'s result, and a function from an upstream gradient to those of `params`."""

    def value_and_vjp(*args: TensorLike, **kwargs: object) -> tuple[Result, Function]:
        if kwargs:
            raise ValueError("Functions to be differentiated cannot receive keyword arguments.")
        values, positions = list(args), _positions(f, params, len(args))
        for position in positions:
            values[position] = raw.Identity(values[position])  # the same tensor may be passed twice
        sources = cast("list[Tensor]", [values[position] for position in positions])
        with GradientTape(persistent) as tape:
            tape.watch(sources)
            result = nest.map_structure(raw.Identity, _not_none(f(*values), f))

        def vjp(dy: Nest[TensorLike] | None = None) -> list[Gradient]:
            upstream = None if dy is None else [convert(each) for each in nest.flatten(dy)]
            return tape.gradient(nest.flatten(result), sources, upstream)

        return result, vjp

    return value_and_vjp


def val_and_grad_function(f: Function, params: Sequence[int | str] | None = None) -> Function:
    """A function that returns `f`'s result and its gradients by the arguments, or by those that `params` names or
    numbers. Its keyword `dy` weights the result.
    """

    def value_and_gradients(
        *args: object, dy: Nest[TensorLike] | None = None, **kwargs: object
    ) -> tuple[Result, list[Gradient]]:
        result, vjp = make_vjp(f, params, persistent=False)(*args, **kwargs)
        return result, vjp(dy)

    return value_and_gradients


def gradients_function(f: Function, params: Sequence[int | str] | None = None) -> Function:
    """A function that returns the gradients of `f` with respect to its arguments, or those named in `params`."""
    with_value = val_and_grad_function(f, params)
    return lambda *args, **kwargs: with_value(*args, **kwargs)[1]
