"""`tf.io.decode_proto` and `encode_proto`."""

import os

import numpy as np
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from conformance import harness

F = descriptor_pb2.FieldDescriptorProto
FILES = descriptor_pb2.FileDescriptorSet()
ROW = FILES.file.add(name="row.proto", package="p").message_type.add(name="Row")
ROW.field.add(name="count", number=1, type=F.TYPE_SINT32, label=F.LABEL_OPTIONAL, default_value="7")
ROW.field.add(name="words", number=2, type=F.TYPE_STRING, label=F.LABEL_REPEATED)
ROW.field.add(name="weights", number=3, type=F.TYPE_FLOAT, label=F.LABEL_REPEATED).options.packed = True
ROW.field.add(name="inner", number=4, type=F.TYPE_MESSAGE, label=F.LABEL_OPTIONAL, type_name=".p.Row")
ROW.field.add(name="ids", number=5, type=F.TYPE_UINT64, label=F.LABEL_REPEATED)
SOURCE = b"bytes://" + FILES.SerializeToString()
POOL = descriptor_pool.DescriptorPool()
Row = message_factory.GetMessageClass(
    POOL.AddSerializedFile(FILES.file[0].SerializeToString()).message_types_by_name["Row"]
)
TYPES = {"words": tf.string, "count": tf.int32, "weights": tf.float32, "inner": tf.string, "ids": tf.uint64}


def decode(records, names=tuple(TYPES), source=SOURCE, **options):
    return tf.io.decode_proto(records, "p.Row", list(names), [TYPES[name] for name in names], source, **options)


class ProtoOpsTest(harness.Suite):
    def test_values_are_padded_with_defaults(self):
        records = [Row(count=-3, words=["a", "é"], inner=Row(count=1)).SerializeToString(), b""]
        sizes, (words, count, weights, inner, _) = decode(records)
        self.assertAllEqual(sizes, [[2, 1, 0, 1, 0], [0] * 5])
        self.assertAllEqual(words, [[b"a", "é".encode()], [b"", b""]])
        self.assertAllEqual(count, [[-3], [7]])
        self.assertAllEqual(weights, [[0], [0]])
        self.assertAllEqual(inner, [[Row(count=1).SerializeToString()], [b""]])

    def test_the_last_value_of_a_single_field_counts(self):
        sizes, [count] = decode(Row(count=1).SerializeToString() + Row(count=2).SerializeToString(), ["count"])
        self.assertAllEqual([sizes, count], [[1], [2]])

    def test_random_messages_come_back_byte_for_byte(self):
        random = np.random.RandomState(0)

        def record():
            words, weights, ids = (random.randint(0, 99, random.randint(3)).tolist() for _ in range(3))
            row = Row(count=random.randint(-9, 9), words=map(str, words), weights=weights, ids=[n << 57 for n in ids])
            return row.SerializeToString()

        @tf.function(input_signature=[tf.TensorSpec([None, 4], tf.string)])
        def there_and_back(records):
            sizes, values = decode(records)
            self.assertEqual([sizes.shape.as_list(), values[0].shape.as_list()], [[None, 4, 5], [None, 4, None]])
            return tf.io.encode_proto(sizes, values, list(TYPES), "p.Row", SOURCE)

        records = [[record() for _ in range(4)] for _ in range(5)]
        self.assertEqual(there_and_back(tf.constant(records)).numpy().tolist(), records)

    def test_tensorflows_own_messages_need_no_source(self):
        record = tf.train.Int64List(value=[4, 5]).SerializeToString()
        sizes, values = tf.io.decode_proto([record], "tensorflow.Int64List", ["value"], [tf.int64])
        self.assertAllEqual(tf.io.encode_proto(sizes, values, ["value"], "tensorflow.Int64List"), [record])

    def test_text_with_descriptors_in_a_file(self):
        path = os.path.join(self.get_temp_dir(), "row.desc")
        tf.io.write_file(path, FILES.SerializeToString())
        self.assertAllEqual(decode(["count: 4"], ["count"], path, message_format="text")[1], [[[4]]])

    def test_refusals(self):
        with self.assertRaises(tf.errors.DataLossError):
            decode([b"\x12\x05a"])
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Unknown field"):
            tf.io.decode_proto([b""], "p.Row", ["colour"], [tf.int32], SOURCE)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "No descriptor found"):
            tf.io.decode_proto([b""], "p.Column", ["count"], [tf.int32], SOURCE)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Unexpected"):
            tf.io.decode_proto([b""], "p.Row", ["count"], [tf.string], SOURCE)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Size to write"):
            tf.io.encode_proto([[2]], [tf.constant([["a"]])], ["words"], "p.Row", SOURCE)
