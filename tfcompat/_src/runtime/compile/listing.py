"""A traced program as a list of operations on numbered values, arranged so that its repeats look alike."""

import collections
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Var

from tfcompat._src.types.arrays import Array

FEWEST_REPEATS = 8
_LARGEST_STACKED_INPUT = 4096  # a larger one, such as a layer's own weights, would be copied at every call
_LARGEST_COMPARED_CONSTANT = 4096


class Line(NamedTuple):
    """One operation. Lines of one `kind` do the same thing to their inputs."""

    kind: int
    equation: JaxprEqn
    inputs: tuple[int, ...]  # a slice or a padding that is one of many has its starts here too, at the end
    outputs: tuple[int, ...]


class Row(NamedTuple):
    """One of the equal parts that a value has along an axis. With no `width` the part lacks that axis."""

    whole: int
    axis: int
    number: int
    width: int | None = None


class _Window(NamedTuple):
    """A plain slice or padding, such as `x[:, t]` or its gradient. Those of a family differ only in their starts."""

    family: Hashable
    starts: tuple[int, ...]


class Listing:
    """Equal constants are one value, and what nothing needs is left out.

    Attributes:
      types: each value's shape and dtype.
      constants: the values that are known.
      rows: the results of long, even splits and unstackings, which have no line.
      makers: for a line's result, the line's position and the result's among its outputs.
    """

    def __init__(self, program: ClosedJaxpr) -> None:
        jaxpr = program.jaxpr
        self.types: list[jax.ShapeDtypeStruct] = []
        self.constants: dict[int, Array] = {}
        self.rows: dict[int, Row] = {}
        self._numbers: dict[Hashable, int] = {}
        self._kinds: dict[Hashable, int] = {}
        self._numbers |= {name: self._constant(value, name) for name, value in zip(jaxpr.constvars, program.consts)}
        self.inputs = [self._number(name) for name in jaxpr.invars]
        given = (*self.inputs, *self.constants)
        self._bulky = {value for value in given if math.prod(self.types[value].shape) > _LARGEST_STACKED_INPUT}
        equations = _needed(jaxpr)
        self._starts: dict[Hashable, set[tuple[int, ...]]] = collections.defaultdict(set)
        for window in filter(None, map(_window, equations)):
            self._starts[window.family].add(window.starts)
        lines = [line for equation in equations if (line := self._line(equation))]
        self.outputs = [self._number(name) for name in jaxpr.outvars]
        self.lines = self._with_early_sums(lines)
        self.makers = {value: (i, k) for i, line in enumerate(self.lines) for k, value in enumerate(line.outputs)}

    def new_value(self, like: jax.ShapeDtypeStruct) -> int:
        self.types.append(like)
        return len(self.types) - 1

    def _number(self, name: Var | Literal) -> int:
        if isinstance(name, Literal):
            return self._constant(name.val, name)
        if name not in self._numbers:
            self._numbers[name] = self.new_value(name.aval)
        return self._numbers[name]

    def _constant(self, value: Array, name: Var | Literal) -> int:
        is_comparable = not isinstance(value, jax.Array) and name.aval.size <= _LARGEST_COMPARED_CONSTANT
        return self._known(np.asarray(value, name.aval.dtype)) if is_comparable else self._known(value, id(value))

    def _known(self, value: Array, key: Hashable = None) -> int:
        key = key or (value.dtype, value.shape, value.tobytes())
        if key not in self._numbers:
            self._numbers[key] = self.new_value(jax.ShapeDtypeStruct(value.shape, value.dtype))
            self.constants[self._numbers[key]] = value
        return self._numbers[key]

    def _line(self, equation: JaxprEqn) -> Line | None:
        inputs, outputs = tuple(map(self._number, equation.invars)), tuple(map(self._number, equation.outvars))
        if equation.primitive.name in ("unstack", "split") and len(outputs) >= FEWEST_REPEATS:
            width, *others = set(equation.params.get("sizes", [None]))
            if not others:
                self.rows |= {x: Row(inputs[0], equation.params["axis"], i, width) for i, x in enumerate(outputs)}
                return None
        window = _window(equation)
        if window and len(self._starts[window.family]) >= FEWEST_REPEATS:
            inputs += tuple(self._known(np.asarray(start, np.int64)) for start in window.starts)
            doing: Hashable = equation.primitive, equation.outvars[0].aval.shape
        else:
            doing = id(equation) if equation.effects else _doing(equation)
        takes = tuple(x if x in self._bulky else (self.types[x].shape, self.types[x].dtype) for x in inputs)
        return Line(self._kinds.setdefault((doing, takes), len(self._kinds)), equation, inputs, outputs)

    def _with_early_sums(self, lines: list[Line]) -> list[Line]:
        """Each addition of a running sum follows its term, so that a weight's gradient is summed in the loop."""
        uses = collections.Counter(value for line in lines for value in line.inputs)
        made_at: dict[int, int] = {}
        places = []
        for place, line in enumerate(lines):
            if line.equation.primitive.name == "add" and all(x in made_at and uses[x] == 1 for x in line.inputs):
                place = max(made_at[x] for x in line.inputs)
            places.append(place)
            made_at.update(dict.fromkeys(line.outputs, place))
        return [lines[i] for i in sorted(range(len(lines)), key=places.__getitem__)]


def _needed(jaxpr: Jaxpr) -> Sequence[JaxprEqn]:
    wanted, kept = {x for x in jaxpr.outvars if isinstance(x, Var)}, []
    for equation in reversed(jaxpr.eqns):
        if equation.effects or not wanted.isdisjoint(equation.outvars):
            wanted.update(x for x in equation.invars if isinstance(x, Var))
            kept.append(equation)
    return kept[::-1]


def _window(equation: JaxprEqn) -> _Window | None:
    name, params = equation.primitive.name, equation.params
    if name == "slice" and isinstance(equation.invars[0], Var) and set(params["strides"] or ()) <= {1}:
        return _Window((equation.invars[0], equation.outvars[0].aval.shape), params["start_indices"])
    if name == "pad" and all(min(low, high) >= 0 == between for low, high, between in params["padding_config"]):
        starts = tuple(low for low, _, _ in params["padding_config"])
        return _Window((equation.invars[0].aval.shape, equation.outvars[0].aval.shape), starts)
    return None


def _doing(equation: JaxprEqn) -> Hashable:
    if equation.primitive.name == "custom_jvp_call":  # its other parameters serve derivatives, which are never taken
        return _comparable(equation.params["call_jaxpr"])
    return equation.primitive, *((name, _comparable(value)) for name, value in equation.params.items())


def _comparable(value: object) -> Hashable:
    """A parameter as a key that is equal only if the two mean the same."""
    if type(value) in (tuple, list):
        return tuple(map(_comparable, value))  # type: ignore[call-overload]
    if isinstance(value, (Jaxpr, ClosedJaxpr)):
        inner = value.jaxpr if isinstance(value, ClosedJaxpr) else value
        return _structure(inner), *map(id, getattr(value, "consts", ()))
    if isinstance(value, float):
        return value.hex()
    return value if isinstance(value, Hashable) else id(value)


def _structure(jaxpr: Jaxpr) -> Hashable:
    given = [*jaxpr.constvars, *jaxpr.invars]
    numbers = {name: i for i, name in enumerate([*given, *(x for each in jaxpr.eqns for x in each.outvars)])}

    def read(names: Sequence[Var | Literal]) -> Hashable:
        return tuple(numbers[x] if isinstance(x, Var) else (x.aval, np.asarray(x.val).tobytes()) for x in names)

    return tuple(x.aval for x in given), *((_doing(x), read(x.invars)) for x in jaxpr.eqns), read(jaxpr.outvars)
