"""Reads the features of many serialized Examples at once, with NumPy steps that each cover all the records.

It knows only the layout that protobuf's writers produce. Anything else, sound or not, raises `Irregular`, and is left
to protobuf's own parser.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.process import heap
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.dtypes import DType

_FIRST, _SECOND, _THIRD = 0x0A, 0x12, 0x1A  # the tags of fields 1 to 3, when they have a length
_KINDS = {dtypes.string: _FIRST, dtypes.float32: _SECOND, dtypes.int64: _THIRD}
_LONGEST_LENGTH, _LONGEST_NUMBER = 5, 10  # in bytes
_FREE_ROUNDS, _FIELDS_WORTH_A_ROUND = 32, 4
_LONG_SPAN = 48  # from so many bytes on, a slice is quicker than an index for each byte
_MASKS = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_HIGH_BITS = np.uint64(0x8080808080808080)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Irregular(Exception):
    """These records need the general parser."""


class Rows(NamedTuple):
    """Lists of values laid end to end. A length of -1 stands for a feature that is absent, or has no list."""

    values: Array
    lengths: Array


class Spans(NamedTuple):
    """Stretches of the joined records."""

    starts: Array
    ends: Array

    def at(self, places: Array) -> "Spans":
        return Spans(self.starts.take(places), self.ends.take(places))


def _expect(holds: Array | bool) -> None:
    if not (holds if isinstance(holds, bool) else holds.all()):
        raise Irregular


def _ranges(starts: Array, counts: Array) -> Array:
    """`counts` consecutive numbers from each of `starts`."""
    ends = counts.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (starts - ends + counts).repeat(counts)


def _without_high_bits(words: Array) -> Array:
    """The low seven bits of each byte, pushed together: in pairs, in fours, and then all eight."""
    for gap, low in ((1, 0x007F007F007F007F), (2, 0x00003FFF00003FFF), (4, 0x000000000FFFFFFF)):
        words = words & np.uint64(low) | (words & np.uint64(low << 8 * gap)) >> np.uint64(gap)
    return words


def _hashed(lengths: Array, words: Sequence[Array]) -> Array:
    return functools.reduce(lambda total, word: total * _MIXER + word, words, lengths.astype(np.uint64))


@functools.lru_cache(maxsize=64)
def _key_table(keys: tuple[str, ...]) -> tuple[Array, Array, Array, Array]:
    """The keys' hashes in rising order, and for each the key's number, its length and its words of 8 bytes."""
    texts = [key.encode() for key in keys]
    lengths = np.array([*map(len, texts)])
    width = max(1, -(-int(lengths.max()) // 8))
    words = np.frombuffer(b"".join(text.ljust(8 * width, b"\0") for text in texts), "<u8").reshape(-1, width).T
    hashes, order = np.unique(_hashed(lengths, list(words)), return_index=True)
    _expect(len(order) == len(keys))
    return hashes, order, lengths[order], np.ascontiguousarray(words[:, order])


class Wire:
    """A batch of Examples, or of SequenceExamples."""

    def __init__(self, records: list[bytes]) -> None:
        self._count, self._data = len(records), b"".join([*records, bytes(16)])
        heap.expect_arrays_of(4 * len(self._data))  # or faulting in the temporaries takes most of the time
        self._bytes = np.frombuffer(self._data, np.uint8)
        self._words = np.ndarray(len(self._data) - 7, "<u8", self._data, strides=(1,))
        lengths = np.fromiter(map(len, records), np.int64, len(records))
        ends = lengths.cumsum()
        starts = ends - lengths
        self._maps = []
        for tag in (_FIRST, _SECOND):
            has = np.flatnonzero((starts < ends) & (self._bytes.take(starts, mode="clip") == tag))
            inner = self._field(starts[has])
            starts[has] = inner.ends
            self._maps.append((has, inner))
        _expect(starts == ends)

    def _field(self, positions: Array) -> Spans:
        """The contents of the fields whose tags are at `positions`. The caller checks where they end."""
        starts = positions + 2
        sizes = self._bytes[1:].take(positions, mode="clip")
        if not len(sizes) or sizes.max() < 0x80:
            return Spans(starts, starts + sizes)
        goes_on, sizes = sizes >= 0x80, (sizes & 0x7F).astype(np.int64)
        for place in range(1, _LONGEST_LENGTH):
            following = self._bytes.take(starts, mode="clip") * goes_on
            sizes |= (following & 0x7F).astype(np.int64) << 7 * place
            starts += goes_on
            if not (goes_on := following >= 0x80).any():
                return Spans(starts, starts + sizes)
        raise Irregular

    def _only(self, spans: Spans, tag: Array | int) -> Spans:
        """The contents of the one field that fills each span."""
        inner = self._field(spans.starts)
        _expect((inner.ends == spans.ends) & (self._bytes.take(spans.starts, mode="clip") == tag))
        return inner

    def _repeated(self, spans: Spans) -> tuple[Spans, Array, Array]:
        """The items of field 1, which fill the spans: the first of each span, then the second, and so on.

        With them come the span that each belongs to, and how many there are in each of those rounds.
        """
        owners = np.flatnonzero(spans.starts < spans.ends)
        (positions, ends), total = spans.at(owners), 0
        rounds = [(owners[:0],) * 4]
        while len(owners):
            item = self._field(positions)
            rounds.append((positions, *item, owners))
            positions, total = item.ends, total + len(owners)
            _expect(len(rounds) < _FREE_ROUNDS + total // _FIELDS_WORTH_A_ROUND)
            if not (goes_on := positions < ends).all():
                _expect(positions <= ends)
                positions, ends, owners = positions[goes_on], ends[goes_on], owners[goes_on]
        tags, starts, ends, owners = map(np.concatenate, zip(*rounds))
        _expect(self._bytes.take(tags) == _FIRST)
        return Spans(starts, ends), owners, np.array([len(each[0]) for each in rounds[1:]], np.int64)

    def _items(self, spans: Spans) -> tuple[Spans, Array]:
        """The items of field 1, span after span, and how many each span has."""
        items, owners, sizes = self._repeated(spans)
        counts = np.bincount(owners, minlength=len(spans.starts))
        order = np.empty_like(owners)
        order[(counts.cumsum() - counts)[owners] + np.arange(len(sizes)).repeat(sizes)] = np.arange(len(owners))
        return items.at(order), counts

    def _entries(self, which: int, keys: tuple[str, ...]) -> tuple[Spans, Array]:
        """The values in one of the two maps, key after key and record after record, and which of those exist."""
        records, maps = self._maps[which]
        entries, owners, _ = self._repeated(maps)
        names = self._field(entries.starts)
        _expect(self._bytes.take(entries.starts) == _FIRST)
        values = self._only(Spans(names.ends, entries.ends), _SECOND)
        hashes, numbers, lengths, words = _key_table(keys)
        sizes = names.ends - names.starts
        found = [self._words[names.starts] & _MASKS.take(sizes, mode="clip")]
        for skipped in range(8, 8 * len(words), 8):
            starts = np.minimum(names.starts + skipped, names.ends)
            found.append(self._words[starts] & _MASKS.take(sizes - skipped, mode="clip"))
        places = hashes[:-1].searchsorted(_hashed(sizes, found))
        is_wanted = lengths.take(places) == sizes
        for ours, theirs in zip(words, found):
            is_wanted &= ours.take(places) == theirs
        cells, wanted = (numbers * self._count).take(places) + records.take(owners), np.flatnonzero(is_wanted)
        table = np.full(len(keys) * self._count, -1)
        table[cells.take(wanted)] = wanted
        exists = table >= 0
        _expect(bool(np.count_nonzero(exists) == len(wanted)))  # or a key comes twice in a record
        return values.at(table[exists]), exists

    def _joined(self, spans: Spans) -> Array:
        sizes = spans.ends - spans.starts
        if len(sizes) and (size := int(sizes[0])) and (sizes == size).all():
            windows = np.ndarray(len(self._data) - size + 1, f"V{size}", self._data, strides=(1,))
            return windows[spans.starts].view(np.uint8)
        if sizes.sum() < _LONG_SPAN * len(sizes):
            return self._bytes.take(_ranges(spans.starts, sizes))
        return np.frombuffer(bytearray().join(self._texts(spans)), np.uint8)

    def _texts(self, spans: Spans) -> list[bytes]:
        data = self._data
        return [data[start:end] for start, end in zip(spans.starts.tolist(), spans.ends.tolist())]

    def _integers(self, packed: Spans) -> Rows:
        sizes = packed.ends - packed.starts
        _expect((self._bytes.take(packed.ends - 1) < 0x80) & (sizes > 0))
        if len(sizes) and sizes.max() <= 8:
            masks = _MASKS.take(sizes)
            words = self._words[packed.starts] & masks
            if (words & _HIGH_BITS == masks >> np.uint64(8) & _HIGH_BITS).all():  # each list has one number
                return Rows(_without_high_bits(words).view(np.int64), np.ones(len(sizes), np.int64))
        data = self._joined(packed)
        lasts = np.flatnonzero(data < 0x80)
        # From each number's last byte, which is its highest, backwards.
        values, widths = data.take(lasts).astype(np.uint64), np.diff(lasts, prepend=-1)
        longest = int(widths.max(initial=0))
        _expect(longest <= _LONGEST_NUMBER)
        for back in range(1, longest):
            has = (widths > back).view(np.uint8)
            values <<= has * np.uint8(7)
            values |= data.take(lasts - back, mode="clip") & has * np.uint8(0x7F)
        return Rows(values.view(np.int64), np.diff(lasts.searchsorted(sizes.cumsum()), prepend=0))

    def _values(self, features: Spans, dtype: DType) -> Rows:
        """The lists in these Feature messages."""
        _expect(dtype in _KINDS)
        has_list = features.starts < features.ends
        lists = self._only(_where(features, has_list), _KINDS[dtype])
        if dtype is dtypes.string:
            items, counts = self._items(lists)
            return Rows(objects(self._texts(items)), _spread(counts, has_list, -1))
        has_values = lists.starts < lists.ends
        packed = self._only(_where(lists, has_values), _FIRST)
        if dtype is dtypes.int64:
            values, counts = self._integers(packed)
        else:
            sizes = packed.ends - packed.starts
            _expect(sizes & 3 == 0)
            values, counts = self._joined(packed).view("<f4"), sizes >> 2
        return Rows(values, _spread(_spread(counts, has_values, 0), has_list, -1))

    def features(self, wanted: Sequence[tuple[str, DType]]) -> dict[tuple[str, DType], Rows]:
        """Each feature, with a row for each record. All those of one dtype are decoded together."""
        wanted = sorted(set(wanted), key=lambda pair: (pair[1].name, pair[0]))
        spans, exists = self._entries(0, tuple(key for key, _ in wanted))
        found: dict[tuple[str, DType], Rows] = {}
        used = 0
        for dtype, group in itertools.groupby(wanted, lambda pair: pair[1]):
            pairs = list(group)
            own = exists[len(found) * self._count : (len(found) + len(pairs)) * self._count]
            part = slice(used, used := used + int(np.count_nonzero(own)))
            values, counts = self._values(Spans(spans.starts[part], spans.ends[part]), dtype)
            lengths = _spread(counts, own, -1).reshape(len(pairs), self._count)
            bounds = itertools.pairwise([0, *np.maximum(lengths, 0).sum(1).cumsum().tolist()])
            found |= {pair: Rows(values[a:b], row) for pair, (a, b), row in zip(pairs, bounds, lengths)}
        return found

    def feature_list(self, key: str, dtype: DType) -> tuple[Rows, Array]:
        """A row for each step, and each record's number of steps: -1 if it lacks the list."""
        lists, exists = self._entries(1, (key,))
        steps, counts = self._items(lists)
        return self._values(steps, dtype), _spread(counts, exists, -1)


def _where(spans: Spans, chosen: Array) -> Spans:
    return spans if chosen.all() else spans.at(np.flatnonzero(chosen))


def _spread(values: Array, chosen: Array, filler: int) -> Array:
    """`values` at the chosen places, and `filler` at the others."""
    if len(values) == len(chosen):
        return values
    result = np.full(len(chosen), filler)
    result[chosen] = values
    return result
