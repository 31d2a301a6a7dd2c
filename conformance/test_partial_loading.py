"""What Keras 2 saves and loads with: `load_partial`, revived types and delegated tracking."""

import os

import tensorflow as tf

from conformance import harness

internal = tf.__internal__


class Scale(tf.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = tf.Variable(factor)
        self.extra = [tf.Variable(factor + 1)]

    @tf.function(input_signature=[tf.TensorSpec([])])
    def apply(self, x):
        return x * self.factor + self.extra[0]


class Marked(tf.Module):
    pass


class Wrapper(internal.tracking.DelegatingTrackableMixin, internal.tracking.Trackable):
    pass


class PartialLoadingTest(harness.Suite):
    def saved(self, **children):
        root, folder = tf.Module(), self.create_tempdir().full_path
        for name, child in children.items():
            setattr(root, name, child)
        tf.saved_model.save(root, folder)
        return folder

    def test_only_the_named_paths_come_back(self):
        plain = tf.train.Checkpoint(factor=tf.Variable(2.0), other=tf.Variable(1.0))
        found = internal.saved_model.load_partial(self.saved(a=plain, b=Scale(5.0)), ["root.b", "root.a.factor"])
        self.assertEqual(sorted(found), ["root.a.factor", "root.b"])
        self.assertEqual([float(found["root.b"].apply(2.0)), float(found["root.a.factor"])], [16, 2])

    def test_given_objects_are_filled_and_captured(self):
        own = tf.Module()
        own.factor, own.extra = tf.Variable(0.0), [tf.Variable(0.0)]
        filters = {"root": None, "root.a": own, "root.a.factor": own.factor, "root.a.extra.0": own.extra[0]}
        self.assertIs(internal.saved_model.load_partial(self.saved(a=Scale(2.0)), filters)["root"].a, own)
        own.factor.assign_add(8.0)
        self.assertEqual([float(own.extra[0]), float(own.apply(1.0))], [3, 13])

    def test_bad_filters_are_refused(self):
        folder = self.saved(a=Scale(2.0))
        for path, words in [("a", "must be root"), ("root.c", "Unable to find"), ("root.a.apply", "all required")]:
            with self.assertRaisesRegex(ValueError, words):
                internal.saved_model.load_partial(folder, [path])

    def test_a_registered_class_is_revived(self):
        version = internal.saved_model.load.VersionedTypeRegistration(lambda proto: Marked(), 2, 1, 1)
        internal.saved_model.load.register_revived_type("marked", lambda obj: isinstance(obj, Marked), [version])
        marked = Marked()
        marked.value = tf.Variable(4.0)
        loaded = tf.saved_model.load(self.saved(marked=marked))
        self.assertIsInstance(loaded.marked, Marked)
        self.assertEqual(float(loaded.marked.value), 4)

    def test_a_delegating_wrapper_adds_no_level(self):
        prefix = os.path.join(self.create_tempdir().full_path, "c")
        plain, inner = Scale(0.0), Scale(0.0)
        tf.train.Checkpoint(a=Wrapper(Scale(3.0))).write(prefix)
        tf.train.Checkpoint(a=plain).read(prefix).assert_consumed()
        tf.train.Checkpoint(a=Wrapper(inner)).read(prefix).assert_consumed()
        self.assertEqual([float(plain.factor), float(inner.extra[0])], [3, 4])
