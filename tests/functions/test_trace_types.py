"""Properties of the types that decide when a function is traced again."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.functions.trace_types import TracingContext, from_value

quick = settings(max_examples=60, derandomize=True, deadline=None)
dims = st.lists(st.integers(0, 2), max_size=2)
arguments = st.recursive(
    st.none() | st.integers(0, 3) | st.text("ab", max_size=1) | dims.map(lambda shape: tf.constant(np.ones(shape))),
    lambda parts: (
        st.lists(parts, max_size=3) | st.tuples(parts, parts) | st.dictionaries(st.sampled_from("xyz"), parts)
    ),
    max_leaves=6,
)


@quick
@given(arguments)
def test_a_value_is_rebuilt_from_its_type_and_tensors(value):
    context = TracingContext()
    rebuilt = context.type_of(value).from_tensors(iter(context.tensors))
    tf.nest.assert_same_structure(value, rebuilt)
    assert all(ours is theirs for ours, theirs in zip(tf.nest.flatten(value), tf.nest.flatten(rebuilt)))


@quick
@given(arguments, dims)
def test_a_common_supertype_covers_both(value, shape):
    reshaped = tf.nest.map_structure(lambda x: tf.constant(np.ones(shape)) if tf.is_tensor(x) else x, value)
    first, second = from_value(value), from_value(reshaped)
    common = first.most_specific_common_supertype([second])
    assert first.is_subtype_of(common)
    assert second.is_subtype_of(common)
    assert common.is_subtype_of(first) == (common == first)
