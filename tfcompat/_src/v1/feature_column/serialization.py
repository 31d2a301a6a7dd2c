"""Feature columns to and from Keras configs, with every class of column known."""

from collections.abc import Iterable

from tfcompat._src.v1.feature_column import categorical, dense, sequence  # noqa: F401 - defining a class registers it
from tfcompat._src.v1.feature_column.protocol import (
    Config,
    CustomObjects,
    FeatureColumn,
    deserialize_feature_column,
    serialize_feature_column,
)

__all__ = [
    "deserialize_feature_column",
    "deserialize_feature_columns",
    "serialize_feature_column",
    "serialize_feature_columns",
]


def serialize_feature_columns(feature_columns: Iterable[FeatureColumn]) -> list[Config | str]:
    """The config of each column."""
    return [serialize_feature_column(column) for column in feature_columns]


def deserialize_feature_columns(configs: Iterable[Config], custom_objects: CustomObjects = None) -> list[FeatureColumn]:
    """The columns that `configs` describe. Those that stood on one column do so again."""
    made: Config = {}
    return [deserialize_feature_column(config, custom_objects, made) for config in configs]
