"""Layers in eager execution and on XLA, slim's loops and checkpoint helpers, and refusals."""

import numpy as np
import pytest

import tfcompat
from conformance import backend

ONES = np.ones([2, 3], np.float32)


def test_eager_layers_keep_variables_and_move_averages():
    layers = tfcompat.compat.v1.layers
    dense = layers.Dense(2, kernel_initializer="ones", kernel_regularizer=tfcompat.nn.l2_loss)
    with tfcompat.GradientTape() as tape:
        total = tfcompat.reduce_sum(dense(ONES) + dense(ONES)) + dense.losses[0]
    assert total.numpy() == 27
    np.testing.assert_array_equal(tape.gradient(total, dense.trainable_variables)[0], np.full([3, 2], 5))
    norm = layers.BatchNormalization(momentum=0.75)
    norm(ONES, training=True)
    np.testing.assert_allclose(norm.moving_mean.numpy(), [0.25] * 3)


def test_a_recurrence_agrees_eagerly_and_in_a_function():
    v1 = tfcompat.compat.v1
    cell = v1.nn.rnn_cell.BasicRNNCell(1, activation="linear")

    def run():
        return v1.nn.dynamic_rnn(cell, ONES[..., None], [3, 1], dtype=v1.float32)

    run()
    cell.variables[0].assign([[1.0], [2.0]])
    for outputs, state in (run(), tfcompat.function(run)()):
        np.testing.assert_array_equal(outputs[..., 0], [[1, 3, 7], [1, 0, 0]])
        np.testing.assert_array_equal(state, [[7], [1]])


def unroll(tf1, kind, cell, inputs, lengths):
    if kind == "dynamic":
        return tf1.nn.dynamic_rnn(cell, inputs, lengths, dtype=tf1.float32)[0]
    steps = tf1.unstack(inputs, axis=1)
    return tf1.stack(tf1.nn.static_rnn(cell, steps, dtype=tf1.float32, sequence_length=lengths)[0], 1)


@pytest.mark.parametrize("kind", ["dynamic", "static"])
def test_steps_past_the_longest_row_are_not_computed(tf1, kind):
    calls = tf1.Variable(0)

    def counted(x):
        with tf1.control_dependencies([x]), tf1.control_dependencies([tf1.assign_add(calls, 1)]):
            return tf1.identity(x)

    inputs, lengths = tf1.placeholder(tf1.float32, [2, 4, 1]), tf1.placeholder(tf1.int32, [2])
    with tf1.variable_scope("model", initializer=tf1.ones_initializer()):
        outputs = unroll(tf1, kind, tf1.nn.rnn_cell.BasicRNNCell(1, activation=counted), inputs, lengths)
    gradient = tf1.gradients(outputs, tf1.trainable_variables("model"))[0]
    feeds = {inputs: np.tile([[1], [1], [np.nan], [np.nan]], [2, 1, 1]), lengths: [2, 1]}
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        results = [session.run([outputs, gradient], feeds)]
        with backend.xla_always():
            results.append(session.run([outputs, gradient], feeds))
        assert session.run(calls) == 4
    for values, slopes in results:
        np.testing.assert_array_equal(values[..., 0], [[1, 2, 0, 0], [1, 0, 0, 0]])
        np.testing.assert_array_equal(slopes, [[4], [1]])


def test_the_first_static_step_is_in_a_branch_of_its_own_in_tensorflow_2():
    v1 = tfcompat.compat.v1

    class Cell(v1.nn.rnn_cell.RNNCell):
        state_size = output_size = 1

        def __call__(self, x, state):
            with v1.control_dependencies([calls.assign_add(1)]):
                return (x * v1.random.uniform([]) + state,) * 2

    with v1.Graph().as_default(), v1.Session() as session:
        v1.set_random_seed(1)
        v1.random.uniform([])
        calls, lengths = v1.Variable(0), v1.placeholder(v1.int32, [2])
        state = v1.nn.static_rnn(Cell(), [v1.ones([2, 1])] * 3, v1.zeros([2, 1]), sequence_length=lengths)[1]
        session.run(calls.initializer)
        assert not session.run(state, {lengths: [0, 0]}).any() and session.run(calls) == 0
        np.testing.assert_allclose(session.run(state, {lengths: [3, 1]}), [[2.4380894], [0.81269646]], rtol=1e-6)


def test_later_static_steps_may_use_a_tensor_of_the_first(tf1):
    class Cell(tf1.nn.rnn_cell.RNNCell):
        state_size = output_size = 1

        def __call__(self, x, state):
            if "scale" not in vars(self):
                self.scale = tf1.reduce_sum(weights) * 2
            return (tf1.cond(weights[0] > 0, lambda: x * self.scale, lambda: x) + state,) * 2

    weights, lengths = tf1.placeholder(tf1.float32, [2]), tf1.placeholder(tf1.int32, [2])
    state = tf1.nn.static_rnn(Cell(), [tf1.ones([2, 1])] * 3, dtype=tf1.float32, sequence_length=lengths)[1]
    fetches = [state[:, 0], *tf1.gradients(state, weights)]
    with tf1.Session() as session:
        for given, expected in [([3, 1], [[18, 6], [8, 8]]), ([0, 0], [[0, 0], [0, 0]])] * 2:
            np.testing.assert_array_equal(session.run(fetches, {weights: [1, 2], lengths: given}), expected)
            with backend.xla_always():
                np.testing.assert_array_equal(session.run(fetches, {weights: [1, 2], lengths: given}), expected)


def test_a_recurrent_training_step_is_one_xla_call(tf1):
    inputs, lengths = tf1.placeholder(tf1.float32, [None, None, 1]), tf1.placeholder(tf1.int32, [None])
    cell = tf1.nn.rnn_cell.DropoutWrapper(tf1.nn.rnn_cell.LSTMCell(2), output_keep_prob=0.9)
    outputs, _ = tf1.nn.dynamic_rnn(cell, inputs, lengths, dtype=tf1.float32)
    step = tf1.train.AdamOptimizer().minimize(tf1.nn.l2_loss(outputs))
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        with backend.xla_always():
            session.run(step, {inputs: ONES[..., None], lengths: [3, 1]})
            before = tfcompat.stats()
            session.run(step, {inputs: ONES[..., None], lengths: [1, 2]})
    after = tfcompat.stats()
    assert {key: after[key] - before[key] for key in ("xla_calls", "compiles", "host_ops")} == {
        "xla_calls": 1,
        "compiles": 0,
        "host_ops": 0,
    }


def test_slim_trains_evaluates_and_restores(tf1, tmp_path):
    slim = tf1.contrib.slim

    def weight():
        return slim.variable("w", [], initializer=tf1.ones_initializer())

    step = slim.learning.create_train_op(weight() * 1.0, tf1.train.GradientDescentOptimizer(0.25))
    assert slim.learning.train(step, str(tmp_path), number_of_steps=3) == 0.5
    path = tf1.train.latest_checkpoint(str(tmp_path))
    assert tf1.contrib.framework.list_variables(checkpoint_dir=str(tmp_path)) == [("global_step", []), ("w", [])]
    assert tf1.contrib.framework.load_checkpoint(path).get_tensor("global_step") == 3
    with tf1.Graph().as_default():
        value, update = slim.metrics.streaming_mean(weight())
        assert slim.evaluation.evaluate_once("", path, None, 2, eval_op=update, final_op=value) == 0.25
    with tf1.Graph().as_default(), tf1.Session() as session:
        wanted = [weight(), slim.variable("absent", [])]
        slim.assign_from_checkpoint_fn(path, wanted, ignore_missing_vars=True)(session)
        assert session.run(wanted[0]) == 0.25
        slim.assign_from_values_fn({"w": np.array(7)})(session)
        assert session.run(wanted[0]) == 7
        session.run(*slim.assign_from_checkpoint(path, wanted[:1]))
        assert session.run(wanted[0]) == 0.25
        with pytest.raises(ValueError, match=r"missing variable \[absent\]"):
            slim.assign_from_checkpoint(path, wanted)


def test_contrib_training_stops_at_its_hook(tf1):
    step = tf1.contrib.training.create_train_op(tf1.Variable(1.0) * 1.0, tf1.train.GradientDescentOptimizer(0.25))
    options = {"save_checkpoint_secs": None, "save_summaries_steps": None}
    assert tf1.contrib.training.train(step, None, hooks=[tf1.train.StopAtStepHook(last_step=2)], **options) == 0.75


def test_arg_scopes_nest_and_can_be_reopened(tf1):
    framework = tf1.contrib.framework
    pair = framework.add_arg_scope(lambda a=0, b=0: (a, b))
    with framework.arg_scope([pair], a=1), framework.python.ops.arg_scope([pair], b=2) as inner:
        assert (pair(), pair(a=3)) == ((1, 2), (3, 2))
    assert pair() == (0, 0)
    with framework.arg_scope(inner):
        assert pair() == (1, 2)
    with pytest.raises(ValueError, match="not decorated"), framework.arg_scope([len]):
        pass


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda tf: tf.layers.dense(tf.placeholder(tf.float32, [2, None]), 1), "last dimension"),
        (lambda tf: tf.layers.conv2d(ONES, 1, 1), "expected ndim=4, found ndim=2"),
        (lambda tf: [tf.layers.dense(ONES, 1, name="twice") for _ in "ab"], "twice/kernel already exists"),
        (lambda tf: tf.layers.dense(ONES, 1, "rellu"), "Unknown activation"),
        (lambda tf: tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(1), ONES[None]), "dtype"),
        (lambda tf: tf.contrib.layers.l2_regularizer(1), "cannot be an integer"),
    ],
)
def test_refusals(tf1, build, message):
    with pytest.raises(ValueError, match=message):
        build(tf1)


@pytest.mark.parametrize(
    "name",
    [
        "conv1d",
        "conv2d",
        "conv3d",
        "conv2d_transpose",
        "separable_conv1d",
        "separable_conv2d",
        "max_pooling1d",
        "average_pooling2d",
    ],
)
def test_channels_first_is_the_transpose_of_channels_last(name):
    rank = int(name[name.index("d", 4) - 1])
    last = np.random.default_rng(0).normal(size=[2, *[4] * rank, 3]).astype(np.float32)
    layer, options = getattr(tfcompat.compat.v1.layers, name), {}
    if "conv" in name:
        roles = ["bias", *(("depthwise", "pointwise") if "separable" in name else ("kernel",))]
        options = {
            f"{role}_initializer": lambda shape, dtype: np.sin(np.arange(np.prod(shape), dtype="f")).reshape(shape)
            for role in roles
        }
    first = layer(np.moveaxis(last, -1, 1), 2, 2, data_format="channels_first", **options)
    np.testing.assert_allclose(np.moveaxis(first.numpy(), 1, -1), layer(last, 2, 2, **options), atol=1e-5)


def test_slim_nets_and_gdn_need_no_launcher(tf1):
    slim, nets = tf1.contrib.slim, tf1.contrib.slim.nets
    with tf1.contrib.framework.arg_scope(nets.resnet_utils.resnet_arg_scope()):
        blocks = [nets.resnet_v2.resnet_v2_block("block", 2, 1, 1)]
        logits, ends = nets.resnet_v2.resnet_v2(slim.gdn(tf1.ones([1, 8, 8, 3])), blocks, 5, scope="net")
    assert logits.shape.as_list() == [1, 1, 1, 5] and ends["net/logits"] is logits
    assert "net/block/unit_1/bottleneck_v2/conv1/BatchNorm/gamma:0" in [v.name for v in slim.get_model_variables()]
    assert None not in tf1.gradients(logits, tf1.trainable_variables("gdn"))
    assert logits.op.traceback[-1][0] == __file__
