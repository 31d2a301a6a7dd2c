"""Parsing Examples, SequenceExamples, CSV rows and serialized tensors."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import case, refusal

io, train = tf.io, tf.train
Ragged = io.RaggedFeature


def feature(values):
    if isinstance(values[0], bytes):
        return train.Feature(bytes_list=train.BytesList(value=values))
    if isinstance(values[0], float):
        return train.Feature(float_list=train.FloatList(value=values))
    return train.Feature(int64_list=train.Int64List(value=values))


def features(**values):
    return train.Features(feature={key: feature(each) for key, each in values.items()})


def example(**values):
    return train.Example(features=features(**values)).SerializeToString()


def sequence(*steps):
    lists = train.FeatureLists(feature_list={"s": train.FeatureList(feature=map(feature, steps))})
    return train.SequenceExample(context=features(n=[len(steps)]), feature_lists=lists).SerializeToString()


def strings(values):
    return np.array(values, object)


def parse(description):
    return lambda serialized: io.parse_example(serialized, {"a": description})["a"]


def parse_steps(description):
    return lambda serialized: io.parse_sequence_example(serialized, None, {"s": description})[1]["s"]


def host(*arguments, **options):
    return case(*arguments, xla=False, **options)


TWO = strings([example(a=[1, 2, 3], cut=[2, 1], at=[4, 0, 2], rows=[0, 0, 1]), example(w=[b"x\0y"])])
STEPS = strings([sequence([1, 2], [3, 4]), sequence([5, 6])])


class ExampleTest(harness.Suite):
    cases = [
        host("default", parse(io.FixedLenFeature([3], tf.int64, [7, 8, 9])), [TWO], [[1, 2, 3], [7, 8, 9]]),
        host("padded", parse(io.FixedLenSequenceFeature([], tf.int64, True, -1)), [TWO], [[1, 2, 3], [-1, -1, -1]]),
        host("var_len", parse(io.VarLenFeature(tf.int64)), [TWO], ([[0, 0], [0, 1], [0, 2]], [1, 2, 3], [2, 3])),
        host(
            "sparse",
            parse(io.SparseFeature("at", "cut2", tf.int64, 5)),
            [strings([example(at=[4, 0], cut2=[1, 2])])],
            ([[0, 0], [0, 4]], [2, 1], [1, 5]),
        ),
        *(
            host(
                f"ragged_{type(cut).__name__}",
                lambda x, cut=cut: parse(Ragged(tf.int64, partitions=[cut]))(x).to_tensor(),
                [TWO],
                [[[1, 2], [3, 0]], [[0, 0], [0, 0]]],
            )
            for cut in (Ragged.RowLengths("cut"), Ragged.ValueRowIds("rows"))
        ),
        host(
            "single",
            lambda x: io.parse_single_example(x, {"w": io.FixedLenFeature([], tf.string)})["w"],
            [strings(TWO[1])],
            strings(b"x\0y"),
        ),
        host(
            "steps",
            parse_steps(io.FixedLenSequenceFeature([2], tf.int64)),
            [STEPS],
            [[[1, 2], [3, 4]], [[5, 6], [0, 0]]],
        ),
        host(
            "sparse_steps",
            lambda x: tf.sparse.to_dense(parse_steps(io.VarLenFeature(tf.int64))(x)),
            [STEPS],
            [[[1, 2], [3, 4]], [[5, 6], [0, 0]]],
        ),
        host(
            "single_sequence",
            lambda x: io.parse_single_sequence_example(x, {"n": io.FixedLenFeature([], tf.int64)})[0]["n"],
            [strings(STEPS[0])],
            2,
        ),
        refusal("required", parse(io.FixedLenFeature([3], tf.int64)), [TWO], match="is required", xla=False),
        refusal("count", parse(io.FixedLenFeature([2], tf.int64)), [TWO[:1]], match="Key: a", xla=False),
        refusal("type", parse(io.VarLenFeature(tf.float32)), [TWO], match="Data types don't match", xla=False),
        refusal("damaged", parse(io.VarLenFeature(tf.int64)), [strings([TWO[0][:-3]])], match="not parse", xla=False),
    ]

    def test_the_ops_of_older_graphs(self):
        none = tf.constant([], tf.int64)
        parsed = tf.raw_ops.ParseExample(
            serialized=TWO[:1],
            names=tf.constant([], tf.string),
            sparse_keys=["cut"],
            dense_keys=["a"],
            dense_defaults=[none],
            sparse_types=[tf.int64],
            dense_shapes=[[3]],
        )
        self.assertAllEqual(parsed[1][0], [2, 1])
        self.assertAllEqual(parsed[3][0], [[1, 2, 3]])
        lists = {
            "feature_list_dense_types": [tf.int64],
            "feature_list_dense_shapes": [[2]],
            "feature_list_dense_keys": ["s"],
        }
        lists |= {"context_sparse_keys": [], "context_dense_keys": ["n"], "feature_list_sparse_keys": []}
        lists |= {"context_dense_defaults": [none], "context_dense_shapes": [[]]}
        one = tf.raw_ops.ParseSingleSequenceExample(
            serialized=STEPS[1], feature_list_dense_missing_assumed_empty=["s"], debug_name="", **lists
        )
        self.assertAllEqual(one[7][0], [[5, 6]])
        counts = {"Ncontext_dense": 1, "Nfeature_list_dense": 1, "feature_list_dense_missing_assumed_empty": []}
        many = tf.raw_ops.ParseSequenceExample(serialized=STEPS, debug_name=["x", "y"], **counts, **lists)
        self.assertAllEqual(many[8][0], [2, 1])

    def test_json(self):
        binary = io.decode_json_example('{"features": {"feature": {"a": {"int64_list": {"value": [1]}}}}}')
        self.assertEqual(train.Example.FromString(binary.numpy()).features, features(a=[1]))


def csv(*defaults, **options):
    return lambda records: tuple(io.decode_csv(records, list(defaults), **options))


class DecodingTest(harness.Suite):
    cases = [
        host(
            "quotes_and_defaults",
            csv([0], [1.5], ["d"], na_value="?"),
            [strings([b' 1 ,,"a,""b"""', b"?,0x1A,"])],
            ([1, 0], [1.5, 26], strings([b'a,"b"', b"d"])),
        ),
        host("chosen", csv([0], [0], field_delim=";", select_cols=[0, 2]), [strings(b'1;x;3;"open')], (1, 3)),
        refusal("ragged_row", csv([0], [0]), [strings([b"1,2", b"3"])], match="have 1 in record 1", xla=False),
        refusal("carriage_return", csv([""]), [strings(b"a\r")], match="CRLF", xla=False),
        refusal("not_a_number", csv([0]), [strings(b"1_0")], match="not a valid int32: 1_0", xla=False),
        host("tensor_bytes", io.serialize_tensor, [np.int32(-2)], strings(b'\x08\x03\x12\x00"\x04\xfe\xff\xff\xff')),
        host(
            "tensor_round_trip",
            lambda x: io.parse_tensor(io.serialize_tensor(x), tf.string),
            [strings([[b"a\0"], [b""]])],
            strings([[b"a\0"], [b""]]),
        ),
    ]
