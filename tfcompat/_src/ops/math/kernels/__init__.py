"""The ops of `math`: each one's signature, kernel, shape rule and gradient."""
