"""`contrib.framework`'s ways to make, find and load variables."""

from __future__ import annotations

import collections
import contextlib
import functools
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.graph import DeviceLike
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection, get_collection_ref
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import device_v1
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow import group as grouping
from tfcompat._src.saving.saver import checkpoint_initializers, checkpoint_reader
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Shape
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.util import logs
from tfcompat._src.v1.contrib.arg_scope import add_arg_scope
from tfcompat._src.variables.arguments import (
    CachingDevice,
    CollectionKeys,
    InitializerLike,
    Partitioner,
    Regularizer,
    ScopeLike,
)
from tfcompat._src.variables.scope import get_variable, get_variable_scope
from tfcompat._src.variables.variable import Variable, VariableAggregation, VariableSynchronization, VariableV1

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from tfcompat._src.runtime.session.session import BaseSession

VarList: TypeAlias = Sequence[Variable] | dict[str, Variable | list[Variable]]  # a dict gives the names in the file


@add_arg_scope
def variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike | None = None,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    collections: CollectionKeys | None = None,
    caching_device: CachingDevice | None = None,
    device: DeviceLike = None,
    partitioner: Partitioner | None = None,
    custom_getter: Callable[..., Variable] | None = None,
    use_resource: bool | None = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Variable:
    """`get_variable` on a device. A `custom_getter` stands in for `get_variable` itself."""
    options = {key: value for key, value in locals().items() if key not in ("name", "device", "custom_getter")}
    options["collections"] = list(dict.fromkeys([GraphKeys.GLOBAL_VARIABLES] if collections is None else collections))
    getter = (
        get_variable if custom_getter is None else functools.partial(custom_getter, reuse=get_variable_scope().reuse)
    )
    with device_v1(device) if device else contextlib.nullcontext():
        return getter(name, **options)


@add_arg_scope
def model_variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike = dtypes.float32,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    collections: CollectionKeys | None = None,
    caching_device: CachingDevice | None = None,
    device: DeviceLike = None,
    partitioner: Partitioner | None = None,
    custom_getter: Callable[..., Variable] | None = None,
    use_resource: bool | None = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Variable:
    """A variable that is also in the MODEL_VARIABLES collection."""
    collections = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    return variable(**{key: value for key, value in locals().items() if value is not None})


def local_variable(
    initial_value: InitializerLike,
    validate_shape: bool = True,
    name: str | None = None,
    use_resource: bool | None = None,
) -> Variable:
    """A variable that is not trainable, and is only in LOCAL_VARIABLES, so that a Saver leaves it out."""
    return VariableV1(
        initial_value, False, [GraphKeys.LOCAL_VARIABLES], validate_shape, name=name, use_resource=use_resource
    )


def global_variable(
    initial_value: InitializerLike,
    validate_shape: bool = True,
    name: str | None = None,
    use_resource: bool | None = None,
) -> Variable:
    """A variable that is not trainable, and is only in GLOBAL_VARIABLES."""
    return VariableV1(
        initial_value, False, [GraphKeys.GLOBAL_VARIABLES], validate_shape, name=name, use_resource=use_resource
    )


def add_once(key: str, var: Variable) -> None:
    if not any(var is known for known in get_collection_ref(key)):
        add_to_collection(key, var)


def add_model_variable(var: Variable) -> None:
    """Puts a variable in the MODEL_VARIABLES collection, unless it is there."""
    add_once(GraphKeys.MODEL_VARIABLES, var)


def get_variables(
    scope: ScopeLike | None = None, suffix: str | None = None, collection: str = GraphKeys.GLOBAL_VARIABLES
) -> list[Variable]:
    """The variables whose names start with the pattern `scope` and end with `suffix`."""
    pattern: Any = getattr(scope, "name", scope)
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def get_model_variables(scope: ScopeLike | None = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` among the model variables, which slim's layers make."""
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_local_variables(scope: ScopeLike | None = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` among the local variables."""
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: ScopeLike | None = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` among the trainable variables."""
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: ScopeLike | None = None) -> list[Variable]:
    """The global variables whose names, before the ":0", end with the pattern `suffix`."""
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: ScopeLike | None = None) -> list[Variable]:
    """The global variables whose names, after the last scope, are `given_name`."""
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_variables_to_restore(
    include: Sequence[str] | None = None, exclude: Sequence[str] | None = None
) -> list[Variable]:
    """The global variables in the scopes of the list `include` (by default all), less those in `exclude`.

    A scope is a pattern for the start of a name, so "fc1" covers "fc10/weights" too.
    """
    for label, scopes in (("include", include), ("exclude", exclude)):
        if not isinstance(scopes, (list, tuple, type(None))):
            raise TypeError(f"{label} is provided but is not a list or a tuple.")
    unwanted = {id(var) for scope in exclude or () for var in get_variables(scope)}
    return [
        var
        for scope in ([None] if include is None else include)
        for var in get_variables(scope)
        if id(var) not in unwanted
    ]


def get_unique_variable(var_op_name: str) -> Variable:
    """The global variable with exactly this name, given without ":0". ValueError if there is none."""
    for var in get_variables(re.escape(var_op_name)):
        if var.op.name == var_op_name:
            return var
    raise ValueError(f"Couldn't find variable {var_op_name}")


def get_variable_full_name(var: Variable) -> str:
    """The name under which a variable is saved. For a part of a partitioned variable it is the whole's."""
    return var._save_slice_info.full_name if var._save_slice_info else var.op.name


def filter_variables(
    var_list: Sequence[Variable],
    include_patterns: Sequence[str] | None = None,
    exclude_patterns: Sequence[str] | None = None,
    reg_search: bool = True,
) -> list[Variable]:
    """The variables whose names match one of `include_patterns`, if given, and none of `exclude_patterns`.

    A pattern may match anywhere in the name, or with `reg_search=False` only at its start.
    """

    def matches(var: Variable, patterns: Sequence[str]) -> bool:
        return any((re.search if reg_search else re.match)(pattern, var.name) for pattern in patterns)

    return [
        var
        for var in var_list
        if (include_patterns is None or matches(var, include_patterns)) and not matches(var, exclude_patterns or ())
    ]


def _assignment(pairs: Sequence[tuple[Variable, ArrayLike]]) -> tuple[Operation, dict[Tensor, np.ndarray]]:
    feeds = {
        raw.Placeholder(dtype=var.dtype.base_dtype, shape=var.shape): np.reshape(value, typing.cast(Shape, var.dims))
        for var, value in pairs
    }
    return grouping.group(*(var.assign(holder) for (var, _), holder in zip(pairs, feeds))), feeds


def assign_from_values(var_names_to_values: Mapping[str, ArrayLike]) -> tuple[Operation, dict[Tensor, np.ndarray]]:
    """An op, and the feeds with which it gives the named variables those values."""
    return _assignment(
        [(get_unique_variable(name.removesuffix(":0")), value) for name, value in var_names_to_values.items()]
    )


def assign_from_values_fn(var_names_to_values: Mapping[str, ArrayLike]) -> Callable[[BaseSession], object]:
    """A function of a Session that gives the named variables those values, reshaped to fit."""
    op, feeds = assign_from_values(var_names_to_values)
    return lambda session: session.run(op, feeds)


def _by_name(var_list: VarList) -> dict[str, list[Variable]]:
    if isinstance(var_list, dict):
        return {name: list(group) if isinstance(group, (list, tuple)) else [group] for name, group in var_list.items()}
    groups = collections.defaultdict(list)
    for var in var_list:
        groups[get_variable_full_name(var)].append(var)
    return groups


def _present(groups: dict[str, list[Variable]], model_path: str) -> dict[str, list[Variable]]:
    reader = checkpoint_reader.CheckpointReader(model_path)
    for name in groups:
        if not reader.has_tensor(name):
            logs.warning("Variable %s missing in checkpoint %s", name, model_path)
    return {name: group for name, group in groups.items() if reader.has_tensor(name)}


def assign_from_checkpoint(
    model_path: str, var_list: VarList, ignore_missing_vars: bool = False
) -> tuple[Operation, dict[Tensor, np.ndarray]]:
    """An op, and the feeds with which it loads variables from a checkpoint."""
    reader, groups, pairs = checkpoint_reader.CheckpointReader(model_path), _by_name(var_list), []
    for name, group in (_present(groups, model_path) if ignore_missing_vars else groups).items():
        if not reader.has_tensor(name):
            raise ValueError(f"Checkpoint is missing variable [{name}]")
        whole = reader.get_tensor(name)
        for var in group:
            part = var._save_slice_info
            value = (
                whole[tuple(slice(at, at + size) for at, size in zip(part.var_offset, part.var_shape))]
                if part
                else whole
            )
            if np.shape(value) != var.dims:
                raise ValueError(
                    f"Total size of new array must be unchanged for {name} "
                    f"lh_shape: [{np.shape(value)}], rh_shape: [{var.shape}]"
                )
            pairs.append((var, value))
    return _assignment(pairs)


def assign_from_checkpoint_fn(
    model_path: str, var_list: VarList, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[BaseSession], object] | None:
    """A function that loads the variables into a Session; None if the checkpoint has none of them."""
    if not var_list:
        raise ValueError("var_list cannot be empty")
    if ignore_missing_vars:
        var_list = {
            name: group if group[0]._save_slice_info else group[0]
            for name, group in _present(_by_name(var_list), model_path).items()
        }
    if not var_list:
        return None
    saver = Saver(var_list, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)


def load_checkpoint(filepattern: str) -> checkpoint_reader.CheckpointReader:
    """A reader for the checkpoint with this prefix, or for the latest one in this folder."""
    return checkpoint_reader.load_checkpoint(filepattern)


def load_variable(checkpoint_dir: str, name: str) -> Any:
    """The value stored under `name` in a checkpoint, given by its prefix or its folder."""
    return checkpoint_reader.load_variable(checkpoint_dir, name)


def list_variables(checkpoint_dir: str) -> list[tuple[str, list[int]]]:
    """The sorted `(name, shape)` pairs of a checkpoint, given by its prefix or its folder."""
    return checkpoint_reader.list_variables(checkpoint_dir)


def init_from_checkpoint(
    checkpoint_dir: str, assignment_map: Mapping[str, str | Variable | Sequence[Variable]]
) -> None:
    """`tf.train.init_from_checkpoint`: has the mapped variables' initializers read a checkpoint."""
    checkpoint_initializers.init_from_checkpoint(checkpoint_dir, assignment_map)


def analyze_vars(variables: Sequence[Variable], print_info: bool = False) -> tuple[int, int]:
    """The number of elements in the variables, and of bytes."""
    sizes = [var.shape.num_elements() or 0 for var in variables]
    weights = [size * var.dtype.size for size, var in zip(sizes, variables)]
    if print_info:
        print("---------\nVariables: name (type shape) [size]\n---------")
        for var, size, weight in zip(variables, sizes, weights):
            print(f"{var.name} ({var.dtype.name} {'x'.join(map(str, var.dims or ()))}) [{size}, bytes: {weight}]")
        print(f"Total size of variables: {sum(sizes)}\nTotal bytes of variables: {sum(weights)}")
    return sum(sizes), sum(weights)
