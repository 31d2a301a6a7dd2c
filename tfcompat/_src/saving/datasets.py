"""What saving a dataset needs of this layer: its elements' spec as bytes, and checkpoints of its progress."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from google.protobuf.message import DecodeError

from tfcompat._src.data import stored
from tfcompat._src.formats.files import paths
from tfcompat._src.protos import messages
from tfcompat._src.saving.checkpoint.checkpoint import Checkpoint
from tfcompat._src.saving.checkpoint.manager import CheckpointManager
from tfcompat._src.saving.saved_model import structure_coding

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.types.nest import Nest


def _decode_element_spec(data: bytes, path: str) -> Nest[TypeSpec]:
    try:
        return structure_coding.decode_proto(messages.StructuredValue.FromString(data))
    except (DecodeError, structure_coding.NotEncodableError):
        raise paths.data_loss(path, "it does not hold the spec of a dataset's elements") from None


def _drain_with_checkpoints(dataset: DatasetV2, manager_arguments: Mapping[str, Any]) -> None:
    """Reads all of a dataset, going on from the last checkpoint if an earlier attempt left one."""
    if "checkpoint" in manager_arguments:
        raise ValueError("Invalid `checkpoint_args`. They are not allowed to include 'checkpoint'.")
    elements = iter(dataset)
    manager = CheckpointManager(Checkpoint(iterator=elements), **manager_arguments)
    manager.restore_or_initialize()
    for _ in elements:
        if (counter := manager_arguments.get("step_counter")) is not None:
            counter.assign_add(1)
        manager.save()


stored.encode_element_spec.fill(lambda spec: structure_coding.encode_structure(spec).SerializeToString())
stored.decode_element_spec.fill(_decode_element_spec)
stored.drain_with_checkpoints.fill(_drain_with_checkpoints)
