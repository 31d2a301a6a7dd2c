"""Ops whose result is, in TensorFlow, their input's own buffer: of a reference variable, it shows later writes."""

from collections.abc import Sequence

from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import element_count
from tfcompat._src.graph.static_values import known_value

_ALWAYS = (
    "Identity",
    "StopGradient",
    "PreventGradient",
    "IdentityN",
    "EnsureShape",
    "CheckNumerics",
    "CheckNumericsV2",
    "Reshape",
    "ExpandDims",
    "Squeeze",
)
_IF_WHOLE = ("Slice", "StridedSlice", "Tile", "BroadcastTo", "Transpose", "Pack", "AddN")


def viewed_inputs(node: Operation) -> Sequence[int]:
    """The positions of the inputs that the outputs at the same positions are views of."""
    if node.type in _ALWAYS:
        return range(len(node.outputs))
    return (0,) if node.type in _IF_WHOLE and _is_whole(node) else ()


def _is_whole(node: Operation) -> bool:
    """Whether the result has all of the first input's elements, in their order."""
    if node.type in ("Pack", "AddN"):
        return len(node.inputs) == 1
    dims = node.inputs[0].dims
    if not dims or not (count := element_count(dims)) or count != element_count(node.outputs[0].dims):
        return False
    if node.type not in ("StridedSlice", "Transpose"):
        return True
    if (given := known_value(node.inputs[-1])) is None:
        return False
    if node.type == "StridedSlice":
        return bool((given == 1).all())
    moved = [axis % len(dims) for axis in given.tolist() if dims[axis] != 1]
    return moved == sorted(moved)
