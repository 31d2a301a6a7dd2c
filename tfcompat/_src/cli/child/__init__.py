"""On PYTHONPATH while the launcher runs a program."""
