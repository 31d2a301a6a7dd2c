"""Whether anybody could tell that a dataset was read further than its consumer came, or earlier."""

import re

from tfcompat._src.data.kernels.source import Source, makers
from tfcompat._src.graph.func_graph import FuncGraph

_PLAIN = frozenset(
    "Tensor TensorSlice Range TextLine TFRecord FixedLengthRecord CSV Take Skip Shard Batch PaddedBatch Unbatch Zip "
    "Options Window IgnoreErrors AssertCardinality Prefetch Shuffle".split()
)


def _kind(op_name: str) -> str:
    return re.sub(r"^Parallel|Dataset(V\d)?$", "", op_name)


def _makes_plain_datasets(graph: FuncGraph) -> bool:
    kinds = (_PLAIN | {"Repeat"}) - {"Shuffle"}
    return all(_kind(node.type) in kinds if node.type in makers else node.binding.op.is_pure for node in graph.nodes)


def _inputs(source: Source) -> list[Source]:
    values = source.recipe[1] if source.recipe else ()
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [value for value in flat if isinstance(value, Source)]


def _counts_passes(source: Source) -> bool:
    """Whether a seeded shuffle up to here gives another order once one more pass has been opened."""
    if source.recipe and _kind(source.recipe[0]) == "Shuffle" and any(source.recipe[1][2:4]):
        return True
    return any(map(_counts_passes, _inputs(source)))


def goes_unnoticed(source: Source) -> bool:
    if source.recipe is None:
        return source.elements is not None
    name, values, attrs = source.recipe
    if (kind := _kind(name)) in ("Map", "Filter"):
        is_safe = source.is_pure
    elif kind in ("Interleave", "FlatMap"):
        takes_datasets = any(tensor.dtype.name == "variant" for tensor in attrs["f"].inputs)
        is_safe = _makes_plain_datasets(attrs["f"]) and not takes_datasets
    elif kind in ("Repeat", "Concatenate"):
        is_safe = not _counts_passes(source)
    elif kind == "Cache":  # it keeps its first whole pass
        is_safe = not source.seeders and not values[1].item()
    else:
        is_safe = kind in _PLAIN
    return is_safe and all(map(goes_unnoticed, _inputs(source)))


def _writes_files(graph: FuncGraph) -> bool:
    ops = ((node.binding.op, node.bodies) for node in graph.nodes)
    return any(op.calls_python or op.name == "WriteFile" or any(map(_writes_files, bodies)) for op, bodies in ops)


def may_write_files(source: Source) -> bool:
    """Whether making an element could change the file that the one before it names."""
    graphs = [value for value in (source.recipe[2].values() if source.recipe else ()) if isinstance(value, FuncGraph)]
    return any(map(_writes_files, graphs)) or any(map(may_write_files, _inputs(source)))
