"""`tf.compat.v1.losses` against NumPy."""

import numpy as np
import tensorflow as tf
from scipy import special

from conformance import harness
from conformance.harness import case, normal, refusal, uniform

losses = tf.compat.v1.losses
LABELS, OUTPUTS = uniform(3, 2, low=0.0, high=1.0), normal(3, 2, seed=1)
WEIGHTS = np.array([[2.0], [0.0], [0.5]], np.float32)


def weighted(name, elementwise, outputs=OUTPUTS, **options):
    """The default reduction divides by the number of elements whose weight is not zero: here four."""
    return case(
        name,
        lambda y, x, w: getattr(losses, name)(y, x, w, **options),
        [LABELS, outputs, WEIGHTS],
        lambda y, x, w: (elementwise(y, x) * w).sum() / 4,
        xla=name == "huber_loss",
    )


def reduced(reduction, expected):
    return case(
        reduction,
        lambda x, w: losses.compute_weighted_loss(x, w, reduction=reduction),
        [OUTPUTS, WEIGHTS],
        lambda x, w: expected(x * w),
        xla=False,
    )


class LossesTest(harness.Suite):
    cases = [
        weighted("absolute_difference", lambda y, x: abs(y - x)),
        weighted("mean_squared_error", lambda y, x: (y - x) ** 2),
        weighted("huber_loss", lambda y, x: special.huber(0.5, y - x), delta=0.5),
        weighted("hinge_loss", lambda y, x: np.maximum(1 - (2 * y - 1) * x, 0)),
        weighted("log_loss", lambda y, p: -y * np.log(p) - (1 - y) * np.log(1 - p), special.expit(OUTPUTS)),
        weighted("sigmoid_cross_entropy", lambda y, x: np.logaddexp(0, x) - x * (0.8 * y + 0.1), label_smoothing=0.2),
        reduced(losses.Reduction.NONE, lambda each: each),
        reduced(losses.Reduction.SUM, np.sum),
        reduced(losses.Reduction.MEAN, lambda each: each.sum() / 5),
        reduced(losses.Reduction.SUM_OVER_BATCH_SIZE, np.mean),
        case("no_weight", lambda x: losses.compute_weighted_loss(x, 0.0), [OUTPUTS], lambda x: 0.0, xla=False),
        case(
            "labels_and_weights_lose_a_last_axis",
            losses.sparse_softmax_cross_entropy,
            [[[1], [0], [1]], OUTPUTS, WEIGHTS],
            lambda y, x, w: -(np.take_along_axis(special.log_softmax(x, 1), y, 1) * w).sum() / 2,
        ),
        refusal("weights_of_another_rank", losses.mean_squared_error, [LABELS, OUTPUTS, [1.0, 2.0]], "broadcast"),
    ]
