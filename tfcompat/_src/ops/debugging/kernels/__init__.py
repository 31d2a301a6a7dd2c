"""The ops of `debugging`: each one's signature, kernel, shape rule and gradient."""
