"""Trains one small model and prints its weights: `train_model.py one|four|workers [CHECKPOINTS [STEP_TO_DIE_AT]]`."""

import json
import os
import sys

import numpy as np

import tfcompat as tf

BATCH, STEPS = 8, 16


def make_strategy(kind):
    if kind == "workers":
        options = tf.distribute.experimental.CommunicationOptions(timeout_seconds=30)
        return tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)
    if kind == "one":
        return tf.distribute.OneDeviceStrategy("CPU:0")
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 4)
    return tf.distribute.MirroredStrategy(tf.config.list_logical_devices("CPU"))


def main(kind, folder=None, step_to_die_at=None):
    strategy = make_strategy(kind)
    is_chief = strategy.extended.should_checkpoint
    random = np.random.default_rng(0)
    examples = random.normal(size=(BATCH * STEPS - 3, 5)).astype(np.float32)  # so the last batch is uneven
    labels = (examples.sum(1) > 0).astype(np.int32)
    with strategy.scope():
        # Other workers start from other values: the chief's must win.
        weights = [
            tf.Variable(random.normal(size=s) + (not is_chief), dtype=tf.float32) for s in ((5, 7), (7,), (7, 2))
        ]
        steps = tf.Variable(0, dtype=tf.int64)
        optimizer = tf.compat.v1.train.AdamOptimizer(0.05)

    def replica_step(x, y):
        with tf.GradientTape() as tape:
            logits = tf.tanh(x @ weights[0] + weights[1]) @ weights[2]
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits)
            loss = tf.nn.compute_average_loss(losses, global_batch_size=BATCH)
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights), global_step=steps)
        return loss

    @tf.function
    def train_step(batch):
        return strategy.reduce("SUM", strategy.run(replica_step, batch), axis=None)

    if folder:
        checkpoint = tf.train.Checkpoint(weights=weights, steps=steps, optimizer=optimizer)
        checkpoint.restore(tf.train.latest_checkpoint(folder))
    report = {"first_step": int(steps), "calls": []}
    dataset = tf.data.Dataset.from_tensor_slices((examples, labels)).batch(BATCH).skip(int(steps))
    for batch in strategy.experimental_distribute_dataset(dataset):
        if str(int(steps)) == step_to_die_at:
            if is_chief:
                os._exit(9)
            raise RuntimeError("This worker fails.")
        tf.stats(reset=True)
        report["loss"] = float(train_step(batch))
        report["calls"].append([tf.stats()[name] for name in ("xla_calls", "numpy_ops", "host_ops")])
        if folder and is_chief and int(steps) == 4:
            checkpoint.save(os.path.join(folder, "model"))
        if kind == "four" and int(steps) == STEPS - 1:
            from tfcompat._src.runtime.execute import spmd

            report["hlo"] = [program.hlo() for program in spmd.compiled]
            report["devices"] = [copy.handle.array.value.device.id for copy in weights[0].values]
    report["copies"] = [[copy.numpy().tolist() for copy in strategy.experimental_local_results(w)] for w in weights]
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
