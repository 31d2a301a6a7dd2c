"""A stand-in for `FileWriter` that keeps what it is given, for tests of hooks."""

from typing import Any

from tfcompat._src.protos import messages
from tfcompat._src.summary.file_writer import FileWriterCache


class FakeSummaryWriter:
    _replaced: Any = None

    def __init__(self, logdir: Any, graph: Any = None) -> None:
        self._logdir, self._graph = logdir, graph
        self.summaries: dict[Any, list[Any]] = {}
        self._added_graphs: list[Any] = []
        self._added_meta_graphs: list[Any] = []
        self._added_session_logs: list[Any] = []
        self._added_run_metadata: dict[str, Any] = {}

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

    def add_summary(self, summ: Any, current_global_step: Any) -> None:
        summary = messages.Summary.FromString(summ) if isinstance(summ, bytes) else summ
        self.summaries.setdefault(current_global_step, []).append(summary)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        self._added_graphs.append(graph)

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        self._added_meta_graphs.append(meta_graph_def)

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        self._added_session_logs.append(session_log)

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        self._added_run_metadata[tag] = run_metadata

    def flush(self) -> None:
        """Nothing waits to be written."""

    reopen = close = flush

    def _scalars(self, step: Any) -> dict[str, float]:
        values = [value for summary in self.summaries[step] for value in summary.value]
        return {value.tag: value.simple_value for value in values if value.tag != "global_step/sec"}

    def assert_summaries(
        self,
        test_case: Any,
        expected_logdir: Any = None,
        expected_graph: Any = None,
        expected_summaries: Any = None,
        expected_added_graphs: Any = None,
        expected_added_meta_graphs: Any = None,
        expected_session_logs: Any = None,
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
