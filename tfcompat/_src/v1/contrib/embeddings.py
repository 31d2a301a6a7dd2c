"""The embedding functions of `contrib.layers`, which tf_slim lacks."""

from __future__ import annotations

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import gather, reshape
from tfcompat._src.ops.math.reductions import reduce_mean
from tfcompat._src.ops.nn.embedding import embedding_lookup_v1, safe_embedding_lookup_sparse_v1
from tfcompat._src.ops.sparse.layout import from_dense
from tfcompat._src.types import dtypes
from tfcompat._src.variables.arguments import InitializerLike, Regularizer, Reuse, ScopeLike
from tfcompat._src.variables.scope import get_variable, variable_scope

_MODEL_VARIABLE = (GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES)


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
    """The embeddings of `ids`. With `unique`, they are found by `embedding_lookup_unique`."""
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError(
            f"Must specify vocab size and embedding dimension when not reusing. Got {vocab_size} and {embed_dim}"
        )
    with variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
        table = get_variable(
            "embeddings", shape, dtypes.float32, initializer, regularizer, trainable, [*_MODEL_VARIABLE]
        )
        return embedding_lookup_unique(table, ids) if unique else embedding_lookup_v1(table, ids)


def bow_encoder(
    ids: TensorLike | SparseTensor,
    vocab_size: int,
    embed_dim: int,
    sparse_lookup: bool = True,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    scope: ScopeLike | None = None,
    reuse: Reuse = None,
) -> Tensor:
    """The mean embedding of each row of `ids`.

    With `sparse_lookup`, a 0 in dense ids is padding, which counts only in a row that holds nothing else.
    """
    if not (vocab_size and embed_dim):
        raise ValueError("Must specify vocab size and embedding dimension")
    with variable_scope(scope, "bow_encoder", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim]
        table = get_variable(
            "embeddings", shape, dtypes.float32, initializer, regularizer, trainable, [*_MODEL_VARIABLE]
        )
        if not sparse_lookup:
            if isinstance(ids, SparseTensor):
                raise TypeError(f"Without sparse_lookup, ids are expected to be a dense Tensor, got: {ids}")
            return reduce_mean(embedding_lookup_v1(table, ids), 1)
        op_count.add(-10)
        words = ids if isinstance(ids, SparseTensor) else from_dense(ids)
        return safe_embedding_lookup_sparse_v1(table, words, default_id=0)


def embedding_lookup_unique(
    params: TensorLike, ids: TensorLike, partition_strategy: str = "mod", name: str | None = None
) -> Tensor:
    """The rows `ids` of `params`, each fetched once. So the gradient names no row twice, which changes its norm."""
    with op_scope(name, "EmbeddingLookupUnique", [params, ids]):
        ids = convert(ids)
        op_count.add(1)
        distinct, places = raw.Unique(reshape.reshape(ids, [-1]))
        rows = embedding_lookup_v1(params, distinct, partition_strategy)
        found = reshape.reshape(gather.gather(rows, places), raw.ConcatV2([raw.Shape(ids), raw.Shape(rows)[1:]], 0))
        found.set_shape(ids.shape.concatenate(rows.shape[1:]))
        return found
