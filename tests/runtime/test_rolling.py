"""Long, repetitive steps: what is rolled into loops, that nothing else changes, and when they compile."""

# ruff: noqa: B023 - each lambda is called in the iteration that makes it

import os
import pty
import random
import select

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.core import jaxpr_as_fun

import tfcompat as tf
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile import chains, rolling, unfusing
from tfcompat._src.runtime.execute import notices

v1 = tf.compat.v1


@pytest.fixture
def programs(monkeypatch):
    """The primitives of each program that gets compiled, after rolling, which here takes short ones too."""
    seen, rolled = [], rolling.rolled

    def watched(program):
        result = rolled(program)
        seen.append([each.primitive.name for each in result.jaxpr.eqns])
        return result

    monkeypatch.setattr(rolling, "SHORTEST_ROLLED", 50)
    monkeypatch.setattr(rolling, "rolled", watched)
    return seen


def unrolled_program(seed, xp):
    """Loops over integers, which must agree exactly: each reads earlier loops and iterations, and some stumble."""

    cond = jax.lax.cond if xp is jnp else lambda flag, yes, no, *values: (yes if flag else no)(*values)

    def program(table, weights):
        rng = random.Random(seed)
        trips = rng.randint(9, 20)
        series = [list(table if xp is np else jnp.unstack(table)), [part[0] for part in xp.split(table, len(table))]]
        results = []
        for _ in range(rng.randint(1, 3)):
            length = rng.randint(3, 7)
            body = [(rng.randrange(6), rng.randrange(9), rng.random(), rng.randint(1, 5)) for _ in range(length)]
            stumble = rng.choice([None, None, (rng.randrange(trips), rng.randrange(length))])
            made = [[] for _ in body]
            value = weights[0]
            for trip in range(trips):
                for line, (action, source, pick, back) in enumerate(body):
                    back += (trip, line) == stumble
                    own, earlier = made[int(pick * length)], series[int(pick * len(series))]
                    other = [
                        lambda: own[-back] if len(own) >= back else weights[back % 3],
                        lambda: own[-1] if own else weights[1],
                        lambda: earlier[(trip + back - 1) % len(earlier)],
                        lambda: earlier[-1 - trip % len(earlier)],
                        lambda: earlier[trip * back % len(earlier)],
                        lambda: table[trip + back],
                        lambda: np.full(4, trip * back, np.int32),
                        lambda: weights[trip % min(back, 3)],
                        lambda: xp.pad(value[None], ((trip, trips - trip), (0, 0)), constant_values=back)[3],
                    ][source]()
                    value = [
                        lambda: value + other,
                        lambda: value * 3 + other * 5,
                        lambda: (value ^ other) - trip,
                        lambda: xp.where(value > other, value - 7, other * 11),
                        lambda: xp.roll(value, back) - other,
                        lambda: cond(value[0] > 0, lambda a, b: a - b * back, lambda a, b: b + a, value, other),
                    ][action]()
                    made[line].append(value)
            series += made
            kept = rng.choice(made)
            results += [value, *rng.choice([kept, kept[-3:-1], kept[::4], [xp.stack(kept)], [sum(kept[::-1])]])]
        return results

    return program


def rolls_and_agrees(seed):
    rng = np.random.default_rng(seed)
    table, *weights = (rng.integers(-99, 99, shape, np.int32) for shape in [(27, 4), 4, 4, 4])
    with jax.enable_x64(True):
        before = jax.make_jaxpr(unrolled_program(seed, jnp))(table, weights)
        after = rolling.rolled(before)
        results = jax.jit(jaxpr_as_fun(after), compiler_options={"xla_backend_optimization_level": 0})(table, *weights)
    for got, wanted in zip(results, unrolled_program(seed, np)(table, weights), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True, err_msg=f"seed {seed}")
    return any(each.primitive.name == "scan" for each in after.jaxpr.eqns)


def test_generated_loops_give_the_same_integers(programs):
    assert sum(rolls_and_agrees(seed) for seed in range(4)) >= 2


def recurrence(trips):
    """A seeded training step with a lookup, dropout and a slice in every iteration."""
    v1.set_random_seed(3)
    rng = np.random.default_rng(0)
    table, kernel = (tf.Variable(rng.normal(size=shape).astype("f") / 2) for shape in [(5, 4), (4, 4)])
    ids = v1.placeholder(tf.int32, [2, trips])
    extra, state, outputs, lookups = tf.tile(table[None, :1], [2, trips, 1]), tf.zeros([2, 4]), [], []
    for trip in range(trips):
        lookups.append(tf.gather(table, ids[:, trip]))
        state = tf.tanh(tf.nn.dropout(state, 0.25) @ kernel + lookups[-1] + extra[:, trip])
        outputs.append(state)
    loss = tf.reduce_mean(tf.stack(outputs) ** 2)
    train = v1.train.GradientDescentOptimizer(0.5).minimize(loss)
    return ids, [train, loss], [table, kernel], lookups


def trained(trips, compiled):
    with tf.Graph().as_default(), v1.Session() as session:
        ids, step, variables, lookups = recurrence(trips)
        with tiers.xla_always(False):
            session.run(v1.global_variables_initializer())
        fed = np.arange(2 * trips).reshape(2, trips) % 5
        with tiers.xla_always(compiled):
            losses = [session.run(step, {ids: fed})[1] for _ in range(2)]
            before = session.run(variables)
            fed[1, 9], fed[0, 11] = 77, 88
            with pytest.raises(tf.errors.InvalidArgumentError, match="77") as caught:
                session.run(step, {ids: fed})
        assert caught.value.op.name == lookups[9].op.name or caught.value.op is lookups[9].op.inputs[0].op
        for old, new in zip(before, session.run(variables)):
            np.testing.assert_array_equal(old, new)
        return losses, *before


def test_a_rolled_step_keeps_its_numbers_its_random_draws_and_its_errors(programs):
    for got, wanted in zip(trained(16, compiled=True), trained(16, compiled=False)):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)
    assert max(names.count("scan") for names in programs) >= 2


def test_more_iterations_add_no_products_to_the_program(programs):
    kernel = tf.Variable(np.eye(4, dtype="f"))

    @tf.function
    def gradient(rows):
        with tf.GradientTape() as tape:
            state = tf.zeros([2, 4])
            for row in tf.unstack(rows):
                state = tf.tanh(state @ kernel + row)
        return tape.gradient(state, kernel)

    with tiers.xla_always():
        for trips in (20, 200):
            gradient(np.ones((trips, 2, 4), "f"))
    short, *_, long = (names for names in programs if "scan" in names)
    assert short == long and long.count("dot_general") < 8


def test_a_long_sum_keeps_its_order(programs):
    terms = np.float32([1e8, 1, -1e8, 1, 3e7, 0.5] * 10)[:, None] * np.float32([1, 3, 7])
    for order in (1, -1):
        total = tf.function(lambda rows: tf.add_n([-row for row in tf.unstack(rows)][::order]))
        with tiers.xla_always():
            np.testing.assert_array_equal(total(terms), np.cumsum(-terms[::order], 0)[-1])
        assert "scan" in programs[-1]


def test_two_like_loops_in_a_row_are_two_scans(programs):
    def both_ways(rows, kernel):
        results = []
        for order in (1, -1):
            state = np.zeros(4, "f")
            for row in jnp.unstack(rows)[::order]:
                state = jnp.tanh(state @ kernel + row)
            results.append(state)
        return results

    with jax.enable_x64(True):
        rolling.rolled(jax.make_jaxpr(both_ways)(np.ones((21, 4), "f"), np.eye(4, dtype="f")))
    assert programs[-1].count("scan") == 2 and "dot_general" not in programs[-1]


def test_layers_with_large_weights_of_their_own_are_not_stacked(programs):
    def layers(x, weights):
        for weight in weights:
            x = jnp.tanh(x @ weight) * 2 + x * 3
        return x

    rolling.rolled(jax.make_jaxpr(layers)(np.ones((2, 80), "f"), [np.ones((80, 80), "f")] * 16))
    assert not {"scan", "stack", "concatenate"} & set(programs[-1])


def test_only_a_long_chain_that_is_read_along_the_way_is_cut():
    def cuts(length, reader):
        def chain(x):
            return [reader(x := jnp.sin(x) + x) for _ in range(length)], x

        jaxpr = chains.with_cuts(jax.make_jaxpr(chain)(np.ones(3, "f")).jaxpr)
        return sum(each.primitive.name == "optimization_barrier" for each in jaxpr.eqns)

    assert cuts(4, jnp.sum) == 0 and cuts(40, jnp.sum) > 30 and cuts(40, lambda x: None) == 0


def test_a_product_is_guarded_only_on_its_way_to_an_addition():
    def guards(function):
        jaxpr = unfusing.with_guards(jax.make_jaxpr(function)(np.ones(4, "f")).jaxpr, is_nested=False)
        return sum(each.primitive.name == "settled" for each in jaxpr.eqns)

    assert guards(lambda x: jnp.tanh(jnp.concatenate([x * x, x]))) == 0
    assert guards(lambda x: jnp.concatenate([x * x, x]) + 1) == 1


def test_a_long_compile_waits_for_more_runs():
    with tf.Graph().as_default(), v1.Session() as session, tiers.xla_always(False):
        x = y = v1.placeholder(tf.float32, [64])
        for _ in range(8000):
            y = -y
        tf.stats(reset=True)
        compiles = []
        for _ in range(12):
            session.run(y, {x: np.ones(64)})
            compiles.append(tf.stats()["compiles"])
    assert compiles[4] == 0 and compiles[-1] == 1


def test_a_slow_compile_is_announced_on_a_terminal_only(monkeypatch):
    monkeypatch.setattr(notices, "_PATIENCE_SECONDS", 0)
    for (reader, writer), is_terminal in ((pty.openpty(), True), (os.pipe(), False)):
        monkeypatch.setattr(notices, "_STDERR", writer)
        with notices.announced_if_slow("compiling"):
            is_written = bool(select.select([reader], [], [], 30 if is_terminal else 0.1)[0])
        assert is_written == is_terminal and (not is_written or b"still compiling" in os.read(reader, 200))
        os.close(reader), os.close(writer)
