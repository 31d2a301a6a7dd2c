"""How many ops TensorFlow 1.15 makes for an einsum, which it spells as transposes, reshapes and products."""

from collections.abc import Sequence

from tfcompat._src.graph.op_count import Backward
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.math.kernels.einsum import REST

Axes = dict[str, int | None]  # each label's size, in the tensor's order
Size = int | None


def _labelled(subscript: str, rank: int) -> str:
    """The subscript with a label of its own, which sorts first, for each axis under the ellipsis."""
    return subscript.replace(REST, "".join(chr(ord("A") + at) for at in range(len(subscript) - 1 - rank, 0)))


def _joined(sizes: Sequence[Size]) -> tuple[Size, int]:
    """The product of some sizes, and the ops that multiply from the first unknown one on."""
    product: Size = 1
    ops = 0
    for size in sizes:
        if product is not None and size is not None:
            product *= size
        else:
            ops += 1 if product is size else 2
            product = None
    return product, ops


def _reshape(old: list[Size], new: list[Size]) -> int:
    if None in new:
        return 2 + len(new) - new.count(None)
    return 2 * (old != new)


def _pair(a: Axes, b: Axes, output: str) -> tuple[Axes, int, list[int]]:
    """The axes of two operands' product, its ops, and those of its gradient: in common, and for each operand."""
    batch = sorted(label for label in a if label in b and label in output)
    summed = sorted(label for label in a if label in b and label not in output)
    rows, columns = sorted(a.keys() - b.keys()), sorted(b.keys() - a.keys())
    result = {label: a.get(label, b.get(label)) for label in batch + rows + columns}
    back = [2 * (list(a) != batch + rows + summed), 2 * (list(b) != batch + summed + columns)]
    ops = 1 + sum(back)
    if not summed:
        return result, ops + 2 * len(rows + columns), [9, back[0] + 2 * len(columns), back[1] + 2 * len(rows)]
    (height, for_rows), (inner, for_inner), (width, for_columns) = (
        _joined([axes[label] for label in labels]) for axes, labels in ((a, rows), (a, summed), (b, columns))
    )
    ops += for_rows + for_inner + for_columns
    lead = [a[label] for label in batch]
    sides = (a, rows + summed, [height, inner]), (b, summed + columns, [inner, width])
    for side, (axes, rest, matrix) in enumerate(sides):
        unknown = list(axes.values()).count(None)
        ops += bool(unknown) + 4 * unknown
        folding = _reshape([axes[label] for label in batch + rest], [*(axes[label] for label in batch), *matrix])
        ops, back[side] = ops + folding, back[side] + 2 * bool(folding)
    unfolding = _reshape([*lead, height, width], list(result.values()))
    is_plain = not batch or (None not in (*lead, inner) and height == inner == width)
    return result, ops + unfolding, [(2 if is_plain else 17) + 2 * bool(unfolding), *back]


def ops_in_1_15(subscripts: list[str], output: str, operands: list[Tensor]) -> tuple[int, Backward]:
    """The count and that of the gradient, taking the operands from left to right."""
    labels = [_labelled(subscript, operand.ndim or 0) for subscript, operand in zip(subscripts, operands)]
    spread = "".join(sorted({label for each in labels for label in each if not label.isalpha()}))
    output = output.replace(REST, spread)
    so_far, *others = (dict(zip(each, operand.dims or ())) for each, operand in zip(labels, operands))
    total, common, for_inputs = 0, 0, dict[int, int]()
    for other, operand in zip(others, operands[1:]):
        so_far, ops, (shared, left, right) = _pair(so_far, other, output)
        total, common = total + ops, common + shared
        for tensor, more in ((operands[0], left), (operand, right)):
            for_inputs[id(tensor)] = for_inputs.get(id(tensor), 0) + more
    kept = "".join(label for label in so_far if label in output)
    is_summed, is_turned = len(kept) < len(so_far), kept != output
    backward = Backward(common + 16 * is_summed + 2 * is_turned, gates=3 * len(others), for_inputs=for_inputs)
    return total + 2 * is_summed + 2 * is_turned, backward
