"""The device function that spreads variables over parameter servers."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.runtime.session.server import ClusterSpec
from tfcompat._src.types.device_spec import DeviceSpecV2

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.operation import Operation

STANDARD_PS_OPS = (
    "Variable", "VariableV2", "AutoReloadVariable", "VarHandleOp", "MutableHashTable", "MutableHashTableV2",
    "MutableHashTableOfTensors", "MutableHashTableOfTensorsV2", "MutableDenseHashTable", "MutableDenseHashTableV2",
)  # fmt: skip


def replica_device_setter(
    ps_tasks: int = 0,
    ps_device: str = "/job:ps",
    worker_device: str = "/job:worker",
    merge_devices: bool = True,
    cluster: ClusterSpec | Mapping[str, Sequence[str] | Mapping[int, str]] | Message | None = None,
    ps_ops: Collection[str] | None = None,
    ps_strategy: Callable[[Operation], int] | None = None,
) -> Callable[[Any], str] | None:
    """Puts variables on the servers in turn and other ops on the worker. None if there are no servers."""
    server = DeviceSpecV2.from_string(ps_device or "")
    if cluster is not None:
        spec = ClusterSpec(cluster)
        ps_tasks = spec.num_tasks(server.job) if server.job in spec.jobs else 0
    if not ps_tasks:
        return None
    if ps_strategy is not None and not callable(ps_strategy):
        raise TypeError("ps_strategy must be callable")
    turns = itertools.cycle(range(ps_tasks))
    choose = ps_strategy or (lambda op: next(turns))
    on_servers = STANDARD_PS_OPS if ps_ops is None else ps_ops

    def place(op: Any) -> str:  # an Operation or a NodeDef
        if op.device and not merge_devices:
            return str(op.device)
        current = DeviceSpecV2.from_string(op.device or "")
        base = DeviceSpecV2.from_string(worker_device or "")
        if ps_device and (op.type if hasattr(op, "type") else op.op) in on_servers:
            base = server.replace(task=choose(op)) if server.job and current.job in (None, server.job) else server
        return base.make_merged_spec(current).to_string()

    return place
