"""The ops of `queues`: each one's signature, kernel, shape rule and gradient."""
