"""Races writing and reading a 256 MB Orbax checkpoint through tfcompat against calling Orbax directly.

python benchmarks/checkpoint_speed.py [--rounds N]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import sides

COUNT, SHAPE, REPEATS = 16, (2048, 2048), 7


def through_tfcompat(arrays: list[np.ndarray], path: str) -> Callable[[], np.ndarray]:
    import tfcompat as tf

    tf.set_checkpoint_format("orbax")
    weights = [tf.Variable(array) for array in arrays]
    checkpoint = tf.train.Checkpoint(weights=weights)

    def step() -> np.ndarray:
        checkpoint.read(checkpoint.write(path)).assert_consumed()
        return weights[-1][0].numpy()

    return step


def through_orbax(arrays: list[np.ndarray], path: str, compressed: bool) -> Callable[[], np.ndarray]:
    import jax
    import orbax.checkpoint as ocp

    tree = {f"w{index}": jax.numpy.asarray(array) for index, array in enumerate(arrays)}
    checkpointer = ocp.Checkpointer(ocp.PyTreeCheckpointHandler(use_compression=compressed))
    layout = ocp.checkpoint_utils.construct_restore_args(tree)

    def step() -> np.ndarray:
        checkpointer.save(path, tree, force=True)
        tree.update(jax.block_until_ready(checkpointer.restore(path, restore_args=layout)))
        return np.asarray(tree[f"w{COUNT - 1}"])[0]

    return step


def measure(side: str, name: str) -> dict:
    arrays = list(np.random.default_rng(0).standard_normal((COUNT, *SHAPE), np.float32))
    times = []
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, name)
        step = through_tfcompat(arrays, path) if side == "tfcompat" else through_orbax(arrays, path, side == "Orbax")
        for _ in range(REPEATS):
            start = time.perf_counter()
            row = step()
            times.append(time.perf_counter() - start)
            np.testing.assert_array_equal(row, arrays[-1][0])
    return {"step": statistics.median(times[1:])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    pythons = dict.fromkeys(["tfcompat", "Orbax", "Orbax, uncompressed"], sys.executable)
    sides.print_row("checkpoint", sides.run_rounds("checkpoint", pythons, parser.parse_args().rounds))


if __name__ == "__main__":
    sides.serve(measure, main)
