"""`tfcompat.pickled`: lasting names for what pickles refer to and TensorFlow has no name for.

Stored files hold these names, so a name here is never removed, whatever happens to its target.
"""

from tfcompat._src.names.table import export

export("autodiff.custom_gradient", "WithCustomGradient=_WithCustomGradient", to="pickled")
export("formats.checkpoint.bundle", "BundleReader", to="pickled")
export("formats.checkpoint.contents", "CheckpointEntry=Entry", to="pickled")
export("formats.checkpoint.orbax_store", "OrbaxReader", to="pickled")
export("formats.checkpoint.v1_checkpoint", "SliceTableReader", to="pickled")
export("formats.files.held_files", "HeldFile hold", to="pickled")
export("functions.autograph.conversion", "AutographOptions=Options", to="pickled")
export("functions.function", "Pace=_Pace", to="pickled")
export("graph.registry", "op=find", to="pickled")
export("names.generated_ops", "raw_op=unpickled", to="pickled")
export("ops.control_flow.tensor_array", "EagerArray=_EagerArray", to="pickled")
export("protos.pool", "message=_unpickle", to="pickled")
export("runtime.devices.eager_context", "EagerContext=Context", to="pickled")
export("util.flags", "Flags=_SelfParsingFlags", to="pickled")
export("v1.feature_column.categorical", "CrossedColumn", to="pickled")
export("v1.estimator.schedule", "has_smaller_loss=_has_smaller_loss", to="pickled")
export("v1.rnn.wrappers", "added=_added spare_memory=_spare_memory", to="pickled")
export("variables.resource", "variable=_unpickled", to="pickled")
export("variables.store", "ReuseMode=_ReuseMode", to="pickled")
