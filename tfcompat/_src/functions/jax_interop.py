"""The two ways between TensorFlow code and plain JAX."""

from tfcompat._src.functions.from_jax import from_jax
from tfcompat._src.functions.to_jax import to_jax

__all__ = ["from_jax", "to_jax"]
