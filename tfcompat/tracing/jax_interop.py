"""The two ways between TensorFlow code and plain JAX."""

from tfcompat.tracing.from_jax import from_jax
from tfcompat.tracing.to_jax import to_jax

__all__ = ["from_jax", "to_jax"]
