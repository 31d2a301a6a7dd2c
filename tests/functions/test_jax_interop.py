"""to_jax and from_jax."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfcompat as tf

ROWS = np.array([[1.0, -2.0], [0.5, 3.0], [0.0, 0.0]], np.float32)
WEIGHTS = np.array([[0.1, 0.2], [0.3, -0.4]], np.float32)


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


def assert_transforms_work(call, params):
    """`call(params, rows)` is `tanh(rows @ weights)`, with WEIGHTS as the only parameter."""
    assert list(params) == ["weights"]
    expected = np.tanh(ROWS @ WEIGHTS)
    np.testing.assert_allclose(jax.jit(call)(params, ROWS), expected, rtol=1e-5)
    np.testing.assert_allclose(jax.vmap(call, (None, 0))(params, ROWS[:, None])[:, 0], expected, rtol=1e-5)
    per_row = jax.jit(jax.vmap(jax.grad(lambda params, row: call(params, row[None]).sum()), (None, 0)))(params, ROWS)
    np.testing.assert_allclose(per_row["weights"], ROWS[:, :, None] * (1 - expected**2)[:, None], rtol=1e-4)


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_sessions_fetches_and_its_saved_model_under_every_transform(tf1, tmp_path, use_resource):
    x = tf1.placeholder(tf.float32, [None, 2])
    y = tf1.tanh(x @ tf1.Variable(WEIGHTS, name="weights", use_resource=use_resource))
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        tf1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"y": y})
        assert_transforms_work(*tf.to_jax(session, y, x))
    tf1.enable_v2_behavior()
    model = tf.saved_model.load(str(tmp_path / "model"))
    apply, params = tf.to_jax(model.signatures["serving_default"])
    assert_transforms_work(lambda params, rows: apply(params, x=rows)["y"], params)


def test_a_loaded_model_under_every_transform(tmp_path):
    module = tf.Module()
    module.weights = tf.Variable(WEIGHTS, name="weights")
    module.__call__ = tf.function(lambda x: tf.tanh(x @ module.weights), input_signature=[tf.TensorSpec([None, 2])])
    tf.saved_model.save(module, str(tmp_path), module.__call__)
    model = tf.saved_model.load(str(tmp_path))
    apply, params = tf.to_jax(model.signatures["serving_default"])
    assert_transforms_work(lambda params, rows: apply(params, x=rows)["output_0"], params)
    assert_transforms_work(*tf.to_jax(model, ROWS))


def test_arrays_cross_without_a_copy():
    array = jnp.arange(1024.0)
    tensor = tf.convert_to_tensor(array)
    again = tf.experimental.dlpack.from_dlpack(tf.experimental.dlpack.to_dlpack(tensor))
    for back in (jnp.from_dlpack(tensor), jnp.from_dlpack(tf.constant(array)), jnp.from_dlpack(again)):
        assert back.unsafe_buffer_pointer() == array.unsafe_buffer_pointer()
    small = tf.constant([1, 2])
    assert np.shares_memory(np.from_dlpack(small), np.asarray(small))
    assert jnp.from_dlpack(small).tolist() == jnp.asarray(small).tolist() == [1, 2]


def test_training_a_variable_leaves_the_array_that_it_came_from():
    array = jnp.ones(2**17)
    variable = tf.Variable(array)
    step = tf.function(lambda: variable.assign_add(variable, read_value=False))
    for _ in range(4):
        step()
    assert (array[0], variable[0].numpy()) == (1, 16)
