"""`tf.data.Dataset`, in both eras. Each method adds one op, whose kernel is in `kernels.data`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import batching, from_values, iterators, loops, map_and_filter, stages, structure
from tfcompat._src.data.kernels.source import AUTOTUNE, INFINITE, UNKNOWN
from tfcompat._src.data.options import Options
from tfcompat._src.data.stages import derive, int64
from tfcompat._src.graph import context, op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.types import data_nest, dtypes, switches
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.trackable import Trackable

if TYPE_CHECKING:
    from tfcompat._src.composites.sparse_tensor import SparseTensor
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.types.shapes import ShapeLike

__all__ = ["AUTOTUNE", "INFINITE", "UNKNOWN", "Dataset", "DatasetSpec", "DatasetV1", "DatasetV2"]

Function = Callable[..., Any]
Name = str | None


class DatasetV2(Trackable, CompositeTensor):
    """A sequence of elements that is computed as it is read."""

    _keeps_count = True
    _sources: Sequence[Any] = ()
    _own_options: Options | None = None
    _recipe: stages.Recipe | None = None
    _file_by_file: Callable[[], DatasetV2] | None = None  # a reader of many files, as a stage after their names
    _batches_in_parallel = False  # then TensorFlow does not know the size when it splits batches among replicas
    _batch_size: Any = None  # these two are tensors in a stage that makes batches
    _drop_remainder: Any = None

    def __init__(self, variant_tensor: Tensor) -> None:
        self._variant_tensor = variant_tensor

    @classmethod
    def _concrete_class(cls) -> type[_VariantDataset]:
        return _VariantDataset

    @property
    def element_spec(self) -> Any:
        raise NotImplementedError(f"{type(self)}.element_spec")

    def _inputs(self) -> list[Any]:
        return list(self._sources)

    @property
    def _type_spec(self) -> DatasetSpec:
        return DatasetSpec(self.element_spec)

    @property
    def _flat_structure(self) -> dict[str, Any]:
        return structure.flat_attrs(self.element_spec)

    def __iter__(self) -> iterators.OwnedIterator:
        if not (context.executing_eagerly() or context.inside_function()):
            raise RuntimeError(
                "`tf.data.Dataset` only supports Python-style iteration in eager mode or within tf.function."
            )
        return iterators.OwnedIterator(self)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        if not context.executing_eagerly():
            raise TypeError(
                "`tf.data.Dataset` only supports `len` in eager mode. Use `tf.data.Dataset.cardinality()` instead."
            )
        if (count := int(self.cardinality())) < 0:
            raise TypeError("The dataset is infinite." if count == INFINITE else "The dataset length is unknown.")
        return count

    def __repr__(self) -> str:
        return f"<{type(self).__name__} element_spec={self.element_spec}>"

    def as_numpy_iterator(self) -> iterators.NumpyIterator:
        if not context.executing_eagerly():
            raise RuntimeError("`tf.data.Dataset.as_numpy_iterator()` is only supported in eager mode.")
        for spec in data_nest.flatten(self.element_spec):
            if isinstance(spec, DatasetSpec):
                raise TypeError(
                    f"`as_numpy_iterator()` is not supported for datasets that produce values of type {spec}"
                )
        return iterators.NumpyIterator(self)

    def cardinality(self) -> Tensor:
        """The number of elements, or INFINITE_CARDINALITY or UNKNOWN_CARDINALITY."""
        return raw.DatasetCardinality(self._variant_tensor)

    def options(self) -> Options:
        found, pending = [], [self]
        while pending:
            found.append((dataset := pending.pop())._own_options)
            pending += dataset._inputs()
        merged = functools.reduce(Options.merge, [each for each in found[::-1] if each is not None], Options())
        merged._set_mutable(False)
        return merged

    def with_options(self, options: Options, name: Name = None) -> DatasetV2:
        own = Options().merge(options)
        fuses = own.experimental_optimization.shuffle_and_repeat_fusion
        fuses = own.experimental_optimization.apply_default_optimizations if fuses is None else fuses
        message = stages.options_message(own.deterministic, fuses)
        result = derive(self, raw.OptionsDataset, serialized_options=message, name=name)
        result._own_options = own
        op_count.add(-1)
        return result

    def apply(self, transformation_func: Function) -> DatasetV2:
        result = transformation_func(self)
        if not isinstance(result, DatasetV2):
            raise TypeError(f"`transformation_func` must return a `tf.data.Dataset` object. Got {type(result)}.")
        return result

    # Where elements come from.

    @classmethod
    def from_tensors(cls, tensors: Nest[object], name: Name = None) -> DatasetV2:
        return from_values.from_tensors(cls, tensors, name)

    @classmethod
    def from_tensor_slices(cls, tensors: Nest[object], name: Name = None) -> DatasetV2:
        return from_values.from_tensor_slices(cls, tensors, name)

    @classmethod
    def from_generator(
        cls,
        generator: Function,
        output_types: Nest[DTypeLike] | None = None,
        output_shapes: Nest[ShapeLike] | None = None,
        args: Sequence[TensorLike] | None = None,
        output_signature: Nest[TypeSpec] | None = None,
        name: Name = None,
    ) -> DatasetV2:
        return from_values.from_generator(cls, generator, output_types, output_shapes, args, output_signature, name)

    @classmethod
    def range(cls, *args: TensorLike, **kwargs: Any) -> DatasetV2:
        return from_values.numbers(cls, *args, **kwargs)

    @classmethod
    def counter(
        cls, start: TensorLike = 0, step: TensorLike = 1, dtype: DTypeLike = dtypes.int64, name: Name = None
    ) -> DatasetV2:
        start, step = convert(start, dtypes.as_dtype(dtype), "start"), convert(step, dtypes.as_dtype(dtype), "step")
        return cls.from_tensors(0, name).repeat().scan(start, lambda count, _: (count + step, count))

    @classmethod
    def random(
        cls, seed: TensorLike | None = None, rerandomize_each_iteration: bool | None = None, name: Name = None
    ) -> DatasetV2:
        return from_values.random(cls, seed, rerandomize_each_iteration, name)

    @classmethod
    def list_files(
        cls, file_pattern: TensorLike, shuffle: bool | None = None, seed: TensorLike | None = None, name: Name = None
    ) -> DatasetV2:
        return from_values.list_files(cls, file_pattern, shuffle, seed, name)

    @classmethod
    def zip(cls, *args: Nest[DatasetV2], datasets: Nest[DatasetV2] | None = None, name: Name = None) -> DatasetV2:
        if bool(args) == (datasets is not None):
            both = "Both `*args` and `datasets` cannot be set."
            raise TypeError(both if args else "Must pass at least one dataset to `zip`.")
        return from_values.zipped(cls, args[0] if len(args) == 1 else args or datasets, name)

    @classmethod
    def choose_from_datasets(
        cls, datasets: Sequence[DatasetV2], choice_dataset: DatasetV2, stop_on_empty_dataset: bool = True
    ) -> DatasetV2:
        return from_values.choose(cls, datasets, choice_dataset, stop_on_empty_dataset)

    @classmethod
    def sample_from_datasets(
        cls,
        datasets: Sequence[DatasetV2],
        weights: TensorLike | DatasetV2 | None = None,
        seed: TensorLike | None = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: bool | None = None,
    ) -> DatasetV2:
        return from_values.sample(cls, datasets, weights, seed, stop_on_empty_dataset, rerandomize_each_iteration)

    # Which elements, and in what order.

    def concatenate(self, dataset: DatasetV2, name: Name = None) -> DatasetV2:
        try:
            spec = structure.common_spec(self.element_spec, dataset.element_spec)
        except TypeError as error:
            raise TypeError(
                f"Incompatible dataset elements:\n  {self.element_spec} vs.\n  {dataset.element_spec}"
            ) from error
        inputs = self._variant_tensor, dataset._variant_tensor
        return stages.make(self, raw.ConcatenateDataset, inputs, spec, [self, dataset], name)

    def repeat(self, count: TensorLike | None = None, name: Name = None) -> DatasetV2:
        return derive(self, raw.RepeatDataset, int64(count, "count", -1), name=name)

    def take(self, count: TensorLike, name: Name = None) -> DatasetV2:
        return derive(self, raw.TakeDataset, int64(count, "count"), name=name)

    def skip(self, count: TensorLike, name: Name = None) -> DatasetV2:
        return derive(self, raw.SkipDataset, int64(count, "count"), name=name)

    def shard(self, num_shards: TensorLike, index: TensorLike, name: Name = None) -> DatasetV2:
        return derive(self, raw.ShardDataset, int64(num_shards, "num_shards"), int64(index, "index"), name=name)

    def shuffle(
        self,
        buffer_size: TensorLike,
        seed: TensorLike | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: Name = None,
    ) -> DatasetV2:
        inputs = int64(buffer_size, "buffer_size"), *stages.seeds(seed)
        varies = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)
        if switches.tf2 and (context.executing_eagerly() or context.inside_function()):
            generator = raw.DummySeedGenerator()
            return derive(self, raw.ShuffleDatasetV3, *inputs, generator, reshuffle_each_iteration=varies, name=name)
        return derive(self, raw.ShuffleDataset, *inputs, reshuffle_each_iteration=varies, name=name)

    def prefetch(self, buffer_size: TensorLike, name: Name = None) -> DatasetV2:
        return derive(self, raw.PrefetchDataset, int64(buffer_size, "buffer_size", AUTOTUNE), name=name)

    def cache(self, filename: TensorLike = "", name: Name = None) -> DatasetV2:
        return derive(self, raw.CacheDataset, convert(filename, dtypes.string, "filename"), name=name)

    def enumerate(self, start: TensorLike = 0, name: Name = None) -> DatasetV2:
        return self.zip((self.range(start, dtypes.int64.max), self), name=name)

    def filter(self, predicate: Function, name: Name = None) -> DatasetV2:
        return map_and_filter.tested(self, raw.FilterDataset, predicate, name)

    def take_while(self, predicate: Function, name: Name = None) -> DatasetV2:
        return map_and_filter.tested(self, raw.TakeWhileDataset, predicate, name)

    def unique(self, name: Name = None) -> DatasetV2:
        map_and_filter.require_single(self, (dtypes.int32, dtypes.int64, dtypes.string), "unique")
        return derive(self, raw.UniqueDataset, name=name)

    def ignore_errors(self, log_warning: bool = False, name: Name = None) -> DatasetV2:
        return derive(self, raw.IgnoreErrorsDataset, log_warning=log_warning, name=name)

    # Functions of elements.

    def map(
        self,
        map_func: Function,
        num_parallel_calls: TensorLike | None = None,
        deterministic: bool | None = None,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: Name = None,
    ) -> DatasetV2:
        if synchronous and num_parallel_calls is not None:
            raise ValueError("`synchronous` is not supported with `num_parallel_calls`.")
        return map_and_filter.mapped(self, map_func, num_parallel_calls, name, self._keeps_count, deterministic)

    def flat_map(self, map_func: Function, name: Name = None) -> DatasetV2:
        return map_and_filter.flattened(self, raw.FlatMapDataset, map_func, name=name)

    def interleave(
        self,
        map_func: Function,
        cycle_length: TensorLike | None = None,
        block_length: TensorLike | None = None,
        num_parallel_calls: TensorLike | None = None,
        deterministic: bool | None = None,
        name: Name = None,
    ) -> DatasetV2:
        return map_and_filter.interleave(
            self, map_func, cycle_length, block_length, num_parallel_calls, deterministic, name
        )

    def scan(self, initial_state: Nest[object], scan_func: Function, name: Name = None) -> DatasetV2:
        return map_and_filter.scan(self, initial_state, scan_func, name)

    def reduce(self, initial_state: Nest[object], reduce_func: Function, name: Name = None) -> Any:
        return map_and_filter.reduce(self, initial_state, reduce_func)

    def get_single_element(self, name: Name = None) -> Any:
        flat = raw.DatasetToSingleElement(stages.as_written(self), **self._flat_structure)
        return structure.from_compatible_tensor_list(self.element_spec, flat)

    # Groups of elements.

    def batch(
        self,
        batch_size: TensorLike,
        drop_remainder: TensorLike = False,
        num_parallel_calls: TensorLike | None = None,
        deterministic: bool | None = None,
        name: Name = None,
    ) -> DatasetV2:
        result = batching.batch(self, batch_size, drop_remainder, name)
        result._batches_in_parallel = num_parallel_calls is not None
        return result

    def padded_batch(
        self,
        batch_size: TensorLike,
        padded_shapes: Nest[ShapeLike | TensorLike] | None = None,
        padding_values: Nest[TensorLike | None] | None = None,
        drop_remainder: TensorLike = False,
        name: Name = None,
    ) -> DatasetV2:
        return batching.padded_batch(self, batch_size, padded_shapes, padding_values, drop_remainder, name)

    def ragged_batch(
        self,
        batch_size: TensorLike,
        drop_remainder: TensorLike = False,
        row_splits_dtype: DTypeLike = dtypes.int64,
        name: Name = None,
    ) -> DatasetV2:
        return batching.ragged_batch(self, batch_size, drop_remainder, row_splits_dtype, name)

    def sparse_batch(
        self, batch_size: TensorLike, row_shape: TensorLike | Sequence[int | None], name: Name = None
    ) -> DatasetV2:
        return batching.sparse_batch(self, batch_size, row_shape, name)

    def unbatch(self, name: Name = None) -> DatasetV2:
        op_count.add(1)
        return batching.unbatch(self, name)

    def rebatch(self, batch_size: TensorLike, drop_remainder: TensorLike = False, name: Name = None) -> DatasetV2:
        return batching.rebatch(self, batch_size, drop_remainder, name)

    def window(
        self,
        size: TensorLike,
        shift: TensorLike | None = None,
        stride: TensorLike = 1,
        drop_remainder: TensorLike = False,
        name: Name = None,
    ) -> DatasetV2:
        lengths = int64(size, "size"), int64(size if shift is None else shift, "shift"), int64(stride, "stride")
        spec = data_nest.map_structure(DatasetSpec, self.element_spec)
        return derive(self, raw.WindowDataset, *lengths, drop_remainder, spec=spec, name=name)

    def group_by_window(
        self,
        key_func: Function,
        reduce_func: Function,
        window_size: TensorLike | None = None,
        window_size_func: Callable[[Tensor], TensorLike] | None = None,
        name: Name = None,
    ) -> DatasetV2:
        return map_and_filter.group_by_window(self, key_func, reduce_func, window_size, window_size_func, name)

    def bucket_by_sequence_length(
        self,
        element_length_func: Function,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Nest[ShapeLike | TensorLike] | None = None,
        padding_values: Nest[TensorLike | None] | None = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: Name = None,
    ) -> DatasetV2:
        def make_batch(window: DatasetV2, size: TensorLike, shapes: Nest[ShapeLike | TensorLike] | None) -> DatasetV2:
            if no_padding:
                return window.batch(size, drop_remainder)
            return window.padded_batch(size, shapes, padding_values, drop_remainder)

        buckets = bucket_boundaries, bucket_batch_sizes, pad_to_bucket_boundary and not no_padding
        return batching.bucketed(self, element_length_func, *buckets, make_batch, padded_shapes, name)


Dataset = DatasetV2


class DatasetV1(structure.LegacyStructure, DatasetV2):
    """A dataset with TensorFlow 1's iterators. Here an OutOfRangeError in a map function ends the dataset."""

    _keeps_count = False

    @classmethod
    def _concrete_class(cls) -> type[_VariantDataset]:
        return _VariantDatasetV1

    @classmethod
    def from_sparse_tensor_slices(cls, sparse_tensor: SparseTensor) -> DatasetV2:
        return from_values.from_sparse_tensor_slices(cls, sparse_tensor)

    def make_one_shot_iterator(self) -> Any:
        return iterators.make_one_shot_iterator(self)

    def make_initializable_iterator(self, shared_name: Name = None) -> iterators.Iterator:
        return iterators.make_initializable_iterator(self, shared_name)

    def map_with_legacy_function(
        self, map_func: Function, num_parallel_calls: TensorLike | None = None, deterministic: bool | None = None
    ) -> DatasetV2:
        return self.map(map_func, num_parallel_calls, deterministic)

    def filter_with_legacy_function(self, predicate: Function) -> DatasetV2:
        return self.filter(predicate)


class _VariantDataset(DatasetV2):
    def __init__(self, dataset_variant: Tensor, element_spec: Nest[TypeSpec], sources: Sequence[Any] = ()) -> None:
        self._variant_tensor, self._element_spec, self._sources = dataset_variant, element_spec, tuple(sources)

    @property
    def element_spec(self) -> Any:
        return self._element_spec


class _VariantDatasetV1(_VariantDataset, DatasetV1):
    pass


class DatasetV1Adapter(_VariantDatasetV1):
    def __init__(self, dataset: DatasetV2) -> None:
        super().__init__(dataset._variant_tensor, dataset.element_spec, [dataset])


def from_variant(variant: Tensor, structure: Nest[TypeSpec]) -> DatasetV2:
    return _VariantDataset(variant, structure)


def to_variant(dataset: DatasetV2) -> Tensor:
    return dataset._variant_tensor


@type_spec.register("tf.data.DatasetSpec")
class DatasetSpec(type_spec.BatchableTypeSpec):
    def __init__(self, element_spec: Nest[TypeSpec], dataset_shape: ShapeLike = ()) -> None:
        self._element_spec, self._dataset_shape = element_spec, TensorShape(dataset_shape)

    @staticmethod
    def from_value(value: DatasetV2) -> DatasetSpec:
        return DatasetSpec(value.element_spec)

    @property
    def element_spec(self) -> Any:
        return self._element_spec

    @property
    def value_type(self) -> type:
        return DatasetV2

    def _serialize(self) -> tuple[object, ...]:
        return self._element_spec, self._dataset_shape

    @property
    def _component_specs(self) -> TensorSpec:
        return TensorSpec(self._dataset_shape, dtypes.variant)

    def _to_components(self, value: Any) -> Tensor:
        if isinstance(value, list):
            return raw.Pack([self._to_components(each) for each in value])
        return value._variant_tensor

    def _from_components(self, components: Tensor) -> CompositeTensor:
        if self._dataset_shape.static != ():
            return _DatasetArray(components, self)
        return (_VariantDataset if switches.tf2 else _VariantDatasetV1)(components, self._element_spec)

    def _batch(self, batch_size: int | None) -> DatasetSpec:
        return DatasetSpec(self._element_spec, TensorShape([batch_size]).concatenate(self._dataset_shape))

    def _unbatch(self) -> DatasetSpec:
        if self._dataset_shape.static == ():
            raise ValueError("Slicing dataset elements is not supported for rank 0.")
        return DatasetSpec(self._element_spec, self._dataset_shape[1:])

    def _to_legacy_output_types(self) -> Self:
        return self

    _to_legacy_output_shapes = _to_legacy_output_classes = _to_legacy_output_types


class _DatasetArray(CompositeTensor):
    """A batch of datasets, which can only be taken apart again."""

    def __init__(self, variant_tensor: Tensor, spec: DatasetSpec) -> None:
        self._variant_tensor, self._spec = variant_tensor, spec

    @property
    def _type_spec(self) -> DatasetSpec:
        return self._spec


loops.register(DatasetV2)
