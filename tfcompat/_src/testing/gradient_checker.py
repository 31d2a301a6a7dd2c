"""Jacobians from the registered gradients beside Jacobians from finite differences.

A complex element counts as two real ones, its real part and then its imaginary part.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, SupportsInt

import numpy as np

from tfcompat._src.autodiff.gradients import gradients
from tfcompat._src.autodiff.tape import GradientTape
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.conversion import convert_to_tensor
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.testing.case import eager_value
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from tfcompat._src.graph.context import Runner
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Feeds, Tensor, TensorLike
    from tfcompat._src.types.arrays import Shape


def _reals(array: ArrayLike) -> np.ndarray:
    """A flat view of a contiguous array's real numbers."""
    flat = np.asarray(array).reshape(-1)
    return flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat


def _dense(gradient: Any, x: np.ndarray) -> np.ndarray:
    if gradient is not None and not hasattr(gradient, "indices"):
        if np.shape(gradient) != x.shape:
            raise ValueError(f"The gradient has shape {np.shape(gradient)}, but its input has shape {x.shape}.")
        return np.ascontiguousarray(gradient)
    dense = np.zeros_like(x)
    if gradient is not None:
        np.add.at(dense, gradient.indices, gradient.values)
    return dense


def _theoretical(backward: Callable[[np.ndarray], Any], x: np.ndarray, y_shape: Shape, y_dtype: DType) -> np.ndarray:
    """One row for each element of y. `backward` maps y's gradient to x's."""
    upstream = np.zeros(y_shape, y_dtype.numpy)
    seeds = _reals(upstream)
    jacobian = np.zeros((seeds.size, _reals(x).size), _reals(x).dtype)
    for row in range(seeds.size):
        seeds[row] = 1
        jacobian[row] = _reals(_dense(backward(upstream.copy()), x))
        seeds[row] = 0
    if not seeds.size and np.any(_dense(backward(upstream), x)):
        raise ValueError("Empty tensor with nonzero gradients")
    return jacobian


def _numerical(forward: Callable[[np.ndarray], ArrayLike], x: np.ndarray, rows: int, delta: float) -> np.ndarray:
    def shifted(column: int, step: float) -> np.ndarray:
        moved = np.array(x, order="C")
        _reals(moved)[column] += step
        return _reals(np.array(forward(moved), order="C"))

    jacobian = np.zeros((rows, _reals(x).size), _reals(x).dtype)
    for column in range(jacobian.shape[1]):
        jacobian[:, column] = (shifted(column, delta) - shifted(column, -delta)) / (2 * delta)
    return jacobian


def _require_floating(role: str, dtype: DType) -> None:
    if not (dtype.is_floating or dtype.is_complex):
        raise TypeError(f"Cannot compute gradient for unsupported type {dtype.name} of {role}")


def _graph_jacobians(
    session: Runner, x: Tensor, value: np.ndarray, y: Tensor, y_shape: Shape, delta: float, feeds: Feeds
) -> tuple[np.ndarray, np.ndarray]:
    _require_floating("x", x.dtype)
    _require_floating("y", y.dtype)
    upstream = raw.Placeholder(dtype=y.dtype.base_dtype, shape=y_shape)
    (gradient,) = gradients(y, x, upstream)

    def backward(seed: np.ndarray) -> Any:
        return None if gradient is None else session.run(gradient, {**feeds, x: value, upstream: seed})

    theoretical = _theoretical(backward, value, y_shape, y.dtype)
    return theoretical, _numerical(lambda moved: session.run(y, {**feeds, x: moved}), value, len(theoretical), delta)


def _eager_jacobians(
    f: Callable[..., TensorLike], xs: Sequence[Tensor], index: int, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    x = xs[index]
    _require_floating(f"argument {index}", x.dtype)

    def backward(seed: np.ndarray) -> Any:
        with GradientTape() as tape:
            tape.watch(x)
            y = convert_to_tensor(f(*xs))
        return eager_value(tape.gradient(y, x, convert_to_tensor(seed)))

    def forward(moved: np.ndarray) -> ArrayLike:
        return convert_to_tensor(f(*xs[:index], convert_to_tensor(moved), *xs[index + 1 :])).numpy()

    y, value = convert_to_tensor(f(*xs)), np.asarray(x.numpy())
    _require_floating("the result", y.dtype)
    theoretical = _theoretical(backward, value, y.numpy().shape, y.dtype)
    return theoretical, _numerical(forward, value, len(theoretical), delta)


def compute_gradient(
    f: Callable[..., TensorLike], x: Sequence[TensorLike], delta: float | None = None
) -> tuple[tuple[np.ndarray, ...], ...]:
    """The theoretical and the numerical Jacobians of `f(*x)`: for each argument, `[size of y, size of x]`.

    The numerical one takes central differences with a step of `delta`, by default 1/1024.

    >>> theoretical, numerical = tf.test.compute_gradient(tf.square, [tf.constant([3.0])])
    >>> theoretical[0].tolist(), numerical[0].round(2).tolist()
    ([[6.0]], [[6.0]])
    """
    if not isinstance(x, list | tuple):
        raise ValueError(f"`x` must be a list or tuple of values convertible to a Tensor, not a {type(x)}")
    delta = 1 / 1024 if delta is None else delta
    xs = [convert_to_tensor(each) for each in x]
    if context.executing_eagerly():
        xs = [raw.Identity(each) for each in xs]  # one tensor given twice is two arguments
        return tuple(zip(*[_eager_jacobians(f, xs, index, delta) for index in range(len(xs))]))
    session = context.get_default_session() or Session()
    values = [np.asarray(value) for value in session.run(xs)]
    feeds = {raw.Placeholder(dtype=each.dtype.base_dtype, shape=value.shape): value for each, value in zip(xs, values)}
    y = convert_to_tensor(f(*feeds))
    y_shape = np.shape(session.run(y, feeds))
    return tuple(zip(*[_graph_jacobians(session, x, value, y, y_shape, delta, feeds) for x, value in feeds.items()]))


def max_error(grad1: Sequence[np.ndarray], grad2: Sequence[np.ndarray]) -> float:
    """The largest difference between two lists of Jacobians."""
    return np.max([np.abs(first - second).max() for first, second in zip(grad1, grad2) if first.size] or [0])


def to_numpy(value: Any) -> Any:
    if hasattr(value, "get_shape"):
        return value.numpy() if isinstance(value, EagerTensor) else context.get_default_session().run(value)  # type: ignore[union-attr]
    return value


def _start_value(dtype: DType, shape: Shape, given: ArrayLike | None) -> np.ndarray:
    if given is not None:
        if list(np.shape(given)) != list(shape):
            raise ValueError(f"x_shape is {shape}, but x_init_value has shape {np.shape(given)}.")
        return np.array(given, dtype.numpy, order="C")
    value = np.array(np.random.random_sample(shape), dtype.numpy)
    if dtype.is_complex:
        value.imag = np.random.random_sample(shape)
    return value


def compute_gradient_v1(
    x: Tensor | list[Tensor],
    x_shape: Any,
    y: Tensor,
    y_shape: Iterable[SupportsInt],
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Iterable[Operation] | None = None,
    extra_feed_dict: Feeds | None = None,
) -> Any:
    """The theoretical and the numerical Jacobian, `[size of x, size of y]`; a list of pairs for a list of `x`."""
    session = context.get_default_session()
    if session is None:
        raise ValueError("Computing a gradient in a graph needs a default session.")
    if init_targets is not None:
        session.run(list(init_targets))
    if isinstance(x, list):
        values = [None] * len(x) if x_init_value is None else x_init_value
        return [
            compute_gradient_v1(each, shape, y, y_shape, value, delta, None, extra_feed_dict)
            for each, shape, value in zip(x, x_shape, values)
        ]
    x_dims, y_dims = (tuple(int(size) for size in shape) for shape in (x_shape, y_shape))
    value = _start_value(x.dtype, x_dims, x_init_value)
    theoretical, numerical = _graph_jacobians(session, x, value, y, y_dims, delta, extra_feed_dict or {})
    return theoretical.T, numerical.T


def compute_gradient_error(
    x: Tensor | list[Tensor],
    x_shape: Iterable[SupportsInt] | Iterable[Iterable[SupportsInt]],
    y: Tensor,
    y_shape: Iterable[SupportsInt],
    x_init_value: ArrayLike | None = None,
    delta: float = 1e-3,
    init_targets: Iterable[Operation] | None = None,
    extra_feed_dict: Feeds | None = None,
) -> float:
    """The largest difference between dy/dx from the registered gradients and from central differences.

    It needs a default session. `x`, a tensor or a list of them, is fed `x_init_value`, or random numbers in [0, 1).
    """
    pairs = compute_gradient_v1(x, x_shape, y, y_shape, x_init_value, delta, init_targets, extra_feed_dict)
    return max_error(*zip(*pairs if isinstance(x, list) else [pairs]))


class AbstractGradientTape:
    """A GradientTape, or with `use_tape=False` the same interface on graph gradients."""

    def __init__(self, use_tape: bool, persistent: bool = False) -> None:
        self._tape = GradientTape(persistent=persistent) if use_tape else None

    def __enter__(self) -> GradientTape | Self:
        return self._tape.__enter__() if self._tape else self

    def __exit__(self, *error: Any) -> None:
        if self._tape:
            self._tape.__exit__(*error)

    def watch(self, x: Tensor | list[Tensor]) -> None:
        """Graph gradients reach every tensor."""

    def gradient(
        self, y: Tensor | list[Tensor], x: Tensor | list[Tensor], grad_ys: Tensor | list[Tensor] | None = None
    ) -> Any:
        found = gradients(y, x, grad_ys)
        return found if isinstance(x, list | tuple) else found[0]
