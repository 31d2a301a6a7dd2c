"""The ops of `array`: each one's signature, kernel, shape rule and gradient."""
