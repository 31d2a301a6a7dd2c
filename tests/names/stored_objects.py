"""Objects that users store, each with a way to use it. `python stored_objects.py FOLDER` writes them all.

The files in `stored_2a08c69/` were written by that release.
"""

import collections
import pickle
import sys
from pathlib import Path

import numpy as np

import tfcompat as tf

v1 = tf.compat.v1
Pair = collections.namedtuple("Pair", "first second")
X = np.array([[1.0, -2.0], [0.5, 4.0]], np.float32)


def first_era():
    import tfcompat.v1

    v1.enable_v2_behavior()
    return tfcompat.v1


class Model(tf.Module):
    def __init__(self):
        super().__init__(name="model")
        self.layers = [tf.Variable(X, name="w"), {"b": tf.Variable([1.0, 2.0], trainable=False)}]
        self.pair, self.plain = Pair(tf.Variable(3.0), 1), (tf.Variable(4.0),)
        self.activation = tf.nn.relu

    @tf.function
    def __call__(self, x):
        return self.activation(x @ self.layers[0] + self.layers[1]["b"]) * self.pair.first + self.plain[0]


def called(value, *args):
    value(*args)
    return value


def after_a_step(optimizer):
    variable = tf.Variable(X)
    optimizer.apply_gradients([(tf.constant(X), variable)])
    return variable.numpy()


def vocabulary():
    return first_era().contrib.learn.preprocessing.VocabularyProcessor(3).fit(["a b", "b c"])


def on_x(function):
    return function(tf.constant(X))


def initial(initializer):
    return initializer([2, 2]), initializer.get_config()


def itself(value):
    return value


def columns():
    column = tf.feature_column
    words = column.categorical_column_with_vocabulary_list("w", ["a", "b"])
    buckets = column.bucketized_column(column.numeric_column("x"), [0.0, 1.0])
    hashed = column.categorical_column_with_hash_bucket("w", 5)
    return [
        buckets,
        column.indicator_column(hashed),
        column.indicator_column(column.crossed_column([words, buckets], 4)),
    ]


def through_columns(stored):
    with tf.Graph().as_default(), v1.Session() as session:
        result = v1.feature_column.input_layer({"w": [["b"]], "x": [[0.5]]}, stored)
        session.run(v1.tables_initializer())
        return session.run(result)


def through_cell(cell):
    return cell(tf.constant(X), cell.zero_state(2, tf.float32))


def options():
    made = tf.data.Options()
    made.deterministic, made.threading.private_threadpool_size = False, 3
    made.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return made


def table():
    return tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2])


ONES = tf.ones_initializer
OBJECTS = {
    "tensors": (lambda: [tf.constant(X), tf.constant(["é"]), tf.constant(1, tf.bfloat16)], itself),
    "variable": (lambda: tf.Variable(X, name="w", constraint=tf.abs, aggregation=tf.VariableAggregation.SUM),
                 lambda v: (v.assign_add(X).numpy(), v.name, v.aggregation, v.constraint is tf.abs)),
    "types": (lambda: [tf.int64, tf.TensorShape([None, 2]), v1.Dimension(3), v1.AUTO_REUSE], itself),
    "sparse": (lambda: tf.sparse.from_dense(X), tf.sparse.to_dense),
    "sparse_value": (lambda: v1.SparseTensorValue([[0]], [1], [2]), itself),
    "ragged": (lambda: tf.ragged.constant([[[1], []], [[2, 3]]]), lambda r: (r + 1, r.row_lengths())),
    "ragged_value": (lambda: v1.ragged.constant_value([[1], []]), lambda r: r.to_list()),
    "slices": (lambda: tf.IndexedSlices(tf.constant(X), tf.constant([0, 2]), tf.constant([3, 2])),
               tf.convert_to_tensor),
    "specs": (lambda: [tf.TensorSpec([None], name="x"), tf.SparseTensorSpec([2]), tf.RaggedTensorSpec([2, None]),
                       tf.IndexedSlicesSpec([2]), tf.TensorArraySpec([1]), tf.OptionalSpec(tf.TensorSpec([])),
                       tf.data.DatasetSpec(tf.TensorSpec([])), tf.data.IteratorSpec(tf.TensorSpec([]))], itself),
    "messages": (lambda: [tf.train.Feature(int64_list={"value": [1]}), v1.Summary.Value(tag="t"), v1.GraphDef,
                          v1.Summary.Value], lambda m: (m[:2], m[2]().ByteSize(), m[3](tag="u"))),
    "error": (lambda: tf.errors.NotFoundError(None, None, "gone"), lambda e: (e.message, e.error_code)),
    "functions": (lambda: [tf.nn.relu, tf.nn.softmax, tf.tanh, tf.reduce_sum, v1.reduce_max, tf.linalg.det,
                           tf.nn.leaky_relu], lambda functions: [on_x(each) for each in functions]),
    "raw_op": (lambda: tf.raw_ops.Neg, lambda op: op(x=X)),
    "methods": (lambda: [tf.data.Dataset.range, tf.RaggedTensor.from_tensor, tf.TensorShape.as_list],
                lambda m: (list(m[0](2)), m[1](X), m[2](tf.TensorShape([1])))),
    "data_experimental": (lambda: [tf.data.experimental.unbatch, tf.data.experimental.AutoShardPolicy.OFF],
                          lambda d: (list(tf.data.Dataset.from_tensors(X).apply(d[0]())), d[1])),
    "data_options": (options, lambda o: (o.deterministic, o.threading.private_threadpool_size, o == options())),
    "module": (Model, lambda m: (on_x(m), [v.name for v in m.trainable_variables], len(m.variables))),
    "called_module": (lambda: called(Model(), X), on_x),
    "function": (lambda: tf.function(tf.square, input_signature=[tf.TensorSpec(None)]), on_x),
    "constant_initializer": (lambda: tf.constant_initializer(2.0), initial),
    "normal_initializer": (lambda: tf.random_normal_initializer(1.0, 0.0, seed=1), initial),
    "glorot_initializer": (lambda: v1.glorot_uniform_initializer(seed=1), lambda i: (i([2, 2]).shape, i.get_config())),
    "features": (lambda: [tf.io.FixedLenFeature([2], tf.int64), tf.io.VarLenFeature(tf.string)], itself),
    "generator": (lambda: tf.random.Generator.from_seed(1), lambda g: g.normal([2])),
    "adam": (lambda: v1.train.AdamOptimizer(0.1), after_a_step),
    "momentum": (lambda: v1.train.MomentumOptimizer(0.1, 0.9), after_a_step),
    "dense": (lambda: called(v1.layers.Dense(3, tf.tanh, kernel_initializer=ONES()), tf.constant(X)), on_x),
    "cell": (lambda: v1.nn.rnn_cell.LSTMCell(2, initializer=ONES()), through_cell),
    "state": (lambda: v1.nn.rnn_cell.LSTMStateTuple(X, X), itself),
    "operator": (lambda: tf.linalg.LinearOperatorDiag([1.0, 2.0]).adjoint(), lambda o: o.matmul(X)),
    "distribution": (lambda: v1.distributions.Normal(0.0, 2.0), lambda d: d.log_prob(X)),
    "cluster": (lambda: tf.train.ClusterSpec({"worker": ["a:1"]}), lambda c: c.as_dict()),
    "device": (lambda: tf.DeviceSpec.from_string("/job:a/CPU:1"), lambda d: d.to_string()),
    "table": (table, lambda t: tf.lookup.StaticHashTable(t, -1).lookup(tf.constant(["b", "c"]))),
    "column": (lambda: [tf.feature_column.numeric_column("x", normalizer_fn=tf.square)], through_columns),
    "run_config": (lambda: first_era().estimator.RunConfig("folder", 3), lambda c: (c.model_dir, c.tf_random_seed)),
    "hparams": (lambda: first_era().contrib.training.HParams(rate=0.1), lambda h: h.parse("rate=2").values()),
    "vocabulary": (vocabulary, lambda v: list(v.transform(["c a d"]))),
}  # fmt: skip


def closures():
    """What cloudpickle stores by value, with the names that its code uses."""
    contrib = first_era().contrib
    relu = tf.nn.relu
    return [lambda x: relu(x) * 2, contrib.layers.l2_regularizer(0.5), contrib.layers.l1_regularizer(0.5), columns()]


def of_the_release(module, name):
    """A class that the release added to Keras 3."""
    stored = getattr(sys.modules.get("tfcompat.pickled.keras"), name, None)
    return stored or getattr(module, name)


def keras_model(activation):
    keras = tf.keras
    dense = keras.layers.Dense(2, activation=activation, kernel_initializer="ones")
    model = keras.Sequential([keras.Input([2]), dense])
    model.compile(of_the_release(keras.optimizers.legacy, "Adam")(0.1), "mse")
    model.train_on_batch(X, X)
    return model


def keras_objects():
    legacy = tf.keras.optimizers.legacy
    return [tf.constant(X), tf.sparse.from_dense(X), tf.ragged.constant([[1], []]), tf.Tensor, tf.data.Dataset,
            of_the_release(legacy, "RMSprop"), of_the_release(legacy, "Adagrad")(0.5),
            of_the_release(tf.keras.layers, "AbstractRNNCell"), keras_model("relu")]  # fmt: skip


def write(folder):
    import cloudpickle
    import joblib

    for protocol in (2, 5):
        pickles = {name: pickle.dumps(make(), protocol) for name, (make, _) in OBJECTS.items()}
        (folder / f"objects_{protocol}.pickle").write_bytes(pickle.dumps(pickles))
    (folder / "closures.pickle").write_bytes(cloudpickle.dumps(closures()))
    joblib.dump(Model(), folder / "model.joblib")
    np.save(folder / "tensors.npy", {"x": tf.constant(X), "dtype": tf.int8})
    model = Model()
    model.double = tf.function(
        lambda r, s: (r * 2, s), [tf.RaggedTensorSpec([None, None]), tf.SparseTensorSpec([2, 2])]
    )
    tf.saved_model.save(called(model, X), str(folder / "saved_model"))
    (folder / "keras.pickle").write_bytes(pickle.dumps(keras_objects()))
    network = keras_model(tf.nn.leaky_relu)
    network.save(folder / "model.keras")
    network.save(folder / "model.h5")
    (folder / "model.json").write_text(network.to_json())


if __name__ == "__main__":
    import stored_objects  # so that pickles name this module, and not `__main__`

    stored_objects.write(Path(sys.argv[1]))
