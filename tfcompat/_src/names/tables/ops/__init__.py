"""The names of the op families."""
