"""`convert_to_tensor` and `constant`."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph, state
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import is_full
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Opaque, Shape
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.literals import HoldsTensors, to_array
from tfcompat._src.types.shapes import ShapeLike, TensorShape

_LITERAL_TYPES = {int, float, bool, str, bytes, list, tuple, np.ndarray}
_converters: list[tuple[int, Any, Callable[..., Any]]] = []


def register_tensor_conversion_function(
    base_type: type | tuple[type, ...], conversion_func: Callable[..., object], priority: int = 100
) -> None:
    """Has `conversion_func(value, dtype=, name=, as_ref=)` convert instances of `base_type`; low priorities first."""
    types = base_type if isinstance(base_type, tuple) else (base_type,)
    if not all(isinstance(each, type) for each in types):
        raise TypeError(f"Argument `base_type` must be a type or a tuple of types. Obtained: {base_type}")
    if any(issubclass(each, (int, float, np.generic, np.ndarray)) for each in types):
        raise TypeError("Cannot register conversions for Python numeric types and NumPy scalars and arrays.")
    if not callable(conversion_func):
        raise TypeError(f"Argument `conversion_func` must be callable. Received {conversion_func}.")
    _converters.append((priority, base_type, conversion_func))
    _converters.sort(key=lambda entry: entry[0])


def convert(
    value: object,
    dtype: DType | None = None,
    name: str | None = None,
    hint: DTypeLike | None = None,
    as_ref: bool = False,
) -> Tensor:
    """`convert_to_tensor` for the package's own use. A `hint` is a dtype to use if the value allows it."""
    if isinstance(value, Tensor):
        return value if dtype is None or dtype is value.dtype else value.__tf_tensor__(dtype)
    if dtype is None and hint is not None:
        hint = dtypes.as_dtype(hint).base_dtype
        own = getattr(value, "dtype", None)
        loses_fraction = isinstance(own, np.dtype) and own.kind in "fc" and not (hint.is_floating or hint.is_complex)
        if not isinstance(own, DType) and not loses_fraction and not _overflows(value, hint):
            try:
                return convert(value, hint, name, None, as_ref)
            except (TypeError, ValueError):
                pass
    if type(value) not in _LITERAL_TYPES and (result := _convert_object(value, dtype, name, as_ref)) is not None:
        return result
    try:
        return _from_literal(value, dtype, name)
    except HoldsTensors:
        return _pack(cast(Iterable[object], value), dtype, name)


def _overflows(value: object, dtype: DType) -> bool:
    if dtype is not dtypes.int32:
        return False
    if type(value) is TensorShape:
        value = value.static or ()
    items = value if type(value) is list or type(value) is tuple else (value,)
    return any(isinstance(item, (int, np.integer)) and not -(2**31) <= item < 2**31 for item in items)


def _convert_object(value: object, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor | None:
    for _, base_type, function in _converters:
        if isinstance(value, base_type):
            result = function(value, dtype=dtype, name=name, as_ref=as_ref)
            if result is NotImplemented:
                continue
            if not isinstance(result, (Tensor, TensorOperators)):
                raise RuntimeError(
                    f"Conversion function {function!r} for type {base_type} returned non-Tensor: {result!r}"
                )
            if dtype is not None and not dtype.is_compatible_with(result.dtype):
                raise RuntimeError(
                    f"Conversion function {function!r} for type {base_type} returned incompatible dtype: "
                    f"requested = {dtype.name}, actual = {result.dtype.name}"
                )
            return convert(result)
    if isinstance(value, TensorShape) and dtype is not None and _overflows(value, dtype):
        raise ValueError(f"Cannot convert TensorShape {value} to int32: a dimension is too large for int32, use int64.")
    if hasattr(value, "__tf_tensor__") and not isinstance(value, type):
        return convert(value.__tf_tensor__(dtype, name))
    if (shared := _sharing_jax_array(value, dtype)) is not None:
        return shared
    if not isinstance(value, tuple) and isinstance(getattr(value, "dtype", None), DType):
        raise TypeError(f"Failed to convert object of type {type(value).__name__} to Tensor: {value!r}")
    return None


def _sharing_jax_array(value: object, dtype: DType | None) -> Tensor | None:
    """A tensor on the memory of `value`, if that is a JAX array of the wanted dtype."""
    jax = sys.modules.get("jax")
    if jax and isinstance(value, jax.Array) and not isinstance(value, jax.core.Tracer) and executing_eagerly():
        own = dtypes.as_dtype(value.dtype)
        if dtype is None or dtype is own:
            return EagerTensor(value, own)
    return None


def _from_literal(value: object, dtype: DType | None, name: str | None) -> Tensor:
    eager = executing_eagerly()
    return from_array(*to_array(value, None if dtype is None else dtype.base_dtype, eager), name)


def from_array(array: Array | Opaque, dtype: DType, name: str | None = None) -> Tensor:
    """A constant tensor that takes over `array`, which nobody may change afterwards."""
    if not executing_eagerly():
        return get_default_graph().add_constant(array, dtype, name or "Const")
    tensor = EagerTensor(array, dtype)
    if state.device:
        tensor._made_under(state.device)
    return tensor


def _first_tensor_dtype(value: Any) -> DType | None:
    if isinstance(own := getattr(underlying(value), "dtype", None), DType):
        return own.base_dtype
    if isinstance(value, (str, bytes)) or (isinstance(value, np.ndarray) and value.dtype != object):
        return None
    found = (_first_tensor_dtype(item) for item in value) if hasattr(value, "__len__") else ()
    return next((dtype for dtype in found if dtype is not None), None)


def _pack(value: Iterable[object], dtype: DType | None, name: str | None) -> Tensor:
    wanted = dtype or _first_tensor_dtype(value)
    with op_scope(name, "packed") as scope:
        items = []
        for index, item in enumerate(value):
            own = getattr(item, "dtype", None)
            if not isinstance(own, DType) or own.base_dtype is wanted:
                items.append(convert(item, wanted, str(index)))
            elif dtype is not None:
                items.append(raw.Cast(cast("TensorLike", item), DstT=dtype))
            else:
                raise TypeError(f"Cannot convert a list containing a tensor of dtype {own!r} to {wanted!r}: {item!r}")
        return raw.Pack(items, name=scope)


def convert_to_tensor(
    value: TensorLike, dtype: DTypeLike | None = None, dtype_hint: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """Makes a tensor of a number, text, nested list, array or variable. A tensor is returned as it is.

    Python floats become float32, and integers int32 if they fit. Arrays keep their dtype. A list that holds tensors
    is stacked. `dtype` is a demand, and never casts a tensor; `dtype_hint` is used only if the value allows it.

    >>> tf.convert_to_tensor([1, 2], dtype_hint=tf.float32).numpy()
    array([1., 2.], dtype=float32)
    """
    tensor = convert(value, None if dtype is None else dtypes.as_dtype(dtype), name, dtype_hint)
    if type(tensor) is EagerTensor and not executing_eagerly():
        graph = get_default_graph()
        if not graph.building_function:
            raise RuntimeError("Attempting to capture an EagerTensor without building a function.")
        if not state.recorders:
            return graph.capture(tensor)
        return raw.Identity(tensor, name=name)
    return tensor


def convert_to_tensor_v1(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    preferred_dtype: DTypeLike | None = None,
    dtype_hint: DTypeLike | None = None,
    as_ref: bool = False,
) -> Tensor:
    """`convert_to_tensor` with TensorFlow 1's order of arguments. `preferred_dtype` is the old name of `dtype_hint`.

    With `as_ref`, a reference variable gives its mutable tensor and not its value.
    """
    if as_ref:
        return convert(value, None if dtype is None else dtypes.as_dtype(dtype), name, None, True)
    return convert_to_tensor(value, dtype, preferred_dtype if dtype_hint is None else dtype_hint, name)


def convert_n_to_tensor(
    values: Sequence[TensorLike],
    dtype: DTypeLike | None = None,
    name: str | None = None,
    preferred_dtype: DTypeLike | None = None,
) -> list[Tensor]:
    if not isinstance(values, (list, tuple)):
        raise TypeError("values must be a sequence.")
    return [convert_to_tensor(v, dtype, preferred_dtype, name and f"{name}_{i}") for i, v in enumerate(values)]


def constant(
    value: TensorLike, dtype: DTypeLike | None = None, shape: ShapeLike = None, name: str | None = "Const"
) -> Tensor:
    """A tensor with a fixed value, copied from a number, text, nested list or NumPy array.

    With `shape`, a single element is repeated to fill it, and otherwise the elements are reshaped. A symbolic
    tensor is refused: use `convert_to_tensor` for that.

    >>> tf.constant(7, shape=[2]).numpy()
    array([7, 7], dtype=int32)
    """
    return _constant(value, dtype, shape, name, pad=False)


def constant_v1(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    shape: ShapeLike = None,
    name: str | None = "Const",
    verify_shape: bool = False,
) -> Tensor:
    """Like `constant`, but in a graph a short list is filled up with its last element."""
    return _constant(value, dtype, shape, name, pad=not executing_eagerly(), verify=verify_shape)


def _constant(
    value: TensorLike, dtype: DTypeLike | None, shape: ShapeLike, name: str | None, pad: bool, verify: bool = False
) -> Tensor:
    eager = executing_eagerly()
    dtype = None if dtype is None else dtypes.as_dtype(dtype).base_dtype
    if isinstance(value, TensorOperators):
        value = convert(value)
        if not isinstance(value, EagerTensor):
            raise TypeError(f"Expected any non-tensor type, but got a tensor instead: {value!r}")
        if dtype is not None and dtype is not value.dtype:
            raise TypeError(f"Expected tensor {value} with dtype {dtype!r}, but got dtype {value.dtype!r}.")
        if eager and shape is None:
            return value
        dtype, value = value.dtype, value.host_array()
    elif (
        type(value) not in _LITERAL_TYPES and shape is None and (shared := _sharing_jax_array(value, dtype)) is not None
    ):
        return shared
    try:
        array, dtype = to_array(value, dtype, eager)
    except HoldsTensors:
        with_values = _without_tensors(value)
        array, dtype = to_array(with_values, dtype, eager)
    if shape is not None:
        dims = TensorShape(np.asarray(shape).tolist() if isinstance(shape, (Tensor, np.ndarray)) else shape).static
        if not is_full(dims):
            raise ValueError(f"The shape of a constant must be fully defined, but it is {shape}.")
        if verify and dims != array.shape:
            raise TypeError(f"Expected Tensor's shape: {dims}, but got {array.shape}.")
        array = _fit(array, dims, pad, eager)
    return from_array(array, dtype, name)


def _without_tensors(value: object) -> object:
    if isinstance(value, TensorOperators):
        return np.asarray(constant(value) if executing_eagerly() else _refuse_tensor(value))
    return [_without_tensors(item) for item in value] if isinstance(value, (list, tuple)) else value


def _refuse_tensor(value: object) -> EagerTensor:
    if not isinstance(value, EagerTensor):
        raise TypeError(f"Expected any non-tensor type, but got a tensor instead: {value!r}")
    return value


def _fit(array: np.ndarray, dims: Shape, pad: bool, eager: bool) -> np.ndarray:
    size = math.prod(dims)
    if array.size == size:
        return array.reshape(dims)
    if array.size == 1:
        return np.broadcast_to(array.reshape(()), dims)  # a view: a huge filled constant takes no memory
    if array.size < size and (pad or (array.size == 0 and not eager)):
        filled = np.full(size, array.flat[-1] if array.size else b"" if array.dtype == object else 0, array.dtype)
        filled[: array.size] = array.ravel()
        return filled.reshape(dims)
    if pad:
        raise ValueError(f"Too many elements provided. Takes at most {size}, but got {array.size}.")
    raise TypeError(
        f"Expected Tensor's shape: {dims}, but got {array.shape}: unsupported shape, as the value has "
        f"{array.size} elements and the shape has {size}."
    )


def is_tensor(x: object) -> bool:
    """Whether ops take `x` as a tensor: a dense, sparse or ragged tensor, or a variable."""
    return isinstance(x, TensorOperators) or getattr(x, "is_tensor_like", False) is True
