"""Stages that only TensorFlow's own graphs hold: fused ones, earlier forms, and hints to its runtime."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from tfcompat._src.data.kernels.cursors import Cursor, Element, Run, State, counting, cursor
from tfcompat._src.data.kernels.iterators import IteratorResource
from tfcompat._src.data.kernels.shuffling import shuffle
from tfcompat._src.data.kernels.source import AUTOTUNE, ELEMENT_ATTRS, METADATA, Source, dataset_op, makers, stacked
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import scalar_shape
from tfcompat._src.graph.signature import attr_text
from tfcompat._src.lookup.kernels.table_state import StaticTable
from tfcompat._src.ops.io.kernels.examples import ParseExampleV2
from tfcompat._src.ops.io.kernels.files import MatchingFiles
from tfcompat._src.ops.ragged.kernels.ragged import RaggedTensorToVariant
from tfcompat._src.ops.sparse.kernels.serialization import SerializeSparse
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Array, Dims, Opaque
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_INPUT = "input_dataset: variant"
_CALLING = f"{_INPUT}, other_arguments: Targuments"
_CALLING_ATTRS = f"Targuments: list(type); {METADATA}"
_CYCLE = f"{_CALLING}, cycle_length: int64, block_length: int64"
_ORDER = "deterministic: string = 'default'"
_AUTOMATIC = np.array(AUTOTUNE)


def _stage(name: str, *inputs: object, **attrs: object) -> Source:
    """Another op's dataset, without what it took over from its inputs: the calling op takes that over itself."""
    return makers[name](*inputs, **attrs).unchanged()


def _hint(source: Source, *_: Array) -> Source:
    return source.unchanged()


_CONFIGS = "optimization_configs: list(string) = []"
for _name, _inputs, _attrs in (
    ("OptimizeDataset", "optimizations: string", _CONFIGS),
    (
        "OptimizeDatasetV2",
        ", ".join(f"optimizations_{x}: string" for x in ("enabled", "disabled", "default")),
        _CONFIGS,
    ),
    ("ModelDataset", "", "algorithm: int = 0; cpu_budget: int = 0; ram_budget: int = 0"),
    ("MaxIntraOpParallelismDataset", "max_intra_op_parallelism: int64", ""),
    ("PrivateThreadPoolDataset", "num_threads: int64", ""),
    ("FinalizeDataset", "", "has_captured_ref: bool = False"),
    ("NonSerializableDataset", "", ""),
):
    dataset_op(f"{_INPUT}, {_inputs}", _attrs, _name)(_hint)


@dataset_op(f"{_CALLING}, batch_size: int64, num_parallel_calls: int64, drop_remainder: bool", _CALLING_ATTRS)
def MapAndBatchDataset(
    source: Source,
    captured: Element,
    size: Array,
    calls: Array,
    drop: Array,
    *,
    f: FuncGraph,
    preserve_cardinality: bool = False,
) -> Source:
    mapped = makers["ParallelMapDatasetV2"](source, captured, calls, f=f, preserve_cardinality=preserve_cardinality)
    return _stage("BatchDatasetV2", mapped, size, drop)


@dataset_op(
    f"{_INPUT}, batch_size: int64, num_parallel_calls: int64, drop_remainder: bool",
    f"parallel_copy: bool = False; {_ORDER}; {METADATA}",
)
def ParallelBatchDataset(source: Source, size: Array, _: Array, drop: Array) -> Source:
    return _stage("BatchDatasetV2", source, size, drop)


@dataset_op(f"{_CALLING}, num_parallel_calls: int64", f"{_ORDER}; {_CALLING_ATTRS}")
def ParallelFilterDataset(source: Source, captured: Element, _: Array, *, predicate: FuncGraph) -> Source:
    return _stage("FilterDataset", source, captured, predicate=predicate)


def _parallel_interleave(
    source: Source, captured: Element, cycle: Array, block: Array, calls: Array, *, f: FuncGraph
) -> Source:
    settings = cycle, block, _AUTOMATIC, _AUTOMATIC, calls
    return _stage("ParallelInterleaveDatasetV4", source, captured, *settings, f=f, deterministic="true")


for _name, _attrs in (("ParallelInterleaveDatasetV2", "sloppy: bool = False"), ("ParallelInterleaveDatasetV3", _ORDER)):
    dataset_op(f"{_CYCLE}, num_parallel_calls: int64", f"{_attrs}; {_CALLING_ATTRS}", _name)(_parallel_interleave)


@dataset_op(f"{_CYCLE}, buffer_output_elements: int64, prefetch_input_elements: int64", f"{_ORDER}; {_CALLING_ATTRS}")
def LegacyParallelInterleaveDatasetV2(source: Source, captured: Element, *settings: Array, f: FuncGraph) -> Source:
    return _stage("ParallelInterleaveDataset", source, captured, *settings[:2], np.array(False), *settings[2:], f=f)


@dataset_op(f"{_INPUT}, filename: string, cache: resource", METADATA)
def CacheDatasetV2(
    source: Source, filename: Array, _: Opaque, *, output_types: Sequence[DType], output_shapes: Sequence[Dims]
) -> Source:
    return _stage("CacheDataset", source, filename, output_types=output_types, output_shapes=output_shapes)


def _parse_examples(
    source: Source,
    _: Array,
    defaults: list[Array],
    *,
    sparse_keys: Sequence[str],
    dense_keys: Sequence[str],
    sparse_types: Sequence[DType],
    Tdense: Sequence[DType],
    dense_shapes: Sequence[Dims],
    ragged_keys: Sequence[str] = (),
    ragged_value_types: Sequence[DType] = (),
    ragged_split_types: Sequence[DType] = (),
) -> Source:
    """An element has the features in the order of their keys, with each sparse or ragged one as a variant."""
    keys = [np.array(list(map(attr_text, each)), object) for each in (sparse_keys, dense_keys, ragged_keys)]
    parse = functools.partial(
        ParseExampleV2.kernel,
        sparse_types=sparse_types,
        Tdense=Tdense,
        dense_shapes=dense_shapes,
        ragged_value_types=ragged_value_types,
        ragged_split_types=ragged_split_types,
    )

    def features(element: Element) -> Element:
        records = np.concatenate([np.reshape(each, -1) for each in element])
        *sparse, dense, values, splits = parse(records, np.array([], object), *keys, defaults)
        found = dict(zip(keys[1], dense))
        for key, dtype, *parts in zip(keys[0], sparse_types, *sparse):
            found[key] = SerializeSparse.kernel(*parts, T=dtype, out_type=dtypes.variant)
        for key, dtype, own, rows in zip(keys[2], ragged_value_types, values, splits):
            found[key] = RaggedTensorToVariant.kernel([rows], own, Tvalues=dtype, batched_input=False)
        return [found[key] for key in sorted(found)]

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        batches = source.open(run, saved)
        return cursor(lambda: None if (batch := next(batches, None)) is None else features(batch), batches.save)

    return Source(begin, source.count)


for _name, _attrs in (("ParseExampleDataset", "sloppy: bool = False"), ("ParseExampleDatasetV2", _ORDER)):
    _inputs = f"{_INPUT}, num_parallel_calls: int64, dense_defaults: Tdense"
    dataset_op(_inputs, f"Tdense: list(type); {_attrs}", _name)(_parse_examples)


@op(outputs="handle: resource, deleter: variant", attrs=ELEMENT_ATTRS, shape=lambda: [(), ()], host=True, stateful=True)
def AnonymousIteratorV2(*, output_types: Sequence[DType], output_shapes: Sequence[Dims]) -> tuple[Opaque, Opaque]:
    return IteratorResource(output_types, output_shapes), Opaque()


@op(inputs="handle: resource, deleter: variant", host=True)
def DeleteIterator(iterator: IteratorResource, _: Opaque) -> None:
    iterator.release()


def _same_dataset(source: Source) -> Source:
    return source


for _name in ("WrapDatasetVariant", "UnwrapDatasetVariant"):
    op(name=_name, inputs="input_handle: variant", outputs="output_handle: variant", shape=scalar_shape, host=True)(
        _same_dataset
    )


@op(inputs="table_handle: resource, dataset: variant", host=True)
def InitializeTableFromDataset(table: StaticTable, source: Source) -> None:
    pairs = list(source.open(source.new_run()))
    if not pairs or len(pairs[0]) != 2:
        raise invalid("The dataset of a table must give pairs of a key and a value, and at least one.")
    table.check_types(*source.types or (table.key_dtype, table.value_dtype))
    with table.lock:
        table.load(*stacked(pairs))


@dataset_op("patterns: string", typed="")
def MatchingFilesDataset(patterns: Array) -> Source:
    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        names = [name for pattern in patterns.reshape(-1, 1) for name in MatchingFiles.kernel(pattern)]
        if not names:
            raise errors.NotFoundError(None, None, "Don't find any matched files")
        return counting(lambda index: [np.array(names[index], object)], len(names), saved)

    return Source(begin)


class _Seeds(Opaque):
    """The resource in which TensorFlow 2.0 to 2.2 kept a shuffle's seeds."""

    def __init__(self, seed: Array, seed2: Array, reshuffle: Array | bool = True) -> None:
        self.seeds, self.reshuffle = (seed, seed2), bool(reshuffle)


def _with_deleter(name: str, inputs: str, make: Callable[..., Opaque]) -> None:
    @op(
        name=f"Anonymous{name}",
        inputs=inputs,
        outputs="handle: resource, deleter: variant",
        shape=lambda *_: [(), ()],
        host=True,
        stateful=True,
    )
    def anonymous(*values: Array) -> tuple[Opaque, Opaque]:
        return make(*values), Opaque()

    @op(name=f"Delete{name}", inputs="handle: resource, deleter: variant", host=True)
    def delete(*_: Opaque) -> None:
        """The resource goes with the last dataset that holds it."""


_with_deleter("RandomSeedGenerator", "seed: int64, seed2: int64", _Seeds)
_with_deleter("SeedGenerator", "seed: int64, seed2: int64, reshuffle: bool", _Seeds)
_with_deleter("MemoryCache", "", Opaque)


@dataset_op(f"{_INPUT}, buffer_size: int64, seed_generator: resource", METADATA)
def ShuffleDatasetV2(source: Source, buffer_size: Array, generator: Opaque) -> Source:
    held = generator if isinstance(generator, _Seeds) else _Seeds(np.array(0), np.array(0))
    return shuffle(source, buffer_size, *held.seeds, held.reshuffle, True)
