"""Pieces that several op families use."""
