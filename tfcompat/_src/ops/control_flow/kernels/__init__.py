"""The ops of `control_flow`: each one's signature, kernel, shape rule and gradient."""
