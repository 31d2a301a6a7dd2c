"""Estimators and optimizers made from others, with more metrics, more predictions or clipped gradients."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph.conversion import convert
from tfcompat._src.ops.math.clipping import clip_by_global_norm
from tfcompat._src.ops.sparse.layout import to_dense
from tfcompat._src.v1.estimator import export
from tfcompat._src.v1.estimator.estimator import Estimator
from tfcompat._src.v1.estimator.spec import EstimatorSpec, ModeKeys, call_with_some, parameter_names
from tfcompat._src.v1.train.optimizers.base import Optimizer

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import TensorLike
    from tfcompat._src.v1.estimator.config import RunConfig
    from tfcompat._src.v1.feature_column.protocol import Features
    from tfcompat._src.v1.train.arguments import Gradient
    from tfcompat._src.variables.arguments import Updated
    from tfcompat._src.variables.base import Variable


def _with_model(estimator: Estimator, model_fn: Callable[..., EstimatorSpec]) -> Estimator:
    return Estimator(model_fn, config=estimator.config, warm_start_from=estimator._warm_start_settings)


def add_metrics(estimator: Estimator, metric_fn: Callable[..., Mapping[str, object]]) -> Estimator:
    """An estimator in the same folder that also evaluates the metrics of `metric_fn`.

    That function takes any of `features`, `labels`, `predictions` and `config`.
    """
    if unknown := set(parameter_names(metric_fn)) - {"features", "labels", "predictions", "config"}:
        raise ValueError(f"metric_fn ({metric_fn}) has following not expected args: {sorted(unknown)}")

    def model_fn(features: Features, labels: object, mode: str, config: RunConfig) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.EVAL:
            return spec
        more = call_with_some(metric_fn, features=features, labels=labels, predictions=spec.predictions, config=config)
        return spec._replace(eval_metric_ops={**spec.eval_metric_ops, **more})

    return _with_model(estimator, model_fn)


def forward_features(
    estimator: Estimator,
    keys: str | Sequence[str] | None = None,
    sparse_default_values: Mapping[str, TensorLike] | None = None,
) -> Estimator:
    """An estimator in the same folder whose predictions also hold these features, or all of them.

    A sparse feature is made dense, with its entry of `sparse_default_values` in the gaps.
    """

    def dense(key: str, features: Features) -> object:
        if key not in features:
            raise ValueError(f'keys should be exist in features. Key "{key}" is not in {list(features)}.')
        if not isinstance(feature := features[key], SparseTensor):
            return convert(feature)
        if key not in (sparse_default_values or {}):
            raise ValueError(f'The sparse feature "{key}" needs an entry in `sparse_default_values`.')
        return to_dense(feature, (sparse_default_values or {})[key])

    def model_fn(features: Features, labels: object, mode: str, config: RunConfig) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        more: dict[str, Any] = {
            key: dense(key, features) for key in ([keys] if isinstance(keys, str) else keys or features)
        }
        if not isinstance(spec.predictions, dict) or spec.predictions.keys() & more.keys():
            raise ValueError(f"Predictions must be a dict that has none of the keys {list(more)}.")
        outputs = dict(spec.export_outputs or {})
        for name in ("predict", export.DEFAULT_KEY):
            if isinstance(output := outputs.get(name), export.PredictOutput):
                outputs[name] = export.PredictOutput(output.outputs | more)
        return spec._replace(predictions=spec.predictions | more, export_outputs=outputs or None)

    return _with_model(estimator, model_fn)


class _Clipping(Optimizer):
    def __init__(self, optimizer: Optimizer, clip_norm: float) -> None:
        super().__init__(False, f"ClipByNorm{optimizer.get_name()}")
        self._optimizer, self._clip_norm = optimizer, clip_norm
        for name in ("compute_gradients", "get_slot", "get_slot_names", "variables"):
            setattr(self, name, getattr(optimizer, name))

    def apply_gradients(  # type: ignore[override]
        self,
        grads_and_vars: Iterable[tuple[Gradient | None, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Updated:
        grads, variables = zip(*grads_and_vars)
        clipped, _ = clip_by_global_norm(grads, self._clip_norm)
        return self._optimizer.apply_gradients(zip(clipped, variables), global_step, name)


def clip_gradients_by_norm(optimizer: Optimizer, clip_norm: float) -> Optimizer:
    """An optimizer that scales the gradients to a global norm of at most `clip_norm`, and then runs `optimizer`."""
    return _Clipping(optimizer, clip_norm)
