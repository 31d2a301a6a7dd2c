"""`tf.nn`, with its gradients, against values recorded from TensorFlow."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import normal, refusal, uniform
from conformance.recording import Recording

recording = Recording("nn")
case = recording.case
nn, v1 = tf.nn, tf.compat.v1.nn
KINKS = np.float32([-7, -1.5, 0, 0.5, 6, 9])
IMAGES, VOLUMES = normal(2, 6, 5, 4), normal(1, 4, 5, 3, 2)
TIES = np.floor(uniform(2, 6, 5, 2, high=3))
LOOSE = {"tolerance": 2e-4}
HOST = {"xla": False, **LOOSE}


class ActivationTest(harness.Suite):
    cases = [
        case("rectifiers", lambda x: [f(x) for f in (nn.relu, nn.relu6, nn.leaky_relu, nn.crelu)], [KINKS], 2),
        case("smooth", lambda x: [f(x) for f in (nn.elu, nn.selu, nn.softplus, nn.gelu)], [KINKS / 3], 2, **LOOSE),
        case("gates", lambda x: [nn.softsign(x), nn.silu(x), nn.silu(x, 2.0), nn.gelu(x, True)], [KINKS], 1, **LOOSE),
        case("slope_is_stored_in_32_bits", nn.leaky_relu, [np.float64([-1, 2])], xla=False),
        case(
            "softmax", lambda x: [nn.softmax(x), nn.log_softmax(x, 0), nn.softmax(x, -2)], [normal(2, 3, 4)], 2, **LOOSE
        ),
        case(
            "bias", lambda x, b: [nn.bias_add(x, b), nn.bias_add(x, b, "NCW")], [normal(2, 3, 3), normal(3)], 2, **LOOSE
        ),
        case("in_top_k", lambda x, t: nn.in_top_k(t, x, 1), [[[1.0, 1], [1, 2], [np.nan, 3], [0, 1]], [1, 0, 1, 5]]),
        case("stateless_dropout", lambda x: nn.experimental.stateless_dropout(x, 0.3, [1, 2]), [normal(4, 5)], 1),
        case(
            "isotonic", lambda x: nn.isotonic_regression(x, False, 0), [normal(6, 2)], 1, unknown_shapes=False, **HOST
        ),
        refusal("bias_size", nn.bias_add, [normal(2, 3), normal(2)], "Dimensions must be equal|as many biases"),
    ]

    def test_seeded_dropout(self):
        tf.random.set_seed(3)
        dropped = nn.dropout(tf.ones(50), 0.25, seed=4)
        tf.random.set_seed(3)
        self.assertAllClose(dropped, (tf.random.uniform([50], seed=4).numpy() >= 0.25) / 0.75)
        tf.random.set_seed(None)

    def test_names(self):
        with tf.Graph().as_default():
            x, images, w = tf.zeros([2, 3]), tf.zeros([1, 4, 4, 1]), tf.zeros([1, 1, 1, 1])
            names = {
                "BiasAdd": nn.bias_add(x, x[0]),
                "Relu6": nn.relu6(x),
                "dropout/SelectV2": nn.dropout(x, 0.5),
                "softmax_cross_entropy_with_logits/Reshape_2": nn.softmax_cross_entropy_with_logits(x, x),
                "logistic_loss": nn.sigmoid_cross_entropy_with_logits(x, x),
                "moments/Squeeze_1": nn.moments(x, [0])[1],
                "batchnorm/add_1": nn.batch_normalization(x, x, x, x, x, 0.1),
                "Conv2D": nn.conv2d(images, w, 1, "SAME"),
                "convolution": nn.convolution(images, w),
                "conv1d/Squeeze": nn.conv1d(images[0], w[0], 1, "SAME"),
                "conv2d_transpose": nn.conv2d_transpose(images, w, [1, 4, 4, 1], 1),
                "depthwise": nn.depthwise_conv2d(images, w, [1] * 4, "SAME"),
                "separable_conv2d": nn.separable_conv2d(images, w, w, [1] * 4, "SAME"),
                "MaxPool": v1.max_pool(images, 2, 2, "SAME"),
                "MaxPool2d": nn.max_pool(images, 2, 2, "SAME"),
                "MaxPool2d_1": nn.max_pool2d(images, 2, 2, "SAME"),
                "MaxPool1d/Squeeze": nn.max_pool1d(images[0], 2, 2, "SAME"),
                "AvgPool2D": nn.avg_pool2d(images, 2, 2, "SAME"),
                "avg_pool": nn.pool(images, [2, 2], "AVG"),
            }
        self.assertEqual([each.op.name for each in names.values()], list(names))


def sampled(loss, **options):
    drawn = ([1, 4, 2], np.float32([[0.5, 0.2], [0.3, 0.1]]), np.float32([0.4, 0.6, 0.2]))

    def function(w, b, x):
        return loss(w * 1, b * 1, tf.constant([[1, 0], [3, 5]], tf.int64), x, 3, 6, 2, drawn, **options)

    return function


def ctc(**options):
    labels = [[0, 0], [0, 1], [0, 2], [1, 0], [2, 0], [2, 1], [3, 0]], [0, 0, 2, 1, 1, 1, 2], [4, 3]
    return lambda x: v1.ctc_loss(tf.SparseTensor(*labels), x, [6, 3, 2, 4], **options)


class LossTest(harness.Suite):
    cases = [
        case("dense", nn.softmax_cross_entropy_with_logits, [uniform(3, 4), normal(3, 4)], 2, **LOOSE),
        case(
            "dense_axis",
            lambda y, x: nn.softmax_cross_entropy_with_logits(y, x, 1),
            [uniform(2, 3, 4), normal(2, 3, 4)],
            1,
        ),
        case("sparse", nn.sparse_softmax_cross_entropy_with_logits, [[[0, 3], [1, 1]], normal(2, 2, 4)], 2, **LOOSE),
        case("sigmoid", nn.sigmoid_cross_entropy_with_logits, [uniform(6), KINKS], 1),
        case("weighted", lambda y, x: nn.weighted_cross_entropy_with_logits(y, x, 3.0), [uniform(6), KINKS], 1),
        case("poisson", lambda y, x: nn.log_poisson_loss(y, x, True), [[0.0, 1, 4], normal(3)], xla=False),
        case("nce", sampled(nn.nce_loss), [normal(6, 3), normal(6), normal(2, 3)], 1, **LOOSE),
        case("sampled_softmax", sampled(nn.sampled_softmax_loss), [normal(6, 3), normal(6), normal(2, 3)], 1, **LOOSE),
        case("ctc", ctc(), [normal(6, 4, 4)], 1, **LOOSE),
        case("ctc_unmerged", ctc(ctc_merge_repeated=False), [normal(6, 4, 4)], 1, **HOST),
        case("ctc_collapsed", ctc(preprocess_collapse_repeated=True), [normal(6, 4, 4)], 1, **HOST),
        case(
            "ctc_dense",
            lambda x: nn.ctc_loss([[1, 1, 2], [3, 0, 0]], x, [3, 1], [6, 4]),
            [normal(6, 2, 4)],
            1,
            unknown_shapes=False,
            **HOST,
        ),
        case("ctc_no_alignment", lambda x: nn.ctc_loss([[1, 1, 2]], x, [3], [3]), [normal(3, 1, 4)], **LOOSE),
        case("ctc_greedy", lambda x: nn.ctc_greedy_decoder(x, [9, 4]), [normal(9, 2, 4)], **HOST),
        case("ctc_beam", lambda x: v1.ctc_beam_search_decoder(x, [20, 9, 15], 4, 3), [normal(20, 3, 5)], **HOST),
        case("collapse", lambda x: nn.collapse_repeated(x, [4, 3]), [[[1, 1, 2, 1], [3, 3, 3, 4]]], **HOST),
        case("unique_labels", nn.ctc_unique_labels, [[[3, 4, 4, 3], [1, 2, 0, 0]]], **HOST),
        refusal("bad_label", nn.sparse_softmax_cross_entropy_with_logits, [[0, 4], normal(2, 4)], "label value of 4"),
    ]


def draws(sampler, *arguments, **options):
    """Two calls, from the start of the stream."""
    tf.random.set_seed(1)
    results = [sampler([[1, 2], [2, 7]], 2, 5, *arguments, seed=2, **options) for _ in range(2)]
    tf.random.set_seed(None)
    return results


def eagerly(function):
    """For results that depend on the eager seed."""

    def wrapped():
        with ThreadPoolExecutor(1) as outside_any_graph:
            values = outside_any_graph.submit(lambda: [x.numpy() for x in tf.nest.flatten(function())]).result()
        return [tf.constant(each) for each in values]

    return wrapped


class SamplerTest(harness.Suite):
    cases = [
        case(name, eagerly(lambda arguments=arguments, options=options: draws(*arguments, **options)), [], **HOST)
        for name, arguments, options in [
            ("uniform", (tf.random.uniform_candidate_sampler, True, 9), {}),
            ("log_uniform", (tf.random.log_uniform_candidate_sampler, True, 12), {}),
            ("log_uniform_repeats", (tf.random.log_uniform_candidate_sampler, False, 1000), {}),
            ("learned", (tf.random.learned_unigram_candidate_sampler, True, 9), {}),
            (
                "fixed",
                (tf.random.fixed_unigram_candidate_sampler, True, 9),
                {"unigrams": list(range(1, 10)), "distortion": 0.75},
            ),
        ]
    ] + [case("hits", lambda: nn.compute_accidental_hits([[1, 2], [2, 7]], [7, 2, 3], 2), [], **HOST)]


class ConvolutionTest(harness.Suite):
    cases = [
        case(
            "conv2d", lambda x, w: nn.conv2d(x, w, [2, 1], "SAME"), [IMAGES / 9, normal(3, 2, 4, 3)], 2, tolerance=1e-3
        ),
        case(
            "explicit",
            lambda x, w: nn.conv2d(x, w, 2, [[0, 0], [3, 0], [1, 2], [0, 0]]),
            [IMAGES, normal(2, 2, 4, 1)],
            1,
            **LOOSE,
        ),
        case("grouped", lambda x, w: nn.conv2d(x, w, 1, "VALID"), [IMAGES, normal(2, 2, 2, 6)], **LOOSE),
        case(
            "atrous",
            lambda x, w: nn.atrous_conv2d(x, w, 2, "SAME"),
            [IMAGES, normal(2, 3, 4, 2)],
            1,
            unknown_shapes=False,
            **LOOSE,
        ),
        case("conv1d", lambda x, w: nn.conv1d(x, w, 2, "SAME"), [IMAGES, normal(3, 4, 2)], 1, **HOST),
        case(
            "conv3d",
            lambda x, w: nn.conv3d(x, w, [1, 2, 1, 2, 1], "SAME"),
            [VOLUMES, normal(2, 3, 2, 2, 2)],
            1,
            **LOOSE,
        ),
        case(
            "dilated3d",
            lambda x, w: nn.convolution(x, w, 1, "SAME", None, 2),
            [VOLUMES, normal(2, 2, 2, 2, 1)],
            unknown_shapes=False,
            **HOST,
        ),
        case(
            "transposed",
            lambda x, w: nn.conv2d_transpose(x, w, [2, 11, 10, 1], 2),
            [IMAGES, normal(3, 3, 1, 4)],
            1,
            **LOOSE,
        ),
        case(
            "transposed1d", lambda x, w: nn.conv1d_transpose(x, w, [6, 9, 1], 2), [IMAGES[0], normal(3, 1, 4)], **HOST
        ),
        case(
            "atrous_transposed",
            lambda x, w: nn.atrous_conv2d_transpose(x, w, [2, 6, 5, 1], 2, "SAME"),
            [IMAGES, normal(2, 3, 1, 4)],
            unknown_shapes=False,
            **HOST,
        ),
        case(
            "depthwise",
            lambda x, w: nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"),
            [IMAGES, normal(3, 2, 4, 2)],
            1,
            **LOOSE,
        ),
        case(
            "separable",
            lambda x, w, p: nn.separable_conv2d(x, w, p, [1] * 4, "SAME", dilations=[2, 2]),
            [IMAGES, normal(2, 2, 4, 1), normal(1, 1, 4, 2)],
            1,
            unknown_shapes=False,
            **HOST,
        ),
        case(
            "dilation",
            lambda x, w: nn.dilation2d(x, w, [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]),
            [TIES, np.zeros((2, 3, 2), np.float32)],
            1,
        ),
        case(
            "erosion",
            lambda x, w: nn.erosion2d(x, w, [1] * 4, "VALID", "NHWC", [1] * 4),
            [IMAGES, normal(2, 2, 4)],
            **HOST,
        ),
        refusal("depth", lambda x, w: nn.conv2d(x, w, 1, "SAME"), [IMAGES, normal(1, 1, 3, 1)], "[Dd]epth", xla=False),
        refusal(
            "too_small",
            lambda x, w: nn.conv2d(x, w, 1, "VALID"),
            [IMAGES, normal(9, 1, 4, 1)],
            "[Nn]egative",
            xla=False,
        ),
    ]


def unshaped(tensors):
    """TensorFlow infers one element too few for a pooling sequence."""
    return [tf.compat.v1.placeholder_with_default(each, None) for each in tensors]


class PoolingTest(harness.Suite):
    cases = [
        case("max_tiles", lambda x: nn.max_pool2d(x, 2, 2, "SAME"), [TIES], 2),
        case("max_leaves_a_rim", lambda x: nn.max_pool2d(x, 4, 4, "VALID"), [TIES], 1),
        case("max_overlaps", lambda x: nn.max_pool2d(x - 5, 3, 2, "SAME"), [TIES], 2),
        case("max_wide", lambda x: nn.max_pool2d(x, 6, 3, "SAME"), [TIES], 1),
        case("max3d", lambda x: nn.max_pool3d(x, 2, [1, 2, 1], "SAME"), [VOLUMES], 1),
        case("argmax", lambda x: nn.max_pool_with_argmax(x, 3, 2, "SAME", include_batch_in_index=True), [TIES], 1),
        case(
            "average", lambda x: [nn.avg_pool2d(x, 3, 2, "SAME"), nn.avg_pool2d(x, 2, 2, "SAME")], [IMAGES], 2, **LOOSE
        ),
        case("average3d", lambda x: nn.avg_pool3d(x, 2, 1, "SAME"), [VOLUMES], 1, **HOST),
        case(
            "pool1d", lambda x: [nn.max_pool1d(x, 2, 2, "SAME"), nn.avg_pool(x, 3, 1, "VALID")], [IMAGES[0]], 1, **HOST
        ),
        case("dilated", lambda x: nn.pool(x, [2, 2], "MAX", dilations=[2, 1]), [IMAGES], 1, **HOST),
        case(
            "fractional_max",
            lambda x: unshaped(v1.fractional_max_pool(x, [1, 1.4, 1.7, 1], False, True, True, 1, 2)),
            [normal(1, 17, 19, 1)],
            1,
            **HOST,
        ),
        case(
            "fractional_average",
            lambda x: unshaped(v1.fractional_avg_pool(x, [1, 1.4, 1.7, 1], True, True, True, 1, 2)),
            [normal(1, 17, 19, 1)],
            1,
            unknown_shapes=False,
            **HOST,
        ),
    ]


def fused(training, data_format="NHWC", **options):
    def function(x, scale, offset):
        mean, variance = normal(4, seed=5), uniform(4, low=0.5)
        x = tf.transpose(x, [0, 3, 1, 2]) if data_format == "NCHW" else x
        y, *running = v1.fused_batch_norm(x, scale, offset, mean, variance, 0.01, data_format, training, **options)
        return y, *map(tf.stop_gradient, running)

    return function


class NormalizationTest(harness.Suite):
    cases = [
        case("training", fused(True), [IMAGES[:, :2], uniform(4), normal(4)], 2, tolerance=2e-3),
        case("running", fused(True, "NCHW", exponential_avg_factor=0.3), [IMAGES, uniform(4), normal(4)], 1, **LOOSE),
        case("inference", fused(False), [IMAGES[:, :2], uniform(4), normal(4)], 2, tolerance=2e-3),
        case("lrn", lambda x: nn.lrn(x, 1, 2.0, 0.3, 0.75), [IMAGES], 1, **LOOSE),
        case(
            "moments",
            lambda x: [nn.moments(x, [0, 1]), nn.weighted_moments(x, [1], x * x)],
            [normal(2, 3, 2)],
            1,
            **LOOSE,
        ),
        case(
            "statistics", lambda x: nn.normalize_moments(*nn.sufficient_statistics(x, [0], 0.5)), [normal(4, 2)], **HOST
        ),
        case(
            "norms", lambda x: [nn.l2_normalize(x, 1), nn.l2_loss(x), nn.zero_fraction(x)], [[[0.0, 0], [1, 2]]], **HOST
        ),
    ]
