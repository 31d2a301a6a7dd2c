"""Small families: DLPack, audio, profiling, numeric checks, the graph editor, and questions about the library."""

from tfcompat.namespaces.table import export, export_module

export("runtime.dlpack", "to_dlpack from_dlpack", to="v2.experimental.dlpack python.dlpack.dlpack")
export(
    "runtime.profiler",
    "Profile ProfilerOptions Trace start stop",
    to="v2.profiler.experimental python.profiler.profiler_v2",
)
export("ops.audio", "decode_wav encode_wav", to="tf.audio")
export("ops.audio", "decode_wav encode_wav", to="tf1.contrib.framework.python.ops.audio_ops")
export("ops.approximate", "approx_top_k", to="tf")
export("ops.approximate", "approx_max_k approx_min_k", to="tf.math tf.nn python.ops.nn_ops")
export(
    "ops.numerics",
    "enable_check_numerics disable_check_numerics",
    to="tf.debugging python.debug.lib.check_numerics_callback",
)
export("ops.compiling", "compile", to="tf.xla.experimental python.compiler.xla.xla tf1.contrib.compiler.xla")
export("ops.compiling", "jit_scope", to="tf.xla.experimental")
export("ops.compiling", "experimental_jit_scope=jit_scope", to="python.compiler.xla.jit tf1.contrib.compiler.jit")
export("ops.shape_util", "shape_tensor maybe_set_static_shape", to="python.ops.shape_util")
export("contrib.nccl", "all_sum all_prod all_min all_max", to="python.ops.nccl_ops")
export(
    "contrib.graph_editor",
    """SubGraphView TransformerInfo add_control_inputs copy_with_input_replacements filter_ops filter_ops_from_regex
    filter_ts filter_ts_from_regex get_backward_walk_ops get_forward_walk_ops graph_replace reroute_ts select_ops sgv
    make_view=sgv""",
    to="tf1.contrib.graph_editor",
)

export("namespaces.introspection", "get_build_info", to="tf.sysconfig python.platform.sysconfig")
export("namespaces.introspection", "is_symbolic_tensor", to="tf python.framework.ops")
export("namespaces.introspection", "make_all remove_undocumented", to="python.util.all_util")
export("namespaces.introspection", "get_canonical_name_for_symbol", to="python.util.tf_export")
export("core.dispatch", "_get_graph_from_inputs=graph_of", to="python.framework.ops")
export(
    "variables.initializers_v2", "glorot_normal=GlorotNormal glorot_uniform=GlorotUniform", to="python.ops.init_ops_v2"
)
export("ops.inplace", "inplace_update inplace_add inplace_sub empty_like", to="python.ops.inplace_ops")
export_module("core.raw", lookup="by_snake_name", to="python.ops.inplace_ops")
export("data.staging", "StagingArea", to="tf1.contrib.staging python.ops.data_flow_ops")
