"""Every kind of linear operator against its dense matrix, and as a composite tensor."""

import functools
import os

import numpy as np
import tensorflow as tf
from absl.testing import parameterized
from tensorflow.python.ops.linalg import linear_operator_addition

la = tf.linalg
RNG = np.random.RandomState(0)
SMALL, OTHER, FULL = (RNG.randn(*shape) + 3 * np.eye(shape[-1]) for shape in [(3, 2, 2), (2, 2), (3, 4, 4)])
TALL, DIAG, BANDS = RNG.randn(4, 2), RNG.rand(3, 4) + 1, RNG.rand(3, 3, 4) + [[0], [3], [0]]
SPECTRUM = RNG.rand(3, 4) + 1 + 1j * RNG.rand(3, 4)
full = functools.partial(la.LinearOperatorFullMatrix, is_non_singular=True)


def tridiagonal(bands):
    return np.diag(bands[0, :-1], 1) + np.diag(bands[1]) + np.diag(bands[2, 1:], -1)


def circulant(spectrum):
    fourier = functools.reduce(np.kron, [np.fft.fft(np.eye(size)) for size in spectrum.shape])
    return np.linalg.solve(fourier, spectrum.reshape(-1, 1) * fourier)


def each(function, batch):
    return np.stack([function(member) for member in batch])


ZEROS = np.zeros((2, 2))
KINDS = [  # each is a batch of three 4 by 4 matrices
    ("full", lambda: full(FULL), FULL),
    ("diag", lambda: la.LinearOperatorDiag(DIAG), each(np.diag, DIAG)),
    ("triangular", lambda: la.LinearOperatorLowerTriangular(FULL), np.tril(FULL)),
    ("identity", lambda: la.LinearOperatorIdentity(4, [3], tf.float64), np.tile(np.eye(4), (3, 1, 1))),
    ("scaled", lambda: la.LinearOperatorScaledIdentity(4, DIAG[:, 0]), DIAG[:, :1, None] * np.eye(4)),
    ("adjoint", lambda: full(FULL).H, FULL.swapaxes(1, 2)),
    ("inverse", lambda: full(FULL).inverse(), np.linalg.inv(FULL)),
    ("composition", lambda: full(FULL) @ full(FULL[0]), FULL @ FULL[0]),
    ("tridiag", lambda: la.LinearOperatorTridiag(BANDS), each(tridiagonal, BANDS)),
    ("circulant", lambda: la.LinearOperatorCirculant(SPECTRUM, tf.complex128), each(circulant, SPECTRUM)),
    (
        "circulant_2d",
        lambda: la.LinearOperatorCirculant2D(SPECTRUM.reshape(3, 2, 2), tf.complex128),
        each(circulant, SPECTRUM.reshape(3, 2, 2)),
    ),
    (
        "kronecker",
        lambda: la.LinearOperatorKronecker([full(SMALL), full(OTHER)]),
        each(lambda small: np.kron(small, OTHER), SMALL),
    ),
    (
        "block_diag",
        lambda: la.LinearOperatorBlockDiag([full(SMALL), full(OTHER)]),
        each(lambda small: np.block([[small, ZEROS], [ZEROS, OTHER]]), SMALL),
    ),
    (
        "block_triangular",
        lambda: la.LinearOperatorBlockLowerTriangular([[full(SMALL)], [full(OTHER.T), full(OTHER)]]),
        each(lambda small: np.block([[small, ZEROS], [OTHER.T, OTHER]]), SMALL),
    ),
    (
        "low_rank",
        lambda: la.LinearOperatorLowRankUpdate(full(FULL), TALL, DIAG[0, :2], TALL[::-1].copy()),
        FULL + TALL * DIAG[0, :2] @ TALL[::-1].T,
    ),
]


class EveryKindTest(tf.test.TestCase, parameterized.TestCase):
    @parameterized.named_parameters(KINDS)
    def test_agrees_with_its_matrix(self, make, dense):
        operator = make()
        members = 3 if isinstance(operator, la.LinearOperatorTridiag) else 1  # the others broadcast
        x = np.tile(TALL, (members, 1, 1)).astype(dense.dtype)
        self.assertEqual(operator.shape, dense.shape)
        self.assertAllClose(operator.to_dense(), dense)
        for adjoint, matrix in [(False, dense), (True, dense.conj().swapaxes(1, 2))]:
            self.assertAllClose(operator.matmul(x, adjoint), matrix @ x)
            self.assertAllClose(operator.matmul(x.swapaxes(1, 2), adjoint, True), matrix @ x)
            self.assertAllClose(operator.solve(x, adjoint), np.linalg.inv(matrix) @ x)
        self.assertAllClose(operator.matvec(x[..., 0]), dense @ x[0, :, 0])
        self.assertAllClose(operator.determinant(), np.linalg.det(dense))
        self.assertAllClose(operator.log_abs_determinant(), np.linalg.slogdet(dense)[1])
        self.assertAllClose(operator.diag_part(), np.diagonal(dense, axis1=1, axis2=2))
        self.assertAllClose(operator.inverse().to_dense(), np.linalg.inv(dense))

    @parameterized.named_parameters(KINDS)
    def test_passes_through_a_function(self, make, dense):
        same = tf.function(lambda operator: operator)
        results = [same(make()), same(make())]
        self.assertIs(type(results[0]), type(make()))
        self.assertAllClose(results[1].to_dense(), dense)
        self.assertEqual(same.experimental_get_tracing_count(), 1)

    @parameterized.named_parameters(KINDS)
    def test_indexing_picks_from_the_batch(self, make, dense):
        self.assertAllClose(make()[1].to_dense(), dense[1])
        self.assertAllClose(make()[None, 1:].to_dense(), dense[None, 1:])


class StructureTest(tf.test.TestCase):
    def test_blocks_come_and_go_as_lists(self):
        _, make, dense = KINDS[13]
        x = TALL[:, 0]
        top, bottom = make().matvec([x[:2], np.tile(x[2:], (3, 1))])
        self.assertAllClose(tf.concat([top, bottom], -1), dense @ x)
        self.assertAllClose(tf.concat(make().solvevec([top, bottom]), -1), [x] * 3)

    def test_zeros(self):
        zeros = la.LinearOperatorZeros(2, 4, [3], tf.float64, is_self_adjoint=False, is_square=False)
        self.assertAllEqual(zeros.matmul(TALL), np.zeros((3, 2, 2)))

    def test_diagonal_operators_stay_diagonal(self):
        diag = la.LinearOperatorDiag(DIAG, is_positive_definite=True)
        (total,) = linear_operator_addition.add_operators([diag, la.LinearOperatorIdentity(4, dtype=tf.float64)])
        for result, values in [(diag @ diag, DIAG**2), (diag.cholesky(), DIAG**0.5), (total, DIAG + 1)]:
            self.assertIsInstance(result, la.LinearOperatorDiag)
            self.assertAllClose(result.diag, values)

    def test_a_product_with_its_adjoint_is_positive_definite(self):
        self.assertAllClose((gram := (one := full(OTHER)) @ one.H).cholesky().to_dense(), la.cholesky(gram.to_dense()))

    def test_linalg_functions_take_operators(self):
        self.assertAllClose(tf.matmul(TALL, full(OTHER), adjoint_b=True), TALL @ OTHER.T)
        self.assertAllClose(la.inv(full(OTHER), adjoint=True).to_dense(), np.linalg.inv(OTHER.T))
        self.assertAllClose(la.trace(full(OTHER)), OTHER.trace())

    def test_a_variable_is_followed_and_saved_under_its_private_name(self):
        variable = tf.Variable([1.0, 2.0])
        operator, trace = la.LinearOperatorDiag(variable), tf.function(lambda operator: operator.trace())
        self.assertEqual(float(trace(operator)), 3.0)
        variable.assign([3.0, 4.0])
        self.assertEqual(float(trace(operator)), 7.0)
        path = tf.train.Checkpoint(a=operator).write(os.path.join(self.get_temp_dir(), "operator"))
        self.assertAllEqual(tf.train.load_variable(path, "a/_diag/.ATTRIBUTES/VARIABLE_VALUE"), [3.0, 4.0])

    def test_is_a_loop_variable(self):
        @tf.function
        def doubled(operator):
            def step(i, operator):
                return i + 1, la.LinearOperatorDiag(2 * operator.diag)

            return tf.while_loop(lambda i, _: i < 3, step, (0, operator))[1]

        self.assertAllEqual(doubled(la.LinearOperatorDiag([1.0, 2.0])).diag, [8.0, 16.0])
