"""Names that compute tensors."""


def cases(tf, t):
    x, sparse = t.x, t.sparse
    M, A, S, I, C = (f"python.ops.{each}_ops." for each in ("math", "array", "sparse", "init", "check"))
    I2, Q = "python.ops.init_ops_v2.", "python.ops.metrics_impl."
    odd = [0.0, -1.5, float("inf"), float("nan")]
    labels, scores = [True, False, True, True], [0.9, 0.6, 0.2, 0.5]

    def metric(pair):
        return t.start([pair[1], pair[0], [each.name for each in tf.local_variables()]])

    def checks(check, good, bad):
        return [t.raises(lambda: check(*good)), t.raises(lambda: check(*bad))]

    def fed(check, good, bad):
        value = tf.placeholder(tf.int32)
        node = check(value, 2)
        return [t.raises(lambda each=each: t.run(node, {value: each})) for each in (good, bad)]

    def positive():
        return tf.matmul(x(3, 3), x(3, 3), transpose_b=True) + tf.eye(3)

    def error(f):
        value = x(2, 2)
        wrong = tf.stop_gradient(value) * 3
        return [round(float(f(value, [2, 2], y, [2, 2])), 2) for y in (tf.sin(value), wrong + value)]

    return {
        "random_uniform python.ops.random_ops.random_uniform": lambda f: [
            f([3], -1, 2, seed=1),
            f([3], 0, 9, tf.int32, seed=1),
        ],
        "random_normal python.ops.random_ops.random_normal": lambda f: f([3], 1.0, 2.0, seed=1),
        "random_shuffle": lambda f: f(tf.range(8), seed=1),
        f"""random_normal_initializer truncated_normal_initializer random_uniform_initializer initializers.random_normal
        initializers.random_uniform {I}TruncatedNormal {I}truncated_normal_initializer
        {I2}TruncatedNormal""": lambda f: f(0.5, 2.0, seed=1)([2, 2]),
        f"{I}glorot_normal_initializer {I}glorot_uniform_initializer initializers.variance_scaling": lambda f: f(
            seed=1
        )([2, 3]),
        f"{I}Zeros {I}Ones {I2}Zeros {I2}Ones": lambda f: [f()([2]), f()([1], tf.int32)],
        f"{I}Constant {I2}Constant": lambda f: f([1.0, 2.0, 3.0, 4.0])([2, 2]),
        f"to_float to_int32 to_int64 {M}to_float {M}to_int32 {M}to_int64": lambda f: [f([1.7, -1.7]), f([True])],
        f"logical_and logical_or math.logical_and {M}logical_and {M}logical_or": lambda f: f(
            [[True], [False]], [True, False]
        ),
        f"logical_not math.logical_not {M}logical_not": lambda f: f(labels),
        f"""not_equal greater greater_equal less_equal math.not_equal floor_div {M}greater {M}greater_equal
        {M}less_equal {M}not_equal {M}div_no_nan""": lambda f: f([[1.0], [-3.0]], [1.0, 0.0, 2.0]),
        f"reduce_all reduce_any math.reduce_all math.reduce_any {M}reduce_all {M}reduce_any": lambda f: [
            f([labels, [True, False, False, True]], 0),
            f(labels, keepdims=True),
        ],
        "math.reduce_std math.reduce_variance": lambda f: [f(x(2, 3)), f(x(2, 3), 1, True)],
        "arg_max arg_min": lambda f: f(x(3, 4), 1),
        "is_finite math.is_inf": lambda f: f(odd),
        f"atanh math.acos {M}ceil nn.swish": lambda f: f(x(4)),
        f"{M}lin_space": lambda f: f(1.0, 2.0, 4),
        f"{M}_bucketize": lambda f: f(scores, [0.5, 0.7]),
        "scalar_mul": lambda f: f(2.5, x(3)),
        "unsorted_segment_mean math.unsorted_segment_mean math.unsorted_segment_min": lambda f: f(x(3), [2, 0, 2], 4),
        "matrix_band_part": lambda f: f(x(3, 3), 1, 0),
        "matrix_set_diag": lambda f: f(x(2, 3), [7.0, 8.0]),
        "matrix_diag matrix_inverse matrix_determinant linalg.tensor_diag_part": lambda f: f(positive()),
        "self_adjoint_eig": lambda f: [abs(each) for each in f(positive())],
        f"{A}reverse_v2": lambda f: f(x(2, 2), [1]),
        f"{A}strided_slice": lambda f: f(x(3, 4), [0, 3], [3, 0], [2, -2]),
        f"{A}setdiff1d": lambda f: f([4, 1, 3, 1], [3]),
        f"{A}shape_internal": lambda f: f(x(2, 3), optimize=False),
        "broadcast_dynamic_shape": lambda f: f([2, 1], [4, 1, 3]),
        "python.ops.weights_broadcast_ops.broadcast_weights": lambda f: f(x(2, 1), x(2, 3)),
        "python.ops.rnn_cell_impl._concat": lambda f: [f(2, 3, static=True), f(tf.constant(2), tf.TensorShape([3]))],
        "python.ops.nccl_ops.all_sum": lambda f: t.raises(lambda: f([])),
        "nn.softmax_cross_entropy_with_logits_v2": lambda f: f(tf.nn.softmax(-x(2, 3)), x(2, 3)),
        "nn.xw_plus_b nn.relu_layer": lambda f: f(x(2, 3), x(3, 2), x(2)),
        "nn.conv_transpose": lambda f: f(x(1, 2, 2, 1), x(2, 2, 1, 1), [1, 4, 4, 1], 2),
        "raw_ops.FusedBatchNormV2": lambda f: f(x=x(2, 1, 2, 2), scale=x(2), offset=x(2), mean=[], variance=[])[:3],
        "extract_image_patches": lambda f: f(x(1, 3, 3, 1), [1, 2, 2, 1], [1, 2, 2, 1], [1] * 4, "SAME"),
        "image.random_flip_left_right image.random_flip_up_down": lambda f: [f(x(2, 2, 1), seed=n) for n in range(4)],
        "image.flip_left_right image.grayscale_to_rgb": lambda f: f(x(2, 2, 1)),
        "image.convert_image_dtype": lambda f: [f(abs(x(3)), tf.uint8), f(tf.constant([3, 255], tf.uint8), tf.float32)],
        """image.resize_images image.resize_nearest_neighbor image.resize_bicubic image.resize_area
        image.resize_bilinear python.ops.image_ops.resize_bilinear""": lambda f: [
            f(x(1, 3, 2, 1), [2, 3], align_corners=each) for each in (False, True)
        ],
        "image.ResizeMethod": lambda f: [
            tf.image.resize_images(x(3, 2, 1), [2, 3], each)
            for each in (f.BILINEAR, f.NEAREST_NEIGHBOR, f.BICUBIC, f.AREA)
        ],
        "image.random_contrast image.random_saturation": lambda f: f(abs(x(1, 2, 3)), 0.5, 1.5, seed=1),
        "image.random_brightness": lambda f: f(x(1, 2, 3), 0.5, seed=1),
        "image.sample_distorted_bounding_box": lambda f: t.run(list(f([40, 50, 3], [[[0.1, 0.2, 0.8, 0.9]]], seed=1))),
        "image.resize_image_with_crop_or_pad": lambda f: f(x(4, 1, 1), 2, 4),
        "image.pad_to_bounding_box": lambda f: f(x(1, 2, 1), 1, 0, 3, 3),
        "python.ops.image_ops.is_jpeg": lambda f: [f(b"\xff\xd8\xff\xe0"), f(b"\x89PNG")],
        "contrib.signal.hann_window": lambda f: [f(6), f(6, periodic=False)],
        "contrib.signal.linear_to_mel_weight_matrix": lambda f: f(3, 9),
        "sparse_tensor_dense_matmul": lambda f: f(sparse(), x(3, 2)),
        "sparse_retain": lambda f: f(sparse(), [True, False, True]),
        f"sparse_tensor_to_dense {S}sparse_tensor_to_dense": lambda f: f(sparse(), 9.0),
        f"sparse_reshape {S}sparse_reshape": lambda f: f(sparse(), [3, -1]),
        f"{S}sparse_concat": lambda f: f(1, [sparse(), sparse(1)]),
        f"sparse_add {S}sparse_minimum": lambda f: f(sparse(), sparse(1)),
        f"sparse_softmax {S}sparse_reduce_sum": lambda f: t.run(f(sparse())),
        f"{S}sparse_to_dense": lambda f: f([1, 3], [5], 2.0, -1.0),
        "sets.intersection": lambda f: f([[1, 2, 3], [4, 5, 6]], [[3, 1], [7, 8]]),
        "string_split": lambda f: [f(["a  b", "c"]), f(["a,,b"], ",", skip_empty=False)],
        "string_join": lambda f: f([["a", "b"], "c"], "-"),
        "string_to_hash_bucket_fast": lambda f: f(["a", "tensor"], 1000),
        "Print python.ops.logging_ops.Print": lambda f: f(x(2), [x(1)], "seen "),
        f"assert_less_equal {C}assert_less_equal": lambda f: fed(f, [1, 2], [2, 3]),
        f"{C}assert_greater_equal": lambda f: fed(f, [2, 3], [1, 2]),
        f"{C}assert_rank_at_least": lambda f: checks(f, (x(2, 2), 1), (x(2), 2)),
        f"{C}assert_scalar": lambda f: checks(f, (1.0,), (x(2),)),
        f"{C}assert_type": lambda f: checks(f, (x(1), tf.float32), (x(1), tf.int32)),
        "python.ops.metrics.precision_at_thresholds python.ops.metrics.recall_at_thresholds": lambda f: metric(
            f(labels, tf.constant(scores), [0.3, 0.7])
        ),
        f"{Q}_confusion_matrix_at_thresholds": lambda f: metric(f(labels, tf.constant(scores), [0.3, 0.7])),
        f"{Q}_streaming_sparse_average_precision_at_top_k": lambda f: metric(
            f(tf.constant([[1], [2]], tf.int64), tf.constant([[0, 1], [2, 0]], tf.int64))
        ),
        f"{Q}metric_variable": lambda f: t.start(
            [f([2], tf.float32, name="m"), len(tf.get_collection("metric_variables"))]
        ),
        f"{Q}_aggregate_variable": lambda f: t.start([f(tf.Variable(2.0), ["c"]), len(tf.get_collection("c"))]),
        f"{Q}_safe_scalar_div": lambda f: [
            f(tf.constant(3.0, tf.float64), tf.constant(n, tf.float64), "d") for n in (0, 2)
        ],
        f"{Q}_remove_squeezable_dimensions": lambda f: f(x(2, 1), x(2), x(2, 1)),
        "python.ops.confusion_matrix.remove_squeezable_dimensions": lambda f: f(x(2, 1), x(2)),
        "python.ops.gradients_impl.gradients_v2": lambda f: [f(tf.sin(each), each) for each in [x(2)]],
        "test.compute_gradient_error python.ops.gradient_checker.compute_gradient_error": error,
        "qint16 qint32 quint16": lambda f: [f, f.size, f.is_quantized, f.as_datatype_enum],
    }
