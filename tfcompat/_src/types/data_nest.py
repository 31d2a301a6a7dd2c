"""The `tf.data` flavour of `nest`, in which a list or a SparseTensorValue is a leaf."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.types import nest


class _Leaf:
    """Hides a value from `nest`."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __repr__(self) -> str:
        return repr(self.value)


def is_nested(structure: object) -> bool:
    return nest.is_nested(structure) and not (
        isinstance(structure, list) or type(structure).__name__ == "SparseTensorValue"
    )


def _hide(structure: object) -> object:
    if not is_nested(structure):
        return _Leaf(structure) if nest.is_nested(structure) else structure
    return nest.rebuild(structure, [_hide(part) for part in nest.children(structure, nest.kind_of(structure))])


def _reveal(structure: object) -> object:
    return nest.map_structure(lambda leaf: leaf.value if isinstance(leaf, _Leaf) else leaf, structure)


def flatten(structure: object) -> list[Any]:
    if not is_nested(structure):
        return [structure]
    return [leaf for part in nest.children(structure, nest.kind_of(structure)) for leaf in flatten(part)]


def pack_sequence_as(structure: object, flat_sequence: Sequence[object]) -> Any:
    return nest.pack_sequence_as(_hide(structure), flat_sequence)


def assert_same_structure(nest1: object, nest2: object, check_types: bool = True) -> None:
    nest.assert_same_structure(_hide(nest1), _hide(nest2), check_types)


def assert_shallow_structure(shallow_tree: object, input_tree: object, check_types: bool = True) -> None:
    nest.assert_shallow_structure(_hide(shallow_tree), _hide(input_tree), check_types)


def flatten_up_to(shallow_tree: object, input_tree: object) -> list[Any]:
    return [_reveal(part) for part in nest.flatten_up_to(_hide(shallow_tree), _hide(input_tree))]


def map_structure(func: Callable[..., Any], *structure: object, check_types: bool = True) -> Any:
    if not callable(func):
        raise TypeError(f"func must be callable, got: {func}")
    return nest.map_structure(
        lambda *leaves: func(*map(_reveal, leaves)), *map(_hide, structure), check_types=check_types
    )


def map_structure_up_to(shallow_tree: object, func: Callable[..., Any], *inputs: object) -> Any:
    return nest.map_structure_up_to(_hide(shallow_tree), lambda *parts: func(*map(_reveal, parts)), *map(_hide, inputs))
