"""Heads that predict classes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.lookup import static_tables
from tfcompat._src.ops.array import concat, creation, reshape
from tfcompat._src.ops.math import arithmetic, reductions
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.nn import activations, cross_entropy
from tfcompat._src.ops.sparse.layout import to_indicator
from tfcompat._src.types import dtypes
from tfcompat._src.v1.estimator import export
from tfcompat._src.v1.estimator.heads.base import (
    BATCH_MEAN,
    Labels,
    LossFn,
    Signatures,
    SingleHead,
    WeightColumn,
    for_each_example,
    within,
)
from tfcompat._src.v1.estimator.heads.measures import MEAN_LABEL, Batch, Kind, Measure, mean_prediction

_OF_CHOICES: tuple[Kind, ...] = ("accuracy", "precision", "recall")


def _chosen(batch: Batch) -> tuple[Tensor, ...]:
    return batch.targets, cast(batch.predictions["class_ids"], batch.targets.dtype)


def _areas(read: Callable[[Batch], tuple[Tensor, ...]], suffix: str = "") -> dict[str, Measure]:
    return {f"auc{suffix}": Measure("ROC", read), f"auc_precision_recall{suffix}": Measure("PR", read)}


def _one_class(index: int, batch: Batch) -> tuple[Tensor, ...]:
    return batch.targets[..., index : index + 1], *_chance_of(index, batch)


def _chance_of(index: int, batch: Batch) -> tuple[Tensor, ...]:
    return (batch.predictions["probabilities"][..., index : index + 1],)


class _OfClasses(SingleHead):
    def _set_classes(self, count: int, vocabulary: Sequence[str] | None, thresholds: Sequence[float] | None) -> None:
        if vocabulary is not None and (not isinstance(vocabulary, list | tuple) or len(vocabulary) != count):
            raise ValueError(f"label_vocabulary should be a list or a tuple of {count} names. Given: {vocabulary}")
        if not all(0 < threshold < 1 for threshold in thresholds or ()):
            raise ValueError(f"thresholds not in (0, 1): {thresholds}.")
        self._count, self._vocabulary, self._thresholds = count, vocabulary, tuple(thresholds or ())

    def _ids(self, labels: Tensor, may_be_floats: bool = False) -> Tensor:
        if self._vocabulary is not None:
            table = static_tables.index_table_from_tensor(list(self._vocabulary), name="class_id_lookup")
            labels = table.lookup(labels)
        if not (labels.dtype.is_integer or (may_be_floats and labels.dtype is not dtypes.string)):
            raise ValueError(f"Labels dtype should be integer, or there should be a vocabulary. Got {labels.dtype}.")
        return within(cast(labels, dtypes.float32) if may_be_floats else labels, self._count - 1)

    def _names(self) -> Tensor:
        return convert(list(self._vocabulary or map(str, range(self._count))))

    def _in_each_row(self, values: Tensor, batch: Tensor) -> Tensor:
        rows: list[Tensor | int] = [reshape.shape(batch)[0], 1]
        return concat.tile(values[None], rows)

    def _choice(self, scores: Tensor) -> dict[str, Tensor]:
        chosen, names = reductions.argmax(scores, -1)[..., None], self._names()
        return {
            "probabilities": activations.softmax(scores),
            "class_ids": chosen,
            "classes": raw.GatherV2(names, chosen, 0),
            "all_class_ids": self._in_each_row(convert(list(range(self._count))), scores),
            "all_classes": self._in_each_row(names, scores),
        }

    def _own_signatures(self, predictions: dict[str, Tensor]) -> Signatures:
        chances = predictions["probabilities"]
        classes = export.ClassificationOutput(chances, self._in_each_row(self._names(), chances))
        return dict.fromkeys((export.DEFAULT_KEY, "classification"), classes)

    def _of_chances(self, key: str) -> dict[str, Measure]:
        """The areas under curves, and the measures at each threshold, of the prediction `key`."""

        def above(threshold: float, batch: Batch) -> tuple[Tensor, ...]:
            return batch.targets, cast(batch.predictions[key] > threshold, batch.targets.dtype)

        return _areas(lambda batch: (batch.targets, batch.predictions[key])) | {
            f"{kind}/positive_threshold_{threshold:g}": Measure(kind, functools.partial(above, threshold))
            for threshold in self._thresholds
            for kind in _OF_CHOICES
        }


class BinaryClassHead(_OfClasses):
    """A head for two classes, with one logit and sigmoid cross-entropy.

    Labels are numbers between 0 and 1, or the two words of `label_vocabulary`. Each of `thresholds` adds an accuracy,
    a precision and a recall to the metrics.
    """

    def __init__(
        self,
        weight_column: WeightColumn = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = BATCH_MEAN,
        loss_fn: LossFn | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(1, weight_column, loss_reduction, loss_fn, name)
        self._set_classes(2, label_vocabulary, thresholds)

    def _predictions(self, logits: Tensor) -> dict[str, Tensor]:
        scores = concat.concat([creation.zeros_like(logits), logits], -1)
        return {"logits": logits, **self._choice(scores), "logistic": arithmetic.sigmoid(logits)}

    def _own_signatures(self, predictions: dict[str, Tensor]) -> Signatures:
        return super()._own_signatures(predictions) | {"regression": export.RegressionOutput(predictions["logistic"])}

    def _targets(self, labels: Labels, logits: Tensor) -> Tensor:
        return self._ids(for_each_example(labels, logits, 1, "label"), may_be_floats=True)

    def _losses(self, targets: Tensor, logits: Tensor) -> Tensor:
        return cross_entropy.sigmoid_cross_entropy_with_logits(targets, logits)

    def _own_measures(self) -> dict[str, Measure]:
        return {
            **{kind: Measure(kind, _chosen) for kind in _OF_CHOICES},
            "label/mean": MEAN_LABEL,
            "prediction/mean": mean_prediction("logistic"),
            "accuracy_baseline": MEAN_LABEL._replace(kind="baseline"),
            **self._of_chances("logistic"),
        }


class MultiClassHead(_OfClasses):
    """A head for one of three or more classes, with softmax cross-entropy.

    Labels are integers below `n_classes`, or words of `label_vocabulary`.
    """

    def __init__(
        self,
        n_classes: int,
        weight_column: WeightColumn = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = BATCH_MEAN,
        loss_fn: LossFn | None = None,
        name: str | None = None,
    ) -> None:
        if n_classes is None or n_classes <= 2:
            raise ValueError(f"n_classes must be > 2: {n_classes}.")
        super().__init__(n_classes, weight_column, loss_reduction, loss_fn, name)
        self._set_classes(n_classes, label_vocabulary, None)

    def _predictions(self, logits: Tensor) -> dict[str, Tensor]:
        return {"logits": logits, **self._choice(logits)}

    def _targets(self, labels: Labels, logits: Tensor) -> Tensor:
        return self._ids(for_each_example(labels, logits, 1, "label"))

    def _losses(self, targets: Tensor, logits: Tensor) -> Tensor:
        ids = cast(targets[..., 0], dtypes.int64)
        return cross_entropy.sparse_softmax_cross_entropy_with_logits(ids, logits)[..., None]

    def _own_measures(self) -> dict[str, Measure]:
        return {"accuracy": Measure("accuracy", _chosen)}


class MultiLabelHead(_OfClasses):
    """A head for any number of classes at once, with the mean of their sigmoid cross-entropies.

    Labels are a multi-hot tensor, or a sparse tensor of ids or of words of `label_vocabulary`. Each class in
    `classes_for_class_based_metrics` gets metrics of its own.
    """

    def __init__(
        self,
        n_classes: int,
        weight_column: WeightColumn = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = BATCH_MEAN,
        loss_fn: LossFn | None = None,
        classes_for_class_based_metrics: Sequence[int | str] | None = None,
        name: str | None = None,
    ) -> None:
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes must be > 1 for multi-label classification. Given: {n_classes}")
        super().__init__(n_classes, weight_column, loss_reduction, loss_fn, name)
        self._set_classes(n_classes, label_vocabulary, thresholds)
        words, watched = list(label_vocabulary or ()), classes_for_class_based_metrics or ()
        if not all(each in words or each in range(n_classes) for each in watched):
            raise ValueError(f"classes_for_class_based_metrics must be ids or words of label_vocabulary: {watched}")
        ids = [words.index(each) if isinstance(each, str) else each for each in watched]
        self._watched = {each: words[each] if words else f"class{each}" for each in ids}

    def _predictions(self, logits: Tensor) -> dict[str, Tensor]:
        return {"logits": logits, "probabilities": arithmetic.sigmoid(logits)}

    def _targets(self, labels: Labels, logits: Tensor) -> Tensor:
        if isinstance(labels, SparseTensor):
            values = labels.values
            ids = self._ids(values) if values.dtype is dtypes.string else within(values, self._count - 1)
            labels = cast(to_indicator(labels.with_values(ids), self._count), dtypes.int64)
        return within(for_each_example(labels, logits, self._count, "label"), 1)

    def _losses(self, targets: Tensor, logits: Tensor) -> Tensor:
        each = cross_entropy.sigmoid_cross_entropy_with_logits(cast(targets, dtypes.float32), logits)
        return reductions.reduce_mean(each, -1, keepdims=True)

    def _own_measures(self) -> dict[str, Measure]:
        found = self._of_chances("probabilities")
        for index, label in self._watched.items():
            found[f"probability_mean/{label}"] = Measure("mean", functools.partial(_chance_of, index))
            found |= _areas(functools.partial(_one_class, index), f"/{label}")
        return found
