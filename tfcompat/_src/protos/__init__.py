"""TensorFlow's message schemas, in a descriptor pool of our own."""
