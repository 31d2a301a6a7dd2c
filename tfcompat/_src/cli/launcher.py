"""Runs a script or a module as Python would, with `import tensorflow` giving tfcompat."""

import builtins
import importlib.machinery
import importlib.util
import os
import re
import runpy
import sys
import types
from collections.abc import Callable
from pathlib import Path
from traceback import extract_tb

from tfcompat._src.cli import dialect, install, keras_choice, running_program
from tfcompat._src.cli.program import Program, module_files, search_folders
from tfcompat._src.cli.python2 import detection, loader
from tfcompat._src.keras_bridge import installed, selection
from tfcompat._src.process import accelerators, own_code, quiet_imports
from tfcompat._src.types import checks


class UsageError(Exception):
    """The command line is wrong; the message is one line for the user."""


def _announce(choices: list[tuple[str, str | None]]) -> None:
    """Each choice is a phrase, and the option that overrides it."""
    if choices:
        options = [option for _, option in choices if option]
        overrides = f"; {' and '.join(options)} override{'s' * (len(options) == 1)}" if options else ""
        print(f"tfcompat: running {' '.join(phrase for phrase, _ in choices)}{overrides}", file=sys.stderr)


def _prepare(program: Program, tf: int | None, keras: int | None, python: int | None) -> None:
    sys.path[0 : 0 if sys.flags.safe_path else 1] = [str(program.folders[0])]
    choices: list[tuple[str, str | None]] = []
    if tf is None:
        tf, reason = dialect.choose(program)
        choices.append((f"as TensorFlow {dialect.VERSIONS[tf]} ({reason})", f"--tf {3 - tf}"))
    quiet_imports.owns_process = True
    install.install(tf, keras)
    if all(own_code.is_the_programs_own(str(file)) for file in program.entry_files):  # not so for `-m pytest`
        running_program.launched = program
    if any(name.partition(".")[0] == "keras" for name in program.imports) and installed.is_standalone():
        if version := installed.keras_version():
            choices.append((f"with the installed Keras {version}", None))
    elif keras is None and keras_choice.uses_keras(program):
        chosen = selection.current()
        choices.append((f"with Keras {chosen.keras} ({chosen.reason})", f"--keras {5 - chosen.keras}"))
        if chosen.keras == 2:  # Keras 3 is the default, and stays open to a TF_USE_LEGACY_KERAS that is set later
            keras = chosen.keras
            selection.request(*chosen)
    if python is None and program.python_2_file:
        python = 2
        choices.append((f"from Python 2, translated in memory ({program.python_2_file.name})", "--python 3"))
    if python != 3:
        loader.serve(every_file=python == 2)
    if (place := accelerators.described()) != accelerators.ON_CPU or choices:
        choices.append((place, None))
    _announce(choices)
    install.install_in_children(tf, keras)


_BYTES_AS_TEXT = re.compile(
    r"bytes-like object is required, not 'str'|concat str to bytes|str \(not .bytes.\) to str|mix strings and bytes"
    r"|first arg must be bytes|string pattern on a bytes-like|expected str instance, bytes found"
)


def _advise(error: Exception) -> None:
    """Names the option for an error which suggests that the program is older than its source showed."""
    name = getattr(error, "name", None)
    if name in detection.NAMES_OF_PYTHON_2 and not own_code.translated:
        print(f"tfcompat: `{name}` is Python 2's. If the program is too, use --python 2", file=sys.stderr)
    elif _BYTES_AS_TEXT.search(str(error)) and not own_code.translated:
        print("tfcompat: Python 2 mixed bytes and text. If the program is for it, use --python 2", file=sys.stderr)
    in_keras = any(f"{os.sep}keras{os.sep}src" in each.filename for each in extract_tb(error.__traceback__))
    if in_keras and selection.settled == selection.BY_DEFAULT:
        print("tfcompat: if this program or its model is for TensorFlow 2.15 or older, use --keras 2", file=sys.stderr)


def _exit_code_of(program: Callable[[], object]) -> int:
    """Runs the program. An uncaught exception prints as Python prints it, without the launcher's frames."""
    try:
        program()
        checks.raise_unread.call()
    except Exception as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_code.co_filename == __file__:
            traceback = traceback.tb_next
        step = traceback
        while step and step.tb_next:  # each import by Python 2 code has a frame of ours
            if step.tb_next.tb_frame.f_code.co_name == "old_import":
                step.tb_next = step.tb_next.tb_next
            else:
                step = step.tb_next
        sys.last_value = error  # as Python sets it, for exit handlers
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        _advise(error)
        return 1
    return 0


def _run_as_main(code: types.CodeType, **attributes: object) -> None:
    # Unlike runpy's, this module outlives the run, for the program's threads and exit handlers.
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(attributes, __builtins__=builtins)
    if code.co_filename in own_code.translated:
        vars(main).update(loader.namespace())
    exec(code, vars(main))


def run_script(
    script: str, arguments: list[str], tf: int | None = None, keras: int | None = None, python: int | None = None
) -> int:
    path = Path(script).absolute()
    entry = path / "__main__.py" if path.is_dir() else path
    try:
        source = entry.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot open {script!r}: {error.strerror}") from None
    _prepare(Program([entry], search_folders(entry.resolve().parent), arguments), tf, keras, python)
    sys.argv = [script, *arguments]

    def run() -> None:
        code = (python != 3 and loader.code_of(source, str(entry))) or compile(source, entry, "exec", dont_inherit=True)
        _run_as_main(code, __file__=str(entry), __loader__=importlib.machinery.SourceFileLoader("__main__", str(entry)))

    return _exit_code_of(run)


def _run_module_as_main(name: str) -> None:
    spec = importlib.util.find_spec(name)
    if spec and spec.submodule_search_locations is not None:
        spec = importlib.util.find_spec(f"{name}.__main__")
    if spec is None or not hasattr(spec.loader, "get_code"):
        runpy.run_module(name, run_name="__main__")  # raises the error that fits
        return
    sys.argv[0] = spec.origin or name
    code = spec.loader.get_code(spec.name)  # type: ignore[union-attr]
    _run_as_main(code, __file__=spec.origin, __loader__=spec.loader, __package__=spec.parent, __spec__=spec)


def _find_without_importing(name: str) -> bool:
    """Whether a module exists. Its packages cannot be imported before the dialect is chosen."""
    top, *rest = name.split(".")
    if not top:
        return False
    spec = importlib.machinery.PathFinder.find_spec(top, [os.getcwd()]) or importlib.util.find_spec(top)
    for part in rest:
        spec = spec and importlib.machinery.PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    return spec is not None


def run_module(
    name: str, arguments: list[str], tf: int | None = None, keras: int | None = None, python: int | None = None
) -> int:
    if not _find_without_importing(name):
        raise UsageError(f"no module named {name!r}")
    files = module_files(f"{name}.__main__", [Path.cwd(), *map(Path, sys.path)])
    _prepare(Program(list(files)[::-1], search_folders(Path.cwd()), arguments), tf, keras, python)
    sys.argv = ["-m", *arguments]
    return _exit_code_of(lambda: _run_module_as_main(name))
