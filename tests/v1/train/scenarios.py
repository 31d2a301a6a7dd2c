"""Small TensorFlow 1 programs. Each gives plain values, which `recorded_1_15.json` holds as 1.15 computed them.

To record again, run this file with TensorFlow 1.15 (so it keeps to Python 3.7).
"""

import glob
import gzip
import json
import os
import struct
import tempfile

import numpy as np

SCENARIOS = {}
X = np.linspace(-1, 2, 30, dtype=np.float32).reshape(10, 3) ** 2 - 1
Y = X @ np.float32([1, -2, 0.5]) + 0.3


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
    return value.decode("latin1") if isinstance(value, bytes) else value


def run(tf, name, folder):
    with tf.Graph().as_default():
        return plain(SCENARIOS[name](tf, folder))


def events(tf, folder):
    paths = sorted(glob.glob(os.path.join(folder, "events.*")))
    return [event for path in paths for event in tf.train.summary_iterator(path)]


def scalars(tf, folder, tag):
    return [[e.step, v.simple_value] for e in events(tf, folder) for v in e.summary.value if v.tag == tag]


def kept_steps(tf, folder):
    return [os.path.basename(path) for path in tf.train.get_checkpoint_state(folder).all_model_checkpoint_paths]


def described(tf, session, value):
    kind = value.WhichOneof("value")
    if kind == "histo":
        h = value.histo
        return [h.min, h.max, h.num, h.sum, h.sum_squares, list(h.bucket_limit), list(h.bucket)]
    if kind == "image":
        return [value.image.colorspace, session.run(tf.image.decode_png(value.image.encoded_image_string))]
    if kind == "audio":
        return [value.audio.sample_rate, value.audio.length_frames, value.audio.encoded_audio_string.hex()]
    if kind == "tensor":
        return [value.metadata.plugin_data.plugin_name, value.metadata.display_name, tf.make_ndarray(value.tensor)]
    return value.simple_value


@scenario
def summaries(tf, folder):
    pictures = np.stack([X[:4], X[6:], X[:4] * 0])[..., None]
    pictures[0, 0, 0] = np.nan
    with tf.name_scope("outer"):
        tf.summary.scalar("a b", 2.5, family="family")
    tf.summary.histogram("spread", np.append(X, [0, 1e-13, 1e25]))
    tf.summary.histogram("nothing", np.zeros(0))
    tf.summary.image("grey", pictures)
    tf.summary.image("colour", np.arange(24, dtype=np.uint8).reshape(2, 2, 2, 3), max_outputs=1)
    tf.summary.image("bytes", tf.constant(np.arange(4, dtype=np.uint8).reshape(1, 1, 1, 4)))
    tf.summary.audio("sound", X.T, 8000, max_outputs=2)
    tf.summary.text("words", tf.constant(["a", "b"]))
    aside = tf.summary.tensor_summary("whole", tf.constant(X[0]), collections=[], display_name="Whole")
    with tf.Session() as session:
        merged = tf.Summary.FromString(session.run(tf.summary.merge([tf.summary.merge_all(), aside])))
        return {value.tag: described(tf, session, value) for value in merged.value}


@scenario
def contrib_summaries(tf, folder):
    summary, step = tf.contrib.summary, tf.train.get_or_create_global_step()
    with summary.create_file_writer(folder).as_default():
        summary.scalar("unrecorded", 1.0)
        with summary.record_summaries_every_n_global_steps(2):
            summary.scalar("twice", step * 2)
        with summary.always_record_summaries():
            summary.histogram("spread", X[0], step=7)
            summary.image("grey", X[:2].reshape(1, 2, 3, 1))
        with tf.Session() as session:
            session.run(step.initializer)
            summary.initialize()
            for _ in range(3):
                session.run(summary.all_summary_ops())
                session.run(step.assign_add(1))
            session.run(summary.flush())
            found = [[v.tag, e.step, described(tf, session, v)] for e in events(tf, folder) for v in e.summary.value]
    return sorted(found, key=lambda row: row[:2])


def regression(tf, features=X, labels=Y):
    weights = tf.get_variable("w", initializer=np.float32([0.1, 0.2, 0.3]))
    outputs = tf.reduce_sum(features * weights, 1)
    return outputs, None if labels is None else tf.reduce_mean(tf.square(outputs - labels))


def descend(tf, loss):
    return tf.train.GradientDescentOptimizer(0.05).minimize(loss, tf.train.get_or_create_global_step())


@scenario
def monitored_training(tf, folder):
    loss = regression(tf)[1]
    train = descend(tf, loss)
    tf.summary.scalar("seven", 7.0)
    losses, lines = [], []
    for stop in (tf.train.StopAtStepHook(num_steps=5), tf.train.StopAtStepHook(last_step=7)):
        logger = tf.train.LoggingTensorHook({"loss": loss}, every_n_iter=3, formatter=lambda v: lines.append(v) or "")
        hooks = [stop, logger, tf.train.NanTensorHook(loss)]
        with tf.train.MonitoredTrainingSession(
            checkpoint_dir=folder, hooks=hooks, save_checkpoint_steps=3, save_summaries_steps=4
        ) as session:
            while not session.should_stop():
                losses.append(session.run([loss, train])[0])
    final = tf.train.FinalOpsHook(loss)
    with tf.train.SingularMonitoredSession([final], checkpoint_dir=folder):
        pass
    return losses, lines, final.final_ops_values, kept_steps(tf, folder), len(scalars(tf, folder, "seven"))


@scenario
def supervised_training(tf, folder):
    loss = regression(tf)[1]
    train, losses = descend(tf, loss), []
    supervisor = tf.train.Supervisor(logdir=folder, save_model_secs=0)
    for _ in range(2):
        with supervisor.managed_session() as session:
            losses += [session.run([loss, train])[0] for _ in range(2)]
            supervisor.saver.save(session, supervisor.save_path, supervisor.global_step)
    return losses, kept_steps(tf, folder), os.path.exists(os.path.join(folder, "graph.pbtxt"))


@scenario
def placement(tf, folder):
    with tf.device(tf.train.replica_device_setter(cluster={"ps": ["a:1", "b:1"], "worker": ["c:1"]})):
        variables = [tf.Variable(1.0) for _ in range(3)]
        with tf.device("/cpu:0"):
            total = variables[0] + variables[1]
    return [each.device for each in [*variables, total]], tf.train.replica_device_setter(0)


def model(tf):
    def model_fn(features, labels, mode):
        outputs, loss = regression(tf, features["x"], labels)
        if mode == tf.estimator.ModeKeys.PREDICT:
            return tf.estimator.EstimatorSpec(mode, {"y": outputs, "double": 2 * outputs})
        metrics = {"error": tf.metrics.mean_absolute_error(labels, outputs)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=descend(tf, loss), eval_metric_ops=metrics)

    return model_fn


def batches(tf, epochs=1, features=None, labels=Y):
    return tf.estimator.inputs.numpy_input_fn(features or {"x": X}, labels, 4, epochs, shuffle=False)


def receiver(tf):
    fed = {"x": tf.placeholder(tf.float32, [None, 3])}
    return tf.estimator.export.ServingInputReceiver(fed, fed)


def served(tf, folder, **inputs):
    with tf.Session(graph=tf.Graph()) as session:
        signatures = tf.saved_model.loader.load(session, ["serve"], folder).signature_def
        default = signatures["serving_default"]
        feeds = {default.inputs[key].name: value for key, value in inputs.items()}
        outputs = session.run({key: info.name for key, info in default.outputs.items()}, feeds)
    return sorted(signatures), default.method_name, outputs


@scenario
def estimator(tf, folder):
    config = tf.estimator.RunConfig(folder, save_checkpoints_steps=4, keep_checkpoint_max=2)
    trained = tf.estimator.Estimator(model(tf), config=config)
    trained.train(batches(tf, 2)).train(batches(tf, None), steps=2).train(batches(tf, None), max_steps=3)
    warm = tf.estimator.Estimator(model(tf), os.path.join(folder, "warm"), warm_start_from=folder)
    return {
        "evaluations": [trained.evaluate(batches(tf)), trained.evaluate(batches(tf), 1, name="one")],
        "written": scalars(tf, trained.eval_dir("one"), "error"),
        "predictions": list(trained.predict(batches(tf), predict_keys=["y"])),
        "variables": {name: trained.get_variable_value(name) for name in trained.get_variable_names()},
        "kept": kept_steps(tf, folder),
        "served": served(tf, trained.export_saved_model(folder, lambda: receiver(tf)), x=X[:2]),
        "warm": warm.evaluate(batches(tf)),
    }


@scenario
def train_and_evaluate(tf, folder):
    trained = tf.estimator.Estimator(model(tf), folder, tf.estimator.RunConfig(save_checkpoints_steps=3))
    exporter = tf.estimator.FinalExporter("last", lambda: receiver(tf))
    result, (exported,) = tf.estimator.train_and_evaluate(
        trained,
        tf.estimator.TrainSpec(batches(tf, None), 5),
        tf.estimator.EvalSpec(batches(tf), exporters=exporter, throttle_secs=0),
    )
    return result, scalars(tf, trained.eval_dir(), "loss"), served(tf, exported, x=X[:1])


@scenario
def tpu_estimator(tf, folder):
    tpu, seen = tf.contrib.tpu, []

    def input_fn(params):
        return tf.data.Dataset.from_tensor_slices((X, Y)).batch(params["batch_size"])

    def model_fn(features, labels, mode, params):
        seen.append([mode, params["batch_size"], params["use_tpu"], params["own"]])
        outputs, loss = regression(tf, features, labels)
        if loss is None:
            return tpu.TPUEstimatorSpec(mode, predictions={"y": outputs})
        optimizer = tf.train.MomentumOptimizer(0.05, 0.5)
        train = optimizer.minimize(loss, tf.train.get_global_step())
        metrics = (lambda y: {"mean": tf.metrics.mean(y)}, [outputs])
        return tf.estimator.tpu.TPUEstimatorSpec(mode, loss=loss, train_op=train, eval_metrics=metrics)

    settings = tpu.TPUConfig(10, per_host_input_for_training=tpu.InputPipelineConfig.PER_HOST_V2)
    config = tpu.RunConfig(tpu_config=settings, model_dir=folder)
    trained = tpu.TPUEstimator(model_fn, None, config, {"own": 1}, False, 3, 4, 5).train(input_fn)
    return trained.evaluate(input_fn), list(trained.predict(input_fn, yield_single_examples=False)), seen


@scenario
def contrib_optimizers(tf, folder):
    opt, results = tf.contrib.opt, {}
    makers = {
        "lazy": lambda: opt.LazyAdamOptimizer(0.1),
        "nadam": lambda: opt.NadamOptimizer(0.1),
        "adamax": lambda: opt.AdaMaxOptimizer(0.1),
        "adamw": lambda: opt.AdamWOptimizer(0.05, 0.1),
        "momentumw": lambda: opt.MomentumWOptimizer(0.05, 0.1, 0.9),
        "extended": lambda: opt.extend_with_decoupled_weight_decay(tf.train.AdagradOptimizer)(0.05, learning_rate=0.1),
        "averaged": lambda: opt.MovingAverageOptimizer(tf.train.GradientDescentOptimizer(0.1), 0.5),
    }
    for name, make in makers.items():
        for resource in (False, True):
            with tf.Graph().as_default(), tf.Session() as session:
                table = tf.get_variable("table", initializer=X[:3, :2], use_resource=resource)
                dense = tf.get_variable("dense", initializer=X[9, :2], use_resource=resource)
                rows = tf.placeholder(tf.int32, [None])
                optimizer = make()
                pairs = optimizer.compute_gradients(
                    tf.reduce_sum(tf.gather(table, rows) ** 2) + tf.reduce_sum(dense**2)
                )
                # Or TensorFlow's weight decay races with the gradients.
                with tf.control_dependencies([pairs[0][0].values, pairs[1][0]]):
                    train = optimizer.apply_gradients(pairs)
                session.run(tf.global_variables_initializer())
                for chosen in ([0, 0, 1], [2], [1]):
                    session.run(train, {rows: chosen})
                results[f"{name} {resource}"] = session.run({var.op.name: var for var in tf.global_variables()})
    return results


@scenario
def scipy_optimizer(tf, folder):
    point, target = tf.Variable(np.float64([3, 3])), tf.placeholder(tf.float64)
    loss, losses, results = tf.reduce_sum((point - target) ** 2), [], []
    settings = [
        {},
        {"var_to_bounds": {point: ([0, 2.5], np.inf)}},
        {"equalities": [point[0] - 2], "inequalities": [point[1] - 4], "method": "SLSQP"},
    ]
    with tf.Session() as session:
        for options in settings:
            session.run(point.initializer)
            optimizer = tf.contrib.opt.ScipyOptimizerInterface(loss, **options)
            optimizer.minimize(session, {target: [1, 2]}, [loss], loss_callback=losses.append)
            results.append(session.run(point))
    return results, losses[0]


TABLE = {
    "x": X,
    "id": np.int64([[0, 1], [2, -1], [-1, -1], [1, 1], [7, 0]] * 2),
    "word": np.array(["a", "b", "", "c", "zz"] * 2),
    "number": np.arange(10),
    "weight": np.abs(X[:, :1]) + 1,
}


def counting(shape, dtype=None, partition_info=None):
    return np.sin(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)


def columns(tf):
    """Dense columns, and categorical ones."""
    fc = tf.feature_column
    ids = fc.categorical_column_with_identity("id", 4, default_value=3)
    words = fc.categorical_column_with_vocabulary_list("word", ["b", "a"], num_oov_buckets=2)
    buckets = fc.bucketized_column(fc.numeric_column("x", 3), [-0.5, 1])
    weighted = fc.weighted_categorical_column(fc.categorical_column_with_hash_bucket("number", 5, tf.int64), "weight")
    dense = [
        fc.numeric_column("x", 3, normalizer_fn=lambda x: x / 2),
        buckets,
        fc.embedding_column(ids, 2, initializer=counting),
        fc.indicator_column(words),
        fc.embedding_column(weighted, 3, "sqrtn", counting),
        *fc.shared_embedding_columns([ids, fc.categorical_column_with_identity("number", 4, 0)], 2),
    ]
    return dense, [ids, words, weighted, fc.crossed_column(["word", buckets, ids], 7)]


@scenario
def feature_columns(tf, folder):
    dense, categorical = columns(tf)
    features = {key: tf.constant(value) for key, value in TABLE.items()}
    outputs = [
        tf.feature_column.input_layer(features, dense),
        tf.feature_column.linear_model(features, dense[:3] + categorical, units=2),
    ]
    spec = tf.feature_column.make_parse_example_spec(dense + categorical)
    with tf.Session() as session:
        session.run(tf.tables_initializer())
        for var in tf.global_variables():
            var.load(counting(var.shape.as_list()), session)
        shapes = {var.op.name.replace("/part_0", ""): var.shape.as_list() for var in tf.global_variables()}
        return session.run(outputs), shapes, {key: [type(v).__name__, v.dtype.name] for key, v in spec.items()}


@scenario
def canned_estimators(tf, folder):
    (dense, categorical), results = columns(tf), {}
    classes = np.int64([0, 1, 2, 1, 0, 2, 2, 1, 0, 0])
    kinds = {
        "LinearRegressor": (Y, {"feature_columns": dense[:2] + categorical[:2]}),
        "LinearClassifier": (classes % 2, {"feature_columns": dense[:1], "weight_column": "weight"}),
        "DNNRegressor": (Y, {"feature_columns": dense[:1], "hidden_units": [3], "optimizer": "Adam"}),
        "DNNClassifier": (classes, {"feature_columns": dense[:3], "hidden_units": [4, 3], "n_classes": 3}),
        "DNNLinearCombinedClassifier": (
            np.array(["no", "yes"])[classes % 2],
            {
                "linear_feature_columns": categorical[:1],
                "dnn_feature_columns": dense[:1],
                "dnn_hidden_units": [2],
                "label_vocabulary": ["no", "yes"],
            },
        ),
    }
    for kind, (labels, options) in kinds.items():
        data, home = batches(tf, 1, TABLE, labels), os.path.join(folder, kind)
        # The random starting weights differ between versions, so they are replaced.
        canned = getattr(tf.estimator, kind)(model_dir=home, **options)
        canned.train(data, hooks=[fixed_start(tf)])
        results[kind] = canned.get_variable_names(), canned.evaluate(data), list(canned.predict(data))[0]
    return results


def fixed_start(tf):
    class FixedStart(tf.estimator.SessionRunHook):
        def after_create_session(self, session, coord):
            for var in tf.trainable_variables():
                var.load(counting(var.shape.as_list()), session)

    return FixedStart()


def counting_estimator(tf, folder):
    def model_fn(features, mode):
        step = tf.train.get_or_create_global_step()
        scaled = {"y": features["x"] * tf.cast(step, tf.float32)}
        return tf.estimator.EstimatorSpec(mode, scaled, tf.constant(0.0), tf.assign_add(step, 1))

    return tf.estimator.Estimator(model_fn, folder)


@scenario
def early_stopping(tf, folder):
    evaluations, results = os.path.join(folder, "evaluations"), []
    with tf.summary.FileWriter(evaluations) as writer:
        for step, score in ((30, 3.0), (10, 1.0), (20, 3.0), (40, 2.0)):
            writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="score", simple_value=score)]), step)
    limits = {"higher": (2.5, 3), "lower": (1, 1.5), "no_increase": (20, 21), "no_decrease": (30, 31)}
    cases = [(kind, limit, first) for kind in limits for limit in limits[kind] for first in (0, 25)]
    for kind, limit, first in cases:
        model = counting_estimator(tf, os.path.join(folder, str(len(results))))
        make = getattr(tf.estimator.experimental, f"stop_if_{kind}_hook")
        model.train(lambda: {"x": tf.ones([1])}, [make(model, "score", limit, evaluations, first)], steps=2)
        results.append({name: model.get_variable_value(name) for name in model.get_variable_names()})
    return results


@scenario
def predictor(tf, folder):
    model = counting_estimator(tf, folder).train(lambda: {"x": tf.ones([1])}, steps=3)

    def receiver():
        inputs = {"x": tf.placeholder(tf.float32, [None], "given")}
        return tf.estimator.export.ServingInputReceiver(inputs, inputs)

    exported, make = model.export_saved_model(folder, receiver), tf.contrib.predictor
    served = [make.from_estimator(model, receiver), make.from_saved_model(exported)]
    served.append(make.from_saved_model(exported, input_names={"x": "given:0"}, output_names={"n": "global_step:0"}))
    return [[each({"x": [1, 2]}), list(each.feed_tensors), list(each.fetch_tensors)] for each in served]


DOCUMENTS = ["the cat's HTMLParser sat on the well-worn mat, café", "The cat sat; the dog sat on USA mat", "b a a b"]


@scenario
def vocabulary(tf, folder):
    results, path = [tf.contrib.learn.ModeKeys.INFER], os.path.join(folder, "vocab")
    for least in (0, 1):
        processor = tf.contrib.learn.preprocessing.VocabularyProcessor(9, least)
        rows = list(processor.fit_transform(DOCUMENTS))
        processor.save(path)
        restored = type(processor).restore(path)
        results += [rows, list(restored.reverse(rows)), list(restored.transform(["a new cat"]))]
    return results


def write_digits(folder):
    for prefix, count in (("train", 9), ("t10k", 2)):
        for name, shape in (("images-idx3", (count, 2, 1)), ("labels-idx1", (count,))):
            with gzip.open(os.path.join(folder, f"{prefix}-{name}-ubyte.gz"), "wb") as file:
                file.write(struct.pack(f">{len(shape) + 1}I", 0x800 + len(shape), *shape))
                file.write(bytes(range(int(np.prod(shape)))))


@scenario
def mnist(tf, folder):
    write_digits(folder)
    tf.set_random_seed(5)
    read = tf.contrib.learn.datasets.mnist.read_data_sets
    sets = read(folder, one_hot=True, validation_size=2)
    taken = [sets.train.next_batch(3) for _ in range(4)]
    raw = read(folder, dtype=tf.uint8, reshape=False, validation_size=0, seed=3)
    return taken, sets.train.epochs_completed, sets.validation.images, raw.test.next_batch(2)


if __name__ == "__main__":
    import tensorflow

    assert tensorflow.__version__.startswith("1.15") and "tfcompat" not in tensorflow.__file__
    here = os.path.dirname(os.path.abspath(__file__))
    rows = []
    for key in SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(f'"{key}": {json.dumps(run(tensorflow, key, scratch))}')
    with open(os.path.join(here, "recorded_1_15.json"), "w") as record:
        record.write("{\n" + ",\n".join(rows) + "\n}\n")
    fitted = tensorflow.contrib.learn.preprocessing.VocabularyProcessor(4).fit(DOCUMENTS)
    fitted.save(os.path.join(here, "vocabulary_1_15.pickle"))
