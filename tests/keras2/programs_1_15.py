"""Small uses of `tf.keras` in a 1.15 graph. Run this file on real TensorFlow 1.15 to record their results."""

import json
import os
import tempfile
import types

import numpy as np

RECORD = os.path.splitext(__file__)[0] + ".json"
CASES = {}
IN_ORDER = dict(batch_size=4, epochs=2, verbose=0, shuffle=False)
SEEDED_LAYERS = [  # an input shape and a layer
    ((4,), "Dense(2, activation='selu', activity_regularizer='l1')"),
    ((4,), "BatchNormalization()"),
    ((4,), "Dropout(0.0)"),
    ((4,), "Embedding(5, 2)"),
    ((4,), "LayerNormalization()"),
    ((5, 3), "Dense(2, activation='softmax')"),
    ((5, 3), "Conv1D(2, 2, dilation_rate=2)"),
    ((5, 3), "LSTM(2, dropout=0.2)"),
    ((5, 3), "TimeDistributed(Dense(2))"),
    ((4, 4, 2), "BatchNormalization(scale=False)"),
    ((4, 4, 2), "Conv2D(2, 3)"),
    ((4, 4, 2), "Conv2DTranspose(2, 3)"),
    ((4, 4, 2), "Flatten()"),
    ((4, 4, 2), "UpSampling2D()"),
]


def case(function):
    CASES[function.__name__] = function
    return function


def noise(*shape, seed=0):
    return np.random.RandomState(seed).randn(*shape).astype(np.float32)


X, Y, LABELS, STEPS = noise(8, 3), noise(8, 1, seed=1), np.arange(8) % 3, noise(8, 4, 2)


def filled(env, model):
    weights = model.trainable_weights
    env.K.batch_set_value([(w, noise(*env.K.int_shape(w), seed=i) / 2) for i, w in enumerate(weights)])
    return model


def stack(env, *layers, shape=(3,)):
    return filled(env, env.keras.Sequential([env.layers.InputLayer(shape, name="x"), *layers]))


def fitted(model, optimizer="sgd", loss="mse", x=X, y=Y, metrics=None):
    model.compile(optimizer, loss, metrics)
    return model.fit(x, y, **IN_ORDER).history


@case
def graph_seed_gives_the_same_weights_after_each_layer(env):
    found = {}
    for shape, layer in SEEDED_LAYERS:
        env.K.clear_session()
        env.tf.set_random_seed(1)
        eval(layer, {name: getattr(env.layers, name) for name in dir(env.layers)})(env.keras.Input(shape))
        found[layer] = env.K.eval(env.tf.random_uniform([]))
    return found


@case
def graph_seed_gives_the_same_numbers_after_compile(env):
    env.tf.set_random_seed(1)
    x, losses = env.keras.Input((3,)), ["binary_crossentropy", "categorical_crossentropy"]
    model = env.keras.Model(x, [env.layers.Dense(2, "softmax")(x) for _ in range(3)])
    model.compile("sgd", [*losses, "sparse_categorical_crossentropy"], ["accuracy"])
    return env.K.eval(env.tf.random_uniform([]))


@case
def graph_seed_gives_the_same_dropout(env):
    env.tf.set_random_seed(1)
    layers = env.layers
    model = env.keras.Sequential([layers.Flatten(input_shape=(4, 2)), layers.Dropout(0.5), layers.Dense(1)])
    return fitted(model, x=STEPS)


@case
def numpy_seed_gives_the_same_noise_and_one_mask_for_all_steps(env):
    layers = env.layers.GaussianNoise(0.3), env.layers.SimpleRNN(1, dropout=0.4, recurrent_dropout=0.4)
    return fitted(stack(env, *layers, shape=(4, 2)), x=STEPS)


@case
def metrics_have_their_old_names(env):
    model = stack(env, env.layers.Dense(3, "softmax"))
    metrics = ["accuracy", "kullback_leibler_divergence", "logcosh", "cosine_proximity"]
    return fitted(model, "adagrad", "categorical_crossentropy", y=np.eye(3)[LABELS], metrics=metrics)


@case
def masked_steps_count_in_the_mean(env):
    layers = env.layers.Masking(), env.layers.BatchNormalization(), env.layers.Dense(2), env.layers.Softmax()
    return fitted(stack(env, *layers, shape=(4, 2)), x=STEPS * [[1], [1], [0], [0]], y=STEPS)


@case
def recurrent_weights_have_no_cell_scope(env):
    model = stack(env, env.layers.Bidirectional(env.layers.GRU(1)), shape=(4, 2))
    return [weight.name for weight in model.weights], model.predict(STEPS[:2])


@case
def a_given_state_wins_over_a_kept_one(env):
    inputs = [env.keras.Input(batch_shape=shape) for shape in [(8, 4, 2), (8, 1)]]
    model = env.keras.Model(inputs, env.layers.SimpleRNN(1, stateful=True)(inputs[0], initial_state=inputs[1]))
    return filled(env, model).predict([STEPS * 0.1, Y]), model.predict([STEPS * 0.1, -Y])


@case
def formulas(env):
    K, losses, p, q = env.K, env.keras.losses, env.K.constant(X[:2]), env.K.constant(X[2:4])
    results = [
        K.batch_dot(K.constant(noise(1, 2, 1, 3)), K.constant(noise(1, 2, 2, 3)), [3, 3]),
        K.batch_dot(K.constant(noise(2, 2, 3)), p, [2, 1]),
        K.ctc_decode(K.softmax(K.constant(noise(2, 6, 3))), [6, 4])[0][0],
        K.categorical_crossentropy(q, K.softmax(p), from_logits=True),
        losses.cosine_similarity(p, q),
        losses.Huber(reduction="none")(p, q),
        losses.MeanSquaredError()(p[0], q[0, :, None]),
    ]
    return K.get_session().run(results), env.keras.regularizers.l2(0.5).get_config()


@case
def images_shift_along_the_named_axis(env):
    return env.keras.preprocessing.image.apply_affine_transform(noise(3, 4, 1), 20, 1, zy=1.2)


@case
def positional_arguments(env):
    return env.layers.Conv2D(2, 3, 1, "same", None, 1, "relu").get_config()["activation"]


@case
def updates_losses_and_variables_of_own_layers(env):
    class Tally(env.layers.Layer):
        def build(self, input_shape):
            self.total = self.add_weight("total", (1,), initializer="zeros", trainable=False)

        def call(self, x):
            self.add_update(env.K.update_add(self.total, env.K.mean(x, 0)), x)
            self.add_loss(env.K.mean(x * x), inputs=x)
            return x

    scale = env.layers.Lambda(lambda x: x * env.K.variable([2.0], name="scale"))
    model = stack(env, env.layers.Dense(1), scale, Tally())
    return fitted(model, env.keras.optimizers.SGD(lr=0.1, decay=0.5, clipnorm=0.3)), model.get_weights()


@case
def tf_ops_on_an_input_and_a_dataset(env):
    x = env.keras.Input((3,))
    inner = filled(env, env.keras.Model(x, env.layers.Dense(1)(env.tf.concat([env.tf.tanh(x), x[:, :2] * 2], 1))))
    model = env.keras.Sequential([inner])
    model.compile("sgd", "mse")
    return model.fit(env.tf.data.Dataset.from_tensor_slices((X, Y)).batch(4), epochs=2, verbose=0).history


@case
def early_stopping_and_checkpoints(env):
    class Scores(env.keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs):
            logs["score"] = [3, 1, 2, 4][epoch]

    model, found = stack(env, env.layers.Dense(1)), []
    model.compile("sgd", "mse")
    for options in (dict(patience=9), dict(patience=1), dict(patience=1, baseline=0)):
        stop = env.keras.callbacks.EarlyStopping("score", restore_best_weights="baseline" not in options, **options)
        found += model.fit(X, Y, epochs=4, verbose=0, callbacks=[Scores(), stop]).epoch, model.get_weights()[1]
    save = env.keras.callbacks.ModelCheckpoint(env.folder + "/{epoch}.h5", save_freq=16)
    model.fit(X, Y, batch_size=4, epochs=4, verbose=0, callbacks=[save])
    return found, sorted(os.listdir(env.folder))


@case
def peepholes_and_linear_cosine_decay(env):
    model = stack(env, env.layers.RNN(env.keras.experimental.PeepholeLSTMCell(2)), shape=(4, 2))
    return model.predict(STEPS[:2]), env.K.eval(env.keras.experimental.LinearCosineDecay(0.1, 10, alpha=0.2)(3))


@case
def noisy_linear_cosine_decay(env):
    schedule = env.keras.experimental.NoisyLinearCosineDecay(0.1, 10, initial_variance=0.0, alpha=0.2)
    return env.K.eval(schedule(3)), sorted(schedule.get_config())


@case
def experimental_saved_model(env):
    model = stack(env, env.layers.BatchNormalization(), env.layers.Dense(1, name="y"))
    model.compile("adam", "mse")
    model.fit(X, Y, **IN_ORDER)
    folder = os.path.join(env.folder, "export")
    env.keras.experimental.export_saved_model(model, folder)
    with env.tf.Graph().as_default(), env.tf.Session() as session:
        signature = env.tf.saved_model.load(session, ["serve"], folder).signature_def["serving_default"]
        served = session.run(signature.outputs["y"].name, {signature.inputs["x"].name: X})
    return served, env.keras.experimental.load_from_saved_model(folder).predict(X)


@case
def scikit_learn_wrappers(env):
    def build(units):
        model = stack(env, env.layers.Dense(units, "softmax"))
        model.compile("sgd", "categorical_crossentropy", ["accuracy"])
        return model

    classifier = env.keras.wrappers.scikit_learn.KerasClassifier(build, units=3, **IN_ORDER)
    classifier.fit(X, LABELS + 5)
    return classifier.predict(X), classifier.predict_proba(X[:1]), classifier.score(X, LABELS + 5)


@case
def model_to_estimator(env):
    def batches():
        return env.tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(4)

    model = stack(env, env.layers.BatchNormalization(), env.layers.Dense(1, name="y"))
    model.compile("adam", "mse", ["mae"])
    estimator = env.keras.estimator.model_to_estimator(model, model_dir=env.folder).train(batches)
    return estimator.evaluate(batches), next(estimator.predict(batches)), estimator.get_variable_names()


def flat(value, path=""):
    """The leaves of a result, by their paths."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if not isinstance(value, (dict, list, tuple)):
        return {path: round(value, 7) if isinstance(value, float) else value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {inner: leaf for key, item in items for inner, leaf in flat(item, f"{path}/{key}").items()}


def run(tf, name):
    tf.keras.backend.clear_session()
    np.random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        env = types.SimpleNamespace(tf=tf, keras=tf.keras, layers=tf.keras.layers, K=tf.keras.backend, folder=folder)
        return flat(CASES[name](env))


if __name__ == "__main__":
    import tensorflow

    lines = [f'"{name}": {json.dumps(run(tensorflow, name))}' for name in CASES]
    with open(RECORD, "w") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")
