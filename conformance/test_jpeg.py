"""Decoded JPEG pixels, to the bit. The checksums were recorded from TensorFlow 2.21."""

import zlib
from pathlib import Path

import tensorflow as tf
from absl.testing import parameterized


class JpegTest(tf.test.TestCase, parameterized.TestCase):
    @parameterized.parameters(
        ({}, 3569596387),
        ({"channels": 1}, 3282876866),
        ({"channels": 3}, 3569596387),
        ({"fancy_upscaling": False}, 2479540988),
        ({"ratio": 2}, 3915422723),
        ({"dct_method": "INTEGER_ACCURATE"}, 3641545383),
    )
    def test_pixels(self, options, checksum):
        data = (Path(__file__).parent / "recorded" / "noise.jpg").read_bytes()
        self.assertEqual(zlib.crc32(tf.io.decode_jpeg(data, **options).numpy().tobytes()), checksum)

    @parameterized.parameters(
        ([0, 0, 9, 8], 1, 3724223813),
        ([3, 16, 10, 5], 1, 1892841201),
        ([4, 16, 7, 2], 1, 1092674045),
        ([5, 3, 8, 12], 1, 2251603738),
        ([1, 2, 6, 10], 1, 2359539303),
        ([1, 2, 6, 10], 2, 144895240),
    )
    def test_a_crop_does_not_blend_colours_across_its_edges(self, window, ratio, checksum):
        data = (Path(__file__).parent / "recorded" / "noise.jpg").read_bytes()
        pixels = tf.io.decode_and_crop_jpeg(data, window, ratio=ratio)
        self.assertEqual(zlib.crc32(pixels.numpy().tobytes()), checksum)
