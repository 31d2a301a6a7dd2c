"""The cases of the sweep of ops, by family. A case's parameters name its inputs, which `op_inputs.py` makes."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

raw, v1, SEED = tf.raw_ops, tf.compat.v1, [1, 2]
Cases = dict[str, Callable[..., Any]]


def each(module: Any, names: str, case: Callable[[Any], Callable[..., Any]]) -> Cases:
    """The same case for several functions of a module."""
    return {name: case(getattr(module, name)) for name in names.split()}


def gradient(case: Callable[..., Any]) -> Callable[..., Any]:
    """A case, and then the gradient of its first result with respect to its first input."""

    @functools.wraps(case)
    def with_gradient(first: Any, *rest: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(first)
            result = tf.nest.flatten(case(first, *rest), expand_composites=True)[0]
        return tf.convert_to_tensor(tape.gradient(result, first, result))

    return with_gradient


def with_gradients(cases: Cases) -> Cases:
    return cases | {f"{name}_gradient": gradient(case) for name, case in cases.items()}


def renamed(suffix: str, cases: Cases) -> Cases:
    return {f"{name}_{suffix}": case for name, case in cases.items()}


def shape_only(result: Any) -> Any:
    """For results that are right in more than one way."""
    return tf.shape(tf.nest.flatten(result)[0])


def through_queue(rows: Any) -> Any:
    queue = tf.queue.FIFOQueue(len(rows), rows.dtype, rows.shape[1:])
    queue.enqueue_many(rows)
    return queue.dequeue_many(len(rows))


def fractional_pool(pool: Any) -> Callable[..., Any]:
    return lambda maps: pool(maps, [1, 1.4, 1.4, 1], seed=1)


def resize(method: str) -> Callable[..., Any]:
    return lambda image, n: tf.image.resize(image, [n // 3, n // 3], method)


def of_one(function: Any) -> Callable[..., Any]:
    return lambda a: function(a)


def of_many(function: Any) -> Callable[..., Any]:
    return lambda many: function(many)


def quantized(op: Any, **fixed: Any) -> Callable[..., Any]:
    return lambda bytes_: op(input=bytes_, min_input=-5, max_input=5, **fixed)[1:]


ELEMENTWISE = {
    **each(tf.math, "abs negative sign square floor round exp expm1 sin tan atan sinh asinh", lambda f: lambda x: f(x)),
    **each(tf.math, "tanh sigmoid softplus erf erfc is_nan is_finite", lambda f: lambda x: f(x)),
    **each(tf.math, "log log1p sqrt rsqrt reciprocal asin atanh erfinv ndtri lgamma digamma", lambda f: lambda p: f(p)),
    **each(tf.math, "add multiply divide maximum less equal squared_difference", lambda f: lambda x, y: f(x, y)),
    **each(tf.math, "atan2 floormod floordiv divide_no_nan", lambda f: lambda x, y: f(x, y)),
    **each(tf.math, "pow xlogy igamma igammac", lambda f: lambda p, q: f(p, q)),
    **renamed("integers", each(tf.math, "add floordiv floormod", lambda f: lambda i, j: f(i, j))),
    **each(tf.math.special, "bessel_i0 bessel_i1e bessel_j0 bessel_j1 bessel_y0 bessel_y1", lambda f: lambda p: f(p)),
    **each(tf.math.special, "bessel_k0 bessel_k1 bessel_k0e bessel_k1e dawsn expint", lambda f: lambda p: f(p)),
    **each(tf.math.special, "fresnel_sin fresnel_cos spence", lambda f: lambda p: f(p)),
    "zeta": lambda p, n: tf.math.zeta(2.5, p[: n // 8]),
    "polygamma": lambda p, n: tf.math.polygamma(1.0, p[: n // 8]),
    "betainc": lambda p, q, n: tf.math.betainc(p[: n // 8], 2.0, q[: n // 8]),
    "abs_huge": lambda huge: tf.abs(huge),
    "add_row": lambda x, row: x + row,
    "add_narrow": lambda narrow: narrow + narrow[0],
    "add_half": lambda half: half + half,
    "tanh_double": lambda double: tf.tanh(double),
    "multiply_complex": lambda z: z * z,
    "abs_complex": lambda z: tf.abs(z),
    "add_n": lambda x, y, p, q: tf.add_n([x, y, p, q]),
    "cast": lambda x: tf.cast(x, tf.int32),
    "cast_half": lambda x: tf.cast(x, tf.float16),
    "clip_by_value": lambda x: tf.clip_by_value(x, -1, 1),
    "select": lambda mask, x, y: tf.where(mask, x, y),
    "logical_and": lambda mask: mask & mask,
    "left_shift": lambda i: tf.bitwise.left_shift(i, 3),
    "population_count": lambda i: raw.PopulationCount(x=i),
    "bucketize": lambda x: raw.Bucketize(input=x, boundaries=[-1, -0.5, 0, 0.5, 1]),
    "check_numerics": lambda x: tf.debugging.check_numerics(x, ""),
}

_REDUCERS = "reduce_sum reduce_mean reduce_max argmax reduce_logsumexp"
REDUCTIONS = {
    **each(tf, "reduce_sum reduce_max norm", lambda f: lambda p: f(p)),
    **renamed("rows", each(tf, f"{_REDUCERS} reduce_prod cumsum", lambda f: lambda p: f(p, axis=1))),
    **renamed("columns", each(tf, f"{_REDUCERS} cumsum", lambda f: lambda p: f(p, axis=0))),
    **renamed("narrow", each(tf, _REDUCERS, lambda f: lambda narrow: f(narrow, axis=1))),
    "reduce_sum_tall": lambda narrow: tf.reduce_sum(narrow, 0),
    "reduce_any": lambda mask: tf.reduce_any(mask, 1),
    "count_nonzero": lambda i: tf.math.count_nonzero(i),
    "moments": lambda maps: tf.nn.moments(maps, [0, 1, 2]),
    "cumprod": lambda p: tf.math.cumprod(p, 1),
    "cumulative_logsumexp": lambda x, n: tf.math.cumulative_logsumexp(x[: n // 8], 1),
    "reduce_max_gradient": gradient(lambda x: tf.reduce_max(x, 1)),
    "bincount": lambda flat_ids: tf.math.bincount(flat_ids),
    "bincount_rows": lambda i, p: tf.math.bincount(i, p, axis=-1),
    "histogram": lambda x: tf.histogram_fixed_width(x, [-4.0, 4.0], 64),
    "confusion_matrix": lambda groups: tf.math.confusion_matrix(groups, groups[::-1]),
}

SEGMENTS = {
    **each(
        tf.math, "segment_sum segment_mean segment_max segment_prod", lambda f: lambda rows, segments: f(rows, segments)
    ),
    **each(
        tf.math,
        "unsorted_segment_sum unsorted_segment_mean unsorted_segment_min unsorted_segment_prod",
        lambda f: lambda rows, groups, n: f(rows, groups, n),
    ),
    "unsorted_segment_sum_scalars": lambda flat, flat_ids, n: tf.math.unsorted_segment_sum(flat, flat_ids, 16 * n),
    **with_gradients(
        renamed(
            "sparse",
            each(tf.sparse, "segment_sum segment_mean", lambda f: lambda rows, ids, segments: f(rows, ids, segments)),
        )
    ),
    "sparse_gradient": gradient(
        lambda rows, ids, segments: tf.sparse.segment_sum(rows, ids, segments, sparse_gradient=True)
    ),
}

ARRAYS = {
    "concat": lambda x, y: tf.concat([x, y], 1),
    "stack": lambda x, y: tf.stack([x, y], 2),
    "unstack": lambda narrow: tf.unstack(narrow, axis=1),
    "split": lambda x: tf.split(x, 4, 1),
    "tile": lambda rows: tf.tile(rows, [1, 2]),
    "repeat": lambda scores, lengths: tf.repeat(scores, lengths),
    "transpose": lambda x: tf.transpose(x) + 1,  # the sum makes a view pay for its layout
    "transpose_channels": lambda maps: tf.transpose(maps, [0, 3, 1, 2]) + 1,
    "strided_slice": lambda x: x[1:, ::2] + 1,
    "strided_slice_gradient": gradient(lambda x: x[1:, ::2]),
    "reverse": lambda image: tf.reverse(image, [2]) + 1,
    "reverse_sequence": lambda x, labels: tf.reverse_sequence(x, labels, 1, 0),
    "roll": lambda x: tf.roll(x, 3, 1),
    "pad": lambda maps: tf.pad(maps, [[0, 0], [1, 1], [1, 1], [0, 0]]),
    **with_gradients({"mirror_pad": lambda maps: tf.pad(maps, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")}),
    "one_hot": lambda labels, n: tf.one_hot(labels, n),
    "sequence_mask": lambda labels: tf.sequence_mask(labels),
    "range": lambda n: tf.range(n * n),
    "band_part": lambda x: tf.linalg.band_part(x, -1, 0),
    "diag": lambda row: tf.linalg.diag(row),
    "set_diag": lambda x, row: tf.linalg.set_diag(x, row),
    "depth_to_space": lambda maps: tf.nn.depth_to_space(maps, 2),
    "space_to_batch": lambda image: tf.space_to_batch(image, [2, 2], [[0, 0], [0, 0]]),
    "fake_quant": lambda x: tf.quantization.fake_quant_with_min_max_args(x),
    "quantize": lambda x: tf.quantization.dequantize(*tf.quantization.quantize(x, -5, 5, tf.quint8)),
    "queue": through_queue,
}

GATHER = {
    **with_gradients({"rows": lambda rows, ids: tf.gather(rows, ids), "nd": lambda x, places: tf.gather_nd(x, places)}),
    "scalars": lambda flat, permutation: tf.gather(flat, permutation),
    "columns": lambda x, labels: tf.gather(x, labels, axis=1),
    "batched": lambda x, i: tf.gather(x, i, batch_dims=1),
    "variable": lambda variable, ids: tf.gather(variable, ids),
    "where": lambda mask: tf.where(mask),
    "boolean_mask": lambda x, mask: tf.boolean_mask(x, mask),
    "boolean_mask_rows": lambda narrow, updates: tf.boolean_mask(narrow, updates > 0),
    "dynamic_partition": lambda rows, groups: tf.dynamic_partition(rows, groups % 4, 4),
    "dynamic_stitch": lambda rows, n: tf.dynamic_stitch([tf.range(16 * n)[::-1]], [rows]),
    "unravel_index": lambda permutation, n: tf.unravel_index(permutation, [n, n]),
}

SCATTER = {
    "nd": lambda places, updates, n: tf.scatter_nd(places, updates, [n, n]),
    **each(
        tf, "tensor_scatter_nd_add tensor_scatter_nd_max", lambda f: lambda x, places, updates: f(x, places, updates)
    ),
    "tensor_scatter_nd_update": lambda rows, ids: tf.tensor_scatter_nd_update(rows, ids[:, None], tf.ones_like(rows)),
    "variable_add": lambda slots, ids, rows: slots[2].scatter_add(tf.IndexedSlices(rows * rows, ids))[:0],
    "variable_update": lambda slots, ids, rows: slots[2].scatter_update(tf.IndexedSlices(rows * rows, ids))[:0],
    "assign_add": lambda slots, rows: slots[0].assign_add(rows, read_value=False),
    "adam": lambda slots, rows: raw.ResourceApplyAdam(
        **dict(zip(("var", "m", "v"), (slot.handle for slot in slots))),
        **{"beta1_power": 0.9, "beta2_power": 0.99, "lr": 0.1, "beta1": 0.9, "beta2": 0.99, "epsilon": 1e-7},
        grad=rows,
    ),
    "sparse_adagrad": lambda slots, rows, ids: raw.ResourceSparseApplyAdagrad(
        var=slots[0].handle, accum=slots[2].handle, lr=0.1, grad=rows, indices=ids
    ),
}

SORTING = {
    "sort": lambda x, n: tf.sort(x[: n // 4]),
    "argsort": lambda updates: tf.argsort(updates),
    "argsort_integers": lambda i, n: tf.argsort(i[: n // 4], stable=True),
    "top_k": lambda x: tf.math.top_k(x, 5),
    "top_k_flat": lambda flat: tf.math.top_k(flat, 100),
    "top_k_unsorted": lambda x, n: tf.reduce_sum(tf.math.top_k(x, n // 8, sorted=False).indices, 1),
    "in_top_k": lambda x, labels: tf.math.in_top_k(labels, x, 5),
    "nth_element": lambda x: raw.NthElement(input=x, n=7),
    "searchsorted": lambda ascending, y: tf.searchsorted(ascending, y),
    "invert_permutation": lambda permutation: tf.math.invert_permutation(permutation),
    **each(tf, "unique unique_with_counts", lambda f: lambda flat_ids: f(flat_ids)),
    "unique_floats": lambda updates: tf.unique(updates),
    "unique_strings": lambda words: tf.unique(words),
    "unique_rows": lambda places: raw.UniqueV2(x=places, axis=[0]),
    "list_diff": lambda flat_ids, ids: raw.ListDiff(x=flat_ids, y=ids),
}

_WINDOW = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
_RANGES = {"min_x": -5, "max_x": 5, "min_y": -5, "max_y": 5}
NN = {
    **with_gradients(each(tf.nn, "relu leaky_relu elu gelu softmax log_softmax", lambda f: lambda x: f(x))),
    **with_gradients(
        {
            "bias_add": lambda row, x: tf.nn.bias_add(x, row),
            "cross_entropy": lambda x, p: tf.nn.softmax_cross_entropy_with_logits(p, x),
            "sparse_cross_entropy": lambda x, labels: tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x),
            "conv2d": lambda maps: tf.nn.conv2d(maps, tf.ones([3, 3, 32, 32]), 1, "SAME"),
            "depthwise_conv2d": lambda maps: tf.nn.depthwise_conv2d(maps, tf.ones([3, 3, 32, 1]), [1] * 4, "SAME"),
            **each(tf.nn, "max_pool2d avg_pool2d", lambda f: lambda maps: f(maps, 3, 2, "SAME")),
            "batch_norm": lambda maps: v1.nn.fused_batch_norm(maps, tf.ones(32), tf.ones(32))[0],
            "lrn": lambda maps: tf.nn.lrn(maps),
            "dilation2d": lambda maps: tf.nn.dilation2d(maps, tf.ones([3, 3, 32]), [1] * 4, "SAME", "NHWC", [1] * 4),
            **each(tf.nn, "fractional_max_pool fractional_avg_pool", fractional_pool),
        }
    ),
    "softmax_narrow": lambda narrow: tf.nn.softmax(narrow),
    "l2_loss": lambda x: tf.nn.l2_loss(x),
    "dropout": lambda x: tf.nn.dropout(x, 0.5, seed=1),
    "max_pool_with_argmax": lambda maps: tf.nn.max_pool_with_argmax(maps, 2, 2, "SAME"),
    "ctc_loss": lambda frames, transcripts: v1.nn.ctc_loss(transcripts, frames, [len(frames)] * 16),
    "ctc_greedy_decoder": lambda frames: tf.nn.ctc_greedy_decoder(frames, [len(frames)] * 16),
    "ctc_beam_search_decoder": lambda frames: tf.nn.ctc_beam_search_decoder(frames[:, :2], [len(frames)] * 2, 16),
    "isotonic_regression": lambda x, n: tf.nn.isotonic_regression(x[: n // 8]),
    **each(
        tf.random,
        "uniform_candidate_sampler log_uniform_candidate_sampler learned_unigram_candidate_sampler",
        lambda f: lambda long_ids, n: f(long_ids[:n, None], 1, n, True, 16 * n, seed=1),
    ),
    "compute_accidental_hits": lambda long_ids, n: tf.nn.compute_accidental_hits(
        long_ids[:, None], tf.range(n, dtype=tf.int64), 1
    ),
    "quantized_mul": lambda bytes_: raw.QuantizedMul(x=bytes_, y=bytes_, **_RANGES)[1:],
    "quantized_add": lambda bytes_: raw.QuantizedAdd(x=bytes_, y=bytes_, **_RANGES)[1:],
    "quantized_relu": lambda bytes_: raw.QuantizedRelu(features=bytes_, min_features=-5, max_features=5)[1:],
    "quantized_max_pool": quantized(raw.QuantizedMaxPool, **_WINDOW),
    "quantized_avg_pool": quantized(raw.QuantizedAvgPool, **_WINDOW),
    "requantize": lambda sums: raw.QuantizeDownAndShrinkRange(
        input=sums, input_min=-5, input_max=5, out_type=tf.quint8
    )[1:],
}

_TURN = [[0.9, 0.1, 2, -0.1, 0.9, 3, 0, 0]]
IMAGE = {
    **{f"resize_{method}": resize(method) for method in ("bilinear", "nearest", "bicubic", "area", "lanczos3")},
    "resize_bytes": lambda photo, n: tf.image.resize(photo, [n // 3, n // 3]),
    "resize_antialias": lambda image, n: tf.image.resize(image, [n // 3, n // 3], antialias=True),
    **with_gradients(
        {
            "upsample": lambda maps: tf.image.resize(maps, [2 * maps.shape[1]] * 2),
            "upsample_nearest": lambda maps: tf.image.resize(maps, [2 * maps.shape[1]] * 2, "nearest"),
            "crop_and_resize": lambda maps, boxes, n: tf.image.crop_and_resize(
                maps, boxes[: n // 4], [0] * (n // 4), [14, 14]
            ),
            "extract_patches": lambda image: tf.image.extract_patches(
                image, [1, 4, 4, 1], [1, 4, 4, 1], [1] * 4, "VALID"
            ),
        }
    ),
    **each(
        tf.image, "rgb_to_hsv hsv_to_rgb rgb_to_grayscale per_image_standardization", lambda f: lambda image: f(image)
    ),
    **each(tf.image, "adjust_hue adjust_saturation adjust_contrast", lambda f: lambda image: f(image, 0.3)),
    "convert_image_dtype": lambda photo: tf.image.convert_image_dtype(photo, tf.float32),
    "projective_transform": lambda image: raw.ImageProjectiveTransformV3(
        images=image, transforms=_TURN, output_shape=image.shape[1:3], fill_value=0, interpolation="BILINEAR"
    ),
    "extract_glimpse": lambda maps, n: tf.image.extract_glimpse(
        maps, [n // 32 + 1] * 2, tf.zeros([8, 2]), noise="zero"
    ),
    "draw_bounding_boxes": lambda image, boxes: tf.image.draw_bounding_boxes(image, boxes[None, :100], [[1.0, 0, 0]]),
    "sample_distorted_bounding_box": lambda boxes, n: tf.image.stateless_sample_distorted_bounding_box(
        [n, n, 3], boxes[None, :8] / 2, SEED
    ),
    "non_max_suppression": lambda boxes, scores: tf.image.non_max_suppression(boxes, scores, 300),
    "soft_non_max_suppression": lambda boxes, scores: tf.image.non_max_suppression_with_scores(
        boxes, scores, 300, soft_nms_sigma=0.5
    ),
    "non_max_suppression_overlaps": lambda p, row: tf.image.non_max_suppression_overlaps(p, row, 300, 0.94),
    "combined_non_max_suppression": lambda boxes, rows: tf.image.combined_non_max_suppression(
        boxes[None, :, None], rows[None, :, :20], 100, 100, score_threshold=1.0
    ),
    "decode_jpeg": lambda jpeg: tf.io.decode_jpeg(jpeg),
    # The window's edges avoid the columns where TensorFlow differs from its own whole picture.
    "decode_and_crop_jpeg": lambda jpeg, n: tf.io.decode_and_crop_jpeg(jpeg, [n // 8, 1, n // 4, n // 2]),
    "extract_jpeg_shape": lambda jpeg: tf.io.extract_jpeg_shape(jpeg),
    "decode_png": lambda png: tf.io.decode_png(png),
    "decode_bmp": lambda bmp: tf.io.decode_bmp(bmp),
    "decode_gif": lambda gif: tf.io.decode_gif(gif),
    "decode_webp": lambda webp: shape_only(tf.io.decode_webp(webp)),
    **each(tf.io, "encode_jpeg encode_png", lambda f: lambda photo: shape_only(f(photo))),
}

SIGNAL = {
    **each(tf.signal, "fft fft2d irfft", lambda f: lambda z: f(z)),
    **each(tf.signal, "rfft rfft2d dct", lambda f: lambda x: f(x)),
    **with_gradients({"stft": lambda sound: tf.abs(tf.signal.stft(sound[:, 0], 400, 160))}),
    "overlap_and_add": lambda rows: tf.signal.overlap_and_add(rows, 16),
    "spectrogram": lambda sound: raw.AudioSpectrogram(input=sound, window_size=400, stride=160),
    "mfcc": lambda spectrogram: raw.Mfcc(spectrogram=spectrogram, sample_rate=16000),
    "encode_wav": lambda sound: tf.audio.encode_wav(sound, 16000),
    "decode_wav": lambda wav: tf.audio.decode_wav(wav),
}

RANDOM = {
    **each(tf.random, "uniform normal truncated_normal", lambda f: lambda n: f([n, n], seed=1)),
    **each(tf.random, "stateless_uniform stateless_normal", lambda f: lambda n: f([n, n], SEED)),
    "integers": lambda n: tf.random.uniform([n, n], 0, 100, tf.int32, seed=1),
    "shuffle": lambda updates: tf.random.shuffle(updates, seed=1),
    "shuffle_rows": lambda rows: tf.random.experimental.stateless_shuffle(rows, SEED),
    "categorical": lambda x: shape_only(tf.random.categorical(x, 4, seed=1)),  # it depends on the cores
    "gamma": lambda n: tf.random.gamma([n, 64], 2.5, seed=1),
    "poisson": lambda n: tf.random.poisson([n, 32], [3.0, 30.0], seed=1),
    "binomial": lambda n: tf.random.stateless_binomial([n, 64], SEED, 100.0, 0.3),
    "parameterized_truncated_normal": lambda n: tf.random.stateless_parameterized_truncated_normal([n, 64], SEED),
}

SPARSE = {
    "to_dense": lambda s: tf.sparse.to_dense(s),
    "from_dense": lambda mask: tf.sparse.from_dense(mask),
    **with_gradients({"matmul": lambda rows, s, n: tf.sparse.sparse_dense_matmul(s, rows[:n])}),
    **each(tf.sparse, "add maximum", lambda f: lambda s, t: f(s, t)),
    "add_gradient": gradient(lambda row, s, t: tf.sparse.add(s * row, t).values),
    "add_dense": lambda s, x: tf.sparse.add(s, x),
    "multiply_dense": lambda s, x: s * x,
    **each(tf.sparse, "reduce_sum reduce_max", lambda f: lambda s: f(s, 1)),
    "reduce_sum_sparse": lambda s: tf.sparse.reduce_sum(s, 0, output_is_sparse=True),
    **each(tf.sparse, "softmax transpose", lambda f: lambda s: f(s)),
    "reorder": lambda shuffled: tf.sparse.reorder(shuffled),
    "reshape": lambda s: tf.sparse.reshape(s, [-1, 8]),
    "concat": lambda s, t: tf.sparse.concat(1, [s, t]),
    "slice": lambda s, n: tf.sparse.slice(s, [1, 1], [n // 2, n // 2]),
    "slice_gradient": gradient(lambda row, s, n: tf.sparse.slice(s * row, [1, 1], [n // 2, n // 2]).values),
    "split": lambda s: tf.sparse.split(s, 4, 1),
    "fill_empty_rows": lambda s, n: tf.sparse.fill_empty_rows(tf.sparse.reset_shape(s, [n + 2, n]), 1.0),
    "embedding_lookup": lambda rows, sparse_ids: tf.nn.embedding_lookup_sparse(rows, sparse_ids, None),
    "bincount": lambda sparse_ids: tf.sparse.bincount(sparse_ids, axis=-1),
    "serialize_many": lambda s: shape_only(tf.io.serialize_many_sparse(s)),
    "deserialize_many": lambda serialized_rows: tf.io.deserialize_many_sparse(serialized_rows, tf.float32),
    "set_size": lambda sparse_ids: tf.sets.size(sparse_ids),
    "set_intersection": lambda i, j: tf.sets.intersection(i[:, :64], j[:, :64]),
    "set_union": lambda sparse_ids: tf.sets.union(sparse_ids, sparse_ids),
    "edit_distance": lambda sparse_ids: tf.edit_distance(sparse_ids, sparse_ids.with_values(sparse_ids.values[::-1])),
    **each(tf.sparse, "cross cross_hashed", lambda f: lambda sparse_tags: f([sparse_tags, sparse_tags])),
}

RAGGED = {
    "range": lambda lengths: tf.ragged.range(lengths),
    "to_tensor": lambda r: r.to_tensor(),
    "to_sparse": lambda r: r.to_sparse(),
    "from_tensor": lambda rows, lengths: tf.RaggedTensor.from_tensor(rows, lengths),
    "value_rowids": lambda r: r.value_rowids(),
    "gather": lambda r, ids: tf.gather(r, ids),
    "slice": lambda r: r[:, 1:5],
    "concat": lambda r: tf.concat([r, r], 1),
    "reduce_sum": lambda r: tf.reduce_sum(r, 1),
    "boolean_mask": lambda r: tf.ragged.boolean_mask(r, r > 0),
    "bincount": lambda ragged_ids: raw.RaggedBincount(
        splits=tf.cast(ragged_ids.row_splits, tf.int64),
        values=ragged_ids.values % 64,
        size=64,
        weights=tf.ones_like(ragged_ids.values),
    ),
    "variant": lambda r: tf.RaggedTensor._from_variant(r._to_variant(True), tf.float32, 1, 0),
    "fill_empty_rows": lambda r: raw.RaggedFillEmptyRows(
        value_rowids=tf.cast(r.value_rowids(), tf.int64), values=r.values, nrows=r.shape[0], default_value=1.0
    ),
    **each(tf.ragged, "cross cross_hashed", lambda f: lambda tags: f([tags, tags])),
}

STRINGS = {
    **each(tf.strings, "length strip lower upper", lambda f: lambda words: f(words)),
    **each(tf.strings, "split bytes_split", lambda f: lambda lines: f(lines)),
    **each(tf.strings, "to_hash_bucket to_hash_bucket_fast", lambda f: lambda words: f(words, 1000)),
    **each(
        tf.strings,
        "unicode_decode unicode_decode_with_offsets unicode_split",
        lambda f: lambda lines: f(lines, "UTF-8"),
    ),
    "to_hash_bucket_strong": lambda words: tf.strings.to_hash_bucket_strong(words, 1000, SEED),
    "fingerprint": lambda rows: tf.fingerprint(rows),
    "fingerprint_strings": lambda words: tf.fingerprint(words),
    "length_characters": lambda lines: tf.strings.length(lines, "UTF8_CHAR"),
    "lower_unicode": lambda lines: tf.strings.lower(lines, "utf-8"),
    "substr": lambda words: tf.strings.substr(words, 1, 3),
    "substr_characters": lambda lines: tf.strings.substr(lines, 1, 9, "UTF8_CHAR"),
    "equal": lambda words: words == "Word1",
    "join": lambda words: tf.strings.join([words, words], "-"),
    "reduce_join": lambda words: tf.strings.reduce_join(tf.reshape(words, [-1, 8]), 1),
    "segment_join": lambda tokens: tf.strings.reduce_join(tokens, 1, separator=" "),
    "split_at": lambda lines: tf.strings.split(lines, ","),
    "split_v1": lambda lines: v1.string_split(lines, " ,"),
    "ngrams": lambda tokens: tf.strings.ngrams(tokens, 2),
    "regex_replace": lambda lines: tf.strings.regex_replace(lines, "[,.]", ""),
    "regex_replace_groups": lambda lines: tf.strings.regex_replace(lines, r"(\d+),", r"<\1>"),
    "regex_replace_characters": lambda lines: tf.strings.regex_replace(lines, "([,¿])", r" \1 "),
    "regex_full_match": lambda words: tf.strings.regex_full_match(words, r"W.*1"),
    "as_string": lambda scores: tf.as_string(scores),
    "as_string_integers": lambda ids: tf.as_string(ids),
    "to_number": lambda numerals: tf.strings.to_number(numerals),
    "unicode_encode": lambda code_points: tf.strings.unicode_encode(code_points, "UTF-8"),
    "unicode_transcode": lambda lines: tf.strings.unicode_transcode(lines, "UTF-8", "UTF-16-BE"),
    "format": lambda x: tf.strings.format("{}", x),
    "encode_base64": lambda lines: tf.io.encode_base64(lines),
    "decode_base64": lambda base64: tf.io.decode_base64(base64),
}

_FIXED = {"id": tf.io.FixedLenFeature([], tf.int64), "dense": tf.io.FixedLenFeature([32], tf.float32)}
_VARYING = {"ids": tf.io.VarLenFeature(tf.int64), "tags": tf.io.RaggedFeature(tf.string)}
_FRAMES = {"frames": tf.io.FixedLenSequenceFeature([16], tf.float32)}
PARSING = {
    "example": lambda examples: tf.io.parse_example(examples, _FIXED),
    "example_varying": lambda examples: tf.io.parse_example(examples, _VARYING),
    "single_example": lambda examples: tf.io.parse_single_example(examples[0], _FIXED | _VARYING),
    "sequence_example": lambda sequences: tf.io.parse_sequence_example(sequences, None, _FRAMES),
    "json_example": lambda json: shape_only(tf.io.decode_json_example(json)),
    "proto": lambda examples: tf.io.decode_proto(examples, "tensorflow.Example", ["features"], [tf.string]).sizes,
    "csv": lambda csv: tf.io.decode_csv(csv, [0.0] * 8 + [0, ""]),
    "raw": lambda blobs: tf.io.decode_raw(blobs, tf.int32),
    "padded_raw": lambda lines: tf.io.decode_raw(lines, tf.uint8, fixed_length=128),
    "serialize_tensor": lambda x: tf.io.serialize_tensor(x),
    "parse_tensor": lambda serialized: tf.io.parse_tensor(serialized, tf.float32),
    "compressed": lambda compressed: tf.io.decode_compressed(compressed, "ZLIB"),
    "read_file": lambda path: tf.io.read_file(path),
    "write_file": lambda path, serialized: tf.io.write_file(f"{path}.copy", serialized),
    "histogram_summary": lambda x: shape_only(raw.HistogramSummary(tag="x", values=x)),
}

LOOKUP = {
    "words": lambda word_table, words: word_table.lookup(words),
    "integers": lambda id_table, flat_ids: id_table.lookup(tf.cast(flat_ids, tf.int64)),
    "initialize": lambda vocabulary: tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(vocabulary, vocabulary), "", experimental_is_anonymous=True
    ).size(),
    "initialize_from_file": lambda vocabulary_file: tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(vocabulary_file, tf.string, -2, tf.int64, -1), -1, experimental_is_anonymous=True
    ).size(),
    "mutable_find": lambda mutable_table, long_ids: mutable_table.lookup(long_ids + 1),
    "mutable_insert": lambda mutable_table, long_ids: mutable_table.insert(long_ids, long_ids),
    "mutable_export": lambda mutable_table: shape_only(mutable_table.export()),
    "dense_find": lambda dense_table, long_ids: dense_table.lookup(long_ids + 1),
    "dense_insert": lambda dense_table, long_ids: dense_table.insert(long_ids, long_ids),
}

_OF_A_MATRIX = {
    **{name: getattr(tf.linalg, name) for name in ("cholesky", "inv", "logdet", "eigvalsh", "expm")},
    "det": lambda m: tf.linalg.det(m / 1.8),
    "qr": lambda m: tf.linalg.qr(m)[1],
    "svd": lambda m: tf.linalg.svd(m)[0],
    "eigh": lambda m: tf.linalg.eigh(m)[0],
    "matmul": lambda m: m @ m,
    "solve": lambda m: tf.linalg.solve(m, m + 1),
    "triangular_solve": lambda m: tf.linalg.triangular_solve(m, m + 1),
    "lstsq": lambda m: tf.linalg.lstsq(m, m + 1),
}
LINALG = {
    **with_gradients({name: of_one(f) for name, f in _OF_A_MATRIX.items()}),
    **with_gradients({f"{name}_batch": of_many(f) for name, f in _OF_A_MATRIX.items()}),
    **each(tf.linalg, "lu slogdet sqrtm pinv", of_one),
    **renamed("batch", each(tf.linalg, "lu sqrtm", of_many)),
    "eig": lambda a: shape_only(tf.linalg.eig(a)),
    "logm": lambda a: tf.linalg.logm(tf.cast(a[:64, :64], tf.complex64)),
    "einsum": lambda maps: tf.einsum("bhqd,bhkd->bhqk", maps, maps),
    "cross": lambda image: tf.linalg.cross(image, image[:, ::-1]),
    **with_gradients({"tridiagonal_solve": lambda diagonals, a: tf.linalg.tridiagonal_solve(diagonals, a)}),
    "tridiagonal_matmul": lambda diagonals, a: tf.linalg.tridiagonal_matmul(diagonals[0], a),
    "banded_triangular_solve": lambda diagonals, a: tf.linalg.banded_triangular_solve(diagonals[0, 1:], a),
}

FAMILIES: dict[str, Cases] = {
    "elementwise": ELEMENTWISE,
    "reductions": REDUCTIONS,
    "segments": SEGMENTS,
    "arrays": ARRAYS,
    "gather": GATHER,
    "scatter": SCATTER,
    "sorting": SORTING,
    "nn": NN,
    "image": IMAGE,
    "signal": SIGNAL,
    "random": RANDOM,
    "sparse": SPARSE,
    "ragged": RAGGED,
    "strings": STRINGS,
    "parsing": PARSING,
    "lookup": LOOKUP,
    "linalg": LINALG,
}
