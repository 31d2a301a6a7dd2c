"""Runs Python 2 programs: their files are translated in memory, and keep their meaning."""
