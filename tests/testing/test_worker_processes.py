"""A test combination with several workers runs in that many processes, and their outcome is the test's."""

import json
import subprocess
import sys
from pathlib import Path


def test_a_workers_failure_skip_or_crash_is_the_tests():
    script = Path(__file__).with_name("in_workers.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout.splitlines()[-1])
    failures, skipped = result["failures"], result["skipped"]
    assert (result["run"], result["errors"]) == (5, {})
    assert (sorted(failures), sorted(skipped)) == (["test_3", "test_4"], ["test_2", "test_5"]), failures
    assert "In worker 0" in failures["test_3"] and "only the worker fails" in failures["test_3"]
    assert "In worker 1: the process ended with status 7" in failures["test_4"]
    assert skipped["test_2"] == "only the worker skips" and "parameter servers" in skipped["test_5"]
