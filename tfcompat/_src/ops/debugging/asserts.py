"""Assertions on values, ranks and dtypes. Those that can be settled while a graph is built fail then."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.control_flow_ops import BRANCH_OPS, LOOP_OPS
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.math import arithmetic, reductions
from tfcompat._src.ops.shared.wrappers import described
from tfcompat._src.types import dtypes
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none

Message = str | Tensor | None
Function = Callable[..., Operation | None]


def _head(values: np.ndarray, summarize: int | None) -> np.ndarray:
    flat = np.ravel(values)
    return flat if summarize is not None and summarize < 0 else flat[: 3 if summarize is None else summarize]


def _listed(value: np.ndarray, summarize: int | None) -> str:
    head = _head(value, summarize)
    return ", ".join([*map(str, head), *["..."] * (head.size < np.size(value))])


def Assert(
    condition: TensorLike, data: Sequence[TensorLike], summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Fails, showing `data`, unless `condition` holds. In a graph it returns the op to run or depend on."""
    if executing_eagerly():
        if not condition:
            shown = "\n".join(_listed(convert(each).numpy(), summarize) for each in data)
            raise invalid(f"Expected '{condition}' to be true. Summarized data: {shown}")  # type: ignore[str-bytes-safe]
        return None
    with op_scope(name, "Assert", [condition, data]):
        constants = sum(not is_tensor(each) for each in data)
        op_count.add(constants)  # 1.15 converts them twice
        check = raw.Assert(condition, list(data), summarize=summarize, name="Assert")
        if op_count.is_on() and any(each.dtype not in (dtypes.string, dtypes.int32) for each in check.inputs[1:]):
            tensors = len({id(each) for each in data if is_tensor(each)})
            op_count.add(1 - constants if op_count.is_in_function() else 9 + tensors)  # it puts other types in a branch
        return check


def _data_text(item: object, summarize: int | None) -> str:
    value = constant_value(item) if isinstance(item, Tensor) else None
    if value is None:
        return str(item)
    return str(value) if np.ndim(value) == 0 else f"[{_listed(value, summarize)}]"


def _differences(x: np.ndarray, y: np.ndarray, holds: np.ndarray, summarize: int | None) -> list[str]:
    lines = []
    if x.shape == y.shape and x.ndim:
        wrong_x, wrong_y = _head(x[~holds], summarize), _head(y[~holds], summarize)
        lines += [f"Indices of first {wrong_x.size} different values:", np.argwhere(~holds)[: wrong_x.size]]
        lines += ["Corresponding x values:", wrong_x, "Corresponding y values:", wrong_y]
    for label, values in (("x", _head(x, summarize)), ("y", _head(y, summarize))):
        lines += [f"First {values.size} elements of {label}:", values] if summarize != 0 else []
    return [str(line) for line in lines]


def name_of(tensor: Tensor) -> str:
    return f"shape={tensor.shape} dtype={tensor.dtype.name}" if executing_eagerly() else getattr(tensor, "name", "")


def prefix(message: Message) -> str:
    return f"{message}.  " if message else ""


def _assert_pair(
    kind: str,
    x: TensorLike,
    y: TensorLike,
    data: Sequence[TensorLike] | None,
    summarize: int | None,
    message: Message,
    name: str | None,
) -> Operation | None:
    symbol, op, on_arrays = _COMPARISONS[kind]
    with op_scope(name, f"assert_{kind}", [x, y, data]):
        x, y = convert(x, name="x", hint=arithmetic.dtype_of(y)), convert(y, name="y", hint=arithmetic.dtype_of(x))
        holds, lead = op(x, y), [] if message is None else [message]
        if executing_eagerly():
            if holds.host_array().all():
                return None
            if data is None:
                details = _differences(x.host_array(), y.host_array(), holds.host_array(), summarize)
                data = [f"Condition x {symbol} y did not hold.", *details]
            raise invalid("\n".join(_data_text(item, summarize) for item in [*lead, *data]))
        if data is None:
            heading = f"Condition x {symbol} y did not hold element-wise:"
            data = [heading, f"x ({name_of(x)}) = ", x, f"y ({name_of(y)}) = ", y]
        x_value, y_value = constant_value(x), constant_value(y)
        if x_value is not None and y_value is not None and not np.all(on_arrays(x_value, y_value)):
            raise invalid("\n".join(_data_text(item, summarize) for item in [*lead, *data]))
        return Assert(reductions.reduce_all(holds), [*lead, *data], summarize)


_COMPARISONS = {
    "equal": ("==", raw.Equal, operator.eq),
    "none_equal": ("!=", raw.NotEqual, operator.ne),
    "less": ("<", raw.Less, operator.lt),
    "less_equal": ("<=", raw.LessEqual, operator.le),
    "greater": (">", raw.Greater, operator.gt),
    "greater_equal": (">=", raw.GreaterEqual, operator.ge),
}


_WHEN_HELP = """A failure shows `message`, and `summarize` elements of each tensor: 3 by default, and -1 for all.
In a graph it returns the op that checks, which a Session must run or depend on; constants are checked at once."""
_DATA_HELP = "`data` lists what to show in place of the operands."


def _both_versions(name: str, condition: str, v1: Function, v2: Function) -> tuple[Function, Function]:
    doc = f"Raises InvalidArgumentError unless `{condition}` everywhere. Empty tensors pass."
    v1, v2 = described(v1, name, doc, _WHEN_HELP, _DATA_HELP), described(v2, f"{name}_v2", doc, _WHEN_HELP)
    return overloadable(v1), overloadable(v2)


def _comparison(kind: str) -> tuple[Function, Function]:
    def v1(
        x: TensorLike,
        y: TensorLike,
        data: Sequence[TensorLike] | None = None,
        summarize: int | None = None,
        message: Message = None,
        name: str | None = None,
    ) -> Operation | None:
        if kind == "equal" and x is y:
            return None if executing_eagerly() else raw.NoOp()
        return _assert_pair(kind, x, y, data, summarize, message, name)

    def v2(
        x: TensorLike, y: TensorLike, message: Message = None, summarize: int | None = None, name: str | None = None
    ) -> Operation | None:
        return v1(x, y, None, summarize, message, name)

    return _both_versions(f"assert_{kind}", f"x {_COMPARISONS[kind][0]} y", v1, v2)


def _sign(title: str, kind: str) -> tuple[Function, Function]:
    def v1(
        x: TensorLike,
        data: Sequence[TensorLike] | None = None,
        summarize: int | None = None,
        message: Message = None,
        name: str | None = None,
    ) -> Operation | None:
        with op_scope(name, f"assert_{title}", [x, data]):
            x = convert(x, name="x")
            if data is None:
                heading = f"Condition x {_COMPARISONS[kind][0]} 0 did not hold element-wise:"
                data = [prefix(message), heading, f"x ({name_of(x)}) = ", x]
            return _assert_pair(kind, x, convert(0, x.dtype.base_dtype), data, summarize, None, None)

    def v2(
        x: TensorLike, message: Message = None, summarize: int | None = None, name: str | None = None
    ) -> Operation | None:
        return v1(x, None, summarize, message, name)

    return _both_versions(f"assert_{title}", f"x {_COMPARISONS[kind][0]} 0", v1, v2)


assert_equal, assert_equal_v2 = _comparison("equal")
assert_none_equal, _ = _comparison("none_equal")
assert_less, assert_less_v2 = _comparison("less")
assert_less_equal, assert_less_equal_v2 = _comparison("less_equal")
assert_greater, assert_greater_v2 = _comparison("greater")
assert_greater_equal, assert_greater_equal_v2 = _comparison("greater_equal")
assert_negative, assert_negative_v2 = _sign("negative", "less")
assert_positive, assert_positive_v2 = _sign("positive", "greater")
assert_non_negative, assert_non_negative_v2 = _sign("non_negative", "greater_equal")
assert_non_positive, assert_non_positive_v2 = _sign("non_positive", "less_equal")


def assert_none_equal_v2(
    x: TensorLike, y: TensorLike, summarize: int | None = None, message: Message = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless `x != y` everywhere, broadcast. In a graph it returns the op that checks."""
    return assert_none_equal(x, y, None, summarize, message, name)


def epsilon(dtype: DType) -> float:
    return float(ml_dtypes.finfo(dtype.numpy).eps)


@overloadable
def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike | None = None,
    atol: TensorLike | None = None,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: Message = None,
    name: str | None = None,
) -> Operation | None:
    """Both tolerances default to ten times the dtype's epsilon."""
    with op_scope(name, "assert_near", [x, y, rtol, atol, data]):
        x, y = arithmetic.convert_pair(x, y)
        kind = x.dtype.real_dtype.base_dtype
        rtol, atol = (convert(10 * epsilon(kind) if each is None else each, kind) for each in (rtol, atol))
        if data is None:
            heading = f"x and y not equal to tolerance rtol = {rtol}, atol = {atol}"
            data = [prefix(message), heading, f"x ({name_of(x)}) = ", x, f"y ({name_of(y)}) = ", y]
        return Assert(reductions.reduce_all(abs(x - y) <= atol + rtol * abs(y)), data, summarize)


def assert_near_v2(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike | None = None,
    atol: TensorLike | None = None,
    message: Message = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Operation | None:
    """Raises InvalidArgumentError unless `abs(x - y) <= atol + rtol * abs(y)` everywhere, so NaN fails.

    Both tolerances default to ten times the dtype's epsilon. In a graph it returns the op that checks.
    """
    return assert_near(x, y, rtol, atol, None, summarize, message, name)


def _assert_rank(
    x: Any,
    ranks: Iterable[TensorLike],
    wording: str,
    data: Sequence[TensorLike] | None,
    summarize: int | None,
    message: Message,
) -> Operation | None:
    x = x if hasattr(x, "dense_shape") else convert(x, name="x")
    label = "" if executing_eagerly() else getattr(x, "name", "")
    wanted = [convert(rank, name="rank") for rank in ranks]
    for rank in wanted:
        assert_type(rank, dtypes.int32)
        if rank.dims:
            raise ValueError("Rank must be a scalar.")
    values, actual = [constant_value(rank) for rank in wanted], x.shape.rank
    if actual is not None and all(value is not None for value in values):
        if any(actual >= value if wording == "rank at least" else actual == value for value in values):
            op_count.add(1)
            return raw.NoOp(name="static_checks_determined_all_ok")
        expected = tuple(map(int, values)) if wording == "rank in" else values[0]
        raise ValueError(
            f"{prefix(message)}Tensor {label} must have {wording} {expected}.  Received rank {actual}, shape {x.shape}"
        )
    shape = x.dense_shape if hasattr(x, "dense_shape") else raw.Shape(x)
    if data is None:
        data = [prefix(message), f"Tensor {label} must have {wording}", *wanted, "Received shape: ", shape]
    op_count.add(-13)
    are_scalars = [Assert(raw.Equal(raw.Rank(r), 0), ["Rank must be a scalar. Received rank: ", r]) for r in wanted]
    compare = raw.GreaterEqual if wording == "rank at least" else raw.Equal
    with control_dependencies(are_scalars):
        holds = reductions.reduce_any([compare(raw.Size(shape), rank) for rank in wanted])
    return Assert(holds, data, summarize)


def assert_rank(
    x: TensorLike,
    rank: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: Message = None,
    name: str | None = None,
) -> Operation | None:
    """Checks that `x` has `rank` axes. `data` replaces what a failure at run time shows.

    A known rank raises ValueError at once. Otherwise the returned op raises InvalidArgumentError when it runs.
    """
    with op_scope(name, "assert_rank", [x, rank]):
        return _assert_rank(x, [rank], "rank", data, summarize, message)


def assert_rank_at_least(
    x: TensorLike,
    rank: TensorLike,
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: Message = None,
    name: str | None = None,
) -> Operation | None:
    """Checks that `x` has `rank` axes or more. `data` replaces what a failure at run time shows.

    A known rank raises ValueError at once. Otherwise the returned op raises InvalidArgumentError when it runs.
    """
    with op_scope(name, "assert_rank_at_least", [x, rank]):
        return _assert_rank(x, [rank], "rank at least", data, summarize, message)


def assert_rank_in(
    x: TensorLike,
    ranks: Iterable[TensorLike],
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: Message = None,
    name: str | None = None,
) -> Operation | None:
    """Checks that the number of axes of `x` is one of `ranks`. `data` replaces what a failure at run time shows.

    A known rank raises ValueError at once. Otherwise the returned op raises InvalidArgumentError when it runs.
    """
    with op_scope(name, "assert_rank_in", [x]):
        return _assert_rank(x, ranks, "rank in", data, summarize, message)


def assert_rank_v2(
    x: TensorLike, rank: TensorLike, message: Message = None, name: str | None = None
) -> Operation | None:
    """Checks that `x` has `rank` axes.

    A known rank raises ValueError at once. Otherwise the returned op raises InvalidArgumentError when it runs.
    """
    return assert_rank(x, rank, message=message, name=name)


def assert_rank_at_least_v2(
    x: TensorLike, rank: TensorLike, message: Message = None, name: str | None = None
) -> Operation | None:
    """Checks that `x` has `rank` axes or more.

    A known rank raises ValueError at once. Otherwise the returned op raises InvalidArgumentError when it runs.
    """
    return assert_rank_at_least(x, rank, message=message, name=name)


def assert_rank_in_v2(
    x: TensorLike, ranks: Iterable[TensorLike], message: Message = None, name: str | None = None
) -> Operation | None:
    """Checks that the number of axes of `x` is one of `ranks`.

    A known rank raises ValueError at once. Otherwise the returned op raises InvalidArgumentError when it runs.
    """
    return assert_rank_in(x, ranks, message=message, name=name)


def assert_integer(x: TensorLike, message: Message = None, name: str | None = None) -> Operation | None:
    """Raises TypeError at once unless `x` has an integer dtype. In a graph it returns an op that does nothing."""
    with op_scope(name, "assert_integer", [x]):
        x = convert(x, name="x")
        if not x.dtype.is_integer:
            raise TypeError(
                f'{prefix(message)}Expected "x" to be integer type.  Found: {name_of(x)} of dtype {x.dtype}'
            )
        return raw.NoOp(name="statically_determined_was_integer")


def assert_type(tensor: Any, tf_type: DTypeLike, message: Message = None, name: str | None = None) -> Operation | None:
    """Raises TypeError at once unless `tensor` has the dtype `tf_type`.

    In a graph it returns an op that does nothing.
    """
    tf_type = dtypes.as_dtype(tf_type)
    with op_scope(name, "assert_type", [tensor]):
        tensor = tensor if is_tensor(tensor) else convert(tensor, name="tensor")
        if tensor.dtype.base_dtype is not tf_type.base_dtype:
            label = getattr(tensor, "name", "tensor")
            raise TypeError(f"{prefix(message)}{label} must be of type {tf_type!r}; got {tensor.dtype!r}")
        return raw.NoOp(name="statically_determined_correct_type")


def assert_scalar(tensor: TensorLike, name: str | None = None, message: Message = None) -> Tensor:
    """`tensor`, converted; or ValueError at once unless its static shape is `()`. An unknown shape fails too."""
    with op_scope(name, "assert_scalar", [tensor]) as name:
        tensor = convert(tensor, name=name)
        if tensor.dims != ():
            raise ValueError(f"{prefix(message)}Expected scalar shape, saw shape: {tensor.shape}.")
        return tensor


def assert_integer_v2(x: TensorLike, message: Message = None, name: str | None = None) -> None:
    """Raises TypeError at once unless `x` has an integer dtype. Whole numbers in a float dtype fail."""
    assert_integer(x, message, name)


def assert_type_v2(tensor: TensorLike, tf_type: DTypeLike, message: Message = None, name: str | None = None) -> None:
    """Raises TypeError at once unless `tensor` has the dtype `tf_type`."""
    assert_type(tensor, tf_type, message, name)


def assert_scalar_v2(tensor: TensorLike, message: Message = None, name: str | None = None) -> None:
    """Raises ValueError at once unless the static shape of `tensor` is `()`. An unknown shape fails too."""
    assert_scalar(tensor, name, message)


def assert_proper_iterable(values: object) -> None:
    """Refuses what iterates but was probably meant as one value: a tensor, an array or a string."""
    if is_tensor(values) or isinstance(values, (np.ndarray, str, bytes)):
        raise TypeError(f'Expected argument "values" to be a "proper" iterable.  Found: {type(values)}')
    if not isinstance(values, Iterable):
        raise TypeError(f'Expected argument "values" to be iterable.  Found: {type(values)}')


def assert_same_float_dtype(
    tensors: Iterable[TensorOperators | None] | None = None, dtype: DType | None = None
) -> DType:
    """The one floating dtype of `tensors` and `dtype`; float32 if neither is given."""
    for tensor in tensors or ():
        if tensor is not None:
            dtype = dtype or tensor.dtype.base_dtype
            if tensor.dtype.base_dtype != dtype:
                raise ValueError(f"{tensor}, type={tensor.dtype.base_dtype}, must be of the same type ({dtype}).")
    if dtype and not dtype.is_floating:
        raise ValueError(f"Expected floating point type, got {dtype}.")
    return dtype or dtypes.float32


def is_numeric_tensor(tensor: object) -> bool:
    """Whether this is a Tensor of numbers, as a Python bool. It is false for bools, strings, arrays and variables."""
    return isinstance(tensor, Tensor) and tensor.dtype.is_numeric


def is_non_decreasing(x: TensorLike, name: str | None = None) -> Tensor:
    """A bool scalar: whether no element, in row-major order, is less than the one before. True for fewer than two."""
    with op_scope(name, "is_non_decreasing", [x]):
        flat = raw.Reshape(x, [-1])
        return reductions.reduce_all(flat[:-1] <= flat[1:])


def is_strictly_increasing(x: TensorLike, name: str | None = None) -> Tensor:
    """A bool scalar: whether each element, in row-major order, exceeds the one before. True for fewer than two."""
    with op_scope(name, "is_strictly_increasing", [x]):
        flat = raw.Reshape(x, [-1])
        return reductions.reduce_all(flat[:-1] < flat[1:])


@overloadable
def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    """The float `tensor` itself, or InvalidArgumentError with `message` if it holds a NaN or an infinity.

    Its gradient is checked too. In a Session, the check runs only if the result is used.
    """
    return raw.CheckNumerics(tensor, message=message, name=name)


def assert_all_finite_v2(x: TensorLike, message: str, name: str | None = None) -> Tensor:
    """The float tensor `x` itself, or InvalidArgumentError with `message` if it holds a NaN or an infinity."""
    with op_scope(name, "VerifyFinite", [x]):
        return raw.CheckNumerics(x if isinstance(x, TensorOperators) else convert(x, name="x"), message=message)


def assert_all_finite(
    t: TensorLike | None = None,
    msg: str | None = None,
    name: str | None = None,
    x: TensorLike | None = None,
    message: str | None = None,
) -> Tensor:
    """`x` itself, or InvalidArgumentError if it is not all finite.

    `t` and `msg` are older names for `x` and `message`.
    """
    x, message = deprecated_argument_lookup("x", x, "t", t), deprecated_argument_lookup("message", message, "msg", msg)
    op_count.add(1)
    return assert_all_finite_v2(not_none(x), not_none(message), name)


def add_check_numerics_ops() -> Operation:
    """An op that checks every floating tensor of the default graph, in the order they were made."""
    if executing_eagerly():
        raise RuntimeError("add_check_numerics_ops() is not compatible with eager execution. Use check_numerics().")
    last: list[Any] = []
    for node in get_default_graph().get_operations():
        if node.type in BRANCH_OPS | LOOP_OPS:
            raise ValueError(
                "`tf.add_check_numerics_ops() is not compatible with TensorFlow control flow operations such as "
                "`tf.cond()` or `tf.while_loop()`."
            )
        for output in node.outputs:
            if output.dtype in (dtypes.float16, dtypes.float32, dtypes.float64):
                with control_dependencies(last):
                    last = [raw.CheckNumerics(output, message=output.name)]
    with control_dependencies(last):
        return raw.NoOp(name="group_deps")


add_to_family(Family.UNARY, check_numerics)
add_to_family(Family.BINARY_ASSERT, assert_equal, assert_equal_v2, assert_none_equal, assert_near)
add_to_family(Family.BINARY_ASSERT, assert_less, assert_less_v2, assert_less_equal, assert_less_equal_v2)
add_to_family(Family.BINARY_ASSERT, assert_greater, assert_greater_v2, assert_greater_equal, assert_greater_equal_v2)
