"""Variables, reductions and optimizers under a MirroredStrategy with two CPU replicas."""

import contextlib
import functools
import os

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import backend, harness

AGGREGATION, ON_READ = tf.VariableAggregation, tf.VariableSynchronization.ON_READ
MODES = [("eager", lambda f: f), ("function", tf.function)]


@functools.cache
def shared_strategy():
    """TensorFlow mixes up the collectives of two strategies on the same devices."""
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def replica_number():
    return tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.float32) + 1


class TracedWhileSaved(tf.Module):
    """Makes its trace when it is saved, as a Keras 2 model does."""

    def _trackable_children(self, save_type="checkpoint", **kwargs):
        children = super()._trackable_children(save_type, **kwargs)
        if save_type == "savedmodel":
            children["read"] = tf.function(lambda: self.total + 0).get_concrete_function()
        return children


class DistributedVariableTest(harness.Suite):
    def setUp(self):
        super().setUp()
        self.enter_context(backend.two_cpus())
        self.strategy = shared_strategy()

    def variable(self, value, **options):
        with self.strategy.scope():
            return tf.Variable(value, **options)

    def each(self, *values):
        return self.strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(values[context.replica_id_in_sync_group])
        )

    def assertCopies(self, value, expected):
        found = self.strategy.experimental_local_results(value)
        self.assertLen(found, len(expected))
        for copy, wanted in zip(found, expected):
            self.assertAllClose(copy.numpy(), wanted)

    def on_replicas(self, wrap, function, *args):
        with backend.xla_always():
            return wrap(lambda *args: self.strategy.run(function, args))(*args)

    def test_a_trace_made_while_saving_uses_one_copy(self):
        root, folder = TracedWhileSaved(), self.create_tempdir().full_path
        with shared_strategy().scope():
            root.total = tf.Variable(4.0, synchronization=ON_READ, aggregation=AGGREGATION.MEAN)
        tf.saved_model.save(root, folder)
        loaded = tf.saved_model.load(folder)
        self.assertEqual(float(loaded.read()), 4)

    def test_a_mirrored_variable_is_synchronized_on_write(self):
        self.assertEqual(self.variable(1.0).synchronization, tf.VariableSynchronization.ON_WRITE)

    def test_run_enters_the_scope_of_a_subclass(self):
        def local(create, **options):
            return create(**options | {"synchronization": ON_READ})

        class Replicator(tf.distribute.MirroredStrategy):
            @contextlib.contextmanager
            def scope(self):
                with super().scope(), tf.variable_creator_scope(local):
                    yield

        made = []
        Replicator(["CPU:0"]).run(lambda: made.append(tf.Variable(1.0)))
        self.assertEqual(made[0].synchronization, ON_READ)

    def test_copies_start_equal_on_their_own_devices(self):
        v = self.variable(lambda: tf.random.normal([3]), name="v")
        self.assertCopies(v, [v.numpy()] * 2)
        self.assertEqual([copy.device[-5:] for copy in v.values], ["CPU:0", "CPU:1"])
        self.assertEqual([copy.name for copy in v.values], ["v:0", "v/replica_1:0"])
        self.assertIsInstance(v, tf.Variable)
        self.assertIsInstance(v, tf.distribute.DistributedValues)

    @parameterized.named_parameters(MODES)
    def test_writes_outside_the_replicas_reach_every_copy(self, wrap):
        v = self.variable([1.0, 2.0, 3.0])

        def write():
            v.assign_add([1.0, 1.0, 1.0])
            v.scatter_update(tf.IndexedSlices(tf.constant([9.0]), tf.constant([0])))

        with backend.xla_always():
            wrap(write)()
        self.assertCopies(v, [[9, 3, 4]] * 2)

    @parameterized.named_parameters(
        (f"{name}_{kind}", wrap, kind, expected)
        for name, wrap in MODES
        for kind, expected in {
            "SUM": [13, 13],
            "MEAN": [11.5] * 2,
            "ONLY_FIRST_REPLICA": [11] * 2,
            "NONE": [11, 12],
        }.items()
    )
    def test_writes_in_replicas_are_aggregated(self, wrap, kind, expected):
        v = self.variable(10.0, aggregation=AGGREGATION[kind])
        self.on_replicas(wrap, lambda: v.assign_add(replica_number()))
        self.assertCopies(v, expected)

    @parameterized.parameters(("SUM", 3, 4), ("MEAN", 1.5, 8), ("ONLY_FIRST_REPLICA", 1, 8))
    def test_sync_on_read(self, kind, total, share):
        v = self.variable(0.0, synchronization=ON_READ, aggregation=AGGREGATION[kind])
        self.on_replicas(tf.function, lambda: v.assign_add(replica_number()))
        self.assertCopies(v, [1, 2])
        self.assertEqual(v.numpy(), total)
        v.assign(8.0)
        self.assertCopies(v, [share, share])
        self.assertFalse(v.trainable)

    def test_refused_writes(self):
        total = self.variable(0.0, synchronization=ON_READ, aggregation=AGGREGATION.SUM)
        with self.assertRaisesRegex(ValueError, "cross-replica context"):
            total.assign_add(1.0)
        with self.assertRaisesRegex(ValueError, "non-floating dtype"):
            self.variable(0, aggregation=AGGREGATION.MEAN)

    def test_checkpoints_hold_one_value(self):
        mirrored = self.variable([1.0, 2.0])
        total = self.variable(3.0, synchronization=ON_READ, aggregation=AGGREGATION.SUM)
        checkpoint = tf.train.Checkpoint(mirrored=mirrored, total=total)
        path = checkpoint.save(os.path.join(self.get_temp_dir(), "model"))
        mirrored.assign([0.0, 0.0])
        total.assign(0.0)
        checkpoint.restore(path).assert_consumed()
        self.assertCopies(mirrored, [[1, 2]] * 2)
        self.assertCopies(total, [3, 3])
        plain = tf.train.Checkpoint(total=tf.Variable(0.0))
        plain.restore(path).expect_partial()
        self.assertEqual(plain.total.numpy(), 6)

    def test_saver_restores_every_copy(self):
        with (
            tf.Graph().as_default(),
            tf.compat.v1.Session(config=tf.compat.v1.ConfigProto(device_count={"CPU": 2})) as session,
        ):
            v = self.variable([1.0, 2.0], name="v")
            saver = tf.compat.v1.train.Saver()
            session.run(tf.compat.v1.global_variables_initializer())
            path = saver.save(session, os.path.join(self.get_temp_dir(), "saver"))
            session.run(v.assign([5.0, 6.0]))
            self.assertAllEqual(session.run(v.values), [[5, 6]] * 2)
            saver.restore(session, path)
            self.assertAllEqual(session.run(v.values), [[1, 2]] * 2)

    def test_saved_model_holds_a_plain_variable(self):
        model = tf.Module()
        model.scale = self.variable(2.0)
        model.total = self.variable(3.0, synchronization=ON_READ, aggregation=AGGREGATION.SUM)
        model.grow = tf.function(lambda x: model.scale.assign_add(x) + model.total, [tf.TensorSpec([])])
        folder = os.path.join(self.get_temp_dir(), "saved")
        tf.saved_model.save(model, folder)
        loaded = tf.saved_model.load(folder)
        self.assertEqual(loaded.grow(1.0).numpy(), 9)
        self.assertEqual(model.grow(1.0).numpy(), 9)
        self.assertCopies(model.scale, [3, 3])

    def test_a_model_loaded_in_the_scope_is_distributed(self):
        model = tf.Module()
        model.scale = tf.Variable(2.0)
        model.times = tf.function(lambda x: model.scale * x, [tf.TensorSpec([])])
        folder = os.path.join(self.get_temp_dir(), "plain")
        tf.saved_model.save(model, folder)
        with self.strategy.scope():
            loaded = tf.saved_model.load(folder)

        def step(x):
            with tf.GradientTape() as tape:
                y = loaded.times(x)
            return y, tape.gradient(y, loaded.scale)

        y, gradient = self.on_replicas(tf.function, step, self.each(3.0, 5.0))
        self.assertCopies(loaded.scale, [2, 2])
        self.assertCopies(y, [6, 10])
        self.assertCopies(gradient, [3, 5])

    def test_only_the_first_replica_writes_summaries(self):
        folder = self.create_tempdir().full_path
        with tf.summary.create_file_writer(folder).as_default():
            self.strategy.run(lambda: tf.summary.write("number", replica_number(), step=0))
            tf.summary.flush()
        events = tf.compat.v1.train.summary_iterator(os.path.join(folder, os.listdir(folder)[0]))
        self.assertEqual([tf.make_ndarray(value.tensor) for event in events for value in event.summary.value], [1])

    @parameterized.named_parameters(MODES)
    def test_optimizer_applies_the_sum_of_the_gradients(self, wrap):
        dense, table = self.variable([1.0, 2.0]), self.variable(np.ones((3, 1), np.float32))
        optimizer = tf.compat.v1.train.MomentumOptimizer(0.5, 0.9)

        def step(x, rows):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(dense * x) + tf.reduce_sum(tf.gather(table, rows))
            optimizer.apply_gradients(zip(tape.gradient(loss, [dense, table]), [dense, table]))

        self.on_replicas(wrap, step, self.each([1.0, 0.0], [3.0, 2.0]), self.each([0], [2]))
        self.assertCopies(dense, [[-1, 1]] * 2)
        self.assertCopies(table, [[[0.5], [1], [0.5]]] * 2)
        self.assertCopies(optimizer.get_slot(dense, "momentum"), [[4, 2]] * 2)

    @parameterized.named_parameters(MODES)
    def test_collectives_and_their_gradients(self, wrap):
        def step(x):
            replica = tf.distribute.get_replica_context()
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = replica.all_reduce("SUM", x) * replica_number()
            return y, tape.gradient(y, x), replica.all_gather(x, 0)

        y, gradient, everything = self.on_replicas(wrap, step, self.each([1.0], [4.0]))
        self.assertCopies(y, [[5], [10]])
        self.assertCopies(gradient, [[3], [3]])
        self.assertCopies(everything, [[1, 4]] * 2)

    def test_reduce_and_gather_of_uneven_parts(self):
        value = self.each([1.0, 2.0], [6.0])
        self.assertEqual(self.strategy.reduce("MEAN", value, axis=0).numpy(), 3)
        self.assertAllEqual(self.strategy.gather(value, 0), [1, 2, 6])

    def test_moving_average_takes_the_mean_of_the_replicas(self):
        v = self.variable(4.0, aggregation=AGGREGATION.MEAN)
        average = tf.train.ExponentialMovingAverage(0.5)
        self.strategy.run(lambda: average.apply([v]))
        v.assign(8.0)

        def update():
            average.apply([v])

        self.on_replicas(tf.function, update)
        self.assertCopies(average.average(v), [6, 6])

    def test_a_generator_gives_each_replica_its_own_stream(self):
        with self.strategy.scope():
            generator = tf.random.Generator.from_seed(1)
        self.assertCopies(self.on_replicas(tf.function, lambda: generator.normal([])), [-0.87930447, 0.020661574])
        self.assertCopies(generator.state, [[257, 0, 0]] * 2)

    @parameterized.named_parameters(MODES)
    def test_batches_that_do_not_divide(self, wrap):
        iterator = iter(self.strategy.experimental_distribute_dataset(tf.data.Dataset.range(4).batch(3)))
        take = wrap(lambda iterator: next(iterator))
        self.assertCopies(take(iterator), [[0, 1], [2]])
        self.assertCopies(take(iterator), [[3], []])
        self.assertFalse(iterator.get_next_as_optional().has_value())

    def test_a_replica_without_a_batch_gets_an_empty_one(self):
        dataset = self.strategy.distribute_datasets_from_function(lambda _: tf.data.Dataset.range(5).batch(2))
        first, last = dataset
        self.assertCopies(first, [[0, 1], [2, 3]])
        self.assertCopies(last, [[4], []])

    def test_loop_over_a_dataset_in_a_function(self):
        dataset = self.strategy.experimental_distribute_dataset(tf.data.Dataset.range(7).batch(4))

        @tf.function
        def total(dataset):
            result = tf.constant(0, tf.int64)
            for batch in dataset:
                result += self.strategy.reduce("SUM", batch, axis=0)
            return result

        self.assertEqual(total(dataset).numpy(), 21)

    def test_a_variable_lifted_out_of_a_step_is_mirrored(self):
        made = []

        def step():
            if not made:
                with tf.init_scope():
                    made.append(tf.Variable(3.0))

        self.on_replicas(tf.function, step)
        self.assertCopies(made[0], [3, 3])

    def test_init_scope_keeps_a_functions_creators(self):
        made = []

        def frozen(next_creator, **kwargs):
            return next_creator(**kwargs | {"trainable": False})

        @tf.function
        def make():
            if not made:
                with tf.variable_creator_scope(frozen), tf.init_scope():
                    made.append(tf.Variable(3.0))

        make()
        self.assertFalse(made[0].trainable)

    @parameterized.parameters(
        ("mean_absolute_error", 1.0),
        ("root_mean_squared_error", 2**0.5),
        ("accuracy", 0.5),
        ("true_positives", 1.0),
        ("precision", 0.5),
        ("mean_iou", 0.25, 3),
        ("mean_per_class_accuracy", 1 / 3, 3),
    )
    def test_a_v1_metric_covers_every_replica(self, name, expected, *more):
        v1 = tf.compat.v1

        def measure():
            label = tf.reshape(replica_number() - 1, [1]) * 2
            return getattr(v1.metrics, name)(label, tf.constant([2.0]), *more, metrics_collections=["values"])

        with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
            strategy = v1.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())
            with strategy.scope():
                value, update = strategy.extended.call_for_each_replica(measure)
            session.run(v1.local_variables_initializer())
            session.run(strategy.group(update))
            self.assertAllClose(session.run(value), expected)
            self.assertLen(v1.get_collection("values"), 1)

    def test_replicas_must_meet_equally_often(self):
        def step():
            replica = tf.distribute.get_replica_context()
            if replica.replica_id_in_sync_group == 0:
                replica.merge_call(lambda _: None)

        with self.assertRaisesRegex(RuntimeError, "different number"):
            self.strategy.run(step)
