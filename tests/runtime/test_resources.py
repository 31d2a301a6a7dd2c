"""Running out of memory or of time, and giving memory back."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.execute import program

v1 = tf.compat.v1
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
PRELUDE = """
import os, resource, time
os.environ["TFCOMPAT_XLA"] = "always"
import numpy as np, tfcompat as tf
def memory(field): return int(open("/proc/self/statm").read().split()[field]) * 4096
def loss(w, x): return tf.reduce_mean(tf.sin(tf.matmul(x @ w, x @ w, transpose_b=True)) @ x)
"""


def run(source):
    subprocess.run([sys.executable, "-c", PRELUDE + textwrap.dedent(source)], check=True)


@on_linux
@pytest.mark.parametrize("replicas", [1, 2])
def test_a_step_without_memory_keeps_the_weights_on_its_first_and_later_calls(replicas):
    run(f"""
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * {replicas})
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"][:{replicas}])
        with strategy.scope():
            w = tf.Variable(tf.eye(2), aggregation=tf.VariableAggregation.MEAN)
        step = tf.function(lambda x: strategy.run(lambda: w.assign_add(tf.ones([2, 2]) + 0 * loss(w, x))))
        def fails(rows, room):
            resource.setrlimit(resource.RLIMIT_AS, (memory(0) + room, -1))
            try:
                step(tf.ones([rows, 2]))
            except tf.errors.ResourceExhaustedError:
                return True
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        assert fails(10**6, 2**35)
        assert not any(fails(8300, 2**35) for _ in range(3))
        time.sleep(0.3)  # XLA's threads free their scratch space a little late
        assert fails(8300, 2**26)
        step(tf.ones([4, 2]))
        assert (w.numpy() == np.eye(2) + 4).all()
    """)


def test_a_first_call_that_fails_inside_xla_keeps_the_weights(monkeypatch):
    def failing(*arguments):
        call(*arguments)
        raise ValueError("RESOURCE_EXHAUSTED: Out of memory")

    weight, call = tf.Variable([1.0, 2.0]), program.Program._call_and_store
    monkeypatch.setattr(program.Program, "_call_and_store", failing)
    with tiers.xla_always(), pytest.raises(tf.errors.ResourceExhaustedError):
        tf.function(lambda: weight.assign_add([1.0, 1.0]))()
    assert weight.numpy().tolist() == [1, 2]


@on_linux
def test_scratch_space_is_kept_and_the_users_arrays_are_not():
    run("""
        step, x = tf.function(lambda x: loss(tf.eye(2), x)), tf.ones([3200, 2])
        faults = []
        for _ in range(8):
            step(x)
            faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
        assert min(np.diff(faults)) < 10, faults
        before, pairs = memory(1), [(np.ones(2**20), np.ones(2**13)) for _ in range(50)]
        pairs = [small for _, small in pairs]
        assert memory(1) - before < 2**27
    """)


@pytest.mark.parametrize(
    "part",
    [
        lambda x: x[:, 0],
        lambda x: x[3],
        lambda x: next(iter(x)),
        lambda x: tf.slice(x, [0, 0], [2, 64]),
        lambda x: tf.split(x, 32)[0],
        lambda x: tf.split(x, [1, 63], 1)[0],
        lambda x: tf.unstack(x)[5],
        lambda x: tf.gather(x, 1),
        lambda x: tf.linalg.diag_part(x),
        lambda x: tf.math.top_k(x, 1).indices,
        lambda x: tf.TensorArray(tf.float32, 64).unstack(x).read(2),
        lambda x: tf.function(lambda y: (y + 1)[0])(x),
    ],
)
def test_a_small_part_does_not_hold_the_whole(part):
    array = part(tf.constant(np.ones((64, 64), np.float32))).array
    assert getattr(getattr(array, "base", None), "nbytes", 0) <= 4 * array.nbytes


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("by_config", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_a_timeout_ends_a_loop_and_later_writes_do_not_happen(compiled, by_config, nested):
    with tf.Graph().as_default(), tiers.xla_always(compiled):
        goal, kept = v1.placeholder(tf.float32, []), v1.Variable(0.0)

        def loop():
            return tf.while_loop(lambda x: x < goal, lambda x: [tf.sin(x) + 1], [0.0])[0]

        step = kept.assign(tf.cond(goal > 0, loop, lambda: goal) if nested else loop())
        session = v1.Session(config=v1.ConfigProto(operation_timeout_in_ms=200 * by_config))
        options = None if by_config else v1.RunOptions(timeout_in_ms=200)
        reached = session.run(step, {goal: 1.5})
        with pytest.raises(tf.errors.DeadlineExceededError):
            session.run(step, {goal: 3.0}, options)
        assert session.run(kept) == reached > 1.5


def test_a_loop_that_ends_in_time_gives_the_same_values_and_gradients():
    with tf.Graph().as_default(), tiers.xla_always():
        x = v1.placeholder(tf.float32, [50])
        y = tf.scan(lambda total, each: tf.sin(total) + each, x)
        fetches, feed, session = [y, *tf.gradients(y, x)], {x: np.linspace(0, 1, 50)}, v1.Session()
        timed = session.run(fetches, feed, v1.RunOptions(timeout_in_ms=10**11))
        np.testing.assert_allclose(timed, session.run(fetches, feed), 1e-6)
