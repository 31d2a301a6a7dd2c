"""tf.keras, and the names that Keras and Sonnet ask of TensorFlow."""

from tfcompat._src.names.table import export, export_module

_KERAS = "keras_bridge.public"
export_module(_KERAS, to="v2.keras")
export_module("keras_bridge.public_v1", to="v1.keras tf1.contrib.keras")
export_module(_KERAS, to="python.keras", lookup="_in_private")
export_module(_KERAS, to="python.keras.engine", lookup="_in_engine")
export_module(_KERAS, to="python.keras.engine.input_spec", lookup="_in_input_spec")  # importable without Keras
export_module(_KERAS, to="python.keras.saving", lookup="_in_saving")
export_module(_KERAS, to="python.keras.saving.saving_utils", lookup="_in_saving_utils")
export("keras_bridge.model_tracing", "trace_model_call", to="python.keras.saving.saving_utils")
export_module(_KERAS, to="pickled.keras", lookup="_stored")
for _name in ("optimizers", "losses", "metrics", "initializers"):
    export_module(_KERAS, to=f"v2.{_name}", lookup=f"_in_{_name}")

export("graph.tensor", "EagerTensor", to="v2.__internal__")
export("graph.tensor", "SymbolicTensor", to="tf.__internal__")
export("graph.func_graph", "FuncGraph", to="v2.__internal__")
export("graph.tensor_types", "Tensor", to="v2.__internal__.types python.types.core")
export("graph.context", "eager_mode", to="v2.__internal__.eager_context")
export("ops.control_flow.cond", "smart_cond", to="v2.__internal__.smart_cond")
export("ops.array.xla", "dynamic_slice dynamic_update_slice", to="compiler.tf2xla.python.xla")
export("ops.sparse.bincount", "bincount", to="tf.sparse")

# Keras imports this module at its start.
export("graph.tensor", "", to="v2.experimental.dtensor")  # used only by `keras.distribution`
