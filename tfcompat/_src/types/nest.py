"""Nested structures of lists, tuples, mappings, attrs classes and composite tensors: `tf.nest`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from tfcompat._src.types.nest_containers import (
    ATTRS,
    COMPOSITE,
    LEAF,
    MAPPING,
    NAMEDTUPLE,
    children,
    items,
    kind_of,
    rebuild,
    spec_of,
)

Leaf = TypeVar("Leaf")
Nest: TypeAlias = Leaf | Sequence["Nest[Leaf]"] | Mapping[Any, "Nest[Leaf]"]


def is_nested(seq: object) -> bool:
    """Whether `flatten` looks inside `seq`. Text, sets, arrays and tensors are leaves."""
    return kind_of(seq) != LEAF


def is_nested_or_composite(seq: object) -> bool:
    return kind_of(seq, True) != LEAF


def is_mapping(obj: object) -> bool:
    """Whether `obj` is a dict or another `Mapping`."""
    return kind_of(obj) == MAPPING


def is_attrs(obj: object) -> bool:
    """Whether `obj` is an instance of a class that the attrs library made."""
    return kind_of(obj) == ATTRS


def is_namedtuple(instance: object, strict: bool = False) -> bool:
    return kind_of(instance) == NAMEDTUPLE and (not strict or instance.__class__.__base__ is tuple)


def same_namedtuples(first: Any, second: Any) -> bool:
    if not (is_namedtuple(first) and is_namedtuple(second)):
        raise RuntimeError("Expected namedtuple-like objects (that have _fields attr)")
    return first._fields == second._fields and first.__class__.__name__ == second.__class__.__name__


def _collect(value: object, kind: int, expand: bool, leaves: list[Any]) -> None:
    for child in children(value, kind):
        child_kind = kind_of(child, expand)
        if child_kind:
            _collect(child, child_kind, expand, leaves)
        else:
            leaves.append(child)


def flatten(structure: object, expand_composites: bool = False) -> list[Any]:
    """The leaves of a structure, depth first, with mappings in the order of their sorted keys.

    >>> tf.nest.flatten({"b": [1, 2], "a": 3})
    [3, 1, 2]
    """
    kind = kind_of(structure, bool(expand_composites))
    if not kind:
        return [structure]
    leaves: list[Any] = []
    _collect(structure, kind, expand_composites, leaves)
    return leaves


def _fill(like: object, kind: int, expand: bool, take: Callable[[], Any], build: Callable[..., Any]) -> object:
    parts = []
    for child in children(like, kind):
        child_kind = kind_of(child, expand)
        parts.append(_fill(child, child_kind, expand, take, build) if child_kind else take())
    return build(like, parts)


def brief(value: object, limit: int = 300) -> str:
    text = str(value)
    return text if len(text) <= limit else f"{text[:limit]}..."


def pack_sequence_as(
    structure: object,
    flat_sequence: Sequence[object],
    expand_composites: bool = False,
    sequence_fn: Callable[[Any, list[Any]], object] | None = None,
) -> Any:
    """The inverse of `flatten`: `structure` with its leaves replaced by those given."""
    if not kind_of(flat_sequence, expand_composites):
        raise TypeError(
            f"Attempted to pack value:\n  {brief(flat_sequence)}\ninto a structure, but found incompatible type "
            f"`{type(flat_sequence)}` instead."
        )
    kind = kind_of(structure, expand_composites)
    if not kind:
        if len(flat_sequence) != 1:
            raise ValueError(
                f"The target structure is of type `{type(structure)}`\n  {brief(structure)}\nHowever the input is a "
                f"sequence ({type(flat_sequence)}) of length {len(flat_sequence)}.\n  {brief(flat_sequence)}\n"
                "nest cannot guarantee that it is safe to map one to the other."
            )
        return flat_sequence[0]
    wanted = len(flatten(structure, expand_composites))
    if wanted != len(flat_sequence):
        raise ValueError(
            f"Could not pack sequence. Structure had {wanted} atoms, but flat_sequence had {len(flat_sequence)} "
            f"items. Structure: {brief(structure)}, flat_sequence: {brief(flat_sequence)}."
        )
    leaves = map(flat_sequence.__getitem__, range(wanted))
    return _fill(structure, kind, expand_composites, leaves.__next__, sequence_fn or rebuild)


def same_type(first: object, second: object) -> bool:
    """Whether two structures count as one type: any two lists do, any two mappings, and twin namedtuples."""
    kinds = kind_of(first, True), kind_of(second, True)
    if kinds == (NAMEDTUPLE, NAMEDTUPLE):
        return same_namedtuples(first, second)
    if kinds == (MAPPING, MAPPING) or min(kinds) >= COMPOSITE:
        return True
    return first.__class__ is second.__class__ or (isinstance(first, list) and isinstance(second, list))


def _describe(value: object) -> str:
    return f'"type={type(value).__name__} str={brief(value)}"'


def _compatible_specs(first: Any, second: Any) -> bool:
    first, second = (
        spec._without_tensor_names() if hasattr(spec, "_without_tensor_names") else spec for spec in (first, second)
    )
    return first.most_specific_common_supertype([second]) is not None


def _compare(first: Any, second: Any, check_types: bool, expand: bool) -> None:
    kind, other_kind = kind_of(first, expand), kind_of(second, expand)
    if not kind and not other_kind:
        return
    if not kind or not other_kind:
        nested, leaf = (first, second) if kind else (second, first)
        raise ValueError(f"Substructure {_describe(nested)} is a sequence, while substructure {_describe(leaf)} is not")
    if check_types and not same_type(first, second):
        what = "namedtuples" if kind == other_kind == NAMEDTUPLE else "structures"
        raise TypeError(
            f"The two {what} don't have the same sequence type. "
            f"First structure {_describe(first)} has type {type(first).__name__}, "
            f"while second structure {_describe(second)} has type {type(second).__name__}"
        )
    if check_types and kind == MAPPING and first.keys() != second.keys():
        raise ValueError(
            "The two dictionaries don't have the same set of keys. "
            f"First structure has keys {list(first)}, while second structure has keys {list(second)}"
        )
    if max(kind, other_kind) >= COMPOSITE and (
        min(kind, other_kind) < COMPOSITE or not _compatible_specs(spec_of(first, kind), spec_of(second, other_kind))
    ):
        raise ValueError(f"Incompatible CompositeTensor TypeSpecs: {_describe(first)} vs. {_describe(second)}")
    parts, other_parts = list(children(first, kind)), list(children(second, other_kind))
    for part, other_part in zip(parts, other_parts):
        _compare(part, other_part, check_types, expand)
    if len(parts) != len(other_parts):
        raise ValueError(
            "The two structures don't have the same number of elements. "
            f"First structure: {_describe(first)}. Second structure: {_describe(second)}"
        )


class _Dot:
    """Stands for a leaf in the outline of a structure."""

    def __repr__(self) -> str:
        return "."


def assert_same_structure(
    nest1: object, nest2: object, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raises ValueError if the nesting differs, or TypeError if only the containers' types do."""
    try:
        _compare(nest1, nest2, bool(check_types), bool(expand_composites))
    except (ValueError, TypeError) as error:
        first, second = (map_structure(lambda _: _Dot(), nest) for nest in (nest1, nest2))
        raise type(error)(
            "The two structures don't have the same nested structure.\n\n"
            f"First structure: {_describe(nest1)[1:-1]}\n\nSecond structure: {_describe(nest2)[1:-1]}\n\n"
            f"More specifically: {error}\nEntire first structure:\n{first}\nEntire second structure:\n{second}"
        ) from None


def map_structure(func: Callable[..., Any], *structure: object, **kwargs: bool) -> Any:
    """Applies `func` to the matching leaves of structures. Takes `check_types` and `expand_composites`."""
    if not callable(func):
        raise TypeError(f"func must be callable, got: {func}")
    if not structure:
        raise ValueError("Must provide at least one structure")
    check_types, expand = kwargs.pop("check_types", True), kwargs.pop("expand_composites", False)
    if kwargs:
        raise ValueError(
            f"Only valid keyword arguments are `check_types` and `expand_composites`, not: `{'`, `'.join(kwargs)}`"
        )
    first = structure[0]
    for other in structure[1:]:
        assert_same_structure(first, other, check_types, expand)
    kind = kind_of(first, expand)
    if not kind:
        return func(*structure)
    results = [func(*leaves) for leaves in zip(*[flatten(each, expand) for each in structure])]
    return _fill(first, kind, expand, iter(results).__next__, rebuild)


def keyed_children(structure: object) -> Iterator[tuple[object, object]]:
    """The parts of a structure, one level down, each after its key or position."""
    return iter(items(structure, kind_of(structure, True)))


def child_values(structure: object) -> Iterator[object]:
    """The parts of a structure, one level down, in flattening order."""
    return iter(children(structure, kind_of(structure, True)))


def _walk(value: object, expand: bool, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    kind = kind_of(value, expand)
    if not kind:
        yield path, value
        return
    for step, child in items(value, kind):
        yield from _walk(child, expand, (*path, step))


def flatten_with_tuple_paths(structure: object, expand_composites: bool = False) -> list[tuple[tuple[Any, ...], Any]]:
    return list(_walk(structure, expand_composites, ()))


def yield_flat_paths(nest: object, expand_composites: bool = False) -> Iterator[tuple[Any, ...]]:
    """For each leaf, in the order of `flatten`, the tuple of indices, keys and field names that leads to it."""
    return (path for path, _ in _walk(nest, expand_composites, ()))


def flatten_with_joined_string_paths(
    structure: object, separator: str = "/", expand_composites: bool = False
) -> list[tuple[str, Any]]:
    return [(separator.join(map(str, path)), leaf) for path, leaf in _walk(structure, expand_composites, ())]


def list_to_tuple(structure: object) -> Any:
    """The structure with every list turned into a tuple."""

    def build(like: object, parts: list[Any]) -> object:
        return tuple(parts) if isinstance(like, list) else rebuild(like, parts)

    return pack_sequence_as(structure, flatten(structure), sequence_fn=build)


def flatten_dict_items(dictionary: Mapping[Any, object]) -> dict[Any, Any]:
    """A mapping whose keys and values are matching structures, as one from leaf to leaf."""
    if not is_mapping(dictionary):
        raise TypeError("input must be a dictionary")
    result = {}
    for key, value in dictionary.items():
        keys, values = (flatten(key), flatten(value)) if is_nested(key) else ([key], [value])
        if len(keys) != len(values):
            raise ValueError(
                f"Could not flatten dictionary. Key had {len(keys)} elements, but value had {len(values)} elements."
            )
        for leaf_key, leaf in zip(keys, values):
            if leaf_key in result:
                raise ValueError(f"Could not flatten dictionary: key {leaf_key} is not unique.")
            result[leaf_key] = leaf
    return result


def assert_shallow_structure(
    shallow_tree: Any, input_tree: object, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raises unless `input_tree` is `shallow_tree` with anything at all in place of its leaves."""
    kind, input_kind = kind_of(shallow_tree, expand_composites), kind_of(input_tree, expand_composites)
    if not kind:
        return
    if not input_kind:
        raise TypeError(IF_SHALLOW_IS_SEQ_INPUT_MUST_BE_SEQ.format(type(input_tree)))
    composite = max(kind, input_kind) >= COMPOSITE
    if (check_types or composite) and not same_type(shallow_tree, input_tree):
        raise TypeError(
            STRUCTURES_HAVE_MISMATCHING_TYPES.format(input_type=type(input_tree), shallow_type=type(shallow_tree))
        )
    if composite and not _compatible_specs(spec_of(shallow_tree, kind), spec_of(input_tree, input_kind)):
        raise ValueError(
            f"Incompatible CompositeTensor TypeSpecs: {_describe(shallow_tree)} vs. {_describe(input_tree)}"
        )
    parts, input_parts = list(children(shallow_tree, kind)), list(children(input_tree, input_kind))
    if len(parts) != len(input_parts):
        raise ValueError(
            STRUCTURES_HAVE_MISMATCHING_LENGTHS.format(input_length=len(input_parts), shallow_length=len(parts))
        )
    if kind == MAPPING and (absent := set(shallow_tree) - {step for step, _ in items(input_tree, input_kind)}):
        raise ValueError(SHALLOW_TREE_HAS_INVALID_KEYS.format(sorted(absent)))
    for part, input_part in zip(parts, input_parts):
        assert_shallow_structure(part, input_part, check_types, expand_composites)


IF_SHALLOW_IS_SEQ_INPUT_MUST_BE_SEQ = (
    "If shallow structure is a sequence, input must also be a sequence. Input has type: {}."
)
STRUCTURES_HAVE_MISMATCHING_TYPES = (
    "The two structures don't have the same sequence type: "
    "the input is a {input_type}, the shallow one a {shallow_type}."
)
STRUCTURES_HAVE_MISMATCHING_LENGTHS = (
    "The two structures don't have the same sequence length: {input_length} in the input, {shallow_length} in the "
    "shallow one."
)
SHALLOW_TREE_HAS_INVALID_KEYS = "The input lacks these keys of the shallow structure: {}."


def _walk_up_to(
    shallow: object, value: object, expand: bool, path: tuple[Any, ...]
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    kind = kind_of(shallow, expand)
    if not kind:
        yield path, value
        return
    value_kind = kind_of(value, expand)
    steps = items(shallow, kind)
    by_step = dict(items(value, value_kind))
    parts = [by_step[step] for step, _ in steps] if all(step in by_step for step, _ in steps) else by_step.values()
    for (step, shallow_part), part in zip(steps, parts):
        yield from _walk_up_to(shallow_part, part, expand, (*path, step))


def flatten_with_tuple_paths_up_to(
    shallow_tree: object, input_tree: object, check_types: bool = True, expand_composites: bool = False
) -> list[tuple[tuple[Any, ...], Any]]:
    assert_shallow_structure(shallow_tree, input_tree, check_types, expand_composites)
    return list(_walk_up_to(shallow_tree, input_tree, expand_composites, ()))


def flatten_up_to(
    shallow_tree: object, input_tree: object, check_types: bool = True, expand_composites: bool = False
) -> list[Any]:
    """The parts of `input_tree` that stand where `shallow_tree` has leaves."""
    return [
        part for _, part in flatten_with_tuple_paths_up_to(shallow_tree, input_tree, check_types, expand_composites)
    ]


def map_structure_with_tuple_paths_up_to(
    shallow_tree: object, func: Callable[..., Any], *inputs: object, **kwargs: Any
) -> Any:
    if not inputs:
        raise ValueError("Cannot map over no sequences")
    check_types, expand = kwargs.pop("check_types", True), kwargs.pop("expand_composites", False)
    columns = [flatten_up_to(shallow_tree, tree, check_types, expand) for tree in inputs]
    results = [func(*row, **kwargs) for row in zip(yield_flat_paths(shallow_tree, expand), *columns)]
    return pack_sequence_as(shallow_tree, results, expand)


def map_structure_up_to(shallow_tree: object, func: Callable[..., Any], *inputs: object, **kwargs: object) -> Any:
    """Like `map_structure`, but `func` gets whatever stands where `shallow_tree` has a leaf, nested or not."""
    return map_structure_with_tuple_paths_up_to(shallow_tree, lambda _, *parts: func(*parts), *inputs, **kwargs)


def map_structure_with_tuple_paths(func: Callable[..., Any], *structure: object, **kwargs: object) -> Any:
    return map_structure_with_tuple_paths_up_to(structure[0], func, *structure, **kwargs)


def map_structure_with_paths(func: Callable[..., Any], *structure: object, **kwargs: object) -> Any:
    def with_joined_path(path: tuple[Any, ...], *leaves: object, **options: object) -> object:
        return func("/".join(map(str, path)), *leaves, **options)

    return map_structure_with_tuple_paths(with_joined_path, *structure, **kwargs)


def get_traverse_shallow_structure(
    traverse_fn: Callable[[Any], Any], structure: object, expand_composites: bool = False
) -> Any:
    """A shallow structure of booleans that goes down only where `traverse_fn` says so."""
    verdict = traverse_fn(structure)
    kind = kind_of(structure, expand_composites)
    if not kind and not isinstance(verdict, bool):
        raise TypeError(f"traverse_fn returned structure: {verdict} for non-structure: {structure}")
    if not kind or verdict is False:
        return verdict
    parts = list(children(structure, kind))
    if verdict is True:
        verdicts = [True] * len(parts)
    elif not kind_of(verdict, expand_composites):
        raise TypeError(f"traverse_fn returned a non-bool scalar: {verdict} for input: {structure}")
    else:
        assert_shallow_structure(verdict, structure, expand_composites=expand_composites)
        verdicts = list(children(verdict, kind_of(verdict, expand_composites)))
        if not all(isinstance(each, bool) for each in verdicts):
            raise TypeError(
                f"traverse_fn didn't return a depth=1 structure of bools. saw: {verdict} for structure: {structure}"
            )
    return rebuild(
        structure,
        [
            go and get_traverse_shallow_structure(traverse_fn, part, expand_composites)
            for go, part in zip(verdicts, parts)
        ],
    )
