"""JAX's backend, and the devices and workers that programs see."""
