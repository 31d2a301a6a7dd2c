"""Shows that memory stays flat over many steps and many shapes, and how building and compiling grow with a graph.

python benchmarks/scaling.py      (Linux: it reads the resident size from /proc)
"""

import gc
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

import tfcompat as tf

v1 = tf.compat.v1


def resident_megabytes() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def report_growth(title: str, step: Callable[[int], Any], count: int) -> None:
    """From the end of the first tenth, by when the caches are full, to the end."""
    for index in range(count):
        if index == count // 10:
            before = resident_megabytes()
        step(index)
    print(f"{title}: {before:.0f} MB, then {resident_megabytes() - before:+.1f} MB", flush=True)


def memory() -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        x, scale = v1.placeholder(tf.float32, [None, None]), v1.Variable(1.0)
        train = v1.train.AdamOptimizer().minimize(tf.reduce_mean(tf.nn.softmax(x * scale) ** 2))
        session.run(v1.global_variables_initializer())
        report_growth("100,000 steps", lambda _: session.run(train, {x: np.ones([16, 16])}), 100_000)
        report_growth("10,000 shapes, Session", lambda i: session.run(train, {x: np.ones(shape_number(i))}), 10_000)
    report_growth("10,000 shapes, eager", lambda i: tf.nn.softmax(tf.ones(shape_number(i)) * 2.0), 10_000)


def shape_number(index: int) -> tuple[int, int]:
    return index // 100 + 1, index % 100 + 1


def seconds_to_build_and_plan(layers: int) -> float:
    gc.collect()
    start = time.process_time()
    with tf.Graph().as_default(), v1.Session() as session:
        h = x = v1.placeholder(tf.float32, [None, 4])
        for _ in range(layers):
            h = tf.tanh(h * 0.5 + 1.0)
        session.run(tf.gradients(h, x), {x: np.ones([1, 4])})
    return time.process_time() - start


def graph_size() -> None:
    small, large = (min(seconds_to_build_and_plan(layers) for _ in range(3)) for layers in (1000, 10_000))
    print(f"1,000 layers: {small:.2f} s; 10,000 layers: {large:.2f} s, {large / small:.1f} times as long")


def seconds_to_train_unrolled(steps: int) -> float:
    """Builds an LSTM that is written out step by step, and trains it until it has run compiled."""
    start = time.process_time()
    with tf.Graph().as_default(), v1.Session() as session:
        x, kernel = v1.placeholder(tf.float32, [16, steps, 32]), v1.get_variable("kernel", [160, 512])
        cell = output = tf.zeros([16, 128])
        for step in range(steps):
            enter, new, keep, show = tf.split(tf.concat([x[:, step], output], 1) @ kernel, 4, 1)
            cell = cell * tf.sigmoid(keep) + tf.sigmoid(enter) * tf.tanh(new)
            output = tf.tanh(cell) * tf.sigmoid(show)
        train = v1.train.AdamOptimizer().minimize(tf.reduce_mean(output**2))
        session.run(v1.global_variables_initializer())
        for _ in range(20):
            tf.stats(reset=True)
            session.run(train, {x: np.ones(x.shape)})
    assert tf.stats()["numpy_ops"] == 0
    return time.process_time() - start


def unrolling() -> None:
    jax.config.update("jax_enable_compilation_cache", False)
    seconds_to_train_unrolled(2)  # imports
    for steps in (10, 100, 1000):
        print(f"{steps:,} unrolled steps, 20 runs: {seconds_to_train_unrolled(steps):.1f} s", flush=True)


if __name__ == "__main__":
    memory()
    graph_size()
    unrolling()
