"""Training on two accelerators gives what it gives on the CPU, and keeps its values there."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime.devices import backend

pytestmark = pytest.mark.usefixtures("two_gpus")
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.standard_normal((128, 32), np.float32), RANDOM.integers(0, 4, 128)
START = RANDOM.standard_normal((32, 4), np.float32)
REPORT = 132


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr(backend, "tensor_float_32", False)


def _after(steps, batch=128):
    weights = START.astype(np.float64)
    for step in range(steps):
        rows = slice(step * batch % 128, step * batch % 128 + batch)
        shares = np.exp(X[rows] @ weights)
        weights -= 0.1 * X[rows].T @ (shares / shares.sum(1, keepdims=True) - np.eye(4)[Y[rows]]) / batch
    return pytest.approx(weights, abs=1e-4)


@pytest.mark.parametrize("home", ["/cpu:0", "/gpu:0"])
def test_towers_in_a_session(tf1, home, cost_of):
    with tf1.device(home):
        weights, count = tf1.Variable(START), tf1.train.get_or_create_global_step()
    optimizer, gradients, feeds = tf1.train.GradientDescentOptimizer(0.1), [], {}
    for tower in range(2):
        with tf1.device(f"/gpu:{tower}"):
            x, y = tf1.placeholder(tf1.float32, [None, 32]), tf1.placeholder(tf1.int64, [None])
            loss = tf1.losses.sparse_softmax_cross_entropy(y, x @ weights)
            gradients.append(optimizer.compute_gradients(loss, [weights])[0][0])
        feeds |= {x: X[tower::2], y: Y[tower::2]}
    with tf1.device(home):
        train = optimizer.apply_gradients([(tf1.add_n(gradients) / 2, weights)], count)
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        cost = cost_of(lambda: session.run(train, feeds), warm_up=9, uses_host=home == "/cpu:0")
        assert session.run(weights) == _after(10) and session.run(count) == 10
    if home == "/gpu:0":
        assert (cost.up, cost.down, cost.waits, cost.on_numpy) == (X.nbytes + Y.nbytes, REPORT, 0, [])
    else:
        assert cost.up == X.nbytes + Y.nbytes + 2 * START.nbytes and "MatMul" not in cost.on_numpy


def test_mirrored_replicas_run_ahead_and_stop_together(cost_of):
    strategy = tf.distribute.MirroredStrategy(["/gpu:0", "/gpu:1"])
    with strategy.scope():
        weights = tf.Variable(START)
        count = tf.Variable(0, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)
        optimizer = tf.compat.v1.train.GradientDescentOptimizer(0.1)

    def replica(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(y, x @ weights)) / 128
        optimizer.apply_gradients([(tape.gradient(loss, weights), weights)], count)
        return loss

    step = tf.function(lambda parts: strategy.reduce("sum", strategy.run(replica, parts), None))

    def batches(labels):
        dataset = tf.data.Dataset.from_tensor_slices((X, labels)).batch(128).repeat()
        return iter(strategy.experimental_distribute_dataset(dataset))

    good = batches(Y)
    cost = cost_of(lambda: step(next(good)), warm_up=7, uses_host=True)
    assert cost.up <= X.nbytes + Y.nbytes and (cost.down, cost.waits) == (REPORT, 0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="label"):
        step(next(batches(np.append(Y[:-1], 7))))
        step(next(good))
    assert [each.numpy() for each in weights.values] == [_after(8)] * 2 and count.numpy() == 8


@pytest.mark.parametrize("devices", [1, 2])
def test_keras_fit(devices):
    keras = tf.keras
    strategy = tf.distribute.MirroredStrategy(["/gpu:0", "/gpu:1"]) if devices == 2 else tf.distribute.get_strategy()
    with strategy.scope():
        model = keras.Sequential([keras.Input([32]), keras.layers.Dense(4, use_bias=False)])
        model.set_weights([START])
        model.compile(keras.optimizers.SGD(0.1), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    counts = []
    note = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: counts.append(tf.stats(reset=True)))
    model.fit(X, Y, batch_size=32, epochs=4, shuffle=False, verbose=0, callbacks=[note])
    assert model.get_weights()[0] == _after(16, 32)
    assert counts[-1]["compiles"] == 0 and X.nbytes <= counts[-1]["bytes_to_device"] <= X.nbytes + Y.nbytes
    assert counts[-1]["bytes_to_host"] <= 4 * (REPORT + 16)


WORKER = """
import json, tfcompat as tf
strategy = tf.distribute.MultiWorkerMirroredStrategy()
with strategy.scope():
    weights = tf.Variable(tf.ones([200, 200]))

@tf.function
def step():
    def replica():
        context = tf.distribute.get_replica_context()
        return context.all_reduce("sum", weights @ weights * tf.cast(context.replica_id_in_sync_group + 1, tf.float32))
    return strategy.experimental_local_results(strategy.run(replica))[0]

for _ in range(4):
    tf.stats(reset=True)
    total = step()
counts = tf.stats()
rows = strategy.gather(strategy.run(lambda: total[:1 + strategy.cluster_resolver.task_id, :2]), 0)
print(json.dumps([counts["bytes_to_host"], counts["bytes_to_device"], rows.device[-5:], rows.numpy().tolist()]))
"""


def test_workers_reduce_on_their_devices():
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("localhost", 0))
        cluster = {"worker": [f"localhost:{each.getsockname()[1]}" for each in (first, second)]}
    is_posing, workers = backend.accelerators()[0].platform == "cpu", []
    for index in range(2):
        own = {"TFCOMPAT_POSING_GPUS": "1"} if is_posing else {"CUDA_VISIBLE_DEVICES": str(index)}
        own["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        workers.append(subprocess.Popen([sys.executable, "-c", WORKER], env=os.environ | own, stdout=subprocess.PIPE))
    try:
        lines = [worker.communicate(timeout=120)[0].splitlines()[-1] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert [json.loads(line) for line in lines] == [[0, 0, "GPU:0", [[600, 600]] * 3]] * 2
