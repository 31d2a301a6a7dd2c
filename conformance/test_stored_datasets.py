"""Datasets in folders and databases, tables made from datasets, and resampling."""

import os
import sqlite3

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

Dataset, experimental = tf.data.Dataset, tf.data.experimental


def plain(part):
    if isinstance(part, tf.SparseTensor):
        part = tf.sparse.to_dense(part)
    return part.to_list() if isinstance(part, tf.RaggedTensor) else np.asarray(part.numpy()).tolist()


def listed(dataset):
    return [tf.nest.map_structure(plain, element) for element in dataset]


def mixed():
    return Dataset.from_tensor_slices(
        {
            "ragged": tf.ragged.constant([[[1], [2, 3]], [], [[4]]]),
            "rows": tf.ragged.constant([["a", ""], [], ["é"]]),
            "sparse": tf.sparse.from_dense([[0, 1.5], [0, 0], [2, 0]]),
            "rest": (tf.constant([1, 2, 3], tf.bfloat16), [[b"x", b"\0y"]] * 3, [True, False, True], tf.zeros([3, 0])),
        }
    )


class InFolder(tf.test.TestCase, parameterized.TestCase):
    def setUp(self):
        super().setUp()
        self.folder = os.path.join(self.create_tempdir().full_path, "data é")


class SaveTest(InFolder):
    @parameterized.parameters(None, "GZIP", "SNAPPY", "NONE")
    def test_every_kind_of_element_comes_back(self, compression):
        for dataset in mixed(), mixed().batch(3):
            dataset.save(self.folder, compression)
            loaded = Dataset.load(self.folder, compression=compression)
            self.assertEqual(loaded.element_spec, dataset.element_spec)
            self.assertEqual((len(loaded), listed(loaded)), (len(dataset), listed(dataset)))

    def test_elements_larger_than_a_block(self):
        values = np.random.default_rng(0).integers(0, 99, (3, 20_000))
        experimental.save(Dataset.from_tensor_slices(values), self.folder, "SNAPPY")
        self.assertAllEqual(listed(experimental.load(self.folder, compression="SNAPPY")), values)

    def test_a_reader_gets_the_shards_in_order(self):
        Dataset.range(7).save(self.folder, shard_func=lambda x: x % 3)
        loaded = Dataset.load(self.folder, reader_func=lambda shards: shards.flat_map(lambda shard: shard))
        self.assertEqual(listed(loaded), [0, 3, 6, 1, 4, 2, 5])

    def test_an_empty_dataset(self):
        Dataset.range(0).save(self.folder)
        self.assertEqual(listed(Dataset.load(self.folder)), [])

    def test_in_a_function(self):
        @tf.function
        def save():
            Dataset.range(4).save(self.folder)

        save()
        total = tf.function(lambda: Dataset.load(self.folder).reduce(np.int64(0), tf.add))()
        self.assertEqual(int(total), 6)

    def test_a_position_in_a_loaded_dataset_is_restored(self):
        Dataset.range(6).save(self.folder, "GZIP")
        elements = iter(Dataset.load(self.folder, compression="GZIP"))
        next(elements), next(elements)
        checkpoint = tf.train.Checkpoint(elements=elements)
        path = checkpoint.save(self.folder + "/position")
        next(elements)
        checkpoint.restore(path)
        self.assertEqual(listed(elements), [2, 3, 4, 5])

    def test_refusals(self):
        with self.assertRaises(tf.errors.NotFoundError):
            Dataset.load(self.folder)
        Dataset.range(3).save(self.folder, "GZIP")
        with self.assertRaises(tf.errors.DataLossError):
            list(Dataset.load(self.folder))
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "expected int32 but got int64"):
            list(Dataset.load(self.folder, tf.TensorSpec([], tf.int32), "GZIP"))


class SnapshotTest(InFolder):
    def lines(self, *lines):
        with open(path := self.folder + ".txt", "w") as file:
            file.write("\n".join(lines))
        return tf.data.TextLineDataset(path)

    def test_the_same_pipeline_is_replayed_and_another_is_not(self):
        lines, snapshot = self.lines("a", "b", "c"), experimental.snapshot(self.folder)
        marked = lines.map(lambda line: line + "!").apply(snapshot)
        self.assertEqual(listed(marked), [b"a!", b"b!", b"c!"])
        self.lines("z")
        self.assertEqual(listed(marked), [b"a!", b"b!", b"c!"])
        self.assertEqual(listed(lines.map(lambda line: line + "?").apply(snapshot)), [b"z?"])

    def test_a_partial_pass_is_not_replayed(self):
        self.assertEqual(listed(self.lines("a", "b", "c").snapshot(self.folder).take(1)), [b"a"])
        self.assertEqual(listed(self.lines("y", "z").snapshot(self.folder)), [b"y", b"z"])

    def test_later_passes_go_through_the_reader(self):
        dataset = Dataset.range(4).snapshot(self.folder, None, lambda s: s.flat_map(lambda x: x), lambda x: x % 2)
        self.assertEqual([listed(dataset), listed(dataset)], [[0, 1, 2, 3], [0, 2, 1, 3]])


class SourcesTest(InFolder):
    def test_from_list(self):
        dataset = experimental.from_list([{"a": [1], "b": "x"}, {"a": [2, 3], "b": "y"}])
        self.assertEqual(dataset.element_spec["a"], tf.TensorSpec([None], tf.int32))
        self.assertEqual(listed(dataset), [{"a": [1], "b": b"x"}, {"a": [2, 3], "b": b"y"}])
        self.assertRaises(ValueError, experimental.from_list, [])

    def test_pad_to_cardinality(self):
        dataset = Dataset.from_tensor_slices({"a": [[1, 2]]})
        padded = dataset.apply(experimental.pad_to_cardinality(2, "real"))
        self.assertEqual(listed(padded), [{"a": [1, 2], "real": True}, {"a": [0, 0], "real": False}])
        self.assertRaises(ValueError, dataset.apply, experimental.pad_to_cardinality(0))

    def test_sql(self):
        database = sqlite3.connect(self.folder)
        with database:
            database.execute("CREATE TABLE t (a, b, c)")
            database.executemany("INSERT INTO t VALUES (?, ?, ?)", [("é", 300, 1), (None, None, None), (5, "7x", 0.5)])
        database.close()
        rows = experimental.SqlDataset("sqlite", self.folder, "SELECT * FROM t", (tf.string, tf.uint8, tf.float64))
        self.assertEqual(listed(rows), [("é".encode(), 44, 1.0), (b"", 0, 0.0), (b"5", 7, 0.5)])
        for query in "SELECT a, b FROM t", "SELECT a FROM absent":
            with self.assertRaises(tf.errors.OpError):
                list(experimental.SqlDataset("sqlite", self.folder, query, (tf.string,)))

    def test_tables(self):
        words = Dataset.from_tensor_slices(["a", "b", "c"])
        asked = tf.constant(["c", "a", "z"])
        pairs = Dataset.zip(words, Dataset.range(10, 13))
        self.assertAllEqual(tf.lookup.StaticHashTable(experimental.DatasetInitializer(pairs), 0)[asked], [12, 10, 0])
        self.assertAllEqual(experimental.table_from_dataset(pairs, vocab_size=2).lookup(asked), [-1, 10, -1])
        self.assertAllEqual(experimental.index_table_from_dataset(words, 1).lookup(asked), [2, 0, 3])
        self.assertRaises(ValueError, experimental.DatasetInitializer, Dataset.zip(words, words.batch(1)))

    def test_a_shard_hint_needs_its_policy(self):
        hinted = Dataset.range(4).shard(experimental.SHARD_HINT, experimental.SHARD_HINT).batch(2)
        self.assertRaises(tf.errors.FailedPreconditionError, lambda: list(hinted))


class ResamplingTest(tf.test.TestCase, parameterized.TestCase):
    @parameterized.parameters(
        ([0.5, 0.5], [0.8, 0.2], 193, 2278627),
        ([0.5, 0.5], None, 225, 3412888),
        ([0.0, 1.0], [0.8, 0.2], 60, 351050),
        ([0.8, 0.2], [0.8, 0.2], 300, 8955050),
    )
    def test_seeded_choices(self, target, initial, count, checksum):
        resample = experimental.rejection_resample(lambda x: tf.cast(x % 5 == 0, tf.int32), target, initial, seed=3)
        classes, elements = np.array(listed(Dataset.range(300).apply(resample))).T
        self.assertAllEqual(classes, elements % 5 == 0)
        self.assertEqual((len(elements), int(elements @ np.arange(len(elements)))), (count, checksum))
