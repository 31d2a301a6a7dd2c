"""Stages and reductions that run the program's own functions on elements."""

from collections.abc import Callable
from typing import Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import stages, structure
from tfcompat._src.data.functions import ElementFunction, with_steady_state
from tfcompat._src.data.kernels.source import AUTOTUNE
from tfcompat._src.data.stages import int64
from tfcompat._src.functions.autograph import conversion
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.types import data_nest, dtypes

Function = Callable[..., Any]
_KEY = TensorSpec([], dtypes.int64)


def _ordering(deterministic: Any) -> str:
    return "default" if deterministic is None else "true" if deterministic else "false"


def mapped(
    dataset: Any,
    function: Function,
    parallel_calls: Any,
    name: str | None,
    keeps_count: bool,
    deterministic: Any = None,
) -> Any:
    traced = ElementFunction(function, "Dataset.map", dataset.element_spec)
    op, inputs, attrs = raw.MapDataset, [], {"f": traced.graph, "preserve_cardinality": keeps_count}
    if parallel_calls is not None:
        op, inputs = raw.ParallelMapDatasetV2, [raw.Cast(convert(parallel_calls), DstT=dtypes.int64)]
        op_count.add(-1)
        attrs["deterministic"] = _ordering(deterministic)
    return stages.derive(dataset, op, traced.captured, *inputs, spec=traced.spec, name=name, **attrs)


def tested(dataset: Any, op: Any, predicate: Function, name: str | None) -> Any:
    traced = ElementFunction(predicate, op.name, dataset.element_spec).require_scalar(dtypes.bool, "predicate")
    return stages.derive(dataset, op, traced.captured, predicate=traced.graph, name=name)


def _giving_dataset(function: Function, user: str, input_spec: Any, argument: str) -> ElementFunction:
    traced = ElementFunction(function, user, input_spec)
    if not hasattr(traced.spec, "_dataset_shape"):
        raise TypeError(f"The `{argument}` argument must return a `Dataset` object. Got {traced.spec!r}.")
    return traced


def flattened(dataset: Any, op: Any, function: Function, *inputs: Any, name: str | None, **attrs: Any) -> Any:
    """flat_map and the interleaves."""
    traced = _giving_dataset(function, op.name, dataset.element_spec, "map_func")
    spec = traced.spec.element_spec
    return stages.derive(dataset, op, traced.captured, *inputs, spec=spec, name=name, f=traced.graph, **attrs)


def interleave(
    dataset: Any, function: Function, cycle: Any, block: Any, parallel_calls: Any, deterministic: Any, name: Any
) -> Any:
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


def _state_of_pair(spec: Any) -> Any:
    if not isinstance(spec, tuple) or len(spec) != 2:
        raise TypeError(
            "Invalid `scan_func`. `scan_func` should return a pair consisting of new state and the output value "
            f"but its return type is {spec}."
        )
    return spec[0]


def scan(dataset: Any, initial_state: Any, function: Function, name: str | None) -> Any:
    state = structure.normalize_element(initial_state)
    own_spec = structure.type_spec_from_value(state)
    traced, _ = with_steady_state(function, "Dataset.scan", own_spec, dataset.element_spec, _state_of_pair)
    inputs = structure.to_tensor_list(own_spec, state), traced.captured
    attrs = {"f": traced.graph, "preserve_cardinality": True}
    return stages.derive(dataset, raw.ScanDataset, *inputs, spec=traced.spec[1], name=name, **attrs)


def reduce(dataset: Any, initial_state: Any, function: Function) -> Any:
    state = structure.normalize_element(initial_state)
    own_spec = structure.type_spec_from_value(state)
    traced, spec = with_steady_state(function, "Dataset.reduce", own_spec, dataset.element_spec, lambda spec: spec)
    inputs = stages.as_written(dataset), structure.to_tensor_list(own_spec, state), traced.captured
    flat = raw.ReduceDataset(*inputs, f=traced.graph, **structure.flat_attrs(spec))
    return structure.from_compatible_tensor_list(spec, flat if isinstance(flat, list) else [])


def _integer_function(function: Function, input_spec: Any, name: str) -> ElementFunction:
    def as_int64(*arguments: Any) -> Any:
        return convert(conversion.converted(function)(*arguments), dtypes.int64)

    return ElementFunction(as_int64, "Dataset.group_by", input_spec).require_scalar(dtypes.int64, name)


def _grouped(dataset: Any, op: Any, spec: Any, name: str | None, **functions: ElementFunction) -> Any:
    graphs = {key: function.graph for key, function in functions.items()}
    return stages.derive(dataset, op, *[each.captured for each in functions.values()], spec=spec, name=name, **graphs)


def group_by_window(
    dataset: Any, key_func: Function, reduce_func: Function, size: Any, size_func: Any, name: Any
) -> Any:
    if (size is None) == (size_func is None):
        raise ValueError("Either the `window_size` argument or the `window_size_func` argument must be specified.")
    key = _integer_function(key_func, dataset.element_spec, "key_func")
    reducer = _giving_dataset(reduce_func, "Dataset.group_by_window", (_KEY, dataset._type_spec), "reduce_func")
    sizer = _integer_function(size_func or (lambda key: size), _KEY, "window_size_func")
    op, spec = raw.GroupByWindowDataset, reducer.spec.element_spec
    return _grouped(dataset, op, spec, name, key_func=key, reduce_func=reducer, window_size_func=sizer)


def group_by_reducer(dataset: Any, key_func: Function, reducer: Any) -> Any:
    user = "group_by_reducer"
    key = ElementFunction(key_func, user, dataset.element_spec).require_scalar(dtypes.int64, "key_func")
    begin = ElementFunction(reducer.init_func, user, _KEY)
    step, state = with_steady_state(reducer.reduce_func, user, begin.spec, dataset.element_spec, lambda spec: spec)
    end = ElementFunction(reducer.finalize_func, user, state)
    op = raw.GroupByReducerDataset
    return _grouped(dataset, op, end.spec, None, key_func=key, init_func=begin, reduce_func=step, finalize_func=end)


def require_single(dataset: Any, allowed: tuple[dtypes.DType, ...], user: str) -> None:
    specs = data_nest.flatten(dataset.element_spec)
    if len(specs) != 1 or getattr(specs[0], "dtype", None) not in allowed:
        names = ", ".join(f"`tf.{dtype.name}`" for dtype in allowed)
        raise TypeError(f"`{user}` does not support type {dataset.element_spec} -- only {names} are supported.")
