"""Datasets made from tensors, ranges, generators, file patterns and other datasets."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.data import stages, structure
from tfcompat._src.data.functions import ElementFunction
from tfcompat._src.data.stages import int64
from tfcompat._src.graph import context, op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.ops.control_flow.kernels import py_func
from tfcompat._src.types import data_nest, dtypes, errors
from tfcompat._src.types.arrays import Opaque
from tfcompat._src.types.cell import eager_store
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.types.shapes import ShapeLike

_NUMBERS = TensorSpec([], dtypes.int64)


def from_tensors(family: DatasetV2 | type[DatasetV2], tensors: Nest[object], name: str | None) -> DatasetV2:
    element = structure.normalize_element(tensors)
    spec = structure.type_spec_from_value(element)
    return stages.make(family, raw.TensorDataset, [structure.to_tensor_list(spec, element)], spec, name=name)


def from_tensor_slices(family: DatasetV2 | type[DatasetV2], tensors: Nest[object], name: str | None) -> DatasetV2:
    element = structure.normalize_element(tensors)
    spec = structure.type_spec_from_value(element)
    flat = structure.to_batched_tensor_list(spec, element)
    if not flat:
        raise ValueError("Invalid `element`. `element` should not be empty.")
    sizes = [tensor.dims[0] for tensor in flat if tensor.dims and tensor.dims[0] is not None]
    if (other := next((size for size in sizes if size != sizes[0]), None)) is not None:
        raise ValueError(f"Dimensions {sizes[0]} and {other} are not compatible")
    return stages.make(family, raw.TensorSliceDataset, [flat], structure.unbatched(spec), name=name)


def from_list(family: type[DatasetV2], elements: list[Nest[object]], name: str | None) -> DatasetV2:
    if not isinstance(elements, list) or not elements:
        raise ValueError("Invalid `elements`. `elements` must be a list, and should not be empty.")
    elements = list(map(structure.normalize_element, elements))
    for element in elements:
        data_nest.assert_same_structure(elements[0], element)
    spec = functools.reduce(structure.common_spec, map(structure.type_spec_from_value, elements))
    flat = [tensor for element in elements for tensor in structure.to_tensor_list(spec, element)]
    return stages.make(family, raw.ListDataset, [flat], spec, name=name)


def from_sparse_tensor_slices(family: DatasetV2 | type[DatasetV2], sparse: SparseTensor) -> DatasetV2:
    if not isinstance(sparse, SparseTensor):
        raise TypeError(f"Invalid `sparse_tensor`. `sparse_tensor` must be a `tf.sparse.SparseTensor`: {type(sparse)}.")
    rank = None if sparse.shape.rank is None else sparse.shape.rank - 1
    spec = TensorSpec([None, rank], dtypes.int64), TensorSpec([None], sparse.dtype), TensorSpec([rank], dtypes.int64)
    return stages.make(family, raw.SparseTensorSliceDataset, sparse.parts, spec)


def numbers(
    family: DatasetV2 | type[DatasetV2],
    *bounds: TensorLike,
    output_type: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> DatasetV2:
    if not 1 <= len(bounds) <= 3:
        raise ValueError(f"Invalid `args`. The length of `args` should be between 1 and 3 but was {len(bounds)}.")
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    inputs = [int64(start, "start"), int64(stop, "stop"), int64(step, "step")]
    return stages.make(family, raw.RangeDataset, inputs, TensorSpec([], output_type), name=name)


def random(
    family: DatasetV2 | type[DatasetV2], seed: TensorLike | None, varies: bool | None, name: str | None
) -> DatasetV2:
    inputs = [*stages.seeds(seed), raw.DummySeedGenerator()]
    return stages.make(
        family, raw.RandomDatasetV2, inputs, _NUMBERS, name=name, rerandomize_each_iteration=bool(varies)
    )


def list_files(
    family: DatasetV2 | type[DatasetV2],
    file_pattern: TensorLike,
    shuffle: bool | None,
    seed: TensorLike | None,
    name: str | None,
) -> DatasetV2:
    patterns = convert(file_pattern, dtypes.string, "file_pattern")
    files = raw.MatchingFiles(patterns)
    count = raw.Shape(files, out_type=dtypes.int64)[0]
    message = raw.Add("No files matched pattern: ", raw.ReduceJoin(raw.Reshape(patterns, [-1]), 0, separator=", "))
    if context.executing_eagerly():
        if not count:
            raise invalid(message.numpy().decode(errors="replace"))
    else:
        with context.get_default_graph().control_dependencies([raw.Assert(count > 0, [message], summarize=1)]):
            files = raw.Identity(files)
    dataset = from_tensor_slices(family, files, name)
    op_count.add(3 if shuffle in (None, True) else -2)
    return dataset.shuffle(raw.Maximum(count, int64(1, "one")), seed, name=name) if shuffle in (None, True) else dataset


def zipped(family: DatasetV2 | type[DatasetV2], datasets: Nest[DatasetV2], name: str | None) -> DatasetV2:
    flat = data_nest.flatten(datasets)
    for each in flat:
        if isinstance(each, list):
            raise TypeError("Invalid input to `zip`. Python `list` is not supported, please use `tuple` instead.")
        if not hasattr(each, "_concrete_class"):
            raise TypeError(
                "Invalid input to `zip`. Inputs are expected to be (nested) structures of `tf.data.Dataset` objects "
                f"but encountered object of type {type(each)}."
            )
    spec = data_nest.pack_sequence_as(datasets, [each.element_spec for each in flat])
    return stages.make(family, raw.ZipDataset, [[each._variant_tensor for each in flat]], spec, flat, name)


def choose(
    family: DatasetV2 | type[DatasetV2], datasets: Sequence[Any], choices: DatasetV2, stop_on_empty_dataset: bool
) -> DatasetV2:
    if not datasets:
        raise ValueError("Invalid `datasets`. `datasets` should not be empty.")
    if not hasattr(choices, "element_spec"):
        raise TypeError(f"Invalid `choice_dataset`. `choice_dataset` should be a `tf.data.Dataset`: {choices!r}.")
    if not structure.are_compatible(choices.element_spec, _NUMBERS):
        raise TypeError(
            "Invalid `choice_dataset`. Elements of `choice_dataset` must be scalar `tf.int64` tensors, but it is "
            f"{choices!r}."
        )
    spec = datasets[0].element_spec
    for each in datasets[1:]:
        try:
            spec = structure.common_spec(spec, each.element_spec)
        except TypeError as error:
            raise TypeError(f"Invalid `datasets`. `datasets` must have compatible element specs: {error}") from None
    inputs = [choices._variant_tensor, [each._variant_tensor for each in datasets]]
    op = raw.DirectedInterleaveDataset
    return stages.make(family, op, inputs, spec, [choices, *datasets], stop_on_empty_dataset=stop_on_empty_dataset)


def sample(
    family: DatasetV2 | type[DatasetV2],
    datasets: Sequence[Any],
    weights: Any,
    seed: TensorLike | None,
    stop: bool,
    varies: bool | None,
) -> DatasetV2:
    if not datasets:
        raise ValueError("Invalid `datasets`. `datasets` should not be empty.")

    def pick(logits: TensorLike, pair: Tensor) -> Tensor:
        return raw.Reshape(raw.StatelessMultinomial(raw.Reshape(logits, [1, -1]), 1, pair), convert([], dtypes.int32))

    if hasattr(weights, "element_spec"):
        pairs = random(family, seed, varies, None).batch(2)
        return choose(family, datasets, family.zip((weights.map(lambda *p: raw.Log(p)), pairs)).map(pick), stop)
    if weights is not None:
        if not convert(weights).shape.is_compatible_with([len(datasets)]):
            raise ValueError(
                f"Invalid `weights`. The shape of `weights` should be compatible with `[len(datasets)]`: {weights}."
            )
        if not hasattr(weights, "graph") and not isinstance(weights, EagerTensor):
            kept = [pair for pair in zip(datasets, weights) if pair[1] > 0] or [(datasets[0], weights[0])]
            datasets, weights = [each for each, _ in kept], [weight for _, weight in kept]
        weights = convert(weights, name="weights")
        if weights.dtype not in (dtypes.float32, dtypes.float64):
            raise TypeError(
                f"Invalid `weights`. `weights` type must be either `tf.float32` or `tf.float64`: {weights}."
            )
    if len(datasets) == 1:
        return datasets[0]
    logits = [1.0] * len(datasets) if weights is None else raw.Log(weights)
    return choose(family, datasets, random(family, seed, varies, None).batch(2).map(lambda p: pick(logits, p)), stop)


class _Running(Opaque):
    """One pass of a generator. Python closes it when the iterator lets go."""

    def __init__(self, items: Iterator[Any]) -> None:
        self.items = items


def _python_op(function: Callable[..., list[Any]], inputs: Sequence[Any], types: Sequence[Any]) -> list[Tensor]:
    def callback(arrays: list[Any]) -> list[Any]:
        with context.setting(eager=True, graphs=(), recorders=(), store=eager_store):
            return function(*arrays)

    results = raw.PyFunc(list(inputs), token=py_func.register(callback), Tout=types)
    vars(results[0].op.binding)["callback"] = callback
    return results


def _yielded_leaf(value: Any, spec: Any, coerces: bool) -> list[Any]:
    if type(spec) is not TensorSpec:
        value = structure.normalize_element(value, spec)
        if not spec.is_compatible_with(value):
            raise TypeError(f"`generator` yielded an element of {value!r} where an element of {spec} was expected.")
        return [tensor.array for tensor in spec._to_tensor_list(value)]
    try:
        if spec.dtype is not dtypes.string and (coerces or type(value) is np.ndarray):
            array = np.array(value, spec.dtype.numpy)
        else:
            array = convert(value, spec.dtype).host_array()
    except (TypeError, ValueError) as error:
        raise TypeError(
            "`generator` yielded an element that could not be converted to the expected type. "
            f"The expected type was {spec.dtype.name}, but the yielded element was {value}."
        ) from error
    if array.shape != spec.dims and not spec.shape.is_compatible_with(TensorShape.of(array.shape)):
        raise TypeError(
            f"`generator` yielded an element of shape {array.shape} where an element of shape {spec.shape} "
            "was expected."
        )
    return [array]


def _generator_spec(
    output_types: Nest[DTypeLike] | None, output_shapes: Nest[ShapeLike] | None, output_signature: Nest[TypeSpec] | None
) -> Any:
    if output_signature is None:
        if output_types is None:
            raise TypeError("To specify the output signature you need to provide `output_signature` or `output_types`.")
        return structure.convert_legacy_structure(output_types, output_shapes)
    if output_types is not None or output_shapes is not None:
        given = "output_types" if output_types is not None else "output_shapes"
        raise TypeError(f"The `{given}` argument can not be used together with the `output_signature` argument.")
    for spec in data_nest.flatten(output_signature):
        if not isinstance(spec, TypeSpec):
            raise TypeError(
                f"`output_signature` must contain objects that are subclass of `tf.TypeSpec` but found {type(spec)}."
            )
    return output_signature


def from_generator(
    family: DatasetV2 | type[DatasetV2],
    generator: Callable[..., Iterable[object]],
    types: Nest[DTypeLike] | None,
    shapes: Nest[ShapeLike] | None,
    args: Sequence[TensorLike] | None,
    signature: Nest[TypeSpec] | None,
    name: str | None,
) -> DatasetV2:
    if not callable(generator):
        raise TypeError("`generator` must be a Python callable.")
    spec = _generator_spec(types, shapes, signature)
    specs, is_nested = data_nest.flatten(spec), data_nest.is_nested(spec)
    coerces = all(type(each) is TensorSpec for each in specs)
    arguments = [convert(each, name="args") for each in (() if args is None else args)]

    def begin(*arrays: np.ndarray) -> list[Any]:
        return [_Running(iter(generator(*[np.array(array)[()] for array in arrays])))]

    def advance(running: _Running) -> list[Any]:
        try:
            item = next(running.items)
        except errors.OutOfRangeError:
            raise StopIteration from None
        try:
            leaves = data_nest.flatten_up_to(spec, item) if is_nested else [item]
        except (TypeError, ValueError) as error:
            raise TypeError(
                "`generator` yielded an element that did not match the expected structure. The expected structure was "
                f"{data_nest.map_structure(lambda each: getattr(each, 'dtype', each), spec)}, "
                f"but the yielded element was {item}."
            ) from error
        return [array for leaf, each in zip(leaves, specs) for array in _yielded_leaf(leaf, each, coerces)]

    user, state, flat_types = (
        "Dataset.from_generator",
        TensorSpec(None, dtypes.variant),
        structure.get_flat_tensor_types(spec),
    )
    first = ElementFunction(lambda: _python_op(begin, arguments, [dtypes.variant]), user, ())
    following = ElementFunction(lambda running: _python_op(advance, [running], flat_types), user, state)
    last = ElementFunction(lambda running: (), user, state)
    graphs: dict[str, Any] = {"init_func": first.graph, "next_func": following.graph, "finalize_func": last.graph}
    op_count.add(2)
    return stages.make(family, raw.GeneratorDataset, [first.captured, [], []], spec, name=name, **graphs)
