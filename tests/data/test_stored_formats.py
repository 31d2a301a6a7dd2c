"""Files that earlier versions wrote must open in every later one. Never write these fixtures again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tfcompat as tf

Dataset = tf.data.Dataset


def reused_shuffle():
    rows = Dataset.range(5).shuffle(5)
    return Dataset.zip((rows, rows.concatenate(rows))).map(lambda x, y: 10 * x + y).repeat(2).shuffle(3).repeat(2)


def many_stages():
    rows = Dataset.range(9).shuffle(4).repeat(2).skip(1).take(15).batch(2).unbatch().cache()
    rows = rows.window(3, 2).shuffle(2).interleave(lambda window: window.shuffle(2, 1), 2)
    rows = rows.map(lambda x: x + tf.random.uniform([], 0, 9, tf.int64, seed=1)).filter(lambda x: x != 7)
    rows = rows.scan(np.int64(0), lambda total, x: (total + x, total)).group_by_window(
        lambda x: x % 2, lambda _, w: w, 2
    )
    rows = Dataset.sample_from_datasets([rows.unique(), Dataset.from_tensor_slices(np.arange(3)).concatenate(rows)])
    return rows.map(tf.strings.as_string).shuffle(3).map(lambda x: tf.strings.to_number(x, tf.int64)).prefetch(2)


@pytest.fixture
def stored(tmp_path):
    return lambda version: shutil.copytree(Path(__file__).parent / f"version_{version}", tmp_path / "stored")


@pytest.mark.parametrize("version", [1, 2])
def test_a_cache_is_read_in_place_of_its_source_until_it_is_cleared(stored, version):
    folder = stored(version)
    cached = Dataset.range(100, 103).cache(str(folder / "numbers"))
    assert list(cached.repeat(2).as_numpy_iterator()) == [0, 1, 2] * 2
    for path in [folder / "numbers.index", *folder.glob("numbers.data-*")]:
        path.unlink()
    assert list(cached.as_numpy_iterator()) == [100, 101, 102]


def test_an_iterator_goes_on_from_its_position(stored):
    iterator = iter(Dataset.range(5))
    tf.train.Checkpoint(iterator=iterator).read(str(stored(1) / "after_two")).assert_consumed()
    assert int(next(iterator)) == 2


@pytest.mark.parametrize(("version", "make"), [(1, reused_shuffle), (2, reused_shuffle), (2, many_stages)])
def test_a_pipeline_gives_the_rest_of_its_elements(stored, version, make):
    prefix, iterator = stored(version) / make.__name__, iter(make())
    checkpoint = tf.train.Checkpoint(iterator=iterator)
    checkpoint.read(str(prefix)).assert_consumed()
    checkpoint.read(checkpoint.write(f"{prefix}_again"))
    assert list(map(int, iterator)) == json.loads(prefix.with_suffix(".json").read_text())
