"""`tf.data.experimental` and `tf.contrib.data`: mostly older spellings of methods, as functions for `apply`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from tfcompat._src.composites.sparse_tensor import SparseTensorSpec
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import from_values, map_and_filter, positions, stages, structure
from tfcompat._src.data.dataset import AUTOTUNE, DatasetV1, DatasetV1Adapter, DatasetV2, _VariantDataset
from tfcompat._src.data.iterators import Iterator
from tfcompat._src.data.options import ExternalStatePolicy
from tfcompat._src.data.stages import int64
from tfcompat._src.graph import context, op_count, raw
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.io import parsing
from tfcompat._src.ops.ragged.spec import RaggedTensorSpec
from tfcompat._src.types import data_nest, dtypes
from tfcompat._src.types.device_spec import DeviceSpecV2
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.ops.io.parsing import Feature
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.types.shapes import ShapeLike

Function = Callable[..., Any]
Transformation = Callable[[DatasetV2], DatasetV2]


class Reducer(NamedTuple):
    """How to fold elements: `init_func(key)`, then `reduce_func(state, element)`, then `finalize_func(state)`."""

    init_func: Function
    reduce_func: Function
    finalize_func: Function


def cardinality(dataset: DatasetV2) -> Tensor:
    """The number of elements as an int64 tensor, or INFINITE_CARDINALITY or UNKNOWN_CARDINALITY. Nothing is read."""
    return raw.DatasetCardinality(dataset._variant_tensor)


def get_single_element(dataset: DatasetV2) -> Any:
    """The dataset's only element. Raises InvalidArgumentError if there is none or more than one."""
    if not isinstance(dataset, DatasetV2):
        raise TypeError(f"Invalid `dataset`. Expected a `tf.data.Dataset` object but got {type(dataset)}.")
    return dataset.get_single_element()


def at(dataset: DatasetV2, index: TensorLike) -> Any:
    """The element at `index`, of a dataset that has random access."""
    flat = raw.GetElementAtIndex(dataset._variant_tensor, index, **dataset._flat_structure)
    return structure.from_compatible_tensor_list(dataset.element_spec, flat)


def reduce_dataset(dataset: DatasetV2, reducer: Reducer) -> Any:
    """Folds the whole dataset with a `Reducer`, whose `init_func` gets the key 0."""
    return reducer.finalize_func(dataset.reduce(reducer.init_func(int64(0, "key")), reducer.reduce_func))


def counter(start: TensorLike = 0, step: TensorLike = 1, dtype: DTypeLike = dtypes.int64) -> DatasetV2:
    """A dataset of the numbers from `start` on, `step` apart, without end."""
    return DatasetV2.counter(start, step, dtype)


def counter_v1(start: TensorLike = 0, step: TensorLike = 1, dtype: DTypeLike = dtypes.int64) -> DatasetV2:
    """A TensorFlow 1 dataset of the numbers from `start` on, `step` apart, without end."""
    return DatasetV1.counter(start, step, dtype)


class RandomDatasetV2(_VariantDataset):
    """Random int64 scalars without end, as from `Dataset.random`."""

    def __init__(
        self, seed: TensorLike | None = None, rerandomize_each_iteration: bool | None = None, name: str | None = None
    ) -> None:
        numbers = DatasetV2.random(seed, rerandomize_each_iteration, name)
        super().__init__(numbers._variant_tensor, numbers.element_spec)


class RandomDatasetV1(RandomDatasetV2, DatasetV1):
    """Random int64 scalars without end, with TensorFlow 1's iterators."""


def sample_from_datasets(
    datasets: Sequence[DatasetV2],
    weights: TensorLike | DatasetV2 | None = None,
    seed: TensorLike | None = None,
    stop_on_empty_dataset: bool = False,
) -> DatasetV2:
    """Takes each element from one of `datasets`, drawn by `weights`. See `Dataset.sample_from_datasets`."""
    return DatasetV2.sample_from_datasets(datasets, weights, seed, stop_on_empty_dataset)


def sample_from_datasets_v1(
    datasets: Sequence[DatasetV2],
    weights: TensorLike | DatasetV2 | None = None,
    seed: TensorLike | None = None,
    stop_on_empty_dataset: bool = False,
) -> DatasetV2:
    """`Dataset.sample_from_datasets`, giving a dataset with TensorFlow 1's iterators."""
    return DatasetV1Adapter(sample_from_datasets(datasets, weights, seed, stop_on_empty_dataset))


def choose_from_datasets(
    datasets: Sequence[DatasetV2], choice_dataset: DatasetV2, stop_on_empty_dataset: bool = False
) -> DatasetV2:
    """`Dataset.choose_from_datasets`, except that by default it passes over a dataset that has run out."""
    return DatasetV2.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def choose_from_datasets_v1(
    datasets: Sequence[DatasetV2], choice_dataset: DatasetV2, stop_on_empty_dataset: bool = False
) -> DatasetV2:
    """For each `i` in `choice_dataset`, the next element of `datasets[i]`, as a TensorFlow 1 dataset."""
    return DatasetV1.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def assert_cardinality(expected_cardinality: TensorLike) -> Transformation:
    """For `Dataset.apply`: declares the number of elements. Reading fails if it turns out wrong."""
    return lambda dataset: stages.derive(dataset, raw.AssertCardinalityDataset, int64(expected_cardinality, "expected"))


def assert_element_shape(expected_shapes: Nest[ShapeLike | TensorLike]) -> Transformation:
    """For `Dataset.apply`: declares the shapes of an element's parts, and checks them on each element."""

    def transform(dataset: DatasetV2) -> DatasetV2:
        layout = dataset.element_spec
        shapes = [TensorShape(shape) for shape in data_nest.flatten_up_to(layout, expected_shapes)]

        def check(*element: object) -> Any:
            checked = [raw.EnsureShape(x, shape=shape) for x, shape in zip(data_nest.flatten(element), shapes)]
            return data_nest.pack_sequence_as(layout, checked)

        return dataset.map(check)

    return transform


def batch_and_drop_remainder(batch_size: TensorLike) -> Transformation:
    """For `Dataset.apply`: `batch` without a last, smaller batch."""
    return lambda dataset: dataset.batch(batch_size, True)


def padded_batch_and_drop_remainder(
    batch_size: TensorLike,
    padded_shapes: Nest[ShapeLike | TensorLike],
    padding_values: Nest[TensorLike | None] | None = None,
) -> Transformation:
    """For `Dataset.apply`: `padded_batch` without a last, smaller batch."""
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


def bucket_by_sequence_length(
    element_length_func: Function,
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: Nest[ShapeLike | TensorLike] | None = None,
    padding_values: Nest[TensorLike | None] | None = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: bool = False,
) -> Transformation:
    """For `Dataset.apply`: padded batches of similar lengths. See `Dataset.bucket_by_sequence_length`."""
    return lambda dataset: dataset.bucket_by_sequence_length(
        element_length_func,
        bucket_boundaries,
        bucket_batch_sizes,
        padded_shapes,
        padding_values,
        pad_to_bucket_boundary,
        no_padding,
        drop_remainder,
    )


def _copied_to(device: str, dataset: DatasetV2) -> DatasetV2:
    """Without such an accelerator there is no stage, so the graph holds only ops that TensorFlow has."""
    from tfcompat._src.runtime.devices import backend  # it imports JAX

    if DeviceSpecV2.from_string(device).device_type not in backend.physical_kinds():
        return dataset
    with op_count.counted_as(0):
        return stages.derive(dataset, raw.CopyToDeviceDataset, target_device=device)


def copy_to_device(target_device: str, source_device: str = "/cpu:0") -> Transformation:
    """For `Dataset.apply`: puts each element's numbers on a device. Only `prefetch` should follow it."""

    def transform(dataset: DatasetV2) -> DatasetV2:
        op_count.add(1)
        return _copied_to(target_device, dataset.take(-1))

    return transform


def prefetch_to_device(device: str, buffer_size: TensorLike | None = None) -> Transformation:
    """For `Dataset.apply`: `prefetch`, into the memory of a device. It should be the last stage."""

    def transform(dataset: DatasetV2) -> DatasetV2:
        op_count.add(3)
        return _copied_to(device, dataset).prefetch(buffer_size)

    return transform


def dense_to_ragged_batch(
    batch_size: TensorLike, drop_remainder: bool = False, row_splits_dtype: DTypeLike = dtypes.int64
) -> Transformation:
    """For `Dataset.apply`: batches tensors of differing shapes as RaggedTensors. See `Dataset.ragged_batch`."""
    return lambda dataset: dataset.ragged_batch(batch_size, drop_remainder, row_splits_dtype)


def dense_to_sparse_batch(batch_size: TensorLike, row_shape: TensorLike | Sequence[int | None]) -> Transformation:
    """For `Dataset.apply`: batches tensors of differing shapes as SparseTensors. See `Dataset.sparse_batch`."""
    return lambda dataset: dataset.sparse_batch(batch_size, row_shape)


def enumerate_dataset(start: TensorLike = 0) -> Transformation:
    """For `Dataset.apply`: pairs each element with its int64 position, counted from `start`."""
    return lambda dataset: dataset.enumerate(start)


def group_by_reducer(key_func: Function, reducer: Reducer) -> Transformation:
    """For `Dataset.apply`: one element for each int64 key, folded by `reducer`. It reads all its input first."""
    return lambda dataset: map_and_filter.group_by_reducer(dataset, key_func, reducer)


def group_by_window(
    key_func: Function,
    reduce_func: Function,
    window_size: TensorLike | None = None,
    window_size_func: Callable[[Tensor], TensorLike] | None = None,
) -> Transformation:
    """For `Dataset.apply`: reduces windows of elements with one key. See `Dataset.group_by_window`."""
    return lambda dataset: dataset.group_by_window(key_func, reduce_func, window_size, window_size_func)


def ignore_errors(log_warning: bool = False) -> Transformation:
    """For `Dataset.apply`: drops each element whose making raises an error."""
    return lambda dataset: dataset.ignore_errors(log_warning)


def map_and_batch(
    map_func: Function,
    batch_size: TensorLike,
    num_parallel_batches: TensorLike | None = None,
    drop_remainder: TensorLike = False,
    num_parallel_calls: TensorLike | None = None,
) -> Transformation:
    """For `Dataset.apply`: a parallel `map`, then `batch`. Give at most one of the two `num_parallel` arguments."""
    if num_parallel_batches is not None and num_parallel_calls is not None:
        raise ValueError("`map_and_batch` allows only one of `num_parallel_batches` and `num_parallel_calls`.")
    calls = AUTOTUNE if num_parallel_calls is None else num_parallel_calls

    def transform(dataset: DatasetV2) -> DatasetV2:
        op_count.add(-1)
        return map_and_filter.mapped(dataset, map_func, calls, None, True).batch(batch_size, drop_remainder)

    return transform


def parallel_interleave(
    map_func: Function,
    cycle_length: TensorLike,
    block_length: TensorLike = 1,
    sloppy: bool = False,
    buffer_output_elements: TensorLike | None = None,
    prefetch_input_elements: TensorLike | None = None,
) -> Transformation:
    """For `Dataset.apply`: `interleave` that may read its datasets at once. `sloppy` allows another order."""

    def transform(dataset: DatasetV2) -> DatasetV2:
        lengths = int64(cycle_length, "cycle_length"), int64(block_length, "block_length")
        buffers = int64(buffer_output_elements, "buffer", AUTOTUNE), int64(prefetch_input_elements, "ahead", AUTOTUNE)
        return map_and_filter.flattened(
            dataset, raw.ParallelInterleaveDataset, map_func, *lengths, sloppy, *buffers, name=None
        )

    return transform


def sloppy_interleave(map_func: Function, cycle_length: TensorLike, block_length: TensorLike = 1) -> Transformation:
    """For `Dataset.apply`: `parallel_interleave` with no promise of order."""
    return parallel_interleave(map_func, cycle_length, block_length, sloppy=True)


def parse_example_dataset(
    features: Mapping[str, Feature], num_parallel_calls: TensorLike = 1, deterministic: bool | None = None
) -> Transformation:
    """For `Dataset.apply`: `tf.io.parse_example` on each batch of serialized examples, always in order."""
    if features is None:
        raise ValueError("Argument `features` is required, but not specified.")
    return lambda dataset: map_and_filter.mapped(
        dataset, lambda batch: parsing.parse_example(batch, features), None, None, True
    )


def pad_to_cardinality(cardinality: TensorLike, mask_key: str = "valid") -> Transformation:
    """For `Dataset.apply`: adds elements of zeros to a dataset of dicts, until it has `cardinality` of them.

    Each element gains the entry `mask_key`, which is False in the added ones.
    """

    def transform(dataset: DatasetV2) -> DatasetV2:
        own = dataset.cardinality()
        missing = int64(cardinality, "cardinality") - own
        if context.executing_eagerly() and own < 0:
            raise ValueError("The dataset of `pad_to_cardinality` must have a known cardinality.")
        if context.executing_eagerly() and missing < 0:
            raise ValueError(f"The dataset of `pad_to_cardinality` has {own} elements, more than {cardinality!s}.")
        if not isinstance(dataset.element_spec, Mapping):
            raise ValueError("`pad_to_cardinality` requires its input dataset to be a dictionary.")
        blank = data_nest.map_structure(lambda spec: creation.zeros(spec.shape, spec.dtype), dataset.element_spec)
        padding = dataset.from_tensors({**blank, mask_key: False}).repeat(missing)
        return dataset.map(lambda element: {**element, mask_key: True}).concatenate(padding)

    return transform


def rejection_resample(
    class_func: Function, target_dist: TensorLike, initial_dist: TensorLike | None = None, seed: int | None = None
) -> Transformation:
    """For `Dataset.apply`: (class, element) pairs in the shares of `target_dist`. See `Dataset.rejection_resample`."""
    return lambda dataset: dataset.rejection_resample(class_func, target_dist, initial_dist, seed)


def from_list(elements: list[Nest[object]], name: str | None = None) -> DatasetV2:
    """A dataset of these elements, which must be nested alike. Unlike slices of a tensor, their shapes may differ."""
    return from_values.from_list(DatasetV2, elements, name)


def save(
    dataset: DatasetV2,
    path: Path,
    compression: str | None = None,
    shard_func: Function | None = None,
    checkpoint_args: Mapping[str, object] | None = None,
) -> Operation | None:
    """Writes a dataset's elements to a folder. See `Dataset.save`."""
    return dataset.save(path, compression, shard_func, checkpoint_args)


def load(
    path: Path,
    element_spec: Nest[TypeSpec] | None = None,
    compression: str | None = None,
    reader_func: Function | None = None,
) -> DatasetV2:
    """The dataset that was saved in a folder. See `Dataset.load`."""
    return DatasetV2.load(path, element_spec, compression, reader_func)


def snapshot(
    path: Path,
    compression: str | None = "AUTO",
    reader_func: Function | None = None,
    shard_func: Function | None = None,
) -> Transformation:
    """For `Dataset.apply`: keeps the first complete pass under `path` for later runs. See `Dataset.snapshot`."""
    return lambda dataset: dataset.snapshot(path, compression, reader_func, shard_func)


def scan(initial_state: Nest[object], scan_func: Function) -> Transformation:
    """For `Dataset.apply`: a map with a state. `scan_func(state, element)` returns the next state and an element."""
    return lambda dataset: dataset.scan(initial_state, scan_func)


def shuffle_and_repeat(
    buffer_size: TensorLike, count: TensorLike | None = None, seed: TensorLike | None = None
) -> Transformation:
    """For `Dataset.apply`: `count` passes, each shuffled anew. None repeats without end."""

    def transform(dataset: DatasetV2) -> DatasetV2:
        size, times = int64(buffer_size, "buffer_size"), int64(count, "count", -1)
        return stages.derive(dataset, raw.ShuffleAndRepeatDataset, size, *stages.seeds(seed), times)

    return transform


def sliding_window_batch(
    window_size: TensorLike,
    stride: TensorLike | None = None,
    window_shift: TensorLike | None = None,
    window_stride: TensorLike = 1,
) -> Transformation:
    """For `Dataset.apply`: batches of `window_size` elements `window_stride` apart, one every `window_shift`.

    `stride` is an older name for `window_shift`. Windows that are not full are left out.
    """
    if stride is not None and window_shift is not None:
        raise ValueError("Cannot specify both `stride` and `window_shift`")

    def transform(dataset: DatasetV2) -> DatasetV2:
        shift = int64(window_shift if stride is None else stride, "window_shift", 1)
        lengths = int64(window_size, "window_size"), shift, int64(window_stride, "window_stride")
        return stages.derive(
            dataset, raw.SlidingWindowDataset, *lengths, spec=structure.batched(dataset.element_spec, None)
        )

    return transform


def take_while(predicate: Function) -> Transformation:
    """For `Dataset.apply`: the elements before the first one for which `predicate` gives false."""
    return lambda dataset: dataset.take_while(predicate)


def unbatch() -> Transformation:
    """For `Dataset.apply`: splits each element along its first axis."""
    return lambda dataset: dataset.unbatch()


def unique() -> Transformation:
    """For `Dataset.apply`: the first occurrence of each int32, int64 or string element."""
    return lambda dataset: dataset.unique()


class _SaveableIterator:
    def __init__(self, iterator: Iterator, policy: ExternalStatePolicy) -> None:
        self.op = iterator._iterator_resource
        self.name, state = self.op.name, positions.serialized(self.op, policy)
        self.specs = [
            SimpleNamespace(tensor=state, slice_spec="", name=f"{self.name}_STATE", dtype=state.dtype, device="")
        ]

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: object) -> Operation:
        return positions.restore(self.op, restored_tensors[0])


def make_saveable_from_iterator(iterator: Iterator, external_state_policy: str | None = None) -> _SaveableIterator:
    """What to put in the SAVEABLE_OBJECTS collection so that a Saver keeps the iterator's position."""
    if (name := "fail" if external_state_policy is None else external_state_policy) not in ("warn", "ignore", "fail"):
        raise ValueError(f"Invalid `ExternalStatePolicy`. Supported values are 'warn', 'ignore' and 'fail': {name!r}.")
    return _SaveableIterator(iterator, ExternalStatePolicy[name.upper()])


def toggle_test_mode(test_mode: bool) -> None:
    """Asks TensorFlow for extra checks of its own stages. Here the checks are always on."""


def tensor_structure(dtype: DTypeLike, shape: ShapeLike) -> TensorSpec:
    """A `TensorSpec`, with the dtype given first."""
    return TensorSpec(shape, dtype)


def sparse_tensor_structure(dtype: DTypeLike, shape: ShapeLike) -> SparseTensorSpec:
    """A `SparseTensorSpec`, with the dtype given first."""
    return SparseTensorSpec(shape, dtype)


def ragged_tensor_structure(dtype: DTypeLike, shape: ShapeLike, ragged_rank: int) -> RaggedTensorSpec:
    """A `RaggedTensorSpec`, with the dtype given first."""
    return RaggedTensorSpec(shape, dtype, ragged_rank)
