"""`tf.xla.experimental`. Every graph is compiled by XLA already, so these only keep their calling conventions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow import group
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest


@contextlib.contextmanager
def jit_scope(
    compile_ops: bool | Callable[..., bool] = True, separate_compiled_gradients: bool = False
) -> Iterator[None]:
    """A scope that changes nothing, since XLA compiles every graph here. Eagerly it raises RuntimeError."""
    if executing_eagerly():
        raise RuntimeError("xla.experimental.jit_scope is not supported when eager execution is enabled.")
    yield


def compile(
    computation: Callable[..., Any], inputs: Sequence[Nest[TensorLike]] | None = None
) -> Nest[Tensor] | Operation | None:
    """`computation(*inputs)`. A single result comes in a list, and operations among the results run with the rest."""
    if not isinstance(inputs, (list, tuple, type(None))):
        raise TypeError("inputs must be a list")
    results = computation(*nest.map_structure(convert, list(inputs or ())))
    if not nest.is_nested(results):
        results = [] if results is None else [results]
    if not isinstance(results, (list, tuple)) or any(map(nest.is_nested, results)):
        return nest.map_structure(raw.Identity, results)
    operations = [each for each in results if isinstance(each, Operation)]
    with control_dependencies(operations):
        tensors = [raw.Identity(each) for each in results if not isinstance(each, Operation)]
    return tensors or group.group(*operations)
