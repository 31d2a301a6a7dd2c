"""The ops of `nn`: each one's signature, kernel, shape rule and gradient."""
