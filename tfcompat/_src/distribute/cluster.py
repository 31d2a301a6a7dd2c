"""Cluster resolvers, which say who the workers are and which one this process is."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from tfcompat._src.runtime.devices import devices
from tfcompat._src.runtime.session.server import ClusterSpec

if TYPE_CHECKING:
    from google.protobuf.message import Message

_TRAINING_JOBS = ("chief", "worker")


class ClusterResolver:
    """The base of the objects that know a cluster's jobs, and this process's `task_type` and `task_id`."""

    task_type: str | None = None
    task_id: int | None = None
    rpc_layer: str | None = None
    environment: str | None = ""

    def cluster_spec(self) -> ClusterSpec:
        """The cluster's jobs and their addresses. Subclasses define it."""
        raise NotImplementedError

    def master(self, task_type: str | None = None, task_id: int | None = None, rpc_layer: str | None = None) -> str:
        """The address of the given task, or of this one; "" if either it or the cluster is unknown."""
        task_type = self.task_type if task_type is None else task_type
        task_id = self.task_id if task_id is None else task_id
        spec = self.cluster_spec()
        if task_type is None or task_id is None or not spec.jobs:
            return ""
        address, layer = spec.task_address(task_type, task_id), rpc_layer or self.rpc_layer
        return f"{layer}://{address}" if layer else str(address)

    def num_accelerators(
        self, task_type: str | None = None, task_id: int | None = None, config_proto: Message | None = None
    ) -> dict[str, int]:
        """How many devices other than CPUs this process has, by type, whichever task is named."""
        kinds = [device.device_type for device in devices.list_logical_devices() if device.device_type != "CPU"]
        return {kind: kinds.count(kind) for kind in kinds}


class SimpleClusterResolver(ClusterResolver):
    """A resolver that gives back the ClusterSpec, task and counts of accelerators that it was made with."""

    def __init__(
        self,
        cluster_spec: ClusterSpec,
        master: str = "",
        task_type: str | None = None,
        task_id: int | None = None,
        environment: str = "",
        num_accelerators: dict[str, int] | None = None,
        rpc_layer: str | None = None,
    ) -> None:
        if not isinstance(cluster_spec, ClusterSpec):
            raise TypeError("cluster_spec must be a `tf.train.ClusterSpec`.")
        self._spec, self._master, self._accelerators = cluster_spec, master, num_accelerators or {}
        self.task_type, self.task_id, self.environment, self.rpc_layer = task_type, task_id, environment, rpc_layer

    def cluster_spec(self) -> ClusterSpec:
        return self._spec

    def master(self, task_type: str | None = None, task_id: int | None = None, rpc_layer: str | None = None) -> str:
        if task_type is not None and task_id is not None:
            return super().master(task_type, task_id, rpc_layer)
        layer = rpc_layer or self.rpc_layer
        return f"{layer}://{self._master}" if layer else self._master

    def num_accelerators(
        self, task_type: str | None = None, task_id: int | None = None, config_proto: Message | None = None
    ) -> dict[str, int]:
        return self._accelerators


class UnionClusterResolver(ClusterResolver):
    """A resolver with the jobs of several others. What is not given here is the first one's.

    Tasks of one job follow one another. If one resolver numbers them itself, a number that comes twice is a KeyError.
    """

    def __init__(
        self,
        *args: ClusterResolver,
        task_type: str | None = None,
        task_id: int | None = None,
        rpc_layer: str | None = None,
    ) -> None:
        if not args:
            raise ValueError("At least one ClusterResolver is required.")
        if not all(isinstance(each, ClusterResolver) for each in args):
            raise TypeError("All arguments must be a sub-class of `ClusterResolver.`")
        self._parts, self._own_layer, first = args, rpc_layer, args[0]
        self.task_type, self.task_id = task_type or first.task_type, first.task_id if task_id is None else task_id
        self.rpc_layer, self.environment = rpc_layer or first.rpc_layer, first.environment

    def cluster_spec(self) -> ClusterSpec:
        specs = [each.cluster_spec().as_dict() for each in self._parts]
        is_numbered = {job for spec in specs for job, tasks in spec.items() if isinstance(tasks, dict)}
        jobs: dict[str, dict[int, str]] = {}
        for job, tasks in (item for spec in specs for item in spec.items()):
            merged = jobs.setdefault(job, {})
            added = tasks if isinstance(tasks, dict) else dict(enumerate(tasks, len(merged) * (job not in is_numbered)))
            if twice := merged.keys() & added.keys():
                raise KeyError(f"Duplicate keys detected when merging two ClusterSpecs: {twice} of {job}")
            merged |= added
        return ClusterSpec({job: tasks if job in is_numbered else [*tasks.values()] for job, tasks in jobs.items()})

    def master(self, task_type: str | None = None, task_id: int | None = None, rpc_layer: str | None = None) -> str:
        if task_type is None or task_id is None:
            return self._parts[0].master(rpc_layer=rpc_layer)
        address, layer = self.cluster_spec().task_address(task_type, task_id), rpc_layer or self._own_layer
        return f"{layer}://{address}" if layer else str(address)

    def num_accelerators(
        self, task_type: str | None = None, task_id: int | None = None, config_proto: Message | None = None
    ) -> dict[str, int]:
        return self._parts[0].num_accelerators(task_type, task_id, config_proto)


def _malformed(field: str, wanted: str, found: object) -> ValueError:
    return ValueError(f"TF_CONFIG is malformed: `{field}` must be {wanted}, but it is {found!r}.")


def _is_address(text: object) -> bool:
    host, _, port = text.rpartition(":") if isinstance(text, str) else ("", "", "")
    return bool(host) and port.isdecimal() and int(port) < 2**16


def read_tf_config() -> dict[str, Any]:
    try:
        config = json.loads(os.environ.get("TF_CONFIG", "").removeprefix("\ufeff").strip() or "{}")
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"TF_CONFIG is not valid JSON: {error}") from None
    if not isinstance(config, dict):
        raise _malformed("TF_CONFIG", "a JSON object", config)
    for field in ("cluster", "task"):
        if not isinstance(config.setdefault(field, {}), dict):
            raise _malformed(field, "an object", config[field])
    for job, addresses in config["cluster"].items():
        if not isinstance(addresses, list):
            raise _malformed(f"cluster.{job}", 'a list of "host:port" strings', addresses)
        for index, address in enumerate(addresses):
            if not _is_address(address):
                raise _malformed(f"cluster.{job}[{index}]", 'a "host:port" string', address)
    if not str(config["task"].get("index", 0)).isdecimal():
        raise _malformed("task.index", "a whole number", config["task"]["index"])
    return config


class TFConfigClusterResolver(ClusterResolver):
    """A resolver that reads the cluster and this process's task from the JSON in TF_CONFIG.

    It reads once, when it is made, and raises ValueError for a malformed value. Arguments override what it finds.
    """

    def __init__(
        self,
        task_type: str | None = None,
        task_id: int | None = None,
        rpc_layer: str | None = None,
        environment: str | None = None,
    ) -> None:
        config = read_tf_config()
        task, self._jobs = config["task"], config["cluster"]
        self.task_type = task.get("type") if task_type is None else task_type
        self.task_id = int(task["index"]) if task_id is None and "index" in task else task_id
        self.rpc_layer, self.environment = rpc_layer or config.get("rpc_layer"), environment

    def cluster_spec(self) -> ClusterSpec:
        return ClusterSpec(self._jobs)


def workers_of(resolver: ClusterResolver) -> tuple[list[str], int]:
    """The addresses of the training processes, the chief's first, and this one's position among them."""
    jobs, kind, index = resolver.cluster_spec().as_dict(), resolver.task_type, resolver.task_id
    if not jobs or kind == "evaluator":
        return [], 0
    if unknown := sorted(set(jobs) - {*_TRAINING_JOBS, "evaluator"}):
        raise _malformed("cluster", "made of chief, worker and evaluator jobs", unknown)
    if kind not in list(jobs):
        raise _malformed("task.type", f"one of the cluster's jobs {sorted(jobs)}", kind)
    if index is None or index not in range(len(jobs[kind])):
        raise _malformed("task.index", f"from 0 to {len(jobs[kind]) - 1} for the job {kind}", index)
    chiefs = list(jobs.get("chief", ()))
    if len(chiefs) > 1:
        raise _malformed("cluster.chief", "one address", chiefs)
    return chiefs + list(jobs.get("worker", ())), index + len(chiefs) * (kind == "worker")


def tpu_cores() -> list[Any]:
    if not (cores := devices.list_logical_devices("TPU")):
        names = ", ".join(device.name for device in devices.list_logical_devices())
        raise ValueError(f"No TPU was found. The devices are {names}. On a TPU machine, install tfcompat[tpu].")
    return cores


class TPUClusterResolver(ClusterResolver):
    """The TPU of this machine. Without one it raises ValueError, which programs catch to choose another strategy."""

    def __init__(
        self, tpu: str | None = None, zone: str | None = None, project: str | None = None, job_name: str = "worker"
    ) -> None:
        tpu_cores()
        if tpu not in (None, "", "local"):
            raise ValueError(f"Only this machine's own TPU can be used, not {tpu!r}: run the program on the TPU VM.")

    @staticmethod
    def connect(tpu: str | None = None, zone: str | None = None, project: str | None = None) -> TPUClusterResolver:
        return TPUClusterResolver(tpu, zone, project)

    def cluster_spec(self) -> ClusterSpec:
        return ClusterSpec({})

    get_master = ClusterResolver.master


def initialize_tpu_system(cluster_resolver: ClusterResolver | None = None) -> None:
    """Checks that there is a TPU; JAX has initialised it by then."""
    tpu_cores()


def connect_to_cluster(
    cluster_spec_or_resolver: ClusterSpec | ClusterResolver,
    job_name: str = "localhost",
    task_index: int = 0,
    protocol: str | None = None,
    make_master_device_default: bool = True,
    cluster_device_filters: object = None,
) -> None:
    """Accepts only a cluster with no other machines, as a local TPU's is."""
    spec = cluster_spec_or_resolver
    if (spec if isinstance(spec, ClusterSpec) else spec.cluster_spec()).jobs:
        raise NotImplementedError("Remote devices are not supported. Use tf.distribute.MultiWorkerMirroredStrategy.")
