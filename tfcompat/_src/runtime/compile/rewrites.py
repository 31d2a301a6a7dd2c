"""The rewrites of TensorFlow's graph optimizer that make a result better, not only quicker."""

import collections
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tfcompat._src.graph import dispatch, raw
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.runtime.compile.kernel_calls import calls_of
from tfcompat._src.runtime.compile.steps import Routine, Step

_KEEP_THEIR_RELU = ("BiasAdd", "FusedBatchNorm")  # TensorFlow fuses the two instead


class _Fusion(NamedTuple):
    """`outer(inner(...))` becomes `op` of the inner step's input at `position`."""

    op: Op
    inner: Step
    position: int = 0


class _Patterns:
    def __init__(self, routine: Routine, fetched: Collection[int]) -> None:
        self.routine, self.fetched = routine, fetched
        steps = [step for step in routine.steps if step.calls]
        self.makers = {slot: step for step in steps for slot in step.outputs}
        self.uses = collections.Counter([slot for step in steps for slot in step.inputs] + routine.outputs)

    def _is_one_beside(self, slot: int, other: Tensor) -> bool:
        """Whether a slot holds only ones, and cannot broadcast `other` to a larger shape."""
        if (maker := self.makers.get(slot)) and maker.node.type == "OnesLike":
            return maker.node.inputs[0] is other
        value = self.routine.initial[slot]
        if not isinstance(value, np.ndarray) or not (value == 1).all():
            return False
        return value.ndim == 0 or (other.dims is not None and other.dims[-value.ndim :] == value.shape)

    def match(self, outer: Step) -> _Fusion | None:
        if not (inner := self.makers.get(outer.inputs[0])) or not inner.inputs:
            return None
        pair, is_sole_use = (outer.node.type, inner.node.type), self.uses[outer.inputs[0]] == 1
        if all(self.routine.initial[slot] is not None for slot in inner.inputs):
            return None  # TensorFlow folds constants first
        if pair == ("Log", "Softmax") and is_sole_use:
            return _Fusion(raw.LogSoftmax, inner)
        if pair in (("Log", "Add"), ("Log", "AddV2")):
            for position in (0, 1):
                if self._is_one_beside(inner.inputs[1 - position], inner.node.inputs[position]):
                    return _Fusion(raw.Log1p, inner, position)
        if pair == ("Sub", "Exp") and self._is_one_beside(outer.inputs[1], outer.node.inputs[0]):
            return _Fusion(raw.Expm1, inner)
        if pair[0] in ("ArgMax", "ArgMin") and inner.node.binding.op.monotonic and is_sole_use:
            is_fused = pair[1].startswith("Relu") and inner.node.inputs[0].op.type.startswith(_KEEP_THEIR_RELU)
            has_axis = self.routine.initial[outer.inputs[1]] is not None
            if has_axis and not is_fused and id(outer.node.outputs[0]) not in self.fetched:
                return _Fusion(outer.node.binding.op, inner)
        return None


def rewrite(routine: Routine, fetches: Collection[Tensor | None]) -> None:
    """Uses `log_softmax`, `log1p` and `expm1` where they are spelled out, and looks for an `argmax` before a
    function that would saturate and tie the largest values."""
    outers = [step for step in routine.steps if step.calls and step.node.type in ("Log", "Sub", "ArgMax", "ArgMin")]
    if not outers:
        return
    patterns = _Patterns(routine, set(map(id, fetches)))
    added = collections.defaultdict(list)
    for outer, fusion in [(outer, patterns.match(outer)) for outer in outers]:
        if fusion is not None:
            added[fusion.inner].append(_fused(outer, fusion))
            outer.calls = None
            if patterns.uses[outer.inputs[0]] == 1:
                fusion.inner.calls = None
    if added:
        routine.steps = [each for step in routine.steps for each in (*added.get(step, ()), step)]


def _fused(outer: Step, fusion: _Fusion) -> Step:
    """A step that runs just before the inner one, so that it reads a reference variable when that would have."""
    op, inner, position = fusion
    is_same_op = op is outer.node.binding.op
    calls = outer.calls if is_same_op else calls_of(dispatch.bind(op, outer.node.inputs[:1], None, {}))
    inputs = (inner.inputs[position], *(outer.inputs[1:] if is_same_op else ()))
    step = Step(outer.node, calls, inputs, outer.outputs, inner.after, static=outer.static, device=outer.device)
    step.derefs = (0,) * (position in inner.derefs)
    inner.after = [step]
    return step
