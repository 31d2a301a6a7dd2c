"""`name_scope`, `device`, `control_dependencies`, `init_scope` and their kin, in either mode."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tfcompat._src.graph import context
from tfcompat._src.graph.context import executing_eagerly, get_default_graph, state
from tfcompat._src.graph.graph import DeviceLike, Graph
from tfcompat._src.graph.tensor import EagerTensor, device_of_value
from tfcompat._src.types.device_spec import DeviceSpecV2

Scope = contextlib.AbstractContextManager[object]
NameScope = contextlib.AbstractContextManager[str | None]
_NO_SCOPE = contextlib.nullcontext()


def graph_of(values: Iterable[object]) -> Graph:
    """The graph that an op on `values` belongs to: theirs, unless a function is being built."""
    default = get_default_graph()
    if not default.building_function:
        for value in values:
            for item in value if type(value) is list or type(value) is tuple else (value,):
                if not isinstance(item, (EagerTensor, int, float, np.ndarray)):
                    if (graph := getattr(item, "graph", None)) is not None:
                        return graph
    return default


def op_scope(name: str | None, default_name: str | None = None, values: Iterable[object] | None = None) -> NameScope:
    """The name scope of a function made of several ops. Eagerly it costs nothing, and gives None."""
    return _NO_SCOPE if executing_eagerly() else name_scope_v1(name, default_name, values)


class name_scope_v1:
    """Prefixes the names of new ops, in the graph that `values` come from."""

    def __init__(
        self, name: str | None, default_name: str | None = None, values: Iterable[object] | None = None
    ) -> None:
        if not (default_name is None or isinstance(default_name, str)):
            raise TypeError(f"`default_name` type ({type(default_name)}) is not a string type.")
        if name is None and default_name is None and values is not None:
            raise ValueError("At least one of name (None) and default_name (None) must be provided.")
        self._name = default_name if name is None else name
        self._values = values
        self._open: list[list[Scope]] = []

    @property
    def name(self) -> str | None:
        return self._name

    def __enter__(self) -> str:
        name = self._name
        opened: list[Scope] = []
        if executing_eagerly():
            full = "" if not name else name if name.endswith("/") else f"{state.name_scope}{name}/"
            opened.append(context.setting(name_scope=full))
            opened[0].__enter__()
        else:
            graph = graph_of(self._values) if self._values is not None else get_default_graph()
            scope = graph.name_scope(name)
            full = scope.__enter__()
            opened.append(scope)
            if graph is not get_default_graph():
                opened.append(graph.as_default())
                opened[1].__enter__()
        self._open.append(opened)
        return full

    def __exit__(self, *_: object) -> None:
        for scope in reversed(self._open.pop()):
            scope.__exit__(None, None, None)


class name_scope(name_scope_v1):
    """A block that puts `name/` before the names of the ops and variables made in it, and gives the whole prefix.

    In a graph a name that was used before gets a suffix, `name_1`. One that ends in a slash is taken as it is.

    >>> with tf.name_scope("outer"), tf.name_scope("inner") as scope:
    ...     scope
    'outer/inner/'
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError("name for name_scope must be a string.")
        super().__init__(name)


def internal_name_scope(
    name: str | None,
    default_name: str | None = None,
    values: Iterable[object] | None = None,
    skip_on_eager: bool = True,
) -> NameScope:
    if skip_on_eager and executing_eagerly():
        return _NO_SCOPE
    return name_scope_v1(name, default_name, values)


def legacy_op_scope(values: Iterable[object], name: str | None, default_name: str | None = None) -> NameScope:
    """The oldest spelling of `name_scope`, with `values` first."""
    return name_scope_v1(name, default_name, values)


def get_current_name_scope() -> str:
    """The open name scopes, as `outer/inner` without a last slash; empty outside them all."""
    return state.name_scope.rstrip("/") if executing_eagerly() else get_default_graph().get_name_scope()


def strip_name_scope(name: str, export_scope: str | None) -> str:
    """`name` without the leading scope, if it has that. A `^` or `loc:@` in front stays there."""
    if not export_scope:
        return name
    marker, bare = _split_marker(name)
    prefix = export_scope.rstrip("/") + "/"
    return marker + (bare[len(prefix) :].lstrip("/") if bare.startswith(prefix) else bare)


def prepend_name_scope(name: str, import_scope: str | None) -> str:
    """`name` under the scope. A `^` or `loc:@` in front stays there."""
    if not import_scope:
        return name
    marker, bare = _split_marker(name)
    return f"{marker}{import_scope.rstrip('/')}/{bare}"


def _split_marker(name: str) -> tuple[str, str]:
    marker = next((mark for mark in ("^", "loc:@") if name.startswith(mark)), "")
    return marker, name[len(marker) :]


def device_v1(device_name_or_function: DeviceLike) -> Scope:
    """Like `tf.device`. In a graph it also takes a function from a new op to its device.

    None clears what the enclosing blocks have set.
    """
    if not executing_eagerly():
        return get_default_graph().device(device_name_or_function)
    if callable(device_name_or_function):
        raise RuntimeError("tf.device does not support functions when eager execution is enabled.")
    if device_name_or_function is None:
        return context.setting(device="")
    text = device_name_or_function
    text = text.to_string() if hasattr(text, "to_string") else text
    if not isinstance(text, str):
        raise ValueError(f"Expecting a string device name. Got {type(text)}({text})")
    outer = DeviceSpecV2.from_string(state.device or device_of_value.call(None))
    return context.setting(device=outer.make_merged_spec(DeviceSpecV2.from_string(text)).to_string())


def device(device_name: DeviceLike) -> Scope:
    """A block whose ops ask for a device, such as "/GPU:0". The parts that it leaves out come from outer blocks.

    Asking for a GPU on a machine that has none is no error: the work runs on the CPU.
    """
    if callable(device_name):
        raise RuntimeError("tf.device does not support functions.")
    return device_v1(device_name)


def colocate_with(op: object, ignore_existing: bool = False) -> Scope:
    """A block whose ops get the device of `op`, which may also be a tensor or a variable.

    With `ignore_existing`, outer `colocate_with` blocks do not count.
    """
    if executing_eagerly():
        return _NO_SCOPE if op is None else device(getattr(op, "device", None))
    return get_default_graph().colocate_with(op, ignore_existing)


def container(container_name: str) -> Scope:
    """A block whose variables, queues and tables go into the named container, which `Session.reset` can clear."""
    return get_default_graph().container(container_name)


def control_dependencies(control_inputs: Iterable[object] | None) -> Scope:
    """A block whose new ops run only after the given ops, or the ops of the given tensors. None clears outer blocks.

    It does not affect ops made before the block: to make an existing tensor wait, take its `tf.identity` inside.
    Eager ops run in order anyway, so there it only calls the items that are functions.
    """
    if not executing_eagerly():
        return get_default_graph().control_dependencies(control_inputs)
    for item in control_inputs or ():
        if callable(item):
            item()
    return _NO_SCOPE


@contextlib.contextmanager
def init_scope() -> Iterator[None]:
    """Leaves every function, branch and loop that is being built, keeping the name scope; tapes pause."""
    if executing_eagerly():
        with context.stop_recording():
            yield
        return
    graph: Any = get_default_graph()
    name, devices = graph.scopes.name, graph.scopes.devices
    while graph.building_function and not graph.made_eagerly:
        graph = graph.outer_graph
    with contextlib.ExitStack() as stack:
        if graph.building_function:
            graphs = state.graphs[: state.graphs.index(graph)] if graph in state.graphs else ()
            left = (*state.left_graphs, *state.graphs[len(graphs) :])
            stack.enter_context(
                context.setting(eager=True, graphs=graphs, left_graphs=left, name_scope=name and f"{name}/")
            )
            for entry in devices:
                if not callable(entry):
                    stack.enter_context(device(entry))
        else:
            stack.enter_context(graph.as_default())
            stack.enter_context(graph.scopes.setting(name=name, control_inputs=(), devices=devices))
        stack.enter_context(context.stop_recording())
        yield
