"""How steps are cut into programs, when they are compiled, and what survives failures and threads."""

import os
import signal
import subprocess
import sys
import textwrap
import threading

import jax
import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.runtime import tiers

v1 = tf.compat.v1


@pytest.fixture
def session():
    with tiers.xla_always(False), tf.Graph().as_default(), v1.Session() as opened:
        yield opened


def counts_of(step, warm_up=6):
    for _ in range(warm_up):
        step()
    tf.stats(reset=True)
    step()
    return {name: count for name, count in tf.stats().items() if count}


def classifier(x, resource=True):
    weights = v1.Variable(np.full([8, 3], 0.1, np.float32), use_resource=resource)
    labels = tf.zeros([tf.shape(x)[0]], tf.int32)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, tf.nn.dropout(x, 0.1) @ weights))
    return weights, loss, v1.train.AdamOptimizer().minimize(loss)


@pytest.mark.parametrize("resource", [False, True])
def test_a_repeated_training_step_is_one_xla_call(session, resource):
    x = v1.placeholder(tf.float32, [None, 8])
    _, loss, train = classifier(x, resource)
    session.run(v1.global_variables_initializer())
    assert counts_of(lambda: session.run([train, loss], {x: np.ones([4, 8])})) == {"xla_calls": 1}


def test_host_ops_before_and_after_leave_one_program(session):
    x = v1.py_func(lambda: np.ones([4, 8], np.float32), [], tf.float32)
    _, loss, train = classifier(x)
    session.run(v1.global_variables_initializer())
    text = tf.as_string(loss)
    assert counts_of(lambda: session.run([train, text]))["xla_calls"] == 1


def test_a_loop_and_its_gradient_are_one_xla_call(session):
    x, weights = v1.placeholder(tf.float32, [None, 2]), v1.Variable([0.5, 0.25])
    train = v1.train.GradientDescentOptimizer(0.1).minimize(tf.scan(lambda h, row: tf.tanh(h * weights + row), x))
    session.run(weights.initializer)
    assert counts_of(lambda: session.run(train, {x: np.ones([5, 2])})) == {"xla_calls": 1}


def test_shapes_that_keep_changing_are_not_compiled(session):
    x = v1.placeholder(tf.float32, [None])
    total = tf.reduce_sum(tf.tanh(tf.boolean_mask(x, x > 0)))
    tf.stats(reset=True)
    for length in [*range(1, 60)] * 3:
        assert session.run(total, {x: np.ones(length)}) == pytest.approx(length * np.tanh(1), rel=1e-5)
    assert tf.stats()["compiles"] == 0


def test_small_eager_work_stays_on_numpy_unless_told():
    x = tf.constant([1.0, 2.0])
    with tiers.xla_always(False):
        assert counts_of(lambda: x * x) == {"numpy_ops": 1}
    with tiers.xla_always():
        assert counts_of(lambda: x * x) == {"xla_calls": 1}


def test_a_value_that_was_read_survives_donation():
    weights = tf.Variable(np.zeros(5000, np.float32))
    bump = tf.function(lambda: weights.assign_add(tf.ones([5000])))
    reads = []
    with tiers.xla_always():
        for _ in range(4):
            reads += [bump(), weights.read_value()]
    assert [float(read[0]) for read in reads] == [1, 1, 2, 2, 3, 3, 4, 4]


def test_the_same_variable_twice_is_donated_once():
    weights = tf.Variable(1.0)
    both = tf.function(lambda a, b: (a.assign_add(1.0), b.assign_add(10.0)))
    with tiers.xla_always():
        both(tf.Variable(0.0), tf.Variable(0.0))
        both(weights, weights)
    assert float(weights) == 12


@pytest.mark.parametrize("always", [False, True])
def test_an_error_shows_the_users_line_and_nothing_of_jax(session, always):
    ids = v1.placeholder(tf.int64, [2])
    rows = tf.gather([1.0, 2.0], ids, name="lookup")
    with tiers.xla_always(always), pytest.raises(tf.errors.InvalidArgumentError) as caught:
        session.run(rows, {ids: [0, 2**40]})
    assert f"indices[1] = {2**40} is not in [0, 2)" in caught.value.message
    assert __file__ in caught.value.message and 'name="lookup"' in caught.value.message
    assert "Traced" not in caught.value.message


def test_threads_step_one_variable(session):
    count = v1.Variable(np.zeros(2000, np.float32))
    bump, seen = count.assign_add(tf.ones([2000])).op, []
    session.run(count.initializer)

    def work():
        for _ in range(300):
            session.run(bump)
            seen.append(np.ptp(session.run(count)))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert session.run(count)[0] == 900 and seen == [0] * 900


def test_variables_stay_readable_and_in_step_after_ctrl_c(session):
    first, second = (v1.Variable(np.zeros(20000, np.float32)) for _ in range(2))
    step = tf.group(first.assign_add(tf.ones([20000])), second.assign_sub(tf.ones([20000])))
    session.run(v1.global_variables_initializer())
    counts_of(lambda: session.run(step))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in np.random.RandomState(0).uniform(1e-4, 1e-3, 200):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay, 1.0)  # Python drops one that lands in a finalizer
                for _ in range(100_000):
                    session.run(step)
            signal.setitimer(signal.ITIMER_REAL, 0)
            assert not np.any(sum(session.run([first, second])))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def test_a_graph_20000_ops_deep_builds_differentiates_and_runs(session):
    h = x = v1.placeholder(tf.float64, [])
    for _ in range(10_000):
        h = -(h * 1.0001)
    assert session.run(tf.gradients(h, x)[0], {x: 1.0}) == pytest.approx(1.0001**10_000)


def test_the_users_jax_keeps_its_settings():
    with tiers.xla_always():
        assert (tf.constant(1.0, tf.float64) + 2.0**-40 - 1).numpy() == 2.0**-40
    assert jax.numpy.ones(1).dtype == np.float32


def test_compiled_ops_give_values_while_the_users_jax_is_tracing():
    count = tf.Variable(1.0)
    with tiers.xla_always():
        assert jax.jit(lambda x: x + count.assign_add(tf.constant(1.0) + 2.0).numpy())(1.0) == 5.0
    assert count.numpy() == 4.0


def test_python_exits_cleanly_while_a_daemon_thread_is_stepping():
    script = textwrap.dedent("""
        import threading
        import tfcompat as tf
        weights, warm = tf.Variable(tf.ones([500, 500])), threading.Event()
        step = tf.function(lambda: weights.assign(tf.tanh(weights @ weights)))
        def work():
            for index in range(10**9):
                step()
                if index == 20:
                    warm.set()
        threading.Thread(target=work, daemon=True).start()
        warm.wait()
    """)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_loop_that_python_drives_compiles_its_body_only_if_it_runs_long(session):
    def body(count, total):
        for _ in range(10):
            total = tf.tanh(total) + 1.0
        return count + tf.numpy_function(lambda: np.int32(1), [], tf.int32), total

    limit, loose = v1.placeholder(tf.int32, []), [tf.TensorShape(None), tf.TensorShape([8])]
    _, total = tf.while_loop(lambda count, _: count < limit, body, [0, tf.zeros([8])], shape_invariants=loose)
    before = tf.stats()["compiles"]
    short = session.run(total, {limit: 30})
    assert tf.stats()["compiles"] == before
    np.testing.assert_allclose(session.run(total, {limit: 3000}), short, 1e-6)
    assert tf.stats()["compiles"] > before


def test_the_cache_and_the_plan_log(tmp_path):
    script = textwrap.dedent("""
        import tfcompat as tf
        tf.function(lambda x: tf.as_string(tf.tanh(x)))(tf.constant(1.0))
    """)
    settings = {"XDG_CACHE_HOME": str(tmp_path), "TFCOMPAT_XLA": "always", "TFCOMPAT_LOG": "plan"}
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JAX_COMPILATION")} | settings
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert "program, 1 ops" in done.stderr and "AsString" in done.stderr
    assert any((tmp_path / "tfcompat").iterdir())


def test_sessions_on_one_server_share_variables_until_a_reset(session):
    target, count = v1.train.Server.create_local_server().target, v1.Variable(3)
    v1.Session(target).run(count.initializer)
    assert v1.Session(target).run(count) == 3
    v1.Session.reset(target)
    with pytest.raises(tf.errors.FailedPreconditionError):
        v1.Session(target).run(count)


def test_a_cluster_with_tasks_in_other_processes_is_refused(session):
    server = v1.train.Server({"worker": ["localhost:1"], "ps": ["localhost:2"]}, "worker")
    with pytest.raises(tf.errors.UnimplementedError, match="localhost:2"):
        v1.Session(server.target)


def test_the_programs_own_random_numbers_are_left_alone(tmp_path):
    script = textwrap.dedent("""
        import sys
        import numpy as np
        import tfcompat as tf
        np.random.seed(1)
        weights = tf.Variable(tf.random.normal([3]))
        step = tf.function(lambda: weights.assign_add(weights) if weights[0] > 0 else weights + 0)
        for _ in range(6):
            step()
        checkpoint = tf.train.Checkpoint(weights=weights)
        checkpoint.restore(checkpoint.save(sys.argv[1]))
        assert np.random.rand() == np.random.RandomState(1).rand()
    """)
    (tmp_path / "program.py").write_text(script)
    subprocess.run([sys.executable, tmp_path / "program.py", tmp_path / "model"], check=True)


def test_a_running_step_holds_up_only_the_threads_that_need_its_variables():
    busy, idle, entered, finish = tf.Variable(1.0), tf.Variable(2.0), threading.Event(), threading.Event()

    def pause(value):
        entered.set()
        assert finish.wait(60)
        return value

    def slow(value):
        return jax.pure_callback(pause, jax.ShapeDtypeStruct((), np.float32), value)

    step, seen = tf.function(lambda: busy.assign(tf.from_jax(slow)(busy + 1.0))), []
    stepping, reading = threading.Thread(target=step), threading.Thread(target=lambda: seen.append(float(busy)))
    with tiers.xla_always():
        stepping.start()
        try:
            assert entered.wait(60)
            reading.start()
            assert float(idle.assign_add(1.0)) == 3.0 and tf.random.uniform([], seed=1) < 1
            assert not seen
        finally:
            finish.set()
            stepping.join()
    reading.join()
    assert seen == [2.0]


def test_threads_that_mix_numpy_and_compiled_updates_lose_none():
    count = tf.Variable(np.zeros(2000, np.float32))
    compiled = tf.function(lambda: count.assign_add(tf.ones([2000]), read_value=False))
    updates = [compiled, compiled, lambda: count.assign_add(np.ones(2000, np.float32))]
    threads = [threading.Thread(target=lambda each=each: [each() for _ in range(500)]) for each in updates]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(count.numpy().tolist()) == {1500}


def test_a_repeated_op_runs_once():
    @tf.function
    def step(x):
        return tf.where(x > 0.5), tf.where(x > 0.5), tf.where(x > 0.25)

    before = tf.stats()["host_ops"]
    results = step(tf.constant([0.0, 0.4, 1.0]))
    assert [each.numpy().ravel().tolist() for each in results] == [[2], [2], [1, 2]]
    assert tf.stats()["host_ops"] - before == 2


def test_an_epochs_short_last_batch_is_not_worth_a_compile():
    step = tf.function(lambda x: tf.reduce_sum(tf.tanh(x) * x), input_signature=[tf.TensorSpec([None, 1000])])
    before = tf.stats()["compiles"]
    with tiers.xla_always(False):
        for rows in ([64] * 20 + [40]) * 3:
            step(np.ones((rows, 1000), np.float32))
    assert tf.stats()["compiles"] - before == 1
