"""Input threads end, and nothing waits for ever."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pytest


def test_closing_a_session_ends_its_threads(tf1):
    batch = tf1.train.batch([tf1.train.range_input_producer(3, shuffle=False).dequeue()], 2)
    with tf1.Session() as session:
        threads = tf1.train.start_queue_runners()
        assert session.run(batch).tolist() == [0, 1]
    for thread in threads:
        thread.join(60)
    assert threads and not any(thread.is_alive() for thread in threads)


def test_closing_a_session_cancels_a_waiting_dequeue(tf1):
    queue, session = tf1.FIFOQueue(1, tf1.int32, [()]), tf1.Session()
    # The second enqueue finds room only once the dequeue is waiting.
    filling, waiting = queue.enqueue_many([[1, 2]]), queue.dequeue_many(3)
    closer = threading.Thread(target=lambda: (session.run(filling), session.close()))
    closer.start()
    with pytest.raises(tf1.errors.CancelledError):
        session.run(waiting)
    closer.join()


def test_without_a_coordinator_a_failure_ends_the_consumers_wait(tf1, tmp_path, caplog):
    names = tf1.train.string_input_producer([str(tmp_path / "absent.csv")])
    batch = tf1.train.batch([tf1.TextLineReader().read(names)[1]], 2)
    with tf1.Session() as session:
        tf1.train.start_queue_runners()
        with pytest.raises(tf1.errors.OutOfRangeError):
            session.run(batch)
    assert "absent.csv" in caplog.text


def test_a_timeout_loses_no_element_and_a_fed_array_is_copied(tf1):
    fed, value = tf1.placeholder(tf1.float64, [1]), np.ones(1)
    queue = tf1.FIFOQueue(2, tf1.float64, [(1,)])
    with tf1.Session() as session:
        session.run(queue.enqueue(fed), {fed: value})
        value[0] = 9
        with pytest.raises(tf1.errors.DeadlineExceededError):
            session.run(queue.dequeue_many(2), options=tf1.RunOptions(timeout_in_ms=5))
        assert session.run(queue.dequeue()).tolist() == [1]


def test_a_looper_runs_until_the_stop(tf1):
    coordinator, rounds = tf1.train.Coordinator(), []

    def count():
        rounds.append(len(rounds))
        if len(rounds) == 3:
            raise KeyError("enough")

    tf1.train.LooperThread.loop(coordinator, None, count)
    with pytest.raises(KeyError, match="enough"):
        coordinator.join()
    assert rounds == [0, 1, 2]


WAITS_FOR_EVER = """
import signal, threading
import tfcompat.v1 as tf
signal.signal(signal.SIGINT, signal.default_int_handler)
queue, session = tf.FIFOQueue(1, tf.int32, [()]), tf.Session()
tf.train.batch([tf.train.range_input_producer(3).dequeue()], 2)
filling, waiting = queue.enqueue_many([[1, 2]]), queue.dequeue_many(3)
tf.train.start_queue_runners(session)
threading.Thread(target=lambda: (session.run(filling), print("waiting", flush=True))).start()
session.run(waiting)
"""


def test_ctrl_c_ends_a_waiting_process():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WAITS_FOR_EVER], **pipes) as child:
        try:
            assert child.stdout.readline() == "waiting\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()
