"""Runs a test in several worker processes of this machine, each with its own TF_CONFIG."""

from __future__ import annotations

import contextlib
import json
import multiprocessing
import os
import socket
import traceback
import unittest
from multiprocessing import connection
from typing import NamedTuple, NoReturn
from unittest import mock

from absl import flags

from tfcompat._src.distribute.strategies import MultiWorkerMirroredStrategy
from tfcompat._src.process import exit_and_fork
from tfcompat._src.runtime.devices import backend
from tfcompat._src.util import children

_in_worker = False


class Cluster(NamedTuple):
    """The processes that a test asks for. The chief is not counted in `num_workers`."""

    has_chief: bool = False
    num_workers: int = 1
    num_ps: int = 0

    @property
    def tasks(self) -> list[tuple[str, int]]:
        return [("chief", 0)] * self.has_chief + [("worker", index) for index in range(self.num_workers)]


class _Outcome(NamedTuple):
    failure: str | None = None
    skip_reason: str | None = None


def in_main_process() -> bool:
    """False in the worker processes that run a test for a cluster, where `setUp` runs again."""
    return not _in_worker


def _run_here(test: unittest.TestCase) -> _Outcome:
    result = unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    failures = result.errors + result.failures + result.expectedFailures  # the main process judges what is expected
    return _Outcome(failures[0][1] if failures else None, result.skipped[0][1] if result.skipped else None)


def _serve(pipe: connection.Connection, cpu_count: int, given_flags: list[str]) -> NoReturn:
    global _in_worker
    _in_worker = True
    try:
        flags.FLAGS(["worker", *given_flags], known_only=True)
        backend.set_cpu_count(cpu_count)
        MultiWorkerMirroredStrategy()  # joins the others before any `setUp` can run an op
        while True:
            case_class, method = pipe.recv()
            pipe.send(_run_here(case_class(method)))
    except Exception:
        with contextlib.suppress(OSError):  # the main process is gone
            pipe.send(_Outcome(traceback.format_exc()))
    os._exit(0)  # JAX would wait for the other workers


def _free_addresses(count: int) -> list[str]:
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"localhost:{each.getsockname()[1]}" for each in listeners]


class _Pool:
    """The processes of one cluster. They serve one test after another, since starting them takes seconds."""

    def __init__(self, cluster: Cluster) -> None:
        jobs: dict[str, list[str]] = {}
        for (job, _), address in zip(cluster.tasks, _free_addresses(len(cluster.tasks))):
            jobs.setdefault(job, []).append(address)
        given_flags = [flags.FLAGS[name].serialize() for name in flags.FLAGS if flags.FLAGS[name].present]
        spawner = multiprocessing.get_context("spawn")  # JAX's threads do not survive a fork
        self._workers: dict[connection.Connection, multiprocessing.process.BaseProcess] = {}
        for job, index in cluster.tasks:
            ours, theirs = spawner.Pipe()
            process = spawner.Process(
                target=_serve, name=f"{job} {index}", args=(theirs, backend.cpu_count, given_flags)
            )
            config = json.dumps({"cluster": jobs, "task": {"type": job, "index": index}})
            variables = {"TF_CONFIG": config, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}  # workers share the GPUs
            with theirs, mock.patch.dict(os.environ, variables | children.variables.call()):
                process.start()
            self._workers[ours] = process
        exit_and_fork.at_own_exit(self.stop)

    def run(self, test: unittest.TestCase) -> _Outcome:
        """Returns at the first failure, as the other workers may be waiting for that one in a collective."""
        for pipe in self._workers:
            with contextlib.suppress(ConnectionError):  # reading says what became of it
                pipe.send((type(test), test._testMethodName))
        waiting, skip_reason = list(self._workers), None
        while waiting:
            ready = connection.wait(waiting)
            outcomes = {pipe: self._read(pipe) for pipe in waiting if pipe in ready}
            if failures := [f"In {self._workers[p].name}: {o.failure}" for p, o in outcomes.items() if o.failure]:
                return _Outcome("\n".join(failures))
            for pipe, outcome in outcomes.items():
                waiting.remove(pipe)
                skip_reason = outcome.skip_reason if skip_reason is None else skip_reason
        return _Outcome(None, skip_reason)

    def _read(self, pipe: connection.Connection) -> _Outcome:
        try:
            outcome: _Outcome = pipe.recv()
        except (EOFError, ConnectionError):
            self._workers[pipe].join()
            return _Outcome(f"the process ended with status {self._workers[pipe].exitcode}.")
        return outcome

    def stop(self) -> None:
        for process in reversed(self._workers.values()):  # the first one last, or the others report its loss
            process.kill()  # JAX catches SIGTERM
            process.join()
        for pipe in self._workers:
            pipe.close()


_pools: dict[tuple[Cluster, int], _Pool] = {}


def run_in_workers(test: unittest.TestCase, cluster: Cluster) -> None:
    """Runs `test`, with its fixtures, in each worker. It fails if any worker does, and else is skipped if any is."""
    key = cluster, backend.cpu_count
    pool = _pools.pop(key, None) or _Pool(cluster)
    with contextlib.ExitStack() as unless_sound:
        unless_sound.callback(pool.stop)  # after a failure or an interruption the workers are out of step
        outcome = pool.run(test)
        if outcome.failure is not None:
            test.fail(outcome.failure)
        unless_sound.pop_all()
    _pools[key] = pool
    if outcome.skip_reason is not None:
        test.skipTest(outcome.skip_reason)
