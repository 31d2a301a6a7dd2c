"""Small helpers that programs reach for."""

import operator
import pickle
import sys
import types

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._src.names import importer

python = importer.tensorflow_root(2).python


def test_the_profiler_writes_a_trace_with_the_marked_block(tmp_path):
    with tf.profiler.experimental.Profile(tmp_path):
        with pytest.raises(tf.errors.AlreadyExistsError):
            tf.profiler.experimental.start(tmp_path)
        with tf.profiler.experimental.Trace("my_step", step_num=1, _r=1):
            tf.ones([2]) + 1
    (trace,) = tmp_path.glob("plugins/profile/*/*.xplane.pb")
    assert b"my_step" in trace.read_bytes()
    with pytest.raises(tf.errors.UnavailableError):
        tf.profiler.experimental.stop()


def test_questions_about_the_library(monkeypatch):
    assert tf.sysconfig.get_build_info()["is_cuda_build"] == tf.test.is_built_with_cuda()
    name_of = python.util.tf_export.get_canonical_name_for_symbol
    assert [name_of(tf.nn.relu), name_of(len)] == ["nn.relu", None]
    assert name_of(tf.compat.v1.Session, add_prefix_to_v1_names=True) == "compat.v1.Session"
    module = types.ModuleType("documented", "@@shown\n@@absent")
    module.shown = module.hidden = 1
    monkeypatch.setitem(sys.modules, "documented", module)
    assert python.util.all_util.make_all("documented") == ["shown"]


def test_shape_helpers(tf1):
    shape_util, x = python.ops.shape_util, tf1.placeholder(tf.float32)
    assert shape_util.shape_tensor([]).dtype == tf.int32
    shape_util.maybe_set_static_shape(x, [tf1.placeholder(tf.int32, []), 3])
    assert x.shape.as_list() == [None, 3]
    with tf.Graph().as_default():
        assert python.framework.ops._get_graph_from_inputs([1, x]) is x.graph


def test_all_reduce_gives_every_tower_the_result():
    towers = [tf.constant([1.0, 5.0]), tf.constant([3.0, 2.0])]
    for name in ("sum", "prod", "min", "max"):
        results = getattr(python.ops.nccl_ops, f"all_{name}")(towers)
        np.testing.assert_array_equal(results, [getattr(np, name)(towers, 0)] * 2)


def test_glorot_aliases():
    for name in ("glorot_normal", "glorot_uniform"):
        values = getattr(python.ops.init_ops_v2, name)(seed=1)([100, 100])
        assert np.std(values) == pytest.approx(0.1, rel=0.05)


def test_inplace_ops_change_a_copy():
    inplace, x = python.ops.inplace_ops, tf.ones([2, 2])
    np.testing.assert_array_equal(inplace.inplace_update(x, 1, [5, 6]), [[1, 1], [5, 6]])
    np.testing.assert_array_equal(inplace.inplace_add(x, [0], [[5, 6]]), [[6, 7], [1, 1]])
    np.testing.assert_array_equal(inplace.inplace_sub(x, None, x), inplace.empty_like(x, init=True))
    np.testing.assert_array_equal(x, np.ones((2, 2)))


def test_a_profile_can_be_dropped(tmp_path):
    tf.profiler.experimental.start(tmp_path)
    tf.profiler.experimental.stop(save=False)
    assert not list(tmp_path.iterdir())
    with tf.profiler.experimental.Profile(tmp_path):
        pass
    assert list(tmp_path.rglob("*.xplane.pb"))


@pytest.mark.parametrize("path", ["math", "nn", "linalg", "image", "signal", "debugging", "compat.v1", "compat.v1.nn"])
def test_every_public_function_can_be_pickled(path):
    namespace = operator.attrgetter(path)(tf)
    functions = [each for name in namespace.__all__ if callable(each := getattr(namespace, name))]
    assert len(functions) > 20
    assert [each for each in functions if pickle.loads(pickle.dumps(each)) is not each] == []
