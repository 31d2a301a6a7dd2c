"""The launcher and the commands."""
