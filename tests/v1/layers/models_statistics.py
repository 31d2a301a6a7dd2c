"""Metrics and distributions."""

import functools


def models(tf, x):
    M, C, D = tf.metrics, tf.contrib.metrics, tf.distributions

    def updates(*pairs):
        return [update for _, update in pairs]

    def means():
        a, b, w, classes = x(4, 3), x(4, 3, seed=1), abs(x(4, 1)), tf.constant([0, 1, 2, 1])
        return updates(
            M.mean(a, w),
            M.mean_tensor(a, w),
            M.accuracy(a > 0, b > 0, w),
            M.mean_absolute_error(a, b),
            M.mean_squared_error(a, b, w),
            M.root_mean_squared_error(a, b),
            M.mean_relative_error(a, b, abs(a)),
            M.mean_cosine_distance(a, b, 1),
            M.percentage_below(a, 0.0),
            M.mean_iou(classes, classes // 2, 3),
            M.mean_per_class_accuracy(classes, classes // 2, 3),
            C.streaming_pearson_correlation(a, b, w),
            C.streaming_accuracy(a > 0, b > 0),
        ), C.accuracy(classes, classes // 2)

    def outcomes():
        labels, scores, w = x(20) > 0, abs(x(20, seed=1)), abs(x(20, seed=2))
        names = "true_positives true_negatives false_positives false_negatives precision recall".split()
        pairs = [getattr(M, name)(labels, scores > 0.5, w) for name in names]
        pairs += [getattr(M, f"{name}_at_thresholds")(labels, scores, [0.2, 0.6], w) for name in names]
        pairs += [
            M.auc(labels, scores, w, 9, curve=curve, summation_method=method)
            for curve in ("ROC", "PR")
            for method in ("trapezoidal", "careful_interpolation", "minoring")
        ]
        return updates(
            *pairs,
            M.sensitivity_at_specificity(labels, scores, 0.5, w, 9),
            M.specificity_at_sensitivity(labels, scores, 0.5, w, 9),
            C.f1_score(labels, scores, w, 9),
        )

    def streaming():
        a, b, scores, classes = x(6), x(6, seed=1), x(3, 4), tf.constant([0, 1, 2], tf.int64)
        names = "precision recall true_positives true_negatives false_positives false_negatives".split()
        pairs = [getattr(C, f"streaming_{name}")(a > 0, b > 0.3) for name in names]
        pairs += [
            getattr(C, f"streaming_{name}")(a, b)
            for name in ("covariance", "mean_absolute_error", "mean_squared_error")
        ]
        pairs += [
            getattr(C, f"streaming_{name}_at_k")(scores, classes, 2)
            for name in ("recall", "sparse_recall", "sparse_precision")
        ]
        return updates(
            *pairs, C.streaming_auc(abs(a), b > 0, num_thresholds=5), C.streaming_root_mean_squared_error(a, b)
        )

    def ranking():
        labels, scores = tf.constant([[0, 1], [2, 2], [3, 9]], tf.int64), x(3, 4)
        return updates(
            M.precision_at_k(labels, scores, 2),
            M.recall_at_k(labels, scores, 3, 2),
            M.recall_at_k(labels[:, 0], scores, 2),
            M.average_precision_at_k(labels, scores, 3),
            M.recall_at_top_k(labels, tf.constant([[0], [2], [1]])),
            M.precision_at_top_k(labels, tf.constant([[0], [2], [1]]), 1),
        )

    def described(make, value, methods, seeded=True):
        first, second = make(abs(x(2, 3)) + 1.5), make(abs(x(2, 3, seed=1)) + 1.5)
        results = [first.log_prob(value), first.prob(value), first.batch_shape_tensor(), first.event_shape_tensor()]
        for name in methods.split():
            results.append(
                getattr(first, name)(*[second] if name == "kl_divergence" else [value] if "cdf" in name else [])
            )
        sample = first.sample([2], seed=3)
        return results, sample if seeded else tf.shape(sample)

    usual, extra = "mean stddev variance entropy", tf.contrib.distributions
    kinds = {
        "normal": (lambda p: D.Normal(0.5, p), [0.3, -40.0, 4.0], f"{usual} mode cdf log_cdf kl_divergence"),
        "laplace": (lambda p: D.Laplace(0.5, p), 0.3, f"{usual} cdf log_cdf"),
        "uniform": (lambda p: D.Uniform(0.0, p), 0.3, f"{usual} cdf"),
        "exponential": (D.Exponential, 0.3, f"{usual} cdf"),
        "gamma": (lambda p: D.Gamma(p, p * 2), 0.3, f"{usual} mode cdf kl_divergence", False),
        "beta": (lambda p: D.Beta(p, 2.0), 0.3, f"{usual} mode cdf kl_divergence", False),
        "student": (lambda p: D.StudentT(p, 0.5, 2.0), 0.3, f"{usual} cdf", False),
        "dirichlet": (D.Dirichlet, [0.2, 0.3, 0.5], f"{usual} covariance kl_divergence", False),
        "bernoulli": (lambda p: D.Bernoulli(p - 2), 1, f"{usual} mode kl_divergence"),
        "categorical": (D.Categorical, [0, 2], "entropy mode cdf kl_divergence"),
        "multinomial": (lambda p: D.Multinomial(4.0, p), [1.0, 0.0, 3.0], "mean variance covariance", False),
        "polya": (lambda p: D.DirichletMultinomial(4.0, p), [1.0, 0.0, 3.0], "mean variance covariance", False),
        "diagonal_normal": (
            lambda p: extra.MultivariateNormalDiag(p, p / 2),
            [1.0, 0.0, 3.0],
            f"{usual} kl_divergence",
        ),
        "one_hot": (lambda p: extra.OneHotCategorical(p), [[0, 1, 0]] * 2, "entropy mode kl_divergence"),
    }
    found = {f"distribution_{name}": functools.partial(described, *given) for name, given in kinds.items()}
    return dict(found, means=means, outcomes=outcomes, ranking=ranking, streaming=streaming)
