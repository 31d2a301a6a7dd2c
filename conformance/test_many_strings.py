"""String ops give for a large batch what they give for its strings a few at a time."""

import base64

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

PIECES = [b"a", b"B", b"7", b"42", b" ", b",", b"\n", "é".encode(), "語".encode(), "😀".encode()]
ODD_PIECES = [b"\0", b"\xff", b"\xc3", b"\x80"]
PATTERNS = [r"(\d+),", "", "a*", r"\b", "^.", ".$", "(?m)^", r"(a)|(B)", r"\pL+", "(?i)b|É", r"[^a]", r"\Q,", r"\C"]


def texts(count, pieces, seed=0):
    rng = np.random.default_rng(seed)
    return [b"".join(pieces[at] for at in rng.integers(len(pieces), size=rng.integers(9))) for _ in range(count)]


class ManyStringsTest(tf.test.TestCase, parameterized.TestCase):
    def check(self, function, few, copies):
        expected = np.concatenate([function(few[start : start + 20]) for start in range(0, len(few), 20)])
        self.assertEqual(function([few] * copies).numpy().tolist(), [expected.tolist()] * copies)

    @parameterized.parameters(([],), (ODD_PIECES,), ([b"long" * 20],))
    def test_lengths_and_hashes(self, more):
        for function in (
            tf.strings.length,
            lambda x: tf.strings.length(x, "UTF8_CHAR"),
            lambda x: tf.strings.to_hash_bucket(x, 10**15),
            lambda x: tf.strings.to_hash_bucket_strong(x, 10**15, [3, 2**62]),
        ):
            self.check(function, texts(100, PIECES + more), 170)

    @parameterized.parameters(*PATTERNS)
    def test_regular_expressions(self, pattern):
        few = texts(100, PIECES + ODD_PIECES)
        self.check(lambda x: tf.strings.regex_full_match(x, pattern), few, 3)
        for rewrite in ("", r"<\0\\>", r"\1é", r"x\q"):
            self.check(lambda x, rewrite=rewrite: tf.strings.regex_replace(x, pattern, rewrite), few, 12)

    @parameterized.product(dtype=[tf.float32, tf.float16, tf.float64], precision=[-1, 0, 2, 12])
    def test_floats_as_strings(self, dtype, precision):
        rng = np.random.default_rng(0)
        numbers = [
            0.0,
            -0.0,
            0.5,
            1.5,
            -2.5,
            0.125,
            -1e-9,
            999.9999,
            *rng.normal(size=92) * 10.0 ** rng.integers(-7, 3, 92),
        ]
        for few in (numbers, [*numbers, np.nan], [*numbers, 60000.0]):
            self.check(lambda x: tf.as_string(tf.cast(np.array(x), dtype), precision), few, 25)

    def test_integers_as_strings(self):
        for few in ([0], [0, -1, 10, -100, 2**53 - 1], [5, 2**53 + 1, -(2**63)]):
            self.check(lambda x: tf.as_string(tf.constant(x, tf.int64)), few, 2100)

    def test_numbers_from_strings(self):
        plain = ["1", "-0", ".5", "5.", "1e3", "-1.25E-2", "0.1", "123456789.123456789"]
        for more in ([], ["+3"], [" 2 "], ["1e999", "1e-999"]):
            self.check(lambda x: tf.strings.to_number(x, tf.float64), plain + more, 2100)
        for bad in ("", "1e", ".", "-", "1.2.3", "--1", "+-1", "e5"):
            with self.assertRaises(tf.errors.InvalidArgumentError):
                tf.strings.to_number(plain * 2100 + [bad])

    def test_unique(self):
        many = texts(300, PIECES + ODD_PIECES) * 60
        distinct, numbers = tf.unique(many)
        self.assertEqual(distinct.numpy().tolist(), list(dict.fromkeys(many)))
        self.assertEqual(tf.gather(distinct, numbers).numpy().tolist(), many)

    def test_base64(self):
        data = [np.random.default_rng(size).bytes(size) for size in range(70)]
        for pad in (False, True):
            encoded = tf.io.encode_base64(data, pad).numpy().tolist()
            self.assertEqual(encoded, [base64.urlsafe_b64encode(each).rstrip(b"" if pad else b"=") for each in data])
            self.assertEqual(tf.io.decode_base64(encoded).numpy().tolist(), data)
        for bad in ("ab+c", "ab/c", "ab=", "a", "a===", "====", "abcd====", "ab==abcd", "ab\nc", "ab=c"):
            with self.assertRaises(tf.errors.InvalidArgumentError):
                tf.io.decode_base64(bad)

    def test_serialized_rows_of_a_sparse_tensor(self):
        sparse = tf.SparseTensor([[0, 1], [2, 0], [2, 1], [3, 0]], ["ab", "c", "", "de"], [4, 2])
        rows = tf.io.serialize_many_sparse(sparse)
        self.assertEqual(rows[0, 1].numpy(), b'\x08\x07\x12\x04\x12\x02\x08\x01"\x03\x02ab')
        self.assertEqual(rows[1, 0].numpy(), b"\x08\t\x12\x06\x12\x00\x12\x02\x08\x01")
        self.assertAllEqual(tf.io.parse_tensor(rows[2, 1], tf.string), [b"c", b""])
        for each in (sparse, sparse.with_values([True, False, False, True]), sparse.with_values([1.0, 2, 3, 4])):
            back = tf.io.deserialize_many_sparse(tf.io.serialize_many_sparse(each), each.dtype)
            self.assertAllEqual(tf.sparse.to_dense(back), tf.sparse.to_dense(each))
