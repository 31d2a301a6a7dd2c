"""Standalone Keras's order of samples in `fit`.

Each epoch shuffles the order of the one before, also within a lone batch, and validation draws no random numbers.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar

import numpy as np
import scipy.sparse
from tf_keras.src.engine import training_arrays_v1

from tfcompat._src.keras_bridge import selection
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original
from tfcompat._src.process.keras_patches import around


class _Order:
    """The samples of one `fit`, as its current epoch takes them."""

    def __init__(self) -> None:
        self.samples = np.arange(0)
        self.is_one_batch = False


_order: ContextVar[_Order | None] = ContextVar("order", default=None)


def _with_order(order: _Order | None, loop: Original, *args: object, **kwargs: object) -> object:
    token = _order.set(order)
    try:
        return loop(*args, **kwargs)
    finally:
        _order.reset(token)


def _training(loop: Original, *args: object, shuffle: object = True, **kwargs: object) -> object:
    if not shuffle or shuffle == "batch":
        return _with_order(None, loop, *args, shuffle=shuffle, **kwargs)
    return _with_order(_Order(), loop, *args, shuffle=False, **kwargs)


def _in_given_order(loop: Original, *args: object, **kwargs: object) -> object:
    return _with_order(None, loop, *args, **kwargs | {"shuffle": False})


def _starting_an_epoch(make_batches: Original, size: int, batch_size: int) -> object:
    if order := _order.get():
        if len(order.samples) != size:
            order.samples = np.arange(size)
        order.is_one_batch = size <= batch_size
        np.random.shuffle(order.samples)
    return make_batches(size, batch_size)


def _sliced(slice_arrays: Original, arrays: object, places: np.ndarray) -> object:
    order = _order.get()
    return slice_arrays(arrays, order.samples[places] if order else places)


def _ordering_a_lone_batch(make: Original, model: object, mode: str) -> Original:
    """tf-keras does not slice a lone batch."""
    run: Original = make(model, mode)
    if not (order := _order.get()):
        return run

    def ordered(feeds: Sequence[np.ndarray | int]) -> object:
        if order.is_one_batch and all(isinstance(each, (np.ndarray, scipy.sparse.csr_matrix, int)) for each in feeds):
            feeds = [each if isinstance(each, int) else each[order.samples] for each in feeds]
        return run(feeds)

    return ordered


def restore() -> None:
    wrappers: dict[str, Original] = {
        "fit_loop": _training,
        **dict.fromkeys(("model_iteration", "test_loop", "predict_loop"), _in_given_order),  # the first validates
        "make_batches": _starting_an_epoch,
        "slice_arrays": _sliced,
        "_make_execution_function": _ordering_a_lone_batch,
    }
    for name, wrapper in wrappers.items():
        around([training_arrays_v1], name, wrapper, selection.is_for_standalone)
