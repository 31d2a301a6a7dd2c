"""`tf.test`, and the private modules that TensorFlow's own tests import."""

from tfcompat._src.names.table import export, include

_UTIL = "python.framework.test_util"
_GOOGLETEST = "python.platform.googletest"

export("testing.case", "TestCase", to="tf.test")
export("testing.case", "TensorFlowTestCase=TestCase", to=_UTIL)
export("testing.benchmark", "Benchmark benchmark_config main", to="tf.test")
export("testing.benchmark", "Benchmark TensorFlowBenchmark=Benchmark benchmark_config", to="python.platform.benchmark")
export("testing.benchmark", "Benchmark main", to=_GOOGLETEST)
export("testing.benchmark", "main=eager_main", to="python.eager.test")
export("absl.testing.absltest", "TestCase mock", to=_GOOGLETEST, foreign=True)
export("absl.testing.absltest", "mock", to="v1.test", foreign=True)
include("v1.test", to="python.platform.test python.eager.test")

export("testing.environment", "gpu_device_name is_gpu_available", to=f"tf.test {_UTIL}")
export(
    "testing.environment",
    """is_built_with_cuda=has_gpu is_built_with_gpu_support=has_gpu is_built_with_rocm=never
    is_built_with_xla=always""",
    to="tf.test",
)
export("testing.environment", "get_temp_dir test_src_dir_path", to="v1.test")
export("testing.environment", "GetTempDir=get_temp_dir test_src_dir_path", to=_GOOGLETEST)
export(
    "testing.environment",
    "get_path_to_datafile get_data_files_path",
    to="v1.resource_loader python.platform.resource_loader",
)
export(
    "testing.environment",
    """set_producer_version InstallStackTraceHandler=print_stack_on_crash
    device use_gpu force_gpu force_cpu NHWCToNCHW NCHWToNHWC IsGoogleCudaEnabled=is_gpu_available
    GpuSupportsHalfMatMulAndConv=is_gpu_available IsMklEnabled=never IsBuiltWithROCm=never IsBuiltWithNvcc=never
    is_xla_enabled=never
    is_tfrt_enabled=never is_mlir_bridge_enabled=never is_asan_enabled=never is_msan_enabled=never
    is_tsan_enabled=never is_ubsan_enabled=never""",
    to=_UTIL,
)

export("testing.modes", "disable_with_predicate", to="tf.test")
export(
    "testing.modes",
    """run_in_graph_and_eager_modes run_all_in_graph_and_eager_modes deprecated_graph_mode_only
    run_deprecated_v1=deprecated_graph_mode_only run_all_in_deprecated_graph_mode_only=deprecated_graph_mode_only
    run_v1_only run_v2_only run_gpu_only run_cuda_only=run_gpu_only run_gpu_or_tpu=run_gpu_only skip_if skip_if_error
    for_all_test_methods enable_control_flow_v2 disable_control_flow_v2 with_control_flow_v2
    with_forward_compatibility_horizons also_run_as_tf_function build_as_function_and_v1_graph run_functions_eagerly
    run_without_tensor_float_32 run_all_without_tensor_float_32 matmul_without_tf32 deterministic_ops""",
    to=_UTIL,
)
for _name in """disable_xla no_xla_auto_jit xla_allow_fallback enable_tf_xla_constant_folding disable_tfrt
    disable_mlir_bridge disable_asan disable_msan disable_tsan disable_ubsan disable_cudnn_autotune
    with_eager_op_as_function enable_eager_op_as_function disable_eager_op_as_function
    enable_output_all_intermediates enable_quantized_dtypes_training run_in_async_and_sync_mode
    add_graph_building_optimization_tests set_xla_env_flag""".split():
    export("testing.modes", f"{_name}=for_other_runtime", to=_UTIL)
export(
    "testing.leaks",
    "assert_no_new_tensors assert_no_garbage_created assert_no_new_pyobjects_executing_eagerly",
    to=_UTIL,
)

export("testing.proto_assertions", "assert_equal_graph_def", to="v2.test")
export("testing.proto_assertions", "assert_equal_graph_def=assert_equal_graph_def_v1", to=f"v1.test {_UTIL}")
export(
    "testing.proto_assertions", "assert_meta_graph_protos_equal assert_ops_in_graph get_node_def_from_graph", to=_UTIL
)

export("testing.gradient_checker", "compute_gradient", to="v2.test")
export("testing.gradient_checker", "compute_gradient max_error _to_numpy=to_numpy", to="python.ops.gradient_checker_v2")
export(
    "testing.gradient_checker",
    "compute_gradient=compute_gradient_v1 compute_gradient_error",
    to="v1.test python.ops.gradient_checker",
)
export("testing.gradient_checker", "AbstractGradientTape", to=_UTIL)

_INTERNAL_COMBINATIONS = "v2.__internal__.test.combinations"
_BARE_COMBINATIONS = f"python.framework.test_combinations {_INTERNAL_COMBINATIONS}"
export("testing.combinations", "combine times NamedObject", to=f"python.framework.combinations {_BARE_COMBINATIONS}")
export(
    "testing.combinations", "generate EagerGraphCombination TFVersionCombination", to="python.framework.combinations"
)
export("testing.combinations", "TestCombination ParameterModifier OptionalParameter", to=_BARE_COMBINATIONS)
export("testing.combinations", "generate=generate_with", to="python.framework.test_combinations")
export("testing.combinations", "generate", to=_INTERNAL_COMBINATIONS)
export("runtime.devices.eager_context", "sync_devices", to=f"tf.test.experimental {_UTIL}")
