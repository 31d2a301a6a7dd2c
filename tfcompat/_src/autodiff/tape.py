"""`GradientTape`: records ops as they run, and differentiates them backwards."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tfcompat._src.autodiff import jacobian
from tfcompat._src.autodiff.accumulate import Gradient, is_differentiable, ones_for, zeros_for
from tfcompat._src.autodiff.backprop import UnconnectedGradients, backpropagate, identity, wants_zeros
from tfcompat._src.autodiff.gradients import as_source
from tfcompat._src.autodiff.recorded import Node, Recorded
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import state
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.nest import Nest


class Tape:
    """The record itself. It holds what it watches, so that their ids stay theirs."""

    def __init__(self, persistent: bool, watch_variables: bool) -> None:
        self.persistent, self._watch_variables = persistent, watch_variables
        self.nodes: list[Node] = []
        self.variables: dict[int, TensorOperators] = {}
        self._watched: dict[int, Tensor] = {}
        self._graph_nodes: set[Operation] = set()  # these may gain outputs when a gradient needs their intermediates

    def watch(self, tensor: Tensor) -> None:
        self._watched[identity(tensor)] = tensor

    def watch_variable(self, variable: TensorOperators) -> None:
        self.variables[id(variable)] = variable
        self.watch(as_source(variable))

    def follows(self, tensor: Tensor) -> bool:
        """Whether gradients may be wanted through `tensor`. Seeing a trainable variable's handle starts watching it."""
        if tensor.owner is not None and self._watch_variables and id(tensor) not in self._watched:
            variable = tensor.owner()
            if variable is not None and variable.trainable:
                self.variables[id(variable)] = variable
                self.watch(tensor)
        return self.follows_already(tensor)

    def follows_already(self, tensor: Tensor) -> bool:
        if id(tensor) in self._watched:
            return is_differentiable(tensor.dtype)
        if isinstance(tensor, SymbolicTensor):
            return is_differentiable(tensor.dtype) and (
                identity(tensor) in self._watched or tensor.op in self._graph_nodes
            )
        return False

    def record_op(
        self, binding: Binding, node: Operation | None, inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> None:
        if outputs and any([self.follows(tensor) for tensor in inputs]):  # noqa: C419 - every handle must be seen
            if node is not None:
                self._graph_nodes.add(node)
            self._keep(node or Recorded(binding, inputs, outputs))

    def record_custom(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], backward: Callable[..., Grads]
    ) -> None:
        if any([self.follows(tensor) for tensor in inputs]):  # noqa: C419
            self._keep(Recorded(None, inputs, outputs, lambda _, *grads: backward(*grads)))

    def _keep(self, node: Node) -> None:
        self.nodes.append(node)
        for tensor in node.outputs:
            self._watched[id(tensor)] = tensor


def record_custom(inputs: Sequence[Tensor], outputs: Sequence[Tensor], backward: Callable[..., Grads]) -> None:
    """Tells every recorder that `backward(*output_grads)` gives the gradients of `inputs`."""
    for recorder in state.recorders:
        recorder.record_custom(inputs, outputs, backward)


def _components(value: object) -> list[Any]:
    """The tensors of a composite that have gradients."""
    if isinstance(value, CompositeTensor) and not isinstance(value, TensorOperators):
        flat = nest.flatten(value, expand_composites=True)
        return [each for each in flat if is_differentiable(each.dtype)]
    return [underlying(value)]


def _with_components(value: object, grads: list[Gradient]) -> Tensor | CompositeTensor | None:
    if not isinstance(value, CompositeTensor) or isinstance(value, TensorOperators):
        return grads[0]
    if all(grad is None for grad in grads):
        return None
    remaining = iter(grads)
    flat = nest.flatten(value, expand_composites=True)
    parts = [convert(next(remaining)) if is_differentiable(each.dtype) else each for each in flat]
    return nest.pack_sequence_as(value, parts, expand_composites=True)


def _warn_unless_differentiable(role: str, tensor: TensorOperators) -> None:
    if not is_differentiable(tensor.dtype):
        message = "The dtype of the %s tensor must be floating (e.g. tf.float32), got %r"
        logging.getLogger("tensorflow").warning(message, role, tensor.dtype)


class GradientTape:
    """Records the ops that run in its `with` block, so that they can be differentiated afterwards.

    It follows the trainable variables that the block uses, unless `watch_accessed_variables` is false, and whatever
    is passed to `watch`. A tape answers one call of `gradient` or `jacobian`, or any number if it is `persistent`.
    Nest tapes for higher derivatives. Integers have no gradient.

    >>> x = tf.Variable(3.0)
    >>> with tf.GradientTape() as tape:
    ...     y = x * x
    >>> float(tape.gradient(y, x))
    6.0
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watch_accessed_variables = persistent, watch_accessed_variables
        self._tape: Tape | None = None
        self._recording = False
        self._watched_variables: tuple[TensorOperators, ...] = ()

    def __enter__(self) -> GradientTape:
        self._push_tape()
        return self

    def __exit__(self, *_: object) -> None:
        if self._recording:
            self._pop_tape()

    def _push_tape(self) -> None:
        if self._recording:
            raise ValueError("Tape is still recording. This can happen if you try to re-enter an already-active tape.")
        self._tape = self._tape or Tape(self._persistent, self._watch_accessed_variables)
        state.recorders = (*state.recorders, self._tape)
        self._recording = True

    def _pop_tape(self) -> None:
        if not self._recording:
            raise ValueError("Tape is not recording.")
        state.recorders = tuple(recorder for recorder in state.recorders if recorder is not self._tape)
        self._recording = False

    def watch(self, tensor: Nest[TensorOperators | CompositeTensor]) -> None:
        """Follows a tensor or variable, or a nest of them, from now on. Ops that already ran are not recorded."""
        tape = self._tape = self._tape or Tape(self._persistent, self._watch_accessed_variables)
        for value in nest.flatten(tensor):
            for each in _components(value):
                if not isinstance(each, TensorOperators):
                    raise ValueError(
                        f"Passed in object {each} of type {type(each).__name__!r}, expected tf.Tensor or tf.Variable."
                    )
                _warn_unless_differentiable("watched", each)
                if isinstance(each, Tensor):
                    tape.watch(each)
                else:
                    tape.watch_variable(each)

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """A block whose ops this tape does not see. Other tapes still do."""
        if self._tape is None:
            raise RuntimeError("Trying to stop recording a tape which is not recording.")
        self._pop_tape()
        try:
            yield
        finally:
            self._push_tape()

    def reset(self) -> None:
        """Forgets what was recorded and watched, and goes on recording."""
        self._pop_tape()
        self._tape = None
        self._push_tape()

    def watched_variables(self) -> tuple[TensorOperators, ...]:
        """The variables that it follows, in the order that they were created."""
        if self._tape is not None:
            found = self._tape.variables.values()
            self._watched_variables = tuple(sorted(found, key=lambda variable: getattr(variable, "creation_index", 0)))
        return self._watched_variables

    def gradient(
        self,
        target: Nest[TensorOperators | CompositeTensor],
        sources: Nest[TensorOperators | CompositeTensor],
        output_gradients: Nest[TensorLike | None] = None,
        unconnected_gradients: UnconnectedGradients | str = "none",
    ) -> Any:
        """The derivative of the sum of `target` by each of `sources`, in the structure of `sources`.

        `output_gradients` weights the targets' elements. A source that they do not depend on gets None, or zeros
        with `unconnected_gradients="zero"`. One that is only looked up by rows gets an `IndexedSlices`.
        """
        tape = self._tape
        if tape is None:
            raise RuntimeError(
                "A non-persistent GradientTape can only be used to compute one set of gradients (or jacobians)"
            )
        if target is None:
            raise TypeError(
                "Argument `target` should be a list or nested structure of Tensors or Variables, but got None."
            )
        fill_zeros = wants_zeros(unconnected_gradients)
        flat_sources = nest.flatten(sources)
        groups = [[self._source(each) for each in _components(source)] for source in flat_sources]
        tensors = [tensor for group in groups for tensor in group]
        targets = [each for value in nest.flatten(target) for each in _components(value)]
        targets = [as_source(each) if isinstance(each, TensorOperators) else each for each in targets]
        if self._recording and not self._persistent:
            self._pop_tape()
        with op_scope("gradient_tape/"):
            seeds = self._seeds(tape, targets, output_gradients)
            followed = [tensor for tensor in tensors if tape.follows_already(tensor)]
            found = dict(zip(map(id, followed), backpropagate(list(tape.nodes), seeds, followed, is_tape=True)))
            grads = {
                id(t): zeros_for(t) if fill_zeros and found.get(id(t)) is None else found.get(id(t)) for t in tensors
            }
        if not self._persistent:
            self.watched_variables()
            self._tape = None
        results = [_with_components(s, [grads[id(t)] for t in group]) for s, group in zip(flat_sources, groups)]
        return nest.pack_sequence_as(sources, results)

    @staticmethod
    def _source(value: object) -> Tensor:
        if not isinstance(value, TensorOperators):
            raise TypeError(
                f"Cannot convert value {value!r} to a TensorFlow DType: a source must be a tensor or a variable."
            )
        _warn_unless_differentiable("source", value)
        return as_source(value)

    @staticmethod
    def _seeds(
        tape: Tape, targets: Sequence[object], output_gradients: Nest[TensorLike | None]
    ) -> list[tuple[Tensor, Tensor | IndexedSlices]]:
        given: list[Any] = [None] * len(targets)
        if output_gradients is not None:
            flat = nest.flatten(output_gradients)
            given = [
                each for grad in flat for each in ([grad] if isinstance(grad, IndexedSlices) else _components(grad))
            ]
            if len(given) != len(targets):
                raise ValueError(f"Expected {len(targets)} output gradients, but got {len(given)}.")
        seeds = []
        for target, grad in zip(targets, given):
            if not isinstance(target, Tensor):
                raise TypeError(f"Cannot convert value {target!r} to a TensorFlow DType: a target must be a tensor.")
            _warn_unless_differentiable("target", target)
            if tape.follows(target):
                if grad is None:
                    grad = ones_for(zeros_for(target) if target.dtype is dtypes.resource else target)
                seeds.append((target, grad if isinstance(grad, IndexedSlices) else convert(grad, hint=target.dtype)))
        return seeds

    def jacobian(
        self,
        target: Tensor,
        sources: Nest[TensorOperators],
        unconnected_gradients: UnconnectedGradients | str = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Nest[Tensor | None]:
        """For each source, the derivative of every element of `target`, with the shape `target.shape +
        source.shape`.

        It always runs as one compiled loop, so `parallel_iterations` and `experimental_use_pfor` have no effect.
        """
        return jacobian.jacobian(self, target, sources, unconnected_gradients)

    def batch_jacobian(
        self,
        target: Tensor,
        source: Tensor,
        unconnected_gradients: UnconnectedGradients | str = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Tensor:
        """The Jacobian of each row of `target` by the same row of `source`; both need rank 2 or more.

        The result is meaningless if a row of the target depends on other rows of the source.
        """
        return jacobian.batch_jacobian(self, target, source, unconnected_gradients)
