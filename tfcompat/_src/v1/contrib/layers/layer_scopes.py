"""What all of these layers do with their scopes, variables and outputs."""

from __future__ import annotations

import collections
import inspect
import weakref
from typing import Any, TypeAlias

from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.graph_collections import add_to_collections, get_collection
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.v1.contrib.model_variables import add_once, model_variable
from tfcompat._src.v1.layers.arguments import Activation, Ints, normalize_tuple
from tfcompat._src.variables.arguments import (
    CollectionKeys,
    CustomGetter,
    InitializerLike,
    Regularizer,
    Reuse,
    ScopeLike,
)
from tfcompat._src.variables.scope import variable_scope
from tfcompat._src.variables.scope_state import VariableScope
from tfcompat._src.variables.variable import Variable

VariablesCollections: TypeAlias = CollectionKeys | dict[str, CollectionKeys]  # for all variables, or by their names
_RENAMED = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}
_MODEL_OPTIONS = inspect.signature(model_variable).parameters.keys()
_aliases: weakref.WeakKeyDictionary[Graph, dict[str, list[str]]] = weakref.WeakKeyDictionary()


def get_variable_collections(variables_collections: VariablesCollections | None, name: str) -> CollectionKeys | None:
    """The collection keys for one kind of variable: its entry if they are a dict, and else all of them."""
    return variables_collections.get(name) if isinstance(variables_collections, dict) else variables_collections


def layer_scope(
    scope: ScopeLike | None, default_name: str, reuse: Reuse, variables_collections: VariablesCollections | None
) -> variable_scope:
    """A variable scope in which `tf.layers` makes model variables, under the names that slim gives them."""

    def make(getter: CustomGetter, name: str, **options: Any) -> Variable:
        folder, slash, short = name.rpartition("/")
        short = _RENAMED.get(short, short)
        options = {key: value for key, value in options.items() if key in _MODEL_OPTIONS}
        variable = model_variable(folder + slash + short, custom_getter=getter, **options)
        for key in (
            get_variable_collections(variables_collections, short.removeprefix("depthwise_").removeprefix("pointwise_"))
            or ()
        ):
            for part in [variable] if isinstance(variable, Variable) else variable:
                add_once(key, part)
        return variable

    return variable_scope(scope, default_name, reuse=reuse, custom_getter=make)


def parameter(
    name: str,
    shape: ShapeLike,
    dtype: DType,
    initializer: InitializerLike | None,
    variables_collections: VariablesCollections | None,
    trainable: bool,
    regularizer: Regularizer | None = None,
) -> Variable:
    keys = get_variable_collections(variables_collections, name)
    return model_variable(name, shape, dtype.base_dtype, initializer, regularizer, trainable, keys)


def _aliases_of(tensor: Tensor) -> list[str]:
    return _aliases.setdefault(tensor.graph, {}).setdefault(tensor.name, [])


def collect_named_outputs(collections: CollectionKeys | str | None, alias: str, outputs: Tensor) -> Tensor:
    """Adds `outputs` to collections, from which `convert_collection_to_dict` gives it under `alias`."""
    if collections and not executing_eagerly():
        _aliases_of(outputs).append(alias.removesuffix("/"))
        add_to_collections(collections, outputs)
    return outputs


def get_tensor_aliases(tensor: Tensor) -> list[str]:
    """The names under which layers collected this tensor; failing that, its own name without ":0"."""
    return _aliases_of(tensor) or [tensor.name.removesuffix(":0")]


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> dict[str, Tensor]:
    """An OrderedDict from each alias of the collection's tensors to the tensor, such as a network's end points."""
    named = collections.OrderedDict(
        (alias, tensor) for tensor in get_collection(collection) for alias in get_tensor_aliases(tensor)
    )
    if clear_collection:
        get_default_graph().clear_collection(collection)
    return named


def finished(
    outputs: Tensor,
    activation_fn: Activation | None,
    outputs_collections: CollectionKeys | str | None,
    scope: VariableScope,
) -> Tensor:
    return collect_named_outputs(
        outputs_collections, scope.name, outputs if activation_fn is None else activation_fn(outputs)
    )


def channel_order(data_format: str | None) -> str:
    if data_format not in (None, "NWC", "NCW", "NHWC", "NCHW", "NDHWC", "NCDHW"):
        raise ValueError(f"Invalid data_format: {data_format!r}")
    return "channels_first" if data_format and data_format.startswith("NC") else "channels_last"


def last_dimension(shape: TensorShape, min_rank: int = 1) -> int:
    """The size of the last axis. ValueError if it is unknown, or the rank is below `min_rank`."""
    size = shape.with_rank_at_least(min_rank).as_list()[-1]
    if size is None:
        raise ValueError("last dimension shape must be known but is None")
    return size


def two_element_tuple(int_or_tuple: Ints) -> tuple[int, ...]:
    """A pair of ints, from one int or from a sequence of two."""
    return normalize_tuple(int_or_tuple, 2, "int_or_tuple")
