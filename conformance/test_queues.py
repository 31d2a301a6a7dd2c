"""Queues, readers and the threads that feed them."""

import gzip
import pathlib
import tempfile

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


class GraphTest(tf.test.TestCase):
    def setUp(self):
        super().setUp()
        self.enter_context(tf.Graph().as_default())
        self.session = self.enter_context(v1.Session())
        self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

    def drain(self, fetches):
        """Every value of `fetches`, with the queue runners going."""
        self.session.run(v1.local_variables_initializer())
        coordinator, found = tf.train.Coordinator(), []
        v1.train.start_queue_runners(self.session, coordinator)
        with coordinator.stop_on_exception():
            while True:
                found.append(self.session.run(fetches))
        coordinator.join()
        return found


class QueueTest(GraphTest):
    def test_a_seeded_shuffle_gives_tensorflows_order(self):
        queue = tf.queue.RandomShuffleQueue(20, 0, tf.int32, [()], seed=3)
        self.session.run(queue.enqueue_many([list(range(10))]))
        self.assertAllEqual(self.session.run(queue.dequeue_many(10)), [7, 1, 4, 5, 6, 8, 0, 9, 2, 3])

    def test_a_closed_queue_keeps_a_short_batch(self):
        queue = tf.queue.FIFOQueue(5, [tf.int32, tf.string], [(), ()], names=["n", "s"])
        self.session.run(queue.enqueue_many({"n": [1, 2], "s": ["a", "b"]}))
        self.session.run(queue.close())
        with self.assertRaisesRegex(tf.errors.OutOfRangeError, "requested 3, current size 2"):
            self.session.run(queue.dequeue_many(3))
        self.assertAllEqual(self.session.run(queue.dequeue_up_to(3))["s"], [b"a", b"b"])
        with self.assertRaisesRegex(tf.errors.CancelledError, "is closed"):
            self.session.run(queue.enqueue({"n": 1, "s": "a"}))

    def test_padding_and_priority(self):
        padding, priority = tf.queue.PaddingFIFOQueue(5, tf.int32, [[None]]), tf.queue.PriorityQueue(5, tf.int32, [()])
        for row in ([2], [1, 3]):
            self.session.run([padding.enqueue([row]), priority.enqueue([row[0], row[-1]])])
        self.assertAllEqual(self.session.run(padding.dequeue_many(2)), [[2, 0], [1, 3]])
        self.assertAllEqual(self.session.run(priority.dequeue_many(2)[1]), [3, 2])

    def test_a_wait_ends_at_the_timeout(self):
        queue = tf.queue.FIFOQueue(1, tf.int32)
        with self.assertRaises(tf.errors.DeadlineExceededError):
            self.session.run(queue.dequeue(), options=v1.RunOptions(timeout_in_ms=10))
        self.session.run(queue.enqueue(4))
        self.assertEqual(self.session.run(queue.dequeue()), 4)

    def test_runners_survive_a_meta_graph(self):
        with tf.Graph().as_default():
            name = v1.train.range_input_producer(3, 1, shuffle=False).dequeue().name
            stored = v1.train.export_meta_graph()
        v1.train.import_meta_graph(stored)
        self.assertEqual(self.drain(name), [0, 1, 2])


class ReaderTest(GraphTest):
    def read(self, reader, content):
        path = self.folder / "données 1"
        path.write_bytes(content)
        names = v1.train.string_input_producer(v1.train.match_filenames_once(str(self.folder / "d*")).value(), 1)
        return [(key.removeprefix(bytes(path)), value) for key, value in self.drain(reader.read(names))]

    def records(self):
        with tf.io.TFRecordWriter(str(self.folder / "written")) as writer:
            writer.write(b"one")
            writer.write(b"two")
        return (self.folder / "written").read_bytes()

    def test_lines(self):
        found = self.read(v1.TextLineReader(1), b"header\r\n\xef\xbb\xbfa\r\n\nb\rc")
        self.assertEqual(found, [(b":2", b"\xef\xbb\xbfa"), (b":3", b""), (b":4", b"b\rc")])

    def test_whole_file(self):
        self.assertEqual(self.read(v1.WholeFileReader(), b"a\n\0"), [(b"", b"a\n\0")])

    def test_fixed_length(self):
        reader = v1.FixedLengthRecordReader(3, header_bytes=1, footer_bytes=2, hop_bytes=2, encoding="GZIP")
        self.assertEqual(self.read(reader, gzip.compress(b"HabcdefFF")), [(b":0", b"abc"), (b":1", b"cde")])

    def test_records(self):
        self.assertEqual(self.read(v1.TFRecordReader(), self.records()), [(b":0", b"one"), (b":19", b"two")])

    def test_a_corrupt_record(self):
        with self.assertRaisesRegex(tf.errors.DataLossError, "corrupted record at"):
            self.read(v1.TFRecordReader(), self.records().replace(b"two", b"twO"))


class BatchTest(GraphTest):
    def numbers(self, count=5):
        return v1.train.range_input_producer(count, 1, shuffle=False).dequeue()

    def lists(self, batch):
        return [each.tolist() for each in self.drain(batch)]

    def test_seeded_epochs(self):
        self.assertEqual(
            self.drain(v1.train.slice_input_producer([[1, 2, 3, 4]], 2, seed=1)[0]), [4, 1, 2, 3, 2, 4, 3, 1]
        )

    def test_a_smaller_final_batch(self):
        batch = v1.train.batch({"n": self.numbers()}, 2, allow_smaller_final_batch=True)["n"]
        self.assertEqual(self.lists(batch), [[0, 1], [2, 3], [4]])

    def test_kept_and_padded(self):
        number = self.numbers()
        batch = v1.train.maybe_batch([tf.fill([number], 7)], number % 2 > 0, 2, dynamic_pad=True)
        self.assertEqual(self.lists(batch), [[[7, 0, 0], [7, 7, 7]]])

    def test_sparse(self):
        number = tf.cast(self.numbers(2), tf.int64)
        batch = v1.train.batch([tf.SparseTensor([[number]], [5], [3])], 2)
        self.assertEqual(self.lists(tf.sparse.to_dense(batch)), [[[5, 0, 0], [0, 5, 0]]])

    def test_shuffled_and_joined_batches_lose_nothing(self):
        shuffled = v1.train.shuffle_batch([self.numbers(20)], 5, 15, 5, num_threads=3, seed=1)
        joined = v1.train.batch_join([[shuffled], [tf.fill([5], self.numbers(1) + 20)]], 5, enqueue_many=True)
        self.assertAllEqual(np.sort(self.drain(joined), None), [*range(20), *[20] * 5])

    def test_a_failure_in_a_thread_reaches_the_coordinator(self):
        rows = v1.train.string_input_producer(["1,2", "3"], shuffle=False).dequeue()
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Expect 2 fields but have 1"):
            self.drain(v1.train.batch(tf.io.decode_csv(rows, [0, 0]), 4))
