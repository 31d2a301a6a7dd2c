"""Python's `for` and built-in functions on datasets and iterators, in functions that AutoGraph converts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.data.iterators import OwnedIterator
from tfcompat._src.data.optional import Optional
from tfcompat._src.functions.autograph.builtins import register_builtin
from tfcompat._src.functions.autograph.loops import graph_loop, register_for_loop
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow.cond import cond
from tfcompat._src.types import data_nest, dtypes
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.graph.tensor import TensorLike

_NO_DEFAULT = object()


def _for_elements(
    iterable: DatasetV2 | OwnedIterator,
    extra_test: Callable[[], TensorLike] | None,
    body: Callable[..., object],
    state: Any,
    options: dict[str, Any],
) -> None:
    iterator = iter(iterable)

    def fetch() -> Tensor:
        return iterator.get_next_as_optional()._variant_tensor

    def fetch_unless_done() -> Tensor:
        """After a `break` the iterator must not lose an element."""
        return fetch() if extra_test is None else cond(convert(extra_test()), fetch, lambda: raw.OptionalNone())

    def step(optional: Tensor) -> list[Any]:
        body(Optional(optional, iterator.element_spec).get_value())
        return [fetch_unless_done()]

    first, before = fetch_unless_done(), state.get()
    looser: dict[int, TensorShape] = {}
    while True:
        invariants = [*((before[i], shape) for i, shape in looser.items()), *(options.get("shape_invariants") or ())]
        try:
            return graph_loop(raw.OptionalHasValue, step, [first], state, options | {"shape_invariants": invariants})
        except ValueError as error:
            # In a loop over a dataset a tensor may change its shape: first its sizes are let go, then its rank.
            changed = [i for i, name in enumerate(state.names) if str(error).startswith(f"'{name}' has shape")]
            changed = changed or [i for i, shape in looser.items() if shape.rank is not None and "shape" in str(error)]
            if iterator is iterable or not changed or not isinstance(value := before[changed[0]], Tensor):
                raise
            if changed[0] in looser and looser[changed[0]].rank is None:
                raise
            dims = None if changed[0] in looser else value.dims
            looser[changed[0]] = TensorShape([None] * len(dims) if dims else None)
            state.set(before)


def _next(iterator: OwnedIterator, default: object = _NO_DEFAULT) -> Any:
    if default is _NO_DEFAULT:
        return next(iterator)
    optional = iterator.get_next_as_optional()
    return cond(optional.has_value(), optional.get_value, lambda: default)


def _length(dataset: DatasetV2) -> Tensor:
    count = dataset.cardinality()
    raw.Assert(count >= 0, ["len requires a dataset with a definite cardinality, but got", count])
    return count


def _fold_flags(dataset: DatasetV2, combine: Callable[..., Tensor], start: bool) -> Tensor:
    specs = data_nest.flatten(dataset.element_spec)
    if len(specs) != 1 or specs[0].dtype is not dtypes.bool:
        raise ValueError("In a graph, `any` and `all` only support datasets that return bool scalars.")
    return dataset.reduce(start, lambda total, flag: combine(total, flag))


def _filter(function: Callable[..., Tensor], dataset: DatasetV2) -> DatasetV2:
    return dataset.filter(function)


def _map(function: Callable[..., object], *datasets: DatasetV2) -> DatasetV2:
    return datasets[0].zip(datasets).map(function)


def _zip(*datasets: DatasetV2, strict: bool = False) -> DatasetV2:
    if strict:
        raise ValueError("strict=True is not supported for datasets")
    return datasets[0].zip(datasets)


def register(dataset_class: type) -> None:
    register_for_loop(dataset_class, _for_elements)
    register_for_loop(OwnedIterator, _for_elements)
    register_builtin(next, OwnedIterator, _next)
    register_builtin(len, dataset_class, _length)
    register_builtin(enumerate, dataset_class, lambda dataset, start=0: dataset.enumerate(start))
    register_builtin(zip, dataset_class, _zip)
    register_builtin(map, dataset_class, _map)
    register_builtin(filter, dataset_class, _filter)
    register_builtin(any, dataset_class, lambda dataset: _fold_flags(dataset, raw.LogicalOr, False))
    register_builtin(all, dataset_class, lambda dataset: _fold_flags(dataset, raw.LogicalAnd, True))
