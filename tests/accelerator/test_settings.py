"""`tf.device` and `tf.config` mean what they say."""

import gc
import re

import jax
import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.ops.random import random_seed
from tfcompat._src.process import xla_options
from tfcompat._src.runtime.devices import backend, transfers


def test_work_and_variables_go_where_they_are_placed(two_gpus):
    square = tf.function(lambda x: x @ x)
    x = square(tf.ones([64, 64]))
    assert x.device.endswith("GPU:0") and tf.Variable(1.0).device.endswith("GPU:0")
    for name in ("/gpu:1", "/cpu:0", "/gpu:0"):
        with tf.device(name):
            results = [square(x), x + 1, tf.identity(x)]
        for result in results:
            where = getattr(result.array, "device", "cpu")
            assert where is backend.device_named(name) or (name, where) == ("/cpu:0", "cpu")


def test_the_default_device_has_its_name_before_any_op(run_program):
    assert run_program("""
        first = tf.Variable(1.0)
        with tf.device("/job:localhost"):
            print(first.device[-5:], tf.Variable(2.0).device[-5:])
    """) == "GPU:0 GPU:0"  # fmt: skip


def test_a_variable_stays_at_home(two_gpus):
    with tf.device("/gpu:1"):
        weights = tf.Variable(tf.ones([64, 64]))
    x = tf.function(lambda: weights @ weights)()
    weights.assign_add(x)
    assert x.device.endswith("GPU:0") and weights.handle.array.value.device is backend.accelerators()[1]
    assert weights.numpy()[0, 0] == 65


def test_one_gpu_of_two_can_be_chosen(run_program, two_gpus):
    assert run_program("""
        import jax
        from tfcompat._src.runtime.devices import backend
        gpus = tf.config.list_physical_devices("GPU")
        tf.config.set_visible_devices(gpus[1], "GPU")
        x = tf.function(lambda x: x @ x)(tf.ones([64, 64]))
        print(x.array.device is backend.all_accelerators()[1], x.device[-5:])
        print(len(tf.config.list_logical_devices("GPU")))
        try:
            tf.config.set_visible_devices(gpus[0], "GPU")
        except RuntimeError as error:
            print(error)
    """) == "True GPU:0\n1\nVisible devices cannot be modified after being initialized"  # fmt: skip


@pytest.mark.parametrize("listed", ["0,0", "99", "first"])
def test_a_bad_list_of_gpus_is_refused(tf1, listed):
    with pytest.raises(tf.errors.InvalidArgumentError, match="visible_device_list"):
        tf1.Session(config=tf1.ConfigProto(gpu_options=tf1.GPUOptions(visible_device_list=listed)))


def test_a_copy_on_the_device_goes_with_its_tensor_and_a_cache_keeps_none():
    weights, step = tf.Variable(tf.ones([100, 100])), tf.function(tf.matmul)
    cached = tf.data.Dataset.range(5).map(lambda i: tf.fill([10, 100], tf.cast(i, tf.float32))).cache()
    step(tf.ones([10, 100]), weights)
    gc.collect()
    before = len(transfers._copies)
    for _ in range(2):
        assert [step(batch, weights).numpy()[0, 0] for batch in cached] == [0, 100, 200, 300, 400]
    assert len(transfers._copies) == before


@pytest.mark.parametrize("way", ["constant", "feed", "numpy_function", "generator"])
def test_a_buffer_that_the_program_fills_again_is_uploaded_again(way):
    buffer, weights = np.zeros((20, 20), np.float32), tf.Variable(tf.ones([20, 20]))

    def filled(number):
        buffer[:] = number
        return buffer

    first = tf.function(lambda x: (x @ weights)[0, 0])
    if way == "feed":
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            x = tf.compat.v1.placeholder(tf.float32)
            total = (x @ tf.ones([20, 20]))[0, 0]
            results = [session.run(total, {x: filled(number)}) for number in range(3)]
    elif way == "generator":
        spec = tf.TensorSpec([20, 20])
        results = map(first, tf.data.Dataset.from_generator(lambda: map(filled, range(3)), output_signature=spec))
    elif way == "constant":
        results = [first(filled(number)) for number in range(3)]
    else:
        results = [first(tf.numpy_function(filled, [number], tf.float32)) for number in range(3)]
    assert list(map(float, results)) == [0, 20, 40]


def _precisions(function, *shapes):
    arrays = [np.ones(shape, np.float32) for shape in shapes]
    apply, params = tf.to_jax(lambda *tensors: function(*tensors), *arrays)
    text = str(jax.make_jaxpr(apply)(params, *arrays))
    products = re.findall(r"(?:dot_general|conv_general_dilated)\[(.*?)\n\s*\] ", text, re.DOTALL)
    return {"HIGHEST" in product for product in products}


@pytest.mark.parametrize(
    ("function", "shapes", "is_full"),
    [
        (tf.matmul, [(8, 8), (8, 8)], False),
        (tf.matmul, [(2, 8, 8), (2, 8, 8)], False),
        (lambda a, b: tf.einsum("ij,jk", a, b), [(8, 8), (8, 8)], False),
        (lambda x, k: tf.nn.conv2d(x, k, 1, "SAME"), [(1, 8, 8, 4), (3, 3, 4, 4)], False),
        (lambda x: tf.image.resize(x, [5, 5], antialias=True), [(1, 200, 200, 1)], True),
        (tf.linalg.lstsq, [(8, 4), (8, 2)], True),
        (lambda a, b: tf.linalg.lstsq(a, b, fast=False), [(8, 4), (8, 2)], True),
    ],
)
def test_tensor_float_32_is_for_products_and_convolutions(function, shapes, is_full, monkeypatch):
    assert _precisions(function, *shapes) == {is_full}
    monkeypatch.setattr(backend, "tensor_float_32", False)
    assert _precisions(function, *shapes) == {True}


def test_a_changed_setting_reaches_a_step_that_is_already_compiled(monkeypatch):
    step, x, asked = tf.function(lambda x: x @ x), tf.ones([32, 32]), []
    options = xla_options.for_platform
    monkeypatch.setattr(xla_options, "for_platform", lambda *args: asked.append(args[1]) or options(*args))
    step(x)
    tf.config.experimental.enable_op_determinism()
    try:
        step(x)
    finally:
        random_seed.disable_op_determinism()
    step(x)
    assert asked == [False, True]
    assert options("gpu", True)["xla_gpu_deterministic_ops"] and "xla_gpu_deterministic_ops" not in options("gpu")
