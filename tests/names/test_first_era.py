"""What code written for TensorFlow 1.15 sees when it looks at its objects."""

import collections
import inspect
import pickle

import numpy as np

import tfcompat


def test_tensor_is_the_exact_type_in_a_graph_and_covers_eager_tensors(tf1):
    x = tf1.placeholder(tf1.float32, [None, 2])
    assert type(x) is type(x + 1) is tf1.Tensor and type(x).__name__ == "Tensor"
    assert isinstance(x, tfcompat.Tensor) and not isinstance(tf1.Variable(1), tf1.Tensor)
    with tfcompat.__internal__.eager_context.eager_mode():
        assert isinstance(tf1.constant(1), tf1.Tensor) and issubclass(type(tf1.constant(1)), tf1.Tensor)


def test_private_attributes(tf1):
    x = tf1.placeholder(tf1.float32, [None, 2], "x")
    graph = x.graph
    assert x._op is x.op is graph._nodes_by_name["x"] is graph._nodes_by_id[x.op._id]
    assert (x._rank(), x._shape_as_list(), x._dtype, x.op._output_types) == (2, [None, 2], tf1.float32, [1])
    graph.finalize()
    graph._finalized, graph._name_stack = False, "outer"
    assert tf1.identity(x).name == "outer/Identity:0"


def test_early_names_for_the_mode(tf1):
    from tfcompat.tensorflow.python.eager import context

    assert context.in_graph_mode() and not context.in_eager_mode()
    with context.eager_mode():
        assert context.in_eager_mode() and not context.in_graph_mode()


def test_functions_have_the_parameters_of_1_15(tf1):
    assert inspect.getfullargspec(tf1.compat.v2.ones).args == ["shape", "dtype", "name"]
    assert "layout" in inspect.signature(tfcompat.ones).parameters
    assert tf1.nn.top_k([1.0, 2.0], 1, True, "best").values.op.name == "best"
    assert tf1.matmul is tf1.linalg.matmul
    for value in (
        tf1.Tensor,
        tf1.matmul,
        tf1.zeros,
        tf1.shape,
        tf1.compat.v2.size,
        tf1.zeros_like,
        tf1.compat.v2.zeros_like,
        tf1.math.top_k,
    ):
        assert pickle.loads(pickle.dumps(value)) is value


def test_fetches_in_a_dict_whose_keys_do_not_sort(tf1):
    one = tf1.constant(1)
    with tf1.Session() as session:
        assert session.run({one: one, "b": {2: one + 1, None: one}}) == {one: 1, "b": {2: 2, None: 1}}
        assert session.run(collections.defaultdict(list, a=one)).default_factory is list


def test_a_variant_of_adam_overrides_the_shared_sparse_update(tf1):
    class Plain(tf1.train.AdamOptimizer):
        def _apply_sparse_shared(self, grad, var, indices, scatter_add):
            return scatter_add(var, indices, -grad * grad)

    for use_resource in (False, True):
        table = tf1.Variable(np.zeros(2, np.float32), use_resource=use_resource)
        step = Plain().minimize(tf1.reduce_sum(tf1.gather(table, [1, 1])), var_list=[table])
        with tf1.Session() as session:
            session.run(tf1.global_variables_initializer())
            session.run(step)
            assert session.run(table).tolist() == [0, -4]


def test_events_writer_and_memory_stats(tf1, tmp_path):
    from tfcompat.tensorflow.python import pywrap_tensorflow

    writer = pywrap_tensorflow.EventsWriter(bytes(tmp_path / "events"))
    writer.WriteEvent(tf1.Event(step=7))
    writer.Close()
    (path,) = tmp_path.glob("events.out.tfevents.*")
    assert [event.step for event in tf1.train.summary_iterator(str(path))] == [0, 7]
    with tf1.Session() as session, tf1.device("/CPU:0"):
        assert session.run(tf1.contrib.memory_stats.MaxBytesInUse()) == 0


def test_contribs_mirrored_strategy_counts_gpus_and_gives_each_a_whole_batch(tf1):
    assert tf1.contrib.distribute.MirroredStrategy(num_gpus_per_worker=0).num_replicas_in_sync == 1
    strategy = tf1.contrib.distribute.MirroredStrategy(num_gpus=2)
    with strategy.scope():
        iterator = strategy.make_dataset_iterator(tf1.data.Dataset.range(8).batch(2))
        batches = strategy.experimental_local_results(iterator.get_next())
    with tf1.Session() as session:
        session.run(iterator.initialize())
        np.testing.assert_array_equal(session.run(batches), [[0, 1], [2, 3]])
