"""Making tensors, and moving their elements."""
