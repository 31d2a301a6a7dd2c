"""A bug in a kernel shows as one: never as the user's mistake, and never as a step that is slow in silence."""

import contextlib
import signal
import warnings

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.graph import op_table
from tfcompat._src.runtime import failures, tiers


@pytest.fixture
def cosh():
    op = op_table.find("Cosh")
    op.bindings.clear()
    yield op
    op.bindings.clear()


def failing(kind):
    def kernel(*_):
        raise kind("oops")

    return kernel


@pytest.mark.parametrize("kind", [TypeError, ValueError, IndexError, KeyError, ZeroDivisionError, AttributeError])
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "graph"])
def test_a_stray_exception_is_an_internal_error_with_its_cause(cosh, monkeypatch, kind, wrap):
    monkeypatch.setattr(cosh, "numpy_kernel", failing(kind))
    with tiers.xla_always(False), pytest.raises(tf.errors.InternalError, match="bug in tfcompat") as caught:
        wrap(lambda x: tf.cosh(x))(tf.constant(1.0))
    assert type(caught.value.__cause__) is kind


def test_ignore_errors_skips_bad_data_but_not_our_faults(cosh, monkeypatch):
    texts = tf.data.Dataset.from_tensor_slices(["1", "x", "3"])
    assert list(texts.map(tf.strings.to_number).ignore_errors().as_numpy_iterator()) == [1, 3]
    monkeypatch.setattr(cosh, "numpy_kernel", failing(ValueError))
    with tiers.xla_always(False), pytest.raises(tf.errors.InternalError):
        list(texts.map(lambda text: tf.cosh(tf.strings.to_number(text))).ignore_errors())


def test_an_unplanned_fallback_is_counted_and_warned_about_once(cosh, monkeypatch):
    monkeypatch.setattr(cosh, "kernel", failing(TypeError))
    monkeypatch.setattr(cosh, "numpy_kernel", np.cosh)
    before = tf.stats()["fallbacks"]
    with tiers.xla_always(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        assert tf.function(lambda x: tf.cosh(x) + 1)(tf.zeros([])) == 2
        assert tf.cosh(tf.zeros([1])) == 1
    (message,) = [str(each.message) for each in caught if each.category is RuntimeWarning]
    assert "Cosh" in message and "TypeError: oops" in message
    assert tf.stats()["fallbacks"] >= before + 2
    assert type(failures.fallbacks.pop("Cosh")) is TypeError


def test_what_a_signal_handler_raises_inside_a_kernel_stays_the_programs_own(cosh, monkeypatch):
    monkeypatch.setattr(cosh, "numpy_kernel", lambda *_: signal.raise_signal(signal.SIGUSR1))
    before = signal.signal(signal.SIGUSR1, failing(TimeoutError))
    try:
        with tiers.xla_always(False), pytest.raises(TimeoutError):
            tf.cosh(1.0)
    finally:
        signal.signal(signal.SIGUSR1, before)


@hypothesis.given(st.integers(0, 29), st.integers(0, 255))
@hypothesis.settings(max_examples=300)
def test_a_damaged_serialized_tensor_is_the_users_error(position, byte):
    data = bytearray(tf.io.serialize_tensor(tf.ones([2, 2])).numpy())
    data[position] = byte
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        assert tf.io.parse_tensor(bytes(data), tf.float32).dtype == tf.float32


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: tf.ragged.range([0.0], [np.nan]),
        lambda: tf.random.uniform_candidate_sampler([[0]], 1, -1, False, 4),
        lambda: tf.random.log_uniform_candidate_sampler([[0]], 1, 2, False, -1),
        lambda: tf.io.decode_raw(["ab"], tf.uint8, fixed_length=[1, 2]),
        lambda: tf.raw_ops.CholeskyGrad(l=tf.zeros([2, 2]), grad=tf.ones([2, 2])),
        lambda: tf.raw_ops.ConcatOffset(concat_dim=[0, 1], shape=[[1, 2], [1, 2]]),
    ],
)
def test_a_users_mistake_is_refused_on_purpose(mistake):
    with pytest.raises(tf.errors.InvalidArgumentError):
        mistake()
