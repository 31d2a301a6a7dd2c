"""Tables under random inserts, removals and look-ups of every size, against a dictionary."""

import numpy as np
import pytest

import tfcompat as tf

lookup = tf.lookup.experimental


def new_table(is_dense, dtype, default):
    if not is_dense:
        return lookup.MutableHashTable(dtype, tf.int64, default)
    reserved = (b"empty", b"deleted") if dtype is tf.string else (2**31 - 1, 2**31 - 2)
    return lookup.DenseHashTable(dtype, tf.int64, default, *reserved, initial_num_buckets=4)


@pytest.mark.parametrize("is_dense", [False, True])
@pytest.mark.parametrize(("dtype", "default"), [(tf.int64, -1), (tf.int32, [-1, -2]), (tf.string, -1)])
def test_a_table_holds_what_a_dictionary_does(is_dense, dtype, default):
    rng, table, held = np.random.default_rng(0), new_table(is_dense, dtype, default), {}
    pool = rng.integers(-(2**30), 2**30, 4000)
    pool = pool.astype("S").astype(object) if dtype is tf.string else pool.astype(dtype.as_numpy_dtype)
    for action in rng.choice(["insert", "remove", "find", "reload"], 80, p=[0.35, 0.1, 0.5, 0.05]):
        keys = rng.choice(pool, rng.choice([1, 7, 600, 3000]))
        if action == "insert":
            table.insert(keys, values := rng.integers(10**6, size=(len(keys), *np.shape(default))))
            held.update(zip(keys.tolist(), values.tolist()))
        elif action == "remove":
            table.remove(tf.constant(keys))
            for key in keys.tolist():
                held.pop(key, None)
        elif action == "reload":
            exported, table = table.export(), new_table(is_dense, dtype, default)
            tf.raw_ops.LookupTableImportV2(table_handle=table.resource_handle, keys=exported[0], values=exported[1])
        assert table.size() == len(held)
        assert table.lookup(keys).numpy().tolist() == [held.get(key, default) for key in keys.tolist()]
    if not is_dense:
        assert list(zip(*(part.numpy().tolist() for part in table.export()))) == list(held.items())


def test_what_a_table_handed_out_or_was_given_stays_apart_from_it():
    table, keys = lookup.MutableHashTable(tf.int64, tf.int64, -1), tf.constant([1, 2], tf.int64)
    tf.raw_ops.LookupTableImportV2(table_handle=table.resource_handle, keys=keys, values=keys)
    found, (_, exported) = table.lookup(keys), table.export()
    table.insert(keys, keys * 10)
    assert [each.numpy().tolist() for each in (keys, found, exported)] == [[1, 2]] * 3


def test_a_vocabulary_of_many_blocks_keeps_its_lines(tmp_path):
    words = [b"w%d" % number for number in range(30000)]
    (path := tmp_path / "words").write_bytes(b"\r\n".join([*words, b"\r"]))
    table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1), -1)
    assert table.lookup(tf.constant(words)).numpy().tolist() == list(range(table.size()))
