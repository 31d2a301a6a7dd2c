"""Variables, scopes, initializers and object tracking."""
