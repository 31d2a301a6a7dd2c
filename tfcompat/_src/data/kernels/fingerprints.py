"""A hash of a pipeline that is the same in every process, so that a snapshot is reused only for the same pipeline."""

import hashlib
from collections.abc import Iterator

import numpy as np

from tfcompat._src.data.kernels.source import Source
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.lookup.kernels.table_state import Table
from tfcompat._src.ops.control_flow.kernels.optionals import OptionalValue
from tfcompat._src.ops.sparse.kernels.serialization import Packed
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Opaque
from tfcompat._src.types.cell import Cell


def _outline(graph: FuncGraph) -> list[object]:
    """A function's ops and edges, without their names."""
    numbers = {id(node): number for number, node in enumerate(graph.nodes)}

    def edge(tensor: Tensor) -> tuple[int, int]:
        return numbers[id(tensor.op)], tensor.value_index

    nodes = [(node.type, sorted(node.attrs.items()), list(map(edge, node.inputs))) for node in graph.nodes]
    return [nodes, list(map(edge, graph.outputs))]


def _contents(value: Opaque) -> object:
    match value:
        case Source(recipe=(op_name, inputs, attrs)):
            if op_name.startswith("Shuffle"):  # as in TensorFlow, other seeds do not make another pipeline
                inputs = [*inputs[:2], *inputs[4:]]
            return op_name, inputs, sorted(attrs.items())
        case Source(elements=elements) if elements is not None:
            return elements
        case Cell():
            return value.peek()
        case Table():
            return value.export()
        case Packed():
            return value.arrays
        case OptionalValue():
            return value.components
        case Opaque() if type(value) is Opaque:  # the seed generator of a shuffle
            return None
    message = f"A dataset that holds a {type(value).__name__} has no snapshot: nothing would show that it has changed."
    raise errors.FailedPreconditionError(None, None, message)


def _pieces(root: object) -> Iterator[bytes]:
    pending = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, bytes):
            yield value
        elif isinstance(value, list | tuple):
            yield b"list %d" % len(value)
            pending += value
        elif isinstance(value, FuncGraph | Opaque):
            pending.append(_outline(value) if isinstance(value, FuncGraph) else _contents(value))
        elif hasattr(value, "__array__"):
            array = np.asarray(value)
            yield f"{array.dtype} {array.shape}".encode()
            pending.append(array.ravel().tolist() if array.dtype == object else array.tobytes())
        else:
            yield repr(value).encode()


def fingerprint(*values: object) -> int:
    """A 64-bit hash of datasets, functions and arrays, with the present values of their variables and tables."""
    digest = hashlib.blake2b(digest_size=8)
    for piece in _pieces(values):
        digest.update(len(piece).to_bytes(8))
        digest.update(piece)
    return int.from_bytes(digest.digest())
