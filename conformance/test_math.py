"""Element-wise functions, operators, casts, reductions, products, clipping and assertions."""

import numpy as np
import tensorflow as tf
from scipy import special

from conformance import harness
from conformance.harness import case, normal, refusal, uniform

NAN, INF = np.nan, np.inf


def doubles(*shape, seed=0):
    return normal(*shape, dtype=np.float64, seed=seed)


def inside(low, high, *shape, seed=0):
    return uniform(*(shape or (2, 3)), low=low, high=high, dtype=np.float64, seed=seed)


def complexes(*shape, seed=0):
    return doubles(*shape, seed=seed) + 1j * doubles(*shape, seed=seed + 100)


def together(name, pairs, inputs, **options):
    """One case for several functions of the same inputs, which then share a compile."""
    return case(
        name,
        lambda *xs: tf.stack([ours(*xs) for ours, _ in pairs]),
        inputs,
        lambda *xs: np.stack([reference(*xs) for _, reference in pairs]),
        **options,
    )


def slopes(function, order=1):
    """The function that gives the gradients of `function`, taken `order` times."""

    def gradients(*xs):
        with tf.GradientTape() as tape:
            tape.watch(xs)
            y = function(*xs) if order == 1 else slopes(function, order - 1)(*xs)[0]
        return tuple(tape.gradient(y, xs))

    return gradients


ELEMENTARY = [
    *[(getattr(tf.math, name), getattr(np, name)) for name in "exp expm1 log log1p sqrt square reciprocal".split()],
    *[(getattr(tf, name), getattr(np, name)) for name in "sin cos tan sinh cosh tanh negative".split()],
    *[(getattr(tf, f"a{name}"), getattr(np, f"arc{name}")) for name in "sin cos tan sinh tanh".split()],
    (lambda x: tf.acosh(x + 1), lambda x: np.arccosh(x + 1)),
    (tf.math.rsqrt, lambda x: x**-0.5),
    (tf.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
]
ARITHMETIC = [(tf.add, np.add), (tf.subtract, np.subtract), (tf.multiply, np.multiply), (tf.divide, np.divide)]


class ElementwiseTest(harness.Suite):
    cases = [
        together("elementary", ELEMENTARY, [inside(0.1, 0.9)], gradient=True),
        together("elementary_complex", ELEMENTARY, [inside(0.1, 0.7, 2) + 0.3j], gradient=True, xla=False),
        together("arithmetic_complex", ARITHMETIC, [complexes(2, 1), complexes(3)], gradient=True),
        case(
            "complex_over_zero",
            lambda x: tuple(tf.math.is_nan(tf.math.real(each)) for each in (x / (x - x), tf.math.reciprocal(x - x))),
            [np.full(4, 1 + 2j, np.complex64)],
            ([True] * 4, [True] * 4),
            xla=False,
        ),
        together(
            "binary_broadcasts",
            [
                *ARITHMETIC,
                (tf.pow, np.power),
                (tf.maximum, np.maximum),
                (tf.minimum, np.minimum),
                (tf.atan2, np.arctan2),
                (tf.math.floormod, np.mod),
                (tf.math.squared_difference, lambda x, y: (x - y) ** 2),
                (tf.math.xlogy, special.xlogy),
                (tf.math.xlog1py, special.xlog1py),
                (tf.math.xdivy, np.divide),
                (tf.math.divide_no_nan, np.divide),
                (tf.math.multiply_no_nan, np.multiply),
            ],
            [inside(0.5, 3, 2, 1), inside(0.5, 3, 3, seed=1)],
            gradient=True,
        ),
        together(
            "special",
            [
                *[(getattr(tf.math, f), getattr(special, f)) for f in "erf erfc erfinv erfcinv ndtri digamma".split()],
                *[(getattr(tf.math, f"bessel_{f}"), getattr(special, f)) for f in "i0 i1 i0e i1e".split()],
                (tf.math.lgamma, special.gammaln),
                (tf.math.log_sigmoid, special.log_expit),
            ],
            [inside(0.1, 0.9, 3)],
            gradient=True,
        ),
        together(
            "special_on_the_host",
            [
                *[
                    (getattr(tf.math.special, f"bessel_{f}"), getattr(special, f))
                    for f in "j0 j1 y0 y1 k0 k1 k0e k1e".split()
                ],
                (tf.math.special.dawsn, special.dawsn),
                (tf.math.special.expint, special.expi),
                (tf.math.special.spence, special.spence),
                (tf.math.special.fresnel_sin, lambda x: special.fresnel(x)[0]),
                (tf.math.special.fresnel_cos, lambda x: special.fresnel(x)[1]),
            ],
            [inside(0.2, 3, 3)],
            gradient=True,
            xla=False,
        ),
        together(
            "incomplete_functions",
            [
                (lambda x: tf.math.igamma(x + 1, x), lambda x: special.gammainc(x + 1, x)),
                (lambda x: tf.math.igammac(np.float64(2), x), lambda x: special.gammaincc(2, x)),
                (lambda x: tf.math.betainc(np.float64(2), np.float64(3), x), lambda x: special.betainc(2, 3, x)),
                (lambda x: tf.math.zeta(np.float64(3), x), lambda x: special.zeta(3, x)),
                (lambda x: tf.math.polygamma(np.float64(2), x), lambda x: special.polygamma(2, x)),
            ],
            [inside(0.3, 0.9, 2)],
            gradient=True,
        ),
        case("poles", lambda x: (tf.math.lgamma(x), tf.math.digamma(x)), [[0.0, -2.0]], ([INF, INF], [NAN, NAN])),
        case("floor_of_exact_quotients", lambda x: x // 49.0, [np.arange(200.0) * 49], np.arange(200.0)),
        case("halves_round_to_even", tf.round, [[0.5, 1.5, 2.5, -0.5]], [0.0, 2.0, 2.0, -0.0]),
        case("nan_wins_a_maximum", tf.maximum, [[NAN, 1.0], [1.0, NAN]], [NAN, NAN]),
        case(
            "zero_masks_what_is_undefined",
            lambda x, y: (tf.math.divide_no_nan(y, x), tf.math.multiply_no_nan(y, x), tf.math.xlogy(x, y)),
            [[0.0, 0.0], [NAN, INF]],
            ([0.0, 0.0],) * 3,
        ),
        case(
            "signed_division",
            lambda x, y: (x // y, x % y, tf.truncatediv(x, y), tf.truncatemod(x, y)),
            [[7, -7, 7, -7], [2, 2, -2, -2]],
            ([3, -4, -4, 3], [1, 1, -1, -1], [3, -3, -3, 3], [1, -1, 1, -1]),
        ),
        case("integer_power_wraps", tf.pow, [[2, -1, 3], [64, 65, 4]], [0, -1, 81]),
        case(
            "strings_join_and_compare",
            lambda x: (x + "!", tf.equal(x, "a")),
            [["a", "b"]],
            ([b"a!", b"b!"], [True, False]),
        ),
        case(
            "bits",
            lambda x: (x & 6, x | 6, x ^ 6, ~x, tf.bitwise.left_shift(x, 2), tf.bitwise.right_shift(x, 1)),
            [[5, -3]],
            ([4, 4], [7, -1], [3, -5], [-6, 2], [20, -12], [2, -2]),
        ),
        case("tie_goes_to_the_first", slopes(tf.minimum), [[1.0], [1.0]], ([1.0], [0.0])),
        *[
            case(
                f"zero_hides_the_pole_of_{f.__name__}",
                slopes(lambda x, f=f: tf.where(x > 0, f(x), 0.0)),
                [[0.0]],
                ([0.0],),
                xla=False,
            )
            for f in (tf.sqrt, tf.math.rsqrt, tf.math.reciprocal)
        ],
        case("second_order_tanh", slopes(tf.tanh, 2), [doubles(3)], lambda x: (-2 * np.tanh(x) / np.cosh(x) ** 2,)),
        case("third_order_sqrt", slopes(tf.sqrt, 3), [inside(1, 2)], lambda x: (3 / 8 * x**-2.5,)),
        together(
            "complex_parts",
            [(tf.math.real, np.real), (tf.math.imag, np.imag), (tf.math.angle, np.angle), (tf.abs, np.abs)],
            [complexes(3)],
            gradient=True,
        ),
        case("complex", tf.complex, [doubles(2, 1), doubles(3)], lambda x, y: x + 1j * y, gradient=True),
        case("cast_truncates", lambda x: tf.cast(x, tf.int32), [[-1.7, 2.9]], [-1, 2], dtype=tf.int32),
        case("saturate", lambda x: tf.saturate_cast(x, tf.int32), [[-1e20, 1e20]], [-(2**31), 2**31 - 128]),
        refusal("division_by_zero", lambda x, y: x // y, [[1, 2], [1, 0]], match="division by zero"),
        refusal("negative_integer_power", tf.pow, [[2], [-1]], match="negative integer powers"),
        refusal("no_broadcast", tf.add, [normal(2), normal(3)], match="Incompatible shapes|must be equal"),
    ]

    def test_operators_name_their_ops(self):
        with tf.Graph().as_default():
            x = tf.constant([[1.0]])
            made = [x + 1, 1 - x, x * x, x / 2, x // 2, x % 2, x**2, x @ x, -x, abs(x), x < 1, tf.add(x, x)]
            names = "add sub mul truediv floordiv mod pow matmul Neg Abs Less Add_1"
            self.assertEqual([each.op.name for each in made], names.split())
            self.assertEqual(made[0].op.inputs[1].name, "add/y:0")
            self.assertIs(x == x, True)

    def test_eager_equality_compares_values(self):
        self.assertAllEqual(tf.constant([1, 2]) == [1, 3], [True, False])
        self.assertFalse(tf.constant([1, 2]) == [1, 2, 3])


class ReductionTest(harness.Suite):
    cases = [
        *[
            together(
                f"over_{name}",
                [
                    (
                        lambda x, f=f, axis=axis: getattr(tf.math, f"reduce_{f}")(x, axis),
                        lambda x, g=g, axis=axis: g(x, axis),
                    )
                    for f, g in {
                        **{f: getattr(np, f) for f in ("sum", "mean", "prod", "max", "min", "std")},
                        "logsumexp": special.logsumexp,
                    }.items()
                ],
                [doubles(2, 3, 2)],
                gradient=True,
            )
            for name, axis in {"all": None, "one": -2, "two": (2, 0)}.items()
        ],
        case("product_with_zero", slopes(tf.reduce_prod), [[0.0, 2.0, 3.0]], ([6.0, 0.0, 0.0],)),
        case(
            "empty",
            lambda x: (tf.reduce_sum(x), tf.reduce_prod(x), tf.reduce_max(x), tf.reduce_min(x), tf.reduce_mean(x)),
            [normal(0)],
            (0.0, 1.0, -INF, INF, NAN),
        ),
        case("integer_mean", lambda x: tf.reduce_mean(x, 1), [[[-1, -2], [2**31 - 1] * 2]], [-1, 2**31 - 1]),
        case("nan_is_no_extreme", lambda x: (tf.argmax(x), tf.argmin(x)), [[1.0, NAN, 3.0, 3.0, 0.0]], (2, 4)),
        case("count", lambda x: tf.math.count_nonzero(x, 0), [[[0.0, 1.0], [2.0, 3.0]]], [1, 2], dtype=tf.int64),
        together(
            "scans",
            [
                (lambda x: tf.cumsum(x, 1), lambda x: x.cumsum(1)),
                (lambda x: tf.cumsum(x, -1, True, True), lambda x: x.sum(1, keepdims=True) - x.cumsum(1)),
                (lambda x: tf.math.cumprod(x, exclusive=True), lambda x: x.cumprod(0) / x),
                (tf.math.cumulative_logsumexp, np.logaddexp.accumulate),
            ],
            [doubles(3, 4)],
            gradient=True,
        ),
        case("range", lambda x: tf.range(x, 0, -0.75), [2.0], [2.0, 1.25, 0.5]),
        case(
            "linspace", lambda x: tf.linspace(x, 2 * x, 4, axis=-1), [doubles(2)], lambda x: np.linspace(x, 2 * x, 4).T
        ),
        case(
            "histogram", lambda x: tf.histogram_fixed_width(x, [0.0, 5.0], 5), [[-1.0, 0.0, 1.5, 9.0]], [2, 1, 0, 0, 1]
        ),
        case("confusion", tf.math.confusion_matrix, [[0, 1, 1], [1, 1, 1]], [[0, 1], [0, 2]]),
        refusal("bad_axis", lambda x: tf.reduce_sum(x, 1), [normal(2)], match="Invalid reduction dimension"),
        refusal("repeated_axis", lambda x: tf.reduce_sum(x, [0, -2]), [normal(2, 2)], match="duplicate"),
        refusal("empty_argmax", tf.argmax, [normal(0, 2)], match="is empty"),
    ]


def einsum(equation, *shapes):
    inputs = [doubles(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    name = f"einsum_{equation}".replace("...", "_rest_").replace("->", "_to_").replace(",", "_")
    return case(name, lambda *xs: tf.einsum(equation, *xs), inputs, lambda *xs: np.einsum(equation, *xs), gradient=True)


class ProductTest(harness.Suite):
    cases = [
        case(
            "matmul",
            lambda a, b: tf.matmul(a, b, True, True),
            [doubles(3, 2), doubles(4, 3)],
            lambda a, b: (b @ a).T,
            gradient=True,
        ),
        case("dense_layer", tf.matmul, [complexes(2, 2, 3), complexes(3, 2)], np.matmul, gradient=True),
        case(
            "batch_adjoint",
            lambda a, b: tf.matmul(a, b, adjoint_a=True),
            [complexes(2, 1, 3, 2), complexes(2, 3, 1)],
            lambda a, b: a.conj().swapaxes(-1, -2) @ b,
            gradient=True,
        ),
        case(
            "tensordot",
            lambda a, b: tf.tensordot(a, b, [[0, -1], [2, 0]]),
            [doubles(2, 4, 3), doubles(3, 1, 2)],
            lambda a, b: np.tensordot(a, b, [[0, 2], [2, 0]]),
            gradient=True,
        ),
        case("cross", tf.linalg.cross, [doubles(2, 3), doubles(2, 3, seed=1)], np.cross, gradient=True),
        einsum("iij", (2, 2, 3)),
        einsum("a...b,...bc->c...", (2, 1, 3), (2, 2, 3, 2)),
        einsum("ij,...jk,kl,l", (2, 3), (2, 3, 2), (2, 2), (2,)),
        refusal("inner_sizes", tf.matmul, [normal(2, 3), normal(2, 3)], match="size-incompatible|must be equal"),
    ]


class ClippingAndAssertionTest(harness.Suite):
    cases = [
        case(
            "value", lambda x: tf.clip_by_value(x, -0.5, 0.5), [doubles(5)], lambda x: x.clip(-0.5, 0.5), gradient=True
        ),
        case("norm", lambda x: tf.clip_by_norm(x, 1.0, [1]), [[[3.0, 4.0], [0.0, 0.0]]], [[0.6, 0.8], [0.0, 0.0]]),
        case("global_norm", lambda *xs: tuple(tf.clip_by_global_norm(xs, 1.0)[0]), [[3.0], 4.0], ([0.6], 0.8)),
        case("infinite_global_norm", lambda *xs: tf.clip_by_global_norm(xs, 1.0)[0][0], [[3.0], INF], [NAN]),
        refusal("check_numerics", lambda x: tf.debugging.check_numerics(x, "loss"), [[NAN]], match="loss.*had NaN"),
        *[
            refusal(name, lambda x, check=check: after(check(x), x), [[1.0, -2.5]], match=match)
            for name, check, match in [
                ("assert_shows_data", lambda x: tf.Assert(x[1] > 0, ["oops", x]), r"(?s)oops.*-2\.5"),
                ("assert_positive", tf.debugging.assert_positive, "x > 0 did not hold"),
                ("assert_equal", lambda x: tf.debugging.assert_equal(x, 1.0, "oops"), "oops"),
                ("assert_near", lambda x: tf.debugging.assert_near(x, 1.0), "not equal to tolerance"),
                ("assert_rank", lambda x: tf.debugging.assert_rank(x, 2), "must have rank"),
                (
                    "assert_shapes",
                    lambda x: tf.compat.v1.debugging.assert_shapes([(x, "N"), ([1], "N")]),
                    "must have size",
                ),
            ]
        ],
    ]


def after(check, x):
    with tf.control_dependencies([check]):
        return tf.identity(x)
