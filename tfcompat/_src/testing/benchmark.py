"""`tf.test.Benchmark`, and the `main` that runs a file's tests or its benchmarks."""

from __future__ import annotations

import re
import statistics
import sys
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from absl.testing import absltest

from tfcompat._src.graph import context
from tfcompat._src.protos import messages
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.types import switches

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.tensor import Feeds
    from tfcompat._src.runtime.session.session import BaseSession


class Benchmark:
    """A class whose `benchmark*` methods run when the file is given `--benchmark_filter=REGEX`."""

    @classmethod
    def is_abstract(cls) -> bool:
        return cls is Benchmark

    def report_benchmark(
        self,
        iters: int | None = None,
        cpu_time: float | None = None,
        wall_time: float | None = None,
        throughput: float | None = None,
        extras: dict[str, object] | None = None,
        name: str | None = None,
        metrics: Sequence[Mapping[str, object]] | None = None,
    ) -> None:
        """Prints the figures that are given on one line. No file is written."""
        figures = dict(iters=iters, cpu_time=cpu_time, wall_time=wall_time, throughput=throughput, metrics=metrics)
        shown = (f"{key}={value}" for key, value in (figures | (extras or {})).items() if value is not None)
        print(f"{type(self).__name__}.{name or sys._getframe(1).f_code.co_name}:", *shown)

    def run_op_benchmark(
        self,
        sess: BaseSession,
        op_or_tensor: object,
        feed_dict: Feeds | None = None,
        burn_iters: int = 2,
        min_iters: int = 10,
        store_trace: bool = False,
        store_memory_usage: bool = True,
        name: str | None = None,
        extras: dict[str, object] | None = None,
        mbs: float = 0,
    ) -> dict[str, Any]:
        """Reports and returns the median time of a run. No trace or memory figure is kept."""
        seconds = []
        for _ in range(burn_iters + min_iters):
            start = time.perf_counter()
            sess.run(op_or_tensor, feed_dict)
            seconds.append(time.perf_counter() - start)
        median = statistics.median(seconds[burn_iters:])
        name = name or sys._getframe(1).f_code.co_name
        report: dict[str, Any] = dict(
            iters=min_iters, wall_time=median, extras=extras or {}, name=name, throughput=mbs / median
        )
        self.report_benchmark(**report)
        return report

    def evaluate(self, tensors: object) -> Any:
        """Runs `tensors` in the default session, or in a new one."""
        return (context.get_default_session() or Session()).run(tensors)


def benchmark_config() -> Message:
    """A `ConfigProto` for a benchmark's session. It is empty: there is no graph optimizer to hold back."""
    return messages.ConfigProto()


def _run_benchmarks(pattern: str, base: type[Benchmark] = Benchmark) -> None:
    for cls in base.__subclasses__():
        for name in dir(cls):
            if name.startswith("benchmark") and re.search(pattern, f"{cls.__module__}.{cls.__name__}.{name}"):
                getattr(cls(), name)()
        _run_benchmarks(pattern, cls)


def main(argv: list[str] | None = None) -> None:
    """Runs the tests of the main module, or with `--benchmark_filter=REGEX` its benchmarks."""
    for argument in argv or sys.argv:
        flag, _, pattern = argument.partition("=")
        if flag.lstrip("-") in ("benchmark_filter", "benchmarks"):
            _run_benchmarks("." if pattern == "all" else pattern)
            return
    absltest.main(**({"argv": argv} if argv else {}))


def eager_main(argv: list[str] | None = None) -> None:
    switches.enable_eager_execution()
    main(argv)
