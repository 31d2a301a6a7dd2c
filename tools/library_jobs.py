"""The jobs of library_check.py. Each uses one library on generated data, and returns tensors or arrays."""

import json
import sys
import tempfile

import numpy as np

if __name__ == "__main__":
    import tensorflow as tf

JOBS, ON_KERAS_3 = {}, {"keras_hub"}
ON_2_15 = {"addons", "structured_learning", "ranking"}  # TensorFlow 2.21 does not run these
_draws = np.random.RandomState(0)
ROWS, TARGETS = _draws.randn(16, 4).astype("f"), _draws.rand(16, 1).astype("f")
IMAGES, WORDS = _draws.rand(4, 8, 8, 3).astype("f"), _draws.randint(1, 20, (4, 6)).astype("i")


def job(function):
    JOBS[function.__name__] = function
    return function


def descend(loss, variables, optimizer=None):
    """The losses of three steps. `variables` is a function, since the first step may make them."""
    optimizer, losses = optimizer or tf.keras.optimizers.SGD(0.05), []
    for _ in range(3):
        with tf.GradientTape() as tape:
            losses.append(tf.reduce_mean(loss()))
        optimizer.apply_gradients(zip(tape.gradient(losses[-1], variables()), variables()))
    return losses


def fit(model, inputs=ROWS, targets=TARGETS, optimizer="adam", loss="mse", **options):
    model.compile(optimizer, loss)
    return model.fit(inputs, targets, batch_size=8, epochs=3, shuffle=False, verbose=0, **options).history["loss"]


def dense_model(*first_layers):
    layers = tf.keras.layers
    return tf.keras.Sequential([tf.keras.Input([4]), *first_layers, layers.Dense(8, "tanh"), layers.Dense(1)])


@job
def transformers():
    from transformers import GPT2Config, TFGPT2LMHeadModel

    model = TFGPT2LMHeadModel(GPT2Config(vocab_size=20, n_positions=16, n_embd=8, n_layer=2, n_head=2))
    losses = descend(lambda: model(WORDS, labels=WORDS).loss, lambda: model.trainable_variables)
    return losses, model.generate(WORDS[:, :2], max_length=6, pad_token_id=0)


@job
def keras_hub():
    from keras_hub.models import BertBackbone

    model = BertBackbone(20, num_layers=2, num_heads=2, hidden_dim=8, intermediate_dim=16, max_sequence_length=6)
    inputs = {"token_ids": WORDS, "segment_ids": WORDS * 0, "padding_mask": WORDS > 2}
    return descend(lambda: model(inputs, training=True)["pooled_output"], lambda: model.trainable_variables)


@job
def hub():
    from tensorflow_hub import KerasLayer

    with tempfile.TemporaryDirectory() as folder:
        dense_model().save(folder)
        return fit(dense_model(KerasLayer(folder, trainable=True)))


@job
def addons():
    import tensorflow_addons as tfa

    model = dense_model(tfa.layers.GroupNormalization(2))
    return fit(model, optimizer=tfa.optimizers.LAMB(0.01)), tfa.image.rotate(IMAGES, 0.3, "bilinear")


@job
def lattice():
    import tensorflow_lattice as tfl

    grid = tfl.layers.Lattice([2] * 4, monotonicities=[1, 1, 0, 0], output_min=0.0, output_max=1.0)
    return fit(tf.keras.Sequential([grid]), np.abs(ROWS) / 3)


@job
def probability():
    import tensorflow_probability as tfp

    mean = tf.Variable(tf.zeros(4))
    normal = tfp.distributions.MultivariateNormalDiag(mean, tf.ones(4))
    losses = descend(lambda: -normal.log_prob(ROWS), lambda: [mean])
    kernel = tfp.mcmc.HamiltonianMonteCarlo(normal.log_prob, 0.3, 3)
    return losses, tfp.mcmc.sample_chain(5, tf.zeros(4), kernel=kernel, trace_fn=None, seed=[1, 2])


@job
def gpflow():
    from gpflow import kernels, models, optimizers

    model = models.GPR((ROWS.astype(float), TARGETS.astype(float)), kernels.Matern52())
    optimizers.Scipy().minimize(model.training_loss, model.trainable_variables, options={"maxiter": 3})
    return model.predict_f(ROWS.astype(float) / 2)


@job
def gnn():
    import tensorflow_gnn as tfgnn

    ring = tfgnn.Adjacency.from_indices(("atoms", tf.range(16)), ("atoms", tf.roll(tf.range(16), 1, 0)))
    graph = tfgnn.GraphTensor.from_pieces(
        node_sets={"atoms": tfgnn.NodeSet.from_fields(sizes=[16], features={"hidden_state": ROWS})},
        edge_sets={"bonds": tfgnn.EdgeSet.from_fields(sizes=[16], adjacency=ring)},
    )
    layers, dense = tfgnn.keras.layers, tf.keras.layers.Dense
    update = layers.NodeSetUpdate({"bonds": layers.SimpleConv(dense(4))}, layers.NextStateFromConcat(dense(1)))
    model = layers.GraphUpdate(node_sets={"atoms": update})
    return descend(lambda: model(graph).node_sets["atoms"]["hidden_state"] ** 2, lambda: model.trainable_variables)


@job
def spektral():
    from spektral.layers import GATConv

    layer, edges = GATConv(2, attn_heads=2), tf.sparse.from_dense(np.float32(ROWS @ ROWS.T > 0))
    return descend(lambda: layer([tf.constant(ROWS), edges]) ** 2, lambda: layer.trainable_variables)


@job
def structured_learning():
    import neural_structured_learning as nsl

    rows = tf.keras.Input([4], name="rows")
    model = nsl.keras.AdversarialRegularization(tf.keras.Model(rows, dense_model()(rows)), ["targets"])
    return fit(model, {"rows": ROWS, "targets": TARGETS}, None)


@job
def graphics():
    from tensorflow_graphics.geometry.transformation import quaternion

    angles, points = tf.Variable([0.1, 0.2, 0.3]), ROWS[:, :3]
    return descend(lambda: quaternion.rotate(points, quaternion.from_euler(angles)) * ROWS[:, 1:], lambda: [angles])


@job
def recommenders():
    import tensorflow_recommenders as tfrs

    table, task = tf.keras.layers.Embedding(20, 4), tfrs.tasks.Retrieval()
    losses = descend(lambda: task(table(WORDS[:, 0]), table(WORDS[:, 1])), lambda: table.trainable_variables)
    return losses, tfrs.layers.factorized_top_k.BruteForce(k=3).index(table(tf.range(20)))(table(WORDS[:, 0]))


@job
def ranking():
    import tensorflow_ranking as tfr

    scores, labels = tf.Variable(ROWS), np.abs(ROWS[::-1]).round()
    losses = descend(lambda: tfr.keras.losses.ApproxNDCGLoss()(labels, scores), lambda: [scores])
    return losses, tfr.keras.metrics.NDCGMetric()(labels, scores)


@job
def agents():
    from tf_agents.agents import DqnAgent
    from tf_agents.networks.q_network import QNetwork
    from tf_agents.specs import BoundedTensorSpec
    from tf_agents.trajectories import time_step, trajectory

    state, action = tf.TensorSpec([4]), BoundedTensorSpec([], tf.int32, 0, 1)
    network = QNetwork(state, action, fc_layer_params=[8])
    agent = DqnAgent(time_step.time_step_spec(state), action, network, tf.keras.optimizers.Adam(0.01))
    agent.initialize()
    rewards = tf.reshape(TARGETS, [8, 2])
    pairs = trajectory.mid(tf.reshape(ROWS, [8, 2, 4]), tf.cast(rewards > 0.5, tf.int32), (), rewards, rewards * 0 + 1)
    return [agent.train(pairs).loss for _ in range(3)]


@job
def model_optimization():
    import tensorflow_model_optimization as tfmot

    pruning = tfmot.sparsity.keras
    pruned = pruning.prune_low_magnitude(dense_model(), pruning.ConstantSparsity(0.5, 0, frequency=1))
    quantized = tfmot.quantization.keras.quantize_model(tf.keras.Sequential([tf.keras.layers.Dense(1, input_dim=4)]))
    return fit(pruned, callbacks=[pruning.UpdatePruningStep()]), fit(quantized)


@job
def larq():
    from larq.layers import QuantDense

    binary = QuantDense(8, input_quantizer="ste_sign", kernel_quantizer="ste_sign", kernel_constraint="weight_clip")
    return fit(dense_model(binary))


@job
def tf2onnx():
    from onnx.reference import ReferenceEvaluator
    from tf2onnx.convert import from_function

    model, signature = dense_model(), [tf.TensorSpec([None, 4], name="rows")]
    converted, _ = from_function(tf.function(lambda rows: model(rows)), signature)
    return ReferenceEvaluator(converted).run(None, {"rows": ROWS})


@job
def datasets():
    import tensorflow_datasets as tfds

    with tempfile.TemporaryDirectory() as folder:
        features = tfds.features.FeaturesDict({"image": tfds.features.Image(), "id": np.int64})
        examples = [(at, {"image": np.uint8(image * 255), "id": at}) for at, image in enumerate(IMAGES)]
        stored = tfds.dataset_builders.store_as_tfds_dataset(
            "squares", "1.0.0", features, {"train": examples}, data_dir=folder
        )
        return list(stored.as_dataset(split="train").shuffle(4, seed=1).batch(2))


@job
def tensorboard():
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    with tempfile.TemporaryDirectory() as folder:
        with tf.summary.create_file_writer(folder).as_default(step=1):
            tf.summary.scalar("mean", ROWS.mean())
            tf.summary.histogram("rows", ROWS)
        events = EventAccumulator(folder).Reload()
        return [tf.make_ndarray(events.Tensors(tag)[0].tensor_proto) for tag in ("mean", "rows")]


@job
def einops():
    from einops import rearrange, reduce

    def pooled(images):
        return reduce(rearrange(images, "b (h s) w c -> b h (w s) c", s=2), "b h w c -> b c", "max")

    return tf.function(pooled, input_signature=[tf.TensorSpec([None, 8, 8, 3])])(IMAGES)


@job
def tensorly():
    import tensorly as tl
    from tensorly.decomposition import parafac

    tl.set_backend("tensorflow")
    return tl.cp_to_tensor(parafac(tl.tensor(IMAGES[0]), 2, n_iter_max=5, init="random", random_state=0))


if __name__ == "__main__":
    tf.keras.utils.set_random_seed(0)
    results = tf.nest.flatten(JOBS[sys.argv[1]]())
    print(json.dumps(np.concatenate([np.ravel(each) for each in results]).tolist()))
