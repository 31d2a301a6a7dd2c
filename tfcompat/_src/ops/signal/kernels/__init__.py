"""The ops of `signal`: each one's signature, kernel, shape rule and gradient."""
