"""A step or a loop whose sizes keep changing runs as a few padded programs, with the same results."""

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.execute import buckets

v1 = tf.compat.v1
WARM_UP = 7  # the first sets of shapes run as they are


@pytest.fixture(autouse=True)
def auto_tier(monkeypatch):
    monkeypatch.setattr(tiers, "always_xla", False)
    monkeypatch.setattr(tiers, "is_too_small_to_pad", lambda *_: False)
    monkeypatch.setattr(tiers, "segment_is_worth_compiling", lambda *_: False)
    monkeypatch.setattr(tiers, "has_cost_a_compile", lambda *_: False)


def both_ways(monkeypatch, build, calls):
    """The results op by op and with padding, which must agree; and what the calls after the warm-up took."""
    results = []
    for pads in (False, True):
        monkeypatch.setattr(tiers, "bucket_is_worth_compiling", lambda lost, _, pads=pads: pads and lost > 0)
        monkeypatch.setattr(tiers, "loop_is_worth_compiling", lambda *_, pads=pads: pads)
        monkeypatch.setattr(tiers.StepCost, "padded", lambda _, growth: 0)
        step = build(np.random.RandomState(0))
        results.append([step(*call) for call in calls[:WARM_UP]])
        before = tf.stats()
        results[-1] += [step(*call) for call in calls[WARM_UP:]]
    for expected, actual in zip(*map(tf.nest.flatten, results), strict=True):
        np.testing.assert_allclose(np.asarray(actual), np.asarray(expected), 1e-4, 1e-5, strict=True)
    return {name: count - before[name] for name, count in tf.stats().items()}


def weight(rng, *shape):
    return tf.Variable(rng.randn(*shape).astype("f") / 3)


def test_numbers_that_change_together_share_a_size():
    changes = buckets.Changes([8, 21, 20, 5, 168, -20])
    calls = [[8, 21, 20, 5, 168, -20], [8, 24, 23, 8, 192, -23], [8, 31, 30, 5, 248, -30], [8, 21, 20, 5, 168, -20]]
    assert [changes.formulas_for(call).sizes(call) for call in calls] == [[], [8], [5, 30], [5, 20]]
    assert changes.formulas_for(calls[0]).numbers([7, 40]) == [8, 41, 40, 7, 328, -40]


def test_a_transformer_trains_with_dropout_on_two_lengths(monkeypatch):
    def build(rng):
        with tf.Graph().as_default():
            source, target = (v1.placeholder(tf.int32, [None, None]) for _ in "ab")
            table, places = weight(rng, 30, 8), weight(rng, 40, 8)
            a, b = (tf.gather(table, x) + places[: tf.shape(x)[1]] for x in (source, target[:, :-1]))
            keys = tf.nn.conv1d(tf.nn.dropout(a, 0.3, seed=3), weight(rng, 3, 8, 8), 1, "SAME")
            heads = [tf.concat(tf.split(x, 2, 2), 0) for x in (tf.tensordot(b, weight(rng, 8, 8), 1), keys)]
            attended = tf.concat(tf.split(tf.nn.softmax(tf.matmul(*heads, transpose_b=True)) @ heads[1], 2), 2)
            logits = tf.einsum("btd,vd->btv", attended + a[:, -1:], table)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(target[:, 1:], logits)
            train = v1.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_mean(losses))
            session = v1.Session()
            session.run(v1.global_variables_initializer())
            fetches = [losses, tf.shape(logits), train]
        return lambda i, j: session.run(
            fetches, {source: rng.randint(0, 30, (3, i)), target: rng.randint(0, 30, (3, j))}
        )[:2]

    lengths = [
        (9, 16),
        (10, 15),
        (11, 13),
        (12, 10),
        (13, 11),
        (14, 12),
        (15, 14),
        (16, 9),
        (9, 12),
        (13, 16),
        (10, 10),
    ]
    counts = both_ways(monkeypatch, build, lengths)
    assert (counts["xla_calls"], counts["numpy_ops"], counts["compiles"]) == (4, 0, 0)


def test_a_recurrent_network_on_sentences_of_their_own_lengths_is_one_program(monkeypatch):
    def build(rng):
        with tf.Graph().as_default():
            v1.set_random_seed(1)
            x, lengths = v1.placeholder(tf.float32, [None, None, 3]), v1.placeholder(tf.int32, [2])
            cells = [v1.nn.rnn_cell.GRUCell(4, kernel_initializer=v1.glorot_normal_initializer(i)) for i in (1, 2)]
            outputs, states = v1.nn.bidirectional_dynamic_rnn(*cells, x, lengths, dtype=tf.float32)
            train = v1.train.GradientDescentOptimizer(0.5).minimize(tf.reduce_mean((outputs[0] - outputs[1] - 1) ** 2))
            session = v1.Session()
            session.run(v1.global_variables_initializer())
        return lambda n, k: session.run([outputs, states, train], {x: rng.randn(2, n, 3), lengths: [k, 2]})[:2]

    counts = both_ways(monkeypatch, build, [(n, min(n, k)) for k in (16, 5) for n in range(9, 17)])
    assert (counts["xla_calls"], counts["compiles"]) == (9, 0)


def test_a_loops_stacks_pass_a_host_op_on_their_way_to_its_gradient(monkeypatch):
    def build(rng):
        w = weight(rng, 3, 3)

        @tf.function(input_signature=[tf.TensorSpec([None, 2, 3])])
        def step(x):
            with tf.GradientTape() as tape:
                h = tf.scan(lambda state, row: tf.tanh(row + state @ w), x)
                logits = tf.reshape(tf.reshape(h, [-1, 3]) @ w, tf.shape(x))
                labels, lengths = tf.sparse.from_dense([[1], [2]]), tf.fill([2], tf.shape(x)[0])
                loss = tf.nn.ctc_loss(labels, logits, None, lengths, blank_index=0)
            return loss, w.assign_sub(0.01 * tape.gradient(loss, w))

        return lambda n: step(rng.randn(n, 2, 3).astype("f"))

    counts = both_ways(monkeypatch, build, [(n,) for n in [*range(9, 17)] * 2])
    assert (counts["xla_calls"], counts["numpy_ops"], counts["compiles"]) == (18, 0, 0)


def test_the_parts_around_an_op_that_needs_its_sizes_are_padded(monkeypatch):
    def build(rng):
        w = weight(rng, 4, 4)

        @tf.function(input_signature=[tf.TensorSpec([None, 4])])
        def step(x):
            h = x
            for _ in range(2):
                for _ in range(5):
                    h = tf.tanh(h @ w) + tf.reduce_mean(h, 0)
                h = tf.reshape(tf.sort(tf.reshape(h, [-1])), tf.shape(x))
            return h

        return lambda n: step(rng.randn(n, 4).astype("f"))

    counts = both_ways(monkeypatch, build, [(n,) for n in [*range(17, 25)] * 3])
    assert counts["xla_calls"] >= 8


def test_a_failed_check_names_the_real_sizes_and_stops_the_write(monkeypatch):
    monkeypatch.setattr(tiers, "bucket_is_worth_compiling", lambda lost, _: lost > 0)
    monkeypatch.setattr(tiers.StepCost, "padded", lambda _, growth: 0)
    total = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([2, None], tf.int32)])
    def step(x, indices):
        total.assign_add(tf.reduce_sum(tf.gather(x, indices)))

    for n in range(9, 16):
        step(np.ones(n, "f"), np.zeros((2, 2 * n), np.int32))
    indices, before = np.zeros((2, 26), np.int32), (float(total), tf.stats()["numpy_ops"])
    indices[1, 3] = 14
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"indices\[1,3\] = 14 is not in \[0, 13\)"):
        step(np.ones(13, "f"), indices)
    assert tf.stats()["numpy_ops"] == before[1]
    assert float(total) == before[0]


def test_sizes_of_0_and_1_are_never_padded(monkeypatch):
    def build(rng):
        step = tf.function(lambda x, y: tf.reduce_sum(x * y) + tf.cast(tf.rank(tf.squeeze(x)), tf.float32))
        concrete = step.get_concrete_function(tf.TensorSpec([None]), tf.TensorSpec([None]))
        return lambda n, m: concrete(tf.ones(n), tf.range(float(m)))

    both_ways(monkeypatch, build, [*((n, n) for n in range(2, 9)), (1, 1), (0, 0), (1, 5), (5, 1), (4, 4)])


def decoder(rng):
    table, w, steps = weight(rng, 20, 6), weight(rng, 6, 6), tf.Variable(0)

    @tf.function(
        input_signature=[tf.TensorSpec([None], tf.int64), tf.TensorSpec([None, 6]), tf.TensorSpec([], tf.int32)]
    )
    def sample(tokens, memory, limit):
        cache = tf.gather(table, tokens[:-1])
        for _ in tf.range(limit):
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[(tokens, tf.TensorShape([None])), (cache, tf.TensorShape([None, 6]))]
            )
            h = tf.gather(table, tokens[-1:]) + tf.sin(tf.cast(tf.shape(cache)[0], tf.float32))
            cache = tf.concat([cache, h @ w], 0)
            weights = tf.nn.softmax(tf.matmul(h, cache, transpose_b=True) - tf.cast(tokens % 2, tf.float32))
            logits = tf.matmul(weights @ cache + tf.reduce_max(memory, 0), table, transpose_b=True)
            tokens = tf.concat([tokens, tf.argmax(logits, 1)], 0)
            steps.assign_add(1)
        return tokens, cache, steps.read_value()

    return lambda n, m, limit: sample(rng.randint(0, 20, n), rng.randn(m, 6).astype("f"), limit)


def test_a_loop_whose_cache_grows_runs_in_stretches(monkeypatch):
    calls = [(1, 5, 70), (4, 7, 40), (2, 9, 60), (3, 4, 0), (5, 6, 1), (30, 8, 3), (2, 5, 66), (6, 11, 90), (1, 8, 29)]
    counts = both_ways(monkeypatch, decoder, calls)
    assert counts["compiles"] == 0
    assert counts["xla_calls"] <= 5
    assert counts["numpy_ops"] < 400


def test_an_input_as_long_as_what_grows_stays_as_it_is(monkeypatch):
    def build(rng):
        @tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)])
        def extend(prompt, trips):
            def longer(text):
                return [tf.concat([text, [tf.reduce_mean(prompt) + tf.reduce_max(text)]], 0)]

            shapes = [tf.TensorShape([None])]
            return tf.while_loop(lambda _: True, longer, [prompt], shapes, maximum_iterations=trips)

        return lambda n, trips: extend(rng.rand(n).astype("f"), trips)

    both_ways(monkeypatch, build, [(5, 2), (7, 2), (9, 2), (6, 20), (8, 2), (4, 40), (7, 9), (11, 12)])


def test_an_axis_that_changes_is_not_taken_for_a_size(monkeypatch):
    def build(rng):
        with tf.Graph().as_default():
            x, axis = v1.placeholder(tf.float32, [None] * 4), v1.placeholder(tf.int32, [])
            total, session = tf.reduce_sum(tf.tanh(x), axis, keepdims=True), v1.Session()
        return lambda n: session.run(total, {x: rng.rand(n, 2, 3, 3), axis: 2 + n % 2})

    both_ways(monkeypatch, build, [(n,) for n in range(2, 20)])


def test_a_fetch_is_an_ordinary_array(monkeypatch):
    def build(rng):
        with tf.Graph().as_default():
            x = v1.placeholder(tf.float32, [2, None])
            y, session = tf.tanh(x), v1.Session()

        def step(n):
            result = session.run(y, {x: rng.rand(2, n)})
            assert result.flags.c_contiguous
            assert result.flags.writeable
            return result

        return step

    assert both_ways(monkeypatch, build, [(n,) for n in range(9, 20)])["numpy_ops"] == 0
