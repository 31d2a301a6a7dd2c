"""Variables, their scopes and initializers, and tracking."""

from tfcompat.namespaces.table import export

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
export("variables.creators", "variable_creator_scope", to="v2.__internal__")
export("variables.creators", "default_variable_creator", to="python.ops.ref_variable python.ops.variable_scope")
export("variables.creators", "default_variable_creator_v2", to=f"{_RESOURCE} python.ops.variable_scope")
export("variables.reference", "RefVariable", to=f"{_VARIABLES} python.ops.ref_variable")
export(
    "variables.resource",
    "BaseResourceVariable ResourceVariable UninitializedVariable _UnreadVariable is_resource_variable variable_shape",
    to=_RESOURCE,
)
export("variables.resource", "is_resource_variable", to="v2.__internal__.ops")
export(
    "core.raw",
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
