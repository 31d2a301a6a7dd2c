"""Public functions and classes have help, and its examples print what they say."""

import doctest
import inspect

import numpy as np
import pytest

import tfcompat as tf
from tools import help_coverage

PUBLIC = help_coverage.public_objects()
PUBLIC |= {
    (module, f"{name}.{method}"): getattr(value, method)
    for (module, name), value in PUBLIC.items()
    if inspect.isclass(value)
    for method, member in vars(value).items()
    if inspect.isroutine(member) and not method.startswith("_")
}


def test_every_public_function_and_class_has_help():
    public = help_coverage.public_objects()
    assert [place for place, value in public.items() if not help_coverage.has_help(value)] == []


@pytest.mark.parametrize(
    "place", [place for place, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")], ids=".".join
)
def test_example(place, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    dialect = request.getfixturevalue("tf1") if ".v1.contrib." in place[0] else tf  # only 1.15 has contrib
    names = {"tf": dialect, "np": np}
    example = doctest.DocTestParser().get_doctest(PUBLIC[place].__doc__, names, place[1], None, None)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0
