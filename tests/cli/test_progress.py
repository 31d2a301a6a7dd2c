"""Long commands show their progress on a terminal, and nowhere else."""

import io
import time

import pytest

from tfcompat._src.cli import progress


@pytest.mark.parametrize("is_terminal, delay, is_shown", [(True, 0, True), (True, 100, False), (False, 0, False)])
def test_progress(monkeypatch, is_terminal, delay, is_shown):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stderr)
    monkeypatch.setattr(progress, "SECONDS_BEFORE_SHOWING", delay)
    monkeypatch.setenv("TERM", "xterm")
    for _ in progress.each(range(2), "Reading [files]"):
        deadline = time.monotonic() + 20
        while is_shown and "Reading" not in stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    said = stderr.getvalue()
    assert ("Reading [files]" in said and "100%" in said) if is_shown else not said
