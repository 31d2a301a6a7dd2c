"""The ops of `variables`: each one's signature, kernel, shape rule and gradient."""
