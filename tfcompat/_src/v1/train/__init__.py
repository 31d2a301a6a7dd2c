"""`tf.train`: optimizers, sessions, hooks and input queues."""
