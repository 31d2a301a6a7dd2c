"""What Orbax needs around it to run inside someone else's program: quiet logs, plain paths and its own import."""

import contextlib
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from types import ModuleType

from tfcompat._src.process.quiet_imports import import_quietly, prepare_jax

# Orbax takes a path for a pattern, and one below /gs, /s3 or /az for a bucket. TensorStore splits it at backslashes.
_PLAIN_PATH = re.compile(r"(?!/(gs|gcs|s3|az)/|.*\.__lock)[\w ./+,=@-]*")


def load_orbax() -> ModuleType:
    """`orbax.checkpoint`, which takes a fifth of a second to import and starts JAX when it saves."""
    orbax = import_quietly("orbax.checkpoint")
    prepare_jax()
    return orbax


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


class _StandIn(logging.Handler):
    """Makes the root logger look set up, and prints what Python prints when it is not."""

    def emit(self, record: logging.LogRecord) -> None:
        handlers, logger = list(logging.root.handlers), logging.getLogger(record.name)
        while logger.parent is not None and not logger.handlers:
            logger = logger.parent
        is_unset = logger is logging.root and all(isinstance(each, _StandIn) for each in handlers)
        if is_unset and handlers[:1] == [self] and logging.lastResort:
            logging.lastResort.handle(record)


@contextlib.contextmanager
def only_warnings() -> Iterator[None]:
    """Orbax logs some twenty lines of progress for a save, which programs that run under absl would print."""
    from absl.logging import get_absl_logger

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING or f"{os.sep}orbax{os.sep}" not in record.pathname

    # Finding no root handler, absl would set one up: that doubles log lines and voids the program's `basicConfig`.
    stand_in = _StandIn(logging.WARNING)
    logging.root.addHandler(stand_in)
    get_absl_logger().addFilter(is_wanted)
    try:
        yield
    finally:
        get_absl_logger().removeFilter(is_wanted)
        logging.root.removeHandler(stand_in)
