"""`tfcompat check`: lists what a code base or a model needs that tfcompat lacks, without running it."""

import argparse
import sys
from pathlib import Path

from tfcompat._src.cli import model_files, progress, sources
from tfcompat._src.cli.checking.code_base import CodeBase
from tfcompat._src.cli.checking.report import Finding, Report, as_json, as_text
from tfcompat._src.types import errors


def _check_model(path: Path, report: Report, must_be_one: bool) -> None:
    try:
        missing = model_files.missing_ops(model_files.read(path))
    except errors.OpError as error:
        if must_be_one:  # label maps and fingerprints have the same suffixes
            report.unreadable.append((str(path), error.message))
        return
    report.files.add(path.resolve())
    for op, node in missing.items():
        report.missing.append(Finding(str(path), None, None, "op", op, f"tfcompat has no such op (node {node!r})."))


def check(paths: list[Path], tf: int | None = None, keras: int | None = None) -> Report:
    report = Report()
    for path in paths:
        if path.is_dir():
            code = CodeBase(report, path)
            for file in progress.each(list(sources.walk(path)), "Reading files"):
                if file.suffix in model_files.SUFFIXES:
                    _check_model(file, report, must_be_one=model_files.is_saved_model(file))
                elif file.suffix in (".py", ".ipynb"):
                    code.add(file)
            with progress.shown("Looking up names"):
                code.check(tf, keras)
        elif path.suffix in model_files.SUFFIXES:
            _check_model(path, report, must_be_one=True)
        else:
            CodeBase(report, path.parent, entry=path).check(tf, keras)
    report.settle()
    return report


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tfcompat check",
        description="Lists the names and ops that code or models need and tfcompat lacks, without running them.",
        epilog="Exits with 1 if something is missing, and with 2 if nothing could be read.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a folder, script, notebook or model")
    parser.add_argument("--tf", type=int, choices=(1, 2), help="the dialect (default: chosen for each file)")
    parser.add_argument("--keras", type=int, choices=(2, 3), help="the Keras (default: as the launcher chooses)")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args(argv)
    for path in args.paths:
        if not path.exists():
            print(f"tfcompat check: no such file or folder: {path}", file=sys.stderr)
            return 2
    report = check(args.paths, args.tf, args.keras)
    print(as_json(report) if args.json else as_text(report))
    return 1 if report.missing else 0 if report.files_read else 2
