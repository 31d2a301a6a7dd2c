"""`tf.Module` and the containers that it tracks."""

import collections
import copy
import pickle

import tensorflow as tf

from conformance import harness

Pair = collections.namedtuple("Pair", "first second")


def values(variables):
    return [int(each) for each in variables]


class ModuleTest(harness.Suite):
    def test_variables_come_by_attribute_name_and_then_from_submodules(self):
        module, shared = tf.Module(), tf.Variable(2)
        module.a = tf.Module()
        module.a.w, module.a.again, module.a.parent = tf.Variable(4), shared, module
        module.c, module.b = Pair(shared, tf.Variable(3, trainable=False)), {"y": [tf.Variable(1)], "x": tf.Variable(0)}
        self.assertEqual(values(module.variables), [0, 1, 2, 3, 4])
        self.assertEqual(values(module.non_trainable_variables), [3])
        self.assertEqual(module.submodules, (module.a,))

    def test_names(self):
        class HTTPNet2D(tf.Module):
            @tf.Module.with_name_scope
            def build(self):
                return tf.Variable(0, name="w")

        self.assertEqual(HTTPNet2D().build().name, "http_net2_d/w:0")

    def test_containers_stay_shared_and_are_tracked_as_they_grow(self):
        module, layers, table = tf.Module(), [1], {}
        module.layers, module.table = layers, table
        module.layers.append(tf.Variable(5))
        module.table["inner"] = [tf.Variable(6)]
        self.assertEqual((len(layers), list(table)), (2, ["inner"]))
        self.assertEqual(list(module.layers._trackable_children()), ["1"])
        self.assertEqual(list(module.table["inner"]._trackable_children()), ["0"])

    def test_a_list_that_was_reordered_or_changed_behind_its_back_cannot_be_saved(self):
        module, outside = tf.Module(), []
        module.moved, module.changed = [tf.Variable(0)], outside
        module.moved.insert(0, tf.Variable(1))
        outside.append(tf.Variable(2))
        self.assertEqual(values(module.variables), [2, 1, 0])
        for container in module.moved, module.changed:
            with self.assertRaisesRegex(ValueError, "Unable to save"):
                container._trackable_children()

    def test_tracked_containers_work_as_arguments(self):
        module = tf.Module()
        module.shape, module.options = [2], {"dtype": tf.int32}
        module.shape += [1]
        self.assertAllEqual(tf.ones(module.shape, **module.options), [[1], [1]])

    def test_copies(self):
        module = tf.Module()
        module.parts = {"a": [tf.Variable(1)], "b": (tf.Variable(2),)}
        for twin in copy.deepcopy(module.parts), pickle.loads(pickle.dumps(module.parts)):
            twin["a"][0].assign(7)
            self.assertEqual(values(tf.nest.flatten(twin)), [7, 2])
        self.assertEqual(values(module.variables), [1, 2])
