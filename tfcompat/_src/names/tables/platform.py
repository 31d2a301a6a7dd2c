"""Flags, logging and the Python utilities that old code imports."""

from tfcompat._src.names.table import export, export_module, include

_FLAGS = "v1.flags v1.app.flags python.platform.flags python.platform.app.flags"
export("util.flags", "FLAGS DEFINE_string DEFINE_boolean DEFINE_bool DEFINE_float DEFINE_integer", to=_FLAGS)
export_module("absl.flags", to=_FLAGS, foreign=True)
export("util.flags", "run", to="v1.app python.platform.app")

export(
    "util.logs",
    """DEBUG INFO WARN ERROR FATAL debug info warn warning error fatal log vlog log_if log_every_n log_first_n flush
    get_verbosity set_verbosity TaskLevelStatusMessage""",
    to="v1.logging python.platform.tf_logging",
)
export("util.logs", "get_logger", to="tf python.platform.tf_logging")

export("util.versions", "forward_compatible forward_compatibility_horizon", to="tf.compat python.compat.compat")

export("util.decorators", "TFDecorator make_decorator unwrap", to="python.util.tf_decorator")
export("util.decorators", "make_decorator unwrap", to="v2.__internal__.decorator")
export("util.decorators", "ArgSpec getargspec getfullargspec", to="python.util.tf_inspect")
export_module("inspect", to="python.util.tf_inspect python.util.tf_inspect._inspect", foreign=True)
export("util.decorators", "fn_args has_kwargs get_func_name", to="python.util.function_utils")
export(
    "util.decorators",
    """deprecated deprecated_args deprecated_arg_values deprecated_alias deprecated_argument_lookup silence
    deprecated_endpoints=mark""",
    to="python.util.deprecation",
)
export("util.decorators", "deprecated deprecated_args deprecated_arg_values", to="tf1.contrib.framework")
export("util.decorators", "estimator_export=mark", to="python.util.tf_export")
export(
    "names.api_exports",
    "api_export tf_export keras_export get_symbol_from_name KERAS_API_NAME TENSORFLOW_API_NAME",
    to="python.util.tf_export",
)
export(
    "util.decorators",
    """do_not_doc_inheritable=unchanged do_not_generate_docs=unchanged doc_in_current_and_subclasses=unchanged
    for_subclass_implementers=unchanged do_not_doc_in_subclasses=unchanged doc_private=unchanged
    set_deprecated=unchanged""",
    to="tools.docs.doc_controls",
)
export("util.object_identity", "ObjectIdentityDictionary ObjectIdentitySet", to="python.util.object_identity")
export("graph.tensor", "Reference", to="python.util.object_identity")
export("contextlib", "contextmanager", to="python.util.tf_contextlib", foreign=True)

# Private modules that TensorFlow builds its public ones from, and that old code imports in their place.
include("v1", to="python.ops.standard_ops")
include("v1.train", to="python.training.training")
include("v1.nn", to="python.ops.nn")
include("v1.image", to="python.ops.image_ops")
export("util.monitoring", "BoolGauge Counter IntGauge StringGauge", to="python.eager.monitoring")
