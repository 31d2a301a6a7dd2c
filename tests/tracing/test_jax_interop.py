"""to_jax and from_jax."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfcompat as tf

ROWS = np.array([[1.0, -2.0], [0.5, 3.0], [0.0, 0.0]], np.float32)


def test_a_function_works_under_jit_and_vmap_and_at_other_shapes():
    weights, shift = tf.Variable([2.0, 3.0], name="weights"), tf.Variable(1.0, trainable=False)
    apply, params = tf.to_jax(lambda x, scale=1: {"y": (x * weights + shift) * scale}, ROWS)
    assert list(params) == ["weights"]
    np.testing.assert_array_equal(jax.jit(jax.vmap(apply, (None, 0)))(params, ROWS)["y"], ROWS * [2, 3] + 1)
    np.testing.assert_array_equal(apply({"weights": jnp.zeros(2)}, ROWS[0], scale=5)["y"], [5, 5])
    assert not jax.config.jax_enable_x64


def test_gradients_follow_tensorflows_rules():
    weight = tf.Variable(1.0, name="weight")

    def loss(x):
        tied = tf.maximum(x * weight, 0.0)  # JAX would halve the gradient at the tie
        return tf.reduce_sum(tied + tf.stop_gradient(weight * x))

    apply, params = tf.to_jax(loss, ROWS)
    by_params, by_rows = jax.jit(jax.grad(apply, (0, 1)))(params, ROWS)
    assert by_params["weight"] == 4.5
    np.testing.assert_array_equal(by_rows, ROWS >= 0)
    with pytest.raises(NotImplementedError, match="first-order"):
        jax.grad(lambda x: jax.grad(apply, 1)(params, x).sum())(ROWS)


def test_a_loop_has_a_gradient():
    def power(x):
        result = x
        for _ in tf.range(3):
            result *= x
        return result

    apply, params = tf.to_jax(power, np.float32(2))
    assert jax.jit(jax.value_and_grad(apply, 1))(params, np.float32(2)) == (16, 32)


def test_state_is_explicit_and_the_gradient_sees_the_same_random_numbers():
    weights, calls = tf.Variable(tf.ones([64]), name="weights"), tf.Variable(0, trainable=False, name="calls")

    def noisy():
        calls.assign_add(1)
        return tf.nn.dropout(weights, 0.5, seed=1)

    with pytest.raises(ValueError, match="with_state=True"):
        tf.to_jax(noisy)
    apply, params, state = tf.to_jax(noisy, with_state=True)

    @jax.jit
    def step(state):
        result, pull, state = jax.vjp(lambda params: apply(params, state), params, has_aux=True)
        return result, pull(jnp.ones(64))[0]["weights"], state

    first, gradient, state = step(state)
    second, _, state = step(state)
    np.testing.assert_array_equal(gradient, first)
    assert (first != second).any()
    assert (state["calls"], calls.numpy()) == (2, 0)


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_sessions_graph(tf1, use_resource):
    x = tf1.placeholder(tf.float32, [None, 2])
    weights = tf1.get_variable("layer/weights", initializer=[1.0, 2.0], use_resource=use_resource)
    loss = tf1.reduce_sum(x * weights * weights)
    with tf1.Session() as session:
        session.run(weights.initializer)
        apply, params = tf.to_jax(session, loss, [x])
    value, grads = jax.jit(jax.value_and_grad(apply))(params, ROWS)
    assert value == 5.5
    np.testing.assert_array_equal(grads["layer/weights"], [3, 4])


def test_host_ops_and_float64_are_refused():
    with pytest.raises(ValueError, match=r"PyFunc .*test_jax_interop.py\", line \d+"):
        tf.to_jax(lambda x: tf.numpy_function(np.sin, [x], tf.float32), ROWS)
    apply, params = tf.to_jax(lambda x: tf.cast(x, tf.float64), ROWS)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        apply(params, ROWS)


@pytest.mark.parametrize("mode", [lambda f: f, tf.function], ids=["eager", "function"])
def test_from_jax_has_gradients_of_two_orders(mode):
    power = tf.from_jax(lambda x, exponent: {"y": x**exponent + jnp.zeros(()), "count": jnp.array(x.size)})
    x = tf.constant(2.0)
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            result = mode(power)(x, 3)
        slope = inner.gradient(result["y"], x)
    assert (result["y"].dtype, result["count"].dtype) == (tf.float32, tf.int32)
    assert [result["y"].numpy(), slope.numpy(), outer.gradient(slope, x).numpy()] == [8, 12, 12]


def test_from_jax_in_a_session_with_an_unknown_batch(tf1):
    x = tf1.placeholder(tf.float32, [None, 2])
    sums = tf.from_jax(lambda rows: jnp.cumsum(rows, 0))(x)
    with tf1.Session() as session:
        value, (gradient,) = session.run([sums, tf1.gradients(sums, x)], {x: ROWS})
    np.testing.assert_array_equal(value, ROWS.cumsum(0))
    np.testing.assert_array_equal(gradient[:, 0], [3, 2, 1])
