"""Lookup tables: their answers, their files and their checkpoints."""

import pathlib
import tempfile

import tensorflow as tf

v1, lookup = tf.compat.v1, tf.lookup
WHOLE, NUMBER = lookup.TextFileIndex.WHOLE_LINE, lookup.TextFileIndex.LINE_NUMBER


class LookupTest(tf.test.TestCase):
    def setUp(self):
        super().setUp()
        self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

    def file(self, content, name="mots é.txt"):
        path = self.folder / name
        path.write_bytes(content)
        return str(path)

    def words(self, content, **options):
        return lookup.TextFileInitializer(self.file(content), tf.string, WHOLE, tf.int64, NUMBER, **options)

    def test_dense_sparse_and_ragged_keys(self):
        table = lookup.StaticHashTable(lookup.KeyValueTensorInitializer(["a", "b"], [0.5, 2.0]), -1.0)
        self.assertAllEqual(tf.function(table.lookup)(tf.constant([["b"], ["c"]])), [[2], [-1]])
        self.assertEqual(table[tf.ragged.constant([["a"], []])].to_list(), [[0.5], []])
        self.assertAllEqual(table[tf.SparseTensor([[1]], ["b"], [3])].values, [2])

    def test_line_ends_and_a_byte_order_mark(self):
        table = lookup.StaticHashTable(self.words(b"\xef\xbb\xbfa\r\nb\r\nc", value_index_offset=10), -1)
        self.assertAllEqual(table[tf.constant([b"a", b"\xef\xbb\xbfa", b"b", b"c"])], [-1, 10, 11, 12])

    def test_columns_with_an_offset(self):
        for dtype, expected in ((tf.int32, 6), (tf.int64, 5)):
            source = lookup.TextFileInitializer(
                self.file(b"5,a\n", dtype.name), tf.string, 1, dtype, 0, None, ",", None, 1
            )
            self.assertEqual(lookup.StaticHashTable(source, -1)[tf.constant("a")], expected)

    def test_bad_files(self):
        for content, options, message in (
            (b"a\n\nb", {}, "Invalid content"),
            (b"a\na", {}, "different value for same key"),
            (b"a", {"vocab_size": 2}, "Invalid vocab_size"),
        ):
            with self.assertRaisesRegex(tf.errors.OpError, message):
                lookup.StaticHashTable(self.words(content, **options), -1)

    def test_unknown_words_go_to_buckets(self):
        table = lookup.StaticVocabularyTable(self.words(b"a\nb\n"), 1000)
        self.assertAllEqual(table[tf.constant(["b", "z"])], [1, 2 + tf.strings.to_hash_bucket_fast("z", 1000).numpy()])
        self.assertEqual(table.size(), 1002)

    def test_dense_buckets_lie_as_in_tensorflows_checkpoints(self):
        numbers = lookup.experimental.DenseHashTable(tf.int64, tf.int64, -1, 0, -1, 8)
        numbers.insert([11, 12, 13, 3, 19], [1, 2, 3, 4, 5])
        self.assertAllEqual(numbers.export()[0][:, 0], [0, 19, 0, 11, 12, 13, 3, 0])
        words = lookup.experimental.DenseHashTable(tf.string, tf.int64, -1, "", "$", 4)
        for number, word in enumerate("abcd", 1):
            words.insert([word], [number])
        self.assertAllEqual(words.export()[1][:, 0], [0, 0, 2, 4, 1, 3, 0, 0])
        pairs = lookup.experimental.DenseHashTable(tf.int64, tf.int64, -1, [0, 0], [-1, -1], 8)
        pairs.insert([[1, 2], [3, -4], [500, 6]], [1, 2, 3])
        self.assertAllEqual(pairs.export()[1][:, 0], [0, 3, 0, 1, 0, 0, 0, 2])

    def test_checkpoints(self):
        def tables():
            kinds = lookup.experimental
            return tf.train.Checkpoint(
                m=kinds.MutableHashTable(tf.string, tf.int64, [0, 0]),
                d=kinds.DenseHashTable(tf.string, tf.int64, [0, 0], "", "$", 8),
            )

        saved, restored = tables(), tables()
        for table in (saved.m, saved.d):
            table.insert(["a", "b"], [[1, 2], [3, 4]])
            table.remove(tf.constant(["a"]))
        path = saved.write(str(self.folder / "tables"))
        self.assertIn(("m/.ATTRIBUTES/table-values", [1, 2]), tf.train.list_variables(path))
        restored.read(path).assert_consumed()
        for table in (restored.m, restored.d):
            self.assertAllEqual(table.lookup(["a", "b"]), [[0, 0], [3, 4]])

    def test_each_session_has_its_own_tables_and_a_saver_keeps_them(self):
        with tf.Graph().as_default():
            fixed = v1.lookup.StaticHashTable(self.words(b"a\nb"), -1)
            changing = lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
            found, saver = changing.lookup(fixed.lookup(tf.constant("b"))), v1.train.Saver()
            with v1.Session() as session:
                session.run([v1.tables_initializer(), changing.insert(1, 2.5)])
                path = saver.save(session, str(self.folder / "model"))
            with v1.Session() as session:
                with self.assertRaisesRegex(tf.errors.FailedPreconditionError, "Table not initialized"):
                    session.run(found)
                session.run(fixed.initializer)
                self.assertEqual(session.run(found), 0)
                saver.restore(session, path)
                self.assertEqual(session.run(found), 2.5)

    def test_a_saved_model_takes_its_tables_and_their_file_along(self):
        model, path = tf.Module(), str(self.folder / "model")
        model.words = lookup.StaticVocabularyTable(self.words(b"a\nb\n"), 2)
        model.counts = lookup.experimental.MutableHashTable(tf.int64, tf.int64, -1)
        model.counts.insert([1], [7])
        model.count = tf.function(lambda words: model.counts[model.words[words]], [tf.TensorSpec([None], tf.string)])
        tf.saved_model.save(model, path)
        pathlib.Path(self.file(b"")).unlink()
        loaded = tf.saved_model.load(path)
        self.assertAllEqual(loaded.count(tf.constant(["b", "a"])), [7, -1])
