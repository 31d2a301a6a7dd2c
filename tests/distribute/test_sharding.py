"""The rows that each worker's replicas get. The expected values are TensorFlow 2.21's."""

import hypothesis
import pytest
from hypothesis import strategies

import tfcompat as tf
from tfcompat._src.distribute import batches

POLICY = tf.data.experimental.AutoShardPolicy


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    for index in range(5):
        (folder / f"{index}.txt").write_text("".join(f"{10 * index + row}\n" for row in range(3 + index % 3)))
    return sorted(map(str, folder.iterdir()))


def numbers(lines):
    return lines.map(lambda line: tf.strings.to_number(line, tf.int32))


def under(policy, dataset):
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = policy
    return dataset.with_options(options)


def steps(dataset, local=2, workers=2, worker=0):
    return [[part.numpy().tolist() for part in step] for step in batches.split(dataset, local, workers, worker)]


def test_workers_read_their_own_files_and_take_the_larger_share_in_turn(files):
    dataset = numbers(tf.data.TextLineDataset(files)).batch(5)
    assert steps(dataset) == [[[0, 1], [2]], [[20], [21]], [[22, 23], [24]], [[40], [41]], [[42, 43], []]]
    assert steps(dataset, worker=1) == [[[10], [11]], [[12, 13], [30]], [[31], [32]]]


def test_data_in_memory_is_dealt_out_to_the_workers_in_turn():
    dataset = tf.data.Dataset.range(13).batch(8)
    assert steps(dataset) == [[[0, 1], [4, 5]], [[8, 9], [12]]]
    assert steps(dataset, worker=1) == [[[2, 3], [6, 7]], [[10, 11], []]]


def test_off_gives_a_worker_every_row():
    dataset = under(POLICY.OFF, tf.data.Dataset.range(13).batch(8))
    assert steps(dataset, 1, 3, 1) == [[[0, 1, 2]], [[3, 4]], [[5, 6, 7]], [[8, 9, 10]], [[11, 12]]]


@hypothesis.settings(max_examples=12)
@hypothesis.given(strategies.integers(1, 3), strategies.integers(1, 6), strategies.integers(1, 9))
def test_workers_that_shuffle_differently_still_use_each_row_once(files, local, workers, size):
    rows = []
    for worker in range(workers):
        names = tf.data.Dataset.list_files(files, seed=worker if workers <= len(files) else 0)
        dataset = numbers(names.interleave(tf.data.TextLineDataset, 2)).batch(size)
        rows += tf.nest.flatten(steps(dataset, local, workers, worker))
    assert sorted(rows) == list(numbers(tf.data.TextLineDataset(files)).as_numpy_iterator())


def test_what_cannot_be_honoured_is_refused():
    dataset = tf.data.Dataset.range(4).batch(2)
    with pytest.raises(tf.errors.NotFoundError, match="FILE based sharding"):
        steps(under(POLICY.FILE, dataset))
    options = tf.distribute.InputOptions(experimental_replication_mode=tf.distribute.InputReplicationMode.PER_REPLICA)
    with pytest.raises(NotImplementedError, match="PER_REPLICA"):
        tf.distribute.MirroredStrategy().experimental_distribute_dataset(dataset, options)
