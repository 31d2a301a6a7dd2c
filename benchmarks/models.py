"""The sizes, weights and data of the raced models, shared by their TensorFlow and JAX forms."""

import numpy as np

RATE = 1e-2
CLASSES = 10
HEADS = 4

# name: (the batch's shape, each weight's shape)
SIZES: dict[str, tuple[tuple[int, ...], list[tuple[int, ...]]]] = {
    "mlp": ((128, 784), [(784, 256), (256, 256), (256, CLASSES)]),
    "cnn": ((64, 28, 28, 1), [(5, 5, 1, 32), (5, 5, 32, 64), (3136, CLASSES)]),
    "lstm": ((50, 32, 64), [(192, 512), (128, CLASSES)]),
    "transformer": ((8, 64, 128), [*[(128, 384), (128, 128), (128, 512), (512, 128)] * 2, (128, CLASSES)]),
}


def inputs_of(name: str) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """A batch, its labels and the initial weights."""
    random = np.random.default_rng(0)
    batch, shapes = SIZES[name]
    labels = random.integers(0, CLASSES, batch[1] if name == "lstm" else batch[0]).astype(np.int32)
    weights = [random.standard_normal(shape, np.float32) * 0.05 for shape in shapes]
    return random.standard_normal(batch, np.float32), labels, weights
