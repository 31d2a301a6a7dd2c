"""The names that the manual shows exist, those that it calls absent do not, and its links lead somewhere."""

import functools
import re
from pathlib import Path

import pytest

import tfcompat
from tfcompat._src.names import importer, reference

ROOT = Path(__file__).parents[1]
TEXTS = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
PAGES = [page for page in TEXTS if page.name != "supported.md"]  # that one is generated
ABOUT_OTHER_CODE = "adding-an-op.md"  # it names an op that is yet to be added, and a tool of TensorFlow's
NAME = re.compile(r"`([A-Za-z_]\w*(?:\.\w+)*)(?:\([^`]*\))?`")
ABSENT_ROWS = re.compile(r"^\| what \| absent names \|.*\n((?:\|.*\n)+)", re.MULTILINE)
ABSENT_CLAUSE = re.compile(
    r"((?:`[^`]+`(?:, | and | or )?)+) (?:is|are) absent|Absent[^:\n]*: (.*?)(?:\. |$)", re.MULTILINE
)
OWN_STARTS = ("tf.", "tfcompat.", "contrib.", "tensorflow.python.")
KERAS = ("tf.keras", "tf.compat.v1.keras", "tensorflow.python.keras")  # a process has only one of the two
IN_PICKLES = ("tfcompat._", "tfcompat.tensorflow.", "tfcompat.pickled.")
NOT_CHECKED = (*KERAS, *IN_PICKLES)


def called_absent(text):
    cells = [row.split("|")[2] for rows in ABSENT_ROWS.findall(text) for row in rows.splitlines()]
    return set(NAME.findall(" ".join([*cells, *map("".join, ABSENT_CLAUSE.findall(text))])))


def called_present(text):
    names = set(NAME.findall(text)) - called_absent(text)
    return {name for name in names if name.startswith(OWN_STARTS) and not name.startswith(NOT_CHECKED)}


def parts_of(name):
    return re.sub(r"^(tf|tfcompat|tensorflow)\.", "", name).split(".")


@pytest.fixture
def exists(tf1):
    roots = tfcompat, tf1, importer.tensorflow_root(1)

    def is_under(root, name):
        return functools.reduce(lambda at, part: getattr(at, part, None), parts_of(name), root) is not None

    return lambda name: any(is_under(root, name) for root in roots)


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != ABOUT_OTHER_CODE], ids=lambda page: page.name)
def test_names(page, exists):
    assert not [name for name in called_present(TEXTS[page]) if not exists(name)], "These do not exist."
    assert not [name for name in called_absent(TEXTS[page]) if exists(name)], "These are called absent, and exist."


def test_the_absent_names_are_not_merely_misspelt(exists):
    names = called_absent(TEXTS[ROOT / "docs/compatibility.md"])
    assert len(names) > 10
    for name in names:
        *owner, _ = parts = parts_of(name)
        is_tensorflows = any(reference.has(root, ".".join(parts)) for root in ("v2", "tf1"))
        is_member = owner and (owner[-1][0].isupper() or owner[0] == "python") and exists(".".join(owner))
        assert is_tensorflows or is_member, name


def test_claims_are_told_apart():
    text = "`tf.a` works. `b.c` and `tf.d` are absent.\n- Absent: `e`, `f(x)`. `tf.g()` is not."
    assert called_absent(text) == {"b.c", "tf.d", "e", "f"} and called_present(text) == {"tf.a", "tf.g"}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        assert (target := page.parent / path if path else page).exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path
