"""One-line differential tests: a function of tensors, its inputs, and the answer it must give in every mode."""

import dataclasses
import re
import unittest
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import backend

_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-5, "complex64": 1e-5}
_DOUBLE_TOLERANCE = 1e-10
_GRADIENT_DIRECTIONS = 2


def _generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def normal(*shape, dtype=np.float32, seed=0):
    """Standard normal numbers: the same ones for the same shape and seed."""
    real, imaginary = _generator(shape, seed).standard_normal((2, *shape))
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def uniform(*shape, low=0.0, high=1.0, dtype=np.float32, seed=0):
    """Numbers in `[low, high)`, rounded down for an integer dtype."""
    values = np.asarray(_generator(shape, seed).uniform(low, high, shape))
    return np.asarray(np.floor(values) if np.dtype(dtype).kind in "iu" else values).astype(dtype)


def _as_array(value):
    """An input as the array that TensorFlow would make of it: Python floats are float32, and ints int32."""
    return np.asarray(value if isinstance(value, np.ndarray | np.generic) else tf.constant(value).numpy())


def _arrays(result):
    return [np.asarray(each.numpy()) for each in tf.nest.flatten(result, expand_composites=True)]


def _in_session(function, inputs, known_shapes):
    """The symbolic results and their values, with the inputs fed to placeholders."""
    with tf.Graph().as_default():
        shapes = [each.shape if known_shapes else [None] * each.ndim for each in inputs]
        feeds = [tf.compat.v1.placeholder(tf.as_dtype(each.dtype), shape) for each, shape in zip(inputs, shapes)]
        tensors = tf.nest.flatten(function(*feeds), expand_composites=True)
        with tf.compat.v1.Session() as session:
            return tensors, [np.asarray(each) for each in session.run(tensors, dict(zip(feeds, inputs)))]


def _in_function(function, inputs):
    return _arrays(tf.function(function, autograph=False)(*map(tf.constant, inputs)))


def _eagerly(function, inputs):
    return _arrays(function(*map(tf.constant, inputs)))


def _is_inexact(array):
    dtype = tf.as_dtype(array.dtype)
    return dtype.is_floating or dtype.is_complex


def _assert_matches(actual, expected, tolerance, where):
    expected = np.asarray(expected, dtype=object if actual.dtype.kind in "OS" else None)
    assert actual.shape == expected.shape, f"{where}: shape {actual.shape}, expected {expected.shape}"
    if actual.dtype.kind in "OS":
        wanted = [each.encode() if isinstance(each, str) else each for each in expected.flat]
        assert list(actual.flat) == wanted, f"{where}: {actual.tolist()}, expected {expected.tolist()}"
    elif _is_inexact(actual):
        if tolerance is None:
            tolerance = _TOLERANCES.get(actual.dtype.name, _DOUBLE_TOLERANCE)
        wide = np.result_type(*(np.complex128 if each.dtype.kind == "c" else np.float64 for each in (actual, expected)))
        np.testing.assert_allclose(actual.astype(wide), expected.astype(wide), tolerance, tolerance, err_msg=where)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=where)


@dataclasses.dataclass
class case:
    """`function(*inputs)` gives `expected`: a value, or a NumPy function of the inputs. A tuple is several results."""

    name: str
    function: Callable
    inputs: list
    expected: Any
    tolerance: float | None = None  # both relative and absolute; by default it suits the dtype
    dtype: Any = None  # of the first result; otherwise it must be a NumPy reference's or an input's
    static_shape: Any = None  # of the first result when the inputs' shapes are known; otherwise it must only fit
    gradient: bool = False  # also compare the gradient with finite differences
    unknown_shapes: bool = True  # also run with every dimension unknown
    xla: bool = True  # also run compiled, which costs about 50 ms

    def check(self):
        inputs = [_as_array(each) for each in self.inputs]
        expected = self.expected(*(each.copy() for each in inputs)) if callable(self.expected) else self.expected
        expected = list(expected) if isinstance(expected, tuple) else [expected]
        eager = _eagerly(self.function, inputs)
        self._compare(eager, expected, "eager")
        self._check_dtypes(eager, expected, inputs)
        self._compare(_in_function(self.function, inputs), expected, "tf.function")
        for known in (True, False) if self.unknown_shapes else (True,):
            where = f"Session, {'known' if known else 'unknown'} shapes"
            tensors, values = _in_session(self.function, inputs, known)
            self._compare(values, expected, where)
            for tensor, value in zip(tensors, eager):
                assert tensor.shape.is_compatible_with(value.shape), f"{where}: inferred {tensor.shape}"
                assert tensor.dtype == tf.as_dtype(value.dtype), f"{where}: inferred {tensor.dtype}"
            if known and self.static_shape is not None:
                assert tensors[0].shape == tf.TensorShape(self.static_shape), f"{where}: inferred {tensors[0].shape}"
        compiled = self.function
        if self.gradient:
            compiled, gradients = self._check_gradient(inputs, eager)
            expected += gradients
        if self.xla or self.gradient:
            with backend.xla_always():
                values = _in_session(compiled, inputs, not self.unknown_shapes)[1]
            self._compare(values, expected, "Session on XLA")
            assert [each.dtype for each in values[: len(eager)]] == [each.dtype for each in eager], "dtypes on XLA"

    def _compare(self, results, expected, where):
        assert len(results) == len(expected), f"{where}: {len(results)} results, expected {len(expected)}"
        for index, (result, wanted) in enumerate(zip(results, expected)):
            _assert_matches(result, wanted, self.tolerance, f"{where}, result {index}")

    def _check_dtypes(self, results, expected, inputs):
        if self.dtype is not None:
            assert tf.as_dtype(results[0].dtype) == tf.as_dtype(self.dtype), f"the dtype is {results[0].dtype}"
        for result, wanted in list(zip(results, expected))[self.dtype is not None :]:
            if isinstance(wanted, np.ndarray | np.generic):
                allowed = [tf.as_dtype(each.dtype) for each in (wanted, *inputs)]
                assert tf.as_dtype(result.dtype) in allowed, f"the dtype is {result.dtype}, expected one of {allowed}"

    def _check_gradient(self, inputs, results):
        """Checks the tape's gradients. Returns a graph function of the results and gradients, and the latter."""
        weights = [normal(*each.shape, dtype=each.dtype, seed=1) if _is_inexact(each) else None for each in results]
        moving = [index for index, each in enumerate(inputs) if _is_inexact(each)]

        def split(tensors):
            outputs = tf.nest.flatten(self.function(*tensors), expand_composites=True)
            pairs = [(output, tf.constant(weight)) for output, weight in zip(outputs, weights) if weight is not None]
            return outputs, [output for output, _ in pairs], [weight for _, weight in pairs]

        def dense(gradients, sources):
            return [tf.zeros_like(x) if g is None else tf.convert_to_tensor(g) for g, x in zip(gradients, sources)]

        def with_gradients(*tensors):
            outputs, ys, seeds = split(tensors)
            sources = [tensors[index] for index in moving]
            return outputs + dense(tf.gradients(ys, sources, seeds), sources)

        def projection(arrays):
            pairs = zip(weights, _eagerly(self.function, arrays))
            return sum(np.vdot(w.astype(complex), y.astype(complex)).real for w, y in pairs if w is not None)

        tensors = [tf.constant(each) for each in inputs]
        sources = [tensors[index] for index in moving]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            _, ys, seeds = split(tensors)
        gradients = _arrays(dense(tape.gradient(ys, sources, seeds), sources))
        for index, gradient in zip(moving, gradients):
            _assert_slope(projection, inputs, index, gradient)
        return with_gradients, gradients


def _assert_slope(function, inputs, index, gradient):
    """The gradient predicts how a real function changes as input `index` moves in random directions."""
    x = inputs[index]
    assert gradient.shape == x.shape, f"input {index} has shape {x.shape}, but its gradient {gradient.shape}"
    step, tolerance = (1e-6, 1e-5) if x.dtype in (np.float64, np.complex128) else (1e-3, 2e-2)
    for seed in range(_GRADIENT_DIRECTIONS):
        direction = normal(*x.shape, dtype=x.dtype, seed=2 + seed)
        ahead, behind = (np.asarray(x + sign * step * direction, x.dtype) for sign in (1, -1))
        change = function([*inputs[:index], ahead, *inputs[index + 1 :]])
        change -= function([*inputs[:index], behind, *inputs[index + 1 :]])
        predicted = np.vdot(gradient, direction).real
        np.testing.assert_allclose(predicted, change / (2 * step), tolerance, tolerance, err_msg=f"gradient {index}")


@dataclasses.dataclass
class refusal:
    """`function(*inputs)` raises in every mode, with a message in which the regular expression `match` is found."""

    name: str
    function: Callable
    inputs: list
    match: str = ""
    # A bad shape is a ValueError while a graph is built, and an InvalidArgumentError when an op runs.
    error: Any = (ValueError, tf.errors.InvalidArgumentError)
    xla: bool = True

    def check(self):
        inputs = [_as_array(each) for each in self.inputs]

        def on_xla():
            with backend.xla_always():
                _in_session(self.function, inputs, known_shapes=False)

        runs = {
            "eager": lambda: _eagerly(self.function, inputs),
            "tf.function": lambda: _in_function(self.function, inputs),
            "Session, known shapes": lambda: _in_session(self.function, inputs, known_shapes=True),
            "Session, unknown shapes": lambda: _in_session(self.function, inputs, known_shapes=False),
            **({"Session on XLA": on_xla} if self.xla else {}),
        }
        for where, run in runs.items():
            with unittest.TestCase().assertRaisesRegex(self.error, self.match or ".*", msg=where):
                run()


class Suite(tf.test.TestCase, parameterized.TestCase):
    """A test class with one test for each entry of `cases`, beside any that it spells out."""

    cases: list = []

    def __init_subclass__(cls, **kwargs):
        super().__init_subclass__(**kwargs)
        for each in vars(cls).get("cases", ()):
            name = "test_" + re.sub(r"\W+", "_", each.name)
            if name in vars(cls):
                raise ValueError(f"{cls.__name__} has two cases named {each.name!r}.")
            setattr(cls, name, lambda self, each=each: each.check())
