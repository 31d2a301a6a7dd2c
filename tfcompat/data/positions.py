"""An iterator's position as a tensor, for checkpoints."""

from typing import Any

from tfcompat.core import raw


def serialized(iterator_resource: Any) -> Any:
    return raw.IteratorPosition(iterator_resource)


def restore(iterator_resource: Any, position: Any) -> Any:
    return raw.IteratorSeek(iterator_resource, position)
