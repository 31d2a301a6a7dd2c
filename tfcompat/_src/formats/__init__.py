"""Bytes on disk: bundles, tables, TFRecord and event files."""
