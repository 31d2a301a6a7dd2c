"""The translation of RE2's syntax."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfcompat.kernels import re2

atoms = st.sampled_from(["a", "b", ".", r"\d", r"\W", "[^a]", "[a-b1]", r"[\D]", r"\.", r"\x61"])
shared_syntax = st.recursive(
    atoms,
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("({}|{})".format, inner, inner)
        | st.builds("(?:{}){}".format, inner, st.sampled_from(["*", "+?", "?", "{1,2}"]))
    ),
    max_leaves=5,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(shared_syntax, st.text("ab1.\né", max_size=5))
def test_syntax_that_both_share_keeps_its_meaning(pattern, text):
    assert re2.compiled(pattern).findall(text) == re.findall(pattern, text, re.ASCII)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text(r"a1()[]{}\^$|*+?.:-,QEix", max_size=8))
def test_any_text_compiles_or_is_refused(pattern):
    try:
        assert isinstance(re2.compiled(pattern), re.Pattern)
    except re2.BadPattern as refusal:
        assert str(refusal)


@pytest.mark.parametrize(
    "pattern", [r"(a)\1", "(?<!a)b", "a++", "a{1001}", "[a", "a)", r"\p{Greek}", r"\C", "(" * 5000]
)
def test_refused(pattern):
    with pytest.raises(re2.BadPattern):
        re2.compiled(pattern)
