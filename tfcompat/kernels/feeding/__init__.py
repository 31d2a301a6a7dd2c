"""Ops that bring data in: queues, readers, parsers and lookup tables."""
