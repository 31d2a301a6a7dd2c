"""The sorted key-value table (LevelDB's layout) that holds a V2 index and a whole V1 checkpoint."""

import bisect
import struct
from collections.abc import Iterable, Iterator
from typing import IO

from tfcompat._src.formats.encoding import crc32c, mask, masked_crc, read_varint, unsnappy, varint
from tfcompat._src.formats.files import paths
from tfcompat._src.formats.files.held_files import HeldFile, hold
from tfcompat._src.types.checks import invalid

_MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER_BYTES = 48
_TRAILER_BYTES = 5
_BLOCK_BYTES = 256 << 10
MAX_KEY_BYTES = 1 << 14


def write(file: IO[bytes], entries: Iterable[tuple[bytes, bytes]]) -> None:
    """Writes entries that come in increasing order of key."""
    index: list[tuple[bytes, bytes]] = []
    pending: list[tuple[bytes, bytes]] = []
    size = 0
    for key, value in entries:
        if len(key) > MAX_KEY_BYTES:
            raise invalid(f"A checkpoint key may have {MAX_KEY_BYTES} bytes; {key[:60]!r}... has {len(key)}.")
        pending.append((key, value))
        size += len(key) + len(value)
        if size >= _BLOCK_BYTES:
            index.append((key, _write_block(file, pending)))
            pending, size = [], 0
    if pending:
        index.append((pending[-1][0], _write_block(file, pending)))
    handles = _write_block(file, []) + _write_block(file, index)
    file.write(handles.ljust(_FOOTER_BYTES - len(_MAGIC), b"\0") + _MAGIC)


def _write_block(file: IO[bytes], entries: list[tuple[bytes, bytes]]) -> bytes:
    """Writes each key in full, so every entry is a restart point. Returns the block's handle."""
    start, crc, size = file.tell(), 0, 0
    restarts: list[int] = []
    parts: list[bytes] = []
    for key, value in entries:
        restarts.append(size)
        head = b"\0" + varint(len(key)) + varint(len(value)) + key
        parts += head, value
        size += len(head) + len(value)
    for part in parts if size > 2 * _BLOCK_BYTES else [b"".join(parts)]:  # a large value is not copied
        file.write(part)
        crc = crc32c(part, crc)
    restarts = restarts or [0]
    tail = struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))
    file.write(tail + b"\0" + struct.pack("<I", mask(crc32c(tail + b"\0", crc))))
    return varint(start) + varint(size + len(tail))


class Table:
    """Reads a table, checking each block's place and checksum. Damage raises DataLossError."""

    def __init__(self, path: str, file: HeldFile | None = None) -> None:
        self.path, self._file = path, file or hold(path)
        self.size = self._file.size
        footer = self._file.read(max(self.size - _FOOTER_BYTES, 0), _FOOTER_BYTES)
        if len(footer) != _FOOTER_BYTES or not footer.endswith(_MAGIC):
            raise paths.data_loss(path, "not an sstable (bad magic number): perhaps it is in a different file format")
        try:
            handles = read_varint(footer, read_varint(footer, 0)[1])[1]
            index = _entries(self._block(footer[handles:]))
            # Blocks follow one another, so reading them all reads the file once at most.
            end = 0
            for _, handle in index:
                offset, position = read_varint(handle, 0)
                if offset < end:
                    raise ValueError("blocks overlap")
                end = offset + read_varint(handle, position)[0] + _TRAILER_BYTES
        except ValueError as error:
            raise paths.data_loss(path, str(error)) from None
        self._last_keys = [key for key, _ in index]
        self._handles = [handle for _, handle in index]
        self._cached: tuple[int, dict[bytes, bytes]] = (-1, {})

    def _block(self, handle: bytes) -> bytes:
        offset, position = read_varint(handle, 0)
        size = read_varint(handle, position)[0]
        if offset + size + _TRAILER_BYTES > self.size:
            raise ValueError("a block lies past the end of the file")
        data, stored = self._file.read(offset, size + 1), self._file.read(offset + size + 1, 4)
        if masked_crc(data).to_bytes(4, "little") != stored:
            raise ValueError("block checksum mismatch")
        if data[size] > 1:
            raise ValueError("a block has an unknown compression")
        return unsnappy(data[:size]) if data[size] else data[:size]

    def _data_block(self, number: int) -> dict[bytes, bytes]:
        cached = self._cached
        if cached[0] != number:
            try:
                cached = self._cached = number, dict(_entries(self._block(self._handles[number])))
            except ValueError as error:
                raise paths.data_loss(self.path, str(error)) from None
        return cached[1]

    def get(self, key: bytes) -> bytes | None:
        number = bisect.bisect_left(self._last_keys, key)
        return self._data_block(number).get(key) if number < len(self._handles) else None

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        for number in range(len(self._handles)):
            yield from self._data_block(number).items()


def _entries(block: bytes) -> list[tuple[bytes, bytes]]:
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    if end < 0:
        raise ValueError("a block is shorter than its restart list")
    entries, key, position = [], b"", 0
    while position < end:
        shared, fresh, size = block[position : position + 3]
        if shared | fresh | size < 0x80:
            position += 3
        else:
            shared, position = read_varint(block, position)
            fresh, position = read_varint(block, position)
            size, position = read_varint(block, position)
        value_start = position + fresh
        if shared > len(key) or value_start + size > end or shared + fresh > MAX_KEY_BYTES:
            raise ValueError("bad entry in block")
        key = key[:shared] + block[position:value_start]
        position = value_start + size
        entries.append((key, block[value_start:position]))
    return entries
