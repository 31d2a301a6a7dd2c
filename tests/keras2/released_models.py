"""Programs with Keras 2's spellings. Run on release 2a08c69, which gave them Keras 3, this wrote stored_2a08c69.zip."""

import shutil
import sys
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers

X = np.random.RandomState(0).rand(4, 3, 2).astype("float32")
Y = np.ones((4, 2), "float32")


def sequential():
    body = [layers.Conv1D(2, 2, input_shape=(3, 2)), layers.LayerNormalization(), layers.LSTM(2)]
    model = keras.Sequential([*body, layers.Dense(2, kernel_regularizer=keras.regularizers.l2(0.1))])
    model.compile(keras.optimizers.legacy.Adam(0.1, decay=0.5), "mse", metrics=["mae"])
    return model


def functional():
    rows = keras.Input((3, 2))
    flat = layers.Flatten()(rows)
    both = [layers.BatchNormalization()(flat), layers.LeakyReLU(0.1)(layers.Dense(6)(flat))]
    model = keras.Model(rows, layers.Dense(2)(layers.Add()(both)))
    model.compile(keras.optimizers.Adam(0.1), keras.losses.MeanSquaredError())
    return model


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.flatten, self.dense = layers.Flatten(), layers.Dense(2)

    def call(self, rows):
        return self.dense(self.flatten(rows))


def subclassed():
    model = Subclassed()
    model.compile(keras.optimizers.legacy.RMSprop(0.1), "mse")
    return model


def predictions(model):
    """Now, and after one more step, which depends on the optimizer's state."""
    now = model(X)
    model.train_on_batch(X, Y)
    return np.stack([now, model(X)])


if __name__ == "__main__":
    folder = tempfile.mkdtemp()
    for make in (sequential, functional, subclassed):
        model, path = make(), f"{folder}/{make.__name__}"
        model.train_on_batch(X, Y)
        tf.train.Checkpoint(model=model, optimizer=model.optimizer).write(path)
        for suffix in (".keras", ".h5") if make is not subclassed else ():
            model.save(path + suffix)
        np.save(path, predictions(model))
    shutil.make_archive(sys.argv[1], "zip", folder)
