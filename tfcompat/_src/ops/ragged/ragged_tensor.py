"""RaggedTensor: a tensor whose rows may differ in length."""

from __future__ import annotations

import typing
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeGuard, overload

import numpy as np

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.sparse_tensor import SparseTensor, SparseTensorValue
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike
from tfcompat._src.ops.array.reshape import get_positive_axis
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.operators import OPERATORS
from tfcompat._src.ops.ragged.row_partition import RowPartition, checked, leading_size
from tfcompat._src.ops.ragged.value import Ragged, RaggedTensorValue, ragged_methods, value_of
from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.types import dtypes, switches
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.narrowing import not_none


class Methods(NamedTuple):
    """What RaggedTensor's methods need of the modules that build on it. `overloads.py` provides them."""

    from_tensor: Callable[..., RaggedTensor]
    from_sparse: Callable[..., RaggedTensor]
    to_tensor: Callable[..., Tensor]
    constant_value: Callable[..., Any]
    merge_dims: Callable[..., RaggedOrDense]
    getitem: Callable[..., RaggedOrDense]
    compare: Callable[..., RaggedOrDense | bool]
    broadcast_apply: Callable[..., RaggedOrDense]
    spec_of: Callable[..., TypeSpec]
    spec: Callable[..., TypeSpec]


class RaggedTensor(CompositeTensor, Ragged):
    """`values` (dense or ragged) cut into rows. Make one with `tf.ragged.constant` or a `from_*` method.

    Operators, indexing, elementwise functions, reductions, `concat` and `gather` take one. `reshape` and
    `broadcast_to` do not, and the flat values must be a dense tensor.

    >>> rows = tf.RaggedTensor.from_row_lengths([1, 2, 3], [2, 0, 1])
    >>> (rows * 2).to_list()
    [[2, 4], [], [6]]
    """

    is_tensor_like = True
    __array_priority__ = 101

    def __init__(self, values: RaggedOrDense, row_partition: RowPartition, internal: bool = False) -> None:
        if not internal:
            raise ValueError(
                "RaggedTensor constructor is private; use a factory such as RaggedTensor.from_row_lengths()"
            )
        Ragged.__init__(self)
        self._values, self.partition = values, row_partition

    @classmethod
    def _from_row_partition(
        cls, values: RaggedLike, row_partition: RowPartition, validate: bool = True
    ) -> RaggedTensor:
        values = as_dense_or_ragged(values, name="values")
        values.shape.with_rank_at_least(1)
        if isinstance(values, RaggedTensor) and values.partition.dtype is not row_partition.dtype:
            kinds = f"{row_partition.dtype.name} vs {values.partition.dtype.name}"
            raise ValueError(f"dtype mismatch between the row partition and the values' own: {kinds}")
        if validate:
            fits = raw.Equal(row_partition.nvals(), row_count(values, row_partition.dtype))
            splits = checked(row_partition.row_splits(), [(fits, "Arguments do not form a valid RaggedTensor")])
            row_partition = RowPartition(splits, row_partition.uniform_row_length())
        return cls(values, row_partition, True)

    @classmethod
    def _made_by(
        cls, kind: str, values: RaggedLike, name: str | None, validate: bool, *cuts: TensorLike | None
    ) -> RaggedTensor:
        if not isinstance(validate, bool):
            raise TypeError(f"Argument `validate` must have type bool. Received {validate}.")
        with op_scope(name, f"RaggedFrom{kind.title().replace('_', '')}", [values, *cuts]):
            hint = values.row_splits.dtype if is_ragged(values) else None
            partition = getattr(RowPartition, f"from_{kind}")(*cuts, validate=validate, dtype_hint=hint)
            return cls._from_row_partition(values, partition, validate)

    @classmethod
    @overloadable
    def from_row_splits(
        cls, values: RaggedLike, row_splits: TensorLike, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row i is `values[row_splits[i]:row_splits[i + 1]]`."""
        return cls._made_by("row_splits", values, name, validate, row_splits)

    @classmethod
    @overloadable
    def from_row_lengths(
        cls, values: RaggedLike, row_lengths: TensorLike, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row i takes the next `row_lengths[i]` values."""
        return cls._made_by("row_lengths", values, name, validate, row_lengths)

    @classmethod
    @overloadable
    def from_row_limits(
        cls, values: RaggedLike, row_limits: TensorLike, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row i ends before `values[row_limits[i]]`."""
        return cls._made_by("row_limits", values, name, validate, row_limits)

    @classmethod
    @overloadable
    def from_row_starts(
        cls, values: RaggedLike, row_starts: TensorLike, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row i starts at `values[row_starts[i]]`."""
        values = as_dense_or_ragged(values)
        return cls._made_by("row_starts", values, name, validate, row_starts, row_count(values))

    @classmethod
    @overloadable
    def from_value_rowids(
        cls,
        values: RaggedLike,
        value_rowids: TensorLike,
        nrows: TensorLike | None = None,
        name: str | None = None,
        validate: bool = True,
    ) -> RaggedTensor:
        """`values[j]` goes to row `value_rowids[j]`, which is sorted. `nrows` can add empty rows at the end."""
        return cls._made_by("value_rowids", values, name, validate, value_rowids, nrows)

    @classmethod
    @overloadable
    def from_uniform_row_length(
        cls,
        values: RaggedLike,
        uniform_row_length: TensorLike,
        nrows: TensorLike | None = None,
        validate: bool = True,
        name: str | None = None,
    ) -> RaggedTensor:
        """Rows of one length, so that the new axis has a size in `shape`."""
        values = as_dense_or_ragged(values)
        return cls._made_by("uniform_row_length", values, name, validate, uniform_row_length, row_count(values), nrows)

    @staticmethod
    def _nested(
        factory: Callable[..., Any], values: RaggedLike, name: str | None, validate: bool, *levels: Sequence[TensorLike]
    ) -> RaggedLike:
        if not all(isinstance(level, (list, tuple, np.ndarray)) for level in levels):
            raise TypeError(f"A nested row partition must be a list of tensors. Received {levels[0]}.")
        for cuts in reversed(list(zip(*levels, strict=True))):
            values = factory(values, *cuts, name=name, validate=validate)
        return values

    @classmethod
    @overloadable
    def from_nested_row_splits(
        cls,
        flat_values: RaggedLike,
        nested_row_splits: Sequence[TensorLike],
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """`from_row_splits` for several ragged axes, the outermost first."""
        return cls._nested(cls.from_row_splits, flat_values, name, validate, nested_row_splits)

    @classmethod
    @overloadable
    def from_nested_row_lengths(
        cls,
        flat_values: RaggedLike,
        nested_row_lengths: Sequence[TensorLike],
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """`from_row_lengths` for several ragged axes, the outermost first."""
        return cls._nested(cls.from_row_lengths, flat_values, name, validate, nested_row_lengths)

    @classmethod
    @overloadable
    def from_nested_value_rowids(
        cls,
        flat_values: RaggedLike,
        nested_value_rowids: Sequence[TensorLike],
        nested_nrows: Sequence[TensorLike] | None = None,
        name: str | None = None,
        validate: bool = True,
    ) -> RaggedLike:
        """`from_value_rowids` for several ragged axes, the outermost first."""
        levels = [nested_value_rowids] if nested_nrows is None else [nested_value_rowids, nested_nrows]
        return cls._nested(cls.from_value_rowids, flat_values, name, validate, *levels)

    @classmethod
    @overloadable
    def from_tensor(
        cls,
        tensor: TensorLike,
        lengths: TensorLike | None = None,
        padding: TensorLike | None = None,
        ragged_rank: int = 1,
        name: str | None = None,
        row_splits_dtype: DTypeLike = dtypes.int64,
    ) -> RaggedTensor:
        """The rows of a dense tensor, cut to `lengths` or stripped of trailing `padding`."""
        with op_scope(name, "RaggedFromTensor", [tensor, lengths, padding]):
            dtype = dtypes.as_dtype(row_splits_dtype)
            return ragged_methods.call().from_tensor(convert(tensor), lengths, padding, ragged_rank, dtype)

    @classmethod
    @overloadable
    def from_sparse(
        cls,
        st_input: SparseTensor | SparseTensorValue,
        name: str | None = None,
        row_splits_dtype: DTypeLike = dtypes.int64,
    ) -> RaggedTensor:
        """From a sparse matrix whose rows have their entries at the start."""
        with op_scope(name, "RaggedFromSparse"):
            return ragged_methods.call().from_sparse(st_input, dtypes.as_dtype(row_splits_dtype))

    @property
    def values(self) -> RaggedOrDense:
        """The rows, joined: one axis fewer, and still ragged if there are more ragged axes."""
        return self._values

    @property
    def dtype(self) -> DType:
        return self._values.dtype  # type: ignore[no-any-return]

    @property
    def dims(self) -> Dims:
        inner = self._values.dims
        return inner and (self.partition.static_nrows, self.partition.static_uniform_row_length, *inner[1:])

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self.dims)

    def get_shape(self) -> TensorShape:
        return self.shape

    @property
    def partitions(self) -> tuple[RowPartition, ...]:
        return self.partition, *getattr(self._values, "partitions", ())

    @property
    def ragged_rank(self) -> int:
        """The number of axes that are cut by a partition."""
        return len(self.partitions)

    @property
    def flat_values(self) -> Tensor:
        """The dense tensor under all the ragged axes."""
        return self._values.flat_values if isinstance(self._values, RaggedTensor) else self._values

    @property
    def row_splits(self) -> Tensor:
        """Where each row starts in `values`, followed by where the last one ends."""
        return self.partition.row_splits()

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        return tuple(each.row_splits() for each in self.partitions)

    @property
    def uniform_row_length(self) -> Tensor | None:
        return self.partition.uniform_row_length()

    def nrows(self, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
        """The number of rows, as a tensor."""
        return cast(self.partition.nrows(), out_type or self.partition.dtype)

    def value_rowids(self, name: str | None = None) -> Tensor:
        """The row of each of `values`."""
        return self.partition.value_rowids()

    def row_starts(self, name: str | None = None) -> Tensor:
        return self.partition.row_starts()

    def row_limits(self, name: str | None = None) -> Tensor:
        return self.partition.row_limits()

    def nested_value_rowids(self, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(each.value_rowids() for each in self.partitions)

    def nested_row_lengths(self, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(each.row_lengths() for each in self.partitions)

    @overload
    def row_lengths(self, axis: Literal[0, 1] = 1, name: str | None = None) -> Tensor: ...
    @overload
    def row_lengths(self, axis: int, name: str | None = None) -> RaggedOrDense: ...
    def row_lengths(self, axis: int = 1, name: str | None = None) -> RaggedOrDense:
        """The length of each row along `axis`. For an axis above 1 the result is ragged."""
        axis = positive_axis(axis, self.dims)
        if axis <= 1:
            return self.partition.row_lengths() if axis else self.nrows()
        if isinstance(self._values, RaggedTensor):
            return self.with_values(self._values.row_lengths(axis - 1))
        shape = raw.Shape(self._values, out_type=self.partition.dtype)
        return self.with_values(raw.Fill(shape[: axis - 1], shape[axis - 1]))

    def bounding_shape(
        self, axis: TensorLike | None = None, name: str | None = None, out_type: DTypeLike | None = None
    ) -> Tensor:
        """The shape of the smallest dense tensor that holds this one."""
        longest = [
            not_none(each.uniform_row_length()) if each.is_uniform() else raw.Maximum(raw.Max(each.row_lengths(), 0), 0)
            for each in self.partitions
        ]
        inner = raw.Shape(self.flat_values, out_type=self.partition.dtype)[1:]
        shape = cast(raw.ConcatV2([raw.Pack([self.nrows(), *longest]), inner], 0), out_type or self.partition.dtype)
        return shape if axis is None else raw.GatherV2(shape, axis, 0)

    def with_values(self, new_values: RaggedLike) -> RaggedTensor:
        """The same rows, over other `values` of the same length."""
        new_values = as_dense_or_ragged(new_values)
        new_values.shape.with_rank_at_least(1)
        self._values.shape[:1].assert_is_compatible_with(new_values.shape[:1])
        return self._from_row_partition(new_values, self.partition, False)

    def with_flat_values(self, new_values: RaggedLike) -> RaggedTensor:
        """The same rows, over other `flat_values` of the same length."""
        nested = isinstance(self._values, RaggedTensor)
        return self.with_values(self._values.with_flat_values(new_values) if nested else new_values)

    def with_row_splits_dtype(self, dtype: DTypeLike) -> RaggedTensor:
        return nested_in(self.flat_values, [each.with_dtype(dtype) for each in self.partitions])  # type: ignore[no-any-return]

    def merge_dims(self, outer_axis: int, inner_axis: int) -> RaggedOrDense:
        """Flattens the axes from `outer_axis` to `inner_axis` into one."""
        outer, inner = (
            positive_axis(outer_axis, self.dims, "outer_axis"),
            positive_axis(inner_axis, self.dims, "inner_axis"),
        )
        if outer > inner:
            raise ValueError(f"Expected outer_axis ({outer}) to be less than or equal to inner_axis ({inner}).")
        return ragged_methods.call().merge_dims(self, outer, inner)

    def to_tensor(
        self, default_value: TensorLike | None = None, name: str | None = None, shape: ShapeLike | Tensor | None = None
    ) -> Tensor:
        """Pads the rows, to `shape` where it gives a size."""
        with op_scope(name, "RaggedToTensor", [self.flat_values, default_value]):
            return ragged_methods.call().to_tensor(self, default_value, shape)

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        """The same values as a SparseTensor of the bounding shape."""
        return SparseTensor(*raw.RaggedTensorToSparse(list(self.nested_row_splits), self.flat_values, name=name))

    def _to_variant(self, batched_input: bool = False, name: str | None = None) -> Tensor:
        splits = list(self.nested_row_splits)
        return raw.RaggedTensorToVariant(splits, self.flat_values, batched_input=batched_input, name=name)

    @classmethod
    def _from_variant(
        cls,
        variant: TensorLike,
        dtype: DTypeLike,
        output_ragged_rank: int,
        input_ragged_rank: int | None = None,
        row_splits_dtype: DTypeLike = dtypes.int64,
        name: str | None = None,
    ) -> RaggedOrDense:
        attrs = {"output_ragged_rank": output_ragged_rank, "Tvalues": dtype, "Tsplits": row_splits_dtype}
        rank = -1 if input_ragged_rank is None else input_ragged_rank
        nested, flat = raw.RaggedTensorFromVariant(variant, input_ragged_rank=rank, name=name, **attrs)
        return nested_in(flat, [*map(RowPartition, nested)])

    def _is_eager(self) -> bool:
        return all(isinstance(part, EagerTensor) for part in (self.flat_values, *self.nested_row_splits))

    def _eager_value(self, method: str) -> RaggedTensorValue:
        if not self._is_eager():
            raise ValueError(f"{method} can only be used in eager mode.")
        return value_of(self.flat_values.numpy(), [splits.numpy() for splits in self.nested_row_splits])

    def to_list(self) -> list[Any]:
        """Nested Python lists. It needs eager execution."""
        return self._eager_value("to_list").to_list()

    def numpy(self) -> np.ndarray:
        """An ordinary array if the rows are equally long, else an object array of rows."""
        splits, values = self._eager_value("RaggedTensor.numpy()").row_splits, self._values.numpy()
        rows = [values[start:end] for start, end in zip(splits, splits[1:])]
        if len(set(map(len, rows))) > 1:
            return objects(rows)
        return values.reshape(len(rows), len(rows[0]) if rows else 0, *values.shape[1:])

    def __getitem__(self, key: object) -> RaggedOrDense:
        return ragged_getitem(self, key)

    if TYPE_CHECKING:  # the loop below the class adds the operators

        def __add__(self, other: RaggedLike) -> RaggedTensor: ...
        def __neg__(self) -> RaggedTensor: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __add__
        __and__ = __rand__ = __or__ = __ror__ = __xor__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __abs__ = __invert__ = __neg__

    def __bool__(self) -> bool:
        raise TypeError("RaggedTensor may not be used as a boolean.")

    def __hash__(self) -> int:
        if switches.tensor_equality and self._is_eager():
            raise TypeError("RaggedTensor is unhashable.")
        return id(self)

    def __repr__(self) -> str:
        if self._is_eager():
            return f"<tf.RaggedTensor {self._eager_value('repr').as_text()}>"
        return f"tf.RaggedTensor(values={self._values}, row_splits={self.row_splits})"

    def consumers(self) -> list[Operation]:
        return self._consumers()

    @property
    def _type_spec(self) -> TypeSpec:
        return ragged_methods.call().spec_of(self)

    def _shape_invariant_to_type_spec(self, shape: TensorShape) -> TypeSpec:
        return ragged_methods.call().spec(shape, self.dtype, self.ragged_rank, self.partition.dtype)

    def _value_from_components(self, arrays: Sequence[Any]) -> RaggedTensorValue:
        return value_of(arrays[0], arrays[1:])

    def _components_of_feed(self, value: Any) -> list[Any]:
        if not is_ragged(value):
            value = ragged_methods.call().constant_value(value, self.dtype.numpy, self.ragged_rank)
        return [value.flat_values, *value.nested_row_splits]


RaggedOrDense: TypeAlias = RaggedTensor | Tensor
RaggedLike: TypeAlias = RaggedTensor | RaggedTensorValue | TensorLike


@overloadable
def ragged_getitem(rt_input: RaggedTensor, key: object) -> RaggedOrDense:
    """`rt_input[key]`, as a function."""
    with op_scope(None, "RaggedGetItem"):
        return ragged_methods.call().getitem(rt_input, list(key) if isinstance(key, (list, tuple)) else [key])


def _operator(name: str) -> Callable[..., Any]:
    def operator(x: RaggedTensor, *y: RaggedLike) -> Any:
        if not isinstance(x, RaggedTensor):  # a stand-in's class has copied this operator
            return OPERATORS[name](x, *y)
        if not y:
            return x.with_flat_values(OPERATORS[name](x.flat_values))
        if name in ("__eq__", "__ne__"):
            return ragged_methods.call().compare(x, y[0], name == "__eq__")
        return ragged_methods.call().broadcast_apply(OPERATORS[name], x, y[0])

    return operator


for _name in OPERATORS:
    if "matmul" not in _name:
        setattr(RaggedTensor, _name, _operator(_name))


def known_dense(value: RaggedOrDense) -> Tensor:
    """`value` itself, for a caller that knows from its rank that it is not ragged. Nothing is checked."""
    return typing.cast(Tensor, value)


def is_ragged(value: object) -> TypeGuard[RaggedTensor | RaggedTensorValue]:
    return isinstance(value, (RaggedTensor, RaggedTensorValue))


def as_dense_or_ragged(
    value: RaggedLike, dtype: DTypeLike | None = None, preferred_dtype: DTypeLike | None = None, name: str | None = None
) -> RaggedOrDense:
    dtype = dtypes.as_dtype(dtype) if dtype else None
    if isinstance(value, RaggedTensorValue):
        flat = convert(value.flat_values, dtype, "flat_values", preferred_dtype)
        return nested_in(flat, [RowPartition(convert(splits)) for splits in value.nested_row_splits])
    if not isinstance(value, RaggedTensor):
        return convert(value, dtype, name, preferred_dtype)
    if dtype is not None and not dtype.is_compatible_with(value.dtype):
        raise ValueError(
            f"Tensor conversion requested dtype {dtype.name} for RaggedTensor with dtype {value.dtype.name}"
        )
    return value


def nested_in(values: RaggedOrDense, partitions: Sequence[RowPartition]) -> Any:
    """Cuts `values` by partitions that are known to fit, given outermost first."""
    for partition in reversed(partitions):
        values = RaggedTensor(values, partition, True)
    return values


def in_rows_of(values: RaggedOrDense, lengths: TensorLike) -> RaggedTensor:
    return nested_in(values, [RowPartition.from_row_lengths(lengths, False)])


def row_count(x: RaggedOrDense, dtype: DType = dtypes.int64) -> Tensor:
    return x.nrows(dtype) if isinstance(x, RaggedTensor) else leading_size(x, dtype)


def rank_of(x: RaggedOrDense) -> int:
    if (dims := x.dims) is None:
        raise ValueError("The rank of each operand of a ragged op must be statically known.")
    return len(dims)


def positive_axis(axis: Any, dims: Dims, name: str = "axis") -> int:
    axis = int(axis) if isinstance(axis, (np.integer, EagerTensor)) else axis
    return get_positive_axis(axis, None if dims is None else len(dims), name, "rank(input)")
