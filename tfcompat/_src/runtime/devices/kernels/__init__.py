"""The ops of `devices`: each one's signature, kernel, shape rule and gradient."""
