"""Jobs whose sizes differ from step to step, in plain TensorFlow: the set `changing` of jobs.py."""

import itertools

import numpy as np
import tensorflow as tf
from job_parts import (
    cross_entropy,
    dense,
    job,
    kernel,
    noise,
    normalized,
    rng,
    started_session,
    transformer_layer,
    v1,
    with_our_weights,
)

BATCHES = 1000


def sentence_lengths(*shape):
    """Mostly short, with a long tail."""
    return np.clip(rng.lognormal(2.9, 0.5, shape), 3, 100).astype(np.int32)


def padded_batches(size, vocabulary):
    """Batches of sentences, each padded with zeros to its longest, and their lengths."""
    batches = []
    for lengths in sentence_lengths(BATCHES, size):
        words = 1 + rng.zipf(1.2, (size, lengths.max())) % (vocabulary - 1)
        batches.append((np.where(np.arange(lengths.max()) < lengths[:, None], words, 0).astype(np.int32), lengths))
    return itertools.cycle(batches)


@job
def padded_transformer():
    """Two Keras transformer layers of width 128, trained to tag 16 sentences that are padded to the longest."""
    layers = tf.keras.layers
    inputs = tf.keras.Input((None,), dtype="int32")
    h = layers.Embedding(5000, 128, mask_zero=True)(inputs)
    for _ in range(2):
        h = layers.LayerNormalization()(layers.Add()([h, layers.MultiHeadAttention(4, 32)(h, h)]))
        h = layers.LayerNormalization()(layers.Add()([h, layers.Dense(128)(layers.Dense(512, "relu")(h))]))
    model, optimizer = with_our_weights(tf.keras.Model(inputs, layers.Dense(17)(h))), tf.keras.optimizers.Adam(1e-4)

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)])
    def train(words):
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(words % 17, model(words, training=True))
            real = tf.cast(words > 0, tf.float32)
            loss = tf.reduce_sum(losses * real) / tf.reduce_sum(real)
        optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        return loss

    batches = padded_batches(16, 5000)
    return lambda: train(next(batches)[0])


class GruCell:
    """A cell for `dynamic_rnn`. TensorFlow's own need Keras 2."""

    def __init__(self, inputs, width):
        self.state_size = self.output_size = width
        self.gates, self.candidate = dense(inputs + width, 2 * width), dense(inputs + width, width)

    def zero_state(self, batch_size, dtype):
        return tf.zeros([batch_size, self.state_size], dtype)

    def __call__(self, x, h):
        reset, keep = tf.split(tf.sigmoid(self.gates(tf.concat([x, h], 1))), 2, 1)
        h = keep * h + (1 - keep) * tf.tanh(self.candidate(tf.concat([x, reset * h], 1)))
        return h, h


@job
def recurrent_tagger():
    """A GRU of width 128 in each direction, by `dynamic_rnn` in a Session, trained to tag 32 padded sentences."""
    with tf.Graph().as_default():
        words, lengths = v1.placeholder(tf.int32, [None, None]), v1.placeholder(tf.int32, [None])
        vectors = tf.nn.embedding_lookup(kernel(5000, 100), words)
        cells = GruCell(100, 128), GruCell(100, 128)
        outputs, _ = v1.nn.bidirectional_dynamic_rnn(*cells, vectors, lengths, dtype=tf.float32)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(words % 17, dense(256, 17)(tf.concat(outputs, 2)))
        loss = tf.reduce_mean(tf.boolean_mask(losses, tf.sequence_mask(lengths)))
        train = v1.train.AdamOptimizer(1e-4).minimize(loss)
        session = started_session()
    batches = padded_batches(32, 5000)
    return lambda: session.run([loss, train], dict(zip((words, lengths), next(batches))))[0]


@job
def sentence_encoder():
    """Six transformer layers of width 384, which embed one sentence of 3 to 100 words."""
    vectors, positions, layers = kernel(10_000, 384), kernel(100, 384), [transformer_layer(384, 12) for _ in range(6)]

    @tf.function(input_signature=[tf.TensorSpec([1, None], tf.int32)])
    def embed(words):
        h = tf.gather(vectors, words) + positions[: tf.shape(words)[1]]
        for layer in layers:
            h, _ = layer(h)
        return tf.math.l2_normalize(tf.reduce_mean(h, 1), 1)

    sentences = itertools.cycle([rng.randint(0, 10_000, (1, n), np.int32) for n in sentence_lengths(BATCHES)])
    return lambda: np.abs(embed(next(sentences))).max()


@job
def cached_decoder():
    """Two transformer layers of width 128, which write 8 to 40 words of 4 texts in a `while_loop`, with a cache."""
    vectors, positions, logits_of = kernel(2000, 128), kernel(40, 128), dense(128, 2000)
    layers = [transformer_layer(128, 4) for _ in range(2)]

    def write_word(position, words, score, caches):
        h, grown = tf.gather(vectors, words)[:, None] + positions[position], []
        for layer, cache in zip(layers, caches):
            h, cache = layer(h, cache)
            grown.append(cache)
        scores = tf.nn.log_softmax(logits_of(normalized(h[:, 0])))
        return position + 1, tf.argmax(scores, 1, tf.int32), score + tf.reduce_max(scores, 1), grown

    @tf.function(input_signature=[tf.TensorSpec([4], tf.int32), tf.TensorSpec([], tf.int32)])
    def generate(first_words, length):
        start = (0, first_words, tf.zeros(4), [(tf.zeros([4, 4, 0, 32]),) * 2 for _ in layers])
        growing = [(tf.TensorShape([4, 4, None, 32]),) * 2 for _ in layers]
        shapes = (tf.TensorShape([]), tf.TensorShape([4]), tf.TensorShape([4]), growing)
        return tf.reduce_mean(tf.while_loop(lambda position, *_: position < length, write_word, start, shapes)[2])

    requests = itertools.cycle(zip(rng.randint(0, 2000, (BATCHES, 4), np.int32), rng.randint(8, 41, BATCHES, np.int32)))
    return lambda: generate(*next(requests))


@job
def point_clouds():
    """A PointNet, trained to classify 8 clouds of 300 to 1,200 points."""
    layers = tf.keras.layers
    each_point = [layers.Dense(width, "relu") for width in (64, 128, 256)]
    whole = [layers.GlobalMaxPooling1D(), layers.Dense(128, "relu"), layers.Dense(10)]
    model = with_our_weights(tf.keras.Sequential([tf.keras.Input((None, 3)), *each_point, *whole]))
    optimizer = tf.keras.optimizers.Adam(1e-4)

    @tf.function(input_signature=[tf.TensorSpec([8, None, 3]), tf.TensorSpec([8], tf.int64)])
    def train(points, labels):
        with tf.GradientTape() as tape:
            loss = cross_entropy(labels, model(points - tf.reduce_mean(points, 1, keepdims=True)))
        optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        return loss

    clouds, counts = itertools.cycle(noise(20, 8, 1200, 3)), rng.randint(300, 1201, BATCHES)
    batches = itertools.cycle(zip(counts, rng.randint(0, 10, (BATCHES, 8))))

    def step():
        count, labels = next(batches)
        return train(next(clouds)[:, :count], labels)

    return step


@job
def super_resolution():
    """Six convolutions, which double the size of one image whose sides are each 64 to 160."""
    layers = tf.keras.layers
    hidden = [layers.Conv2D(32, 3, padding="same", activation="relu") for _ in range(5)]
    last = layers.Conv2D(12, 3, padding="same")
    model = with_our_weights(tf.keras.Sequential([tf.keras.Input((None, None, 3)), *hidden, last]))

    @tf.function(input_signature=[tf.TensorSpec([1, None, None, 3])])
    def enlarge(image):
        smooth = tf.image.resize(image, 2 * tf.shape(image)[1:3])
        return tf.clip_by_value(smooth + tf.nn.depth_to_space(model(image), 2), 0, 1)

    photo, sizes = rng.rand(1, 160, 160, 3).astype(np.float32), rng.randint(64, 161, (BATCHES, 2))
    images = itertools.cycle([photo[:, :height, :width] for height, width in sizes])
    return lambda: enlarge(next(images)).numpy().mean()
