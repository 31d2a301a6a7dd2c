"""Name-based checkpoints: `tf.train.Saver` and its files."""
