"""What a model function returns, and how an estimator calls a program's functions."""

from __future__ import annotations

import collections
import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import element_count
from tfcompat._src.ops.array import reshape
from tfcompat._src.ops.control_flow.group import group
from tfcompat._src.types import nest
from tfcompat._src.v1.estimator.export import outputs_for_serving
from tfcompat._src.v1.train.hooks.base import SessionRunHook
from tfcompat._src.v1.train.sessions.scaffold import Scaffold

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.v1.estimator.export import ExportOutput

LOSS_METRIC_KEY = "loss"


class ModeKeys:
    """The values of a model function's `mode`: TRAIN, EVAL and PREDICT, which is the string "infer"."""

    TRAIN, EVAL, PREDICT = "train", "eval", "infer"


class LearnModeKeys:
    """`contrib.learn`'s names for the modes: the strings of `tf.estimator.ModeKeys`, with INFER for PREDICT."""

    TRAIN, EVAL, INFER = "train", "eval", "infer"

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in (cls.TRAIN, cls.EVAL, cls.INFER):
            raise ValueError(f"Invalid mode {key}.")


def parameter_names(function: Callable[..., Any]) -> list[str]:
    """The parameters that a call can still name: not `*args`, `**kwargs` or those that a partial has bound."""
    bound = getattr(function, "keywords", None) or {}
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in bound]


def call_with_some(function: Callable[..., Any], **offered: object) -> Any:
    """Calls `function` with those of the offered arguments that it has parameters for."""
    return function(**{name: offered[name] for name in parameter_names(function) if name in offered})


def checked_hooks(hooks: Iterable[SessionRunHook] | None) -> list[SessionRunHook]:
    hooks = list(hooks or ())
    for hook in hooks:
        if not isinstance(hook, SessionRunHook):
            raise TypeError(f"All hooks must be SessionRunHook instances, given: {hook}")
    return hooks


def _require_in_graph(name: str, value: object, ops_too: bool = False) -> None:
    if not (is_tensor(value) or (ops_too and isinstance(value, Operation))):
        raise TypeError(f"{name} must be {'Operation or ' * ops_too}Tensor, given: {value}")
    if getattr(value, "graph", None) not in (None, get_default_graph()):
        raise ValueError(f"{name} must be from the default graph. Make it in the input or model function.")


def _scalar_loss(loss: Tensor) -> Tensor:
    _require_in_graph("loss", loss)
    if element_count(convert(loss).dims) not in (None, 1):
        raise ValueError(f"Loss must be scalar, given: {loss}")
    return loss if convert(loss).dims == () else reshape.reshape(loss, [])


def _as_pair(metric: Any) -> object:
    """A Keras metric as its value and its updates, with its state among the local variables. A pair stays one."""
    if not hasattr(metric, "update_state"):
        return metric
    if not metric.updates:
        raise ValueError(f"Please call update_state(...) on the metric {metric.name!r}.")
    local = get_default_graph().get_collection_ref(GraphKeys.LOCAL_VARIABLES)
    local += [variable for variable in metric.variables if not any(variable is known for known in local)]
    return metric.result(), group(*metric.updates)


def _check_metrics(metrics: object) -> None:
    if not isinstance(metrics, dict):
        raise TypeError(f"eval_metric_ops must be a dict, given: {metrics}")
    for key, pair in metrics.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(f"Values of eval_metric_ops must be (metric_value, update_op) tuples, given: {pair}")
        for part in nest.flatten(pair):
            _require_in_graph(f"eval_metric_ops[{key}]", part, ops_too=True)


_FIELDS = (
    "mode predictions loss train_op eval_metric_ops export_outputs training_chief_hooks training_hooks scaffold "
    "evaluation_hooks prediction_hooks"
)
_REQUIRED = {ModeKeys.TRAIN: ("train_op", "loss"), ModeKeys.EVAL: ("loss",), ModeKeys.PREDICT: ("predictions",)}


class EstimatorSpec(collections.namedtuple("EstimatorSpec", _FIELDS, defaults=[None] * 10)):  # type: ignore[misc]
    """A model's ops. Training needs `loss` and `train_op`, evaluation `loss`, and prediction `predictions`."""

    mode: str
    predictions: Tensor | dict[str, Tensor]
    loss: Tensor  # may be None outside training and evaluation, as `train_op` may outside training
    train_op: Operation | Tensor
    eval_metric_ops: dict[str, tuple[Tensor, Operation | Tensor]]
    export_outputs: dict[str, ExportOutput]  # always set for prediction
    scaffold: Scaffold
    training_chief_hooks: tuple[SessionRunHook, ...]
    training_hooks: tuple[SessionRunHook, ...]
    evaluation_hooks: tuple[SessionRunHook, ...]
    prediction_hooks: tuple[SessionRunHook, ...]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        given = super().__new__(cls, *args, **kwargs)._asdict()
        for name in _REQUIRED.get(given["mode"], ()):
            if given[name] is None:
                raise ValueError(f"Missing {name}.")
        if given["train_op"] is not None:
            _require_in_graph("train_op", given["train_op"], ops_too=True)
        if given["loss"] is not None:
            given["loss"] = _scalar_loss(given["loss"])
        predictions = given["predictions"] = {} if given["predictions"] is None else given["predictions"]
        for value in predictions.values() if isinstance(predictions, dict) else [predictions]:
            _require_in_graph("predictions", value)
        given["eval_metric_ops"] = given["eval_metric_ops"] or {}
        if isinstance(given["eval_metric_ops"], dict):
            given["eval_metric_ops"] = {key: _as_pair(metric) for key, metric in given["eval_metric_ops"].items()}
        _check_metrics(given["eval_metric_ops"])
        if given["mode"] == ModeKeys.PREDICT:
            given["export_outputs"] = outputs_for_serving(given["export_outputs"], predictions)
        given["scaffold"] = given["scaffold"] or Scaffold()
        if not isinstance(given["scaffold"], Scaffold):
            raise TypeError(f"scaffold must be tf.train.Scaffold. Given: {given['scaffold']}")
        given |= {name: tuple(checked_hooks(hooks)) for name, hooks in given.items() if name.endswith("_hooks")}
        return super().__new__(cls, **given)  # type: ignore[no-any-return]

    def _replace(self, **changes: object) -> Self:
        given = self._asdict()
        if changes.get("mode", given["mode"]) != given["mode"]:
            raise ValueError("mode of EstimatorSpec cannot be changed.")
        return type(self)(**given | changes)
