"""Eager execution: runs an op that the dispatch point has bound."""

from collections.abc import Sequence

from tfcompat._src.graph import dispatch
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import state
from tfcompat._src.graph.control_flow_ops import FUNCTIONAL_OPS
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.runtime import failures
from tfcompat._src.runtime.execute.single_op import runner_of
from tfcompat._src.types.cell import Cell, eager_store


def execute(binding: Binding, tensors: Sequence[EagerTensor]) -> list[EagerTensor]:
    runner, op = binding.runner or runner_of(binding), binding.op
    values = [tensor.array for tensor in tensors]
    try:
        if op.cacheable and not op.creates:
            work = runner.work_for(values, tensors)
            results = runner.run(values, work, _state_of(binding) if op.state else None)
        elif op.creates:
            results = [op.kernel(eager_store, "", **binding.kernel_attrs)]
            if state.device and isinstance(cell := results[0], Cell):
                cell.device = state.device
        elif op.name in FUNCTIONAL_OPS:
            from tfcompat._src.runtime.execute.functions import run_functional_op

            results = run_functional_op(binding, tensors)
        else:
            results = runner.run(values, runner.calls.measure(tensors))
    except Exception as error:
        raise failures.located(error, op.name, None)  # noqa: B904 - it sets the cause
    if op.single:
        outputs = [EagerTensor(results[0], binding.out_dtypes[0])]
    else:
        outputs = [EagerTensor(result, dtype) for result, dtype in zip(results, binding.out_dtypes)]
    if state.device:
        for output in outputs:
            output._made_under(state.device)
    return outputs


def _state_of(binding: Binding) -> Cell:
    """Eager calls with the same attributes share a state, as they share a kernel in TensorFlow."""
    op = binding.op
    key = (op.name, *binding.attrs.values())
    if (cell := eager_store.eager_states.pop(key, None)) is None:
        assert op.state is not None
        cell = op.state(**{name: binding.attrs[name] for name in op.state_attr_names})
    return eager_store.keep_eager_state(key, cell)


dispatch.execute.fill(execute)
