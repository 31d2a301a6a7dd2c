"""Importing and exporting graphs."""
