"""The `tfcompat` command."""

import sys
from collections.abc import Callable

from tfcompat._src.cli import launcher
from tfcompat._src.cli.launcher import UsageError
from tfcompat._src.process import isolation
from tfcompat._src.util import versions

USAGE = """\
usage: tfcompat [--tf 1|2] [--keras 2|3] [--python 2|3] SCRIPT [ARGS...]
       tfcompat [--tf 1|2] [--keras 2|3] [--python 2|3] -m MODULE [ARGS...]
       tfcompat COMMAND [ARGS...]

Runs a TensorFlow program, unmodified, on JAX and XLA.

  --tf 1|2      give it TensorFlow 1.15's API or 2.21's (default: chosen from its source)
  --keras 2|3   give it Keras 2 (tf-keras) or Keras 3 (default: the one that it was written for)
  --python 2|3  translate its files from Python 2, or never (default: if Python 3 cannot parse them)
  --version     print tfcompat's version

commands (each has --help):
  check       list what a code base or a model needs that tfcompat lacks
  compare     run a model on tfcompat and on real TensorFlow, and compare the results
  inspect     show what a checkpoint, model or record file holds
  convert     write a file in another format
"""
_CHOICES = {"--tf": ("1", "2"), "--keras": ("2", "3"), "--python": ("2", "3")}


def _command(name: str) -> Callable[[list[str]], int]:
    """Imported only now: each is slow to load, and the launcher needs none."""
    if name == "check":
        from tfcompat._src.cli.check import main
    elif name == "compare":
        from tfcompat._src.cli.compare import main
    elif name == "inspect":
        from tfcompat._src.cli.inspect_files import main
    else:
        from tfcompat._src.cli.convert_files import main
    return main


def _dispatch(arguments: list[str]) -> int:
    if arguments and arguments[0] in isolation.COMMANDS:
        before, sys.path[:] = sys.path[:], isolation.safe_path(arguments[1:])
        try:
            return _command(arguments[0])(arguments[1:])
        finally:
            sys.path[:] = before
    versions_asked: dict[str, int] = {}
    while arguments and arguments[0].startswith("-"):
        flag, equals, value = arguments.pop(0).partition("=")
        if flag in ("-h", "--help", "--version"):
            print(f"tfcompat {versions.TFCOMPAT_VERSION}" if flag == "--version" else USAGE.rstrip())
            return 0
        if flag not in (*_CHOICES, "-m"):
            raise UsageError(f"unknown option {flag!r}; a script's own options go after its name (see tfcompat --help)")
        if not equals and not arguments:
            raise UsageError(f"{flag} needs a value")
        value = value if equals else arguments.pop(0)
        if flag == "-m":
            return launcher.run_module(value, arguments, **versions_asked)
        if value not in _CHOICES[flag]:
            raise UsageError(f"{flag} takes {' or '.join(_CHOICES[flag])}, not {value!r}")
        versions_asked[flag.lstrip("-")] = int(value)
    if not arguments:
        raise UsageError("name a script, a module or a command (see tfcompat --help)")
    return launcher.run_script(arguments[0], arguments[1:], **versions_asked)


def main(argv: list[str] | None = None) -> int:
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except UsageError as error:
        print(f"tfcompat: {error}", file=sys.stderr)
        return 2
