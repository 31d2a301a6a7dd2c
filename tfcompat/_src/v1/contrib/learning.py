"""Ready-made training steps and loops: `slim.learning`, `contrib.training` and `optimize_loss`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import clipping
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.random import random
from tfcompat._src.summary import v1 as summary
from tfcompat._src.v1.train.optimizers import adagrad, adaptive, descent
from tfcompat._src.v1.train.optimizers.base import Optimizer
from tfcompat._src.variables import global_step as steps
from tfcompat._src.variables.collection import trainable_variables
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable, variable_scope
from tfcompat._src.variables.variable import Variable

GradsAndVars: TypeAlias = Sequence[tuple[Tensor | IndexedSlices | None, Variable]]

USE_GLOBAL_STEP = 0
OPTIMIZER_CLS_NAMES: dict[str, Callable[..., Optimizer]] = {
    "Adagrad": adagrad.AdagradOptimizer,
    "Adam": adaptive.AdamOptimizer,
    "Ftrl": adagrad.FtrlOptimizer,
    "Momentum": lambda learning_rate: descent.MomentumOptimizer(learning_rate, 0.9),
    "RMSProp": adaptive.RMSPropOptimizer,
    "SGD": descent.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]


def _values(grad: Tensor | IndexedSlices) -> Tensor:
    return grad.values if isinstance(grad, IndexedSlices) else grad


def _changed(grad: Tensor | IndexedSlices | None, change: Callable[[Tensor], Tensor]) -> Tensor | IndexedSlices | None:
    if isinstance(grad, IndexedSlices):
        return IndexedSlices(change(grad.values), grad.indices, grad.dense_shape)
    return None if grad is None else change(grad)


def clip_gradient_norms(gradients_to_variables: GradsAndVars, max_norm: TensorLike) -> GradsAndVars:
    """Clips each gradient by its own norm."""
    return [(_changed(grad, lambda x: clipping.clip_by_norm(x, max_norm)), var) for grad, var in gradients_to_variables]


def multiply_gradients(grads_and_vars: GradsAndVars, gradient_multipliers: Mapping[Any, TensorLike]) -> GradsAndVars:
    """Scales the gradients of the variables, or variable names, that are keys of `gradient_multipliers`."""
    factors = {getattr(key, "name", key).removesuffix(":0"): factor for key, factor in gradient_multipliers.items()}

    def scaled(grad: Tensor | IndexedSlices | None, var: Variable) -> Tensor | IndexedSlices | None:
        factor = factors.get(var.op.name)
        return grad if factor is None else _changed(grad, lambda x: x * cast(factor, x.dtype))

    return [(scaled(grad, var), var) for grad, var in grads_and_vars]


def add_gradients_summaries(grads_and_vars: GradsAndVars) -> list[Tensor]:
    """Makes and returns a histogram and a summary of the norm for each gradient that is not None."""
    return [
        each
        for grad, var in grads_and_vars
        if grad is not None
        for each in (
            summary.histogram(f"{var.op.name}_gradient", _values(grad)),
            summary.scalar(f"{var.op.name}_gradient_norm", clipping.global_norm([grad])),
        )
    ]


def _after_updates(loss: Tensor, update_ops: Iterable[Tensor | Operation] | None) -> Tensor:
    updates = get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else list(update_ops)
    return group.with_dependencies(updates, loss) if updates else loss


def create_train_op(
    total_loss: Tensor,
    optimizer: Optimizer,
    global_step: Variable | Tensor | int | None = USE_GLOBAL_STEP,
    update_ops: Iterable[Tensor | Operation] | None = None,
    variables_to_train: Sequence[Variable] | None = None,
    transform_grads_fn: Callable[[GradsAndVars], GradsAndVars] | None = None,
    summarize_gradients: bool = False,
    gate_gradients: int = 1,
    aggregation_method: int | None = None,
    colocate_gradients_with_ops: bool = False,
    check_numerics: bool = True,
) -> Tensor:
    """A tensor that gives the loss after it has run the update ops and one step of the optimizer."""
    global_step = steps.get_or_create_global_step() if global_step is USE_GLOBAL_STEP else global_step
    loss = _after_updates(total_loss, update_ops)
    pairs: GradsAndVars = optimizer.compute_gradients(
        loss,
        trainable_variables() if variables_to_train is None else variables_to_train,
        gate_gradients=gate_gradients,
        aggregation_method=aggregation_method,
        colocate_gradients_with_ops=colocate_gradients_with_ops,
    )
    pairs = transform_grads_fn(pairs) if transform_grads_fn else pairs
    if summarize_gradients:
        with op_scope("summarize_grads"):
            add_gradients_summaries(pairs)
    step = optimizer.apply_gradients(pairs, global_step=global_step)  # type: ignore[arg-type]
    with op_scope("train_op"):
        loss = asserts.check_numerics(loss, "LossTensor is inf or nan") if check_numerics else loss
        train_op = group.with_dependencies([step], loss)
    add_to_collection(GraphKeys.TRAIN_OP, train_op)
    return train_op


def create_slim_train_op(
    total_loss: Tensor,
    optimizer: Optimizer,
    global_step: Variable | Tensor | int | None = USE_GLOBAL_STEP,
    update_ops: Iterable[Tensor | Operation] | None = None,
    variables_to_train: Sequence[Variable] | None = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = 1,
    aggregation_method: int | None = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Mapping[Any, TensorLike] | None = None,
    check_numerics: bool = True,
) -> Tensor:
    """`create_train_op` with gradients scaled and then clipped."""
    options = {
        key: value for key, value in locals().items() if key not in ("clip_gradient_norm", "gradient_multipliers")
    }

    def transform(pairs: GradsAndVars) -> GradsAndVars:
        pairs = multiply_gradients(pairs, gradient_multipliers or {})
        return clip_gradient_norms(pairs, clip_gradient_norm) if clip_gradient_norm > 0 else pairs

    return create_train_op(transform_grads_fn=transform, **options)


def _as_optimizer(optimizer: Optimizer | str | Callable[..., Optimizer], rate: TensorLike | None) -> Optimizer:
    if isinstance(optimizer, str):
        if optimizer not in OPTIMIZER_CLS_NAMES or rate is None:
            raise ValueError(
                f"An optimizer's name needs a learning rate, and is one of {list(OPTIMIZER_CLS_NAMES)}: {optimizer}."
            )
        optimizer = OPTIMIZER_CLS_NAMES[optimizer]
    if not callable(optimizer):
        return optimizer
    return optimizer() if rate is None else optimizer(rate)


def _summarize(kinds: Sequence[str], pairs: GradsAndVars) -> None:
    for grad, var in pairs:
        if grad is not None and "gradients" in kinds:
            summary.histogram(f"gradients/{var.name.replace(':', '_')}", _values(grad))
        if grad is not None and "gradient_norm" in kinds:
            summary.scalar(f"gradient_norm/{var.name.replace(':', '_')}", clipping.global_norm([grad]))


def optimize_loss(
    loss: Tensor,
    global_step: Variable | Tensor | None,
    learning_rate: TensorLike | None,
    optimizer: Optimizer | str | Callable[..., Optimizer],
    gradient_noise_scale: TensorLike | None = None,
    gradient_multipliers: Mapping[Any, TensorLike] | None = None,
    clip_gradients: float | Callable[[GradsAndVars], GradsAndVars] | None = None,
    learning_rate_decay_fn: Callable[..., Tensor] | None = None,
    update_ops: Iterable[Tensor | Operation] | None = None,
    variables: Sequence[Variable] | None = None,
    name: str | None = None,
    summaries: Sequence[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Tensor:
    """A tensor that gives the loss after one step. A float `clip_gradients` limits the global norm."""
    global_step = steps.get_global_step() if global_step is None else global_step
    kinds = ["loss", "learning_rate", "global_gradient_norm"] if summaries is None else summaries
    if set(kinds) - set(OPTIMIZER_SUMMARIES):
        raise ValueError(f"Summaries should be among {OPTIMIZER_SUMMARIES}, you provided {kinds}.")
    if not (clip_gradients is None or isinstance(clip_gradients, float) or callable(clip_gradients)):
        raise ValueError(f"Unknown type {type(clip_gradients)} for clip_gradients")

    def summarize_norm(label: str, pairs: GradsAndVars) -> None:
        if "global_gradient_norm" in kinds or "gradient_norm" in kinds:
            summary.scalar(f"global_norm/{label}", clipping.global_norm([grad for grad, _ in pairs]))

    with variable_scope(name, "OptimizeLoss", [loss]):
        loss, rate = _after_updates(convert(loss), update_ops), learning_rate
        if isinstance(rate, float):
            rate = get_variable("learning_rate", [], trainable=False, initializer=initializers.Constant(rate))
        if rate is not None and learning_rate_decay_fn is not None:
            rate = learning_rate_decay_fn(rate, global_step)
            if "learning_rate" in kinds:
                summary.scalar("learning_rate", rate)
        optimizer = _as_optimizer(optimizer, rate)
        pairs: GradsAndVars = optimizer.compute_gradients(
            loss, variables, colocate_gradients_with_ops=colocate_gradients_with_ops
        )
        if gradient_noise_scale is not None:
            pairs = [
                (
                    None if grad is None else convert(grad) + random.truncated_normal(var.shape) * gradient_noise_scale,
                    var,
                )
                for grad, var in pairs
            ]
        pairs = multiply_gradients(pairs, gradient_multipliers or {})
        summarize_norm("gradient_norm", pairs)
        if isinstance(clip_gradients, float):
            grads, targets = zip(*pairs)
            pairs = list(zip(clipping.clip_by_global_norm(grads, clip_gradients)[0], targets))
        elif clip_gradients is not None:
            pairs = clip_gradients(pairs)
        if "loss" in kinds:
            summary.scalar("loss", loss)
        _summarize(kinds, pairs)
        if clip_gradients is not None:
            summarize_norm("clipped_gradient_norm", pairs)
        return group.with_dependencies(
            [optimizer.apply_gradients(pairs, global_step if increment_global_step else None, "train")],  # type: ignore[arg-type]
            loss,
        )
