"""Feature columns to and from Keras configs, with every class of column known."""

from tfcompat._src.v1.feature_column import categorical, dense, sequence  # noqa: F401 - defining a class registers it
from tfcompat._src.v1.feature_column.protocol import deserialize_feature_column, serialize_feature_column

__all__ = ["deserialize_feature_column", "serialize_feature_column"]
