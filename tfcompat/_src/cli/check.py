"""`tfcompat check`: lists what a code base or a model needs that tfcompat lacks, without running it."""

import argparse
import collections
import dataclasses
import functools
import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tfcompat._src.cli import dialect, model_files, program, source_scan, sources
from tfcompat._src.cli.source_scan import Scan, Use
from tfcompat._src.names import importer
from tfcompat._src.names.namespace import Namespace, find_target
from tfcompat._src.types import errors

REPORT_VERSION = 1
_MOST_ALIAS_HOPS = 8


class Finding(NamedTuple):
    file: str
    line: int | None
    cell: int | None
    kind: str  # "name" or "op"
    name: str
    reason: str


@dataclasses.dataclass
class Report:
    dialects: dict[str, int] = dataclasses.field(default_factory=dict)  # of each file that uses TensorFlow
    missing: list[Finding] = dataclasses.field(default_factory=list)
    guarded: list[Finding] = dataclasses.field(default_factory=list)  # missing, but the code tests for that
    unreadable: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    files_read: int = 0


@functools.cache
def _root(tf: int) -> Namespace:
    return importer.tensorflow_root(tf)


@functools.cache
def _first_missing(tf: int, name: str) -> tuple[str, str] | None:
    """The shortest prefix of `tf.<name>` that does not exist, and why. It looks into namespaces and classes."""
    value: Any = _root(tf)
    parts = name.split(".")
    for end, part in enumerate(parts, 1):
        is_of_keras = inspect.ismodule(value) and value.__name__.startswith(("keras.", "tf_keras."))
        if not (is_of_keras or isinstance(value, Namespace | type)):
            break
        target = end == len(parts) and isinstance(value, Namespace) and find_target(value, part)
        if target and target.module.startswith("tfcompat."):
            break  # importing it would only cost time
        try:
            value = getattr(value, part)
        except AttributeError as error:
            explained = isinstance(value, Namespace) and str(error).partition(". ")[2]
            return ".".join(parts[:end]), explained or f"tfcompat's {parts[end - 2]} has no such attribute."
        except ImportError as error:
            return ".".join(parts[:end]), str(error)
    return None


class _CodeBase:
    """Scans source files, and those that they import from beside them."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._scans: dict[Path, list[tuple[int | None, Scan]]] = {}  # a notebook has one for each cell
        self._seen: set[Path] = set()
        self._module_aliases: dict[str, dict[str, str]] = collections.defaultdict(dict)

    def add(self, path: Path, folders: list[Path]) -> None:
        """Reads a file, and what it imports from `folders`."""
        files = [path]
        for file in files:
            if file.resolve() not in self._seen:
                self._seen.add(file.resolve())
                for _, scan in self._read(file):
                    files += program.imported_files(file, scan, folders) if folders else []

    def _read(self, file: Path) -> list[tuple[int | None, Scan]]:
        try:
            parts: list[Any] = (
                list(sources.scan_notebook(file)) if file.suffix == ".ipynb" else [(None, sources.scan_script(file))]
            )
        except sources.Unreadable as error:
            self._report.unreadable.append((str(file), str(error)))
            return []
        self._report.files_read += 1
        self._report.unreadable += [(str(file), str(part)) for _, part in parts if not isinstance(part, Scan)]
        scans = self._scans[file] = [(cell, part) for cell, part in parts if isinstance(part, Scan)]
        module = file.resolve().parent.name if file.stem == "__init__" else file.stem
        for _, scan in scans:
            self._module_aliases[module].update(scan.aliases)
        return scans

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

    def _tensorflow_uses(self, file: Path, followed: Callable[[str], str]) -> list[tuple[int | None, Use]]:
        uses = ((cell, use._replace(name=followed(use.name))) for cell, scan in self._scans[file] for use in scan.uses)
        return [(cell, use) for cell, use in uses if source_scan.tensorflow_name(use.name)]

    def check(self, forced_dialect: int | None) -> None:
        followed = functools.cache(self._followed)
        uses = {file: found for file in self._scans if (found := self._tensorflow_uses(file, followed))}
        assigned = {
            self._followed(name) for scans in self._scans.values() for _, scan in scans for name in scan.assigned
        }
        dialects = dialect.of_files({file: [use for _, use in found] for file, found in uses.items()})
        for file, found in uses.items():
            tf = self._report.dialects[str(file)] = forced_dialect or dialects[file]
            reported = set()
            for cell, use in found:
                missing = _first_missing(tf, source_scan.tensorflow_name(use.name))
                if missing and f"tensorflow.{missing[0]}" not in assigned and (cell, use.line, missing) not in reported:
                    reported.add((cell, use.line, missing))
                    finding = Finding(str(file), use.line, cell, "name", f"tf.{missing[0]}", missing[1])
                    (self._report.guarded if use.guarded else self._report.missing).append(finding)


def _check_model(path: Path, report: Report, must_be_one: bool) -> None:
    try:
        missing = model_files.missing_ops(model_files.read(path))
    except errors.OpError as error:
        if must_be_one:  # label maps and fingerprints have the same suffixes
            report.unreadable.append((str(path), error.message))
        return
    report.files_read += 1
    for op, node in missing.items():
        report.missing.append(Finding(str(path), None, None, "op", op, f"tfcompat has no such op (node {node!r})."))


def check(paths: list[Path], tf: int | None = None) -> Report:
    report = Report()
    code = _CodeBase(report)
    for path in paths:
        for file in sources.walk(path) if path.is_dir() else [path]:
            if file.suffix in model_files.SUFFIXES:
                _check_model(file, report, must_be_one=file is path or model_files.is_saved_model(file))
            elif file is path:
                code.add(file, [file.parent, Path()])
            elif file.suffix in (".py", ".ipynb"):
                code.add(file, [])
    code.check(tf)
    for findings in (report.missing, report.guarded):
        findings.sort(key=lambda finding: (finding.file, finding.cell or 0, finding.line or 0))
    return report


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def verdict(report: Report) -> str:
    unread = len({file for file, _ in report.unreadable})
    caveat = f" {_counted(unread, 'file')} could not be read in full." if unread else ""
    if report.missing:
        kinds = collections.Counter(kind for kind, _ in {(each.kind, each.name) for each in report.missing})
        lacking = " and ".join(_counted(count, kind) for kind, count in sorted(kinds.items()))
        return f"tfcompat lacks {lacking}, used in {_counted(len(report.missing), 'place')}.{caveat}"
    if not report.files_read:
        return f"Nothing was checked: no script, notebook or model could be read.{caveat}"
    return f"Nothing is missing in {_counted(report.files_read, 'file')}.{caveat}"


def _place(finding: Finding) -> str:
    cell = f":cell {finding.cell}" if finding.cell else ""
    return f"{finding.file}{cell}{f':{finding.line}' if finding.line else ''}"


def as_text(report: Report) -> str:
    counts = collections.Counter(report.dialects.values()).most_common()
    lines = [f"Dialect: TensorFlow {dialect.VERSIONS[tf]} ({_counted(count, 'file')})" for tf, count in counts]
    lines += [f"{file}: not read: {why}" for file, why in report.unreadable]
    lines += [f"{_place(each)}: note: {each.name} is missing, but the code tests for that." for each in report.guarded]
    lines += [f"{_place(each)}: missing {each.name}. {each.reason}" for each in report.missing]
    # File and op names come from outside, and must not drive the terminal.
    return "\n".join(line if line.isprintable() else ascii(line) for line in [*lines, verdict(report)])


def as_json(report: Report) -> str:
    commonest = collections.Counter(report.dialects.values()).most_common(1)
    fields = {
        "version": REPORT_VERSION,
        "ok": bool(report.files_read) and not report.missing,
        "verdict": verdict(report),
        "dialect": commonest[0][0] if commonest else None,
        "dialects": report.dialects,
        "files_read": report.files_read,
        "missing": [each._asdict() for each in report.missing],
        "guarded": [each._asdict() for each in report.guarded],
        "unreadable": [{"file": file, "reason": why} for file, why in report.unreadable],
    }
    return json.dumps(fields, indent=2)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tfcompat check",
        description="Lists the names and ops that code or models need and tfcompat lacks, without running them.",
        epilog="Exits with 1 if something is missing, and with 2 if nothing could be read.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a folder, script, notebook or model")
    parser.add_argument("--tf", type=int, choices=(1, 2), help="the dialect (default: chosen for each file)")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args(argv)
    for path in args.paths:
        if not path.exists():
            print(f"tfcompat check: no such file or folder: {path}", file=sys.stderr)
            return 2
    report = check(args.paths, args.tf)
    print(as_json(report) if args.json else as_text(report))
    return 1 if report.missing else 0 if report.files_read else 2
