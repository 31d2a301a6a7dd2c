"""Whole training and inference jobs in plain TensorFlow: the set `full` of jobs.py."""

import itertools

import numpy as np
import tensorflow as tf
from job_parts import cross_entropy, dense, job, kernel, lstm_cell, noise, rng, started_session, v1, with_our_weights


@job
def language_model():
    """A causal transformer in Keras: two layers of width 256, 8,000 words, 16 texts of 64."""
    layers = tf.keras.layers
    words = tf.keras.Input((64,), dtype="int32")
    h = layers.Embedding(8000, 256)(words)
    for _ in range(2):
        h = layers.LayerNormalization()(h + layers.MultiHeadAttention(4, 64)(h, h, use_causal_mask=True))
        h = layers.LayerNormalization()(h + layers.Dense(256)(layers.Dense(1024, "gelu")(h)))
    model = with_our_weights(tf.keras.Model(words, layers.Dense(8000)(h)))
    model.compile(tf.keras.optimizers.Adam(1e-5), tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    text = rng.randint(0, 8000, (16, 65))
    return lambda: model.train_on_batch(text[:, :-1], text[:, 1:])


@job
def adversarial_images():
    """A DCGAN on 64 images of 32 by 32, with both networks trained in one function."""
    layers = tf.keras.layers
    maker = tf.keras.Sequential([tf.keras.Input((100,)), layers.Dense(4 * 4 * 256), layers.Reshape((4, 4, 256))])
    for width in (128, 64, 3):
        for layer in (layers.BatchNormalization(), layers.ReLU(), layers.Conv2DTranspose(width, 4, 2, "same")):
            maker.add(layer)
    judge = tf.keras.Sequential([tf.keras.Input((32, 32, 3))])
    for width in (64, 128, 256):
        judge.add(layers.Conv2D(width, 4, 2, "same", activation="leaky_relu"))
    judge.add(layers.Flatten())
    judge.add(layers.Dense(1))
    networks = [(with_our_weights(model), tf.keras.optimizers.SGD(1e-5)) for model in (maker, judge)]
    codes, real = tf.constant(noise(64, 100)), tf.constant(np.tanh(noise(64, 32, 32, 3)))

    @tf.function
    def step():
        with tf.GradientTape(persistent=True) as tape:
            fake = judge(tf.tanh(maker(codes, training=True)))
            losses = [
                tf.reduce_mean(tf.nn.softplus(-fake)),
                tf.reduce_mean(tf.nn.softplus(fake) + tf.nn.softplus(-judge(real))),
            ]
        for (model, optimizer), loss in zip(networks, losses):
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        return losses[1]

    return step


@job
def word_vectors():
    """Skip-grams over 100,000 words, with 64 sampled negatives for 1,024 pairs."""
    with tf.Graph().as_default():
        pairs = v1.placeholder(tf.int64, [None, 2])
        vectors, outputs, biases = kernel(100_000, 128), kernel(100_000, 128), tf.Variable(tf.zeros(100_000))
        negatives = tf.random.log_uniform_candidate_sampler(pairs[:, 1:], 1, 64, True, 100_000, seed=3)
        centres = tf.nn.embedding_lookup(vectors, pairs[:, 0])
        loss = tf.reduce_mean(
            tf.nn.nce_loss(outputs, biases, pairs[:, 1:], centres, 64, 100_000, sampled_values=negatives)
        )
        train = v1.train.GradientDescentOptimizer(1.0).minimize(loss)
        session = started_session()
    batches = itertools.cycle(rng.zipf(1.2, (50, 1024, 2)) % 100_000)
    return lambda: session.run([loss, train], {pairs: next(batches)})[0]


@job
def click_model():
    """Twenty tables of 50,000 rows, their pairwise products and an MLP, under Adagrad."""
    with tf.Graph().as_default():
        ids, clicked = v1.placeholder(tf.int32, [None, 20]), v1.placeholder(tf.float32, [None])
        fields = tf.stack([tf.nn.embedding_lookup(kernel(50_000, 16), ids[:, i]) for i in range(20)], 1)
        pairwise = tf.reduce_sum(tf.reduce_sum(fields, 1) ** 2 - tf.reduce_sum(fields**2, 1), 1)
        h = tf.reshape(fields, [-1, 320])
        for width in (400, 400):
            h = tf.nn.relu(h @ kernel(h.shape[1], width))
        loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(clicked, pairwise + (h @ kernel(400, 1))[:, 0]))
        train = v1.train.AdagradOptimizer(0.05).minimize(loss)
        session = started_session()
    batches, labels = itertools.cycle(rng.zipf(1.1, (20, 2048, 20)) % 50_000), rng.rand(2048) < 0.2
    return lambda: session.run([loss, train], {ids: next(batches), clicked: labels})[0]


@job
def gaussian_process():
    """The marginal likelihood of 1,000 points in float64, and its gradient through a Cholesky factor."""
    x, y = tf.constant(noise(1000, 8, dtype=float)), tf.constant(noise(1000, 1, dtype=float))
    scales, log_noise = tf.Variable(np.zeros(8)), tf.Variable(np.float64(-1))

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            z = x * tf.exp(scales)
            norms = tf.reduce_sum(z * z, 1, keepdims=True)
            covariance = tf.exp(tf.matmul(z, z, transpose_b=True) - (norms + tf.transpose(norms)) / 2)
            factor = tf.linalg.cholesky(covariance + tf.exp(log_noise) * tf.eye(1000, dtype=tf.float64))
            whitened = tf.linalg.triangular_solve(factor, y)
            loss = tf.reduce_sum(whitened**2) / 2 + tf.reduce_sum(tf.math.log(tf.linalg.diag_part(factor)))
        for variable, gradient in zip((scales, log_noise), tape.gradient(loss, (scales, log_noise))):
            variable.assign_sub(1e-4 * gradient)
        return loss

    return step


@job
def speech_recognizer():
    """A bidirectional LSTM under a CTC loss, on batches whose length changes."""
    layers = tf.keras.layers
    recurrent = layers.Bidirectional(layers.LSTM(128, return_sequences=True))
    model = with_our_weights(tf.keras.Sequential([tf.keras.Input((None, 40)), recurrent, layers.Dense(30)]))
    optimizer, labels = tf.keras.optimizers.Adam(1e-4), tf.sparse.from_dense(rng.randint(1, 29, (16, 12), np.int32))

    @tf.function(input_signature=[tf.TensorSpec([16, None, 40])])
    def step(frames):
        with tf.GradientTape() as tape:
            lengths = tf.fill([16], tf.shape(frames)[1])
            loss = tf.reduce_mean(tf.nn.ctc_loss(labels, model(frames), None, lengths, False, blank_index=-1))
        optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        return loss

    audio, lengths = noise(16, 150, 40), itertools.cycle(rng.permutation(80) + 70)
    return lambda: step(audio[:, : next(lengths)])


@job
def heat_equation():
    """A network of six layers fitted to a differential equation at 10,000 points: a gradient of second derivatives."""
    with tf.Graph().as_default():
        x, t = (tf.constant(rng.rand(10_000, 1).astype(np.float32)) for _ in range(2))
        h = tf.concat([x, t], 1)
        for _ in range(6):
            h = tf.tanh(h @ kernel(h.shape[1], 50) + tf.Variable(tf.zeros(50)))
        u = h @ kernel(50, 1)
        u_x, u_t = tf.gradients(u, [x, t])
        loss = tf.reduce_mean((u_t - tf.gradients(u_x, x)[0]) ** 2) + tf.reduce_mean((u - tf.sin(x)) ** 2)
        train = v1.train.AdamOptimizer(1e-4).minimize(loss)
        session = started_session()
    return lambda: session.run([loss, train])[0]


@job
def policy_gradient():
    """A Keras policy called eagerly on 50 single observations, and then one update on all of them."""
    hidden = [tf.keras.layers.Dense(256, "tanh") for _ in range(2)]
    policy = with_our_weights(tf.keras.Sequential([tf.keras.Input((24,)), *hidden, tf.keras.layers.Dense(6)]))
    optimizer, states, returns = tf.keras.optimizers.Adam(1e-5), noise(50, 24), np.abs(noise(50))

    def step():
        actions = [int(tf.argmax(policy(state[None])[0])) for state in states]
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(returns * tf.nn.sparse_softmax_cross_entropy_with_logits(actions, policy(states)))
        optimizer.apply_gradients(zip(tape.gradient(loss, policy.trainable_weights), policy.trainable_weights))
        return loss

    return step


@job
def keyword_spotting():
    """Inference on 32 seconds of sound: mel spectrograms, then eight gated dilated convolutions."""
    sound, first, gates = tf.constant(noise(32, 16_000)), kernel(1, 64, 64), [kernel(3, 64, 128) for _ in range(8)]

    @tf.function
    def step():
        spectra = tf.abs(tf.signal.stft(sound, 400, 160))
        h = tf.math.log(spectra @ tf.signal.linear_to_mel_weight_matrix(64, 257, 16_000) + 1e-3)
        h = tf.nn.conv1d(h, first, 1, "SAME")
        for number, filters in enumerate(gates):
            value, gate = tf.split(tf.nn.conv1d(h, filters, 1, "SAME", dilations=2 ** (number % 4)), 2, -1)
            h += tf.tanh(value) * tf.sigmoid(gate)
        return tf.reduce_mean(tf.abs(h))

    return step


@job
def molecules():
    """Three rounds of message passing, trained on batches with a changing number of atoms and bonds."""
    weights = [kernel(*shape) for _ in range(3) for shape in ((128, 64), (128, 64))]

    @tf.function(input_signature=[tf.TensorSpec([None, 64]), tf.TensorSpec([2, None], tf.int32)])
    def step(h, bonds):
        with tf.GradientTape() as tape:
            for send, update in zip(weights[::2], weights[1::2]):
                messages = tf.nn.relu(tf.concat([tf.gather(h, bonds[0]), tf.gather(h, bonds[1])], 1) @ send)
                received = tf.math.unsorted_segment_mean(messages, bonds[1], tf.shape(h)[0])
                h = tf.nn.elu(tf.concat([h, received], 1) @ update)
            loss = tf.reduce_mean((h - 0.5) ** 2)
        for variable, gradient in zip(weights, tape.gradient(loss, weights)):
            variable.assign_sub(0.01 * gradient)
        return loss

    atoms, counts = noise(4000, 64), rng.randint(3000, 4000, 200)
    batches = itertools.cycle([(atoms[:n], rng.randint(0, n, (2, 2 * n + n % 97), np.int32)) for n in counts])
    return lambda: step(*next(batches))


@job
def densenet_inference():
    """Keras's DenseNet-121 on two images of 224 by 224."""
    model = with_our_weights(tf.keras.applications.DenseNet121(weights=None, classifier_activation=None))
    images = noise(2, 224, 224, 3)
    return lambda: np.abs(model.predict_on_batch(images)).mean()


@job
def mobilenet_training():
    """Keras's MobileNetV2, which is made of depthwise convolutions, trained on 8 images of 96 by 96."""
    model = with_our_weights(tf.keras.applications.MobileNetV2((96, 96, 3), weights=None, classes=10))
    model.compile(tf.keras.optimizers.SGD(1e-6, momentum=0.9), "sparse_categorical_crossentropy")
    images, labels = noise(8, 96, 96, 3), rng.randint(0, 10, 8)
    return lambda: model.train_on_batch(images, labels)


@job
def segmentation():
    """An encoder and a decoder of three levels with skip connections, trained on 4 images of 96 by 96."""
    layers = tf.keras.layers

    def block(h, width):
        for _ in range(2):
            h = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(width, 3, padding="same", use_bias=False)(h)))
        return h

    h = pixels = tf.keras.Input((96, 96, 3))
    skips = []
    for width in (16, 32, 64):
        skips.append(block(h, width))
        h = layers.MaxPooling2D()(skips[-1])
    h = block(h, 128)
    for skip in reversed(skips):
        h = block(layers.Concatenate()([layers.Conv2DTranspose(skip.shape[-1], 2, 2)(h), skip]), skip.shape[-1])
    model = with_our_weights(tf.keras.Model(pixels, layers.Conv2D(5, 1)(h)))
    model.compile(tf.keras.optimizers.Adam(1e-4), tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    images, masks = noise(4, 96, 96, 3), rng.randint(0, 5, (4, 96, 96))
    return lambda: model.train_on_batch(images, masks)


@job
def eager_keras_loop():
    """A Keras CNN on 32 images of 32 by 32, trained by a loop with a tape and a metric, and no `tf.function`."""
    layers = tf.keras.layers
    model = tf.keras.Sequential([tf.keras.Input((32, 32, 3))])
    for width in (32, 64, 64):
        model.add(layers.Conv2D(width, 3, activation="relu"))
        model.add(layers.MaxPooling2D())
    for layer in (layers.Flatten(), layers.Dense(64, "relu"), layers.Dense(10)):
        model.add(layer)
    with_our_weights(model)
    optimizer, accuracy = tf.keras.optimizers.Adam(1e-4), tf.keras.metrics.SparseCategoricalAccuracy()
    loss_of = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    batches = itertools.cycle(zip(noise(10, 32, 32, 32, 3), rng.randint(0, 10, (10, 32))))

    def step():
        images, labels = next(batches)
        with tf.GradientTape() as tape:
            logits = model(images, training=True)
            loss = loss_of(labels, logits)
        optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        accuracy.update_state(labels, logits)
        return loss

    return step


@job
def unrolled_characters():
    """Two LSTM layers of width 128, written out for 50 characters of 32 texts, with clipped gradients."""
    with tf.Graph().as_default():
        text = v1.placeholder(tf.int32, [32, 51])
        cells, states, outputs = [lstm_cell(128, 128) for _ in range(2)], [(tf.zeros([32, 128]),) * 2] * 2, []
        for h in tf.unstack(tf.nn.embedding_lookup(kernel(80, 128), text[:, :-1]), axis=1):
            for number, cell in enumerate(cells):
                states[number] = cell(h, *states[number])
                h = states[number][0]
            outputs.append(h)
        loss = cross_entropy(text[:, 1:], dense(128, 80)(tf.stack(outputs, 1)))
        gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, v1.trainable_variables()), 5.0)
        train = v1.train.AdamOptimizer(2e-3).apply_gradients(zip(gradients, v1.trainable_variables()))
        session = started_session()
    batches = itertools.cycle(rng.zipf(1.3, (20, 32, 51)) % 80)
    return lambda: session.run([loss, train], {text: next(batches)})[0]


@job
def citation_graph():
    """Two graph convolutions over a sparse matrix of 20,000 nodes and 200,000 edges, with 2,000 nodes labelled."""
    edges = np.stack(np.divmod(np.unique(rng.randint(0, 20_000**2, 200_000)), 20_000), 1)
    shares = (1 / np.bincount(edges[:, 0])[edges[:, 0]]).astype(np.float32)
    adjacency, features = tf.SparseTensor(edges, shares, [20_000, 20_000]), tf.constant(noise(20_000, 128))
    labelled, labels = rng.permutation(20_000)[:2000], rng.randint(0, 7, 2000)
    weights, optimizer = [kernel(128, 64), kernel(64, 7)], tf.keras.optimizers.Adam(0.01)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            h = tf.nn.relu(tf.sparse.sparse_dense_matmul(adjacency, features @ weights[0]))
            logits = tf.sparse.sparse_dense_matmul(adjacency, h @ weights[1])
            loss = cross_entropy(labels, tf.gather(logits, labelled)) + 5e-4 * tf.nn.l2_loss(weights[0])
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return loss

    return step


@job
def jacobian():
    """The Jacobian of an MLP's 64 outputs by its 128 inputs, for each of 128 rows."""
    hidden, last = [dense(128, 256), dense(256, 256)], dense(256, 64)

    @tf.function
    def sensitivity(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = last(tf.tanh(hidden[1](tf.tanh(hidden[0](x)))))
        return tf.reduce_mean(tf.norm(tape.batch_jacobian(y, x), axis=[1, 2]))

    batches = itertools.cycle(noise(10, 128, 128))
    return lambda: sensitivity(next(batches))


@job
def detections():
    """Decodes 20,000 anchors, suppresses the overlaps in each of 80 classes, and keeps the best 100 boxes."""
    centres, sizes = rng.rand(20_000, 2).astype(np.float32), rng.uniform(0.05, 0.4, (20_000, 2)).astype(np.float32)

    @tf.function
    def detect(offsets, logits):
        middles, halves = centres + 0.1 * offsets[:, :2] * sizes, tf.exp(0.2 * offsets[:, 2:]) * sizes / 2
        boxes = tf.clip_by_value(tf.concat([middles - halves, middles + halves], 1), 0, 1)
        found = []
        for scores in tf.unstack(tf.sigmoid(logits), axis=1):
            kept = tf.image.non_max_suppression(boxes, scores, 100, iou_threshold=0.5, score_threshold=0.05)
            found.append((tf.gather(boxes, kept), tf.gather(scores, kept)))
        boxes, scores = (tf.concat(each, 0) for each in zip(*found))
        best = tf.math.top_k(scores, tf.minimum(100, tf.size(scores)))
        return best.values, tf.gather(boxes, best.indices)

    images = itertools.cycle(zip(noise(4, 20_000, 4), 1.5 * noise(4, 20_000, 80) - 4))

    def step():
        scores, boxes = detect(*next(images))
        return np.sum(scores.numpy() @ boxes.numpy())

    return step
