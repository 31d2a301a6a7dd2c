"""An iterator's position as one string: a stamp, and the state of each stage."""

import contextlib
import json

import numpy as np

from tfcompat._src.data.kernels import state_encoding
from tfcompat._src.data.kernels.cursors import Order, StatePolicy
from tfcompat._src.data.kernels.iterators import IteratorResource
from tfcompat._src.data.kernels.seeds import Seeder
from tfcompat._src.data.kernels.source import another_dataset
from tfcompat._src.graph.registry import op
from tfcompat._src.ops.sparse.kernels.serialization import Packed
from tfcompat._src.types import dtypes, errors

_STAMP = b"tfcompat iterator 2\n"
_FIRST_STAMP = b'{"format": "tfcompat iterator 1"'


@op(
    inputs="resource_handle: resource",
    outputs="serialized: variant",
    attrs="external_state_policy: int = 0",
    shape=lambda _: (),
    host=True,
)
def SerializeIterator(iterator: IteratorResource, *, external_state_policy: int) -> Packed:
    with iterator.lock:
        source, run, elements = iterator.started()
        shared = run.shared
        shared.policy = StatePolicy(external_state_policy)
        stages = elements.save()  # first, since it lets the threads settle
        seeders = [[place, each.stream, each.varies, each.passes] for place, each in shared.seeders.items()]
        state = [shared.order.value, stages, source.saved_seeds(), seeders, list(shared.streams.items())]
        return Packed(dtypes.string, np.array(_STAMP + state_encoding.encode(state, source), object))


def _resume(iterator: IteratorResource, stored: bytes) -> None:
    source = iterator.started()[0]
    order, stages, seeds, seeders, streams = state_encoding.decode(stored, source)
    run = iterator.new_run(source, Order(order))
    elements = source.open(run, stages)
    source.restore_seeds(seeds)
    run.shared.seeders = {place: Seeder(*state) for place, *state in seeders}
    run.shared.streams = dict(streams)
    iterator.go_on(source, run, elements)


def _replay(iterator: IteratorResource, stored: bytes) -> None:
    """Version 1 holds only the first seeds and a count of elements, so it is restored by reading that far again."""
    source, position = iterator.started()[0], json.loads(stored)
    source.restore_seeds(position["seeds"])
    iterator.start(source, Order.FIRST_RELEASE)
    for _ in range(position["taken"] + position["ended"]):
        with contextlib.suppress(errors.InvalidArgumentError, errors.DataLossError):  # raised the first time round
            iterator.next()


@op(inputs="resource_handle: resource, serialized: variant", host=True)
def DeserializeIterator(iterator: IteratorResource, serialized: Packed) -> None:
    stored = serialized.arrays[0].item() if serialized.arrays[0].size == 1 else None
    if not isinstance(stored, bytes) or not stored.startswith((_STAMP, _FIRST_STAMP)):
        message = "This iterator was saved by TensorFlow, or by a later version. Restore the rest without it."
        raise errors.UnimplementedError(None, None, message)
    try:
        with iterator.lock:
            if stored.startswith(_STAMP):
                _resume(iterator, stored.removeprefix(_STAMP))
            else:
                _replay(iterator, stored)
    except (ValueError, TypeError, LookupError) as error:
        raise another_dataset(f"its state does not fit, or is damaged ({error})") from error
