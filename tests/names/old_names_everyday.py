"""Everyday names under their other spellings, such as those of `tensorflow.python`."""

import numpy as np


def under(module, names):
    return " ".join(f"{module}.{each}" for each in names.split()) + " "


def cases(tf, t):
    x = t.x
    M, A, V, F = "python.ops.math_ops", "python.ops.array_ops", "python.ops.variables", "python.framework"
    NN, NO, IM, P = "python.ops.nn", "python.ops.nn_ops", "python.ops.image_ops", "python.ops.parsing_ops"
    FLOW, MET, TR = "python.ops.control_flow_ops", "python.ops.metrics", "python.training"

    def names(items):
        return [each.name for each in items]

    def pixels():
        return tf.constant((np.arange(12).reshape(2, 2, 3) * 4 + 90).astype(np.uint8))

    def metric(pair):
        return t.start([pair[1], pair[0], names(tf.local_variables())])

    def layer(output):
        t.start()
        for each in tf.trainable_variables():
            each.load(np.cos(np.arange(each.shape.num_elements())).reshape(each.shape.as_list()) / 2)
        return [output, names(tf.global_variables())]

    def recurrent(cell):
        return layer(tf.nn.dynamic_rnn(cell, x(1, 2, 2), dtype=tf.float32)[0])

    def gru():
        return tf.nn.rnn_cell.GRUCell(2)

    def decoded(cell=None, helper=None, decoder=None, decode=None):
        seq, cell = tf.contrib.seq2seq, cell or gru()
        helper = helper or seq.TrainingHelper(x(1, 2, 2), [2])
        decoder = (decoder or seq.BasicDecoder)(cell, helper, cell.zero_state(1, tf.float32))
        return layer((decode or seq.dynamic_decode)(decoder, maximum_iterations=3)[0].rnn_output)

    def stepped(optimizer):
        weight = tf.Variable([1.0, -2.0])
        step = t.start(optimizer.minimize(tf.reduce_sum(weight * weight)))
        return [step, step, weight, names(tf.global_variables())]

    def example():
        feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[3, 4]))
        return tf.train.Example(features=tf.train.Features(feature={"k": feature})).SerializeToString()

    def sequence():
        steps = tf.train.FeatureList(feature=[{"int64_list": {"value": [3]}}])
        return tf.train.SequenceExample(feature_lists={"feature_list": {"k": steps}})

    def queue(made):
        return [made.enqueue([[1, 2]]), made.size(), made.dequeue()]

    def scoped(scope, fc):
        with scope([fc], activation_fn=None, num_outputs=1):
            return layer(fc(x(2, 2)))

    def subclassed(f):
        members = {"_apply_dense": lambda self, grad, var: tf.assign_sub(var, tf.sign(grad))}
        return stepped(type("Sign", (f,), members)(False, "Sign"))

    def taped(f):
        value = x(2)
        with f() as tape:
            tape.watch(value)
            result = tf.sin(value)
        return tape.gradient(result, value)

    def summary(tensor):
        return [[v.tag, v.simple_value, v.histo.sum, v.image.width] for v in tf.Summary.FromString(t.run(tensor)).value]

    def columns(column):
        return layer(tf.feature_column.input_layer({"k": [[2], [0]]}, [column]))

    def network(f):
        class Pair(f):
            def __init__(self, make):
                super().__init__()
                self.last, self.first = self.track_layer(make()), self.track_layer(make())

            def call(self, inputs):
                return self.last(self.first(inputs))

        net = Pair(lambda: Pair(lambda: tf.layers.Dense(2, kernel_regularizer=tf.nn.l2_loss)))
        return [layer(net(x(1, 2))), names(net.variables), names(net.trainable_variables), net.losses, len(net.layers)]

    def identity():
        return tf.feature_column.categorical_column_with_identity("k", 3)

    def truth():
        return tf.constant([1, 0, 1, 1]), tf.constant([1, 1, 0, 1])

    return {
        "floor sign rint ones_like diag "
        + under("math", "cos sin erf abs exp rint sigmoid softmax tanh zero_fraction l2_normalize")
        + under("nn", "elu l2_normalize leaky_relu log_softmax sigmoid softplus tanh relu6 zero_fraction")
        + under(M, "floor sigmoid abs exp negative round square tanh cumsum argmax argmin")
        + under(A, "identity ones_like zeros_like rank shape size diag stop_gradient unique unique_with_counts unstack")
        + under(NN, "elu l2_loss relu relu6 softmax")
        + under(NO, "l2_loss relu relu6 softmax")
        + "unique cumprod count_nonzero linalg.norm "
        + f"python.ops.nn_impl.zero_fraction {F}.ops.convert_to_tensor": lambda f: f(
            tf.constant([-1.5, 0.0, 7.5, -1.5])
        ),
        "log log1p rsqrt math.sqrt " + under(M, "log rsqrt sqrt"): lambda f: f([0.5, 3.0]),
        "div mod less squared_difference floordiv "
        + under("math", "equal floordiv minimum mod")
        + under(M, "add div equal less maximum minimum mod multiply squared_difference subtract truediv"): lambda f: [
            f(tf.constant([-7, 2], each), tf.constant(2, each)) for each in (tf.int32, tf.float32)
        ],
        under("math", "reduce_logsumexp reduce_max reduce_mean reduce_min reduce_sum")
        + under(M, "reduce_max reduce_min reduce_sum reduce_mean reduce_prod")
        + under(A, "expand_dims gather")
        + "nn.top_k python.ops.nn.top_k": lambda f: f(x(2, 3), 1),
        under(A, "concat stack"): lambda f: f([x(1, 2), -x(1, 2)], 1),
        f"{A}.constant {F}.constant_op.constant": lambda f: f(2, shape=[2]),
        under(A, "ones zeros"): lambda f: f([1, 2]),
        f"{A}.check_numerics": lambda f: [f(x(1), "m"), t.raises(lambda: f(x(1) / 0, "m"))],
        f"{A}.pad": lambda f: f(x(2), [[1, 2]]),
        f"{A}.split": lambda f: f(x(4), 2),
        f"{A}.transpose {A}.diag_part linalg.trace": lambda f: f(x(2, 2)),
        f"{A}.squeeze contrib.layers.flatten contrib.slim.flatten layers.flatten": lambda f: f(x(2, 1, 2)),
        f"{A}.where": lambda f: f([True, False], x(2, 2), -x(2, 2)),
        f"{A}.boolean_mask": lambda f: f(x(2, 2), [False, True]),
        under(A, "gather_nd reverse"): lambda f: f(x(2, 2), [1, 0]),
        under(A, "reshape tile"): lambda f: f(x(1, 2), [2, 1]),
        f"{A}.meshgrid": lambda f: f([1, 2], [3]),
        f"{A}.one_hot": lambda f: f([1, -1], 2),
        f"{A}.placeholder": lambda f: [t.run(each * 2, {each: [3]}) for each in [f(tf.int32, [None])]],
        f"{A}.reverse_sequence": lambda f: f(x(1, 3), [2], 1),
        f"{A}.slice": lambda f: f(x(4), [1], [-1]),
        f"{M}.cast": lambda f: f([-1.7], tf.int32),
        f"{M}.matmul": lambda f: f(x(1, 2), x(3, 2), transpose_b=True),
        f"{M}.range python.ops.linalg_ops.eye": lambda f: f(2, 4),
        f"{M}.add_n global_norm linalg.global_norm python.ops.clip_ops.global_norm {FLOW}.tuple": lambda f: f(
            [x(2), x(2) * 2]
        ),
        "python.ops.clip_ops.clip_by_global_norm python.ops.clip_ops.clip_by_norm": lambda f: f([x(2)], 0.1),
        f"{M}.segment_sum": lambda f: f(x(3), [0, 0, 2]),
        f"{M}.unsorted_segment_max unsorted_segment_max unsorted_segment_prod unsorted_segment_sum": lambda f: f(
            x(3), [2, 0, 2], 3
        ),
        "python.ops.histogram_ops.histogram_fixed_width": lambda f: f(x(9), [-1.0, 1.0], 3),
        "confusion_matrix python.ops.confusion_matrix.confusion_matrix contrib.metrics.accuracy": lambda f: f(*truth()),
        "invert_permutation": lambda f: f([2, 0, 1]),
        "svd": lambda f: f(x(2, 3), compute_uv=False),
        "spectral.rfft": lambda f: f(x(4)),
        "contrib.signal.stft contrib.signal.frame": lambda f: f(x(8), 4, 2),
        "contrib.signal.inverse_stft": lambda f: f(tf.signal.stft(x(8), 4, 2), 4, 2),
        "linalg.LinearOperatorLowerTriangular": lambda f: f(x(2, 2)).to_dense(),
        f"decode_raw {P}.decode_raw": lambda f: f(b"\1\2", tf.int16),
        "decode_base64 encode_base64 strings.to_number reduce_join": lambda f: f(["1234", "5678"]),
        "decode_csv": lambda f: f("1,", [[0], ["none"]]),
        "substr": lambda f: f("tensor", 1, 3),
        "multinomial random.categorical": lambda f: f(x(1, 4), 6, seed=1),
        "random.shuffle": lambda f: f(tf.range(6), seed=1),
        "truncated_normal random.truncated_normal python.ops.random_ops.truncated_normal": lambda f: f([3], seed=1),
        "random_crop image.random_crop": lambda f: f(x(4, 4), [2, 1], seed=1),
        f"{F}.random_seed.set_random_seed": lambda f: [f(3), tf.random_uniform([2], seed=1)],
        "contrib.layers.xavier_initializer contrib.layers.xavier_initializer_conv2d variance_scaling_initializer "
        "contrib.layers.variance_scaling_initializer contrib.slim.initializers.xavier_initializer "
        "contrib.slim.xavier_initializer_conv2d "
        + under("python.ops.init_ops_v2", "glorot_normal glorot_uniform"): lambda f: f(seed=1)([2, 3]),
        "zeros_initializer initializers.ones initializers.zeros "
        + under("python.ops.init_ops", "constant_initializer zeros_initializer ones_initializer"): lambda f: f()([2]),
        "distributions.Normal contrib.distributions.Normal": lambda f: [
            f(1.0, 2.0).log_prob(x(2)),
            f(1.0, 2.0).sample(2, seed=1),
        ],
        "distributions.kl_divergence": lambda f: f(
            tf.distributions.Normal(0.0, 1.0), tf.distributions.Normal(1.0, 2.0)
        ),
        under("image", "adjust_saturation adjust_brightness adjust_contrast adjust_hue"): lambda f: f(
            abs(x(1, 2, 3)), 0.3
        ),
        under("image", "rgb_to_grayscale per_image_standardization"): lambda f: f(x(1, 2, 3)),
        "image.rot90": lambda f: t.run(f(x(1, 2, 3))),
        "image.random_hue": lambda f: f(abs(x(1, 2, 3)), 0.3, seed=1),
        "image.crop_to_bounding_box": lambda f: f(x(3, 3, 1), 1, 0, 1, 2),
        "image.crop_and_resize": lambda f: f(x(1, 3, 3, 1), [[0.1, 0.2, 0.9, 0.7]], [0], [2, 2]),
        "image.non_max_suppression image.non_max_suppression_with_scores": lambda f: f(
            [[0.0, 0, 1, 1], [0, 0, 1, 0.9], [2, 2, 3, 3]], [0.5, 0.9, 0.1], 3
        ),
        "image.decode_image image.decode_jpeg " + under(IM, "decode_image decode_jpeg decode_png"): lambda f: t.run(
            f(tf.image.encode_png(pixels()))
        ),
        "image.encode_jpeg image.encode_png " + under(IM, "encode_jpeg encode_png"): lambda f: [
            t.run(f(pixels()))[:4],
            t.run(tf.image.decode_image(f(pixels()))),
        ],
        f"nn.bias_add {NN}.bias_add {NO}.bias_add": lambda f: f(x(2, 3), x(3)),
        f"nn.batch_normalization {NN}.batch_normalization": lambda f: f(x(2, 2), x(2), abs(x(2)), 1.0, 2.0, 0.01),
        f"{NN}.fused_batch_norm": lambda f: f(x(2, 1, 2, 2), x(2), x(2)),
        "nn.conv1d": lambda f: f(x(1, 4, 1), x(2, 1, 1), 2, "SAME"),
        f"nn.conv2d_transpose {NO}.conv2d_transpose": lambda f: f(
            x(1, 1, 2, 1), x(2, 2, 1, 1), [1, 2, 4, 1], [1, 2, 2, 1]
        ),
        f"nn.depthwise_conv2d {NN}.depthwise_conv2d": lambda f: f(x(1, 2, 2, 2), x(2, 2, 2, 2), [1] * 4, "VALID"),
        "nn.separable_conv2d": lambda f: f(x(1, 2, 2, 2), x(2, 2, 2, 1), x(1, 1, 2, 1), [1] * 4, "SAME"),
        "nn.atrous_conv2d": lambda f: f(x(1, 3, 4, 1), x(2, 2, 1, 1), 2, "VALID"),
        "nn.conv3d": lambda f: f(x(1, 2, 2, 2, 1), x(2, 1, 2, 1, 1), [1] * 5, "VALID"),
        f"nn.convolution {NN}.convolution": lambda f: f(x(1, 4, 1), x(2, 1, 1), "SAME"),
        "nn.avg_pool3d nn.max_pool3d": lambda f: f(x(1, 2, 2, 3, 1), [1, 2, 2, 2, 1], [1, 2, 2, 2, 1], "SAME"),
        f"{NN}.pool": lambda f: f(x(1, 4, 1), [2], "AVG", "SAME"),
        f"{NN}.in_top_k": lambda f: f(x(2, 3), [0, 2], 1),
        f"{NN}.moments {NN}.sufficient_statistics": lambda f: f(x(2, 3), [0]),
        f"{NN}.weighted_moments": lambda f: f(x(2, 3), [0], abs(x(2, 1))),
        f"{NN}.normalize_moments": lambda f: f(tf.constant(4.0), x(2), abs(x(2)), None),
        under("nn", "sigmoid_cross_entropy_with_logits softmax_cross_entropy_with_logits")
        + under(NN, "sigmoid_cross_entropy_with_logits softmax_cross_entropy_with_logits"): lambda f: f(
            labels=[[0.25, 0.75]], logits=x(1, 2)
        ),
        f"{NN}.sparse_softmax_cross_entropy_with_logits losses.sparse_softmax_cross_entropy": lambda f: f(
            labels=[1], logits=x(1, 2)
        ),
        "nn.weighted_cross_entropy_with_logits": lambda f: f([0.0, 1.0], x(2), 3.0),
        "nn.nce_loss nn.sampled_softmax_loss": lambda f: f(
            x(5, 2), x(5), tf.constant([[1]], tf.int64), x(1, 2), 2, 5, sampled_values=([0, 3], [[0.5]], [0.3, 0.2])
        ),
        "nn.fixed_unigram_candidate_sampler": lambda f: f([[1]], 1, 3, False, 3, unigrams=[1, 2, 3], seed=1),
        under("losses", "log_loss softmax_cross_entropy sigmoid_cross_entropy"): lambda f: f(
            [[0.0, 1.0]], abs(x(1, 2))
        ),
        "losses.get_total_loss": lambda f: [tf.losses.absolute_difference(x(2), -x(2)), f()],
        under("metrics", "accuracy false_negatives false_positives precision recall true_negatives true_positives")
        + under(
            MET, "accuracy false_negatives false_positives precision recall true_negatives true_positives"
        ): lambda f: metric(f(*truth())),
        "metrics.auc "
        + under(MET, "auc mean mean_tensor mean_absolute_error mean_squared_error root_mean_squared_error"): lambda f: (
            metric(f(tf.constant([1.0, 0.0, 1.0, 0.0]), abs(x(4))))
        ),
        "contrib.metrics.f1_score": lambda f: metric(f(truth()[0], abs(x(4)))),
        "contrib.metrics.streaming_pearson_correlation": lambda f: metric(f(x(4), abs(x(4)))),
        under(MET, "sensitivity_at_specificity specificity_at_sensitivity"): lambda f: metric(
            f(truth()[0], abs(x(4)), 0.5)
        ),
        f"{MET}.mean_iou": lambda f: metric(f(*truth(), 2)),
        f"{MET}.mean_relative_error": lambda f: metric(f(x(2), -x(2), abs(x(2)) + 1)),
        f"{MET}.percentage_below": lambda f: metric(f(x(5), 0.0)),
        "metrics.recall_at_k " + under(MET, "average_precision_at_k precision_at_k recall_at_k"): lambda f: metric(
            f(tf.constant([[1], [2]], tf.int64), x(2, 3), 2)
        ),
        under("python.ops.metrics_impl", "precision_at_top_k recall_at_top_k"): lambda f: metric(
            f(tf.constant([[1], [2]], tf.int64), tf.constant([[1, 0], [0, 1]]))
        ),
        under("contrib.layers", "batch_norm layer_norm bias_add python.layers.batch_norm python.layers.layer_norm")
        + "contrib.slim.batch_norm": lambda f: layer(f(x(3, 2))),
        "contrib.layers.group_norm": lambda f: layer(f(x(1, 1, 2, 4), 2)),
        "contrib.layers.fully_connected contrib.slim.fully_connected": lambda f: layer(f(x(2, 3), 2)),
        "contrib.slim.conv2d contrib.slim.conv2d_transpose contrib.layers.conv2d contrib.layers.convolution2d "
        "layers.conv2d_transpose layers.separable_conv2d": lambda f: layer(f(x(1, 2, 2, 1), 1, 2)),
        "layers.conv1d": lambda f: layer(f(x(1, 3, 1), 1, 2)),
        "layers.Conv1D": lambda f: layer(f(1, 2)(x(1, 3, 1))),
        under("layers", "Conv2D Conv2DTranspose SeparableConv2D AveragePooling2D MaxPooling2D"): lambda f: layer(
            f(2, 2)(x(1, 2, 2, 1))
        ),
        under("layers", "Conv3D Conv3DTranspose AveragePooling3D MaxPooling3D"): lambda f: layer(
            f(2, 1)(x(1, 2, 2, 2, 1))
        ),
        "layers.BatchNormalization": lambda f: layer(f()(x(3, 2), training=True)),
        "layers.Dropout": lambda f: f(seed=1)(x(6), training=True),
        "layers.dropout": lambda f: [f(x(2)), f(x(6), seed=1, training=True)],
        "contrib.layers.dropout contrib.slim.dropout": lambda f: f(x(6), 0.7, seed=1),
        "layers.Layer": lambda f: [
            [each(x(2)), each.name] for each in [type("Twice", (f,), {"call": lambda _, v: v * 2})()]
        ],
        "layers.InputSpec": lambda f: [f(shape=[None, 2]).ndim, f(axes={1: 2}).axes],
        "layers.max_pooling1d": lambda f: f(x(1, 4, 1), 2, 2),
        "contrib.slim.avg_pool2d contrib.slim.max_pool2d layers.average_pooling2d layers.max_pooling2d": lambda f: f(
            x(1, 2, 4, 1), 2, 2
        ),
        "contrib.slim.arg_scope contrib.framework.arg_scope contrib.framework.python.ops.arg_scope": lambda f: scoped(
            f, tf.contrib.layers.fully_connected
        ),
        "contrib.framework.python.ops.add_arg_scope": lambda f: [
            t.inside(tf.contrib.framework.arg_scope([each], n=3), each) for each in [f(lambda n=1: n)]
        ],
        "contrib.slim.repeat": lambda f: layer(f(x(1, 2), 2, tf.contrib.slim.fully_connected, 2)),
        "contrib.slim.variable contrib.eager.Variable python.ops.resource_variable_ops.ResourceVariable "
        f"{V}.Variable": lambda f: t.start(
            f("v", [2], initializer=tf.ones_initializer()) if f is tf.contrib.slim.variable else f([1.0])
        ),
        "contrib.slim.l2_regularizer": lambda f: f(0.1)(x(3)),
        "contrib.layers.apply_regularization": lambda f: f(tf.nn.l2_loss, [x(2), x(3)]),
        "contrib.slim.model_analyzer.analyze_vars": lambda f: f([tf.Variable(x(2, 3))]),
        under("contrib.rnn", "BasicLSTMCell BasicRNNCell GRUCell NASCell LSTMCell LayerNormBasicLSTMCell"): lambda f: (
            recurrent(f(2))
        ),
        "contrib.rnn.DropoutWrapper contrib.rnn.ResidualWrapper": lambda f: recurrent(f(gru())),
        "contrib.rnn.MultiRNNCell nn.rnn_cell.MultiRNNCell": lambda f: recurrent(f([gru(), gru()])),
        "contrib.rnn.DeviceWrapper": lambda f: recurrent(f(gru(), "/cpu:0")),
        "contrib.rnn.OutputProjectionWrapper": lambda f: recurrent(f(gru(), 3)),
        "contrib.rnn.LSTMBlockFusedCell": lambda f: layer(f(2)(x(2, 1, 2), dtype=tf.float32)[0]),
        "contrib.rnn.TimeReversedFusedRNN": lambda f: layer(
            f(tf.contrib.rnn.LSTMBlockFusedCell(2))(x(2, 1, 2), dtype=tf.float32)[0]
        ),
        "contrib.rnn.static_rnn": lambda f: layer(f(gru(), [x(1, 2)] * 2, dtype=tf.float32)),
        "contrib.rnn.static_bidirectional_rnn": lambda f: layer(f(gru(), gru(), [x(1, 2)] * 2, dtype=tf.float32)),
        "python.ops.rnn.dynamic_rnn": lambda f: layer(f(gru(), x(1, 2, 2), dtype=tf.float32)),
        "contrib.seq2seq.AttentionWrapper": lambda f: decoded(
            f(gru(), tf.contrib.seq2seq.LuongAttention(2, x(1, 3, 2)), 2)
        ),
        "contrib.seq2seq.BahdanauAttention contrib.seq2seq.LuongAttention": lambda f: decoded(
            tf.contrib.seq2seq.AttentionWrapper(gru(), f(2, x(1, 3, 2)))
        ),
        "contrib.seq2seq.BasicDecoder": lambda f: decoded(decoder=f),
        "contrib.seq2seq.dynamic_decode": lambda f: decoded(decode=f),
        "contrib.seq2seq.TrainingHelper": lambda f: decoded(helper=f(x(1, 3, 2), [2])),
        "contrib.seq2seq.GreedyEmbeddingHelper": lambda f: decoded(helper=f(x(2, 2), [0], 5)),
        "contrib.seq2seq.SampleEmbeddingHelper": lambda f: decoded(helper=f(x(2, 2), [0], 5, seed=1)),
        "contrib.seq2seq.sequence_loss": lambda f: f(x(1, 2, 3), tf.constant([[0, 2]]), tf.constant([[1.0, 0.5]])),
        "contrib.seq2seq.tile_batch": lambda f: f(x(2, 1), 2),
        "contrib.legacy_seq2seq.rnn_decoder": lambda f: layer(f([x(1, 2)] * 2, x(1, 2), gru())),
        "contrib.legacy_seq2seq.sequence_loss_by_example": lambda f: f([x(2, 3)], [tf.constant([0, 2])], [abs(x(2))]),
        "feature_column.numeric_column": lambda f: columns(f("k")),
        "feature_column.embedding_column": lambda f: columns(f(identity(), 2)),
        "feature_column.categorical_column_with_identity": lambda f: columns(
            tf.feature_column.indicator_column(f("k", 3))
        ),
        f"train.RMSPropOptimizer train.AdadeltaOptimizer {TR}.gradient_descent.GradientDescentOptimizer "
        + under(
            TR + ".training", "AdagradOptimizer AdamOptimizer FtrlOptimizer GradientDescentOptimizer RMSPropOptimizer"
        ): lambda f: stepped(f(0.1)),
        f"{TR}.momentum.MomentumOptimizer {TR}.training.MomentumOptimizer": lambda f: stepped(f(0.1, 0.9)),
        # TensorFlow can apply this one's gradients only on a TPU.
        "contrib.tpu.CrossShardOptimizer": lambda f: t.start(
            [f(tf.train.GradientDescentOptimizer(0.1)).compute_gradients(v * v) for v in [tf.Variable(3.0)]]
        ),
        "contrib.eager.Network": network,
        "contrib.seq2seq.BeamSearchDecoder": lambda f: layer(
            tf.contrib.seq2seq.dynamic_decode(f(gru(), x(2, 2), [0], 1, x(2, 2), 2), maximum_iterations=3)[
                0
            ].predicted_ids
        ),
        "contrib.distribute.MirroredStrategy": lambda f: f(["/cpu:0"]).num_replicas_in_sync,
        "python.util.tf_export.get_canonical_name_for_symbol": lambda f: f(tf.nn.relu),
        f"train.Optimizer {TR}.optimizer.Optimizer": subclassed,
        "train.cosine_decay train.exponential_decay train.polynomial_decay": lambda f: f(0.5, 3, 10, 0.1),
        "train.piecewise_constant": lambda f: [f(n, [2], [1.0, 0.1]) for n in (2, 3)],
        "contrib.training.HParams contrib.training.python.training.hparam.HParams": lambda f: (
            f(a=1, b=[0.5]).parse("a=2,b=[1,2]").values()
        ),
        "train.BytesList": lambda f: f(value=[b"a"]).SerializeToString(),
        "train.FloatList": lambda f: f(value=[1.5]).SerializeToString(),
        "train.FeatureList": lambda f: f(feature=[tf.train.Feature()]).SerializeToString(),
        "train.FeatureLists": lambda f: f(feature_list={"k": tf.train.FeatureList()}).SerializeToString(),
        "train.SequenceExample": lambda f: str(f.FromString(sequence().SerializeToString())),
        "core.framework.summary_pb2.Summary": lambda f: f(value=[f.Value(tag="a", simple_value=1)]).SerializeToString(),
        "core.protobuf.config_pb2.RunOptions": lambda f: f(trace_level=f.FULL_TRACE).SerializeToString(),
        "core.protobuf.config_pb2.ConfigProto": lambda f: f(allow_soft_placement=True).SerializeToString(),
        "RunMetadata core.protobuf.config_pb2.RunMetadata": lambda f: f(
            partition_graphs=[tf.GraphDef()]
        ).SerializeToString(),
        "core.util.event_pb2.Event": lambda f: f(step=3, wall_time=1.0).SerializeToString(),
        f"parse_single_example io.parse_single_example {P}.parse_single_example": lambda f: f(
            example(), {"k": tf.VarLenFeature(tf.int64)}
        ),
        f"FixedLenFeature {P}.FixedLenFeature": lambda f: tf.parse_single_example(
            example(), {"k": f([2], tf.int64), "j": f([], tf.int64, 7)}
        ),
        f"{P}.VarLenFeature": lambda f: tf.parse_example([example()], {"k": f(tf.int64)}),
        f"FixedLenSequenceFeature {P}.FixedLenSequenceFeature": lambda f: tf.parse_example(
            [example()], {"k": f([], tf.int64, True)}
        ),
        f"{P}.parse_single_sequence_example": lambda f: f(
            sequence().SerializeToString(), None, {"k": tf.VarLenFeature(tf.int64)}
        ),
        "PaddingFIFOQueue " + under("python.ops.data_flow_ops", "FIFOQueue PaddingFIFOQueue"): lambda f: queue(
            f(2, [tf.int32], [[2]])
        ),
        "RandomShuffleQueue python.ops.data_flow_ops.RandomShuffleQueue": lambda f: queue(f(2, 0, [tf.int32], [[2]])),
        under("python.summary.summary", "scalar histogram"): lambda f: summary(f("a", 1.5)),
        "python.summary.summary.image": lambda f: summary(f("a", x(1, 2, 3, 1))),
        "python.summary.summary.merge_all": lambda f: [f(), tf.summary.scalar("a", 1.0).name, summary(f())],
        f"{FLOW}.cond": lambda f: f(tf.constant(False), lambda: x(1), lambda: x(2)),
        f"{FLOW}.while_loop": lambda f: f(lambda n: n < 9, lambda n: n * 2, [1]),
        f"{FLOW}.group": lambda f: [t.start([f(tf.assign(v, 2)), v]) for v in [tf.Variable(1)]],
        f"{FLOW}.no_op": lambda f: [f().type, f()],
        f"{FLOW}.Assert": lambda f: [t.raises(lambda each=each: f(each, [1])) for each in (True, False)],
        "assert_equal python.ops.check_ops.assert_equal assert_rank": lambda f: [
            t.raises(lambda n=n: f([1], n)) for n in (1, 2)
        ],
        "python.ops.map_fn.map_fn": lambda f: f(tf.reduce_sum, x(2, 3)),
        "python.ops.script_ops.py_func": lambda f: f(np.sort, [x(3)], tf.float32),
        "python.ops.tensor_array_ops.TensorArray": lambda f: t.run(f(tf.int32, 2).write(0, 4).write(1, 5).stack()),
        "python.ops.gradients.gradients python.ops.gradients_impl.gradients": lambda f: [
            f(tf.sin(v), v) for v in [x(2)]
        ],
        "python.ops.custom_gradient.custom_gradient": lambda f: [
            tf.gradients(f(lambda a: (a + 1, lambda grad: grad * 5))(v), v) for v in [x(2)]
        ],
        "python.eager.backprop.GradientTape": taped,
        "python.eager.context.context": lambda f: f().executing_eagerly(),
        "assign_sub " + under("python.ops.state_ops", "assign assign_add"): lambda f: t.start(f(tf.Variable(5), 2)),
        "scatter_sub scatter_update python.ops.state_ops.scatter_add": lambda f: t.start(
            f(tf.Variable([5, 6]), [1], [2])
        ),
        "python.ops.variable_scope.get_variable": lambda f: [f("v", [1]).name, t.raises(lambda: f("v", [1]))],
        f"python.ops.variable_scope.variable_scope {F}.ops.name_scope container": lambda f: t.inside(
            f("a"), lambda: [tf.get_variable("v", [1]).name, x(1).name]
        ),
        "python.ops.variable_scope.AUTO_REUSE": lambda f: t.inside(
            tf.variable_scope("a", reuse=f), lambda: tf.get_variable("v", [1]) is tf.get_variable("v")
        ),
        "python.ops.template.make_template": lambda f: [
            names([each(), each()]) for each in [f("a", lambda: tf.get_variable("v", [1]))]
        ],
        "python.ops.partitioned_variables.fixed_size_partitioner": lambda f: f(2)(
            shape=tf.TensorShape([5, 3]), dtype=tf.float32
        ),
        under(V, "trainable_variables global_variables local_variables"): lambda f: [
            names([tf.Variable(1), tf.Variable(1, False), tf.Variable(1, False, ["local_variables"])]),
            names(f()),
        ],
        under(V, "global_variables_initializer local_variables_initializer"): lambda f: [
            names([tf.Variable(1), tf.Variable(1, False, ["local_variables"])]),
            f(),
            t.run(f()),
            t.run(tf.report_uninitialized_variables()),
        ],
        f"{V}.variables_initializer": lambda f: [[f([v]), v] for v in [tf.Variable(3)]],
        f"{V}.report_uninitialized_variables": lambda f: [tf.Variable(1).name, t.run(f())],
        under(V, "VariableAggregation VariableSynchronization"): lambda f: {each.name: each.value for each in f},
        "uint32 resource "
        + under(F + ".dtypes", "bool int32 int64 float16 float32_ref float64 int16 string uint8"): lambda f: [
            f,
            f.as_datatype_enum,
            f.is_integer,
            f.is_floating,
        ],
        under(F + ".errors", "OutOfRangeError AbortedError")
        + under(
            F + ".errors_impl", "FailedPreconditionError InvalidArgumentError NotFoundError OutOfRangeError"
        ): lambda f: [f(None, None, "m").error_code, str(f(None, None, "m"))],
        f"{F}.errors_impl.OpError": lambda f: [f(None, None, "m", 3).message, issubclass(tf.errors.NotFoundError, f)],
        "python.client.session.Session": lambda f: f().run(x(2)),
        f"{F}.ops.Graph": lambda f: t.inside(
            f().as_default(), lambda: [each.name for each in x(1).graph.get_operations()]
        ),
        f"{F}.ops.GraphKeys": lambda f: [f.GLOBAL_VARIABLES, f.UPDATE_OPS, f.LOSSES],
        f"{F}.ops.Tensor": lambda f: [isinstance(each, f) for each in (x(1), tf.Variable(1))],
        f"{F}.ops.control_dependencies": lambda f: t.inside(f([tf.no_op("a")]), lambda: names(x(1).op.control_inputs)),
        f"{F}.ops.device": lambda f: t.inside(f("/cpu:0"), lambda: x(1).device),
        f"{F}.ops.get_default_graph": lambda f: f() is x(1).graph,
        f"{F}.ops._get_graph_from_inputs": lambda f: f([1, x(1)]) is x(1).graph,
        f"reset_default_graph {F}.ops.reset_default_graph": t.raises,
        f"{F}.ops.add_to_collection": lambda f: [f("a", 1), tf.get_collection("a")],
        f"{F}.ops.get_collection": lambda f: [
            tf.Variable(1, name="a").name,
            names(f("variables")),
            f("variables", "b"),
        ],
        f"{F}.tensor_shape.TensorShape": lambda f: f([None, 2]).merge_with([3, None]),
        f"{F}.tensor_shape.scalar": lambda f: f(),
        f"{F}.indexed_slices.IndexedSlices": lambda f: tf.convert_to_tensor(
            f(x(1, 2), tf.constant([1]), tf.constant([2, 2]))
        ),
        f"{F}.sparse_tensor.SparseTensor {F}.sparse_tensor.SparseTensorValue": lambda f: f([[1]], [2.0], [3]),
        f"{F}.graph_util.convert_variables_to_constants": lambda f: [
            each.op
            for each in f(
                tf.get_default_session(), t.start(tf.negative(tf.Variable(1), "out")).graph.as_graph_def(), ["out"]
            ).node
        ],
        "contrib.framework.nest.map_structure python.util.nest.map_structure": lambda f: f(abs, {"a": (-1, [2])}),
        "nest.pack_sequence_as python.util.nest.pack_sequence_as python.data.util.nest.pack_sequence_as": lambda f: f(
            {"b": 0, "a": (0, 0)}, [1, 2, 3]
        ),
        "python.util.nest.flatten python.data.util.nest.flatten python.util.nest.is_sequence "
        "contrib.framework.nest.is_sequence": lambda f: [
            f({"b": 0, "a": (1, [2])}),
            f("ab"),
        ],
        "python.util.nest.assert_same_structure contrib.framework.nest.assert_same_structure": lambda f: [
            t.raises(lambda each=each: f([1], each)) for each in ([2], [1, 2], (1,))
        ],
        "python.util.function_utils.fn_args": lambda f: f(lambda a, b=1: 0),
        "python.util.deprecation.deprecated_args": lambda f: f(None, "Stop.", "a")(lambda a: a + 1)(1),
        "python.util.tf_contextlib.contextmanager": lambda f: f(lambda: (yield 3))().__enter__(),
        "python.util.tf_decorator.make_decorator": lambda f: [
            [each.__name__, each()] for each in [f(truth, lambda: 2)]
        ],
        "python.saved_model.tag_constants.TPU": lambda f: f,
        "config.experimental.list_logical_devices config.experimental.list_physical_devices": lambda f: [
            f("CPU")[0].device_type,
            f("GPU"),
        ],
        "config.experimental.VirtualDeviceConfiguration": lambda f: f(memory_limit=64).memory_limit,
        "config.experimental.set_virtual_device_configuration": lambda f: t.raises(
            lambda: f(
                tf.config.experimental.list_physical_devices("CPU")[0],
                [tf.config.experimental.VirtualDeviceConfiguration(64)],
            )
        ),
    }
