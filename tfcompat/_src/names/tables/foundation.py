"""Dtypes, shapes, errors, nest, device names, switches and versions."""

from tfcompat._src.names.table import export, export_module, export_switch

export(
    "types.dtypes",
    """DType as_dtype bfloat16 bool complex64 complex128 double float16 float32 float64 half int8 int16 int32 int64
    qint8 qint16 qint32 quint8 quint16 resource string uint8 uint16 uint32 uint64 variant""",
    to="tf tf.dtypes",
)
export("types.dtypes", "QUANTIZED_DTYPES", to="v1 tf.dtypes")
export(
    "types.dtypes",
    """float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz float4_e2m1fn int4 uint4 int2
    uint2""",
    to="tf.dtypes.experimental",
)
export("types.dtypes", "float8_e4m3fn float8_e5m2 int4 uint4", to="tf.experimental")
export_module("types.dtypes", to="python.framework.dtypes")

export("types.shapes", "TensorShape", to="tf")
export("types.shapes", "Dimension dimension_value dimension_at_index", to="v1")
export("types.shapes", "dimension_value dimension_at_index", to="tf.compat")
export_module("types.shapes", to="python.framework.tensor_shape")
export_switch("_TENSORSHAPE_V2_OVERRIDE=v2_shapes", to="python.framework.tensor_shape")

export(
    "types.errors",
    """OpError CancelledError UnknownError InvalidArgumentError DeadlineExceededError NotFoundError AlreadyExistsError
    PermissionDeniedError ResourceExhaustedError FailedPreconditionError AbortedError OutOfRangeError
    UnimplementedError InternalError UnavailableError DataLossError UnauthenticatedError
    OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED
    RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS
    UNAUTHENTICATED""",
    to="tf.errors",
)
export("types.errors", "OperatorNotAllowedInGraphError", to="v2.errors")
export("types.errors", "error_code_from_exception_type exception_type_from_error_code", to="v1.errors")
export("types.errors", "OpError", to="v1")
export_module("types.errors", to="python.framework.errors python.framework.errors_impl")

export("types.nest", "assert_same_structure flatten is_nested map_structure pack_sequence_as", to="tf.nest")
export(
    "types.nest",
    """flatten_up_to get_traverse_shallow_structure is_attrs is_mapping list_to_tuple map_structure_up_to
    sequence_like=rebuild yield_flat_paths""",
    to="v2.__internal__.nest",
)
export(
    "types.nest",
    """is_sequence=is_nested is_sequence_or_composite=is_nested_or_composite _sequence_like=rebuild
    _is_namedtuple=is_namedtuple _is_mapping=is_mapping _is_attrs=is_attrs _yield_sorted_items=keyed_children
    _yield_value=child_values""",
    to="python.util.nest",
)
export("types.nest", "is_sequence=is_nested", to="tf1.contrib.framework.nest")
export_module("types.nest", to="python.util.nest tf1.contrib.framework.nest")
export("types.data_nest", "is_sequence=is_nested", to="python.data.util.nest")
export_module("types.data_nest", to="python.data.util.nest")

export("types.device_spec", "DeviceSpec=DeviceSpecV2", to="v2")
export("types.device_spec", "DeviceSpec=DeviceSpecV1", to="v1 python.framework.device")
export_module("types.device_spec", to="python.framework.device_spec python.framework.device")

export(
    "util.text",
    "as_bytes as_str as_str_any as_text path_to_str bytes_or_text_types complex_types integral_types real_types",
    to="tf.compat",
)
export_module("util.text", to="python.util.compat")
export("collections", "collections_abc=abc", to="python.util.compat", foreign=True)

export("types.switches", "enable_v2_behavior disable_v2_behavior", to="v1 python.compat.v2_compat")
export("types.switches", "enable_v2_behavior", to="v2")  # TensorFlow has it in compat.v2 only
export(
    "types.switches",
    "enable_eager_execution disable_eager_execution enable_tensor_equality disable_tensor_equality",
    to="v1 python.framework.ops",
)
export("types.switches", "enable_tensor_equality disable_tensor_equality", to="python.framework.tensor")
export("types.switches", "enable_v2_tensorshape disable_v2_tensorshape", to="v1 python.framework.tensor_shape")
export(
    "types.switches",
    "enable_resource_variables disable_resource_variables resource_variables_enabled",
    to="v1 python.ops.variable_scope python.ops.resource_variables_toggle",
)
export(
    "types.switches",
    "enable_control_flow_v2 disable_control_flow_v2 control_flow_v2_enabled",
    to="v1 python.ops.control_flow_v2_toggles",
)
export_switch("ENABLE_CONTROL_FLOW_V2=control_flow_v2", to="python.ops.control_flow_util")
export("types.switches", "enable=enable_tf2 disable=disable_tf2 enabled=tf2_enabled", to="python.tf2")
export("types.switches", "enabled=tf2_enabled", to="v2.__internal__.tf2")

_GRAPH_VERSIONS = "GRAPH_DEF_VERSION GRAPH_DEF_VERSION_MIN_CONSUMER GRAPH_DEF_VERSION_MIN_PRODUCER"
export(
    "util.versions",
    f"VERSION GIT_VERSION COMPILER_VERSION {_GRAPH_VERSIONS}",
    to="tf.version v1 python.framework.versions",
)
export(
    "util.versions",
    "__version__=VERSION __git_version__=GIT_VERSION __compiler_version__=COMPILER_VERSION",
    to="tf python.framework.versions",
)
export("util.versions", "VERSION=TF1_VERSION GRAPH_DEF_VERSION=TF1_GRAPH_DEF_VERSION", to="tf1 tf1.version")
export("util.versions", "__version__=TF1_VERSION", to="tf1")
export("types.nest_containers", "CustomNestProtocol", to="python.util.nest_util python.util.custom_nest_protocol")
