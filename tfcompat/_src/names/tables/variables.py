"""Variables, their scopes and initializers, and tracking."""

from tfcompat._src.names.table import export

_VARIABLES = "python.ops.variables"
_RESOURCE = "python.ops.resource_variable_ops"

export("variables.variable", "Variable", to=f"v2 {_VARIABLES}")
export("variables.variable", "Variable=VariableV1", to="v1")
export("variables.variable", "VariableV1", to=f"{_VARIABLES} python.ops.variable_v1")
export(
    "variables.variable",
    "VariableSynchronization VariableAggregation",
    to=f"tf {_VARIABLES} python.ops.variable_scope",
)
export(
    "variables.variable",
    "VariableAggregationV2=VariableAggregation VariableMetaclass validate_synchronization_aggregation_trainable",
    to=_VARIABLES,
)
export("variables.creators", "variable_creator_scope", to="tf python.ops.variable_scope")
export("variables.variable", "default_variable_creator", to="python.ops.ref_variable python.ops.variable_scope")
export("variables.variable", "default_variable_creator_v2", to=f"{_RESOURCE} python.ops.variable_scope")
export("variables.variable", "RefVariable", to=f"{_VARIABLES} python.ops.ref_variable")
export(
    "variables.resource",
    "BaseResourceVariable UninitializedVariable _UnreadVariable is_resource_variable",
    to=_RESOURCE,
)
export("variables.resource", "ResourceVariable", to=_RESOURCE)
export("variables.resource", "is_resource_variable", to="v2.__internal__.ops")
export(
    "graph.raw",
    """var_handle_op=VarHandleOp read_variable_op=ReadVariableOp assign_variable_op=AssignVariableOp
    assign_add_variable_op=AssignAddVariableOp assign_sub_variable_op=AssignSubVariableOp
    var_is_initialized_op=VarIsInitializedOp destroy_resource_op=DestroyResourceOp resource_gather=ResourceGather
    resource_gather_nd=ResourceGatherNd resource_scatter_add=ResourceScatterAdd resource_scatter_sub=ResourceScatterSub
    resource_scatter_mul=ResourceScatterMul resource_scatter_div=ResourceScatterDiv
    resource_scatter_min=ResourceScatterMin resource_scatter_max=ResourceScatterMax
    resource_scatter_update=ResourceScatterUpdate""",
    to=_RESOURCE,
)
export(
    "variables.assignment",
    """assign assign_add assign_sub count_up_to is_variable_initialized batch_scatter_update scatter_update scatter_add
    scatter_sub scatter_mul scatter_div scatter_min scatter_max scatter_nd_update scatter_nd_add scatter_nd_sub""",
    to="v1 python.ops.state_ops",
)
export("variables.assignment", "scatter_nd_min scatter_nd_max variable_op variable_op_v2", to="python.ops.state_ops")
export("variables.assignment", "is_variable_initialized", to=f"{_VARIABLES} python.ops.variable_v1")
export(
    "variables.collection",
    """global_variables all_variables local_variables model_variables trainable_variables moving_average_variables
    variables_initializer global_variables_initializer local_variables_initializer assert_variables_initialized
    report_uninitialized_variables initialize_variables=variables_initializer
    initialize_all_variables=global_variables_initializer initialize_local_variables=local_variables_initializer""",
    to=f"v1 {_VARIABLES}",
)
export("variables.collection", "_all_saveable_objects=all_saveable_objects", to=_VARIABLES)
export(
    "variables.collection",
    "variables=variables_initializer global_variables=global_variables_initializer "
    "local_variables=local_variables_initializer",
    to="v1.initializers",
)
export("variables.resource", "VariableSpec", to=_RESOURCE)

_SCOPE = "python.ops.variable_scope"
export(
    "variables.scope",
    """variable_scope variable_op_scope get_variable get_local_variable get_variable_scope no_regularizer VariableScope
    AUTO_REUSE""",
    to=f"v1 {_SCOPE}",
)
export(
    "variables.scope",
    "_pure_variable_scope=pure_variable_scope _get_unique_variable_scope=unique_variable_scope",
    to=_SCOPE,
)
export("variables.variable", "variable=VariableV1", to=_SCOPE)
export("variables.scope_state", "get_variable_scope_store _VARSCOPESTORE_KEY=SCOPE_KEY", to=_SCOPE)
export(
    "variables.store",
    """EagerVariableStore with_variable_store _VariableStore=VariableStore _get_default_variable_store=default_store
    _VARSTORE_KEY=STORE_KEY""",
    to=_SCOPE,
)
export("variables.store", "EagerVariableStore", to="tf1.contrib.eager")
export("variables.initializers.partition_info", "_PartitionInfo=PartitionInfo", to=_SCOPE)
export("variables.partitioned", "PartitionedVariable", to=_VARIABLES)
export(
    "variables.partitioned",
    "fixed_size_partitioner variable_axis_size_partitioner min_max_variable_partitioner",
    to="v1 python.ops.partitioned_variables",
)
export("variables.scope", "create_partitioned_variables", to="v1 python.ops.partitioned_variables")
export("variables.template", "make_template", to="v1 python.ops.template")
export("variables.template", "Template EagerTemplate=Template", to="python.ops.template")

_V2_INITIALIZERS = {
    "zeros": "Zeros", "ones": "Ones", "constant": "Constant", "random_uniform": "RandomUniform",
    "random_normal": "RandomNormal",
}  # fmt: skip
_INITIALIZERS = _V2_INITIALIZERS | {
    "truncated_normal": "TruncatedNormal", "variance_scaling": "VarianceScaling", "glorot_uniform": "GlorotUniform",
    "glorot_normal": "GlorotNormal", "orthogonal": "Orthogonal", "identity": "Identity",
}  # fmt: skip
for _short, _class in (_INITIALIZERS | {"uniform_unit_scaling": "UniformUnitScaling"}).items():
    export("variables.initializers.initializers", f"{_short}={_class}", to="v1.initializers")
    export("variables.initializers.initializers", f"{_class} {_short}_initializer={_class}", to="python.ops.init_ops")
    if _short != "identity":
        export("variables.initializers.initializers", f"{_short}_initializer={_class}", to="v1")
for _short, _class in _INITIALIZERS.items():
    export(
        "variables.initializers.initializers_v2", f"{_class} {_short}_initializer={_class}", to="python.ops.init_ops_v2"
    )
    if _short in _V2_INITIALIZERS:
        export("variables.initializers.initializers_v2", f"{_short}_initializer={_class}", to="v2")
export(
    "variables.initializers.initializers_v2",
    "Initializer zero=Zeros zeros=Zeros one=Ones ones=Ones constant=Constant uniform=RandomUniform "
    "random_uniform=RandomUniform",
    to="python.ops.init_ops_v2",
)
export("variables.initializers.initializers", "Initializer _compute_fans=compute_fans", to="python.ops.init_ops")
export(
    "variables.initializers.initializers",
    "lecun_normal lecun_uniform he_normal he_uniform",
    to="v1.initializers python.ops.init_ops",
)
export(
    "variables.initializers.initializers_convolution",
    """convolutional_delta_orthogonal=ConvolutionDeltaOrthogonal convolutional_orthogonal_1d=ConvolutionOrthogonal1D
    convolutional_orthogonal_2d=ConvolutionOrthogonal2D convolutional_orthogonal_3d=ConvolutionOrthogonal3D""",
    to="python.ops.init_ops tf1.contrib.framework",
)
export("variables.kernels.assign", "variable_shape", to=_RESOURCE)

_TRACKING = "v2.__internal__.tracking"
export("variables.module", "Module", to="tf python.module.module")
export(
    "variables.module",
    """_is_variable=is_variable _is_trainable_variable=is_trainable_variable _is_module=is_module camel_to_snake
    _is_non_trainable_variable=is_non_trainable_variable valid_identifier""",
    to="python.module.module",
)
export(
    "variables.module",
    "AutoTrackable",
    to=f"{_TRACKING} python.trackable.autotrackable python.training.tracking.tracking "
    "python.training.tracking.autotrackable",
)
export(
    "variables.trackable",
    """Trackable TrackableReference CheckpointInitialValue CheckpointInitialValueCallable
    no_automatic_dependency_tracking""",
    to=f"{_TRACKING} python.trackable.base python.training.tracking.base",
)
export(
    "variables.trackable",
    """WeakTrackableReference ShardInfo SaveType VARIABLE_VALUE_KEY OBJECT_GRAPH_PROTO_KEY OBJECT_CONFIG_JSON_KEY
    no_automatic_dependency_tracking_scope no_manual_dependency_tracking_scope""",
    to="python.trackable.base python.training.tracking.base",
)
_STRUCTURES = "python.trackable.data_structures python.training.tracking.data_structures"
export("variables.containers", "TrackableDataStructure sticky_attribute_assignment", to=f"{_TRACKING} {_STRUCTURES}")
export("variables.containers", "wrap=wrap_or_unwrap", to=_TRACKING)
export(
    "variables.containers",
    "NoDependency wrap_or_unwrap ListWrapper _DictWrapper=DictWrapper _TupleWrapper=TupleWrapper",
    to=_STRUCTURES,
)
export("variables.growing_containers", "List Mapping", to=f"{_STRUCTURES} tf1.contrib.checkpoint")
export(
    "variables.shared_resources",
    "register_resource shared_resources local_resources initialize_resources report_uninitialized_resources",
    to="python.ops.resources",
)
export("variables.kernels.assign", "anonymous_name", to="python.eager.context")
export(
    "variables.as_tensors", "convert_variables_to_tensors replace_variables_with_atoms", to="python.util.variable_utils"
)
