"""What conformance cannot say about tf.data: threads, memory, whole-batch maps, error locations and 1.15's names."""

import csv
import io
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.data.kernels.files import CsvDialect
from tfcompat._src.graph.context import eager_mode

Dataset = tf.data.Dataset
quickly = settings(max_examples=25, deadline=None, derandomize=True)
STAGES = [
    lambda d, n: d.take(3 * n),
    lambda d, n: d.skip(n),
    lambda d, n: d.repeat(n),
    lambda d, n: d.shard(n + 1, n // 2),
    lambda d, n: d.shuffle(n + 1, seed=n),
    lambda d, n: d.map(lambda x: x * 3 - n),
    lambda d, n: d.cache(),
]


def listed(dataset):
    return [element.numpy().tolist() for element in dataset]


@quickly
@given(st.lists(st.tuples(st.sampled_from(STAGES), st.integers(0, 4)), max_size=4), st.integers(1, 5))
def test_batches_of_slices_hold_the_elements_in_order(stages, size):
    def make():
        dataset = Dataset.from_tensor_slices(np.arange(11))
        for stage, number in stages:
            dataset = stage(dataset, number)
        return dataset

    elements = listed(make())
    assert listed(make().batch(size)) == [elements[i : i + size] for i in range(0, len(elements), size)]
    assert len(make()) == len(elements)


@pytest.mark.parametrize(
    ("function", "at_once"),
    [
        (lambda x, y: tf.cast(x, tf.float32) / 255.0, True),
        (lambda x, y: x * y, True),  # a scalar against a row as long as the batch
        (lambda x, y: y + tf.constant([[1], [2], [3]]), True),
        (lambda x, y: tf.reshape(x, [3, 1])[..., tf.newaxis], True),
        (lambda x, y: tf.one_hot(y, 4), True),
        (lambda x, y: 7, True),
        (lambda x, y: x[::-1], False),
        (lambda x, y: x - tf.reduce_max(x), False),
        (lambda x, y: x // (y + 1), False),
    ],
)
def test_a_map_gives_the_same_on_a_whole_batch(function, at_once):
    mapped = Dataset.from_tensor_slices((np.arange(9, dtype=np.int32).reshape(3, 3), [2, 0, 1])).map(function)
    assert (mapped._variant_tensor.array.table is not None) == at_once
    assert listed(mapped.batch(3)) == [listed(mapped)]


@quickly
@given(st.lists(st.lists(st.text('a,"\n\r ', max_size=4), min_size=2, max_size=3), max_size=4))
def test_csv_reads_what_python_writes(tmp_path_factory, rows):
    text, path, dialect = io.StringIO(), tmp_path_factory.mktemp("csv") / "rows", CsvDialect(b",", True)
    csv.writer(text).writerows(rows)
    path.write_bytes(text.getvalue().encode())
    assert [[field.decode() for field in dialect.fields(row)] for *_, row in dialect.records(str(path), "")] == rows


def test_a_bad_csv_row_is_named(tmp_path):
    (tmp_path / "rows.csv").write_text("1,2\n3\n")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"line 2 of .*rows\.csv"):
        list(tf.data.experimental.CsvDataset(tmp_path / "rows.csv", [0, 0]))


def started_by(action):
    before = set(threading.enumerate())
    action()
    threads = set(threading.enumerate()) - before
    assert threads
    return threads


def assert_ended(threads):
    for thread in threads:
        thread.join(30)
        assert not thread.is_alive()


def test_an_abandoned_iterator_ends_its_thread():
    held = [iter(Dataset.range(3).repeat().prefetch(2))]
    threads = started_by(lambda: next(held[0]))
    held.clear()
    assert_ended(threads)


def test_closing_a_session_ends_a_pipeline_that_never_gives_an_element(tf1):
    element = tf1.data.Dataset.range(3).repeat().filter(lambda x: x < 0).prefetch(1).make_one_shot_iterator().get_next()
    with tf1.Session() as session:
        options = tf1.RunOptions(timeout_in_ms=100)
        threads = started_by(
            lambda: pytest.raises(tf.errors.DeadlineExceededError, session.run, element, options=options)
        )
    assert_ended(threads)


def test_without_determinism_a_slow_element_is_overtaken():
    overtaken = threading.Event()

    def hold_first(x):
        assert x or overtaken.wait(30)
        return x

    mapped = Dataset.range(2).map(lambda x: tf.numpy_function(hold_first, [x], tf.int64), 2, deterministic=False)
    iterator = iter(mapped)
    assert int(next(iterator)) == 1
    overtaken.set()
    assert listed(iterator) == [0]


def test_memory_does_not_grow_with_the_records(tmp_path):
    (tmp_path / "lines").write_text("some words\n" * 1000)
    batches = iter(tf.data.TextLineDataset(tmp_path / "lines").repeat(40).shuffle(100).batch(50).prefetch(2))
    next(batches)
    tracemalloc.start()
    count = sum(1 for _ in batches)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 799
    assert peak < 2e6


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda tf1, rows: rows.shuffle(5, seed=3).repeat(2), [2, 4, 3, 0, 1, 1, 0, 3, 4, 2]),
        (lambda tf1, rows: rows.shuffle(5, seed=3).skip(0).repeat(2), [2, 4, 3, 0, 1, 1, 0, 3, 4, 2]),
        (lambda tf1, rows: rows.shuffle(5, seed=3).map(lambda x: x).repeat(2), [4, 3, 2, 1, 0, 3, 4, 1, 2, 0]),
        (lambda tf1, rows: rows.apply(tf1.contrib.data.shuffle_and_repeat(4, 2, 2)), [3, 1, 2, 4, 0, 3, 2, 4, 0, 1]),
        (
            lambda tf1, rows: tf1.data.Dataset.range(6).shuffle(4, 2).shuffle(3, 2, False).repeat(2),
            [0, 2, 4, 3, 5, 1, 1, 4, 3, 2, 5, 0],
        ),
        (lambda tf1, rows: rows.shuffle(5, 1).shuffle(6, 2).repeat().take(3).repeat(3), [4, 0, 3, 1, 0, 3, 0, 2, 3]),
        (
            lambda tf1, rows: rows.take(4).interleave(lambda _: tf1.data.Dataset.range(4).shuffle(5, seed=3), 2),
            [0, 0, 1, 1, 2, 2, 3, 3, 0, 0, 3, 3, 2, 2, 1, 1],
        ),
    ],
)
def test_shuffles_have_the_orders_of_1_15(tf1, make, expected):
    batch = make(tf1, tf1.data.Dataset.range(5)).batch(99).make_one_shot_iterator().get_next()
    with tf1.Session() as session:
        assert session.run(batch).tolist() == expected


def test_a_reinitializable_iterator_of_1_15_fuses_nothing(tf1):
    rows = tf1.data.Dataset.range(6).shuffle(4, seed=3).repeat(2).batch(99)
    iterator = tf1.data.Iterator.from_structure(tf1.int64)
    with tf1.Session() as session:
        session.run(iterator.make_initializer(rows))
        assert session.run(iterator.get_next()).tolist() == [0, 3, 2, 1, 4, 5, 0, 4, 1, 5, 3, 2]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("batch_and_drop_remainder", (2,), [[0, 1], [2, 3]]),
        ("padded_batch_and_drop_remainder", (3, []), [[0, 1, 2]]),
        ("map_and_batch", (lambda x: x + 1, 3), [[1, 2, 3], [4, 5]]),
        ("parallel_interleave", (lambda n: Dataset.range(n - 1, 2), 2), [-1, 0, 0, 1, 1, 1]),
        ("group_by_window", (lambda x: x % 2, lambda _, group: group.batch(2), 2), [[0, 2], [1, 3], [4]]),
        ("sliding_window_batch", (3, 2), [[0, 1, 2], [2, 3, 4]]),
        ("assert_element_shape", ([],), [0, 1, 2, 3, 4]),
        ("group_by_reducer", (lambda x: x % 2, tf.data.experimental.Reducer(lambda k: k, tf.add, lambda s: s)), [6, 5]),
    ],
)
def test_contrib_transformations(tf1, name, arguments, expected):
    dataset = tf1.data.Dataset.range(5).apply(getattr(tf1.contrib.data, name)(*arguments))
    element = dataset.make_one_shot_iterator().get_next()
    with tf1.Session() as session:
        assert [session.run(element).tolist() for _ in expected] == expected
        pytest.raises(tf.errors.OutOfRangeError, session.run, element)


def test_contrib_eager_iterator(tf1):
    with eager_mode():
        assert listed(tf1.contrib.eager.Iterator(tf1.data.Dataset.range(2))) == [0, 1]
