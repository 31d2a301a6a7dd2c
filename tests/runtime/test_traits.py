"""The traits on `@op` are true of the kernels, and the evaluator follows them."""

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.graph import dispatch, op_table, raw
from tfcompat._src.runtime.compile import folding

OPS = op_table.all_ops()


def _named(trait):
    return [name for name, op in OPS.items() if getattr(op, trait)]


@pytest.mark.parametrize("name", _named("monotonic"))
def test_a_monotonic_op_never_falls(name):
    results = OPS[name](tf.constant(np.linspace(-30, 30, 2001))).numpy()
    assert (np.diff(results) >= 0).all()


@pytest.mark.parametrize("name", _named("elementwise"))
def test_an_elementwise_op_gives_each_row_its_own_result(name):
    op, values = OPS[name], np.array([0, -1.5, 2, np.inf, np.nan, -0.0, 1, 3], np.float32)
    rows = np.random.default_rng(0).choice(values, (len(op.inputs), 6, 5))
    inputs = [row > 0 if arg.dtype is tf.bool else row for row, arg in zip(rows, op.inputs)]
    attrs = {"DstT": tf.float64} if name == "Cast" else {}
    by_row = [op(*(each[row] for each in inputs), **attrs).numpy() for row in range(6)]
    np.testing.assert_allclose(op(*inputs, **attrs).numpy(), by_row, rtol=1e-6)


def test_what_is_pure():
    assert all(OPS[name].is_pure for name in ("Const", "AddV2", "StringJoin", "StatelessRandomUniform"))
    impure = ("RandomUniform", "ReadVariableOp", "Assert", "PyFuncStateless", "StatelessIf", "VarHandleOp")
    assert not any(OPS[name].is_pure for name in impure)


def _bound(op, *arrays, **attrs):
    return dispatch.bind(op, [tf.constant(array) for array in arrays], None, attrs)


def test_folding_needs_known_inputs_and_little_work():
    x = np.arange(4, dtype=np.int32)
    add = _bound(raw.AddV2, x, x)
    assert folding.fold(add, [x, x])[0].tolist() == [0, 2, 4, 6]
    assert folding.fold(add, [x, None]) is None
    assert folding.fold(add, [x, x], most_work=3) is None
    assert folding.fold(_bound(raw.PlaceholderWithDefault, x, shape=[4]), [x]) is None


def test_a_failure_is_raised_or_put_off():
    x = np.arange(4, dtype=np.int32)
    divide = _bound(raw.FloorDiv, x, x)
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        folding.fold(divide, [x, x])
    assert folding.try_fold(divide, [x, x]) is None
