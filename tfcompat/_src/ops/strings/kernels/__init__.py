"""The ops of `strings`: each one's signature, kernel, shape rule and gradient."""
