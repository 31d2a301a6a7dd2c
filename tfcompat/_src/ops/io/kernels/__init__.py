"""The ops of `io`: each one's signature, kernel, shape rule and gradient."""
