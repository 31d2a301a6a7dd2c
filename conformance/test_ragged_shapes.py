"""`DynamicRaggedShape`, and the functions that take one."""

import tensorflow as tf
from absl.testing import parameterized

Shape, ragged = tf.experimental.DynamicRaggedShape, tf.ragged.constant
MODES = (("eager", lambda function: function), ("traced", tf.function))


def plain(value):
    return value.to_list() if isinstance(value, tf.RaggedTensor) else value.numpy().tolist()


class RaggedShapesTest(tf.test.TestCase, parameterized.TestCase):
    def test_what_a_shape_says(self):
        shape = tf.shape(ragged([[[1, 2]], [], [[3, 4], [5, 6]]], ragged_rank=1))
        self.assertEqual(repr(shape), "<DynamicRaggedShape lengths=[3, (1, 0, 2), 2] num_row_partitions=1>")
        self.assertEqual((shape.rank, shape.inner_rank, shape.dtype), (3, 2, tf.int32))
        self.assertEqual([int(shape[0]), int(shape[-1]), plain(shape.inner_shape)], [3, 2, [3, 2]])
        self.assertEqual([shape.is_uniform(axis) for axis in range(3)], [True, False, True])
        self.assertEqual([shape[:stop].static_lengths() for stop in (1, 2)], [[3], [3, (1, 0, 2)]])
        self.assertRaises(ValueError, lambda: shape[1])

    def test_from_lengths(self):
        shape = Shape.from_lengths([2, 2, (1, 0, 2, 1), 3])
        self.assertEqual((shape.static_lengths(), shape.num_row_partitions), ([2, 2, (1, 0, 2, 1), 3], 2))
        self.assertEqual(Shape.from_lengths([2, 3, 4], 1)[1:].static_lengths(), [3, 4])
        self.assertRaises(ValueError, Shape.from_lengths, [3, (1, 2)])

    @parameterized.named_parameters(*MODES)
    def test_reshape_and_fill(self, run):
        def results(x):
            shape = tf.shape(x)
            filled = tf.zeros(shape), tf.ones(shape, tf.int32), tf.fill(shape, 7)
            return tf.reshape(x, [-1, 1]), tf.reshape(tf.range(3), shape), *filled

        wanted = [[[4], [5], [6]], [[0], [1, 2]], [[0], [0, 0]], [[1], [1, 1]], [[7], [7, 7]]]
        self.assertEqual(list(map(plain, run(results)(ragged([[4], [5, 6]])))), wanted)

    @parameterized.parameters(
        ("a", [2, (1, 2)], [[b"a"], [b"a", b"a"]]),
        ([[1], [2]], [2, (0, 3)], [[], [2, 2, 2]]),
        ([1, 2], [2, (2, 1), 2], [[[1, 2], [1, 2]], [[1, 2]]]),
        ([1, 2], [2, 2], [[1, 2], [1, 2]]),
    )
    def test_broadcast_a_dense_tensor(self, value, lengths, wanted):
        self.assertEqual(plain(tf.broadcast_to(tf.constant(value), Shape.from_lengths(lengths))), wanted)

    def test_broadcast_a_ragged_tensor(self):
        rows = ragged([[1.0], [2.0, 3.0]])
        with tf.GradientTape() as tape:
            tape.watch(rows.values)
            twice = tf.broadcast_to(rows, Shape.from_lengths([2, 2, (1, 2, 1, 2)]))
        self.assertEqual(plain(twice), [[[1], [2, 3]]] * 2)
        self.assertAllEqual(tf.convert_to_tensor(tape.gradient(twice.flat_values, rows.values)), [2, 2, 2])

    @parameterized.parameters(([[1, 2], [3, 4]], [2, (1, 2)]), ([[1], [2]], [1, (2,)]))
    def test_what_does_not_broadcast(self, value, lengths):
        with self.assertRaises((ValueError, tf.errors.InvalidArgumentError)):
            tf.broadcast_to(tf.constant(value), Shape.from_lengths(lengths))

    def test_broadcast_two_shapes(self):
        both = tf.broadcast_dynamic_shape(Shape.from_lengths([2, (1, 2), 1]), Shape.from_lengths([2, 1, 3]))
        self.assertEqual(both.static_lengths(), [2, (1, 2), 3])
