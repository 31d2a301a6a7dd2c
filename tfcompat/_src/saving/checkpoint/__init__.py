"""Object-based checkpoints: state named by its path from a root object."""
