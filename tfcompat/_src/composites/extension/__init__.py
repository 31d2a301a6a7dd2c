"""`tf.experimental.ExtensionType`: users' own values made of tensors."""
