"""The lock and the files of `cache(prefix)`."""

import os

import pytest

import tfcompat as tf

Dataset = tf.data.Dataset


def listed(dataset):
    return list(dataset.as_numpy_iterator())


def test_a_partial_pass_leaves_no_file_and_no_lock(tmp_path):
    cached = Dataset.range(5).cache(str(tmp_path / "cache"))
    assert listed(cached.take(2).repeat(2)) == [0, 1, 0, 1]
    assert os.listdir(tmp_path) == []
    assert listed(Dataset.range(99).cache(str(tmp_path / "other")).prefetch(2).take(1).repeat(20)) == [0] * 20


def test_a_lock_file_left_by_a_crash_is_no_obstacle(tmp_path):
    (tmp_path / "[1] cache_0.lockfile").touch()
    assert listed(Dataset.range(2).cache(str(tmp_path / "[1] cache"))) == [0, 1]
    assert listed(Dataset.range(9).cache(str(tmp_path / "[1] cache"))) == [0, 1]


def test_a_cache_cut_between_two_elements_is_refused(tmp_path):
    listed(Dataset.range(2).cache(str(tmp_path / "short")))
    listed(Dataset.range(3).cache(str(tmp_path / "cache")))
    os.replace(tmp_path / "short.data-00000-of-00001", tmp_path / "cache.data-00000-of-00001")
    with pytest.raises(tf.errors.DataLossError, match="cache.data"):
        listed(Dataset.range(3).cache(str(tmp_path / "cache")))


def test_tensorflows_cache_is_read_and_a_checkpoint_is_left_alone(tmp_path):
    for prefix, names in (("cache", ["      0_0", "      1_0"]), ("model", ["a", "b"])):
        tf.raw_ops.SaveV2(prefix=str(tmp_path / prefix), tensor_names=names, shape_and_slices=["", ""], tensors=[7, 8])
    assert listed(Dataset.from_tensors(0).cache(str(tmp_path / "cache"))) == [7, 8]
    with pytest.raises(tf.errors.InvalidArgumentError, match="is a checkpoint"):
        listed(Dataset.from_tensors(0).cache(str(tmp_path / "model")))
