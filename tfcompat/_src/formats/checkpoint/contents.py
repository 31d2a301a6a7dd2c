"""What a checkpoint holds, whatever its format: the items to write and the interface for reading them back."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.formats.checkpoint import slices
from tfcompat._src.formats.checkpoint.slices import Extents, Shape
from tfcompat._src.formats.files import paths
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.dtypes import DType

MAX_RANK = 64
# No format stores more elements than this in a byte, so a larger claim is refused before anything is allocated.
_ELEMENTS_PER_BYTE = 32


class Item(NamedTuple):
    """A value to save: an array with `.shape` and `.dtype`, or the slice of one that `slice_spec` describes."""

    name: str
    value: Any
    slice_spec: str = ""
    dtype: DType | None = None  # needed only for quantized types, which arrays do not tell from integers


@dataclass(slots=True)
class Entry:
    """A stored tensor. `pieces` maps each stored slice to what its format needs to find it."""

    dtype: DType
    shape: Shape
    pieces: dict[Extents, Any] = field(default_factory=dict)


def organize(items: Iterable[Item]) -> dict[str, Entry]:
    """Checks the items and groups slices by tensor; the pieces are the items themselves. Copies nothing."""
    entries: dict[str, Entry] = {}
    for item in items:
        dtype = (item.dtype or dtypes.as_dtype(item.value.dtype)).base_dtype
        held = tuple(item.value.shape)
        if item.name and not item.slice_spec and item.name not in entries and dtype.is_numpy_compatible:
            entries[item.name] = Entry(dtype, held, {slices.whole(held): item})
            continue
        shape, extents = slices.parse_spec(item.slice_spec) if item.slice_spec else (held, slices.whole(held))
        box = slices.resolve(extents, shape)
        entry = entries.setdefault(item.name, Entry(dtype, shape))
        if not item.name:
            fault = "a tensor needs a name"
        elif not dtype.is_numpy_compatible:
            fault = f"{dtype.name} values cannot be saved"
        elif slices.lengths(box) != held:
            fault = f"Slice in shape_and_slice specification {item.slice_spec!r} does not match its shape {list(held)}"
        elif (entry.dtype, entry.shape) != (dtype, shape):
            fault = "its slices disagree about the full shape or type"
        elif extents in entry.pieces or any(
            slices.volume(slices.overlap(box, slices.resolve(other, shape))) for other in entry.pieces
        ):
            fault = "Adding duplicate key, or slices that overlap"
        else:
            entry.pieces[extents] = item
            continue
        raise errors.InvalidArgumentError(None, None, f"Cannot save {item.name!r}: {fault}.")
    return entries


def host_array(item: Item, dtype: DType) -> np.ndarray:
    array = np.asarray(item.value)
    return array.view(dtype.numpy) if array.dtype.names else array.astype(dtype.numpy, copy=False)


def aligned_empty(shape: Shape, dtype: DType) -> np.ndarray:
    """An array that XLA's CPU client can take over without a copy."""
    if dtype is dtypes.string:
        return np.empty(shape, object)
    size = math.prod(shape) * dtype.size
    buffer = np.empty(size + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    return buffer[start : start + size].view(dtype.numpy).reshape(shape)


def split_strings(joined: bytes, lengths: list[int]) -> np.ndarray:
    bounds = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return np.fromiter((joined[start:end] for start, end in bounds), object, len(lengths))


def stored_entry(dtype_enum: int, shape: Iterable[int]) -> Entry:
    """An entry for what a file claims. Raises ValueError if no tensor could be so."""
    shape = tuple(shape)
    dtype = dtypes.BY_ENUM.get(dtype_enum)
    if dtype is None or len(shape) > MAX_RANK or min(shape, default=0) < 0 or math.prod(filter(None, shape)) > 2**58:
        raise ValueError(f"a tensor has the impossible type {dtype_enum} or shape {list(shape[:MAX_RANK])}")
    return Entry(dtype.base_dtype, shape)


class Reader:
    """An open checkpoint. Each array it returns is new and belongs to the caller."""

    format: str

    def __init__(self, prefix: str, entries: dict[str, Entry]) -> None:
        self.prefix, self.entries = prefix, entries

    def __deepcopy__(self, memo: dict[int, object]) -> "Reader":
        return self  # it never changes, and its open files cannot be copied

    def load(self, name: str, extents: Extents) -> np.ndarray:
        """One stored piece of a tensor, with its checksum verified."""
        raise NotImplementedError

    def release(self) -> None:
        """Closes the files, whose space a later deletion then frees. Further reads open them by name."""

    def expect(self, name: str) -> None:
        """Says that a tensor will be loaded soon, so that a format may start on it."""

    def stored_bytes(self, name: str) -> int:
        """The size of the files that hold the tensor."""
        raise NotImplementedError

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise errors.NotFoundError(None, None, f"Key {name} not found in checkpoint {self.prefix}")
        return self.entries[name]

    def read(self, name: str, slice_spec: str = "", dtype: DType | None = None) -> np.ndarray:
        """A tensor or a slice of it, however it was sliced when saved. `dtype` is checked, never converted to."""
        return self.read_many([(name, slice_spec, dtype)])[0]

    def read_many(self, requests: Sequence[tuple[str, str, DType | None]]) -> list[np.ndarray]:
        """Like `read` for each request, but it checks all before reading any large one, and reads each piece once."""
        small = {position: self._read_small(*request) for position, request in enumerate(requests)}
        results = {position: value for position, value in small.items() if value is not None}
        boxes = {position: self._checked_box(*requests[position]) for position in small if position not in results}
        wanted: dict[str, list[int]] = {}
        for position in boxes:
            wanted.setdefault(requests[position][0], []).append(position)
        for (name, positions), following in itertools.zip_longest(wanted.items(), list(wanted)[1:]):
            for each in (name, following) if following is not None else ():
                self.expect(each)
            results.update(zip(positions, self._assemble(name, [boxes[each] for each in positions]), strict=True))
        return [results[position] for position in range(len(requests))]

    def _read_small(self, name: str, slice_spec: str, dtype: DType | None) -> np.ndarray | None:
        """A short cut for the many small tensors of a model. None leaves a request, and any fault, to the long way."""
        return None

    def _checked_box(self, name: str, slice_spec: str, dtype: DType | None) -> Extents:
        entry = self.entry(name)
        shape, extents = slices.parse_spec(slice_spec) if slice_spec else (entry.shape, slices.whole(entry.shape))
        if dtype is not None and dtype.base_dtype is not entry.dtype:
            fault = f"expected dtype {dtype.base_dtype.name} does not equal original dtype {entry.dtype.name}"
        elif shape != entry.shape:
            fault = f"shape in shape_and_slice spec {list(shape)} does not match the stored shape {list(entry.shape)}"
        elif not entry.dtype.is_numpy_compatible:
            raise errors.UnimplementedError(None, None, f"{name} in {self.prefix} is a {entry.dtype.name} value.")
        else:
            return slices.resolve(extents, shape)
        raise errors.InvalidArgumentError(None, None, f"tensor_name = {name}; {fault} in checkpoint {self.prefix}")

    def _assemble(self, name: str, boxes: list[Extents]) -> list[np.ndarray]:
        entry = self.entries[name]
        pieces = {extents: slices.resolve(extents, entry.shape) for extents in entry.pieces}
        for box in boxes:
            if slices.volume(box) > _ELEMENTS_PER_BYTE * self.stored_bytes(name):
                raise paths.data_loss(self.prefix, f"its files are too small for {name} of shape {list(entry.shape)}")
            if sum(slices.volume(slices.overlap(box, piece)) for piece in pieces.values()) != slices.volume(box):
                message = f"{self.prefix} does not have sufficient slices for partitioned tensor {name}"
                raise errors.InvalidArgumentError(None, None, message)
        if len(boxes) == 1 and slices.volume(boxes[0]):
            for extents, piece in pieces.items():
                if piece == boxes[0]:
                    return [self.load(name, extents)]
        results = [aligned_empty(slices.lengths(box), entry.dtype) for box in boxes]
        loaded: list[Extents] = []
        for extents, piece in pieces.items():
            value = None
            for box, result in zip(boxes, results, strict=True):
                part = slices.overlap(box, piece)
                if slices.volume(part):
                    value = self.load(name, extents) if value is None else value
                    result[slices.index_within(part, box)] = value[slices.index_within(part, piece)]
            if value is not None:
                if any(slices.volume(slices.overlap(piece, other)) for other in loaded):
                    raise paths.data_loss(self.prefix, f"slices of {name} overlap")
                loaded.append(piece)
        return results

    def items(self) -> list[Item]:
        """Every stored piece, as an item that is read only when it is written."""
        items = []
        for name, entry in self.entries.items():
            for extents in entry.pieces:
                spec = "" if extents == slices.whole(entry.shape) else slices.format_spec(entry.shape, extents)
                items.append(Item(name, _Unread(self, name, spec, extents), spec, entry.dtype))
        return items


class _Unread:
    def __init__(self, reader: Reader, name: str, spec: str, extents: Extents) -> None:
        self._reader, self._name, self._spec = reader, name, spec
        self.shape = slices.lengths(slices.resolve(extents, reader.entries[name].shape))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self._reader.read(self._name, self._spec)
