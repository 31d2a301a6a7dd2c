"""Keeps the progress lines of the libraries that work for us out of the program's logs, while they do."""

import contextlib
import logging
import os
import threading
from collections.abc import Iterator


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
def no_debug_lines(logger_name: str) -> Iterator[None]:
    """Drops a logger's DEBUG lines from this thread. The program's own use of that library still logs."""
    logger, thread = logging.getLogger(logger_name), threading.get_ident()

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.levelno > logging.DEBUG or threading.get_ident() != thread

    logger.addFilter(is_wanted)
    try:
        yield
    finally:
        logger.removeFilter(is_wanted)


@contextlib.contextmanager
def quiet_orbax() -> Iterator[None]:
    """Orbax logs some twenty lines of progress for a save, which programs that run under absl would print."""
    from absl.logging import get_absl_logger

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING or f"{os.sep}orbax{os.sep}" not in record.pathname

    # Finding no root handler, absl would set one up: that doubles log lines and voids the program's `basicConfig`.
    stand_in = _StandIn(logging.WARNING)
    logging.root.addHandler(stand_in)
    get_absl_logger().addFilter(is_wanted)
    try:
        with no_debug_lines("asyncio"):
            yield
    finally:
        get_absl_logger().removeFilter(is_wanted)
        logging.root.removeHandler(stand_in)
