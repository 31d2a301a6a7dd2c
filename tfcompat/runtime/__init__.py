"""Plans, XLA programs, caches and Session."""
