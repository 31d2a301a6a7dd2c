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
_WIDEST_WINDOW = 256  # bytes; for longer spans, a slice of each is quicker
_FEWEST_PADDED, _LONGEST_PADDED = 256, 32  # strings, and bytes in one
_MASKS = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_PREFIXES = np.tri(_WIDEST_WINDOW + 1, _WIDEST_WINDOW, -1, bool)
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


def _all(flags: Array) -> bool:
    """Several times quicker than `all`, for a batch's worth."""
    return np.count_nonzero(flags) == flags.size


def _expect(holds: Array | bool) -> None:
    if not (holds if isinstance(holds, bool) else _all(holds)):
        raise Irregular


def _without_high_bits(words: Array, width: int) -> Array:
    """The low seven bits of the first `width` bytes, pushed together: in pairs, in fours, and then all eight."""
    kind = np.uint32 if width <= 4 else np.uint64
    words, every = words.astype(kind), np.iinfo(kind).max
    for gap, low in ((1, 0x007F007F007F007F), (2, 0x00003FFF00003FFF), (4, 0x000000000FFFFFFF)):
        if gap < width:
            high = words & kind(low << 8 * gap & every)
            high >>= kind(gap)
            words &= kind(low & every)
            words |= high
    return words.astype(np.int64)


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


def _by_key(keys: tuple[str, ...], spelling: list[Array], records: Array, count: int) -> tuple[Array, Array]:
    """The entries that have these keys, key after key and record after record, and which of those exist.

    An entry's `spelling` is its key's length and words. It is in one of `count` records.
    """
    hashes, numbers, lengths, words = _key_table(keys)
    places = hashes[:-1].searchsorted(_hashed(spelling[0], spelling[1:]))
    is_wanted = lengths.take(places) == spelling[0]
    for ours, theirs in zip(words, spelling[1:]):
        is_wanted &= ours.take(places) == theirs
    cells, wanted = (numbers * count).take(places) + records, is_wanted.nonzero()[0]
    table = np.full(len(keys) * count, -1)
    table[cells.take(wanted)] = wanted
    exists = table >= 0
    _expect(bool(np.count_nonzero(exists) == len(wanted)))  # or a key comes twice in a record
    return table[exists], exists


def _has_even_rows(values: Array, width: int) -> bool:
    rows = values.reshape(-1, width)
    return _all(rows == rows[:, :1])


class Wire:
    """A batch of Examples, or of SequenceExamples."""

    def __init__(self, records: list[bytes]) -> None:
        self._count, self._data = len(records), b"".join([*records, bytes(_WIDEST_WINDOW)])
        heap.expect_arrays_of(4 * len(self._data))  # or faulting in the temporaries takes most of the time
        self._bytes = np.frombuffer(self._data, np.uint8)
        self._next_bytes = self._bytes[1:]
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
        sizes = self._next_bytes.take(positions, mode="clip")
        if sizes.tobytes().isascii():
            return Spans(starts, starts + sizes)
        goes_on, sizes = sizes >= 0x80, (sizes & 0x7F).astype(np.int64)
        for place in range(1, _LONGEST_LENGTH):
            following = self._bytes.take(starts, mode="clip") * goes_on
            sizes |= (following & 0x7F).astype(np.int64) << 7 * place
            starts += goes_on
            if not np.count_nonzero(goes_on := following >= 0x80):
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
            if not _all(goes_on := positions < ends):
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
        entries, owners, rounds = self._repeated(maps)
        names = self._field(entries.starts)
        _expect(self._bytes.take(entries.starts) == _FIRST)
        values = self._only(Spans(names.ends, entries.ends), _SECOND)
        sizes = names.ends - names.starts
        spelling = [sizes, *(self._word_of(names.starts, sizes, 8 * n) for n in range(len(_key_table(keys)[3])))]
        count = self._count
        if len(owners) == len(rounds) * count and all(_has_even_rows(each, count) for each in spelling):
            # Every record has the keys of the first, in its order, as one writer mostly leaves them.
            chosen, exists = _by_key(keys, [each[::count] for each in spelling], owners[::count], 1)
            return Spans(*(each.reshape(-1, count).take(chosen, 0).ravel() for each in values)), exists.repeat(count)
        chosen, exists = _by_key(keys, spelling, records.take(owners), count)
        return values.at(chosen), exists

    def _joined(self, spans: Spans) -> Array:
        sizes = spans.ends - spans.starts
        if (width := int(sizes.max(initial=0))) and ((is_even := _all(sizes == width)) or width <= _WIDEST_WINDOW):
            windows = np.ndarray(len(self._data) - width + 1, f"V{width}", self._data, strides=(1,))
            rows = windows[spans.starts].view(np.uint8)
            return rows if is_even else rows[_PREFIXES[: width + 1, :width].take(sizes, 0).ravel()]
        return np.frombuffer(bytearray().join(self._texts(spans)), np.uint8)

    def _texts(self, spans: Spans) -> list[bytes]:
        data = self._data
        return [data[start:end] for start, end in zip(spans.starts.tolist(), spans.ends.tolist())]

    def _strings(self, spans: Spans) -> Array:
        """NumPy makes short ones from padded rows, several times quicker than slices do."""
        sizes = spans.ends - spans.starts
        if len(sizes) < _FEWEST_PADDED or not 0 < (width := int(sizes.max())) <= _LONGEST_PADDED:
            return objects(self._texts(spans))
        skips = range(0, width, 8)
        rows = np.stack([self._word_of(spans.starts, sizes, skipped) for skipped in skips], 1)
        strings = rows.view(f"S{8 * len(skips)}")[:, 0].astype(object)
        cut = ((self._bytes.take(spans.ends - 1) == 0) & (sizes > 0)).nonzero()[0]  # it drops zeros at the end
        strings[cut] = objects(self._texts(spans.at(cut)))
        return strings

    def _word_of(self, starts: Array, sizes: Array, skipped: int) -> Array:
        """Eight bytes of each span, with zeros past its end."""
        if not skipped:
            return self._words[starts] & _MASKS.take(sizes, mode="clip")
        return self._words[starts + np.minimum(sizes, skipped)] & _MASKS.take(sizes - skipped, mode="clip")

    def _integers(self, packed: Spans) -> Rows:
        sizes = packed.ends - packed.starts
        _expect((self._bytes.take(packed.ends - 1) < 0x80) & (sizes > 0))
        if len(sizes) and (longest := int(sizes.max())) <= 8:
            masks = _MASKS.take(sizes)
            words = self._words[packed.starts] & masks
            if _all(words & _HIGH_BITS == masks >> np.uint64(8) & _HIGH_BITS):  # each list has one number
                return Rows(_without_high_bits(words, longest), np.ones(len(sizes), np.int64))
        data = self._joined(packed)
        lasts = (data < 0x80).nonzero()[0]
        # From each number's last byte, which is its highest, backwards, for as long as any has more.
        values, goes_on = data.take(lasts).astype(np.uint32), np.uint8(1)
        padded = np.concatenate([np.zeros(_LONGEST_NUMBER, np.uint8), data])
        for back in range(1, _LONGEST_NUMBER + 1):
            earlier = padded[_LONGEST_NUMBER - back :].take(lasts)
            if not np.count_nonzero(goes_on := goes_on & earlier >> 7):
                counts = lasts.searchsorted(sizes.cumsum())
                counts[1:] -= counts[:-1].copy()
                return Rows(values.astype(np.int64), counts)
            values = values.astype(np.uint64) if back == 4 else values
            values <<= goes_on * np.uint8(7)
            values |= earlier & goes_on * np.uint8(0x7F)
        raise Irregular

    def _values(self, features: Spans, dtype: DType) -> Rows:
        """The lists in these Feature messages."""
        _expect(dtype in _KINDS)
        has_list = features.starts < features.ends
        lists = self._only(_where(features, has_list), _KINDS[dtype])
        if dtype is dtypes.string:
            items, counts = self._items(lists)
            return Rows(self._strings(items), _spread(counts, has_list, -1))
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
    return spans if _all(chosen) else spans.at(np.flatnonzero(chosen))


def _spread(values: Array, chosen: Array, filler: int) -> Array:
    """`values` at the chosen places, and `filler` at the others."""
    if len(values) == len(chosen):
        return values
    result = np.full(len(chosen), filler)
    result[chosen] = values
    return result
