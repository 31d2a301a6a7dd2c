"""Saves an iterator as its seeds and a count of elements, and restores it by reading that far again."""

import contextlib
import json
from typing import Any

import numpy as np

from tfcompat.core import dtypes, errors, logs
from tfcompat.core.registry import op
from tfcompat.kernels.data.iterators import IteratorResource
from tfcompat.kernels.sparse_tensor_packing import Packed

_FORMAT = "tfcompat iterator 1"


@op(
    inputs="resource_handle: resource",
    outputs="serialized: variant",
    attrs="external_state_policy: int = 0",
    shape=lambda _: (),
    host=True,
)
def SerializeIterator(iterator: IteratorResource) -> Packed:
    iterator.started()
    seeds = [[stream.tolist(), passes] for stream, passes in iterator.first_seeds]
    text = json.dumps({"format": _FORMAT, "taken": iterator.taken, "ended": iterator.ended, "seeds": seeds})
    return Packed(dtypes.string, np.array(text.encode(), object))


def _parsed(serialized: Packed) -> Any:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        if (position := json.loads(serialized.arrays[0].item()))["format"] == _FORMAT:
            return position
    return None


@op(inputs="resource_handle: resource, serialized: variant", host=True)
def DeserializeIterator(iterator: IteratorResource, serialized: Packed) -> None:
    if (position := _parsed(serialized)) is None:
        logs.warning("An iterator was not restored: its position was saved by TensorFlow, or by a later version.")
        return
    iterator.started()
    source = iterator.source
    assert source is not None
    if len(position["seeds"]) != len(source.seeders):
        raise errors.FailedPreconditionError(None, None, "This iterator was saved from a different dataset.")
    iterator.release()
    for seeder, (stream, passes) in reversed(list(zip(source.seeders, position["seeds"]))):
        seeder.stream, seeder.passes = np.array(stream, np.uint32), passes
    iterator.start(source)
    for _ in range(position["taken"] + position["ended"]):
        with contextlib.suppress(errors.InvalidArgumentError, errors.DataLossError):  # raised the first time round
            iterator.next()
