"""Linear algebra and signal processing."""

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.signal
import tensorflow as tf

from conformance import harness
from conformance.harness import case, normal, refusal

la = tf.linalg


def matrices(*shape, seed=0, imaginary=False):
    real = normal(*shape, dtype=np.float64, seed=seed) + 2 * np.eye(*shape[-2:])
    return real + 1j * normal(*shape, dtype=np.float64, seed=seed + 100) if imaginary else real


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def gram(x):
    return tf.matmul(x, x, adjoint_b=True)


def from_svd(x):
    _, u, v = la.svd(x)
    return tf.matmul(u, v, adjoint_b=True)


def from_eigh(x):
    values, vectors = la.eigh(x)
    return tf.matmul(vectors * tf.exp(values), vectors, adjoint_b=True)


def from_eig(x):
    values, vectors = la.eig(x)
    return tf.math.real(vectors * tf.exp(values) @ la.inv(vectors))


def dense_bands(bands):
    return np.diag(bands[0, :-1], 1) + np.diag(bands[1]) + np.diag(bands[2, 1:], -1)


SQUARE, COMPLEX, RHS = matrices(2, 3, 3), matrices(3, 3, imaginary=True), matrices(2, 3, 2, seed=1)
TALL, WIDE = matrices(4, 2, imaginary=True), matrices(2, 3, imaginary=True)


class LinalgTest(harness.Suite):
    cases = [
        case("inverse", lambda x: la.inv(x, True), [COMPLEX], lambda x: adjoint(np.linalg.inv(x)), gradient=True),
        case("determinant", la.det, [SQUARE], np.linalg.det, gradient=True),
        case("log_determinant", lambda x: la.slogdet(x)[1], [SQUARE], lambda x: np.linalg.slogdet(x)[1], gradient=True),
        case("solve", la.solve, [SQUARE, RHS], np.linalg.solve, gradient=True),
        case(
            "triangular_solve",
            lambda a, b: la.triangular_solve(a, b, adjoint=True),
            [COMPLEX, RHS + 0j],
            lambda a, b: np.linalg.solve(adjoint(np.tril(a)), b),
            gradient=True,
        ),
        case(
            "banded_solve",
            lambda a, b: la.banded_triangular_solve(a, b),
            [matrices(2, 3) + 3, RHS],
            lambda a, b: np.linalg.solve(np.diag(a[0]) + np.diag(a[1, 1:], -1), b),
            gradient=True,
        ),
        case(
            "banded_solve_upper",
            lambda a, b: la.banded_triangular_solve(a, b, lower=False),
            [matrices(2, 3) + 3, RHS],
            lambda a, b: np.linalg.solve(np.diag(a[1]) + np.diag(a[0, :-1], 1), b),
            gradient=True,
        ),
        case(
            "cholesky",
            lambda x: la.cholesky(gram(x)),
            [COMPLEX],
            lambda x: np.linalg.cholesky(x @ adjoint(x)),
            gradient=True,
        ),
        # TensorFlow leaves the upper triangle of a failed factor uninitialised.
        case(
            "cholesky_fails_with_nan",
            lambda x: la.band_part(la.cholesky(x), -1, 0),
            [[[1.0, 2.0], [2.0, 1.0]]],
            [[np.nan, 0], [np.nan, np.nan]],
        ),
        case("lu", lambda x: la.lu_reconstruct(*la.lu(x)), [normal(2, 4, 4)], lambda x: x),
        case("lu_solve", lambda a, b: la.lu_solve(*la.lu(a), b), [SQUARE[:, ::-1], RHS], np.linalg.solve),
        *[
            each
            for name, x in {"tall": TALL, "wide": WIDE}.items()
            for each in (
                case(
                    f"qr_{name}",
                    lambda x: tuple(la.qr(x)),
                    [x],
                    lambda x: tuple(np.linalg.qr(x)),
                    gradient=True,
                    unknown_shapes=False,
                ),
                case(
                    f"svd_{name}",
                    from_svd,
                    [x],
                    lambda x: scipy.linalg.polar(x)[0],
                    gradient=True,
                    unknown_shapes=False,
                ),
                case(f"lstsq_{name}", la.lstsq, [x, x[:, :1] + 1], lambda a, b: np.linalg.pinv(a) @ b, gradient=True),
            )
        ],
        case(
            "eigh",
            lambda x: from_eigh(x + la.adjoint(x)),
            [COMPLEX / 4],
            lambda x: scipy.linalg.expm(x + adjoint(x)),
            gradient=True,
        ),
        case("eig", from_eig, [SQUARE[0]], scipy.linalg.expm, gradient=True, xla=False),
        case("expm", la.expm, [SQUARE * [[[0.1]], [[1.5]]]], scipy.linalg.expm, gradient=True),
        case("sqrtm", lambda x: la.sqrtm(gram(x)), [SQUARE[0]], lambda x: scipy.linalg.sqrtm(x @ x.T), gradient=True),
        case("logm", la.logm, [COMPLEX], scipy.linalg.logm, xla=False),
        case(
            "eigh_tridiagonal",
            lambda a, b: la.eigh_tridiagonal(a, b, select="i", select_range=(1, 2)),
            [SQUARE[0, 0], SQUARE[0, 1, :2]],
            lambda a, b: scipy.linalg.eigvalsh_tridiagonal(a, b)[1:],
            unknown_shapes=False,
            xla=False,
        ),
        case("pinv", la.pinv, [TALL.real], np.linalg.pinv),
        case("rank", la.matrix_rank, [np.ones((3, 3))], 1),
        case(
            "tridiagonal_product",
            la.tridiagonal_matmul,
            [COMPLEX, RHS[0] + 0j],
            lambda a, b: dense_bands(a) @ b,
            gradient=True,
        ),
        case(
            "tridiagonal_solve",
            la.tridiagonal_solve,
            [SQUARE[0], RHS[0]],
            lambda a, b: np.linalg.solve(dense_bands(a), b),
            gradient=True,
        ),
        case(
            "norms",
            lambda x: tuple(
                tf.norm(x, order, axis) for order, axis in [(3, 1), (1, (1, 2)), (2, (0, 2)), (np.inf, (2, 1))]
            ),
            [SQUARE],
            lambda x: tuple(np.linalg.norm(x, *each) for each in [(3, 1), (1, (1, 2)), (2, (0, 2)), (np.inf, (2, 1))]),
        ),
        refusal("singular", la.inv, [[[1.0, 2.0], [2.0, 4.0]]], match="not invertible"),
        refusal("not_square", la.det, [normal(2, 3)], match="must be equal|square"),
    ]


SIGNAL = normal(2, 16, dtype=np.float64)


def short_time(x):
    frames = np.lib.stride_tricks.sliding_window_view(x, 6, -1)[:, ::4]
    return np.fft.rfft(frames * scipy.signal.get_window("hann", 6), 8)


def there_and_back(x):
    window = tf.signal.inverse_stft_window_fn(2)
    return tf.signal.inverse_stft(tf.signal.stft(x, 8, 2), 8, 2, window_fn=window)[:, 6:-6]


class SignalTest(harness.Suite):
    cases = [
        case("fft", tf.signal.fft, [COMPLEX], np.fft.fft, gradient=True),
        case("ifft2d", tf.signal.ifft2d, [COMPLEX], np.fft.ifft2, tolerance=1e-6),
        case("rfft_cut", lambda x: tf.signal.rfft(x, [5]), [SIGNAL], lambda x: np.fft.rfft(x, 5)),
        case("rfft_odd", tf.signal.rfft, [SQUARE], np.fft.rfft, gradient=True),
        case("rfft2d_padded", lambda x: tf.signal.rfft2d(x, [4, 4]), [SQUARE], lambda x: np.fft.rfft2(x, (4, 4))),
        case("irfft", tf.signal.irfft, [COMPLEX], np.fft.irfft, gradient=True),
        case("shift", lambda x: tf.signal.ifftshift(x, -1), [SQUARE], lambda x: np.fft.ifftshift(x, -1)),
        *[
            case(
                f"dct_{kind}_{norm}",
                lambda x, kind=kind, norm=norm: tf.signal.dct(x, kind, norm=norm),
                [SQUARE],
                lambda x, kind=kind, norm=norm: scipy.fft.dct(x, kind, norm=norm),
                tolerance=1e-6,
                xla=kind == 1,
            )
            for kind, norm in [(1, None), (2, None), (3, None), (4, None), (2, "ortho"), (3, "ortho"), (4, "ortho")]
        ],
        case("frame", lambda x: tf.signal.frame(x, 3, 2, True, -1), [[1, 2, 3, 4]], [[1, 2, 3], [3, 4, -1]]),
        case("overlap", lambda x: tf.signal.overlap_and_add(x, 2), [[[1, 2, 3], [3, 4, 5]]], [1, 2, 6, 4, 5]),
        case("stft", lambda x: tf.signal.stft(x, 6, 4), [SIGNAL], short_time, gradient=True),
        case("inverse_stft", there_and_back, [SIGNAL], lambda x: x[:, 6:-6]),
        case(
            "mdct",
            lambda x: tf.signal.inverse_mdct(tf.signal.mdct(x, 8))[:, 4:-4],
            [SIGNAL],
            lambda x: x[:, 4:-4],
            tolerance=1e-6,
        ),
        case("odd_windows_are_symmetric", tf.signal.hamming_window, [5], np.hamming(5).astype(np.float32), xla=False),
        case("kaiser", tf.signal.kaiser_window, [6], np.kaiser(6, 12).astype(np.float32), xla=False),
    ]


def uses(operator, rhs):
    solved, product = operator.solve(rhs, adjoint=True), operator.matmul(la.adjoint(rhs), adjoint_arg=True)
    return (
        operator.to_dense(),
        solved,
        product,
        operator.determinant(),
        operator.log_abs_determinant(),
        operator.trace(),
    )


def dense_uses(matrix, rhs):
    solved, determinant = np.linalg.solve(adjoint(matrix), rhs), np.linalg.det(matrix)
    return matrix, solved, matrix @ rhs, determinant, np.log(abs(determinant)), np.trace(matrix)


def linear_operator(name, make, dense):
    inputs = [matrices(4, 4), matrices(4, 2)]
    return case(name, lambda x, rhs: uses(make(x), rhs), inputs, lambda x, rhs: dense_uses(dense(x), rhs), xla=False)


def corners(x):
    return [la.LinearOperatorFullMatrix(x[:2, :2], is_square=True), la.LinearOperatorLowerTriangular(x[2:, 2:])]


class LinearOperatorTest(harness.Suite):
    cases = [
        linear_operator("triangular", la.LinearOperatorLowerTriangular, np.tril),
        linear_operator("diagonal", lambda x: la.LinearOperatorDiag(x[0]), lambda x: np.diag(x[0])),
        linear_operator("identity", lambda x: la.LinearOperatorIdentity(4, dtype=x.dtype), lambda x: np.eye(4)),
        linear_operator("scaled", lambda x: la.LinearOperatorScaledIdentity(4, x[0, 0]), lambda x: x[0, 0] * np.eye(4)),
        linear_operator(
            "inverse_of_adjoint", lambda x: la.LinearOperatorFullMatrix(x).H.inverse(), lambda x: np.linalg.inv(x.T)
        ),
        linear_operator(
            "product", lambda x: la.LinearOperatorFullMatrix(x) @ la.LinearOperatorDiag(x[0]), lambda x: x * x[0]
        ),
        linear_operator(
            "blocks",
            lambda x: la.LinearOperatorBlockDiag(corners(x)),
            lambda x: scipy.linalg.block_diag(x[:2, :2], np.tril(x[2:, 2:])),
        ),
        linear_operator(
            "kronecker",
            lambda x: la.LinearOperatorKronecker(corners(x)),
            lambda x: np.kron(x[:2, :2], np.tril(x[2:, 2:])),
        ),
        linear_operator(
            "low_rank",
            lambda x: la.LinearOperatorLowRankUpdate(la.LinearOperatorDiag(x[0]), x[:, :2], x[1, :2]),
            lambda x: np.diag(x[0]) + x[:, :2] * x[1, :2] @ x[:, :2].T,
        ),
    ]

    def test_an_operator_follows_its_variable(self):
        diagonal = tf.Variable([1.0, 2.0])
        operator = la.LinearOperatorDiag(diagonal)
        diagonal.assign([3.0, 4.0])
        self.assertAllEqual(operator.determinant(), 12.0)
        self.assertLen(operator.trainable_variables, 1)
