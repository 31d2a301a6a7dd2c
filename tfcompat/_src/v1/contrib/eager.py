"""`contrib.eager`'s saver and metrics."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tfcompat._src.functions.function import function
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow.group import group
from tfcompat._src.ops.debugging.asserts import assert_equal
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_sum
from tfcompat._src.runtime.devices.devices import list_logical_devices
from tfcompat._src.saving.saver import saver
from tfcompat._src.summary import contrib as summaries
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.v1.layers.dense import ZEROS
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.variables.arguments import InitializerLike
from tfcompat._src.variables.scope import get_variable, variable_scope
from tfcompat._src.variables.trackable import Trackable
from tfcompat._src.variables.variable import Variable


class Saver:
    """Saves and restores a list or dict of variables, in eager code."""

    def __init__(self, var_list: Sequence[Variable] | Mapping[str, Variable]) -> None:
        if not executing_eagerly():
            raise RuntimeError("tfe.Saver can only be used when eager execution is enabled. Use tf.train.Saver.")
        self._saver = saver.Saver(var_list)

    def save(self, file_prefix: str, global_step: int | Tensor | None = None) -> str | None:
        """Writes a checkpoint, and returns its prefix."""
        return self._saver.save(None, file_prefix, global_step)

    def restore(self, file_prefix: str) -> None:
        """Sets the variables from the checkpoint with this prefix."""
        self._saver.restore(None, file_prefix)


def get_optimizer_variables(optimizer: Optimizer) -> list[Variable]:
    """The optimizer's slots and other state."""
    return optimizer.variables()


def num_gpus() -> int:
    """The number of logical GPUs."""
    return len(list_logical_devices("GPU"))


def list_devices() -> list[str]:
    """The names of the logical devices."""
    return [f"/job:localhost/replica:0/task:0{device.name}" for device in list_logical_devices()]


class Metric(Trackable):
    """A running statistic. A subclass makes its variables in `build`, updates them in `call`, and has a `result`."""

    def __init__(self, name: str | None = None, use_global_variables: bool = False) -> None:
        self.name, self._use_global_variables = name or type(self).__name__, use_global_variables
        self.variables: list[Variable] = []
        self._initial_values: list[Tensor] = []
        self._built = False
        with variable_scope(None, re.sub("[^A-Za-z0-9.]", "_", self.name)) as self._scope:
            pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self._built:
            with init_scope():
                self.build(*args, **kwargs)
            self._built = True
        return self.call(*args, **kwargs) if executing_eagerly() else function(self.call)(*args, **kwargs)

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Makes the variables with `add_variable`. It gets the arguments of the first call."""
        raise NotImplementedError("Metrics must define a build() member function")

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Takes in one batch."""
        raise NotImplementedError("Metrics must define a call() member function")

    def result(self) -> Tensor:
        """The statistic of the batches so far."""
        raise NotImplementedError("Metrics must define a result() member function")

    def add_variable(
        self,
        name: str,
        shape: ShapeLike = None,
        dtype: DTypeLike | None = None,
        initializer: InitializerLike | None = None,
    ) -> Variable:
        """A variable that is not trained; in a graph, a local one unless the metric has `use_global_variables`."""
        keys = [GraphKeys.GLOBAL_VARIABLES if self._use_global_variables else GraphKeys.LOCAL_VARIABLES]
        with variable_scope(self._scope, use_resource=True):
            made = get_variable(name, shape, dtype, initializer, None, False, [*keys, GraphKeys.METRIC_VARIABLES])
        self._track_trackable(made, name, overwrite=True)
        self.variables.append(made)
        self._initial_values.append(made.read_value())
        return made

    def init_variables(self) -> Operation | None:
        """Starts again; in a graph, it returns the op that does."""
        if not executing_eagerly():
            return group([each.initializer for each in self.variables])
        for each, value in zip(self.variables, self._initial_values):
            each.assign(value)
        return None


class Mean(Metric):
    """The weighted mean of all values that it was called with."""

    def __init__(
        self, name: str | None = None, dtype: DTypeLike = dtypes.float64, use_global_variables: bool = False
    ) -> None:
        super().__init__(name, use_global_variables)
        self.dtype = dtype

    def build(self, *args: Any, **kwargs: Any) -> None:
        if not self.variables:
            self.numer, self.denom = (self.add_variable(name, (), self.dtype, ZEROS) for name in ("numer", "denom"))

    def call(self, values: TensorLike, weights: TensorLike | None = None) -> Any:
        if weights is None:
            self.denom.assign_add(cast(raw.Size(values), self.dtype))
            self.numer.assign_add(cast(total := reduce_sum(values), self.dtype))
            return total
        weights = cast(weights, self.dtype)
        self.denom.assign_add(reduce_sum(weights))
        self.numer.assign_add(reduce_sum(weighted := cast(values, self.dtype) * weights))
        return weighted, weights

    def result(self, write_summary: bool = True) -> Tensor:
        """The mean, which also goes to the default summary writer if one is recording."""
        mean = self.numer / self.denom
        if write_summary:
            summaries.scalar(self.name, mean)
        return mean


class Accuracy(Mean):
    """The share of predictions that equal their labels."""

    def _matches(self, labels: Tensor, predictions: Tensor) -> Tensor:
        assert_equal(raw.Shape(labels), raw.Shape(predictions), message="Shapes of labels and predictions are unequal")
        return raw.Equal(labels, predictions)

    def call(self, labels: TensorLike, predictions: TensorLike, weights: TensorLike | None = None) -> Any:  # type: ignore[override]
        predictions = convert(predictions)
        super().call(cast(self._matches(convert(labels, hint=predictions.dtype), predictions), self.dtype), weights)
        return (labels, predictions) if weights is None else (labels, predictions, weights)


class CategoricalAccuracy(Accuracy):
    """The share of rows whose largest prediction is where their largest label is."""

    def _matches(self, labels: Tensor, predictions: Tensor) -> Tensor:
        return super()._matches(raw.ArgMax(labels, -1), raw.ArgMax(predictions, -1))


class SparseAccuracy(Accuracy):
    """The share of rows whose largest prediction is at the index that their label gives."""

    def _matches(self, labels: Tensor, predictions: Tensor) -> Tensor:
        return super()._matches(cast(labels, dtypes.int64), raw.ArgMax(predictions, -1))
