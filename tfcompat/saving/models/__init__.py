"""TensorFlow 2's SavedModel: objects with their functions, variables, resources and assets."""
