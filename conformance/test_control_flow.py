"""Branches, loops and TensorArray, with their gradients, on NumPy and on XLA."""

import contextlib

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import backend, harness
from conformance.harness import case, normal, refusal

v1 = tf.compat.v1
X, W = normal(4, 3, dtype=np.float64, seed=1), normal(3, 3, dtype=np.float64, seed=2)
both_tiers = parameterized.named_parameters(("numpy", contextlib.nullcontext), ("xla", backend.xla_always))


def _power_below(x, limit=None):
    return tf.while_loop(lambda p: p < 50.0, lambda p: [p * x], [x], maximum_iterations=limit)[0]


def _recurrence(x, w):
    return tf.scan(lambda h, row: tf.reshape(tf.tanh(row + tf.linalg.matvec(w, h)), [3]), x, tf.zeros([3], x.dtype))


def _recurrence_in_numpy(x, w):
    states = [np.zeros(3)]
    for row in x:
        states.append(np.tanh(row + w @ states[-1]))
    return np.stack(states[1:])


def _nested(x):
    def outer(i, total):
        return i + 1, tf.while_loop(lambda j, _: j < 2, lambda j, t: (j + 1, tf.sin(t) + x), [0, total])[1]

    return tf.while_loop(lambda i, _: i < 2, outer, [0, x])[1]


def _nested_in_numpy(x):
    total = x
    for _ in range(4):
        total = np.sin(total) + x
    return total


def _alternating(x):
    def step(i, h):
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: h * h, lambda: tf.cos(h) * x)

    return tf.while_loop(lambda i, _: i < 3, step, [0, x])[1]


def _growing(x):
    invariants = [tf.TensorShape([]), tf.TensorShape([None])]
    return tf.while_loop(lambda i, _: i < 2, lambda i, h: (i + 1, tf.concat([h, h * h], 0)), [0, x], invariants)[1]


def _scattered(x):
    array = tf.TensorArray(x.dtype, 4, clear_after_read=False).scatter([3, 1, 0, 2], x)
    return array.gather([1, 3]), array.read(0), array.concat()


class ControlFlowValuesTest(harness.Suite):
    cases = [
        case(
            "cond_true",
            lambda x: tf.cond(x > 0, lambda: tf.sqrt(x), lambda: 3 * x),
            [np.float64(4)],
            2.0,
            gradient=True,
        ),
        case(
            "cond_false",
            lambda x: tf.cond(x > 0, lambda: tf.sqrt(x), lambda: 3 * x),
            [np.float64(-4)],
            -12.0,
            gradient=True,
        ),
        case(
            "cond_shapes", lambda p: tf.cond(p > 0, lambda: tf.ones([2]), lambda: tf.zeros([3])), [0], np.zeros(3, "f")
        ),
        case("untaken_error", lambda i: tf.cond(i < 2, lambda: tf.gather([1, 2], i), lambda: -i), [5], -5),
        refusal("taken_error", lambda i: tf.cond(i > 2, lambda: tf.gather([1, 2], i), lambda: -i), [5], "not in"),
        case("case", lambda x: tf.case([(x < 0, lambda: -x), (x < 9, lambda: x * 2)], lambda: x), [3], 6),
        case("switch_default", lambda i: tf.switch_case(i, [lambda: 1, lambda: 2], lambda: i * 2) + i, [-4], -12),
        case("unbounded_loop", _power_below, [np.float64(2)], 64.0, gradient=True),
        case("bounded_loop", lambda x: _power_below(x, 3), [np.float64(2)], 16.0, gradient=True),
        case("bound_not_reached", lambda x: _power_below(x, 9), [np.float64(3)], 81.0, gradient=True),
        case("no_iterations", _power_below, [np.float64(60)], 60.0, gradient=True),
        case("scan", _recurrence, [X, W], _recurrence_in_numpy, gradient=True),
        case(
            "scan_reversed", lambda x: tf.scan(tf.add, x, reverse=True), [X], np.cumsum(X[::-1], 0)[::-1], gradient=True
        ),
        case("map", lambda x: tf.map_fn(lambda row: row * row[0], x), [X], X * X[:, :1], gradient=True),
        case("fold", lambda x: tf.foldr(lambda a, b: a * 2 - b, x), [[1, 2, 3]], 7),
        case("nested_loops", _nested, [W], _nested_in_numpy, gradient=True),
        case("cond_in_loop", _alternating, [W], (np.cos(W * W) * W) ** 2, gradient=True),
        case("growing", _growing, [np.array([2.0])], np.array([2.0, 4, 4, 16]), gradient=True),
        case("array_scatter", _scattered, [X], (X[[1, 0]], X[2], X[[2, 1, 3, 0]].ravel()), gradient=True),
        refusal(
            "error_in_loop",
            lambda n: tf.while_loop(lambda i, _: i < n, lambda i, s: (i + 1, s + tf.gather([1, 2], i)), [0, 0]),
            [3],
            r"= 2 is not in \[0, 2\)",
        ),
    ]


class ControlFlowStateTest(tf.test.TestCase, parameterized.TestCase):
    @both_tiers
    def test_only_the_branch_taken_writes(self, tier):
        ups, downs = tf.Variable(0), tf.Variable(0)
        step = tf.function(lambda x: tf.cond(x > 0, lambda: ups.assign_add(x), lambda: downs.assign_sub(x)))
        with tier():
            for x in (3, -4, 5):
                step(tf.constant(x))
        self.assertEqual((int(ups), int(downs)), (8, 4))

    @both_tiers
    def test_a_loop_draws_afresh_and_continues_its_stream(self, tier):
        tf.random.set_seed(3)
        draws = tf.function(lambda: tf.map_fn(lambda _: tf.random.uniform([], seed=1), tf.zeros([3])))
        with tier():
            values = np.concatenate([draws(), draws()])
        self.assertLen(set(values.tolist()), 6)

    @both_tiers
    def test_a_lookup_in_a_loop_has_a_dense_gradient(self, tier):
        table = tf.Variable(np.arange(8.0).reshape(4, 2))

        @tf.function
        def gradient(ids):
            with tf.GradientTape() as tape:
                total = tf.foldl(
                    lambda so_far, i: so_far * 2 + tf.gather(table, [i]), ids, tf.zeros([1, 2], tf.float64)
                )
            return tape.gradient(total, table)

        with tier():
            self.assertAllEqual(gradient(tf.constant([2, 0, 2]))[:, 0], [2, 0, 5, 0])

    @both_tiers
    def test_with_the_old_control_flow_it_has_slices(self, tier):
        v1.disable_control_flow_v2()
        self.addCleanup(v1.enable_control_flow_v2)
        with tf.Graph().as_default(), v1.Session() as session, tier():
            table = tf.ones([4, 2])
            total = tf.foldl(
                lambda so_far, i: so_far * 2 + tf.gather(table, [i]), tf.constant([2, 0, 2]), tf.zeros([1, 2])
            )
            (slices,) = tf.gradients(total, table)
            self.assertIsInstance(slices, tf.IndexedSlices)
            self.assertAllEqual(session.run(tf.convert_to_tensor(slices))[:, 0], [2, 0, 5, 0])

    @parameterized.named_parameters(
        ("old_loop", False, lambda t, on: tf.map_fn(lambda i: tf.gather(t, i), tf.constant([3]), tf.float32), [0, 3]),
        ("old_one_branch", False, lambda t, on: tf.cond(on, lambda: tf.gather(t, 3), lambda: tf.zeros(2)), [3]),
        ("old_both", False, lambda t, on: tf.cond(on, lambda: tf.gather(t, 3), lambda: tf.gather(t, 1)), [0, 1, 2, 3]),
        ("old_mixed", False, lambda t, on: tf.cond(on, lambda: tf.gather(t, 3), lambda: t[0]), None),
        ("both", True, lambda t, on: tf.cond(on, lambda: tf.gather(t, 3), lambda: tf.gather(t, 1)), [3]),
        ("mixed", True, lambda t, on: tf.cond(on, lambda: tf.gather(t, 3), lambda: t[0]), [3]),
        ("after", True, lambda t, on: tf.gather(tf.cond(on, t.read_value, lambda: t * 2), 3), [3]),
    )
    def test_which_rows_a_lookup_moves(self, is_v2, lookup, rows):
        if not is_v2:
            v1.disable_control_flow_v2()
            self.addCleanup(v1.enable_control_flow_v2)
        with tf.Graph().as_default(), v1.Session() as session:
            table, on = tf.Variable(tf.ones([4, 2])), v1.placeholder(tf.bool, [])
            (gradient,) = tf.gradients(lookup(table, on), table)
            session.run(table.initializer)
            self.assertAllEqual(session.run(tf.convert_to_tensor(gradient), {on: True})[:, 0], [0, 0, 0, 1])
            is_sparse = isinstance(gradient, tf.IndexedSlices)
            self.assertEqual(sorted(set(session.run(gradient.indices, {on: True}))) if is_sparse else None, rows)

    @both_tiers
    def test_a_list_keeps_to_its_limit(self, tier):
        @tf.function
        def filled(count):
            items = tf.raw_ops.EmptyTensorList(element_shape=[1], max_num_elements=3, element_dtype=tf.float32)
            items = tf.while_loop(
                lambda i, _: i < count,
                lambda i, items: (i + 1, tf.raw_ops.TensorListPushBack(input_handle=items, tensor=[1.0])),
                (0, items),
            )[1]
            return tf.raw_ops.TensorListStack(input_handle=items, element_shape=[1], element_dtype=tf.float32)

        with tier():
            self.assertAllEqual(filled(3), [[1], [1], [1]])
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "full list list size: 3 max_num_elements: 3"):
                filled(4)

    def test_a_write_that_never_runs_still_tells_an_array_its_shape(self):
        @tf.function
        def large_rows(rows):
            found, count = tf.TensorArray(rows.dtype, 1, dynamic_size=True), 0
            for row in rows:
                if row[0] == 0:
                    continue
                if row[0] > 5:
                    found, count = found.write(count, row), count + 1
            return found.stack()

        self.assertAllEqual(large_rows(tf.constant([[0, 1], [2, 3]])), [[0, 0]])
        self.assertAllEqual(large_rows(tf.constant([[6, 1], [7, 3]])), [[6, 1], [7, 3]])

    def test_an_old_tensor_array_is_one_resource(self):
        v1.disable_control_flow_v2()
        self.addCleanup(v1.enable_control_flow_v2)
        with tf.Graph().as_default(), v1.Session() as session:
            blank = tf.TensorArray(tf.float32, 3, element_shape=[])
            array = blank.write(2, 5.0)
            with tf.control_dependencies([array.flow]):
                self.assertEqual(session.run(blank.read(2)), 5)
            self.assertAllEqual(session.run(array.unstack([1.0]).stack()), [1, 0, 5])
            first, second = array.read(2), array.read(2)
            self.assertEqual([session.run(first), session.run(second)], [5, 5])
            with tf.control_dependencies([first]), self.assertRaisesOpError("read index 2 twice"):
                session.run(array.read(2))
            with self.assertRaisesOpError("already been written"):
                session.run(array.write(2, 6.0).stack())

    @parameterized.named_parameters(
        ("normal", lambda x: tf.random.normal([2], seed=3), lambda: tf.random.normal([4, 2], seed=3)),
        ("gamma", lambda x: tf.random.gamma([2], 2.0, seed=3), lambda: tf.random.gamma([4, 2], 2.0, seed=3)),
        (
            "categorical",
            lambda x: tf.random.categorical([[x, 0, 0]], 2, seed=3)[0],
            lambda: tf.random.categorical(tf.pad(tf.range(4.0)[:, None], [[0, 0], [0, 2]]), 2, seed=3),
        ),
    )
    def test_a_vectorized_function_draws_for_all_rows_at_once(self, per_row, at_once):
        with tf.Graph().as_default(), v1.Session() as session:
            self.assertAllEqual(*session.run([tf.vectorized_map(per_row, tf.range(4.0)), at_once()]))

    def test_a_case_with_many_branches(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.float32, [])
            y = tf.case([(x < i, lambda i=i: x * x * i) for i in range(40)], lambda: x)
            fetches = [y, *tf.gradients(y, x)]
            for _ in range(6):
                self.assertEqual(session.run(fetches, {x: 38}), [38 * 38 * 39, 2 * 38 * 39])

    @both_tiers
    def test_second_derivative_of_a_loop_and_a_branch(self, tier):
        with tf.Graph().as_default(), v1.Session() as session, tier():
            x = v1.placeholder(tf.float32, [])
            cube = tf.while_loop(lambda i, _: i < 2, lambda i, p: (i + 1, p * x), [0, x])[1]
            y = tf.cond(x > 0, lambda: cube * x, lambda: cube)
            curvature = tf.gradients(tf.gradients(y, x), x)[0]
            self.assertEqual([session.run(curvature, {x: value}) for value in (2, -2)], [48, -12])

    @both_tiers
    def test_tapes_around_a_function_with_a_loop(self, tier):
        x = tf.Variable(2.0)
        fourth = tf.function(lambda: tf.while_loop(lambda i, _: i < 3, lambda i, p: (i + 1, p * x), [0, x + 0])[1])
        with tier():
            with tf.GradientTape() as outer:
                with tf.GradientTape() as inner:
                    y = fourth()
                slope = inner.gradient(y, x)
            self.assertEqual((float(slope), float(outer.gradient(slope, x))), (32, 48))

    def test_a_shape_that_drifts_is_refused(self):
        with tf.Graph().as_default(), self.assertRaisesRegex(ValueError, "shape_invariants"):
            tf.while_loop(lambda h: tf.size(h) < 9, lambda h: [tf.concat([h, h], 0)], [tf.ones([1])])

    def test_a_raw_branch_does_not_depend_on_keyword_order(self):
        one, two = (tf.function(lambda n=n: tf.constant(n)).get_concrete_function() for n in (1, 2))
        self.assertAllEqual(tf.raw_ops.If(cond=True, input=[], Tout=[tf.int32], else_branch=two, then_branch=one), [1])
