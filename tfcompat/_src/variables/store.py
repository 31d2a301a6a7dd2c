"""The store behind `get_variable`: it makes variables by name, and finds them again."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, executing_eagerly_outside_functions, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, add_to_collections, get_collection_ref
from tfcompat._src.graph.scopes import colocate_with, init_scope, name_scope_v1, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.decorators import fn_args, has_kwargs
from tfcompat._src.variables import partitioned
from tfcompat._src.variables.arguments import (
    Aggregation,
    CachingDevice,
    CollectionKeys,
    Constraint,
    CustomGetter,
    InitializerFn,
    InitializerLike,
    Partitioner,
    Regularizer,
    Reuse,
    Synchronization,
)
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.initializers.partition_info import PartitionInfo
from tfcompat._src.variables.resource import ResourceVariable
from tfcompat._src.variables.variable import (
    SaveSliceInfo,
    Variable,
    VariableAggregation,
    VariableSynchronization,
    VariableV1,
    validate_synchronization_aggregation_trainable,
)

if TYPE_CHECKING:
    from tfcompat._src.variables.partitioned import PartitionedVariable

STORE_KEY = ("__variable_store",)


class _ReuseMode(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _ReuseMode.AUTO_REUSE


class VariableStore:
    """Variables by full name. Eagerly it keeps them only as part of an EagerVariableStore."""

    def __init__(self) -> None:
        self._vars: dict[str, Variable] = {}
        self._partitioned_vars: dict[str, PartitionedVariable] = {}
        self._store_eager_variables = False

    def get_variable(
        self,
        name: str,
        shape: ShapeLike = None,
        dtype: DTypeLike = dtypes.float32,
        initializer: InitializerLike | None = None,
        regularizer: Regularizer | None = None,
        reuse: Reuse = None,
        trainable: bool | None = None,
        collections: CollectionKeys | None = None,
        caching_device: CachingDevice | None = None,
        partitioner: Partitioner | None = None,
        validate_shape: bool = True,
        use_resource: bool | None = None,
        custom_getter: CustomGetter | None = None,
        constraint: Constraint | None = None,
        synchronization: Synchronization = VariableSynchronization.AUTO,
        aggregation: Aggregation = VariableAggregation.NONE,
    ) -> Any:
        if custom_getter is not None and not callable(custom_getter):
            raise ValueError(f"Passed a custom_getter which is not callable: {custom_getter}")
        if executing_eagerly_outside_functions():
            use_resource = True
        if executing_eagerly() and self._store_eager_variables:
            reuse = AUTO_REUSE
        elif executing_eagerly() and reuse:
            raise RuntimeError("When executing eagerly, variables can be reused only in an EagerVariableStore.")
        dtype = getattr(dtype, "base_dtype", dtype)
        synchronization, aggregation, trainable = validate_synchronization_aggregation_trainable(
            synchronization, aggregation, trainable, name
        )
        options = {key: value for key, value in locals().items() if key not in ("self", "custom_getter")}
        if custom_getter is None:
            return self._get(**options)
        if "constraint" not in fn_args(custom_getter) and not has_kwargs(custom_getter):
            del options["constraint"]
        return custom_getter(getter=self._get, **options)

    def _get(
        self,
        name: str,
        shape: ShapeLike = None,
        dtype: DTypeLike = dtypes.float32,
        initializer: InitializerLike | None = None,
        regularizer: Regularizer | None = None,
        reuse: Reuse = None,
        trainable: bool | None = None,
        collections: CollectionKeys | None = None,
        caching_device: CachingDevice | None = None,
        partitioner: Partitioner | None = None,
        validate_shape: bool = True,
        use_resource: bool | None = None,
        constraint: Constraint | None = None,
        synchronization: Synchronization = VariableSynchronization.AUTO,
        aggregation: Aggregation = VariableAggregation.NONE,
    ) -> Variable | PartitionedVariable:
        options = {key: value for key, value in locals().items() if key not in ("self", "partitioner")}
        options["dtype"] = dtypes.as_dtype(dtype).base_dtype
        if partitioner is not None and not (isinstance(shape, (list, tuple)) and not shape):
            if not callable(partitioner):
                raise ValueError(f"Partitioner must be callable, but received: {partitioner}")
            with name_scope_v1(None):
                return self._get_partitioned(partitioner, **options)
        if reuse is True and name in self._partitioned_vars:
            return self._get_partitioned(None, **options)
        if f"{name}/part_0" in self._vars:
            raise ValueError(
                f"No partitioner was provided, but a partitioned version of the variable was found: {name}/part_0."
            )
        return self._get_single(**options)

    def _keeps_variables(self) -> bool:
        return self._store_eager_variables or not executing_eagerly()

    def _get_single(
        self,
        name: str,
        shape: ShapeLike,
        dtype: Any,
        initializer: InitializerLike | None,
        regularizer: Regularizer | None,
        reuse: Reuse,
        partition_info: PartitionInfo | None = None,
        **options: Any,
    ) -> Variable:
        from_value = initializer is not None and not callable(initializer)
        if shape is not None and from_value:
            raise ValueError("If initializer is a constant, do not specify shape.")
        shape = TensorShape(shape)
        if (found := _existing(self._vars, name, shape, dtype, reuse)) is not None:
            return found
        if from_value:
            initial_value, dtype = initializer, None
        else:
            initial_value, dtype = _deferred_value(name, initializer, shape, dtype, partition_info)
        variable = VariableV1(initial_value=initial_value, name=name, dtype=dtype, **options)
        if self._keeps_variables():
            self._vars[name] = variable
        if executing_eagerly() and self._store_eager_variables:
            keys = [*(options["collections"] or [GraphKeys.GLOBAL_VARIABLES])]
            add_to_collections(keys + [GraphKeys.TRAINABLE_VARIABLES] * bool(options["trainable"]), variable)
        if regularizer:
            _regularize(variable, name, regularizer)
        return variable

    def _get_partitioned(
        self,
        partitioner: Partitioner | None,
        name: str,
        shape: ShapeLike,
        dtype: Any,
        initializer: InitializerLike | None,
        reuse: Reuse,
        **options: Any,
    ) -> Variable | PartitionedVariable:
        if name in self._vars:
            raise ValueError(
                f"A partitioner was provided, but an unpartitioned version of the variable was found: {name}."
            )
        shape = TensorShape(shape)
        whole = None
        if initializer is not None and not callable(initializer):
            with op_scope(f"{name}/PartitionedInitializer/"):
                whole = initializer if isinstance(initializer, TensorOperators) else convert(initializer, dtype)
            shape, dtype = shape.merge_with(whole.shape), whole.dtype.base_dtype
        partitions = None if partitioner is None else partitioned.partitions_of(partitioner, shape, dtype)
        if (found := _existing(self._partitioned_vars, name, shape, dtype, reuse)) is not None:
            if partitions is not None and partitions != list(found._get_partitions()):
                raise ValueError(
                    f"Trying to reuse partitioned variable {name}, but specified partitions {partitions} "
                    f"and found partitions {found._get_partitions()}."
                )
            return found
        parts, full = [], shape.as_list()
        for index, (offset, size) in enumerate(partitioned.slices(full, partitions or [])):
            part = self._get_single(
                f"{name}/part_{index}",
                size if whole is None else None,
                dtype,
                initializer if whole is None else _slice_of(whole, offset, size, f"{name}/part_{index}"),
                reuse=reuse,
                partition_info=PartitionInfo(full, offset),
                **options,
            )
            part._set_save_slice_info(SaveSliceInfo(name, full, offset, size))
            parts.append(part)
        variable = partitioned.PartitionedVariable(name, shape, dtype, parts, partitions or [])
        if self._keeps_variables():
            self._partitioned_vars[name] = variable
        return variable


def _slice_of(whole: TensorLike, offset: list[int], size: list[int], name: str) -> Tensor:
    with op_scope(f"{name}/PartitionedInitializer/"):
        return raw.Slice(whole, offset, size)


def _existing(known: dict[str, Any], name: str, shape: TensorShape, dtype: DType, reuse: Reuse) -> Any:
    if name not in known:
        if reuse is True:
            raise ValueError(
                f"Variable {name} does not exist, or was not created with tf.get_variable(). "
                "Did you mean to set reuse=tf.AUTO_REUSE in VarScope?"
            )
        return None
    if reuse is False:
        raise ValueError(
            f"Variable {name} already exists, disallowed. Did you mean to set reuse=True or reuse=tf.AUTO_REUSE in "
            "VarScope?"
        )
    found = known[name]
    if not shape.is_compatible_with(found.shape):
        raise ValueError(f"Trying to share variable {name}, but specified shape {shape} and found shape {found.shape}.")
    if not dtype.is_compatible_with(found.dtype):
        raise ValueError(
            f"Trying to share variable {name}, but specified dtype {dtype.name} and found dtype {found.dtype.name}."
        )
    return found


def _deferred_value(
    name: str, initializer: Any, shape: TensorShape, dtype: DType, partition_info: PartitionInfo | None
) -> tuple[InitializerFn, DType | None]:
    """A function that gives the initial value, and the dtype that it must have."""
    if initializer is None:
        if not shape.is_fully_defined():
            raise ValueError(f"Shape of a new variable ({name}) must be fully defined, but instead was {shape}.")
        if not (dtype.is_floating or dtype.is_integer or dtype.is_bool or dtype is dtypes.string):
            raise ValueError(f"An initializer for variable {name} of {dtype} is required")
        initializer = initializers.GlorotUniform if dtype.is_floating else initializers.Zeros
    if inspect.isclass(initializer):
        initializer = initializer()
    if shape.is_fully_defined():
        extra = {"partition_info": partition_info} if "partition_info" in fn_args(initializer) else {}
        return functools.partial(initializer, shape.as_list(), dtype=dtype, **extra), dtype
    try:
        inspect.signature(initializer).bind()
    except TypeError:
        raise ValueError(
            "The initializer passed is not valid. It should be a callable with no arguments and the shape should not "
            "be provided or an instance of `tf.keras.initializers.*' and `shape` should be fully defined. "
            f"The shape of {name} is {shape}."
        ) from None
    return initializer, None


class _FreshLoss(TensorOperators):
    """A regularization loss that is computed again wherever it is used, so that it follows its variable."""

    __hash__ = object.__hash__

    def __init__(self, compute: Callable[[], Any], first: Tensor) -> None:
        self._compute, self.dtype, self.dims, self.shape = compute, first.dtype, first.dims, first.shape

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return convert(self._compute(), dtype)

    def numpy(self) -> np.ndarray | np.generic:
        return self._compute().numpy()

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return self._compute().__array__(dtype)


def _regularize(variable: Variable, name: str, regularizer: Regularizer) -> None:
    def compute() -> Tensor | None:
        with colocate_with(variable), op_scope(f"{name}/Regularizer/"):
            return regularizer(variable)

    if executing_eagerly_outside_functions():
        if (loss := compute()) is not None:
            add_to_collection(GraphKeys.REGULARIZATION_LOSSES, _FreshLoss(compute, convert(loss)))
        return
    with init_scope() if getattr(get_default_graph(), "is_control_flow_graph", False) else contextlib.nullcontext():
        if (loss := compute()) is not None:
            add_to_collection(GraphKeys.REGULARIZATION_LOSSES, convert(loss))


def default_store() -> VariableStore:
    held = get_collection_ref(STORE_KEY)
    if not held:
        held.append(VariableStore())
    return held[0]  # type: ignore[no-any-return]


@contextlib.contextmanager
def with_variable_store(store: VariableStore) -> Iterator[None]:
    held = get_collection_ref(STORE_KEY)
    before, held[:] = list(held), [store]
    try:
        yield
    finally:
        held[:] = before


class EagerVariableStore:
    """Lets `get_variable` find variables again in eager execution, inside `with store.as_default()`."""

    def __init__(self, store: VariableStore | None = None) -> None:
        if store is not None and not store._store_eager_variables:
            raise ValueError("Cannot construct EagerVariableStore from a VariableStore that holds no eager variables.")
        self._store = store or VariableStore()
        self._store._store_eager_variables = True

    def as_default(self) -> contextlib.AbstractContextManager[None]:
        """A block in which `get_variable` keeps its variables here, and reuses them by name."""
        return with_variable_store(self._store)

    def variables(self) -> list[Variable]:
        """The store's variables, sorted by name."""
        return sorted(self._store._vars.values(), key=lambda variable: variable.name)

    def trainable_variables(self) -> list[Variable]:
        return [variable for variable in self.variables() if variable.trainable]

    def non_trainable_variables(self) -> list[Variable]:
        return [variable for variable in self.variables() if not variable.trainable]

    def copy(self) -> EagerVariableStore:
        """A store with new variables of the same names and values."""
        twin = EagerVariableStore()
        for key, old in self._store._vars.items():
            twin._store._vars[key] = ResourceVariable(old.read_value(), name=old._shared_name, trainable=old.trainable)
        return twin
