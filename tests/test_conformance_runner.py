"""`python -m conformance`, on suites made for the purpose."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

SUITE = """
import unittest

class Tests(unittest.TestCase):
    def test_passes(self): pass
    def test_fails(self): self.fail("<wrong>\\0")
    def test_skips(self): self.skipTest("no such hardware")
    def test_fails_in_part(self):
        for n in range(3):
            with self.subTest(n): self.assertEqual(n, 0)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "conformance").mkdir()
    for name in ("__init__.py", "__main__.py", "backend.py"):
        shutil.copy(Path(__file__).parents[1] / "conformance" / name, tmp_path / "conformance")
    (tmp_path / "conformance/test_mixed.py").write_text(SUITE)
    (tmp_path / "conformance/test_broken.py").write_text("import no_such_module")
    command = [sys.executable, "-m", "conformance"]
    return lambda *arguments: subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)


def test_it_counts_reports_and_fails(run, tmp_path):
    done = run("--junit", "out/junit.xml")
    assert (done.returncode, done.stderr) == (1, "")
    assert ["mixed", "CPU", "1", "2", "1"] in [line.split() for line in done.stdout.splitlines()]
    suites = {each.get("name"): each for each in ElementTree.parse(tmp_path / "out/junit.xml").getroot()}
    assert suites["broken on CPU"].get("failures") == "1"
    assert suites["mixed on CPU"].find("testcase/skipped").get("message") == "no such hardware"


def test_an_unknown_suite_names_the_known_ones(run):
    done = run("other")
    assert done.returncode == 2 and "the suites are broken, mixed" in done.stderr
