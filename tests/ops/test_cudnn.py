"""cuDNN's recurrent ops, which TensorFlow runs only on a GPU, against independent forms of the same networks."""

import jax
import numpy as np
import pytest
from jax.experimental import rnn
from scipy.special import expit

import tfcompat as tf

raw = tf.raw_ops


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(0, 0.6, shape).astype(np.float32)


def test_stacked_bidirectional_lstm_and_its_gradients_equal_jaxs_reference():
    sizes = {"num_layers": 2, "num_units": 3, "input_size": 4, "direction": "bidirectional"}
    (size,) = raw.CudnnRNNParamsSize(**sizes, T=tf.float32, S=tf.int32).numpy()
    assert size == rnn.get_num_params_in_lstm(4, 3, 2, True)
    inputs, lengths = [normal(2, 5, 4), normal(4, 2, 3), normal(4, 2, 3, seed=1), normal(size)], np.int32([5, 3])

    def reference(x, h, c, params):
        results = rnn.lstm_ref(x, h, c, *rnn.unpack_lstm_weights(params, 4, 3, 2, True), lengths, 4, 3, 2, 0.0, True)
        return sum((each**2).sum() for each in results), results

    gradients, expected = jax.jit(jax.grad(reference, range(4), has_aux=True))(*inputs)
    x, h, c, params = tensors = [tf.constant(each) for each in inputs]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        states = {"input_h": tf.transpose(h, [1, 0, 2]), "input_c": tf.transpose(c, [1, 0, 2])}
        y, *lasts = raw.CudnnRNNV3(
            input=x, **states, params=params, sequence_lengths=lengths, direction="bidirectional", time_major=False
        )[:3]
        results = [y, *(tf.transpose(each, [1, 0, 2]) for each in lasts)]
        total = sum(tf.reduce_sum(each**2) for each in results)
    for ours, theirs in zip([*results, *tape.gradient(total, tensors)], [*expected, *gradients], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


def gru(h, c, from_x, from_h, _):
    reset, keep = expit(from_x[0] + from_h[0]), expit(from_x[1] + from_h[1])
    return keep * h + (1 - keep) * np.tanh(from_x[2] + reset * from_h[2]), c


def projected_lstm(h, c, from_x, from_h, projection):
    i, f, new, o = np.add(from_x, from_h)
    c = expit(f) * c + expit(i) * np.tanh(new)
    return (expit(o) * np.tanh(c)) @ projection.T, c


@pytest.mark.parametrize(
    "mode, gates, shown, step",
    [
        ("gru", 3, 0, gru),
        ("rnn_relu", 1, 0, lambda h, c, x, s, _: (np.maximum(x[0] + s[0], 0), c)),
        ("rnn_tanh", 1, 0, lambda h, c, x, s, _: (np.tanh(x[0] + s[0]), c)),
        ("lstm", 4, 2, projected_lstm),
    ],
)
def test_a_layer_from_its_canonical_weights(mode, gates, shown, step):
    shapes = [(3, 4)] * gates + [(3, shown or 3)] * gates + [(shown, 3)] * bool(shown)
    weights, biases = [normal(*s, seed=i) for i, s in enumerate(shapes)], [normal(3, seed=i) for i in range(2 * gates)]
    sizes = {"num_layers": 1, "num_units": 3, "input_size": 4, "rnn_mode": mode, "num_proj": shown}
    params = raw.CudnnRNNCanonicalToParamsV2(**sizes, weights=weights, biases=biases)
    back = raw.CudnnRNNParamsToCanonicalV2(
        **sizes, params=params, num_params_weights=len(weights), num_params_biases=len(biases)
    )
    for ours, given in zip([*back[0], *back[1]], weights + biases, strict=True):
        np.testing.assert_array_equal(ours, given)
    x, h, c = normal(5, 2, 4), normal(2, shown or 3), normal(2, 3, seed=1)
    y = raw.CudnnRNNV3(
        input=x, input_h=h[None], input_c=c[None], params=params, sequence_lengths=[5, 5], rnn_mode=mode, num_proj=shown
    )[0]
    for row, output in zip(x, y):
        driven = [each @ w.T + b for each, w, b in zip([row] * gates + [h] * gates, weights, biases)]
        h, c = step(h, c, driven[:gates], driven[gates:], weights[-1])
        np.testing.assert_allclose(output, h, atol=1e-5)


def test_what_would_give_other_numbers_is_refused():
    inputs = {"input": normal(2, 1, 3), "input_h": normal(2, 1, 3), "input_c": 0.0, "rnn_mode": "rnn_tanh"}
    with pytest.raises(tf.errors.UnimplementedError, match="dropout"):
        raw.CudnnRNNV2(**inputs, params=normal(48), dropout=0.5)
    with pytest.raises(tf.errors.UnimplementedError, match="linear_input"):
        raw.CudnnRNN(**inputs, params=normal(48), input_mode="skip_input")
    with pytest.raises(tf.errors.InvalidArgumentError, match="48 elements"):
        raw.CudnnRNN(**inputs, params=normal(47))


def test_the_gradient_of_block_lstm_v2_is_the_true_one():
    """TensorFlow's takes the gates in the first version's order."""
    others = {"cs_prev": (2, 3), "h_prev": (2, 3), "wci": (3,), "wcf": (3,), "wco": (3,), "b": (12,)}
    fixed = {name: np.float64(normal(*shape, seed=i)) for i, (name, shape) in enumerate(others.items())}

    def run(x, w):
        return raw.BlockLSTMV2(seq_len_max=3, x=x, w=w, **fixed, use_peephole=True).h

    np.testing.assert_array_less(
        [
            np.abs(a - b).max()
            for a, b in zip(
                *tf.test.compute_gradient(run, [np.float64(normal(4, 2, 1)), np.float64(normal(4, 12))], 1e-5)
            )
        ],
        1e-6,
    )
