"""wrap_function, WrappedGraph and VariableHolder: TensorFlow 1 code called from eager code."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized
from tensorflow.python.eager.wrap_function import VariableHolder, WrappedGraph

from conformance import harness

v1 = tf.compat.v1
SCALAR = [tf.TensorSpec([], tf.float32)]


def scoped_weight(scope, start):
    with v1.variable_scope(scope, reuse=v1.AUTO_REUSE):
        return v1.get_variable("weight", [], initializer=v1.constant_initializer(start))


class WrappedGraphTest(harness.Suite):
    def test_gives_what_a_session_gives(self):
        def affine(x):
            return tf.Variable(1.5, name="weight") * x + v1.get_variable("weight", initializer=0.25)

        with tf.Graph().as_default(), v1.Session() as session:
            result = affine(2.0)
            session.run(v1.global_variables_initializer())
            self.assertEqual(session.run(result), 3.25)
        graph = WrappedGraph()
        self.assertEqual(graph.wrap_function(affine, SCALAR)(tf.constant(2.0)).numpy(), 3.25)
        self.assertCountEqual(graph.variables, ["weight", "weight_1"])

    def test_collections_belong_to_the_graph_and_later_functions_see_them(self):
        def build():
            v1.Variable(0.0, name="steps", trainable=False, collections=["counters", "saved"])
            return v1.get_variable("weight", initializer=1.0, collections=["saved"]) + 1

        def names(graph):
            keys = ("counters", "saved", v1.GraphKeys.TRAINABLE_VARIABLES)
            return [[variable.name for variable in graph.get_collection(key)] for key in keys]

        graph, seen = WrappedGraph(), []
        graph.wrap_function(build, [])
        graph.wrap_function(lambda: seen.extend(names(v1.get_default_graph())) or 0, [])
        self.assertEqual(names(graph.graph), [["steps:0"], ["steps:0", "weight:0"], ["weight:0"]])
        self.assertEqual(seen, names(graph.graph))
        self.assertEmpty(v1.get_default_graph().get_collection("saved"))

    def test_functions_of_one_graph_share_reused_variables_and_the_first_initializer_counts(self):
        graph = WrappedGraph()
        scale = graph.wrap_function(lambda x: scoped_weight("a", 2.0) * x, SCALAR, name="scale")
        grow = graph.wrap_function(lambda x: scoped_weight("a", 50.0).assign_add(x), SCALAR, name="grow")
        other = graph.wrap_function(lambda x: scoped_weight("b", 7.0) * x, SCALAR, name="other")
        ten = tf.constant(10.0)
        self.assertAllEqual([scale(ten), other(ten), grow(ten), scale(ten), other(ten)], [20, 70, 12, 120, 70])
        self.assertCountEqual(graph.variables, ["a/weight", "b/weight"])
        self.assertEqual(graph.functions, {"scale": scale, "grow": grow, "other": other})

    def test_a_holder_shares_variables_between_graphs_by_name(self):
        def elsewhere():
            with tf.name_scope("elsewhere"):
                return tf.Variable(9.0, name="total") + 0

        holder = VariableHolder(share_variables=True)
        read = WrappedGraph(holder).wrap_function(lambda: tf.Variable(1.0, name="total") + 0, [])
        grow = WrappedGraph(holder).wrap_function(lambda x: tf.Variable(4.0, name="total").assign_add(x), SCALAR)
        apart = WrappedGraph(holder).wrap_function(elsewhere, [])
        self.assertAllEqual([grow(tf.constant(2.0)), read(), apart()], [3, 3, 9])
        self.assertCountEqual(holder.variables, ["total", "elsewhere/total"])

    def test_a_returned_op_runs_at_each_call_and_not_before(self):
        graph = WrappedGraph()
        halve = graph.wrap_function(lambda x: v1.assign(tf.Variable(1.0, name="half"), x / 2).op, SCALAR)
        self.assertEqual(graph.variables["half"].numpy(), 1.0)
        self.assertIsNone(halve(tf.constant(5.0)))
        self.assertEqual(graph.variables["half"].numpy(), 2.5)


class WrapFunctionTest(harness.Suite):
    def test_each_wrapping_has_its_own_variables_and_python_arguments(self):
        def accumulate(x, factor):
            return tf.Variable(0.0).assign_add(x * factor)

        once, tenfold = (v1.wrap_function(accumulate, [*SCALAR, factor]) for factor in (1, 10))
        one = tf.constant(1.0)
        self.assertAllEqual([once(one), tenfold(one), once(one), tenfold(one)], [1, 10, 2, 20])

    @parameterized.parameters((False, 0), (True, 1))
    def test_an_update_runs_only_if_a_result_depends_on_it(self, depends, expected):
        calls = tf.Variable(0)

        def count(x):
            update = calls.assign_add(1, read_value=False)
            with tf.control_dependencies([update] if depends else []):
                return x + 1

        v1.wrap_function(count, SCALAR)(tf.constant(0.0))
        self.assertEqual(calls.numpy(), expected)

    def test_prune_feeds_and_fetches_inner_tensors_by_name_and_has_gradients(self):
        def network(x):
            hidden = tf.square(x, name="hidden")
            return tf.multiply(hidden, tf.Variable(3.0), name="result")

        wrapped = v1.wrap_function(network, SCALAR)
        head, x = wrapped.prune("hidden:0", {"y": "result:0"}), tf.constant(5.0)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = head(x)["y"]
        self.assertAllEqual([wrapped(x), y], [75.0, 15.0])
        self.assertAllEqual(tape.gradient(y, [x, *wrapped.graph.variables]), [3.0, 5.0])

    def test_prune_refuses_an_unfed_placeholder(self):
        wrapped = v1.wrap_function(lambda x: tf.negative(x, name="result"), SCALAR)
        with self.assertRaisesRegex(Exception, "Unable to lift"):
            wrapped.prune([], "result:0")

    def test_an_imported_graph_def_can_be_called(self):
        with tf.Graph().as_default() as graph:
            tf.reduce_sum(v1.placeholder(tf.float32, [None, 2], "rows"), 1, name="sums")
        imported = v1.wrap_function(lambda: tf.import_graph_def(graph.as_graph_def(), name=""), [])
        self.assertAllEqual(imported.prune("rows:0", "sums:0")(tf.constant(np.eye(2, dtype=np.float32))), [1, 1])
