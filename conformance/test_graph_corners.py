"""Corners of graphs and sessions: hand-made switches, what is known early, and arguments that only add checks."""

import numpy as np
import tensorflow as tf
from tensorflow.python.grappler import tf_optimizer
from tensorflow.python.ops import control_flow_ops, gen_functional_ops, resource_variable_ops

v1 = tf.compat.v1


class GraphCornersTest(tf.test.TestCase):
    def test_the_dead_side_of_a_switch_has_a_zero_gradient(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x = tf.constant(2.0)
            sides = control_flow_ops.switch(x, tf.constant(True))
            self.assertEqual(session.run([tf.gradients(side, x)[0] for side in sides]), [0, 1])

    def test_slices_pass_a_switch_and_a_session(self):
        with tf.Graph().as_default(), v1.Session() as session:
            slices = tf.IndexedSlices(tf.constant([1.0, 2.0]), tf.constant([[3, 2], [4, 5]]), tf.constant([7, 9]))
            found = session.run(slices)
            rows = tf.IndexedSlices(tf.constant([1.0]), tf.constant([4]))
            self.assertAllEqual(session.run(control_flow_ops.switch(rows, tf.constant(True))[1].indices), [4])
        self.assertEqual([part.tolist() for part in found], [[1, 2], [[3, 2], [4, 5]], [7, 9]])

    def test_a_tensor_of_the_other_branch_is_named(self):
        @tf.function
        def choose(x):
            made = []
            return tf.cond(x > 0, lambda: made.append(-x) or made[0], lambda: made[0] + 1)

        self.assertRaisesRegex(ValueError, "in true_fn is accessed from false_fn", choose, tf.constant(1))

    def test_with_dependencies_stays_on_its_inputs_device(self):
        with tf.Graph().as_default():
            with tf.device("/job:ps"):
                x = tf.constant(1)
            self.assertEqual(control_flow_ops.with_dependencies([], x).device, "/job:ps")

    def test_known_rows_of_a_stack(self):
        with tf.Graph().as_default():
            stack = tf.stack([3, v1.placeholder(tf.int32, [])])
            self.assertEqual([tf.get_static_value(row, True) for row in tf.unstack(stack)], [3, None])
            self.assertEqual([tf.get_static_value(part, True).tolist() for part in tf.split(stack, 2)], [[3], [None]])

    def test_truth_and_the_choice_by_device(self):
        self.assertEqual([bool(gen_functional_ops.to_bool(x)) for x in (0, "a", [], [0])], [False, True, False, True])
        choose = tf.__internal__.execute_fn_for_device
        with tf.device("CPU:0"):
            self.assertEqual([int(choose({kind: lambda: 1}, lambda: 2)) for kind in ("cpu", "TPU")], [1, 2])

    def test_an_object_with_only_an_array_interface(self):
        values = np.eye(2, dtype=np.float32)
        self.assertAllEqual(
            tf.constant(type("Image", (), {"__array_interface__": values.__array_interface__})()), values
        )

    def test_two_critical_sections_may_share_a_variable_only_if_both_say_so(self):
        with tf.Graph().as_default():
            count, other = tf.Variable(0), tf.Variable(0)
            tf.CriticalSection().execute(count.read_value, exclusive_resource_access=False)
            tf.CriticalSection().execute(count.read_value, exclusive_resource_access=False)
            tf.CriticalSection().execute(other.read_value)
            self.assertRaisesRegex(ValueError, "exclusive resource", tf.CriticalSection().execute, count.read_value)

    def test_the_optimizer_strips_default_attributes(self):
        with tf.Graph().as_default():
            x = v1.placeholder(tf.float32, [2, 2])
            v1.add_to_collection("train_op", tf.matmul(x, x, transpose_b=True).op)
            graph = tf_optimizer.OptimizeGraph(
                v1.ConfigProto(), v1.train.export_meta_graph(), strip_default_attributes=True
            )
        (product,) = [node for node in graph.node if "MatMul" in node.op]
        self.assertEqual(("transpose_a" in product.attr, "transpose_b" in product.attr), (False, True))

    def test_an_extension_type_brings_its_variable_into_a_function(self):
        class Holder(tf.experimental.ExtensionType):
            weight: resource_variable_ops.ResourceVariable
            scale: tf.Tensor

        @tf.function
        def step(holder):
            holder.weight.assign_add(1.0)
            return holder.weight * holder.scale

        first, second = Holder(tf.Variable(1.0), 2.0), Holder(tf.Variable(5.0), 3.0)
        with tf.GradientTape() as tape:
            results = [step(first), step(second)]
        self.assertEqual([float(each) for each in (*results, first.weight, second.weight)], [4, 18, 2, 6])
        self.assertEqual(float(tape.gradient(results[1], second.weight)), 3)
        self.assertEqual(step.experimental_get_tracing_count(), 1)
