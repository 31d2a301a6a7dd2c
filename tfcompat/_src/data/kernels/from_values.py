"""Datasets that start a pipeline from values: tensors, slices, ranges and generators."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.data.kernels.cursors import Cursor, Element, Run, State, cursor
from tfcompat._src.data.kernels.external_state import require_self_contained
from tfcompat._src.data.kernels.source import (
    INFINITE,
    METADATA,
    Source,
    Table,
    bound,
    dataset_op,
    indexed,
    listed,
    row,
    scalar,
)
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_SPLIT = "replicate_on_split: bool = False"
_ENDLESS = (2**63 - 1, -(2**63))


@dataset_op("components: Toutput_types", METADATA, typed="Toutput_types")
def TensorDataset(components: Element) -> Source:
    return listed([components])


@dataset_op("components: Toutput_types", f"is_files: bool = False; {METADATA}; {_SPLIT}", typed="Toutput_types")
def TensorSliceDataset(components: Element) -> Source:
    if not components or not all(part.ndim for part in components):
        raise invalid("All components must be at least 1-dimensional")
    count = len(components[0])
    if any(len(part) != count for part in components):
        raise invalid("All components must have the same size in the 0th dimension")

    def at(index: int) -> Element:
        return [row(part, index) for part in components]

    def gathered(rows: Array) -> Element:
        # `take` is quicker than indexing, but would first copy an array that is not contiguous.
        return [part.take(rows, 0) if part.flags.c_contiguous else part[rows] for part in components]

    return indexed(at, count, Table.of(gathered, count))


@dataset_op("tensors: Tinput_types", f"Tinput_types: list(type); {METADATA}")
def ListDataset(tensors: Element, *, output_types: Sequence[DType]) -> Source:
    if not (width := len(output_types)) or len(tensors) % width:
        raise invalid(f"{len(tensors)} tensors do not make whole elements of {width} components.")
    return listed([tensors[start : start + width] for start in range(0, len(tensors), width)])


@dataset_op("indices: int64, values: Tvalues, dense_shape: int64", typed="")
def SparseTensorSliceDataset(indices: Array, values: Array, dense_shape: Array) -> Source:
    if values.ndim != 1 or dense_shape.ndim != 1 or indices.shape != (len(values), len(dense_shape)):
        raise invalid("The indices, values and dense shape of the SparseTensor do not fit together.")
    if not len(dense_shape):
        raise invalid("The input SparseTensor must have a rank of at least 1.")
    if (np.diff(indices[:, 0]) < 0).any():
        message = "The SparseTensor must be ordered in the batch dimension; handling arbitrarily ordered input is not "
        raise errors.UnimplementedError(None, None, f"{message}currently supported.")

    def at(index: int) -> Element:
        start, end = np.searchsorted(indices[:, 0], [index, index + 1])
        return [indices[start:end, 1:], values[start:end], dense_shape[1:]]

    return indexed(at, int(dense_shape[0]))


@dataset_op("start: int64, stop: int64, step: int64", f"{METADATA}; {_SPLIT}")
def RangeDataset(start: Array, stop: Array, step: Array, *, output_types: Sequence[DType]) -> Source:
    first, last, stride = scalar(start, "start"), scalar(stop, "stop"), scalar(step, "step")
    if not stride:
        raise invalid("step must be a non-zero integer.")
    dtype, count = output_types[0].numpy, max(0, -((first - last) // stride))

    def at(index: int) -> Element:
        return [np.array(first + index * stride, np.int64).astype(dtype, copy=False)]

    numbers = indexed(at, count, Table.of(lambda rows: [(first + rows * stride).astype(dtype, copy=False)], count))
    numbers.count = INFINITE if last in _ENDLESS else count
    return numbers


@dataset_op(
    "init_func_other_args: Tinit_func_args, next_func_other_args: Tnext_func_args, "
    "finalize_func_other_args: Tfinalize_func_args",
    f"Tinit_func_args: list(type); Tnext_func_args: list(type); Tfinalize_func_args: list(type); {METADATA}",
)
def GeneratorDataset(*captured: Any, init_func: FuncGraph, next_func: FuncGraph, finalize_func: FuncGraph) -> Source:
    start, advance, finish = map(bound, (init_func, next_func, finalize_func), captured)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        state: Element | None = None

        def step() -> Element | None:
            nonlocal state
            state = start([]) if state is None else state
            try:
                return advance(state)
            except errors.OutOfRangeError:
                finish(state)
                return None

        def save() -> State:
            require_self_contained(run, next_func)
            raise errors.UnimplementedError(None, None, "GeneratorDataset does not support checkpointing.")

        return cursor(step, save)

    return Source(begin)
