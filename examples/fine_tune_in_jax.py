"""From a TensorFlow 1 checkpoint to plain JAX: restore it, fine-tune it with Optax, and save it with Orbax.

    python -m tfcompat examples/train_classifier.py --checkpoint /tmp/spirals/model    # or on TensorFlow 1.15
    python examples/fine_tune_in_jax.py /tmp/spirals/model /tmp/spirals/tuned

It needs `pip install optax`. Orbax reads the weights through tfcompat's handler, and `to_jax` turns the stored graph
into a function. The rest is plain JAX.
"""

import argparse
from pathlib import Path

import jax
import numpy as np
import optax
import orbax.checkpoint as ocp

import tfcompat


def restore(prefix):
    """The checkpoint's model as `loss(params, points, labels)`, and its parameters."""
    folder, name = Path(prefix).absolute().parent, Path(prefix).name
    with ocp.Checkpointer(tfcompat.TensorFlowCheckpointHandler()) as checkpointer:
        stored = checkpointer.restore(folder, args=tfcompat.TensorFlowRestore(name=name))
    tf = tfcompat.compat.v1
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(f"{prefix}.meta")
        session.run(tf.global_variables_initializer())
        loss, untrained = tfcompat.to_jax(session, "loss:0", ["points:0", "labels:0"])
    return loss, {name: stored[name] for name in untrained}


def turned_spirals(count, random):
    """The new task: the spirals that the model learnt, turned by a radian."""
    labels = random.integers(3, size=count)
    radius = random.uniform(0.1, 1.0, count)
    angle = 1 + 2 * np.pi * labels / 3 + 5 * radius + random.normal(0, 0.2, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1), labels


def fine_tune(loss, params, steps):
    optimizer = optax.adam(0.01)

    @jax.jit
    def update(params, state, points, labels):
        value, grads = jax.value_and_grad(loss)(params, points, labels)
        changes, state = optimizer.update(grads, state)
        return optax.apply_updates(params, changes), state, value

    state, random = optimizer.init(params), np.random.default_rng(0)
    for step in range(steps):
        params, state, value = update(params, state, *turned_spirals(128, random))
        if step % 50 == 0 or step == steps - 1:
            print(f"step {step:4d}  loss {value:.4f}")
    return params


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint", help="the prefix that train_classifier.py saved")
    parser.add_argument("output", type=Path, help="a new folder for the Orbax checkpoint")
    parser.add_argument("--steps", type=int, default=300)
    args = parser.parse_args(argv)
    if args.output.exists():
        parser.error(f"{args.output} exists already")
    params = fine_tune(*restore(args.checkpoint), args.steps)
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(args.output.absolute(), params)


if __name__ == "__main__":
    main()
