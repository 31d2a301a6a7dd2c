"""Public names for object-based checkpoints and TensorFlow 2's SavedModel."""

from tfcompat.namespaces.table import export, export_module

_UTIL = "python.checkpoint.checkpoint python.training.tracking.util"
_TRACKING = "v2.__internal__.tracking"
export("saving.objects.checkpoint", "Checkpoint", to=f"v2.train {_UTIL}")
export("saving.objects.checkpoint", "Checkpoint=CheckpointV1", to="v1.train tf1.contrib.eager")
export("saving.objects.checkpoint", "CheckpointV1 add_variable _CHECKPOINT_V1 _CHECKPOINT_V2", to=_UTIL)
export("saving.objects.graph_view", "gather_initializers list_objects", to=_UTIL)
export("saving.objects.graph_view", "TrackableView", to="v2.train python.checkpoint.trackable_view")
export(
    "saving.objects.graph_view",
    "ObjectGraphView",
    to=f"{_TRACKING} python.checkpoint.graph_view python.training.tracking.graph_view",
)
export("saving.objects.graph_view", "checkpoint_key escape_local_name", to="python.trackable.trackable_utils")
export("saving.objects.saver", "TrackableSaver object_metadata", to=_UTIL)
export("saving.objects.status", "CheckpointLoadStatus InitializationOnlyStatus NameBasedSaverStatus", to=_UTIL)
export("saving.objects.status", "streaming_restore", to=f"{_TRACKING} {_UTIL}")
export(
    "saving.objects.manager",
    "CheckpointManager",
    to="tf.train tf1.contrib.checkpoint python.checkpoint.checkpoint_management python.training.checkpoint_management",
)
export(
    "saving.objects.options",
    "CheckpointOptions",
    to="tf.train python.checkpoint.checkpoint_options python.training.saving.checkpoint_options",
)
export(
    "saving.objects.holdings",
    "PythonState",
    to="tf.train.experimental python.trackable.python_state python.training.tracking.python_state",
)
export("saving.objects.holdings", "legacy_saveable_name", to="python.checkpoint.saveable_compat")
export(
    "saving.objects.sharding",
    "MaxShardSizePolicy ShardByTaskPolicy",
    to="tf.train.experimental python.checkpoint.sharding.sharding_policies",
)
export("saving.objects.sharding", "ShardableTensor ShardingCallback", to="tf.train.experimental")
export_module("saving.objects.sharding", to="python.checkpoint.sharding.sharding_util")

export(
    "variables.tracked_resources", "Asset", to="tf.saved_model python.trackable.asset python.training.tracking.tracking"
)
export("variables.tracked_resources", "TrackableResource", to="tf.saved_model.experimental")
export(
    "variables.tracked_resources",
    "CapturableResource ResourceTracker TrackableResource resource_tracker_scope",
    to="python.trackable.resource python.training.tracking.tracking",
)

export("saving.models.save", "save", to="tf.saved_model v1.saved_model.experimental")
export("saving.models.save", "save export_meta_graph _SAVE_V2_LABEL", to="python.saved_model.save")
export("saving.models.load", "load", to="v2.saved_model")
export("saving.models.load", "load_v2=load", to="v1.saved_model")
export("saving.models.load", "load _LOAD_V2_LABEL", to="python.saved_model.load")
export("saving.models.load_v1", "_LOAD_V1_V2_LABEL", to="python.saved_model.load_v1_in_v2")
export("saving.models.options", "SaveOptions", to="tf.saved_model python.saved_model.save_options")
export("saving.models.options", "LoadOptions", to="v2.saved_model python.saved_model.load_options")
export("saving.models.options", "VariablePolicy", to="tf.saved_model.experimental python.saved_model.save_options")
export(
    "saving.fingerprints",
    "Fingerprint read_fingerprint",
    to="v2.saved_model.experimental python.saved_model.fingerprinting",
)
export("protos.messages", "FingerprintDef", to="python.saved_model.fingerprinting.fingerprint_pb2")
export_module("saving.structure_coding", to="python.saved_model.nested_structure_coder")
export("saving.objects.restoring", "uid", to="python.framework.ops")
export("saving.objects.checkpoint_view", "CheckpointView", to="v2.train python.checkpoint.checkpoint_view")
