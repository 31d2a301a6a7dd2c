"""Part of a graph as a pure JAX function, whose gradient is the one that TensorFlow's rules give."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import jax
import jax.numpy as jnp

from tfcompat._src.autodiff.backprop import backpropagate
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.pruning import Needed
from tfcompat._src.graph.shape_rules import compatible
from tfcompat._src.graph.tensor import EagerTensor, Tensor
from tfcompat._src.runtime.compile.lowering import lower
from tfcompat._src.runtime.compile.steps import Routine, Step
from tfcompat._src.runtime.compile.trace import Trace, TracedCell
from tfcompat._src.types.arrays import NotCompilable, array_dtype, narrowed
from tfcompat._src.types.cell import Cell, ResourceStore

Arrays = list[Any]


def _all_steps(routine: Routine) -> Iterator[Step]:
    for step in routine.steps:
        yield step
        for body in step.bodies:
            yield from _all_steps(body)


def _require_compilable(routine: Routine) -> None:
    if blockers := [step for step in _all_steps(routine) if step.host and not step.bodies]:
        lines = [
            f"  {step.node.type} '{step.node.name}' ({step.host}), made at {step.node.origin}" for step in blockers
        ]
        raise ValueError("\n".join(["to_jax cannot convert ops that run on the host:", *lines]))


def _is_inexact(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


class PureGraph:
    """Computes `fetches` from `feeds` and the values of `cells`. `captures` pair outer tensors with placeholders."""

    def __init__(
        self,
        feeds: Sequence[Any],
        captures: Sequence[Any],
        fetches: Sequence[Any],
        targets: Sequence[Any],
        store: ResourceStore,
    ) -> None:
        self._feeds, self._fetches, self._targets, self._store = list(feeds), list(fetches), targets, store
        self._inputs = [*feeds, *(inner for _, inner in captures)]
        if not all(type(outer) is EagerTensor for outer, _ in captures):
            raise ValueError("This function uses tensors of a Session's graph. Give to_jax the Session instead.")
        self._captured = [outer.array for outer, _ in captures]
        self._routine = routine = self._lowered(fetches)
        values = routine.start([None] * len(feeds) + self._captured)
        self._holders = {
            id(values[slot]): tensor for slot, tensor in routine.tensors.items() if type(values[slot]) is Cell
        }
        held = [value for value in values if type(value) is Cell] + routine.own_cells()
        self.cells: list[Cell] = list({id(cell): cell for cell in held}.values())
        written = [values[slot] for slot in routine.written_slots()] + routine.own_written_cells()
        self.written = [cell for cell in self.cells if any(cell is other for other in written)]
        self._differentiable = jax.custom_vjp(self._forward)
        self._differentiable.defvjp(lambda *given: (self._differentiable(*given), given), self._pull_back)

    def _lowered(self, fetches: Sequence[Any]) -> Routine:
        routine = lower(self._inputs, fetches, self._targets, self._store)
        _require_compilable(routine)
        return routine

    def __call__(self, arguments: Sequence[Any], values: Arrays) -> tuple[Arrays, Arrays]:
        """The fetches, and the new values of the `written` cells."""
        if len(arguments) != len(self._feeds):
            raise TypeError(f"Expected {len(self._feeds)} arrays as arguments, but got {len(arguments)}.")
        with narrowed(not jax.config.jax_enable_x64):
            arrays = [
                jnp.asarray(value, array_dtype(feed.dtype.base_dtype)) for value, feed in zip(arguments, self._feeds)
            ]
        for array, feed in zip(arrays, self._feeds):
            if not compatible(array.shape, feed.dims):
                raise ValueError(f"Cannot give an array of shape {array.shape} for {feed!r}.")
        return self._differentiable(arrays, [jnp.asarray(value) for value in values])  # type: ignore[no-any-return]

    @contextlib.contextmanager
    def _tracing(self, values: Arrays) -> Iterator[Trace]:
        trace = Trace(checking=False)
        trace.cells = {id(cell): TracedCell(trace, cell, value) for cell, value in zip(self.cells, values)}
        try:
            with narrowed(not jax.config.jax_enable_x64), trace.active():
                yield trace
        except NotCompilable as cause:
            assert trace.step is not None
            node = trace.step.node
            raise ValueError(
                f"to_jax cannot convert {node.type} '{node.name}', made at {node.origin}: {cause}."
            ) from None

    def _forward(self, arguments: Arrays, values: Arrays) -> tuple[Arrays, Arrays]:
        with self._tracing(values) as trace:
            results = trace.run_routine(self._routine, [*arguments, *self._captured])
        return [jnp.asarray(result) for result in results], [trace.cells[id(cell)].value for cell in self.written]

    @functools.cached_property
    def _backward(self) -> tuple[list[int], FuncGraph, Routine, Routine]:
        """Which inputs have gradients, their graph, a routine for what that captures, and its own routine."""
        sources: list[Any] = [*self._feeds, *(self._holders.get(id(cell)) for cell in self.cells)]
        nodes = Needed({id(tensor) for tensor in self._inputs}).add(self._fetches).in_order()
        positions = [i for i, source in enumerate(sources) if source is not None]
        graph = FuncGraph("backward", ordered=False)
        with graph.as_default():
            seeds = [(y, graph.add_argument(y.dtype.base_dtype, y.dims)) for y in self._fetches if _is_inexact(y)]
            grads = dict(zip(positions, backpropagate(nodes, seeds, [sources[i] for i in positions], key=id)))
            positions = [i for i in positions if grads[i] is not None]
            graph.outputs = [raw.Identity(convert(grads[i])) for i in positions]
        needed = [None if type(outer) is EagerTensor else outer for outer in graph.external_captures]
        routine = lower(graph.inputs, graph.outputs, [], self._store)
        _require_compilable(routine)
        return positions, graph, self._lowered(needed), routine

    def _pull_back(self, given: tuple[Arrays, Arrays], cotangents: tuple[Arrays, Arrays]) -> tuple[Arrays, Arrays]:
        positions, graph, forward, backward = self._backward

        @jax.custom_jvp
        def gradients(arguments: Arrays, values: Arrays, seeds: Arrays) -> Arrays:
            # The forward pass is traced again, and under jit XLA merges the two copies.
            with self._tracing(values) as trace:
                found = trace.run_routine(forward, [*arguments, *self._captured])
                captured = [x.array if type(x) is EagerTensor else v for x, v in zip(graph.external_captures, found)]
                return [jnp.conj(grad) for grad in trace.run_routine(backward, [*map(jnp.conj, seeds), *captured])]

        gradients.defjvp(_refuse_second_order)
        seeds = [seed for seed, fetch in zip(cotangents[0], self._fetches) if _is_inexact(fetch)]
        by_position = dict(zip(positions, gradients(*given, seeds)))
        flat = [by_position.get(i) for i in range(len(self._feeds) + len(self.cells))]
        return flat[: len(self._feeds)], flat[len(self._feeds) :]


def _refuse_second_order(*_: object) -> NoReturn:
    raise NotImplementedError(
        "A function from to_jax has first-order gradients only. Take the inner gradient in TensorFlow, with a "
        "GradientTape or tf.gradients, and convert that."
    )
