"""Every format gives back what it was given, and refuses what is damaged."""

import os
import pathlib
import random
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfcompat._src.formats.checkpoint import checkpoint_writer, checkpoints, slices, table
from tfcompat._src.formats.checkpoint.contents import Item
from tfcompat._src.formats.encoding import unsnappy
from tfcompat._src.formats.files import gfile
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, errors

FORMATS = ["orbax", "tensorflow", "v1"]
NUMERIC = [dtype for dtype in dtypes.BY_ENUM.values() if not dtype.is_ref and (dtype.is_numeric or dtype.is_bool)]
MATRIX = np.arange(60, dtype=np.float32).reshape(10, 6)
STRINGS = np.array([[b"", b"a\0"], [b"\xff" * 200, "é".encode()]], object)


def save(prefix, items, format):
    if format == "v1":
        checkpoints.write_v1(prefix, items)
    else:
        checkpoint_writer.write(prefix, items, format)
    return checkpoints.open_reader(prefix)


def all_files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("format", FORMATS)
def test_every_type_and_odd_name_comes_back(tmp_path, format):
    items = [Item(d.name, np.array([[0, 1, 1], [1, 0, 1]]).astype(d.numpy), dtype=d) for d in NUMERIC]
    odd = ["a", "a/", "a/0", "a/b", "a.b", "../up", "/.ATTRIBUTES/V", "é b", "50%", "a/.zarray", "new\nline"]
    items += [Item(name, np.array(number)) for number, name in enumerate(odd)]
    items += [Item("strings", STRINGS), Item("empty", np.zeros((0, 3))), Item("turned", MATRIX.T)]
    reader = save(tmp_path / "my modèl", items, format)
    assert reader.format == format
    assert set(reader.entries) == {item.name for item in items}
    for item in items:
        value = reader.read(item.name, dtype=item.dtype)
        assert (value.dtype, value.shape, value.tolist()) == (item.value.dtype, item.value.shape, item.value.tolist())
    assert all(path.name.startswith("my modèl") for path in tmp_path.iterdir())


@pytest.mark.parametrize("format", FORMATS)
def test_slices_are_read_however_they_were_cut(tmp_path, format):
    items = [Item("w", MATRIX[:4], "10 6 0,4:-"), Item("w", MATRIX[4:], "10 6 4,6:-")]
    reader = save(tmp_path / "c", [*items, Item("part", MATRIX[:4], "10 6 0,4:-"), Item("b", MATRIX)], format)
    np.testing.assert_array_equal(reader.read("w"), MATRIX)
    np.testing.assert_array_equal(reader.read("w", "10 6 3,3:1,2"), MATRIX[3:6, 1:3])
    np.testing.assert_array_equal(reader.read("b", "10 6 -:5,1"), MATRIX[:, 5:])
    np.testing.assert_array_equal(reader.read("part", "10 6 1,2:-"), MATRIX[1:3])
    with pytest.raises(errors.InvalidArgumentError, match="sufficient slices.*part"):
        reader.read("part")
    with pytest.raises(errors.InvalidArgumentError, match="= w; shape"):
        reader.read("w", "11 6 0,4:-")
    with pytest.raises(errors.InvalidArgumentError, match="= w; expected dtype int32"):
        reader.read("w", dtype=dtypes.int32)
    with pytest.raises(errors.NotFoundError, match="Key v not found"):
        reader.read("v")


@pytest.mark.parametrize("format", checkpoints.FORMATS)
def test_merge(tmp_path, format):
    checkpoint_writer.write(tmp_path / "t/0", [Item("w", MATRIX[:4], "10 6 0,4:-"), Item("s", STRINGS)], format)
    checkpoint_writer.write(tmp_path / "t/1", [Item("w", MATRIX[4:], "10 6 4,6:-")], format)
    checkpoint_writer.merge([tmp_path / "t/0", tmp_path / "t/1"], tmp_path / "c")
    reader = checkpoints.open_reader(tmp_path / "c")
    np.testing.assert_array_equal(reader.read("w"), MATRIX)
    assert (reader.format, reader.read("s").tolist()) == (format, STRINGS.tolist())
    assert not os.listdir(tmp_path / "t")


def test_overwriting_leaves_only_the_new_files(tmp_path):
    prefix, expected = tmp_path / "c", {"orbax": "c.orbax", "tensorflow": "c.data-00000-of-00001"}
    for step, format in enumerate(["orbax", "orbax", "tensorflow", "tensorflow", "orbax"]):
        assert save(prefix, [Item("v", np.array(step))], format).read("v") == step
        assert set(os.listdir(tmp_path)) == {"c.index", expected[format]}
    assert save(prefix, [], "orbax").entries == {}
    checkpoints.delete(prefix)
    assert not os.listdir(tmp_path)


def test_plain_orbax_opens_it_and_it_can_be_handled_as_files(tmp_path):
    import orbax.checkpoint as ocp

    items = [Item("dense/w", MATRIX[:4], "10 6 0,4:-"), Item("dense/w", MATRIX[4:], "10 6 4,6:-")]
    save(tmp_path / "c", items, "orbax")
    np.testing.assert_array_equal(ocp.PyTreeCheckpointer().restore(tmp_path / "c.orbax")["dense/w"], MATRIX)
    for path in gfile.glob(tmp_path / "c.*"):
        gfile.copy(path, path.replace("/c.", "/best."))
        gfile.remove(path)
    np.testing.assert_array_equal(checkpoints.open_reader(tmp_path / "best").read("dense/w"), MATRIX)


@pytest.mark.parametrize("format", checkpoints.FORMATS)
def test_paths_to_a_part_work_and_a_folder_gets_advice(tmp_path, format):
    save(tmp_path / "c", [Item("w", MATRIX)], format)
    for path in tmp_path.iterdir():
        assert list(checkpoints.open_reader(path).entries) == ["w"]
    with pytest.raises(errors.NotFoundError, match="Pass a checkpoint's prefix"):
        checkpoints.open_reader(tmp_path)


def test_bad_items_are_refused_before_anything_is_written(tmp_path):
    huge = np.broadcast_to(False, (2, 1024, 1024, 1024))
    with pytest.raises(errors.InvalidArgumentError, match="too large to serialize"):
        checkpoints.write_v1(tmp_path / "c", [Item("v", huge)])
    for items in ([Item("w", MATRIX)] * 2, [Item("w", MATRIX, "20 6 0,4:-")], [Item("w", MATRIX, "5 6 0,10:-")]):
        with pytest.raises(errors.InvalidArgumentError):
            checkpoint_writer.write(tmp_path / "c", items, "tensorflow")
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("format", FORMATS)
def test_damage_is_reported_or_harmless(tmp_path, format):
    values = {"w": MATRIX, "s": STRINGS}
    save(tmp_path / "c", [Item(name, value) for name, value in values.items()], format)
    chance, noticed = random.Random(0), 0
    for path in all_files(tmp_path):
        good = path.read_bytes()
        for _ in range(15 if format == "orbax" else 150):
            at = chance.randrange(len(good))
            flipped = good[:at] + bytes([good[at] ^ 1 << chance.randrange(8)]) + good[at + 1 :]
            path.write_bytes(chance.choice([good[:at], flipped]))
            try:
                reader = checkpoints.open_reader(tmp_path / "c")
                assert all(reader.read(name).tolist() == value.tolist() for name, value in values.items())
            except errors.DataLossError as error:
                assert str(tmp_path / "c") in error.message
                noticed += 1
        path.write_bytes(good)
    assert noticed > 30


def test_fuzzed_index_entries_with_good_checksums_raise_only_op_errors(tmp_path):
    items = [Item("w", MATRIX[:4], "10 6 0,4:-"), Item("w", MATRIX[4:], "10 6 4,6:-"), Item("s", STRINGS)]
    chance = random.Random(1)
    for format, name in (("tensorflow", "c.index"), ("v1", "c")):
        save(tmp_path / "c", items, format)
        rows = list(table.Table(str(tmp_path / name)))
        for _ in range(400):
            changed = list(rows)
            key, value = changed[row := chance.randrange(len(rows))]
            at = chance.randrange(len(value))
            changed[row] = key, value[:at] + chance.randbytes(chance.choice([1, 1, 3])) + value[at + 1 :]
            with open(tmp_path / name, "wb") as file:
                table.write(file, changed)
            try:
                reader = checkpoints.open_reader(tmp_path / "c")
                assert all(reader.read(each).shape == entry.shape for each, entry in reader.entries.items())
            except errors.OpError:
                pass


def test_a_claimed_size_is_checked_before_allocating(tmp_path):
    save(tmp_path / "c", [Item("w", MATRIX)], "tensorflow")
    rows = dict(table.Table(str(tmp_path / "c.index")))
    record = messages.BundleEntryProto.FromString(rows[b"w"])
    record.shape.dim[0].size, record.size = 2**45, 2**45 * 24
    with open(tmp_path / "c.index", "wb") as file:
        table.write(file, {**rows, b"w": record.SerializeToString()}.items())
    with pytest.raises(errors.DataLossError, match="c.data-00000-of-00001"):
        checkpoints.open_reader(tmp_path / "c").read("w")


def test_the_first_version_of_our_orbax_layout_opens(tmp_path):
    shutil.copytree(pathlib.Path(__file__).parent / "orbax_version_1", tmp_path / "moved")
    reader = checkpoints.open_reader(tmp_path / "moved/model")
    np.testing.assert_array_equal(reader.read("dense/w"), MATRIX)
    assert (reader.read("s").tolist(), reader.read("empty").shape) == (STRINGS.tolist(), (0, 3))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(-1, 2**62), st.integers(-1, 2**62))
def test_slice_keys_sort_as_their_numbers(a, b):
    assert (slices.table_key("w", ((0, a),)) < slices.table_key("w", ((0, b),))) == (a < b)


def test_snappy():
    assert unsnappy(b"\x0c\x04ab\x0d\x02\x0a\x03\x00") == b"ababababa" + b"aba"
    with pytest.raises(ValueError):
        unsnappy(b"\xff\xff\xff\xff\x0f\x04ab")
