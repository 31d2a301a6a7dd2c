"""Saves in the background, at exit, after a fork and among signals."""

import asyncio
import copy
import errno
import logging
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.formats.checkpoint import bundle, checkpoints

KEY = "w/.ATTRIBUTES/VARIABLE_VALUE"
ASYNC = tf.train.CheckpointOptions(enable_async=True)
LATE_SAVES = """
import atexit, os, sys, threading, numpy as np, tfcompat as tf
state = tf.train.Checkpoint(w=tf.Variable(np.ones(10**6, np.float32)))
atexit.register(state.write, "at_exit", tf.train.CheckpointOptions(enable_async=True))
threading.Thread(target=lambda: (threading.main_thread().join(), state.write("outliving"))).start()
if sys.argv[1] == "warm":
    state.write("early")
    if os.fork() == 0:
        state.write("forked")
        os._exit(0)
    os.wait()
    state.write("last_line", tf.train.CheckpointOptions(enable_async=True))
"""


@pytest.fixture
def gate(monkeypatch):
    """Holds writes until it is set."""
    gate, write = threading.Event(), bundle.write
    monkeypatch.setattr(bundle, "write", lambda *arguments: gate.wait(60) and write(*arguments))
    yield gate
    gate.set()


def test_an_asynchronous_save_keeps_the_values_of_its_moment(tmp_path, gate):
    weights, told = tf.Variable(np.zeros((300, 300), np.float32)), []
    step = tf.function(lambda: weights.assign_add(tf.ones_like(weights)), autograph=False)
    for _ in range(8):
        step()
    state = tf.train.Checkpoint(w=weights)
    manager = tf.train.CheckpointManager(state, tmp_path, max_to_keep=1)
    options = tf.train.CheckpointOptions(enable_async=True, experimental_write_callbacks=[lambda at: told.append(at)])
    path = manager.save(options=options)
    step(), weights.scatter_nd_add([[0, 0]], [5.0])
    assert not told and not os.path.exists(f"{path}.index")
    gate.set()
    assert manager.latest_checkpoint == tf.train.latest_checkpoint(tmp_path) == path
    manager.sync()
    assert told == [path] and (tf.train.load_variable(path, KEY) == 8).all()
    assert copy.deepcopy(state).w[1, 1] == 9


def test_an_asynchronous_failure_is_raised_once_and_loses_nothing(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    manager = tf.train.CheckpointManager(tf.train.Checkpoint(w=tf.Variable(1)), tmp_path, max_to_keep=1)
    good, files = manager.save(), sorted(os.listdir(tmp_path))
    monkeypatch.setattr(bundle, "write", fail)
    manager.save(options=ASYNC)
    with pytest.raises(tf.errors.ResourceExhaustedError):
        manager.sync()
    manager.sync()
    assert (manager.checkpoints, sorted(os.listdir(tmp_path))) == ([good], files)


@pytest.mark.parametrize("format, start", [("tensorflow", "cold"), ("tensorflow", "warm"), ("orbax", "warm")])
def test_late_and_forked_saves_are_written(tmp_path, format, start):
    environment = os.environ | {"TFCOMPAT_CHECKPOINT_FORMAT": format}
    subprocess.run([sys.executable, "-c", LATE_SAVES, start], cwd=tmp_path, env=environment, check=True, timeout=120)
    for name in ["at_exit", "outliving"] + ["forked", "last_line"] * (start == "warm"):
        assert tf.train.load_variable(tmp_path / name, KEY).sum() == 10**6


def test_a_signal_during_a_save_is_handled_after_it(tmp_path, monkeypatch):
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(w=tf.Variable(1)), tmp_path, max_to_keep=1)
    write = bundle.write

    def write_signalled(*arguments):
        monkeypatch.setattr(bundle, "write", write)
        os.kill(os.getpid(), signal.SIGUSR1)
        write(*arguments)

    monkeypatch.setattr(bundle, "write", write_signalled)
    earlier = signal.signal(signal.SIGUSR1, lambda *_: manager.save())
    try:
        manager.save()
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert sorted(os.listdir(tmp_path)) == ["checkpoint", "ckpt-2.data-00000-of-00001", "ckpt-2.index"]


@pytest.mark.parametrize("format", checkpoints.FORMATS)
def test_a_save_logs_nothing_and_leaves_the_event_loop(tmp_path, caplog, format):
    caplog.set_level(logging.INFO, "absl")
    with asyncio.Runner() as runner, checkpoints.using_format(format):
        loop = runner.get_loop()
        tf.train.Checkpoint(w=tf.Variable(1)).write(tmp_path / "c")
        assert asyncio.get_event_loop() is loop
    assert [record.message for record in caplog.records if "orbax" in record.pathname] == []
