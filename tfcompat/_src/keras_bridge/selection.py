"""Which Keras this process gets. It is settled when Keras is first used, and stays."""

import os
from collections.abc import Callable
from typing import NamedTuple

from tfcompat._src.keras_bridge import installed
from tfcompat._src.types import switches
from tfcompat._src.util.slots import Slot

LEGACY_VARIABLE = "TF_USE_LEGACY_KERAS"
LEGACY_VALUES = {"1": 2, "true": 2, "True": 2, "0": 3, "false": 3, "False": 3}


class Choice(NamedTuple):
    keras: int
    reason: str


BY_DEFAULT = Choice(3, "no sign of Keras 2")

pins_rule_out_keras: Slot[Callable[[str], bool]] = Slot("pins_rule_out_keras")
is_pinned_before: Slot[Callable[[str], bool]] = Slot("is_pinned_before")  # of a release, such as "2.11"
keras_of_program: Slot[Callable[[], Choice | None]] = Slot("keras_of_program")
has_plain_keras_only: Slot[Callable[[], bool]] = Slot("has_plain_keras_only")

requested: Choice | None = None  # by `--keras` or `install(keras=)`
settled: Choice | None = None


def request(keras: int, reason: str) -> None:
    global requested
    if settled and settled.keras != keras:
        raise RuntimeError(f"Keras {settled.keras} is already in use ({settled.reason}). Start a new process.")
    requested = Choice(keras, reason)


def choose(is_tf1: bool, from_program: Callable[[], Choice | None]) -> Choice:
    """The Keras for a program, of which `from_program` says what its own files show."""
    if requested:
        return requested
    if (value := os.environ.get("TFCOMPAT_KERAS")) in ("2", "3"):
        return Choice(int(value), f"TFCOMPAT_KERAS={value}")
    if is_tf1:
        return Choice(2, "TensorFlow 1.15 has it")
    if (value := os.environ.get(LEGACY_VARIABLE)) in LEGACY_VALUES:
        return Choice(LEGACY_VALUES[value], f"{LEGACY_VARIABLE}={value}")
    if shown := from_program():
        return shown
    if installed.has(2) and not installed.has(3):
        return Choice(2, "it is the one installed")
    return BY_DEFAULT


def current() -> Choice:
    """The Keras in use, or the one that a first use would now get."""
    return settled or choose(switches.tf1_dialect, keras_of_program.call)


def is_for_standalone() -> bool:
    """Whether the program was written for standalone Keras, which is what `import keras` gave beside TensorFlow 1."""
    return switches.tf1_dialect and has_plain_keras_only.call()


def is_for_standalone_in(releases: str) -> bool:
    """Whether it may have been written for one of these releases of standalone Keras, such as "<2.3"."""
    return is_for_standalone() and not pins_rule_out_keras.call(releases)


def settle(choice: Choice) -> None:
    global settled
    settled = settled or choice
