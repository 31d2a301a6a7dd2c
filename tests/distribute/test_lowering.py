"""Training steps lower for CUDA and TPU with no host callback. Nothing here runs on that hardware."""

import jax
import numpy as np
import pytest

import tfcompat as tf

BATCH, LENGTH, WIDTH, CLASSES = 4, 6, 8, 3


def weights(*shapes):
    return [tf.Variable(tf.random.normal(shape, seed=1)) for shape in shapes]


def mlp():
    first, bias, last = variables = weights([WIDTH, 16], [16], [16, CLASSES])
    return variables, lambda x: tf.nn.dropout(tf.nn.relu(x @ first + bias), 0.1) @ last, np.ones((BATCH, WIDTH), "f")


def cnn():
    kernel, scale, offset, last = variables = weights([3, 3, 1, 4], [4], [4], [64, CLASSES])

    def logits(x):
        x = tf.compat.v1.nn.fused_batch_norm(tf.nn.conv2d(x, kernel, 1, "SAME"), scale, offset)[0]
        return tf.reshape(tf.nn.max_pool2d(tf.nn.relu(x), 2, 2, "VALID"), [BATCH, -1]) @ last

    return variables, logits, np.ones((BATCH, 8, 8, 1), "f")


def lstm():
    table, kernel, last = variables = weights([10, WIDTH], [2 * WIDTH, 4 * WIDTH], [WIDTH, CLASSES])

    def logits(tokens):
        hidden = cell = tf.zeros([BATCH, WIDTH])
        for x in tf.transpose(tf.nn.embedding_lookup(table, tokens), [1, 0, 2]):
            admit, candidate, keep, show = tf.split(tf.concat([x, hidden], 1) @ kernel, 4, 1)
            cell = cell * tf.sigmoid(keep) + tf.sigmoid(admit) * tf.tanh(candidate)
            hidden = tf.tanh(cell) * tf.sigmoid(show)
        return hidden @ last

    return variables, logits, np.ones((BATCH, LENGTH), np.int32)


def transformer():
    table, heads, mix, last = variables = weights([10, WIDTH], [3, WIDTH, 2, 4], [WIDTH, WIDTH], [WIDTH, CLASSES])

    def logits(tokens):
        x = tf.gather(table, tokens)
        query, key, value = tf.unstack(tf.einsum("btw,pwhd->pbhtd", x, heads))
        future = 1 - tf.linalg.band_part(tf.ones([LENGTH, LENGTH]), -1, 0)
        attended = tf.nn.softmax(tf.matmul(query, key, transpose_b=True) - 1e9 * future) @ value
        x += tf.nn.gelu(tf.reshape(tf.transpose(attended, [0, 2, 1, 3]), x.shape) @ mix)
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return tf.reduce_mean((x - mean) * tf.math.rsqrt(variance + 1e-5), 1) @ last

    return variables, logits, np.ones((BATCH, LENGTH), np.int32)


@pytest.mark.parametrize("model", [mlp, cnn, lstm, transformer])
def test_a_training_step_lowers_for_accelerators(model, monkeypatch):
    from tfcompat._src.runtime import tiers
    from tfcompat._src.runtime.execute import program

    variables, logits, inputs = model()
    optimizer = tf.compat.v1.train.AdamOptimizer()

    @tf.function
    def step(inputs, labels):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits(inputs)))
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
        return loss

    class Exported(Exception):
        pass

    def export_instead_of_running(self, cells, dynamic):
        """The executor's own program, with its checks and donation, at the moment it would be compiled."""
        assert len(self._donated) >= 3 * len(variables), "the step was cut into several programs"
        arguments = [[cells[i].value for i in group] for group in (self._donated, self._kept)]
        exporters = [jax.export.export(self._function, platforms=[name]) for name in ("cuda", "tpu")]
        raise Exported(*(export(*arguments, dynamic).mlir_module() for export in exporters))

    arguments = tf.constant(inputs), tf.zeros([BATCH], tf.int32)
    concrete = step.get_concrete_function(*arguments)
    monkeypatch.setattr(program.Program, "_execute", export_instead_of_running)
    tf.stats(reset=True)
    with tiers.xla_always(), pytest.raises(Exported) as exported:
        concrete(*arguments)
    assert len(concrete.graph.plan.segments) == 1
    assert tf.stats()["host_ops"] == tf.stats()["numpy_ops"] == 0
    for module in exported.value.args:
        assert "stablehlo.dot_general" in module
        assert not any(word in module for word in ("callback", "stablehlo.send", "stablehlo.outfeed"))
