"""Everyday steps of a few milliseconds or less, in plain TensorFlow: the set `small` of jobs.py."""

import itertools

import tensorflow as tf
from job_parts import cross_entropy, dense, job, kernel, lstm_cell, noise, rng, started_session, transformer_layer, v1


def session_step(loss, optimizer, feeds):
    """A step that trains on the next batch of each placeholder in `feeds`."""
    train, session = optimizer.minimize(loss), started_session()
    batches = itertools.cycle([dict(zip(feeds, batch)) for batch in zip(*feeds.values())])
    return lambda: session.run([loss, train], next(batches))[0]


@job
def eager_ops():
    """Seven eager ops on 16 points: the mean distance to the nearest of 8 centres."""
    points, centres = tf.constant(noise(16, 4)), tf.constant(noise(8, 4))

    def step():
        squares = tf.reduce_sum(tf.square(tf.expand_dims(points, 1) - centres), 2)
        return tf.reduce_mean(tf.sqrt(tf.reduce_min(squares, 1)))

    return step


@job
def eager_new_shapes():
    """Standardizes a table eagerly and takes its correlations, on a shape not seen before."""
    table = noise(200, 40)
    shapes = itertools.cycle(rng.permutation(list(itertools.product(range(10, 200), range(2, 40)))))

    def step():
        rows, columns = next(shapes)
        x = tf.constant(table[:rows, :columns])
        z = (x - tf.reduce_mean(x, 0)) / tf.math.reduce_std(x, 0)
        return tf.reduce_mean(tf.abs(tf.matmul(z, z, transpose_a=True)))

    return step


@job
def eager_mlp():
    """An MLP of three layers on 64 rows, trained eagerly under a tape."""
    first, second, last = dense(100, 128), dense(128, 64), dense(64, 10)
    batches = itertools.cycle(zip(noise(20, 64, 100), rng.randint(0, 10, (20, 64))))

    def step():
        x, labels = next(batches)
        with tf.GradientTape() as tape:
            loss = cross_entropy(labels, last(tf.nn.relu(second(tf.nn.relu(first(tf.constant(x)))))))
        variables = tape.watched_variables()
        for variable, gradient in zip(variables, tape.gradient(loss, variables)):
            variable.assign_sub(0.01 * gradient)
        return loss

    return step


@job
def tiny_function():
    """A call of a `tf.function` that scores one row with a logistic model."""
    weights, rows = kernel(20), itertools.cycle([tf.constant(row) for row in noise(50, 20)])
    score = tf.function(lambda row: tf.sigmoid(tf.reduce_sum(row * weights) + 0.5))
    return lambda: score(next(rows))


@job
def session_regression():
    """A linear regression on 100 rows of 13 features, by gradient descent."""
    with tf.Graph().as_default():
        x, y = v1.placeholder(tf.float32, [None, 13]), v1.placeholder(tf.float32, [None, 1])
        loss, rows = tf.reduce_mean(tf.square(dense(13, 1)(x) - y)), noise(20, 100, 13)
        feeds = {x: rows, y: rows @ noise(13, 1) + noise(20, 100, 1)}
        return session_step(loss, v1.train.GradientDescentOptimizer(0.01), feeds)


@job
def session_mlp():
    """An MLP with two hidden layers of 256 on 100 rows of 784, under Adam."""
    with tf.Graph().as_default():
        x, labels = v1.placeholder(tf.float32, [None, 784]), v1.placeholder(tf.int64, [None])
        h = tf.nn.relu(dense(256, 256)(tf.nn.relu(dense(784, 256)(x))))
        feeds = {x: noise(20, 100, 784), labels: rng.randint(0, 10, (20, 100))}
        return session_step(cross_entropy(labels, dense(256, 10)(h)), v1.train.AdamOptimizer(1e-4), feeds)


@job
def session_cnn():
    """Two convolutions with pooling and two dense layers on 32 images of 28 by 28, with momentum."""
    with tf.Graph().as_default():
        images, labels = v1.placeholder(tf.float32, [None, 28, 28, 1]), v1.placeholder(tf.int64, [None])
        h = images
        for width in (16, 32):
            h = tf.nn.conv2d(h, kernel(5, 5, h.shape[-1], width), 1, "SAME") + tf.Variable(tf.zeros(width))
            h = tf.nn.max_pool2d(tf.nn.relu(h), 2, 2, "SAME")
        logits = dense(128, 10)(tf.nn.relu(dense(7 * 7 * 32, 128)(tf.reshape(h, [-1, 7 * 7 * 32]))))
        feeds = {images: noise(20, 32, 28, 28, 1), labels: rng.randint(0, 10, (20, 32))}
        return session_step(cross_entropy(labels, logits), v1.train.MomentumOptimizer(1e-3, 0.9), feeds)


@job
def session_lstm():
    """An LSTM of width 128 in a `while_loop`, which classifies 32 series of 28 steps, under RMSProp."""
    with tf.Graph().as_default():
        series, labels = v1.placeholder(tf.float32, [28, None, 28]), v1.placeholder(tf.int64, [None])
        cell, zeros = lstm_cell(28, 128), tf.zeros([tf.shape(series)[1], 128])
        _, h, _ = tf.while_loop(
            lambda t, h, c: t < 28, lambda t, h, c: (t + 1, *cell(series[t], h, c)), (0, zeros, zeros)
        )
        feeds = {series: noise(20, 28, 32, 28), labels: rng.randint(0, 10, (20, 32))}
        return session_step(cross_entropy(labels, dense(128, 10)(h)), v1.train.RMSPropOptimizer(1e-3), feeds)


@job
def session_transformer():
    """Two transformer layers of width 64, which classify 16 texts of 32 words, under Adam."""
    with tf.Graph().as_default():
        words, labels = v1.placeholder(tf.int32, [None, 32]), v1.placeholder(tf.int64, [None])
        h = tf.nn.embedding_lookup(kernel(1000, 64), words) + kernel(32, 64)
        for _ in range(2):
            h, _ = transformer_layer(64, 4)(h)
        loss = cross_entropy(labels, dense(64, 4)(tf.reduce_mean(h, 1)))
        feeds = {words: rng.randint(0, 1000, (20, 16, 32)), labels: rng.randint(0, 4, (20, 16))}
        return session_step(loss, v1.train.AdamOptimizer(1e-4), feeds)


@job
def session_embedding():
    """A matrix factorization: 512 ratings update their rows of two tables, of 200,000 and 50,000 rows of 64."""
    with tf.Graph().as_default():
        pairs, ratings = v1.placeholder(tf.int32, [None, 2]), v1.placeholder(tf.float32, [None])
        users = tf.nn.embedding_lookup(tf.Variable(0.3 * noise(200_000, 64)), pairs[:, 0])
        films = tf.nn.embedding_lookup(tf.Variable(0.3 * noise(50_000, 64)), pairs[:, 1])
        loss = tf.reduce_mean(tf.square(tf.reduce_sum(users * films, 1) - ratings))
        feeds = {pairs: rng.randint(0, (200_000, 50_000), (4, 512, 2)), ratings: noise(4, 512)}
        return session_step(loss, v1.train.GradientDescentOptimizer(1.0), feeds)


@job
def graph_building():
    """Builds a graph of four residual layers and its gradients, without running it. The number is their total size."""
    matrices = noise(4, 32, 32)

    def step():
        with tf.Graph().as_default():
            h, weights = v1.placeholder(tf.float32, [None, 32]), [tf.constant(each) for each in matrices]
            for each in weights:
                h += tf.tanh(h @ each)
            return sum(each.shape.num_elements() for each in tf.gradients(tf.reduce_mean(tf.square(h)), weights))

    return step
