"""Tells the user's own files from those of Python, of installed libraries and of tfcompat."""

import ast
import functools
import os
import sysconfig
from pathlib import Path

translated: dict[str, ast.Module] = {}  # by file name: what runs in place of a Python 2 file's text


def is_the_programs_own(filename: str) -> bool:
    package = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    libraries = (package + os.sep, sysconfig.get_path("stdlib") + os.sep)
    return not filename.startswith(libraries) and not {"site-packages", "dist-packages"} & set(filename.split(os.sep))


@functools.cache
def _holds_distributions(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def is_installed(path: Path) -> bool:
    """Whether it lies in a folder of libraries, as `pip install --target` makes, other than the working folder."""
    path = path.absolute()
    return any(_holds_distributions(folder) for folder in (path, *path.parents) if folder != Path.cwd())
