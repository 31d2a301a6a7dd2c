"""Programs see TensorFlow's arguments and no annotations."""

import inspect
import pickle
import pydoc

import pytest

import tfcompat as tf

v1 = tf.compat.v1


@pytest.mark.parametrize(
    "value",
    [
        tf.concat,
        tf.add,
        tf.nn.conv2d,
        tf.get_logger,
        tf.image.decode_png,
        tf.TensorSpec,
        tf.RaggedTensor.from_row_splits,
        tf.Variable.SaveSliceInfo,
        v1.Session.run,
        v1.layers.dense,
        v1.train.AdamOptimizer,
    ],
)
def test_no_annotation_shows(value):
    signature = inspect.signature(value)
    assert signature.return_annotation is signature.empty
    assert all(each.annotation is each.empty for each in signature.parameters.values())
    assert inspect.getfullargspec(value).annotations == {}


def test_version_1_signatures():
    assert inspect.signature(v1.layers.conv2d).parameters["strides"].default == (1, 1)
    assert "tf__" in v1.autograph.to_code(test_dispatch_hides_no_argument, arg_values=None)
    with tf.Graph().as_default(), v1.variable_op_scope([], "scope", dtype=tf.int32, reuse=v1.AUTO_REUSE) as scope:
        assert (scope.dtype, scope.reuse) == (tf.int32, v1.AUTO_REUSE)


def test_dispatch_hides_no_argument():
    assert tf.concat.__code__.co_varnames[:3] == ("values", "axis", "name")
    assert inspect.getfullargspec(tf.concat).defaults == ("concat",)
    assert "concat(values, axis, name='concat')\n" in pydoc.plain(pydoc.render_doc(tf.concat))


def test_a_function_that_gained_dispatch_keeps_one_identity():
    assert tf.nn.top_k is tf.math.top_k is pickle.loads(pickle.dumps(tf.math.top_k))
