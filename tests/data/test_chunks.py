"""Computing many elements at once changes nothing: not values, seeded numbers, the place of an error, or positions."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.data.kernels import chunks, cursors
from tfcompat._src.runtime import tiers

Dataset, io = tf.data.Dataset, tf.io
COUNT = 14
rng = np.random.RandomState(0)
LENGTHS = [3, 0, 2, 5, *rng.randint(0, 6, COUNT - 4)]


def outcomes(iterator):
    while True:
        try:
            parts = map(np.asarray, tf.nest.flatten(next(iterator), expand_composites=True))
            yield [(part.dtype.name, part.shape, part.ravel().tolist()) for part in parts]
        except StopIteration:
            return
        except tf.errors.OpError as error:
            yield type(error), error.message


def one_by_one():
    return mock.patch.object(chunks, "_FEWEST", 10**9)


def assert_same_at_once(dataset, is_looped=False):
    def run():
        before = tf.stats()
        found = list(outcomes(iter(dataset)))
        return found, sum(tf.stats()[name] - before[name] for name in ("host_ops", "numpy_ops", "xla_calls"))

    with mock.patch.object(cursors.Demand, "count", staticmethod(lambda: COUNT)):
        found, ops = run()
        with one_by_one():
            expected, ops_one_by_one = run()
    assert found == expected
    assert is_looped or ops < ops_one_by_one
    return found


def images():
    return Dataset.from_tensor_slices((rng.randint(0, 9, (COUNT, 4, 5, 3)).astype(np.float32), np.arange(COUNT)))


ON_IMAGES = [
    lambda x, i: (x * tf.cast(i, tf.float32) - [1.0, 2.0, 3.0], 7, tf.clip_by_value(x, 2, 5)),
    lambda x, i: (tf.reduce_sum(x), tf.reduce_max(x, [0, -1], True), tf.argmax(x, -2), tf.reduce_any(x > 7, [])),
    lambda x, i: (x[1], x[::-1, None, -2:, 0], x[..., 1], tf.slice(x, [1, 0, 1], [2, -1, 1]), tf.shape(x), tf.rank(x)),
    lambda x, i: (tf.transpose(x), tf.reverse(x, [-2]), tf.reshape(x, [-1, 6]), tf.squeeze(x[:1]), tf.size(x)),
    lambda x, i: (tf.pad(x, [[1, 0], [0, 2], [0, 0]], "REFLECT"), tf.pad(x, [[0, 1]] * 3, constant_values=4)),
    lambda x, i: (*tf.unstack(x, axis=-1), tf.stack([x, x + 1], -2), tf.concat([x, tf.ones([4, 1, 3])], 1)),
    lambda x, i: (tf.image.resize(x, [8, 10]), tf.image.resize(x, [3, 2], "nearest"), tf.image.adjust_contrast(x, 2)),
    lambda x, i: (tf.gather(tf.range(40.0), [i, i + 1]), tf.one_hot([i, 2], 5), tf.one_hot([i], 3, axis=0)),
    lambda x, i: tf.image.random_flip_left_right(tf.image.random_crop(x, [2, 3, 3], seed=1), seed=2),
    lambda x, i: (tf.random.uniform([5], seed=1), tf.random.uniform([3], dtype=tf.float64, seed=2)),
    lambda x, i: (tf.random.uniform([3], 2, 99, tf.int64, seed=1), tf.random.normal([2, 3], seed=2) > 0.3),
    lambda x, i: tf.cond(i % 3 > 0, lambda: x[0] + tf.random.uniform([], seed=3), lambda: x[:, 0, 0]),
]


@pytest.mark.parametrize("function", ON_IMAGES)
def test_arrays_of_one_shape(function):
    assert len(assert_same_at_once(images().map(function))) == COUNT


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: 12 // (i % 5) + tf.random.uniform([], 0, 99, tf.int64, seed=1),
        lambda x, i: tf.random.uniform([], 0, i % 6, tf.int64, seed=1),
        lambda x, i: tf.gather(tf.range(9), i),
        lambda x, i: tf.slice(x, [i - 1, 0, 0], [1, 1, 1]),
        lambda x, i: tf.debugging.assert_less(i, tf.constant(9, tf.int64)) and i,
    ],
)
def test_an_error_comes_at_its_own_element(function):
    found = assert_same_at_once(images().map(function), is_looped=True)
    assert 0 < sum(isinstance(each, tuple) for each in found) < COUNT


def words_of(line):
    return tf.strings.split(tf.strings.regex_replace(tf.strings.lower(line), "[,.]", ""))


@pytest.mark.parametrize(
    "function",
    [
        lambda line, ids: (tf.concat([[1], ids, ids * 2, [2]], 0), tf.size(ids), tf.shape(tf.one_hot(ids, 3))),
        lambda line, ids: (ids[1:], ids[:-1], ids[-2:9], ids[:3], ids[4:2], ids[::2], ids[:0]),
        lambda line, ids: (ids + ids, ids * tf.size(ids, tf.int64), tf.reduce_sum(ids), tf.where(ids > 0, ids, 5)),
        lambda line, ids: (tf.strings.split([line]), tf.compat.v1.string_split([line], ", "), tf.strings.length(line)),
        lambda line, ids: tf.strings.to_hash_bucket_fast(words_of(line) + "s", 9),
    ],
)
def test_text(function):
    lines = [" ".join(rng.choice(["a", "B,", "c.", "d"], length)) for length in LENGTHS]
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b", "c"], np.arange(3)), -1)
    assert_same_at_once(
        Dataset.from_tensor_slices(lines).map(lambda line: function(line, table.lookup(words_of(line))))
    )


def records():
    def record(length):
        context = {"ids": {"int64_list": {"value": rng.randint(999, size=2 * length).tolist()}}}
        context |= {"text": {"bytes_list": {"value": [b"1,%d" % length]}}} if length else {}
        steps = {"steps": {"feature": [{"float_list": {"value": rng.rand(2).tolist()}} for _ in range(length)]}}
        message = tf.train.SequenceExample(context={"feature": context}, feature_lists={"feature_list": steps})
        return message.SerializeToString()

    return Dataset.from_tensor_slices([record(length) for length in LENGTHS])


TEXT, STEPS = {"text": io.FixedLenFeature([], tf.string, "5,6")}, {"steps": io.FixedLenSequenceFeature([2], tf.float32)}


@pytest.mark.parametrize(
    "function",
    [
        lambda r: io.parse_single_example(r, {"ids": io.VarLenFeature(tf.int64), **TEXT}),
        lambda r: io.parse_single_example(r, {"ids": io.FixedLenSequenceFeature([2], tf.int64, True)}),
        lambda r: io.parse_single_example(r, {"ids": io.RaggedFeature(tf.int64), **TEXT}),
        lambda r: tf.sparse.to_dense(io.parse_single_example(r, {"ids": io.VarLenFeature(tf.int64)})["ids"]),
        lambda r: io.decode_csv(io.parse_single_example(r, TEXT)["text"], [0, 0.0]),
        lambda r: io.decode_raw(io.parse_single_example(r, TEXT)["text"], tf.uint8),
        lambda r: io.parse_single_sequence_example(r, {"ids": io.VarLenFeature(tf.int64), **TEXT}, STEPS),
    ],
)
def test_records(function):
    assert len(assert_same_at_once(records().map(function))) == COUNT


def test_csv_files(tmp_path):
    (tmp_path / "table").write_text("\n".join(["1,a", ",b", "3,NA", "4,d"] * 5 + ['5,"e"', "x,f", "7"] + ["8,g"] * 20))
    table = tf.data.experimental.CsvDataset([str(tmp_path / "table")] * 2, [9, "z"], na_value="NA")
    assert len(assert_same_at_once(table, is_looped=True)) == 86


STAGES = {
    "map": lambda d: d.map(lambda x: x * 3 % 101),
    "seeded": lambda d: d.map(lambda x: x + tf.random.uniform([], 0, 99, tf.int64, seed=1)),
    "errors": lambda d: d.map(lambda x: x + 1 // (x % 11)),
    "ignore_errors": lambda d: d.ignore_errors(),
    "filter": lambda d: d.filter(lambda x: x % 3 > 0),
    "part_again": lambda d: d.take(7).repeat(3),
    "repeat": lambda d: d.repeat(2),
    "shard": lambda d: d.shard(2, 1),
    "shuffle": lambda d: d.shuffle(6, seed=1),
    "twice": lambda d: Dataset.zip(d, d.skip(1)).map(lambda x, y: x - 2 * y),
    "concatenate": lambda d: d.concatenate(d),
    "cache": lambda d: d.cache(),
    "interleave": lambda d: Dataset.range(2).interleave(lambda _: d, 2, 3),
    "groups": lambda d: d.group_by_window(lambda x: x % 2, lambda _, group: group, 3),
}


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(sorted(STAGES)), min_size=1, max_size=4), st.integers(0, 3))
def test_chains_of_stages_give_the_same_and_resume(names, cut):
    def make():
        dataset = STAGES["map"](Dataset.range(20))
        for name in names:
            dataset = STAGES[name](dataset)
        return dataset.batch(9)

    with one_by_one():
        dataset = make()
        expected = [list(outcomes(iter(dataset))) for _ in range(2)]
    dataset = make()
    iterator, restored = dataset.as_numpy_iterator(), make().as_numpy_iterator()
    rest = outcomes(iterator)
    first = [each for _, each in zip(range(cut), rest)]
    restored.restore(iterator.save())
    assert [[*first, *rest], list(outcomes(iter(dataset)))] == expected
    assert [*first, *outcomes(restored)] == expected[0]


def test_functions_with_effects_still_take_turns():
    calls = []

    def noted(name):
        return lambda x: tf.numpy_function(lambda value: calls.append(name) or value, [x], tf.int64)

    left, right = (Dataset.range(8).map(noted(name)).map(lambda x: x + 1) for name in "ab")
    list(Dataset.zip(left, right).map(tf.add).map(noted("c")).batch(8))
    assert "".join(calls) == "abc" * 8


@pytest.mark.parametrize("calls", [None, 2])
def test_images_of_many_sizes_compile_once_and_fail_in_their_turn(calls):
    files = [
        tf.io.encode_jpeg(rng.randint(0, 256, (260 + i, 250 + (calls or 0), 3), np.uint8)).numpy() for i in range(24)
    ]
    files[13] = files[13][:100]

    def load(contents):
        size = [160, 160 + (calls or 0)]  # an op counts its runs on a shape for the whole process
        return tf.image.per_image_standardization(tf.image.resize(tf.io.decode_jpeg(contents, 3), size))

    batches = Dataset.from_tensor_slices(files).repeat(4).map(load, calls).ignore_errors().batch(23)
    before = tf.stats()["compiles"]
    with mock.patch.object(tiers, "op_is_worth_compiling", lambda work, runs: runs > 1):  # as after many epochs
        found = list(batches.as_numpy_iterator())
    assert tf.stats()["compiles"] - before <= 2  # two threads may start the same one
    expected = [load(contents) for contents in files[:13] + files[14:]]
    np.testing.assert_allclose(found, [expected] * 4, atol=1e-4)


def test_a_file_that_each_element_rewrites_is_read_in_its_turn(tmp_path):
    path = tmp_path / "scratch"

    def names():
        for number in range(8):
            path.write_text(str(number))
            yield str(path)

    contents = Dataset.from_generator(names, tf.string, []).map(tf.io.read_file).batch(8)
    assert contents.get_single_element().numpy().tolist() == [b"%d" % number for number in range(8)]


def test_a_session_gives_the_same_through_a_prefetch_thread(tf1):
    def batches():
        with tf1.Graph().as_default(), tf1.Session() as session:
            table = tf1.lookup.StaticHashTable(tf1.lookup.KeyValueTensorInitializer(["1", "2"], [10, 20]), 0)
            numbers = tf1.data.Dataset.range(9).map(tf1.as_string).map(table.lookup)
            noisy = numbers.map(lambda x: x + tf1.random.uniform([], 0, 9, tf.int32, seed=1))
            iterator = noisy.repeat(3).batch(8).prefetch(1).make_initializable_iterator()
            session.run([iterator.initializer, table.initializer])
            return [session.run(iterator.get_next()).tolist() for _ in range(4)]

    with one_by_one():
        expected = batches()
    assert batches() == expected
