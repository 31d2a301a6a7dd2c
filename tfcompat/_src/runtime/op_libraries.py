"""`tf.load_op_library`: kernels compiled for TensorFlow's C++ runtime, which tfcompat cannot run."""

import os
import sys
import traceback
from typing import NoReturn

from tfcompat._src.types import errors


def _asking_line() -> str:
    """The program's own line, which is outside any package, and the library's line if one asked for it."""
    frames = list(traceback.walk_stack(sys._getframe(3)))
    places = [f'File "{frame.f_code.co_filename}", line {line}' for frame, line in frames]
    own = [place for place, (frame, _) in zip(places, frames) if not frame.f_globals.get("__package__")]
    return f"{own[0]}, by way of {places[0]}" if own and own[0] != places[0] else places[0]


def _refusal(library_filename: str | os.PathLike[str]) -> errors.OpError:
    return errors.NotFoundError(
        None,
        None,
        f"{os.fspath(library_filename)} holds ops compiled for TensorFlow's C++ runtime, which tfcompat does not have. "
        f"It was asked for at {_asking_line()}. Use the package's Python version of the op if it has one, or write the "
        "op in tf functions or in JAX (tfcompat.from_jax).",
    )


def load_op_library(library_filename: str | os.PathLike[str]) -> NoReturn:
    """Not supported, as compiled ops need TensorFlow's C++ runtime: write the op in tf functions, or in JAX.

    It raises NotFoundError, as TensorFlow does for a library that it cannot load. Libraries such as Addons catch that
    and use their Python ops.
    """
    raise _refusal(library_filename)


def load_library(library_location: str | os.PathLike[str]) -> NoReturn:
    """Not supported, as compiled plugins need TensorFlow's C++ runtime: raises NotFoundError."""
    raise _refusal(library_location)
