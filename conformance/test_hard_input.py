"""Damaged images, patterns that only RE2 takes, and copies of files with modes and links."""

import os
import struct
import tempfile
import zlib

import tensorflow as tf
from absl.testing import parameterized


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(width, height, rows, bits=8, colour=0, interlaced=0, extra=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, interlaced))
    return b"\x89PNG\r\n\x1a\n" + header + extra + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


ROW = bytes(range(9))
WHOLE = png(8, 8, ROW * 8)


class ImageTest(parameterized.TestCase):
    @parameterized.named_parameters(
        ("a_row_short", png(8, 8, ROW * 7)),
        ("short_16_bit", png(4, 8, ROW * 7, bits=16)),
        ("short_palette", png(8, 8, ROW * 3, colour=3, extra=chunk(b"PLTE", bytes(range(48))))),
        ("short_interlaced", png(8, 8, bytes(78), interlaced=1)),
        ("no_end", WHOLE[:-12]),
        ("bad_checksum", WHOLE[:-13] + bytes([WHOLE[-13] ^ 1]) + WHOLE[-12:]),
        ("too_large", png(60000, 60000, ROW)),
    )
    def test_refused(self, data):
        with self.assertRaises(tf.errors.InvalidArgumentError):
            tf.io.decode_png(data)

    @parameterized.named_parameters(
        ("blank_interlaced", png(8, 8, bytes(79), interlaced=1), 0),
        ("long_text", png(8, 8, ROW * 8, extra=chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(2**21)))), 288),
        ("bytes_after_the_end", WHOLE + bytes(20), 288),
    )
    def test_accepted(self, data, total):
        self.assertEqual(tf.io.decode_png(data).numpy().sum(), total)

    def test_a_jpegs_shape_needs_a_jpeg(self):
        self.assertEqual(list(tf.io.extract_jpeg_shape(tf.io.encode_jpeg(tf.zeros([2, 3, 1], tf.uint8)))), [2, 3, 1])
        with self.assertRaises(tf.errors.InvalidArgumentError):
            tf.io.extract_jpeg_shape(WHOLE)


class RegexTest(parameterized.TestCase):
    def test_nested_repeats_take_linear_time(self):
        self.assertFalse(tf.strings.regex_full_match("word " * 200 + "!", r"(\w+\s?)+"))

    @parameterized.parameters(
        ("a αβ", r"\p{Greek}+", r"<\0>", True, "a <αβ>"),
        ("éxa", "x*", "-", True, "-é-a-"),
        ("ab", "a", r"-\q-", True, "-b"),
        ("ab", "a", r"-\q-", False, "ab"),
        ("ab", "a", r"\1", True, "ab"),
    )
    def test_replace(self, text, pattern, rewrite, everywhere, expected):
        self.assertEqual(tf.strings.regex_replace(text, pattern, rewrite, everywhere).numpy().decode(), expected)

    @parameterized.parameters(r"(a)\1", "(?<!a)b", "a++", "a{1001}", "[a")
    def test_refused(self, pattern):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Invalid pattern"):
            tf.strings.regex_full_match("a", pattern)


class CopyTest(parameterized.TestCase):
    def file(self, name, mode):
        path = os.path.join(self.enter_context(tempfile.TemporaryDirectory()), name)
        with open(path, "w") as file:
            file.write(name)
        os.chmod(path, mode)
        return path

    def test_a_new_file_has_the_sources_mode(self):
        source = self.file("new", 0o700)
        tf.io.gfile.copy(source, source + "2")
        self.assertEqual(os.stat(source + "2").st_mode & 0o777, 0o700)

    @parameterized.parameters((os.symlink,), (os.link,))
    def test_an_old_file_keeps_its_mode_and_its_links(self, link):
        old = self.file("old", 0o660)
        link(old, old + "2")
        tf.io.gfile.copy(self.file("new", 0o644), old + "2", overwrite=True)
        with open(old) as file:
            self.assertEqual((file.read(), os.stat(old).st_mode & 0o777), ("new", 0o660))
