"""Type specs, tf.function, AutoGraph, Python callbacks and the rest of differentiation."""

from tfcompat._src.names.table import export, export_module

export("composites.composite", "CompositeTensor", to="v2.__internal__")
export("composites.composite", "convert_to_tensor_or_composite", to="python.framework.ops")
export_module("composites.composite", to="python.framework.composite_tensor")
export("composites.type_spec", "TypeSpec", to="tf")
export("composites.tensor_spec", "type_spec_from_value", to="tf python.framework.type_spec")
export("graph.tensor_types", "TensorLike", to="v2.types.experimental python.types.core")
export("graph.tensor", "numpy_text", to="python.framework.ops")
export("composites.type_spec", "SupportsTracingProtocol TraceType", to="v2.types.experimental python.types.trace")
export(
    "composites.type_spec",
    "register get_name lookup _NAME_TO_TYPE_SPEC=_classes_by_name _TYPE_SPEC_TO_NAME=_names_by_class",
    to="python.framework.type_spec_registry",
)
export_module("composites.type_spec", to="python.framework.type_spec")
_EXTENSION = "python.framework.extension_type"
export("composites.extension.classes", "BatchableExtensionType ExtensionType", to=f"tf.experimental {_EXTENSION}")
export("composites.extension.classes", "as_dict", to=f"tf.experimental.extension_type {_EXTENSION}")
export("composites.extension.classes", "ExtensionTypeMetaclass reinterpret", to=_EXTENSION)
export("composites.extension.specs", "ExtensionTypeBatchEncoder ExtensionTypeSpec", to=f"tf.experimental {_EXTENSION}")
export("composites.extension.specs", "BatchableExtensionTypeSpec _deserialize_for_reduce=spec_of_class", to=_EXTENSION)
export("composites.extension.anonymous", "AnonymousExtensionType AnonymousExtensionTypeSpec", to=_EXTENSION)
export(
    "composites.extension.fields",
    """ExtensionTypeField convert_fields convert_fields_for_spec validate_field_value_type _convert_value=fitted
    _ConversionContext=Role""",
    to="python.framework.extension_type_field",
)
export("composites.extension.fields", "ImmutableDict", to="python.framework.immutable_dict")
export("composites.tensor_spec", "TensorSpec", to="tf tf1.contrib.eager")
export(
    "composites.tensor_spec",
    "TensorSpec BoundedTensorSpec DenseSpec sanitize_spec_name",
    to="python.framework.tensor_spec python.framework.tensor",
)

_FUNCTION_MODULES = "python.eager.def_function python.eager.polymorphic_function.polymorphic_function"
export("functions.function", "function", to="tf")
export("functions.function", "defun=function", to="python.eager.function tf1.contrib.eager")
export("functions.function", "function Function run_functions_eagerly functions_run_eagerly", to=_FUNCTION_MODULES)
export(
    "functions.function",
    """run_functions_eagerly functions_run_eagerly experimental_run_functions_eagerly=run_functions_eagerly
    experimental_functions_run_eagerly=functions_run_eagerly""",
    to="tf.config",
)
export("functions.function", "Function", to="v2.__internal__.function")
export("functions.function", "GenericFunction=Function PolymorphicFunction=Function", to="v2.types.experimental")
export(
    "functions.concrete",
    "ConcreteFunction",
    to="v2.types.experimental python.eager.function python.eager.polymorphic_function.concrete_function",
)
export("functions.signature", "FunctionType", to="v2.types.experimental")
export("functions.trace_types", "from_value InternalTracingContext=TracingContext", to="core.function.trace_type")
export("functions.trace", "add_exit_callback_to_default_func_graph", to="python.framework.ops")
export("functions.trace", "func_graph_from_py_func", to="python.framework.func_graph")
export("functions.wrap", "wrap_function", to="v1")
export("functions.wrap", "wrap_function WrappedFunction WrappedGraph VariableHolder", to="python.eager.wrap_function")

_AUTOGRAPH = "functions.autograph.conversion"
export(_AUTOGRAPH, "set_verbosity trace", to="tf.autograph python.autograph")
export(_AUTOGRAPH, "to_code to_graph", to="v2.autograph python.autograph")
export(_AUTOGRAPH, "to_code=to_code_v1 to_graph=to_graph_v1", to="v1.autograph")
export(_AUTOGRAPH, "Feature do_not_convert set_loop_options", to="tf.autograph.experimental python.autograph")
export(_AUTOGRAPH, "control_status_ctx tf_convert", to="v2.__internal__.autograph")
export(_AUTOGRAPH, "convert do_not_convert tf_convert to_code to_graph", to="python.autograph.impl.api")
export(_AUTOGRAPH, "control_status_ctx", to="python.autograph.core.ag_ctx")
export(_AUTOGRAPH, "Feature", to="python.autograph.core.converter")
export(_AUTOGRAPH, "set_loop_options", to="python.autograph.lang.directives")
# AutoGraph's passes and its tools for syntax trees, which malt keeps under the same names.
for _module in """converters.break_statements converters.continue_statements converters.return_statements
    core.converter pyct.anno pyct.common_transformers.anf pyct.inspect_utils pyct.loader pyct.naming pyct.parser
    pyct.qual_names pyct.static_analysis.activity pyct.templates pyct.transformer""".split():
    export_module(f"malt.{_module}", to=f"python.autograph.{_module}", foreign=True)

export("ops.control_flow.py_func", "py_func", to="v1")
export("ops.control_flow.py_func", "py_function=eager_py_func numpy_function", to="tf")
export("ops.control_flow.py_func", "py_func eager_py_func numpy_function", to="python.ops.script_ops")
export("ops.control_flow.py_func", "py_func=eager_py_func", to="tf1.contrib.eager")
export("ops.debugging.printing", "print=print_v2 timestamp", to="tf")
export("ops.debugging.printing", "Print", to="v1")
export("ops.debugging.printing", "Print print_v2 timestamp", to="python.ops.logging_ops")
export("ops.debugging.printing", "format=string_format", to="tf.strings")
export("ops.debugging.printing", "string_format", to="python.ops.string_ops")
export("ops.control_flow.vectorized_map", "vectorized_map", to="tf")
export(
    "ops.control_flow.vectorized_map",
    "vectorized_map pfor for_loop",
    to="python.ops.parallel_for python.ops.parallel_for.control_flow_ops",
)

export(
    "autodiff.custom_gradient", "custom_gradient recompute_grad grad_pass_through", to="tf python.ops.custom_gradient"
)
export("autodiff.custom_gradient", "custom_gradient", to="tf1.contrib.eager")
export(
    "autodiff.custom_gradient",
    "_eager_mode_decorator=call_decorated _graph_mode_decorator=call_decorated",
    to="python.ops.custom_gradient",
)
export("autodiff.custom_gradient", "record_operation", to="python.eager.record python.eager.tape")
export("autodiff.custom_gradient", "VariableWatcher", to="python.eager.record")
export("autodiff.forward", "ForwardAccumulator", to="v2.autodiff python.eager.forwardprop")
export(
    "autodiff.eager_functions",
    "implicit_grad implicit_val_and_grad gradients_function val_and_grad_function make_vjp",
    to="python.eager.backprop",
)
export(
    "autodiff.eager_functions",
    """implicit_gradients=implicit_grad implicit_value_and_gradients=implicit_val_and_grad gradients_function
    value_and_gradients_function=val_and_grad_function""",
    to="tf1.contrib.eager",
)
export("autodiff.tape", "GradientTape", to="tf1.contrib.eager")
export("types.switches", "enable_eager_execution", to="tf1.contrib.eager")
export("graph.context", "executing_eagerly in_eager_mode=executing_eagerly", to="tf1.contrib.eager")
export("variables.resource", "Variable=ResourceVariable", to="tf1.contrib.eager")
export("v1.contrib.network", "Network", to="tf1.contrib.eager")
export(
    "v1.contrib.hparams", "HParams parse_values", to="tf1.contrib.training tf1.contrib.training.python.training.hparam"
)
export("functions.defun", "Defun get_extra_inputs get_extra_args get_extra_vars", to="python.framework.function")
export("saving.graphs.wrapped_graph_def", "function_from_graph_def", to="python.eager.wrap_function")
export(
    "ops.control_flow.graph_jacobian",
    "jacobian batch_jacobian",
    to="python.ops.parallel_for python.ops.parallel_for.gradients",
)
