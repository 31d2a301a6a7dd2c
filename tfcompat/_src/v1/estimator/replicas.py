"""Builds an estimator's model once on each replica of a strategy, and joins what the replicas return."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from tfcompat._src.distribute.default_strategy import get_replica_context
from tfcompat._src.distribute.losses import get_loss_reduction
from tfcompat._src.distribute.values import PerReplica
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.ops.control_flow.group import group
from tfcompat._src.types import nest
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.v1.estimator.spec import LOSS_METRIC_KEY, EstimatorSpec, ModeKeys
from tfcompat._src.v1.metrics.means import mean
from tfcompat._src.v1.train.sessions.scaffold import Scaffold

if TYPE_CHECKING:
    from tfcompat._src.distribute.strategy import Strategy


@contextlib.contextmanager
def scope_of(strategy: Strategy | None, is_training: bool) -> Iterator[None]:
    """The strategy's scope, if there is one. During training, optimizers there average a mean loss over replicas."""
    if strategy is None:
        yield
        return
    with strategy.scope():
        strategy._scale_loss_for_estimator = is_training
        try:
            yield
        finally:
            strategy._scale_loss_for_estimator = False


def _joined_scaffold(scaffolds: Sequence[Scaffold]) -> Scaffold:
    joined = Scaffold(copy_from_scaffold=scaffolds[0])
    for name in ("init_op", "local_init_op"):
        if given := [op for each in scaffolds if (op := getattr(each, name)) is not None]:
            setattr(joined, name, group(*nest.flatten(given)))
    feeds = {key: value for each in scaffolds for key, value in (each.init_feed_dict or {}).items()}
    joined.init_feed_dict = feeds or None
    return joined


def with_loss_metric(spec: EstimatorSpec) -> EstimatorSpec:
    if LOSS_METRIC_KEY in spec.eval_metric_ops:
        raise ValueError(f'Metric with name "{LOSS_METRIC_KEY}" is not allowed, because Estimator already defines it.')
    return spec._replace(eval_metric_ops={**spec.eval_metric_ops, LOSS_METRIC_KEY: mean(spec.loss)})


def joined_spec(strategy: Strategy, model: Callable[[object], EstimatorSpec], batches: object) -> EstimatorSpec:
    """The first replica's spec, with every replica's training step, loss and updates of metrics."""
    built: dict[int, EstimatorSpec] = {}

    def build(batch: object) -> None:
        built[not_none(get_replica_context())._replica_id] = model(batch)

    strategy.extended.call_for_each_replica(build, (batches,))
    specs = [built[replica] for replica in sorted(built)]
    first = specs[0]._replace(scaffold=_joined_scaffold([spec.scaffold for spec in specs]))
    if first.mode == ModeKeys.EVAL:
        metrics = {
            key: (value, group(*nest.flatten([spec.eval_metric_ops[key][1] for spec in specs])))
            for key, (value, _) in first.eval_metric_ops.items()
        }
        return first._replace(eval_metric_ops=metrics)
    reduction = get_loss_reduction() if get_default_graph()._is_loss_scaled_by_optimizer else "SUM"
    loss = strategy.reduce(reduction, PerReplica([spec.loss for spec in specs]))
    return first._replace(loss=loss, train_op=strategy.group([spec.train_op for spec in specs]))
