"""Work runs on the XLA device that it is placed on, and replicas that are alike run as one program."""

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute import spmd


@pytest.fixture
def strategy():
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 4)
    with tiers.xla_always():
        yield tf.distribute.MirroredStrategy([f"CPU:{index}" for index in range(4)])
    backend.set_cpu_count(0)


def each(strategy, values):
    return strategy.experimental_distribute_values_from_function(
        lambda context: tf.constant(values[context.replica_id_in_sync_group], tf.float32)
    )


def parts(value):
    return [part.numpy().tolist() for part in value.values]


def calls_of(function, *args):
    tf.stats(reset=True)
    result = function(*args)
    assert tf.stats()["numpy_ops"] == 0
    return result, tf.stats()["xla_calls"]


def test_eager_ops_run_on_the_named_device(strategy):
    with tf.device("CPU:2"):
        there = tf.constant([1.0, 2.0]) * 2
    with tf.device("CPU:1"):
        elsewhere = there + 1
    assert [value.array.device.id for value in (there, elsewhere, there + elsewhere)] == [2, 1, 0]
    assert elsewhere.numpy().tolist() == [3, 5]


def test_a_function_is_cut_by_device(strategy):
    @tf.function
    def chain(x):
        with tf.device("CPU:1"):
            first = tf.exp(x) * 2
        with tf.device("CPU:3"):
            return first, tf.math.log(first / 2)

    (first, second), calls = calls_of(chain, tf.constant([1.0, 2.0]))
    assert (first.array.device.id, second.array.device.id, calls) == (1, 3, 2)
    np.testing.assert_allclose(second, [1, 2], 1e-6)


def test_an_absent_gpu_is_replaced_softly(strategy):
    with tf.device("GPU:7"):
        one = tf.constant([1.0])
        assert (one + 1).numpy() == 2
        assert one.device == (one + 1).device == "/job:localhost/replica:0/task:0/device:CPU:0"


def test_equal_batches_make_one_program_and_uneven_ones_do_not(strategy):
    @tf.function(reduce_retracing=True)
    def mean(batch):
        return strategy.reduce("MEAN", strategy.run(tf.square, (batch,)), axis=0)

    result, calls = calls_of(mean, each(strategy, [[1], [2], [3], [4]]))
    assert (result.numpy(), calls) == (7.5, 1)
    assert any("all-reduce" in program.hlo() for program in spmd.compiled)
    result, calls = calls_of(mean, each(strategy, [[1, 2], [3, 4], [5], []]))
    assert result.numpy() == 11 and calls >= 4


def test_what_differs_between_replicas_stays_different_in_one_program(strategy):
    with strategy.scope():
        total = tf.Variable([0.0], synchronization=tf.VariableSynchronization.ON_READ, aggregation=1)
        first = tf.Variable([0.0], aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)
    plain = tf.Variable([1.0])

    def step(x):
        number = tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.float32)
        total.assign_add(x * plain + number)
        first.assign_add(x)
        for _ in tf.range(2):
            x = x * 2 if x[0] > 2 else x + 1
        return x, tf.random.uniform([2])

    @tf.function
    def run(batch):
        results = strategy.run(step, (batch,))
        plain.assign_add(total)
        total.values[2].assign([-1.0])
        return results

    batch = each(strategy, [[1], [2], [3], [4]])
    (looped, drawn), calls = calls_of(run, batch)
    assert calls == 1
    assert parts(looped) == [[3], [6], [12], [16]]
    assert len(set(np.ravel(parts(drawn)))) == 8
    assert (parts(total), parts(first), plain.numpy()) == ([[1], [3], [-1], [7]], [[1]] * 4, 17)
    kept = first.values[1].read_value()
    assert parts(run(batch)[1]) != parts(drawn)
    assert (kept.numpy(), parts(first)) == (1, [[2]] * 4)
    assert [part.array.device.id for part in looped.values] == [0, 1, 2, 3]


def test_a_failure_on_one_replica_leaves_every_copy_unwritten(strategy):
    with strategy.scope():
        v = tf.Variable([0.0], aggregation=tf.VariableAggregation.SUM)
    step = tf.function(lambda x: v.assign_add(tf.gather([1.0, 2.0], tf.cast(x, tf.int32)), read_value=False))
    assert calls_of(strategy.run, step, (each(strategy, [[0], [1], [1], [0]]),))[1] == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="= 9 is not in"):
        strategy.run(step, (each(strategy, [[0], [1], [9], [0]]),))
    assert parts(v) == [[6]] * 4


def test_replicas_that_write_one_plain_variable_take_turns(strategy):
    count = tf.Variable(0.0)
    strategy.run(tf.function(lambda x: count.assign_add(x * 2)), (each(strategy, [1, 2, 3, 4]),))
    assert count.numpy() == 20


def test_a_loop_of_steps_inside_a_function(strategy):
    with strategy.scope():
        v = tf.Variable([0.0], aggregation=tf.VariableAggregation.SUM)

    @tf.function
    def train(batch):
        for _ in tf.range(3):
            strategy.run(lambda x: v.assign_add(x * x), (batch,))

    train(each(strategy, [[1], [2], [3], [4]]))
    assert parts(v) == [[90]] * 4
    assert [copy.handle.array.value.device.id for copy in v.values] == [0, 1, 2, 3]


def test_a_session_trains_the_replicas_in_one_program(strategy):
    with tf.Graph().as_default(), strategy.scope(), tf.compat.v1.Session() as session:
        v, x = tf.Variable([1.0]), tf.compat.v1.placeholder(tf.float32, [1])
        optimizer = tf.compat.v1.train.MomentumOptimizer(0.5, 0.5)
        train = strategy.run(lambda: optimizer.minimize(tf.reduce_sum(v * x)))
        session.run(tf.compat.v1.global_variables_initializer())
        assert calls_of(session.run, train, {x: [0.25]})[1] == 1
        session.run(train, {x: [0.25]})
        assert np.ravel(session.run(v.values)).tolist() == [-0.25] * 4


def test_absent_devices_are_named_beside_those_that_exist(strategy):
    with pytest.raises(ValueError, match=r"CPU:4 does not exist.*CPU:0, .*CPU:3"):
        tf.distribute.MirroredStrategy(["CPU:0", "CPU:4"])
    with pytest.raises(ValueError, match=r"No TPU.*CPU:3"):
        tf.distribute.TPUStrategy()


@pytest.mark.parametrize("wrap", [lambda step: step, tf.function])
@pytest.mark.parametrize("names", [["GPU:8"], ["CPU:0", "GPU:8"], ["GPU:8", "GPU:9"], ["CPU:1", "CPU:2", "GPU:8"]])
def test_the_replica_of_an_absent_gpu_is_placed_softly(strategy, names, wrap):
    mirrored = tf.distribute.MirroredStrategy(names)
    with mirrored.scope():
        v = tf.Variable(1.0, aggregation=tf.VariableAggregation.SUM)

    def step():
        replica = tf.distribute.get_replica_context()
        share = tf.cast(replica.replica_id_in_sync_group + 1, tf.float32) * v
        v.assign_add(share)
        return replica.all_reduce("SUM", share)

    run, shares = wrap(lambda: mirrored.reduce("SUM", mirrored.run(step), None)), sum(range(len(names) + 1))
    assert [float(run()) for _ in range(3)] == [len(names) * shares * (1 + shares) ** i for i in range(3)]
    assert parts(v) == [(1 + shares) ** 3] * len(names)


def test_an_optimizer_refuses_a_variable_from_outside_the_scope(strategy):
    outsider, optimizer = tf.Variable(1.0, name="outsider"), tf.compat.v1.train.GradientDescentOptimizer(1.0)
    with pytest.raises(ValueError, match="outsider:0 was not created in the scope"):
        strategy.run(lambda: optimizer.apply_gradients([(1.0, outsider)]))


def test_sparse_ragged_and_nested_batches_are_split(strategy):
    element = {
        "sparse": tf.sparse.from_dense(np.eye(5, 2) + 1),
        "ragged": tf.ragged.constant([[1], [], [2, 3], [4], [5]]),
    }
    with tiers.xla_always(False):
        (batch,) = strategy.experimental_distribute_dataset(tf.data.Dataset.from_tensors(element))
        assert [part.to_list() for part in batch["ragged"].values] == [[[1], []], [[2, 3], [4]], [[5]], []]
        assert [part.shape[0] for part in batch["sparse"].values] == [2, 2, 1, 0]
    with pytest.raises(ValueError, match="call `batch`"):
        strategy.experimental_distribute_dataset(tf.data.Dataset.range(3))
