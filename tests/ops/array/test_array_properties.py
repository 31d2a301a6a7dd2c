"""On random arguments, NumPy's and XLA's kernels agree with a reference, and shape rules with the kernels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tfcompat as tf
from tfcompat._src.runtime import tiers

few = settings(max_examples=10)
shapes = arrays.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=4)
filled_shapes = arrays.array_shapes(min_dims=1, max_dims=3, min_side=1, max_side=4)
number_types = st.sampled_from([np.float32, np.float16, np.int64, np.uint8])


def numbered(shape, dtype=np.float32):
    return np.random.default_rng(0).permutation(int(np.prod(shape))).reshape(shape).astype(dtype)


def check(function, inputs, expected, xla=True):
    for always in (False, True)[: 1 + xla]:
        with tiers.xla_always(always):
            np.testing.assert_array_equal(function(*map(tf.constant, inputs)).numpy(), expected, strict=True)
    with tf.Graph().as_default():
        exact = function(*[tf.compat.v1.placeholder(x.dtype, x.shape) for x in inputs])
        assert exact.shape.as_list() == list(expected.shape)
        for forget in (lambda x: [None, *x.shape[1:]][: x.ndim], lambda x: [None] * x.ndim, lambda x: None):
            loose = function(*[tf.compat.v1.placeholder(x.dtype, forget(x)) for x in inputs])
            assert loose.shape.is_compatible_with(expected.shape)


@st.composite
def indexed_arrays(draw):
    shape = draw(shapes)
    return numbered(shape, draw(number_types)), draw(arrays.basic_indices(shape, allow_newaxis=True))


@given(indexed_arrays())
def test_indexing_means_what_it_does_in_numpy(example):
    x, key = example
    check(lambda x: x[key], [x], np.asarray(x[key]), xla=False)


@settings(max_examples=15)
@given(indexed_arrays())
def test_run_time_indices_and_their_gradients_compile(example):
    x, key = example[0].astype(np.float32), example[1] if isinstance(example[1], tuple) else (example[1],)
    indices = [tf.constant(entry) for entry in key if isinstance(entry, int)]

    @tf.function(autograph=False)
    def sliced(x, indices):
        remaining = iter(indices)
        y = x[tuple(next(remaining) if isinstance(entry, int) else entry for entry in key)]
        return y, tf.gradients(y, x, y)[0]

    spread = np.zeros_like(x)
    spread[key] = x[key]
    before = tf.stats()["numpy_ops"]
    with tiers.xla_always():
        y, grad = sliced(tf.constant(x), indices)
    np.testing.assert_array_equal(y.numpy(), x[key], strict=True)
    np.testing.assert_array_equal(grad.numpy(), spread)
    assert tf.stats()["numpy_ops"] == before


@few
@given(filled_shapes, st.data(), number_types)
def test_gather(shape, data, dtype):
    x, axis = numbered(shape, dtype), data.draw(st.integers(0, len(shape) - 1))
    batch_dims = data.draw(st.integers(0, axis))
    indices = numbered((*shape[:batch_dims], *data.draw(shapes)[1:]), np.int32) % shape[axis]
    expected = np.zeros((*shape[:axis], *indices.shape[batch_dims:], *shape[axis + 1 :]), dtype)
    for batch in np.ndindex(shape[:batch_dims]):
        expected[batch] = x[batch].take(indices[batch], axis - batch_dims)
    check(lambda x, i: tf.gather(x, i, axis=axis, batch_dims=batch_dims), [x, indices], expected)


@settings(max_examples=15)
@given(filled_shapes, st.data(), st.sampled_from(["update", "add", "sub", "min", "max"]))
def test_scatter_applies_updates_in_order(shape, data, how):
    x, depth = numbered(shape, np.int64), data.draw(st.integers(0, len(shape)))
    indices = numbered((data.draw(st.integers(0, 5)), depth), np.int32) % np.int32(shape[:depth])
    updates, expected = numbered((len(indices), *shape[depth:]), np.int64), x.copy()
    merge = {"update": lambda _, new: new, "add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}
    for index, update in zip(map(tuple, indices), updates):
        expected[index] = merge[how](expected[index], update)
    check(getattr(tf, f"tensor_scatter_nd_{how}"), [x, indices, updates], expected)


@few
@given(shapes, st.integers(0, 3), st.sampled_from(["sum", "max"]), number_types)
def test_unsorted_segments(shape, count, how, dtype):
    x, ids = numbered(shape, dtype), numbered(shape[:1], np.int32) % (count + 1) - 1
    start = 0 if how == "sum" else tf.as_dtype(dtype).min
    rows = [getattr(np, how)(x[ids == i], 0, initial=start) for i in range(count)]
    function = getattr(tf.math, f"unsorted_segment_{how}")
    check(lambda x, ids: function(x, ids, count), [x, ids], np.array(rows, dtype).reshape(count, *shape[1:]))


@few
@given(shapes, st.data(), st.sampled_from(["constant", "reflect", "symmetric"]))
def test_pad(shape, data, mode):
    margins = [st.integers(0, 2 if mode == "constant" else max(size - (mode == "reflect"), 0)) for size in shape]
    pairs = [[data.draw(margin), data.draw(margin)] for margin in margins]
    check(lambda x: tf.pad(x, pairs, mode), [numbered(shape)], np.pad(numbered(shape), pairs, mode))


@few
@given(arrays.arrays(np.float32, filled_shapes, elements=st.sampled_from([-0.0, 0.0, 1, -np.inf])), st.data())
def test_top_k_puts_the_earlier_of_equals_first(x, data):
    k = data.draw(st.integers(0, x.shape[-1]))
    check(lambda x: tf.math.top_k(x, k).indices, [x], np.argsort(-x, kind="stable")[..., :k].astype(np.int32))


@few
@given(st.integers(1, 4), st.integers(1, 4), st.data(), st.tuples(*[st.sampled_from(["LEFT", "RIGHT"])] * 2))
def test_bands_of_diagonals(rows, columns, data, sides):
    x = numbered((rows, columns)) + 1
    low, high = sorted(data.draw(st.tuples(*[st.integers(1 - rows, columns - 1)] * 2)))
    diagonals = {k: x.diagonal(k) for k in range(high, low - 1, -1)}
    gaps = {k: max(map(len, diagonals.values())) - len(each) for k, each in diagonals.items()}
    packed = [np.pad(each, (gaps[k], 0) if sides[k < 0] == "RIGHT" else (0, gaps[k])) for k, each in diagonals.items()]
    packed, options = packed[0] if low == high else np.stack(packed), {"k": (low, high), "align": "_".join(sides)}
    check(lambda x: tf.linalg.diag_part(x, **options), [x], packed)
    check(
        lambda d: tf.linalg.diag(d, num_rows=rows, num_cols=columns, **options),
        [packed],
        np.triu(np.tril(x, high), low),
    )


@given(shapes, st.data())
def test_layout_ops(shape, data):
    x, axis = numbered(shape), data.draw(st.integers(-len(shape), len(shape) - 1))
    order, copies = data.draw(st.permutations(range(len(shape)))), [data.draw(st.integers(0, 2)) for _ in shape]
    for ours, expected in [
        (lambda x: tf.transpose(x, order), x.transpose(order)),
        (lambda x: tf.tile(x, copies), np.tile(x, copies)),
        (lambda x: tf.concat([x, x], axis), np.concatenate([x, x], axis)),
        (lambda x: tf.stack([x, x], axis), np.stack([x, x], axis)),
        (lambda x: tf.expand_dims(x, axis), np.expand_dims(x, axis)),
        (lambda x: tf.reshape(x, [-1]), x.ravel()),
        (lambda x: tf.reverse(x, [axis]), np.flip(x, axis)),
        (lambda x: tf.roll(x, 5, axis), np.roll(x, 5, axis)),
        (lambda x: tf.repeat(x, 2, axis % len(shape)), x.repeat(2, axis)),
        (lambda x: tf.sort(x, axis), np.sort(x, axis)),
    ]:
        check(ours, [x], expected, xla=False)


@given(st.lists(st.integers(0, 4)).map(sorted), st.sampled_from(["left", "right"]))
def test_searchsorted(row, side):
    row, values = np.int32(row), np.arange(-1, 6, dtype=np.int32)
    expected = np.searchsorted(row, values, side).astype(np.int32)
    check(lambda row, values: tf.searchsorted(row, values, side), [row, values], expected, xla=False)


@pytest.mark.parametrize("function", [lambda: tf.tile([[1]], [2**31 - 1] * 2), lambda: tf.fill([2**30] * 3, 0)])
def test_an_impossible_size_is_refused_before_anything_is_allocated(function):
    with pytest.raises(tf.errors.InvalidArgumentError, match="too many elements"):
        function()
