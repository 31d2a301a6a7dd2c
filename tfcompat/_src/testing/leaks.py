"""Decorators that fail a test that leaks tensors or objects, or that makes reference cycles."""

import collections
import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any

from tfcompat._src.graph import context
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.tensor import TensorOperators

Test = Callable[..., Any]

# Importing a module or compiling a kernel makes objects and cycles, but only once. A fault shows in every run.
_RUNS_TO_SETTLE = 3


_hiding = False


@contextlib.contextmanager
def _new_objects_only() -> Iterator[None]:
    """Hides the objects that exist now from the collector, which would spend far longer on them than on the test."""
    global _hiding
    if _hiding:
        yield
        return
    gc.freeze()
    _hiding = True
    try:
        yield
    finally:
        _hiding = False
        gc.unfreeze()


def _live_tensors() -> list[TensorOperators]:
    gc.collect()
    return [each for each in gc.get_objects() if issubclass(type(each), TensorOperators)]


def assert_no_new_tensors(f: Test) -> Test:
    """Fails if a tensor or variable that the test made is still alive after it."""

    @functools.wraps(f)
    @_new_objects_only()
    def run(*args: object, **kwargs: object) -> None:
        before = {id(tensor): tensor for tensor in _live_tensors()}
        eager, seed = context.executing_eagerly(), context.get_default_graph().seed
        # In a graph of its own, so that collections do not keep what it made.
        with Graph().as_default(), context.setting(eager=eager):
            context.get_default_graph().seed = seed
            f(*args, **kwargs)
        if leaked := [tensor for tensor in _live_tensors() if id(tensor) not in before]:
            raise AssertionError(f"{len(leaked)} Tensors not deallocated after test: {leaked[:10]}")

    return run


def _garbage_of(action: Callable[[], object]) -> collections.Counter[str]:
    """The types of the objects that `action` leaves for the cycle collector."""
    was_enabled, flags, earlier = gc.isenabled(), gc.get_debug(), len(gc.garbage)
    gc.collect()
    gc.disable()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        action()
        gc.collect()
        return collections.Counter(type(each).__name__ for each in gc.garbage[earlier:])
    finally:
        del gc.garbage[earlier:]
        gc.set_debug(flags)
        if was_enabled:
            gc.enable()


def assert_no_garbage_created(f: Test) -> Test:
    """Fails if the test makes a reference cycle. It may run the test more than once."""

    @functools.wraps(f)
    @_new_objects_only()
    def run(*args: object, **kwargs: object) -> None:
        for _ in range(_RUNS_TO_SETTLE):
            if not (garbage := _garbage_of(lambda: f(*args, **kwargs))):
                return
        raise AssertionError(f"The test made reference cycles, holding: {dict(garbage.most_common(10))}")

    return run


def _object_counts() -> dict[str, int]:
    gc.collect()
    # A plain dictionary of strings and numbers, which the collector does not track and so does not count.
    return dict(collections.Counter(type(each).__name__ for each in gc.get_objects()))


def assert_no_new_pyobjects_executing_eagerly(warmup_iters: int = 2) -> Callable[[Test], Test]:
    """Fails if each further eager run of the test leaves more Python objects alive."""
    repeats = 3

    def decorate(f: Test) -> Test:
        @functools.wraps(f)
        @_new_objects_only()
        def run(*args: object, **kwargs: object) -> None:
            with context.eager_mode():
                for _ in range(warmup_iters):
                    f(*args, **kwargs)
                for _ in range(_RUNS_TO_SETTLE):
                    before = _object_counts()
                    for _ in range(repeats):
                        f(*args, **kwargs)
                    growth = {name: count - before.get(name, 0) for name, count in _object_counts().items()}
                    if not (growth := {name: count for name, count in growth.items() if count >= repeats}):
                        return
            raise AssertionError(f"These objects were newly created in {repeats} runs of the test: {growth}")

        return run

    return decorate
