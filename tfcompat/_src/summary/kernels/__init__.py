"""The ops of `summary`: each one's signature, kernel, shape rule and gradient."""
