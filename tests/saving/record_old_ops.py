"""Run with TensorFlow 1.15 to record `old_ops.zip`: graphs of ops that programs no longer build, and their results.

Each graph takes "x" and "flag". Its collection "steps" holds ops to run first, and "results" what to fetch.
"""

import json
import os
import zipfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib.layers.python.ops.sparse_feature_cross_op import sparse_feature_cross
from tensorflow.contrib.seq2seq.python.ops.beam_search_ops import gather_tree
from tensorflow.python.framework import function, test_util
from tensorflow.python.ops import control_flow_ops, data_flow_ops

X = np.linspace(-1, 2, 12, dtype=np.float32).reshape(3, 4)
EARLY = 2  # a graph version in which no op is retired yet
raw = tf.raw_ops


def first(op):
    tf.add_to_collection("steps", op)


def with_gradient(y, *xs):
    return [y] + [tf.convert_to_tensor(each) for each in tf.gradients(y * y, list(xs))]


def numbers(*shape):
    return tf.constant(np.sin(np.arange(np.prod(shape)) * 1.7 + len(shape)).reshape(shape), tf.float32)


def merge_of_three(x, flag):
    chosen = tf.where(flag, 2, 0)
    fails_unless_taken = lambda y: tf.gather(y, [0, 1, chosen * 9 + 2])  # noqa: E731
    functions = [fails_unless_taken, tf.exp, tf.sin]
    y, index = control_flow_ops.merge(
        [f(control_flow_ops.switch(x, tf.equal(chosen, case))[1]) for case, f in enumerate(functions)]
    )
    return [y, index]


def merge_of_nested_switches(x, flag):
    off, on = control_flow_ops.switch(x, flag)
    small, large = control_flow_ops.switch(on * 2, tf.reduce_sum(on) > 1)
    return list(control_flow_ops.merge([small + 1, tf.square(large), -off]))


def merge_inside_a_conditional(x, flag):
    return [tf.cond(x[0, 0] < 0, lambda: merge_of_three(x, flag)[0], lambda: x)]


def first_arrays(x, flag):
    test_util.set_producer_version(x.graph, EARLY)
    rows, doubled = (raw.TensorArray(size=3, dtype=tf.float32) for _ in range(2))
    filled = raw.TensorArrayUnpack(handle=rows, value=x, flow_in=0.0)

    def step(i, flow):
        row = raw.TensorArrayRead(handle=rows, index=i, flow_in=filled, dtype=tf.float32)
        return i + 1, raw.TensorArrayWrite(handle=doubled, index=2 - i, value=row * 2, flow_in=flow)

    flow = tf.while_loop(lambda i, _: i < 3, step, [0, 0.0], [tf.TensorShape([]), tf.TensorShape(None)])[1]
    size = raw.TensorArraySize(handle=doubled, flow_in=flow)
    return [raw.TensorArrayPack(handle=doubled, flow_in=flow, dtype=tf.float32), size]


def second_arrays(x, flag):
    test_util.set_producer_version(x.graph, EARLY)
    array = raw.TensorArrayV2(size=3, dtype=tf.float32, clear_after_read=False)
    flow = raw.TensorArrayScatterV2(handle=array, indices=[2, 0, 1], value=x, flow_in=0.0)
    gathered = raw.TensorArrayGatherV2(handle=array, indices=[1, 2], flow_in=flow, dtype=tf.float32)
    gradients = raw.TensorArrayGradV2(handle=array, flow_in=flow, source="gradients")
    for row in (x[0], x[1]):
        flow = raw.TensorArrayWriteV2(handle=gradients, index=1, value=row, flow_in=flow)
    summed = raw.TensorArrayReadV2(handle=gradients, index=1, flow_in=flow, dtype=tf.float32)
    return [gathered, summed, *raw.TensorArrayConcatV2(handle=array, flow_in=flow, dtype=tf.float32)]


def queue_and_reader(x, flag):
    test_util.set_producer_version(x.graph, EARLY)
    rows = raw.FIFOQueue(component_types=[tf.float32], shapes=[[4]])
    first(raw.QueueEnqueueMany(handle=rows, components=[x]))
    names = raw.FIFOQueue(component_types=[tf.string])
    first(raw.QueueEnqueue(handle=names, components=[tf.constant("41")]))
    _, text = raw.ReaderRead(reader_handle=raw.IdentityReader(), queue_handle=names)
    return [*raw.QueueDequeueMany(handle=rows, n=2, component_types=[tf.float32]), tf.strings.to_number(text)]


def table(x, flag):
    handle = raw.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
    first(raw.InitializeTable(table_handle=handle, keys=["a", "b"], values=tf.constant([3, 4], tf.int64)))
    found = raw.LookupTableFind(table_handle=handle, keys=["b", "c"], default_value=tf.constant(-1, tf.int64))
    return [found, raw.LookupTableSize(table_handle=handle)]


def staging(x, flag):
    area = data_flow_ops.StagingArea([tf.float32])
    first(area.put([x]))
    first(area.put([x * 2]))
    (taken,) = area.get()
    with tf.control_dependencies([taken]):
        return [taken, area.size()]


def temporary_variable(x, flag):
    total = tf.assign_add(tf.assign(raw.TemporaryVariable(shape=[3, 4], dtype=tf.float32, var_name="t"), x), x * x)
    return [raw.DestroyTemporaryVariable(ref=total, var_name="t")]


def block_cells(x, flag):
    cells = [tf.contrib.rnn.LSTMBlockCell(2, use_peephole=True), tf.contrib.rnn.GRUBlockCellV2(3)]
    with tf.variable_scope("all", initializer=lambda shape, **_: numbers(*shape)):
        y = tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell(cells), x[:, :, None], dtype=tf.float32)[0]
        y = tf.contrib.rnn.LSTMBlockFusedCell(2, use_peephole=True)(y, dtype=tf.float32)[0]
    tf.add_to_collection("differentiated", y)
    return with_gradient(y, x, *tf.trainable_variables())


def beams(x, flag):
    random = np.random.RandomState(0)
    return [
        gather_tree(random.randint(6, size=[5, 3, 4]).astype("i4"), random.randint(4, size=[5, 3, 4]), [5, 2, 0], 3)
    ]


def input_pipeline(x, flag):
    def record(i):
        ids = tf.train.Feature(int64_list=tf.train.Int64List(value=range(i % 3)))
        size = tf.train.Feature(float_list=tf.train.FloatList(value=[i]))
        return tf.train.Example(features=tf.train.Features(feature={"ids": ids, "size": size})).SerializeToString()

    specs = {"size": tf.FixedLenFeature([], tf.float32), "ids": tf.VarLenFeature(tf.int64)}
    data = tf.data.Dataset.from_tensor_slices([record(i) for i in range(9)]).shuffle(9, seed=1).repeat()
    data = data.interleave(lambda one: tf.data.Dataset.from_tensors(one).repeat(2), 3, num_parallel_calls=2)
    data = data.apply(tf.data.experimental.map_and_batch(tf.identity, 5))
    data = data.apply(tf.data.experimental.parse_example_dataset(specs)).prefetch(1)
    options = tf.data.Options()
    options.experimental_threading.private_threadpool_size = options.experimental_threading.max_intra_op_parallelism = 1
    iterator = data.with_options(options).make_initializable_iterator()
    first(iterator.initializer)
    features = iterator.get_next()
    first(features["size"].op)
    return [features["size"], tf.sparse.to_dense(features["ids"], -1)]


def sparse_batches(x, flag):
    one = tf.SparseTensor([[1], [3]], x[0, :2], [4])
    batch = tf.train.batch([one], 2)
    for _ in range(2):
        first(tf.get_collection(tf.GraphKeys.QUEUE_RUNNERS)[0].enqueue_ops[0])
    return [tf.sparse.to_dense(batch)]


def _node(kind, inputs, **attrs):
    def encoded(value):
        if isinstance(value, list):
            return tf.AttrValue(list={"s" if isinstance(value[0], bytes) else "i": value})
        return tf.AttrValue(**{"s" if isinstance(value, bytes) else "i": value})

    attrs = {name: encoded(value) for name, value in attrs.items()}
    attrs["T"] = tf.AttrValue(type=tf.float32.as_datatype_enum)
    return tf.get_default_graph().create_op(kind, inputs, name="fused", attrs=attrs).outputs[0]


def fused(x, flag):
    image, window = tf.reshape(x, [1, 3, 2, 2]), {"strides": [1, 1, 1, 1], "padding": b"SAME"}
    statistics = [numbers(3), numbers(3) * 2, numbers(3) - 1, numbers(3) + 2]
    return [
        _node("_FusedMatMul", [x, numbers(4, 3), numbers(3)], num_args=1, fused_ops=[b"BiasAdd", b"Elu"]),
        _node(
            "_FusedConv2D",
            [image, numbers(2, 2, 2, 3), numbers(3)],
            num_args=1,
            fused_ops=[b"BiasAdd", b"Relu6"],
            **window,
        ),
        _node(
            "_FusedConv2D",
            [image, numbers(2, 2, 2, 3), *statistics],
            num_args=4,
            fused_ops=[b"FusedBatchNorm"],
            **window,
        ),
    ]


def function_gradient(x, flag):
    return with_gradient(
        function.Defun(tf.float32, tf.int32, func_name="f")(lambda y, n: tf.sin(y) * tf.to_float(n))(x, 3), x
    )


def earlier_forms(x, flag):
    test_util.set_producer_version(x.graph, 1)
    images, rows = tf.reshape(x, [1, 3, 2, 2]), raw.TensorListScatter(tensor=x, indices=[1, 2, 0], element_shape=[4])
    words = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], ["a", "b", "c"], [2, 2])
    return [
        raw.AdjustContrast(images=images, contrast_factor=2.0, min_value=-1.0, max_value=2.0),
        raw.QuantizeAndDequantize(input=x, num_bits=3),
        raw.BatchMatrixInverse(input=[[[1.0, 2.0], [3.0, 5.0]]]),
        *raw.TensorListConcat(input_handle=rows, element_dtype=tf.float32, element_shape=[4]),
        *raw.BoostedTreesBucketize(float_values=[tf.reshape(x, [-1])], bucket_boundaries=[[-1.0, 0.0, 1.0]]),
        sparse_feature_cross([words, words], True, 100, hash_key=7).values,
        sparse_feature_cross([words, words], True, 100).values,
    ]


def eight_bits(x, flag):
    images = tf.quantize(tf.reshape(x, [1, 3, 4, 1]), -1.0, 2.0, tf.quint8, "MIN_FIRST")
    filters = tf.quantize(numbers(2, 2, 1, 3), -1.0, 1.0, tf.quint8, "MIN_FIRST")
    wide = tf.nn.quantized_conv2d(images[0], filters[0], *images[1:], *filters[1:], [1, 1, 1, 1], "SAME")
    narrow = raw.QuantizeDownAndShrinkRange(input=wide[0], input_min=wide[1], input_max=wide[2], out_type=tf.quint8)
    return [tf.dequantize(*tf.nn.quantized_avg_pool(*narrow, [1, 2, 2, 1], [1, 1, 1, 1], "SAME"), mode="MIN_FIRST")]


def resampler(x, flag):
    images, points = tf.reshape(x, [2, 3, 2, 1]), numbers(2, 5, 3, 2) * 3 + 1
    return with_gradient(tf.contrib.resampler.resampler(images, points), x, points)


CASES = [
    merge_of_three, merge_of_nested_switches, merge_inside_a_conditional, first_arrays, second_arrays,
    queue_and_reader, table, staging, temporary_variable, block_cells, beams, input_pipeline, sparse_batches, fused,
    function_gradient, earlier_forms, eight_bits, resampler,
]  # fmt: skip


def computed(stored, flag):
    with tf.Graph().as_default() as graph, tf.Session() as sess:
        test_util.set_producer_version(graph, stored.graph_def.versions.producer)
        tf.train.import_meta_graph(stored)
        feeds = {"x:0": X, "flag:0": flag}
        for step in [tf.global_variables_initializer(), *tf.get_collection("steps")]:
            sess.run(step, feeds)
        return [each.tolist() for each in sess.run(tf.get_collection("results"), feeds)]


with zipfile.ZipFile(os.path.join(os.path.dirname(__file__), "old_ops.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
    for case in CASES:
        with tf.Graph().as_default():
            for result in case(tf.placeholder(tf.float32, [None, 4], "x"), tf.placeholder(tf.bool, [], "flag")):
                tf.add_to_collection("results", result)
            # The fused ops have no definition in Python, so the list of ops is given.
            stored = tf.train.export_meta_graph(
                meta_info_def=tf.MetaGraphDef.MetaInfoDef(stripped_op_list={"op": [{"name": "NoOp"}]})
            )
        archive.writestr(f"{case.__name__}.meta", stored.SerializeToString())
        archive.writestr(f"{case.__name__}.json", json.dumps([computed(stored, flag) for flag in (False, True)]))
