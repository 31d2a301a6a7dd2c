"""`Session`: runs parts of a graph, and owns the values of its variables."""

from __future__ import annotations

import contextlib
import functools
import itertools
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.graph import context
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Element, Links
from tfcompat._src.graph.tensor import DEFAULT_DEVICE, Feeds, Tensor
from tfcompat._src.process import garbage_collector
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.lowering import lower
from tfcompat._src.runtime.devices import devices
from tfcompat._src.runtime.execute.plan import Plan, plan_of_step
from tfcompat._src.runtime.session import fetches as fetching
from tfcompat._src.runtime.session import server
from tfcompat._src.runtime.session.partial_runs import PartialRun
from tfcompat._src.types import checks, errors
from tfcompat._src.types.cell import ResourceStore

if TYPE_CHECKING:
    from google.protobuf.message import Message

_PLANS_KEPT = 1024
_handle_numbers = itertools.count()


@contextlib.contextmanager
def _timed(run_metadata: Message) -> Iterator[None]:
    """XLA fuses a step's ops, so its trace has one entry: the whole step."""
    start = time.time_ns() // 1000
    yield
    length = time.time_ns() // 1000 - start
    run_metadata.Clear()
    device = run_metadata.step_stats.dev_stats.add(device=DEFAULT_DEVICE)
    device.node_stats.add(node_name="step", all_start_micros=start, op_end_rel_micros=length, all_end_rel_micros=length)


class SessionInterface:
    """The base of sessions, for programs that test for one."""


class BaseSession(SessionInterface):
    """What `Session` and `InteractiveSession` share."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Message | None = None) -> None:
        if not isinstance(target, (str, bytes)):
            raise TypeError(f'Argument `target` must be a string, but got "{type(target).__name__}".')
        if graph is not None and not isinstance(graph, Graph):
            raise TypeError(f'Argument `graph` must be a tf.Graph, but got "{type(graph).__name__}"')
        if config is not None and type(config).__name__ != "ConfigProto":
            raise TypeError(f'Argument `config` must be a tf.ConfigProto, but got "{type(config).__name__}"')
        self._graph = context.get_default_graph() if graph is None else graph
        self._config, self._closed = config, False
        self._timeout_ms = config.operation_timeout_in_ms if config is not None else 0
        self._target = target
        self._store = server.store_of(target) if target else ResourceStore()
        if config is not None and not target:
            self._store.accelerators = devices.configure_for_session(config)
        self._plans: dict[tuple[int, ...], Plan] = {}
        self._partial_runs: dict[str, PartialRun] = {}
        self._release = weakref.finalize(self, (ResourceStore() if target else self._store).close)
        self._release.atexit = False  # queue runners would only wake to report that they were cancelled

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def graph_def(self) -> Message:
        infer_shapes = self._config is not None and self._config.graph_options.infer_shapes
        return self._graph.as_graph_def(add_shapes=infer_shapes)

    @property
    def sess_str(self) -> str:
        return self._target

    def list_devices(self) -> list[devices.DeviceAttributes]:
        """The CPUs and accelerators that this session can use."""
        return devices.session_devices(self._config)

    def close(self) -> None:
        """Frees its variables, queues and compiled programs. Those of a server stay with the server."""
        self._closed = True
        self._release()
        self._plans.clear()
        checks.raise_unread.call()

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Self]:
        """A block in which `Tensor.eval` and `Operation.run` use this session. It stays open afterwards."""
        state = context.state
        state.sessions = (*state.sessions, self)
        try:
            yield self
        finally:
            sessions = list(state.sessions)
            if self in sessions:
                del sessions[len(sessions) - 1 - sessions[::-1].index(self)]
            state.sessions = tuple(sessions)

    def run(
        self,
        fetches: object,
        feed_dict: Feeds | None = None,
        options: Message | None = None,
        run_metadata: Message | None = None,
    ) -> Any:
        """Computes `fetches`, a tensor, op, name or nest of them, and returns NumPy values in the same structure.

        An op gives None. `feed_dict` maps tensors or their names to values, which are copied. Of `options`, the
        timeout is used, and a trace level puts one timing for the whole step in `run_metadata`.
        """
        self._check_open()
        elements: list[Element] = []
        rebuild = fetching.flatten_fetches(self._graph, fetches, elements)
        fed, arrays = fetching.flatten_feeds(self._graph, feed_dict) if feed_dict else ((), ())
        timeout_ms = (options is not None and options.timeout_in_ms) or self._timeout_ms
        if run_metadata is not None and options is not None and options.trace_level:
            with _timed(run_metadata):
                results = self._execute(elements, fed, arrays, timeout_ms)
        else:
            results = self._execute(elements, fed, arrays, timeout_ms)
        return rebuild(iter([None if value is None else fetching.fetched(value) for value in results]))

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")
        if not self._graph.nodes:
            raise RuntimeError("The Session graph is empty. Add operations to the graph before calling run().")

    def _execute(
        self,
        elements: Sequence[Element],
        fed: Sequence[Tensor],
        arrays: Sequence[Value],
        timeout_ms: int,
        links: Links | None = None,
    ) -> list[Value]:
        # Adding nodes leaves a plan good; changing one does not. The graph keeps the elements alive, and so their ids.
        key: tuple[int, ...] = (self._graph.edits, self._store.resets, len(fed), *map(id, fed), *map(id, elements))
        if links:
            key += (-1, *links, *map(id, links.values()))
        plan = self._plans.get(key) or self._make_plan(key, elements, fed, links)
        state = context.state
        before = state.store, state.deadline
        state.store, state.deadline = self._store, time.monotonic() + timeout_ms / 1000 if timeout_ms > 0 else None
        try:
            return plan.run(arrays)
        except errors.OpError as error:
            raise error.with_traceback(None) from error.__cause__  # the executor's frames say nothing to the user
        finally:
            state.store, state.deadline = before

    def _make_plan(
        self, key: tuple[int, ...], elements: Sequence[Element], fed: Sequence[Tensor], links: Links | None
    ) -> Plan:
        for tensor in fed:
            if not self._graph.is_feedable(tensor):
                raise ValueError(f"Tensor {tensor.name} may not be fed.")
        for element in elements:
            if not self._graph.is_fetchable(element):
                message = f"Operation {element.name} has been marked as not fetchable."
                raise errors.InaccessibleTensorError(message)
        tensors = [None if isinstance(element, Operation) else element for element in elements]
        targets = [element for element in elements if isinstance(element, Operation)]
        if len(self._plans) >= _PLANS_KEPT:
            self._plans.pop(next(iter(self._plans)), None)
        with garbage_collector.paused(), context.setting(store=self._store):
            return self._plans.setdefault(key, plan_of_step(lower(fed, tensors, targets, self._store, links=links)))

    def make_callable(
        self, fetches: object, feed_list: Sequence[object] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        """A function that runs `fetches` with its arguments fed to the tensors of `feed_list`."""
        if feed_list is not None and not isinstance(feed_list, (list, tuple)):
            raise TypeError(f"Argument `feed_list` must be a list or tuple. Received: feed_list={feed_list}")
        fetching.flatten_fetches(self._graph, fetches, [])

        def run(*values: object, **options: Message) -> Any:
            if options and not accept_options:
                raise TypeError(f"This callable takes no options, but got {sorted(options)}.")
            return self.run(fetches, dict(zip(feed_list or (), values)), **options)

        return run

    def _make_callable_from_options(self, callable_options: Message) -> Callable[..., list[fetching.Fetched]]:
        """A function from the values of a CallableOptions' feeds to those of its fetches. Keras 2 runs its steps so.

        Unlike `run`, it holds no value to its placeholder's static shape, and it can connect one tensor to another.
        """
        self._check_open()
        graph, options = self._graph, callable_options
        fed = [fetching.named_tensor(graph, name) for name in options.feed]
        fetched = [fetching.named_tensor(graph, name) for name in options.fetch]
        elements: list[Element] = [
            *fetched,
            *(graph.get_operation_by_name(name.partition(":")[0]) for name in options.target),
        ]
        links = fetching.links_of(graph, options.tensor_connection, fed)
        timeout_ms = options.run_options.timeout_in_ms or self._timeout_ms
        traced = bool(options.run_options.trace_level)

        def run(*values: object, run_metadata: Message | None = None) -> list[fetching.Fetched]:
            self._check_open()
            if len(values) != len(fed):
                raise errors.InvalidArgumentError(
                    None, None, f"Expected {len(fed)} feed tensors, but got {len(values)}"
                )
            arrays = [fetching.feed_array(tensor, value, check_shape=False) for tensor, value in zip(fed, values)]
            with _timed(run_metadata) if traced and run_metadata is not None else contextlib.nullcontext():
                results = self._execute(elements, fed, arrays, timeout_ms, links)
            return [fetching.fetched(value) for value in results[: len(fetched)]]

        return run

    def partial_run_setup(self, fetches: object, feeds: object = None) -> str:
        """Declares all the fetches and feeds of a step that `partial_run` will take in pieces, and returns its
        handle.
        """
        self._check_open()
        elements: list[Element] = []
        fetching.flatten_fetches(self._graph, fetches, elements)
        keys = [] if feeds is None else feeds if isinstance(feeds, (list, tuple)) else [feeds]
        handle = f"partial_run_{next(_handle_numbers)}"
        self._partial_runs[handle] = PartialRun(
            elements, [t for k in keys for t in fetching.feed_tensors(self._graph, k)]
        )
        return handle

    def partial_run(self, handle: str, fetches: object, feed_dict: Feeds | None = None) -> Any:
        """Computes some of a set-up's fetches. No op runs twice under one handle."""
        self._check_open()
        if handle not in self._partial_runs:
            raise errors.InvalidArgumentError(None, None, "Must run 'setup' before performing partial runs!")
        elements: list[Element] = []
        rebuild = fetching.flatten_fetches(self._graph, fetches, elements)
        fed, arrays = fetching.flatten_feeds(self._graph, feed_dict or {})
        run = self._partial_runs[handle]
        results = run.advance(elements, fed, arrays, functools.partial(self._execute, timeout_ms=self._timeout_ms))
        if run.finished:
            del self._partial_runs[handle]
        return rebuild(iter([None if value is None else fetching.fetched(value) for value in results]))


class Session(BaseSession):
    """Runs parts of a graph, by default the current one, and holds the values of its variables.

    As a `with` block it is the default session, and is closed at the end. Several threads may call `run` at once. A
    `target` must be that of a `tf.train.Server` in this process. Of `config`, the timeout, the device counts,
    `gpu_options` and `infer_shapes` are used.

    >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    ...     x = tf.compat.v1.placeholder(tf.float32)
    ...     print(session.run(x * 2, {x: [1, 2]}))
    [2. 4.]
    """

    def __init__(self, target: str = "", graph: Graph | None = None, config: Message | None = None) -> None:
        super().__init__(target, graph, config)
        self._entered: contextlib.ExitStack | None = None

    def __enter__(self) -> Session:
        if self._entered is not None:
            raise RuntimeError("Session context managers are not re-entrant. Use `Session.as_default()` to nest.")
        self._entered = contextlib.ExitStack()
        self._entered.enter_context(self._graph.as_default())
        self._entered.enter_context(self.as_default())
        return self

    def __exit__(self, *_: object) -> None:
        if self._entered is not None:
            self._entered.close()
            self._entered = None
        self.close()

    @staticmethod
    def reset(target: str, containers: Sequence[str] | None = None, config: Message | None = None) -> None:
        """Drops the resources in a server's containers: by default, in the default one."""
        if target:
            server.store_of(target).clear(containers or [""])


class InteractiveSession(BaseSession):
    """A session that is the default one until it is closed."""

    _open_count = 0

    def __init__(self, target: str = "", graph: Graph | None = None, config: Message | None = None) -> None:
        super().__init__(target, graph, config)
        if InteractiveSession._open_count:
            warnings.warn("An interactive session is already active. Close it to free its memory.", stacklevel=2)
        InteractiveSession._open_count += 1
        self._defaults = contextlib.ExitStack()
        self._defaults.enter_context(self.as_default())
        if graph is not None:
            self._defaults.enter_context(graph.as_default())

    def close(self) -> None:
        if not self._closed:
            InteractiveSession._open_count -= 1
            self._defaults.close()
        super().close()
