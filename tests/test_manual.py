"""The Python snippets of the manual run.

A page's snippets run in order, in one process and an empty folder. `<!-- not run -->` on the line before a snippet
marks a fragment.
"""

import re
import shutil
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


def test_the_page_on_adding_an_op_leads_to_one(tmp_path):
    shutil.copytree(ROOT / "tfcompat", tmp_path / "tfcompat")
    page = (ROOT / "docs/adding-an-op.md").read_text(encoding="utf-8")
    for path, text in re.findall(r"^```python\n# (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        with (tmp_path / path).open("a", encoding="utf-8") as file:
            file.write(text)
    program = """
import tfcompat as tf
x = tf.Variable(2.0)
@tf.function
def slope():
    with tf.GradientTape() as tape:
        y = tf.math.cube(x)
    return tape.gradient(y, x)
print(tf.math.cube(x).numpy(), {float(slope()) for _ in range(8)}, tf.stats()["compiles"])
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "8.0 {12.0} 1\n", done.stderr
