"""Runs a test once for each distribution strategy, skipping those whose hardware is absent."""

from __future__ import annotations

import contextlib
import unittest
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.distribute import absent, strategies
from tfcompat._src.distribute.default_strategy import default_strategy as _default_strategy
from tfcompat._src.distribute.values import PerReplica
from tfcompat._src.functions.function import function
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.runtime.devices import backend, devices
from tfcompat._src.testing import benchmark, combinations, worker_processes
from tfcompat._src.testing.worker_processes import Cluster
from tfcompat._src.types import nest, switches

if TYPE_CHECKING:
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.nest import Nest

tf_function = combinations.NamedObject("TfFunction", function)
no_tf_function = combinations.NamedObject("NoTfFunction", lambda f: f)


class NamedDistribution:
    """A strategy to make when a test needs it, its name in the test's name, and what it needs."""

    def __init__(
        self,
        name: str,
        distribution_fn: Callable[[], object],
        required_gpus: int | None = None,
        required_physical_gpus: int = 0,
        required_tpu: bool = False,
        use_cloud_tpu: bool = False,
        has_chief: bool = False,
        num_workers: int = 1,
        num_ps: int = 0,
        **_runner_options: object,
    ) -> None:
        self._name, self._make, self.use_cloud_tpu = name, distribution_fn, use_cloud_tpu
        self.has_chief, self.num_workers, self.num_ps = has_chief, num_workers, num_ps
        self.required_gpus, self.required_tpu = max(required_gpus or 0, required_physical_gpus), required_tpu

    @property
    def strategy(self) -> object:
        return self._make()

    def __repr__(self) -> str:
        return self._name


class _MakeStrategies(combinations.ParameterModifier):
    def modified_arguments(
        self, kwargs: combinations.Combination, requested_parameters: Sequence[str]
    ) -> combinations.Combination:
        return {name: value.strategy for name, value in kwargs.items() if isinstance(value, NamedDistribution)}


def _cluster_of(kwargs: combinations.Combination) -> Cluster:
    """What the combination's strategy needs, or else what its own arguments ask for."""
    named = [value for value in kwargs.values() if isinstance(value, NamedDistribution)]
    needs = [Cluster(each.has_chief, each.num_workers, each.num_ps) for each in named]
    if len(needs) > 1 and any(len(each.tasks) > 1 for each in needs):
        raise ValueError(f"Only support one NamedDistribution for multi worker tests, got {named}.")
    stated = {name: kwargs[name] for name in Cluster._fields if name in kwargs}
    if needs and needs[0]._replace(**stated) != needs[0]:
        raise ValueError(f"{stated} and the strategy {named[0]} are not compatible: it needs {needs[0]}.")
    return needs[0] if needs else Cluster(**stated)


class _DescribeCluster(combinations.ParameterModifier):
    def modified_arguments(
        self, kwargs: combinations.Combination, requested_parameters: Sequence[str]
    ) -> combinations.Combination:
        facts = _cluster_of(kwargs)._asdict()
        return {name: facts[name] if name in requested_parameters else self.DO_NOT_PASS_TO_THE_TEST for name in facts}


class ClusterCombination(combinations.TestCombination):
    """A test that names `has_chief` or `num_workers` gets them, from its combination or from its strategy."""

    def should_execute_combination(self, kwargs: combinations.Combination) -> tuple[bool, str | None]:
        return not _cluster_of(kwargs).num_ps, "Test requires parameter servers, which tfcompat does not have."

    def parameter_modifiers(self) -> list[combinations.ParameterModifier]:
        return [_DescribeCluster()]


class _InWorkers(ClusterCombination):
    def _run_elsewhere(self, test: unittest.TestCase, kwargs: combinations.Combination) -> bool:
        cluster = _cluster_of(kwargs)
        if needed := len(cluster.tasks) > 1 and worker_processes.in_main_process():
            worker_processes.run_in_workers(test, cluster)
        return needed


class DistributionCombination(combinations.TestCombination):
    def should_execute_combination(self, kwargs: combinations.Combination) -> tuple[bool, str | None]:
        named = [value for value in kwargs.values() if isinstance(value, NamedDistribution)]
        gpus = max([kwargs.get("required_gpus") or 0, *(each.required_gpus for each in named)])
        if gpus > (present := len(devices.list_logical_devices("GPU"))):
            return False, f"Only {present} of {gpus} required GPUs are available."
        if kwargs.get("required_tpus") or any(each.required_tpu for each in named):
            return bool(devices.list_logical_devices("TPU")), "Test requires a TPU, but it's not available."
        return True, None

    def parameter_modifiers(self) -> list[combinations.ParameterModifier]:
        return [_MakeStrategies(), *map(combinations.OptionalParameter, ("required_gpus", "required_tpus"))]


def generate(
    combinations_: list[combinations.Combination], test_combinations: Sequence[combinations.TestCombination] = ()
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that runs a test once for each combination, with its strategies made and its hardware checked.

    A combination with several workers runs in that many new processes, which import the test's module.
    """
    named = [value for each in combinations_ for value in each.values() if isinstance(value, NamedDistribution)]
    if any(each in (mirrored_strategy_with_two_cpus, mirrored_strategy_with_cpu_1_and_2) for each in named):
        set_virtual_cpus_to_at_least(3)  # now, because XLA's devices are fixed once a test has run
    return combinations.generate_with(
        combinations_, (*combinations.BASIC, DistributionCombination(), _InWorkers(), *test_combinations)
    )


def set_logical_devices_to_at_least(device: str, num: int) -> None:
    if len(devices.list_logical_devices(device)) < num:
        first = devices.list_physical_devices(device)[0]
        devices.set_logical_device_configuration(first, [devices.LogicalDeviceConfiguration()] * num)


def set_virtual_cpus_to_at_least(num_virtual_cpus: int) -> None:
    set_logical_devices_to_at_least("CPU", num_virtual_cpus)


def main(enable_v2_behavior: bool = True, config_logical_devices: bool = True) -> None:
    """Runs the tests of the main module, with three logical CPUs."""
    if config_logical_devices and not backend.cpu_count:
        set_virtual_cpus_to_at_least(3)
    with contextlib.nullcontext() if enable_v2_behavior else switches.scoped(**switches.v2_behavior(False)):
        benchmark.main()


def gather(strategy: Strategy, value: object) -> Nest[Tensor]:
    """Every replica's value, stacked."""

    def stacked(leaf: object) -> Tensor:
        return strategy.gather(strategy.run(lambda part: raw.ExpandDims(convert(part), 0), (leaf,)), 0)

    return nest.map_structure(stacked, value)


def create_per_replica(strategy: Strategy, value_list: Sequence[TensorLike]) -> PerReplica:
    if len(value_list) != len(strategy.extended.worker_devices):
        raise ValueError("the length of values must be the same as the number of worker devices")
    return PerReplica([convert(value) for value in value_list])


def is_tpu_strategy(strategy: object) -> bool:
    return isinstance(strategy, strategies.TPUStrategy)


def _one(name: str, device: str) -> NamedDistribution:
    return NamedDistribution(name, lambda: strategies.OneDeviceStrategy(device), device.count("gpu"))


def _mirrored(name: str, names: str) -> NamedDistribution:
    return NamedDistribution(name, lambda: strategies.MirroredStrategy(names.split()), names.count("gpu"))


def _workers(name: str, count: int, gpus: int = 0) -> NamedDistribution:
    def make() -> Strategy:
        own = [f"/gpu:{index}" for index in range(gpus)] or ["/cpu:0"]
        return strategies.MultiWorkerMirroredStrategy._from_local_devices(own)

    return NamedDistribution(name, make, gpus, has_chief=True, num_workers=count - 1)


def _parameter_servers(name: str, workers: int, gpus: int = 0) -> NamedDistribution:
    return NamedDistribution(name, absent.ParameterServerStrategy, gpus, has_chief=True, num_workers=workers, num_ps=2)


default_strategy = NamedDistribution("Default", _default_strategy)
one_device_strategy, one_device_strategy_gpu = _one("OneDeviceCPU", "/cpu:0"), _one("OneDeviceGPU", "/gpu:0")
one_device_strategy_on_worker_1 = _one("OneDeviceOnWorker1CPU", "/job:worker/replica:0/task:1/cpu:0")
one_device_strategy_gpu_on_worker_1 = _one("OneDeviceOnWorker1GPU", "/job:worker/replica:0/task:1/gpu:0")
tpu_strategy = NamedDistribution("TPU", strategies.TPUStrategy, required_tpu=True)
tpu_strategy_packed_var = NamedDistribution("TPUPackedVar", strategies.TPUStrategy, required_tpu=True)
mirrored_strategy_with_one_cpu = _mirrored("Mirrored1CPU", "/cpu:0")
mirrored_strategy_with_one_gpu = _mirrored("Mirrored1GPU", "/gpu:0")
mirrored_strategy_with_gpu_and_cpu = _mirrored("MirroredCPUAndGPU", "/gpu:0 /cpu:0")
mirrored_strategy_with_two_cpus = _mirrored("Mirrored2CPUs", "/cpu:0 /cpu:1")
mirrored_strategy_with_cpu_1_and_2 = _mirrored("Mirrored2CPU", "/cpu:1 /cpu:2")
mirrored_strategy_with_two_gpus = _mirrored("Mirrored2GPUs", "/gpu:0 /gpu:1")
mirrored_strategy_with_two_gpus_no_merge_call = _mirrored("Mirrored2GPUsNoMergeCall", "/gpu:0 /gpu:1")
central_storage_strategy_with_gpu_and_cpu = NamedDistribution(
    "CentralStorageCPUAndGPU", lambda: strategies.CentralStorageStrategy(["/gpu:0", "/cpu:0"]), 1
)
central_storage_strategy_with_two_gpus = NamedDistribution(
    "CentralStorage2GPUs", lambda: strategies.CentralStorageStrategy(["/gpu:0", "/gpu:1"]), 2
)
tpu_strategy_one_step = NamedDistribution("TPUOneStep", strategies.TPUStrategy, required_tpu=True)
cloud_tpu_strategy = NamedDistribution("CloudTPU", strategies.TPUStrategy, required_tpu=True)
tpu_strategy_spmd = NamedDistribution(
    "TPUUseSPMD", lambda: strategies.TPUStrategy(experimental_spmd_xla_partitioning=True), required_tpu=True
)
multi_worker_mirrored_2x1_cpu = _workers("MultiWorkerMirrored2x1CPU", 2)
multi_worker_mirrored_4x1_cpu = _workers("MultiWorkerMirrored4x1CPU", 4)
multi_worker_mirrored_2x1_gpu = _workers("MultiWorkerMirrored2x1GPU", 2, 1)
multi_worker_mirrored_2x2_gpu = _workers("MultiWorkerMirrored2x2GPU", 2, 2)
multi_worker_mirrored_2x2_gpu_no_merge_call = _workers("MultiWorkerMirrored2x2GPUNoMergeCall", 2, 2)
parameter_server_strategy_1worker_2ps_cpu = _parameter_servers("ParameterServer1Worker2PSCPU", 1)
parameter_server_strategy_3worker_2ps_cpu = _parameter_servers("ParameterServer3Worker2PSCPU", 3)
parameter_server_strategy_1worker_2ps_1gpu = _parameter_servers("ParameterServer1Worker2PS1GPU", 1, 1)
parameter_server_strategy_3worker_2ps_1gpu = _parameter_servers("ParameterServer3Worker2PS1GPU", 3, 1)

tpu_strategies = [tpu_strategy, tpu_strategy_packed_var]
two_replica_strategies = [mirrored_strategy_with_gpu_and_cpu, mirrored_strategy_with_two_gpus, tpu_strategy]
multidevice_strategies = two_replica_strategies
multiworker_strategies = [multi_worker_mirrored_2x1_cpu, multi_worker_mirrored_2x1_gpu, multi_worker_mirrored_2x2_gpu]
strategies_minus_default_and_tpu = [one_device_strategy, one_device_strategy_gpu, *two_replica_strategies[:2]]
strategies_minus_tpu = [default_strategy, *strategies_minus_default_and_tpu]
all_strategies = strategies_minus_tpu + tpu_strategies
all_strategies_minus_default = all_strategies[1:]
