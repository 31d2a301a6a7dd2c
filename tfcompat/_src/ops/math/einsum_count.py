"""How many ops TensorFlow 1.15 makes for an einsum, which it spells as transposes, reshapes and products."""

from collections.abc import Sequence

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


def _pair(a: Axes, b: Axes, output: str) -> tuple[Axes, int]:
    """The axes of two operands' product, and its ops."""
    batch = sorted(label for label in a if label in b and label in output)
    summed = sorted(label for label in a if label in b and label not in output)
    rows, columns = sorted(a.keys() - b.keys()), sorted(b.keys() - a.keys())
    result = {label: a.get(label, b.get(label)) for label in batch + rows + columns}
    ops = 1 + 2 * (list(a) != batch + rows + summed) + 2 * (list(b) != batch + summed + columns)
    if not summed:
        return result, ops + 2 * len(rows + columns)
    (height, for_rows), (inner, for_inner), (width, for_columns) = (
        _joined([axes[label] for label in labels]) for axes, labels in ((a, rows), (a, summed), (b, columns))
    )
    ops += for_rows + for_inner + for_columns
    for axes, rest, matrix in ((a, rows + summed, [height, inner]), (b, summed + columns, [inner, width])):
        unknown = list(axes.values()).count(None)
        ops += bool(unknown) + 4 * unknown
        ops += _reshape([axes[label] for label in batch + rest], [*(axes[label] for label in batch), *matrix])
    return result, ops + _reshape([*(a[label] for label in batch), height, width], list(result.values()))


def ops_in_1_15(subscripts: list[str], output: str, operands: list[Tensor]) -> int:
    """The count, taking the operands from left to right."""
    labels = [_labelled(subscript, operand.ndim or 0) for subscript, operand in zip(subscripts, operands)]
    spread = "".join(sorted({label for each in labels for label in each if not label.isalpha()}))
    output = output.replace(REST, spread)
    so_far, *others = (dict(zip(each, operand.dims or ())) for each, operand in zip(labels, operands))
    total = 0
    for other in others:
        so_far, ops = _pair(so_far, other, output)
        total += ops
    kept = "".join(label for label in so_far if label in output)
    return total + 2 * (len(kept) < len(so_far)) + 2 * (kept != output)
