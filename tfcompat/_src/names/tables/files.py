"""Public names for files, records and tensor protos."""

from tfcompat._src.names.table import export

export("types.tensor_proto", "make_tensor_proto make_ndarray", to="tf")
export(
    "types.tensor_proto",
    "make_tensor_proto MakeNdarray=make_ndarray ShapeEquals=shape_equals TensorShapeProtoToList=shape_proto_to_list",
    to="python.framework.tensor_util",
)
export("types.tensor_proto", "make_tensor_proto make_ndarray", to="tf1.contrib.util")

export(
    "formats.files.gfile",
    "copy exists get_registered_schemes glob isdir join listdir makedirs mkdir remove rename rmtree stat walk",
    to="tf.io.gfile",
)
export("formats.files.file_object", "GFile", to="tf.io.gfile")
export("formats.files.file_object", "GFile FastGFile=GFile Open=GFile", to="v1.gfile python.platform.gfile")
export(
    "formats.files.gfile_v1",
    "Copy=copy DeleteRecursively=delete_recursively Exists=file_exists Glob=get_matching_files "
    "IsDirectory=is_directory ListDirectory=list_directory MakeDirs=recursive_create_dir MkDir=create_dir "
    "Remove=delete_file Rename=rename Stat=stat Walk=walk",
    to="v1.gfile python.platform.gfile",
)
export("formats.files.file_object", "FileIO", to="python.lib.io.file_io")
export(
    "formats.files.gfile_v1",
    "copy create_dir delete_file delete_recursively file_exists get_matching_files is_directory list_directory "
    "recursive_create_dir rename stat walk",
    to="python.lib.io.file_io",
)
export(
    "formats.files.gfile",
    "atomic_write_string_to_file file_crc32 filecmp=same_content get_registered_schemes has_atomic_move join "
    "read_file_to_string write_string_to_file copy_v2=copy create_dir_v2=mkdir delete_file_v2=remove "
    "delete_recursively_v2=rmtree file_exists_v2=exists get_matching_files_v2=glob is_directory_v2=isdir "
    "list_directory_v2=listdir recursive_create_dir_v2=makedirs rename_v2=rename stat_v2=stat walk_v2=walk",
    to="python.lib.io.file_io",
)

_RECORD_MODULES = "v1.io v1.python_io python.lib.io.tf_record python.lib.io.python_io"
export("formats.records", "TFRecordOptions TFRecordWriter", to=f"v2.io {_RECORD_MODULES}")
export("formats.records", "TFRecordCompressionType tf_record_iterator", to=_RECORD_MODULES)
export("formats.records", "tf_record_random_reader", to="python.lib.io.tf_record")
export("formats.events", "summary_iterator", to="v1.train python.summary.summary_iterator python.training.training")

export("formats.checkpoint.checkpoints", "checkpoint_format set_checkpoint_format", to="own")
export("formats.checkpoint.orbax_handler", "TensorFlowCheckpointHandler TensorFlowRestore TensorFlowSave", to="own")

export("ops.io.files", "read_file write_file matching_files", to="tf.io v1 python.ops.io_ops")
export(
    "graph.raw", "restore_v2=RestoreV2 save_v2=SaveV2 merge_v2_checkpoints=MergeV2Checkpoints", to="python.ops.io_ops"
)
