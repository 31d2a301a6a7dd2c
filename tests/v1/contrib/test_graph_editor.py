"""contrib.graph_editor."""

import pytest


def names(items):
    return sorted(each.name for each in items)


@pytest.fixture
def chain(tf1):
    x = tf1.placeholder_with_default(2.0, [], name="x")
    a = tf1.square(x, name="a")
    b = tf1.negative(a, name="b")
    return tf1.contrib.graph_editor, x, a, b, tf1.multiply(b, x, name="y")


def test_walks(chain):
    ge, x, a, b, y = chain
    assert names(ge.get_forward_walk_ops([a.op])) == ["a", "b", "y"]
    assert names(ge.get_forward_walk_ops([a.op], inclusive=False, stop_at_ts=[b])) == ["b"]
    assert names(ge.get_forward_walk_ops(x, within_ops=[a.op, y.op])) == ["a", "y"]
    assert names(ge.get_backward_walk_ops(y, stop_at_ts=[a, x])) == ["b", "y"]


def test_selections(chain):
    ge, x, a, b, y = chain
    assert names(ge.select_ops("^[ab]$", y.op, graph=x.graph)) == ["a", "b", "y"]
    assert names(ge.filter_ts([b.op], True)) == ["a:0", "b:0"]
    assert names(ge.filter_ts_from_regex(x.graph, "^y")) == ["y:0"]
    assert names(ge.sgv(b.op, y.op).inputs) == ["a:0", "x:0"]


def test_graph_replace_leaves_the_original(tf1, chain):
    ge, x, a, b, y = chain
    replaced = ge.graph_replace({"y": y, "x": x}, {a: tf1.constant(10.0)})
    assert replaced["y"].name == "y_1:0"
    assert tf1.Session().run([y, replaced]) == [-8, {"y": -20, "x": 2}]


def test_recomputing_from_a_checkpoint_gives_the_same_gradient(tf1, chain):
    ge, x, a, b, y = chain
    _, info = ge.copy_with_input_replacements(ge.sgv([y.op, b.op]), {})
    cut = tf1.stop_gradient(a)
    assert ge.reroute_ts([cut], [a], can_modify=info._transformed_ops.values()) == 1
    by_cut, direct = tf1.gradients(info.transformed(y), [cut, x])
    (through,) = tf1.gradients(a, x, by_cut)
    assert tf1.Session().run([direct + through, tf1.gradients(y, x)[0]]) == [-12, -12]
    with pytest.raises(ValueError, match="not compatible"):
        ge.reroute_ts([tf1.constant(1)], [a])


def test_an_added_control_input_runs(tf1, chain):
    ge, x, a, b, y = chain
    count = tf1.Variable(0)
    with tf1.Session() as session:
        session.run([count.initializer, y])
        ge.add_control_inputs(b.op, [count.assign_add(1).op])
        assert [session.run(y), session.run(count)] == [-8, 1]
