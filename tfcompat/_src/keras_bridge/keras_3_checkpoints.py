"""Reads a `tf.train.Checkpoint` of Keras 3's objects into Keras 2's, whose attributes have other names.

Without this, a program that release 2a08c69 ran on Keras 3 would restore nothing from its own checkpoints.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

from tf_keras.src.optimizers.optimizer import _BaseOptimizer

from tfcompat._src.protos import messages
from tfcompat._src.saving.checkpoint import restoring

_OF_LAYERS = {"_kernel": "kernel", "_embeddings": "embeddings"}
_OF_LEGACY_OPTIMIZERS = {"_iterations": "iter", "_learning_rate": "learning_rate"}
# The legacy optimizers' slot for each of Keras 3's lists, by a list that tells the optimizer from those below it.
_SLOTS = {
    "_average_gradients": {"_velocities": "rms", "_momentums": "momentum", "_average_gradients": "mg"},
    "_velocities": {"_momentums": "m", "_velocities": "v", "_velocity_hats": "vhat"},
    "_u": {"_m": "m", "_u": "v"},
    "_accumulated_grads": {"_accumulated_grads": "accum_grad", "_accumulated_delta_vars": "accum_var"},
    "_accumulators": {"_accumulators": "accumulator", "_linears": "linear"},
    "momentums": {"momentums": "momentum"},
}


class _Graph:
    def __init__(self, proto: messages.TrackableObjectGraph) -> None:
        self.nodes = proto.nodes

    def children(self, number: int | None) -> dict[str, int]:
        return {} if number is None else {edge.local_name: edge.node_id for edge in self.nodes[number].children}

    def link(self, number: int, name: str, child: int) -> None:
        self.nodes[number].children.add(local_name=name, node_id=child)

    def unlink(self, number: int, *names: str) -> None:
        edges = self.nodes[number].children
        for edge in [each for each in edges if each.local_name in names]:
            edges.remove(edge)

    def alias(self, number: int, names: dict[str, str]) -> None:
        own = self.children(number)
        for name, other in names.items():
            if name in own and other not in own:
                self.link(number, other, own[name])

    def values_below(self, start: int) -> Iterator[int]:
        found, seen = [start], {start}
        for number in found:
            if self.nodes[number].attributes:
                yield number
            new = set(self.children(number).values()) - seen
            found += new
            seen |= new

    def is_optimizer(self, number: int) -> bool:
        return {"_trainable_variables_indices", "_iterations"} <= self.children(number).keys()

    def operations(self, number: int) -> int | None:
        own = self.children(number)
        return own.get("_operations") or self.children(own.get("_functional")).get("_operations")

    def translate_optimizer(self, number: int) -> list[int]:
        """Gives it the edges of both a legacy optimizer and a new one. Returns the weights that it trains."""
        own = self.children(number)
        weights = self.children(own.get("_trainable_variables"))
        for name, slot in next((slots for sign, slots in _SLOTS.items() if sign in own), {}).items():
            for index, value in self.children(own.get(name)).items():
                if self.nodes[value].attributes and index in weights:
                    self.nodes[number].slot_variables.add(
                        original_variable_node_id=weights[index], slot_name=slot, slot_variable_node_id=value
                    )
        self.alias(number, _OF_LEGACY_OPTIMIZERS)
        self.unlink(number, "_variables", "_trainable_variables")
        return list(weights.values())


def translate(proto: messages.TrackableObjectGraph, prefix: str) -> None:
    """Adds Keras 2's edges to the nodes of Keras 3's layers, models and optimizers."""
    graph = _Graph(proto)
    numbers = range(len(proto.nodes))
    trained = [weight for each in numbers if graph.is_optimizer(each) for weight in graph.translate_optimizer(each)]
    for number in numbers:
        graph.alias(number, _OF_LAYERS)
        if (operations := graph.operations(number)) is not None:
            layers = [each for each in graph.children(operations).values() if any(graph.values_below(each))]
            for index, layer in enumerate(layers):
                graph.link(number, f"layer_with_weights-{index}", layer)
    if set(trained) - set(graph.values_below(0)):
        raise ValueError(
            f"Keras 3 wrote {prefix}, and it holds some weights only by way of the optimizer, where Keras 2 cannot "
            "find them. Restore it with `--keras 3`, and carry the weights over with `get_weights` and `set_weights`."
        )


@functools.cache
def install() -> None:
    refuse = _BaseOptimizer._create_or_restore_slot_variable

    def refuse_legacy_slots(self: _BaseOptimizer, slot_variable_position: restoring.Position, **kwargs: object) -> None:
        """A new optimizer has Keras 3's lists, and no use for the slots that `translate` adds beside them."""
        graph = _Graph(slot_variable_position.checkpoint.object_graph_proto)
        if not any(map(graph.is_optimizer, range(len(graph.nodes)))):
            refuse(self, slot_variable_position=slot_variable_position, **kwargs)

    _BaseOptimizer._create_or_restore_slot_variable = refuse_legacy_slots
    restoring.translate_object_graph.fill(translate)
