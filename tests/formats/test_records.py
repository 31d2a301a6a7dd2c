"""TFRecord files, event files and gfile."""

import gzip
import random
import struct

import pytest

from tfcompat._src.formats import events, records
from tfcompat._src.formats.encoding import masked_crc
from tfcompat._src.formats.files import gfile
from tfcompat._src.formats.files.file_object import GFile
from tfcompat._src.protos import messages
from tfcompat._src.types import errors

RECORDS = [b"", b"first", bytes(range(256))]


def write(path, compression, contents=RECORDS):
    with records.TFRecordWriter(path, compression) as writer:
        for record in contents:
            writer.write(record)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_damage_never_changes_a_record(tmp_path, compression):
    path = tmp_path / "données.tfrecord"
    write(path, compression, [*RECORDS, b"x" * 3_000_000])
    assert list(records.RecordReader(path, compression)) == [*RECORDS, b"x" * 3_000_000]
    write(path, compression)
    good, chance, noticed = path.read_bytes(), random.Random(0), 0
    for at in range(len(good)):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 1 << chance.randrange(8)]) + good[at + 1 :]):
            path.write_bytes(bad)
            try:
                found = list(records.RecordReader(path, compression))
                assert found == RECORDS or (len(bad) < len(good) and found == RECORDS[: len(found)])
            except errors.DataLossError as error:
                assert str(path) in error.message
                noticed += 1
    assert noticed > len(good)


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_a_huge_claimed_length_allocates_nothing(tmp_path, compression):
    length = struct.pack("<Q", 2**60)
    data = length + struct.pack("<I", masked_crc(length)) + b"little"
    (tmp_path / "r").write_bytes(gzip.compress(data) if compression else data)
    with pytest.raises(errors.DataLossError, match="truncated record at 0"):
        next(records.RecordReader(tmp_path / "r", compression))


def test_concatenated_gzip_files(tmp_path):
    write(tmp_path / "r", "GZIP")
    (tmp_path / "r").write_bytes((tmp_path / "r").read_bytes() * 2)
    assert list(records.RecordReader(tmp_path / "r", "GZIP")) == RECORDS * 2


def test_event_writers_get_their_own_files_and_readers_follow(tmp_path):
    first, second = events.EventWriter(tmp_path / "logs"), events.EventWriter(tmp_path / "logs")
    assert first.path != second.path
    reader = events.summary_iterator(first.path)
    assert [event.file_version for event in reader] == ["brain.Event:2"]
    first.write(messages.Event(step=7))
    first.close()
    assert [event.step for event in reader] == [7]


def test_gfile_schemes_and_patterns(tmp_path):
    for root in (f"file://{tmp_path}", f"ram://{tmp_path.name}"):
        gfile.makedirs(f"{root}/d")
        for name in (".a", "b[1]", "c"):
            with GFile(f"{root}/d/{name}", "w") as file:
                file.write("one\r\ntwo")
        assert gfile.glob(f"{root}/d/[^c]*") == [f"{root}/d/.a", f"{root}/d/b[1]"]
        assert gfile.glob(rf"{root}/d/b\[1\]") == [f"{root}/d/b[1]"]
        assert list(GFile(f"{root}/d/c")) == ["one\n", "two"]
    with pytest.raises(errors.UnimplementedError, match="scheme 'made.up'"):
        gfile.exists("made.up://place")


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_a_writer_left_open_is_finished_after_its_module_is_cleared(tmp_path, monkeypatch, compression):
    path = tmp_path / "left_open"
    writer = records.TFRecordWriter(path, compression)
    writer.write(b"kept")
    with monkeypatch.context() as exiting:
        exiting.setattr(records, "paths", None)
        del writer
    stored = path.read_bytes()
    assert (gzip.decompress(stored) if compression else stored)[12:-4] == b"kept"
