"""The parsers that read a whole batch at once give what those for one record give, errors included."""

import contextlib
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._src.ops.io.kernels import decoding, features, wire
from tfcompat._src.ops.strings.kernels import regex

quick = settings(max_examples=80, deadline=None, derandomize=True, database=None)
KEYS = {
    "": tf.int64,
    "i": tf.int64,
    "f": tf.float32,
    "s": tf.string,
    "a long näme 1": tf.int64,
    "a long näme 2": tf.string,
}
VALUES = {
    tf.int64: st.integers(-(2**63), 2**63 - 1) | st.integers(0, 300),
    tf.float32: st.floats(width=32, allow_nan=False),
    tf.string: st.binary(max_size=3) | st.just(b"\n" * 200),
}


def feature_of(dtype):
    field = {tf.int64: "int64_list", tf.float32: "float_list", tf.string: "bytes_list"}[dtype]
    lists = st.lists(VALUES[dtype], max_size=3) | VALUES[dtype].map(lambda value: [value] * 40)
    return lists.map(lambda values: {field: {"value": values}}) | st.just({})


def maps_of(wrap):
    return st.fixed_dictionaries({}, optional={key: wrap(feature_of(dtype)) for key, dtype in KEYS.items()})


def outcome(function):
    try:
        return [np.asarray(part).tolist() for part in tf.nest.flatten(function(), expand_composites=True)]
    except tf.errors.InvalidArgumentError as error:
        return error.message


def assert_same_both_ways(function, module, limit):
    with mock.patch.object(module, limit, 1):
        at_once = outcome(function)
    with mock.patch.object(module, limit, 10**9):
        assert at_once == outcome(function)


def specs(dtype):
    zero = "" if dtype is tf.string else 0
    fixed = [tf.io.FixedLenFeature([], dtype), tf.io.FixedLenFeature([1], dtype, [zero])]
    return [
        *fixed,
        tf.io.VarLenFeature(dtype),
        tf.io.RaggedFeature(dtype),
        tf.io.FixedLenSequenceFeature([], dtype, True),
    ]


@quick
@given(
    st.lists(maps_of(lambda each: each), min_size=1, max_size=4),
    st.sets(st.sampled_from(sorted(KEYS)[1:]), min_size=1),
    st.integers(0, 4),
)
def test_examples(rows, keys, kind):
    records = [tf.train.Example(features={"feature": row}).SerializeToString() for row in rows]
    spec = {key: specs(KEYS[key])[kind] for key in keys}
    assert_same_both_ways(lambda: tf.io.parse_example(records, spec), features, "_FEWEST_AT_ONCE")
    assert len(wire.Wire(records).features(list(KEYS.items()))) == len(KEYS)  # nothing here is irregular


@quick
@given(
    st.lists(
        maps_of(lambda each: st.lists(each, max_size=3).map(lambda steps: {"feature": steps})), min_size=1, max_size=3
    ),
    st.sampled_from(sorted(KEYS)[1:]),
    st.integers(2, 5),
)
def test_sequence_examples(rows, key, kind):
    records = [tf.train.SequenceExample(feature_lists={"feature_list": row}).SerializeToString() for row in rows]
    spec = {key: [*specs(KEYS[key]), tf.io.FixedLenSequenceFeature([], KEYS[key])][kind]}
    assert_same_both_ways(lambda: tf.io.parse_sequence_example(records, None, spec), features, "_FEWEST_AT_ONCE")
    wire.Wire(records).feature_list(key, KEYS[key])


@quick
@given(st.integers(1, 64), st.integers(1, 3), st.lists(st.sampled_from(["a", "b", "a long näme"]), unique=True))
def test_examples_with_the_same_keys(bits, length, keys):
    numbers = np.random.RandomState(bits).randint(0, 2**bits, (20, len(keys), length), np.uint64).view(np.int64)
    rows = [{key: {"int64_list": {"value": own}} for key, own in zip(keys, row)} for row in numbers.tolist()]
    records = [tf.train.Example(features={"feature": row}).SerializeToString(deterministic=True) for row in rows]
    found = wire.Wire(records).features([("b", tf.int64), ("a long näme", tf.int64)])
    for (key, _), (values, lengths) in found.items():
        assert values.tolist() == (numbers[:, keys.index(key)].ravel().tolist() if key in keys else [])
        assert lengths.tolist() == [length if key in keys else -1] * 20


@quick
@given(st.lists(st.binary(max_size=34) | st.sampled_from([b"", b"\0", b"a\0"]), min_size=1, max_size=6))
def test_many_short_strings(values):
    record = tf.train.Example(features={"feature": {"s": {"bytes_list": {"value": values}}}}).SerializeToString()
    assert wire.Wire([record] * 256).features([("s", tf.string)])["s", tf.string].values.tolist() == values * 256


def test_a_changed_byte_never_gives_other_values_than_protobuf_does():
    row = {"i": {"int64_list": {"value": [1, 300, -1]}}, "f": {"float_list": {"value": [1.5]}}}
    row["s"] = {"bytes_list": {"value": [b"ab", b""]}}
    sound = tf.train.Example(features={"feature": row}).SerializeToString(deterministic=True)
    changed = [
        sound[:at] + bytes([byte]) + sound[at + 1 :] for at in range(len(sound)) for byte in b"\0\1\2\x08\n\x12is\x80"
    ]
    for record in [*changed, *(sound[:end] for end in range(len(sound))), sound * 2]:
        with contextlib.suppress(wire.Irregular):
            found = wire.Wire([sound, record]).features([(key, KEYS[key]) for key in row])
            if all(rows.lengths[1] >= 0 for rows in found.values()):  # what nobody asks for is skipped unread
                parsed = features.Records(np.array([sound, record], object))
                for pair, rows in found.items():
                    np.testing.assert_array_equal(rows.values, parsed.ragged(*pair, tf.int64)[0])


FIELDS = st.sampled_from(
    ["", "1", "-2", " 3", "+4 ", "1.5", "1e3", "1_0", "nan", "0x1", "9" * 10, "1e99", "NA", "a", '"5"', "- 1"]
)


@quick
@given(
    st.lists(st.lists(FIELDS, min_size=1, max_size=3).map(",".join), min_size=1, max_size=2),
    st.lists(st.sampled_from([[7], [0.5], ["z"], np.zeros(0, np.float64)]), min_size=1, max_size=2),
    st.booleans(),
)
def test_csv(lines, defaults, selects):
    columns = list(range(len(defaults))) if selects else None

    def parse():
        return tf.strings.as_string(tf.io.decode_csv(lines, defaults, na_value="NA", select_cols=columns)[-1])

    assert_same_both_ways(parse, decoding, "_FEWEST_BY_COLUMN")


@pytest.mark.parametrize("dtype", [tf.int32, tf.uint32, tf.uint64, tf.float32])
@pytest.mark.parametrize("text", ["1", "-1", "-0", " +2 ", "", "1 2", "2.5", "1e50", "4294967296", "1" * 25, "e", "."])
def test_numbers(text, dtype):
    alone, together = (outcome(lambda n=n: tf.strings.to_number([text] * n, dtype)[0]) for n in (1, 2))
    assert alone == together


@pytest.mark.parametrize(
    "pattern",
    [
        "[,.]",
        "[^a-z]+",
        r"([?.!,])",
        r"\s+",
        "[[:punct:]]",
        r"\p{P}",
        "[]a]",
        r"[\]\\-]",
        "a",
        "ab",
        "(a)+",
        r"\.",
        "[a]|[b]",
        "é",
    ],
)
@pytest.mark.parametrize("rewrite", ["", " ", r" \0\\", r"<\1>", r"x\q"])
def test_simple_patterns_replace_as_re2_does(pattern, rewrite):
    texts = ["", "aab, c.\t\v d?!]\\-", "é, ab"]
    for everywhere in (True, False):
        found = tf.strings.regex_replace(texts, pattern, rewrite, everywhere).numpy().tolist()
        with mock.patch.object(regex, "_ascii_replacer", return_value=None):
            assert found == tf.strings.regex_replace(texts, pattern, rewrite, everywhere).numpy().tolist()


@pytest.mark.parametrize("offset", [0, 9, 13, 2000, 2010, 2012, 2017, 69999])
def test_records_before_a_damaged_one_are_all_given(tmp_path, offset):
    path = tmp_path / "records"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for number in range(3500):
            writer.write(number.to_bytes(4))
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)
    found = []
    with pytest.raises(tf.errors.DataLossError, match=f"record at {offset // 20 * 20} "):
        found.extend(tf.data.TFRecordDataset(str(path)).as_numpy_iterator())
    assert found == [number.to_bytes(4) for number in range(offset // 20)]
