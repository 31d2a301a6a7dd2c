"""Runs a model through a `tf` module, for `tfcompat compare`.

The other interpreter runs this very file as a script, with its own TensorFlow. So it imports nothing from tfcompat,
and keeps to what Python 3.7 and TensorFlow 1.15 understand.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

DONE = "tfcompat: the task is done"


def storable(value: Any) -> np.ndarray:
    """A value in a dtype that NumPy saves without pickling."""
    array = np.asarray(value)
    if array.dtype.names:  # quantized
        return array[array.dtype.names[0]]
    if array.dtype.kind == "O":
        return array.astype(bytes)
    return array if array.dtype.type.__module__ == "numpy" else array.astype(np.float32)


def _sealed(value: Any) -> np.ndarray:
    """Strings get one more byte, because NumPy's drop the zeros at their end."""
    array = np.asarray(value)
    if array.dtype.kind not in "OS":
        return storable(array)
    return np.array([each + b"." for each in array.ravel().tolist()], bytes).reshape(array.shape)


def _unsealed(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind != "S":
        return array
    return np.array([each[:-1] for each in array.ravel().tolist()], object).reshape(array.shape)


def save(path: str, arrays: dict[str, Any]) -> None:
    np.savez(path, *map(_sealed, arrays.values()), names=np.array(list(arrays), dtype=str))


def load(path: str) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return {str(name): _unsealed(stored[f"arr_{index}"]) for index, name in enumerate(stored["names"])}


def _signature_function(tf: Any, job: dict[str, Any]) -> tuple[Any, Any]:
    """A TensorFlow 2 model's signature, and the model, which must stay alive beside it."""
    tf.compat.v1.enable_eager_execution()
    model = tf.compat.v2.saved_model.load(job["model"], tags=job["tags"])
    return model.signatures[job["signature"]], model


def graph_session(tf: Any, path: str) -> Any:
    """A session on the GraphDef in a binary file."""
    with open(path, "rb") as file, tf.Graph().as_default() as graph:
        graph_def = tf.compat.v1.GraphDef.FromString(file.read())
        for node in graph_def.node:
            node.device = ""
        tf.import_graph_def(graph_def, name="")
    return tf.compat.v1.Session(graph=graph)


def open_session(tf: Any, job: dict[str, Any]) -> Any:
    if job["kind"] == "graph":
        return graph_session(tf, job["model"])
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        tf.compat.v1.saved_model.loader.load(session, job["tags"], job["model"], clear_devices=True)
    return session


@contextlib.contextmanager
def loaded(tf: Any, job: dict[str, Any]) -> Iterator[Callable[[dict[str, Any]], dict[str, Any]]]:
    """A function that computes the model's outputs, as a user of it would."""
    if job["kind"] != "function":
        with open_session(tf, job) as session:
            yield lambda inputs: session.run(job["outputs"], {job["inputs"][key]: inputs[key] for key in inputs})
        return
    function, _model = _signature_function(tf, job)

    def call(inputs: dict[str, Any]) -> dict[str, Any]:
        results = function(**{key: tf.constant(value, job["dtypes"][key]) for key, value in inputs.items()})
        return {key: results[key].numpy() for key in job["outputs"]}

    yield call


def run_outputs(tf: Any, job: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    with loaded(tf, job) as model:
        return model(inputs)


def _attempt(tf: Any, model: Callable[[dict[str, Any]], dict[str, Any]], inputs: dict[str, Any]) -> dict[str, Any]:
    try:
        first, second = ([storable(value) for value in model(inputs).values()] for _ in range(2))
    except (tf.errors.OpError, ValueError, TypeError) as error:
        return {"error": _without_stacks(str(error)) or type(error).__name__}
    is_repeatable = all(one.tobytes() == other.tobytes() for one, other in zip(first, second))
    return {"is_empty": not any(each.size for each in first), "is_repeatable": is_repeatable}


def _without_stacks(message: str) -> str:
    lines = message.partition("Original stack trace")[0].splitlines()
    noise = ("File ", "Detected at node", "Graph execution error", "Node: ", "[[")
    return "\n".join([line.strip() for line in lines if line.strip() and not line.strip().startswith(noise)][-6:])


def _flattened(tf: Any, job: dict[str, Any], path: str) -> dict[str, Any]:
    """The job for a frozen copy of a signature with its calls inlined, so that each op's result has a name."""
    function, _model = _signature_function(tf, job)
    freeze = importlib.import_module("tensorflow.python.framework.convert_to_constants")
    frozen = freeze.convert_variables_to_constants_v2(function, lower_control_flow=False, aggressive_inlining=True)
    with open(path, "wb") as file:
        file.write(frozen.graph.as_graph_def().SerializeToString())
    inputs = dict(zip(sorted(job["inputs"]), (tensor.name for tensor in frozen.inputs)))
    return dict(job, kind="graph", model=path, inputs=inputs, outputs={each.name: each.name for each in frozen.outputs})


def _upstream(graph: Any, job: dict[str, Any]) -> list[Any]:
    """The tensors that the outputs come from, each after its own inputs."""
    ordered, seen = [], set(job["inputs"].values())
    stack = [(graph.get_tensor_by_name(name), False) for name in job["outputs"].values()]
    while stack:
        tensor, inputs_done = stack.pop()
        if inputs_done:
            ordered.append(tensor)
        elif tensor.name not in seen:
            seen.add(tensor.name)
            stack += [(tensor, True), *((each, False) for each in reversed(list(tensor.op.inputs)))]
    return ordered


def run_tensors(session: Any, tensors: list[Any], feeds: dict[str, Any], tf: Any) -> dict[str, Any]:
    """The values of those tensors that can be fetched: not handles, nor those in a loop or an untaken branch."""
    tensors = [each for each in tensors if each.dtype.is_numpy_compatible and session.graph.is_fetchable(each.op)]
    try:
        return dict(zip((each.name for each in tensors), session.run(tensors, feeds)))
    except (tf.errors.OpError, ValueError):
        if len(tensors) < 2:
            return {}
    half = len(tensors) // 2
    return {**run_tensors(session, tensors[:half], feeds, tf), **run_tensors(session, tensors[half:], feeds, tf)}


def _trace(tf: Any, job: dict[str, Any], inputs: dict[str, Any], folder: str) -> dict[str, Any]:
    """Every intermediate value. Writes the job that they belong to, with the op behind each."""
    if job["kind"] == "function":
        try:
            job = _flattened(tf, job, os.path.join(folder, "flat.pb"))
        except Exception:  # tables and assignments cannot be frozen; a whole call is then one op
            job = dict(job, kind="session")
    with open_session(tf, job) as session:
        tensors = _upstream(session.graph, job)
        values = run_tensors(session, tensors, {job["inputs"][key]: value for key, value in inputs.items()}, tf)
    with open(os.path.join(folder, "traced.json"), "w") as file:
        json.dump(dict(job, ops={tensor.name: tensor.op.type for tensor in tensors}), file)
    return values


def main(folder: str) -> None:
    """Does a task for each line of its input."""
    tf = importlib.import_module("tensorflow")
    with open(os.path.join(folder, "version.txt"), "w") as file:
        file.write(tf.__version__)
    with open(os.path.join(folder, "job.json")) as file:
        job = json.load(file)
    if job["kind"] == "function":
        try:
            _signature_function(tf, job)
        except AttributeError:  # without Keras 2, TensorFlow cannot revive its optimizers; a Session does not try
            job["kind"] = "session"
    model, tried = None, contextlib.ExitStack()
    for task in map(str.strip, sys.stdin):
        inputs = load(os.path.join(folder, "inputs.npz"))
        if task == "attempt":
            model = model or tried.enter_context(loaded(tf, job))
            with open(os.path.join(folder, "attempt.json"), "w") as file:
                json.dump(_attempt(tf, model, inputs), file)
        else:
            model = None  # the attempts may have changed its variables
            tried.close()
            results = run_outputs(tf, job, inputs) if task == "outputs" else _trace(tf, job, inputs, folder)
            save(os.path.join(folder, f"{task}.npz"), results)
        print(f"\n{DONE}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
