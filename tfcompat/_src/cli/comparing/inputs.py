"""Inputs for a model that leaves sizes or ranks open: the first of a list of guesses that TensorFlow runs."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.cli.comparing import readers, strings
from tfcompat._src.cli.comparing.reference import Arrays, Trial
from tfcompat._src.cli.launcher import UsageError
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape

Shapes = dict[str, tuple[int, ...]]
Layout = dict[str, list[int | None]]
_USUAL_SIZES = (32, 1, 2, 64, 128, 224, 256, 300, 512, 1024, 4096, 16_000)
_SPATIAL = ("Conv2D", "DepthwiseConv2dNative", "_FusedConv2D", "FusedBatchNorm", "FusedBatchNormV3", "ResizeBilinear")
_RANKS = (0, 4, 2, 3, 1, 5)
_MOST_ELEMENTS, _MOST_GUESSED_ELEMENTS = 1 << 30, 1 << 22
_NAMED_WIDTHS = 4  # the earliest errors name the first layer's
_MOST_ATTEMPTS, _MOST_EMPTY_RESULTS, _MOST_NAMED_SIZES = 600, 3, 24


class Spec(NamedTuple):
    dtype: dtypes.DType
    shape: TensorShape
    reader: readers.Reader | None


def spec_of(graph_def: Any, name: str, dtype: dtypes.DType, shape: TensorShape) -> Spec:
    return Spec(
        dtype, shape, readers.reader_of(graph_def, name, strings.DECODERS if dtype is dtypes.string else _SPATIAL)
    )


def _filled(dims: list[int | None], batch: int, size: int, last: int) -> tuple[int, ...]:
    first = size if dims == [None, None, 3] else batch  # that is one image
    guesses = [first, *[size] * (len(dims) - 2), last]
    return tuple(guess if known is None else known for known, guess in zip(dims, guesses))


def _images(specs: dict[str, Spec]) -> list[str]:
    """The inputs of unknown rank that lead to a convolution or the like."""
    numbers = {name: spec for name, spec in specs.items() if spec.dtype is not dtypes.string}
    return [name for name, spec in numbers.items() if spec.shape.rank is None and spec.reader]


def _layouts(specs: dict[str, Spec]) -> list[Layout]:
    """Inputs of unknown rank all have one rank, or all but one are scalars."""
    known: Layout = {name: spec.shape.as_list() for name, spec in specs.items() if spec.shape.rank is not None}
    others = [name for name in specs if name not in known]
    groups = [others, *([name] for name in others)]
    unknown: list[int | None] = [None]
    choices = [(4, [name]) for name in _images(specs)] + [(rank, group) for rank in _RANKS for group in groups]
    return [{**known, **{name: unknown * rank * (name in group) for name in others}} for rank, group in choices]


class Search:
    """Tries usual sizes, and those that TensorFlow's errors name, such as a weight's."""

    def __init__(self, specs: dict[str, Spec], given: Arrays, size: int | None, seed: int) -> None:
        self._specs = {name: spec for name, spec in specs.items() if name not in given}
        self._given, self._size, self._seed = given, size, seed
        self._named_sizes: list[int] = []
        for name, spec in self._specs.items():
            if not (spec.dtype.is_numeric or spec.dtype.is_bool or spec.dtype is dtypes.string):
                raise UsageError(f"input {name!r} ({spec.dtype.name}) cannot be generated")

    def _sizes(self) -> Iterator[tuple[int, int, int]]:
        """For the first, the middle and the last dimensions."""
        if self._size is not None:
            yield self._size, self._size, self._size
            return
        batches = [*(len(value) for value in self._given.values() if value.ndim), 2][0], 1
        # A convolution takes a multiple of its channels for groups, so the fewest come first.
        has_channels = _images(self._specs) or any(spec.shape.rank == 4 for spec in self._specs.values())
        tried = 0
        for size in _USUAL_SIZES:
            lasts = (1, 3, size) if has_channels else (size, 3, 1)
            yield from ((batch, size, last) for last in lasts for batch in (*batches, size))
            yield from ((batches[0], size, named) for named in self._named_sizes[:_NAMED_WIDTHS])
            yield from ((batches[0], 32, size), (batches[0], size, 32))
            fresh, tried = self._named_sizes[tried:], len(self._named_sizes)
            for named in fresh:
                yield from ((1, named, named), (1, named, 3), (1, named, 1), (named, named, named))

    def _guesses(self) -> Iterator[Shapes]:
        layouts = _layouts(self._specs)
        pairs = ((sizes, layout) for sizes in self._sizes() for layout in layouts)
        # TensorFlow may abort on a wrong rank, so a likely one gets all its sizes before any other is tried.
        likely = ((sizes, layouts[0]) for sizes in self._sizes() if _images(self._specs))
        seen: set[tuple[tuple[int, ...], ...]] = set()
        for sizes, layout in itertools.chain(likely, pairs):
            shapes = {name: _filled(dims, *sizes) for name, dims in layout.items()}
            largest = max((math.prod(shapes[name]) for name, dims in layout.items() if None in dims), default=0)
            is_small_enough = not seen or self._size is not None or largest <= _MOST_GUESSED_ELEMENTS
            if (key := tuple(shapes.values())) not in seen and is_small_enough:
                seen.add(key)
                yield shapes

    def _values(self, shapes: Shapes, scalar: float | None = None) -> Arrays:
        inputs, random = dict(self._given), np.random.default_rng(self._seed)
        for name, (dtype, _, reader) in self._specs.items():
            if math.prod(dims := shapes[name]) > (_MOST_GUESSED_ELEMENTS if dtype is dtypes.string else _MOST_ELEMENTS):
                raise UsageError(f"input {name!r} of shape {list(dims)} is too large to generate")
            if dtype is dtypes.string:
                value = np.array([strings.generate(reader, random) for _ in range(math.prod(dims))], object)
            elif dtype.is_floating or dtype.is_complex:
                value = random.random(dims) if dims or scalar is None else np.array(scalar)
            elif dtype.is_bool and not dims:
                value = np.array(False)  # it mostly says whether the model is training
            else:  # 0 and 1 are valid as ids, labels and lengths nearly everywhere
                value = random.integers(256 if dtype is dtypes.uint8 else 2, size=dims)
            inputs[name] = np.reshape(value, dims).astype(dtype.numpy)
        return inputs

    def _learn_from(self, error: str) -> None:
        named = map(int, re.findall(r"(?<![\w./:-])[1-9]\d{0,6}(?![\w/]|\.\d)", error))
        fresh = [size for size in dict.fromkeys(named) if size not in (*self._named_sizes, *_USUAL_SIZES, 3)]
        self._named_sizes = (self._named_sizes + fresh)[:_MOST_NAMED_SIZES]

    def _repeatable(self, shapes: Shapes, attempt: Callable[[Arrays], Trial]) -> Arrays:
        """A scalar may be dropout's chance to keep or to drop."""
        if any(spec.dtype.is_floating and not shapes[name] for name, spec in self._specs.items()):
            for scalar in (1.0, 0.0):
                if attempt(inputs := self._values(shapes, scalar)) == Trial():
                    return inputs
        return self._values(shapes)

    def run(self, attempt: Callable[[Arrays], Trial]) -> Arrays:
        if all(spec.shape.is_fully_defined() and spec.shape.rank for spec in self._specs.values()):
            return self._values(next(self._guesses()))
        failures: list[tuple[Shapes, str]] = []
        empty: list[Arrays] = []
        for shapes in itertools.islice(self._guesses(), _MOST_ATTEMPTS):
            trial = attempt(inputs := self._values(shapes))
            if trial.error:
                failures.append((shapes, trial.error))
                self._learn_from(trial.error)
            elif not trial.is_empty:
                return inputs if trial.is_repeatable else self._repeatable(shapes, attempt)
            elif len(empty := [*empty, inputs]) == _MOST_EMPTY_RESULTS:
                break
        if empty:
            return empty[0]
        shown = ", ".join(f"{name} {list(dims)}" for name, dims in failures[0][0].items())
        raise UsageError(
            f"TensorFlow ran the model on none of {len(failures)} generated inputs; give some with --input. "
            f"For {shown} it said:\n{failures[0][1]}"
        )
