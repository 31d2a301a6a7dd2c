"""A program in standalone Keras's spellings. The numbers are those of Keras 2.2.4 on TensorFlow 1.15."""

import keras
import numpy as np
import scipy.sparse
from keras.backend import tensorflow_backend
from keras.layers import *  # noqa: F403
from keras.models import Model, Sequential
from keras.utils.layer_utils import convert_all_kernels_in_model

# ruff: noqa: F405

assert K.image_dim_ordering() == tensorflow_backend.image_dim_ordering() == "tf"
assert K.tf.placeholder("float32").op.type == "Placeholder"

np.random.seed(1)
image = Input((8, 8, 1))
x = Convolution2D(2, 3, 3, activation="tanh")(image)
x = AtrousConvolution2D(2, 2, 1, atrous_rate=2, border_mode="same", bias=False)(x)
x = MaxPooling2D((2, 2), border_mode="same", dim_ordering="tf")(x)
x = Deconvolution2D(nb_filter=1, nb_row=2, nb_col=1, subsample=(2, 1), output_shape=(None, 6, 3, 1))(x)
x = Convolution1D(2, filter_length=2)(Reshape((6, 3))(x))
x = LSTM(output_dim=2, inner_init="glorot_uniform", inner_activation="sigmoid", consume_less="gpu")(Dropout(p=0.3)(x))
model = Model(input=image, output=Dense(output_dim=1, W_regularizer=regularizers.l2(0.1))(x))
random = np.random.RandomState(0)
convert_all_kernels_in_model(model)
images, targets = random.randn(4, 8, 8, 1), random.randn(4, 1)

model.compile("adadelta", "mse")
losses = model.fit(images, targets, nb_epoch=2, verbose=0, shuffle=False).history["loss"]
model.compile("sgd", "mse")
batches = keras.preprocessing.image.ImageDataGenerator().flow(images, targets, 2, shuffle=False)
losses += model.fit_generator(batches, samples_per_epoch=4, nb_epoch=1, verbose=0, shuffle=False).history["loss"]
np.testing.assert_allclose(losses, [1.41538, 1.40954, 1.33244], rtol=1e-4)

line = Sequential([Dense(1, input_dim=1, init="zeros")])
line.compile("adam", "mae")
line.train_on_batch(np.ones((1, 1)), np.ones((1, 1)))
np.testing.assert_allclose(line.get_weights()[1], 0.000744, rtol=1e-3)

assert Sequential([Conv1D(1, 2, input_dim=3, input_length=5)]).output_shape == (None, 4, 1)
assert K.int_shape(Dense(1).add_weight((2, 3), name="w", initializer="zeros")) == (2, 3)
assert line.output._keras_shape == (None, 1) and not hasattr(line.output, "__len__")


class Doubling(keras.optimizers.Optimizer):
    @keras.legacy.interfaces.legacy_get_updates_support
    def get_updates(self, loss, params):
        self.weights = []
        return [(each, 2 * each) for each in params]


line.compile(Doubling(), "mae")
line.train_on_batch(np.ones((1, 1)), np.ones((1, 1)))
np.testing.assert_allclose(line.get_weights()[1], 0.001488, rtol=1e-3)
line.compile("adagrad", "mae")
line.train_on_batch(np.ones((1, 1)), np.ones((1, 1)))
np.testing.assert_allclose(line.get_weights()[1], 0.011488, rtol=1e-3)


class Shift(keras.engine.Layer):
    def build(self, shape):
        self.bias = self.add_weight(shape=(2,), initializer="ones", name="bias")

    def call(self, x):
        return x + self.bias if self.bias else x


rows = Input(shape=(None, None), batch_shape=(None, 2))
assert Model(rows, Shift()(rows)).predict(np.zeros((1, 2))).tolist() == [[1, 1]]

links = Input((3,), sparse=True)
summed = Model(links, Lambda(lambda x: K.dot(x, K.constant(np.ones((3, 1)))))(links))
matrix = scipy.sparse.diags([1.0, 2.0, 3.0]).tocsr()
assert summed.predict(matrix, batch_size=2).tolist() == summed.predict_on_batch(matrix).tolist() == [[1], [2], [3]]

padded = Sequential([Masking(input_shape=(3, 1)), Activation("linear")])
steps = np.array([[[1.0], [0], [0]], [[2], [3], [4]]])
padded.compile("sgd", "mae")
np.testing.assert_allclose(padded.test_on_batch(steps, -steps), 5, rtol=1e-5)
np.testing.assert_allclose(padded.test_on_batch(steps, -steps, np.array([0, 2])), 18, rtol=1e-5)
np.testing.assert_allclose(padded.evaluate_generator(iter([[steps, -steps]]), 1), 5, rtol=1e-5)

random = np.random.RandomState(0)
for shape, statistics in ((2,), [1.57251, 1.2215, 1.20388, 0.89253]), ((2, 2, 2), [0.94227, 1.19319, 1.15331, 1.01552]):
    norm = Sequential([BatchNormalization(input_shape=shape)])
    norm.compile("sgd", "mse")
    for batch in random.randn(3, 4, *shape) + 1:
        norm.train_on_batch(batch, batch)
        norm.test_on_batch(batch, batch)
    np.testing.assert_allclose(np.ravel(norm.get_weights()[2:]), statistics, rtol=1e-4)

np.random.seed(0)
recurrent = Sequential([SimpleRNN(2, input_shape=(1, 1))]).get_weights()[1]
np.testing.assert_allclose(abs(recurrent[0]), [0.99717, 0.07512], rtol=1e-4)  # the signs depend on NumPy's LAPACK


class OwnRecurrent(RNN):
    @keras.legacy.interfaces.legacy_recurrent_support
    def __init__(self, units, dropout=0.0, **kwargs):
        super().__init__(SimpleRNNCell(units, dropout=dropout), **kwargs)


class OwnConvolution(Conv2D):
    @keras.legacy.interfaces.legacy_conv2d_support
    def __init__(self, filters, kernel_size, padding="valid"):
        super().__init__(filters, kernel_size, padding=padding)


own = OwnRecurrent(output_dim=2, dropout_W=0.25, input_dim=3, input_length=5)
assert Sequential([own]).input_shape == (None, 5, 3) and (own.cell.units, own.cell.dropout) == (2, 0.25)
own = OwnRecurrent(2)
own.cell.input_spec = [InputSpec(ndim=3)]
assert K.int_shape(own(Input((5, 3)))) == (None, 2)
own = OwnConvolution(4, 3, 2, border_mode="same")
assert (own.kernel_size, own.padding) == ((3, 2), "same")

samples = np.arange(6.0).reshape(6, 1)
for batch_size, expected in (4, [2.55884, 3.04173, 2.80289]), (8, [2.72869, 3.02284, 2.90284]):
    np.random.seed(0)
    dropped = Sequential([Dense(1, input_dim=1), Dropout(0.5)])
    dropped.compile("sgd", "mae")
    history = dropped.fit(samples, -samples, batch_size, 3, verbose=0, validation_data=(samples, samples)).history
    np.testing.assert_allclose(history["loss"], expected, rtol=1e-4)
