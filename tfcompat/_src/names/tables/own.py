"""What tfcompat adds to TensorFlow's names."""

from tfcompat._src.names.table import export

export("cli.install", "install", to="own")
export("runtime.stats", "stats", to="own")
export("functions.to_jax", "to_jax", to="own")
export("functions.from_jax", "from_jax", to="own")
