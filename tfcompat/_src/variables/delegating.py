"""A wrapper that checkpoints and SavedModels take for the object inside it."""

from tfcompat._src.variables.trackable import Trackable


class DelegatingTrackableMixin:
    """Listed before a trackable base class, it hands all tracking to `trackable_obj`, so the wrapper adds no level."""

    def __init__(self, trackable_obj: Trackable) -> None:
        self._trackable = trackable_obj


def _of_inner(name: str) -> property:
    return property(
        lambda self: getattr(self._trackable, name), lambda self, value: setattr(self._trackable, name, value)
    )


_SHARED = """_setattr_tracking _update_uid _self_update_uid _unconditional_checkpoint_dependencies
    _unconditional_dependency_names _name_based_restores _maybe_initialize_trackable _object_identifier
    _tracking_metadata _no_dependency _name_based_attribute_restore _checkpoint_dependencies _deferred_dependencies
    _lookup_dependency _add_variable_with_custom_getter _preload_simple_restoration _track_trackable _delete_tracking
    _handle_deferred_dependencies _gather_saveables_for_checkpoint _trackable_children _deserialization_dependencies
    _export_to_saved_model_graph _serialize_to_tensors _restore_from_tensors"""
for _name in _SHARED.split():
    setattr(DelegatingTrackableMixin, _name, _of_inner(_name))
