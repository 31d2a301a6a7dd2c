"""`enable_check_numerics`: stops at the first op that makes an infinity or a NaN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph import dispatch, raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import stop_recording
from tfcompat._src.graph.operation import Operation, user_origin
from tfcompat._src.graph.tensor import EagerTensor, Tensor
from tfcompat._src.runtime.execute import eager


def _checked(binding: Binding, outputs: Sequence[Tensor], kind: str) -> list[Tensor]:
    op, results = binding.op, list(outputs)
    if op.passes_nan or not op.inputs or not op.cacheable or op.has_cells:
        return results
    # The other outputs of a batch normalization are scratch space.
    for index, output in enumerate(results[:1] if op.name.startswith("FusedBatchNorm") else results):
        if output.dtype.is_floating:
            message = (
                f'\n\n!!! Detected Infinity or NaN in output {index} of {kind} op "{op.name}" '
                f"(# of outputs: {len(results)}) !!!\n  dtype: {output.dtype}\n  shape: {output.shape}\n"
                f"  {user_origin()}\n"
            )
            results[index] = raw.CheckNumericsV2(output, message=message)
    return results


def _execute_and_check(binding: Binding, tensors: Sequence[EagerTensor]) -> list[Any]:
    outputs = eager.execute(binding, tensors)
    with stop_recording():
        return _checked(binding, outputs, "eagerly-executing")


def _checked_outputs(node: Operation) -> list[Tensor]:
    return _checked(node.binding, node.outputs, "graph")


def enable_check_numerics(stack_height_limit: int = 30, path_length_limit: int = 50) -> None:
    """Checks every op that is run eagerly or added to a graph from now on. Errors quote the one line that made it."""
    dispatch.execute.fill(_execute_and_check)
    dispatch.check_outputs = _checked_outputs


def disable_check_numerics() -> None:
    """Undoes `enable_check_numerics`. Graphs that were built meanwhile keep their checks."""
    dispatch.execute.fill(eager.execute)
    dispatch.check_outputs = None
