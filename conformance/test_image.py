"""`tf.image`, with its gradients, against values recorded from TensorFlow."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import refusal, uniform
from conformance.recording import Recording

recording = Recording("image")
case = recording.case
image, v1 = tf.image, tf.compat.v1.image
BATCH, PHOTO = uniform(2, 7, 5, 1), uniform(5, 6, 3)
BYTES = uniform(9, 10, 4, high=256, dtype=np.uint8)
WORDS = uniform(3, 5, 4, high=65536, dtype=np.uint16)
RAMPS = np.uint8(np.indices((21, 26, 3)).T @ [3, 5, 30]).T.copy()
CORNERS = np.concatenate([uniform(30, 2), uniform(30, 2) + uniform(30, 2, high=0.7, seed=1)], 1)
SCORES = uniform(30)
CROPS = np.float32([[0.1, 0.2, 0.8, 0.9], [0.95, 0.85, -0.25, 0.15]])
HOST = {"xla": False}
LOOSE = {"tolerance": 1e-4}


def both_ways(resize, **options):
    return lambda x: [resize(x, size, **options) for size in ([3, 8], [16, 1])]


def projected(interpolation, fill_mode):
    def function(x):
        transforms = [[1.3, 0.4, -6.2, -0.3, 1.9, -2.1, 0.01, 0.02]]
        options = {"interpolation": interpolation, "fill_mode": fill_mode, "fill_value": 0.5}
        return tf.raw_ops.ImageProjectiveTransformV3(images=x, transforms=transforms, output_shape=[8, 9], **options)

    return function


class ResizeTest(harness.Suite):
    cases = [
        *(
            case(m, both_ways(image.resize, method=m), [BATCH], 1, **LOOSE)
            for m in ("bilinear", "nearest", "bicubic", "lanczos3")
        ),
        *(
            case(f"antialiased_{m}", both_ways(image.resize, method=m, antialias=True), [BATCH], 1, **HOST, **LOOSE)
            for m in ("bilinear", "bicubic", "lanczos5", "gaussian", "mitchellcubic")
        ),
        *(
            case(
                f"v1_{m}_{aligned}",
                both_ways(v1.resize, method=m, align_corners=aligned),
                [BATCH],
                int(m != 3),
                **HOST,
                **LOOSE,
            )
            for m in range(4)
            for aligned in (False, True)
        ),
        case("shrink_far", lambda x: image.resize(x, [2, 2], antialias=True), [uniform(40, 30, 1)], 1, **LOOSE),
        case("aspect", lambda x: image.resize(x, [4, 9], preserve_aspect_ratio=True), [BYTES], **LOOSE),
        case("letterbox", lambda x: [image.resize_with_pad(x, 4, 9), v1.resize_image_with_pad(x, 9, 4)], [PHOTO]),
        case(
            "crops",
            lambda x, b: image.crop_and_resize(x, b, [1, 0], [4, 3], extrapolation_value=2),
            [BATCH, CROPS],
            1,
            **LOOSE,
        ),
        case(
            "crops_nearest",
            lambda x, b: image.crop_and_resize(x, b, [1, 0], [1, 3], "nearest"),
            [BATCH, CROPS],
            1,
            **HOST,
            **LOOSE,
        ),
        case("projected", projected("BILINEAR", "CONSTANT"), [BATCH], 1, **LOOSE),
        *(case(f"projected_{m}", projected("NEAREST", m), [BATCH], **HOST) for m in ("REFLECT", "WRAP", "NEAREST")),
        *(
            case(
                f"glimpse_{c}_{n}",
                lambda x, c=c, n=n: image.extract_glimpse(x, [3, 4], CROPS[:, :2], c, n, "zero"),
                [BATCH],
                **HOST,
            )
            for c in (False, True)
            for n in (False, True)
        ),
        refusal("no_pixels", lambda x: image.resize(x, [0, 2]), [BATCH], "must be positive", **HOST),
    ]


class GeometryTest(harness.Suite):
    cases = [
        case(
            "turns",
            lambda x, k: [image.rot90(x, k), image.rot90(x), image.flip_up_down(x), image.transpose(x)],
            [BATCH, 3],
            **HOST,
        ),
        case("crop_or_pad", lambda x: [image.resize_with_crop_or_pad(x, 2, 9), image.central_crop(x, 0.4)], [PHOTO]),
        case(
            "patches",
            lambda x: image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME"),
            [PHOTO[None]],
            1,
        ),
        case("random_crop", lambda x: image.stateless_random_crop(x, [2, 2, 3], [1, 2]), [PHOTO]),
        case(
            "random_flips",
            lambda x: [image.stateless_random_flip_left_right(y, [s, 2]) for y in (x, x[0]) for s in range(3)],
            [BATCH],
            **HOST,
        ),
        refusal("outside", lambda x: image.crop_to_bounding_box(x, 3, 0, 3, 1), [PHOTO], "height must be >="),
    ]


class ColourTest(harness.Suite):
    cases = [
        case("hsv", lambda x: [image.rgb_to_hsv(x), image.hsv_to_rgb(tf.stop_gradient(x))], [PHOTO], **LOOSE),
        case("hsv_gradient", image.rgb_to_hsv, [PHOTO], 1, tolerance=1e-3, **HOST),
        case(
            "spaces",
            lambda x: [f(x) for f in (image.rgb_to_yiq, image.yiq_to_rgb, image.rgb_to_yuv, image.yuv_to_rgb)],
            [PHOTO],
            **HOST,
        ),
        case(
            "tone",
            lambda x: [image.adjust_hue(x, -0.3), image.adjust_saturation(x, 1.7), image.adjust_contrast(x, 2.0)],
            [PHOTO],
        ),
        case(
            "tone_of_bytes",
            lambda x: [image.adjust_brightness(x, 0.2), image.adjust_gamma(x, 0.5), image.rgb_to_grayscale(x)],
            [BYTES[..., :3]],
            **HOST,
        ),
        case("standardized", image.per_image_standardization, [BYTES], **HOST),
        case("random_hue", lambda x: image.stateless_random_hue(x, 0.4, [1, 2]), [PHOTO], **HOST),
        case(
            "edges",
            lambda x: [image.sobel_edges(x), image.image_gradients(x), image.total_variation(x)],
            [BATCH],
            **HOST,
        ),
        case("likeness", lambda a, b: [image.psnr(a, b, 1), image.ssim(a, b, 1, 4)], [BATCH, BATCH**2], 1, **LOOSE),
        case("multiscale", lambda a: image.ssim_multiscale(a, a // 2, 255, (0.3, 0.7), 3), [BYTES], **HOST, **LOOSE),
    ]


def distorted(seed):
    return image.stateless_sample_distorted_bounding_box([37, 50, 3], CROPS[None, :1], [seed, 1], 0.6)


class BoxTest(harness.Suite):
    cases = [
        case("suppression", lambda b, s: image.non_max_suppression(b, s, 12, 0.2, 0.1), [CORNERS, SCORES], **HOST),
        case(
            "soft",
            lambda b, s: image.non_max_suppression_with_scores(b, s, 20, 0.3, 0.2, 0.4),
            [CORNERS, SCORES],
            **HOST,
        ),
        case(
            "overlaps", lambda o, s: image.non_max_suppression_overlaps(o, s, 9, 0.8), [uniform(30, 30), SCORES], **HOST
        ),
        case(
            "padded_in_given_order",
            lambda b, s: image.non_max_suppression_padded(b, s, 14, 0.2, 0.3, True, sorted_input=True),
            [CORNERS, SCORES],
            unknown_shapes=False,
            **HOST,
        ),
        case(
            "padded",
            lambda b, s: image.non_max_suppression_padded(b, s, 14, 0.2, 0.3, True),
            [CORNERS.reshape(2, 15, 4), SCORES.reshape(2, 15)],
            unknown_shapes=False,
            **HOST,
        ),
        case(
            "combined",
            lambda b, s: image.combined_non_max_suppression(b, s, 3, 8, 0.2),
            [CORNERS.reshape(2, 15, 1, 4), uniform(2, 15, 2)],
            **HOST,
        ),
        case(
            "drawn",
            lambda x: v1.draw_bounding_boxes(x, CORNERS[None, :10] - 0.2),
            [np.full((1, 16, 16, 3), 0.25, np.float32)],
            **HOST,
        ),
        case("distorted", lambda: [distorted(seed) for seed in range(6)], [], **HOST),
    ]


def through_png(pixels, dtype):
    encoded = tf.io.encode_png(pixels)
    return [tf.io.decode_png(encoded, channels, dtype) for channels in (0, 1, 3, 4)]


def cut_jpeg(pixels, **options):
    data = tf.io.encode_jpeg(tf.tile(pixels, [3, 2, 1]), quality=80)
    return tf.io.decode_jpeg(tf.strings.substr(data, 0, tf.strings.length(data) - 150), **options)


def through_jpeg(pixels, **options):
    return tf.io.decode_jpeg(tf.io.encode_jpeg(pixels, quality=80), dct_method="INTEGER_ACCURATE", **options)


def bitmap():
    header = b"BM" + np.int32([0, 0, 54, 40, 3, 2, 1 + (24 << 16), 0, 0, 0, 0, 0, 0]).tobytes()
    return header + bytes(range(24))


TWO_FRAMES = bytes.fromhex(
    "474946383761020001008100000102030000090000000000002c000000000200010000080500010408080021f90401000002002c000000"
    "000100010081070809000009000000000000080400010404003b"
)


class FileTest(harness.Suite):
    cases = [
        *(case(f"png_{n}", lambda x: through_png(x, tf.uint8), [BYTES[..., :n]], **HOST) for n in (1, 2, 3, 4)),
        *(case(f"wide_png_{n}", lambda x: through_png(x, tf.uint16), [WORDS[..., :n]], **HOST) for n in (1, 2, 3, 4)),
        case(
            "png_widths",
            lambda a, b: [through_png(a, tf.uint16)[0], through_png(b, tf.uint8)[0]],
            [BYTES, WORDS],
            **HOST,
        ),
        case(
            "jpeg", lambda x: [through_jpeg(x), through_jpeg(x, channels=1), through_jpeg(x, ratio=2)], [RAMPS], **HOST
        ),
        case("jpeg_cut_short", lambda x: cut_jpeg(x, acceptable_fraction=0.3), [RAMPS], **HOST),
        refusal("jpeg_too_short", lambda x: cut_jpeg(x, acceptable_fraction=0.99), [RAMPS], "Invalid JPEG|Uncompress"),
        case("any_as_floats", lambda x: tf.io.decode_image(tf.io.encode_png(x), dtype=tf.float32), [BYTES], **HOST),
        case("bmp", lambda: [tf.io.decode_bmp(bitmap()), tf.io.decode_image(bitmap(), 4, tf.uint16)], [], **HOST),
        harness.case(
            "gif",
            lambda: tf.io.decode_gif(TWO_FRAMES),
            [],
            np.uint8([[[[1, 2, 3], [0, 0, 9]]], [[[7, 8, 9], [0, 0, 9]]]]),
            **HOST,
        ),
        refusal(
            "not_an_image", lambda: tf.io.decode_image(b"words, not pixels"), [], "Unknown image file format", **HOST
        ),
        refusal(
            "cut_short",
            lambda x: tf.io.decode_png(tf.strings.substr(tf.io.encode_png(x), 0, 90)),
            [BYTES],
            "Invalid PNG",
            **HOST,
        ),
    ]
