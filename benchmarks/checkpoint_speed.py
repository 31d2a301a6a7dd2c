"""Races saving and restoring checkpoints on tfcompat and on TensorFlow.

python benchmarks/checkpoint_speed.py --tensorflow PYTHON [CASE...] [--rounds N]

A case is 256 MB in 16 variables, or 5,000 variables of 8 numbers, under `tf.train.Checkpoint` or a `Saver` in a
Session. Each side runs in a process of its own, in turn. A row is the median of the rounds, and within a round of the
repeats. "first save" is a process's first, in which tfcompat imports Orbax. "replace" saves over the last checkpoint,
which tfcompat flushes to the disk. "async" is the time until `save` returns with `enable_async`.
"""

import argparse
import importlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import sides

SIZES = {"large": (16, (2048, 2048)), "many": (5000, (8,))}
CASES = [f"{size}-{api}" for size in SIZES for api in ("checkpoint", "saver")]
REPEATS = 5


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


class WithCheckpoint:
    def __init__(self, tf, arrays: list[np.ndarray]) -> None:
        self.variables = [tf.Variable(array) for array in arrays]
        self.checkpoint = tf.train.Checkpoint(weights=self.variables)
        self.save, self.restore = self.checkpoint.write, self.checkpoint.read

    def spoil_last(self) -> None:
        self.variables[-1].assign(-self.variables[-1])

    def last(self) -> np.ndarray:
        return self.variables[-1].numpy()


class WithSaver:
    def __init__(self, tf, arrays: list[np.ndarray]) -> None:
        v1 = tf.compat.v1
        v1.disable_v2_behavior()
        starts = [v1.placeholder(tf.float32, array.shape) for array in arrays]
        self.variables = [v1.Variable(start) for start in starts]
        self.saver, self.session = v1.train.Saver(max_to_keep=None), v1.Session()
        self.negate = self.variables[-1].assign(-self.variables[-1])
        self.session.run(v1.global_variables_initializer(), dict(zip(starts, arrays)))

    def save(self, prefix: str) -> None:
        self.saver.save(self.session, prefix)

    def restore(self, prefix: str) -> None:
        self.saver.restore(self.session, prefix)

    def spoil_last(self) -> None:
        self.session.run(self.negate)

    def last(self) -> np.ndarray:
        return self.session.run(self.variables[-1])


def measure(side: str, name: str) -> dict:
    if side == "tfcompat":
        importlib.import_module("tfcompat").install()
    tf, (size, api) = importlib.import_module("tensorflow"), name.split("-")
    count, shape = SIZES[size]
    arrays = list(np.random.default_rng(0).standard_normal((count, *shape), np.float32))
    model = (WithCheckpoint if api == "checkpoint" else WithSaver)(tf, arrays)
    times: dict[str, list[float]] = {}
    for repeat in range(REPEATS + 1):
        with tempfile.TemporaryDirectory() as folder:
            prefix = os.path.join(folder, "model")
            times.setdefault("save" if repeat else "first save", []).append(seconds(model.save, prefix))
            times.setdefault("replace", []).append(seconds(model.save, prefix))
            model.spoil_last()
            times.setdefault("restore" if repeat else "first restore", []).append(seconds(model.restore, prefix))
            np.testing.assert_array_equal(model.last(), arrays[-1])
            if name == "large-checkpoint":
                options = tf.train.CheckpointOptions(enable_async=True)
                times.setdefault("async", []).append(seconds(model.checkpoint.save, prefix, options))
                model.checkpoint.sync()
    return {action: statistics.median(each) for action, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--tensorflow", metavar="PYTHON", required=True, help="a Python that has TensorFlow 2")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for name in args.cases or CASES:
        print(name)
        runs = sides.run_rounds(name, {"tfcompat": sys.executable, "TensorFlow": args.tensorflow}, args.rounds)
        for action in runs[0]["tfcompat"]:
            share = statistics.median(run["tfcompat"][action] / run["tfcompat"]["save"] for run in runs)
            notes = [f"{share:6.2f} of a plain save"] if action == "async" else []
            sides.print_row(action, [{side: {"step": run[side][action]} for side in run} for run in runs], *notes)


if __name__ == "__main__":
    sides.serve(measure, main)
