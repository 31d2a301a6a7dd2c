"""`tf.flags` and `tf.app`: absl's, with TensorFlow 1's argument names and its parsing on first use."""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from absl import app, flags

flags.disclaim_key_flags()  # so that --help lists a flag under the module that called us

_OLD_ARGUMENT_NAMES = {"flag_name": "name", "default_value": "default", "docstring": "help"}


def _with_old_names(define: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(define)
    def define_flag(*args: object, **kwargs: object) -> object:
        return define(*args, **{_OLD_ARGUMENT_NAMES.get(name, name): value for name, value in kwargs.items()})

    define_flag.__module__ = __name__
    return define_flag


DEFINE_string = _with_old_names(flags.DEFINE_string)
DEFINE_boolean = DEFINE_bool = _with_old_names(flags.DEFINE_boolean)
DEFINE_float = _with_old_names(flags.DEFINE_float)
DEFINE_integer = _with_old_names(flags.DEFINE_integer)


class _SelfParsingFlags:
    """absl's `FLAGS`, except that reading a flag before anyone has parsed the command line parses it."""

    def __getattr__(self, name: str) -> Any:
        if not flags.FLAGS.is_parsed() and name in flags.FLAGS:
            flags.FLAGS(sys.argv, known_only=True)
        return getattr(flags.FLAGS, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(flags.FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(flags.FLAGS, name)

    def __getitem__(self, name: str) -> flags.Flag:
        return flags.FLAGS[name]

    def __setitem__(self, name: str, flag: flags.Flag) -> None:
        flags.FLAGS[name] = flag

    def __contains__(self, name: str) -> bool:
        return name in flags.FLAGS

    def __iter__(self) -> Iterator[str]:
        return iter(flags.FLAGS)

    def __len__(self) -> int:
        return len(flags.FLAGS)

    def __dir__(self) -> list[str]:
        return dir(flags.FLAGS)

    def __str__(self) -> str:
        return str(flags.FLAGS)

    def __call__(self, *args: Any, **kwargs: Any) -> list[str]:
        return flags.FLAGS(*args, **kwargs)


FLAGS = _SelfParsingFlags()
vars(FLAGS)["__doc__"] = "The values of the program's flags, as attributes. The first read parses the command line."


def _parse_known_flags(argv: list[str]) -> list[str]:
    return flags.FLAGS(argv, known_only=True)


def run(main: Callable[..., object] | None = None, argv: list[str] | None = None) -> None:
    """Parses the flags that it knows, calls `main` with the other arguments, and exits with its result."""
    app.run(main or sys.modules["__main__"].main, argv=argv, flags_parser=_parse_known_flags)
