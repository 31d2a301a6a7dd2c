"""Public names for object-based checkpoints and TensorFlow 2's SavedModel."""

from tfcompat._src.names.table import export, export_module

_UTIL = "python.checkpoint.checkpoint python.training.tracking.util"
_TRACKING = "v2.__internal__.tracking"
export("saving.checkpoint.checkpoint", "Checkpoint", to=f"v2.train {_UTIL}")
export("saving.checkpoint.checkpoint", "Checkpoint=CheckpointV1", to="v1.train tf1.contrib.eager")
export("saving.checkpoint.checkpoint", "CheckpointV1 add_variable _CHECKPOINT_V1 _CHECKPOINT_V2", to=_UTIL)
export("saving.checkpoint.graph_view", "gather_initializers list_objects", to=_UTIL)
export("saving.checkpoint.graph_view", "TrackableView", to="v2.train python.checkpoint.trackable_view")
export(
    "saving.checkpoint.graph_view",
    "ObjectGraphView",
    to=f"{_TRACKING} python.checkpoint.graph_view python.training.tracking.graph_view",
)
export("saving.checkpoint.graph_view", "checkpoint_key escape_local_name", to="python.trackable.trackable_utils")
export("saving.checkpoint.saver", "TrackableSaver object_metadata", to=_UTIL)
export("saving.checkpoint.status", "CheckpointLoadStatus InitializationOnlyStatus NameBasedSaverStatus", to=_UTIL)
export("saving.checkpoint.status", "register_session_provider streaming_restore", to=f"{_TRACKING} {_UTIL}")
export(
    "saving.checkpoint.manager",
    "CheckpointManager",
    to="tf.train tf1.contrib.checkpoint python.checkpoint.checkpoint_management python.training.checkpoint_management",
)
export(
    "saving.checkpoint.options",
    "CheckpointOptions",
    to="tf.train python.checkpoint.checkpoint_options python.training.saving.checkpoint_options",
)
export(
    "saving.checkpoint.saved_tensors",
    "PythonState",
    to="tf.train.experimental python.trackable.python_state python.training.tracking.python_state",
)
export("saving.checkpoint.saved_tensors", "legacy_saveable_name", to="python.checkpoint.saveable_compat")
export(
    "saving.checkpoint.sharding",
    "MaxShardSizePolicy ShardByTaskPolicy",
    to="tf.train.experimental python.checkpoint.sharding.sharding_policies",
)
export("saving.checkpoint.sharding", "ShardableTensor ShardingCallback", to="tf.train.experimental")
export_module("saving.checkpoint.sharding", to="python.checkpoint.sharding.sharding_util")

export(
    "variables.tracked_resources", "Asset", to="tf.saved_model python.trackable.asset python.training.tracking.tracking"
)
export("variables.tracked_resources", "TrackableResource", to="tf.saved_model.experimental")
export(
    "variables.tracked_resources",
    "CapturableResource ResourceTracker TrackableResource resource_tracker_scope",
    to="python.trackable.resource python.training.tracking.tracking",
)

export("saving.saved_model.save", "save", to="tf.saved_model v1.saved_model.experimental")
export(
    "saving.saved_model.save",
    "save save_and_return_nodes export_meta_graph _SAVE_V2_LABEL",
    to="python.saved_model.save",
)
export("saving.saved_model.load", "load", to="v2.saved_model")
export("saving.saved_model.load", "load_v2=load", to="v1.saved_model")
export("saving.saved_model.load", "load load_partial _LOAD_V2_LABEL", to="python.saved_model.load")
export("saving.saved_model.load_v1", "_LOAD_V1_V2_LABEL", to="python.saved_model.load_v1_in_v2")
export("saving.saved_model.options", "SaveOptions", to="tf.saved_model python.saved_model.save_options")
export("saving.saved_model.options", "LoadOptions", to="v2.saved_model python.saved_model.load_options")
export("saving.saved_model.options", "VariablePolicy", to="tf.saved_model.experimental python.saved_model.save_options")
export(
    "saving.saved_model.fingerprints",
    "Fingerprint read_fingerprint",
    to="v2.saved_model.experimental python.saved_model.fingerprinting",
)
export("protos.messages", "FingerprintDef", to="python.saved_model.fingerprinting.fingerprint_pb2")
export_module("saving.saved_model.structure_coding", to="python.saved_model.nested_structure_coder")
export("saving.checkpoint.restoring", "uid", to="python.framework.ops")
export("saving.checkpoint.checkpoint_view", "CheckpointView", to="v2.train python.checkpoint.checkpoint_view")

_INTERNAL = "v2.__internal__.saved_model"
export("saving.saved_model.load", "load_partial", to=_INTERNAL)
export("saving.saved_model.loader", "parse_saved_model", to=_INTERNAL)
export("saving.saved_model.builder", "SavedModelBuilder", to=_INTERNAL)
export("saving.saved_model.structure_coding", "decode_proto encode_structure", to=_INTERNAL)
export(
    "saving.saved_model.revived_types",
    "VersionedTypeRegistration get_setter register_revived_type registered_identifiers",
    to=f"{_INTERNAL}.load python.saved_model.revived_types",
)
export("saving.saved_model.revived_types", "deserialize serialize", to="python.saved_model.revived_types")
export("saving.saved_model.options", "load_context", to="v2.__internal__ python.distribute.load_context")
export("saving.saved_model.options", "get_load_options in_load_context", to="python.distribute.load_context")
export("saving.saved_model.restored_objects", "RestoredResource", to="python.trackable.resource")
export("variables.delegating", "DelegatingTrackableMixin", to=f"{_TRACKING} python.trackable.base_delegate")
export(
    "saving.checkpoint.saved_tensors",
    "saveable_objects_from_trackable",
    to=f"{_TRACKING} python.training.saving.saveable_object_util",
)
