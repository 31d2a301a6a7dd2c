"""Reshaping, slicing, joining and padding."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import case, normal, refusal

X = normal(3, 4, 5, dtype=np.float64)
M = normal(3, 4, dtype=np.float64)
N = normal(3, 4, dtype=np.float64, seed=1)
WORDS = np.array([[b"a", b"bc"], [b"", b"d\0"]], object)
ONE = np.int32(1)


def same(name, function, *inputs, **options):
    """A case whose function means the same on NumPy arrays."""
    return case(name, function, list(inputs), function, **options)


class ShapingTest(harness.Suite):
    cases = [
        case("reshape", lambda x: tf.reshape(x, [-1, 6]), [X], lambda x: x.reshape(-1, 6), gradient=True),
        case("reshape_empty", lambda x: tf.reshape(x, [0, -1]), [np.zeros((0, 2, 3))], np.zeros((0, 6))),
        case("expand_squeeze", lambda x: tf.squeeze(tf.expand_dims(x[:1], -1), 0), [M], M[0, :, None], gradient=True),
        case("transpose", lambda x: tf.transpose(x, [2, 0, 1]), [X], X.transpose(2, 0, 1), gradient=True),
        case("adjoint", lambda x: tf.linalg.matrix_transpose(x, conjugate=True), [M + 1j * N], (M - 1j * N).T),
        case(
            "broadcast",
            lambda x: tf.broadcast_to(x, [2, 3, 4]),
            [M[:, :1]],
            np.tile(M[:, :1], (2, 1, 4)),
            gradient=True,
        ),
        case("fill", lambda x, v: tf.fill(tf.shape(x), v), [M, np.float64(2)], np.full((3, 4), 2.0), gradient=True),
        case("bitcast_down", lambda x: tf.bitcast(x, tf.uint8), [np.uint16([258, 3])], np.uint8([[2, 1], [3, 0]])),
        case("bitcast_up", lambda x: tf.bitcast(x, tf.float16), [np.uint8([[0, 60]])], np.float16([1])),
        case("invert", tf.math.invert_permutation, [[2, 0, 1]], [1, 2, 0]),
        case("string_zeros", tf.zeros_like, [WORDS], np.full((2, 2), b"", object), xla=False),
        case("eye", lambda x: tf.eye(tf.shape(x)[0], 4, [2]), [M], np.tile(np.eye(3, 4, dtype=np.float32), (2, 1, 1))),
        case("meshgrid", lambda a, b: tuple(tf.meshgrid(a, b)), [M[0], M[:, 0]], tuple(np.meshgrid(M[0], M[:, 0]))),
        refusal("reshape_misfit", lambda x: tf.reshape(x, [5]), [M]),
        refusal("squeeze_wide_axis", lambda x: tf.squeeze(x, 0), [M], match="Can not squeeze"),
        refusal("not_a_permutation", tf.math.invert_permutation, [[0, 0, 1]], match="duplicated"),
    ]

    def test_a_partly_known_shape_stays_known(self):
        with tf.Graph().as_default():
            x = tf.compat.v1.placeholder(tf.float32, [None, 3, 4])
            batch = tf.shape(x)[0]
            self.assertEqual(tf.reshape(x, [batch, 12]).shape.as_list(), [None, 12])
            self.assertEqual(tf.zeros([batch, 7]).shape.as_list(), [None, 7])
            self.assertEqual(tf.tile(x, [batch, 2, 1]).shape.as_list(), [None, 6, 4])
            self.assertEqual(x[:batch, 0].shape.as_list(), [None, 4])
            self.assertEqual(tf.pad(x, [[0, batch], [1, 1], [0, 0]]).shape.as_list(), [None, 5, 4])


class SlicingTest(harness.Suite):
    cases = [
        same("mixed", lambda x: x[-1, None, ::-2, 1:9], X, gradient=True),
        same("ellipsis", lambda x: x[..., None, 3:0:-1], X, gradient=True),
        same("empty", lambda x: x[2:1], X),
        same("strings", lambda x: x[1, 1:], WORDS, xla=False),
        same("run_time_index", lambda x, i: x[:, i - 3], X, ONE, gradient=True),
        same("run_time_index_and_range", lambda x, i: x[i, 1:3, ::-2], X, ONE, gradient=True),
        same("run_time_range", lambda x, i: x[i : i + 5], X, ONE, gradient=True),
        case("slice", lambda x: tf.slice(x, [1, 2], [2, -1]), [M], M[1:, 2:], gradient=True),
        case("run_time_begin", lambda x, i: tf.slice(x, [i, 1], [1, -1]), [M, ONE], M[1:2, 1:], gradient=True),
        refusal("index_past_the_end", lambda x, i: x[i], [M, np.int32(3)], match="slice index 3 of dimension 0"),
        refusal("slice_past_the_end", lambda x, i: tf.slice(x, [i, 0], [3, 1]), [M, ONE]),
        refusal("too_many_indices", lambda x: x[0, 0, 0], [M], match="out of range"),
    ]

    def test_a_slice_of_a_variable_can_be_assigned(self):
        variable = tf.Variable(np.zeros((3, 3), np.int32))
        variable[::-2, 1].assign([1, 2])
        tf.function(lambda i: variable[i, 1:].assign([7, 8]))(tf.constant(1))
        self.assertAllEqual(variable, [[0, 2, 0], [0, 7, 8], [0, 1, 0]])

    def test_second_derivative_through_a_slice(self):
        x = tf.constant([1.0, 2.0, 3.0])
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                y = x[::2] ** 3
            first = inner.gradient(y, x)
        self.assertAllClose(outer.gradient(first, x), [6, 0, 18])


class JoiningTest(harness.Suite):
    cases = [
        case("stack", lambda a, b: tf.stack([a, b], -1), [M, N], np.stack([M, N], -1), gradient=True),
        case("unstack", lambda x: tuple(tf.unstack(x, 4, 1)), [M], tuple(M.T), gradient=True),
        case("concat", lambda a, b: tf.concat([a, b], -1), [M, N[:, :1]], np.hstack([M, N[:, :1]]), gradient=True),
        case("split", lambda x: tuple(tf.split(x, 2, 1)), [M], (M[:, :2], M[:, 2:]), gradient=True),
        case("split_sizes", lambda x: tuple(tf.split(x, [-1, 0, 1])), [M], (M[:2], M[:0], M[2:]), gradient=True),
        case("tile", lambda x: tf.tile(x, [2, 3]), [M], np.tile(M, (2, 3)), gradient=True),
        case("repeat", lambda x: tf.repeat(x, 2, 1), [M], M.repeat(2, 1), gradient=True),
        case("repeat_each", lambda x, n: tf.repeat(x, n, 0), [M, [2, 0, 1]], M.repeat([2, 0, 1], 0), gradient=True),
        case("stack_strings", lambda x: tf.stack(tf.unstack(x[1], 2)), [WORDS], WORDS[1], xla=False),
        refusal("concat_misfit", lambda a, b: tf.concat([a, b], 0), [M, M.T], match="must be equal"),
        refusal("uneven_split", lambda x: tf.split(x, 2), [M], match="evenly divide"),
    ]


class PaddingTest(harness.Suite):
    cases = [
        case("zeros", lambda x: tf.pad(x, [[1, 0], [0, 2]]), [M], np.pad(M, [[1, 0], [0, 2]]), gradient=True),
        case("constant", lambda x: tf.pad(x, [[1, 1]], constant_values=7), [[1, 2]], [7, 1, 2, 7]),
        case("strings", lambda x: tf.pad(x, [[0, 1]]), [WORDS[0]], np.array([b"a", b"bc", b""], object), xla=False),
        *[
            case(
                mode,
                lambda x, mode=mode: tf.pad(x, [[2, 1], [0, 3]], mode),
                [M],
                np.pad(M, [[2, 1], [0, 3]], mode),
                gradient=True,
            )
            for mode in ("reflect", "symmetric")
        ],
        case("reverse", lambda x: tf.reverse(x, [0, -1]), [X], X[::-1, :, ::-1], gradient=True),
        case("roll", lambda x, n: tf.roll(x, [n, -5], [0, 1]), [M, ONE], np.roll(M, (1, -5), (0, 1)), gradient=True),
        case(
            "reverse_sequence",
            lambda x, n: tf.reverse_sequence(x, n, seq_axis=0, batch_axis=1),
            [np.arange(6.0).reshape(3, 2), [2, 3]],
            np.float64([[2, 5], [0, 3], [4, 1]]),
            gradient=True,
        ),
        refusal("reflect_too_far", lambda x: tf.pad(x, [[3, 0], [0, 0]], "REFLECT"), [M], match="less than"),
        refusal("sequence_too_long", lambda x, n: tf.reverse_sequence(x, n, 1, 0), [M, [1, 5, 0]], match="seq_lens"),
    ]


IMAGE = np.arange(16.0).reshape(1, 4, 4, 1)
DEEP = np.float64([[[[0, 1, 4, 5], [2, 3, 6, 7]], [[8, 9, 12, 13], [10, 11, 14, 15]]]])
ROW, PHASES = np.float64([[1, 2, 3]]), np.float64([[0, 2], [1, 3]])


class BlockTest(harness.Suite):
    cases = [
        case("space_to_depth", lambda x: tf.nn.space_to_depth(x, 2), [IMAGE], DEEP, gradient=True),
        case("depth_to_space", lambda x: tf.nn.depth_to_space(x, 2), [DEEP], IMAGE, gradient=True),
        case("space_to_batch", lambda x: tf.space_to_batch(x, [2], [[1, 0]]), [ROW], PHASES, gradient=True),
        case("batch_to_space", lambda x: tf.batch_to_space(x, [2], [[1, 0]]), [PHASES], ROW, gradient=True),
        refusal("indivisible", lambda x: tf.nn.space_to_depth(x, 3), [IMAGE], match="divisible"),
    ]


SQUARE = np.arange(1.0, 10).reshape(3, 3)
BAND = np.float64([[0, 2, 6], [1, 5, 9], [4, 8, 0]])


class DiagonalTest(harness.Suite):
    cases = [
        case("diag", tf.linalg.diag, [M], np.stack([np.diag(row) for row in M]), gradient=True),
        case(
            "diag_above",
            lambda x: tf.linalg.diag(x, k=1),
            [M[0]],
            np.diag(M[0], 1),
            gradient=True,
            unknown_shapes=False,
        ),
        case(
            "diag_band",
            lambda x: tf.linalg.diag(x, k=(-1, 1)),
            [BAND],
            np.triu(np.tril(SQUARE, 1), -1),
            gradient=True,
            unknown_shapes=False,
        ),
        case("diag_part", tf.linalg.diag_part, [X], X.diagonal(0, 1, 2), gradient=True),
        case(
            "diag_part_band",
            lambda x: tf.linalg.diag_part(x, k=(-1, 1)),
            [SQUARE],
            BAND,
            gradient=True,
            unknown_shapes=False,
        ),
        case("set_diag", tf.linalg.set_diag, [M, N[:, 0]], np.where(np.eye(3, 4), N[:, :1], M), gradient=True),
        case("band_part", lambda x: tf.linalg.band_part(x, -1, 1), [X], np.tril(X, 1), gradient=True),
        case("tensor_diag", tf.linalg.tensor_diag, [M], np.diag(M.ravel()).reshape(3, 4, 3, 4), gradient=True),
    ]
