"""Finds the names that a folder of code, or a script and what it imports, needs and would not get."""

import collections
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from tfcompat._src.cli import dialect, keras_choice, program, source_scan, sources
from tfcompat._src.cli.checking import options, probe, reach
from tfcompat._src.cli.checking.report import Finding, Report
from tfcompat._src.cli.program import Program, Source
from tfcompat._src.cli.source_scan import Use
from tfcompat._src.keras_bridge import installed, selection
from tfcompat._src.names import reference
from tfcompat._src.process.own_code import is_installed

_MOST_ALIAS_HOPS = 8


def _top(name: str) -> str:
    return name.partition(".")[0]


def _tidied(file: Path) -> Path:
    """Without the `..` that relative imports leave, unless a link gives it another meaning."""
    tidy = Path(os.path.normpath(file))
    return tidy if tidy.resolve() == file.resolve() else file


def _question(use: Use) -> probe.Question:
    return probe.Question(use.name, use.is_called, use.keywords)


@functools.cache
def _may_be_imported(library: str) -> bool:
    """Only installed libraries are. A project that is merely on the path must not run."""
    if not library or library == "tfcompat" or library in sys.stdlib_module_names:
        return False
    spec = installed.spec_of(library)
    folders = spec and spec.origin or next(iter(_namespace_folders(library)), None)
    return library == "tensorflow" or not folders or is_installed(Path(folders))


def _namespace_folders(library: str) -> Iterator[str]:
    return (str(Path(folder, library)) for folder in sys.path if Path(folder, library).is_dir())


class CodeBase:
    """Source files that are checked together: a folder's, or one entry script's."""

    def __init__(self, report: Report, root: Path, entry: Path | None = None) -> None:
        self._report, self._has_entry = report, entry is not None
        self._folders = program.search_folders(root)
        self._cells: dict[Path, list[tuple[int | None, Source]]] = {}  # a script is one cell, with no number
        self._paths: dict[Path, Path] = {}  # how each file is shown, by its real path
        self._module_aliases: dict[str, dict[str, str]] = collections.defaultdict(dict)
        self._own_modules: set[str] = set()
        self._launched: Program | None = None  # the entry script as the launcher sees it
        self._outline = functools.cache(self._outline_of)
        self._reach = reach.Reach(self._outline, self._imported_in)
        if entry:
            files = [self.add(entry)]
            self._launched = Program([], self._folders, cells=[cell for _, cell in self._cells[files[0]]])
            for file in files:
                found = [each for _, cell in self._cells[file] for each in self._imported_by(cell, cell.scan.imports)]
                files += [self.add(each) for each in dict.fromkeys(found) if each.resolve() not in self._paths]
            self._reach.start_at(files[0])

    def add(self, file: Path) -> Path:
        """Reads a file, once, and returns the path under which it is known."""
        known = self._paths.setdefault(file.resolve(), _tidied(file))
        if known not in self._cells:
            self._cells[known] = self._read(known)
            module = file.resolve().parent.name if file.stem == "__init__" else file.stem
            self._own_modules.add(module)
            for _, cell in self._cells[known]:
                self._module_aliases[module].update(cell.scan.aliases)
        return known

    def _read(self, file: Path) -> list[tuple[int | None, Source]]:
        parts: list[tuple[int | None, Source | sources.Unreadable]] = []
        try:
            parts += sources.read_notebook(file) if file.suffix == ".ipynb" else [(None, sources.read_script(file))]
        except sources.Unreadable as error:
            self._report.unreadable.append((str(file), str(error)))
            return []
        self._report.files.add(file.resolve())
        self._report.unreadable += [(str(file), str(part)) for _, part in parts if not isinstance(part, Source)]
        return [(cell, part) for cell, part in parts if isinstance(part, Source)]

    def _imported_by(self, source: Source, names: list[str]) -> list[Path]:
        scan = source_scan.Scan(imports=names, added_paths=source.scan.added_paths)
        return [file for file in program.imported_files(source.path, scan, self._folders) if not is_installed(file)]

    def _outline_of(self, file: Path) -> reach.Block | None:
        cells = self._cells[file]
        return reach.outline([cell.tree for _, cell in cells]) if cells else None

    def _imported_in(self, file: Path, name: str) -> Iterator[Path]:
        for _, source in self._cells[file]:
            for found in self._imported_by(source, [name]):
                yield from filter(None, [self._paths.get(found.resolve())])

    def _followed(self, name: str) -> str:
        """A name with the aliases that other files make replaced: `common.tf.nn` is `tensorflow.nn`."""
        for _ in range(_MOST_ALIAS_HOPS):
            if source_scan.tensorflow_name(name):
                break
            parts = name.split(".")
            for index, (module, alias) in enumerate(zip(parts, parts[1:])):
                target = self._module_aliases.get(module, {}).get(alias)
                if target and not target.endswith(f"{module}.{alias}"):
                    name = ".".join([target, *parts[index + 2 :]])
                    break
            else:
                break
        return name

    def _is_outside(self, name: str, file: Path) -> bool:
        """Whether a name leads out of the code base, to TensorFlow or to a library."""
        top = _top(name)
        if top == "tensorflow":
            return name != top
        is_own = top in self._own_modules or any(
            Path(folder, top).is_dir() for folder in (*self._folders, *file.parents)
        )
        return _may_be_imported(top) and not (is_own and (self._has_entry or not installed.spec_of(top)))

    def _setting(self, cells: list[Source], tf: int, keras: int | None) -> probe.Setting:
        whole = self._launched or Program([], self._folders, cells=cells)
        if not keras_choice.uses_keras(whole):
            return probe.Setting(tf, keras)
        if "keras" in map(_top, whole.imports) and installed.is_standalone():
            self._report.keras.add(f"Keras: the installed {installed.keras_version()}")
            return probe.Setting(tf, keras)
        keras, reason = (
            (keras, "as asked") if keras else selection.choose(tf == 1, lambda: keras_choice.of_program(whole))
        )
        self._report.keras.add(f"Keras: {keras} ({reason})")
        return probe.Setting(tf, keras)

    def _dialects(self, uses: dict[Path, list[tuple[int | None, Use]]]) -> dict[Path, int]:
        if self._launched:
            return dict.fromkeys(uses, dialect.choose(self._launched).tf)
        return dialect.of_files({file: [use for _, use in found] for file, found in uses.items()})

    def check(self, forced_dialect: int | None, forced_keras: int | None) -> None:
        followed, is_outside = functools.cache(self._followed), functools.cache(self._is_outside)
        uses: dict[Path, list[tuple[int | None, Use]]] = collections.defaultdict(list)
        bare_calls = uses.copy()
        for file, cells in self._cells.items():
            for cell, source in cells:
                for written, kept in ((source.scan.uses, uses), (source.scan.bare_calls, bare_calls)):
                    named = (use._replace(name=followed(use.name)) for use in written)
                    kept[file] += [(cell, use) for use in named if is_outside(use.name, file)]
        assigned = {
            followed(name) for cells in self._cells.values() for _, each in cells for name in each.scan.assigned
        }
        dialects = dict.fromkeys(uses, forced_dialect) if forced_dialect else self._dialects(uses)
        for tf in set(dialects.values()):
            files = [file for file in uses if dialects[file] == tf]
            setting = self._setting([cell for file in files for _, cell in self._cells[file]], tf, forced_keras)
            lacks = probe.ask(setting, (_question(use) for file in files for _, use in uses[file] + bare_calls[file]))
            for file in files:
                if any(_top(use.name) in ("tensorflow", "keras") for _, use in uses[file]):
                    self._report.dialects[str(file)] = tf
                found = [(cell, use, lacks[_question(use)]) for cell, use in uses[file]]
                # A name that is absent was reported where it is imported.
                calls = ((cell, use, lacks[_question(use)]) for cell, use in bare_calls[file])
                found += [(cell, use, lack) for cell, use, lack in calls if lack and lack.is_of_call]
                self._record(
                    file, [(cell, use, lack) for cell, use, lack in found if lack and lack.name not in assigned]
                )

    @functools.cached_property
    def _options(self) -> dict[str, object]:
        return options.defaults(cell.tree for cells in self._cells.values() for _, cell in cells)

    def _list_for(self, file: Path, use: Use, lack: probe.Lack) -> list[Finding]:
        """Where in the report a lack belongs."""
        if use.guarded:
            return self._report.guarded
        if not self._has_entry:
            return self._report.missing
        if not self._reach.includes(file, use.line):
            return self._report.unreached
        script = dict(self._cells[file]).get(None)
        if script and options.is_off_by_default(script.tree, use.line, self._options):
            return self._report.avoidable
        # A run that works on TensorFlow does not get to what TensorFlow lacks too.
        is_of_library = lack.reason.startswith(probe.OF_A_LIBRARY)
        fails_there_too = reference.lacks_it_too(lack.reason) or (lack.keyword is not None and not is_of_library)
        if fails_there_too and self._reach.may_skip(file, use.line):
            return self._report.avoidable
        if (fails_there_too or is_of_library) and self._reach.is_optional(file):
            return self._report.avoidable
        return self._report.missing

    def _record(self, file: Path, lacks: list[tuple[int | None, Use, probe.Lack]]) -> None:
        report, seen = self._report, set()
        for cell, use, lack in lacks:
            findings = self._list_for(file, use, lack)
            if lack.reason == probe.NOT_INSTALLED:
                if findings is report.missing:
                    report.not_installed.add(lack.name)
            elif (key := (cell, use.line, lack) if "." in lack.name else (id(findings), lack)) not in seen:
                seen.add(key)
                name = f"tf.{rest}" if (rest := source_scan.tensorflow_name(lack.name)) else lack.name
                kind, name = ("argument", f"{name}({lack.keyword}=)") if lack.keyword else ("name", name)
                findings.append(Finding(str(file), use.line, cell, kind, name, lack.reason))
