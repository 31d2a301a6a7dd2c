"""What every feature column offers to the layers that use it, and how it is written into a Keras config."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from tfcompat._src.composites.sparse_tensor import SparseTensor, SparseTensorValue
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.ops.array import concat, reshape
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.sparse import layout
from tfcompat._src.types import dtypes
from tfcompat._src.variables.initializers import initializers

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.ops.io.parsing_features import FixedLenFeature, VarLenFeature
    from tfcompat._src.types.shapes import TensorShape
    from tfcompat._src.v1.feature_column.state import StateManager

Features: TypeAlias = "Mapping[str, TensorLike | SparseTensor | SparseTensorValue]"
ParseSpec: TypeAlias = "dict[str, FixedLenFeature | VarLenFeature]"
Config: TypeAlias = dict[str, Any]
CustomObjects: TypeAlias = Mapping[str, Any] | None

_classes: dict[str, type[FeatureColumn]] = {}


class FeatureColumn:
    """Says how a model reads one feature. Ours are dataclasses, whose fields are their config."""

    name: Any

    def __init_subclass__(cls) -> None:
        _classes.setdefault(cls.__name__, cls)

    def __lt__(self, other: object) -> bool:
        return str(self) < str(other)  # columns are keys of dicts that `tf.nest` sorts

    def __gt__(self, other: object) -> bool:
        return str(self) > str(other)

    @property
    def parse_example_spec(self) -> ParseSpec:
        """How to parse the column's features from an `Example`."""
        raise NotImplementedError

    @property
    def _scope_name(self) -> str:
        return re.sub(r"[^A-Za-z0-9_.\-]", "_", self.name)

    def create_state(self, state_manager: StateManager) -> None:
        """Makes the column's variables, if it has any."""

    def transform_feature(self, transformation_cache: FeatureTransformationCache, state_manager: StateManager) -> Any:
        """What the column makes of its features. The cache asks for it once."""
        raise NotImplementedError

    def get_config(self) -> Config:
        """The arguments that make the column again, as plain data."""
        return {field.name: _plain(getattr(self, field.name)) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    @classmethod
    def from_config(
        cls, config: Config, custom_objects: CustomObjects = None, columns_by_name: Config | None = None
    ) -> Self:
        """The column that `get_config` described. `custom_objects` has its functions by name."""

        def revived(field: str, value: Any) -> object:
            if field == "dtype":
                return dtypes.as_dtype(value)
            if field in ("initializer", "normalizer_fn"):
                return _function(value, custom_objects)
            if isinstance(value, list | tuple):
                return tuple(revived("", each) for each in value)
            return (
                deserialize_feature_column(value, custom_objects, columns_by_name) if isinstance(value, dict) else value
            )

        return cls(**{field: revived(field, value) for field, value in config.items()})


def is_feature_column_v2(feature_columns: Iterable[object]) -> bool:
    """Whether Keras's layers can take all the columns."""
    return all(isinstance(each, FeatureColumn) for each in feature_columns)


def _plain(value: Any) -> object:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, dtypes.DType):
        return value.name
    if hasattr(value, "get_config") and not isinstance(value, type):
        return {"class_name": type(value).__name__, "config": value.get_config()}
    return value.__name__ if callable(value) else value


def _function(stored: Any, custom_objects: CustomObjects) -> object:
    if stored is None or callable(stored):
        return stored
    name = stored if isinstance(stored, str) else stored["class_name"]
    built_in = getattr(initializers, name, None)
    found = (custom_objects or {}).get(name, built_in if isinstance(built_in, type) else None)
    if found is None:
        raise ValueError(f"Unknown object: {name}. Pass it in `custom_objects`.")
    if isinstance(stored, str):
        return found() if isinstance(found, type) else found
    return found.from_config(stored["config"])


def serialize_feature_column(fc: FeatureColumn | str) -> Config | str:
    """A column's class name and config. A feature's name stands for itself."""
    if not isinstance(fc, FeatureColumn | str):
        raise ValueError(f"Instance: {fc} is not a FeatureColumn")
    return fc if isinstance(fc, str) else {"class_name": type(fc).__name__, "config": fc.get_config()}


def deserialize_feature_column(
    config: Config | str, custom_objects: CustomObjects = None, columns_by_name: Config | None = None
) -> Any:
    """Undoes `serialize_feature_column`. Calls that share `columns_by_name` share their equal columns."""
    if isinstance(config, str):
        return config
    if not isinstance(config, dict) or not {"class_name", "config"} <= config.keys():
        raise ValueError(f"Improper config format: {config}")
    name, made = config["class_name"], {} if columns_by_name is None else columns_by_name
    kind = (custom_objects or {}).get(name) or _classes.get(name)
    if not (isinstance(kind, type) and issubclass(kind, FeatureColumn)):
        raise ValueError(f"Unknown feature column: {name}. Pass its class in `custom_objects`.")
    column = kind.from_config(config["config"], custom_objects=custom_objects, columns_by_name=made)
    return made.setdefault(f"{name}:{column.name}", column)


class FeatureTransformationCache:
    """One batch of features, and what columns have made of them."""

    def __init__(self, features: Features) -> None:
        self._features: dict[object, Any] = dict(features.items())
        self._found: dict[object, Any] = {}

    def get(self, key: FeatureColumn | str, state_manager: StateManager, training: bool | None = None) -> Any:
        """A column's transformed feature, or a named feature with at least two dimensions."""
        if key not in self._found:
            if key in self._features:
                self._found[key] = _batch(self._features[key], key)
            elif isinstance(key, FeatureColumn):
                wants_phase = "training" in key.transform_feature.__code__.co_varnames
                phase = {"training": training} if wants_phase else {}
                self._found[key] = key.transform_feature(self, state_manager, **phase)
            else:
                raise ValueError(f"Feature {key} is not in features dictionary.")
        return self._found[key]


def _batch(value: Any, key: object) -> Tensor | SparseTensor:
    if isinstance(value, (SparseTensor, SparseTensorValue)):
        value = SparseTensor.from_value(value)
        if value.shape.rank is None:
            return layout.reshape(value, _two_or_more(value.dense_shape, key))
        return layout.expand_dims(value, -1) if value.shape.rank == 1 else value
    value = convert(value)
    if value.dims == ():
        raise ValueError(f"Feature (key: {key}) cannot have rank 0. Given: {value}")
    if value.dims is None:
        return reshape.reshape(value, _two_or_more(reshape.shape(value), key))
    return reshape.expand_dims(value, -1) if len(value.dims) == 1 else value


def _two_or_more(shape: Tensor, key: object) -> Tensor:
    """The shape, with a 1 added if it is a vector's."""
    rank = reshape.size(shape)
    with control_dependencies([asserts.Assert(rank > 0, [f"Feature (key: {key}) cannot have rank 0."])]):
        return concat.concat([shape, [1]], 0)[: raw.Maximum(rank, 2)]


class DenseColumn(FeatureColumn):
    """A column that gives each example numbers of the shape `variable_shape`."""

    @property
    def variable_shape(self) -> TensorShape:
        """The shape of one example's values."""
        raise NotImplementedError

    def get_dense_tensor(self, transformation_cache: FeatureTransformationCache, state_manager: StateManager) -> Tensor:
        """The values of a batch."""
        return transformation_cache.get(self, state_manager)  # type: ignore[no-any-return]


class TensorSequenceLengthPair(NamedTuple):
    dense_tensor: Tensor
    sequence_length: Tensor


class SequenceDenseColumn(FeatureColumn):
    """A column that gives each step of each example a vector."""

    TensorSequenceLengthPair = TensorSequenceLengthPair
    variable_shape: Any

    def get_sequence_dense_tensor(
        self, transformation_cache: FeatureTransformationCache, state_manager: StateManager
    ) -> tuple[Tensor, Tensor]:
        """The padded values of a batch, and each example's number of steps."""
        raise NotImplementedError


class IdWeightPair(NamedTuple):
    id_tensor: SparseTensor
    weight_tensor: SparseTensor | None


class CategoricalColumn(FeatureColumn):
    """A column that gives each example ids below `num_buckets`."""

    IdWeightPair = IdWeightPair
    num_buckets: Any

    def get_sparse_tensors(
        self, transformation_cache: FeatureTransformationCache, state_manager: StateManager
    ) -> tuple[SparseTensor, SparseTensor | None]:
        """The ids of a batch, and their weights if they have any."""
        return IdWeightPair(transformation_cache.get(self, state_manager), None)
