"""Minimizes a graph's loss with SciPy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tfcompat._src.autodiff.gradients import gradients_v1
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_session
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Feeds, Tensor
from tfcompat._src.ops.array import concat, creation, reshape
from tfcompat._src.types.nest import Nest
from tfcompat._src.util import logs
from tfcompat._src.variables.collection import trainable_variables
from tfcompat._src.variables.resource import is_resource_variable
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from tfcompat._src.runtime.session.session import BaseSession

Limit: TypeAlias = float | np.ndarray  # for the whole variable, or for each element
_MANAGED = ("fun", "x0", "jac", "bounds", "constraints", "callback")


class ExternalOptimizerInterface:
    """Presents a loss and constraints as functions of one vector. A subclass minimizes them in `_minimize`."""

    def __init__(
        self,
        loss: Tensor,
        var_list: Iterable[Variable] | None = None,
        equalities: Sequence[Tensor] | None = None,
        inequalities: Sequence[Tensor] | None = None,
        var_to_bounds: Mapping[Variable, tuple[Limit, Limit]] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self._vars = trainable_variables() if var_list is None else list(var_list)
        self.optimizer_kwargs = optimizer_kwargs
        self._loss = self._with_gradient(loss)
        self._equalities = [self._with_gradient(each) for each in equalities or ()]
        self._inequalities = [self._with_gradient(each) for each in inequalities or ()]
        self._bounds = None if var_to_bounds is None else self._packed_bounds(var_to_bounds)
        self._new_values = [raw.Placeholder(dtype=var.dtype.base_dtype) for var in self._vars]
        self._assignments = [var.assign(new, read_value=False) for var, new in zip(self._vars, self._new_values)]
        self._can_feed = not any(map(is_resource_variable, self._vars))

    def _with_gradient(self, tensor: Tensor) -> tuple[Tensor, Tensor]:
        grads = zip(gradients_v1(tensor, self._vars), self._vars)
        dense = [creation.zeros_like(var) if grad is None else convert(grad) for grad, var in grads]
        return tensor, concat.concat([reshape.reshape(grad, [-1]) for grad in dense], 0)

    def _packed_bounds(self, var_to_bounds: Mapping[Variable, tuple[Limit, Limit]]) -> list[tuple[float, float]]:
        by_id = {id(var): limits for var, limits in var_to_bounds.items()}
        bounds: list[tuple[float, float]] = []
        for var in self._vars:
            low, high = by_id.get(id(var), (-np.inf, np.inf))
            bounds += zip(
                np.broadcast_to(low, var.shape.as_list()).flat, np.broadcast_to(high, var.shape.as_list()).flat
            )
        return bounds

    def _split(self, vector: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([np.prod(var.shape.as_list(), dtype=int) for var in self._vars])
        return [part.reshape(var.shape.as_list()) for part, var in zip(np.split(vector, ends[:-1]), self._vars)]

    def minimize(
        self,
        session: BaseSession | None = None,
        feed_dict: Feeds | None = None,
        fetches: Sequence[Tensor] | None = None,
        step_callback: Callable[[np.ndarray], object] | None = None,
        loss_callback: Callable[..., object] | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Leaves the variables at the minimum.

        `loss_callback` gets the values of `fetches` at each evaluation, and `step_callback` the vector at each step.
        """
        runner: Any = session or get_default_session()

        def assign(vector: np.ndarray) -> None:
            runner.run(self._assignments, dict(zip(self._new_values, self._split(vector))), **run_kwargs)

        def evaluate(tensors: Nest[Tensor], vector: np.ndarray) -> Any:
            if not self._can_feed:
                assign(vector)
            trial = dict(zip(self._vars, self._split(vector))) if self._can_feed else {}
            return runner.run(tensors, {**trial, **(feed_dict or {})})

        def loss_and_gradient(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            loss, grad, *fetched = evaluate([*self._loss, *(fetches or ())], vector)
            if loss_callback is not None:
                loss_callback(*fetched)
            return loss, grad

        def functions(constraints: list[tuple[Tensor, Tensor]], part: int) -> list[Callable[[np.ndarray], np.ndarray]]:
            return [lambda vector, t=pair[part]: evaluate(t, vector) for pair in constraints]  # type: ignore[misc]

        best = self._minimize(
            initial_val=np.concatenate([np.ravel(value) for value in runner.run(self._vars)]),
            loss_grad_func=loss_and_gradient,
            equality_funcs=functions(self._equalities, 0),
            equality_grad_funcs=functions(self._equalities, 1),
            inequality_funcs=functions(self._inequalities, 0),
            inequality_grad_funcs=functions(self._inequalities, 1),
            packed_bounds=self._bounds,
            step_callback=step_callback or (lambda vector: None),
            optimizer_kwargs=self.optimizer_kwargs,
        )
        assign(best)

    def _minimize(self, **problem: Any) -> np.ndarray:
        raise NotImplementedError("A subclass of ExternalOptimizerInterface must define _minimize().")


class ScipyOptimizerInterface(ExternalOptimizerInterface):
    """Other keywords go to `scipy.optimize.minimize`; the default method is L-BFGS-B."""

    def _minimize(self, **problem: Any) -> np.ndarray:
        from scipy import optimize

        options = {"method": "L-BFGS-B", **problem["optimizer_kwargs"]}
        for key in options.keys() & _MANAGED:
            instead = {"bounds": "var_to_bounds", "callback": "minimize(step_callback=...)"}.get(key)
            advice = f" Use {instead}." if instead else ""
            raise ValueError(f"Optimizer keyword arg '{key}' is set automatically and cannot be given.{advice}")
        constraints = [
            {"type": kind, "fun": value, "jac": slope}
            for kind, name in (("eq", "equality"), ("ineq", "inequality"))
            for value, slope in zip(problem[f"{name}_funcs"], problem[f"{name}_grad_funcs"])
        ]

        def objective(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            loss, grad = problem["loss_grad_func"](vector)
            return np.asarray(loss, np.float64), grad.astype(np.float64)

        result = optimize.minimize(
            objective,
            problem["initial_val"].astype(np.float64),  # newer SciPy would otherwise search in float32
            jac=True,
            bounds=problem["packed_bounds"],
            constraints=constraints,
            callback=problem["step_callback"],
            **options,
        )
        logs.info("Optimization terminated with: %s; objective function value: %f", result.message, result.fun)
        return result.x
