"""tf.data, against plain Python and orders recorded from TensorFlow."""

import gzip
import os
import tempfile

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

Dataset, experimental, v1 = tf.data.Dataset, tf.data.experimental, tf.compat.v1
numbers = Dataset.range


def plain(element):
    return tf.nest.map_structure(lambda part: np.asarray(part).tolist(), element)


def listed(dataset):
    return [plain(element) for element in dataset]


def drained(session, fetch, feed=None):
    found = []
    while True:
        try:
            found.append(plain(session.run(fetch, feed)))
        except tf.errors.OutOfRangeError:
            return found


def growing(count):
    return numbers(1, count + 1).map(lambda n: tf.fill([n], n))


def in_windows(size, **options):
    return numbers(6).window(size, **options).flat_map(lambda window: window.batch(size))


PIPELINES = {
    "slices": (lambda: Dataset.from_tensor_slices(([1, 2], {"a": ["x", "y"]})), [(1, {"a": b"x"}), (2, {"a": b"y"})]),
    "range": (lambda: numbers(5, -1, -2), [5, 3, 1]),
    "skip_take_shard": (lambda: numbers(20).skip(2).take(8).shard(3, 1), [3, 6, 9]),
    "batch_across_epochs": (lambda: numbers(3).map(lambda x: x * 2).repeat(2).batch(4), [[0, 2, 4, 0], [2, 4]]),
    "drop_remainder": (lambda: numbers(5).batch(2, True).prefetch(1), [[0, 1], [2, 3]]),
    "empty_forever": (lambda: numbers(3).filter(lambda x: x > 5).repeat(), []),
    "zip_enumerate": (lambda: Dataset.zip((numbers(9), numbers(4, 6))).enumerate(7), [(7, (0, 4)), (8, (1, 5))]),
    "concatenate_cache": (lambda: numbers(2).concatenate(numbers(1)).cache().repeat(2), [0, 1, 0, 0, 1, 0]),
    "padded": (lambda: growing(3).padded_batch(2, padding_values=np.int64(-1)), [[[1, -1], [2, 2]], [[3, 3, 3]]]),
    "ragged": (lambda: growing(2).ragged_batch(2).map(lambda rows: rows.to_tensor()), [[[1, 0], [2, 2]]]),
    "sparse": (lambda: growing(2).sparse_batch(2, [3]).map(tf.sparse.to_dense), [[[1, 0, 0], [2, 2, 0]]]),
    "buckets": (
        lambda: growing(3).bucket_by_sequence_length(tf.size, [2], [2, 2]),
        [[[2, 2, 0], [3, 3, 3]], [[1]]],
    ),
    "group_by_window": (
        lambda: numbers(7).group_by_window(lambda x: x % 2, lambda key, group: group.batch(3), 3),
        [[0, 2, 4], [1, 3, 5], [6]],
    ),
    "window": (lambda: in_windows(2, shift=3, stride=2), [[0, 2], [3, 5]]),
    "rebatch": (lambda: numbers(7).batch(4).rebatch([2, 1]), [[0, 1], [2], [3, 4], [5], [6]]),
    "unbatch_unique": (lambda: growing(3).unbatch().unique(), [1, 2, 3]),
    "scan": (lambda: numbers(4).scan(np.int64(0), lambda total, x: (total + x, total)), [0, 0, 1, 3]),
    "take_while": (lambda: Dataset.counter(1, 2).take_while(lambda x: x < 6), [1, 3, 5]),
    "generator": (lambda: Dataset.from_generator(range, tf.int32, args=(3,)), [0, 1, 2]),
    "ignore_errors": (lambda: numbers(3).map(lambda x: tf.gather([7, 8], 2 - x)).ignore_errors(), [8, 7]),
    "map_and_batch": (lambda: numbers(3).apply(experimental.map_and_batch(lambda x: -x, 2)), [[0, -1], [-2]]),
    "shuffle": (lambda: numbers(6).shuffle(4, seed=3).repeat(2), [0, 3, 2, 1, 4, 5, 0, 4, 1, 5, 3, 2]),
    "shuffle_batch": (lambda: numbers(6).shuffle(4, seed=3).batch(4), [[0, 3, 2, 1], [4, 5]]),
    "random": (lambda: Dataset.random(4).take(2), [3128586565, 2023892699]),
    "sample": (
        lambda: Dataset.sample_from_datasets([numbers(5), numbers(10, 15)], [0.3, 0.7], seed=1),
        [10, 11, 0, 1, 2, 3, 12, 13, 14, 4],
    ),
    "interleave": (
        lambda: numbers(1, 5).interleave(lambda n: Dataset.from_tensors(n).repeat(n), 2, 2),
        [1, 2, 2, 3, 3, 3, 4, 4, 4, 4],
    ),
}


class DatasetCase(parameterized.TestCase):
    def setUp(self):
        tf.random.set_seed(None)
        self.folder = self.enterContext(tempfile.TemporaryDirectory(prefix="dätä "))

    def written(self, content, name="file"):
        with open(path := os.path.join(self.folder, name), "wb") as file:
            file.write(content)
        return path


class PipelineTest(DatasetCase):
    @parameterized.named_parameters((name, *pair) for name, pair in PIPELINES.items())
    def test_elements(self, make, expected):
        self.assertEqual(listed(make()), expected)
        with tf.Graph().as_default(), v1.Session() as session:
            self.assertEqual(drained(session, v1.data.make_one_shot_iterator(make()).get_next()), expected)

    def test_each_iterator_reshuffles(self):
        shuffled = numbers(6).shuffle(4, seed=3)
        self.assertEqual([listed(shuffled), listed(shuffled)], [[0, 3, 2, 1, 4, 5], [0, 4, 1, 5, 3, 2]])

    def test_a_repeated_shuffle_outlasts_an_empty_pass(self):
        passes = iter([[1], [], [2], [3]])
        rows = Dataset.from_generator(lambda: next(passes, [9]), tf.int32).shuffle(2).repeat().take(3)
        self.assertEqual(listed(rows), [1, 2, 3])

    def test_each_iterator_restarts_seeded_ops(self):
        noise = numbers(2).map(lambda _: tf.random.uniform([], seed=1))
        np.testing.assert_allclose([listed(noise), listed(noise)], [[0.2390374, 0.2226712]] * 2, 1e-6)

    def test_cardinality(self):
        counts = [numbers(7).batch(2), numbers(7).repeat(), numbers(7).filter(lambda x: x > 0)]
        self.assertEqual([int(each.cardinality()) for each in counts], [4, -1, -2])

    def test_loops_in_functions(self):
        @tf.function
        def total_and_next(dataset, iterator):
            total = tf.constant(0, tf.int64)
            for x in dataset:
                total += x
            for x in iterator:
                if x > 2:
                    break
            return total, next(iterator), dataset.reduce(np.int64(1), tf.maximum)

        self.assertEqual(plain(total_and_next(numbers(5), iter(numbers(9)))), (10, 4, 4))

    def test_shapes_may_change_in_a_loop_over_a_dataset(self):
        @tf.function
        def joined(dataset):
            found, total = tf.zeros([0], tf.int64), tf.zeros([], tf.int64)
            for batch in dataset:
                found, total = tf.concat([found, batch], 0), total + batch
            return found, total

        self.assertEqual(plain(joined(numbers(4).batch(2, True))), ([0, 1, 2, 3], [2, 4]))

    def test_an_unconverted_loop_is_refused(self):
        self.assertRaises(
            ValueError, tf.function(lambda dataset: [x + 1 for x in dataset], autograph=False), numbers(2)
        )

    def test_optional(self):
        iterator = iter(numbers(3, 4))
        self.assertEqual(int(iterator.get_next_as_optional().get_value()), 3)
        self.assertFalse(iterator.get_next_as_optional().has_value())

    def test_an_iterator_resumes_from_a_checkpoint(self):
        def fresh():
            return iter(numbers(10).shuffle(10).batch(2).prefetch(1))

        first, second = fresh(), fresh()
        next(first)
        path = tf.train.Checkpoint(position=first).write(os.path.join(self.folder, "saved"))
        tf.train.Checkpoint(position=second).read(path).assert_consumed()
        self.assertEqual(listed(second), listed(first))

    def test_state_outside_the_iterator_is_saved_only_on_request(self):
        calls, options = [], tf.data.Options()
        rows = numbers(9).map(lambda x: tf.numpy_function(lambda x: calls.append(x) or x, [x], tf.int64))
        prefix = os.path.join(self.folder, "saved")
        with self.assertRaisesRegex(tf.errors.FailedPreconditionError, "PyFunc is stateful"):
            tf.train.Checkpoint(position=iter(rows)).write(prefix)
        options.experimental_external_state_policy = experimental.ExternalStatePolicy.IGNORE
        options.experimental_optimization.inject_prefetch = False
        checkpoint = tf.train.Checkpoint(position=iter(rows.with_options(options)))
        next(checkpoint.position)
        checkpoint.read(checkpoint.write(prefix))
        next(checkpoint.position)
        self.assertEqual(calls, [0, 1])

    def test_a_generators_exception_reaches_the_consumer(self):
        def broken():
            yield 1
            raise KeyError("no such sample")

        iterator = iter(Dataset.from_generator(broken, tf.int32).prefetch(2))
        self.assertEqual(int(next(iterator)), 1)
        self.assertRaisesRegex(tf.errors.UnknownError, "no such sample", next, iterator)


class GraphIteratorTest(DatasetCase):
    def setUp(self):
        super().setUp()
        self.enterContext(tf.Graph().as_default())
        self.session = self.enterContext(v1.Session())

    def test_initializable(self):
        count, scale = v1.placeholder(tf.int64, []), v1.Variable(np.int64(3), use_resource=True)
        dataset = v1.data.Dataset.range(count).map(lambda x: x * scale)
        self.assertRaises(ValueError, v1.data.make_one_shot_iterator, dataset)
        iterator = v1.data.make_initializable_iterator(dataset)
        element = iterator.get_next()
        self.assertRaises(tf.errors.FailedPreconditionError, self.session.run, element)
        for size in (2, 3):
            self.session.run([scale.initializer, iterator.initializer], {count: size})
            self.assertEqual(drained(self.session, element), [0, 3, 6][:size])

    def test_a_one_shot_iterator_uses_up_a_seed(self):
        v1.set_random_seed(7)
        tf.random.uniform([])
        order = v1.data.make_one_shot_iterator(numbers(6).shuffle(6).batch(6)).get_next()
        self.assertEqual(plain(self.session.run(order)), [5, 3, 1, 4, 2, 0])
        self.assertAlmostEqual(self.session.run(tf.random.uniform([])), 0.40108788)

    def test_each_use_of_a_seeded_shuffle_has_the_same_order(self):
        rows = numbers(5).shuffle(5, seed=3)
        pairs = Dataset.zip((rows, rows.concatenate(rows))).repeat(2).batch(10)
        left, right = self.session.run(v1.data.make_one_shot_iterator(pairs).get_next())
        self.assertEqual([plain(left), plain(right)], [[4, 3, 2, 1, 0, 3, 4, 1, 2, 0]] * 2)

    def test_reinitializable(self):
        iterator = v1.data.Iterator.from_structure(tf.int64)
        element = iterator.get_next()
        for dataset, expected in ((numbers(2), [0, 1]), (numbers(2).batch(2), [[0, 1]])):
            self.session.run(iterator.make_initializer(dataset))
            self.assertEqual(drained(self.session, element), expected)
        self.assertRaises(TypeError, iterator.make_initializer, Dataset.from_tensors(1.0))

    def test_string_handles(self):
        handle = v1.placeholder(tf.string, [])
        element = v1.data.Iterator.from_string_handle(handle, tf.int64).get_next()
        a, b = self.session.run([v1.data.make_one_shot_iterator(numbers(n, 9)).string_handle() for n in (0, 5)])
        self.assertEqual([self.session.run(element, {handle: each}) for each in (a, b, a)], [0, 5, 1])

    def test_a_saver_keeps_the_position(self):
        iterator = v1.data.make_initializable_iterator(numbers(3))
        element, saver = iterator.get_next(), v1.train.Saver([experimental.make_saveable_from_iterator(iterator)])
        self.session.run(iterator.initializer)
        self.session.run(element)
        path = saver.save(self.session, os.path.join(self.folder, "saved"))
        drained(self.session, element)
        saver.restore(self.session, path)
        self.assertEqual(drained(self.session, element), [1, 2])


class FileTest(DatasetCase):
    def test_lines(self):
        content, expected = b"\xef\xbb\xbfa\r\n\r\nb\rc\nd", [b"\xef\xbb\xbfa", b"", b"bc", b"d"]
        self.assertEqual(listed(tf.data.TextLineDataset(self.written(content))), expected)
        self.assertEqual(listed(tf.data.TextLineDataset(self.written(gzip.compress(content)), "GZIP")), expected)

    def test_missing_files(self):
        missing = os.path.join(self.folder, "absent")
        self.assertRaisesRegex(tf.errors.NotFoundError, "absent", listed, tf.data.TFRecordDataset(missing))
        self.assertRaisesRegex(tf.errors.InvalidArgumentError, "No files matched", Dataset.list_files, missing)

    def test_records_up_to_a_corrupt_one(self):
        path = self.written(b"")
        experimental.TFRecordWriter(path).write(Dataset.from_tensor_slices(["one", "two"]))
        with open(path, "rb") as file:
            self.written(file.read().replace(b"two", b"too"))
        iterator = iter(tf.data.TFRecordDataset(Dataset.list_files(path)))
        self.assertEqual(plain(next(iterator)), b"one")
        self.assertRaisesRegex(tf.errors.DataLossError, "corrupted record at", next, iterator)

    def test_fixed_length(self):
        path = self.written(b"Haabb..")
        self.assertEqual(listed(tf.data.FixedLengthRecordDataset(path, 2, 1, 2)), [b"aa", b"bb"])
        self.assertRaises(tf.errors.InvalidArgumentError, listed, tf.data.FixedLengthRecordDataset(path, 2))

    def test_csv(self):
        path = self.written(b'n,s\r\n1,"a,""b""\nc"\r\n,d\r\n3\r\n4,e')
        rows = experimental.CsvDataset(path, [-1, tf.string], header=True)
        self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Expect 2 fields but have 1", listed, rows)
        self.assertEqual(listed(rows.ignore_errors()), [(1, b'a,"b"\nc'), (-1, b"d"), (4, b"e")])

    def test_make_csv_dataset(self):
        path = self.written(b"n,x,s\n1,2,a\n3,4.5,b\n")
        batches = experimental.make_csv_dataset(path, 2, label_name="n", num_epochs=1, shuffle=False)
        self.assertEqual(listed(batches), [({"x": [2.0, 4.5], "s": [b"a", b"b"]}, [1, 3])])
        self.assertEqual(batches.element_spec[1].dtype, tf.int32)

    def test_batched_features(self):
        values = [tf.train.Feature(int64_list=tf.train.Int64List(value=[n])) for n in (4, 5)]
        with tf.io.TFRecordWriter(path := self.written(b"")) as writer:
            for value in values:
                writer.write(tf.train.Example(features=tf.train.Features(feature={"n": value})).SerializeToString())
        features = {"n": tf.io.FixedLenFeature([], tf.int64)}
        batches = experimental.make_batched_features_dataset(path, 2, features, num_epochs=1, shuffle=False)
        self.assertEqual(listed(batches), [{"n": [4, 5]}])

    def test_a_file_cache_is_locked_checked_and_cleared(self):
        prefix = os.path.join(self.folder, "cache")
        both = Dataset.zip((numbers(3).cache(prefix + "2"), numbers(5, 8).cache(prefix + "2")))
        self.assertRaises(tf.errors.AlreadyExistsError, listed, both)
        listed(numbers(3).cache(prefix))
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "expected float but got int64"):
            listed(Dataset.from_tensors(1.0).cache(prefix))
        os.remove(prefix + ".index")
        os.remove(prefix + ".data-00000-of-00001")
        self.assertEqual(listed(numbers(5, 8).cache(prefix)), [5, 6, 7])

    def test_a_file_cache_outlives_its_dataset(self):
        prefix = os.path.join(self.folder, "cache")
        self.assertEqual(listed(numbers(3).cache(prefix)), [0, 1, 2])
        self.assertEqual(listed(numbers(5, 8).cache(prefix)), [0, 1, 2])
