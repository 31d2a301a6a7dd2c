"""The cluster of a Slurm job step, from the variables that `srun` sets."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tfcompat._src.distribute.cluster import ClusterResolver
from tfcompat._src.runtime.session.server import ClusterSpec

if TYPE_CHECKING:
    from google.protobuf.message import Message

_MOST_HOSTS = 1_000_000
_RANGE = r"\d+(?:-\d+)?"
_HOST = rf"(?:[^\[\],]|\[{_RANGE}(?:,{_RANGE})*\])+"


def _variable(name: str) -> str:
    if (value := os.environ.get(f"SLURM_{name}")) is None:
        raise RuntimeError(f"SLURM_{name} not found in environment. Start the program with `srun`.")
    return value


def _limited(count: int, text: str) -> None:
    if count > _MOST_HOSTS:
        raise ValueError(f"{text!r} stands for more than {_MOST_HOSTS:,} hosts.")


def _numbers(ranges: str) -> list[str]:
    found: list[str] = []
    for first, _, last in (each.partition("-") for each in ranges.split(",")):
        _limited(len(found) + int(last or first) - int(first), ranges)
        found += [str(number).zfill(len(first)) for number in range(int(first), int(last or first) + 1)]
    return found


def expand_hostlist(hostlist: str) -> list[str]:
    """The hosts that a list such as "a,n[01-03,7]" stands for."""
    if not re.fullmatch(rf"{_HOST}(?:,{_HOST})*", hostlist):
        raise ValueError(f'Invalid hostlist format "{hostlist}".')
    hosts: list[str] = []
    for pattern in re.findall(_HOST, hostlist):
        choices = [_numbers(part) if i % 2 else [part] for i, part in enumerate(re.split(r"[\[\]]", pattern))]
        hosts += map("".join, itertools.islice(itertools.product(*choices), _MOST_HOSTS + 1))
        _limited(len(hosts), hostlist)
    return hosts


def expand_tasks_per_node(tasks_per_node: str) -> list[int]:
    """Each host's number of tasks, from a list such as "2(x3),1"."""
    counts: list[int] = []
    for part in tasks_per_node.split(","):
        if not (match := re.fullmatch(r"(\d+)(?:\(x(\d+)\))?", part)):
            raise ValueError(f'Invalid tasks-per-node list format "{tasks_per_node}".')
        _limited(len(counts) + int(match[2] or 1), tasks_per_node)
        counts += [int(match[1])] * int(match[2] or 1)
    return counts


def get_num_gpus() -> int:
    """This host's GPUs, counted without starting JAX: the workers must meet first."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return sum(name not in ("", "-1") for name in visible.split(","))
    if shutil.which("nvidia-smi") is None:
        return 0
    listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True, check=True).stdout
    return len(re.findall("^GPU ", listing, re.MULTILINE))


class SlurmClusterResolver(ClusterResolver):
    """A resolver for a program that `srun` has started.

    `jobs` gives each job's number of tasks, and by default all are workers. Ranks go to the jobs in the order of their
    names, and a host's tasks get the ports from `port_base` on. With `auto_set_gpu`, `cluster_spec` leaves only this
    task's GPUs in CUDA_VISIBLE_DEVICES.
    """

    def __init__(
        self,
        jobs: Mapping[str, int] | None = None,
        port_base: int = 8888,
        gpus_per_node: int | None = None,
        gpus_per_task: int | None = None,
        tasks_per_node: int | Mapping[str, int] | None = None,
        auto_set_gpu: bool = True,
        rpc_layer: str | None = "grpc",
    ) -> None:
        self._rank, self.rpc_layer, self._sets_gpus = self._resolve_own_rank(), rpc_layer, auto_set_gpu
        self._sizes = {"worker": self._resolve_num_tasks()} if jobs is None else jobs
        if tasks_per_node is None:
            tasks_per_node = self._resolve_task_configuration()
        elif not isinstance(tasks_per_node, Mapping):
            tasks_per_node = dict.fromkeys(self._resolve_hostlist(), int(tasks_per_node))
        # Slurm numbers the tasks in the order of its list, where n9 comes before n10.
        hosts = sorted(tasks_per_node, key=lambda host: re.sub(r"\d+", lambda digits: digits[0].zfill(20), host))
        self._places = [(host, slot) for host in hosts for slot in range(tasks_per_node[host])]
        self._port_base, busiest = port_base, max(tasks_per_node.values())
        available = get_num_gpus() if gpus_per_node is None else gpus_per_node
        self._gpus = available // busiest if gpus_per_task is None else gpus_per_task
        if busiest * self._gpus > available:
            raise RuntimeError("Requested more GPUs per node than available.")
        if (wanted := sum(self._sizes.values())) != len(self._places):
            raise RuntimeError(f"Requested {wanted} tasks but only {len(self._places)} were assigned.")
        roles = [(job, index) for job in sorted(self._sizes) for index in range(self._sizes[job])]
        self.task_type, self.task_id = roles[self._rank]

    # TensorFlow's manual lets a subclass replace these four.

    def _resolve_own_rank(self) -> int:
        return int(_variable("PROCID"))

    def _resolve_num_tasks(self) -> int:
        return int(_variable("STEP_NUM_TASKS"))

    def _resolve_hostlist(self) -> list[str]:
        return expand_hostlist(_variable("STEP_NODELIST"))

    def _resolve_task_configuration(self) -> dict[str, int]:
        return dict(zip(self._resolve_hostlist(), expand_tasks_per_node(_variable("STEP_TASKS_PER_NODE"))))

    def cluster_spec(self) -> ClusterSpec:
        if self._sets_gpus and self._gpus:
            first = self._places[self._rank][1] * self._gpus
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(first, first + self._gpus)))
        addresses = (f"{host}:{self._port_base + slot}" for host, slot in self._places)
        return ClusterSpec({job: list(itertools.islice(addresses, self._sizes[job])) for job in sorted(self._sizes)})

    def get_task_info(self) -> tuple[str | None, int | None]:
        """This process's job, and its index there."""
        return self.task_type, self.task_id

    def num_accelerators(
        self, task_type: str | None = None, task_id: int | None = None, config_proto: Message | None = None
    ) -> dict[str, int]:
        return {"GPU": self._gpus}
