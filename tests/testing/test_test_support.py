"""`tf.test`'s assertions and decorators pass what they should, and can fail."""

import unittest

import numpy as np
import pytest
from absl import flags
from absl.testing import parameterized

import tfcompat as tf
from tfcompat._src.testing import combinations, gradient_checker, leaks, modes
from tfcompat._src.types import switches


@pytest.fixture
def case():
    return tf.test.TestCase()


def run(cls):
    flags.FLAGS.mark_as_parsed()
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(cls).run(result)
    assert not result.errors, result.errors[0][1]
    return result


@pytest.mark.parametrize(
    "assertion, good, bad",
    [
        ("assertAllEqual", ([np.nan, 1], [np.nan, 1]), ([np.nan], [1])),
        ("assertAllEqual", (["é"], ["é".encode()]), (["a"], [b"b"])),
        ("assertAllEqual", ([1], [1.0]), ([1], [[1]])),
        ("assertAllClose", ({"a": [1, [2, 3]]}, {"a": [1, [2, 3 + 1e-7]]}), ({"a": [1, [2, 3]]}, {"a": [1, [2, 4]]})),
        ("assertAllClose", (np.inf, np.inf), ([0, 0], 0)),
        ("assertAllCloseAccordingToType", (np.float16(1), 1.001), (np.float32(1), 1.001)),
        ("assertNotAllClose", (1, 2), (1, 1)),
        ("assertArrayNear", ([1], [1.05], 0.1), ([1], [1.2], 0.1)),
        ("assertAllInRange", ([0, 1], 0, 1), ([0, 1], 0, 1, True)),
        ("assertAllInSet", ([1, 1], {1, 2}), ([3], {1, 2})),
        ("assertAllLess", ([1, 2], 3), ([1, 3], 3)),
        ("assertDeviceEqual", ("/cpu:0", "/device:CPU:0"), ("/cpu:0", "/cpu:1")),
        ("assertProtoEquals", ("", tf.compat.v1.NodeDef()), ("name: 'a'", tf.compat.v1.NodeDef(name="b"))),
    ],
)
def test_assertions(case, assertion, good, bad):
    getattr(case, assertion)(*good)
    with pytest.raises(AssertionError):
        getattr(case, assertion)(*bad)


def test_op_errors_must_match(case):
    with case.assertRaisesOpError("bad .ndex"):
        raise tf.errors.InvalidArgumentError(None, None, "a bad index")
    with pytest.raises(AssertionError), case.assertRaisesOpError("bad index"):
        raise tf.errors.InvalidArgumentError(None, None, "something else")
    with pytest.raises(AssertionError), case.assertRaisesRegexp(ValueError, "x"):
        pass


def test_a_checked_thread_reports_its_error(case):
    thread = case.checkedThread(lambda: 1 / 0)
    thread.start()
    with pytest.raises(AssertionError, match="division by zero"):
        thread.join()


def make_cycle(_):
    cycle = []
    cycle.append(cycle)


@pytest.mark.parametrize(
    "decorator, fault",
    [
        (leaks.assert_no_new_tensors, lambda kept: kept.append(tf.constant(1.0))),
        (leaks.assert_no_garbage_created, make_cycle),
        (leaks.assert_no_new_pyobjects_executing_eagerly(), lambda kept: kept.append([])),
    ],
)
def test_leak_checks(decorator, fault):
    decorator(lambda _: tf.constant(1.0) + 1)([])
    with pytest.raises(AssertionError):
        decorator(fault)([])


def test_both_modes_run_and_either_can_fail():
    seen = []

    class Tests(tf.test.TestCase):
        @modes.run_in_graph_and_eager_modes
        def test_passes(self):
            seen.append((tf.executing_eagerly(), self.evaluate(tf.constant(1) + 1)))

        @modes.run_in_graph_and_eager_modes()
        def test_fails_in_a_graph(self):
            self.assertTrue(tf.executing_eagerly())

        @modes.run_in_graph_and_eager_modes
        def test_fails_eagerly(self):
            self.assertFalse(tf.executing_eagerly())

        @modes.run_v1_only("reason")
        def test_skipped(self):
            self.fail()

    result = run(Tests)
    assert seen == [(False, 2), (True, 2)]
    assert (result.testsRun, len(result.failures), len(result.skipped)) == (4, 2, 1)


def test_combinations_are_named_as_tensorflow_names_them():
    seen = []

    @combinations.generate(combinations.combine(mode=["graph", "eager"], tf_api_version=[1, 2], batch_size=[-1]))
    class Tests(tf.test.TestCase, parameterized.TestCase):
        def testIt(self, batch_size):
            seen.append((self._testMethodName, tf.executing_eagerly(), batch_size))

    assert len(run(Tests).skipped) == 2
    assert seen == [
        ("testIt_test_batchsize_1_mode_eager_tfapiversion_2", True, -1),
        ("testIt_test_batchsize_1_mode_graph_tfapiversion_2", False, -1),
    ]


@pytest.mark.parametrize("eager", [True, False])
def test_the_gradient_checker_tells_right_from_wrong(eager):
    matrix, x = np.arange(6.0).reshape(3, 2), np.array([[1.0], [2.0]])
    with switches.scoped(eager=eager):
        (theoretical,), (numerical,) = tf.test.compute_gradient(lambda x: tf.matmul(matrix, x), [x])
        wrong = tf.test.compute_gradient(lambda x: x * tf.stop_gradient(x), [x])
    np.testing.assert_allclose([theoretical, numerical], [matrix, matrix])
    assert gradient_checker.max_error(*wrong) == pytest.approx(2)


def test_the_graph_gradient_checker_splits_complex_numbers(tf1):
    x = tf1.placeholder(tf1.complex128, [1])
    with tf1.Session():
        jacobians = tf1.test.compute_gradient(x, [1], x * (2 + 3j), [1])
    np.testing.assert_allclose(jacobians, [[[2, 3], [-3, 2]]] * 2)


def test_an_assertion_in_a_function_is_made_when_it_runs(case):
    check = tf.function(lambda x: case.assertAllEqual(x, [1]), autograph=False)
    check(tf.constant([1]))
    with pytest.raises(Exception, match="not equal"):
        check(tf.constant([2]))
