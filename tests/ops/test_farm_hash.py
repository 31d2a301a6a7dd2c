"""Our own FarmHash gives the C library's numbers, for one string and for many."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcompat._src.ops.shared import farm_hash


def test_known_values():
    known = {
        0: 11160318154034397263,
        3: 10709908609026466970,
        7: 11736591675260184225,
        16: 1080060857502750420,
        32: 1917831512995979081,
        64: 17691551913807367243,
        65: 14313328211205373374,
        200: 525935771297148851,
    }
    assert {length: farm_hash.fingerprint(bytes(range(length))) for length in known} == known


def test_every_length_agrees_with_the_c_library():
    farmhash, random = pytest.importorskip("farmhash"), np.random.default_rng(0)
    texts = [random.bytes(length) for length in range(330) for _ in range(30 if length < 9 else 3)]
    texts += [b"\xff" * length for length in range(200)] + [random.bytes(10_000)]
    expected = list(map(farmhash.Fingerprint64, texts))
    assert list(map(farm_hash.fingerprint, texts)) == expected
    assert farm_hash.fingerprints(texts).tolist() == expected


@given(st.lists(st.binary(max_size=200), max_size=4), st.sampled_from([1, 10, 30]))
def test_many_at_once_are_each_alone(texts, copies):
    assert farm_hash.fingerprints(texts * copies).tolist() == list(map(farm_hash.fingerprint, texts)) * copies
