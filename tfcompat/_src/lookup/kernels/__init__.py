"""The ops of `lookup`: each one's signature, kernel, shape rule and gradient."""
