"""TensorBoard's own reader understands our event files."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.compat.proto import config_pb2
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.util import tensor_util

import tfcompat as tf
from tfcompat._src.summary.kernels import summaries

PICTURES = np.arange(24, dtype=np.uint8).reshape(2, 2, 2, 3)


def tensors(reader, tag):
    return [(event.step, tensor_util.make_ndarray(event.tensor_proto)) for event in reader.Tensors(tag)]


def read(folder):
    return plugin_event_accumulator.EventAccumulator(str(folder)).Reload()


def test_reads_tensorflow_1_summaries(tf1, tmp_path):
    value = tf1.placeholder(tf1.float32, [], "value")
    tf1.summary.scalar("loss", value)
    tf1.summary.histogram("spread", [1.0, 2.0, 2.0])
    tf1.summary.image("picture", tf1.constant(PICTURES))
    tf1.summary.audio("sound", np.zeros((1, 5), np.float32), 100)
    tf1.summary.text("note", tf1.constant("café"))
    folder = tmp_path / "a rún"
    with tf1.Session() as session, tf1.summary.FileWriter(folder, session.graph) as writer:
        for step in (3, 4):
            writer.add_summary(session.run(tf1.summary.merge_all(), {value: step / 2}), step)

    reader = event_accumulator.EventAccumulator(str(folder)).Reload()
    assert [(event.step, event.value) for event in reader.Scalars("loss")] == [(3, 1.5), (4, 2)]
    histogram = reader.Histograms("spread")[0].histogram_value
    assert (histogram.min, histogram.max, histogram.num, histogram.sum) == (1, 2, 3, 5)
    picture = Image.open(io.BytesIO(reader.Images("picture/image/1")[0].encoded_image_string))
    np.testing.assert_array_equal(picture, PICTURES[1])
    assert reader.Audio("sound/audio/0")[0].length_frames == 5
    assert reader.SummaryMetadata("note").plugin_data.plugin_name == "text"
    assert tensors(reader, "note")[0][1].item().decode() == "café"
    assert "value" in [node.name for node in reader.Graph().node]


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function], ids=["eager", "function"])
def test_reads_tensorflow_2_summaries(tmp_path, wrap):
    samples = {"spread": np.sin(np.arange(50.0)), "same": np.full(3, 2.0), "none": np.zeros(0)}

    @wrap
    def log(step):
        with tf.name_scope("train"), tf.summary.record_if(step % 2 == 0):
            tf.summary.scalar("loss", step * 3, step, description="The loss")
        for name, values in samples.items():
            tf.summary.histogram(name, values, step, buckets=4)
        tf.summary.image("picture", PICTURES[:, :1] / 255, step)
        tf.summary.audio("sound", tf.zeros([2, 5, 1]), 100, step)
        tf.summary.text("note", ["a", "b"], step)

    with tf.summary.create_file_writer(tmp_path).as_default():
        for step in tf.range(3, dtype=tf.int64):
            log(step)

    reader = read(tmp_path)
    plugins = {tag: reader.SummaryMetadata(tag).plugin_data.plugin_name for tag in reader.Tags()["tensors"]}
    others = {"train/loss": "scalars", "picture": "images", "sound": "audio", "note": "text"}
    assert plugins == dict.fromkeys(samples, "histograms") | others
    assert tensors(reader, "train/loss") == [(0, 0), (2, 6)]
    assert reader.SummaryMetadata("train/loss").summary_description == "The loss"
    for name, values in samples.items():
        expected = tensor_util.make_ndarray(histogram_pb(name, values, 4).value[0].tensor)
        np.testing.assert_allclose(tensors(reader, name)[0][1], expected, atol=1e-12)
    width, height, _, second = tensors(reader, "picture")[0][1]
    assert (width, height) == (b"2", b"1")
    np.testing.assert_array_equal(Image.open(io.BytesIO(second)), PICTURES[1, :1])
    assert [clip[:4] for clip in tensors(reader, "sound")[0][1].ravel() if clip] == [b"RIFF"] * 2
    assert tensors(reader, "note")[0][1].tolist() == [b"a", b"b"]


def test_reads_graphs_traces_and_raw_summaries(tmp_path):
    double = tf.function(lambda x: tf.add(x, x, name="double"))
    with tf.summary.create_file_writer(tmp_path).as_default(step=9):
        tf.summary.trace_on()
        double(tf.ones(2))
        tf.summary.trace_export("trace")
        tf.summary.graph(double.get_concrete_function(tf.ones(2)).graph)
        made = tf.compat.v1.Summary(value=[{"tag": "raw", "simple_value": 4}])
        tf.summary.experimental.write_raw_pb(made.SerializeToString())
    reader = read(tmp_path)
    (traced,) = config_pb2.RunMetadata.FromString(tensors(reader, "trace")[0][1].item()).function_graphs
    for graph in (traced.pre_optimization_graph, reader.Graph()):
        assert "double" in [node.name for node in graph.node]
    assert tensors(reader, "raw") == [(9, 4)]


@given(st.lists(st.floats(-1e30, 1e30), max_size=20))
def test_each_value_is_in_the_first_bucket_whose_limit_is_above_it(values):
    histogram = summaries.histogram_summary(np.array(b"h", object), np.array(values)).value[0].histo
    below = [sum(value < limit for value in values) for limit in histogram.bucket_limit]
    assert np.cumsum(histogram.bucket).tolist() == below
    assert below[-1] == len(values)
