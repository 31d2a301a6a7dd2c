"""Files in version 1 of our own formats for a dataset's cache and an iterator's position keep opening."""

import shutil
from pathlib import Path

import pytest

import tfcompat as tf


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "version_1", tmp_path / "stored")


def test_a_cache_is_read_in_place_of_its_source(stored):
    cached = tf.data.Dataset.range(100, 103).cache(str(stored / "numbers"))
    assert list(cached.as_numpy_iterator()) == [0, 1, 2]


def test_an_iterator_goes_on_from_its_position(stored):
    iterator = iter(tf.data.Dataset.range(5))
    tf.train.Checkpoint(iterator=iterator).read(str(stored / "after_two")).assert_consumed()
    assert int(next(iterator)) == 2
