"""Translates the program's own Python 2 files as they are imported. No bytecode of them is read or written."""

import ast
import builtins
import copy
import importlib.machinery
import os
import sys
import types
from pathlib import Path

from tfcompat._src.cli.python2 import detection
from tfcompat._src.process import own_code

_every_file = False  # whether a file that fits both versions is Python 2


def code_of(source: bytes, path: str) -> types.CodeType | None:
    """The translation of a file, or None if it is to run as Python 3."""
    as_3 = detection.parse_as_3(source)
    if as_3 and (not _every_file or detection.needs_python_3(as_3)):
        return None
    if (tree := detection.parse_as_2(source)) is None:
        return None
    from tfcompat._src.cli.python2 import meaning

    tree = own_code.translated[path] = meaning.keep(copy.deepcopy(tree))
    return compile(tree, path, "exec", dont_inherit=True)


def _execfile(path: str, globals: dict[str, object] | None = None, locals: dict[str, object] | None = None) -> None:
    if globals is None:
        globals, locals = sys._getframe(1).f_globals, sys._getframe(1).f_locals
    source = Path(path).read_bytes()
    globals.update(namespace())
    exec(code_of(source, path) or compile(source, path, "exec"), globals, locals)


def _eval(text: str, globals: dict[str, object] | None = None, locals: dict[str, object] | None = None) -> object:
    """Text is Python 2 too, and has the caller's kind of division."""
    from tfcompat._src.cli.python2 import meaning, runtime

    caller = sys._getframe(1)
    if globals is None:
        globals, locals = caller.f_globals, caller.f_locals
    if isinstance(text, str) and "/" in text and "division" not in caller.f_globals:
        statement = meaning.keep(ast.parse(text.strip())).body[0]
        if isinstance(statement, ast.Expr):
            code = compile(ast.Expression(statement.value), "<string>", "eval")
            return eval(code, globals | {meaning.RUNTIME: runtime}, locals)
    return eval(text, globals, locals)


def namespace() -> dict[str, object]:
    """The globals that translated code starts with."""
    from tfcompat._src.cli.python2 import meaning, old_builtins, runtime

    return {
        "__builtins__": vars(builtins) | old_builtins.CHANGED | {"execfile": _execfile, "eval": _eval},
        meaning.RUNTIME: runtime,
    }


class _Loader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> types.CodeType | None:
        if not (_every_file and (code := code_of(self.get_data(self.path), self.path))):
            try:
                return super().get_code(fullname)
            except SyntaxError:
                if not (code := code_of(self.get_data(self.path), self.path)):
                    raise
            print(f"tfcompat: translating {self.path} from Python 2; --python 2 does so for all", file=sys.stderr)
        if fullname in sys.modules:  # here and not in `exec_module`, whose frame would be in every traceback
            vars(sys.modules[fullname]).update(namespace())
        return code


def _finder_of(folder: str) -> importlib.machinery.FileFinder:
    absolute = os.path.abspath(folder)
    is_own = own_code.is_the_programs_own(os.path.join(absolute, "")) and not own_code.is_installed(Path(absolute))
    if not (is_own and os.path.isdir(absolute)):
        raise ImportError("Python's own finder takes this folder.")
    return importlib.machinery.FileFinder(
        folder,
        (importlib.machinery.ExtensionFileLoader, importlib.machinery.EXTENSION_SUFFIXES),
        (_Loader, importlib.machinery.SOURCE_SUFFIXES),
        (importlib.machinery.SourcelessFileLoader, importlib.machinery.BYTECODE_SUFFIXES),
    )


def serve(every_file: bool) -> None:
    """From now on the program's files that Python 3 refuses are translated; with `every_file`, the rest too."""
    global _every_file
    _every_file = every_file
    sys.path_hooks.insert(0, _finder_of)
    sys.path_importer_cache.clear()
