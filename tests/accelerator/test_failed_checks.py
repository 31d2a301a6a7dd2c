"""A check that fails while the host runs ahead stops the writes after it, and is raised soon, with the user's line."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime.devices import unread_checks

GOOD, BAD = np.array([0, 1]), np.array([0, 9])
REFUSED = pytest.raises(tf.errors.InvalidArgumentError, match=r"indices\[1\] = 9 is not in \[0, 4\)")


class Model:
    """Its `step` is steady, and has added 8 to the total."""

    def __init__(self):
        self.table, self.total = tf.Variable(tf.ones([4, 300])), tf.Variable(tf.zeros([300]))
        self.step = tf.function(self.add_rows)
        for _ in range(8):
            self.step(GOOD)
        assert self.count() == 8

    def add_rows(self, ids):
        self.total.assign_add(tf.reduce_mean(tf.gather(self.table, ids), 0))  # the user's line

    def count(self):
        return self.total.numpy()[0]


@pytest.fixture
def failed():
    model = Model()
    model.step(BAD)
    assert unread_checks.of_thread()
    return model


def test_the_next_fetch_raises(failed):
    with pytest.raises(tf.errors.InvalidArgumentError, match="# the user's line"):
        failed.count()
    assert failed.count() == 8


def test_the_next_step_raises_and_writes_nothing(failed):
    with REFUSED:
        failed.step(GOOD)
    assert failed.count() == 8
    failed.step(GOOD)
    assert failed.count() == 9


def test_a_write_in_or_after_a_loop_is_stopped():
    model, other = Model(), tf.Variable(tf.ones([8, 8]))

    @tf.function
    def step(rounds):
        for _ in tf.range(rounds):
            other.assign(other @ other)
        other.assign_add(other)

    model.step(BAD)
    with REFUSED:
        step(tf.constant(2))
    assert other.numpy().max() == 1


@pytest.mark.parametrize("write", ["assign", "assign_add"])
@pytest.mark.parametrize("device", ["/gpu:0", "/gpu:1", "/cpu:0"])
def test_an_eager_write_is_stopped(device, write):
    with tf.device(device):
        other = tf.Variable([1.0, 2.0])
    model = Model()
    model.step(BAD)
    with REFUSED:
        getattr(other, write)([5.0, 5.0])
        model.count()
    assert other.numpy().tolist() == [1.0, 2.0]


def test_what_a_failed_eager_op_gave_is_never_stored():
    model = Model()
    for _ in range(4):
        model.add_rows(GOOD)
    with REFUSED:
        model.add_rows(BAD)
        model.add_rows(GOOD)
    assert model.count() == 12


def test_no_file_is_written(failed, tmp_path):
    with REFUSED:
        tf.io.write_file(str(tmp_path / "file"), "text")
    with REFUSED:
        failed.step(BAD)
        tf.train.Checkpoint(total=failed.total).write(str(tmp_path / "saved"))
    assert not list(tmp_path.iterdir())


def test_an_input_pipeline_does_not_swallow_it():
    numbers = iter(tf.data.Dataset.range(3).map(lambda x: tf.py_function(abs, [x], tf.int64)).ignore_errors())
    model = Model()
    model.step(BAD)
    assert len(list(numbers)) == 3
    with REFUSED:
        model.count()


def test_a_thread_that_has_ended_leaves_it_to_the_next_fetch():
    model = Model()
    thread = threading.Thread(target=model.step, args=[BAD])
    thread.start()
    thread.join()
    with REFUSED:
        model.count()


def test_a_session_raises_in_a_run_that_only_checks_and_when_it_closes(tf1):
    ids, table = tf1.placeholder(tf1.int64), tf1.Variable(np.ones((4, 300), np.float32))
    rows = tf1.gather(table @ tf1.ones([300, 300]), ids)
    update = tf1.assign_add(table, tf1.zeros_like(table) + tf1.reduce_min(rows)).op
    session = tf1.Session()
    session.run(table.initializer)
    for _ in range(4):
        session.run(update, {ids: GOOD})
        session.run(rows.op, {ids: GOOD})
    with REFUSED:
        session.run(rows.op, {ids: BAD})
    session.run(update, {ids: BAD})
    with REFUSED:
        session.close()


def test_the_launcher_fails_if_the_last_step_did(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import tensorflow as tf\n"
        "v = tf.Variable(tf.ones([4, 4]))\n"
        "step = tf.function(lambda i: v.assign(tf.gather(v @ v, [i] * 4)))\n"
        "for i in (0, 0, 0, 0, 9):\n    step(tf.constant(i))\n"
        "print('ran ahead')\n"
    )
    done = subprocess.run([sys.executable, "-m", "tfcompat", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "ran ahead\n") and "is not in [0, 4)" in done.stderr
