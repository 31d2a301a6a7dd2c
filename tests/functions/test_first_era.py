"""Defun and TensorFlow 1's eager differentiation."""

import tfcompat as tf
from tfcompat._src.autodiff import eager_functions
from tfcompat._src.functions.defun import Defun


def test_defun_with_its_own_gradient(tf1):
    @Defun(tf.float32, python_grad_func=lambda op, grad: grad * op.inputs[0] * 10)
    def square(x):
        return x * x

    x = tf1.constant(3.0)
    y = square(x)
    with tf1.Session() as session:
        assert session.run([y, *tf1.gradients(y, x)]) == [9, 30]


def test_implicit_gradients_pair_up_with_variables():
    weight = tf.Variable(3.0)
    ((gradient, variable),) = eager_functions.implicit_grad(lambda x: weight * weight * x)(2.0)
    assert gradient == 12
    assert variable is weight


def test_gradients_function_takes_named_parameters_and_nests():
    slope = eager_functions.gradients_function(lambda x, y: x * y**3, ["y"])
    assert slope(2.0, 3.0) == [54]
    assert eager_functions.gradients_function(lambda y: slope(2.0, y)[0])(3.0) == [36]
