"""Containers keyed by identity."""

from tfcompat._src.util.object_identity import ObjectIdentityDictionary, ObjectIdentitySet


def test_equal_objects_are_different_keys():
    first, second = [], []
    mapping = ObjectIdentityDictionary()
    mapping[first], mapping[second] = 1, 2
    del mapping[first]
    assert first not in mapping and list(mapping.values()) == [2]
    (left,) = ObjectIdentitySet([first, second, first]).difference([second])
    assert left is first
