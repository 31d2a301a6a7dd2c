"""Decorators that choose the modes in which a test runs."""

from __future__ import annotations

import contextlib
import functools
import inspect
import unittest
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from absl.testing import parameterized

from tfcompat._src.graph import context, scopes
from tfcompat._src.graph.graph import Graph
from tfcompat._src.ops.random import random_seed
from tfcompat._src.runtime.devices.config import enable_tensor_float_32_execution, tensor_float_32_execution_enabled
from tfcompat._src.testing import environment, leaks
from tfcompat._src.types import switches
from tfcompat._src.util import versions

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.tensor import Tensor, TensorLike

Test = Callable[..., Any]


def _tests_of(cls: type, inherited: bool = False) -> dict[str, Test]:
    members = {name: getattr(cls, name, None) for name in (dir(cls) if inherited else vars(cls))}
    return {name: test for name, test in members.items() if name.startswith("test") and callable(test)}


def for_all_test_methods(decorator: Callable[..., Any], *args: object, **kwargs: object) -> Callable[[type], type]:
    """A class decorator that applies `decorator(*args, **kwargs)` to each test."""

    def decorate(cls: type) -> type:
        for name, test in _tests_of(cls, inherited=True).items():
            setattr(cls, name, decorator(*args, **kwargs)(test))
        return cls

    return decorate


def _within(scope: Callable[[], AbstractContextManager[object]], target: Test | None) -> Test:
    """Runs a test, or the set-up and each test of a class, inside `scope()`. With no target, the decorator for that."""
    if target is None:
        return functools.partial(_within, scope)
    if isinstance(target, type):
        for name in (*_tests_of(target), *vars(target).keys() & {"setUp"}):
            setattr(target, name, _within(scope, getattr(target, name)))
        return target

    @functools.wraps(target)
    def run(*args: object, **kwargs: object) -> object:
        with scope():
            return target(*args, **kwargs)

    return run


def _skipping(should_skip: Callable[[], object], reason: str, target: Test | None = None) -> Test:
    """Decides when the test runs, since switches can flip after it is defined."""

    def scope() -> AbstractContextManager[None]:
        if should_skip():
            raise unittest.SkipTest(reason)
        return contextlib.nullcontext()

    return _within(scope, target)


@contextlib.contextmanager
def _noting(note: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as error:
        error.args = (f"{error} [{note}]",)
        raise


def run_in_graph_and_eager_modes(
    func: Test | None = None, config: Message | None = None, use_gpu: bool = True, assert_no_eager_garbage: bool = False
) -> Test:
    """Runs a test in a graph with a default session and then, after a new set-up, eagerly."""
    if func is None:
        return lambda test: run_in_graph_and_eager_modes(test, config, use_gpu, assert_no_eager_garbage)
    if isinstance(func, type):
        raise ValueError("This decorates test methods only; for a class use `run_all_in_graph_and_eager_modes`.")
    eager_test = leaks.assert_no_new_tensors(leaks.assert_no_garbage_created(func)) if assert_no_eager_garbage else func

    @functools.wraps(func)
    def run(self: Any, *args: object, **kwargs: object) -> None:
        with contextlib.suppress(unittest.SkipTest), _noting("in graph mode"), context.graph_mode():
            with self.test_session(use_gpu=use_gpu, config=config):
                func(self, *args, **kwargs)
        self.tearDown()
        self._tempdir = None
        with _noting("in eager mode"), context.eager_mode():
            self.setUp()
            with contextlib.nullcontext() if use_gpu else scopes.device("/device:CPU:0"):
                eager_test(self, *args, **kwargs)

    return run


def run_all_in_graph_and_eager_modes(cls: type) -> type:
    for name, test in _tests_of(cls, inherited=True).items():
        if not name.startswith(("testSkipEager", "test_skip_eager")):
            setattr(cls, name, run_in_graph_and_eager_modes(test))
    return cls


def deprecated_graph_mode_only(func: Test | None = None) -> Test:
    return _within(context.graph_mode, func)


def run_v1_only(reason: str, func: Test | None = None) -> Test:
    if not isinstance(reason, str):
        raise ValueError(f"'reason' should be string, got {type(reason)}")
    return _skipping(lambda: switches.tf2, reason, func)


def run_v2_only(func: Test | None = None, reason: str | None = None) -> Test:
    return _skipping(lambda: not switches.tf2, reason or "Test is only compatible with v2", func)


def run_gpu_only(func: Test | None = None) -> Test:
    return _skipping(lambda: not environment.is_gpu_available(), "Test requires GPU", func)


def disable_with_predicate(pred: Callable[[], object], skip_message: str) -> Test:
    """A decorator that skips a test, or a class of them, if `pred()` is true when the test is about to run."""
    return _skipping(pred, skip_message)


def skip_if(condition: object) -> Test:
    return _skipping(condition if callable(condition) else lambda: condition, "The condition for skipping holds")


@contextlib.contextmanager
def skip_if_error(
    test_obj: unittest.TestCase, error_type: type[Exception], messages: str | Sequence[str] | None = None
) -> Iterator[None]:
    try:
        yield
    except error_type as error:
        wanted = [messages] if isinstance(messages, str) else messages
        if wanted and not any(message in str(error) for message in wanted):
            raise
        test_obj.skipTest(f"Skipping error: {type(error)}: {error}")


def enable_control_flow_v2(fn: Test | None) -> Test:
    return _within(functools.partial(switches.scoped, control_flow_v2=True), fn)


def disable_control_flow_v2(unused_msg: str) -> Callable[[Test], Test]:
    """Keeps `with_control_flow_v2` from making a second copy of a test."""

    def mark(test: Any) -> Test:
        test._disable_control_flow_v2 = True
        return test

    return mark


def with_control_flow_v2(cls: type) -> type:
    """Where control flow v2 is off, adds a copy of each test that turns it on."""
    if not switches.control_flow_v2:
        for name, test in _tests_of(cls).items():
            if not getattr(test, "_disable_control_flow_v2", False):
                setattr(cls, f"{name}WithControlFlowV2", enable_control_flow_v2(test))
    return cls


def with_forward_compatibility_horizons(*horizons: tuple[int, int, int] | None) -> Callable[[Test], Test]:
    def decorate(test: Test) -> Test:
        @functools.wraps(test)
        def run(*args: object, **kwargs: object) -> None:
            for horizon in horizons:
                with versions.forward_compatibility_horizon(*horizon) if horizon else contextlib.nullcontext():
                    test(*args, **kwargs)

        return run

    return decorate


def _run_traced(test: Callable[[], object], autograph: bool) -> None:
    from tfcompat._src.functions.function import function

    def traced() -> None:
        test()

    with context.eager_mode():
        function(traced, autograph=autograph)()


def also_run_as_tf_function(f: Test) -> Test:
    @functools.wraps(f)
    def run(*args: object, **kwargs: object) -> None:
        with context.eager_mode():
            f(*args, **kwargs)
        _run_traced(lambda: f(*args, **kwargs), autograph=False)

    return run


def build_as_function_and_v1_graph(func: Test) -> Any:
    """Makes two tests of one: it builds a plain graph in the first, and a function's graph in the second."""

    @parameterized.named_parameters(("_v1_graph", False), ("_function", True))
    @functools.wraps(func)
    def build(self: Any, as_function: bool) -> None:
        from tfcompat._src.functions.function import function

        if as_function:
            with context.eager_mode():
                function(lambda: func(self), autograph=False).get_concrete_function()
        else:
            with Graph().as_default():
                func(self)

    return build


@contextlib.contextmanager
def run_functions_eagerly(run_eagerly: bool) -> Iterator[None]:
    from tfcompat._src.functions import function

    before = function.functions_run_eagerly()
    function.run_functions_eagerly(run_eagerly)
    try:
        yield
    finally:
        function.run_functions_eagerly(before)


@contextlib.contextmanager
def _without_tensor_float_32() -> Iterator[None]:
    before = tensor_float_32_execution_enabled()
    enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        enable_tensor_float_32_execution(before)


def _full_precision() -> AbstractContextManager[None]:
    # Only accelerators have TensorFloat-32.
    return _without_tensor_float_32() if environment.is_gpu_available() else contextlib.nullcontext()


def run_without_tensor_float_32(description: str) -> Test:
    return _within(_full_precision, None)


def run_all_without_tensor_float_32(description: str) -> Test:
    return for_all_test_methods(run_without_tensor_float_32, description)


def matmul_without_tf32(a: TensorLike, b: TensorLike, *args: Any, **kwargs: Any) -> Tensor:
    from tfcompat._src.ops.math.matmul import matmul

    with _full_precision():
        return matmul(a, b, *args, **kwargs)


@contextlib.contextmanager
def deterministic_ops() -> Iterator[None]:
    random_seed.enable_op_determinism()
    try:
        yield
    finally:
        random_seed.disable_op_determinism()


def for_other_runtime(*args: object, **kwargs: object) -> Test:
    """For decorators that tune or skip a test under a TensorFlow runtime option that does not exist here."""
    return args[0] if args and (inspect.isfunction(args[0]) or isinstance(args[0], type)) else lambda test: test
