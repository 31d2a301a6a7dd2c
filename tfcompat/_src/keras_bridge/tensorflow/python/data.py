"""The dataset classes, where Keras looks for them."""

from tfcompat._src.data.dataset import DatasetV2
from tfcompat._src.distribute.inputs import DistributedDataset

__all__ = ["DatasetV2", "DistributedDataset"]
