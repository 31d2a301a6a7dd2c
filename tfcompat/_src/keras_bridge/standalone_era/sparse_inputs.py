"""Standalone Keras feeds SciPy's matrices to sparse inputs, batch by batch. tf-keras makes constants of them."""

from __future__ import annotations

import numpy as np
import scipy.sparse
from tf_keras.src import backend
from tf_keras.src.engine import training_v1

from tfcompat._src.keras_bridge import selection
from tfcompat._src.keras_bridge.as_in_1_15.patching import Original, tf
from tfcompat._src.process.keras_patches import around, holding


def _keeping_matrices(standardize: Original, *args: object, **kwargs: object) -> object:
    """While Keras checks the data, each input stands in for its matrix."""
    matrices, convert = {}, training_v1._convert_scipy_sparse_tensor

    def stand_in(value: object, expected: object) -> object:
        if not (scipy.sparse.issparse(value) and backend.is_sparse(expected)):
            return convert(value, expected)
        matrices[id(expected)] = scipy.sparse.csr_matrix(value)
        return expected

    with holding(training_v1, "_convert_scipy_sparse_tensor", stand_in):
        inputs, *others = standardize(*args, **kwargs)
    return ([matrices.get(id(each), each) for each in inputs] if matrices else inputs), *others


def _components(value: object) -> object:
    if not scipy.sparse.issparse(value):
        return value
    entries = scipy.sparse.coo_matrix(value)
    return np.stack([entries.row, entries.col], 1), entries.data, np.array(entries.shape)


def _feeding_matrices(run: Original, self: backend.GraphExecutionFunction, inputs: object) -> object:
    return run(self, list(map(_components, tf.nest.flatten(inputs))))


def restore() -> None:
    around([training_v1.Model], "_standardize_tensors", _keeping_matrices, selection.is_for_standalone)
    around([backend.GraphExecutionFunction], "__call__", _feeding_matrices, selection.is_for_standalone)
