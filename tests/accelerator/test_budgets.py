"""In a steady step nothing moves but what the program feeds and fetches, and only a fetch waits."""

import functools
import itertools

import jax
import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime.devices import backend

REPORT = 132  # bytes of a program's report on its checks, which is read a step later
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32) * np.float32(0.05)


def test_a_frozen_graph_uploads_its_weights_once(tf1, cost_of):
    weights, batch = [floats(1280, 1280) for _ in range(4)], floats(4, 1280)
    y = x = tf1.placeholder(tf1.float32, [None, 1280])
    for each in weights:
        y = tf1.tanh(tf1.matmul(y, tf1.constant(each)))
    with tf1.Session() as session:
        assert cost_of(lambda: session.run(y, {x: batch})) == (batch.nbytes, batch.nbytes, 0, 1, [])
        expected = functools.reduce(lambda x, each: np.tanh(x @ each), weights, batch)
        np.testing.assert_allclose(session.run(y, {x: batch}), expected, atol=5e-3)


def test_a_captured_constant_is_uploaded_once(cost_of):
    weights, batch = tf.constant(floats(1024, 1024)), floats(4, 1024)
    step = tf.function(lambda x: tf.matmul(x, weights))
    assert cost_of(lambda: step(batch)) == (batch.nbytes, 0, 0, 0, [])


def _read_by_index(table, row):
    return table[row].numpy()


def _read_by_gather(table, row):
    return tf.gather(table, [row]).numpy()


def _read_by_range(table, row):
    return table[7:8].numpy()


def _write_by_index(table, row):
    table[row].assign(floats(128))


def _write_by_scatter(table, row):
    table.scatter_update(tf.IndexedSlices(floats(1, 128), [row]))


@pytest.mark.parametrize("touch", [_read_by_index, _read_by_gather, _read_by_range, _write_by_index, _write_by_scatter])
def test_one_row_of_a_table_moves_and_no_more(cost_of, touch):
    table, rows = tf.Variable(np.zeros((100_000, 128), np.float32)), itertools.count(1000)

    @tf.function
    def train():
        table.scatter_add(tf.IndexedSlices(tf.ones([1, 128]), [7]))

    def step():
        touch(table, next(rows))
        train()

    cost, reads = cost_of(step, warm_up=10), "read" in touch.__name__
    assert cost.up <= 512 * (not reads) + 16 and cost.down <= 512 * reads + 3 * REPORT
    assert (cost.waits, cost.on_numpy) == (reads, [])
    assert table[7, 0].numpy() == 11


@pytest.mark.parametrize(
    "index", [np.s_[5:9], np.s_[-3:, None, 2:4], np.s_[3, 1:], np.s_[9:2], np.s_[::-2], np.s_[:99]]
)
def test_a_slice_is_cut_on_the_device(cost_of, index):
    data = floats(20, 8)
    there = tf.constant(jax.device_put(data, backend.default_device()))
    cost = cost_of(lambda: there[index])
    assert (cost.up, cost.waits, cost.on_numpy) == (0, 0, [])
    np.testing.assert_array_equal(there[index], data[index])


def test_slices_of_one_size_share_a_program(cost_of):
    there, starts = tf.constant(jax.device_put(floats(64, 64), backend.default_device())), itertools.count()
    assert cost_of(lambda: there[(start := next(starts)) : start + 4]).on_numpy == []
    assert tf.stats()["compiles"] == 0


def test_eager_training_stays_on_the_device(cost_of):
    shapes = [(3, 3, 1, 8), (8,), (3, 3, 8, 8), (8,), (72, 10), (10,)]
    weights = [tf.Variable(floats(*shape)) for shape in shapes]
    images, labels = floats(8, 12, 12, 1), RANDOM.integers(0, 10, 8)
    losses = []

    def step():
        with tf.GradientTape() as tape:
            x = tf.constant(images) * 20.0
            for kernel, bias in (weights[:2], weights[2:4]):
                x = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME") + bias), 2, 2, "VALID")
            logits = tf.reshape(x, [8, -1]) @ weights[4] + weights[5]
            losses.append(tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)))
        for weight, gradient in zip(weights, tape.gradient(losses[-1], weights)):
            weight.assign_sub(0.1 * gradient)

    assert cost_of(step, warm_up=24) == (images.nbytes, REPORT, 0, 0, [])
    assert losses[-1].numpy() < losses[0].numpy() - 0.1


def test_attention_on_a_new_length_runs_there(cost_of):
    weights, lengths = [tf.Variable(floats(32, 32)) for _ in range(3)], itertools.count(10)

    @tf.function(input_signature=[tf.TensorSpec([4, None, 32])])
    def train(x):
        with tf.GradientTape() as tape:
            query, key, value = (x @ each for each in weights)
            loss = tf.reduce_mean((tf.nn.softmax(tf.matmul(query, key, transpose_b=True)) @ value) ** 2)
        for weight, gradient in zip(weights, tape.gradient(loss, weights)):
            weight.assign_sub(0.1 * gradient)

    cost = cost_of(lambda: train(floats(4, next(lengths), 32)), warm_up=2, uses_host=True)  # to compile
    assert cost == (floats(4, 12, 32).nbytes, 0, 0, 0, [])


@pytest.mark.parametrize("parallel", [None, 2])
def test_an_input_pipeline_runs_on_the_host(cost_of, parallel):
    kernel = tf.constant(floats(3, 3, 3, 3))

    def augmented(image):
        image = tf.nn.conv2d(tf.image.random_flip_left_right(image)[None], kernel, 1, "SAME")[0]
        return tf.image.per_image_standardization(image)

    images = tf.data.Dataset.from_tensor_slices(floats(16, 160, 160, 3)).repeat()
    batches = iter(images.map(augmented, parallel).batch(16))
    assert cost_of(lambda: next(batches), warm_up=12, uses_host=True)[:4] == (0, 0, 0, 0)


def test_prefetch_to_device_delivers_there(cost_of):
    data = floats(64, 100)
    dataset = tf.data.Dataset.from_tensor_slices((data, [b"name"] * 64)).batch(8)
    batches = list(dataset.apply(tf.data.experimental.prefetch_to_device("/gpu:0")))
    assert [part.device[-5:] for part in batches[0]] == ["GPU:0", "CPU:0"]
    total, each = tf.function(tf.reduce_sum), iter(batches)
    assert cost_of(lambda: total(next(each)[0])) == (0, 0, 0, 0, [])
    np.testing.assert_array_equal(np.concatenate([batch[0] for batch in batches]), data)


@pytest.mark.parametrize("in_session", [False, True])
def test_a_step_with_checks_waits_for_nothing(cost_of, in_session):
    v1, ids = tf.compat.v1, RANDOM.integers(0, 10, 64)

    def training(table, ids):
        def loss():
            return tf.nn.sparse_softmax_cross_entropy_with_logits(ids, tf.gather(table, ids))

        return v1.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=[table])

    if in_session:
        with tf.Graph().as_default(), v1.Session() as session:
            fed = v1.placeholder(tf.int64, [None])
            train = training(tf.Variable(floats(100, 10)), fed)
            session.run(v1.global_variables_initializer())
            cost = cost_of(lambda: session.run(train, {fed: ids}), warm_up=8)
    else:
        table = tf.Variable(floats(100, 10))
        train = tf.function(training)
        cost = cost_of(lambda: train(table, ids), warm_up=8)
    assert cost == (ids.nbytes, REPORT, 0, 0, [])


def _trained_in_session(tf1, config, cost_of):
    x, weights = tf1.placeholder(tf1.float32), tf1.Variable(floats(256, 256))
    train = tf1.train.GradientDescentOptimizer(0.1).minimize(tf1.reduce_sum(tf1.matmul(x, weights) ** 2))
    with tf1.Session(config=config) as session:
        session.run(weights.initializer)
        cost = cost_of(lambda: session.run(train, {x: floats(64, 256)}), uses_host=True)
        (cell,) = session._store._named.values()
        return cost, cell.value.device, [each.name[-5:] for each in session.list_devices()]


def test_a_session_with_no_gpus_uses_none(tf1, cost_of):
    cost, device, names = _trained_in_session(tf1, tf1.ConfigProto(device_count={"GPU": 0}), cost_of)
    assert cost[:4] == (0, 0, 0, 0) and not backend.is_accelerator(device) and names == ["CPU:0"]


def test_a_session_uses_the_gpu_that_it_lists(tf1, cost_of, two_gpus):
    config = tf1.ConfigProto(gpu_options=tf1.GPUOptions(visible_device_list="1"))
    cost, device, names = _trained_in_session(tf1, config, cost_of)
    assert device is backend.all_accelerators()[1] and names == ["CPU:0", "GPU:0"]
    assert cost == (floats(64, 256).nbytes, 0, 0, 0, [])


def test_hidden_gpus_get_no_work(run_program):
    assert run_program("""
        from tfcompat._src.runtime.devices import backend
        tf.config.set_visible_devices([], "GPU")
        weights = tf.Variable(tf.ones([256, 256]))
        step = tf.function(lambda: weights.assign_sub(weights @ weights * 1e-4))
        for _ in range(4):
            result = step()
        print(tf.stats()["bytes_to_device"], backend.kind_of(result.array.device), weights.device[-5:])
    """) == "0 CPU CPU:0"  # fmt: skip


@pytest.mark.parametrize("way", ["reference", "resource", "function", "eager"])
def test_a_table_on_the_cpu_sends_only_its_rows(cost_of, way):
    v1, ids, rows = tf.compat.v1, RANDOM.integers(0, 50_000, 64), floats(64, 32)

    def variables(make):
        with tf.device("/cpu:0"):
            table = make(floats(50_000, 32))
        return table, make(floats(32, 32))

    def training(table, weights, ids):
        def loss():
            return tf.reduce_sum((tf.nn.embedding_lookup(table, ids) @ weights) ** 2)

        return v1.train.GradientDescentOptimizer(0.1).minimize(
            loss() if isinstance(ids, tf.Tensor) and not tf.inside_function() else loss, var_list=[table, weights]
        )

    if way in ("reference", "resource"):
        with tf.Graph().as_default(), v1.Session() as session:
            fed = v1.placeholder(tf.int64, [None])
            train = training(*variables(lambda value: v1.Variable(value, use_resource=way == "resource")), fed)
            session.run(v1.global_variables_initializer())
            cost = cost_of(lambda: session.run(train, {fed: ids}), warm_up=8, uses_host=True)
    else:
        table, weights = variables(tf.Variable)
        train = tf.function(training) if way == "function" else training
        cost = cost_of(lambda: train(table, weights, ids), warm_up=8, uses_host=True)
    assert rows.nbytes <= cost.up <= rows.nbytes + ids.nbytes and rows.nbytes <= cost.down <= rows.nbytes + ids.nbytes
    assert cost.waits == 1 and "MatMul" not in cost.on_numpy


def test_changing_lengths_share_a_program(cost_of):
    weights, words = tf.Variable(floats(256, 256)), floats(64, 256)

    @tf.function(input_signature=[tf.TensorSpec([None, 256])])
    def step(x):
        weights.assign_add(1e-9 * tf.matmul(x, x, transpose_a=True))
        return tf.reduce_mean(tf.tanh(x @ weights))

    lengths = iter([*range(10, 15), *range(57, 65)])
    cost = cost_of(lambda: step(words[: next(lengths)]), warm_up=8)
    assert (cost.down, cost.waits, cost.on_numpy) == (0, 0, [])
    compiles, expected = tf.stats()["compiles"], np.tanh(words[:63] @ weights.numpy()).mean()
    np.testing.assert_allclose(step(words[:63]), expected, atol=1e-5)
    assert tf.stats()["compiles"] == compiles
