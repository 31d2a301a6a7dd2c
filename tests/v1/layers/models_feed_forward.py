"""Models of `tf.layers` and slim."""

import functools


def models(tf, x):
    L, C, slim, l2 = tf.layers, tf.contrib.layers, tf.contrib.slim, tf.nn.l2_loss

    def mode(value):
        return tf.placeholder_with_default(value, [])

    def named(*tensors):
        """The tensors, and a checksum of each one's name."""
        return tensors, [sum(each.name.encode()) for each in tensors]

    def dense():
        first = L.dense(x(2, 3), 4, tf.nn.relu, kernel_regularizer=l2, activity_regularizer=l2)
        shared = L.Dense(2, activation="tanh", bias_regularizer=l2)
        with tf.variable_scope("outer", initializer=tf.constant_initializer(0.5), regularizer=l2):
            made, again = L.dense(x(2, 2, 3), 2, name="d"), L.dense(x(2, 3), 2, name="d", reuse=True)
        frozen = L.dense(first, 2, trainable=False, kernel_initializer=tf.ones_initializer())
        return (
            named(first, shared(first), shared(first * 2), made, again, frozen, L.flatten(x(2, 3, 2))),
            L.Dropout(0.5)(first),
            L.dropout(first, training=mode(False)),
        )

    def subclass():
        class MyBlock2D(L.Layer):
            def build(self, shape):
                self.input_spec, self.inner = L.InputSpec(ndim=2), L.Dense(2)
                self.w = self.add_variable("w", [shape[-1].value])

            def call(self, inputs):
                return self.inner(inputs * self.w)

        block = MyBlock2D()
        return block(x(2, 3)), block(x(4, 3)), MyBlock2D()(x(2, 2)), len(block.trainable_variables)

    def convolutions():
        line, image, volume = x(2, 6, 2), x(2, 5, 6, 2), x(1, 3, 4, 4, 2)
        return [
            named(
                L.conv2d(image, 3, 3, 2, "same"),
                L.Conv2DTranspose(2, 3, 2)(image),
                L.max_pooling2d(image, 2, 2),
                L.conv1d(line, 2, 3),
            ),
            L.Conv1D(2, 2, padding="causal", dilation_rate=2)(line),
            L.Conv2D(2, 2, dilation_rate=2)(image),
            L.conv2d_transpose(image, 2, 3, 2, "same"),
            L.conv3d(volume, 2, 2),
            L.Conv3D(1, 1)(volume),
            L.Conv3DTranspose(2, 2, 2)(volume),
            L.separable_conv2d(image, 3, 2, depth_multiplier=2),
            L.SeparableConv2D(2, 3, 2, "same")(image),
            L.separable_conv1d(line, 2, 2, 2),
            L.max_pooling1d(line, 2, 2),
            L.average_pooling1d(line, 3, 2, "same"),
            L.average_pooling2d(image, 3, 2, "same"),
            L.AveragePooling2D(2, 1)(image),
            L.MaxPooling2D(2, 1)(image),
            L.MaxPooling3D(2, 1)(volume),
            L.AveragePooling3D(2, 2)(volume),
        ]

    def batch_norm(training):
        image, norm = x(4, 2, 3, 2), functools.partial(L.batch_normalization, training=training, momentum=0.5)
        return [
            norm(image),
            norm(x(4, 3), scale=False),
            norm(image, fused=False),
            norm(image, axis=[1, 3]),
            norm(x(4, 2, 3), axis=1, gamma_regularizer=l2),
            norm(image, virtual_batch_size=2),
            norm(image, trainable=False),
            L.BatchNormalization(epsilon=1e-8)(image / 100, training=training),
        ]

    def slim_batch_norm(training):
        with slim.arg_scope([slim.batch_norm], is_training=training, decay=0.5, scale=True):
            return [
                C.batch_norm(inputs, **options)
                for inputs in (x(4, 3), x(4, 2, 3), x(4, 2, 2, 3))
                for options in ({}, {"updates_collections": None}, {"fused": False}, {"zero_debias_moving_mean": True})
            ]

    def slim_network():
        collecting = slim.arg_scope([slim.conv2d, slim.fully_connected, slim.max_pool2d], outputs_collections="ends")
        with tf.variable_scope("net"), collecting:
            with slim.arg_scope([slim.conv2d], weights_regularizer=slim.l2_regularizer(0.1), activation_fn=tf.tanh):
                a = slim.repeat(x(2, 6, 6, 2), 2, slim.conv2d, 3, [3, 3], scope="conv1")
                b = C.convolution2d(a, 2, 1, normalizer_fn=slim.batch_norm)
            c = slim.max_pool2d(slim.conv2d_transpose(b, 2, 2, 2), 2)
            d = slim.avg_pool2d(slim.separable_conv2d(slim.separable_conv2d(c, None, 2, 2), 2, 2), 2, scope="pool")
            e = slim.flatten(d)
            f = slim.stack(slim.dropout(e, 0.5, is_training=False), slim.fully_connected, [3, 2])
        ends = slim.utils.convert_collection_to_dict("ends")
        counts = [
            len(slim.get_variables_to_restore(exclude=["net/conv1"])),
            len(slim.get_variables_by_name("biases")),
            slim.model_analyzer.analyze_vars(tf.trainable_variables()),
        ]
        return named(a, c, d, e, f), [sum(key.encode()) for key in ends], counts, slim.softmax(f)

    def other_layers():
        image = x(2, 3, 3, 4)
        with slim.arg_scope([slim.variable], trainable=False):
            fixed = slim.model_variable("fixed", [2], initializer=tf.ones_initializer())
        return [
            C.layer_norm(image),
            C.layer_norm(image, begin_norm_axis=-1),
            C.instance_norm(image),
            C.group_norm(image, 2),
            C.bias_add(image),
            C.maxout(image, 2),
            C.unit_norm(image, 1),
            C.embed_sequence([[0, 2]], 3, 2),
            C.one_hot_encoding(tf.constant([1]), 3),
            C.conv1d(x(1, 4, 2), 2, 2),
            C.linear(x(2, 2), 2),
            fixed,
            C.apply_regularization(C.l1_l2_regularizer(0.1, 0.2), [image]),
        ]

    def seeded():
        starts = [
            C.xavier_initializer(seed=1),
            C.xavier_initializer_conv2d(False, 2),
            C.variance_scaling_initializer(seed=3),
        ]
        return [start([2, 2, 3, 4]) for start in starts], L.dropout(x(3, 4), 0.4, seed=5, training=True)

    def train_op(make):
        loss = l2(C.fully_connected(x(4, 3), 2, tf.tanh))
        with tf.control_dependencies([make(loss)]):
            return [each.read_value() for each in tf.trainable_variables()]

    def contrib_losses():
        old, hot = tf.contrib.losses, tf.one_hot([0, 2], 3)
        return [
            old.mean_squared_error(x(2, 3), hot, tf.constant([1.0, 2.0])),
            old.absolute_difference(x(2, 3), hot),
            old.log_loss(abs(x(2, 3)), hot),
            old.softmax_cross_entropy(x(2, 3), hot, label_smoothing=0.1),
            old.sigmoid_cross_entropy(x(2, 3), hot),
            old.sparse_softmax_cross_entropy(x(2, 3), tf.constant([0, 2])),
            old.get_total_loss(),
        ]

    found = {
        each.__name__: each
        for each in (dense, subclass, convolutions, slim_network, other_layers, seeded, contrib_losses)
    }
    for model in (batch_norm, slim_batch_norm):
        for training in (True, False):
            found[f"{model.__name__}_{training}"] = functools.partial(model, training)
            found[f"{model.__name__}_tensor_{training}"] = lambda model=model, training=training: model(mode(training))
    found["renorm"] = lambda: L.batch_normalization(
        x(4, 3), training=True, renorm=True, renorm_momentum=1.0, renorm_clipping={"rmin": 0.8, "dmax": 0.1}
    )
    found["optimize_loss"] = lambda: train_op(
        lambda loss: C.optimize_loss(loss, tf.train.create_global_step(), 0.1, "SGD", clip_gradients=0.1)
    )
    found["create_train_op"] = lambda: train_op(
        lambda loss: slim.learning.create_train_op(loss, tf.train.MomentumOptimizer(0.1, 0.9), clip_gradient_norm=0.1)
    )
    return found
