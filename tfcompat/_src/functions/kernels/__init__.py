"""The ops of `functions`: each one's signature, kernel, shape rule and gradient."""
