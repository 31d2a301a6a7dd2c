"""Queues, readers, input threads, parsing and lookup tables."""

from tfcompat.namespaces.table import export

_TRAIN = "v1.train python.training.training"
_RUNNERS = "v1.train.queue_runner python.training.queue_runner python.training.queue_runner_impl"

export("training.coordinator", "Coordinator", to=f"v2.train {_TRAIN} python.training.coordinator")
export("training.coordinator", "LooperThread", to=f"{_TRAIN} python.training.coordinator")
export("training.queue_runner", "QueueRunner add_queue_runner start_queue_runners", to=f"{_TRAIN} {_RUNNERS}")
export(
    "data.queues",
    "QueueBase FIFOQueue PaddingFIFOQueue RandomShuffleQueue PriorityQueue",
    to="tf.queue v1 python.ops.data_flow_ops",
)
export("data.queues", "QueueBase PaddingFIFOQueue RandomShuffleQueue PriorityQueue", to="v1.io")
export("data.queues", "GPUCompatibleFIFOQueue=FIFOQueue", to="python.ops.data_flow_ops")

_PARSING = "python.ops.parsing_ops"
_FEATURES = f"tf.io {_PARSING} python.ops.parsing_config"

export(
    "ops.parsing_features", "FixedLenFeature FixedLenSequenceFeature SparseFeature VarLenFeature", to=f"v1 {_FEATURES}"
)
export("ops.parsing_features", "RaggedFeature", to=_FEATURES)
export("ops.parsing", "parse_example parse_single_example decode_csv", to="v2.io")
export(
    "ops.parsing",
    "parse_example=parse_example_v1 parse_single_example=parse_single_example_v1 decode_csv=decode_csv_v1",
    to=f"v1 v1.io {_PARSING}",
)
export(
    "ops.parsing",
    "parse_example_v2=parse_example parse_single_example_v2=parse_single_example decode_csv_v2=decode_csv",
    to=_PARSING,
)
export("ops.parsing", "parse_single_sequence_example decode_json_example parse_tensor", to=f"tf.io v1 {_PARSING}")
export("ops.parsing", "parse_sequence_example", to=f"tf.io {_PARSING}")
export("ops.parsing", "serialize_tensor", to=f"tf.io v1 {_PARSING} python.ops.io_ops")
