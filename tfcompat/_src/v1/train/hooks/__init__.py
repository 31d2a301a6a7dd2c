"""Hooks: code that a monitored session calls around each step."""
