"""Runs a test once for each combination of arguments and modes, under the names that TensorFlow gives them."""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import itertools
import re
import types
import unittest
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from absl.testing import parameterized

from tfcompat._src.graph import context
from tfcompat._src.graph.graph import Graph
from tfcompat._src.types import switches

Combination = dict[str, Any]
_Target = TypeVar("_Target")  # a test, or a class of them


class ParameterModifier:
    """Adds, changes or removes the arguments that a test gets."""

    DO_NOT_PASS_TO_THE_TEST = object()

    def __init__(self, parameter_name: str | None = None) -> None:
        self._parameter_name = parameter_name

    def modified_arguments(self, kwargs: Combination, requested_parameters: Sequence[str]) -> Combination:
        return {}


class OptionalParameter(ParameterModifier):
    """An argument that only the tests that name it get."""

    def modified_arguments(self, kwargs: Combination, requested_parameters: Sequence[str]) -> Combination:
        if self._parameter_name is None or self._parameter_name in requested_parameters:
            return {}
        return {self._parameter_name: self.DO_NOT_PASS_TO_THE_TEST}


class TestCombination:
    """Gives meaning to some arguments of a combination."""

    def should_execute_combination(self, kwargs: Combination) -> tuple[bool, str | None]:
        return True, None

    def parameter_modifiers(self) -> list[ParameterModifier]:
        return []

    def context_managers(self, kwargs: Combination) -> list[AbstractContextManager[object]]:
        return []

    def _run_elsewhere(self, test: unittest.TestCase, kwargs: Combination) -> bool:
        """Runs the test in other processes if the combination needs them, and says whether it did."""
        return False


class EagerGraphCombination(TestCombination):
    """`mode` is "eager" or "graph"."""

    def context_managers(self, kwargs: Combination) -> list[AbstractContextManager[object]]:
        mode = kwargs.get("mode")
        if mode not in (None, "eager", "graph"):
            raise ValueError(f"Argument 'mode' must be either 'eager' or 'graph'. Received: {mode}.")
        return [] if mode is None else [context.eager_mode() if mode == "eager" else Graph().as_default()]

    def parameter_modifiers(self) -> list[ParameterModifier]:
        return [OptionalParameter("mode")]


class TFVersionCombination(TestCombination):
    """`tf_api_version` is 1 or 2."""

    def should_execute_combination(self, kwargs: Combination) -> tuple[bool, str | None]:
        wanted = kwargs.get("tf_api_version")
        return wanted in (None, 2 if switches.tf2 else 1), f"The test is for TensorFlow {wanted}'s behavior."

    def parameter_modifiers(self) -> list[ParameterModifier]:
        return [OptionalParameter("tf_api_version")]


class NamedObject:
    """An object with the name that it has in test names."""

    def __init__(self, name: str, obj: Any) -> None:
        self._name, self._obj = name, obj

    def __getattr__(self, name: str) -> Any:
        return getattr(self._obj, name)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self._obj(*args, **kwargs)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._obj)

    def __repr__(self) -> str:
        return self._name


def combine(**kwargs: Any) -> list[Combination]:
    """Every way to pick one value for each keyword. A value that is not a list is the only choice."""
    names = sorted(kwargs)
    choices = [kwargs[name] if isinstance(kwargs[name], list) else [kwargs[name]] for name in names]
    return [collections.OrderedDict(zip(names, values)) for values in itertools.product(*choices)]


def times(*combined: list[Combination]) -> list[Combination]:
    """Every way to join one combination from each list."""
    products: list[Combination] = []
    for parts in itertools.product(*combined):
        pairs = [pair for part in parts for pair in part.items()]
        products.append(collections.OrderedDict(pairs))
        if len(products[-1]) != len(pairs):
            raise ValueError(f"Keys need to not overlap: {[list(part) for part in parts]}")
    return products


def _test_name(combination: Combination) -> str:
    words = ["_test"]
    for index, (key, value) in enumerate(combination.items()):
        shown = re.sub("0[xX][0-9a-fA-F]+", str(index), str(value))  # an address would differ between runs
        words += ["".join(filter(str.isalnum, word)) for word in (key, shown)]
    return "_".join(words)


def _hides_parameters(wrapper: Callable[..., object]) -> bool:
    """Only TensorFlow's own decorators show the parameters of the test inside them."""
    home = getattr(wrapper, "__globals__", {}).get("__name__", "")
    return not (hasattr(wrapper, "_tf_decorator") or home.startswith("tfcompat."))


def _under_combinations(test: Callable[..., object], meanings: Sequence[TestCombination]) -> Callable[..., object]:
    def run(self: unittest.TestCase, **kwargs: object) -> None:
        for meaning in meanings:
            wanted, reason = meaning.should_execute_combination(dict(kwargs))
            if not wanted:
                self.skipTest(reason)
        if any(meaning._run_elsewhere(self, kwargs) for meaning in meanings):
            return
        parameters = inspect.signature(inspect.unwrap(test, stop=_hides_parameters), follow_wrapped=False).parameters
        requested = [name for name, each in parameters.items() if each.kind != each.VAR_KEYWORD]
        arguments = dict(kwargs)
        for modifier in (modifier for meaning in meanings for modifier in meaning.parameter_modifiers()):
            arguments |= modifier.modified_arguments(dict(kwargs), requested)
        with contextlib.ExitStack() as stack:
            for meaning in meanings:
                for manager in meaning.context_managers(dict(kwargs)):
                    stack.enter_context(manager)
            dropped = ParameterModifier.DO_NOT_PASS_TO_THE_TEST
            test(self, **{name: value for name, value in arguments.items() if value is not dropped})

    run.__name__ = test.__name__
    return run


def generate_with(
    combinations: list[Combination], test_combinations: Sequence[TestCombination] = ()
) -> Callable[[_Target], _Target]:
    """A decorator for a test, or a class of them, in which only `test_combinations` interpret arguments."""
    named = [{**combination, "testcase_name": _test_name(combination)} for combination in combinations]

    def decorate(target: Any) -> Any:
        if not isinstance(target, type):
            return parameterized.named_parameters(*named)(_under_combinations(target, test_combinations))
        members = dict(vars(target))
        for name, member in members.items():
            if name.startswith("test") and isinstance(member, types.FunctionType):
                # absl's metaclass expands a parameterized method, so give it a class to do that in.
                expanded = parameterized.TestGeneratorMetaclass("Expanded", (), {name: decorate(member)})
                delattr(target, name)
                for new_name, test in vars(expanded).items():
                    if new_name.startswith("test"):
                        setattr(target, new_name, test)
        return target

    return decorate


BASIC = (EagerGraphCombination(), TFVersionCombination())
generate = functools.partial(generate_with, test_combinations=BASIC)  # Keras 2 reads its `keywords`
generate.__doc__ = "A decorator that runs a test once for each combination, which may have `mode` and `tf_api_version`."
