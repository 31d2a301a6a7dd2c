"""Resources other than variables that a graph must create before it runs, and the ops that do and check that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array import gather
from tfcompat._src.ops.control_flow import group
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation


class Resource(NamedTuple):
    handle: Tensor
    create: Operation
    is_initialized: Tensor


def register_resource(handle: Tensor, create_op: Operation, is_initialized_op: Tensor, is_shared: bool = True) -> None:
    key = GraphKeys.RESOURCES if is_shared else GraphKeys.LOCAL_RESOURCES
    add_to_collection(key, Resource(handle, create_op, is_initialized_op))


def shared_resources() -> list[Resource]:
    return get_collection(GraphKeys.RESOURCES)


def local_resources() -> list[Resource]:
    return get_collection(GraphKeys.LOCAL_RESOURCES)


def initialize_resources(resource_list: Sequence[Resource], name: str = "init") -> Operation:
    return group.group(*[each.create for each in resource_list], name=name)


def names_not_ready(names: list[str], ready: list[Tensor]) -> Tensor:
    """A string vector of the names whose boolean scalar in `ready` is false."""
    everything = convert(np.array(names, object), dtypes.string)
    return gather.boolean_mask(everything, raw.LogicalNot(raw.Pack(ready))) if names else everything


def report_uninitialized_resources(
    resource_list: Sequence[Resource] | None = None, name: str = "report_uninitialized_resources"
) -> Tensor:
    resources = shared_resources() + local_resources() if resource_list is None else resource_list
    with op_scope(name):
        return names_not_ready([each.handle.name for each in resources], [each.is_initialized for each in resources])
