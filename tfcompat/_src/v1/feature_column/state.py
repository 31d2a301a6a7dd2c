"""The variables and tables of feature columns, kept in the Keras layer that uses the columns."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.variables.partitioned import PartitionedVariable
from tfcompat._src.variables.scope import get_variable
from tfcompat._src.variables.trackable import Trackable, no_manual_dependency_tracking_scope

if TYPE_CHECKING:
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.v1.feature_column.protocol import FeatureColumn
    from tfcompat._src.variables.arguments import InitializerFn
    from tfcompat._src.variables.variable import Variable


class StateManager:
    """Makes and finds each column's variables and tables. `layer` tracks them under the columns' names."""

    def __init__(self, layer: Any, trainable: bool) -> None:
        self._layer, self._trainable = layer, trainable
        # Keras's subclass fills the first of these itself.
        self._cols_to_vars_map: dict[FeatureColumn, dict[str, Variable]] = collections.defaultdict(dict)
        self._resources: dict[tuple[FeatureColumn, str], object] = {}
        if layer is not None and not hasattr(layer, "_resources"):
            layer._resources = {}

    def create_variable(
        self,
        feature_column: FeatureColumn,
        name: str,
        shape: Sequence[int],
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        use_resource: bool = True,
        initializer: InitializerFn | None = None,
    ) -> Variable:
        """Adds a weight to the layer with `get_variable`, so a variable scope's partitioner applies."""
        own = self._cols_to_vars_map[feature_column]
        if name in own:
            raise ValueError(f"Variable already exists: {name} of the column {feature_column.name}.")
        options = {"initializer": initializer, "trainable": trainable and self._trainable, "use_resource": use_resource}
        with no_manual_dependency_tracking_scope(self._layer):
            made = own[name] = self._layer.add_weight(name, shape, dtype, getter=get_variable, **options)
        is_split = isinstance(made, PartitionedVariable)
        for part in made if is_split else [made]:
            offset = f"/{part._save_slice_info.var_offset[0]}" if is_split else ""
            self._layer._track_trackable(part, f"{feature_column.name}/{name}{offset}")
        return own[name]

    def get_variable(self, feature_column: FeatureColumn, name: str) -> Variable:
        """The variable that `create_variable` made."""
        if name not in self._cols_to_vars_map[feature_column]:
            raise ValueError(f"Variable does not exist: {name} of the column {feature_column.name}.")
        return self._cols_to_vars_map[feature_column][name]

    def add_resource(self, feature_column: FeatureColumn, resource_name: str, resource: object) -> None:
        """Keeps something that is no variable, such as a table."""
        self._resources[feature_column, resource_name] = resource
        if self._layer is not None and isinstance(resource, Trackable):
            self._layer._resources.setdefault(feature_column.name, {}).setdefault(resource_name, resource)

    def has_resource(self, feature_column: FeatureColumn, resource_name: str) -> bool:
        """Whether `add_resource` was called with these."""
        return (feature_column, resource_name) in self._resources

    def get_resource(self, feature_column: FeatureColumn, resource_name: str) -> Any:
        """What `add_resource` kept."""
        if not self.has_resource(feature_column, resource_name):
            raise ValueError(f"Resource does not exist: {resource_name} of the column {feature_column.name}.")
        return self._resources[feature_column, resource_name]
