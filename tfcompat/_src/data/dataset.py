"""`tf.data.Dataset`, in both eras. Each method adds one op, whose kernel is in `kernels.data`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import (
    batching,
    from_values,
    iterators,
    loops,
    map_and_filter,
    resampling,
    stages,
    stored,
    structure,
)
from tfcompat._src.data.kernels.source import AUTOTUNE, INFINITE, UNKNOWN
from tfcompat._src.data.options import Options
from tfcompat._src.data.stages import derive, int64
from tfcompat._src.graph import context, op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.pruning import Needed
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.types import data_nest, dtypes, switches
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.variables.trackable import Trackable

if TYPE_CHECKING:
    from tfcompat._src.composites.sparse_tensor import SparseTensor
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.types.shapes import ShapeLike

__all__ = ["AUTOTUNE", "INFINITE", "UNKNOWN", "Dataset", "DatasetSpec", "DatasetV1", "DatasetV2"]

Function = Callable[..., Any]
Name = str | None


class DatasetV2(Trackable, CompositeTensor):
    """A sequence of elements that is computed as it is read.

    Each method gives a new dataset and leaves this one as it is. An element is a tensor, or tuples and dicts of
    tensors; a list counts as one tensor. Datasets run on the host.

    >>> squares = tf.data.Dataset.range(5).map(lambda x: x * x).batch(2)
    >>> [batch.numpy().tolist() for batch in squares]
    [[0, 1], [4, 9], [16]]
    """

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

    def _as_serialized_graph(self) -> Tensor:
        """A serialized GraphDef of the nodes that this dataset is made from. It must lie in a graph."""
        variant = self._variant_tensor
        if isinstance(variant, EagerTensor):
            raise NotImplementedError("Only a dataset that was made in a graph can be serialized.")
        names, graph_def = {node.name for node in Needed(()).add([variant]).nodes}, variant.graph.as_graph_def()
        for index in reversed(range(len(graph_def.node))):
            if graph_def.node[index].name not in names:
                del graph_def.node[index]
        with variant.graph.as_default():
            return convert(graph_def.SerializeToString())

    @property
    def element_spec(self) -> Any:
        """The spec of each part of an element, nested as the element is."""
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
        """An iterator whose elements hold read-only NumPy arrays. It needs eager execution.

        >>> next(tf.data.Dataset.from_tensors([1, 2]).as_numpy_iterator())
        array([1, 2], dtype=int32)
        """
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
        """The options of this dataset and of all that it is made from, merged. They are read-only."""
        found, pending = [], [self]
        while pending:
            found.append((dataset := pending.pop())._own_options)
            pending += dataset._inputs()
        merged = functools.reduce(Options.merge, [each for each in found[::-1] if each is not None], Options())
        merged._set_mutable(False)
        return merged

    def with_options(self, options: Options, name: Name = None) -> DatasetV2:
        """The same elements, with `options` set. Options that only tune speed have no effect here."""
        own = Options().merge(options)
        fuses = own.experimental_optimization.shuffle_and_repeat_fusion
        fuses = own.experimental_optimization.apply_default_optimizations if fuses is None else fuses
        message = stages.options_message(own.deterministic, fuses)
        result = derive(self, raw.OptionsDataset, serialized_options=message, name=name)
        result._own_options = own
        op_count.add(-1)
        return result

    def apply(self, transformation_func: Function) -> DatasetV2:
        """`transformation_func(self)`, which must be a dataset. It lets your own stages join a chain of calls."""
        result = transformation_func(self)
        if not isinstance(result, DatasetV2):
            raise TypeError(f"`transformation_func` must return a `tf.data.Dataset` object. Got {type(result)}.")
        return result

    # Where elements come from.

    @classmethod
    def from_tensors(cls, tensors: Nest[object], name: Name = None) -> DatasetV2:
        """A dataset whose only element is `tensors`, whole."""
        return from_values.from_tensors(cls, tensors, name)

    @classmethod
    def from_tensor_slices(cls, tensors: Nest[object], name: Name = None) -> DatasetV2:
        """One element for each row of `tensors`. Every part must have the same size on its first axis.

        >>> rows = tf.data.Dataset.from_tensor_slices(([[1, 2], [3, 4]], [0, 1]))
        >>> [(x.numpy().tolist(), int(y)) for x, y in rows]
        [([1, 2], 0), ([3, 4], 1)]
        """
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
        """The values that `generator(*args)` yields. It is called anew for each pass, with `args` as NumPy values.

        Describe them by `output_signature`, or else by `output_types` and `output_shapes`. A value that does not fit
        raises an error when it is read.

        >>> spec = tf.TensorSpec([None], tf.int32)
        >>> rows = tf.data.Dataset.from_generator(lambda: iter([[1], [2, 3]]), output_signature=spec)
        >>> [row.numpy().tolist() for row in rows]
        [[1], [2, 3]]
        """
        return from_values.from_generator(cls, generator, output_types, output_shapes, args, output_signature, name)

    @classmethod
    def range(cls, *args: TensorLike, **kwargs: Any) -> DatasetV2:
        """The numbers of Python's `range(*args)`, as int64 unless `output_type` is given.

        >>> [int(x) for x in tf.data.Dataset.range(5, 0, -2)]
        [5, 3, 1]
        """
        return from_values.numbers(cls, *args, **kwargs)

    @classmethod
    def counter(
        cls, start: TensorLike = 0, step: TensorLike = 1, dtype: DTypeLike = dtypes.int64, name: Name = None
    ) -> DatasetV2:
        """The numbers from `start` on, `step` apart, without end."""
        start, step = convert(start, dtypes.as_dtype(dtype), "start"), convert(step, dtypes.as_dtype(dtype), "step")
        return cls.from_tensors(0, name).repeat().scan(start, lambda count, _: (count + step, count))

    @classmethod
    def random(
        cls, seed: TensorLike | None = None, rerandomize_each_iteration: bool | None = None, name: Name = None
    ) -> DatasetV2:
        """Random int64 scalars without end. With a seed, passes are alike unless `rerandomize_each_iteration`."""
        return from_values.random(cls, seed, rerandomize_each_iteration, name)

    @classmethod
    def list_files(
        cls, file_pattern: TensorLike, shuffle: bool | None = None, seed: TensorLike | None = None, name: Name = None
    ) -> DatasetV2:
        """The paths that match one glob pattern or several, shuffled unless `shuffle` is False.

        If nothing matches, it raises InvalidArgumentError.
        """
        return from_values.list_files(cls, file_pattern, shuffle, seed, name)

    @classmethod
    def zip(cls, *args: Nest[DatasetV2], datasets: Any = None, name: Name = None) -> DatasetV2:
        """Elements made of one from each dataset, nested as the datasets are. It ends with the shortest.

        >>> pairs = tf.data.Dataset.zip(tf.data.Dataset.range(2), tf.data.Dataset.range(5, 9))
        >>> [(int(a), int(b)) for a, b in pairs]
        [(0, 5), (1, 6)]
        """
        if bool(args) == (datasets is not None):
            both = "Both `*args` and `datasets` cannot be set."
            raise TypeError(both if args else "Must pass at least one dataset to `zip`.")
        return from_values.zipped(cls, args[0] if len(args) == 1 else args or datasets, name)

    @classmethod
    def choose_from_datasets(
        cls, datasets: Sequence[DatasetV2], choice_dataset: DatasetV2, stop_on_empty_dataset: bool = True
    ) -> DatasetV2:
        """For each int64 `i` in `choice_dataset`, the next element of `datasets[i]`.

        Choosing a dataset that has run out ends it, or is passed over if `stop_on_empty_dataset` is False.
        """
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
        """Takes each element from one of `datasets`, drawn by `weights` or else evenly.

        `weights` may be a dataset of weight vectors. It goes on until all have run out, or with `stop_on_empty_dataset`
        until it draws one that has.
        """
        return from_values.sample(cls, datasets, weights, seed, stop_on_empty_dataset, rerandomize_each_iteration)

    # Which elements, and in what order.

    def concatenate(self, dataset: DatasetV2, name: Name = None) -> DatasetV2:
        """These elements, then those of `dataset`. Nesting and dtypes must agree; sizes that differ become unknown."""
        try:
            spec = structure.common_spec(self.element_spec, dataset.element_spec)
        except TypeError as error:
            raise TypeError(
                f"Incompatible dataset elements:\n  {self.element_spec} vs.\n  {dataset.element_spec}"
            ) from error
        inputs = self._variant_tensor, dataset._variant_tensor
        return stages.make(self, raw.ConcatenateDataset, inputs, spec, [self, dataset], name)

    def repeat(self, count: TensorLike | None = None, name: Name = None) -> DatasetV2:
        """`count` passes over the dataset, one after another. None or -1 repeats without end.

        >>> [int(x) for x in tf.data.Dataset.range(2).repeat(2)]
        [0, 1, 0, 1]
        """
        return derive(self, raw.RepeatDataset, int64(count, "count", -1), name=name)

    def take(self, count: TensorLike, name: Name = None) -> DatasetV2:
        """The first `count` elements, or all if there are fewer or `count` is -1.

        >>> [int(x) for x in tf.data.Dataset.range(9).take(2)]
        [0, 1]
        """
        return derive(self, raw.TakeDataset, int64(count, "count"), name=name)

    def skip(self, count: TensorLike, name: Name = None) -> DatasetV2:
        """The elements after the first `count`. None are left if there are fewer or `count` is -1."""
        return derive(self, raw.SkipDataset, int64(count, "count"), name=name)

    def shard(self, num_shards: TensorLike, index: TensorLike, name: Name = None) -> DatasetV2:
        """The elements whose position modulo `num_shards` is `index`. The others are read and dropped."""
        return derive(self, raw.ShardDataset, int64(num_shards, "num_shards"), int64(index, "index"), name=name)

    def shuffle(
        self,
        buffer_size: TensorLike,
        seed: TensorLike | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: Name = None,
    ) -> DatasetV2:
        """Draws each element at random from a buffer of the next `buffer_size`.

        Only a buffer as large as the dataset shuffles it fully. Each pass has another order unless
        `reshuffle_each_iteration` is False.

        >>> sorted(int(x) for x in tf.data.Dataset.range(4).shuffle(4, seed=1))
        [0, 1, 2, 3]
        """
        inputs = int64(buffer_size, "buffer_size"), *stages.seeds(seed)
        varies = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)
        if switches.tf2 and (context.executing_eagerly() or context.inside_function()):
            generator = raw.DummySeedGenerator()
            return derive(self, raw.ShuffleDatasetV3, *inputs, generator, reshuffle_each_iteration=varies, name=name)
        return derive(self, raw.ShuffleDataset, *inputs, reshuffle_each_iteration=varies, name=name)

    def prefetch(self, buffer_size: TensorLike | None, name: Name = None) -> DatasetV2:
        """The same elements, of which up to `buffer_size` may be prepared ahead. AUTOTUNE leaves the number open."""
        return derive(self, raw.PrefetchDataset, int64(buffer_size, "buffer_size", AUTOTUNE), name=name)

    def cache(self, filename: TensorLike = "", name: Name = None) -> DatasetV2:
        """Keeps the elements of the first complete pass, in memory or under `filename`, and replays them later.

        Random stages before it are replayed too, so shuffle and augment after it.
        """
        return derive(self, raw.CacheDataset, convert(filename, dtypes.string, "filename"), name=name)

    def enumerate(self, start: TensorLike = 0, name: Name = None) -> DatasetV2:
        """Pairs of an int64 position, counted from `start`, and the element."""
        return self.zip((self.range(start, dtypes.int64.max), self), name=name)

    def filter(self, predicate: Function, name: Name = None) -> DatasetV2:
        """The elements for which `predicate` gives true. It must return a scalar bool.

        >>> [int(x) for x in tf.data.Dataset.range(5).filter(lambda x: x % 2 == 0)]
        [0, 2, 4]
        """
        return map_and_filter.tested(self, raw.FilterDataset, predicate, name)

    def take_while(self, predicate: Function, name: Name = None) -> DatasetV2:
        """The elements before the first one for which `predicate` gives false."""
        return map_and_filter.tested(self, raw.TakeWhileDataset, predicate, name)

    def unique(self, name: Name = None) -> DatasetV2:
        """The first occurrence of each element. Elements must be single int32, int64 or string tensors."""
        map_and_filter.require_single(self, (dtypes.int32, dtypes.int64, dtypes.string), "unique")
        return derive(self, raw.UniqueDataset, name=name)

    def ignore_errors(self, log_warning: bool = False, name: Name = None) -> DatasetV2:
        """Drops each element whose making raises an error, and goes on with the next."""
        return derive(self, raw.IgnoreErrorsDataset, log_warning=log_warning, name=name)

    def rejection_resample(
        self,
        class_func: Function,
        target_dist: TensorLike,
        initial_dist: TensorLike | None = None,
        seed: int | None = None,
        name: Name = None,
    ) -> DatasetV2:
        """Pairs of a class and an element, in which the classes come in the shares of `target_dist`.

        Elements are dropped at random, and some may come twice. Without `initial_dist` the present shares are
        estimated on the way.
        """
        stages.require_name(name)
        return resampling.rejection_resample(self, class_func, target_dist, initial_dist, seed)

    # Elements in files.

    def save(
        self,
        path: Path | Tensor,
        compression: str | None = None,
        shard_func: Function | None = None,
        checkpoint_args: Mapping[str, object] | None = None,
    ) -> Operation | None:
        """Writes every element to a folder, in TensorFlow's format. A failed save leaves the last one readable.

        `compression` is "GZIP" or "SNAPPY". `shard_func` gives an element's int64 shard. With `checkpoint_args`, the
        arguments of a `CheckpointManager`, an interrupted save goes on where it was.

        >>> tf.data.Dataset.range(3).save("numbers")
        >>> [int(x) for x in tf.data.Dataset.load("numbers")]
        [0, 1, 2]
        """
        return stored.save(self, path, compression, shard_func, checkpoint_args)

    @classmethod
    def load(
        cls,
        path: Path | Tensor,
        element_spec: Nest[TypeSpec] | None = None,
        compression: str | None = None,
        reader_func: Function | None = None,
        wait: bool = False,
    ) -> DatasetV2:
        """The dataset that `save` wrote, here or in TensorFlow. `compression` must be the one that it was given.

        `reader_func` makes one dataset from the dataset of shards; by default they are interleaved. With `wait`, it
        waits until a save has finished.
        """
        return stored.load(cls, _shards_spec, path, element_spec, compression, reader_func, wait)

    def snapshot(
        self,
        path: Path | Tensor,
        compression: str | None = "AUTO",
        reader_func: Function | None = None,
        shard_func: Function | None = None,
        name: Name = None,
    ) -> DatasetV2:
        """Writes the first complete pass under `path`, and replays it whenever the pipeline is the same.

        A change in its ops, constants, variables or tables starts a new snapshot. As in TensorFlow, a change inside
        an input file or a Python callback does not: remove the folder then.
        """
        return stored.snapshot(self, _shards_spec, path, compression, reader_func, shard_func, name)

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
        """The result of `map_func` on each element. A tuple's parts are passed as separate arguments.

        `map_func` is traced as a graph, even under eager execution, so its Python code does not run for each element.
        Use `tf.py_function` for code that must.

        >>> pairs = tf.data.Dataset.from_tensor_slices(([1, 2], [10, 20]))
        >>> [int(x) for x in pairs.map(lambda a, b: a + b)]
        [11, 22]
        """
        if synchronous and num_parallel_calls is not None:
            raise ValueError("`synchronous` is not supported with `num_parallel_calls`.")
        return map_and_filter.mapped(self, map_func, num_parallel_calls, name, self._keeps_count, deterministic)

    def flat_map(self, map_func: Function, name: Name = None) -> DatasetV2:
        """The elements of the datasets that `map_func` makes from each element, one dataset after another."""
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
        """Like `flat_map`, but reads `cycle_length` datasets in turn, `block_length` elements at a time.

        >>> twice = lambda x: tf.data.Dataset.from_tensors(x).repeat(2)
        >>> [int(x) for x in tf.data.Dataset.range(3).interleave(twice, cycle_length=2)]
        [0, 1, 0, 1, 2, 2]
        """
        return map_and_filter.interleave(
            self, map_func, cycle_length, block_length, num_parallel_calls, deterministic, name
        )

    def scan(self, initial_state: Nest[object], scan_func: Function, name: Name = None) -> DatasetV2:
        """A map with a state: `scan_func(state, element)` returns the next state and the element to give."""
        return map_and_filter.scan(self, initial_state, scan_func, name)

    def reduce(self, initial_state: Nest[object], reduce_func: Function, name: Name = None) -> Any:
        """The last state, where `reduce_func(state, element)` gives the next. It reads the whole dataset.

        >>> int(tf.data.Dataset.range(4).reduce(np.int64(0), lambda total, x: total + x))
        6
        """
        return map_and_filter.reduce(self, initial_state, reduce_func)

    def get_single_element(self, name: Name = None) -> Any:
        """The only element. Raises InvalidArgumentError if there is none or more than one."""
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
        """Stacks each `batch_size` elements, which must have equal shapes, on a new first axis.

        The last batch may be smaller. `drop_remainder` leaves it out, which makes the batch size a known part of the
        shape.

        >>> [x.numpy().tolist() for x in tf.data.Dataset.range(5).batch(2, drop_remainder=True)]
        [[0, 1], [2, 3]]
        """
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
        """Like `batch`, but first pads each axis at its end, with zeros or empty strings by default.

        A size of None or -1 in `padded_shapes` pads to the longest in that batch.

        >>> rows = tf.data.Dataset.range(1, 3).map(lambda n: tf.fill([n], n))
        >>> [x.numpy().tolist() for x in rows.padded_batch(2)]
        [[[1, 0], [2, 2]]]
        """
        return batching.padded_batch(self, batch_size, padded_shapes, padding_values, drop_remainder, name)

    def ragged_batch(
        self,
        batch_size: TensorLike,
        drop_remainder: TensorLike = False,
        row_splits_dtype: DTypeLike = dtypes.int64,
        name: Name = None,
    ) -> DatasetV2:
        """Like `batch`, but a tensor with an unknown size becomes a RaggedTensor, so shapes may differ."""
        return batching.ragged_batch(self, batch_size, drop_remainder, row_splits_dtype, name)

    def sparse_batch(
        self, batch_size: TensorLike, row_shape: TensorLike | Sequence[int | None], name: Name = None
    ) -> DatasetV2:
        """Batches single tensors of differing shapes as SparseTensors whose rows have `row_shape`."""
        return batching.sparse_batch(self, batch_size, row_shape, name)

    def unbatch(self, name: Name = None) -> DatasetV2:
        """Splits each element along its first axis, on which all its parts must have one size."""
        op_count.add(1)
        return batching.unbatch(self, name)

    def rebatch(self, batch_size: TensorLike, drop_remainder: TensorLike = False, name: Name = None) -> DatasetV2:
        """Regroups the rows of batches into batches of `batch_size`. A vector of sizes is used in rotation."""
        return batching.rebatch(self, batch_size, drop_remainder, name)

    def window(
        self,
        size: TensorLike,
        shift: TensorLike | None = None,
        stride: TensorLike = 1,
        drop_remainder: TensorLike = False,
        name: Name = None,
    ) -> DatasetV2:
        """Small datasets of `size` elements that lie `stride` apart. One starts every `shift` elements.

        `shift` defaults to `size`. A tuple or dict element gives a tuple or dict of such datasets.

        >>> windows = tf.data.Dataset.range(4).window(2, shift=1, drop_remainder=True)
        >>> [[int(x) for x in window] for window in windows]
        [[0, 1], [1, 2], [2, 3]]
        """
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
        """Collects elements by their int64 key, and gives those of `reduce_func(key, window)` for each window.

        Give either `window_size` or `window_size_func(key)`. Windows that are not full follow at the end.
        """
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
        """Padded batches of elements with similar lengths.

        A length equal to a boundary goes to the bucket above it. `bucket_batch_sizes` has one entry more than
        `bucket_boundaries`. `pad_to_bucket_boundary` pads to one less than the bucket's upper boundary.
        """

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
        """The rows of a SparseTensor, each as a tuple of indices, values and dense shape."""
        return from_values.from_sparse_tensor_slices(cls, sparse_tensor)

    def make_one_shot_iterator(self) -> Any:
        """An iterator for one pass, with no initializer. The dataset may use no placeholder or variable."""
        return iterators.make_one_shot_iterator(self)

    def make_initializable_iterator(self, shared_name: Name = None) -> iterators.Iterator:
        """An iterator that starts over whenever its `initializer` is run. Only for graphs."""
        return iterators.make_initializable_iterator(self, shared_name)

    def map_with_legacy_function(
        self, map_func: Function, num_parallel_calls: TensorLike | None = None, deterministic: bool | None = None
    ) -> DatasetV2:
        """The same as `map`."""
        return self.map(map_func, num_parallel_calls, deterministic)

    def filter_with_legacy_function(self, predicate: Function) -> DatasetV2:
        """The same as `filter`."""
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
    """The dataset that a variant tensor holds. `structure` is its element spec, which is not checked here."""
    return _VariantDataset(variant, structure)


def to_variant(dataset: DatasetV2) -> Tensor:
    """The scalar variant tensor that stands for the dataset in ops."""
    return dataset._variant_tensor


@type_spec.register("tf.data.DatasetSpec")
class DatasetSpec(type_spec.BatchableTypeSpec):
    """The type of a dataset with elements of `element_spec`, as in a function's `input_signature`."""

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

    _to_legacy_output_shapes = _to_legacy_output_classes = _to_legacy_output_types  # type: ignore[assignment]


def _shards_spec(element_spec: Nest[TypeSpec]) -> DatasetSpec:
    return DatasetSpec(DatasetSpec(element_spec))


class _DatasetArray(CompositeTensor):
    """A batch of datasets, which can only be taken apart again."""

    def __init__(self, variant_tensor: Tensor, spec: DatasetSpec) -> None:
        self._variant_tensor, self._spec = variant_tensor, spec

    @property
    def _type_spec(self) -> DatasetSpec:
        return self._spec


loops.register(DatasetV2)


# Keras 2 recognises the sources of a pipeline by these classes.
_GeneratorDataset = stages.named_class(_VariantDataset, "GeneratorDataset")
_RangeDataset = stages.named_class(_VariantDataset, "RangeDataset")
_SparseTensorSliceDataset = stages.named_class(_VariantDataset, "SparseTensorSliceDataset")
_TensorDataset = stages.named_class(_VariantDataset, "TensorDataset")
_TensorSliceDataset = stages.named_class(_VariantDataset, "TensorSliceDataset")
