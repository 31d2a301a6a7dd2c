"""`tf.experimental.dispatch_for_api` and its kin: users' own overloads of public functions, chosen by type."""

import inspect
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tfcompat._src.graph import overloads
from tfcompat._src.graph.overloads import Api, Call, Family, Overload, Priority
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.util.decorators import make_decorator

Target = TypeVar("Target", bound=Api)

_registered: dict[Api, list[Overload]] = {}
_elementwise: dict[tuple[object, ...], Api] = {}  # the handler of each family and types


def _classes(annotation: object) -> tuple[type, ...]:
    """The classes that a class, a Union or a List mentions."""
    if typing.get_origin(annotation) in (typing.Union, types.UnionType, list):
        return tuple(kind for part in typing.get_args(annotation) for kind in _classes(part))
    if annotation is not None and not isinstance(annotation, type):
        raise ValueError(f"Type annotation {annotation} is not currently supported by dispatch.")
    return (annotation or type(None),)


def _matches(value: object, annotation: object) -> bool:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return any(_matches(value, part) for part in parts)
    if origin is list:
        return isinstance(value, (list, tuple)) and bool(value) and all(_matches(item, parts[0]) for item in value)
    return isinstance(value, _classes(annotation))


def dispatch_for_api(api: Api, *signatures: dict[str | int, object]) -> Callable[[Target], Target]:
    """Decorator: calls to `api` go to the function when their arguments have the types of a signature.

    A signature maps parameter names or positions to a class, a Union or a List. By default it is the function's own
    annotations. The function has the parameters of `api`, and may leave out `name`.
    """
    if not overloads.is_overloadable(api):
        raise ValueError(f"{api} does not support dispatch.")
    names = list(inspect.signature(api).parameters)

    def register(target: Target) -> Target:
        own = list(inspect.signature(target).parameters)
        if own not in (names, [name for name in names if name != "name"]):
            raise ValueError(f"Dispatch function's signature {own} does not match API's signature {names}.")
        hints = {} if signatures else typing.get_type_hints(target)
        choices = [{names[k] if isinstance(k, int) else k: v for k, v in each.items()} for each in signatures]
        choices = choices or [{name: hint for name, hint in hints.items() if name != "return"}]
        if not all(choices) or any(name not in names for each in choices for name in each):
            raise ValueError(f"A dispatch signature must give types for some of the parameters {names}.")

        def handler(call: Call) -> object:
            given = call.arguments
            if not any(all(_matches(given.get(name), kind) for name, kind in each.items()) for each in choices):
                return NotImplemented
            return target(**{name: value for name, value in given.items() if name in own})

        classes = tuple(kind for each in choices for hint in each.values() for kind in _classes(hint))
        _registered.setdefault(target, []).append(overloads.register(api, classes, handler, Priority.USER))
        return target

    return register


def _for_family(family: Family, *annotations: object) -> Callable[[Target], Target]:
    classes = tuple(kind for each in annotations for kind in _classes(each))

    def register(target: Target) -> Target:
        if (family, *annotations) in _elementwise:
            raise ValueError(f"An elementwise dispatch handler has already been registered for {annotations}.")

        def handler(call: Call) -> object:
            given = call.arguments
            names = call.api.__code__.co_varnames[: len(annotations)]
            operands = [given.pop(name, None) for name in names]
            if not all(map(_matches, operands, annotations)):
                return NotImplemented
            scope = given.pop("name", None)

            def dense(*values: object) -> object:
                return call.api(*values, **given)

            if scope is None:
                return target(dense, *operands)
            with op_scope(scope, scope):
                return target(dense, *operands)

        _elementwise[family, *annotations] = target
        _registered.setdefault(target, []).append(overloads.register(family, classes, handler, Priority.USER))
        return target

    return register


def dispatch_for_unary_elementwise_apis(x_type: object) -> Callable[[Target], Target]:
    """Decorator: `handler(api_func, x)` serves every function that works on each element of one `x_type`.

    `api_func` takes one value, and calls the function with it and the call's other arguments.
    """
    return _for_family(Family.UNARY, x_type)


def dispatch_for_binary_elementwise_apis(x_type: object, y_type: object) -> Callable[[Target], Target]:
    """Decorator: `handler(api_func, x, y)` serves `tf.add` and its like, for an `x_type` and a `y_type`."""
    return _for_family(Family.BINARY, x_type, y_type)


def dispatch_for_binary_elementwise_assert_apis(x_type: object, y_type: object) -> Callable[[Target], Target]:
    """Decorator: `handler(assert_func, x, y)` serves `assert_equal` and its like, for an `x_type` and a `y_type`."""
    return _for_family(Family.BINARY_ASSERT, x_type, y_type)


def unregister_dispatch_for(dispatch_target: Api) -> None:
    """Removes every overload for which a `dispatch_for_*` decorator registered the function."""
    if dispatch_target not in _registered:
        raise ValueError(f"Function {dispatch_target} was not registered using a `@dispatch_for_*` decorator.")
    for overload in _registered.pop(dispatch_target):
        overloads.unregister(overload)
    for key in [key for key, target in _elementwise.items() if target is dispatch_target]:
        del _elementwise[key]


def add_dispatch_support(target: Api | None = None, iterable_parameters: Sequence[str] | None = None) -> Api:
    """Decorator: lets dispatchers take over a library's own function.

    The arguments named in `iterable_parameters` may be generators, and are turned into lists first.
    """

    def decorate(function: Api) -> Api:
        api = overloads.overloadable_on_failure(function)
        if not iterable_parameters:
            return api
        signature = inspect.signature(function)

        def with_lists(*args: object, **kwargs: object) -> object:
            bound = signature.bind(*args, **kwargs)
            bound.arguments.update({name: list(bound.arguments[name]) for name in iterable_parameters})
            return api(*bound.args, **bound.kwargs)

        return make_decorator(api, with_lists)

    return decorate if target is None else decorate(target)


def _dispatching(op: Api) -> Api:
    """The function that holds the overloads of `op`, which may be a class method or decorated once more."""
    return inspect.unwrap(getattr(op, "__func__", op), stop=overloads.is_overloadable)


def dispatch_for_types(op: Api, *classes: type) -> Callable[[Target], Target]:
    """Decorator: the function serves calls of `op` that have one of `classes` as an argument, or in a list."""

    def register(target: Target) -> Target:
        overloads.register(
            _dispatching(op), classes, lambda call: target(*call.args, **call.kwargs), Priority.OP_DISPATCHER
        )
        return target

    return register


class OpDispatcher:
    """Base of a handler for one function. It is asked like a `GlobalOpDispatcher`, and before those."""

    NOT_SUPPORTED = object()

    def handle(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
        """The result of the call, or `NOT_SUPPORTED`."""
        return self.NOT_SUPPORTED

    def register(self, op: Api) -> None:
        """Has this handler asked about calls of `op` from now on."""

        def handler(call: Call) -> object:
            result = self.handle(call.args, call.kwargs)
            return NotImplemented if result is self.NOT_SUPPORTED else result

        overloads.register(_dispatching(op), None, handler, Priority.OP_DISPATCHER)


class GlobalOpDispatcher:
    """Base of a handler that is asked about every public op, as Keras 2's symbolic tensors need.

    It is asked before the call, if an argument holds anything but dense tensors and plain values. TensorFlow asks
    after the call has failed.
    """

    NOT_SUPPORTED = OpDispatcher.NOT_SUPPORTED

    def handle(self, op: Api, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
        """The result of `op(*args, **kwargs)`, or `NOT_SUPPORTED`."""
        return self.NOT_SUPPORTED

    def register(self) -> None:
        """Has this handler asked from now on."""

        def handler(call: Call) -> object:
            result = self.handle(*call)
            return NotImplemented if result is self.NOT_SUPPORTED else result

        self._overload = overloads.register(Family.EVERY, None, handler, Priority.SYMBOLIC)
