"""Finds ops and their gradients by name. `registry.op` fills the table, as the modules of kernels are imported."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.process.quiet_imports import collection_paused, import_quietly
from tfcompat._src.util import slots

if TYPE_CHECKING:
    from tfcompat._src.graph.registry import Op

ops: dict[str, Op] = {}
gradients: dict[str, Callable[..., Any] | None] = {}


def load_kernels() -> None:
    import_quietly("jax")
    with collection_paused():
        slots.load("kernels")


def find(name: str) -> Op | None:
    if name not in ops:
        load_kernels()
    return ops.get(name)


def all_ops() -> dict[str, Op]:
    load_kernels()
    return dict(ops)


def gradient_function(name: str) -> Callable[..., Any] | None:
    """The gradient registered under `name`; None for an op declared to have none."""
    if name not in gradients:
        load_kernels()
        slots.load("function_gradients")
    if name not in gradients:
        raise LookupError(f"gradient registry has no entry for: {name}")
    return gradients[name]
