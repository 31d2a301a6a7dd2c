"""The strategies, which differ in the devices and workers that their replicas are on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.distribute import cluster
from tfcompat._src.distribute.context import Device, canonicalize, resolve
from tfcompat._src.distribute.extended import StrategyExtended
from tfcompat._src.distribute.reductions import CommunicationImplementation, CommunicationOptions, CrossDeviceOps
from tfcompat._src.distribute.strategy import Strategy
from tfcompat._src.graph import context
from tfcompat._src.runtime.devices import devices as local
from tfcompat._src.runtime.devices import workers
from tfcompat._src.types.device_spec import DeviceSpecV2

if TYPE_CHECKING:
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.distribute.cluster import ClusterResolver
    from tfcompat._src.distribute.inputs import InputContext, InputOptions


def _places_named(names: Sequence[Any]) -> list[str]:
    places = [resolve(name) for name in names]
    if not places:
        raise ValueError("Got an empty `devices` list. Leave it out to use all GPUs, or else the CPU.")
    if len(set(places)) < len(places):
        raise ValueError(f"No duplicates allowed in `devices` argument: {places}")
    if not context.executing_eagerly_outside_functions():
        return places  # a Session's `device_count` makes the CPUs later
    known = [device.name for device in local.list_logical_devices()]
    for place in places:
        spec = DeviceSpecV2.from_string(place)
        if spec.device_type == "CPU" and f"/device:CPU:{spec.device_index}" not in known:
            raise ValueError(
                f"The device {place} does not exist. The devices are {', '.join(known)}. "
                "tf.config.set_logical_device_configuration splits the CPU into several."
            )
    return places


def _all_gpus_or_cpu() -> list[str]:
    return [canonicalize(device) for device in local.list_logical_devices("GPU")] or [canonicalize("CPU:0")]


class DefaultStrategy(Strategy):
    """In force outside every scope: one replica, and nothing is changed."""

    _is_default = True

    def __init__(self) -> None:
        super().__init__(StrategyExtended(self, [None], mirrors=False))

    def experimental_distribute_dataset(self, dataset: DatasetV2, options: InputOptions | None = None) -> DatasetV2:
        return dataset

    def distribute_datasets_from_function(
        self, dataset_fn: Callable[[InputContext], DatasetV2], options: InputOptions | None = None
    ) -> DatasetV2:
        from tfcompat._src.distribute.inputs import InputContext

        return dataset_fn(InputContext())

    experimental_distribute_datasets_from_function = distribute_datasets_from_function


class OneDeviceStrategy(Strategy):
    """One replica, with its variables and work on `device`.

    As with `tf.device`, a device that does not exist is replaced by the default one.
    """

    def __init__(self, device: str) -> None:
        super().__init__(StrategyExtended(self, [resolve(device)], mirrors=False))


class MirroredStrategy(Strategy):
    """One replica on each of several devices of this machine: by default every GPU, or else the CPU.

    Variables made in its scope have a copy on each. An absent GPU's replica runs on the default device. A CPU that
    does not exist, or a device that is named twice, is a ValueError. XLA chooses how to reduce, whatever
    `cross_device_ops` says.

    >>> strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    >>> with strategy.scope():
    ...     weight = tf.Variable(2.0)
    >>> float(strategy.reduce("SUM", strategy.run(lambda: weight * 3), axis=None))
    6.0
    """

    _collective_key_base = 0  # programs raise it to keep TensorFlow's collectives apart; ours need no keys

    def __init__(self, devices: Sequence[Any] | None = None, cross_device_ops: CrossDeviceOps | None = None) -> None:
        places = _all_gpus_or_cpu() if devices is None else _places_named(devices)
        super().__init__(StrategyExtended(self, places, mirrors=True))


class CentralStorageStrategy(MirroredStrategy):
    """Gives the same numbers as keeping each variable on `parameter_device` would, but mirrors them."""

    def __init__(self, compute_devices: Sequence[Any] | None = None, parameter_device: Device | None = None) -> None:
        super().__init__(compute_devices)


class TPUStrategy(Strategy):
    """One replica on each TPU core of this host."""

    def __init__(
        self,
        tpu_cluster_resolver: ClusterResolver | None = None,
        experimental_device_assignment: object = None,
        experimental_spmd_xla_partitioning: bool = False,
    ) -> None:
        if experimental_device_assignment is not None or experimental_spmd_xla_partitioning:
            raise NotImplementedError("Splitting one replica over several TPU cores is not supported.")
        self.cluster_resolver = tpu_cluster_resolver
        super().__init__(StrategyExtended(self, [canonicalize(core) for core in cluster.tpu_cores()], mirrors=True))


class _ExtendedOfWorker(StrategyExtended):
    """Also says which task of the cluster this process is. Keras 2 names a worker's temporary folders by that."""

    experimental_between_graph = True

    def __init__(self, strategy: Strategy, resolver: ClusterResolver, count: int, index: int) -> None:
        super().__init__(strategy, _all_gpus_or_cpu(), True, count, index)
        spec = resolver.cluster_spec()
        self._cluster_spec = spec if spec.jobs else None
        self._task_type, self._task_id = (resolver.task_type, resolver.task_id) if spec.jobs else (None, None)
        self._num_workers, self._id_in_cluster, self._is_chief = count, index, self.should_checkpoint


class MultiWorkerMirroredStrategy(Strategy):
    """One replica on each GPU, or else on the CPU, of every worker that `TF_CONFIG` lists."""

    def __init__(
        self, cluster_resolver: ClusterResolver | None = None, communication_options: CommunicationOptions | None = None
    ) -> None:
        self.cluster_resolver = resolver = cluster_resolver or cluster.TFConfigClusterResolver()
        addresses, index = cluster.workers_of(resolver)
        if len(addresses) > 1:
            workers.join(addresses, index, getattr(communication_options, "timeout_seconds", None))
        super().__init__(_ExtendedOfWorker(self, resolver, max(len(addresses), 1), index))

    @classmethod
    def _from_local_devices(
        cls, devices: Sequence[Any], communication_options: CommunicationOptions | None = None
    ) -> Self:
        strategy = cls(None, communication_options)
        strategy.extended._places = tuple(_places_named(devices))
        return strategy


class ExperimentalMultiWorkerMirroredStrategy(MultiWorkerMirroredStrategy):
    """MultiWorkerMirroredStrategy with its older arguments. `communication` has no effect."""

    def __init__(
        self,
        communication: CommunicationImplementation = CommunicationImplementation.AUTO,
        cluster_resolver: ClusterResolver | None = None,
    ) -> None:
        super().__init__(cluster_resolver, CommunicationOptions(implementation=communication))
