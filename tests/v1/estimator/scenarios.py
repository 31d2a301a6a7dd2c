"""Heads, replicas and loss scaling. `recorded_1_15.json` holds each scenario's values as 1.15 computed them.

To record again, run this file with TensorFlow 1.15 (so it keeps to Python 3.7).
"""

import functools
import json
import os
import tempfile

import numpy as np

SCENARIOS = {}
RANDOM = np.random.RandomState(0)
X = RANDOM.normal(size=(10, 3)).astype(np.float32)
WEIGHTS = RANDOM.uniform(0.5, 2, 10).astype(np.float32)
CLASSES, HOT = RANDOM.randint(0, 3, 10), RANDOM.randint(0, 2, (10, 3))


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def plain(value):
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (np.ndarray, np.generic)):
        return plain(value.tolist())
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def run(tf, name, folder):
    with tf.Graph().as_default():
        return plain(SCENARIOS[name](tf, folder))


def batches(tf, labels, size=4):
    return lambda: tf.data.Dataset.from_tensor_slices(({"x": X, "w": WEIGHTS}, labels)).batch(size)


def head_results(tf, head, labels, is_regularized=True):
    features, logits = {"w": tf.constant(WEIGHTS)}, tf.constant(np.tile(X, 2)[:, : head.logits_dimension])
    penalties = {"regularization_losses": [tf.constant(0.25)]} if is_regularized else {}
    judged = head.create_estimator_spec(features, "eval", logits, labels, **penalties)
    served = head.create_estimator_spec(features, "infer", logits)
    metrics = {
        key: (each.result(), each.updates) if hasattr(each, "result") else each
        for key, each in judged.eval_metric_ops.items()
    }
    with tf.Session() as session:
        session.run([tf.local_variables_initializer(), tf.tables_initializer()])
        session.run([update for _, update in metrics.values()])
        values = session.run({key: value for key, (value, _) in metrics.items()})
        first = {key: value[0] for key, value in session.run(served.predictions).items()}
        return session.run(judged.loss), values, first, sorted(served.export_outputs)


def sparse_words(tf):
    return tf.SparseTensor(np.argwhere(HOT), np.array(list("abc"))[np.nonzero(HOT)[1]], HOT.shape)


def two_objectives(tf):
    return {"kind": tf.constant(CLASSES), "size": tf.constant(X[:, :2])}


def absolute_error(labels, logits, features):
    return abs(labels - logits) * features["w"][:, None]


HEADS = {  # the class, contrib's function, their arguments, and the labels
    "binary": ("BinaryClassHead", "binary_classification_head", {"thresholds": [0.3], "weight_column": "w"}, HOT[:, 0]),
    "named": (
        "BinaryClassHead",
        "binary_classification_head",
        {"label_vocabulary": ["no", "yes"], "name": "n"},
        np.array(["no", "yes"])[HOT[:, 1:2]],
    ),
    "classes": ("MultiClassHead", "multi_class_head", {"n_classes": 3, "weight_column": "w"}, CLASSES),
    "labels": ("MultiLabelHead", "multi_label_head", {"n_classes": 3, "thresholds": [0.6], "weight_column": "w"}, HOT),
    "words": (
        "MultiLabelHead",
        "multi_label_head",
        {"n_classes": 3, "label_vocabulary": list("abc"), "classes_for_class_based_metrics": ["b"]},
        sparse_words,
    ),
    "squares": ("RegressionHead", "regression_head", {"label_dimension": 2, "weight_column": "w"}, X[:, 1:]),
    "own_loss": ("RegressionHead", "regression_head", {"loss_fn": absolute_error}, X[:, 2]),
    "counts": ("PoissonRegressionHead", "poisson_regression_head", {}, CLASSES[:, None]),
    "shares": ("LogisticRegressionHead", "logistic_regression_head", {"weight_column": "w"}, WEIGHTS / 2),
}


def one_head(key, is_contrib, tf, folder):
    *names, arguments, labels = HEADS[key]
    head = getattr(tf.contrib.estimator if is_contrib else tf.estimator, names[is_contrib])(**arguments)
    return head_results(tf, head, labels(tf) if callable(labels) else tf.constant(labels))


for _key in HEADS:
    SCENARIOS[f"head_{_key}"] = functools.partial(one_head, _key, False)
    SCENARIOS[f"contrib_head_{_key}"] = functools.partial(one_head, _key, True)


@scenario
def several_heads(tf, folder):
    heads = [tf.estimator.MultiClassHead(3, name="kind"), tf.estimator.RegressionHead(2, "w", "sum", name="size")]
    return head_results(tf, tf.estimator.MultiHead(heads, [1.0, 0.5]), two_objectives(tf))


@scenario
def several_heads_of_contrib(tf, folder):
    contrib = tf.contrib.estimator
    heads = [contrib.multi_class_head(3, name="kind"), contrib.regression_head(label_dimension=2, name="size")]
    return head_results(tf, contrib.multi_head(heads, [1.0, 0.5]), two_objectives(tf), False)


def outcome(estimator, data):
    estimator.train(data).train(data)
    return estimator.evaluate(data), {
        name: estimator.get_variable_value(name) for name in estimator.get_variable_names()
    }


@scenario
def extended_linear_model(tf, folder):
    contrib, columns = tf.contrib.estimator, [tf.feature_column.numeric_column("x", 3)]
    optimizer = contrib.clip_gradients_by_norm(tf.train.GradientDescentOptimizer(0.5), 0.1)
    model = tf.estimator.LinearEstimator(contrib.multi_label_head(3), columns, folder, optimizer)
    model = tf.estimator.add_metrics(model, lambda features: {"mean_x": tf.metrics.mean(features["x"])})
    model = contrib.forward_features(model, "w")
    return outcome(model, batches(tf, HOT)), next(model.predict(batches(tf, HOT)))


@scenario
def deep_models_with_a_head(tf, folder):
    head, columns = tf.contrib.estimator.poisson_regression_head(), [tf.feature_column.numeric_column("x", 3)]
    deep = tf.estimator.DNNEstimator(head, [2], columns, folder + "/deep")
    both = tf.estimator.DNNLinearCombinedEstimator(head, folder + "/both", columns, "Ftrl", columns, "SGD", [2])
    found = [outcome(model, batches(tf, CLASSES)) for model in (deep, both)]
    return [(sorted(metrics), {name: value.shape for name, value in values.items()}) for metrics, values in found]


@scenario
def baselines(tf, folder):
    models = tf.estimator.BaselineClassifier(folder + "/a", 3, "w"), tf.estimator.BaselineRegressor(folder + "/b")
    return [outcome(model, batches(tf, CLASSES)) for model in models]


@scenario
def sequence_columns(tf, folder):
    made, places = tf.contrib.feature_column, [[0, 0], [0, 1], [1, 0]]
    ids = made.sequence_categorical_column_with_identity("id", 3)
    embedded = tf.feature_column.embedding_column(ids, 3, initializer=tf.constant_initializer(X[:3]))
    features = {key: tf.SparseTensor(places, values, [2, 2]) for key, values in (("id", [2, 0, 1]), ("size", X[0]))}
    results = made.sequence_input_layer(features, [made.sequence_numeric_column("size", default_value=9.0), embedded])
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(results), [each.op.name for each in tf.global_variables()]


@scenario
def percentile_checks_its_rank_when_asked(tf, folder):
    rank = tf.placeholder(tf.float32, [])
    plain_form, checked = (tf.contrib.distributions.percentile(X, rank, validate_args=flag) for flag in (False, True))
    with tf.Session() as session:
        try:
            refused = session.run(checked, {rank: 101})
        except tf.errors.InvalidArgumentError:
            refused = "refused"
        return session.run([plain_form, checked], {rank: 30}), refused


def mirrored(tf, folder):
    strategy = tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"])
    devices = tf.ConfigProto(device_count={"CPU": 2}, allow_soft_placement=True)
    return tf.estimator.RunConfig(folder, session_config=devices, train_distribute=strategy, eval_distribute=strategy)


def on_replicas(reduction, size, scales, tf, folder):
    seen = []

    def model_fn(features, labels, mode):
        guess = tf.layers.dense(features["x"], 1, kernel_initializer=tf.ones_initializer())[:, 0]
        loss = tf.losses.mean_squared_error(labels, guess, reduction=reduction)
        optimizer = tf.train.MomentumOptimizer(0.01, 0.5)
        if scales:
            optimizer = tf.train.experimental.MixedPrecisionLossScaleOptimizer(optimizer, "dynamic")
        step = optimizer.minimize(loss, tf.train.get_global_step()) if mode == "train" else None
        seen.append(tf.distribute.get_loss_reduction().name)
        metrics = {"error": tf.metrics.mean_absolute_error(labels, guess)}
        return tf.estimator.EstimatorSpec(mode, guess, loss, step, metrics)

    found = outcome(tf.estimator.Estimator(model_fn, config=mirrored(tf, folder)), batches(tf, WEIGHTS, size))
    return found, seen


SCENARIOS["replicas_average_a_mean_loss"] = functools.partial(on_replicas, "weighted_mean", 3, False)
SCENARIOS["replicas_add_a_summed_loss"] = functools.partial(on_replicas, "weighted_sum", 3, False)
SCENARIOS["replicas_scale_their_loss"] = functools.partial(on_replicas, "weighted_mean", 3, True)


@scenario
def replicas_with_a_batch_left_over(tf, folder):
    (_, variables), _ = on_replicas("weighted_mean", 4, False, tf, folder)
    return variables  # in an evaluation, 1.15's first replica races the error that ends the input


@scenario
def ready_made_model_on_replicas(tf, folder):
    columns = [tf.feature_column.numeric_column("x", 3)]
    model = tf.estimator.LinearRegressor(columns, optimizer="SGD", config=mirrored(tf, folder))  # 1.15 fails with Ftrl
    return outcome(model, batches(tf, HOT[:, 0], 3))


def scaled_steps(tf, wrap):
    weight, factor = tf.Variable(1.0), tf.placeholder(tf.float32, [])
    step = wrap(tf.train.MomentumOptimizer(0.1, 0.5)).minimize(weight * factor, tf.train.get_or_create_global_step())
    variables, found = {each.op.name: each for each in tf.global_variables()}, []
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for value in (1, 2, np.inf, 1, np.nan, 1, 1, 1):
            session.run(step, {factor: value})
            found.append(session.run(variables))
    return found


@scenario
def graph_rewrite(tf, folder):
    mixed = tf.train.experimental
    found = scaled_steps(
        tf, lambda inner: mixed.enable_mixed_precision_graph_rewrite(inner, mixed.DynamicLossScale(8, 2))
    )
    options = [tf.config.optimizer.get_experimental_options()["auto_mixed_precision"]]
    mixed.disable_mixed_precision_graph_rewrite()
    return found, options, tf.config.optimizer.get_experimental_options()["auto_mixed_precision"]


@scenario
def exponential_loss_scale(tf, folder):
    mixed = tf.contrib.mixed_precision
    return scaled_steps(
        tf, lambda inner: mixed.LossScaleOptimizer(inner, mixed.ExponentialUpdateLossScaleManager(8, 2))
    )


@scenario
def fixed_loss_scale(tf, folder):
    mixed = tf.contrib.mixed_precision
    return scaled_steps(tf, lambda inner: mixed.LossScaleOptimizer(inner, mixed.FixedLossScaleManager(8)))


if __name__ == "__main__":
    import tensorflow

    assert tensorflow.__version__.startswith("1.15") and "tfcompat" not in tensorflow.__file__
    rows = []
    for key in SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(f'"{key}": {json.dumps(run(tensorflow, key, scratch))}')
    with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), "recorded_1_15.json"), "w") as record:
        record.write("{\n" + ",\n".join(rows) + "\n}\n")
