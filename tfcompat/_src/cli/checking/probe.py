"""Looks dotted names up as a launched program would find them.

That takes a process of its own, because a process has one dialect and one Keras, and because libraries are imported.
"""

import functools
import importlib
import inspect
import json
import os
import subprocess
import sys
import tempfile
import traceback
import types
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tfcompat._src.cli import install
from tfcompat._src.names.namespace import Namespace
from tfcompat._src.names.publishing import is_ours

NOT_INSTALLED = "It is not installed."
OF_A_LIBRARY = "The installed"  # starts the reason for what is lacking outside tfcompat
_REFUSES = "Not supported"  # starts the help of a name that exists only so that libraries can import it
_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as probe; probe.serve(sys.argv[1])"
_MOST_SECONDS = 600


class Setting(NamedTuple):
    tf: int
    keras: int | None


class Question(NamedTuple):
    name: str
    is_called: bool
    keywords: tuple[str, ...]


class Lack(NamedTuple):
    name: str  # the shortest prefix that fails
    reason: str
    is_of_call: bool = False  # the name exists, and refuses to be called so
    keyword: str | None = None


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]


def _failed_import(module: str, error: BaseException) -> Lack:
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"]
    place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    return Lack(module, f"Importing it fails{place}: {_first_line(error)}")


@functools.cache
def _member(dotted: str) -> object:
    """The value of a dotted name, a Lack, or None where only running the program would tell."""
    holder_name, _, name = dotted.rpartition(".")
    holder = _member(holder_name) if holder_name else None
    if isinstance(holder, Lack):
        return holder
    is_our_class = isinstance(holder, type) and holder.__module__.startswith(("tfcompat", "tensorflow"))
    if name == "__main__" or (holder_name and not (inspect.ismodule(holder) or is_our_class)):
        return None
    why = NOT_INSTALLED
    try:
        if holder_name:
            try:
                return getattr(holder, name)
            except AttributeError as error:
                owner = "tfcompat's" if is_our_class else OF_A_LIBRARY
                explained = isinstance(holder, Namespace) and str(error).partition(". ")[2]
                why = explained or f"{owner} {holder_name.removeprefix('tensorflow.')} has no such name."
        return Lack(dotted, why) if is_our_class else importlib.import_module(dotted)
    except ModuleNotFoundError as error:
        if error.name and f"{dotted}.".startswith(f"{error.name}.") and str(error).startswith("No module"):
            return Lack(dotted, why)
        if error.name and "." not in error.name and str(error).startswith("No module"):  # one that a library needs
            return Lack(error.name, NOT_INSTALLED)
        return _failed_import(dotted, error)
    except (Exception, SystemExit) as error:
        return _failed_import(dotted, error)


def _answer(question: Question) -> Lack | None:
    value = _member(question.name)
    if isinstance(value, Lack):
        if "." in value.name and _imports(question.name):  # a package may hide a module behind a function of its name
            return None
        return value
    if question.is_called and question.name.startswith(("tensorflow.", "keras.")):
        if (text := inspect.getdoc(value) or "").startswith(_REFUSES) and value is not None:
            return Lack(question.name, " ".join(text.partition("\n\n")[0].split()), is_of_call=True)
    if (taken := _keywords_of(value)) is not None:
        for keyword in question.keywords:
            if keyword not in taken:
                whose = "This dialect's" if is_ours(value) else OF_A_LIBRARY
                reason = f"{whose} {question.name.rpartition('.')[2]} has no such argument."
                return Lack(question.name, reason, is_of_call=True, keyword=keyword)
    return None


def _keywords_of(value: object) -> tuple[str, ...] | None:
    """None if it may take any. A stated signature does not count, since a decorator may take old keywords too."""
    if isinstance(value, type) and type(value).__call__ is type.__call__:
        value = inspect.getattr_static(value, "__init__")
    elif type(value).__name__ == "_ArrayFunctionDispatcher":  # NumPy's wrapper adds no keywords
        value = getattr(value, "__wrapped__", None)
    if not isinstance(value, types.FunctionType) or (code := value.__code__).co_flags & inspect.CO_VARKEYWORDS:
        return None
    return code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]


def _imports(name: str) -> bool:
    """Whether `name`, or the module that holds it, can be imported by its path, though no attribute leads to it."""
    holder, _, last = name.rpartition(".")
    try:
        return hasattr(importlib.import_module(holder), last)
    except (Exception, SystemExit):
        return False


def serve(answers_file: str) -> None:
    """The other process: answers the questions on its standard input, a line each."""
    setting, questions = json.load(sys.stdin)
    install.install(*setting)
    with open(answers_file, "w", buffering=1) as answers:
        for question in questions:
            print(json.dumps(_answer(Question(*question))), file=answers)
    os._exit(0)  # a library's threads and exit handlers must not hold it up


def ask(setting: Setting, questions: Iterable[Question]) -> dict[Question, Lack | None]:
    """What each name lacks, if anything. A library that ends or stalls the process lacks everything."""
    left = sorted(set(questions))
    found: dict[Question, Lack | None] = {}
    while left:
        with tempfile.TemporaryDirectory() as folder:
            answers = Path(folder, "answers")
            command = [sys.executable, "-I", "-c", _START, str(answers), *map(os.path.abspath, sys.path)]
            command.append(str(Path(install.__file__).parents[3]))
            try:
                request = json.dumps([setting, left]).encode()
                said = subprocess.run(
                    command, input=request, capture_output=True, cwd=folder, timeout=_MOST_SECONDS
                ).stderr
            except subprocess.TimeoutExpired:
                said = b"it took too long"
            if not answers.exists():
                raise RuntimeError(
                    f"tfcompat could not start a process to look names up:\n{said.decode(errors='replace')}"
                )
            lines = answers.read_text().splitlines()
        found.update((question, (lack := json.loads(line)) and Lack(*lack)) for question, line in zip(left, lines))
        if left := left[len(lines) :]:
            library = left[0].name.partition(".")[0]
            ended = Lack(library, "Importing it ends or stalls the process.")
            found.update((each, ended) for each in left if each.name.partition(".")[0] == library)
            left = [each for each in left if each not in found]
    return found
