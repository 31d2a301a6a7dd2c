"""String ops, against Python's own string methods and values recorded from TensorFlow."""

import functools

import numpy as np
import tensorflow as tf

from conformance import harness

case = functools.partial(harness.case, xla=False)
refusal = functools.partial(harness.refusal, xla=False)
strings = tf.strings


def replacing(name, text, pattern, rewrite, expected):
    return case(name, lambda x: strings.regex_replace(x, pattern, rewrite), [[text]], [expected])


class StringTest(harness.Suite):
    cases = [
        case("length", lambda x: (strings.length(x), strings.length(x, "UTF8_CHAR")), [["né", ""]], ([3, 0], [2, 0])),
        case("substr", lambda x: strings.substr(x, [1, -2], [2, 9], "UTF8_CHAR"), ["héllo"], ["él", "lo"]),
        case("upper", lambda x: (strings.upper(x), strings.upper(x, "utf-8")), [["aé"]], (["Aé"], ["AÉ"])),
        case("join", lambda x: strings.join([x, "z"], "-"), [["a", "b"]], ["a-z", "b-z"]),
        case("reduce_join", lambda x: strings.reduce_join(x, [0, 1]), [[["a", "b"], ["c", "d"]]], "acbd"),
        case("split", lambda x: strings.split(x, ","), [["a,,b", ""]], (["a", "", "b", ""], [0, 3, 4])),
        case("ngrams", lambda x: strings.ngrams(x, 2, pad_values="_"), [["a", "b"]], ["_ a", "a b", "b _"]),
        case("as_string", lambda x: tf.as_string(x, 1, width=5, fill="0"), [[1.25, -3.0]], ["001.2", "-03.0"]),
        case("to_number", strings.to_number, [[" 1e3", "-.5", "0x10"]], [1000, -0.5, 16]),
        case("decode_raw", lambda x: tf.io.decode_raw(x, tf.int16, False), [["\1\2\0\3"]], [[258, 3]]),
        case("base64", lambda x: (tf.io.encode_base64(x), tf.io.decode_base64(x)), [["YWI"]], (["WVdJ"], ["ab"])),
        case(
            "malformed_utf8_is_replaced",
            lambda x: strings.unicode_decode_with_offsets(x, "UTF-8"),
            [b"a\xff\xe2\x82\xc3\xa9"],
            ([97, 0xFFFD, 0xFFFD, 233], [0, 1, 2, 4]),
        ),
        case("unicode_encode", lambda x: strings.unicode_encode(x, "UTF-8"), [np.int32([[104, 233]])], ["hé"]),
        replacing("no_empty_match_after_a_match", "abc", "b*", "-", "-a-c-"),
        replacing("dollar_is_only_the_very_end", "a\n", "$", "!", "a\n!"),
        replacing("word_characters_are_ascii", "aé", r"(\w)", r"\1\1", "aaé"),
        replacing("named_classes", "Hé, x", r"[[:punct:]]|\p{Lu}", r"<\0>", "<H>é<,> x"),
        replacing("flags_start_where_they_stand", "aB AB", "a(?i)b", "_", "_ AB"),
        refusal("look_ahead", lambda x: strings.regex_full_match(x, "(?=a)a"), ["a"], match="Invalid pattern"),
        refusal("underscore_in_a_number", strings.to_number, ["1_0"], match="could not correctly convert"),
        refusal("uneven_raw_strings", lambda x: tf.io.decode_raw(x, tf.uint8), [["a", "bc"]], match="same size"),
    ]
