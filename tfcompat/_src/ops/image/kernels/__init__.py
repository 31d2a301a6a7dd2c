"""The ops of `image`: each one's signature, kernel, shape rule and gradient."""
