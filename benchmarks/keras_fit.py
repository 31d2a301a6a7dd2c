"""Times one step of Keras's `fit`, input included, on whichever TensorFlow `import tensorflow` gives.

python -m tfcompat benchmarks/keras_fit.py      # tfcompat
python benchmarks/keras_fit.py                  # in an environment with real TensorFlow
"""

import itertools
import statistics
import time

import numpy as np
from tensorflow import keras
from tensorflow.keras import layers

BATCH, STEPS, WARM_UP_STEPS = 64, 60, 15
MODELS = {
    "mlp": ((784,), lambda: [layers.Dense(256, "relu"), layers.Dropout(0.1), layers.Dense(256, "relu")]),
    "cnn": (
        (28, 28, 1),
        lambda: [
            layers.Conv2D(16, 3, activation="relu"),
            layers.BatchNormalization(),
            layers.MaxPool2D(),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPool2D(),
            layers.Flatten(),
        ],
    ),
    "lstm": ((28, 28), lambda: [layers.LSTM(64)]),
}


def measure(name: str) -> None:
    keras.utils.set_random_seed(0)
    shape, body = MODELS[name]
    model = keras.Sequential([keras.Input(shape), *body(), layers.Dense(10, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    x, y = np.random.rand(BATCH * STEPS, *shape).astype("float32"), np.random.randint(10, size=BATCH * STEPS)
    ends: list[float] = []
    clock = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter()))
    (loss,) = model.fit(x, y, BATCH, verbose=0, callbacks=[clock]).history["loss"]
    step = statistics.median(after - before for before, after in itertools.pairwise(ends[WARM_UP_STEPS:]))
    print(f"{name:6}{step * 1e3:8.2f} ms   loss {loss:.4f}", flush=True)


if __name__ == "__main__":
    for each in MODELS:
        measure(each)
