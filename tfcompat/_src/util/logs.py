"""TensorFlow's logger: `tf.get_logger()` and `tf.logging`."""

import collections
import functools
import logging
import sys
from collections.abc import Callable
from typing import Any

DEBUG, INFO, WARN, ERROR, FATAL = logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR, logging.FATAL

_calls_by_line: collections.Counter[tuple[str, int]] = collections.Counter()


@functools.cache
def get_logger() -> logging.Logger:
    """The logger named "tensorflow". It prints by itself only if the program had not set up logging before."""
    logger = logging.getLogger("tensorflow")
    if not logging.getLogger().handlers:
        interactive = hasattr(sys, "ps1") or sys.flags.interactive
        if interactive:
            logger.setLevel(INFO)
        handler = logging.StreamHandler(sys.stdout if interactive else sys.stderr)
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logger.addHandler(handler)
    return logger


def log(level: int, msg: object, *args: object, **kwargs: Any) -> None:
    """Logs `msg % args` to `tf.get_logger()`, at one of the levels of Python's `logging`."""
    get_logger().log(level, msg, *args, **{"stacklevel": 2, **kwargs})


def _at_level(level: int) -> Callable[..., None]:
    def log_at_level(msg: object, *args: object, **kwargs: Any) -> None:
        get_logger().log(level, msg, *args, **{"stacklevel": 2, **kwargs})

    log_at_level.__doc__ = f"Logs `msg % args` at level {logging.getLevelName(level)}. It never ends the program."
    return log_at_level


debug, info, warning, error, fatal = map(_at_level, (DEBUG, INFO, WARN, ERROR, FATAL))
warn = warning
vlog = log


def log_if(level: int, msg: object, condition: object, *args: object) -> None:
    """Logs `msg % args` if `condition` is true."""
    if condition:
        log(level, msg, *args, stacklevel=3)


def _earlier_calls() -> int:
    """How often the line that called our caller has done so before."""
    frame = sys._getframe(2)
    line = frame.f_code.co_filename, frame.f_lineno
    _calls_by_line[line] += 1
    return _calls_by_line[line] - 1


def log_every_n(level: int, msg: object, n: int, *args: object) -> None:
    """Logs on the first call from a line of source, and on every `n`th after it."""
    if _earlier_calls() % n == 0:
        log(level, msg, *args, stacklevel=3)


def log_first_n(level: int, msg: object, n: int, *args: object) -> None:
    """Logs on the first `n` calls from a line of source."""
    if _earlier_calls() < n:
        log(level, msg, *args, stacklevel=3)


def TaskLevelStatusMessage(msg: object) -> None:
    """Logs a task's status, at the level of errors."""
    log(ERROR, msg, stacklevel=3)


def flush() -> None:
    """Flushes the handlers of `tf.get_logger()`."""
    for handler in get_logger().handlers:
        handler.flush()


def get_verbosity() -> int:
    """The lowest level that is logged: the logger's own, or else the root logger's."""
    return get_logger().getEffectiveLevel()


def set_verbosity(v: int | str) -> None:
    """Sets the lowest level that is logged, as a number such as `tf.logging.INFO` or as its name."""
    get_logger().setLevel(v)
