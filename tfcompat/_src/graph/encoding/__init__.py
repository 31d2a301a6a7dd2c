"""Graphs as `GraphDef` messages. Reading them back takes variables and functions, so that is in `saving/graphs`."""
