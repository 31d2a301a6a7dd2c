"""Overloads of public functions."""

import inspect
import pickle
import subprocess
import sys

import pytest

import tfcompat as tf
from tfcompat._src.graph import overloads


class Metres:
    def __init__(self, value):
        self.value = value


def test_a_users_overload_serves_its_types_until_it_is_removed():
    @tf.experimental.dispatch_for_api(tf.add)
    def add(x: Metres, y: Metres | int):
        return Metres(x.value + getattr(y, "value", y))

    assert tf.add(Metres(1), y=2, name="sum").value == 3
    assert tf.add(1, 2).numpy() == 3
    tf.experimental.unregister_dispatch_for(add)
    with pytest.raises((TypeError, ValueError)):
        tf.add(Metres(1), 2)


def test_a_function_that_does_not_keep_zeros_refuses_a_sparse_tensor():
    with pytest.raises((TypeError, ValueError), match="SparseTensor"):
        tf.exp(tf.sparse.eye(2))


class Masked:
    """What an extension type needs: its own class, served for whole families of functions."""

    def __init__(self, values, mask):
        self.values, self.mask = tf.constant(values), tf.constant(mask)


def test_one_handler_serves_every_elementwise_function():
    @tf.experimental.dispatch_for_unary_elementwise_apis(Masked)
    def unary(api_func, x):
        return Masked(api_func(x.values), x.mask)

    @tf.experimental.dispatch_for_binary_elementwise_apis(Masked, Masked | tf.Tensor)
    def binary(api_func, x, y):
        return Masked(api_func(x.values, getattr(y, "values", y)), x.mask)

    @tf.experimental.dispatch_for_binary_elementwise_assert_apis(Masked, Masked)
    def check(assert_func, x, y):
        assert_func(x.values[x.mask], y.values[y.mask])

    x = Masked([-2.0, 4.0], [True, False])
    try:
        assert tf.nn.leaky_relu(x, 0.5).values.numpy().tolist() == [-1, 4]
        assert tf.cast(x, tf.int32, name="whole").values.dtype == tf.int32
        assert tf.maximum(x, y=tf.constant(0.0)).values.numpy().tolist() == [0, 4]
        assert tf.maximum(tf.constant(1), tf.constant(2)).numpy() == 2
        tf.debugging.assert_equal(x, Masked([-2.0, 9.0], [True, False]))
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.debugging.assert_less(x, x)
        with pytest.raises(ValueError, match="already"):
            tf.experimental.dispatch_for_unary_elementwise_apis(Masked)(lambda api_func, x: x)
    finally:
        for each in (unary, binary, check):
            tf.experimental.unregister_dispatch_for(each)
    with pytest.raises((TypeError, ValueError)):
        tf.abs(x)


class Symbol:
    """Stands for a tensor as Keras 2's do: it records the call, and must never be converted."""

    def __init__(self, call=None):
        self.call = call

    def __tf_tensor__(self, dtype=None, name=None):
        raise AssertionError("converted")


@pytest.fixture
def symbols():
    class Recorder(tf.__internal__.dispatch.GlobalOpDispatcher):
        def handle(self, op, args, kwargs):
            if any(isinstance(each, Symbol) for each in tf.nest.flatten([args, kwargs])):
                return Symbol((op, args, kwargs))
            return self.NOT_SUPPORTED

    recorder = Recorder()
    recorder.register()
    yield
    overloads.unregister(recorder._overload)


def test_a_global_dispatcher_sees_calls_before_any_conversion(symbols):
    x, ragged = Symbol(), tf.ragged.constant([[1], []])
    assert tf.reduce_sum(x, 1).call == (tf.reduce_sum, (x,), {"axis": 1})
    assert tf.concat([tf.ones(1), x], 0).call[0] is tf.concat
    assert tf.reshape([[1.0, x]], [2]).call[0] is tf.reshape
    assert tf.nn.conv2d(x, x, 1, "SAME").call[0] is tf.nn.conv2d
    assert tf.image.resize(images=x, size=[2, 2], antialias=True).call[1:] == ((x, [2, 2]), {"antialias": True})
    assert tf.is_tensor(x) is False
    assert tf.add(ragged, x).call[0] is tf.add
    assert tf.add(ragged, 1).to_list() == [[2], []]
    assert tf.add(1, 2).numpy() == 3


def test_the_wrapper_has_the_functions_own_parameters():
    @overloads.overloadable
    def function(type, b=1, *rest, c, d=2, **more):
        return type, b, rest, c, d, more

    assert inspect.getfullargspec(function) == inspect.getfullargspec(function.__wrapped__)
    assert function(0, 5, 6, c=3, e=4) == (0, 5, (6,), 3, 2, {"e": 4})
    overload = overloads.register(function, (Metres,), lambda call: call[1:])
    metres = Metres(1)
    assert function(0, 5, metres, c=3) == ((0, 5, metres), {"c": 3})
    assert function(0, c=3, e=metres) == ((0, 1), {"c": 3, "e": metres})
    overloads.unregister(overload)


def test_an_unpickled_ragged_value_is_dispatched_in_a_new_process():
    stored = pickle.dumps(tf.compat.v1.ragged.constant_value([[1], [2, 3]]))
    program = "import pickle, sys, tfcompat as tf; print(tf.square(pickle.load(sys.stdin.buffer)).to_list())"
    done = subprocess.run([sys.executable, "-c", program], input=stored, capture_output=True, check=True)
    assert done.stdout.strip() == b"[[1], [4, 9]]"
