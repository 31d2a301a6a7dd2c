"""Races one step of Keras's `fit`, input included, on tfcompat and, if given, on TensorFlow.

python benchmarks/keras_fit.py [--tensorflow PYTHON] [--rounds N]

The rows that end in 2 are Keras 2, which needs tf-keras on both sides.
"""

import importlib
import itertools
import math
import statistics
import sys
import time
from typing import Any

import numpy as np
import sides

BATCH, STEPS, WARM_UP_STEPS = 64, 120, 15
SHAPES = {"mlp": (784,), "cnn": (28, 28, 1), "lstm": (28, 28)}


def hidden_layers(name: str, layers: Any) -> list[Any]:
    if name == "mlp":
        return [layers.Dense(256, "relu"), layers.Dropout(0.1), layers.Dense(256, "relu")]
    if name == "lstm":
        return [layers.LSTM(64)]
    first = [layers.Conv2D(16, 3, activation="relu"), layers.BatchNormalization(), layers.MaxPool2D()]
    return [*first, layers.Conv2D(32, 3, activation="relu"), layers.MaxPool2D(), layers.Flatten()]


def measure(side: str, row: str) -> dict:
    name = row.removesuffix("2")
    if side == "tfcompat":
        importlib.import_module("tfcompat").install()
    keras = importlib.import_module("tensorflow").keras if name == row else importlib.import_module("tf_keras")
    keras.utils.set_random_seed(0)
    body = hidden_layers(name, keras.layers)
    model = keras.Sequential([keras.Input(SHAPES[name]), *body, keras.layers.Dense(10, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    x, y = np.random.rand(BATCH * STEPS, *SHAPES[name]).astype("float32"), np.random.randint(10, size=BATCH * STEPS)
    ends, calls = [], []

    def note(batch: int, logs: dict) -> None:
        ends.append(time.perf_counter())
        calls.append(sys.modules["tfcompat"].stats()["xla_calls"] if side == "tfcompat" else 0)

    clock = keras.callbacks.LambdaCallback(on_train_batch_end=note)
    (loss,) = model.fit(x, y, BATCH, verbose=0, callbacks=[clock]).history["loss"]
    step, count = (
        statistics.median(after - before for before, after in itertools.pairwise(each[WARM_UP_STEPS:]))
        for each in (ends, calls)
    )
    return {"loss": loss, "step": step, "xla_calls": count}


def main() -> None:
    args = sides.parser_of(__doc__, [*SHAPES, *(f"{each}2" for each in SHAPES)]).parse_args()
    pythons = sides.pythons_of(args)
    for name in args.names:
        runs = sides.run_rounds(name, pythons, args.rounds)
        ours = runs[0]["tfcompat"]
        if not all(math.isclose(ours["loss"], report["loss"], rel_tol=5e-3) for report in runs[0].values()):
            sys.exit(f"{name}: the losses differ: {runs[0]}")
        sides.print_row(name, runs, f"  XLA calls in a step: {ours['xla_calls']:g}")


if __name__ == "__main__":
    sides.serve(measure, main)
