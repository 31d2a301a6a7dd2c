"""Nested structures."""

import collections

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcompat._src.types import data_nest, nest

Pair = collections.namedtuple("Pair", "first second")
structures = st.recursive(
    st.integers(),
    lambda part: (
        st.lists(part, max_size=3)
        | st.tuples(part)
        | st.builds(Pair, part, part)
        | st.dictionaries(st.sampled_from("abc"), part).map(collections.OrderedDict)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("flavour", [nest, data_nest])
@given(structure=structures)
def test_packing_undoes_flattening(flavour, structure):
    leaves = flavour.flatten(structure)
    assert repr(flavour.pack_sequence_as(structure, leaves)) == repr(structure)
    assert flavour.flatten(flavour.map_structure(str, structure)) == [str(leaf) for leaf in leaves]
    assert flavour.flatten_up_to(structure, structure) == leaves


@given(structures)
def test_paths_lead_to_the_leaves(structure):
    for path, leaf in nest.flatten_with_tuple_paths(structure):
        part = structure
        for step in path:
            part = getattr(part, step) if isinstance(part, Pair) else part[step]
        assert part == leaf


def test_mappings_flatten_in_key_order_and_keep_their_own():
    mapping = collections.OrderedDict(b=1, a=2)
    assert nest.flatten(mapping) == [2, 1]
    assert list(nest.pack_sequence_as(mapping, "xy".split("y")).items()) == [("b", ""), ("a", "x")]


def test_a_list_is_a_leaf_for_datasets():
    assert data_nest.flatten(([1, 2], {"a": [3]})) == [[1, 2], [3]]


@pytest.mark.parametrize(
    "first, second, error, message",
    [
        ([1], [1, 2], ValueError, "same number of elements"),
        ([1], (1,), TypeError, "same sequence type"),
        ([1], [[1]], ValueError, "is a sequence, while"),
        ({"a": 1}, {"b": 1}, ValueError, "same set of keys"),
    ],
)
def test_differences_are_named(first, second, error, message):
    with pytest.raises(error, match=message):
        nest.assert_same_structure(first, second)
