"""Paths, files and folders."""
