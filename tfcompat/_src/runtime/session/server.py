"""`ClusterSpec`, and `Server` for clusters whose tasks all live in this process.

Sessions on such a cluster share its variables and queues, as they do in TensorFlow. Nothing listens on a port.
"""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tfcompat._src.types import errors
from tfcompat._src.types.cell import ResourceStore

if TYPE_CHECKING:
    from google.protobuf.message import Message

Jobs: TypeAlias = Mapping[str, Sequence[str] | Mapping[int, str]]  # the addresses of each job's tasks

_servers: weakref.WeakValueDictionary[str, Server] = weakref.WeakValueDictionary()
_started: list[Server] = []  # a started server lasts as long as the process
_local_numbers = itertools.count(1)


class ClusterSpec:
    """The address of each task of each job."""

    def __init__(self, cluster: Any) -> None:
        if isinstance(cluster, ClusterSpec):
            cluster = cluster._jobs
        elif type(cluster).__name__ == "ClusterDef":
            cluster = {job.name: dict(job.tasks) for job in cluster.job}
        if not isinstance(cluster, dict):
            raise TypeError(
                "`cluster` must be a dictionary mapping job names to lists of addresses, or a `ClusterDef`."
            )
        self._jobs: dict[str, dict[int, str]] = {}
        for job, tasks in sorted(cluster.items()):
            if not isinstance(tasks, (list, tuple, dict)):
                raise TypeError(f"The tasks for job {job!r} must be a list or a dictionary from integers to strings.")
            self._jobs[job] = dict(sorted(tasks.items()) if isinstance(tasks, dict) else enumerate(tasks))

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def _tasks(self, job_name: str) -> dict[int, str]:
        if job_name not in self._jobs:
            raise ValueError(f"No such job in cluster: {job_name!r}")
        return self._jobs[job_name]

    def num_tasks(self, job_name: str) -> int:
        return len(self._tasks(job_name))

    def task_indices(self, job_name: str) -> list[int]:
        return list(self._tasks(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        if task_index not in self._tasks(job_name):
            raise ValueError(f"No task with index {task_index!r} in job {job_name!r}")
        return self._jobs[job_name][task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        tasks = self._tasks(job_name)
        return [tasks.get(index) for index in range(max(tasks, default=-1) + 1)]

    def as_dict(self) -> dict[str, Any]:
        return {
            job: list(tasks.values()) if tasks and list(tasks) == list(range(len(tasks))) else dict(tasks)
            for job, tasks in self._jobs.items()
        }

    def as_cluster_def(self) -> Message:
        from tfcompat._src.protos import messages

        return messages.ClusterDef(job=[messages.JobDef(name=job, tasks=tasks) for job, tasks in self._jobs.items()])

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return self._jobs == (other._jobs if isinstance(other, ClusterSpec) else other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"ClusterSpec({self.as_dict()!r})"


class Server:
    """One task of a cluster. Sessions on its `target` share the cluster's variables and queues.

    Unlike TensorFlow's, it listens on no port: all the tasks must be in this process, and a session on any other
    cluster is refused. `protocol` only shows in `target`, and `config` has no effect.
    """

    def __init__(
        self,
        server_or_cluster_def: ClusterSpec | Jobs | Message,
        job_name: str | None = None,
        task_index: int | None = None,
        protocol: str | None = None,
        config: Message | None = None,
        start: bool = True,
    ) -> None:
        self._cluster = cluster = ClusterSpec(server_or_cluster_def)
        if job_name is None and len(cluster.jobs) != 1:
            raise ValueError("Must specify an explicit `job_name`.")
        job_name = job_name or cluster.jobs[0]
        if task_index is None and cluster.num_tasks(job_name) != 1:
            raise ValueError("Must specify an explicit `task_index`.")
        address = cluster.task_address(
            job_name, cluster.task_indices(job_name)[0] if task_index is None else task_index
        )
        self._addresses = [
            each for job in cluster.jobs for each in cluster.job_tasks(job) if each not in (None, address)
        ]
        self.target = f"{protocol or 'grpc'}://{_unique(address)}"
        peers = [_servers[each] for each in self._addresses if each in _servers]
        self._store: ResourceStore = peers[0]._store if peers else ResourceStore()
        if start:
            self.start()

    def start(self) -> None:
        """Makes `target` available to sessions, for as long as the process lasts."""
        _servers[self.target.partition("://")[2]] = self
        _started.append(self)

    def _require_whole_cluster(self) -> None:
        if missing := [each for each in self._addresses if each not in _servers]:
            message = (
                f"The tasks {missing} of this cluster are not in this process, and tfcompat does not share variables "
                "between processes through servers. Use tf.distribute.MultiWorkerMirroredStrategy."
            )
            raise errors.UnimplementedError(None, None, message)

    def join(self) -> None:
        """Blocks for ever."""
        self._require_whole_cluster()
        threading.Event().wait()

    @staticmethod
    def create_local_server(config: Message | None = None, start: bool = True) -> Server:
        """A server that is a whole cluster by itself."""
        return Server({"localhost": ["localhost:0"]}, config=config, start=start)


def _unique(address: str) -> str:
    """Port 0 asks for any port; a number of our own stands in for it."""
    return f"{address}/{next(_local_numbers)}" if address.endswith(":0") else address


def store_of(target: str | bytes) -> ResourceStore:
    """The resources that sessions on `target` share."""
    text = target.decode() if isinstance(target, bytes) else target
    if (server := _servers.get(text.partition("://")[2])) is None:
        message = f"No session factory registered for the given session options: no server here has {text!r}."
        raise errors.NotFoundError(None, None, message)
    server._require_whole_cluster()
    return server._store


def create_local_cluster(
    num_workers: int,
    num_ps: int,
    protocol: str = "grpc",
    worker_config: Message | None = None,
    ps_config: Message | None = None,
) -> tuple[list[Server], list[Server]]:
    """Starts that many workers and parameter servers as one cluster in this process, and returns the two lists."""
    counts = {"worker": num_workers, "ps": num_ps}
    cluster = {job: [_unique("localhost:0") for _ in range(count)] for job, count in counts.items() if count}
    workers, servers = (
        [Server(cluster, job, index, protocol) for index in range(count)] for job, count in counts.items()
    )
    return workers, servers
