"""Overloads of public functions."""

import pytest

import tfcompat as tf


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
