"""Ops that stored graphs hold and few programs call, against values recorded from TensorFlow."""

import gzip

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import normal, refusal, uniform
from conformance.recording import Recording

recording = Recording("stored_ops")
case = recording.case
raw = tf.raw_ops


def spectrogram(audio, window=50, squared=True):
    return raw.AudioSpectrogram(input=audio, window_size=window, stride=30, magnitude_squared=squared)


def mfcc(rate, **attrs):
    return lambda audio: raw.Mfcc(spectrogram=spectrogram(audio, 200), sample_rate=rate, **attrs)


class SpeechTest(harness.Suite):
    cases = [
        case("spectrogram", lambda x: spectrogram(x, squared=False), [normal(130, 2)]),
        case("squared spectrogram", lambda x: spectrogram(x, 32), [normal(92, 1)]),
        case("mfcc", mfcc(16000), [normal(300, 2)]),
        case(
            "mfcc up to the highest bin",
            mfcc(8000, lower_frequency_limit=0, filterbank_channel_count=9, dct_coefficient_count=9),
            [normal(230, 1)],
        ),
        case("mfcc of silence", mfcc(22050), [np.zeros((200, 1), np.float32)], tolerance=1e-4),
        refusal("a window of one", lambda x: spectrogram(x, 1), [normal(9, 1)], "window"),
        refusal("too many coefficients", mfcc(16000, dct_coefficient_count=41), [normal(200, 1)], "Mfcc init"),
    ]


LSTM_NAMES = ("x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b")
LSTM_STATE = [normal(2, 3), normal(2, 3, seed=1), normal(7, 12), *(normal(3, seed=i) for i in range(3)), normal(12)]
GRU_NAMES = ("x", "h_prev", "w_ru", "w_c", "b_ru", "b_c")
GRU_INPUTS = [normal(2, 4), normal(2, 3), normal(7, 6), normal(7, 3), normal(6), normal(3)]


def lstm_step(**attrs):
    def step(*inputs):
        given = dict(zip(LSTM_NAMES, inputs))
        results = raw.LSTMBlockCell(**given, **attrs)
        gates = dict(zip(("i", "cs", "f", "o", "ci", "co"), results))
        grads = {"cs_grad": inputs[1], "h_grad": inputs[2], "use_peephole": attrs.get("use_peephole", False)}
        return (*results, *raw.LSTMBlockCellGrad(**given, **gates, **grads))

    return step


def lstm(op, steps, **attrs):
    def run(*inputs):
        results = op(seq_len_max=tf.constant(steps, tf.int64), **dict(zip(LSTM_NAMES, inputs)), **attrs)
        return results[1], results[6]

    return run


def lstm_v2_backwards(*inputs):
    given = dict(zip(LSTM_NAMES, inputs), seq_len_max=tf.constant(5, tf.int64), use_peephole=True)
    results = raw.BlockLSTMV2(**given)
    gates = dict(zip(("i", "cs", "f", "o", "ci", "co", "h"), results))
    return tuple(raw.BlockLSTMGradV2(**given, **gates, cs_grad=results[0], h_grad=results[2]))


def gru_step(*inputs):
    given = dict(zip(GRU_NAMES, inputs))
    r, u, c, h = raw.GRUBlockCell(**given)
    return r, u, c, h, *raw.GRUBlockCellGrad(**given, r=r, u=u, c=c, d_h=inputs[1])


class BlockCellTest(harness.Suite):
    cases = [
        case("lstm step", lstm_step(), [normal(2, 4), *LSTM_STATE]),
        case("lstm step with peepholes", lstm_step(use_peephole=True, cell_clip=0.4), [normal(2, 4), *LSTM_STATE]),
        case("lstm", lstm(raw.BlockLSTM, 5, cell_clip=0.7), [normal(5, 2, 4), *LSTM_STATE], order=1),
        case("lstm v2", lstm(raw.BlockLSTMV2, 5, use_peephole=True), [normal(5, 2, 4), *LSTM_STATE]),
        case("lstm v2 backwards", lstm_v2_backwards, [normal(5, 2, 4), *LSTM_STATE]),
        case("lstm cut short", lstm(raw.BlockLSTM, 3, use_peephole=True), [normal(5, 2, 4), *LSTM_STATE]),
        case("gru step", gru_step, GRU_INPUTS),
        refusal("a wrong matrix", lstm(raw.BlockLSTM, 5), [normal(5, 2, 3), *LSTM_STATE]),
    ]


def levels(x, low=-2.0, high=3.0):
    return tf.bitcast(x, tf.quint8), low, high


def plain(result):
    """With integers for levels."""
    dtype = tf.int32 if result[0].dtype == tf.qint32 else tf.uint8
    return tf.bitcast(result[0], dtype), result[1], result[2]


def unary(op, names, **attrs):
    return lambda x: plain(op(**dict(zip(names.split(), levels(x))), **attrs))


def binary(op, names, **attrs):
    return lambda x, y: plain(op(**dict(zip(names.split(), (*levels(x), *levels(y, -0.7, 0.4)))), **attrs))


def product(x, y):
    names = "a min_a max_a b min_b max_b".split()
    return raw.QuantizedMatMul(**dict(zip(names, (*levels(x), *levels(y, -0.7, 0.4)))), transpose_b=True)


def requantized(x, y):
    wide = dict(zip(("input", "input_min", "input_max"), product(x, y)))
    low, high = raw.RequantizationRange(**wide)
    narrow = raw.Requantize(**wide, requested_output_min=low * 0.8, requested_output_max=high, out_type=tf.quint8)
    return *plain(narrow), *plain(raw.QuantizeDownAndShrinkRange(**wide, out_type=tf.quint8))


def joined(x, y):
    values, lows, highs = zip(levels(x), levels(y, -0.7, 4.0))
    return plain(raw.QuantizedConcat(concat_dim=1, values=values, input_mins=lows, input_maxes=highs))


def normalized(x, vectors):
    given = dict(zip(("t", "t_min", "t_max"), levels(x)))
    for index, name in enumerate(("m", "v", "beta", "gamma")):
        given |= zip((name, f"{name}_min", f"{name}_max"), levels(vectors[index], 0.0))
    options = {"out_type": tf.qint32, "variance_epsilon": 0.01, "scale_after_normalization": True}
    return plain(raw.QuantizedBatchNormWithGlobalNormalization(**given, **options))


def bytes_of(*shape, seed=0):
    return uniform(*shape, high=256, dtype=np.uint8, seed=seed)


IMAGES = bytes_of(2, 5, 6, 3)
POOL = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
CONVOLVED = "input min_input max_input filter min_filter max_filter"
PAIR = "x min_x max_x y min_y max_y"


class QuantizedTest(harness.Suite):
    cases = [
        case("matmul", lambda x, y: plain(product(x, y)), [bytes_of(4, 9), bytes_of(5, 9)]),
        case("requantize", requantized, [bytes_of(14, 9), bytes_of(15, 9)]),
        case(
            "convolution",
            binary(raw.QuantizedConv2D, CONVOLVED, strides=[1, 2, 2, 1], padding="SAME"),
            [IMAGES, bytes_of(3, 3, 3, 2)],
        ),
        case("multiply", binary(raw.QuantizedMul, PAIR), [IMAGES, bytes_of(3)]),
        case("add", binary(raw.QuantizedAdd, PAIR), [IMAGES, bytes_of(3)]),
        case(
            "bias",
            binary(raw.QuantizedBiasAdd, "input min_input max_input bias min_bias max_bias", out_type=tf.qint32),
            [IMAGES, bytes_of(3)],
        ),
        case("relu", unary(raw.QuantizedRelu, "features min_features max_features"), [IMAGES]),
        case(
            "relu6",
            lambda x: plain(raw.QuantizedRelu6(features=levels(x)[0], min_features=-3.0, max_features=9.0)),
            [IMAGES],
        ),
        case("max pool", unary(raw.QuantizedMaxPool, "input min_input max_input", **POOL), [IMAGES]),
        # With oneDNN TensorFlow rounds a mean that is not whole; otherwise, and here, the fraction is dropped.
        case("average pool", unary(raw.QuantizedAvgPool, "input min_input max_input", **POOL), [IMAGES // 12 * 12]),
        case("reshape", unary(raw.QuantizedReshape, "tensor input_min input_max", shape=[-1, 9]), [IMAGES]),
        case("concat", joined, [IMAGES, bytes_of(2, 1, 6, 3)]),
        case("resize", unary(raw.QuantizedResizeBilinear, "images min max", size=[7, 11]), [IMAGES]),
        case(
            "resize by centres",
            unary(raw.QuantizedResizeBilinear, "images min max", size=[9, 4], half_pixel_centers=True),
            [IMAGES],
        ),
        case("batch normalization", normalized, [IMAGES, bytes_of(4, 3)]),
    ]


def counts(values, weights):
    ragged = {"splits": tf.constant([0, 0, 5, 8], tf.int64), "values": tf.reshape(values, [-1])}
    sparse = {"indices": [[0, 1], [2, 0], [2, 1], [2, 3]], "values": values[0], "dense_shape": [3, 4]}
    none = tf.zeros([0])
    return (
        *raw.DenseCountSparseOutput(values=values, weights=weights, binary_output=False, minlength=9),
        *raw.DenseCountSparseOutput(values=values[0], weights=none, binary_output=False, maxlength=3),
        *raw.RaggedCountSparseOutput(**ragged, weights=none, binary_output=True),
        *raw.SparseCountSparseOutput(**sparse, weights=weights[0], binary_output=False),
    )


def shuffled_by_a_generator(seed):
    handle, _ = raw.AnonymousSeedGenerator(seed=seed, seed2=seed + 1, reshuffle=True)
    types = {"output_types": [tf.int64], "output_shapes": [[]]}
    numbers = tf.data.experimental.to_variant(tf.data.Dataset.range(9))
    variant = raw.ShuffleDatasetV2(input_dataset=numbers, buffer_size=5, seed_generator=handle, **types)
    return (
        tf.data.experimental.from_variant(variant, tf.TensorSpec([], tf.int64)).repeat(2).batch(18).get_single_element()
    )


class OtherTest(harness.Suite):
    cases = [
        case("counts", counts, [[[1, 4, 1, 1], [0, 2, 6, 2]], normal(2, 4)]),
        case("seed generator", shuffled_by_a_generator, [np.int64(3)]),
    ]

    def test_decode_compressed(self):
        self.assertAllEqual(tf.io.decode_compressed([[gzip.compress(b"abc")]], "GZIP"), [[b"abc"]])
        with self.assertRaises(tf.errors.DataLossError):
            tf.io.decode_compressed(b"not compressed at all", "ZLIB")

    def test_sparse_tensors_pass_through_a_map_once(self):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            parts = {"sparse_indices": [[0, 1], [2, 0]], "sparse_values": [4, 5], "sparse_shape": [3, 2]}
            rows = session.run(raw.AddManySparseToTensorsMap(**parts, shared_name="m"))
            one = raw.AddSparseToTensorsMap(sparse_indices=[[3]], sparse_values=[6], sparse_shape=[4], shared_name="m")
            numbers = [rows[2], session.run(one), rows[1]]
            taken = raw.TakeManySparseFromTensorsMap(sparse_handles=numbers, dtype=tf.int32, shared_name="m")
            self.assertEqual([each.tolist() for each in session.run(taken)], [[[0, 0], [1, 3]], [5, 6], [3, 4]])
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Unable to find SparseTensor"):
                session.run(taken)
