"""Builds the op of one stage of a pipeline, and the dataset around it."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tfcompat._src.data import structure
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.registry import Op
from tfcompat._src.ops.random import random_seed
from tfcompat._src.types import dtypes, switches

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.nest import Nest

_LARGEST_SEED = 2**31 - 1


class Recipe(NamedTuple):
    """How a stage was made, so that it can be made again on other inputs."""

    op: Op
    inputs: Sequence[object]
    attrs: dict[str, Any]


def int64(value: TensorLike | None, name: str, default: int | None = None) -> Tensor:
    return convert(default if value is None else value, dtypes.int64, name)


def seeds(seed: Any) -> tuple[Any, Any]:
    """The two seed inputs of a random dataset. The seed may be a tensor."""
    if not hasattr(seed, "graph") and not hasattr(seed, "numpy"):
        pair = random_seed.get_seed(seed)
        op_count.add(7)  # 1.15 tests for two zeros with ops
        return int64(pair[0], "seed", 0), int64(pair[1], "seed2", 0)
    first, second = random_seed.get_seed(1)[0], int64(seed, "seed2") % _LARGEST_SEED
    if first == 0:
        second = raw.SelectV2(raw.Equal(second, int64(0, "zero")), int64(_LARGEST_SEED, "largest"), second)
    return int64(first, "seed"), second


def require_name(name: str | None) -> None:
    if name is not None and not re.fullmatch(r"\w+", name) or (name and name[0].isdigit()):
        raise ValueError(f"Invalid `name`: {name!r}. The argument `name` needs to be a valid identifier.")


@functools.cache
def named_class(base: type, op_name: str) -> type:
    """Programs print datasets, and see the class's name."""
    return type(f"_{re.sub(r'V[0-9]$', '', op_name)}", (base,), {"__module__": base.__module__})


def make(
    family: DatasetV2 | type[DatasetV2],
    op: Op,
    inputs: Sequence[Any],
    spec: Nest[TypeSpec],
    sources: Sequence[Any] = (),
    name: str | None = None,
    **attrs: Any,
) -> DatasetV2:
    """The dataset that `op` makes. `family` is a dataset or its class, and decides between V1 and V2."""
    require_name(name)
    attrs |= {key: value for key, value in structure.flat_attrs(spec).items() if key in op.attrs}
    dataset = named_class(family._concrete_class(), op.name)(op(*inputs, **attrs), spec, sources)
    dataset._recipe = Recipe(op, inputs, attrs)
    return dataset


def options_message(deterministic: bool | None, fuses: bool | None) -> str:
    """An Options message, with the fields `deterministic` and `apply_default_optimizations`."""
    fields = ("\x08", deterministic), ("\x1a\x02\x08", fuses)
    return "".join(f"{tag}{value:c}" for tag, value in fields if value is not None)


def as_written(dataset: DatasetV2) -> Tensor:
    """The dataset's variant tensor, for the ops before which 1.15 fuses no stages."""
    if not switches.tf1_dialect:
        return dataset._variant_tensor
    with op_count.counted_as(0):
        return derive(dataset, raw.OptionsDataset, serialized_options=options_message(None, False))._variant_tensor


def derive(
    dataset: DatasetV2, op: Op, *inputs: object, spec: Any = ..., name: str | None = None, **attrs: Any
) -> DatasetV2:
    """A dataset whose first input is `dataset`, and whose elements are like its own unless `spec` is given."""
    spec = dataset.element_spec if spec is ... else spec
    return make(dataset, op, [dataset._variant_tensor, *inputs], spec, [dataset], name, **attrs)
