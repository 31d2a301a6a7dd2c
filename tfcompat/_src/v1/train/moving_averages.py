"""Exponential moving averages of variables and tensors."""

from __future__ import annotations

import itertools
import typing
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.distribute.context import here
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection
from tfcompat._src.graph.scopes import colocate_with, init_scope, op_scope
from tfcompat._src.graph.tensor import EagerTensor, Reference
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.v1.train import slots
from tfcompat._src.variables import collection
from tfcompat._src.variables.assignment import assign, assign_add, assign_sub
from tfcompat._src.variables.initializers.initializers import Zeros
from tfcompat._src.variables.scope import get_variable, get_variable_scope, variable_scope
from tfcompat._src.variables.store import default_store
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.v1.train.arguments import Scalar
    from tfcompat._src.variables.arguments import CollectionKeys, Updated


def assign_moving_average(
    variable: Variable, value: Scalar, decay: Scalar, zero_debias: bool = True, name: str | None = None
) -> Updated:
    """Moves `variable` towards `value` by 1 - decay. With `zero_debias`, its start at zero is divided out."""
    if here.strategy is not None and here.replica is not None:

        def merge(strategy: Strategy, variable: Variable, values: object, decays: object) -> Updated:
            mean = strategy.extended.reduce_to("MEAN", values, variable)
            return assign_moving_average(variable, mean, strategy.unwrap(decays)[0], zero_debias, name)

        return here.replica.merge_call(merge, (variable, convert(value, variable.dtype.base_dtype), decay))
    with op_scope(name, "AssignMovingAvg", [variable, value, decay]) as scope, colocate_with(variable):
        rate = cast(convert(1.0 - decay, name="decay"), variable.dtype.base_dtype)
        if zero_debias:
            return assign(variable, _debiased(variable, value, rate), name=scope)
        return assign_sub(variable, (variable - value) * rate, name=scope)


def _unused_name(name: str) -> str:
    scope = get_variable_scope()
    if scope.reuse:
        return name
    candidates = (f"{name}_{number}" if number else name for number in itertools.count())
    return next(each for each in candidates if f"{scope.name}/{each}" not in default_store()._vars)


def _debiased(variable: Variable, value: Scalar, rate: Tensor) -> Tensor:
    with variable_scope(variable.name.partition(":")[0]):
        biased, steps = (
            get_variable(_unused_name(name), shape, variable.dtype, Zeros(), trainable=False)
            for name, shape in (("biased", variable.shape), ("local_step", []))
        )
    return assign_sub(biased, (biased - value) * rate) / (1 - raw.Pow(1.0 - rate, assign_add(steps, 1)))


def weighted_moving_average(
    value: Tensor | Variable,
    decay: Scalar,
    weight: Tensor | Variable,
    truediv: bool = True,
    collections: CollectionKeys | None = None,
    name: str | None = None,
) -> Tensor:
    """The moving average of `value * weight`, over that of `weight`."""
    with variable_scope(name, "WeightedMovingAvg", [value, weight, decay]) as scope:
        averages = []
        for label, like, sample in (("value_times_weight", value, value * weight), ("weight", weight, weight)):
            variable = get_variable(label, like.shape, like.dtype, Zeros(), trainable=False, collections=collections)
            averages.append(typing.cast("Tensor", assign_moving_average(variable, sample, decay, zero_debias=False)))
        return (arithmetic.truediv if truediv else arithmetic.divide)(averages[0], averages[1], name=scope.name)


class ExponentialMovingAverage:
    """Keeps a shadow variable for each variable or tensor given to `apply`.

    Each update moves a shadow towards the value by `1 - decay`. A variable's shadow starts at its value, and a
    tensor's at zero. With `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`.

    >>> x, ema = tf.Variable(0.0), tf.train.ExponentialMovingAverage(0.75)
    >>> _ = ema.apply([x]), x.assign(4.0), ema.apply([x])
    >>> float(ema.average(x))
    1.0
    """

    def __init__(
        self,
        decay: TensorLike,
        num_updates: TensorLike | None = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self._decay, self._num_updates, self._zero_debias, self._name = decay, num_updates, zero_debias, name
        self._averages: dict[Reference, Variable] = {}

    @property
    def name(self) -> str:
        return self._name

    def _make_shadow(self, var: Tensor | Variable) -> None:
        if not var.dtype.base_dtype.is_floating:
            raise TypeError(f"The variables must be half, float, or double: {var.name}")
        with init_scope():
            if isinstance(var, Variable):
                self._averages[var.ref()] = slots.create_slot(var, convert(var.initialized_value()), self._name)
                if getattr(var, "_in_graph_mode", True):
                    add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, var)
            else:
                is_storage = var.op.type in ("Variable", "VariableV2")
                self._averages[var.ref()] = slots.create_zeros_slot(var, self._name, colocate_with_primary=is_storage)

    def apply(self, var_list: Iterable[Tensor | Variable] | None = None) -> Operation | None:
        """The op that updates the averages of `var_list`, by default of all trainable variables."""
        var_list = collection.trainable_variables() if var_list is None else list(var_list)
        for var in var_list:
            if isinstance(var, EagerTensor):
                raise TypeError("tf.train.ExponentialMovingAverage does not support non-Variable inputs eagerly.")
            if var.ref() not in self._averages:
                self._make_shadow(var)
        with op_scope(self._name) as scope:
            decay = convert(self._decay, hint=dtypes.float32, name="decay")
            if self._num_updates is not None:
                count = cast(cast(self._num_updates, dtypes.float32), decay.dtype.base_dtype)
                decay = raw.Minimum(decay, (1.0 + count) / (10.0 + count))
            updates = [
                assign_moving_average(
                    self.average(var), var, decay, self._zero_debias and not isinstance(var, Variable)
                )
                for var in var_list
            ]
            return group.group(*updates, name=scope)

    def average(self, var: Tensor | Variable) -> Any:
        """The shadow variable of `var`, or None if `apply` has not seen it."""
        return self._averages.get(var.ref())

    def average_name(self, var: Tensor | Variable) -> str:
        """The name that `var`'s shadow has, or would have: its key in a Saver's checkpoint."""
        if (shadow := self.average(var)) is not None:
            return shadow._shared_name  # type: ignore[no-any-return]
        return get_default_graph().unique_name(f"{var.name.partition(':')[0]}/{self._name}", mark_as_used=False)

    def variables_to_restore(
        self, moving_avg_variables: Iterable[Tensor | Variable] | None = None
    ) -> dict[str, Tensor | Variable]:
        """A Saver's map that loads each averaged variable from its average, and the other variables as they are."""
        if moving_avg_variables is None:
            moving_avg_variables = collection.trainable_variables() + collection.moving_average_variables()
        averaged = {id(var): var for var in moving_avg_variables}
        names = {self.average_name(var): var for var in averaged.values()}
        for var in collection.global_variables():
            if id(var) not in averaged:
                names.setdefault(var._shared_name, var)
        return names
