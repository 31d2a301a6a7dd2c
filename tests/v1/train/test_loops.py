"""What the recorded programs do not reach: failures, recovery, bad files and refusals."""

import json
import os
import pickle
import pickletools
import runpy
from pathlib import Path

import numpy as np
import pytest

from tfcompat._src.types import errors

_HERE = Path(__file__).parent
scenarios = runpy.run_path(str(_HERE / "scenarios.py"))


def test_a_preempted_session_resumes_from_its_checkpoint(tf1, tmp_path):
    step = tf1.train.get_or_create_global_step().assign_add(1)
    failures = [errors.AbortedError(None, None, "lost")]

    class Preempt(tf1.train.SessionRunHook):
        def before_run(self, run_context):
            if len(seen) == 3 and failures:
                raise failures.pop()

    seen = []
    with tf1.train.MonitoredTrainingSession("", True, tmp_path, hooks=[Preempt()], save_checkpoint_steps=2) as session:
        for _ in range(4):
            seen.append(session.run(step))
    assert seen == [1, 2, 3, 3]


def test_the_end_of_the_input_ends_the_block_and_other_errors_pass(tf1):
    item, seen = tf1.data.Dataset.range(2).make_one_shot_iterator().get_next(), []
    with tf1.train.MonitoredSession() as session:
        while not session.should_stop():
            seen.append(session.run(item))
    assert seen == [0, 1]
    hook = tf1.train.NanTensorHook(tf1.constant(np.nan))
    with pytest.raises(tf1.train.NanLossDuringTrainingError), tf1.train.MonitoredSession(hooks=[hook]) as session:
        session.run(item)


def test_a_model_that_is_not_ready_is_named(tf1):
    tf1.Variable(1, name="forgotten")
    with pytest.raises(RuntimeError, match="Variables not initialized: forgotten"):
        tf1.train.MonitoredSession(tf1.train.ChiefSessionCreator(tf1.train.Scaffold(init_op=tf1.no_op())))


def test_profiles_are_chrome_traces(tf1, tmp_path):
    step = tf1.train.get_or_create_global_step().assign_add(1)
    with tf1.train.MonitoredSession(hooks=[tf1.train.ProfilerHook(2, output_dir=str(tmp_path))]) as session:
        for _ in range(3):
            session.run(step)
    trace = json.loads(sorted(tmp_path.glob("timeline-*.json"))[0].read_text())
    assert [event["ph"] for event in trace["traceEvents"]] == ["M", "X"]


def test_shuffled_batches_hold_each_example_once_an_epoch(tf1):
    x, y = tf1.estimator.inputs.numpy_input_fn(np.arange(20), np.arange(20) * 2, 8, 2, shuffle=True)()
    with tf1.Session() as session:
        xs, ys = map(np.concatenate, zip(*[session.run([x, y]) for _ in range(5)]))
    assert sorted(xs[:20]) == sorted(xs[20:]) == list(range(20)) != list(xs[:20])
    assert list(ys) == list(xs * 2)


def test_the_default_graph_is_the_callers_between_predictions(tf1, tmp_path):
    own = tf1.get_default_graph()
    estimator = tf1.estimator.Estimator(scenarios["model"](tf1), tmp_path)
    assert [tf1.get_default_graph() is own for _ in estimator.predict(scenarios["batches"](tf1))] == [True] * 10


def test_one_shard_is_its_own_sum(tf1):
    from tfcompat._src.v1.estimator.tpu import get_tpu_context

    with tf1.tpu.bfloat16_scope():
        narrow = tf1.get_variable("w", [], tf1.bfloat16, tf1.ones_initializer())
    (stored,) = tf1.trainable_variables()
    assert (narrow.dtype, stored.dtype.base_dtype) == (tf1.bfloat16, tf1.float32)
    assert get_tpu_context().number_of_shards is None
    train = tf1.tpu.CrossShardOptimizer(tf1.train.GradientDescentOptimizer(0.25)).minimize(stored**2)
    with tf1.train.MonitoredSession() as session:
        session.run(train)
        assert session.run(stored) == 0.5


def test_what_needs_several_machines_is_refused(tf1, monkeypatch):
    with pytest.raises(NotImplementedError, match="use_tpu=False"):
        tf1.contrib.tpu.TPUEstimator(lambda features: None, config=tf1.contrib.tpu.RunConfig())
    cluster = {"cluster": {"chief": ["a:1"], "worker": ["b:1"]}, "task": {"type": "chief", "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(cluster))
    with pytest.raises(NotImplementedError, match="TF_CONFIG"):
        tf1.estimator.RunConfig()


def split_on_commas(documents):
    return (document.split(",") for document in documents)


def test_vocabularies_cross_with_tensorflow(tf1, tmp_path):
    processor = tf1.contrib.learn.preprocessing.VocabularyProcessor
    theirs = _HERE / "vocabulary_1_15.pickle"
    restored = processor.restore(theirs)
    assert next(restored.transform(["sat the unseen"])).tolist() == [5, 1, 0, 0]
    restored.save(tmp_path / "ours")

    def names(path):
        found = {argument for code, argument, _ in pickletools.genops(path.read_bytes()) if code.name == "GLOBAL"}
        return {name for name in found if "tensorflow" in name or "tfcompat" in name}

    assert names(tmp_path / "ours") == names(theirs)
    processor(2, tokenizer_fn=split_on_commas).fit(["a b,c"]).save(tmp_path / "own")
    assert next(processor.restore(tmp_path / "own").transform(["c,a b"])).tolist() == [2, 1]


def test_a_vocabulary_file_runs_nothing(tf1, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for content in (pickle.dumps(MakesFolder()), (_HERE / "vocabulary_1_15.pickle").read_bytes()[:200]):
        (tmp_path / "vocab").write_bytes(content)
        with pytest.raises(errors.DataLossError, match="vocab as a vocabulary"):
            tf1.contrib.learn.preprocessing.VocabularyProcessor.restore(tmp_path / "vocab")
    assert not (tmp_path / "made").exists()


def test_missing_and_damaged_digits_are_named(tf1, tmp_path):
    read = tf1.examples.tutorials.mnist.input_data.read_data_sets
    with pytest.raises(errors.NotFoundError, match=r"train-images-idx3-ubyte\.gz does not exist"):
        read(tmp_path)
    scenarios["write_digits"](tmp_path)
    damaged = tmp_path / "t10k-labels-idx1-ubyte.gz"
    damaged.write_bytes(damaged.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"t10k-labels-idx1-ubyte\.gz is damaged"):
        read(tmp_path, validation_size=1)


def test_the_best_export_serves_examples(tf1, tmp_path):
    (tmp_path / "words").write_text("no\nyes\n")
    columns = [tf1.feature_column.categorical_column_with_vocabulary_file("word", str(tmp_path / "words"))]
    data = tf1.estimator.inputs.numpy_input_fn({"word": np.array(["no", "yes"])}, np.array([0, 1]), shuffle=False)
    model = tf1.estimator.LinearClassifier(columns, tmp_path / "model").train(data)
    spec = tf1.feature_column.make_parse_example_spec(columns)
    best = tf1.estimator.BestExporter("best", tf1.estimator.export.build_parsing_serving_input_receiver_fn(spec))
    result = model.evaluate(data)
    folder = best.export(model, str(tmp_path / "best"), None, result, False)
    assert best.export(model, str(tmp_path / "best"), None, {**result, "loss": result["loss"] + 1}, False) is None

    example = tf1.train.Example(features={"feature": {"word": {"bytes_list": {"value": [b"yes"]}}}})
    names, method, outputs = scenarios["served"](tf1, folder, inputs=[example.SerializeToString()])
    assert names == ["classification", "predict", "regression", "serving_default"]
    assert method == "tensorflow/serving/classify"
    np.testing.assert_allclose(outputs["scores"][0], list(model.predict(data))[1]["probabilities"])


def test_each_new_checkpoint_is_evaluated(tf1, tmp_path):
    training, step = tf1.contrib.training, tf1.train.get_or_create_global_step()
    total = tf1.Variable(0, collections=[tf1.GraphKeys.LOCAL_VARIABLES], dtype=tf1.int64)
    tf1.summary.scalar("total", total)
    with tf1.Session() as session:
        step.load(5, session)
        tf1.train.Saver().save(session, str(tmp_path / "model"))
    hooks = [training.StopAfterNEvalsHook(3), training.SummaryAtEndHook(str(tmp_path))]
    add = total.assign_add(tf1.tpu.cross_replica_sum(step))
    assert training.evaluate_repeatedly(str(tmp_path), "", None, add, None, total, None, 0, hooks, timeout=0) == 15
    assert scenarios["scalars"](tf1, str(tmp_path), "total") == [[5, 15]]


def test_a_loaded_saved_model_resumes_from_the_checkpoint(tf1, tmp_path):
    with tf1.Session(graph=tf1.Graph()) as session:
        weight = tf1.Variable(5.0, use_resource=True)
        session.run(weight.initializer)
        tf1.saved_model.simple_save(
            session, str(tmp_path / "model"), {"x": tf1.placeholder(tf1.float32)}, {"weight": weight.value()}
        )
    grow = tf1.saved_model.load_v2(str(tmp_path / "model")).variables[0].assign_add(1.0)
    step = tf1.train.get_or_create_global_step().assign_add(1)
    for expected in (6, 7):
        with tf1.train.MonitoredTrainingSession(checkpoint_dir=tmp_path) as session:
            assert session.run([grow, step])[0] == expected
