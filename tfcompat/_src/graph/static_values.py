"""What is known of a tensor's value before the graph runs."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeGuard, cast

import numpy as np

from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.tensor import EagerTensor, SymbolicTensor, Tensor, TensorOperators
from tfcompat._src.types import switches
from tfcompat._src.types.arrays import Dims, Shape, to_host
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util.slots import Slot

_DEEPEST_FOLD = 40
_LARGEST_FOLD = 4096
# TensorFlow's public function sees through just these; programs branch on whether it gives None.
_PUBLICLY_FOLDED = frozenset(
    {"Const", "Shape", "Size", "Rank", "Range", "Cast", "Concat", "ConcatV2", "Pack", "Unpack", "Split", "Fill"}
    | {"Equal", "GreaterEqual", "StopGradient", "Identity", "CheckNumericsV2"}
)

# Computes an op on NumPy arrays; None if that fails.
try_fold: Slot[Callable[[Binding, Sequence[np.ndarray]], Sequence[Any] | None]] = Slot("try_fold")


def is_full(dims: Dims) -> TypeGuard[Shape]:
    return dims is not None and None not in dims


def known_value(tensor: Any, depth: int = 0, through: frozenset[str] | None = None) -> Any:
    """The value as a NumPy array that must not be changed, or None."""
    if type(tensor) is EagerTensor:
        array = tensor.array
        if type(array) is np.ndarray:
            return array
        return to_host.call(array) if isinstance(array, np.generic) or _is_array(array) else None
    node = tensor.op
    if node.type == "Const":
        return node.attrs["value"]
    if tensor.captured is not None:
        return known_value(tensor.captured, depth + 1, through) if tensor.dtype.is_integer or through is None else None
    if through is not None:
        if node.type == "Pack" and node.attrs["axis"]:
            return None
        return _fold(tensor, depth, through) if node.type in through else None
    if "known_value" not in vars(tensor):
        tensor.known_value = _fold(tensor, depth, None)
    return tensor.known_value


def _is_array(array: object) -> bool:
    import jax

    return isinstance(array, jax.Array) and not isinstance(array, jax.core.Tracer)


def _fold(tensor: SymbolicTensor, depth: int, through: frozenset[str] | None) -> np.ndarray | None:
    node = tensor.op
    op = node.binding.op
    if node.type == "Rank" and node.inputs[0].dims is not None:
        return np.array(len(node.inputs[0].dims), np.int32)
    if op.shape_only:
        if not all(is_full(each.dims) and each.dtype.is_numpy_compatible for each in node.inputs):
            return None
        values = [np.broadcast_to(False, each.shape.as_list()) for each in node.inputs]
    else:
        if not (op.is_foldable and node.inputs) or depth > _DEEPEST_FOLD:
            return None
        if is_full(tensor.dims) and math.prod(tensor.dims) > _LARGEST_FOLD:
            return None
        values = []
        for each in node.inputs:
            if (value := known_value(each, depth + 1, through)) is None:
                parts = _partial(tensor, depth) if through is None and node.type == "StridedSlice" else None
                return (
                    None
                    if parts is None or None in parts
                    else np.array(parts, tensor.dtype.numpy).reshape(cast(Shape, tensor.dims))
                )
            values.append(value)
    results = try_fold.call(node.binding, values)
    result = results and results[tensor.value_index]
    return result if isinstance(result, np.ndarray) else None


def partial_values(tensor: Any, depth: int = 0) -> tuple[int | None, ...] | None:
    """The elements of an integer vector or scalar, with None for unknown ones; None if even their count is unknown."""
    if (value := known_value(tensor, depth)) is not None:
        return tuple(value.ravel().tolist())
    parts = _partial(tensor, depth) if type(tensor) is not EagerTensor and depth <= _DEEPEST_FOLD else None
    if parts is None and is_full(tensor.dims) and math.prod(tensor.dims) <= _LARGEST_FOLD:
        return (None,) * math.prod(tensor.dims)
    return parts


def _partial(tensor: Tensor, depth: int) -> Dims:
    node = tensor.op
    if tensor.captured is not None:
        return partial_values(tensor.captured, depth + 1)
    if node.type in ("Shape", "ShapeN"):
        return node.inputs[tensor.value_index].dims
    is_joined = node.type in ("Pack", "ConcatV2", "Concat")  # sizes of unknown rank leave its own rank unknown
    if (not is_joined if tensor.dims is None else len(tensor.dims) > 1) or not tensor.dtype.is_integer:
        return None
    if node.type in ("Identity", "Cast", "StopGradient", "Reshape", "ExpandDims") and node.inputs[0].dtype.is_integer:
        return partial_values(node.inputs[0], depth + 1)
    if is_joined:
        pieces = {"Pack": node.inputs, "ConcatV2": node.inputs[:-1], "Concat": node.inputs[1:]}[node.type]
        parts: list[Any] = [partial_values(piece, depth + 1) for piece in pieces]
        parts = [(None,) if part is None and node.type == "Pack" else part for part in parts]
        return None if None in parts else sum(parts, ())
    if node.type in ("StridedSlice", "Slice", "GatherV2", "Unpack") and node.inputs[0].ndim == 1:
        if switches.tf1_dialect and tensor.dims == ():
            return None  # 1.15 picks no single size from a shape that is known in part, and programs build by that
        source, rest = partial_values(node.inputs[0], depth + 1), [known_value(t, depth + 1) for t in node.inputs[1:]]
        if source is not None and all(value is not None for value in rest):
            picked = try_fold.call(node.binding, [np.arange(len(source), dtype=tensor.dtype.numpy), *rest])
            return None if picked is None else tuple(source[at] for at in picked[tensor.value_index].ravel())
    return None


def shape_value(tensor: Any) -> Dims:
    """The dims that a shape tensor holds, with None for unknown and for -1. The scalar -1 is an unknown rank."""
    values = partial_values(tensor) if tensor.dims != () else None
    return None if values is None else tuple(None if size is None or size == -1 else size for size in values)


def constant_value(tensor: object, partial: bool = False) -> Any:
    """`tf.get_static_value`: the value if it can be had cheaply, else None."""
    if isinstance(tensor, EagerTensor):
        return tensor.numpy() if known_value(tensor) is not None else None
    if not isinstance(tensor, Tensor):
        return (
            None if isinstance(tensor, TensorOperators) or getattr(tensor, "is_tensor_like", False) is True else tensor
        )
    value = known_value(tensor, 0, _PUBLICLY_FOLDED)
    if value is not None:
        tensor.graph.prevent_feeding(tensor)
        return np.array(value)
    return _known_rows(tensor) if partial else None


def _known_rows(tensor: Tensor) -> Any:
    """What is known of a stack, or of a part of one, with None for each unknown row."""
    node = tensor.op
    if node.type == "Pack" and node.attrs["axis"] == 0:
        return np.array([constant_value(piece, True) for piece in node.inputs], object)
    is_split = node.type == "Split" and known_value(node.inputs[0]) == 0
    if is_split or (node.type == "Unpack" and node.attrs["axis"] == 0):
        if (rows := constant_value(node.inputs[-1], True)) is not None:
            return (np.split(rows, len(node.outputs)) if is_split else rows)[tensor.value_index]
    return None


def constant_value_as_shape(tensor: Any) -> TensorShape:
    if tensor.dims == ():
        if (value := known_value(tensor)) is None or value != -1:
            raise ValueError(f"Received a scalar value '{value}' as shape; require a statically known scalar -1.")
        return TensorShape(None)
    tensor.shape.with_rank(1)
    dims = shape_value(tensor)
    return TensorShape(None if dims is None else [None if size is None or size < 0 else size for size in dims])


def try_evaluate_constant(tensor: Tensor) -> np.ndarray | None:
    """The value, if constants and static shapes decide it. It looks through more ops than `constant_value`."""
    value = known_value(tensor)
    return None if value is None else np.array(value)
