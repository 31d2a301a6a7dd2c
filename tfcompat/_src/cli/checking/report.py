"""What `tfcompat check` found, as text and as JSON."""

import collections
import dataclasses
import json
from pathlib import Path
from typing import NamedTuple

from tfcompat._src.cli import dialect

REPORT_VERSION = 1


class Finding(NamedTuple):
    file: str
    line: int | None
    cell: int | None
    kind: str  # "name", "argument" or "op"
    name: str
    reason: str


@dataclasses.dataclass
class Report:
    dialects: dict[str, int] = dataclasses.field(default_factory=dict)  # of each file that uses TensorFlow
    missing: list[Finding] = dataclasses.field(default_factory=list)
    guarded: list[Finding] = dataclasses.field(default_factory=list)  # missing, but the code tests for that
    unreached: list[Finding] = dataclasses.field(default_factory=list)  # missing, but no entry script gets there
    avoidable: list[Finding] = dataclasses.field(default_factory=list)  # missing, where a run need not go
    not_installed: set[str] = dataclasses.field(default_factory=set)  # libraries that the code imports
    keras: set[str] = dataclasses.field(default_factory=set)  # each Keras that the code gets, and why
    unreadable: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    files: set[Path] = dataclasses.field(default_factory=set)  # those that were read

    @property
    def files_read(self) -> int:
        return len(self.files)

    def settle(self) -> None:
        """Orders the findings, and drops the repeats that come of two scripts that share a module."""
        self.avoidable = list(set(self.avoidable) - set(self.missing))
        self.unreached = list(set(self.unreached) - set(self.missing) - set(self.avoidable))
        self.unreadable = list(dict.fromkeys(self.unreadable))
        for findings in (self.missing, self.guarded, self.unreached, self.avoidable):
            findings[:] = sorted(set(findings), key=lambda each: (each.file, each.cell or 0, each.line or 0, each.name))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def verdict(report: Report) -> str:
    unread = len({file for file, _ in report.unreadable})
    caveat = f" {_counted(unread, 'file')} could not be read in full." if unread else ""
    if report.not_installed:
        caveat += f" Not installed, so not checked: {', '.join(sorted(report.not_installed))}."
    if report.missing:
        kinds = collections.Counter(kind for kind, _ in {(each.kind, each.name) for each in report.missing})
        lacking = " and ".join(_counted(count, kind) for kind, count in sorted(kinds.items()))
        return f"tfcompat lacks {lacking}, used in {_counted(len(report.missing), 'place')}.{caveat}"
    if not report.files_read:
        return f"Nothing was checked: no script, notebook or model could be read.{caveat}"
    if report.avoidable:
        return f"Nothing is missing but in {_counted(len(report.avoidable), 'place')} that a run may skip.{caveat}"
    if report.unreached:
        return f"Nothing is missing in what the script reaches of {_counted(report.files_read, 'file')}.{caveat}"
    return f"Nothing is missing in {_counted(report.files_read, 'file')}.{caveat}"


def _place(finding: Finding) -> str:
    cell = f":cell {finding.cell}" if finding.cell else ""
    return f"{finding.file}{cell}{f':{finding.line}' if finding.line else ''}"


def as_text(report: Report) -> str:
    counts = collections.Counter(report.dialects.values()).most_common()
    lines = [f"Dialect: TensorFlow {dialect.VERSIONS[tf]} ({_counted(count, 'file')})" for tf, count in counts]
    lines += sorted(report.keras)
    lines += [f"{file}: not read: {why}" for file, why in report.unreadable]
    lines += [f"{_place(each)}: note: {each.name} is missing, but the code tests for that." for each in report.guarded]
    lines += [f"{_place(each)}: note: {each.name} is missing, but is not reached." for each in report.unreached]
    lines += [f"{_place(each)}: note: {each.name} is missing, but a run may skip it." for each in report.avoidable]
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
        "unreached": [each._asdict() for each in report.unreached],
        "avoidable": [each._asdict() for each in report.avoidable],
        "not_installed": sorted(report.not_installed),
        "unreadable": [{"file": file, "reason": why} for file, why in report.unreadable],
    }
    return json.dumps(fields, indent=2)
