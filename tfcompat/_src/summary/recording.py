"""What decides whether, where and at which step a TensorFlow 2 summary is written."""

from __future__ import annotations

import contextlib
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tfcompat._src.distribute.context import here, inherited
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import constant, convert
from tfcompat._src.graph.graph_collections import add_to_collection, get_collection
from tfcompat._src.graph.scopes import control_dependencies, get_current_name_scope, name_scope_v1, op_scope
from tfcompat._src.ops.control_flow.cond import smart_cond
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    import numpy as np
    from google.protobuf.message import Message

    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.variables.base import Variable

Step: TypeAlias = "int | np.integer | Tensor | Variable"
Condition: TypeAlias = "TensorLike | Callable[[], TensorLike]"

WRITE_OPS = "_SUMMARY_V2"
_NOT_IN_SCOPES = re.compile(r"[^-_/.A-Za-z0-9]")


class _State(threading.local):
    writer: Any = None
    step: Step | None = None
    is_recording: Condition | None = None  # None until `record_if` says


state = _State()
inherited.append(state)


@contextlib.contextmanager
def setting(**values: object) -> Iterator[None]:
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


def get_step() -> Step | None:
    """This thread's default step for summaries, as it was given to `set_step`; None if there is none."""
    return state.step


def set_step(step: Step | None) -> None:
    """Sets the step of this thread's summaries that name none. A variable is read at each write; None unsets it."""
    state.step = step


def record_if(condition: Condition | None) -> contextlib.AbstractContextManager[None]:
    """Summaries in the block are written only if `condition` (a bool, a tensor or a function that gives one) holds."""
    return setting(is_recording=condition)


def _condition(by_default: bool) -> TensorLike:
    if state.writer is None or not on_first_replica():
        return False
    condition = state.is_recording() if callable(state.is_recording) else state.is_recording
    return by_default if condition is None else condition


def should_record_summaries() -> Tensor:
    """A bool tensor: whether there is a default writer, this is the first replica, and no `record_if` says no."""
    return convert(_condition(True), dtypes.bool)


def should_record_summaries_v1() -> Tensor:
    """Like `should_record_summaries`, but false until a block turns recording on, as in `contrib.summary`."""
    return convert(_condition(False), dtypes.bool)


@contextlib.contextmanager
def summary_scope(
    name: str | None, default_name: str = "summary", values: Sequence[object] | None = None
) -> Iterator[tuple[str, str]]:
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


def serialized_metadata(metadata: Message | bytes | None) -> TensorLike:
    if metadata is None:
        return b""
    return metadata.SerializeToString() if hasattr(metadata, "SerializeToString") else metadata


def guarded(write: Callable[[Tensor], Operation | None], by_default: bool = True, name: str = "summary_cond") -> Tensor:
    """Calls `write(handle)` where recording is on. The result tells whether it was, and running it writes."""
    if state.writer is None:
        return constant(False)

    def record() -> Tensor:
        with control_dependencies([write(state.writer.handle)]):
            return constant(True)

    written = smart_cond(_condition(by_default), record, lambda: constant(False), name=name)
    if not executing_eagerly():
        add_to_collection(WRITE_OPS, written)
    return written


def as_step(step: Step | None) -> Tensor:
    step = state.step if step is None else step
    if step is None:
        raise ValueError("No step set. Give the `step` argument, or call tf.summary.experimental.set_step().")
    return convert(step, dtypes.int64)


def write(
    tag: TensorLike,
    tensor: TensorLike | Callable[[], TensorLike],
    step: Step | None = None,
    metadata: Message | bytes | None = None,
    name: str | None = None,
) -> Tensor:
    """Writes a tensor, or what a function of no arguments gives, to the default writer."""
    described = serialized_metadata(metadata)

    with op_scope(name, "write_summary") as scope:

        def record(writer: Tensor) -> Operation | None:
            at, value = as_step(step), tensor() if callable(tensor) else tensor
            return raw.WriteSummary(writer, at, value, tag, described, name=scope)

        return guarded(record)


def write_raw_pb(tensor: TensorLike, step: Step | None = None, name: str | None = None) -> Tensor:
    """Writes serialized `Summary` messages to the default writer."""
    with op_scope(name, "write_raw_pb") as scope:
        return guarded(lambda writer: raw.WriteRawProtoSummary(writer, as_step(step), tensor, name=scope))


def all_v2_summary_ops() -> list[Tensor] | None:
    """The TensorFlow 2 summaries of the default graph; running them writes them. None under eager execution."""
    return None if executing_eagerly() else get_collection(WRITE_OPS)
