"""The examples in the public functions' and classes' help run, and print what they say."""

import doctest

import numpy as np
import pytest

import tfcompat as tf
from tools import help_coverage

PUBLIC = help_coverage.public_objects()


@pytest.mark.parametrize(
    "place", [place for place, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")], ids=".".join
)
def test_example(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[place].__doc__, {"tf": tf, "np": np}, place[1], None, None)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0
