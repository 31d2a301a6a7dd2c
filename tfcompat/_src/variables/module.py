"""AutoTrackable, whose attributes are its dependencies, and `tf.Module`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from tfcompat._src.graph.scopes import name_scope_v1
from tfcompat._src.types import nest, switches
from tfcompat._src.util.decorators import make_decorator
from tfcompat._src.variables.base import Variable
from tfcompat._src.variables.containers import NoDependency, is_function, sticky_attribute_assignment
from tfcompat._src.variables.trackable import SaveType, Trackable

_IDENTIFIER = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*\Z")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")
_UNSET = object()


class AutoTrackable(Trackable):
    """Tracks what is assigned to its attributes, also inside lists, dicts and tuples."""

    def __setattr__(self, name: str, value: object) -> None:
        if vars(self).get(name, _UNSET) is not value and self._self_setattr_tracking:
            value = sticky_attribute_assignment(self, name, value)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._delete_tracking(name)
        super().__delattr__(name)

    def _no_dependency(self, value: object) -> object:
        return NoDependency(value)

    def _trackable_children(self, save_type: SaveType | str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:
        if save_type != SaveType.SAVEDMODEL:
            return super()._trackable_children(save_type, **kwargs)
        functions = {name: value for name in dir(self) if is_function(value := self._quiet_attribute(name))}
        for function in functions.values():
            # Tracing may make variables, which must be among the children.
            if getattr(function, "input_signature", None) is not None:
                function.get_concrete_function()
        return super()._trackable_children(save_type, **kwargs) | functions

    def _quiet_attribute(self, name: str) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                return getattr(self, name, None)
        except Exception:  # a property may fail in any way, and is then not a function
            return None


def is_variable(value: object) -> bool:
    return isinstance(value, Variable)


def is_trainable_variable(value: object) -> bool:
    return isinstance(value, Variable) and bool(value.trainable)


def is_non_trainable_variable(value: object) -> bool:
    return isinstance(value, Variable) and not value.trainable


def is_module(value: object) -> bool:
    return isinstance(value, Module)


def valid_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.match(name))


def camel_to_snake(value: str) -> str:
    return _WORD_START.sub("_", value).lower()


class Module(AutoTrackable):
    """A named container that finds the variables and modules in its attributes, also inside lists, tuples and dicts.

    Checkpoints and SavedModels hold them under those attributes' names. The name must be an identifier, and by default
    is the class's in snake case.

    >>> class Scale(tf.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factors = [tf.Variable(2.0), tf.Variable(3.0, trainable=False)]
    >>> module = Scale()
    >>> module.name, len(module.variables), len(module.trainable_variables)
    ('scale', 2, 1)
    """

    _TF_MODULE_IGNORED_PROPERTIES = frozenset(
        ("_self_unconditional_checkpoint_dependencies", "_self_unconditional_dependency_names")
    )

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = camel_to_snake(type(self).__name__)
        elif not valid_identifier(name):
            raise ValueError(f"{name!r} is not a valid module name. Module names must be valid Python identifiers.")
        self._name = name
        with name_scope_v1(name) as scope_name:
            self._scope_name, self._name_scope = scope_name, name_scope_v1(scope_name)

    @property
    def name(self) -> str:
        return self._name

    @property
    def name_scope(self) -> name_scope_v1:
        """The name scope that was opened when the module was made, to enter again with `with`."""
        return self._name_scope if switches.tf2 else name_scope_v1(self._scope_name)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """This module's variables by attribute name, and then those of its submodules."""
        return tuple(self._flatten(predicate=is_variable, expand_composites=True))

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are trainable."""
        return tuple(self._flatten(predicate=is_trainable_variable, expand_composites=True))

    @property
    def non_trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are not trainable."""
        return tuple(self._flatten(predicate=is_non_trainable_variable, expand_composites=True))

    @property
    def submodules(self) -> tuple[Module, ...]:
        """The modules in this one's attributes, then those in theirs, each once."""
        return tuple(self._flatten(predicate=is_module))

    def _flatten(
        self,
        recursive: bool = True,
        predicate: Callable[[object], bool] | None = None,
        attribute_traversal_key: Callable[[str], Any] | None = None,
        with_path: bool = False,
        expand_composites: bool = False,
    ) -> Iterator[Any]:
        """The attributes' leaves that satisfy `predicate`: each once, or with `with_path` under each of its paths."""
        seen = {id(self): self}

        def visit(module: Module, prefix: tuple[Any, ...], ancestors: frozenset[int]) -> Iterator[Any]:
            below = []
            for key in sorted(vars(module).keys() - module._TF_MODULE_IGNORED_PROPERTIES, key=attribute_traversal_key):
                for path, leaf in _leaves(key, vars(module)[key], expand_composites, with_path):
                    if not with_path:
                        if id(leaf) in seen:
                            continue
                        seen[id(leaf)] = leaf
                    if predicate is None or predicate(leaf):
                        yield (prefix + path, leaf) if with_path else leaf
                    if recursive and isinstance(leaf, Module) and id(module) not in ancestors:
                        below.append((prefix + path, leaf))
            for path, submodule in below:
                yield from visit(submodule, path, ancestors | {id(module)})

        return visit(self, (), frozenset())

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorator: the method runs in its module's name scope."""

        def method_with_name_scope(self: Module, *args: object, **kwargs: object) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return make_decorator(method, method_with_name_scope)


def _leaves(key: str, value: object, expand_composites: bool, with_path: bool) -> list[tuple[tuple[Any, ...], Any]]:
    try:
        if with_path:
            return [((key, *path), leaf) for path, leaf in nest.flatten_with_tuple_paths(value, expand_composites)]
        return [((), leaf) for leaf in nest.flatten(value, expand_composites)]
    except (TypeError, ValueError) as cause:
        raise ValueError(f"Error processing property {key!r} of {value!r}") from cause
