"""The ops of `tf.data`. A dataset is a `Source`, and iterating opens a chain of cursors."""
