"""A resize of images whose size keeps changing runs in stages, and gives what it gives on each image alone."""

import numpy as np
import pytest

import tfcompat as tf

rng = np.random.RandomState(0)
SIZES = [(9, 7), (20, 31), (5, 40), (33, 6), (12, 12), (1, 1), (2, 1), (8, 10), (50, 11), (1, 30), (17, 3), (9, 9)]
IMAGES = [rng.randint(0, 256, (*size, 3), np.uint8) for size in SIZES]
FILES = [(tf.io.encode_png if i % 4 == 3 else tf.io.encode_jpeg)(image).numpy() for i, image in enumerate(IMAGES)]


def resize(image):
    return tf.image.resize(image, [8, 10])


def decoded(contents):
    return tf.io.decode_jpeg(contents, 3)


def seed_of(contents):
    return [tf.strings.length(contents), 1]


def with_another_reader(contents):
    image = tf.cast(decoded(contents), tf.float32) / 255
    return resize(image) + tf.reduce_max(image)


def said_to_be_rgb(contents):
    image = tf.io.decode_jpeg(contents, 1)
    image = tf.raw_ops.PlaceholderWithDefault(input=image, shape=None)
    if not tf.executing_eagerly():
        image.set_shape([None, None, 3])
    return tf.reduce_sum(resize(image), -1)


@pytest.mark.parametrize(
    "load",
    [
        lambda x: resize(decoded(x)),
        lambda x: tf.image.per_image_standardization(resize(decoded(x))[1:, ::-1]),
        lambda x: resize(tf.image.convert_image_dtype(decoded(x), tf.float32) * 2 - 1),
        lambda x: resize(tf.math.log(tf.cast(decoded(x) // 64, tf.float32))),
        lambda x: resize(tf.cast(decoded(x), tf.float32) - [1.0, 2.0, 3.0]),
        lambda x: resize(decoded(x)[::2, ::-1]),
        lambda x: resize(tf.io.decode_jpeg(x, 1)),
        lambda x: resize(tf.io.decode_image(x, 3, expand_animations=False)),
        lambda x: resize(tf.io.decode_image(x, 3, tf.float32, expand_animations=False)),
        lambda x: tf.compat.v1.image.resize_bilinear(tf.stack([decoded(x)] * 2), [8, 10], align_corners=True),
        lambda x: resize(tf.image.central_crop(tf.image.convert_image_dtype(decoded(x), tf.float32), 0.8) + 1),
        lambda x: resize(tf.image.stateless_random_flip_left_right(tf.cast(decoded(x), tf.float32) / 3, seed_of(x))),
        lambda x: tf.image.central_crop(tf.image.flip_up_down(resize(decoded(x))), 0.6)[::2, 4:0:-3],
        lambda x: resize(tf.cast(decoded(x), tf.float32))[2:3, 1:, ::-1],
        lambda x: resize(decoded(x)[None])[:, 1:5][0, :, 3],
        lambda x: tf.image.resize_with_pad(decoded(x), 60, 70),
        lambda x: tf.reduce_mean(tf.image.resize(decoded(x) / 9, [tf.strings.length(x) % 9 + 1, 5]), 0),
        with_another_reader,
        said_to_be_rgb,
    ],
)
def test_stages_change_nothing(load):
    found = list(tf.data.Dataset.from_tensor_slices(FILES).repeat(2).map(load).as_numpy_iterator())
    np.testing.assert_allclose(found, [load(tf.constant(each)) for each in FILES] * 2, rtol=1e-5, atol=1e-5)
