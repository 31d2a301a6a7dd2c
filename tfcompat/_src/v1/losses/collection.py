"""The collections of losses, and their totals."""

from __future__ import annotations

from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.arithmetic import add_n


def add_loss(loss: TensorLike, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    """Puts a loss in a collection, where `get_total_loss` finds it. Does nothing eagerly, or if the key is None."""
    if loss_collection and not executing_eagerly():
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    """The losses in the collection; with `scope`, those whose names start with that pattern."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The regularizers' penalties; with `scope`, those whose names start with that pattern."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of the regularizers' penalties, or 0.0 if there are none."""
    losses = get_regularization_losses(scope)
    return add_n(losses, name=name) if losses else convert(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    """The sum of the graph's collected losses and, by default, of its regularization losses.

    It is an error if there is nothing to add.

    >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    ...     tf.compat.v1.losses.add_loss(tf.constant(1.0))
    ...     _ = tf.compat.v1.losses.mean_squared_error([0.0], [2.0])
    ...     print(session.run(tf.compat.v1.losses.get_total_loss()))
    5.0
    """
    return add_n(get_losses(scope) + (get_regularization_losses(scope) if add_regularization_losses else []), name=name)
