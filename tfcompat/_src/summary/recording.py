"""What decides whether, where and at which step a TensorFlow 2 summary is written."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tfcompat._src.distribute.context import here, inherited
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import constant, convert
from tfcompat._src.graph.graph_collections import add_to_collection, get_collection
from tfcompat._src.graph.scopes import control_dependencies, get_current_name_scope, name_scope_v1, op_scope
from tfcompat._src.ops.control_flow.cond import smart_cond
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes

WRITE_OPS = "_SUMMARY_V2"
_NOT_IN_SCOPES = re.compile(r"[^-_/.A-Za-z0-9]")


class _State(threading.local):
    writer: Any = None
    step: Any = None
    is_recording: Any = None  # a bool, a tensor or a function; None until `record_if` says


state = _State()
inherited.append(state)


@contextlib.contextmanager
def setting(**values: Any) -> Iterator[None]:
    before = {name: getattr(state, name) for name in values}
    vars(state).update(values)
    try:
        yield
    finally:
        vars(state).update(before)


def on_first_replica() -> bool:
    """False in the replicas of a distribution strategy that leave summaries to the first."""
    replica = here.replica
    return replica is None or not replica._replica_id


def has_default_writer() -> bool:
    return state.writer is not None


def get_step() -> Any:
    return state.step


def set_step(step: Any) -> None:
    state.step = step


def record_if(condition: Any) -> contextlib.AbstractContextManager[None]:
    """Summaries in the block are written only if `condition` (a bool, a tensor or a function that gives one) holds."""
    return setting(is_recording=condition)


def _condition(by_default: bool) -> Any:
    if state.writer is None or not on_first_replica():
        return False
    condition = state.is_recording() if callable(state.is_recording) else state.is_recording
    return by_default if condition is None else condition


def should_record_summaries() -> Any:
    return convert(_condition(True), dtypes.bool)


def should_record_summaries_v1() -> Any:
    return convert(_condition(False), dtypes.bool)


@contextlib.contextmanager
def summary_scope(name: str | None, default_name: str = "summary", values: Any = None) -> Iterator[tuple[str, str]]:
    """Gives a summary's tag, which may hold any character and is never made unique, and its name scope."""
    name, outer = name or default_name, get_current_name_scope()
    with name_scope_v1(_NOT_IN_SCOPES.sub("", name) or None, default_name, values) as scope:
        yield f"{outer}/{name}" if outer else name, scope


def plugin_metadata(plugin: str, description: str | None = None, content: bytes = b"") -> bytes:
    """A serialized `SummaryMetadata` that sends a tensor to one of TensorBoard's dashboards."""
    if description or content:
        data = {"plugin_name": plugin, "content": content}
        return bytes(messages.SummaryMetadata(plugin_data=data, summary_description=description).SerializeToString())
    # Field 1 within field 1, spelled out so that building a graph does not load protobuf.
    return bytes([0x0A, len(plugin) + 2, 0x0A, len(plugin)]) + plugin.encode()


def guarded(write: Callable[[Any], Any], by_default: bool = True, name: str = "summary_cond") -> Any:
    """Calls `write(handle)` where recording is on. The result tells whether it was, and running it writes."""
    if state.writer is None:
        return constant(False)

    def record() -> Any:
        with control_dependencies([write(state.writer.handle)]):
            return constant(True)

    written = smart_cond(_condition(by_default), record, lambda: constant(False), name=name)
    if not executing_eagerly():
        add_to_collection(WRITE_OPS, written)
    return written


def as_step(step: Any) -> Any:
    step = state.step if step is None else step
    if step is None:
        raise ValueError("No step set. Give the `step` argument, or call tf.summary.experimental.set_step().")
    return convert(step, dtypes.int64)


def write(tag: Any, tensor: Any, step: Any = None, metadata: Any = None, name: str | None = None) -> Any:
    """Writes a tensor, or what a function of no arguments gives, to the default writer."""
    described = metadata.SerializeToString() if hasattr(metadata, "SerializeToString") else metadata

    with op_scope(name, "write_summary") as scope:

        def record(writer: Any) -> Any:
            at, value = as_step(step), tensor() if callable(tensor) else tensor
            return raw.WriteSummary(writer, at, value, tag, b"" if described is None else described, name=scope)

        return guarded(record)


def write_raw_pb(tensor: Any, step: Any = None, name: str | None = None) -> Any:
    """Writes serialized `Summary` messages to the default writer."""
    with op_scope(name, "write_raw_pb") as scope:
        return guarded(lambda writer: raw.WriteRawProtoSummary(writer, as_step(step), tensor, name=scope))


def all_v2_summary_ops() -> Any:
    return None if executing_eagerly() else get_collection(WRITE_OPS)
