"""Branches, loops and TensorArray."""

from tfcompat._src.names.table import export

_FLOW = "python.ops.control_flow_ops"

export("ops.control_flow.cond", "cond case", to="v2")
export("ops.control_flow.cond", "cond=cond_v1", to=f"v1 python.ops.cond {_FLOW}")
export("ops.control_flow.cond", "cond_for_tf_v2=cond", to=f"python.ops.cond {_FLOW}")
export("ops.control_flow.cond", "cond_v2=cond", to="python.ops.cond_v2")
export("ops.control_flow.cond", "case=case_v1", to=f"v1 python.ops.control_flow_case {_FLOW}")
export("ops.control_flow.cond", "case_v2=case", to=f"python.ops.control_flow_case {_FLOW}")
export("ops.control_flow.cond", "_case_helper=case_with", to=f"python.ops.control_flow_case {_FLOW}")
export("ops.control_flow.cond", "switch_case", to=f"tf python.ops.control_flow_switch_case {_FLOW}")
export("ops.control_flow.cond", "smart_cond smart_case smart_constant_value", to="python.framework.smart_cond")
export("ops.control_flow.switch_merge", "switch merge", to=_FLOW)
export("ops.control_flow.while_loop", "while_loop", to="v2")
export("ops.control_flow.while_loop", "while_loop=while_loop_v1", to=f"v1 python.ops.while_loop {_FLOW}")
export("ops.control_flow.while_loop", "while_loop_v2=while_loop", to=f"python.ops.while_loop {_FLOW}")
export("ops.control_flow.while_loop", "while_loop=structured_while_loop", to="python.ops.while_v2")
export("ops.control_flow.tensor_array", "TensorArray TensorArraySpec", to="tf python.ops.tensor_array_ops")
export("ops.control_flow.tensor_array", "build_ta_with_new_flow", to="python.ops.tensor_array_ops")
export("ops.control_flow.map_fn", "map_fn", to="tf python.ops.map_fn python.ops.functional_ops")
export("ops.control_flow.map_fn", "map_fn_v2=map_fn", to="python.ops.map_fn")
export("ops.control_flow.map_fn", "foldl foldr scan", to="tf python.ops.functional_ops")
export("ops.control_flow.map_fn", "foldl_v2=foldl foldr_v2=foldr scan_v2=scan", to="python.ops.functional_ops")
export(
    "ops.control_flow.tensor_list",
    """empty_tensor_list tensor_list_reserve tensor_list_from_tensor tensor_list_get_item tensor_list_pop_back
    tensor_list_gather tensor_list_scatter tensor_list_stack tensor_list_concat tensor_list_split""",
    to="python.ops.list_ops",
)
export("saving.graphs.expanded_ops", "to_bool", to="python.ops.gen_functional_ops")
export("ops.control_flow.cond", "execute_fn_for_device", to="v2.__internal__ python.ops.control_flow_switch_case")
