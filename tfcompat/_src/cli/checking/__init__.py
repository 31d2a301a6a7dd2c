"""What `tfcompat check` is made of."""
