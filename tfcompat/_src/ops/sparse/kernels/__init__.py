"""The ops of `sparse`: each one's signature, kernel, shape rule and gradient."""
