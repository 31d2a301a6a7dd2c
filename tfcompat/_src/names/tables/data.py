"""tf.data."""

from tfcompat._src.names.table import export, include

_OPS = "python.data.ops"
_CARDINALITIES = "INFINITE_CARDINALITY=INFINITE UNKNOWN_CARDINALITY=UNKNOWN"

export("data.dataset", "Dataset=DatasetV2", to=f"v2.data {_OPS}.dataset_ops")
export("data.dataset", "Dataset=DatasetV1", to="v1.data")
export("data.dataset", f"AUTOTUNE DatasetSpec {_CARDINALITIES}", to="tf.data")
export("data.dataset", f"AUTOTUNE from_variant to_variant {_CARDINALITIES}", to="tf.data.experimental")
export("data.dataset", "DatasetStructure=DatasetSpec", to="v1.data.experimental")
export(
    "data.dataset",
    "AUTOTUNE INFINITE UNKNOWN DatasetV1 DatasetV2 DatasetV1Adapter DatasetSpec _VariantDataset "
    "from_variant to_variant",
    to=f"{_OPS}.dataset_ops",
)
export("data.dataset", "DatasetV1 DatasetV2 DatasetSpec", to="python.types.data")

export("data.iterators", "Iterator=OwnedIterator", to="v2.data")
export("data.iterators", "IteratorSpec", to="v2.data")
export("data.iterators", "NumpyIterator", to=f"tf.data {_OPS}.dataset_ops")
export("data.iterators", "Iterator", to="v1.data")
export("data.iterators", "make_initializable_iterator make_one_shot_iterator", to=f"v1.data {_OPS}.dataset_ops")
export("data.iterators", "get_next_as_optional", to="tf.data.experimental tf1.contrib.data")
export("data.iterators", "Iterator=EagerIterator", to="tf1.contrib.eager tf1.contrib.eager.python.tfe")
export(
    "data.iterators",
    "GLOBAL_ITERATORS Iterator IteratorBase=OwnedIterator IteratorV2=OwnedIterator OwnedIterator IteratorSpec "
    "get_next_as_optional",
    to=f"{_OPS}.iterator_ops",
)

export("data.optional", "Optional", to="tf.experimental tf.data.experimental tf1.contrib.data")
export("data.optional", "OptionalSpec", to="tf")
export("data.optional", "OptionalStructure=OptionalSpec", to="v1.data.experimental")
export("data.optional", "Optional _OptionalImpl=Optional OptionalSpec", to=f"{_OPS}.optional_ops")

export("data.options", "Options", to=f"tf.data {_OPS}.options {_OPS}.dataset_ops")
export("data.options", "ThreadingOptions", to="tf.data")
export(
    "data.options",
    "AutoShardPolicy AutotuneAlgorithm AutotuneOptions DistributeOptions ExternalStatePolicy OptimizationOptions "
    "ServiceOptions ThreadingOptions",
    to=f"tf.data.experimental {_OPS}.options",
)

export(
    "data.structure",
    "get_output_types=get_legacy_output_types get_output_shapes=get_legacy_output_shapes "
    "get_output_classes=get_legacy_output_classes",
    to="v1.data",
)
export("data.structure", "get_structure", to="tf.data.experimental")
export("data.structure", "NoneTensorSpec", to="tf python.framework.none_tensor")
export(
    "data.structure",
    "get_structure get_legacy_output_types get_legacy_output_shapes get_legacy_output_classes",
    to=f"{_OPS}.dataset_ops",
)
export(
    "data.structure",
    "NoneTensorSpec are_compatible convert_legacy_structure from_compatible_tensor_list from_tensor_list "
    "get_flat_tensor_shapes get_flat_tensor_specs get_flat_tensor_types normalize_element to_batched_tensor_list "
    "to_tensor_list type_spec_from_value",
    to="python.data.util.structure",
)

for _name in ("TextLineDataset", "TFRecordDataset", "FixedLengthRecordDataset"):
    export("data.file_datasets", f"{_name}={_name}V2", to=f"v2.data {_OPS}.readers")
    export("data.file_datasets", f"{_name}={_name}V1", to="v1.data")
    export("data.file_datasets", f"{_name}V1 {_name}V2", to=f"{_OPS}.readers")

_EXPERIMENTAL = "python.data.experimental.ops"
_FIRST_ERA = "v1.data.experimental tf1.contrib.data"
_EVERY_ERA = "tf.data.experimental tf1.contrib.data"

export("data.dataset", "AUTOTUNE", to="tf1.contrib.data")
export("data.dataset", "INFINITE UNKNOWN", to=f"{_EXPERIMENTAL}.cardinality")
export("data.file_datasets", "CsvDataset=CsvDatasetV2", to=f"v2.data.experimental {_EXPERIMENTAL}.readers")
export("data.file_datasets", "CsvDataset=CsvDatasetV1", to=_FIRST_ERA)
export("data.file_datasets", "SqlDataset=SqlDatasetV2", to=f"v2.data.experimental {_EXPERIMENTAL}.readers")
export("data.file_datasets", "SqlDataset=SqlDatasetV1", to=_FIRST_ERA)
export(
    "data.tables",
    "DatasetInitializer index_table_from_dataset table_from_dataset",
    to=f"tf.data.experimental {_EXPERIMENTAL}.lookup_ops",
)
export("data.kernels.source", "SHARD_HINT", to=f"tf.data.experimental {_EXPERIMENTAL}.distribute")
export("data.experimental", "load save", to=f"v2.data.experimental {_EXPERIMENTAL}.io")
export("data.file_datasets", "TFRecordWriter", to=f"{_EVERY_ERA} {_EXPERIMENTAL}.writers")
for _name in ("make_csv_dataset", "make_batched_features_dataset"):
    export("data.csv_files", _name, to=f"v2.data.experimental {_EXPERIMENTAL}.readers")
    export("data.csv_files", f"{_name}={_name}_v1", to=_FIRST_ERA)
export("data.csv_files", "read_batch_features", to="tf1.contrib.data")
for _name in ("sample_from_datasets", "choose_from_datasets"):
    export("data.experimental", _name, to=f"v2.data.experimental {_EXPERIMENTAL}.interleave_ops")
    export("data.experimental", f"{_name}={_name}_v1", to=_FIRST_ERA)
export("data.experimental", "Counter=counter RandomDataset=RandomDatasetV2", to="v2.data.experimental")
export("data.experimental", "Counter=counter_v1 RandomDataset=RandomDatasetV1", to=_FIRST_ERA)
for _module, _names in {
    "batching": "dense_to_sparse_batch map_and_batch unbatch",
    "enumerate_ops": "enumerate_dataset",
    "error_ops": "ignore_errors",
    "get_single_element": "get_single_element",
    "grouping": "Reducer bucket_by_sequence_length group_by_reducer group_by_window",
    "interleave_ops": "parallel_interleave",
    "iterator_ops": "make_saveable_from_iterator",
    "parsing_ops": "parse_example_dataset",
    "prefetching_ops": "copy_to_device prefetch_to_device",
    "resampling": "rejection_resample",
    "scan_ops": "scan",
    "shuffle_ops": "shuffle_and_repeat",
    "unique": "unique",
}.items():
    export("data.experimental", _names, to=f"{_EVERY_ERA} {_EXPERIMENTAL}.{_module}")
for _module, _names in {
    "batching": "dense_to_ragged_batch",
    "cardinality": "assert_cardinality cardinality",
    "from_list": "from_list",
    "pad_to_cardinality": "pad_to_cardinality",
    "snapshot": "snapshot",
    "take_while_ops": "take_while",
}.items():
    export("data.experimental", _names, to=f"tf.data.experimental {_EXPERIMENTAL}.{_module}")
export("data.experimental", "at", to=f"v2.data.experimental {_EXPERIMENTAL}.random_access")
export(
    "data.experimental",
    "map_and_batch_with_legacy_function=map_and_batch TensorStructure=tensor_structure "
    "SparseTensorStructure=sparse_tensor_structure RaggedTensorStructure=ragged_tensor_structure",
    to="v1.data.experimental",
)
export(
    "data.experimental",
    "assert_element_shape batch_and_drop_remainder padded_batch_and_drop_remainder reduce_dataset "
    "sliding_window_batch sloppy_interleave",
    to="tf1.contrib.data",
)
export("data.experimental", "toggle_test_mode", to=f"{_OPS}.test_mode")

# Editors offer these packages, which hold the public names too, in place of `tf.data`.
include("v2.data.experimental", to="python.data.experimental")
include("v1.data.experimental", to="python.data.experimental")
include("v2.data", to="python.data")
include("v1.data", to="python.data")
export("data.experimental", "Counter=counter", to=f"{_EXPERIMENTAL}.counter")
export("data.experimental", "RandomDataset=RandomDatasetV2", to=f"{_EXPERIMENTAL}.random_ops")
