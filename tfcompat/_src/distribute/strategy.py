"""`tf.distribute.Strategy`: what every strategy offers to a training loop."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.distribute import values
from tfcompat._src.distribute.extended import StrategyExtended
from tfcompat._src.distribute.reductions import ReduceOp, as_reduce_op, on_no_replica
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow import group as grouping
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_sum
from tfcompat._src.types import dtypes, nest

if TYPE_CHECKING:
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.distribute.cluster import ClusterResolver
    from tfcompat._src.distribute.inputs import (
        DistributedDataset,
        DistributedIteratorV1,
        InputOptions,
        InputReplicationMode,
    )
    from tfcompat._src.graph.operation import Operation


@dataclasses.dataclass(frozen=True)
class ValueContext:
    """Tells the function given to `experimental_distribute_values_from_function` which replica it serves."""

    replica_id_in_sync_group: int = 0
    num_replicas_in_sync: int = 1


@dataclasses.dataclass(frozen=True)
class RunOptions:
    """How a TPU pads shapes that vary. Each shape is compiled as it is here, so results do not depend on these."""

    experimental_enable_dynamic_batch_size: bool = True
    experimental_bucketizing_dynamic_shape: bool = False
    experimental_xla_options: object = None


class Strategy:
    """The base of the strategies, with the methods of both TensorFlow 1 and 2."""

    cluster_resolver: ClusterResolver | None = None
    _is_default = False
    _should_use_with_coordinator = False
    _scale_loss_for_estimator = False

    def __init__(self, extended: StrategyExtended) -> None:
        self._extended = extended

    @property
    def extended(self) -> StrategyExtended:
        return self._extended

    @property
    def num_replicas_in_sync(self) -> int:
        """The number of replicas on all workers together."""
        return len(self._extended._places) * self._extended._workers

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        """Variables made inside it belong to this strategy."""
        return _Scope(self._extended)

    def run(
        self,
        fn: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, object] | None = None,
        options: RunOptions | None = None,
    ) -> Any:
        """Calls `fn` on each replica, with its own part of any PerReplica argument."""
        if not isinstance(args, list | tuple):
            raise ValueError(f"positional args must be a list or tuple, got {type(args)}")
        with self.scope():  # a subclass's may add variable creators
            return self._extended.call_for_each_replica(fn, args, kwargs)

    experimental_run_v2 = run

    def reduce(self, reduce_op: ReduceOp | str, value: object, axis: int | Sequence[int] | None = None) -> Any:
        """The sum or mean over the replicas, and over `axis` too unless it is None."""
        reduce_op = as_reduce_op(reduce_op)
        with self._extended._across_replicas():
            if axis is None:
                return nest.pack_sequence_as(value, self._extended._reduced(reduce_op, nest.flatten(value)))
            return nest.map_structure(lambda leaf: self._reduce_along(reduce_op, leaf, axis), value)

    def _reduce_along(self, reduce_op: ReduceOp, value: object, axis: int | Sequence[int]) -> Tensor:
        def sum_and_count(part: TensorLike) -> list[Any]:
            part = convert(part)
            total = reduce_sum(part, axis)
            return [total] if reduce_op is ReduceOp.SUM else [total, raw.Shape(part, out_type=dtypes.int64)[axis]]

        if reduce_op is ReduceOp.MEAN and not isinstance(axis, int):
            raise TypeError(f"Expected `axis` to be an integer not: {axis!r}")
        total, *count = self._extended._reduced(ReduceOp.SUM, self.run(sum_and_count, (value,)))
        with on_no_replica():
            return arithmetic.truediv(total, cast(count[0], total.dtype)) if count else total

    def gather(self, value: object, axis: int) -> Any:
        """The replicas' values, concatenated along `axis`."""
        with self._extended._across_replicas():
            return nest.map_structure(lambda leaf: self._extended._gathered(leaf, axis), value)

    def experimental_local_results(self, value: object) -> tuple[Any, ...]:
        """A tuple with `value` as each of this process's replicas has it; one item if it is plain."""
        return values.local_results(value)

    unwrap = experimental_local_results

    def group(self, value: object, name: str | None = None) -> Operation:
        return grouping.group(nest.flatten(values.local_results(value)), name=name)

    def experimental_distribute_values_from_function(self, value_fn: Callable[[ValueContext], Any]) -> Any:
        """A value whose part for each replica is `value_fn(value_context)`."""
        count = len(self._extended._places)
        first = self._extended._worker * count
        parts = [value_fn(ValueContext(first + index, self.num_replicas_in_sync)) for index in range(count)]
        return values.regroup(parts, always_wrap=True) if self._extended._mirrors else parts[0]

    def experimental_distribute_dataset(
        self, dataset: DatasetV2, options: InputOptions | None = None
    ) -> DistributedDataset | DatasetV2:
        """Splits each global batch of `dataset` among the replicas."""
        from tfcompat._src.distribute import inputs

        return inputs.from_global_batches(self, dataset, getattr(options, "experimental_replication_mode", None))

    def distribute_datasets_from_function(
        self, dataset_fn: Callable[[Any], Any], options: InputOptions | None = None
    ) -> DistributedDataset | DatasetV2:
        """Gives each replica the next element of the dataset that `dataset_fn(input_context)` makes."""
        from tfcompat._src.distribute import inputs

        return inputs.from_function(self, dataset_fn, getattr(options, "experimental_replication_mode", None))

    experimental_distribute_datasets_from_function = distribute_datasets_from_function

    def make_dataset_iterator(self, dataset: DatasetV2) -> DistributedIteratorV1:
        """An iterator over the split batches of `dataset`. In a graph, run its `initializer` first."""
        from tfcompat._src.distribute import inputs

        return inputs.DistributedIteratorV1(inputs.from_global_batches(self, dataset))

    def make_input_fn_iterator(
        self, input_fn: Callable[[Any], Any], replication_mode: InputReplicationMode | None = None
    ) -> DistributedIteratorV1:
        from tfcompat._src.distribute import inputs

        return inputs.DistributedIteratorV1(inputs.from_function(self, input_fn, replication_mode))

    def experimental_run(self, fn: Callable[..., Any], input_iterator: DistributedIteratorV1 | None = None) -> Any:
        """`run` on the next element of `input_iterator`, or on no arguments."""
        return self.run(fn, () if input_iterator is None else (input_iterator.get_next(),))

    def __deepcopy__(self, memo: dict[int, object]) -> Strategy:
        return self  # it holds no state of its own, and variables are tied to this very object

    def __copy__(self) -> Strategy:
        raise RuntimeError("Must only deepcopy DistributionStrategy.")


class _Scope:
    """Can be entered more than once."""

    def __init__(self, extended: StrategyExtended) -> None:
        self._extended, self._open = extended, []  # type: ignore[var-annotated]

    def __enter__(self) -> Strategy:
        self._open.append(self._extended._scope())
        return self._open[-1].__enter__()

    def __exit__(self, *_: object) -> None:
        self._open.pop().__exit__(None, None, None)
