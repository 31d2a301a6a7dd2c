"""How an op runs on the values of many elements in one call. Each rule gives what the op gives element by element.

The first element has passed the op's shape rule. A rule that does not apply raises `NoRule`, and may raise what a
kernel raises: the op then runs once for each element.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfcompat._src.data.kernels.columns import Column, Operand, Ragged, as_stack
from tfcompat._src.ops.array.kernels import slice_windows
from tfcompat._src.ops.io.kernels.features import Records
from tfcompat._src.ops.random.kernels.stateful import between
from tfcompat._src.ops.shared import philox
from tfcompat._src.ops.shared.sparse_tools import positions_in_rows
from tfcompat._src.runtime.compile.kernel_calls import KernelCalls
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.claims import cell_lock
from tfcompat._src.types.dtypes import DType


class NoRule(Exception):
    """These operands must go through the op one element at a time."""


class Call(NamedTuple):
    """An op with the operands of `size` elements, and those of the first element alone."""

    calls: KernelCalls
    operands: list[Operand]
    firsts: list[Array]
    size: int
    state: Cell | None

    def run(self, *values: Array) -> list[Array]:
        return self.calls.on_numpy(list(values))  # type: ignore[return-value]

    def columns(self, *values: Array) -> list[Operand]:
        return list(map(Column, self.run(*values)))

    def others(self, varying: int = 0) -> list[Array]:
        """The other operands, which must be the same for all the elements."""
        _need(not any(isinstance(each, Column) for place, each in enumerate(self.operands) if place != varying))
        return self.firsts[:varying] + self.firsts[varying + 1 :]

    def stack(self, place: int = 0) -> Array:
        if (found := as_stack(self.operands[place], self.size)) is None:
            raise NoRule
        return found

    def ragged(self, place: int = 0) -> Ragged:
        operand = self.operands[place]
        if (found := (operand if isinstance(operand, Column) else Column(self.stack(place))).ragged()) is None:
            raise NoRule
        return found

    @property
    def is_uniform(self) -> bool:
        """Whether each operand has one shape for all the elements."""
        return all(each.stack() is not None for each in self.operands if isinstance(each, Column))


Rule = Callable[[Call], Sequence[Operand]]
_RULES: dict[str, Rule] = {}


def _rule(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def rule_for(calls: KernelCalls) -> Rule | None:
    op = calls.op
    return _RULES.get(op.name) or (_elementwise if op.elementwise else _reshaped if op.reshapes else None)


def _need(holds: object) -> None:
    if not holds:
        raise NoRule


def _shifted(axes: Array) -> Array:
    """The same axes once there is another in front."""
    return np.asarray(axes + (axes >= 0), axes.dtype)


@_rule(
    "OnesLike ZerosLike IsNan IsInf IsFinite Invert Sin Cos Tan Atan Atan2 Expm1 Reciprocal Round "
    "Real Imag ComplexAbs Complex TruncateDiv TruncateMod DivNoNan MulNoNan BitwiseAnd BitwiseOr "
    "BitwiseXor LeftShift RightShift Bucketize ClipByValue StringJoin StringLength StringStrip StringLower StringUpper "
    "StringToHashBucket StringToHashBucketFast StringToHashBucketStrong AsString StringToNumber EncodeBase64 "
    "DecodeBase64 DecodeCompressed StaticRegexFullMatch StaticRegexReplace UnicodeTranscode"
)
def _elementwise(call: Call) -> list[Operand]:
    rank, values = max(first.ndim for first in call.firsts), list(call.firsts)
    varying = [place for place, each in enumerate(call.operands) if isinstance(each, Column)]
    if call.is_uniform:
        for place in varying:
            stack = call.stack(place)
            values[place] = stack.reshape(call.size, *[1] * (rank + 1 - stack.ndim), *stack.shape[1:])
        return call.columns(*values)
    parts = {place: call.ragged(place) for place in varying}
    lengths, inner = parts[varying[0]].lengths, call.firsts[varying[0]].shape[1:]
    for place, first in enumerate(call.firsts):
        if place in parts:
            _need(first.shape[1:] == inner and (parts[place].lengths == lengths).all())
            values[place] = parts[place].values
        else:
            _need(first.ndim <= len(inner))
    return [Column(Ragged(result, lengths)) for result in call.run(*values)]


def _item_by_item(call: Call, place: int = 0, may_be_ragged: bool = True) -> list[Operand]:
    """For an op whose results start with the axes of one input, and which treats each of its items alone."""
    others = call.others(place)
    if call.is_uniform or not may_be_ragged:
        return call.columns(*others[:place], call.stack(place), *others[place:])
    values, lengths = call.ragged(place)
    return [Column(Ragged(result, lengths)) for result in call.run(*others[:place], values, *others[place:])]


_rule("DecodeCSV RegexReplace RegexFullMatch")(_item_by_item)


@_rule("DecodeRaw DecodePaddedRaw RGBToHSV HSVToRGB AdjustContrastv2 AdjustHue AdjustSaturation")
def _on_last_axes(call: Call) -> list[Operand]:
    return _item_by_item(call, may_be_ragged=False)


@_rule("OneHot")
def _one_hot(call: Call) -> list[Operand]:
    _need(call.calls.binding.attrs["axis"] == -1)
    return _item_by_item(call)


@_rule("LookupTableFindV2")
def _looked_up(call: Call) -> list[Operand]:
    _need(not call.firsts[2].ndim)
    return _item_by_item(call, 1)


@_rule("GatherV2")
def _gathered(call: Call) -> list[Operand]:
    _need(call.firsts[2] == 0 and not call.calls.binding.attrs["batch_dims"])
    return _item_by_item(call, 1)


@_rule("Substr")
def _substrings(call: Call) -> list[Operand]:
    _need(not call.firsts[1].ndim)
    return _item_by_item(call)


def _reshaped(call: Call) -> list[Operand]:
    call.others()
    stack = call.stack()
    return [Column(stack.reshape(call.size, *call.run(*call.firsts)[0].shape))]


@_rule("Shape Size Rank")
def _measured(call: Call) -> Sequence[Operand]:
    (first,), name = call.run(*call.firsts), call.calls.op.name
    if call.is_uniform:
        return [first]
    values, lengths = call.ragged()
    if name == "Rank":
        return [first]
    if name == "Size":
        return [Column((lengths * math.prod(values.shape[1:])).astype(first.dtype))]
    shapes = first[None].repeat(call.size, 0)
    shapes[:, 0] = lengths
    return [Column(shapes)]


@_rule("Sum Mean Prod Max Min All Any ArgMax ArgMin ReduceJoin")
def _along_axes(call: Call) -> list[Operand]:
    (axes,) = call.others()
    _need(call.firsts[0].ndim)
    call.run(*call.firsts)  # some kernels check their axes themselves
    return call.columns(np.ascontiguousarray(call.stack()), _shifted(axes))


@_rule("ReverseV2")
def _reversed(call: Call) -> list[Operand]:
    call.run(*call.firsts)  # it checks the axes
    stack = call.stack()
    _need(stack.ndim > 1)
    for axis in _shifted(*call.others()).tolist():  # ops on a reversed view of pixels are several times slower
        stack = stack.take(np.arange(stack.shape[axis])[::-1], axis)
    return [Column(stack)]


@_rule("Select SelectV2")
def _selected(call: Call) -> Sequence[Operand]:
    condition, chosen, other = call.firsts
    if condition.ndim or chosen.shape != other.shape or not call.is_uniform:
        _need(call.calls.op.elementwise or condition.shape == chosen.shape and call.is_uniform)
        return _elementwise(call)
    result, rows = call.stack(2).copy(), np.flatnonzero(call.stack())
    result[rows] = call.stack(1)[rows]
    return [Column(result)]


@_rule("Transpose")
def _transposed(call: Call) -> list[Operand]:
    return [Column(call.stack().transpose(0, *_shifted(*call.others()).tolist()))]


@_rule("Pad PadV2 MirrorPad")
def _padded(call: Call) -> list[Operand]:
    paddings, *rest = call.others()
    return call.columns(call.stack(), np.concatenate([np.zeros((1, 2), paddings.dtype), paddings]), *rest)


@_rule("ResizeBilinear ResizeNearestNeighbor")
def _resized(call: Call) -> list[Operand]:
    stack = call.stack()
    (result,) = call.run(stack.reshape(-1, *stack.shape[2:]), *call.others())
    return [Column(result.reshape(*stack.shape[:2], *result.shape[1:]))]


@_rule("Slice")
def _sliced(call: Call) -> list[Operand]:
    _need(not isinstance(call.operands[2], Column))
    stack, sizes = call.stack(), call.firsts[2].tolist()
    if not isinstance(call.operands[1], Column):
        call.run(*call.firsts)  # it checks the bounds
        box = [
            slice(start, None if size == -1 else start + size) for start, size in zip(call.firsts[1].tolist(), sizes)
        ]
        return [Column(stack[:, *box])]
    corners = call.stack(1)
    _need(sizes and min(sizes) > 0 and corners.min() >= 0)
    windows = np.lib.stride_tricks.sliding_window_view(stack, sizes, tuple(range(1, stack.ndim)))  # type: ignore[call-overload]
    return [Column(windows[np.arange(call.size), *corners.T])]


@_rule("StridedSlice")
def _strided(call: Call) -> list[Operand]:
    (begin, end, strides), masks = call.others(), slice_windows.masks_of(call.calls.binding.attrs)
    window = slice_windows.find_window(call.firsts[0].shape, begin, end, strides, masks)
    if call.is_uniform:
        return [Column(call.stack()[:, *window.slices].reshape(call.size, *window.dims))]
    _need(len(begin) == 1 and not any(masks[2:]))  # a plain range of the first axis
    values, lengths = call.ragged()
    start, stop, step = window.slices[0].start, window.slices[0].stop, window.slices[0].step
    _need(step == 1)
    low, high = (
        default if bound is None else np.clip(bound + lengths * (bound < 0), 0, lengths)
        for bound, default in ((start, np.zeros_like(lengths)), (stop, lengths))
    )
    kept = np.maximum(high - low, 0)
    places = positions_in_rows(kept) + (lengths.cumsum() - lengths + low).repeat(kept)
    return [Column(Ragged(values[places], kept))]


@_rule("Pack")
def _packed(call: Call) -> list[Operand]:
    axis = call.calls.binding.attrs["axis"]
    return [Column(np.stack([call.stack(place) for place in range(len(call.operands))], axis + (axis >= 0)))]


@_rule("Unpack")
def _unpacked(call: Call) -> list[Operand]:
    axis = call.calls.binding.attrs["axis"]
    return list(map(Column, np.moveaxis(call.stack(), axis + (axis >= 0), 0)))


@_rule("ConcatV2")
def _joined(call: Call) -> list[Operand]:
    places, axis = range(len(call.operands) - 1), call.firsts[-1]
    _need(not isinstance(call.operands[-1], Column) and all(first.ndim for first in call.firsts[:-1]))
    if call.is_uniform:
        return call.columns(*map(call.stack, places), _shifted(axis))
    _need(axis % call.firsts[0].ndim == 0)
    parts = list(map(call.ragged, places))
    owners = np.concatenate([np.arange(call.size).repeat(part.lengths) for part in parts])
    values = np.concatenate([part.values for part in parts])[owners.argsort(kind="stable")]
    return [Column(Ragged(values, np.sum([part.lengths for part in parts], 0)))]


@_rule("Assert")
def _asserted(call: Call) -> list[Operand]:
    _need((holds := call.stack()).ndim == 1 and holds.all())
    return []


@_rule("RandomUniform RandomStandardNormal RandomUniformInt")
def _drawn(call: Call) -> list[Operand]:
    """Each element reads from the place in the stream where it would have come by itself."""
    _need(not any(isinstance(each, Column) for each in call.operands))
    (shape, *bounds), name, dtype = call.firsts, call.calls.op.name, call.calls.binding.out_dtypes[0]
    count = math.prod(dims := shape.tolist())
    _need(count and dtype.size >= 4 and (not bounds or bounds[0] < bounds[1]))
    assert call.state is not None
    with cell_lock:
        stream = philox.take(np, call.state, call.size * count * philox.BLOCKS_PER_OUTPUT)
    starts = np.arange(call.size)[:, None] * (count * philox.BLOCKS_PER_OUTPUT)
    words = philox.blocks_at(stream, (starts + np.arange(-(-count // philox.per_block(dtype)))).ravel())
    if bounds:
        numbers = between(philox.join_words(words) if dtype.size == 8 else words, dtype, *bounds)
    else:
        numbers = (
            philox.unit_floats(words, dtype) if name == "RandomUniform" else philox.normal_floats(np, words, dtype)
        )
    return [Column(numbers.reshape(call.size, -1)[:, :count].reshape(call.size, *dims))]


@_rule("StringSplit StringSplitV2")
def _split(call: Call) -> list[Operand]:
    _need((texts := call.stack()).shape == (call.size, 1))
    indices, values, _ = call.run(texts.ravel(), *call.others())
    lengths = np.bincount(indices[:, 0], minlength=call.size)
    shapes = np.stack([np.ones_like(lengths), lengths], 1)
    return [Column(Ragged(indices * [0, 1], lengths)), Column(Ragged(values, lengths)), Column(shapes)]


@_rule("SparseToDense")
def _densified(call: Call) -> list[Operand]:
    """A sparse vector with no gaps, as a parser gives it, is its values."""
    (indices, lengths), shapes = call.ragged(), call.stack(1)
    _need(np.array_equal(shapes, lengths[:, None]) and np.array_equal(call.ragged(2).lengths, lengths))
    _need(np.array_equal(indices, positions_in_rows(lengths)[:, None]) and not isinstance(call.operands[3], Column))
    return [call.operands[2]]


def _records(call: Call, sequences: bool = False) -> Records:
    call.others()
    _need(not call.firsts[0].ndim)
    return Records(call.stack(), sequences=sequences)


def _keys(keys: Array) -> list[str]:
    return [key.decode() for key in keys.ravel().tolist()]


def _rows(records: Records, key: str, dtype: DType) -> Ragged:
    values, splits = records.ragged(key, dtype, dtypes.int64)
    return Ragged(values, np.diff(splits))


def _features(
    records: Records,
    sparse: Sequence[str],
    sparse_types: Sequence[DType],
    dense: Sequence[str],
    dense_types: Sequence[DType],
    shapes: Sequence[Dims],
    defaults: Sequence[Array],
) -> list[Operand]:
    """The outputs that the parsers of single records have in common."""
    records.expect([*sparse, *dense], [*sparse_types, *dense_types])
    lists = [_rows(records, *each) for each in zip(sparse, sparse_types, strict=True)]
    found: list[Operand] = [Column(Ragged(positions_in_rows(lengths)[:, None], lengths)) for _, lengths in lists]
    found += [*map(Column, lists), *(Column(lengths[:, None]) for _, lengths in lists)]
    for key, dtype, dims, default in zip(dense, dense_types, shapes, defaults, strict=True):
        whole = records.dense(key, dtype, dims, default)  # type: ignore[arg-type]
        if dims and dims[0] is None:
            values, lengths = _rows(records, key, dtype)
            found.append(Column(Ragged(values.reshape(-1, *whole.shape[2:]), lengths // math.prod(whole.shape[2:]))))
        else:
            found.append(Column(whole))
    return found


@_rule("ParseSingleExample")
def _parsed(call: Call) -> list[Operand]:
    names = "sparse_keys", "sparse_types", "dense_keys", "Tdense", "dense_shapes"
    sparse, sparse_types, dense, dense_types, shapes = (call.calls.binding.attrs[name] for name in names)
    return _features(_records(call), sparse, sparse_types, dense, dense_types, shapes, call.firsts[1:])


@_rule("ParseExampleV2")
def _parsed_with_ragged(call: Call) -> list[Operand]:
    records, attrs, (sparse, dense, ragged) = _records(call), call.calls.binding.attrs, map(_keys, call.firsts[2:5])
    _need(call.firsts[1].size <= 1)
    plain = attrs["sparse_types"], dense, attrs["Tdense"], attrs["dense_shapes"], call.firsts[5:]
    found = _features(records, sparse, *plain)
    records.expect(ragged, attrs["ragged_value_types"])
    lists = [_rows(records, *each) for each in zip(ragged, attrs["ragged_value_types"], strict=True)]
    splits = zip(lists, attrs["ragged_split_types"], strict=True)
    return [*found, *map(Column, lists), *(Column(np.outer(row.lengths, [0, 1]).astype(t.numpy)) for row, t in splits)]


@_rule("ParseSequenceExampleV2")
def _parsed_sequences(call: Call) -> list[Operand]:
    attrs, (sparse, dense, ragged, sparse_lists, dense_lists, ragged_lists) = (
        call.calls.binding.attrs,
        map(_keys, call.firsts[2:8]),
    )
    _need(not (ragged or sparse_lists or ragged_lists) and call.firsts[1].size <= 1)
    records = _records(call, sequences=True)
    context = dense, attrs["Tcontext_dense"], attrs["context_dense_shapes"], call.firsts[9:]
    found = _features(records, sparse, attrs["context_sparse_types"], *context)
    kinds = attrs["feature_list_dense_types"], attrs["feature_list_dense_shapes"], call.firsts[8].tolist()
    lists = [Ragged(*records.steps(*each)) for each in zip(dense_lists, *kinds, strict=True)]
    return [*found, *map(Column, lists), *(Column(each.lengths) for each in lists)]
