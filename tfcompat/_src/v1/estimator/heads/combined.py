"""A head made of several, for a model with several objectives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.concat import split
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.v1.estimator import export
from tfcompat._src.v1.estimator.heads.base import Head, KerasMetrics, Labels, Logits, Metrics, Signatures, regularized
from tfcompat._src.v1.estimator.heads.measures import Kind
from tfcompat._src.v1.estimator.spec import ModeKeys
from tfcompat._src.v1.metrics import means

if TYPE_CHECKING:
    from tfcompat._src.v1.feature_column.protocol import Features


class MultiHead(Head):
    """A head whose loss is the sum of those of `heads`, each times its weight. Every head needs a name.

    Labels are a dictionary by those names. So are the logits, or they are one tensor with each head's in turn.
    Predictions have keys such as `("name", "logits")`.
    """

    def __init__(self, heads: Sequence[Head], head_weights: Sequence[float] | None = None) -> None:
        if not heads or not all(head.name for head in heads):
            raise ValueError(f"Must specify heads, and all must have a name. Given: {heads}")
        if head_weights and len(head_weights) != len(heads):
            raise ValueError(f"heads and head_weights must have the same size: {len(heads)} and {len(head_weights)}.")
        self._heads, self._weights = {str(head.name): head for head in heads}, head_weights or [1.0] * len(heads)
        if len(self._heads) < len(heads):
            raise ValueError(f"The heads' names must differ: {[head.name for head in heads]}")
        self.name, self.logits_dimension = "_".join(self._heads), sum(head.logits_dimension for head in heads)

    @property
    def loss_reduction(self) -> str:  # type: ignore[override]
        if len(found := {head.loss_reduction for head in self._heads.values()}) > 1:
            raise ValueError(f"The loss_reduction must be the same for different heads. Given: {sorted(found)}")
        return found.pop()

    def _by_name(self, values: object, what: str) -> Mapping[str, Any]:
        if not isinstance(values, Mapping) or not values.keys() >= self._heads.keys():
            raise ValueError(f"{what} must be a dict with an entry for each of {list(self._heads)}. Given: {values}")
        return values

    def _parts(self, logits: Logits) -> Iterator[tuple[str, Head, Tensor]]:
        if not isinstance(logits, Mapping):
            widths = [head.logits_dimension for head in self._heads.values()]
            logits = dict(zip(self._heads, split(convert(logits), widths, -1)))
        return ((name, head, self._by_name(logits, "logits")[name]) for name, head in self._heads.items())

    def predictions(self, logits: Logits, keys: Sequence[str] | None = None) -> dict[Any, Tensor]:
        parts = self._parts(logits)
        return {(name, key): value for name, head, own in parts for key, value in head.predictions(own).items()}

    def loss(
        self,
        labels: Labels,
        logits: Logits,
        features: Features | None = None,
        mode: str | None = None,
        regularization_losses: Sequence[Tensor] | None = None,
    ) -> Tensor:
        labels = self._by_name(labels, "labels")
        losses = [head.loss(labels[name], own, features, mode) for name, head, own in self._parts(logits)]
        total = arithmetic.add_n([loss * weight for loss, weight in zip(losses, self._weights)])
        return regularized(total, regularization_losses)

    def _evaluation(self, labels: Labels, logits: Logits, features: Features) -> Metrics:
        found: Metrics = {}
        for name, head, own in self._parts(logits):
            spec = head.create_estimator_spec(features, ModeKeys.EVAL, own, labels[name])
            found |= {f"loss/{name}": means.mean(spec.loss), **spec.eval_metric_ops}  # type: ignore[dict-item]
        return found

    def _metric_kinds(self) -> dict[str, Kind]:
        return {f"loss/{name}": "mean" for name in self._heads}

    def _add_batch(self, metrics: KerasMetrics, labels: Labels, logits: Logits, features: Features) -> None:
        """The heads' own metrics join at the first batch. TensorFlow makes them anew, and so forgets earlier ones."""
        labels = self._by_name(labels, "labels")
        for name, head, own in self._parts(logits):
            metrics[f"loss/{name}"].update_state(head.loss(labels[name], own, features))
            known = {key: metrics.setdefault(key, metric) for key, metric in head.metrics().items()}
            metrics |= head.update_metrics(known, features, own, labels[name]) or {}

    def _signatures(self, logits: Logits) -> Signatures:
        found: Signatures = {}
        for name, head, own in self._parts(logits):
            outputs = head.create_estimator_spec({}, ModeKeys.PREDICT, own).export_outputs
            found.setdefault(export.DEFAULT_KEY, outputs[export.DEFAULT_KEY])
            found |= {name if key == export.DEFAULT_KEY else f"{name}/{key}": each for key, each in outputs.items()}
        merged = {"/".join(key): value for key, value in self.predictions(logits).items()}
        return found | {"predict": export.PredictOutput(merged)}
