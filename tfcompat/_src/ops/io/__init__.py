"""Reading files and parsing records."""
