"""Makes the function of a program serve a range of sizes: it is traced with those open, and run on padded arrays."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr

from tfcompat._src.runtime import failures
from tfcompat._src.runtime.compile import masking
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.open_dims import Dim, Sizes, by_name, evaluated, is_any_open
from tfcompat._src.types.arrays import Array, NotCompilable

Results: TypeAlias = tuple[Sequence[Array], Sequence[Value], Array | None]  # changed variables, outputs, report
Function: TypeAlias = Callable[[list[Array], list[Array], list[Value]], Results]  # of donated, kept and other inputs


@dataclasses.dataclass
class PaddedCall:
    """The function's first other input holds the sizes now. `examples` has those with open sizes, by position."""

    symbols: Sequence[Dim]
    least: Sequence[int]
    most: Sequence[int]
    examples: dict[int, Value]
    outputs: Sequence[Value] = ()  # examples too, known once it has been traced

    def _traced(self, function: Function, *arguments: list[Value]) -> tuple[ClosedJaxpr, Results]:
        inputs = [self.examples.get(position, value) for position, value in enumerate(arguments[2])]
        program, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments[:2], inputs)
        if any(is_any_open(variable.shape) for variable in shapes[0]):
            raise NotCompilable("a variable gets a size that changes")
        self.outputs = shapes[1]
        return program, shapes

    def _run(self, program: ClosedJaxpr, like: Results, *arguments: Sequence[Value]) -> Results:
        try:
            results = masking.run(program, Sizes(arguments[2][0], self.most), *jax.tree.leaves(arguments))
        except NotCompilable:
            raise
        except Exception as error:
            if not isinstance(error, jax.errors.InconclusiveDimensionOperation):
                failures.note_fallback(error, "a step of changing sizes")
            raise NotCompilable(str(error).partition("\n")[0]) from None
        return jax.tree.unflatten(jax.tree.structure(like), results)

    def once(self, function: Function) -> Function:
        @functools.wraps(function)
        def padded(*arguments: list[Value]) -> Results:
            return self._run(*self._traced(function, *arguments), *arguments)

        return padded

    def while_it_fits(self, trip: Function) -> Function:
        """Repeats a trip of a loop, whose outputs are its first inputs anew and then whether to go on.

        The loop also ends before a trip whose results would outgrow their padding, which may be the first.
        """

        @functools.wraps(trip)
        def loop(donated: list[Array], kept: list[Array], inputs: list[Value]) -> Results:
            program, like = self._traced(trip, donated, kept, inputs)
            count = len(like[1]) - 1
            following = self._following(inputs, like[1][:count])

            def grown(now: jax.Array) -> jax.Array:
                return jnp.stack([Sizes(now, self.most).now(size) for size in following])

            def goes_on(state: Results) -> jax.Array:
                _, (*moving, go), report = state
                sizes = grown(moving[0])
                fits = jnp.all((sizes >= np.array(self.least)) & (sizes <= np.array(self.most)))
                return go & fits & (report is None or report[0] == 0)

            def advanced(state: Results) -> Results:
                variables, (*moving, _), _ = state
                variables, (*results, go), report = self._run(program, like, variables, kept, moving + inputs[count:])
                results = jax.tree.map(_fitted, results, moving)
                return list(variables), [grown(moving[0]), *results[1:], go], report

            if [x.shape for x in like[0]] != [x.shape for x in donated]:
                raise NotCompilable("it changes a variable's shape")
            report = None if like[2] is None else jnp.zeros(like[2].shape, like[2].dtype)
            return jax.lax.while_loop(goes_on, advanced, (donated, [*inputs[:count], jnp.array(True)], report))

        return loop

    def _following(self, inputs: Sequence[Value], results: Sequence[Value]) -> list[Dim]:
        """Each size after a trip, which replaces the first inputs. Sizes that were one before it must still be."""
        before = [self.examples.get(position, value) for position, value in enumerate(inputs)]
        after = [*results, *before[len(results) :]]
        if jax.tree.structure(after) != jax.tree.structure(before):
            raise NotCompilable("a list changes its form")
        pairs: list[tuple[Dim, Dim]] = []
        for old, new in zip(jax.tree.leaves(before), jax.tree.leaves(after)):
            if old.ndim != new.ndim:
                raise NotCompilable("a rank changes from one iteration to the next")
            pairs += zip(old.shape, new.shape)
        following = [next(later for dim, later in pairs if dim == symbol) for symbol in self.symbols]
        named = by_name(following)
        if any(evaluated(dim, named) != later for dim, later in pairs):
            raise NotCompilable("its shapes change in ways that have not been seen yet")
        return following


def _fitted(x: jax.Array, like: jax.Array) -> jax.Array:
    """With more padding or less."""
    config = [(0, wanted - size, 0) for size, wanted in zip(x.shape, like.shape)]
    return x if x.shape == like.shape else jax.lax.pad(x, jnp.zeros((), x.dtype), config)
