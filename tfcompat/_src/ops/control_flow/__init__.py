"""Branches, loops, lists and calls back into Python."""
