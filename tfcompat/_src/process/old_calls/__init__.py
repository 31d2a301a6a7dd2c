"""Calls of other libraries that worked in their day. Each patch only turns an error back into the old result."""
