"""The rewrites of TensorFlow's graph optimizer that change a result, not only its speed."""

import collections

from tfcompat.core import dispatch, raw
from tfcompat.runtime.kernel_calls import calls_of
from tfcompat.runtime.steps import Routine


def fuse_log_softmax(routine: Routine) -> None:
    """`log(softmax(x))` stays finite, provided that nothing else uses the softmax."""
    softmaxes = {step.outputs[0]: step for step in routine.steps if step.calls and step.calls.op.name == "Softmax"}
    if not softmaxes:
        return
    uses = collections.Counter(slot for step in routine.steps if step.calls for slot in step.inputs)
    uses.update(routine.outputs)
    for step in routine.steps:
        if step.calls and step.calls.op.name == "Log" and step.inputs[0] in softmaxes and uses[step.inputs[0]] == 1:
            operands = step.node.inputs
            softmaxes[step.inputs[0]].calls = calls_of(dispatch.bind(raw.LogSoftmax, operands, None, {}))
            step.calls = calls_of(dispatch.bind(raw.Snapshot, operands, None, {}))
