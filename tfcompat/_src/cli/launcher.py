"""Runs a script or a module as Python would, with `import tensorflow` giving tfcompat."""

import builtins
import importlib.machinery
import importlib.util
import os
import runpy
import sys
import types
from collections.abc import Callable
from pathlib import Path

from tfcompat._src.cli import dialect, install
from tfcompat._src.process import quiet_imports


class UsageError(Exception):
    """The command line is wrong; the message is one line for the user."""


def _search_folders(first: Path) -> list[Path]:
    """Where the program's own modules may be. Many programs add the working folder to `sys.path` themselves."""
    return [first, *map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))), Path()]


def _prepare(tf: int | None, keras: int | None, entry_files: list[Path], first_folder: Path) -> None:
    if tf is None:
        tf, reason = dialect.choose(entry_files, _search_folders(first_folder))
        version = dialect.VERSIONS[tf]
        print(f"tfcompat: running as TensorFlow {version} ({reason}); --tf {3 - tf} overrides", file=sys.stderr)
    sys.path[0 : 0 if sys.flags.safe_path else 1] = [str(first_folder)]
    quiet_imports.owns_process = True
    install.install(tf, keras)
    install.install_in_children(tf)


def _exit_code_of(program: Callable[[], object]) -> int:
    """Runs the program. An uncaught exception prints as Python prints it, without the launcher's frames."""
    try:
        program()
    except Exception as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_code.co_filename == __file__:
            traceback = traceback.tb_next
        sys.last_value = error  # as Python sets it, for exit handlers
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        return 1
    return 0


def _run_as_main(code: types.CodeType, **attributes: object) -> None:
    # Unlike runpy's, this module outlives the run, for the program's threads and exit handlers.
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(attributes, __builtins__=builtins)
    exec(code, vars(main))


def run_script(script: str, arguments: list[str], tf: int | None = None, keras: int | None = None) -> int:
    path = Path(script).absolute()
    entry = path / "__main__.py" if path.is_dir() else path
    try:
        source = entry.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot open {script!r}: {error.strerror}") from None
    _prepare(tf, keras, [entry], entry.resolve().parent)
    sys.argv = [script, *arguments]
    loader = importlib.machinery.SourceFileLoader("__main__", str(entry))
    return _exit_code_of(
        lambda: _run_as_main(compile(source, entry, "exec", dont_inherit=True), __file__=str(entry), __loader__=loader)
    )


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


def run_module(name: str, arguments: list[str], tf: int | None = None, keras: int | None = None) -> int:
    if not _find_without_importing(name):
        raise UsageError(f"no module named {name!r}")
    files = dialect.module_files(f"{name}.__main__", [Path.cwd(), *map(Path, sys.path)])
    _prepare(tf, keras, list(files)[::-1], Path.cwd())
    sys.argv = ["-m", *arguments]
    return _exit_code_of(lambda: _run_module_as_main(name))
