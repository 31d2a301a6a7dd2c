"""TensorFlow's dotted names, mapped lazily to the rest of the package."""
