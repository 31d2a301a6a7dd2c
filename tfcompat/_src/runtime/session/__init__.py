"""`Session`."""
