"""The ops of `random`: each one's signature, kernel, shape rule and gradient."""
