"""What a head measures, said once for both kinds of metric: `tf.metrics`' pairs in a graph, and Keras's objects."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol, TypeAlias

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.util.slots import Slot
from tfcompat._src.v1.metrics import means, precision_recall

# A baseline is the share of the commoner of two classes. ROC and PR are the areas under those curves.
Kind: TypeAlias = Literal["mean", "baseline", "accuracy", "precision", "recall", "ROC", "PR"]


class Batch(NamedTuple):
    """What a head knows of its examples."""

    targets: Tensor
    losses: Tensor
    weights: Tensor | float
    predictions: dict[str, Tensor]


class KerasMetric(Protocol):
    def update_state(self, *values: Tensor, sample_weight: Tensor | None = None) -> object: ...


keras_metric: Slot[Callable[[Kind, str], KerasMetric]] = Slot("keras_metric")  # of a kind, with a name


class Measure(NamedTuple):
    """A kind of metric, and what it reads from a batch: the values to average, or the truth and the prediction."""

    kind: Kind
    read: Callable[[Batch], tuple[Tensor, ...]]

    def in_graph(self, batch: Batch, summation: str) -> tuple[Tensor, ...]:
        """The value and the update. `summation` is that of `tf.metrics.auc`."""
        first, *rest = self.read(batch)
        if self.kind in ("ROC", "PR"):
            return precision_recall.auc(first, rest[0], batch.weights, curve=self.kind, summation_method=summation)
        if rest:
            compare = means.accuracy if self.kind == "accuracy" else getattr(precision_recall, self.kind)
            return compare(first, rest[0], batch.weights)
        mean = means.mean(first, batch.weights)
        return mean if self.kind == "mean" else tuple(arithmetic.maximum(part, 1 - part) for part in mean)

    def update(self, metric: KerasMetric, batch: Batch) -> None:
        values = [cast(each, dtypes.float32) for each in self.read(batch)]
        weights = batch.weights * creation.ones_like(values[0])
        if self.kind == "accuracy":  # Keras first averages over the last axis, which the weights do not vary along
            weights = weights[..., 0]
        metric.update_state(*values, sample_weight=weights)


MEAN_LOSS = Measure("mean", lambda batch: (batch.losses,))
MEAN_LABEL = Measure("mean", lambda batch: (batch.targets,))


def mean_prediction(key: str) -> Measure:
    return Measure("mean", lambda batch: (batch.predictions[key],))
