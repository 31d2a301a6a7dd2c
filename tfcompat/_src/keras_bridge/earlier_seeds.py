"""The random numbers of Keras 2's earlier releases, for a program that pins one or is in the 1.15 dialect.

Until 2.9 `tf.random.set_seed` alone fixed a model's first weights; tf-keras draws their seeds from Python's `random`.
"""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable

from tf_keras.src import backend
from tf_keras.src.initializers.initializers import Initializer
from tf_keras.src.layers.regularization.dropout import Dropout
from tf_keras.src.layers.rnn import dropout_rnn_cell_mixin

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge import selection
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original
from tfcompat._src.ops.random import random_seed
from tfcompat._src.process.keras_patches import around
from tfcompat._src.types import switches


def _pinned(before: str, since: str = "2.0") -> Callable[[], bool]:
    def holds() -> bool:
        is_before = selection.is_pinned_before
        return not switches.tf1_dialect and is_before.call(before) and not is_before.call(since)

    return holds


def _until_2_6() -> bool:
    return switches.tf1_dialect or selection.is_pinned_before.call("2.7")


def _stateful_initializer(choose: Original, self: backend.RandomGenerator, kind: str | None, **options: object) -> None:
    """Until 2.6, an initializer with a seed of its own was stateless, as it is again."""
    is_stateful = kind == self.RNG_STATELESS and (self._seed is None or not _until_2_6())
    self._draws_weights = kind == self.RNG_STATELESS
    choose(self, None if is_stateful else kind, **options)


def _seeded_from_numpy(
    function: Original, draw: Original, self: backend.RandomGenerator, *args: object, **kwargs: object
) -> Tensor:
    """The backend's functions draw a missing seed from NumPy, so `np.random.seed` fixes the noise."""
    if self._rng_type != self.RNG_LEGACY_STATEFUL or getattr(self, "_draws_weights", False):
        return draw(self, *args, **kwargs)
    return function(*args, **kwargs, seed=self._seed)


def _masks_seeded_from_numpy(generate: Original, generator: object, *args: object, **kwargs: object) -> object:
    return generate(backend, *args, **kwargs)  # all that it asks of a generator is `dropout`


def _using_a_seed_at_rate_0(call: Original, self: Dropout, inputs: Tensor, training: object = None) -> Tensor:
    if isinstance(self.rate, numbers.Real) and self.rate == 0 and training is True:
        random_seed.get_seed(self.seed)
    return call(self, inputs, training)


def restore() -> None:
    generator = backend.RandomGenerator
    around([generator], "_set_rng_type", _stateful_initializer, _pinned("2.10"))
    around([Initializer], "_warn_reuse", lambda *_: None, _pinned("2.10"))
    around([Dropout], "call", _using_a_seed_at_rate_0, _pinned("2.11", since="2.2"))
    around([generator], "make_legacy_seed", lambda _, self: self._seed, _until_2_6)
    around([dropout_rnn_cell_mixin], "_generate_dropout_mask", _masks_seeded_from_numpy, _until_2_6)
    for name in ("random_normal", "random_uniform"):
        around([generator], name, functools.partial(_seeded_from_numpy, getattr(backend, name)), _until_2_6)
