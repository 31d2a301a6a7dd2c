"""The ops of `linalg`: each one's signature, kernel, shape rule and gradient."""
