"""Host kernels that work on whole arrays at once, against the plain way of doing the same."""

import itertools

import numpy as np
import pytest
from PIL import Image

import tfcompat as tf
from tfcompat._src.ops.random.kernels.stateful import _after_swaps
from tfcompat._src.ops.shared import hashing, ordering

SEEDS = pytest.mark.parametrize("seed", range(6))


def keys_of(rng, count, width, limit):
    return rng.integers(-limit, limit, (count, width), np.int64, endpoint=True)


@pytest.mark.parametrize("limit", [0, 5, 2**20, 2**29, 2**63 - 1])
@pytest.mark.parametrize("count", [0, 1, 700])
def test_rows_are_ordered_grouped_and_numbered(limit, count):
    rng = np.random.default_rng(count)
    rows = keys_of(rng, 90, 2, limit)[rng.integers(90, size=count)]
    listed = list(map(tuple, rows.tolist()))
    assert ordering.row_major_order(rows).tolist() == sorted(range(count), key=listed.__getitem__)
    distinct, groups = ordering.group_rows(rows)
    assert list(map(tuple, distinct.tolist())) == sorted(set(listed))
    np.testing.assert_array_equal(distinct[groups], rows)
    for keys in (rows, rows[:, 0], rows.astype(float), rows[:, 0].astype("S").astype(object), rows[:, 0].view("u8")):
        first, numbers = ordering.first_appearances(keys)
        assert first.tolist() == sorted({keys.tolist().index(each) for each in keys.tolist()})
        np.testing.assert_array_equal(keys[first][numbers], keys)


def test_no_nan_equals_another_but_both_zeros_are_equal():
    values = np.array([np.nan, 0.0, 1, np.nan, -0.0, 1])
    for dtype in (tf.float32, tf.float16, tf.bfloat16):
        assert tf.unique(tf.cast(values, dtype)).idx.numpy().tolist() == [0, 1, 2, 3, 1, 2]


@SEEDS
def test_top_k_takes_the_first_of_equal_values(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(-(4**seed), 4**seed, (2, 3, 300)).astype([np.float32, np.int32][seed % 2])
    k = [1, 7, 150][seed % 3]
    np.testing.assert_array_equal(tf.math.top_k(x, k).indices, np.argsort(-x, kind="stable")[..., :k])


@pytest.mark.parametrize("size", [1, 2, 9, 1000, 2**17])
def test_swaps_at_once_are_swaps_in_turn(size):
    others, order = np.random.default_rng(size).integers(np.arange(size), size), list(range(size))
    for position, other in enumerate(others):
        order[position], order[other] = order[other], order[position]
    assert _after_swaps(others).tolist() == order


def test_strings_hash_together_as_they_do_alone():
    rng = np.random.default_rng(0)
    texts = np.array([rng.bytes(n) + b"\0" * (n % 3) for n in rng.integers(26, size=400)] + [b"x" * 300], object)
    for function in (hashing.murmur, lambda *parts: hashing.sip([-1, 7], *parts)):
        assert hashing.each_hashed(function, texts).tolist() == [hashing.hashed(function, text) for text in texts]


def ragged_rows(rng, count, longest, limit):
    return [rng.integers(limit, size=rng.integers(longest)).tolist() for _ in range(count)]


def sparse(rows):
    return tf.ragged.constant(rows, tf.int64, ragged_rank=1).to_sparse()


def levenshtein(a, b):
    costs = list(range(len(b) + 1))
    for number, item in enumerate(a, 1):
        above, costs = costs, [number]
        for place, other in enumerate(b):
            costs.append(min(costs[-1] + 1, above[place + 1] + 1, above[place] + (item != other)))
    return costs[-1]


@SEEDS
def test_edit_distances_of_unlike_lengths(seed):
    rng = np.random.default_rng(seed)
    a, b = ragged_rows(rng, 20, 2 + 7 * seed, 3), ragged_rows(rng, 20, 1 + 6 * (seed % 3), 3)
    assert tf.edit_distance(sparse(a), sparse(b), normalize=False).numpy().tolist() == list(map(levenshtein, a, b))


@SEEDS
def test_sets_and_crosses(seed):
    rng = np.random.default_rng(seed)
    a, b, c = (ragged_rows(rng, 80, 7, 12) for _ in range(3))
    union = tf.RaggedTensor.from_sparse(tf.sets.union(sparse(a), sparse(b)))
    assert union.to_list() == [sorted({*x, *y}) for x, y in zip(a, b)]
    texts = [each.with_values(tf.as_string(each.values)) for each in map(sparse, (a, b))]
    difference = tf.RaggedTensor.from_sparse(tf.sets.difference(*texts))
    assert difference.to_list() == [sorted(b"%d" % n for n in {*x} - {*y}) for x, y in zip(a, b)]
    crossed = tf.ragged.cross([tf.ragged.constant(a), sparse(b), tf.ragged.constant(c)]).to_list()
    assert crossed == [[b"%d_X_%d_X_%d" % picked for picked in itertools.product(*row)] for row in zip(a, b, c)]


@pytest.mark.parametrize("limit", [3000, 2**40, 2**63 - 1])
def test_many_integers_are_looked_up_at_once(limit):
    rng = np.random.default_rng(0)
    pool = np.unique(keys_of(rng, 6000, 1, limit))
    keys, wanted = rng.permutation(pool)[:2000], rng.choice(pool, (2, 4000))
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, keys.astype("S")), "none")
    held = set(keys.tolist())
    expected = [[b"%d" % key if key in held else b"none" for key in row] for row in wanted.tolist()]
    assert table.lookup(tf.constant(wanted)).numpy().tolist() == expected


@pytest.mark.parametrize("axis", [-1, (0, 1)])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_reductions_along_and_across_short_rows(axis, dtype):
    x = np.random.default_rng(0).integers(-99, -1, (41, 50, 3)).astype(dtype)
    x[3, 4, 1] = np.nan if dtype is np.float32 else 5
    for ours, theirs in ((tf.reduce_sum, np.sum), (tf.reduce_max, np.max), (tf.reduce_min, np.min)):
        np.testing.assert_array_equal(ours(x, axis, keepdims=True), theirs(x, axis, keepdims=True), strict=False)


def test_large_segments_are_summed_in_order():
    rng = np.random.default_rng(0)
    data, picks = rng.standard_normal((4096, 2, 32), np.float32), rng.integers(4096, size=4096)
    ids = np.sort(rng.integers(1, 3000, 4096))
    expected = np.zeros((ids[-1] + 1, 2, 32), np.float32)
    np.add.at(expected, ids, data[picks])
    np.testing.assert_array_equal(tf.sparse.segment_sum(data, picks, ids), expected)
    np.testing.assert_array_equal(tf.math.segment_sum(data[picks], ids), expected)


def test_a_character_does_not_go_from_one_string_into_the_next():
    assert tf.strings.unicode_decode([b"a\xc3", b"\xa9", b""], "UTF-8").to_list() == [[97, 65533], [65533], []]


@pytest.mark.parametrize(("pattern", "left"), [("[,.]", "é"), ("[^,]", ","), (r"\W", ""), (r"[\xe9]", ",")])
def test_simple_patterns_on_text_beyond_ascii(pattern, left):
    assert tf.strings.regex_replace("é,", pattern, "").numpy().decode() == left


def test_single_characters_beyond_ascii_are_rewritten():
    texts = ["¿qué?".encode(), b"\xff\xc2\xbf"]
    assert tf.strings.regex_replace(texts, "([?¿])", r" \1 ").numpy().tolist() == [
        " ¿ qué ? ".encode(),
        b"\xff \xc2\xbf ",
    ]


def test_an_image_of_pillow_becomes_a_tensor():
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    np.testing.assert_array_equal(tf.constant(Image.fromarray(pixels)).numpy(), pixels, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_images_of_changing_sizes_are_resized_as_they_are_alone(dtype):
    rng = np.random.default_rng(0)
    images = [rng.integers(256, size=(*rng.integers(20, 400, 2), 3)).astype(dtype) for _ in range(12)]
    images.append(np.full((96, 128, 3), np.inf if dtype is np.float32 else 7, dtype))

    def prepare(image):
        return tf.image.flip_left_right(tf.image.resize(image, [96, 128]))

    dataset = tf.data.Dataset.from_generator(lambda: images, output_signature=tf.TensorSpec([None, None, 3], dtype))
    for image, result in zip(images, dataset.map(prepare), strict=True):
        np.testing.assert_array_equal(result, prepare(image))


def test_threads_that_work_ahead_keep_the_order_and_the_position(tmp_path):
    rng = np.random.default_rng(0)
    files = [tf.io.encode_jpeg(np.full((*rng.integers(100, 200, 2), 3), n, np.uint8)).numpy() for n in range(150)]

    def load(data):
        return tf.image.resize(tf.io.decode_jpeg(data, 3), [200, 200]) + 1

    batches = iter(tf.data.Dataset.from_tensor_slices(files).map(load, 2).batch(20))
    checkpoint, compiles = tf.train.Checkpoint(batches=batches), tf.stats()["compiles"]
    first = [next(batches)[:, 9, 9, 0] for _ in range(3)]
    path = checkpoint.save(tmp_path / "position")
    rest = [batch[:, 9, 9, 0] for batch in batches]
    np.testing.assert_allclose(np.concatenate(first + rest), np.arange(150) + 1, atol=1)
    assert 1 <= tf.stats()["compiles"] - compiles <= 2  # each thread may compile the one program
    checkpoint.restore(path)
    np.testing.assert_array_equal(np.concatenate([batch[:, 9, 9, 0] for batch in batches]), np.concatenate(rest))


def test_many_rows_are_added_to_their_segments_in_order():
    rng = np.random.default_rng(0)
    rows, ids = rng.standard_normal((5000, 4, 16)).astype("f"), rng.integers(-1, 90, 5000)
    expected = np.zeros((100, 4, 16), "f")
    np.add.at(expected, ids[ids >= 0], rows[ids >= 0])
    np.testing.assert_array_equal(tf.math.unsorted_segment_sum(rows, ids, 100), expected)


def test_a_sum_over_batch_and_image_keeps_its_precision():
    images = np.full((100, 60, 60, 8), 0.1, "f")
    np.testing.assert_allclose(tf.reduce_sum(images, [0, 1, 2]), [36000] * 8, rtol=3e-6)


@pytest.mark.parametrize("shape", [(70, 50), (9, 1, 17, 20)])
@pytest.mark.parametrize("share", [0, 0.3])
def test_the_places_of_a_large_mask(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    for each in (mask, mask.T, mask.astype("f")):
        np.testing.assert_array_equal(tf.where(each).numpy(), np.argwhere(each), strict=True)
