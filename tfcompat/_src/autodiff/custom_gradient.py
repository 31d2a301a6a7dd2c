"""`custom_gradient`, and what is built on it: `recompute_grad` and `grad_pass_through`."""

import contextlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.autodiff.accumulate import Gradient
from tfcompat._src.autodiff.tape import GradientTape, record_custom
from tfcompat._src.composites.composite import CompositeTensor, is_composite
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import converted, executing_eagerly, state
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorOperators
from tfcompat._src.types import dtypes, nest, switches
from tfcompat._src.types.nest import Nest
from tfcompat._src.util import decorators

Function = Callable[..., Any]


class VariableWatcher:
    """A recorder that notes which trainable variables ops use."""

    def __init__(self) -> None:
        self._seen: dict[int, TensorOperators] = {}

    def __enter__(self) -> "VariableWatcher":
        state.recorders = (*state.recorders, self)
        return self

    def __exit__(self, *_: object) -> None:
        state.recorders = tuple(recorder for recorder in state.recorders if recorder is not self)

    def follows(self, tensor: Tensor) -> bool:
        return False

    def record_op(
        self, binding: Binding | None, node: Operation | None, inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> None:
        for tensor in inputs:
            if tensor.dtype is dtypes.resource and tensor.owner is not None:
                if (variable := tensor.owner()) is not None and variable.trainable:
                    self._seen.setdefault(id(variable), variable)

    def record_custom(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], backward: Callable[..., Grads]
    ) -> None:
        self.record_op(None, None, inputs, outputs)

    def watched_variables(self) -> list[TensorOperators]:
        return list(self._seen.values())


def _differentiable_part(value: Any) -> Tensor:
    """The tensor that carries a value's gradient: for a ragged or sparse tensor, its values."""
    return getattr(value, "flat_values", value.values) if is_composite(value) else value


def _with_part(like: Tensor | CompositeTensor, tensor: Tensor | IndexedSlices) -> Tensor | CompositeTensor:
    if not is_composite(like):
        return tensor
    parts = [tensor if part is _differentiable_part(like) else part for part in nest.flatten(like, True)]
    return nest.pack_sequence_as(like, parts, True)


def _as_tensor(value: Any) -> Any:
    return value if value is None or is_composite(value) else convert(value)


def _takes_variables(grad_fn: Function) -> bool:
    spec = decorators.getfullargspec(grad_fn)
    return "variables" in (*spec.args, *spec.kwonlyargs) or spec.varkw is not None


def _as_gradient(value: Any, source: TensorOperators | None, argument: object) -> Gradient:
    if value is None or source is None:
        return None
    if is_composite(value):
        return _differentiable_part(value) if is_composite(argument) else value  # IndexedSlices stay
    return convert(value, hint=source.dtype)


def _call_with_custom_gradient(
    f: Function, args: Sequence[object], kwargs: dict[str, object], bound: tuple[object, ...] = ()
) -> Nest[Tensor | CompositeTensor | None]:
    eager, given = executing_eagerly(), nest.flatten([args, kwargs])
    if not eager:
        args = nest.map_structure(_as_tensor, args)
    with VariableWatcher() as watcher:
        result, grad_fn = f(*bound, *args, **kwargs)
    variables = [v for v in watcher.watched_variables() if not any(v is item for item in given)]
    if not eager:
        variables.sort(key=lambda variable: variable.name)
    if variables and not _takes_variables(grad_fn):
        raise TypeError(
            "@tf.custom_gradient grad_fn must accept keyword argument 'variables', since function uses variables: "
            f"{variables}"
        )
    arguments = [_as_tensor(value) for value in nest.flatten(args)]
    sources = [_differentiable_part(value) for value in arguments]
    values = [_as_tensor(value) for value in nest.flatten(result)]
    results = [_differentiable_part(value) for value in values if value is not None]

    def backward(*grads: Gradient) -> list[Gradient]:
        remaining = iter(raw.ZerosLike(x) if grad is None else grad for x, grad in zip(results, grads))
        upstream = [None if value is None else _with_part(value, next(remaining)) for value in values]
        found, of_variables = grad_fn(*upstream, variables=variables) if variables else (grad_fn(*upstream), [])
        if len(of_variables) != len(variables):
            raise ValueError("Must return gradient for each variable from @custom_gradient grad_fn.")
        found = nest.flatten(found) if sources or found is not None else []
        if len(found) != len(sources):
            counts = f"{len(sources)} gradients, but returned {len(found)}"
            raise ValueError(f"custom_gradient function expected to return {counts} instead.")
        of_inputs = [_as_gradient(*each) for each in zip(found, sources, arguments) if each[1] is not None]
        return of_inputs + [_as_gradient(grad, variable, None) for grad, variable in zip(of_variables, variables)]

    inputs = [source for source in sources if source is not None] + [convert(variable) for variable in variables]
    with context.stop_recording():
        outputs = [raw.Identity(x) for x in results] if eager else _with_gradient_node(results, inputs, backward)
    record_custom(inputs, outputs, backward)
    remaining = iter(outputs)
    return nest.pack_sequence_as(result, [None if x is None else _with_part(x, next(remaining)) for x in values])


def call_decorated(f: Function, *args: object, **kwargs: object) -> Nest[Tensor | CompositeTensor | None]:
    """Calls `custom_gradient(f)`. The arguments are spread in the 1.15 dialect, and else a tuple and a dict."""
    return _call_with_custom_gradient(f, *((args, kwargs) if switches.tf1_dialect else args))  # type: ignore[arg-type]


def record_operation(
    op_type: str,
    output_tensors: Sequence[Tensor],
    input_tensors: Sequence[Tensor],
    backward_function: Function,
    forward_function: Function | None = None,
) -> None:
    """Tells the active tapes that `backward_function(*output_grads)` gives the gradients of `input_tensors`."""
    if forward_function is not None:
        raise NotImplementedError("`forward_function` is not supported. Leave it out, and it is derived.")
    record_custom(input_tensors, output_tensors, lambda *grads: nest.flatten(backward_function(*grads)))


def _with_gradient_node(results: list[Tensor], inputs: list[Tensor], backward: Function) -> list[Tensor]:
    """The results, through a node that also takes the inputs and whose gradient goes straight to them."""
    count = len(results)
    outputs = raw.IdentityN([*results, *inputs])
    outputs[0].op.custom_gradient = lambda node, *grads: [None] * count + backward(*grads[:count])
    return outputs[:count]


class _WithCustomGradient:
    """As a method, it passes the instance on without taking it for an input."""

    def __init__(self, f: Function, bound: tuple[object, ...] = ()) -> None:
        self._f, self._bound = f, bound
        if not bound:
            decorators.make_decorator(f, self)
            self._f, self._bound = f, bound  # `f` may be one of these, whose attributes were just copied

    def __get__(self, instance: object, owner: type | None = None) -> "_WithCustomGradient":
        return self if instance is None else _WithCustomGradient(self._f, (instance,))

    def __call__(self, /, *args: object, **kwargs: object) -> Nest[Tensor | CompositeTensor | None]:
        return _call_with_custom_gradient(converted.call(self._f), args, kwargs, self._bound)


def custom_gradient(f: Function | None = None) -> Function:
    """Decorator: `f` returns its result and a function `grad_fn(*upstream)`, which replaces its gradient.

    `grad_fn` returns a gradient for each positional argument of `f`. If `f` uses trainable variables, `grad_fn` must
    take `variables=` too, and return a pair: the arguments' gradients and the variables'.

    >>> @tf.custom_gradient
    ... def rounded(x):
    ...     return tf.round(x), lambda upstream: upstream
    >>> x = tf.Variable(0.7)
    >>> with tf.GradientTape() as tape:
    ...     y = rounded(x)
    >>> float(y), float(tape.gradient(y, x))
    (1.0, 1.0)
    """
    return custom_gradient if f is None else _WithCustomGradient(f)


def _only_watchers() -> contextlib.AbstractContextManager[None]:
    return context.setting(recorders=tuple(each for each in state.recorders if isinstance(each, VariableWatcher)))


def recompute_grad(f: Function) -> Function:
    """`f`, run again during backpropagation, so that a tape need not keep its intermediate values."""

    def forward(*args: object, **kwargs: object) -> tuple[object, Function]:
        with _only_watchers():
            result = converted.call(f)(*args, **kwargs)

        def backward(
            *upstream: Tensor, variables: list[TensorOperators] | None = None
        ) -> list[Gradient] | tuple[list[Gradient], list[Gradient]]:
            with GradientTape(watch_accessed_variables=False) as tape:
                copies = nest.map_structure(lambda x: raw.Identity(x) if isinstance(x, TensorOperators) else x, args)
                leaves = nest.flatten(copies)
                sources = [x for x in leaves if isinstance(x, Tensor) and (x.dtype.is_floating or x.dtype.is_complex)]
                tape.watch([*sources, *(variables or ())])
                again = nest.flatten(converted.call(f)(*copies, **kwargs))
            grads = tape.gradient(again, [*sources, *(variables or ())], list(upstream), "zero")
            by_source = dict(zip(map(id, sources), grads))
            of_inputs = [by_source.get(id(leaf)) for leaf in leaves]
            return (of_inputs, grads[len(sources) :]) if variables else of_inputs

        return result, backward

    def recomputed(*args: object, **kwargs: object) -> Nest[Tensor | CompositeTensor | None]:
        return _call_with_custom_gradient(forward, args, kwargs)

    return decorators.make_decorator(f, recomputed) if inspect.isroutine(f) else recomputed


def grad_pass_through(f: Function) -> Function:
    """`f` going forward, and the identity going backward."""

    def forward(*args: object, **kwargs: object) -> tuple[object, Function]:
        def backward(
            *upstream: Tensor, variables: list[TensorOperators] | None = None
        ) -> Sequence[Tensor] | tuple[Sequence[Tensor], list[None]]:
            return (upstream, [None] * len(variables)) if variables else upstream

        return f(*args, **kwargs), backward

    return lambda *args, **kwargs: _call_with_custom_gradient(forward, args, kwargs)
