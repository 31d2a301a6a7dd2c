"""Stages and reductions that run the program's own functions on elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import stages, structure
from tfcompat._src.data.functions import ElementFunction, with_steady_state
from tfcompat._src.data.kernels.source import AUTOTUNE
from tfcompat._src.data.stages import int64
from tfcompat._src.functions.autograph import conversion
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.types import data_nest, dtypes

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.data.experimental import Reducer
    from tfcompat._src.graph.registry import Op
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.nest import Nest

Function = Callable[..., Any]
_KEY = TensorSpec([], dtypes.int64)


def _ordering(deterministic: bool | None) -> str:
    return "default" if deterministic is None else "true" if deterministic else "false"


def mapped(
    dataset: DatasetV2,
    function: Function,
    parallel_calls: TensorLike | None,
    name: str | None,
    keeps_count: bool,
    deterministic: bool | None = None,
) -> DatasetV2:
    traced = ElementFunction(function, "Dataset.map", dataset.element_spec)
    op: Op
    attrs: dict[str, Any]
    op, inputs, attrs = raw.MapDataset, [], {"f": traced.graph, "preserve_cardinality": keeps_count}
    if parallel_calls is not None:
        op, inputs = raw.ParallelMapDatasetV2, [raw.Cast(convert(parallel_calls), DstT=dtypes.int64)]
        op_count.add(-1)
        attrs["deterministic"] = _ordering(deterministic)
    return stages.derive(dataset, op, traced.captured, *inputs, spec=traced.spec, name=name, **attrs)


def tested(dataset: DatasetV2, op: Op, predicate: Function, name: str | None) -> DatasetV2:
    traced = ElementFunction(predicate, op.name, dataset.element_spec).require_scalar(dtypes.bool, "predicate")
    return stages.derive(dataset, op, traced.captured, predicate=traced.graph, name=name)


def _giving_dataset(function: Function, user: str, input_spec: Nest[TypeSpec], argument: str) -> ElementFunction:
    traced = ElementFunction(function, user, input_spec)
    if not hasattr(traced.spec, "_dataset_shape"):
        raise TypeError(f"The `{argument}` argument must return a `Dataset` object. Got {traced.spec!r}.")
    return traced


def flattened(
    dataset: DatasetV2, op: Op, function: Function, *inputs: TensorLike, name: str | None, **attrs: Any
) -> DatasetV2:
    """flat_map and the interleaves."""
    traced = _giving_dataset(function, op.name, dataset.element_spec, "map_func")
    spec = traced.spec.element_spec
    return stages.derive(dataset, op, traced.captured, *inputs, spec=spec, name=name, f=traced.graph, **attrs)


def interleave(
    dataset: DatasetV2,
    function: Function,
    cycle: TensorLike | None,
    block: TensorLike | None,
    parallel_calls: TensorLike | None,
    deterministic: bool | None,
    name: str | None,
) -> DatasetV2:
    lengths = int64(cycle, "cycle_length", AUTOTUNE), int64(block, "block_length", 1)
    if parallel_calls is None:
        return flattened(dataset, raw.InterleaveDataset, function, *lengths, name=name)
    op_count.add(-2)
    tuning = AUTOTUNE, AUTOTUNE, int64(parallel_calls, "num_parallel_calls")
    return flattened(
        dataset,
        raw.ParallelInterleaveDatasetV4,
        function,
        *lengths,
        *tuning,
        name=name,
        deterministic=_ordering(deterministic),
    )


def _state_of_pair(spec: Nest[TypeSpec]) -> Nest[TypeSpec]:
    if not isinstance(spec, tuple) or len(spec) != 2:
        raise TypeError(
            "Invalid `scan_func`. `scan_func` should return a pair consisting of new state and the output value "
            f"but its return type is {spec}."
        )
    return spec[0]


def scan(dataset: DatasetV2, initial_state: Nest[object], function: Function, name: str | None) -> DatasetV2:
    state = structure.normalize_element(initial_state)
    own_spec = structure.type_spec_from_value(state)
    traced, _ = with_steady_state(function, "Dataset.scan", own_spec, dataset.element_spec, _state_of_pair)
    inputs = structure.to_tensor_list(own_spec, state), traced.captured
    attrs = {"f": traced.graph, "preserve_cardinality": True}
    return stages.derive(dataset, raw.ScanDataset, *inputs, spec=traced.spec[1], name=name, **attrs)


def reduce(dataset: DatasetV2, initial_state: Nest[object], function: Function) -> Any:
    state = structure.normalize_element(initial_state)
    own_spec = structure.type_spec_from_value(state)
    traced, spec = with_steady_state(function, "Dataset.reduce", own_spec, dataset.element_spec, lambda spec: spec)
    inputs = stages.as_written(dataset), structure.to_tensor_list(own_spec, state), traced.captured
    flat = raw.ReduceDataset(*inputs, f=traced.graph, **structure.flat_attrs(spec))
    return structure.from_compatible_tensor_list(spec, flat if isinstance(flat, list) else [])


def _integer_function(function: Function, input_spec: Nest[TypeSpec], name: str) -> ElementFunction:
    def as_int64(*arguments: object) -> Tensor:
        return convert(conversion.converted(function)(*arguments), dtypes.int64)

    return ElementFunction(as_int64, "Dataset.group_by", input_spec).require_scalar(dtypes.int64, name)


def _grouped(
    dataset: DatasetV2, op: Op, spec: Nest[TypeSpec], name: str | None, **functions: ElementFunction
) -> DatasetV2:
    graphs = {key: function.graph for key, function in functions.items()}
    return stages.derive(dataset, op, *[each.captured for each in functions.values()], spec=spec, name=name, **graphs)


def group_by_window(
    dataset: DatasetV2,
    key_func: Function,
    reduce_func: Function,
    size: TensorLike | None,
    size_func: Function | None,
    name: str | None,
) -> DatasetV2:
    if (size is None) == (size_func is None):
        raise ValueError("Either the `window_size` argument or the `window_size_func` argument must be specified.")
    key = _integer_function(key_func, dataset.element_spec, "key_func")
    reducer = _giving_dataset(reduce_func, "Dataset.group_by_window", (_KEY, dataset._type_spec), "reduce_func")
    sizer = _integer_function(size_func or (lambda key: size), _KEY, "window_size_func")
    op, spec = raw.GroupByWindowDataset, reducer.spec.element_spec
    return _grouped(dataset, op, spec, name, key_func=key, reduce_func=reducer, window_size_func=sizer)


def group_by_reducer(dataset: DatasetV2, key_func: Function, reducer: Reducer) -> DatasetV2:
    user = "group_by_reducer"
    key = ElementFunction(key_func, user, dataset.element_spec).require_scalar(dtypes.int64, "key_func")
    begin = ElementFunction(reducer.init_func, user, _KEY)
    step, state = with_steady_state(reducer.reduce_func, user, begin.spec, dataset.element_spec, lambda spec: spec)
    end = ElementFunction(reducer.finalize_func, user, state)
    op = raw.GroupByReducerDataset
    return _grouped(dataset, op, end.spec, None, key_func=key, init_func=begin, reduce_func=step, finalize_func=end)


def require_single(dataset: DatasetV2, allowed: tuple[dtypes.DType, ...], user: str) -> None:
    specs = data_nest.flatten(dataset.element_spec)
    if len(specs) != 1 or getattr(specs[0], "dtype", None) not in allowed:
        names = ", ".join(f"`tf.{dtype.name}`" for dtype in allowed)
        raise TypeError(f"`{user}` does not support type {dataset.element_spec} -- only {names} are supported.")
