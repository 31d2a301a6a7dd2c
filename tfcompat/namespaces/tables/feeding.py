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
