"""A stand-in for `FileWriter` that keeps what it is given, for tests of hooks."""

from __future__ import annotations

import unittest
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tfcompat._src.protos import messages
from tfcompat._src.summary.file_writer import FileWriterCache

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Graph


class FakeSummaryWriter:
    _replaced: type | None = None

    def __init__(self, logdir: Path, graph: Graph | None = None) -> None:
        self._logdir, self._graph = logdir, graph
        self.summaries: dict[int | None, list[Message]] = {}
        self._added_graphs: list[Graph] = []
        self._added_meta_graphs: list[Message] = []
        self._added_session_logs: list[Message] = []
        self._added_run_metadata: dict[str, Message] = {}

    @classmethod
    def install(cls) -> None:
        """Makes `FileWriterCache` give fakes."""
        if cls._replaced:
            raise ValueError("FakeSummaryWriter already installed.")
        cls._replaced, FileWriterCache.writer_class = FileWriterCache.writer_class, cls

    @classmethod
    def uninstall(cls) -> None:
        if not cls._replaced:
            raise ValueError("FakeSummaryWriter not installed.")
        FileWriterCache.writer_class, cls._replaced = cls._replaced, None

    def add_summary(self, summ: bytes | Message, current_global_step: int | None) -> None:
        summary = messages.Summary.FromString(summ) if isinstance(summ, bytes) else summ
        self.summaries.setdefault(current_global_step, []).append(summary)

    def add_graph(self, graph: Graph, global_step: int | None = None, graph_def: Message | None = None) -> None:
        self._added_graphs.append(graph)

    def add_meta_graph(self, meta_graph_def: Message, global_step: int | None = None) -> None:
        self._added_meta_graphs.append(meta_graph_def)

    def add_session_log(self, session_log: Message, global_step: int | None = None) -> None:
        self._added_session_logs.append(session_log)

    def add_run_metadata(self, run_metadata: Message, tag: str, global_step: int | None = None) -> None:
        self._added_run_metadata[tag] = run_metadata

    def flush(self) -> None:
        """Nothing waits to be written."""

    reopen = close = flush

    def _scalars(self, step: int | None) -> dict[str, float]:
        values = [value for summary in self.summaries[step] for value in summary.value]
        return {value.tag: value.simple_value for value in values if value.tag != "global_step/sec"}

    def assert_summaries(
        self,
        test_case: unittest.TestCase,
        expected_logdir: Path | None = None,
        expected_graph: Graph | None = None,
        expected_summaries: Mapping[int, Mapping[str, float]] | None = None,
        expected_added_graphs: list[Graph] | None = None,
        expected_added_meta_graphs: list[Message] | None = None,
        expected_session_logs: list[Message] | None = None,
    ) -> None:
        """Checks whatever is not None. `expected_summaries` maps steps to tags to values."""
        for expected, found in (
            (expected_logdir, self._logdir),
            (expected_graph, self._graph),
            (
                expected_summaries,
                {step: self._scalars(step) for step in expected_summaries or () if step in self.summaries},
            ),
            (expected_added_graphs, self._added_graphs),
            (expected_added_meta_graphs, self._added_meta_graphs),
            (expected_session_logs, self._added_session_logs),
        ):
            if expected is not None:
                test_case.assertEqual(expected, found)
