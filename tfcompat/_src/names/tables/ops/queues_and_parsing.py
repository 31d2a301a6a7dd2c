"""Queues, readers, input threads, parsing and lookup tables."""

from tfcompat._src.names.table import export

_TRAIN = "v1.train python.training.training"
_RUNNERS = "v1.train.queue_runner python.training.queue_runner python.training.queue_runner_impl"

export("v1.train.coordinator", "Coordinator", to=f"v2.train {_TRAIN} python.training.coordinator")
export("v1.train.coordinator", "LooperThread", to=f"{_TRAIN} python.training.coordinator")
export("queues.queue_runner", "QueueRunner add_queue_runner start_queue_runners", to=f"{_TRAIN} {_RUNNERS}")
export(
    "queues.queues",
    "QueueBase FIFOQueue PaddingFIFOQueue RandomShuffleQueue PriorityQueue",
    to="tf.queue v1 python.ops.data_flow_ops",
)
export("queues.queues", "QueueBase PaddingFIFOQueue RandomShuffleQueue PriorityQueue", to="v1.io")
export("queues.queues", "GPUCompatibleFIFOQueue=FIFOQueue", to="python.ops.data_flow_ops")

_PARSING = "python.ops.parsing_ops"
_FEATURES = f"tf.io {_PARSING} python.ops.parsing_config"

export(
    "ops.io.parsing_features",
    "FixedLenFeature FixedLenSequenceFeature SparseFeature VarLenFeature",
    to=f"v1 {_FEATURES}",
)
export("ops.io.parsing_features", "RaggedFeature", to=_FEATURES)
export("ops.io.parsing", "parse_example parse_single_example decode_csv", to="v2.io")
export(
    "ops.io.parsing",
    "parse_example=parse_example_v1 parse_single_example=parse_single_example_v1 decode_csv=decode_csv_v1",
    to=f"v1 v1.io {_PARSING}",
)
export(
    "ops.io.parsing",
    "parse_example_v2=parse_example parse_single_example_v2=parse_single_example decode_csv_v2=decode_csv",
    to=_PARSING,
)
export("ops.io.parsing", "parse_single_sequence_example decode_json_example parse_tensor", to=f"tf.io v1 {_PARSING}")
export("ops.io.parsing", "parse_sequence_example", to=f"tf.io {_PARSING}")
export("ops.io.parsing", "serialize_tensor", to=f"tf.io v1 {_PARSING} python.ops.io_ops")

_INPUT = f"{_TRAIN} python.training.input"

export(
    "queues.readers",
    "ReaderBase IdentityReader WholeFileReader TextLineReader TFRecordReader FixedLengthRecordReader",
    to="v1 python.ops.io_ops",
)
export(
    "v1.train.input_producers",
    "match_filenames_once limit_epochs input_producer string_input_producer range_input_producer slice_input_producer",
    to=_INPUT,
)
export("v1.train.input_producers", "match_filenames_once", to="tf.io")
export("v1.train.input_batches", "batch batch_join shuffle_batch shuffle_batch_join", to=_INPUT)
export("v1.train.input_batches", "maybe_batch maybe_batch_join maybe_shuffle_batch maybe_shuffle_batch_join", to=_INPUT)

_LOOKUP = "python.ops.lookup_ops"
_OLD_LOOKUP = f"{_LOOKUP} tf1.contrib.lookup"

export(
    "lookup.initializers",
    "KeyValueTensorInitializer TextFileIndex TextFileInitializer",
    to=f"tf.lookup {_OLD_LOOKUP}",
)
export(
    "lookup.initializers",
    "TableInitializerBase TextFileIdTableInitializer TextFileStringTableInitializer",
    to=_OLD_LOOKUP,
)
export("lookup.initializers", "check_table_dtypes", to=_LOOKUP)
export("lookup.initializers", "tables_initializer", to="v1.initializers")
export("lookup.initializers", "tables_initializer initialize_all_tables=tables_initializer", to=f"v1 {_LOOKUP}")
export("lookup.static_tables", "StaticHashTable StaticVocabularyTable", to=f"v2.lookup {_LOOKUP}")
export(
    "lookup.static_tables",
    "StaticHashTable=StaticHashTableV1 StaticVocabularyTable=StaticVocabularyTableV1",
    to="v1.lookup",
)
export(
    "lookup.static_tables",
    "StaticHashTableV1 StaticVocabularyTableV1 index_table_from_tensor index_to_string_table_from_tensor",
    to=_LOOKUP,
)
export(
    "lookup.static_tables",
    """LookupInterface InitializableLookupTableBase HashTable IdTableWithHashBuckets HasherSpec FastHashSpec
    StrongHashSpec index_table_from_file index_to_string_table_from_file""",
    to=_OLD_LOOKUP,
)
export("lookup.mutable_tables", "MutableHashTable DenseHashTable", to=f"tf.lookup.experimental {_LOOKUP}")
export("lookup.mutable_tables", "MutableHashTable MutableDenseHashTable=DenseHashTable", to="tf1.contrib.lookup")
export("lookup.static_tables", "string_to_index_table_from_file=index_table_from_file", to="tf1.contrib.lookup")
export(
    "v1.contrib.lookup",
    """index_table_from_tensor index_to_string_table_from_tensor string_to_index index_to_string
    string_to_index_table_from_tensor=index_table_from_tensor""",
    to="tf1.contrib.lookup",
)
export("ops.io.parsing", "decode_compressed", to="tf.io v1")
export("ops.io.protos", "decode_proto encode_proto", to="tf.io python.ops.proto_ops")
