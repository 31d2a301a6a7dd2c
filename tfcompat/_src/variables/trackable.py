"""The protocol by which objects name the state that checkpoints and SavedModels hold.

A restore that reaches an object leaves a *position* for each child that does not exist yet in
`_deferred_dependencies[name]`.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.variables.arguments import InitializerLike

if TYPE_CHECKING:
    from google.protobuf.message import Message

VARIABLE_VALUE_KEY = "VARIABLE_VALUE"
OBJECT_GRAPH_PROTO_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
OBJECT_CONFIG_JSON_KEY = "OBJECT_CONFIG_JSON"


T = TypeVar("T")


class RestorePosition(Protocol):
    """The place of one object in a checkpoint that is being restored."""

    @property
    def checkpoint(self) -> Any: ...  # it has a `restore_uid`, which later restores exceed
    def restore(self, trackable: Trackable, /) -> object: ...
    def is_simple_variable(self) -> bool: ...
    def value_tensors(self, shape_and_slices: dict[str, str], /) -> dict[str, Tensor]: ...


class SaveType(str, enum.Enum):  # noqa: UP042 - it prints as TensorFlow's does
    SAVEDMODEL = "savedmodel"
    CHECKPOINT = "checkpoint"


class TrackableReference:
    """A named edge of the object graph; it unpacks as `(name, ref)`."""

    __slots__ = ("_ref", "name")
    _ref: Any

    def __init__(self, name: str, ref: object) -> None:
        self.name, self._ref = name, ref

    @property
    def ref(self) -> Any:
        return self._ref

    def __iter__(self) -> Iterator[Any]:
        return iter((self.name, self.ref))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (tuple, TrackableReference)) and tuple(self) == tuple(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name}, ref={self.ref})"


class WeakTrackableReference(TrackableReference):
    __slots__ = ()

    def __init__(self, name: str, reference: object) -> None:
        super().__init__(name, reference if isinstance(reference, weakref.ref) else weakref.ref(reference))

    @property
    def ref(self) -> Any:
        return self._ref()


class ShardInfo(NamedTuple):
    shape: Sequence[int]
    offset: Sequence[int]


def _alias(name: str) -> property:
    return property(lambda self: getattr(self, name), lambda self, value: object.__setattr__(self, name, value))


class Trackable:
    """An object with named dependencies. Its fields are made on first use, so subclasses need not call `__init__`."""

    _self_setattr_tracking = True
    _self_update_uid: int
    _self_unconditional_checkpoint_dependencies: list[TrackableReference]
    _self_unconditional_dependency_names: dict[str, Any]
    _self_unconditional_deferred_dependencies: dict[str, list[Any]]
    _self_name_based_restores: set[Any]
    _self_saveable_object_factories: dict[str, Any]

    _setattr_tracking = _alias("_self_setattr_tracking")
    _update_uid = _alias("_self_update_uid")
    _unconditional_checkpoint_dependencies = _alias("_self_unconditional_checkpoint_dependencies")
    _unconditional_dependency_names = _alias("_self_unconditional_dependency_names")
    _name_based_restores = _alias("_self_name_based_restores")

    def _maybe_initialize_trackable(self) -> None:
        if hasattr(self, "_self_unconditional_checkpoint_dependencies"):
            return
        fields: dict[str, Any] = {
            "_self_unconditional_checkpoint_dependencies": [],
            "_self_unconditional_dependency_names": {},
            "_self_unconditional_deferred_dependencies": {},
            "_self_update_uid": -1,
            "_self_name_based_restores": set(),
            "_self_saveable_object_factories": {},
        }
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    @property
    def _object_identifier(self) -> str:
        return "_generic_user_object"

    @property
    def _tracking_metadata(self) -> str | None:
        return None

    def _no_dependency(self, value: object) -> object:
        return value

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        self._maybe_initialize_trackable()
        return self._self_unconditional_checkpoint_dependencies

    @property
    def _deferred_dependencies(self) -> dict[str, list[Any]]:
        self._maybe_initialize_trackable()
        return self._self_unconditional_deferred_dependencies

    def _lookup_dependency(
        self, name: str, cached_dependencies: Mapping[str, Trackable] | None = None
    ) -> Trackable | None:
        if cached_dependencies:
            return cached_dependencies.get(name)
        self._maybe_initialize_trackable()
        return self._self_unconditional_dependency_names.get(name)

    def _track_trackable(self, trackable: T, name: str, overwrite: bool = False) -> T:
        """Makes `trackable` the dependency called `name`, and restores it if a checkpoint is waiting for it."""
        self._maybe_initialize_trackable()
        if not isinstance(trackable, Trackable):
            raise TypeError(f"Trackable._track_trackable() can only track Trackable objects, got {type(trackable)}.")
        if not getattr(self, "_manual_tracking", True):
            return trackable
        current = self._lookup_dependency(name)
        edges = self._self_unconditional_checkpoint_dependencies
        if current is None:
            edges.append(TrackableReference(name, trackable))
            self._handle_deferred_dependencies(name=name, trackable=trackable)
        elif current is not trackable:
            if not overwrite:
                raise ValueError(
                    f"A Trackable named '{name}' is already declared as a dependency. "
                    "Names must be unique, unless overwrite=True."
                )
            edges[:] = [TrackableReference(name, trackable) if edge.name == name else edge for edge in edges]
        self._self_unconditional_dependency_names[name] = trackable
        return trackable

    def _delete_tracking(self, name: str) -> None:
        self._maybe_initialize_trackable()
        if self._self_unconditional_dependency_names.pop(name, None) is not None:
            edges = self._self_unconditional_checkpoint_dependencies
            edges[:] = [edge for edge in edges if edge.name != name]

    def _handle_deferred_dependencies(self, name: str, trackable: Trackable) -> None:
        trackable._maybe_initialize_trackable()
        waiting = self._deferred_dependencies.pop(name, ())
        for position in sorted(waiting, key=_restore_uid, reverse=True):
            position.restore(trackable)
        for restore in sorted(self._self_name_based_restores, key=lambda each: each.restore_uid, reverse=True):
            trackable._name_based_attribute_restore(restore)

    def _name_based_attribute_restore(self, checkpoint: Any) -> None:
        self._maybe_initialize_trackable()
        self._self_name_based_restores.add(checkpoint)
        if self._self_update_uid < checkpoint.restore_uid:
            checkpoint.eager_restore(self)
            self._update_uid = checkpoint.restore_uid

    def _add_variable_with_custom_getter(
        self,
        name: str,
        shape: ShapeLike = None,
        dtype: DTypeLike = dtypes.float32,
        initializer: InitializerLike | None = None,
        getter: Any = None,
        overwrite: bool = False,
        **kwargs_for_getter: object,
    ) -> Any:
        """Makes a variable with `getter` and tracks it; a waiting checkpoint's value replaces the initializer."""
        with init_scope():
            restored = self._preload_simple_restoration(name) if executing_eagerly() else None
        initializer = initializer if restored is None else restored
        variable = getter(name=name, shape=shape, dtype=dtype, initializer=initializer, **kwargs_for_getter)
        if overwrite and not isinstance(variable, Trackable):
            return variable
        return self._track_trackable(variable, name=name, overwrite=overwrite)

    def _preload_simple_restoration(self, name: str) -> CheckpointInitialValueCallable | None:
        waiting = self._deferred_dependencies.get(name, ())
        if not waiting or not all(position.is_simple_variable() for position in waiting):
            return None
        return CheckpointInitialValueCallable(max(waiting, key=_restore_uid))

    def _trackable_children(self, save_type: SaveType | str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:
        return {edge.name: edge.ref for edge in self._checkpoint_dependencies}

    def _gather_saveables_for_checkpoint(self) -> dict[str, Any]:
        return getattr(self, "_self_saveable_object_factories", {})

    def _serialize_to_tensors(self) -> dict[str, Any]:
        raise NotImplementedError

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _serialize_to_proto(self, object_proto: Message | None = None, **kwargs: object) -> Message | None:
        return None

    @classmethod
    def _deserialize_from_proto(cls, **kwargs: object) -> Trackable:
        return cls()

    def _add_trackable_child(self, name: str, value: object) -> None:
        self._track_trackable(value, name, overwrite=True)

    def _deserialization_dependencies(self, children: Mapping[str, Trackable]) -> dict[str, Any]:
        return {}

    def _export_to_saved_model_graph(
        self, object_map: dict[object, object], tensor_map: dict[object, Tensor], options: object, **kwargs: object
    ) -> list[Any]:
        return []


def _restore_uid(position: RestorePosition) -> int:
    return position.checkpoint.restore_uid  # type: ignore[no-any-return]


class CheckpointInitialValue(Trackable):
    """An initial value read from a checkpoint, which remembers the restore that it came from."""

    def __init__(
        self,
        checkpoint_position: RestorePosition,
        shape: Sequence[int] | None = None,
        shard_info: ShardInfo | None = None,
    ) -> None:
        part = ""
        if shard_info:
            extents = ":".join(f"{start},{size}" for start, size in zip(shard_info.offset, shard_info.shape))
            part = f"{' '.join(str(size) for size in shape or ())} {extents}"
        self.wrapped_value = checkpoint_position.value_tensors({VARIABLE_VALUE_KEY: part})[VARIABLE_VALUE_KEY]
        self.checkpoint_position = checkpoint_position

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
        return self.wrapped_value

    def __getattr__(self, name: str) -> Any:
        if name == "wrapped_value" or name.startswith("_self_"):
            raise AttributeError(name)
        return getattr(self.wrapped_value, name)


class CheckpointInitialValueCallable:
    """An initializer that reads its value from a checkpoint."""

    def __init__(self, checkpoint_position: RestorePosition) -> None:
        self.checkpoint_position = checkpoint_position

    def __call__(
        self, shape: Sequence[int] | None = None, dtype: DTypeLike | None = None, shard_info: ShardInfo | None = None
    ) -> CheckpointInitialValue:
        return CheckpointInitialValue(self.checkpoint_position, shape, shard_info)

    @property
    def restore_uid(self) -> int:
        return _restore_uid(self.checkpoint_position)


@contextlib.contextmanager
def _flag_off(obj: object, name: str) -> Iterator[None]:
    before = getattr(obj, name, True)
    object.__setattr__(obj, name, False)
    try:
        yield
    finally:
        object.__setattr__(obj, name, before)


def no_automatic_dependency_tracking_scope(obj: object) -> contextlib.AbstractContextManager[None]:
    """Attributes that a block sets on `obj` do not become dependencies."""
    return _flag_off(obj, "_self_setattr_tracking")


def no_manual_dependency_tracking_scope(obj: object) -> contextlib.AbstractContextManager[None]:
    """`_track_trackable` calls on `obj` do nothing in a block."""
    return _flag_off(obj, "_manual_tracking")


def no_automatic_dependency_tracking(method: Callable[..., Any]) -> Callable[..., Any]:
    """Decorator: attributes that the method sets do not become dependencies."""

    @functools.wraps(method)
    def untracked(self: object, *args: object, **kwargs: object) -> Any:
        with no_automatic_dependency_tracking_scope(self):
            return method(self, *args, **kwargs)

    return untracked
