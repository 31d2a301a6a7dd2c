"""TensorFlow 1's libraries: layers, training, estimators and contrib."""
