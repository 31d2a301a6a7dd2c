"""Forward-mode differentiation, from the gradients of reverse mode.

An op's gradient is linear in the upstream gradient, so differentiating it with respect to that gives the
Jacobian-vector product.
"""

import math
import weakref
from collections.abc import Callable, Sequence

from tfcompat._src.autodiff.backprop import UnconnectedGradients, identity, outermost, wants_zeros
from tfcompat._src.autodiff.gradients import as_source
from tfcompat._src.autodiff.tape import GradientTape, Tape
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import state
from tfcompat._src.graph.control_flow_ops import CALL_OPS
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.nest import Nest


def _has_tangents(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex or tensor.dtype is dtypes.variant)


def _forget(accumulator: "weakref.ref[ForwardAccumulator]", key: int, _: object) -> None:
    if (alive := accumulator()) is not None:
        alive._tangents.pop(key, None)


class ForwardAccumulator:
    """Carries `tangents` forward from `primals` through the ops that run inside its `with` block."""

    def __init__(self, primals: Nest[TensorOperators], tangents: Nest[TensorLike]) -> None:
        self._tangents: dict[int, tuple[weakref.ref[Tensor], Tensor | None]] = {}  # None where it cannot be computed
        self._outputs_done: dict[Operation, int] = {}
        nest.assert_same_structure(primals, tangents, check_types=False)
        flat = nest.flatten(primals)
        if len({id(primal) for primal in flat}) < len(flat):
            raise ValueError("A tensor was specified as a primal multiple times. Add its tangents together instead.")
        self._watch(flat, tangents)

    def _watch(self, primals: Nest[TensorOperators], tangents: Nest[TensorLike]) -> None:
        for primal, tangent in zip(nest.flatten(primals), nest.flatten(tangents)):
            self._attach(as_source(primal), convert(tangent, primal.dtype.base_dtype))

    def _attach(self, tensor: Tensor, tangent: Tensor | None) -> None:
        tensor = outermost(tensor)
        key, me = id(tensor), weakref.ref(self)
        self._tangents[key] = weakref.ref(tensor, lambda dead: _forget(me, key, dead)), tangent

    def __enter__(self) -> "ForwardAccumulator":
        if any(recorder is self for recorder in state.recorders):
            raise ValueError("Accumulator is already recording.")
        state.recorders = (*state.recorders, self)
        return self

    def __exit__(self, *_: object) -> None:
        state.recorders = tuple(recorder for recorder in state.recorders if recorder is not self)

    def follows(self, tensor: Tensor) -> bool:
        return identity(tensor) in self._tangents

    def record_op(
        self, binding: Binding, node: Operation | None, inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> None:
        def record(tape: Tape) -> None:
            tape.record_op(binding, node, inputs, outputs)

        if node is not None and node.bodies:
            self._outputs_done[node] = len(outputs)
        try:
            self._propagate(inputs, list(outputs), record)
        except NotImplementedError:
            if node is not None or binding.op.name not in CALL_OPS:
                raise
            # An eager call also gives values for its gradients, and not all of those can be differentiated.
            results = len(binding.attrs["f"].base.outputs)
            self._propagate(inputs, outputs[:results], record)
            for tensor in outputs[results:]:
                self._attach(tensor, None)

    def record_custom(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], backward: Callable[..., Grads]
    ) -> None:
        self._propagate(inputs, outputs, lambda tape: tape.record_custom(inputs, outputs, backward))

    def _catch_up(self, node: Operation) -> None:
        """A call, branch or loop in a graph gains outputs when its gradient is taken; they need tangents too."""
        done, self._outputs_done[node] = self._outputs_done[node], len(node.outputs)
        inputs, outputs = node.inputs, node.outputs
        self._propagate(inputs, outputs[done:], lambda tape: tape.record_op(node.binding, node, inputs, outputs))

    def _propagate(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], record: Callable[[Tape], None]) -> None:
        for tensor in inputs:
            if isinstance(tensor, SymbolicTensor) and tensor.value_index >= self._outputs_done.get(tensor.op, math.inf):
                self._catch_up(tensor.op)
        moving = list({identity(tensor): tensor for tensor in inputs if self.follows(tensor)}.values())
        targets = [tensor for tensor in outputs if _has_tangents(tensor)]
        if not moving or not targets:
            return
        if any(self._tangents[identity(tensor)][1] is None for tensor in moving):
            raise ValueError(
                "Forward mode cannot follow the gradient of a tf.function with a loop that was called eagerly. "
                "Put the accumulator inside a tf.function."
            )
        # Recorders that began earlier differentiate this work; later ones, and this one, must not see it.
        position = next(index for index, recorder in enumerate(state.recorders) if recorder is self)
        with context.setting(recorders=state.recorders[:position]):
            with GradientTape(watch_accessed_variables=False) as of_op:
                of_op.watch(moving)
                record(state.recorders[-1])
            upstream = [raw.OnesLike(x) if x.dtype is not dtypes.variant else raw.ZerosLike(x) for x in targets]
            with GradientTape(watch_accessed_variables=False) as of_gradient:
                of_gradient.watch(upstream)
                grads = zip(of_op.gradient(targets, moving, upstream), moving)
                reached = [(convert(grad), self._tangents[identity(x)][1]) for grad, x in grads if grad is not None]
            if not reached:
                return
            tangents = of_gradient.gradient([grad for grad, _ in reached], upstream, [seed for _, seed in reached])
            for target, tangent in zip(targets, tangents):
                if tangent is not None:
                    self._attach(target, convert(tangent))

    def jvp(
        self, primals: Nest[TensorOperators], unconnected_gradients: UnconnectedGradients | str = "none"
    ) -> Nest[Tensor | None]:
        """The tangent of each of `primals`; None, or zeros if asked, for those that do not depend on the inputs."""
        fill_zeros = wants_zeros(unconnected_gradients)

        def tangent(primal: TensorLike) -> Tensor | None:
            if isinstance(primal, TensorOperators) and (entry := self._tangents.get(identity(as_source(primal)))):
                return entry[1]
            return raw.ZerosLike(primal) if fill_zeros else None

        return nest.map_structure(tangent, primals)
