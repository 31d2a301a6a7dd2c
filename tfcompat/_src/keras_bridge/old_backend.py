"""The functions of Keras 2's `backend` that Keras 3 dropped."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import TypeAlias, cast

import keras
import numpy as np
from keras._tf_keras.keras import backend
from keras.src.backend.common import global_state
from numpy.typing import ArrayLike

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import (
    executing_eagerly,
    executing_eagerly_outside_functions,
    get_default_graph,
    get_default_session,
)
from tfcompat._src.graph.conversion import is_tensor
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.ops.control_flow import cond, group
from tfcompat._src.ops.nn import normalization
from tfcompat._src.process.keras_patches import add_names, both, name_after, refusal
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.variables import collection
from tfcompat._src.variables.assignment import is_variable_initialized

Branch: TypeAlias = "TensorLike | Callable[[], TensorLike]"

_sessions: weakref.WeakKeyDictionary[Graph, Session] = weakref.WeakKeyDictionary()
_PASS_TRAINING = "Pass `training=True` or `training=False` when you call the model; `fit` and `predict` do so."


def set_session(session: Session) -> None:
    """Has `get_session` give this Session for its graph."""
    _sessions[session.graph] = session


def get_session(op_input_list: object = ()) -> Session:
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
    return cast(Session, session)


def get_value(x: Tensor | keras.Variable) -> object:
    """The value of a variable or tensor, as NumPy's; in a graph, from `get_session()`."""
    if not is_tensor(x):
        return x
    if not executing_eagerly_outside_functions():
        return get_session().run(underlying(x))
    with init_scope():
        return x.numpy()


def evaluate(x: Tensor | keras.Variable) -> object:
    """`get_value`, with a sparse tensor made dense first."""
    return get_value(backend.to_dense(x))


def set_value(x: keras.Variable, value: ArrayLike) -> None:
    """Assigns to a variable at once, in a graph too."""
    variable = underlying(x)
    value = np.asarray(value, variable.dtype.as_numpy_dtype)
    if executing_eagerly_outside_functions():
        variable.assign(value)
    else:
        variable.load(value, get_session())


def batch_get_value(tensors: Iterable[Tensor | keras.Variable]) -> list[object]:
    """`get_value` of each."""
    return [get_value(each) for each in tensors]


def batch_set_value(tuples: Iterable[tuple[keras.Variable, ArrayLike]]) -> None:
    """`set_value` for each pair of a variable and a value."""
    for x, value in tuples:
        set_value(x, value)


def dtype(x: Tensor | keras.Variable) -> str:
    """The name of the element type."""
    return x.dtype if isinstance(x.dtype, str) else dtypes.as_dtype(x.dtype).base_dtype.name


def _as_function(branch: Branch) -> Callable[[], TensorLike]:
    return branch if callable(branch) else lambda: branch


def in_train_phase(x: Branch, alt: Branch, training: bool | Tensor | None = None) -> TensorLike:
    """`x` in training and `alt` otherwise. Without `training`, the call of the enclosing layer decides."""
    if training is None:
        training = getattr(global_state.get_global_attribute("current_call_ctx"), "training", None)
    return cond.smart_cond(False if training is None else training, _as_function(x), _as_function(alt))


def in_test_phase(x: Branch, alt: Branch, training: bool | Tensor | None = None) -> TensorLike:
    """`alt` in training and `x` otherwise."""
    return in_train_phase(alt, x, training)


def random_binomial(
    shape: ShapeLike, p: float = 0.0, dtype: DTypeLike | None = None, seed: int | None = None
) -> Tensor:
    """Ones with probability `p`, and otherwise zeros."""
    return backend.random_bernoulli(shape, p, dtype, seed)


def normalize_batch_in_training(
    x: Tensor, gamma: Tensor | None, beta: Tensor | None, reduction_axes: Iterable[int], epsilon: float = 1e-3
) -> tuple[Tensor, Tensor, Tensor]:
    """The normalised batch, its mean and its variance."""
    axes = list(reduction_axes)
    mean, variance = normalization.moments(x, axes, keepdims=True)
    scale, offset = (None if each is None else backend.reshape(each, backend.shape(mean)) for each in (gamma, beta))
    normalised = normalization.batch_normalization(x, mean, variance, offset, scale, epsilon)
    return normalised, raw.Squeeze(mean, squeeze_dims=axes), raw.Squeeze(variance, squeeze_dims=axes)


def reset_uids() -> None:
    """Starts the numbering of layers' names again."""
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
