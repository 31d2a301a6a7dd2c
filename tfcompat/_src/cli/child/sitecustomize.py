"""Installs tfcompat in a child of the launcher, then runs the `sitecustomize` that this file hides, if any."""

import importlib.machinery
import importlib.util
import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != here]
    dialect = os.environ.get("TFCOMPAT_TF")
    # A child may be another interpreter, which has no tfcompat.
    if dialect in ("1", "2") and importlib.util.find_spec("tfcompat"):
        from tfcompat._src.cli.install import install

        install(int(dialect))
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if hidden and hidden.loader:
        hidden.loader.exec_module(importlib.util.module_from_spec(hidden))


if __name__ == "sitecustomize":
    _start()
