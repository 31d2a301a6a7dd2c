"""Matrices that are given by their structure. They are Modules, since they may own variables."""
