"""HParams."""

import pytest

from tfcompat._src.v1.contrib.hparams import HParams


def defaults():
    return HParams(rate=0.1, layers=[1, 2], name="a", train=False)


def test_parse_keeps_each_type():
    parsed = defaults().parse("rate=1,layers=[3, 4,5],name=b.c, train=true")
    assert parsed.values() == {"rate": 1.0, "layers": [3, 4, 5], "name": "b.c", "train": True}
    assert type(parsed.rate) is float
    assert defaults().parse_json(parsed.to_json()).values() == parsed.values()


@pytest.mark.parametrize("text", ["size=1", "rate=x", "rate=1,rate=2", "layers=1", "layers=[1.5]", "rate"])
def test_bad_assignments_are_refused(text):
    with pytest.raises(ValueError, match=r"size|rate|layers"):
        defaults().parse(text)
