"""`SyncReplicasOptimizer`: one update from the mean of several workers' gradients."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import control_dependencies, name_scope_v1
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import fill
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.control_flow.while_loop import while_loop_v1
from tfcompat._src.ops.math.segments import unsorted_segment_mean
from tfcompat._src.queues.queue_runner import QueueRunner
from tfcompat._src.queues.queues import FIFOQueue
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.v1.train.hooks.base import SessionRunHook
from tfcompat._src.v1.train.optimizers.base import Optimizer, deduplicate_indexed_slices
from tfcompat._src.variables.assignment import assign
from tfcompat._src.variables.base import VariableV1
from tfcompat._src.variables.collection import global_variables, report_uninitialized_variables

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.runtime.session.session import BaseSession
    from tfcompat._src.v1.train.arguments import Gradient
    from tfcompat._src.v1.train.coordinator import Coordinator
    from tfcompat._src.v1.train.moving_averages import ExponentialMovingAverage
    from tfcompat._src.variables.arguments import Updated
    from tfcompat._src.variables.variable import Variable


def _parts(grad: Gradient) -> Sequence[Tensor]:
    return deduplicate_indexed_slices(grad.values, grad.indices) if isinstance(grad, IndexedSlices) else [grad]


def _next_fresh(queue: FIFOQueue, step: Tensor) -> list[Tensor]:
    """The first element whose gradients were computed at `step` or later, without its stamp."""
    first = queue.dequeue()
    return list(while_loop_v1(lambda stamp, *_: stamp < step, lambda *_: queue.dequeue(), first))[1:]


def _mean(parts: list[Sequence[Tensor]], var: Variable) -> Gradient:
    """Of sparse gradients, each row is averaged over the workers that have it."""
    if len(parts[0]) == 1:
        mean = raw.AddN([dense for (dense,) in parts]) / len(parts)
        mean.set_shape(var.shape)
        return mean
    values, indices = (concat(column, 0) for column in zip(*parts))
    rows, positions = raw.Unique(indices)
    return IndexedSlices(unsorted_segment_mean(values, positions, raw.Size(rows)), rows, raw.Shape(var))


class SyncReplicasOptimizer(Optimizer):
    """Has `opt` apply the mean of `replicas_to_aggregate` gradients, and drops those computed from older weights.

    Workers queue their gradients and wait for a token. The chief's queue runner applies them and hands out tokens, so
    train with `make_session_run_hook`, or start `get_chief_queue_runner()` and run `get_init_tokens_op()`.
    """

    def __init__(
        self,
        opt: Optimizer,
        replicas_to_aggregate: int,
        total_num_replicas: int | None = None,
        variable_averages: ExponentialMovingAverage | None = None,
        variables_to_average: Sequence[Variable] | None = None,
        use_locking: bool = False,
        name: str = "sync_replicas",
    ) -> None:
        super().__init__(use_locking, name)
        self._opt, self._replicas_to_aggregate = opt, replicas_to_aggregate
        self._total_num_replicas = replicas_to_aggregate if total_num_replicas is None else total_num_replicas
        self._variable_averages, self._variables_to_average = variable_averages, variables_to_average
        self._gradients_applied = False

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[tuple[Gradient | None, Variable]]:
        """This worker's gradients, from `opt`."""
        return self._opt.compute_gradients(*args, **kwargs)

    def apply_gradients(  # type: ignore[override]
        self,
        grads_and_vars: Iterable[tuple[Gradient | None, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Updated:
        """A worker's step: it hands in its gradients and takes a token."""
        pairs = [(grad, var) for grad, var in grads_and_vars if grad is not None]
        if not pairs:
            raise ValueError("Must supply at least one variable that has a gradient")
        if global_step is None:
            raise ValueError("Global step is required to check staleness")
        self._global_step, counter = global_step, global_step.dtype.base_dtype
        local = [GraphKeys.LOCAL_VARIABLES]
        self._local_step = VariableV1(0, False, local, dtype=counter, name="sync_rep_local_step")
        self.local_step_init_op = assign(self._local_step, global_step)
        self.chief_init_op = group.group(self.local_step_init_op)
        self.ready_for_local_init_op = report_uninitialized_variables(global_variables())
        with name_scope_v1(None, self._name):
            sent = [_parts(grad) for grad, _ in pairs]
            element = [convert(self._local_step), *(part for parts in sent for part in parts)]
            arrivals = FIFOQueue(-1, [part.dtype.base_dtype for part in element], name="gradients")
            self._sync_token_queue = FIFOQueue(-1, counter, shapes=(), name="sync_token_q")
            with control_dependencies([arrivals.enqueue(element)]):
                step = assign(self._local_step, self._sync_token_queue.dequeue())
            means = self._means(arrivals, sent, [var for _, var in pairs])
        with name_scope_v1(""):
            with control_dependencies([self._opt.apply_gradients(means, global_step)]):
                done = self._hand_out(max(self._total_num_replicas, self._replicas_to_aggregate))
            if self._variable_averages is not None:
                with control_dependencies([done]):
                    done = not_none(self._variable_averages.apply(self._variables_to_average))
        self._chief_queue_runner = QueueRunner(arrivals, [done])
        self._gradients_applied = True
        return step

    def _means(
        self, arrivals: FIFOQueue, sent: list[Sequence[Tensor]], variables: list[Variable]
    ) -> list[tuple[Gradient, Variable]]:
        step = self._global_step.read_value()
        workers = [iter(_next_fresh(arrivals, step)) for _ in range(self._replicas_to_aggregate)]
        return [
            (_mean([[_shaped(next(worker), part) for part in parts] for worker in workers], var), var)
            for parts, var in zip(sent, variables)
        ]

    def _hand_out(self, tokens: int) -> Operation:
        return not_none(self._sync_token_queue.enqueue_many([fill([tokens], self._global_step.read_value())]))

    def _require_applied(self) -> None:
        if not self._gradients_applied:
            raise ValueError("SyncReplicasOptimizer.apply_gradients() has to be called first.")

    def get_chief_queue_runner(self) -> QueueRunner:
        """The runner that applies the gradients. Only the chief starts it."""
        self._require_applied()
        return self._chief_queue_runner

    def get_init_tokens_op(self, num_tokens: int = -1) -> Operation:
        """An op that hands out the first tokens, by default `replicas_to_aggregate` of them."""
        self._require_applied()
        tokens = self._replicas_to_aggregate if num_tokens == -1 else num_tokens
        if tokens < (needed := self._replicas_to_aggregate - self._total_num_replicas):
            raise ValueError(f"Too few tokens to finish the first step: {tokens} (given) vs {needed} (needed)")
        return self._hand_out(tokens) if tokens > 0 else group.no_op("no_init_tokens")

    def make_session_run_hook(self, is_chief: bool, num_tokens: int = -1) -> SessionRunHook:
        """A hook that sets a worker's step and, for the chief, starts the runner and hands out the first tokens."""
        return _Hook(self, is_chief, num_tokens)

    def get_slot(self, *args: Any, **kwargs: Any) -> Any:
        """A slot of `opt`."""
        return self._opt.get_slot(*args, **kwargs)

    def get_slot_names(self) -> list[str]:
        """The slot names of `opt`."""
        return self._opt.get_slot_names()

    def variables(self) -> list[Variable]:
        """The variables of `opt`."""
        return self._opt.variables()


def _shaped(received: Tensor, sent: Tensor) -> Tensor:
    received.set_shape(sent.shape)
    return received


class _Hook(SessionRunHook):
    def __init__(self, optimizer: SyncReplicasOptimizer, is_chief: bool, num_tokens: int) -> None:
        self._optimizer, self._is_chief, self._num_tokens = optimizer, is_chief, num_tokens

    def begin(self) -> None:
        self._optimizer._require_applied()
        self._tokens = self._optimizer.get_init_tokens_op(self._num_tokens) if self._is_chief else None

    def after_create_session(self, session: BaseSession, coord: Coordinator) -> None:
        session.run(self._optimizer.local_step_init_op)
        if self._tokens is not None:
            session.run(self._tokens)
            self._optimizer.get_chief_queue_runner().create_threads(session, coord=coord, daemon=True, start=True)
