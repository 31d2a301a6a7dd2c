"""Small families: DLPack, audio, profiling, numeric checks, the graph editor, and questions about the library."""

from tfcompat._src.names.table import export

export("runtime.devices.dlpack", "to_dlpack from_dlpack", to="v2.experimental.dlpack python.dlpack.dlpack")
export(
    "runtime.devices.profiler",
    "Profile ProfilerOptions Trace start stop",
    to="v2.profiler.experimental python.profiler.profiler_v2",
)
export("ops.io.audio", "decode_wav encode_wav", to="tf.audio")
export("ops.io.audio", "audio_spectrogram decode_wav encode_wav mfcc", to="tf1.contrib.framework.python.ops.audio_ops")
export("ops.array.approx_top_k", "approx_top_k", to="tf")
export("ops.array.approx_top_k", "approx_max_k approx_min_k", to="tf.math tf.nn python.ops.nn_ops")
export(
    "ops.debugging.check_numerics",
    "enable_check_numerics disable_check_numerics",
    to="tf.debugging python.debug.lib.check_numerics_callback",
)
export(
    "ops.control_flow.xla_compile", "compile", to="tf.xla.experimental python.compiler.xla.xla tf1.contrib.compiler.xla"
)
export("ops.control_flow.xla_compile", "jit_scope", to="tf.xla.experimental")
export(
    "ops.control_flow.xla_compile",
    "experimental_jit_scope=jit_scope",
    to="python.compiler.xla.jit tf1.contrib.compiler.jit",
)
export("graph.func_graph", "GraphOrParentsInXlaContext=in_xla_context", to="python.ops.control_flow_util")
export("ops.control_flow.xla_reduce", "variadic_reduce", to="compiler.tf2xla.python.xla")
export("ops.shared.shape_util", "shape_tensor maybe_set_static_shape", to="python.ops.shape_util")
export("v1.contrib.nccl", "all_sum all_prod all_min all_max", to="python.ops.nccl_ops")
export(
    "v1.contrib.graph_editor",
    """SubGraphView TransformerInfo add_control_inputs copy_with_input_replacements filter_ops filter_ops_from_regex
    filter_ts filter_ts_from_regex get_backward_walk_ops get_forward_walk_ops graph_replace reroute_ts select_ops sgv
    make_view=sgv""",
    to="tf1.contrib.graph_editor",
)

export("names.introspection", "get_build_info", to="tf.sysconfig python.platform.sysconfig")
export("names.introspection", "is_symbolic_tensor", to="tf python.framework.ops")
export("names.introspection", "make_all remove_undocumented", to="python.util.all_util")
export("names.introspection", "get_canonical_name_for_symbol", to="python.util.tf_export")
export("graph.scopes", "_get_graph_from_inputs=graph_of", to="python.framework.ops")
export(
    "variables.initializers.initializers_v2",
    "glorot_normal=GlorotNormal glorot_uniform=GlorotUniform",
    to="python.ops.init_ops_v2",
)
export("ops.math.inplace", "inplace_update inplace_add inplace_sub empty_like", to="python.ops.inplace_ops")
export("queues.staging_area", "StagingArea", to="tf1.contrib.staging python.ops.data_flow_ops")
