"""Public names of the protocol buffer messages, and the `*_pb2` modules."""

from tfcompat._src.names.table import export

export(
    "protos.messages",
    "BytesList ClusterDef Example Feature FeatureList FeatureLists Features FloatList Int64List JobDef "
    "SequenceExample ServerDef",
    to="tf.train python.training.training",
)
export("protos.messages", "SaverDef", to="v1.train python.training.training")
export(
    "protos.messages",
    "AttrValue ConfigProto Event GPUOptions GraphDef GraphOptions HistogramProto LogMessage MetaGraphDef "
    "NameAttrList NodeDef OptimizerOptions RunMetadata RunOptions SessionLog Summary SummaryMetadata TensorInfo",
    to="v1",
)
export(
    "protos.messages",
    "Event SessionLog Summary SummaryDescription TaggedRunMetadata",
    to="v1.summary python.summary.summary",
)
export("protos.messages", "TensorShapeProto", to="core.framework.tensor_shape_pb2")
export(
    "protos.messages",
    "DataType DT_INVALID DT_FLOAT DT_DOUBLE DT_INT32 DT_UINT8 DT_INT16 DT_INT8 DT_STRING DT_COMPLEX64 DT_INT64 "
    "DT_BOOL DT_QINT8 DT_QUINT8 DT_QINT32 DT_BFLOAT16 DT_QINT16 DT_QUINT16 DT_UINT16 DT_COMPLEX128 DT_HALF "
    "DT_RESOURCE DT_VARIANT DT_UINT32 DT_UINT64 DT_FLOAT8_E5M2 DT_FLOAT8_E4M3FN DT_FLOAT8_E4M3FNUZ "
    "DT_FLOAT8_E4M3B11FNUZ DT_FLOAT8_E5M2FNUZ DT_INT4 DT_UINT4 DT_INT2 DT_UINT2 DT_FLOAT4_E2M1FN DT_FLOAT_REF "
    "DT_DOUBLE_REF DT_INT32_REF DT_UINT8_REF DT_INT16_REF DT_INT8_REF DT_STRING_REF DT_COMPLEX64_REF DT_INT64_REF "
    "DT_BOOL_REF DT_QINT8_REF DT_QUINT8_REF DT_QINT32_REF DT_BFLOAT16_REF DT_QINT16_REF DT_QUINT16_REF "
    "DT_UINT16_REF DT_COMPLEX128_REF DT_HALF_REF DT_RESOURCE_REF DT_VARIANT_REF DT_UINT32_REF DT_UINT64_REF "
    "DT_FLOAT8_E5M2_REF DT_FLOAT8_E4M3FN_REF DT_FLOAT8_E4M3FNUZ_REF DT_FLOAT8_E4M3B11FNUZ_REF "
    "DT_FLOAT8_E5M2FNUZ_REF DT_INT4_REF DT_UINT4_REF DT_INT2_REF DT_UINT2_REF DT_FLOAT4_E2M1FN_REF SerializedDType",
    to="core.framework.types_pb2",
)
export("protos.messages", "ResourceHandleProto", to="core.framework.resource_handle_pb2")
export("protos.messages", "TensorProto VariantTensorDataProto", to="core.framework.tensor_pb2")
export("protos.messages", "TensorSliceProto", to="core.framework.tensor_slice_pb2")
export("protos.messages", "NamedTensorProto", to="core.protobuf.named_tensor_pb2")
export(
    "protos.messages",
    "FullTypeId TFT_UNSET TFT_VAR TFT_ANY TFT_PRODUCT TFT_NAMED TFT_FOR_EACH TFT_CALLABLE TFT_TENSOR TFT_ARRAY "
    "TFT_OPTIONAL TFT_LITERAL TFT_ENCODED TFT_SHAPE_TENSOR TFT_BOOL TFT_UINT8 TFT_UINT16 TFT_UINT32 TFT_UINT64 "
    "TFT_INT8 TFT_INT16 TFT_INT32 TFT_INT64 TFT_HALF TFT_FLOAT TFT_DOUBLE TFT_BFLOAT16 TFT_COMPLEX64 TFT_COMPLEX128 "
    "TFT_STRING TFT_DATASET TFT_RAGGED TFT_ITERATOR TFT_MUTEX_LOCK TFT_LEGACY_VARIANT FullTypeDef",
    to="core.framework.full_type_pb2",
)
export("protos.messages", "AttrValue NameAttrList", to="core.framework.attr_value_pb2")
export("protos.messages", "NodeDef", to="core.framework.node_def_pb2")
export("protos.messages", "OpDef OpDeprecation OpList", to="core.framework.op_def_pb2")
export(
    "protos.messages", "FunctionDefLibrary FunctionDef GradientDef RegisteredGradient", to="core.framework.function_pb2"
)
export("protos.messages", "GraphDebugInfo", to="core.framework.graph_debug_info_pb2")
export("protos.messages", "VersionDef", to="core.framework.versions_pb2")
export("protos.messages", "GraphDef", to="core.framework.graph_pb2")
export(
    "protos.messages",
    "CppShapeInferenceResult CppShapeInferenceInputsNeeded",
    to="core.framework.cpp_shape_inference_pb2 python.framework.cpp_shape_inference_pb2",
)
export(
    "protos.messages",
    "VariableSynchronization VARIABLE_SYNCHRONIZATION_AUTO VARIABLE_SYNCHRONIZATION_NONE "
    "VARIABLE_SYNCHRONIZATION_ON_WRITE VARIABLE_SYNCHRONIZATION_ON_READ VariableAggregation "
    "VARIABLE_AGGREGATION_NONE VARIABLE_AGGREGATION_SUM VARIABLE_AGGREGATION_MEAN "
    "VARIABLE_AGGREGATION_ONLY_FIRST_REPLICA VariableDef SaveSliceInfoDef",
    to="core.framework.variable_pb2",
)
export(
    "protos.messages",
    "ValuesDef ControlFlowContextDef CondContextDef WhileContextDef",
    to="core.protobuf.control_flow_pb2",
)
export("protos.messages", "QueueRunnerDef", to="core.protobuf.queue_runner_pb2")
export("protos.messages", "ReaderBaseState", to="core.framework.reader_base_pb2")
export(
    "protos.messages",
    "Code OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED "
    "UNAUTHENTICATED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE "
    "DATA_LOSS DO_NOT_USE_RESERVED_FOR_FUTURE_EXPANSION_USE_DEFAULT_IN_SWITCH_INSTEAD_",
    to="core.protobuf.error_codes_pb2 core.lib.core.error_codes_pb2",
)
export(
    "protos.messages",
    "GPUOptions OptimizerOptions GraphOptions ThreadPoolOptionProto SessionMetadata ConfigProto RunOptions "
    "RunMetadata TensorConnection CallableOptions BatchingOptions",
    to="core.protobuf.config_pb2",
)
export(
    "protos.messages",
    "AutoParallelOptions ScopedAllocatorOptions RewriterConfig",
    to="core.protobuf.rewriter_config_pb2",
)
export(
    "protos.messages",
    "DebugTensorWatch DebugOptions DebuggedSourceFile DebuggedSourceFiles",
    to="core.protobuf.debug_pb2",
)
export("protos.messages", "JobDef ClusterDef", to="core.protobuf.cluster_pb2")
export("protos.messages", "ServerDef", to="core.protobuf.tensorflow_server_pb2")
export(
    "protos.messages", "TaskDeviceFilters JobDeviceFilters ClusterDeviceFilters", to="core.protobuf.device_filters_pb2"
)
export(
    "protos.messages",
    "InterconnectLink LocalLinks DeviceLocality DeviceAttributes",
    to="core.framework.device_attributes_pb2",
)
export("protos.messages", "DeviceProperties NamedDevice", to="core.protobuf.device_properties_pb2")
export(
    "protos.messages",
    "AllocationRecord AllocatorMemoryUsed NodeOutput MemoryStats NodeExecStats DeviceStepStats StepStats",
    to="core.framework.step_stats_pb2",
)
export("protos.messages", "CostGraphDef", to="core.framework.cost_graph_pb2")
export("protos.messages", "BundleHeaderProto BundleEntryProto", to="core.protobuf.tensor_bundle_pb2")
export(
    "protos.messages",
    "SavedSliceMeta SavedTensorSliceMeta SavedSlice SavedTensorSlices",
    to="core.util.saved_tensor_slice_pb2",
)
export("protos.messages", "CheckpointState", to="python.training.checkpoint_state_pb2")
export("protos.messages", "SaverDef", to="core.protobuf.saver_pb2")
export("protos.messages", "TrackableObjectGraph RegisteredSaver", to="core.protobuf.trackable_object_graph_pb2")
export(
    "protos.messages",
    "MetaGraphDef CollectionDef TensorInfo SignatureDef AssetFileDef",
    to="core.protobuf.meta_graph_pb2",
)
export("protos.messages", "SavedModel", to="core.protobuf.saved_model_pb2")
export(
    "protos.messages",
    "SavedObjectGraph SavedObject SavedUserObject SavedAsset SavedFunction CapturedTensor SavedConcreteFunction "
    "SavedBareConcreteFunction SavedConstant SavedVariable FunctionSpec SavedResource SaveableObject",
    to="core.protobuf.saved_object_graph_pb2",
)
export(
    "protos.messages",
    "StructuredValue NoneValue ListValue TupleValue DictValue PairValue NamedTupleValue TensorSpecProto "
    "BoundedTensorSpecProto TypeSpecProto",
    to="core.protobuf.struct_pb2",
)
export("protos.messages", "CompositeTensorVariantMetadata", to="core.protobuf.composite_tensor_variant_pb2")
export("protos.messages", "FingerprintDef", to="core.protobuf.fingerprint_pb2")
export(
    "protos.messages",
    "BytesList FloatList Int64List Feature Features FeatureList FeatureLists",
    to="core.example.feature_pb2",
)
export("protos.messages", "Example SequenceExample", to="core.example.example_pb2")
export("protos.messages", "HistogramProto", to="core.framework.summary_pb2")
export(
    "protos.messages",
    "DataClass DATA_CLASS_UNKNOWN DATA_CLASS_SCALAR DATA_CLASS_TENSOR DATA_CLASS_BLOB_SEQUENCE SummaryDescription "
    "SummaryMetadata Summary",
    to="core.framework.summary_pb2",
)
export(
    "protos.messages",
    "WorkerHealth OK RECEIVED_SHUTDOWN_SIGNAL INTERNAL_ERROR SHUTTING_DOWN WorkerShutdownMode DEFAULT "
    "NOT_CONFIGURED WAIT_FOR_COORDINATOR SHUTDOWN_AFTER_TIMEOUT Event SourceMetadata LogMessage SessionLog "
    "TaggedRunMetadata WatchdogConfig RequestedExitCode WorkerHeartbeatRequest WorkerHeartbeatResponse",
    to="core.util.event_pb2",
)
