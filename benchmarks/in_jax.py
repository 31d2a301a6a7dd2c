"""The raced models written by hand in JAX, the plain way."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from models import HEADS, RATE, inputs_of


def mlp(x: Any, weights: list[Any]) -> Any:
    return jax.nn.relu(jax.nn.relu(x @ weights[0]) @ weights[1]) @ weights[2]


def cnn(x: Any, weights: list[Any]) -> Any:
    for kernel in weights[:2]:
        x = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = jax.lax.reduce_window(jax.nn.relu(x), -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return x.reshape(len(x), -1) @ weights[2]


def lstm(x: Any, weights: list[Any]) -> Any:
    def advance(state: Any, row: Any) -> Any:
        gates = jnp.split(jnp.concatenate([row, state[1]], 1) @ weights[0], 4, 1)
        memory = state[0] * jax.nn.sigmoid(gates[0]) + jax.nn.sigmoid(gates[1]) * jnp.tanh(gates[2])
        return (memory, jnp.tanh(memory) * jax.nn.sigmoid(gates[3])), None

    blank = jnp.zeros((x.shape[1], len(weights[1])))
    return jax.lax.scan(advance, (blank, blank), x)[0][1] @ weights[1]


def transformer(x: Any, weights: list[Any]) -> Any:
    batch, length, width = x.shape
    for first in range(0, len(weights) - 1, 4):
        mixed = (jax.nn.standardize(x) @ weights[first]).reshape(batch, length, 3, HEADS, -1)
        query, key, value = mixed.transpose(2, 0, 3, 1, 4)
        shares = jax.nn.softmax(query @ key.swapaxes(-1, -2) * (width // HEADS) ** -0.5)
        x += (shares @ value).transpose(0, 2, 1, 3).reshape(x.shape) @ weights[first + 1]
        x += jax.nn.relu(jax.nn.standardize(x) @ weights[first + 2]) @ weights[first + 3]
    return x[:, 0] @ weights[-1]


def training_step(name: str) -> Callable[[], Any]:
    x, y, weights = jax.tree.map(jnp.asarray, inputs_of(name))

    def loss_of(weights: list[Any], x: Any, y: Any) -> Any:
        return -jnp.take_along_axis(jax.nn.log_softmax(globals()[name](x, weights)), y[:, None], 1).mean()

    @functools.partial(jax.jit, donate_argnums=0)
    def update(weights: list[Any], x: Any, y: Any) -> Any:
        loss, gradients = jax.value_and_grad(loss_of)(weights, x, y)
        return loss, [weight - RATE * gradient for weight, gradient in zip(weights, gradients)]

    def step() -> Any:
        loss, weights[:] = update(weights, x, y)
        return loss

    return step
