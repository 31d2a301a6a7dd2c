"""What converters and Hub ask of stored graphs."""

import importlib

import numpy as np

import tfcompat as tf
from tfcompat._src.protos import messages
from tfcompat._src.saving.freezing_tools import convert_variables_to_constants_v2_as_graph
from tfcompat._src.saving.graphs import definitions, simplifying
from tfcompat._src.saving.graphs.wrapped_graph_def import function_from_graph_def

v1 = importlib.import_module("tfcompat.compat.v1")


def optimized(graph_def, *kept):
    stored = messages.MetaGraphDef(graph_def=graph_def)
    stored.collection_def["train_op"].node_list.value.extend(kept)
    return simplifying.optimize_graph(messages.ConfigProto(), stored)


def test_calls_are_inlined_in_loops_too():
    weight = tf.Variable(2.0)
    inner = tf.function(lambda x: tf.identity(x) * weight + tf.sqrt(4.0))
    outer = tf.function(lambda x: tf.while_loop(lambda x: x < 20, lambda x: [inner(x)], [inner(x)])[0])
    _, frozen = convert_variables_to_constants_v2_as_graph(outer.get_concrete_function(tf.TensorSpec([], name="x")))
    result = optimized(frozen, "x:0", "Identity:0")
    assert function_from_graph_def(result, "x:0", "Identity:0")(tf.constant(1.0)) == 22
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(result, name="")
        (loop,) = (node for node in graph.get_operations() if "While" in node.type)
        body = definitions.function_def_to_graph(graph._functions[loop.get_attr("body").name].definition)
    used = {node.type for node in (*graph.get_operations(), *body.get_operations())}
    assert "Mul" in used and not used & {"StatefulPartitionedCall", "PartitionedCall", "Sqrt", "ReadVariableOp"}


def test_effects_of_an_inlined_call_come_before_its_result():
    with tf.Graph().as_default() as graph:
        count = tf.Variable(0, name="count")
        done = tf.function(lambda: (count.assign_add(3), tf.constant(1))[1])()
        with tf.control_dependencies([tf.identity(done)]):
            tf.identity(count.read_value(), "after")
    result = optimized(graph.as_graph_def(), "after", count.initializer.name)
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(result, name="")
        session.run(count.initializer.name)
        assert session.run("after:0") == 3


def test_a_dtype_finds_its_number_in_a_table():
    assert {messages.DT_FLOAT: "found"}[tf.float32] == "found"


def test_a_model_without_a_saver_is_restored(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        x, weight = v1.placeholder(tf.float32, []), tf.Variable(3.0)
        session.run(weight.initializer)
        v1.saved_model.simple_save(session, str(tmp_path / "m"), {"x": x}, {"y": x * weight})
    model = messages.SavedModel.FromString((tmp_path / "m/saved_model.pb").read_bytes())
    model.meta_graphs[0].ClearField("saver_def")
    (tmp_path / "m/saved_model.pb").write_bytes(model.SerializeToString())
    loaded = tf.saved_model.load(tmp_path / "m")
    assert loaded.signatures["serving_default"](tf.constant(2.0))["y"] == 6


def test_a_function_without_a_structured_signature_takes_flat_arguments(tmp_path):
    """TensorFlow stores a pruned function so."""
    root = tf.Module()
    root.weight = tf.Variable(3.0)
    specs = [tf.TensorSpec([None], name="x"), tf.TensorSpec([], name="y")]
    whole = v1.wrap_function(lambda x, y: tf.identity(x * root.weight + y, "out"), specs)
    root.cut = whole.prune(["x:0", "y:0"], {"a": "out:0"})
    tf.saved_model.save(root, tmp_path, signatures={})
    model = messages.SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes())
    for trace in model.meta_graphs[0].object_graph_def.concrete_functions.values():
        trace.canonicalized_input_signature.none_value.SetInParent()
    (tmp_path / "saved_model.pb").write_bytes(model.SerializeToString())
    loaded = tf.saved_model.load(tmp_path)
    np.testing.assert_array_equal(loaded.cut(y=tf.constant(5.0), x=tf.constant([1.0, 2.0]))["a"], [8, 11])
