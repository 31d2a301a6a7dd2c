"""Saving on notice. These stay out of `conformance/`, because TensorFlow's handler asks a cloud's metadata server."""

import os
import signal
import socket
import subprocess
import sys
import threading

import pytest

import tfcompat as tf

Handler = tf.distribute.experimental.PreemptionCheckpointHandler
Config = tf.distribute.experimental.TerminationConfig

WORKER = """
import os, signal, sys
import tfcompat as tf

resolver = tf.distribute.cluster_resolver.SlurmClusterResolver(port_base=int(sys.argv[2]), gpus_per_node=0)
strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
with strategy.scope():
    total = tf.Variable(0.0, aggregation=tf.VariableAggregation.SUM)
checkpoint = tf.train.Checkpoint(total=total)
handler = tf.distribute.experimental.PreemptionCheckpointHandler(resolver, checkpoint, sys.argv[1])
for step in range(9):
    handler.run(strategy.run, lambda: total.assign_add(1.0))
    if step == 2 and resolver.task_id == 1:
        os.kill(os.getpid(), signal.SIGTERM)
"""


@pytest.fixture(autouse=True)
def own_signal_handler():
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


def train(folder, ended_after=None, config=None):
    total = tf.Variable(0)
    handler = Handler(None, tf.train.Checkpoint(total=total), folder, config)
    for step in range(handler.total_run_calls, 6):
        with handler.watch_preemption_scope():
            handler.run(total.assign_add, step)
        if step == ended_after:
            signal.raise_signal(signal.SIGTERM)
    return int(total)


def stored(folder, name):
    return tf.train.load_variable(str(folder), f"{name}/.ATTRIBUTES/VARIABLE_VALUE")


def test_a_restarted_program_takes_each_step_once(tmp_path):
    with pytest.raises(SystemExit, match="42"):
        train(tmp_path, ended_after=2)
    assert (stored(tmp_path, "total"), stored(tmp_path, "checkpointed_runs")) == (3, 3)
    assert train(tmp_path) == 15


@pytest.mark.parametrize(("grace", "events"), [(3600, ["save"]), (1e-9, ["save", "save", "exit"])])
def test_training_goes_on_during_the_grace_period(tmp_path, grace, events):
    seen = []
    config = Config(exit_fn=lambda: seen.append("exit"), grace_period=grace, save_fn=lambda: seen.append("save"))
    assert train(tmp_path, 1, config) == 15
    assert seen == events


def test_a_watcher_replaces_the_signal_and_the_interval_does_not_skip_the_save(tmp_path):
    step, before, threads = tf.Variable(0), signal.getsignal(signal.SIGTERM), set(threading.enumerate())
    checkpoint = tf.train.Checkpoint(step=step)
    manager = tf.train.CheckpointManager(checkpoint, tmp_path, 1, step_counter=step, checkpoint_interval=100)
    handler = Handler(None, manager, termination_config=Config(lambda: True))
    for watcher in set(threading.enumerate()) - threads:
        watcher.join()
    manager.save()
    step.assign(7)
    with pytest.raises(SystemExit):
        handler.save_checkpoint_if_preempted(checkpoint_number=step)
    assert manager.latest_checkpoint.endswith("ckpt-7") and signal.getsignal(signal.SIGTERM) is before


def test_one_workers_notice_stops_all_at_the_same_step(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        command = [sys.executable, "-c", WORKER, str(tmp_path), str(free.getsockname()[1])]
    step = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_NODELIST": "localhost", "SLURM_STEP_TASKS_PER_NODE": "2"}
    workers = [subprocess.Popen(command, env=os.environ | step | {"SLURM_PROCID": rank}) for rank in "01"]
    try:
        assert [worker.wait(120) for worker in workers] == [42, 42]
    finally:
        for worker in workers:
            worker.kill()
    assert (stored(tmp_path, "total"), stored(tmp_path, "checkpointed_runs")) == (6, 3)
    assert not (tmp_path / "workertemp_1").exists()
