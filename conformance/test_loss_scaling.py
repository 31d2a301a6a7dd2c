"""Loss scaling for TensorFlow 1's optimizers."""

import numpy as np
import tensorflow as tf

from conformance import harness


class LossScalingTest(harness.Suite):
    def test_a_dynamic_scale_grows_and_skips_infinite_steps(self):
        v1 = tf.compat.v1
        with tf.Graph().as_default(), v1.Session() as session:
            weight, slope = tf.Variable(10.0), v1.placeholder(tf.float32, [])
            scale = v1.mixed_precision.DynamicLossScale(4, increment_period=2)
            optimizer = v1.mixed_precision.MixedPrecisionLossScaleOptimizer(v1.train.MomentumOptimizer(1.0, 0.0), scale)
            step, seen = optimizer.minimize(weight * slope), []
            session.run(v1.global_variables_initializer())
            for value in (1.0, 1.0, 1.0, np.inf, 1.0, 1.0):
                session.run(step, {slope: value})
                seen.append(session.run([weight, scale()]))
            names = [each.op.name for each in v1.global_variables()]
        self.assertEqual(seen, [[9, 4], [8, 8], [7, 8], [7, 4], [6, 4], [5, 8]])
        self.assertCountEqual(names, ["Variable", "current_loss_scale", "good_steps", "Variable/Momentum"])

    def test_a_fixed_scale_leaves_the_gradient_as_it_is(self):
        v1, weight = tf.compat.v1, tf.Variable(3.0)
        optimizer = v1.mixed_precision.MixedPrecisionLossScaleOptimizer(v1.train.GradientDescentOptimizer(0.25), 128)
        optimizer.minimize(lambda: weight * weight, var_list=[weight])
        self.assertEqual(float(weight), 1.5)
