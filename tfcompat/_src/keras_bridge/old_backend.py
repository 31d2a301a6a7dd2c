"""The functions of Keras 2's `backend` that Keras 3 dropped."""

import weakref
from typing import Any

import numpy as np
from keras._tf_keras.keras import backend
from keras.src.backend.common import global_state

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import (
    executing_eagerly,
    executing_eagerly_outside_functions,
    get_default_graph,
    get_default_session,
)
from tfcompat._src.graph.conversion import is_tensor
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.ops.control_flow import cond, group
from tfcompat._src.ops.nn import normalization
from tfcompat._src.process.keras_patches import add_names, both, name_after, refusal
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.types import dtypes
from tfcompat._src.variables import collection
from tfcompat._src.variables.assignment import is_variable_initialized

_sessions: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
_PASS_TRAINING = "Pass `training=True` or `training=False` when you call the model; `fit` and `predict` do so."


def set_session(session: Any) -> None:
    _sessions[session.graph] = session


def get_session(op_input_list: Any = ()) -> Any:
    """The default Session, or else one kept for the default graph, with every variable initialized."""
    if executing_eagerly():
        raise RuntimeError("Keras 3 uses no Session in eager execution. Call the model, or read `variable.numpy()`.")
    graph = get_default_graph()
    session = get_default_session() or _sessions.get(graph)
    if session is None:
        session = _sessions[graph] = Session()
    new = [variable for variable in collection.global_variables() if not hasattr(variable, "_keras_initialized")]
    if new:
        ready = session.run([is_variable_initialized(variable) for variable in new])
        session.run(group.group([variable.initializer for variable, done in zip(new, ready) if not done]))
        for variable in new:
            variable._keras_initialized = True  # type: ignore[attr-defined]
    return session


def get_value(x: Any) -> Any:
    if not is_tensor(x):
        return x
    if not executing_eagerly_outside_functions():
        return get_session().run(underlying(x))
    with init_scope():
        return x.numpy()


def evaluate(x: Any) -> Any:
    return get_value(backend.to_dense(x))


def set_value(x: Any, value: Any) -> None:
    variable = underlying(x)
    value = np.asarray(value, variable.dtype.as_numpy_dtype)
    if executing_eagerly_outside_functions():
        variable.assign(value)
    else:
        variable.load(value, get_session())


def batch_get_value(tensors: Any) -> list[Any]:
    return [get_value(each) for each in tensors]


def batch_set_value(tuples: Any) -> None:
    for x, value in tuples:
        set_value(x, value)


def dtype(x: Any) -> str:
    return x.dtype if isinstance(x.dtype, str) else dtypes.as_dtype(x.dtype).base_dtype.name


def in_train_phase(x: Any, alt: Any, training: Any = None) -> Any:
    """`x` in training and `alt` otherwise. Without `training`, the call of the enclosing layer decides."""
    if training is None:
        training = getattr(global_state.get_global_attribute("current_call_ctx"), "training", None)
    if_training, otherwise = (each if callable(each) else lambda each=each: each for each in (x, alt))
    return cond.smart_cond(False if training is None else training, if_training, otherwise)


def in_test_phase(x: Any, alt: Any, training: Any = None) -> Any:
    return in_train_phase(alt, x, training)


def random_binomial(shape: Any, p: float = 0.0, dtype: Any = None, seed: Any = None) -> Any:
    return backend.random_bernoulli(shape, p, dtype, seed)


def normalize_batch_in_training(x: Any, gamma: Any, beta: Any, reduction_axes: Any, epsilon: float = 1e-3) -> Any:
    """The normalised batch, its mean and its variance."""
    axes = list(reduction_axes)
    mean, variance = normalization.moments(x, axes, keepdims=True)
    scale, offset = (None if each is None else backend.reshape(each, backend.shape(mean)) for each in (gamma, beta))
    normalised = normalization.batch_normalization(x, mean, variance, offset, scale, epsilon)
    return normalised, raw.Squeeze(mean, squeeze_dims=axes), raw.Squeeze(variance, squeeze_dims=axes)


def reset_uids() -> None:
    global_state.set_global_attribute("object_name_uids", None)


def install() -> None:
    replaced = {"get_value": get_value, "eval": evaluate, "set_value": set_value, "dtype": dtype}
    replaced |= {"batch_get_value": batch_get_value, "batch_set_value": batch_set_value}
    for module in both("backend"):  # Keras 3 has these, but they fail on its own variables and in a graph
        vars(module).update(replaced)
    name_after("backend", **replaced)
    kept = (set_session, get_session, in_train_phase, in_test_phase, random_binomial, normalize_batch_in_training)
    add_names("backend", reset_uids=reset_uids, **{function.__name__: function for function in kept})
    refused = dict.fromkeys(("set_learning_phase", "learning_phase", "learning_phase_scope"), _PASS_TRAINING)
    refused["function"] = "Write `keras.Model(inputs, outputs)`, or a `tf.function`, and call that."
    refused["placeholder"] = "Write `keras.Input(batch_shape=shape)`."
    add_names("backend", **{name: refusal(f"backend.{name}", advice) for name, advice in refused.items()})
