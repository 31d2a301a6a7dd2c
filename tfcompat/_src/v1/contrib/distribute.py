"""`tf.contrib.distribute`'s own form of the mirrored strategy."""

from collections.abc import Sequence

from tfcompat._src.data.dataset import DatasetV2
from tfcompat._src.distribute import strategies
from tfcompat._src.distribute.inputs import DistributedIteratorV1
from tfcompat._src.distribute.reductions import CrossDeviceOps


class MirroredStrategy(strategies.MirroredStrategy):
    """A mirrored strategy that can be given a number of GPUs in place of `devices`; 0 means the CPU.

    `num_gpus_per_worker` and `cross_tower_ops` are other names of the arguments before them. `auto_shard_dataset`
    has no effect, as in TensorFlow 1.15.
    """

    def __init__(
        self,
        devices: Sequence[str] | None = None,
        num_gpus: int | None = None,
        num_gpus_per_worker: int | None = None,
        cross_device_ops: CrossDeviceOps | None = None,
        auto_shard_dataset: bool = False,
        cross_tower_ops: CrossDeviceOps | None = None,
    ) -> None:
        if sum(each is not None for each in (devices, num_gpus, num_gpus_per_worker)) > 1:
            raise ValueError("Give only one of `devices`, `num_gpus` and `num_gpus_per_worker`.")
        if (count := num_gpus_per_worker if num_gpus is None else num_gpus) is not None:
            devices = [f"/device:GPU:{index}" for index in range(count)] or ["/device:CPU:0"]
        super().__init__(devices, cross_device_ops or cross_tower_ops)

    def make_dataset_iterator(self, dataset: DatasetV2) -> DistributedIteratorV1:
        """An iterator that gives each replica a whole batch of `dataset`, where `tf.distribute`'s splits one."""
        return self.make_input_fn_iterator(lambda context: dataset)
