"""Classes of runtimes that tfcompat lacks. Libraries test values against them, and making one is an error."""

import enum
from typing import NoReturn

UNSHARDED = "unsharded"


class _OfParameterServers:
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError(
            f"tfcompat has no parameter servers, which {type(self).__name__} needs. "
            "Use MirroredStrategy or MultiWorkerMirroredStrategy."
        )


class ParameterServerStrategy(_OfParameterServers):
    """Not supported: making one raises NotImplementedError. Use `MultiWorkerMirroredStrategy`."""


class ClusterCoordinator(_OfParameterServers):
    """Not supported, as it drives parameter servers: making one raises NotImplementedError."""


class RemoteValue(_OfParameterServers):
    """A `ClusterCoordinator`'s result. No value is one here."""


class ShardedVariable(_OfParameterServers):
    """A variable that is split over parameter servers. No value is one here."""


class AggregatingVariable(_OfParameterServers):
    """A variable that replicas update on a parameter server. No value is one here."""


class _OfTPUEmbeddings:
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError(
            f"tfcompat has no TPU embeddings, which {type(self).__name__} belongs to. "
            "Use tf.keras.layers.Embedding or tf.nn.embedding_lookup."
        )


class Adagrad(_OfTPUEmbeddings):
    """An optimizer of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class Adam(_OfTPUEmbeddings):
    """An optimizer of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class FTRL(_OfTPUEmbeddings):
    """An optimizer of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class SGD(_OfTPUEmbeddings):
    """An optimizer of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class FeatureConfig(_OfTPUEmbeddings):
    """A feature of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class TableConfig(_OfTPUEmbeddings):
    """A table of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class TPUEmbedding(_OfTPUEmbeddings):
    """The tables of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class TPUEmbeddingForServing(_OfTPUEmbeddings):
    """The served form of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class SparseCoreEmbeddingConfig(_OfTPUEmbeddings):
    """The settings of TPU embeddings, which are not supported: making one raises NotImplementedError."""


class HardwareFeature(_OfTPUEmbeddings):
    """Which embeddings a TPU has. They are not supported: making one raises NotImplementedError."""

    class EmbeddingFeature(enum.Enum):
        """The generation of a TPU's embedding hardware."""

        UNSUPPORTED, V1, V2 = "UNSUPPORTED", "V1", "V2"


class _OfDTensor:
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError(
            f"tfcompat has no DTensor, which {type(self).__name__} needs. Use tf.distribute, or JAX's own sharding."
        )


class DVariable(_OfDTensor):
    """A variable of DTensor, which is not supported. No value is one here."""


class DTensorDataset(_OfDTensor):
    """A dataset of DTensor, which is not supported. No value is one here."""


class Layout(_OfDTensor):
    """Not supported, as it belongs to DTensor: making one raises NotImplementedError."""


class Mesh(_OfDTensor):
    """Not supported, as it belongs to DTensor: making one raises NotImplementedError."""


class ShardingPolicy(enum.IntEnum):
    """How the tf.data service, which is not supported, would divide a dataset among its workers."""

    OFF, DYNAMIC, FILE, DATA, FILE_OR_DATA, HINT = range(6)


def distribute(processing_mode: ShardingPolicy | str, service: str, *args: object, **kwargs: object) -> NoReturn:
    """Not supported, as it needs the tf.data service: raises NotImplementedError."""
    raise NotImplementedError(f"tfcompat has no tf.data service to reach at {service!r}. Use the dataset itself.")
