"""The embedding functions of `contrib.layers`, which tf_slim lacks."""

from __future__ import annotations

from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn.embedding import embedding_lookup_v1
from tfcompat._src.types import dtypes
from tfcompat._src.variables.arguments import InitializerLike, Regularizer, Reuse, ScopeLike
from tfcompat._src.variables.scope import get_variable, variable_scope


def embed_sequence(
    ids: TensorLike,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    scope: ScopeLike | None = None,
    reuse: Reuse = None,
) -> Tensor:
    """The embeddings of `ids`. `unique` only saves work in TensorFlow, and gives the same values."""
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError(
            f"Must specify vocab size and embedding dimension when not reusing. Got {vocab_size} and {embed_dim}"
        )
    with variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
        keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
        table = get_variable("embeddings", shape, dtypes.float32, initializer, regularizer, trainable, keys)
        return embedding_lookup_v1(table, ids)


def embedding_lookup_unique(
    params: TensorLike, ids: TensorLike, partition_strategy: str = "mod", name: str | None = None
) -> Tensor:
    """The rows `ids` of `params`, as `tf.nn.embedding_lookup` gives them."""
    return embedding_lookup_v1(params, ids, partition_strategy, name)
