"""The state of a pipeline's cursors as bytes: a line of JSON, and then the arrays and strings that it points at.

Lists, numbers, text and None stand for themselves. Anything else is an object with one key, which names its kind.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfcompat._src.data.kernels.cursors import State
from tfcompat._src.data.kernels.source import Source, listed, makers
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.ops.control_flow.kernels.optionals import OptionalValue
from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.ops.sparse.kernels.serialization import Packed
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Opaque

_PLAIN = frozenset({int, float, bool, str, type(None)})


def _held_by(value: object) -> Iterator[object]:
    if isinstance(value, Source) and value.recipe:
        _, inputs, attrs = value.recipe
        yield from (*inputs, *attrs.values())
    elif isinstance(value, FuncGraph):
        yield from (body for node in value.nodes for body in node.bodies)
    elif isinstance(value, list):
        yield from value
    elif isinstance(value, np.ndarray) and value.dtype == object and value.size and isinstance(value.flat[0], Opaque):
        yield from value.flat


def _own_parts(root: Source) -> dict[str, list[object]]:
    """The functions, datasets and resources that a pipeline was built with. They are stored by their number."""
    parts: dict[str, list[object]] = {"function": [], "constant": []}
    seen: set[int] = set()
    pending: list[object] = [root]
    while pending:
        holder = pending.pop()
        for value in _held_by(holder):
            if id(value) not in seen:
                seen.add(id(value))
                pending.append(value)
                if isinstance(value, FuncGraph):
                    parts["function"].append(value)
                elif isinstance(value, Opaque) and not isinstance(holder, Source):
                    parts["constant"].append(value)
    return parts


class _Encoder:
    def __init__(self, root: Source) -> None:
        self._own = {id(part): {kind: i} for kind, parts in _own_parts(root).items() for i, part in enumerate(parts)}
        self.data = bytearray()

    def _span(self, data: bytes) -> list[int]:
        self.data += data
        return [len(self.data) - len(data), len(self.data)]

    def encode(self, value: Any) -> object:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, list):
            return list(map(self.encode, value))
        if isinstance(value, bytes):
            return {"bytes": self._span(value)}
        if id(value) in self._own:
            return self._own[id(value)]
        if not isinstance(value, Opaque) and hasattr(value, "__array__"):
            array = np.asarray(value)
            if array.dtype == object:
                return {"objects": [array.shape, self.encode(array.ravel().tolist())]}
            return {"array": [array.shape, dtypes.as_dtype(array.dtype).name, *self._span(array.tobytes())]}
        kind, parts = _taken_apart(value)
        return {kind: self.encode(list(parts))}


def _taken_apart(value: object) -> tuple[str, tuple[object, ...]]:
    match value:
        case tuple():
            return "tuple", value
        case dtypes.DType():
            return "dtype", (value.name,)
        case Packed():
            return "packed", (value.dtype, *value.arrays)
        case OptionalValue():
            return "optional", (value.components,)
        case Source(recipe=(op_name, inputs, attrs)):
            return "dataset", (op_name, list(inputs), list(attrs.items()), value.saved_seeds())
        case Source(elements=elements) if elements is not None:
            return "window", tuple(elements)
        case errors.OpError():
            return "error", (value.error_code, value.message)
        case BaseException():
            raise value
        case Opaque() if type(value) is Opaque:  # the seed generator of a shuffle
            return "token", ()
    message = f"This iterator cannot be saved: it holds an element with a {type(value).__name__}."
    raise errors.UnimplementedError(None, None, message)


def _dataset(op_name: str, inputs: list[object], attrs: list[tuple[str, object]], seeds: State) -> Source:
    source = makers[op_name](*inputs, **dict(attrs))
    source.restore_seeds(seeds)
    return source


def encode(state: State, root: Source) -> bytes:
    """The bytes of a state of the pipeline `root`."""
    encoder = _Encoder(root)
    return json.dumps(encoder.encode(state), separators=(",", ":")).encode() + b"\n" + encoder.data


def decode(stored: bytes, root: Source) -> State:
    """The state that `encode` was given. Damaged bytes raise a ValueError, TypeError or LookupError."""
    (text, _, data), own = stored.partition(b"\n"), _own_parts(root)

    def built(tagged: dict[str, Any]) -> object:
        ((kind, parts),) = tagged.items()
        match kind:
            case "bytes":
                return data[parts[0] : parts[1]]
            case "objects":
                return objects(parts[1], parts[0])
            case "array":
                return np.frombuffer(data[parts[2] : parts[3]], dtypes.as_dtype(parts[1]).numpy).reshape(parts[0])
            case "tuple":
                return tuple(parts)
            case "dtype":
                return dtypes.as_dtype(*parts)
            case "packed":
                return Packed(*parts)
            case "optional":
                return OptionalValue(*parts)
            case "dataset":
                return _dataset(*parts)
            case "window":
                return listed(parts)
            case "error":
                return errors.exception_type_from_error_code(parts[0])(None, None, parts[1])
            case "token":
                return Opaque()
        return own[kind][parts]

    return list(json.loads(text, object_hook=built))
