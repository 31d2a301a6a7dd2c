"""A restored iterator gives what the saved one goes on to give, whatever its stages and wherever it was saved."""

import gzip
import itertools
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf

Dataset, experimental = tf.data.Dataset, tf.data.experimental
BY_KEY = experimental.Reducer(lambda key: key, tf.add, lambda total: total)


def in_python(x):
    return tf.ensure_shape(tf.numpy_function(lambda value: value + 1, [x], tf.int64, stateful=False), [])


STAGES = {
    "take": lambda d: d.take(7),
    "skip": lambda d: d.skip(2),
    "shard": lambda d: d.shard(2, 1),
    "repeat": lambda d: d.repeat(2),
    "forever": lambda d: d.repeat().take(25),
    "shuffle": lambda d: d.shuffle(4),
    "shuffle_and_repeat": lambda d: d.apply(experimental.shuffle_and_repeat(3, 2, seed=1)),
    "batch": lambda d: d.batch(3).unbatch(),
    "rebatch": lambda d: d.batch(4).rebatch([1, 2]).map(tf.reduce_sum),
    "cache": lambda d: d.cache(),
    "prefetch": lambda d: d.prefetch(3),
    "threads": lambda d: d.map(in_python, 3),
    "seeded_map": lambda d: d.map(lambda x: x + tf.random.uniform([], 0, 99, tf.int64, seed=1)),
    "errors": lambda d: d.map(lambda x: x + 1 // (x % 4)).prefetch(2),
    "ignore_errors": lambda d: d.ignore_errors(),
    "filter": lambda d: d.filter(lambda x: x % 3 > 0),
    "take_while": lambda d: d.take_while(lambda x: x != 6),
    "scan": lambda d: d.scan(np.int64(0), lambda total, x: (total + x, total)),
    "unique": lambda d: d.map(lambda x: x % 5).unique(),
    "zip": lambda d: d.enumerate().map(lambda i, x: 100 * i + x),
    "concatenate": lambda d: d.concatenate(Dataset.range(3).shuffle(3)),
    "sample": lambda d: Dataset.sample_from_datasets([d, Dataset.range(50, 53)]),
    "interleave": lambda d: d.take(4).interleave(lambda x: Dataset.range(x, x + 3).shuffle(3, 1).repeat(2), 2, 2),
    "window": lambda d: d.window(3, 2).shuffle(2).flat_map(lambda window: window),
    "datasets": lambda d: d.map(lambda x: Dataset.range(2).map(lambda y: x + y)).shuffle(3).flat_map(lambda x: x),
    "groups": lambda d: d.group_by_window(lambda x: x % 2, lambda _, group: group, 3),
    "reducer": lambda d: d.apply(experimental.group_by_reducer(lambda x: x % 3, BY_KEY)),
    "ragged": lambda d: d.map(lambda x: tf.range(x % 3)).ragged_batch(2).shuffle(2).map(tf.reduce_sum),
    "strings": lambda d: d.map(tf.strings.as_string).shuffle(3).map(lambda x: tf.strings.to_number(x, tf.int64)),
    "assert_cardinality": lambda d: Dataset.range(4).apply(experimental.assert_cardinality(4)).concatenate(d),
}


def outcomes(iterator):
    while True:
        try:
            yield np.asarray(next(iterator)).tolist()
        except StopIteration:
            return
        except tf.errors.OpError as error:
            yield type(error)


def assert_resumes(make, cuts=None):
    """Saves before each element, and restores into a pipeline that is built anew."""
    iterator = make().as_numpy_iterator()
    positions, found = [iterator.save()], []
    for outcome in outcomes(iterator):
        found.append(outcome)
        positions.append(iterator.save())
    positions.append(iterator.save())
    for cut in range(len(positions)) if cuts is None else {cut % len(positions) for cut in cuts}:
        restored = make().as_numpy_iterator()
        restored.restore(positions[cut])
        restored.restore(restored.save())
        assert list(outcomes(restored)) == found[cut:]
    return found


@pytest.mark.parametrize("name", STAGES)
def test_each_stage_resumes(name):
    assert assert_resumes(lambda: STAGES[name](Dataset.range(9)), [0, 1, 2, 5, -2, -1])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(sorted(STAGES)), min_size=2, max_size=4), st.integers(0, 40), st.booleans())
def test_chains_of_stages_resume(names, cut, in_batches):
    def make():
        dataset = Dataset.range(9)
        for name in names:
            dataset = STAGES[name](dataset)
        return dataset.batch(2) if in_batches else dataset

    assert_resumes(make, [cut])


def test_batches_of_slices_resume():
    assert_resumes(lambda: Dataset.range(12).skip(1).shuffle(5).repeat(3).shard(2, 1).take(13).batch(2))


def test_a_shuffle_fused_as_in_1_15_resumes(tf1):
    with tf.compat.v1.Graph().as_default(), tf1.Session() as session:
        iterator = tf1.data.Dataset.range(5).shuffle(3).repeat(3).make_one_shot_iterator()
        element, saveable = iterator.get_next(), tf1.data.experimental.make_saveable_from_iterator(iterator)
        for _ in range(7):
            session.run(element)
        position = session.run(saveable.specs[0].tensor)
        rest = [session.run(element) for _ in range(8)]
        session.run(saveable.restore([tf1.constant(position)], None))
        assert [session.run(element) for _ in range(8)] == rest


def test_an_interleave_in_any_order_gives_each_element_once():
    def make():
        return Dataset.range(0, 40, 10).interleave(lambda x: Dataset.range(x, x + 4).map(in_python), 3, 1, 3, False)

    iterator, restored = make().as_numpy_iterator(), make().as_numpy_iterator()
    found = list(itertools.islice(iterator, 7))
    restored.restore(iterator.save())
    assert sorted([*found, *restored]) == [x + y for x in range(1, 41, 10) for y in range(4)]


@pytest.mark.parametrize(("kind", "pack"), [("", bytes), ("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
def test_files_resume_at_their_offsets(tmp_path, kind, pack):
    text, records = tmp_path / "text", tmp_path / "records"
    text.write_bytes(pack(b'hd\r\n"a\nb"\n1,2\ncd\nef'))
    with tf.io.TFRecordWriter(str(records), kind) as writer:
        for record in (b"a", b"", b"bc"):
            writer.write(record)
    texts = [text, tmp_path / "missing", text]
    assert len(assert_resumes(lambda: tf.data.TextLineDataset(texts, kind))) == 13
    assert len(assert_resumes(lambda: experimental.CsvDataset(texts, [""], kind, header=True))) == 9
    assert len(assert_resumes(lambda: tf.data.FixedLengthRecordDataset(texts, 4, 2, 1, None, kind))) == 9
    assert len(assert_resumes(lambda: tf.data.TFRecordDataset([records, records], kind))) == 6


def test_a_cache_file_that_was_half_written_is_finished(tmp_path):
    def make():
        return Dataset.range(6).shuffle(6).cache(str(tmp_path / "cache")).repeat(2).as_numpy_iterator()

    iterator = make()
    found, position = list(itertools.islice(iterator, 4)), iterator.save()
    iterator = make()
    iterator.restore(position)
    found += iterator
    assert sorted(found[:6]) == list(range(6))
    assert found[6:] == found[:6]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache.data-00000-of-00001", "cache.index"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Dataset.from_generator(lambda: range(3), tf.int64),
        lambda: Dataset.range(3).map(tf.Variable(np.int64(0)).assign_add),
        lambda: Dataset.range(3).flat_map(lambda _: Dataset.range(tf.random.uniform([], 1, 9, tf.int64))),
    ],
)
def test_what_cannot_be_restored_is_not_saved(make):
    with pytest.raises(tf.errors.FailedPreconditionError, match="is stateful"):
        make().as_numpy_iterator().save()


def test_a_position_that_does_not_fit_leaves_the_iterator_as_it_was():
    position, iterator = Dataset.range(9).batch(2).as_numpy_iterator().save(), Dataset.range(3).as_numpy_iterator()
    next(iterator)
    for wrong in (position, tf.strings.substr(position, 0, 30)):
        with pytest.raises(tf.errors.FailedPreconditionError, match="different dataset"):
            iterator.restore(wrong)
    with pytest.raises(tf.errors.UnimplementedError, match="later version"):
        iterator.restore(tf.constant("tfcompat iterator 3\n"))
    assert list(iterator) == [1, 2]


@pytest.mark.parametrize(
    "read",
    [
        lambda names: tf.data.TFRecordDataset(names).repeat(2),
        lambda names: tf.data.TFRecordDataset(names, num_parallel_reads=2).shuffle(4, seed=1).repeat(2),
        lambda names: Dataset.from_tensor_slices(names).flat_map(tf.data.TextLineDataset),
        lambda names: tf.data.TFRecordDataset(names).skip(1).map(lambda record: record + "!"),
    ],
)
def test_batches_of_bare_records_are_those_of_elements_and_resume(tmp_path, read):
    names = [str(tmp_path / name) for name in ("whole", "damaged", "absent", "whole")]
    for name in names[:2]:
        with tf.io.TFRecordWriter(name) as writer:
            for number in range(7):
                writer.write(b"\n" * number)
    (tmp_path / "damaged").write_bytes((tmp_path / "whole").read_bytes()[:-30])
    found = assert_resumes(lambda: read(names).batch(3))
    assert found == list(outcomes(read(names).padded_batch(3).as_numpy_iterator()))


def test_a_cache_of_records_does_not_read_its_file_again(tmp_path):
    (path := tmp_path / "lines").write_text("a\nb")
    batches = tf.data.TextLineDataset(str(path)).cache().batch(3)
    assert [*batches][0].numpy().tolist() == [b"a", b"b"]
    path.unlink()
    assert [*batches][0].numpy().tolist() == [b"a", b"b"]
