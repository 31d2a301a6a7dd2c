"""`tf.test.TestCase`."""

from __future__ import annotations

import contextlib
import os
import random
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import IO, TYPE_CHECKING, Any, NoReturn

import numpy as np

from tfcompat._src.composites.indexed_slices import IndexedSlices, IndexedSlicesValue
from tfcompat._src.composites.sparse_tensor import SparseTensorValue
from tfcompat._src.graph import context, scopes
from tfcompat._src.ops.ragged.value import RaggedTensorValue
from tfcompat._src.ops.random import random_seed
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.testing import environment, proto_assertions
from tfcompat._src.testing.array_assertions import ArrayAssertions
from tfcompat._src.types import device_spec, errors, nest

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Feeds

DEFAULT_SEED = 87654321


def eager_value(tensor: Any) -> Any:
    """What `Session.run` would give for an eager tensor, a variable or a composite of them."""
    if tensor is None:
        return None
    if callable(tensor):
        return nest.map_structure(eager_value, tensor())
    if hasattr(tensor, "dense_shape") and hasattr(tensor, "indices"):
        return _sparse_value(tensor)
    if hasattr(tensor, "row_splits"):
        return RaggedTensorValue(eager_value(tensor.values), eager_value(tensor.row_splits))
    if hasattr(tensor, "numpy"):
        return tensor.numpy()
    if nest.is_nested_or_composite(tensor):
        return nest.map_structure(eager_value, tensor, expand_composites=True)
    raise ValueError(f"Unsupported type {type(tensor).__name__!r}.")


def _sparse_value(tensor: object) -> IndexedSlicesValue | SparseTensorValue:
    kind = IndexedSlicesValue if isinstance(tensor, IndexedSlices) else SparseTensorValue
    return kind(**{field: eager_value(getattr(tensor, field)) for field in kind._fields})


class _EagerSession:
    """What `cached_session()` gives while eager, so that a test can say `sess.run(x)` in both modes."""

    def __init__(self, test: TestCase) -> None:
        self._test = test

    def run(self, fetches: object, feed_dict: Feeds | None = None) -> Any:
        if any(key is not value for key, value in (feed_dict or {}).items()):
            raise RuntimeError("feed_dict is not supported when eager execution is enabled.")
        return self._test.evaluate(fetches)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"There is no Session, and so no `{name}`, when eager execution is enabled.")


class _CheckedThread(threading.Thread):
    """A thread whose exception fails the test that joins it."""

    error: Exception | None = None
    joined = False

    def run(self) -> None:
        try:
            super().run()
        except Exception as error:
            self.error = error

    def join(self, timeout: float | None = None) -> None:
        self.joined = True
        super().join(timeout)
        if self.error is not None:
            raise AssertionError(f"Error in checkedThread: {self.error}") from self.error


class _Capture:
    def __init__(self, path: str) -> None:
        self.capture_location = path

    def contents(self) -> str:
        with open(self.capture_location, encoding="utf-8", errors="replace") as file:
            return file.read()


class _NotATest:
    """A method named `test_*` that test loaders, which look at the class, do not take for a test."""

    def __init__(self, method: Callable[..., object]) -> None:
        self._method = method

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return None if instance is None else self._method.__get__(instance, owner)


class TestCase(ArrayAssertions):
    """absl's TestCase with sessions, tensor assertions, and a fresh default graph and seed for each test."""

    _set_default_seed = True

    def __init__(self, methodName: str = "runTest") -> None:
        super().__init__(methodName)
        self._threads: list[_CheckedThread] = []
        self._tempdir: str | None = None
        self._cached_session: Session | None = None

    def setUp(self) -> None:
        super().setUp()
        self._ClearCachedSession()
        random.seed(DEFAULT_SEED)
        np.random.seed(DEFAULT_SEED)
        context.state.graphs = ()
        context.reset_default_graph()
        if self._set_default_seed:
            random_seed.set_seed(DEFAULT_SEED)

    def tearDown(self) -> None:
        threads, self._threads = self._threads, []
        self._ClearCachedSession()
        super().tearDown()
        if not all(thread.joined for thread in threads):
            self.fail("A checked thread was not joined.")

    def _ClearCachedSession(self) -> None:
        if self._cached_session is not None:
            self._cached_session.close()
            self._cached_session = None

    def get_temp_dir(self) -> str:
        """A folder of this test's own."""
        self._tempdir = self._tempdir or tempfile.mkdtemp(dir=environment.get_temp_dir())
        return self._tempdir

    def evaluate(self, tensors: object) -> Any:
        """The NumPy values of a structure of tensors, in either mode."""
        if context.executing_eagerly():
            return nest.map_structure(eager_value, tensors)
        if (session := context.get_default_session()) is not None:
            return session.run(tensors)
        with self.test_session() as session:
            return session.run(tensors)

    @contextlib.contextmanager
    def _as_default(self, session: Session, use_gpu: bool, force_gpu: bool) -> Iterator[Session]:
        device = environment.force_gpu() if force_gpu else contextlib.nullcontext() if use_gpu else None
        with session.graph.as_default(), session.as_default(), device or scopes.device("/device:CPU:0"):
            yield session

    @contextlib.contextmanager
    def session(
        self, graph: Graph | None = None, config: Message | None = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> Iterator[Session | _EagerSession]:
        """A new default session, closed at the end of the block."""
        if context.executing_eagerly():
            yield _EagerSession(self)
            return
        with Session(graph=graph, config=config) as session, self._as_default(session, use_gpu, force_gpu):
            yield session

    @contextlib.contextmanager
    def cached_session(
        self, graph: Graph | None = None, config: Message | None = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> Iterator[Session | _EagerSession]:
        """The default session that lasts for the whole test."""
        if context.executing_eagerly():
            yield _EagerSession(self)
            return
        if self._cached_session is None:
            self._cached_session = Session(graph=graph, config=config)
        elif graph is not None and graph is not self._cached_session.graph:
            raise ValueError("The cached session was made for another graph. Use self.session() for a new one.")
        with self._as_default(self._cached_session, use_gpu, force_gpu) as session:
            yield session

    @_NotATest
    def test_session(
        self, graph: Graph | None = None, config: Message | None = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> AbstractContextManager[Session | _EagerSession]:
        return (self.cached_session if graph is None else self.session)(graph, config, use_gpu, force_gpu)

    def checkedThread(
        self,
        target: Callable[..., object],
        args: Sequence[object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> threading.Thread:
        """A thread, not yet started, whose exception fails the test at `join`. The test must join it."""
        self._threads.append(_CheckedThread(target=target, args=args or (), kwargs=kwargs, daemon=True))
        return self._threads[-1]

    @contextlib.contextmanager
    def captureWritesToStream(self, stream: IO[str]) -> Iterator[_Capture]:
        """Captures all that reaches the file descriptor of `stream`; read it with `.contents()`."""
        stream.flush()
        descriptor = stream.fileno()
        capture, path = tempfile.mkstemp(dir=self.get_temp_dir())
        original = os.dup(descriptor)
        os.dup2(capture, descriptor)
        try:
            yield _Capture(path)
        finally:
            stream.flush()
            os.dup2(original, descriptor)
            os.close(original)
            os.close(capture)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(  # type: ignore[override]
        self, exception_type: type[BaseException], expected_err_re_or_predicate: str | Callable[[Any], object]
    ) -> Iterator[None]:
        """The block raises `exception_type`, with a text that matches a pattern or an error that passes a test."""
        with self.assertRaises(exception_type) as raised:
            yield
        error, expected = raised.exception, expected_err_re_or_predicate
        op_name = getattr(getattr(error, "op", None), "name", "")
        if not (expected(error) if callable(expected) else re.search(expected, f"{error}\nCaused by: {op_name}")):
            raise AssertionError(f"{type(error).__name__} {str(error)!r} does not match {expected!r}") from error

    def assertRaisesOpError(
        self, expected_err_re_or_predicate: str | Callable[[Any], object]
    ) -> AbstractContextManager[None]:
        """`assertRaisesWithPredicateMatch` for any `tf.errors.OpError`."""
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)

    def assertRaisesIncompatibleShapesError(
        self, exception_type: type[BaseException] = errors.InvalidArgumentError
    ) -> AbstractContextManager[None]:
        pattern = "Incompatible shapes|Dimensions must be equal|required broadcastable shapes"
        return self.assertRaisesWithPredicateMatch(exception_type, pattern)

    def assertDeviceEqual(self, device1: str, device2: str, msg: object = None) -> None:
        """Two device names are the same once both are spelled out."""
        self.assertEqual(device_spec.canonical_name(device1), device_spec.canonical_name(device2), msg)

    def assertProtoEquals(
        self,
        expected_message_maybe_ascii: Message | str | bytes,
        validate_message: Message,
        msg: object = None,
        relative_tolerance: float | None = None,
    ) -> None:
        """A message equals another, or the one that a text gives."""
        from google.protobuf import text_format

        expected = expected_message_maybe_ascii
        if isinstance(expected, str | bytes):
            pool = validate_message.DESCRIPTOR.file.pool
            expected = text_format.Merge(expected, type(validate_message)(), descriptor_pool=pool)
        self.assertIs(type(expected), type(validate_message), msg)
        plain = proto_assertions.as_plain(expected), proto_assertions.as_plain(validate_message)
        if difference := proto_assertions.first_difference(*plain, relative_tolerance or 0.0):
            self._fail_with(f"The messages differ {difference}", msg)

    def assertProtoEqualsVersion(
        self,
        expected: str,
        actual: Message,
        producer: int | None = None,
        min_consumer: int | None = None,
        msg: object = None,
    ) -> None:
        current = context.get_default_graph().graph_def_versions
        producer = current.producer if producer is None else producer
        min_consumer = current.min_consumer if min_consumer is None else min_consumer
        self.assertProtoEquals(
            f"versions {{ producer: {producer} min_consumer: {min_consumer} }}\n{expected}", actual, msg
        )

    # Python 3.12 dropped these.
    assertRaisesRegexp = ArrayAssertions.assertRaisesRegex
    assertRegexpMatches = ArrayAssertions.assertRegex
    assertNotRegexpMatches = ArrayAssertions.assertNotRegex
    assertEquals = ArrayAssertions.assertEqual
    assertNotEquals = ArrayAssertions.assertNotEqual
    assertItemsEqual = ArrayAssertions.assertCountEqual
