"""Checkpoints under any folder's name, and with readers and writers that overlap."""

import contextlib
import copy
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.cli.main import main
from tfcompat._src.formats.checkpoint import bundle, checkpoint_writer, checkpoints
from tfcompat._src.formats.checkpoint.contents import Item

FORMATS = checkpoints.FORMATS
LETTERS = st.sampled_from(list("[]*?\\{}%#$'\"\n .~:;&é名")) | st.characters(codec="utf-8", exclude_characters="/\0")
NAMES = st.text(LETTERS, min_size=1, max_size=12).filter(lambda name: name not in (".", ".."))


def save(prefix, value, format):
    checkpoint_writer.write(prefix, [Item(name, np.full(1000, value)) for name in "ab"], format)


def values(reader):
    return {int(value) for name in "ab" for value in reader.read(name)}


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=15)
@given(outer=NAMES, inner=NAMES)
@example(outer="[2024] thesis", inner="a\\b")
@example(outer="x.orbax-checkpoint-tmp", inner="y.__lock")
def test_any_folder_name_holds_a_checkpoint(tmp_path_factory, format, outer, inner):
    folder, weights = tmp_path_factory.mktemp("names") / outer / inner, tf.Variable([1.0, 2.0])
    state = tf.train.Checkpoint(weights=weights)
    manager = tf.train.CheckpointManager(state, folder, max_to_keep=1)
    with checkpoints.using_format(format):
        manager.save(), manager.save()
    weights.assign([0.0, 0.0])
    state.restore(tf.train.latest_checkpoint(folder)).assert_consumed()
    assert weights.numpy().tolist() == [1, 2]
    assert {name.partition(".")[0] for name in os.listdir(folder)} == {"checkpoint", "ckpt-2"}


def test_a_tree_that_an_earlier_version_left_unjoined_opens(tmp_path):
    save(tmp_path / "c", 3, "orbax")
    os.remove(tmp_path / "c.orbax/manifest.ocdbt")
    shutil.rmtree(tmp_path / "c.orbax/d")
    assert values(checkpoints.open_reader(tmp_path / "c")) == {3}


@pytest.mark.parametrize("format", FORMATS)
def test_a_reader_outlasts_replacement_and_deletion(tmp_path, format):
    save(tmp_path / "c", 1, format)
    first = checkpoints.open_reader(tmp_path / "c")
    first.read("a")
    save(tmp_path / "c", 2, format)
    second = copy.deepcopy(checkpoints.open_reader(tmp_path / "c"))
    assert values(first) == {1}
    checkpoints.delete(tmp_path / "c")
    assert (values(second), os.listdir(tmp_path)) == ({2}, [])


@pytest.mark.parametrize("format", FORMATS)
def test_threads_write_and_read_one_prefix(tmp_path, format):
    save(tmp_path / "c", 0, format)
    with ThreadPoolExecutor(3) as pool:
        writes = [pool.submit(save, tmp_path / "c", value, format) for value in range(12)]
        while not all(each.done() for each in writes):
            assert len(values(checkpoints.open_reader(tmp_path / "c"))) == 1
    assert [each.exception() for each in writes] == [None] * 12 and len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("with_manager", [True, False])
def test_the_new_checkpoint_is_on_the_disk_before_the_old_one_goes(tmp_path, monkeypatch, with_manager):
    weights, flushed = tf.Variable(1.0), set()
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(w=weights), tmp_path, max_to_keep=1)
    saver = tf.compat.v1.train.Saver({"w": weights}, max_to_keep=1)
    save_step = manager.save if with_manager else lambda step: saver.save(None, tmp_path / "ckpt", step)
    save_step(1)
    is_old_there = (tmp_path / "ckpt-1.index").exists
    monkeypatch.setattr(os, "fsync", lambda file: is_old_there() and flushed.add(os.fstat(file).st_ino))
    save_step(2)
    assert not is_old_there() and flushed >= {path.stat().st_ino for path in (tmp_path, *tmp_path.iterdir())}


def test_a_finished_restore_leaves_no_file_open_and_can_go_on(tmp_path):
    path, late = tf.train.Checkpoint(w=tf.Variable(3.0)).write(tmp_path / "c"), tf.train.Checkpoint()
    late.read(path)
    stored = os.stat(f"{path}.data-00000-of-00001")
    for name in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):
            assert not os.path.samestat(os.fstat(int(name)), stored)
    late.w = tf.Variable(0.0)
    assert late.w.numpy() == 3


def test_convert_keeps_the_original_if_the_result_differs(tmp_path, monkeypatch):
    save(prefix := str(tmp_path / "c"), 1, "orbax")
    write = bundle.write
    with monkeypatch.context() as faulty:
        faulty.setattr(bundle, "write", lambda at, _: write(at, [[Item(name, np.full(1000, 9)) for name in "ab"]]))
        assert main(["convert", prefix, prefix, "--to", "tensorflow", "--overwrite"]) == 1
    assert (values(checkpoints.open_reader(prefix)), sorted(os.listdir(tmp_path))) == ({1}, ["c.index", "c.orbax"])
    assert main(["convert", prefix, prefix, "--to", "tensorflow", "--overwrite"]) == 0
    assert (values(reader := checkpoints.open_reader(prefix)), reader.format) == ({1}, "tensorflow")


def export(folder, version):
    model = tf.Module()
    model.weights = tf.Variable(version)
    model.both = tf.function(lambda: tf.stack([model.weights, version]), input_signature=[], autograph=False)
    tf.saved_model.save(model, folder)


def test_a_model_that_is_replaced_during_a_load_is_not_mixed(tmp_path, monkeypatch):
    export(tmp_path, 1)
    open_reader, waiting = checkpoints.open_reader, [2]

    def open_late(prefix):
        if waiting:
            exporter = threading.Thread(target=export, args=(tmp_path, waiting.pop()))
            exporter.start(), exporter.join()
        return open_reader(prefix)

    monkeypatch.setattr(checkpoints, "open_reader", open_late)
    assert tf.saved_model.load(tmp_path).both().numpy().tolist() == [2, 2]


@pytest.mark.parametrize("has_links", [True, False])
def test_replacing_a_model_leaves_plain_files_and_the_users_own(tmp_path, monkeypatch, has_links):
    def refuse(*_):
        raise PermissionError

    export(tmp_path, 1)
    (tmp_path / "notes.txt").write_text("mine")
    for name in () if has_links else ("link", "symlink"):
        monkeypatch.setattr(os, name, refuse)
    before = sorted(tmp_path.rglob("*"))
    export(tmp_path, 2)
    assert sorted(tmp_path.rglob("*")) == before and not any(path.is_symlink() for path in before)
    assert tf.saved_model.load(tmp_path).both().numpy().tolist() == [2, 2]
