"""Reads the nested fetches and the feeds of `Session.run`."""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Element, Links
from tfcompat._src.graph.shape_rules import compatible
from tfcompat._src.graph.tensor import EagerTensor, Feeds, SymbolicTensor, Tensor, TensorV1
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.lowering import may_hold_cell
from tfcompat._src.runtime.session.old_arrays import allowing_scalar_use
from tfcompat._src.types import dtypes, errors, nest, switches
from tfcompat._src.types.arrays import Opaque, to_host
from tfcompat._src.types.literals import copied, to_array

if TYPE_CHECKING:
    from google.protobuf.message import Message

Fetched: TypeAlias = np.ndarray | np.generic | bytes
Rebuild: TypeAlias = Callable[[Iterator[Fetched | None]], Any]
FetchFunction: TypeAlias = Callable[..., tuple[Sequence[Tensor], Callable[..., object]]]  # the parts, and their joiner
FeedFunction: TypeAlias = Callable[..., Iterable[tuple[Tensor, object]]]  # from a key and its value to the parts'
PartsFunction: TypeAlias = Callable[..., Iterable[SymbolicTensor]]

_expansions: list[tuple[type, FetchFunction, FeedFunction | None, PartsFunction | None]] = []


def register_session_run_conversion_functions(
    tensor_type: type,
    fetch_function: FetchFunction,
    feed_function: FeedFunction | None = None,
    feed_function_for_partial_run: PartsFunction | None = None,
) -> None:
    """Teaches sessions to fetch and feed a type that is made of tensors."""
    if any(issubclass(known[0], tensor_type) for known in _expansions):
        raise ValueError(f"{tensor_type} has already been registered so ignore it.")
    _expansions.insert(0, (tensor_type, fetch_function, feed_function, feed_function_for_partial_run))


def _is_composite(value: object) -> bool:
    return hasattr(type(value), "_value_from_components")


def _tensors_of(value: object) -> list[object]:
    """A Session takes IndexedSlices as they are, even with parts that no spec describes."""
    if isinstance(value, IndexedSlices):
        return [part for part in (value.values, value.indices, value.dense_shape) if part is not None]
    return nest.flatten(value, expand_composites=True)


def flatten_fetches(graph: Graph, fetch: Any, elements: list[Element]) -> Rebuild:
    """Appends the tensors and ops in `fetch`, and returns what puts their values back in its structure."""
    kind = type(fetch)
    if (kind is TensorV1 or kind is SymbolicTensor or kind is Operation) and fetch.graph is graph:
        elements.append(fetch)
        return next
    if fetch is None:
        raise TypeError(f'Argument `fetch` = None has invalid type "{kind.__name__}". Cannot be None')
    if kind is list or kind is tuple:
        parts = [flatten_fetches(graph, item, elements) for item in fetch]
        return lambda values: kind([part(values) for part in parts])
    for known, expand, _, _ in _expansions:
        if isinstance(fetch, known):
            tensors, combine = expand(fetch)
            inner = flatten_fetches(graph, list(tensors), elements)
            return lambda values: combine(inner(values))
    if isinstance(fetch, Mapping):  # in its own order, since its keys need not sort
        keys, inner = list(fetch), flatten_fetches(graph, list(fetch.values()), elements)
        factory = [fetch.default_factory] if isinstance(fetch, collections.defaultdict) else []
        return lambda values: kind(*factory, dict(zip(keys, inner(values))))
    if _is_composite(fetch):
        inner = flatten_fetches(graph, _tensors_of(fetch), elements)
        return lambda values: fetch._value_from_components(inner(values))
    if nest.is_nested(fetch):
        inner = flatten_fetches(graph, nest.flatten(fetch), elements)
        return lambda values: nest.pack_sequence_as(fetch, inner(values))
    try:
        elements.append(graph.as_graph_element(fetch))
    except TypeError as error:
        message = f'Argument `fetch` = {fetch!r} has invalid type "{kind.__name__}" must be a string or Tensor.'
        raise TypeError(f"{message} ({error})") from None
    except (ValueError, KeyError) as error:
        raise ValueError(f"Argument `fetch` = {fetch!r} cannot be interpreted as a Tensor. ({error})") from None
    return next


def fetched(value: Value) -> Fetched:
    """A NumPy value of the user's own: writable, and a scalar for rank 0."""
    if isinstance(value, Opaque):
        return np.frombuffer(repr(value).encode(), np.uint8).copy()
    value = to_host.call(value)
    if not value.shape:
        return value[()]
    return allowing_scalar_use(np.array(value)) if switches.tf1_dialect else np.array(value)


def feed_tensors(graph: Graph, key: object) -> list[SymbolicTensor]:
    """The tensors that a key of a feed dictionary stands for."""
    for known, _, _, expand in _expansions:
        if isinstance(key, known) and expand is not None:
            return list(expand(key))
    if _is_composite(key) or nest.is_nested(key):
        return [_feed_tensor(graph, each) for each in _tensors_of(key)]
    return [_feed_tensor(graph, key)]


def _feed_tensor(graph: Graph, key: object) -> SymbolicTensor:
    try:
        tensor = graph.as_graph_element(key.deref() if hasattr(key, "deref") else key, allow_operation=False)
    except (TypeError, ValueError, KeyError) as error:
        raise TypeError(f"Cannot interpret feed_dict key as Tensor: {error.args[0]}") from None
    return tensor


def named_tensor(graph: Graph, name: str) -> SymbolicTensor:
    """The tensor that a CallableOptions names, where a node's name stands for its first output."""
    try:
        return graph.get_tensor_by_name(name if ":" in name else f"{name}:0")
    except KeyError:
        message = f"Tensor {name}, specified in either feed_devices or fetch_devices was not found in the Graph"
        raise errors.InvalidArgumentError(None, None, message) from None


def links_of(graph: Graph, connections: "Iterable[Message]", fed: Sequence[Tensor]) -> Links:
    """What a CallableOptions' connections put in the place of which tensors."""
    pairs = [(named_tensor(graph, each.to_tensor), named_tensor(graph, each.from_tensor)) for each in connections]
    seen: set[int] = set()
    for tensor in (*fed, *(target for target, _ in pairs)):
        if id(tensor) in seen:
            raise errors.InvalidArgumentError(None, None, f'Endpoint "{tensor.name}" fed more than once.')
        seen.add(id(tensor))
    for target, source in pairs:
        if target.dtype.base_dtype is not source.dtype.base_dtype:
            message = f"Cannot connect {source.name}, a {source.dtype.name}, to {target.name}, a {target.dtype.name}."
            raise errors.InvalidArgumentError(None, None, message)
    with graph.as_default():  # a reference variable is read, since the target's consumers expect a value
        return {id(target): raw.Snapshot(source) if may_hold_cell(source) else source for target, source in pairs}


def flatten_feeds(graph: Graph, feed_dict: Feeds) -> tuple[list[SymbolicTensor], list[Value]]:
    tensors: list[SymbolicTensor] = []
    arrays: list[Value] = []
    for key, value in feed_dict.items():
        if isinstance(key, SymbolicTensor) and key.op.graph is graph:
            tensors.append(key)
            arrays.append(feed_array(key, value))
            continue
        for tensor, part in _expand_feed(graph, key, value):
            if any(tensor is other for other in tensors):
                raise ValueError(f"Key {tensor} is not unique among the feeds.")
            tensors.append(tensor)
            arrays.append(feed_array(tensor, part))
    return tensors, arrays


def _expand_feed(graph: Graph, key: Any, value: object) -> list[tuple[SymbolicTensor, object]]:
    for known, _, expand, _ in _expansions:
        if isinstance(key, known) and expand is not None:
            return [(_feed_tensor(graph, tensor), part) for tensor, part in expand(key, value)]
    if _is_composite(key):
        return list(zip(feed_tensors(graph, key), key._components_of_feed(value)))
    if not nest.is_nested(key):
        return [(_feed_tensor(graph, key), value)]
    if not isinstance(value, (list, tuple, np.ndarray)) or len(key) != len(value):
        raise ValueError(f"Could not flatten dictionary. Key had {len(key)} elements, but its value differs: {key}.")
    return [pair for inner, part in zip(key, value) for pair in _expand_feed(graph, inner, part)]


def feed_array(tensor: SymbolicTensor, value: Any, check_shape: bool = True) -> Value:
    """A copy, since variables, queues and programs still running may keep it."""
    dtype = tensor.dtype.base_dtype
    if isinstance(value, Tensor):
        if not isinstance(value, EagerTensor):
            raise TypeError(
                "The value of a feed cannot be a tf.Tensor object. Acceptable feed values include Python scalars, "
                f"strings, lists and NumPy arrays. For reference, the tensor {value} was fed to {tensor}."
            )
        value = value.array
        if isinstance(value, Opaque):
            return value
    if dtype is dtypes.string:
        array = to_array(value, dtype, eager=False)[0]
    else:
        if type(value) is int and dtype.numpy.kind in "iub" and np.array(value).astype(dtype.numpy) != value:
            raise TypeError(f"Type of feed value {value} is not compatible with Tensor type {dtype.name}.")
        is_numbers = type(value) is np.ndarray and value.dtype.kind in "biuf" and dtype.numpy.kind != "O"
        array = copied(value, dtype.numpy) if is_numbers else np.array(value, dtype.numpy, order="C")
    if check_shape and array.shape != tensor.dims and not compatible(array.shape, tensor.dims):
        raise ValueError(
            f"Cannot feed value of shape {array.shape} for Tensor {tensor.name!r}, which has shape '{tensor.shape}'"
            f"\nThe tensor was made at {tensor.op.origin}"
        )
    return array
