"""Gives the layers that a lone mirrored replica builds the seeds that they get on TensorFlow.

There a replica has its own thread, which does not see the generator of `keras.utils.set_random_seed`, so Keras 2 asks
Python's `random`. Here only several replicas have threads.
"""

import random
from collections.abc import Callable

from tf_keras.src.backend import RandomGenerator

from tfcompat._src.distribute.context import here
from tfcompat._src.distribute.strategies import MirroredStrategy, MultiWorkerMirroredStrategy
from tfcompat._src.process.keras_patches import around


def _in_mirrored_replica() -> bool:
    return here.replica is not None and isinstance(here.strategy, (MirroredStrategy, MultiWorkerMirroredStrategy))


def _from_python(original: Callable[..., int], generator: RandomGenerator, seed: int | None) -> int:
    return random.randint(1, 10**9) if seed is None else seed


def install() -> None:
    around([RandomGenerator], "_create_seed", _from_python, _in_mirrored_replica)
