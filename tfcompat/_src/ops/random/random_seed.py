"""The global seed, and the pair of seeds that each random op gets from it."""

from __future__ import annotations

import hashlib
import operator
import random
import weakref
from typing import Any

from tfcompat._src.graph import op_count
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.ops.shared import philox
from tfcompat._src.types import switches
from tfcompat._src.types.cell import eager_store

DEFAULT_GRAPH_SEED = 87654321
_LARGEST = 2**31 - 1

_eager_seed: int | None = None
_eager_op_seeds = random.Random()
_unseeded_op_counts: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def set_seed(seed: int | None) -> None:
    """Sets the seed of the graph that is being built or, eagerly, of everything, restarting every stream."""
    global _eager_seed
    if not executing_eagerly():
        get_default_graph().seed = seed
        return
    _eager_op_seeds.seed(None if seed is None else seed if isinstance(seed, float) else operator.index(seed))
    _eager_seed = seed
    eager_store.restart_op_states()


def global_seed() -> int | None:
    """The seed that was set eagerly."""
    return _eager_seed


def enable_op_determinism() -> None:
    """Makes an unseeded random op an error, and has a GPU give the same bits on every run, at some cost in speed."""
    _set_determinism(True)


def disable_op_determinism() -> None:
    _set_determinism(False)


def _set_determinism(enabled: bool) -> None:
    from tfcompat._src.runtime.devices import backend  # it imports JAX

    philox.seeds_required = backend.deterministic = enabled


def is_op_determinism_enabled() -> bool:
    return philox.seeds_required


def _next_op_seed(graph: Any) -> int:
    if switches.tf1_dialect:
        return op_count.next_seed()
    # TensorFlow 1's branches and loops are part of the graph around them, so they share its count.
    while not switches.control_flow_v2 and not graph.outer_is_eager and getattr(graph, "is_control_flow_graph", False):
        graph = graph.outer_graph
    count = _unseeded_op_counts.get(graph, 0)
    _unseeded_op_counts[graph] = count + 1
    return count


def get_seed(op_seed: int | None) -> tuple[int, int] | tuple[None, None]:
    """The attributes `seed` and `seed2` for an op with this seed of its own; two Nones if nothing is seeded."""
    graph = None if executing_eagerly() else get_default_graph()
    seed = _eager_seed if graph is None or (graph.seed is None and graph.outer_is_eager) else graph.seed
    if seed is None:
        if op_seed is None:
            if philox.seeds_required:
                raise RuntimeError(
                    "Random ops require a seed to be set when determinism is enabled. "
                    "Please set a seed before running the op, e.g. by calling tf.random.set_seed(1)."
                )
            return None, None
        seed = DEFAULT_GRAPH_SEED
    elif op_seed is None:
        op_seed = _eager_op_seeds.randint(0, _LARGEST) if graph is None else _next_op_seed(graph)
    pair = seed % _LARGEST, op_seed % _LARGEST
    return (0, _LARGEST) if pair == (0, 0) else pair  # two zeros would ask the op for fresh entropy


def seed_attrs(op_seed: int | None) -> dict[str, Any]:
    """`get_seed` as keyword arguments for a raw op."""
    seed, seed2 = get_seed(op_seed)
    return {} if seed is None else {"seed": seed, "seed2": seed2}


def salted_seed(seed: object, salt: str) -> int | None:
    """A 31-bit seed that depends on `seed` and `salt`; None stays None."""
    if seed is None:
        return None
    digest = hashlib.md5(f"{seed!s}{salt}".encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest[:4], "big") % 2**31
