"""Parsers and tables against Python's own csv module and dictionaries."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@quick
@given(st.lists(st.text('ab,"\r\n é', max_size=5), min_size=2, max_size=4))
def test_csv_reads_what_python_writes(fields):
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    parsed = tf.io.decode_csv(line.getvalue().removesuffix("\r\n"), [""] * len(fields))
    assert [field.numpy().decode() for field in parsed] == fields


@quick
@given(st.lists(st.lists(st.binary(max_size=3), max_size=3), max_size=4))
def test_examples_round_trip(rows):
    examples = [tf.train.Example() for _ in rows]
    for example, row in zip(examples, rows):
        example.features.feature["a"].bytes_list.value.extend(row)
    serialized = tf.constant([example.SerializeToString() for example in examples], tf.string)
    assert tf.io.parse_example(serialized, {"a": tf.io.RaggedFeature(tf.string)})["a"].to_list() == rows


@quick
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 40)), max_size=30))
def test_a_dense_table_acts_as_a_dictionary_and_its_export_restores_it(steps):
    table, copy = (tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, -1, 0, -1, 4) for _ in range(2))
    expected = {}
    for value, (adds, key) in enumerate(steps):
        if adds:
            table.insert([key], [value])
            expected[key] = value
        else:
            table.remove([key])
            expected.pop(key, None)
    tf.raw_ops.LookupTableImportV2(copy.resource_handle, *table.export())
    for each in (table, copy):
        assert each.lookup(list(range(1, 41))).numpy().tolist() == [expected.get(key, -1) for key in range(1, 41)]


def test_errors_name_the_vocabulary_file_and_line(tmp_path):
    path = tmp_path / "vocabulary"
    source = tf.lookup.TextFileInitializer(path, tf.string, 0, tf.int64, 1)
    with pytest.raises(tf.errors.NotFoundError, match="vocabulary"):
        tf.lookup.StaticHashTable(source, -1)
    path.write_text("a\t1\nb\tx\n")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"not a valid int64, in .*vocabulary at line 2"):
        tf.lookup.StaticHashTable(source, -1)


def test_contrib_lookup(tf1):
    words = ["a", "b"]
    ids = tf1.contrib.lookup.index_table_from_tensor(mapping=words, num_oov_buckets=1).lookup(tf1.constant(["b", "z"]))
    back = tf1.contrib.lookup.index_to_string(ids, mapping=words)
    with tf1.Session() as session:
        session.run(tf1.tables_initializer())
        assert [value.tolist() for value in session.run([ids, back])] == [[1, 2], [b"b", b"UNK"]]
