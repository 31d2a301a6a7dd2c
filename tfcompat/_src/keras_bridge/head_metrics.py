"""The Keras metrics that an estimator's head hands out."""

import functools

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge import loading
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.v1.estimator.heads import measures


@functools.cache
def _baseline() -> type:
    class AccuracyBaseline(loading.load().metrics.Mean):  # type: ignore[misc,name-defined]
        """The share of the commoner of two classes."""

        def result(self) -> Tensor:
            share = super().result()
            return arithmetic.maximum(share, 1 - share)

    return AccuracyBaseline


def _metric(kind: measures.Kind, key: str) -> measures.KerasMetric:
    metrics, name = loading.load().metrics, key.replace("/", "_")  # Keras 3 refuses a slash
    if kind in ("ROC", "PR"):
        return metrics.AUC(curve=kind, name=name)
    return (_baseline() if kind == "baseline" else getattr(metrics, kind.capitalize()))(name=name)


measures.keras_metric.fill(_metric)
