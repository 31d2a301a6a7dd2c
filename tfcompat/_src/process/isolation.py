"""Keeps the files that a command looks at from being imported in place of a library.

`python -m tfcompat check .` puts the project first on `sys.path`, where its own `tokenize.py` or `keras.py` would be
run. This module is imported before any other, so it uses only what Python has loaded already.
"""

import os
import sys

COMMANDS = ("check", "compare", "inspect", "convert")


def isolate_if_started_for_a_command() -> None:
    """For the package's first line, which runs before `__main__` or the console script has a say."""
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        return
    if sys.argv[0] == "-m":  # while Python looks for the module, whose name may be joined to the option
        is_ours = sys.orig_argv[-len(sys.argv)].removesuffix(".__main__").endswith("tfcompat")
    else:
        is_ours = os.path.basename(sys.argv[0]).removesuffix(".exe") == "tfcompat"
    if is_ours:
        sys.path[:] = safe_path(sys.argv[2:])


def safe_path(arguments: list[str]) -> list[str]:
    """`sys.path` without the working folder, and the folders in or above the paths among `arguments`."""
    named = [os.path.realpath(argument) for argument in arguments if os.path.exists(argument)]

    def is_safe(folder: str) -> bool:
        is_near = folder == os.path.realpath("") or any(_holds(folder, path) or _holds(path, folder) for path in named)
        return not is_near or _is_library(folder)

    return [entry for entry in sys.path if is_safe(os.path.realpath(entry))]


def _holds(folder: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _is_library(folder: str) -> bool:
    """A virtual environment often lies inside its project."""
    if _holds(os.path.realpath(os.path.dirname(os.__file__)), folder):
        return True
    if os.path.basename(folder) in ("site-packages", "dist-packages"):
        return True
    is_listable = folder != os.path.realpath("") and os.path.isdir(folder) and os.access(folder, os.R_OK)
    return is_listable and any(name.endswith(".dist-info") for name in os.listdir(folder))
