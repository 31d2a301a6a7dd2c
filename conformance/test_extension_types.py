"""Users' extension types in functions, loops, datasets, dispatch and SavedModels."""

import pickle
import typing

import numpy as np
import tensorflow as tf

from conformance import harness


class Masked(tf.experimental.BatchableExtensionType):
    __name__ = "conformance.Masked"
    values: tf.Tensor
    mask: tf.Tensor
    label: str = "plain"

    shape = property(lambda self: self.values.shape)
    dtype = property(lambda self: self.values.dtype)

    def __validate__(self):
        self.values.shape.assert_is_compatible_with(self.mask.shape)

    def total(self):
        return tf.reduce_sum(tf.where(self.mask, self.values, 0.0))

    class Spec:
        shape = property(lambda self: self.values.shape)


class Bundle(tf.experimental.BatchableExtensionType):
    parts: typing.Mapping[str, typing.Union[tf.Tensor, tf.RaggedTensor]]  # noqa: UP007 (TensorFlow refuses `|`)
    inner: Masked


class Transposer(tf.experimental.ExtensionTypeBatchEncoder):
    def batch(self, spec, batch_size):
        return Columns.Spec(tf.TensorSpec([*spec.data.shape, batch_size]))

    def unbatch(self, spec):
        return Columns.Spec(tf.TensorSpec(spec.data.shape[:-1]))

    def encode(self, spec, value, minimum_rank=0):
        return tf.transpose(value.data)

    def decode(self, spec, encoded_value):
        return Columns(tf.transpose(encoded_value))

    def encoding_specs(self, spec):
        return tf.TensorSpec(spec.data.shape[::-1])


class Columns(tf.experimental.BatchableExtensionType):
    data: tf.Tensor
    __batch_encoder__ = Transposer()


def masked():
    return Masked([[1.0, 2.0], [3.0, 4.0]], [[True, False], [True, True]])


class ExtensionTypeTest(harness.Suite):
    def test_fields_are_converted_validated_and_frozen(self):
        value = masked()
        self.assertEqual(list(tf.experimental.extension_type.as_dict(value)), ["values", "mask", "label"])
        self.assertEqual(value.mask.dtype, tf.bool)
        with self.assertRaisesRegex(ValueError, "incompatible"):
            Masked([1.0], [True, False])
        with self.assertRaisesRegex(TypeError, "label: expected 'str'"):
            Masked([1.0], [True], 3)
        with self.assertRaisesRegex(AttributeError, "Cannot mutate"):
            value.label = "other"

    def test_equality_and_pickles(self):
        value = masked()
        self.assertTrue(bool(pickle.loads(pickle.dumps(value)) == value))
        self.assertTrue(bool(value != Masked(value.values + 1, value.mask)))
        spec = tf.type_spec_from_value(value)
        self.assertEqual(pickle.loads(pickle.dumps(spec)), spec)

    def test_a_function_is_traced_for_each_plain_field(self):
        total = tf.function(lambda x: x.total())
        value = masked()
        for each in (value, Masked(value.values * 1, value.mask), Masked(value.values, value.mask, "other")):
            self.assertEqual(float(total(each)), 8.0)
        self.assertEqual(total.experimental_get_tracing_count(), 2)

    def test_loops_branches_and_gradients(self):
        @tf.function
        def grown(x):
            for i in tf.range(3):
                x = Masked(x.values * 2, x.mask) if i > 0 else x
            return x

        value = masked()
        with tf.GradientTape() as tape:
            tape.watch(value.values)
            total = grown(value).total()
        self.assertAllEqual(tape.gradient(total, value.values), [[4, 0], [4, 4]])

    def test_datasets_and_map_fn(self):
        bundle = Bundle({"ids": tf.ragged.constant([[1], [2, 3]]), "n": [5, 6]}, masked())
        rows = tf.data.Dataset.from_tensor_slices(bundle)
        self.assertEqual([float(each) for each in rows.map(lambda x: x.inner.total())], [1.0, 7.0])
        (again,) = rows.batch(2)
        self.assertEqual(again.parts["ids"].to_list(), [[1], [2, 3]])
        self.assertAllEqual(tf.map_fn(lambda x: Masked(-x.values, x.mask), masked()).values, -masked().values)

    def test_vectorized_map(self):
        doubled = tf.vectorized_map(lambda x: Masked(2 * x.values, x.mask), masked())
        self.assertEqual((doubled.shape, float(doubled.total())), ((2, 2), 16.0))

    def test_own_batch_encoder(self):
        (batch,) = tf.data.Dataset.from_tensors(Columns([1.0, 2.0, 3.0])).repeat(2).batch(2)
        self.assertAllEqual(batch.data, np.repeat([[1], [2], [3]], 2, 1))

    def test_dispatch(self):
        @tf.experimental.dispatch_for_unary_elementwise_apis(Masked)
        def handler(function, x):
            return Masked(function(x.values), x.mask)

        self.addCleanup(tf.experimental.unregister_dispatch_for, handler)
        self.assertEqual(float(tf.square(masked()).total()), 26.0)

    def test_saved_model(self):
        module = tf.Module()
        spec = Masked.Spec(tf.TensorSpec([None, 2]), tf.TensorSpec([None, 2], tf.bool), "plain")
        module.flipped = tf.function(lambda x: Masked(x.values, ~x.mask), input_signature=[spec])
        tf.saved_model.save(module, self.get_temp_dir())
        self.assertEqual(float(tf.saved_model.load(self.get_temp_dir()).flipped(masked()).total()), 2.0)

    def test_a_field_may_hold_a_resource_variable(self):
        class Holder(tf.experimental.ExtensionType):
            weight: type(tf.Variable(0.0))

        holder = Holder(weight := tf.Variable(3.0))
        self.assertIs(holder.weight, weight)
        tf.function(lambda: holder.weight.assign_add(1.0))()
        self.assertEqual(float(weight), 4.0)
