"""Static shapes: `TensorShape` and `Dimension`."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex, TypeAlias

import numpy as np

from tfcompat._src.types import switches

if TYPE_CHECKING:
    from google.protobuf.message import Message

Static = tuple[int | None, ...] | None


def _size(value: Any) -> int | None:
    """A checked dimension size."""
    if value is None:
        return None
    if isinstance(value, Dimension):
        return value.value
    if switches.tf1_dialect and isinstance(value, float | np.floating):  # as from `height / 2`, which 1.15 takes
        if not float(value).is_integer():
            raise ValueError(f"Ambiguous dimension: {value}")
        value = int(value)
    try:
        size = int(value.__index__())
    except AttributeError:
        raise TypeError(
            "Dimension value must be integer or None or have an __index__ method, "
            f"got value '{value!r}' with type '{type(value)!r}'"
        ) from None
    if size < 0:
        raise ValueError(f"Dimension {size} must be >= 0")
    return size


def _arithmetic(combine: Callable[[int, int], int], reflected: bool = False) -> Callable[[Dimension, Any], Any]:
    def method(self: Dimension, other: SizeLike) -> Dimension:
        try:
            left, right = self.value, _size(other)
        except (TypeError, ValueError):
            return NotImplemented
        if left is None or right is None:
            return Dimension(None)
        return Dimension(combine(right, left) if reflected else combine(left, right))

    return method


def _ordering(compare: Callable[[int, int], bool]) -> Callable[[Dimension, Any], bool | None]:
    def method(self: Dimension, other: SizeLike) -> bool | None:
        size = _size(other)
        return None if self.value is None or size is None else compare(self.value, size)

    return method


class Dimension:
    """One size in a TensorFlow 1 shape. An unknown size makes sums unknown and comparisons None."""

    __slots__ = ("value",)

    def __init__(self, value: SizeLike) -> None:
        self.value = _size(value)

    def is_compatible_with(self, other: SizeLike) -> bool:
        size = _size(other)
        return self.value is None or size is None or self.value == size

    def assert_is_compatible_with(self, other: SizeLike) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Dimensions {self} and {other} are not compatible")

    def merge_with(self, other: SizeLike) -> Dimension:
        self.assert_is_compatible_with(other)
        return Dimension(other if self.value is None else self.value)

    def __eq__(self, other: object) -> Any:
        try:
            size = _size(other)
        except (TypeError, ValueError):
            return NotImplemented
        return None if self.value is None or size is None else self.value == size

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        return equal if equal is None or equal is NotImplemented else not equal

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv), _arithmetic(operator.floordiv, True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, True)
    __div__ = __floordiv__
    __lt__, __le__ = _ordering(operator.lt), _ordering(operator.le)
    __gt__, __ge__ = _ordering(operator.gt), _ordering(operator.ge)

    def __truediv__(self, other: object) -> NoReturn:
        raise TypeError(
            f"unsupported operand type(s) for /: 'Dimension' and '{type(other).__name__}', please use // instead"
        )

    def __rtruediv__(self, other: object) -> NoReturn:
        raise TypeError(
            f"unsupported operand type(s) for /: '{type(other).__name__}' and 'Dimension', please use // instead"
        )

    __rdiv__ = __rtruediv__

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("An unknown Dimension cannot be used as an integer (its value is NoneType).")
        return self.value

    __int__ = __index__

    def __bool__(self) -> bool:
        return switches.tf1_dialect or bool(self.value)  # 1.15 gave a Dimension no truth value of its own

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self.value,)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)


def _static(dims: Any) -> Static:
    if isinstance(dims, tuple | list):
        return tuple([size if type(size) is int and size >= 0 else _size(size) for size in dims])
    if dims is None:
        return None
    if isinstance(dims, TensorShape):
        return dims.static
    if hasattr(dims, "unknown_rank"):  # a TensorShapeProto
        return None if dims.unknown_rank else tuple(None if dim.size == -1 else _size(dim.size) for dim in dims.dim)
    try:
        sizes = iter(dims)
    except TypeError:
        return (_size(dims),)
    try:
        return tuple([_size(size) for size in sizes])
    except TypeError as error:
        raise TypeError(f"Failed to convert '{dims!r}' to a shape: {error}") from error


class TensorShape:
    """What is known of a tensor's shape. `static` is a tuple of sizes and Nones, or None for an unknown rank."""

    __slots__ = ("_owner", "static")
    static: Static
    _owner: object  # the tensor or shape that the sizes were taken from, if any

    def __init__(self, dims: ShapeLike) -> None:
        self.static = _static(dims)
        if type(dims) is TensorShape and switches.tf1_dialect:
            self._owner = getattr(dims, "_owner", dims)

    @staticmethod
    def of(static: Static) -> TensorShape:
        """Wraps a tuple of Python ints and Nones, or None, without checking it."""
        shape = object.__new__(TensorShape)
        shape.static = static
        return shape

    @property
    def rank(self) -> int | None:
        return None if self.static is None else len(self.static)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self.static is None else [Dimension(size) for size in self.static]

    @property
    def _v2_behavior(self) -> bool:
        return switches.v2_shapes

    @property
    def _dims(self) -> Static:
        return self.static

    def as_list(self) -> list[Any]:
        """The sizes as ints and Nones; ValueError if the rank is unknown."""
        if self.static is None:
            raise ValueError("as_list() is not defined on an unknown TensorShape.")
        return list(self.static)

    def as_proto(self) -> Message:
        from tfcompat._src.protos import messages

        if self.static is None:
            return messages.TensorShapeProto(unknown_rank=True)
        return messages.TensorShapeProto(dim=[{"size": -1 if size is None else size} for size in self.static])

    experimental_as_proto = as_proto

    @classmethod
    def experimental_from_proto(cls, proto: Message) -> TensorShape:
        return cls(proto)

    def is_fully_defined(self) -> bool:
        """Whether the rank and every size are known."""
        return self.static is not None and None not in self.static

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined")

    def num_elements(self) -> int | None:
        """The product of the sizes, or None unless all are known."""
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: ShapeLike) -> bool:
        """Whether one tensor could have both shapes."""
        mine, theirs = self.static, _static(other)
        if mine is None or theirs is None or mine == theirs:
            return True
        return len(mine) == len(theirs) and all(a is None or b is None or a == b for a, b in zip(mine, theirs))

    def assert_is_compatible_with(self, other: ShapeLike) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {other} are incompatible")

    def merge_with(self, other: ShapeLike) -> TensorShape:
        """All that the two shapes say together; ValueError if they disagree."""
        other = as_shape(other)
        if self.static is None:
            return other
        if other.static is None:
            return self
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {other} are not compatible")
        return TensorShape.of(tuple([b if a is None else a for a, b in zip(self.static, other.static)]))

    def most_specific_compatible_shape(self, other: ShapeLike) -> TensorShape:
        """What the two shapes have in common."""
        mine, theirs = self.static, _static(other)
        if mine is None or theirs is None or len(mine) != len(theirs):
            return TensorShape.of(None)
        return TensorShape.of(tuple([a if a == b else None for a, b in zip(mine, theirs)]))

    def is_subtype_of(self, other: object) -> bool:
        return isinstance(other, TensorShape) and self.most_specific_compatible_shape(other).static == other.static

    def most_specific_common_supertype(self, others: Sequence[Any]) -> TensorShape | None:
        common = self
        for other in others:
            if not isinstance(other, TensorShape):
                return None
            common = common.most_specific_compatible_shape(other)
        return common

    def concatenate(self, other: ShapeLike) -> TensorShape:
        """This shape's sizes, then those of `other`. An unknown rank in either makes the result's unknown."""
        theirs = _static(other)
        return TensorShape.of(None if self.static is None or theirs is None else self.static + theirs)

    __add__ = __concat__ = concatenate

    def __radd__(self, other: ShapeLike) -> TensorShape:
        return as_shape(other).concatenate(self)

    def assert_same_rank(self, other: ShapeLike) -> None:
        other = as_shape(other)
        if self.rank is not None and other.rank is not None and self.rank != other.rank:
            raise ValueError(f"Shapes {self} and {other} must have the same rank")

    def assert_has_rank(self, rank: int | None) -> None:
        if self.rank not in (None, rank):
            raise ValueError(f"Shape {self} must have rank {rank}")

    def with_rank(self, rank: int | None) -> TensorShape:
        """This shape, with that rank if its own is unknown; ValueError if it has another."""
        if self.static is None:
            return unknown_shape(rank)
        if rank is not None:
            self.assert_has_rank(rank)
        return self

    def with_rank_at_least(self, rank: int) -> TensorShape:
        if self.static is not None and len(self.static) < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}")
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        if self.static is not None and len(self.static) > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}")
        return self

    def __getitem__(self, key: SupportsIndex | slice) -> Any:
        if isinstance(key, slice):
            part = _slice_of_unknown(key) if self.static is None else TensorShape.of(self.static[key])
            if switches.tf1_dialect:
                part._owner = getattr(self, "_owner", self)
            return part
        size = None if self.static is None else self.static[key]
        return size if switches.v2_shapes else Dimension(size)

    def __iter__(self) -> Iterator[Any]:
        if self.static is None:
            raise ValueError("Cannot iterate over a shape with unknown rank.")
        return iter(self.static) if switches.v2_shapes else map(Dimension, self.static)

    def __len__(self) -> int:
        if self.static is None:
            raise ValueError("Cannot take the length of shape with unknown rank.")
        return len(self.static)

    def __bool__(self) -> bool:
        return self.static is not None

    def __eq__(self, other: object) -> bool:
        try:
            equal = self.static == _static(other)
        except TypeError:
            return NotImplemented
        if equal and switches.tf1_dialect and None in (self.static or ()):  # in 1.15 an unknown size equals only itself
            return getattr(self, "_owner", self) is getattr(other, "_owner", other)
        return equal

    def __hash__(self) -> int:
        return hash(self.static)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self.dims,)

    def __repr__(self) -> str:
        if self.static is None:
            return "TensorShape(None)"
        return f"TensorShape({list(self)})"

    def __str__(self) -> str:
        if self.static is None:
            return "<unknown>"
        return f"({', '.join(map(str, self))}{',' if len(self.static) == 1 else ''})"


def _slice_of_unknown(key: slice) -> TensorShape:
    if key.step is not None:
        raise ValueError("Steps not yet handled in a slice of a shape with unknown rank")
    start = key.start or 0
    return unknown_shape(None if key.stop is None or start < 0 or key.stop < 0 else key.stop - start)


SizeLike: TypeAlias = SupportsIndex | None  # an int, a Dimension, a scalar eager tensor
ShapeLike: TypeAlias = TensorShape | Iterable[SizeLike] | SizeLike


def as_shape(shape: ShapeLike) -> TensorShape:
    return shape if isinstance(shape, TensorShape) else TensorShape(shape)


def as_dimension(value: SizeLike) -> Dimension:
    return value if isinstance(value, Dimension) else Dimension(value)


def unknown_shape(rank: int | None = None, *, ndims: int | None = None) -> TensorShape:
    rank = ndims if rank is None else rank
    return TensorShape.of(None if rank is None else (None,) * rank)


def dimension_value(dimension: int | Dimension | None) -> int | None:
    """A size as an int or None, whichever kind of shape it came from."""
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: TensorShape, index: int) -> Dimension:
    """The size at `index` as a Dimension, in either dialect. It is unknown if the rank is."""
    return Dimension(None if shape.static is None else shape.static[index])


def scalar() -> TensorShape:
    return TensorShape.of(())


def vector(length: SizeLike) -> TensorShape:
    return TensorShape([length])


def matrix(rows: SizeLike, cols: SizeLike) -> TensorShape:
    return TensorShape([rows, cols])
