"""An op that tfcompat lacks stops only the runs that need it, and is exported as it came."""

import pytest
from google.protobuf import text_format

import tfcompat.compat.v1 as tf

GRAPH = """
node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
node { name: 'twice' op: 'AddV2' input: 'x' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }
node { name: 'own' op: 'Own>Op' input: 'x'
  attr { key: 'body' value { func { name: 'f' } } }
  attr { key: 'debug_name' value { s: 'kept' } }
  attr { key: 'none' value { list { } } }
  attr { key: 'sizes' value { list { i: 2 i: 3 } } }
  attr { key: 'table' value { tensor { dtype: DT_INT64 tensor_shape { } int64_val: 7 } } } }
node { name: 'after' op: 'Neg' input: 'own:1' attr { key: 'T' value { type: DT_INT64 } } }
node { name: 'call' op: 'f' input: 'x' }
library { function {
  signature { name: 'f' input_arg { name: 'a' type: DT_FLOAT }
    output_arg { name: 'b' type: DT_FLOAT } output_arg { name: 'c' type: DT_STRING } }
  node_def { name: 'inner' op: 'Other' input: 'a' }
  node_def { name: 'sum' op: 'Neg' input: 'inner:values:1' attr { key: 'T' value { type: DT_FLOAT } } }
  ret { key: 'b' value: 'sum:y:0' } ret { key: 'c' value: 'inner:label:0' } } }
"""


def imported(graph_def):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return graph


def test_only_a_run_that_needs_the_op_fails():
    with tf.Session(graph=imported(text_format.Parse(GRAPH, tf.GraphDef()))) as sess:
        assert sess.run("twice:0", {"x:0": 2.0}) == 4
        assert sess.run("after:0", {"own:1": 5}) == -5
        for fetch, lacking in (("after:0", "Own>Op"), ("own", "Own>Op"), ("call:1", "Other")):
            with pytest.raises(tf.errors.NotFoundError, match=f"Op type not registered '{lacking}'"):
                sess.run(fetch, {"x:0": 2.0})


def test_the_nodes_survive_export():
    first = again = text_format.Parse(GRAPH, tf.GraphDef())
    for _ in range(2):
        again = imported(again).as_graph_def()
    nodes = {node.name: node for node in again.node}
    assert nodes["own"] == first.node[2]
    assert list(nodes["after"].input) == ["own:1"]
    function = next(each for each in again.library.function if each.signature.name == "f")
    assert [(node.op, *node.input) for node in function.node_def] == [("Other", "a"), ("Neg", "inner:values:1")]
    assert sorted(function.ret.values()) == ["inner:label:0", "sum:y:0"]


def test_a_meta_graph_defines_the_outputs():
    text = """
    meta_info_def { stripped_op_list { op { name: 'Own'
      output_arg { name: 'parts' type_attr: 'T' number_attr: 'N' } output_arg { name: 'ok' type: DT_BOOL }
      attr { name: 'T' type: 'type' default_value { type: DT_INT8 } } attr { name: 'N' type: 'int' } } } }
    graph_def { node { name: 'own' op: 'Own' attr { key: 'N' value { i: 2 } } } }
    """
    with tf.Graph().as_default() as graph:
        tf.train.import_meta_graph(text_format.Parse(text, tf.MetaGraphDef()))
    own = graph.get_operation_by_name("own")
    assert [each.dtype for each in own.outputs] == [tf.int8, tf.int8, tf.bool]
    assert own.get_attr("N") == 2


def test_a_node_with_absurdly_many_outputs_is_refused():
    text = "node { name: 'a' op: 'Own' } node { name: 'b' op: 'Identity' input: 'a:2000000000' }"
    with pytest.raises(ValueError, match="more than 65536 outputs"):
        imported(text_format.Parse(text, tf.GraphDef()))
