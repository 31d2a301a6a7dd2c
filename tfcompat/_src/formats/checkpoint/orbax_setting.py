"""What Orbax needs around it to run inside someone else's program: plain paths and its own import."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from types import ModuleType

from tfcompat._src.process import library_logging
from tfcompat._src.process.quiet_imports import import_quietly

# Orbax takes a path for a pattern, and one below /gs, /s3 or /az for a bucket. TensorStore splits it at backslashes.
_PLAIN_PATH = re.compile(r"(?!/(gs|gcs|s3|az)/|.*\.__lock)[\w ./+,=@-]*")


def load_orbax() -> ModuleType:
    """`orbax.checkpoint`, which takes a fifth of a second to import and starts JAX when it saves."""
    with library_logging.quiet_orbax():  # its import logs too
        return import_quietly("orbax.checkpoint")


def alone() -> object:
    """Orbax's options for a save that waits for no other host: TensorFlow's workers each save when they choose."""
    index = import_quietly("jax").process_index()
    return load_orbax().options.MultiprocessingOptions(primary_host=index, active_processes={index})


@contextlib.contextmanager
def plain_path(folder: str) -> Iterator[str]:
    """An absolute path to the folder that Orbax and TensorStore take literally: its own, or else a link."""
    if _PLAIN_PATH.fullmatch(real := os.path.realpath(folder)):
        yield real
        return
    with tempfile.TemporaryDirectory(prefix="tfcompat-") as temporary:
        os.symlink(real, link := os.path.join(temporary, "link"))
        yield link
