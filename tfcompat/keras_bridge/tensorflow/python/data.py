"""The dataset classes, where Keras looks for them."""

from tfcompat.data.dataset import DatasetV2
from tfcompat.distribute.inputs import DistributedDataset

__all__ = ["DatasetV2", "DistributedDataset"]
