"""Values made of several tensors, and the specs that describe values."""
