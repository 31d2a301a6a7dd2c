"""A restore that is waiting for an object reaches it when it is made; variables hold no cycles."""

import gc
import types
import weakref

import tfcompat as tf
from tfcompat._src.variables.trackable import VARIABLE_VALUE_KEY


class Position:
    """Stands for one value in a checkpoint."""

    def __init__(self, value, restore_uid=0):
        self.value, self.restore_uid = tf.constant(value), restore_uid
        self.checkpoint = types.SimpleNamespace(restore_uid=restore_uid)

    def is_simple_variable(self):
        return True

    def value_tensors(self, shape_and_slices):
        return {VARIABLE_VALUE_KEY: self.value}

    def restore(self, trackable):
        if trackable._update_uid < self.restore_uid:
            trackable._restore_from_tensors(self.value_tensors(None))
            trackable._update_uid = self.restore_uid


def test_the_latest_waiting_restore_wins():
    module = tf.Module()
    module._deferred_dependencies["w"] = [Position(1.0, 0), Position(2.0, 1)]
    module.w = tf.Variable(0.0)
    assert float(module.w) == 2


def test_an_eager_slot_is_made_from_its_checkpoint():
    optimizer, w = tf.compat.v1.train.MomentumOptimizer(1.0, 0.5), tf.Variable(0.0)
    optimizer._create_or_restore_slot_variable(Position(4.0), "momentum", w)
    optimizer.apply_gradients([(1.0, w)])
    assert float(w) == -3


def test_a_variable_is_freed_without_the_collector():
    gc.disable()
    try:
        variable = tf.Variable([1.0])
        variable.assign_add([1.0])
        alive = weakref.ref(variable.handle.array)
        del variable
        assert alive() is None
    finally:
        gc.enable()
