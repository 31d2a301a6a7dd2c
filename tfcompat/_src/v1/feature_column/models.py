"""TensorFlow 1's functions that combine feature columns into a model's first layer."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.ops.array import concat, creation, reshape
from tfcompat._src.ops.debugging.asserts import assert_equal
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.nn.embedding import safe_embedding_lookup_sparse_v1
from tfcompat._src.ops.sparse import layout
from tfcompat._src.types import dtypes
from tfcompat._src.v1.feature_column.protocol import (
    CategoricalColumn,
    DenseColumn,
    FeatureColumn,
    FeatureTransformationCache,
    SequenceDenseColumn,
)
from tfcompat._src.v1.feature_column.state import StateManager
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable, variable_scope

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.ops.io.parsing_features import FixedLenFeature, VarLenFeature
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.v1.feature_column.protocol import Features
    from tfcompat._src.variables.arguments import CollectionKeys, InitializerFn
    from tfcompat._src.variables.base import Variable


class _Variables(StateManager):
    """Makes the variables of one column in the present variable scope, and remembers them."""

    def __init__(self, collections: CollectionKeys | None, trainable: bool) -> None:
        super().__init__(None, trainable)
        self._collections = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
        self.made = list[Any]()

    def add(
        self,
        name: str,
        shape: Sequence[int],
        initializer: InitializerFn | None,
        trainable: bool = True,
        dtype: DTypeLike | None = None,
    ) -> Any:
        options: Any = {"trainable": self._trainable and trainable, "collections": self._collections}
        self.made.append(get_variable(name, shape, dtype or dtypes.float32, initializer, **options))
        return self.made[-1]

    def create_variable(
        self,
        feature_column: FeatureColumn,
        name: str,
        shape: Sequence[int],
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        use_resource: bool = True,
        initializer: InitializerFn | None = None,
    ) -> Any:
        return self._cols_to_vars_map[feature_column].setdefault(
            name, self.add(name, shape, initializer, trainable, dtype)
        )


def _matrix(column: DenseColumn, cache: FeatureTransformationCache, variables: _Variables) -> Tensor:
    column.create_state(variables)
    values = column.get_dense_tensor(cache, variables)
    return reshape.reshape(values, [reshape.shape(values)[0], math.prod(column.variable_shape.as_list())])


def _in_order(feature_columns: FeatureColumn | Iterable[FeatureColumn]) -> list[FeatureColumn]:
    if isinstance(feature_columns, dict):
        raise ValueError("Expected feature_columns to be iterable, found dict.")
    columns = [feature_columns] if isinstance(feature_columns, FeatureColumn) else list(feature_columns)
    if not columns:
        raise ValueError("feature_columns must not be empty.")
    for column in columns:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"Items of feature_columns must be a FeatureColumn. Given: {column!r}.")
    names = [column.name for column in columns]
    if len(set(names)) < len(names):
        raise ValueError(f"Duplicate feature column name found among {names}.")
    return sorted(columns, key=lambda column: column.name)


def sequence_input_layer(
    features: Features,
    feature_columns: FeatureColumn | Iterable[FeatureColumn],
    weight_collections: CollectionKeys | None = None,
    trainable: bool = True,
) -> tuple[Tensor, Tensor]:
    """The columns side by side for each step of each example, and the examples' lengths, on which all must agree."""
    cache, steps, lengths = FeatureTransformationCache(features), [], []
    with variable_scope(None, "sequence_input_layer"):
        for column in _in_order(feature_columns):
            if not isinstance(column, SequenceDenseColumn):
                raise ValueError(f"{column.name} is not dense. Wrap it with an embedding_column or indicator_column.")
            variables = _Variables(weight_collections, trainable)
            with variable_scope(None, column._scope_name):
                column.create_state(variables)
                values, length = column.get_sequence_dense_tensor(cache, variables)
            shape, width = reshape.shape(values), math.prod(column.variable_shape.as_list())
            steps.append(reshape.reshape(values, [shape[0], shape[1], width]))
            lengths.append(length)
        with control_dependencies([assert_equal(lengths[0], other) for other in lengths[1:]]):
            return concat.concat(steps, -1), creation.identity(lengths[0])


def input_layer(
    features: Features,
    feature_columns: FeatureColumn | Iterable[FeatureColumn],
    weight_collections: CollectionKeys | None = None,
    trainable: bool = True,
    cols_to_vars: dict[FeatureColumn | str, list[Variable]] | None = None,
    cols_to_output_tensors: dict[FeatureColumn, Tensor] | None = None,
) -> Tensor:
    """One row for each example: the columns side by side, in the order of their names."""
    outputs: dict[FeatureColumn, Tensor] = {}
    cache = FeatureTransformationCache(features)
    with variable_scope(None, "input_layer"):
        for column in _in_order(feature_columns):
            if not isinstance(column, DenseColumn):
                raise ValueError(f"{column.name} is not dense. Wrap it with an embedding_column or indicator_column.")
            variables = _Variables(weight_collections, trainable)
            with variable_scope(None, column._scope_name):
                if op_count.is_on() and (ids := getattr(column, "categorical_column", None)):
                    ids.get_sparse_tensors(cache, variables)  # 1.15 makes these ops before the weights
                outputs[column] = _matrix(column, cache, variables)
            if cols_to_vars is not None:
                cols_to_vars[column] = variables.made
    if cols_to_output_tensors is not None:
        cols_to_output_tensors.update(outputs)
    return concat.concat(list(outputs.values()), 1)


def _weighted_sum(
    column: Any, cache: FeatureTransformationCache, units: int, combiner: str, variables: _Variables
) -> Tensor:
    if not isinstance(column, CategoricalColumn):
        inputs = _matrix(column, cache, variables)
        return inputs @ variables.add("weights", (column.variable_shape.num_elements(), units), initializers.Zeros())
    table = variables.add("weights", (column.num_buckets, units), initializers.Zeros())
    ids, weights = [
        part if part is None or part.shape.rank == 2 else layout.reshape(part, [part.dense_shape[0], -1])
        for part in column.get_sparse_tensors(cache, variables)
    ]
    assert ids is not None  # only the weights are optional
    return safe_embedding_lookup_sparse_v1(table, ids, weights, combiner)


def linear_model(
    features: Features,
    feature_columns: FeatureColumn | Iterable[FeatureColumn],
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: CollectionKeys | None = None,
    trainable: bool = True,
    cols_to_vars: dict[FeatureColumn | str, list[Variable]] | None = None,
) -> Tensor:
    """A weighted sum of the columns, and a bias; the weights start at zero."""
    terms, made = [], {} if cols_to_vars is None else cols_to_vars
    cache = FeatureTransformationCache(features)
    with variable_scope(None, "linear_model"):
        for column in _in_order(feature_columns):
            variables = _Variables(weight_collections, trainable)
            with variable_scope(None, column._scope_name):
                terms.append(_weighted_sum(column, cache, units, sparse_combiner, variables))
            made[column] = variables.made
        made["bias"] = [_Variables(weight_collections, trainable).add("bias_weights", [units], initializers.Zeros())]
        return raw.BiasAdd(arithmetic.add_n(terms), made["bias"][0], name="weighted_sum")


def make_parse_example_spec(feature_columns: Iterable[FeatureColumn]) -> dict[str, FixedLenFeature | VarLenFeature]:
    """What `parse_example` needs to read the columns' features."""
    spec: dict[str, FixedLenFeature | VarLenFeature] = {}
    for column in feature_columns:
        for key, value in column.parse_example_spec.items():
            if spec.setdefault(key, value) != value:
                raise ValueError(f"feature_columns contain different parse_spec for key {key}: {value}, {spec[key]}")
    return spec
