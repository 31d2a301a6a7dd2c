"""A loop whose number of trips keeps changing runs compiled, without a compile for each number."""

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime import tiers

rng = np.random.RandomState(0)


@pytest.fixture
def loops_alone(monkeypatch):
    """Compiles loops at once, and nothing else."""
    monkeypatch.setattr(tiers, "always_xla", False)
    monkeypatch.setattr(tiers, "loop_is_worth_compiling", lambda *_: True)
    monkeypatch.setattr(tiers, "has_cost_a_compile", lambda *_: False)
    monkeypatch.setattr(tiers, "segment_is_worth_compiling", lambda *_: False)


def counted(function, *arguments):
    before = tf.stats()
    return function(*arguments), {name: count - before[name] for name, count in tf.stats().items()}


def test_stacked_recurrences_and_their_gradients_serve_many_lengths(loops_alone):
    weights = [tf.Variable(rng.randn(3, 3).astype("f") / 2) for _ in range(2)]

    def loss_and_gradients(x, scan):
        with tf.GradientTape() as tape:
            tape.watch(x)
            h = x
            for w in weights:
                h = scan(lambda state, row, w=w: tf.tanh(row + state @ w), h, tf.zeros([2, 3]))
            loss = tf.reduce_sum(h**2)
        return [loss, *tape.gradient(loss, [x, *weights])]

    def by_hand(step, rows, state):
        return tf.stack([state := step(state, row) for row in rows])

    function = tf.function(lambda x: loss_and_gradients(x, tf.scan), input_signature=[tf.TensorSpec([None, 2, 3])])
    for number, length in enumerate([20, 9, 31, 1, 2, 17, 25, 12]):
        x = tf.constant(rng.randn(length, 2, 3).astype("f"))
        results, counts = counted(function, x)
        for got, expected in zip(results, loss_and_gradients(x, by_hand)):
            np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)
        assert counts["xla_calls"] == (4 if length > 1 else 0)
        assert counts["compiles"] == (0 if number else 4)


@pytest.mark.parametrize("trips", [31, 32, 33, 200])
def test_a_gradients_stack_grows_past_its_room(loops_alone, trips):
    @tf.function
    def slope(x, limit):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            while y < limit:
                y = y * x
        return tape.gradient(y, x)

    x = np.float64(1.01)
    result, counts = counted(slope, tf.constant(x), tf.constant(x ** (trips + 0.5)))
    np.testing.assert_allclose(result, (trips + 1) * x**trips)
    assert 2 <= counts["xla_calls"] <= 4


def test_spare_rows_are_out_of_range_and_earlier_writes_stand(loops_alone):
    total = tf.Variable(0.0)

    @tf.function
    def add_up(x, count):
        rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)
        for i in tf.range(count):
            total.assign_add(rows.read(i))

    with pytest.raises(tf.errors.InvalidArgumentError, match="element 5 in a list with 5 elements"):
        add_up(tf.ones(5), tf.constant(9))
    assert total.numpy() == 5


def test_random_numbers_are_those_of_a_loop_that_python_drives(loops_alone, monkeypatch):
    def draws():
        tf.random.set_seed(3)
        function = tf.function(lambda x: tf.map_fn(lambda each: each + tf.random.uniform([]), x))
        return counted(function, tf.zeros(40))

    compiled, counts = draws()
    monkeypatch.setattr(tiers, "loop_is_worth_compiling", lambda *_: False)
    np.testing.assert_array_equal(compiled, draws()[0])
    assert counts["xla_calls"] == 1


def test_a_loop_may_end_on_the_size_of_what_grows(loops_alone):
    @tf.function
    def grow():
        start, shapes = tf.constant([0]), [tf.TensorShape([None])]
        return tf.while_loop(lambda x: tf.size(x) < 9, lambda x: [tf.concat([x, x[-1:] + 1], 0)], [start], shapes)[0]

    result, counts = counted(grow)
    np.testing.assert_array_equal(result, np.arange(9))
    assert (counts["compiles"], counts["fallbacks"]) == (1, 0)
