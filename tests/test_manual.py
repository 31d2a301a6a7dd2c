"""The Python snippets of the manual run.

A page's snippets run in order, in one process and an empty folder. `<!-- not run -->` on the line before a snippet
marks a fragment.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    page.name: snippets
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    if (snippets := SNIPPET.findall(page.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("page", PAGES)
def test_snippets_run(page, tmp_path):
    (tmp_path / "snippets.py").write_text("\n".join(PAGES[page]), encoding="utf-8")
    done = subprocess.run([sys.executable, "snippets.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
