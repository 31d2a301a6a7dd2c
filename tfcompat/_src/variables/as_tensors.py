"""Variables inside nests and composite tensors, taken as their values."""

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.graph.conversion import convert
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest
from tfcompat._src.variables.resource import BaseResourceVariable


def convert_variables_to_tensors(values: Nest[object]) -> Nest[object]:
    """The nest with each resource variable read, also inside the composite tensors that allow it."""

    def read(leaf: object) -> object:
        if isinstance(leaf, BaseResourceVariable):
            return convert(leaf)
        return leaf._convert_variables_to_tensors() if isinstance(leaf, CompositeTensor) else leaf

    return nest.map_structure(read, values)


def replace_variables_with_atoms(values: Nest[object]) -> Nest[object]:
    """The nest with 0 for each resource variable."""
    return nest.map_structure(lambda leaf: 0 if isinstance(leaf, BaseResourceVariable) else leaf, values)
