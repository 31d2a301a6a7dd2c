"""Public names for graphs in files, `Saver`, checkpoint look-up and TensorFlow 1's SavedModel."""

from tfcompat._src.names.table import export, export_module

export("saving.graphs.graph_import", "import_graph_def", to="tf tf.graph_util python.framework.importer")
export(
    "saving.graphs.proto_files",
    "write_graph",
    to="tf.io v1.train python.framework.graph_io python.training.training_util",
)
_GRAPH_UTIL = "python.framework.graph_util python.framework.graph_util_impl"
export(
    "saving.graphs.graph_util",
    "extract_sub_graph must_run_on_cpu remove_training_nodes tensor_shape_from_node_def_name",
    to=f"v1.graph_util {_GRAPH_UTIL}",
)
export("saving.graphs.graph_util", "graph_defs_equal", to=_GRAPH_UTIL)
export(
    "saving.graphs.freezing",
    "convert_variables_to_constants",
    to=f"v1.graph_util {_GRAPH_UTIL} python.framework.convert_to_constants",
)
export(
    "saving.freezing_tools",
    "convert_variables_to_constants_v2 convert_variables_to_constants_v2_as_graph",
    to="python.framework.convert_to_constants",
)
export(
    "saving.freezing_tools",
    "_FunctionConverterData=FunctionConverterData _FunctionConverterDataInEager=FunctionConverterData "
    "_FunctionConverterDataInGraph=FunctionConverterData "
    "_replace_variables_by_constants=replace_variables_by_constants",
    to="python.framework.convert_to_constants",
)
export("saving.graphs.simplifying", "OptimizeGraph=optimize_graph", to="python.grappler.tf_optimizer")
export("saving.graphs.definitions", "function_def_to_graph", to="python.framework.function_def_to_graph")
export("saving.graphs.definitions", "ApiDefMap", to="python.framework.c_api_util")
export("saving.freezing_tools", "freeze_graph", to="python.tools.freeze_graph")
export_module("saving.graphs.meta_graph", to="python.framework.meta_graph")
export(
    "saving.saver.meta_graph_import",
    "copy_scoped_meta_graph import_scoped_meta_graph import_scoped_meta_graph_with_return_elements",
    to="python.framework.meta_graph",
)
export("saving.graphs.collection_defs", "register_proto_function", to="python.framework.ops")

_SAVER = "python.training.saver"
_STATE = f"python.checkpoint.checkpoint_management python.training.checkpoint_management {_SAVER}"
export("saving.saver.saver", "Saver export_meta_graph", to="v1.train")
export("saving.saver.meta_graph_import", "import_meta_graph", to=f"v1.train {_SAVER}")
export_module("saving.saver.saver", to=_SAVER)
export("saving.saver.saver_ops", "BulkSaverBuilder=BaseSaverBuilder", to=_SAVER)
export("saving.saver.saveables", "SaveSpec SaveableObject", to="python.training.saving.saveable_object")
export(
    "saving.saver.saveables",
    "ReferenceVariableSaveable ResourceVariableSaveable op_list_to_dict saveable_objects_for_op set_cpu0 "
    "validate_and_slice_inputs",
    to="python.training.saving.saveable_object_util",
)
export("saving.saver.checkpoint_state", "get_checkpoint_state latest_checkpoint", to=f"tf.train {_STATE}")
export(
    "saving.saver.checkpoint_state",
    "checkpoint_exists generate_checkpoint_state_proto get_checkpoint_mtimes remove_checkpoint update_checkpoint_state",
    to=f"v1.train {_STATE}",
)
export(
    "saving.saver.checkpoint_state",
    "checkpoint_exists_internal=checkpoint_exists meta_graph_filename update_checkpoint_state_internal",
    to=_STATE,
)
_UTILS = "python.training.checkpoint_utils"
export(
    "saving.saver.checkpoint_reader",
    "list_variables load_checkpoint load_variable",
    to=f"tf.train {_UTILS}",
)
export("saving.saver.checkpoint_reader", "checkpoints_iterator", to=f"tf.train tf1.contrib.training {_UTILS}")
export("saving.saver.checkpoint_reader", "wait_for_new_checkpoint", to=f"tf1.contrib.training {_UTILS}")
export("saving.saver.checkpoint_reader", "NewCheckpointReader", to="v1.train")
export(
    "saving.saver.checkpoint_reader",
    "CheckpointReader NewCheckpointReader",
    to="python.training.py_checkpoint_reader python.pywrap_tensorflow",
)
export("saving.saver.checkpoint_reader", "print_tensors_in_checkpoint_file", to="python.tools.inspect_checkpoint")
export("saving.saver.checkpoint_initializers", "init_from_checkpoint", to=f"v1.train {_UTILS}")
export("saving.saver.checkpoint_initializers", "warm_start", to="v1.train python.training.warm_starting_util")

export(
    "saving.saved_model_constants",
    "ASSETS_DIRECTORY ASSETS_KEY DEBUG_DIRECTORY DEBUG_INFO_FILENAME_PB SAVED_MODEL_FILENAME_PB "
    "SAVED_MODEL_FILENAME_PBTXT SAVED_MODEL_SCHEMA_VERSION VARIABLES_DIRECTORY VARIABLES_FILENAME",
    to="tf.saved_model v1.saved_model.constants",
)
export("saving.saved_model_constants", "LEGACY_INIT_OP_KEY MAIN_OP_KEY", to="v1.saved_model v1.saved_model.constants")
export("saving.saved_model_constants", "GPU SERVING TPU TRAINING", to="tf.saved_model v1.saved_model.tag_constants")
export(
    "saving.saved_model_constants",
    "CLASSIFY_INPUTS CLASSIFY_METHOD_NAME CLASSIFY_OUTPUT_CLASSES CLASSIFY_OUTPUT_SCORES "
    "DEFAULT_SERVING_SIGNATURE_DEF_KEY PREDICT_INPUTS PREDICT_METHOD_NAME PREDICT_OUTPUTS REGRESS_INPUTS "
    "REGRESS_METHOD_NAME REGRESS_OUTPUTS",
    to="tf.saved_model v1.saved_model.signature_constants",
)
export_module(
    "saving.saved_model_constants",
    to="python.saved_model.constants python.saved_model.tag_constants python.saved_model.signature_constants",
)
export_module("saving.metrics", to="python.saved_model.pywrap_saved_model.metrics")

export("saving.saved_model.builder", "Builder=SavedModelBuilder main_op_with_restore simple_save", to="v1.saved_model")
export("saving.saved_model.builder", "SavedModelBuilder", to="v1.saved_model.builder python.saved_model.builder")
export(
    "saving.saved_model.builder", "main_op main_op_with_restore", to="v1.saved_model.main_op python.saved_model.main_op"
)
export("saving.saved_model.builder", "simple_save", to="python.saved_model.simple_save")
export(
    "saving.saved_model.builder",
    "SavedModelBuilder _SAVE_BUILDER_LABEL copy_assets_to_destination_dir get_asset_filename_to_add",
    to="python.saved_model.builder_impl",
)
export("saving.saved_model_paths", "contains_saved_model", to="tf.saved_model python.saved_model.loader_impl")
_LOADER = "v1.saved_model v1.saved_model.loader python.saved_model.loader python.saved_model.loader_impl"
export("saving.saved_model.loader", "load", to=_LOADER)
export("saving.saved_model_paths", "maybe_saved_model_directory=contains_saved_model", to=_LOADER)
export(
    "saving.saved_model.loader",
    "SavedModelLoader _LOADER_LABEL get_asset_tensors get_init_op get_train_op parse_saved_model",
    to="python.saved_model.loader_impl",
)
export(
    "saving.saved_model_paths",
    "get_assets_dir get_variables_dir get_variables_path",
    to="python.saved_model.path_helpers",
)
export(
    "saving.saved_model.signature_defs",
    "build_tensor_info get_tensor_from_tensor_info",
    to="v1.saved_model v1.saved_model.utils",
)
export(
    "saving.saved_model.signature_defs",
    "build_signature_def classification_signature_def is_valid_signature predict_signature_def "
    "regression_signature_def",
    to="v1.saved_model v1.saved_model.signature_def_utils",
)
export_module(
    "saving.saved_model.signature_defs",
    to="python.saved_model.utils python.saved_model.utils_impl python.saved_model.signature_def_utils "
    "python.saved_model.signature_def_utils_impl",
)
export(
    "saving.saver.checkpoint_state",
    "update_checkpoint_state=update_checkpoint_state_internal",
    to="v2.__internal__.train",
)
