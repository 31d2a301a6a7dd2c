"""What `Dataset.save` and `snapshot` promise beyond conformance, and a folder that TensorFlow 2.21 wrote."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tfcompat as tf
from tfcompat._src.distribute.file_shards import auto_shard_dataset

Dataset = tf.data.Dataset


def numbers(dataset):
    return [int(x) for x in dataset]


def failing_at(bad):
    return Dataset.range(6).map(lambda x: x + 0 // tf.cast(x != bad, tf.int64))


def test_tensorflows_folder_is_read():
    elements = list(Dataset.load(Path(__file__).parent / "saved_by_tensorflow", compression="SNAPPY"))
    assert [each["ragged"].to_list() for each in elements] == [[[1], [2, 3]], [[], [4]]]
    assert [tf.sparse.to_dense(each["sparse"]).numpy().tolist() for each in elements] == [[0, 1.5], [2, 0]]
    assert [each["text"].numpy().tolist() for each in elements] == [[b"a", b""], [b"bc", b"d"]]


def test_a_failed_save_leaves_the_last_one_and_nothing_else(tmp_path):
    Dataset.from_tensors("kept").save(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(tf.errors.InvalidArgumentError):
        failing_at(3).save(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before
    assert Dataset.load(tmp_path).get_single_element() == "kept"


def test_a_lost_shard_is_noticed(tmp_path):
    Dataset.range(6).save(tmp_path, shard_func=lambda x: x % 2)
    shutil.rmtree(next(tmp_path.glob("*/00000001.shard")))
    with pytest.raises(tf.errors.FailedPreconditionError, match="6"):
        list(Dataset.load(tmp_path))


@pytest.mark.parametrize("compression", [None, "GZIP", "SNAPPY"])
def test_a_file_that_is_cut_short_is_named(tmp_path, compression):
    Dataset.range(60).save(tmp_path, compression)
    (part,) = tmp_path.rglob("*.snapshot")
    part.write_bytes(part.read_bytes()[:-41])
    with pytest.raises((tf.errors.DataLossError, tf.errors.FailedPreconditionError), match="00000000.snapshot|60"):
        list(Dataset.load(tmp_path, compression=compression))


def test_an_interrupted_save_goes_on_from_its_checkpoint(tmp_path):
    def save(bad):
        progress = {"step_counter": tf.Variable(0), "checkpoint_interval": 2}
        arguments = {"directory": tmp_path / "progress", "max_to_keep": 1, **progress}
        failing_at(bad).save(tmp_path / "data", shard_func=lambda x: x * 0, checkpoint_args=arguments)
        return int(progress["step_counter"])

    with pytest.raises(tf.errors.InvalidArgumentError):
        save(4)
    assert save(-1) == 3
    assert numbers(Dataset.load(tmp_path / "data")) == [0, 1, 2, 3, 4, 5]


def test_a_snapshot_follows_variables_and_tables(tmp_path):
    def run(scale, word):
        factor = tf.Variable(scale, dtype=tf.int64)
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [word], tf.int64, tf.int64), 0)
        return numbers(Dataset.range(2).map(lambda x: x * factor + table[x]).snapshot(tmp_path))

    assert [run(1, 10), run(2, 10), run(2, 20), run(1, 10)] == [[0, 11], [0, 12], [0, 22], [0, 11]]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_snapshot_is_found_by_another_process(tmp_path):
    pipeline = f"tf.data.Dataset.range(50).shuffle(50).map(lambda x: x * 2).snapshot({str(tmp_path)!r})"
    program = f"import tfcompat as tf; print([int(x) for x in {pipeline}])"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert str(numbers(Dataset.range(50).shuffle(50).map(lambda x: x * 2).snapshot(tmp_path))) == printed.strip()


@pytest.mark.parametrize("is_written", [False, True])
def test_a_position_in_a_snapshot_is_restored(tmp_path, is_written):
    dataset = Dataset.range(5).snapshot(tmp_path / "data", shard_func=lambda x: x // 9)
    if is_written:
        list(dataset)
    elements = iter(dataset)
    next(elements), next(elements)
    checkpoint = tf.train.Checkpoint(elements=elements)
    path = checkpoint.save(tmp_path / "position")
    next(elements)
    checkpoint.restore(path)
    assert (numbers(elements), numbers(dataset)) == ([2, 3, 4], [0, 1, 2, 3, 4])


def test_a_shard_hint_becomes_the_workers_shard():
    options, hint = tf.data.Options(), tf.data.experimental.SHARD_HINT
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.HINT
    dataset = Dataset.range(6).shard(hint, hint).map(lambda x: x * 10).with_options(options)
    assert numbers(auto_shard_dataset(dataset, 2, 1)) == [10, 30, 50]
    (batch,) = tf.distribute.MirroredStrategy(["CPU:0"]).experimental_distribute_dataset(dataset.batch(6))
    assert batch.numpy().tolist() == [0, 10, 20, 30, 40, 50]


def test_an_object_store_holds_a_saved_dataset_and_a_snapshot(tmp_path):
    folder = f"memory://bucket/{tmp_path.name}"
    Dataset.range(5).save(f"{folder}/saved", "SNAPPY", lambda x: x // 9)
    loaded = Dataset.load(f"{folder}/saved", compression="SNAPPY").snapshot(f"{folder}/snapshot")
    assert numbers(loaded) == numbers(loaded) == [0, 1, 2, 3, 4]
    assert len(tf.io.gfile.glob(f"{folder}/snapshot/*/snapshot.metadata")) == 1
