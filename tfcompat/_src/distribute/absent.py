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
