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
