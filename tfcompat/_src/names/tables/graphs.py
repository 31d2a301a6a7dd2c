"""Tensors, graphs, scopes, sessions and gradients."""

from tfcompat._src.names.table import export

_OPS = "python.framework.ops"

export("graph.tensor", "Tensor", to=f"tf {_OPS} python.framework.tensor")
export("graph.tensor", "EagerTensor SymbolicTensor _EagerTensorBase=EagerTensor", to=_OPS)
export(
    "composites.tensor_likes",
    "_TensorLike=AnyTensor _as_graph_element=graph_element_of is_dense_tensor_like register_dense_tensor_like_type",
    to=_OPS,
)
export("composites.tensor_likes", "_TensorLike=AnyTensor", to="python.framework.tensor_like")
export("graph.operation", "Operation", to=f"tf {_OPS}")
export("graph.graph", "Graph", to=f"tf {_OPS}")
export("graph.func_graph", "FuncGraph", to="python.framework.func_graph")
export(
    "graph.graph_collections",
    "GraphKeys add_to_collection add_to_collections get_collection get_collection_ref",
    to=f"v1 {_OPS}",
)
export("graph.graph_collections", "get_all_collection_keys", to=_OPS)
export("graph.context", "executing_eagerly", to="tf python.eager.context")
export(
    "graph.context", "eager_mode graph_mode in_graph_mode in_eager_mode=executing_eagerly", to="python.eager.context"
)
export("graph.context", "get_default_graph reset_default_graph get_default_session", to=f"v1 {_OPS}")
export("graph.context", "executing_eagerly_outside_functions", to=f"v1 {_OPS}")
export("graph.context", "inside_function", to=f"v2 {_OPS}")
export("graph.context", "has_default_graph", to=_OPS)
export("graph.context", "get_default_session", to="python.framework.stack")
export("graph.context", "stop_recording", to="python.eager.record python.eager.tape")
export(
    "runtime.devices.eager_context",
    "context ensure_initialized num_gpus list_devices GRAPH_MODE EAGER_MODE SYNC ASYNC execution_mode",
    to="python.eager.context",
)
export("runtime.execute.fast_path", "TFE_Py_FastPathExecute=execute_2018", to="python.pywrap_tensorflow")
export("runtime.execute.fast_path", "TFE_Py_FastPathExecute=execute", to="python.pywrap_tfe")

export("graph.scopes", "control_dependencies init_scope", to=f"tf {_OPS}")
export("graph.scopes", "name_scope device get_current_name_scope", to="v2")
export(
    "graph.scopes",
    "name_scope=name_scope_v1 device=device_v1 op_scope=legacy_op_scope colocate_with container",
    to="v1",
)
export(
    "graph.scopes",
    "name_scope=internal_name_scope name_scope_v1 name_scope_v2=name_scope op_scope=legacy_op_scope "
    "device=device_v1 device_v2=device colocate_with container strip_name_scope prepend_name_scope "
    "get_name_scope=get_current_name_scope get_current_name_scope",
    to=_OPS,
)
export("graph.scopes", "device", to="python.eager.context")

export("graph.conversion", "constant convert_to_tensor", to="v2")
export("graph.conversion", "constant=constant_v1 convert_to_tensor=convert_to_tensor_v1", to="v1")
export("graph.conversion", "constant constant_v1", to="python.framework.constant_op python.ops.array_ops")
export(
    "graph.conversion",
    "convert_to_tensor=convert_to_tensor_v1 internal_convert_to_tensor=convert_to_tensor_v1 "
    "convert_to_tensor_v2=convert_to_tensor convert_to_tensor_v2_with_dispatch=convert_to_tensor convert_n_to_tensor",
    to=f"{_OPS} python.framework.tensor_conversion",
)
export(
    "graph.conversion",
    "register_tensor_conversion_function",
    to=f"tf {_OPS} python.framework.tensor_conversion_registry",
)
export("graph.conversion", "is_tensor", to="tf")
export("graph.conversion", "is_tensor is_tf_type=is_tensor", to="python.framework.tensor_util")
export("graph.static_values", "get_static_value=constant_value", to="tf")
export(
    "graph.static_values",
    "constant_value constant_value_as_shape try_evaluate_constant",
    to="python.framework.tensor_util",
)

export("runtime.session.session", "Session InteractiveSession", to="v1 python.client.session")
export("runtime.session.session", "BaseSession SessionInterface", to="python.client.session")
export("runtime.session.fetches", "register_session_run_conversion_functions", to="python.client.session")

export("graph.registry", "RegisterGradient no_gradient", to=f"tf {_OPS}")
export("graph.registry", "NoGradient=no_gradient NotDifferentiable=no_gradient", to=f"v1 {_OPS}")
export("autodiff.tape", "GradientTape", to="tf v2.autodiff python.eager.backprop python.ops.gradients")
export("autodiff.backprop", "UnconnectedGradients", to="tf python.ops.unconnected_gradients python.ops.gradients")
export("autodiff.gradients", "AggregationMethod", to="tf python.ops.gradients python.ops.gradients_util")
export("autodiff.gradients", "gradients", to="v2")
export("autodiff.gradients", "gradients=gradients_v1", to="v1 python.ops.gradients python.ops.gradients_impl")
export("autodiff.gradients", "gradients_v2=gradients", to="python.ops.gradients_impl")
export("ops.control_flow.hessians", "hessians", to="v2")
export("ops.control_flow.hessians", "hessians=hessians_v1", to="v1 python.ops.gradients python.ops.gradients_impl")

export("ops.control_flow.group", "group no_op", to="tf python.ops.control_flow_ops")
export("ops.control_flow.group", "tuple", to="v2")
export("ops.control_flow.group", "tuple=tuple_v1", to="v1 python.ops.control_flow_ops")
export("ops.control_flow.group", "with_dependencies", to="python.ops.control_flow_ops")
export("util.op_statistics", "OpStats RegisterStatistics get_stats_for_node_def", to=_OPS)
export("runtime.session.server", "ClusterSpec", to="tf.train python.training.server_lib")
export("runtime.session.server", "Server", to="tf.distribute v1.train python.training.server_lib")
export("runtime.session.server", "create_local_cluster", to="tf.test python.platform.test python.framework.test_util")
