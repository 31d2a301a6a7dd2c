"""Sizes that a trace leaves open, as JAX's symbolic dimensions, and what they are worth in a padded program."""

import functools
import operator
import re
import types
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.types.arrays import Array, NotCompilable, Shape

Dim: TypeAlias = int  # or a symbolic one, which has an int's arithmetic
is_open = jax.export.is_symbolic_dim

# A symbolic dimension prints as a formula in Python's syntax, but for `^`.
_ON_INTS = {"floordiv": operator.floordiv, "mod": operator.mod, "max": max, "min": min}
_ON_TRACERS = _ON_INTS | {"max": jnp.maximum, "min": jnp.minimum}
_SIZE_IN_TEXT = re.compile(r"(\d+\*)?size\d+(\*size\d+|\^\d+)*( [-+] \d+)?")


def _name(number: int) -> str:
    return f"size{number}"


def symbols(least: Sequence[int], most: Sequence[int]) -> Sequence[Dim]:
    names = list(map(_name, range(len(most))))
    bounds = [f"{name} >= {low}" for name, low in zip(names, least)]
    bounds += [f"{name} <= {high}" for name, high in zip(names, most)]
    return jax.export.symbolic_shape(",".join(names), constraints=bounds)  # type: ignore[return-value]


@functools.lru_cache(maxsize=4096)
def _formula(text: str) -> types.CodeType:
    return compile(text.replace("^", "**"), "<size>", "eval")


def by_name(sizes: Sequence[int] | Array) -> dict[str, int]:
    return {_name(number): size for number, size in enumerate(sizes)}


def evaluated(dim: Dim | str, sizes: Mapping[str, int]) -> int:
    return eval(_formula(str(dim)), _ON_INTS, sizes)


def with_numbers(text: str, sizes: Sequence[int]) -> str:
    """An error's message, with the values of the sizes in it."""
    return _SIZE_IN_TEXT.sub(lambda found: str(evaluated(found[0], by_name(sizes))), text)


def holds_open(value: object) -> TypeGuard[np.ndarray]:
    """Whether it is an integer tensor on the host with an open size among its elements, such as a shape."""
    return type(value) is np.ndarray and value.dtype == object and any(map(is_open, value.flat))


def is_any_open(dims: Iterable[object]) -> bool:
    return any(map(is_open, dims))


class Sizes:
    """The open sizes in a program: `now`, which are traced, and `most`, which its arrays are padded for."""

    def __init__(self, now: jax.Array, most: Sequence[int]) -> None:
        self._now, self._most = by_name(now.astype(np.int64)), by_name(most)
        self._checked: dict[Dim, int] = {}

    def now(self, dim: Dim) -> jax.Array:
        return self.wide(dim).astype(np.int32)

    def wide(self, dim: Dim) -> jax.Array:
        return jnp.asarray(eval(_formula(str(dim)), _ON_TRACERS, self._now), np.int64)

    def most(self, dim: Dim) -> int:
        return evaluated(dim, self._most) if is_open(dim) else dim

    def padded(self, dims: Sequence[Dim]) -> Shape:
        """The shape that holds an array of `dims`, in its low corner."""
        return tuple(self._room_for(dim) if is_open(dim) else dim for dim in dims)

    def _room_for(self, dim: Dim) -> int:
        if dim not in self._checked:
            # Kernels take an open size to be neither 0 nor 1. JAX raises unless it can prove a comparison.
            if not 2 <= dim <= self.most(dim) < 2**31:
                raise NotCompilable(f"the size {dim} may be below 2, or need 64 bits")
            self._checked[dim] = self.most(dim)
        return self._checked[dim]
