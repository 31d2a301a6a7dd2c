"""The ops of `ragged`: each one's signature, kernel, shape rule and gradient."""
