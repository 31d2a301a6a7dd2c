"""The smaller parts of contrib."""

import importlib


def models(tf, x):
    C, D = tf.contrib, tf.contrib.distributions

    def weight(name, *shape):
        return tf.get_variable(name, shape, initializer=tf.zeros_initializer())

    def light_cells():
        coupled = C.rnn.CoupledInputForgetGateLSTMCell
        cells = [C.rnn.SRUCell(3), C.rnn.IndRNNCell(3), coupled(3), C.cudnn_rnn.CudnnCompatibleGRUCell(3)]
        cells += [coupled(3, True, num_proj=2, proj_clip=0.1, state_is_tuple=False)]
        return [tf.nn.dynamic_rnn(cell, x(2, 3, 4), dtype=tf.float32, scope=f"r{i}") for i, cell in enumerate(cells)]

    def transforms():
        turn = C.image.angles_to_projective_transforms([0.3, 1.0], 5.0, 6.0)
        return (
            C.image.rotate(x(2, 5, 6, 2), [0.3, -1.0], "BILINEAR"),
            C.image.rotate(x(5, 6), 0.7),
            C.image.translate(x(5, 6, 1), [1.0, -2.0]),
            C.image.transform(x(2, 5, 6, 1), [1, 0.1, 0, 0.2, 1, 0.5, 0.01, 0], "BILINEAR", [3, 4]),
            C.image.compose_transforms(turn, C.image.translations_to_projective_transforms([[1, 2], [3, 4]])),
        )

    def warps():
        image, flow = weight("image", 2, 4, 5, 2), 6 * weight("flow", 2, 4, 5, 2)
        return C.image.dense_image_warp(image, flow), C.resampler.resampler(image, 2 * flow + 2)

    def functions():
        w = weight("w", 3, 6)
        return (
            C.sparsemax.sparsemax(3 * w),
            C.nn.scaled_softplus(w, 0.3, 0.4),
            C.nn.alpha_dropout(x(3, 6), 0.7, seed=3) * 0,
            C.framework.reduce_sum_n([w, x(2)]),
            C.framework.with_same_shape(x(3, 6), w),
            D.softplus_inverse(abs(w) + 0.1),
            [D.fill_triangular(w, upper) for upper in (False, True)],
            [D.percentile(x(4, 7), 30.0, 1, way) for way in ("lower", "higher", "nearest")],
            D.percentile(x(4, 7), 50.0, keep_dims=True),
            C.layers.embedding_lookup_unique(w, [2, 0, 2]),
        )

    def contrib_distributions():
        loc, scale = weight("loc", 2, 3), weight("scale", 2, 3, 3) + tf.eye(3)
        lower, unit = D.MultivariateNormalTriL(loc, scale), D.MultivariateNormalDiag(x(3), abs(x(3)) + 1)
        full = D.MultivariateNormalFullCovariance(x(3), tf.matmul(scale[0], scale[0], transpose_b=True))
        logistic, joint = D.Logistic(loc, 2.0), D.Independent(D.Normal(loc, 2.0), 1)
        mixture = D.Mixture(D.Categorical(loc[:, :2]), [lower, D.MultivariateNormalDiag(x(2, 3), abs(x(2, 3)))])
        point = tf.nn.softmax(x(4, 2, 3))
        relaxed = [D.RelaxedOneHotCategorical(0.7, loc), D.RelaxedBernoulli(0.7, loc)]
        return (
            [each.log_prob(point) for each in [lower, full, logistic, joint, mixture] + relaxed],
            [(each.entropy(), each.mean(), each.stddev()) for each in (lower, logistic, joint)],
            [
                D.kl_divergence(a, b)
                for a, b in ((lower, unit), (unit, full), (joint, D.Independent(D.Normal(x(2, 3), 1.0), 1)))
            ],
            [0 * each.sample(2) for each in [lower, logistic, joint, mixture] + relaxed],
            (lower.covariance(), logistic.cdf(point), mixture.mean()),
        )

    def jacobians():
        package = "tensorflow" if "tfcompat" not in repr(tf) else "tfcompat.tensorflow"
        gradients = importlib.import_module(package + ".python.ops.parallel_for.gradients")
        a, b = tf.placeholder_with_default(x(2, 3), [None, 3]), x(3, 4)
        y = tf.tanh(tf.matmul(a, b))
        return gradients.jacobian(y, [a, b]), gradients.batch_jacobian(y, a), gradients.jacobian(y[0, 0], b)

    found = [light_cells, transforms, warps, functions, contrib_distributions, jacobians]
    return {"contrib_" + each.__name__.replace("contrib_", ""): each for each in found}
