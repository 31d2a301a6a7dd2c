"""A run's `step_stats` in the trace format that Chrome and Perfetto show."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.graph import Graph


class Timeline:
    def __init__(self, step_stats: Message, graph: Graph | None = None) -> None:
        self._step_stats = step_stats

    def generate_chrome_trace_format(
        self, show_dataflow: bool = True, show_memory: bool = False, op_time: str = "schedule"
    ) -> str:
        """One row for each device and one bar for each timed piece of work; there are no flows or memory to show."""
        events: list[dict[str, object]] = []
        for row, device in enumerate(self._step_stats.dev_stats):
            events.append({"name": "process_name", "ph": "M", "pid": row, "args": {"name": f"{device.device} Compute"}})
            for node in device.node_stats:
                times = {"ts": node.all_start_micros, "dur": node.all_end_rel_micros}
                place = {"pid": row, "tid": node.thread_id}
                label = re.search(r" = (\w+)\(", node.timeline_label)
                op = label[1] if label else node.node_name
                details = {"name": node.node_name, "op": op}
                events.append({"name": op, "ph": "X", "cat": "Op", "args": details, **place, **times})
        return json.dumps({"traceEvents": events}, indent=4)
