"""Homes for the classes that Keras knows by the words "tensorflow.python." in their module's name."""
