"""The ways in, and how the lazy namespaces behave as modules."""

import importlib
import subprocess
import sys
import textwrap
from unittest import mock

import pytest

import tfcompat as tf
from tfcompat._src.names import importer
from tfcompat._src.types import dtypes, switches


def in_new_process(code):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_importing_is_cheap_and_patches_nothing():
    in_new_process("""
        import collections, importlib.util, sys
        import tfcompat as tf, tfcompat.compat.v1
        from tfcompat._src.types import switches
        assert tf.float32 and "Session" in dir(tf.compat.v1) and switches.eager
        assert not {"jax", "scipy", "google.protobuf", "tensorflow"} & set(sys.modules)
        assert not hasattr(sys.modules["numpy"], "float") and not hasattr(collections, "Iterable")
    """)


def test_importing_v1_sets_the_dialect():
    in_new_process("""
        import tfcompat.v1 as tf
        from tfcompat.v1.contrib.framework import nest
        assert tf.__version__.startswith("1.15") and not tf.executing_eagerly()
        assert tf.TensorShape([2])[0].value == 2 and nest.is_sequence([])
    """)


def test_install_serves_either_dialect():
    in_new_process("""
        import importlib.util, tfcompat
        tfcompat.install()
        import tensorflow.compat.v1 as v1, tensorflow.python.ops.gen_math_ops
        from tensorflow.python.framework.dtypes import float32_ref
        import tensorflow as tf
        assert tf.compat.v1 is v1 and tf.python.framework.dtypes.float32 is tf.float32
        assert tf.__version__ == v1.__version__ == "2.21.0" and not hasattr(tf, "contrib")
        assert importlib.util.find_spec("tensorflow.no_such_module") is None
        tfcompat.install(tf=1)
        import tensorflow as tf
        assert tf.__version__ == tf.compat.v1.__version__ == "1.15.5" and not tf.executing_eagerly()
        assert hasattr(tf, "contrib") and not hasattr(tf.compat.v2, "Dimension")
    """)


def test_install_refuses_to_replace_real_tensorflow(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", type(sys)("tensorflow"))
    with pytest.raises(RuntimeError, match="already imported"):
        tf.install()
    with pytest.raises(ValueError, match="must be 1"):
        tf.install(tf=3)


def test_public_modules_import_by_their_own_names():
    assert importlib.import_module("tfcompat.data").Dataset is tf.data.Dataset
    assert importlib.import_module("tfcompat.distribute").MirroredStrategy is tf.distribute.MirroredStrategy


@pytest.mark.parametrize(
    "owner, name, explanation",
    [
        (tf, "no_such_thing", "TensorFlow has no such name"),
        (tf, "Session", "tf.compat.v1.Session"),
        (tf, "contrib", "Only TensorFlow 1.15 has this name; use `--tf 1`"),
        (tf, "mlir", "TensorFlow has this name, but tfcompat does not"),
    ],
)
def test_a_missing_name_is_absent_and_explained(owner, name, explanation):
    assert not hasattr(owner, name)
    with pytest.raises(AttributeError, match=explanation):
        getattr(owner, name)


def test_star_import_and_dir():
    names = {}
    exec("from tfcompat.nest import *", names)
    assert names["flatten"] is tf.nest.flatten
    assert {"float32", "nest", "compat"} <= set(dir(tf))
    assert {"v1", "v2"} <= set(dir(tf.compat))


def test_assignment_and_patching():
    root = importer.tensorflow_root(2)
    root.anything = 1
    with mock.patch.object(root.dtypes, "float32", "patched"):
        assert root.dtypes.float32 == "patched"
    assert (root.anything, root.dtypes.float32) == (1, dtypes.float32)


def test_a_switch_is_read_and_written_live():
    module = importer.tensorflow_root(2).python.ops.control_flow_util
    assert module.ENABLE_CONTROL_FLOW_V2
    module.ENABLE_CONTROL_FLOW_V2 = False
    assert not switches.control_flow_v2
    switches.enable_control_flow_v2()
    assert module.ENABLE_CONTROL_FLOW_V2


def test_generated_op_modules_come_from_the_registry():
    generated = importer.tensorflow_root(2).python.ops.gen_math_ops
    assert generated.mat_mul([[2.0]], [[3.0]]).numpy() == [[6.0]]
    assert "MatMul" in dir(tf.raw_ops) and not hasattr(generated, "no_such_op")
